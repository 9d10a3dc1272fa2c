"""A gate's verdict, condition by condition."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.show import approvals, calibration
from ledger_cli.show import github_markdown as markdown
from ledger_cli.show.runs import left_behind
from ledger_cli.show.witnesses import cosigned
from ledger_cli.terminal import counted, figure, heading, line, paragraph, table

if TYPE_CHECKING:
    from ledger.quality.gate.decision import GateCheck, GateResult

_NO_HISTORY = "With no pin and no --checkpoint, a ledger that was rolled back would not show."
_WITH_NAMES = ("overrides", "judge_model", "calibrated", "approved")
"""The conditions whose descriptions hold users' text."""


def show(result: GateResult) -> None:
    heading(f"Gate {'passed' if result.passed else 'FAILED'} for run {result.run}")
    rows = [("ok" if check.passed else "FAIL", check.model, describe(check, result)) for check in result.checks]
    table(None, rows, indent=2)
    for model, said in _dropped_quotes(result).items():
        paragraph(f"{model}: {said}", indent=2, fg="yellow")
    for said in _history(result):
        paragraph(said, indent=2)
    if not result.history_checked:
        line(_NO_HISTORY, fg="yellow")


def show_markdown(result: GateResult) -> None:
    markdown.paragraph(f"### Gate {'passed' if result.passed else 'FAILED'} for run {markdown.code(result.run)}")
    rows = []
    for check in result.checks:
        said = describe(check, result)
        if check.condition in _WITH_NAMES:
            said = markdown.code(said)
        rows.append(("ok" if check.passed else "**FAIL**", markdown.code(check.model) if check.model else "", said))
    markdown.table(("Result", "Model", "Condition"), rows)
    for model, said in _dropped_quotes(result).items():
        markdown.paragraph(f"Model {markdown.code(model)}: {said}")
    for said in _history(result):
        markdown.paragraph(markdown.code(said))
    if not result.history_checked:
        markdown.paragraph(_NO_HISTORY)


def _history(result: GateResult) -> list[str]:
    earlier = approvals.history(result.approval) if result.approval else ()
    return [*earlier, *map(cosigned, result.cosignatures)]


def _dropped_quotes(result: GateResult) -> dict[str, str]:
    """Return a sentence for each model that had a quote dropped."""
    return {
        check.model: f"{counted(check.quotes_dropped, 'quote')} dropped. "
        f"{counted(check.passed_on_dropped, 'item')} passed only because a quote was dropped."
        for check in result.checks
        if check.model and (check.quotes_dropped or check.passed_on_dropped)
    }


def _drop_interval(check: GateCheck) -> str:
    if check.interval is None:
        return ""
    low, high = check.interval
    drop = "" if check.paired_drop == check.actual else f"a drop of {figure(check.paired_drop, 2)}, "
    return f". On {check.prompts:,} paired prompts: {drop}95% interval {low:+.2f} to {high:+.2f}"


def _noise(check: GateCheck) -> str:
    noise = check.noise
    if noise is None:
        return ""
    bound, allowed = figure(noise.upper_bound, 2), figure(noise.allowed, 12)
    if check.interval and check.paired_drop == check.actual and (noise.upper_bound or 0) > check.interval[1]:
        bound += " (past the interval, since a few prompts hold most of the drop)"
    too_high = noise.upper_bound is not None and noise.upper_bound > noise.allowed
    match noise.verdict:
        case "within_limit":
            return f". The true drop may still be as large as {bound}" if too_high else ""
        case "forgiven":
            return f". Forgiven as noise: the true drop is at most {bound}, and --allow-noise is {allowed}"
        case "beyond_noise":
            return ". That is more than noise"
        case "other_prompts":
            return ". Prompts that only one run has a score for exceed the limit, and that is not noise"
        case "undecided":
            why = f"the true drop may be {bound}, above --allow-noise {allowed}" if too_high else "too few prompts"
            return f". It may be noise, but is not forgiven: {why}. About {noise.prompts_needed:,} prompts would decide"


def describe(check: GateCheck, result: GateResult) -> str:
    """Put a check's figures and its limit in words."""
    actual, limit = figure(check.actual, 4), figure(check.limit, 12)
    if actual == limit and not check.passed:  # Rounding must not make a near miss look like a hit.
        actual = str(check.actual)
    empty = f", {check.empty:,} empty" if check.empty else ""
    over = f"over {counted(check.scored, 'item')} ({check.capped:,} capped, {check.overridden:,} overridden{empty})"
    match check.condition:
        case "missing":
            marks = {"capped as unreviewed among them": check.unreviewed, "overridden": check.overridden}
            said = ", ".join(f"{count:,} {what}" for what, count in marks.items() if count)
            return f"items without a score: {actual}{f' ({said})' if said else ''}; at most {limit} allowed"
        case "mean":
            return f"mean {actual} {over}; at least {limit} needed"
        case "pass_rate":
            return f"pass rate {actual} {over}; at least {limit} needed"
        case "drop" if check.actual is None:
            return "no drop can be computed, since the run or the baseline has no score for this model"
        case "drop":
            marked = f" ({check.baseline_overridden:,} overridden)" if check.baseline_overridden else ""
            certainty = _drop_interval(check) + _noise(check)
            return f"drop from the baseline{marked}: {actual} {over}; at most {limit} allowed{certainty}"
        case "approved":
            assert result.approval
            return approvals.status(result.approval)
        case "abandoned":
            return "the run is abandoned"
        case "closed":
            return "the run does not have all its items yet, or has none"
        case "overrides":
            return left_behind(check.run or result.run, check.names)
        case "judge_model" if check.passed:
            return f"run {check.run} was judged by {', '.join(check.names)}, which is not the name that was asked for"
        case "judge_model":
            return (
                f"{actual} of the replies in run {check.run} came from another model than the judge's: "
                f"{', '.join(check.names)}. Judge it anew, or pass --allow-model"
            )
        case "calibrated":
            assert result.calibration
            is_short = check.actual is not None and check.limit is not None and check.actual < check.limit
            return calibration.status(result.calibration) + (f"; at least {limit} needed" if is_short else "")
