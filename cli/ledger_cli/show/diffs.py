"""Differences between runs, and between rubrics."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.show import github_markdown as markdown
from ledger_cli.show.runs import left_behind
from ledger_cli.terminal import counted, figure, first_few, heading, line, paragraph, table, verdict

if TYPE_CHECKING:
    from ledger.reading.diff_model import Cause, Diff, ItemDiff, Quote, Side
    from ledger.reading.rubrics import RubricDiff

_SHOWN = 20
_LONGEST_QUOTE = 300
_KINDS = {"criterion": "criterion", "deduction": "deducted for", "cap": "cap"}


def _change(before: str | None, after: str | None, longest: int = 70) -> str:
    return f"{_shortened(before, longest)} -> {_shortened(after, longest)}"


def _shortened(text: str | None, longest: int) -> str:
    if text is None:
        return "(none)"
    return text if len(text) <= longest else text[:longest] + "..."


def runs(result: Diff, *, everything: bool) -> None:
    line(f"{result.before} -> {result.after}", bold=True)
    for sentence in _overview(result):
        line(sentence)
    line(result.conclusion(result.after), bold=True)
    for run, ids in ((result.before, result.only_before), (result.after, result.only_after)):
        if ids:
            paragraph(f"Only in {run} ({len(ids):,}): {first_few(ids, _SHOWN)}")
    if result.overrides_left_behind:
        paragraph(f"Note that {left_behind(result.after, result.overrides_left_behind)}.", fg="yellow")

    heading("What changed")
    table(None, [(cause.kind, _cause(cause), counted(cause.items, "item")) for cause in result.causes], indent=2)
    if not result.causes:
        paragraph(result.no_cause, indent=2)
    _criteria(result)
    _categories(result)

    items = _largest_first(result)
    if items:
        heading("Items, flipped ones first")
    for item in items if everything else items[:_SHOWN]:
        _item(item)
    if items[_SHOWN:] and not everything:
        line(f"  and {len(items) - _SHOWN:,} more, which --all shows")


def runs_markdown(result: Diff, *, everything: bool) -> None:
    before, after = markdown.code(result.before), markdown.code(result.after)
    markdown.paragraph(f"### Run {after} against {before}")
    markdown.paragraph(result.conclusion(f"Run {after}"))
    markdown.paragraph(" ".join(_overview(result)))
    for run, ids in ((before, result.only_before), (after, result.only_after)):
        if ids:
            named = first_few([markdown.code(each) for each in ids], _SHOWN)
            markdown.paragraph(f"Only in {run} ({len(ids):,}): {named}")
    if result.overrides_left_behind:
        overrides = counted(len(result.overrides_left_behind), "override")
        markdown.paragraph(f"Run {after} has left {overrides} behind.")
    if result.causes:
        causes = [(cause.kind, markdown.code(_cause(cause)), f"{cause.items:,}") for cause in result.causes]
        markdown.table(("Cause", "What changed", "Items"), causes)
    items = _largest_first(result)
    shown = items if everything else items[:_SHOWN]
    if shown:
        rows = [
            (markdown.code(item.item), _side(item.before), _side(item.after), "flipped" if item.flipped else "")
            for item in shown
        ]
        markdown.table(("Item", before, after, "Verdict"), rows)
    if len(items) > len(shown):
        markdown.paragraph(f"And {len(items) - len(shown):,} more, which `--all` shows.")


def _overview(result: Diff) -> list[str]:
    sentences = [
        f"{counted(result.compared, 'item')} compared: {result.changed:,} changed, {result.flipped:,} flipped."
    ]
    if result.paired_by_prompt:
        sentences.append(f"Paired by prompt, since their ids differ: {result.paired_by_prompt:,}.")
    if result.scored_in_both:
        means = _change(figure(result.mean_before, 2), figure(result.mean_after, 2))
        sentences.append(f"Mean {means}, over the {result.scored_in_both:,} that have a score in both.")
    if result.overridden:
        overridden = counted(result.overridden, "overridden item")
        sentences.append(f"These are the engine's scores, even for {overridden}. A gate counts overrides.")
    return sentences


def _largest_first(result: Diff) -> list[ItemDiff]:
    return sorted(
        result.items, key=lambda item: (not item.flipped, -abs((item.after.final or 0) - (item.before.final or 0)))
    )


def _criteria(result: Diff) -> None:
    rows = [
        (each.criterion, figure(each.before, 2), figure(each.after, 2), f"{each.changed:,} of {each.items:,}")
        for each in result.criteria
        if each.changed
    ]
    if rows:
        heading("Mean raw score of each criterion that changed")
        table(("criterion", result.before, result.after, "changed"), rows, right={1, 2, 3}, indent=2)


def _categories(result: Diff) -> None:
    if result.stability is None:
        return
    reviews = counted(result.reviewed_in_both, "item")
    heading(f"Verified deductions in {reviews}: stability {figure(result.stability)} (shared, over all distinct ones)")
    rows = [
        (each.category, each.before, each.after, each.shared, each.identical, figure(each.stability))
        for each in result.categories
    ]
    header = ("category", result.before, result.after, "shared", "identical", "stability")
    table(header, rows, right=range(1, 6), indent=2)


def _cause(cause: Cause) -> str:
    if cause.kind == "replies":
        return "the judge's replies differ"
    if cause.kind == "items":
        return f"their {cause.field} differs"
    return f"{cause.field}: {_change(cause.before, cause.after)}"


def _side(side: Side) -> str:
    return side.status if side.final is None else f"{figure(side.final)} {verdict(side.passed)}"


def _item(item: ItemDiff) -> None:
    line(f"  {item.item}: {_side(item.before)} -> {_side(item.after)}", fg="yellow" if item.flipped else None)
    for note in item.notes:
        line(f"      {note}")
    if item.before.weighted != item.after.weighted:
        line(f"      weighted: {_change(figure(item.before.weighted), figure(item.after.weighted))}")
    for each in item.differences:
        before, after = (None if value is None else figure(value) for value in (each.before, each.after))
        line(f"      {_KINDS[each.kind]} {each.id}: {_change(before, after)}")
    for sign, quotes in (("-", item.quotes_only_before), ("+", item.quotes_only_after)):
        for quote in quotes:
            line(f"      {sign} {quote.category} ({quote.severity}): {_quoted(quote)}")
    for regraded in item.quotes_regraded:
        was, now = regraded.before, regraded.after
        line(f"      ~ {now.category} ({_change(was.severity, now.severity)}): {_quoted(now)}")


def _quoted(quote: Quote) -> str:
    if quote.quote is None:
        return "(erased)"
    return f'"{quote.quote[:_LONGEST_QUOTE]}"{"..." if quote.quote[_LONGEST_QUOTE:] else ""}'


def rubrics(result: RubricDiff) -> None:
    line(f"{result.before} -> {result.after}", bold=True)
    for change in result.changes:
        line(f"  {change.field}: {_change(change.before, change.after, 4000)}")
    if not result.changes:
        line("  No field differs.")
    elif result.same_judge_view:
        line("The judge sees no difference, so `ledger replay --rubric` re-scores with no call.")
    else:
        line("The judge sees a difference, so a re-score needs --judge.")
