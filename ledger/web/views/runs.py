"""Runs. A closed run's totals come from the one event that closed it; an open run's take a read of its items."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Self

from fastapi import Query
from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Seq
from ledger.core.events.items import ItemSubmitted
from ledger.core.events.runs import RubricRegistered, RunOpened
from ledger.core.statistics import OutcomeKey, Statistics
from ledger.core.trail import APPEAL_TYPES
from ledger.exports.html.distribution import Bin, applied_caps, bins
from ledger.quality.health.history import attrition
from ledger.quality.health.model import Attrition
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import require_outcome_if_closed, run_statistics
from ledger.reading.summary import Counts, Summary, counts_by_model, summarize
from ledger.result import Result
from ledger.web.finding.facts import ReviewState, review_states
from ledger.web.jobs import JobProgress, Task, Visit, extent
from ledger.web.problems import NotFoundError
from ledger.web.views.base import (
    SCATTERED,
    Finding,
    Limit,
    Parameters,
    SeqInPath,
    Standing,
    View,
    Visiting,
    WholeView,
    event_at,
    newest_first,
)
from ledger_scoring.common.exact import write_exact

_LISTED_RUBRICS = 10


class RunLink(Result):
    seq: int
    name: str


def _links(log: ProvedLog, seqs: Iterable[int]) -> list[RunLink]:
    """Return those of the runs that can be opened. A bundle may leave some out."""
    return [RunLink(seq=seq, name=log.run(seq).name) for seq in seqs if log.scope.has_run(seq) and log.has_event(seq)]


class RunHeading(Result):
    seq: int = Field(description="Its `run.opened` event.")
    name: str
    opened_at: str
    actor: str
    closed: bool | None = Field(description="Null in a subject's bundle, which does not say.")
    abandoned: bool
    items: int | None = Field(description="How many it announced; null if they arrive one by one.")
    rescores: int | None = Field(description="The run whose items it scores again, unless a bundle leaves that out.")
    members: list[RunLink] = Field(description="For a panel, its members' runs.")
    member_of: RunLink | None = Field(description="For a member, its panel's run.")

    @classmethod
    def of(cls, log: ProvedLog, run: Run) -> Self:
        rescores = run.opened.data.rescores
        panel = _links(log, [run.panel_run] if run.panel_run else [])
        return cls(
            seq=run.seq,
            name=run.name,
            opened_at=run.opened.at,
            actor=run.opened.actor,
            closed=None if log.scope.kind == "subject" else log.closing(run) is not None,
            abandoned=run.seq in log.abandonments,
            items=run.opened.data.items,
            rescores=rescores if rescores is None or log.scope.has_run(rescores) else None,
            members=_links(log, (member.seq for member in run.members)),
            member_of=panel[0] if panel else None,
        )


class EffectiveTotals(Result):
    """By the scores that stand: an override takes the place of the engine's score, or of its lack of one."""

    counts: Counts
    by_model: dict[str, Counts]
    bins: list[Bin]
    reviews: dict[ReviewState, int] = Field(description="How many items are in each state of an appeal.")

    @classmethod
    def of(cls, log: ProvedLog, run: Run, statistics: Statistics) -> Self:
        outcomes, overridden, reviews = statistics.outcomes.copy(), Counter[str | None](), Counter[ReviewState]()
        for trail in log.trails(_appealed_items(log, run)).values():
            if trail.run != run.seq:
                continue
            reviews.update(review_states(trail))
            if trail.override:
                by_engine, decided = OutcomeKey.of(trail), trail.override.data
                outcomes[by_engine] -= 1
                outcomes[
                    by_engine._replace(status="scored", final=write_exact(decided.final), passed=decided.passed)
                ] += 1
                overridden[by_engine.model] += 1
        effective = replace(statistics, outcomes=+outcomes)
        return cls(
            counts=Counts.of(effective.outcomes, overridden.total(), effective.flags),
            by_model=counts_by_model(effective, overridden),
            bins=bins(effective),
            reviews=dict(reviews),
        )


