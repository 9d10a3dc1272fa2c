"""What `health` reports."""

from typing import Literal

from pydantic import Field

from ledger.reading.calibration import CalibrationStatus
from ledger.result import Number, Result

Monitor = Literal[
    "calibration", "attrition", "density", "rejection", "model_change", "sprawl", "idle_check", "review_overdue"
]
CheckState = Literal["clear", "alarm", "unchecked", "not_applicable"]


class Alarm(Result):
    monitor: Monitor
    subject: str | None = Field(description="The category, rubric or check, if it is about one.")
    lineage: str | None = Field(None, description="Null for an alarm about a rubric.")
    evidence: str = Field(description="The figures behind it, and what to look at, in words.")
    value: Number | None = Field(description="What was measured: a share, ratio, count or days. Null for calibration.")
    bound: Number | None = Field(None, description="The 99% confidence bound that was held against the threshold.")
    threshold: Number | None
    sample: int | None = Field(None, description="How many deductions, reviews, replies or items it rests on.")
    runs: list[str]


class MonitorCheck(Result):
    """What one monitor found, for one lineage in use or for all rubrics in use."""

    monitor: Monitor
    lineage: str | None = Field(description="Null for a monitor of rubrics.")
    state: CheckState = Field(description="`unchecked` means that it lacks the data to tell.")
    detail: str = Field(description="What it saw, or why it could not look, in words.")


class Attrition(Result):
    category: str | None = Field(description="Null for the categories that a judge made up.")
    proposed: int
    dropped: int = Field(description="By the quote check, for any reason.")


class RunPoint(Result):
    """One closed run, as a point in time. A rate is null where there is nothing to compute it from."""

    run: str
    opened_at: str
    total: int
    scored: int
    capped: int
    mean: Number | None
    new_replies: Literal["all", "some", "none"] = Field(
        description="Which of its replies no earlier run has. A re-score has none, and no monitor of a judge counts it."
    )
    replies: int = Field(description="Those that this run itself received, valid or not.")
    rejections: dict[str, int] = Field(description="By code.")
    rejection_rate: Number | None
    answered_by: dict[str, int] = Field(description="Its replies by the model that gave them, where that is known.")
    reviews: int = Field(description="Items with a valid reply under a rubric with deductions.")
    proposed: int
    verified: int
    density: Number | None = Field(description="Verified deductions for each review.")
    attrition: Number | None = Field(description="The share of the proposed deductions that the quote check dropped.")
    categories: list[Attrition]
    calibration: CalibrationStatus


class LineageHealth(Result):
    lineage: str
    engine: str
    judge: str | None
    rubrics: list[str] = Field(description="Each as id@version.")
    in_use: bool = Field(description="False once it is idle, or a newer version took over. It then raises no alarm.")
    points: list[RunPoint] = Field(description="Oldest first.")
    categories: list[Attrition] = Field(description="Over its runs, with no reply counted twice.")
    too_few: list[Monitor] = Field(description="Monitors that apply, but whose least sample it has not reached.")


class Health(Result):
    ok: bool = Field(description="Whether there is no alarm.")
    alarms: list[Alarm]
    checks: list[MonitorCheck]
    lineages: list[LineageHealth] = Field(description="By their latest run, oldest first.")
    open_runs: list[str] = Field(description="They have no statistics yet, and are left out.")
    abandoned_runs: list[str] = Field([], description="They never will have, and are left out too.")

    @property
    def coverage(self) -> str:
        """Say how many of the checks that apply could be made."""
        applicable = sum(check.state != "not_applicable" for check in self.checks)
        if self.is_complete:
            return f"All {applicable:,} checks that apply were made."
        unchecked = sum(check.state == "unchecked" for check in self.checks)
        return f"{unchecked:,} of {applicable:,} checks could not be made." if unchecked else "Nothing was checked."

    @property
    def is_complete(self) -> bool:
        return bool(self.checks) and all(check.state != "unchecked" for check in self.checks)
