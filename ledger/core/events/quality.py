"""Events that record how far a judge or a rubric can be trusted."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field

from ledger.core.events.base import Attached, Count, Data, Name, Part, Points, Seq
from ledger.core.log.canonical import canonical
from ledger_scoring.common.exact import Exact, round_half_up
from ledger_scoring.common.terms import RubricId

LEAST_PAIRS = 10
LEAST_KAPPA = Fraction(3, 5)
LEAST_RATE = Fraction(4, 5)
"""The true positive rate, and the true negative rate, that a judge must reach."""
LEAST_TO_CHECK_A_RATE = 10
LEAST_OF_EACH_VERDICT = 30
MOST_MODELS = 32
LARGEST_RATING = 10**6
RATING_DECIMALS = 9


def _within(lowest: int, highest: int, decimals: int) -> AfterValidator:
    def check(number: Fraction) -> Fraction:
        if not lowest <= number <= highest or 10**decimals % number.denominator:
            raise ValueError(f"not a number from {lowest} to {highest} with at most {decimals} decimals")
        return number

    return AfterValidator(check)


FIGURE_DECIMALS = 12
Figure = Annotated[Exact, _within(-1, 1, FIGURE_DECIMALS)]
# Fifteen digits, so two ratings that differ also differ as floats, and no machine sees a tie that another does not.
Rating = Annotated[Exact, _within(-LARGEST_RATING, LARGEST_RATING, RATING_DECIMALS)]


class RubricReviewed(Attached):
    """A person read a rubric and found it still fit. Their note is attached."""

    type = "rubric.reviewed"

    rubric: Seq


class Agreement(Part):
    """How the engine's scores follow people's. A correlation is null where either side is constant."""

    n: Count = Field(description="How many pairs there are.")
    pearson: Figure | None = Field(description="Exact, rounded down.")
    kappa: Figure | None = Field(description="With quadratic weights; exact, rounded down. Null on unlike scales.")
    spearman: Figure | None = Field(description="To within a millionth.")
    kendall: Figure | None = Field(description="Tau-b, to within a millionth.")
    interval: tuple[Figure, Figure] | None = Field(description="Pearson's 95% bootstrap interval, likewise.")

    def reaches(self, least: Fraction) -> bool:
        """Rounding down keeps this exact for any `least` of as many decimals."""
        return self.n >= LEAST_PAIRS and self.pearson is not None and self.pearson >= least


class SampleDrawn(Data):
    """A random sample of a closed run was drawn, for people to rate."""

    type = "sample.drawn"
    belongs_to = "run"

    seed: Name
    size: Annotated[Count, Field(ge=1)]
    queue: Literal["numbers", "verdicts"] | None = Field(description="What the viewer asks for; null for a sheet.")


class ItemRated(Data):
    """A rater, who cannot see the judge's scores in the viewer, rates an item. It replaces their earlier rating."""

    type = "item.rated"
    needs = "rater"
    belongs_to = "item"

    sample: Seq = Field(description="The `sample.drawn` event. The rating counts only if the item is in that sample.")
    rating: Points = Field(description="A score. In a queue of verdicts, a pass is 1 and a fail is 0.")


class Confusion(Part):
    """The judge's verdicts, counted with people's as the truth. For a criterion, a pass is `met`."""

    true_pass: Count
    false_pass: Count
    true_fail: Count
    false_fail: Count

    @property
    def passes(self) -> int:
        """How many people pass."""
        return self.true_pass + self.false_fail

    @property
    def fails(self) -> int:
        return self.true_fail + self.false_pass

    @property
    def tpr(self) -> float | None:
        return self.true_pass / self.passes if self.passes else None

    @property
    def tnr(self) -> float | None:
        return self.true_fail / self.fails if self.fails else None


RatingKind = Literal["numbers", "verdicts", "criteria"]
"""What decides a calibration: numbers for whole items, verdicts on whole items, or verdicts on their criteria."""
Shortfall = Literal["pairs", "pearson", "kappa", "verdicts", "tpr", "tnr"]


