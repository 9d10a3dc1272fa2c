"""A run's scores. A projection picks the items, and is then held to their proved events."""

from collections import Counter
from typing import Annotated, Self

from fastapi import Query
from pydantic import Field, model_validator

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Seq
from ledger.core.statistics import Statistics
from ledger.core.trail import Trail
from ledger.errors import DamagedError
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record, records
from ledger.reading.runs import look_for_hidden_events, run_statistics
from ledger.store.lookups import Filter, FilterFacts
from ledger.web import jobs
from ledger.web.views.base import SCATTERED, Limit, Parameters, SeqInPath, Standing, View, Visiting
from ledger.web.views.runs import RunHeading, run_at, written_by
from ledger_scoring.common.exact import read_exact

OTHER_RUNS = 20


class Search(Filter, Parameters):
    after: Seq | None = Field(None, description="Lists only the items after this one.")
    limit: Limit = 50

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("the lowest score, min, is above the highest, max")
        return self


class ScoreList(View):
    run: RunHeading
    search: Search
    models: list[str] | None = Field(description="The systems that wrote the run's responses; null if it is open.")
    matching: int | None = Field(description="In the whole run, where its closing statistics can tell.")
    records: list[Record]
    named: Record | None = Field(description="The item with exactly the `id` that was asked for, on any page.")
    next: int | None = Field(description="Give this as `after` to go on. Even an empty page may have one.")


def score_list(visit: Visiting, run: SeqInPath, search: Annotated[Search, Query()]) -> ScoreList:
    """A run's items that pass a filter, in the order of the input."""
    log, chosen = visit.log, run_at(visit.log, run)
    closed = log.closing(chosen)
    fetched = range(max(run, search.after or 0) + 1, closed.seq if closed else log.size)
    roster_from = log.authority.start
    found = log.store.lookups().search(run, log.size, search, fetched, search.limit, roster_from)
    listed = []
    for dossier in log.dossiers(found.seqs):
        trail = dossier.trail
        if search.id and dossier.text is None:
            continue  # It has lost its id to an erasure since the search.
        look_for_hidden_events(log, dossier)
        is_only_a_candidate = roster_from is not None and any(each.seq >= roster_from for each in trail.appeals)
        if trail.run == run and search.admits(_facts(trail, dossier.label)):
            listed.append(dossier)
        elif trail.run != run or not is_only_a_candidate:
            raise DamagedError("projections", trail.seq, "the lookup tables misstate this item")

    statistics = run_statistics(log, chosen) if closed else None
    matching = _matching(log, chosen, statistics, search) if statistics else None
    has_all = search.after is None and matching == len(listed)
    if search.after is None and found.resume is None and matching is not None and not has_all:
        raise DamagedError("projections", run, f"the lookup tables list {len(listed):,} items of {matching:,}")
    named = _named(log, chosen, search.id) if search.id else None
    return ScoreList(
        ledger=Standing.of(visit),
        run=RunHeading.of(log, chosen),
        search=search,
        models=written_by(statistics) if statistics else None,
        matching=matching,
        records=list(records(log, chosen, listed)),
        named=next(records(log, chosen, [named])) if named else None,
        next=None if has_all else found.resume,
    )


def _facts(trail: Trail, label: str | None = None, *, by_engine: bool = False) -> FilterFacts:
    given = trail.override.data if trail.override and not by_engine else trail.score
    return FilterFacts(
        model=trail.submitted.data.model,
        status=trail.status,
        capped=bool(trail.score and trail.score.applied_cap),
        final=float(given.final) if given else None,
        passed=given.passed if given else None,
        overridden=trail.override is not None,
        contested=trail.contested,
        id=label,
    )


def _matching(log: ProvedLog, run: Run, statistics: Statistics, wanted: Filter) -> int | None:
    """Statistics know no id and no appeal, so each overridden item is moved from the engine's score to its own."""
    overridden = (
        log.store.lookups().overridden_items(range(run.seq, run.seq + 1), log.size) if wanted.asks_for_a_score else []
    )
    if wanted.id or wanted.review or SCATTERED * len(overridden) > jobs.SMALL:
        return None
    counts = Counter[FilterFacts]()
    for key, count in statistics.outcomes.items():
        final = None if key.final is None else float(read_exact(key.final))
        counts[FilterFacts(key.model, key.status, key.applied_cap is not None, final, key.passed)] += count
    for trail in log.trails(overridden).values():
        if trail.run == run.seq:
            counts[_facts(trail, by_engine=True)] -= 1
            counts[_facts(trail)] += 1
    return sum(count for facts, count in counts.items() if wanted.admits(facts))


def _named(log: ProvedLog, run: Run, label: str) -> Dossier | None:
    """By an index, however far into the run it is."""
    for dossier in log.dossiers(log.store.lookups().items_named(label, log.size, run.seq)[:OTHER_RUNS]):
        if (dossier.run.seq, dossier.label) == (run.seq, label):
            look_for_hidden_events(log, dossier)
            return dossier
    return None
