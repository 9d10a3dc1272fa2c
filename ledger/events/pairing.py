"""Pairing anchors with the engine's scores. Calibrating records what this gives, and verify compares with it.

It needs no text, so a calibration outlasts the erasure of its items.
"""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from ledger.events.agreement import agreement, quadratic_kappa
from ledger.events.dossier import Dossier
from ledger.events.quality import MOST_MODELS, Agreement, Anchor


class Pair(NamedTuple):
    item: int
    judge: Fraction
    human: Fraction
    scale: tuple[int, int]
    """The lowest and the highest score that the judge could give."""


class Pairing:
    def __init__(self) -> None:
        self.finals: list[Pair] = []
        self.criteria: defaultdict[str, list[Pair]] = defaultdict(list)
        self.unscored = 0
        self._models: set[str] = set()
        self._levels: list[Pair] = []

    def add(self, anchor: Anchor, dossier: Dossier) -> None:
        score, terms, judged = dossier.trail.score, dossier.rubric.terms, dossier.judging.trail
        # Everyone agrees that an empty response is bad, so a few of them would let a constant judge pass.
        if score is None or (terms.needs_judge and not judged.reviewed):
            self.unscored += anchor.human is not None
            return
        raw, scales = dict(score.criteria), {entry.id: (entry.low, entry.high) for entry in terms.criteria}
        for name, human in anchor.criteria:
            if (given := raw.get(name)) is not None and name in scales:
                self.criteria[name].append(Pair(anchor.item, given, human, scales[name]))
        if anchor.human is None:
            return
        self.finals.append(Pair(anchor.item, score.final, anchor.human, (0, 100)))
        if model := dossier.judging.trail.answered_by:
            self._models.add(model)
        if len(scales) == 1 and not (terms.deductions or terms.caps):
            ((name, scale),) = scales.items()
            if (given := raw.get(name)) is not None:
                self._levels.append(Pair(anchor.item, given, anchor.human, scale))

    @property
    def answered_by(self) -> tuple[str, ...]:
        return tuple(sorted(self._models)[:MOST_MODELS])

    def overall(self, seed: int) -> Agreement:
        """Where the final score is just one criterion's level, rescaled, people may have rated in those levels."""
        kappa = _kappa(self.finals)
        if kappa is None and len(self._levels) == len(self.finals):
            kappa = _kappa(self._levels)
        return agreement(*_sides(self.finals), kappa, seed)

    def by_criterion(self, seed: int) -> tuple[tuple[str, Agreement], ...]:
        return tuple(
            (name, agreement(*_sides(pairs), _kappa(pairs), seed)) for name, pairs in sorted(self.criteria.items())
        )


def _sides(pairs: list[Pair]) -> tuple[list[Fraction], list[Fraction]]:
    return [pair.judge for pair in pairs], [pair.human for pair in pairs]


def _kappa(pairs: list[Pair]) -> Fraction | None:
    """Ratings count as on the judge's scale if all lie within it and one lies in its upper half: 1-5 is not 0-100."""
    if len({pair.scale for pair in pairs}) != 1:
        return None
    (low, high), (judge, human) = pairs[0].scale, _sides(pairs)
    return quadratic_kappa(judge, human) if low <= min(human) and low + high < 2 * max(human) <= 2 * high else None