class JudgeCalibratedV1(Attached):
    """A closed run's scores were compared with people's. The anchors, and each criterion's figures, are attached."""

    type = "judge.calibrated"
    needs = "reviewer"
    belongs_to = "run"

    overall: Agreement = Field(description="Of the final scores.")
    min: Figure = Field(description="The least Pearson that was asked for.")
    passed: bool
    seed: Count = Field(description="Of the bootstrap.")
    unmatched: Count = Field(description="Anchors whose id the run lacks, by the writer's own word.")
    unscored: Count = Field(description="Anchors whose item has no score, or one that the judge had no part in.")
    answered_by: tuple[Name, ...] = Field(max_length=MOST_MODELS, description="The models that judged the pairs.")


class JudgeCalibrated(JudgeCalibratedV1):
    """A closed run's scores were compared with people's. The anchors, and each criterion's figures, are attached."""

    v = 2
    added: ClassVar = {"rated": None, "confusion": None, "sample": None, "random_sample": False, "queue": None}

    rated: RatingKind | None = Field(description="What people gave. Null in version 1, where Pearson alone decides.")
    confusion: Confusion | None = Field(description="Null if people gave numbers on a scale of their own.")
    sample: Seq | None = Field(description="The `sample.drawn` event whose items are exactly the rated ones.")
    random_sample: bool = Field(description="Whether the rated items were drawn at random. It is self-reported.")
    queue: Seq | None = Field(description="The `sample.drawn` event whose signed ratings are the anchors, all of them.")

    @property
    def is_of_verdicts(self) -> bool:
        return self.rated in ("verdicts", "criteria")

    @property
    def is_random(self) -> bool:
        return self.random_sample or self.sample is not None

    def shortfalls(self) -> list[Shortfall]:
        """Return each condition that the figures miss. The calibration passes if there is none."""
        overall, counts = self.overall, self.confusion
        missed: list[Shortfall] = []
        if self.is_of_verdicts:
            if counts is None or min(counts.passes, counts.fails) < LEAST_OF_EACH_VERDICT:
                missed.append("verdicts")
        else:
            if overall.n < LEAST_PAIRS:
                missed.append("pairs")
            if overall.n > 1 and (overall.pearson is None or overall.pearson < self.min):
                missed.append("pearson")
            if self.rated is not None and overall.kappa is not None and overall.kappa < LEAST_KAPPA:
                missed.append("kappa")
        if counts is not None:
            if counts.passes >= LEAST_TO_CHECK_A_RATE and counts.true_pass < LEAST_RATE * counts.passes:
                missed.append("tpr")
            if counts.fails >= LEAST_TO_CHECK_A_RATE and counts.true_fail < LEAST_RATE * counts.fails:
                missed.append("tnr")
        return missed


class Anchor(Part):
    """What people gave one item: the mean, if there were several. A pass is 1, and a fail is 0."""

    item: Seq
    human: Rating | None
    criteria: tuple[tuple[RubricId, Rating], ...]


class RaterScores(Part):
    """What each person gave one item, or one of its criteria. A person is a number, and never a name."""

    item: Seq
    criterion: RubricId | None
    ratings: tuple[tuple[Count, Rating], ...] = Field(min_length=1)


def mean_rating(ratings: Sequence[Fraction]) -> Fraction:
    return round_half_up(Fraction(sum(ratings), len(ratings)), RATING_DECIMALS)


class CalibrationDetail(Part):
    """Attached to `judge.calibrated`. It holds only seqs, numbers and a rubric's ids, so no erasure takes it."""

    anchors: tuple[Anchor, ...] = Field(description="In the order of their items.")
    criteria: tuple[tuple[RubricId, Agreement], ...] = Field(description="Sorted by id.")
    by_rater: tuple[RaterScores, ...] = Field((), description="If the anchors named their raters. Not in version 1.")

    def encode(self) -> bytes:
        return canonical(self.model_dump(mode="json"))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Raises ValueError."""
        return cls.model_validate_json(content)