class RunTotals(Result):
    """All but `effective` are by the engine's scores, whatever an override says."""

    effective: EffectiveTotals
    summary: Summary
    bins: list[Bin] = Field(description="Final scores by tens. The last bin has 100 too.")
    caps: dict[str, int] = Field(description="How many scores each cap lowered.")
    categories: list[Attrition]
    models: list[str] = Field(description="The systems that wrote the responses.")
    answered_by: list[str] = Field(
        description="The models whose replies they rest on, also where a run took those over."
    )
    rubrics: list[RubricRegistered] = Field(exclude=True)

    @classmethod
    def of(cls, log: ProvedLog, run: Run) -> Self:
        statistics = run_statistics(log, run)
        rubrics = sorted({key.rubric for key in statistics.rubrics})[:_LISTED_RUBRICS]
        return cls(
            effective=EffectiveTotals.of(log, run, statistics),
            summary=summarize(log, run, statistics),
            bins=bins(statistics),
            caps=applied_caps(statistics),
            categories=attrition(statistics),
            models=sorted({key.model for key in statistics.outcomes if key.model}),
            answered_by=AnsweringModels.of(log, run, statistics).names,
            rubrics=[log.event(seq, RubricRegistered).data for seq in rubrics],
        )


class RunEntry(Result):
    run: RunHeading
    progress: JobProgress
    totals: RunTotals | None = Field(description="Null while they take a whole read, which a POST to the run starts.")


class Paging(Parameters):
    before: Seq | None = Field(None, description="Lists only what is older than this event.")
    limit: Limit = 20


class RunList(View):
    paging: Paging
    runs: list[RunEntry]
    next: int | None = Field(description="Give this as `before` for the next page.")


class RunDetail(RunEntry, WholeView):
    """A run, with its totals if they are known."""


def run_list(visit: Visiting, paging: Annotated[Paging, Query()]) -> RunList:
    """The runs, newest first."""
    log, limit = visit.log, paging.limit
    seqs = listed_runs(log, paging.before)
    entries = [_entry(visit, log.run(seq)) for seq in seqs[:limit]]
    return RunList(
        ledger=Standing.of(visit), paging=paging, runs=entries, next=seqs[limit - 1] if seqs[limit:] else None
    )


def run_detail(visit: Visiting, catalogs: Finding, run: SeqInPath) -> RunDetail:
    """One run's coverage, distribution, caps and deductions."""
    chosen = run_at(visit.log, run)
    catalogs.warm(visit.log, chosen)
    return RunDetail(ledger=Standing.of(visit), **vars(_entry(visit, chosen)))


def _entry(visit: Visit, run: Run) -> RunEntry:
    log = visit.log
    heading, events = RunHeading.of(log, run), extent(log, run)
    if heading.closed:  # The statistics name rubrics only by seq, and know of no appeal.
        events = min(events, SCATTERED * len(_appealed_items(log, run))) + len(run_statistics(log, run).rubrics)
    progress, totals = visit.read(Task(("totals", run.seq), events, lambda later: RunTotals.of(later.log, run)))
    return RunEntry(run=heading, progress=progress, totals=totals)


def _appealed_items(log: ProvedLog, run: Run) -> list[int]:
    return log.items_with(*APPEAL_TYPES, runs=range(run.seq, run.seq + 1))


def listed_runs(log: ProvedLog, before: int | None = None) -> list[int]:
    return [seq for seq in newest_first(log, RunOpened, before) if log.scope.has_run(seq)]


def run_at(log: ProvedLog, seq: int) -> Run:
    if not log.scope.has_run(seq):
        raise NotFoundError("this bundle holds only one run, and that is another")
    return log.run(event_at(log, seq, RunOpened, "run").seq)


def item_at(log: ProvedLog, seq: int) -> Dossier:
    """Return the item with this seq. Raises NotFoundError if there is none, or a bundle leaves its run out."""
    run_at(log, event_at(log, seq, ItemSubmitted, "item").run or 0)
    dossier = log.dossier(seq)
    require_outcome_if_closed(log, dossier)
    return dossier
