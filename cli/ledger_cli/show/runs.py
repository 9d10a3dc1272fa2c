"""Runs and records. A mean is always shown with how many items it covers, and how many of those were capped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import TYPE_CHECKING

from ledger_cli.show import calibration
from ledger_cli.terminal import (
    MEASURED_ROWS,
    counted,
    figure,
    first_few,
    line,
    paragraph,
    score_interval,
    table,
    verdict,
)

if TYPE_CHECKING:
    from ledger.reading.records import Record
    from ledger.reading.summary import Counts, MeanInterval, Summary
    from ledger.runs.reports import DryRescore, Scored

_COUNT_COLUMNS = ("mean", "scored", "capped", "passed", "no score")
_NAMED_ITEMS = 20


def _count_cells(counts: Counts) -> list[str]:
    cells = (counts.scored, counts.capped, counts.passed, counts.total - counts.scored)
    return [figure(counts.mean, 2), *(f"{cell:,}" for cell in cells)]


def _totals(counts: Counts, quotes_dropped: int = 0) -> None:
    if counts.scored:
        line(
            f"Mean {figure(counts.mean, 2)} over {counts.scored:,} of {counted(counts.total, 'item')} "
            f"({counts.capped:,} capped). {counts.passed:,} passed, {counts.failed:,} failed."
        )
    without = {"unscored": counts.unscored, "pending": counts.pending, "failed to generate": counts.generation_failed}
    said = ", ".join(f"{count:,} {name}" for name, count in without.items() if count)
    if said:
        line(f"Without a score, and in no mean: {said}.", fg="yellow")
    if counts.unreviewed:
        line(f"Capped because the judge gave no valid reply: {counts.unreviewed:,}.", fg="yellow")
    if counts.split:
        line(f"The panel's members split on the verdict of {counted(counts.split, 'item')}.")
    if quotes_dropped:
        line(
            f"{counted(quotes_dropped, 'deduction')} dropped, at no cost, because the quote is not in the text.",
            fg="yellow",
        )
    if counts.passed_on_dropped:
        line(f"{counted(counts.passed_on_dropped, 'item')} passed only because a quote was dropped.", fg="yellow")
    if counts.overridden:
        line(f"Overridden by a person: {counts.overridden:,}. These figures are the engine's.")


def _by_model(by_model: Mapping[str, Counts], intervals: Mapping[str, MeanInterval] | None = None) -> None:
    if len(by_model) < 2:
        return
    header = ["model", *_COUNT_COLUMNS]
    rows = {model: [model, *_count_cells(counts)] for model, counts in by_model.items()}
    if intervals:
        header.append("95% interval")
        for model, estimate in intervals.items():
            rows[model].append(estimate.why_no_interval or score_interval(estimate.interval))
    table(header, rows.values(), right=range(1, 6), indent=2)


def scored(result: Scored) -> None:
    rubrics = result.rubrics[0] if len(result.rubrics) == 1 else counted(len(result.rubrics), "rubric")
    again = f", a re-score of {result.rescores}" if result.rescores else ""
    line(f"Run {result.run}{again}: {rubrics}, judge {result.judge or 'not needed'}", bold=True)
    if result.members:
        paragraph(f"A panel of {len(result.members)}, whose members are the runs {', '.join(result.members)}.")
    if result.already_finished:
        line("This run had finished before, so nothing was written. --again or a new --name makes another.")
    _totals(result, result.quotes_dropped)
    if result.interval:
        interval = score_interval(result.interval)
        line(f"95% interval of the mean: {interval}. Other prompts like these could move it that far.")
    elif result.scored and result.why_no_interval:
        line(result.why_no_interval)
    _by_model(result.by_model, result.by_model if result.interval else None)
    if result.rejections:
        paragraph(f"Replies rejected: {result.why_rejected}.", fg="yellow")
    if result.unscored:
        line(f"`ledger scores {result.run}` says why each unscored item has no score.", fg="yellow")
    if result.empty:
        line(f"Scored 0 because the response is empty or the cell is blank: {result.empty:,}.", fg="yellow")
    if result.other_models:
        paragraph(f"Replies from a model of another name than was asked for: {_other_models(result)}.", fg="yellow")
    found_no_reply = result.recorded and not (result.requests or result.rescores)
    if found_no_reply and (result.unscored or result.unreviewed):
        line("No item got a reply from the file. Is it empty, or are its ids not those of the items?", fg="yellow")
    if result.calibration.state in ("failed", "weak", "stale"):
        paragraph(f"Beware: {calibration.status(result.calibration)}.", fg="yellow")
    tokens = result.usage.input_tokens + result.usage.output_tokens
    if tokens:
        cost = "" if result.cost is None else f", cost {figure(result.cost, 4)}"
        line(f"Judge calls: {result.judge_calls:,} now, {result.requests:,} in all, with {tokens:,} tokens{cost}.")
    elif result.rescores and not result.requests:
        line("No judge was called.")
    if result.overrides_left_behind:
        paragraph(f"No gate passes yet: {left_behind(result.run, result.overrides_left_behind)}.", fg="yellow")


def left_behind(run: str, items: list[str]) -> str:
    """Name the items that have left an override behind, and the commands that settle that."""
    return (
        f"run {run} has left {counted(len(items), 'override')} behind ({first_few(items, _NAMED_ITEMS)}). "
        f"Run `ledger overrides carry {run}` or `ledger overrides drop {run}`"
    )


def _other_models(run: Summary) -> str:
    return ", ".join(f"{model} ({count:,})" for model, count in run.other_models.items())


def dry_rescore(result: DryRescore) -> None:
    line(f"Dry run of a re-score of {result.rescores}: nothing was written", bold=True)
    _totals(result)
    _by_model(result.by_model)
    line(f"{counted(result.changed, 'score')} would change, and {counted(result.flipped, 'verdict')} would flip.")
    if result.overrides_left_behind:
        paragraph(f"It would leave these overrides behind: {', '.join(result.overrides_left_behind)}.", fg="yellow")


def runs(summaries: Iterable[Summary]) -> None:
    rows = (
        [
            run.run,
            run.opened_at[:16].replace("T", " "),
            *_count_cells(run),
            run.lineage[:8],
            calibration.brief(run.calibration),
            _remarks(run),
        ]
        for run in summaries
    )
    table(("run", "opened (UTC)", *_COUNT_COLUMNS, "lineage", "judge", "notes"), rows, right=range(2, 7))


def abandoned(run: Summary) -> None:
    paragraph(f"Run {run.run} is abandoned, with {run.scored:,} of {counted(run.total, 'item')} scored.")
    paragraph("It stays in the ledger, and fails any gate.")


def _remarks(run: Summary) -> str:
    remarks = {
        "open": run.closed is False and not run.abandoned,
        "ABANDONED": run.abandoned,
        f"panel of {', '.join(run.members)}": run.members,
        f"member of {run.member_of}": run.member_of,
        f"{run.split:,} split": run.split,
        f"{counted(run.quotes_dropped, 'quote')} dropped": run.quotes_dropped,
        f"{run.passed_on_dropped:,} passed only on dropped quotes": run.passed_on_dropped,
        f"re-score of {run.rescores}": run.rescores,
        f"repeats {run.repeats}": run.repeats,
        f"{run.overridden} overridden": run.overridden,
        f"{counted(len(run.overrides_left_behind), 'override')} LEFT BEHIND": run.overrides_left_behind,
        f"answered by {_other_models(run)}": run.other_models,
        "recorded replies": run.recorded,
    }
    return "; ".join(text for text, applies in remarks.items() if applies)


def records(listed: Iterable[Record]) -> None:
    """Print a row for each item. The first rows decide whether models get a column, so that a long list streams."""
    rest = iter(listed)
    first = list(islice(rest, MEASURED_ROWS))
    has_models = any(each.model for each in first)
    header = ["item", "model", "score", "verdict", "notes"] if has_models else ["item", "score", "verdict", "notes"]
    table(header, (_record_row(each, has_models) for each in chain(first, rest)), right={header.index("score")})


def _record_row(record: Record, has_model_column: bool) -> list[str | None]:
    outcome = [figure(record.effective_final), verdict(record.effective_passed)]
    notes = _record_remarks(record)
    if has_model_column:
        return [record.item, record.model, *outcome, "; ".join(notes)]
    if record.model:
        notes.insert(0, f"model {record.model}")
    return [record.item, *outcome, "; ".join(notes)]


def _most_members_fail(record: Record) -> bool:
    verdicts = [member.passed for member in record.panel.members] if record.panel else []
    return record.passed is False and 2 * verdicts.count(False) > len(verdicts)


def _record_remarks(record: Record) -> list[str]:
    dropped = sum(deduction.verdict == "quote_not_found" for deduction in record.deductions)
    earlier = record.override_left_behind
    critical = "critical failure SET ASIDE" if record.critical_set_aside else "critical"
    remarks = {
        f"override to {earlier.final} in run {earlier.run} LEFT BEHIND" if earlier else "": earlier,
        f"OVERRIDDEN; the engine gave {record.engine_outcome}": record.override,
        "a decision AWAITS a second person": record.awaiting,
        "an UNAUTHORISED decision has no effect": record.unauthorised,
        "contested": record.contested and not record.erased,
        "appeal closed by erasure": record.contested and record.erased,
        "pending": record.status == "pending",
        f"no score: {(record.withheld or '').replace('_', ' ')}": record.withheld,
        "most members fail it": _most_members_fail(record),
        f"capped by {record.applied_cap}": record.applied_cap,
        f"{critical}: {', '.join(record.critical_failed)}": record.critical_failed,
        f"{figure(record.deducted)} deducted": record.deducted,
        f"{counted(dropped, 'quote')} dropped": dropped,
        "passed only on a dropped quote": record.passed_on_dropped,
        "panel split": record.panel and record.panel.split,
        f"rejected: {', '.join(record.rejections)}": record.rejections,
        "erased": record.erased,
    }
    return [text for text, applies in remarks.items() if applies]
