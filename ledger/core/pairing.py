"""Pairing the engine's scores with people's ratings. Calibrating records what this gives, and verify compares with it.

It needs no text, so a calibration outlasts the erasure of its items.
"""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

from ledger.core.agreement import agreement, quadratic_kappa
from ledger.core.dossier import Dossier
from ledger.core.events.quality import MOST_MODELS, Agreement, Anchor, Confusion, RatingKind
from ledger_scoring.common.terms import CriterionTerms, Terms

_LARGEST_OTHER_SCALE = 25
"""Ratings that go above this, and stay within 0 to 100, are on the judge's scale even if none reaches 50."""


class ScorePair(NamedTuple):
    item: int
    judge: Fraction
    human: Fraction
    scale: tuple[int, int]
    """The lowest and the highest score that the judge could give."""


class VerdictPair(NamedTuple):
    item: int
    judge: bool
    human: bool


def takes_verdicts(criterion: CriterionTerms) -> bool:
    """Tell whether a criterion is met or not: it is in a checklist, is a check, or has two adjacent levels."""
    return criterion.high - criterion.low == 1


def count_verdicts(pairs: Iterable[VerdictPair]) -> Confusion:
    verdicts = [(pair.judge, pair.human) for pair in pairs]
    return Confusion(
        true_pass=verdicts.count((True, True)),
        false_pass=verdicts.count((True, False)),
        true_fail=verdicts.count((False, False)),
        false_fail=verdicts.count((False, True)),
    )


class Pairing:
    """Add every anchor first, and then read the figures."""

    def __init__(self, rated: RatingKind | None, *, from_queue: bool = False) -> None:
        self.rated = rated
        self._from_queue = from_queue
        self.finals: list[ScorePair] = []
        self.criteria: defaultdict[str, list[ScorePair]] = defaultdict(list)
        self.unscored = 0
        self._models: set[str] = set()
        self._levels: list[ScorePair] = []
        self._outcomes: dict[int, tuple[bool, Terms]] = {}
        self._criterion_verdicts: defaultdict[str, list[VerdictPair]] = defaultdict(list)

    def add(self, anchor: Anchor, dossier: Dossier) -> None:
        score, terms = dossier.trail.score, dossier.rubric.terms
        decides = anchor.human is not None or self.rated == "criteria"
        # Everyone agrees that an empty response is bad, so a few of them would let a constant judge pass.
        if score is None or (terms.needs_judge and not dossier.reviewed):
            self.unscored += decides
            return
        if decides:
            self._models.update(dossier.answered_by)
        raw, criteria = dict(score.criteria), {entry.id: entry for entry in terms.criteria}
        for name, human in anchor.criteria:
            given = raw.get(name)
            if given is not None and name in criteria:
                self._add_criterion(anchor.item, criteria[name], given, human)
        if anchor.human is None:
            return
        self.finals.append(ScorePair(anchor.item, score.final, anchor.human, (0, 100)))
        self._outcomes[anchor.item] = score.passed, terms
        if len(terms.criteria) == 1 and not (terms.deductions or terms.caps):
            (only,) = terms.criteria
            given = raw.get(only.id)
            if given is not None:
                self._levels.append(ScorePair(anchor.item, given, anchor.human, (only.low, only.high)))

    def _add_criterion(self, item: int, criterion: CriterionTerms, judge: Fraction, human: Fraction) -> None:
        self.criteria[criterion.id].append(ScorePair(item, judge, human, (criterion.low, criterion.high)))
        if criterion.judged and takes_verdicts(criterion) and criterion.low <= human <= criterion.high:
            # The majority decides. As in a panel, a tie is the verdict that is worse for the item.
            share = human - criterion.low
            met = 2 * share >= 1 if criterion.is_penalty else 2 * share > 1
            self._criterion_verdicts[criterion.id].append(VerdictPair(item, judge == criterion.high, met))

    @property
    def answered_by(self) -> tuple[str, ...]:
        return tuple(sorted(self._models)[:MOST_MODELS])

    @cached_property
    def scale(self) -> Literal["final", "levels"] | None:
        """Which of the judge's scales people used: 0 to 100, or the levels of a rubric's only criterion."""
        if self.rated in ("verdicts", "criteria"):
            return None
        if self._from_queue or _is_on_the_scale(self.finals):  # A queue asks for 0 to 100, however low people rate.
            return "final"
        if len(self._levels) == len(self.finals) and _is_on_the_scale(self._levels):
            return "levels"
        ratings = [pair.human for pair in self.finals]
        if self.rated == "numbers" and ratings and min(ratings) >= 0 and _LARGEST_OTHER_SCALE < max(ratings) <= 100:
            return "final"
        return None

    @property
    def on_one_scale(self) -> list[ScorePair]:
        """The overall pairs in the scale that both sides used. Empty if there is none."""
        return {"final": self.finals, "levels": self._levels, None: []}[self.scale]

    def people_pass(self, human: Fraction, terms: Terms) -> bool | None:
        """Return the verdict that an overall rating amounts to, or None if it is on a scale of people's own."""
        if self.rated == "verdicts":
            return 2 * human > 1
        if self.scale == "final":
            return human >= terms.pass_threshold
        if self.scale == "levels":
            return 100 * human / terms.criteria[0].high >= terms.pass_threshold
        return None

    def criterion_verdicts(self, name: str) -> list[VerdictPair]:
        """Return whether each side finds a criterion met. Empty unless all its ratings are verdicts."""
        verdicts = self._criterion_verdicts[name]
        return verdicts if len(verdicts) == len(self.criteria[name]) else []

    def verdicts(self) -> list[VerdictPair]:
        """Return the verdicts that decide the calibration: on whole items, or else on all criteria together."""
        if self.rated == "criteria":
            return [pair for name in sorted(self.criteria) for pair in self.criterion_verdicts(name)]
        pairs = []
        for pair in self.finals:
            passed, terms = self._outcomes[pair.item]
            human = self.people_pass(pair.human, terms)
            if human is not None:
                pairs.append(VerdictPair(pair.item, passed, human))
        return pairs

    def confusion(self) -> Confusion | None:
        if self.rated is None or (self.rated == "numbers" and self.scale is None):
            return None
        return count_verdicts(self.verdicts())

    def overall(self, seed: int) -> Agreement:
        if self.rated in ("verdicts", "criteria"):
            n = len(self.verdicts())
            return Agreement(n=n, pearson=None, kappa=None, spearman=None, kendall=None, interval=None)
        kappa = quadratic_kappa(*_sides(self.on_one_scale)) if self.scale else None
        return agreement(*_sides(self.finals), kappa, seed)

    def by_criterion(self, seed: int) -> tuple[tuple[str, Agreement], ...]:
        figures = []
        for name, pairs in sorted(self.criteria.items()):
            kappa = quadratic_kappa(*_sides(pairs)) if _is_on_the_scale(pairs) else None
            figures.append((name, agreement(*_sides(pairs), kappa, seed)))
        return tuple(figures)


def _sides(pairs: list[ScorePair]) -> tuple[list[Fraction], list[Fraction]]:
    return [pair.judge for pair in pairs], [pair.human for pair in pairs]


def _is_on_the_scale(pairs: list[ScorePair]) -> bool:
    """Ratings count as on the judge's scale if all lie within it and one lies in its upper half: 1-5 is not 0-100."""
    if len({pair.scale for pair in pairs}) != 1:
        return False
    low, high = pairs[0].scale
    ratings = [pair.human for pair in pairs]
    return low <= min(ratings) and max(ratings) <= high and 2 * max(ratings) > low + high
