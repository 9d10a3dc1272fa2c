"""Mean scores before and after, each over the items that have that score in both runs."""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction

from ledger.audit.diff.model import CriterionDiff
from ledger.events.items import ScoreFinalized
from ledger.reading.result import Number, number
from ledger_scoring.exact import ZERO


@dataclass
class Shift:
    items: int = 0
    changed: int = 0
    _before: Fraction = ZERO
    _after: Fraction = ZERO

    def add(self, before: Fraction, after: Fraction) -> None:
        self.items += 1
        self.changed += before != after
        self._before += before
        self._after += after

    @property
    def before(self) -> Number | None:
        return number(self._before / self.items) if self.items else None

    @property
    def after(self) -> Number | None:
        return number(self._after / self.items) if self.items else None


class Means:
    def __init__(self) -> None:
        self.final = Shift()
        self._criteria: defaultdict[str, Shift] = defaultdict(Shift)

    def add(self, before: ScoreFinalized, after: ScoreFinalized) -> None:
        self.final.add(before.final, after.final)
        now = dict(after.criteria)
        for name, was in before.criteria:
            if was is not None and (raw := now.get(name)) is not None:
                self._criteria[name].add(was, raw)

    def criteria(self) -> list[CriterionDiff]:
        return [
            CriterionDiff(criterion=name, items=each.items, changed=each.changed, before=each.before, after=each.after)
            for name, each in sorted(self._criteria.items())
        ]
