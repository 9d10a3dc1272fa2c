"""A calibration as users see it. Every interval is at 95%, and is clustered by prompt."""

from pydantic import Field

from ledger.core.events.quality import LEAST_PAIRS, RatingKind
from ledger.estimates import Interval
from ledger.reading.calibration import STANDARD, round_kappa
from ledger.reading.records import SignedBy
from ledger.result import Number, Result, number

LEAST_FOR_CORRECTION = 30


class RatedItem(Result):
    item: str = Field(description="Its id, or `#SEQ` once it is erased.")
    seq: int
    judge: Number = Field(description="The engine's final score, or a criterion's raw score.")
    human: Number = Field(description="The mean of the item's ratings. A pass counts as 1, and a fail as 0.")


class VerdictAgreement(Result):
    """How the judge's verdicts follow people's, which count as the truth. For a criterion, a pass is `met`."""

    n: int
    passes: int = Field(description="How many people pass.")
    agreement: float | None = Field(description="The share on which both agree.")
    tpr: float | None = Field(description="Of what people pass, the share that the judge passes.")
    tnr: float | None = Field(description="Of what people fail, the share that the judge fails.")
    kappa: float | None = Field(description="Cohen's.")
    tpr_interval: Interval | None
    tnr_interval: Interval | None


class Verdicts(VerdictAgreement):
    by_model: dict[str, VerdictAgreement] = Field(description="By the model that wrote the response.")


class Raters(Result):
    """How far people agree with each other, over what two or more of them rated."""

    n: int = Field(description="How many people rated.")
    shared: int = Field(description="How many items, or criteria of items, two or more of them rated.")
    alpha: float | None = Field(description="Krippendorff's, with the interval metric.")
    person: float | None = Field(description="Pearson of one person's rating with the mean of the others'.")
    judge: float | None = Field(description="Pearson of the judge's with those same means.")


class Corrected(Result):
    """What people would give the whole run, estimated from a random sample and the judge's scores."""

    n: int = Field(description="How many items people rated.")
    items: int = Field(description="How many items have a score.")
    mean: float | None = Field(description="In people's units. Null if they gave verdicts.")
    interval: Interval | None = Field(description="Null below 30 prompts.")
    pass_rate: float | None = Field(description="Null if people rated on a scale of their own.")
    pass_interval: Interval | None
    judge_pass_rate: float = Field(description="Uncorrected, and without overrides.")


class Correlation(Result):
    """A correlation is null where it is undefined, because one side is constant."""

    n: int
    pearson: Number | None
    interval: Interval | None = Field(description="Pearson's. Null below 10 pairs, and for verdicts.")
    spearman: Number | None
    kendall: Number | None = Field(description="Tau-b.")
    kappa: Number | None = Field(description="With quadratic weights; null unless people used the judge's scale.")
    verdicts: Verdicts | None = Field(description="Null if the ratings amount to no verdicts.")
    pairs: list[RatedItem] = Field(description="Empty in a bundle that leaves the anchors out.")
    judge_scale: str | None = Field(description="The scale of `judge` in the pairs, in words. Null without pairs.")
    human_scale: str | None = Field(description="That of `human`.")

    @property
    def rounded_kappa(self) -> float | None:
        return None if self.kappa is None else round_kappa(self.kappa)


class Calibration(Correlation):
    """How a run's scores follow people's."""

    run: str
    seq: int = Field(description="Its `judge.calibrated` event.")
    at: str
    actor: str
    signed_by: SignedBy
    rated: RatingKind = Field(description="What decides: numbers or verdicts for whole items, or criteria's verdicts.")
    passed: bool
    conclusion: str = Field(description="Why it passed or failed.")
    findings: list[str] = Field(description="What each figure means, in a sentence.")
    min: Number
    least_pairs: int = LEAST_PAIRS
    standard: Number = Field(number(STANDARD), description="The Pearson at which runs show as calibrated.")
    seed: int
    bias: Number | None = Field(description="The judge's mean minus people's, in the scale that both used.")
    raters: Raters | None = Field(description="Null unless the anchors name their raters.")
    sample: int | None = Field(description="The `sample.drawn` event whose items are exactly the rated ones.")
    queue: int | None = Field(description="The `sample.drawn` event whose signed ratings these are. Null for a file.")
    random_sample: bool = Field(description="Whether `--random-sample` was given. Nothing checks that.")
    corrected: Corrected | None = Field(description="Null unless 30 or more randomly chosen items were rated.")
    unmatched: int = Field(description="Anchors whose id the run lacks.")
    unscored: int = Field(description="Anchors whose item has no score, or one that the judge had no part in.")
    answered_by: list[str]
    criteria: dict[str, Correlation]
    disagreements: list[RatedItem] = Field(description="The pairs that lower Pearson the most, the worst first.")


class Calibrated(Calibration):
    """A new calibration, with what its file held that the ledger does not keep."""

    unmatched_ids: list[str] = Field(description="The first 20.")
    blank: int = Field(description="Rows with no rating in the column `human`.")
    ignored_columns: list[str] = Field(description="Those that name no criterion.")


class RecordedSample(Result):
    """A random sample that was recorded, for people to rate blind."""

    run: str
    seq: int = Field(description="Its `sample.drawn` event.")
    seed: str
    n: int = Field(description="How many items it holds: fewer than were asked for, if the run has no more.")


class RatingSheet(RecordedSample):
    """A blind rating sheet that was written, and the record of its sample."""

    file: str
