"""A run's scores. A catalog picks the items, and is then held to their proved events."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import HTTPException, Query, Request
from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Seq
from ledger.errors import DamagedError
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record, records
from ledger.reading.runs import require_outcome_if_closed
from ledger.result import Result
from ledger.web.finding.catalogs import Catalogs
from ledger.web.finding.facts import ReviewState, fields_of, review_states
from ledger.web.finding.query import ItemQuery
from ledger.web.finding.text import Excerpt, excerpt, passages_of
from ledger.web.problems import NotFoundError
from ledger.web.responses import is_api, link
from ledger.web.views.base import Finding, Limit, Parameters, SeqInPath, Standing, View, Visiting
from ledger.web.views.runs import RunHeading, run_at
from ledger_scoring.common.item import field_key

_SAMPLED = 20
"""The most rubrics whose tags the form offers, and the most items that are read to find a whole id."""


class Search(ItemQuery, Parameters):
    after: Seq | None = Field(None, description="Lists only the items that come after this one in the list's order.")
    limit: Limit = 50

    @property
    def parameters(self) -> dict[str, Any]:
        """Those that were given, but for the place in the list, as a link has them."""
        given = self.model_dump(exclude_defaults=True, exclude={"after"})
        return {name: str(value).lower() if isinstance(value, bool) else value for name, value in given.items()}


class RowDetails(Result):
    """What the list shows of an item besides its record."""

    review: list[ReviewState]
    value: str | None = Field(description="That of the `field` that was asked for.")
    excerpt: Excerpt | None = Field(description="Where `q` matched.")


class ScoreList(View):
    run: RunHeading
    search: Search
    models: list[str] = Field(description="The systems that wrote the run's responses.")
    tags: list[str] = Field(description=f"Those of the run's first {_SAMPLED} rubrics, and of the listed items.")
    fields: list[str] = Field(description="The names that `field` finds in the listed items.")
    matching: int = Field(description="In the whole run.")
    start: int = Field(description="How many of them come before this page.")
    records: list[Record]
    details: list[RowDetails] = Field(description="One for each record.")
    named: Record | None = Field(description="The item with exactly the `id` that was asked for, on any page.")
    previous: int | None = Field(description="The `after` of the page before, unless that is the first page.")
    next: int | None = Field(description="Give this as `after` to go on.")

    @property
    def status(self) -> int:
        return 400 if self.search.mistake else 200


class Neighbours(Result):
    """An item's place in a list of scores. Each link keeps the list's filters and order."""

    position: int | None = Field(description="From 1. Null if the item is not in the list, as after a decision.")
    matching: int
    previous: str | None
    next: str | None
    back: str = Field(description="The page of the list that has the item.")


def score_list(
    request: Request, visit: Visiting, catalogs: Finding, run: SeqInPath, search: Annotated[Search, Query()]
) -> ScoreList:
    """A run's items that match a search and its filters, sorted by a column or in the order of the input."""
    if search.mistake and is_api(request):  # A page shows its form instead, to be corrected.
        raise HTTPException(400, search.mistake)
    chosen = run_at(visit.log, run)
    with catalogs.open(visit.log, chosen) as (log, catalog):
        earlier, later = catalog.find(log, search, search.after)
        listed = list(catalog.proved(log, search, later[: search.limit]))
        models, rubrics = sorted(catalog.models), sorted(catalog.rubrics)[:_SAMPLED]
    catalogs.warm(log, chosen)
    rubrics += [dossier.rubric.seq for dossier in listed]
    named = _named(log, chosen, search.id) if search.id else None
    return ScoreList(
        ledger=Standing.of(replace(visit, opened=log)),
        run=RunHeading.of(log, chosen),
        search=search,
        models=models,
        tags=sorted({tag for seq in rubrics for tag in log.rubric(seq).terms.by_tag}),
        fields=sorted({name for dossier in listed for name in fields_of(dossier.text)}),
        matching=len(earlier) + len(later),
        start=len(earlier),
        records=list(records(log, chosen, listed)),
        details=[_details(dossier, search) for dossier in listed],
        named=next(records(log, chosen, [named])) if named else None,
        previous=earlier[-search.limit - 1] if len(earlier) > search.limit else None,
        next=later[search.limit - 1] if len(later) > search.limit else None,
    )


def neighbours(catalogs: Catalogs, log: ProvedLog, run: Run, item: int, search: Search) -> Neighbours | None:
    """Return the links from an item to those beside it in a list, and back to the list, for the macro `stepper`.

    None if the list cannot be made. Its own page says why, and the item's page does not rest on it.
    """
    try:
        with catalogs.open(log, run) as (newest, catalog):
            earlier, later = catalog.find(newest, search, item)
    except (DamagedError, NotFoundError):
        return None
    matching, position = len(earlier) + len(later), None
    if earlier and earlier[-1] == item:
        position = len(earlier)
        earlier.pop()
    place = max(0, min(len(earlier), matching - 1))
    page_start = place - place % search.limit
    after = earlier[page_start - 1] if page_start else None
    return Neighbours(
        position=position,
        matching=matching,
        previous=link(f"/scores/{earlier[-1]}", **search.parameters) if earlier else None,
        next=link(f"/scores/{later[0]}", **search.parameters) if later else None,
        back=link(f"/runs/{run.seq}/scores", **search.parameters, after=after) + f"#item-{item}",
    )


def _details(dossier: Dossier, search: Search) -> RowDetails:
    return RowDetails(
        review=list(review_states(dossier.trail)),
        value=fields_of(dossier.text).get(field_key(search.field)) if search.field else None,
        excerpt=excerpt(passages_of(dossier), search.q or "") if search.phrase else None,
    )


def _named(log: ProvedLog, run: Run, label: str) -> Dossier | None:
    """By an index, however far into the run it is."""
    for dossier in log.dossiers(log.store.lookups().items_named(label, log.size, run.seq)[:_SAMPLED]):
        if (dossier.run.seq, dossier.label) == (run.seq, label):
            require_outcome_if_closed(log, dossier)
            return dossier
    return None
