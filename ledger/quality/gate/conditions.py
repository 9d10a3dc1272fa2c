"""What a gate asks of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from ledger.errors import InputError
from ledger.quality.thresholds import allowance, correlation, share, threshold
from ledger.reading.calibration import STANDARD

Condition = Literal[
    "missing", "mean", "pass_rate", "drop", "closed", "abandoned", "calibrated", "overrides", "judge_model", "approved"
]


@dataclass(frozen=True)
class Gate:
    min_mean: float | str | None = None
    min_pass_rate: float | str | None = None
    """From 0 to 1, or a percentage such as "90%"."""
    baseline: str | None = None
    """A finished run of the same lineage."""
    max_drop: float | str | None = None
    """How many points the mean may be below the baseline's. The default is 0."""
    max_missing: int | str | None = None
    """How many items of a model may lack a score or a review: a count, or a percentage such as "2%". Default: 0."""
    require_calibrated: bool = False
    """Whether the judge's latest calibration must have passed."""
    min_pearson: float | str | None = None
    """What that calibration must have reached, whatever minimum it was run with. The default is 0.8."""
    allow_models: Sequence[str] = ()
    """Models whose replies count although they are not the judge that was asked, as the replies name them."""
    allow_noise: float | str | None = None
    """Forgive a drop that is within noise of `max_drop`, if the true drop is at most this, with 95% confidence."""
    require_approved: bool = False
    """Whether the run must be the first of its items under a signed approval, and meet its conditions as well."""

    def __post_init__(self) -> None:
        if self.max_drop is not None and self.baseline is None:
            raise InputError("--max-drop needs --baseline")
        if self.allow_noise is not None and self.baseline is None:
            raise InputError("--allow-noise needs --baseline")
        if self.min_pearson is not None and not self.require_calibrated:
            raise InputError("--min-pearson needs --require-calibrated")
        limits = (self.min_mean, self.min_pass_rate, self.baseline, self.max_missing)
        if all(limit is None for limit in limits) and not (self.require_calibrated or self.require_approved):
            raise InputError("a gate needs a condition, such as --min-mean, --min-pass-rate or --baseline")
        self.limits(items=0)  # These three raise InputError for a threshold that cannot be read.
        self.least_pearson()
        self.allowed_noise()

    def limits(self, items: int) -> dict[Condition, Fraction]:
        """Return the limit of each condition that is set, for a model with this many items."""
        missing = allowance(0 if self.max_missing is None else self.max_missing, items, "--max-missing")
        limits: dict[Condition, Fraction] = {"missing": Fraction(missing)}
        if self.min_mean is not None:
            limits["mean"] = threshold(self.min_mean, 100, "--min-mean")
        if self.min_pass_rate is not None:
            limits["pass_rate"] = share(self.min_pass_rate, "--min-pass-rate")
        if self.baseline is not None:
            limits["drop"] = threshold(0 if self.max_drop is None else self.max_drop, 100, "--max-drop")
        return limits

    def allowed_noise(self) -> Fraction | None:
        return None if self.allow_noise is None else threshold(self.allow_noise, 100, "--allow-noise")

    def least_pearson(self) -> Fraction:
        return STANDARD if self.min_pearson is None else correlation(self.min_pearson, "--min-pearson")
