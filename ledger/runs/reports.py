"""What a command that scores reports."""

from pydantic import ConfigDict, Field

from ledger.reading.summary import Counts, MeanInterval, Summary
from ledger.result import Result


class ModelScores(MeanInterval, Counts):
    """One model's counts, with its mean's interval."""

    model_config = ConfigDict(from_attributes=True)


class Scored(MeanInterval, Summary):
    """A run's summary, with what this one command did."""

    by_model: dict[str, ModelScores] = Field(description="Empty if no item names its model.")  # type: ignore[assignment]
    judge_calls: int = Field(description="The requests that this command made.")
    approval: int | None = Field(None, description="The `benchmark.approved` event that the run cites.")
    already_finished: bool = Field(False, description="Whether the run had finished before, and was only reported.")
    stopped: str | None = Field(None, description="Why items were left pending.")
    empty: int = Field(0, description="Items that score 0 because their response is empty, as a blank cell is.")


class RunInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run cleanly. The same call resumes it."""

    def __init__(self, scored: Scored) -> None:
        super().__init__(f"run {scored.run} was interrupted")
        self.scored = scored


class DryRun(Result):
    """What a command would do. Nothing was written, and no judge was called."""

    dry_run: bool = True
    run: str | None = Field(description="The run that it would resume or report; null if it would make a new one.")
    total: int
    calls_needed: int = Field(description="One for each item that lacks a reply. Rejected replies would add more.")
    recorded_calls: int = Field(description="Those that a file of replies answers. No estimate counts them.")
    judge_calls: int = 0
    estimated_input_tokens: int = Field(description="Of the other calls, at four bytes a token.")
    estimated_output_tokens: int = Field(description="Of short replies, with no reasoning tokens.")
    estimated_cost: float | None = Field(description="Of those tokens; null if the policy has no prices.")
    rubrics: list[str]
    system_prompt: str | None = Field(description="Of the first item that needs a call.")
    user_prompt: str | None


class DryRescore(Counts):
    """The result that a re-score from recorded replies would have. Nothing was written."""

    dry_run: bool = True
    run: None = None
    rescores: str
    judge_calls: int = 0
    by_model: dict[str, Counts]
    changed: int = Field(description="Items whose final score would change.")
    flipped: int = Field(description="Items whose verdict would change.")
    overrides_left_behind: list[str]
