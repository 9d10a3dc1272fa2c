"""The result of comparing two runs. Every number in it is the engine's, whatever an override says."""

from typing import Literal

from pydantic import Field

from ledger.core.trail import Status
from ledger.estimates import Interval
from ledger.result import Number, Result

CauseKind = Literal["rubric", "engine", "judge", "items", "replies"]


class Cause(Result):
    kind: CauseKind
    field: str = Field(description="What differs, such as `deductions.vague.points.major`.")
    before: str | None
    after: str | None
    items: int = Field(description="How many of the compared items it concerns.")


class Difference(Result):
    kind: Literal["criterion", "deduction", "cap"]
    id: str
    before: Number | None = Field(description="The raw score, the points deducted, or the cap; null if not there.")
    after: Number | None


class Quote(Result):
    category: str
    severity: str | None
    quote: str | None = Field(description="Null once it is erased.")


class Regraded(Result):
    """One fault that both runs marked, with different severities."""

    before: Quote
    after: Quote


class Side(Result):
    seq: int
    status: Status
    weighted: Number | None
    final: Number | None
    passed: bool | None
    applied_cap: str | None


class ItemDiff(Result):
    item: str
    before: Side
    after: Side
    flipped: bool
    differences: list[Difference]
    quotes_only_before: list[Quote]
    quotes_only_after: list[Quote]
    quotes_regraded: list[Regraded]
    notes: list[str] = Field(description="Every other cause, in words: its text, a weight, the pass mark and so on.")


class CategoryDiff(Result):
    """Verified deductions in one category, over the items that count as `reviewed_in_both`."""

    category: str
    before: int
    after: int
    shared: int = Field(description="Those whose quotes overlap, matched one to one.")
    identical: int = Field(description="The shared ones with the very same quote and severity.")
    stability: Number | None


class CriterionDiff(Result):
    criterion: str
    items: int = Field(description="Those that have its score in both runs.")
    changed: int
    before: Number | None = Field(description="The mean of its raw score.")
    after: Number | None


class Diff(Result):
    before: str
    after: str
    compared: int
    paired_by_prompt: int = Field(description="The compared items whose ids differ.")
    unpaired: int
    only_before: list[str] = Field(description="The items that the other run lacks.")
    only_after: list[str]
    changed: int = Field(description="Items with another `final`.")
    flipped: int = Field(description="Items that passed in one run and failed in the other.")
    scored_in_both: int
    mean_before: Number | None = Field(description="Over the items that have a score in both runs.")
    mean_after: Number | None
    prompts: int = Field(description="The clusters of those items: their prompts, or each item if there is only one.")
    difference: float | None = Field(description="`after` minus `before`, with each prompt counted once.")
    interval: Interval | None = Field(description="Its 95% confidence interval. Null if prompts do not vary.")
    significant: bool
    same_lineage: bool
    overridden: int = Field(description="Compared items with an override in either run, which no figure here counts.")
    overrides_left_behind: list[str] = Field(description="The compared items of `after` that have left one behind.")
    causes: list[Cause]
    criteria: list[CriterionDiff]
    reviewed_in_both: int = Field(description="Items with the same text, and a separate valid reply in each run.")
    categories: list[CategoryDiff]
    stability: Number | None = Field(description="Their shared verified deductions over all distinct ones, if any.")
    items: list[ItemDiff] = Field(description="Each item that differs in any number or verified quote.")

    @property
    def no_cause(self) -> str:
        """What to say if `causes` is empty. It speaks only for the items that were paired."""
        paired = "the 1 paired item" if self.compared == 1 else f"the {self.compared:,} paired items"
        said = f"Nothing that the scores of {paired} are made from."
        if self.unpaired:
            said += f" That says nothing of the {self.unpaired:,} without a partner."
        return said

    def conclusion(self, name: str) -> str:
        """Say in one sentence whether the difference is more than noise. `name` is what to call the second run."""
        if self.difference is None:
            return "No item has a score in both runs, so there is no difference to estimate."
        lead = f"{name} is {round(abs(self.difference), 2):g} {'ahead' if self.difference > 0 else 'behind'}"
        if abs(self.difference) < 0.005:
            lead = f"{name} is level"
        noise = "more than noise" if self.significant else "within noise"
        if self.interval:
            low, high = self.interval
            return f"{lead}, which is {noise} ({low:+.2f} to {high:+.2f})."
        if self.significant or not self.difference:
            return f"{lead} on every prompt."
        return f"{lead}, but on too few prompts to tell that from noise."
