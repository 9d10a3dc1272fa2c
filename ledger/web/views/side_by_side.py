"""Scores side by side: the answers to one prompt, and one item in two runs."""

from collections import defaultdict
from typing import Annotated

from fastapi import Query
from pydantic import Field

from ledger.core.dossier import Run
from ledger.core.events.base import Count, Seq
from ledger.reading.clusters import prompt_key
from ledger.reading.diff import diff_items
from ledger.reading.diff_model import ItemDiff
from ledger.reading.explanation import Explanation, explain
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.web.jobs import JobProgress, Task, extent
from ledger.web.views.base import Parameters, SeqInPath, Standing, View, Visiting, WholeView
from ledger.web.views.runs import RunHeading, item_at


class AnswerPaging(Parameters):
    start: Count = Field(0, description="How many of the other answers to skip.")
    limit: int = Field(5, ge=1, le=20, description="The most other answers on a page.")


class AnswerList(WholeView):
    run: RunHeading
    paging: AnswerPaging
    score: Explanation = Field(description="The item that was asked for.")
    others: list[Explanation] = Field(description="A page of the run's other answers to its prompt, in input order.")
    total: int | None = Field(description="The other answers on all pages. Null until read, or if the item is erased.")


class ItemPair(Parameters):
    before: Seq = Field(description="An item.")
    after: Seq = Field(description="The item to compare it with, usually of a later run.")


class ItemComparison(View):
    before_run: RunHeading
    after_run: RunHeading
    before: Explanation
    after: Explanation
    same_prompt: bool | None = Field(description="Whether both answer one prompt. Null if either is erased.")
    diff: ItemDiff | None = Field(description="Null if they differ in no number and no verified quote.")


def answer_list(visit: Visiting, item: SeqInPath, paging: Annotated[AnswerPaging, Query()]) -> AnswerList:
    """An item, and the other answers to its prompt in its run, each with its score and reasons."""
    log = visit.log
    dossier = item_at(log, item)
    run, progress, others = dossier.run, JobProgress(state="done"), None
    if dossier.item:
        # No index holds prompts. One read of the run serves all its items.
        task = Task(
            ("prompts", run.seq),
            extent(log, run),
            lambda later: _items_by_prompt(later.log, run),
            settled=log.closing(run) is not None,
        )
        progress, by_prompt = visit.read(task)
        if by_prompt is not None:
            others = [seq for seq in by_prompt.get(prompt_key(dossier.item), []) if seq != item]
    page = (others or [])[paging.start : paging.start + paging.limit]
    return AnswerList(
        ledger=Standing.of(visit),
        progress=progress,
        run=RunHeading.of(log, run),
        paging=paging,
        score=explain(log, dossier),
        others=[explain(log, item_at(log, seq)) for seq in page],
        total=None if others is None else len(others),
    )


def item_comparison(visit: Visiting, pair: Annotated[ItemPair, Query()]) -> ItemComparison:
    """Two runs' reasons for one item, and what differs between them."""
    log = visit.log
    before, after = item_at(log, pair.before), item_at(log, pair.after)
    return ItemComparison(
        ledger=Standing.of(visit),
        before_run=RunHeading.of(log, before.run),
        after_run=RunHeading.of(log, after.run),
        before=explain(log, before),
        after=explain(log, after),
        same_prompt=prompt_key(before.item) == prompt_key(after.item) if before.item and after.item else None,
        diff=diff_items(before, after),
    )


def shared_texts(scores: list[Explanation]) -> dict[str, str]:
    """Return the texts that all of these have alike, other than the response, in which each marks its own quotes."""
    first, *others = scores
    return {
        name: text
        for name, text in first.texts.items()
        if name != "response" and all(other.texts.get(name) == text for other in others)
    }


def _items_by_prompt(log: ProvedLog, run: Run) -> dict[bytes, list[int]]:
    seqs = defaultdict(list)
    for dossier in RunItems(log, run):
        if dossier.item:
            seqs[prompt_key(dossier.item)].append(dossier.trail.seq)
    return dict(seqs)
