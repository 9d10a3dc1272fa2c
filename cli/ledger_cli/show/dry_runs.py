"""What a run would ask of its judge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.terminal import block, counted, figure, heading, line

if TYPE_CHECKING:
    from ledger.runs.reports import DryRun


def show(result: DryRun) -> None:
    if result.system_prompt and result.user_prompt:
        line("The first prompt, with zeros in place of its random code", bold=True)
        block(result.system_prompt)
        line()
        block(result.user_prompt)
    heading("Dry run: nothing was written, and no judge was called")
    line(f"{counted(result.total, 'item')} and {counted(len(result.rubrics), 'rubric')} are valid.")
    goes_on = f"It would go on with run {result.run}, and" if result.run else "A new run would"
    live_calls = result.calls_needed - result.recorded_calls
    if not live_calls:
        line(f"{goes_on} make no judge call.")
    else:
        line(f"{goes_on} make {counted(live_calls, 'judge call')}, and more if replies are rejected.")
    if result.recorded_calls:
        line(f"It would take {counted(result.recorded_calls, 'review')} from recorded replies.")
    if live_calls:
        tokens = f"{result.estimated_input_tokens:,} input and {result.estimated_output_tokens:,} output tokens"
        line(f"Estimate: {tokens}, plus any reasoning tokens.")
        if result.estimated_cost is None:
            line("For an estimate of the cost, give `prices` in a policy file.")
        else:
            line(f"At the policy's prices, that costs about {figure(result.estimated_cost, 4)}.")
