"""Looking items up in the projections. Each answer is a list of candidates, for the caller to prove."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Select, and_, func, or_, select

from ledger.core.events.base import Name
from ledger.core.events.governance import ScoreContested, ScoreOverridden
from ledger.core.trail import Status
from ledger.store.database import Database
from ledger.store.projections import search_key
from ledger.store.tables import appeals, items, scores

WINDOW = 25_000
"""The most items that one search looks at. An index for each filter would slow every write down instead."""

_Score = Annotated[float, Field(ge=0, le=100)]
_override, _origin = appeals.alias("override"), items.alias("origin")


class FilterFacts(NamedTuple):
    """What a filter asks of an item. The score and the verdict are an override's, if there is one."""

    model: str | None
    status: Status
    capped: bool
    final: float | None
    passed: bool | None
    overridden: bool = False
    contested: bool = False
    id: str | None = None


class Filter(BaseModel):
    """An item must meet every condition that is given."""

    model: Name | None = Field(None, description="The system that wrote the response.")
    status: Status | None = None
    verdict: Literal["passed", "failed"] | None = Field(None, description="An override's, if there is one.")
    capped: bool | None = Field(None, description="Whether a cap lowered the engine's score.")
    review: Literal["overridden", "contested"] | None = Field(None, description="`contested` is an open appeal.")
    min: _Score | None = Field(None, description="The lowest score to list. An override's counts, if there is one.")
    max: _Score | None = Field(None, description="The highest.")
    id: str | None = Field(None, description="An id, or a part of one, in the same case.")

    @property
    def asks_for_a_score(self) -> bool:
        return (self.verdict, self.min, self.max) != (None, None, None)

    def admits(self, facts: FilterFacts) -> bool:
        """What `_conditions` asks of the projections, asked of proved facts."""
        return (
            self.model in (None, facts.model)
            and self.status in (None, facts.status)
            and self.capped in (None, facts.capped)
            and (self.verdict is None or facts.passed == (self.verdict == "passed"))
            and (self.review is None or (facts.overridden if self.review == "overridden" else facts.contested))
            and (self.min is None or (facts.final is not None and facts.final >= self.min))
            and (self.max is None or (facts.final is not None and facts.final <= self.max))
            and (search_key(self.id) or "") in (search_key(facts.id) or "")
        )


class Found(NamedTuple):
    seqs: list[int]
    resume: int | None
    """The item after which the search goes on, unless it has reached the end of the run."""


class Lookups:
    """In each method, `size` is that of the log as the caller knows it. Later rows are ignored."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def items_named(self, item_id: str, size: int, run: int | None = None) -> list[int]:
        """Return the items with this id, and those that cite them."""
        origins = select(_origin.c.seq).where(_origin.c.id == search_key(item_id))
        return self._items(items.c.origin.in_(origins), size, run)

    def items_from(self, origin: int, size: int, run: int | None = None) -> list[int]:
        """Return the item that holds a text, and those that cite it."""
        return self._items(items.c.origin == origin, size, run)

    def overridden_items(self, runs: range, size: int) -> list[int]:
        """Return the items with an override, whether or not it counts, in the runs whose seqs lie in this range."""
        is_override = (_within(appeals.c.run, runs), appeals.c.type == ScoreOverridden.type, appeals.c.seq < size)
        return self._seqs(select(appeals.c.item).where(*is_override))

    def appealed_items(self, start: int, size: int) -> list[int]:
        """Return the items with an appeal, an override or a refusal from event `start` on."""
        return self._seqs(select(appeals.c.item).where(_within(appeals.c.seq, range(start, size))))

    def appeals_of(self, item: int) -> list[int]:
        """Return an item's appeals, overrides and refusals."""
        return self._seqs(select(appeals.c.seq).where(appeals.c.item == item))

    def search(self, run: int, size: int, wanted: Filter, fetched: range, limit: int, roster_from: int | None) -> Found:
        """Return a page of a run's items that may pass a filter. `fetched` holds the seqs to look at.

        The tables do not say which decisions count once there is a roster. So an item with an appeal or a decision from
        `roster_from` on is returned whatever its score, and the caller filters it.
        """
        conditions, edge = list(_conditions(wanted, size, roster_from)), None
        # In these queries, `+ 0` keeps a database from choosing that column's index.
        if wanted.review:
            appealed = (
                select(appeals.c.item).where(appeals.c.run == run, _within(appeals.c.item, fetched)).distinct().alias()
            )
            query = select(items.c.seq).join_from(appealed, items, items.c.seq == appealed.c.item + 0)
            query = query.where(items.c.run + 0 == run).order_by(appealed.c.item)
        else:
            query = select(items.c.seq).where(items.c.run == run, _within(items.c.seq, fetched)).order_by(items.c.seq)
            if conditions and len(beyond := self._seqs(query.offset(WINDOW - 1).limit(2))) == 2:
                edge = beyond[0]
                query = query.where(items.c.seq <= edge)
        seqs = self._seqs(_joined(query, wanted, size).where(*conditions).limit(limit + 1))
        return Found(seqs[:limit], seqs[limit - 1] if seqs[limit:] else edge)

    def _items(self, condition: ColumnElement[bool], size: int, run: int | None) -> list[int]:
        query = select(items.c.seq).where(condition, items.c.seq + 0 < size)
        return self._seqs(query if run is None else query.where(items.c.run + 0 == run))

    def _seqs(self, query: Select[int]) -> list[int]:
        return sorted({seq for (seq,) in self._database.rows(query) if isinstance(seq, int)})


def _within(seq: ColumnElement[int], fetched: range) -> ColumnElement[bool]:
    return and_(seq >= fetched.start, seq < fetched.stop)


def _joined(query: Select[int], wanted: Filter, size: int) -> Select[int]:
    if wanted.id:
        query = query.outerjoin_from(items, _origin, _origin.c.seq == items.c.origin)
    if wanted.asks_for_a_score:
        query = query.outerjoin_from(items, _override, _override.c.seq == _latest_appeal(size, ScoreOverridden.type))
    if wanted.asks_for_a_score or (wanted.status, wanted.capped) != (None, None):
        query = query.outerjoin_from(items, scores, and_(scores.c.item == items.c.seq, scores.c.seq + 0 < size))
    return query


def _latest_appeal(size: int, of_type: str | None = None) -> ColumnElement[Any]:
    query = select(func.max(appeals.c.seq + 0)).where(appeals.c.item == items.c.seq, appeals.c.seq + 0 < size)
    return (query.where(appeals.c.type == of_type) if of_type else query).correlate(items).scalar_subquery()


def _conditions(wanted: Filter, size: int, roster_from: int | None) -> Iterator[ColumnElement[bool]]:
    for condition in _conditions_on_decisions(wanted, size):
        yield condition if roster_from is None else or_(condition, _latest_appeal(size) >= roster_from)
    if wanted.model:
        yield items.c.model == wanted.model
    if wanted.status:
        yield func.coalesce(scores.c.status, "pending") == wanted.status
    if wanted.capped is not None:
        yield scores.c.applied_cap.is_not(None) if wanted.capped else scores.c.applied_cap.is_(None)
    if wanted.id:
        # Unlike LIKE, this has no wildcards, and treats case alike in both databases.
        yield func.replace(_origin.c.id, search_key(wanted.id), "") != _origin.c.id


def _conditions_on_decisions(wanted: Filter, size: int) -> Iterator[ColumnElement[bool]]:
    final = func.coalesce(_override.c.final, scores.c.final)
    if wanted.verdict:
        yield func.coalesce(_override.c.passed, scores.c.passed) == (wanted.verdict == "passed")
    if wanted.review == "overridden":
        yield _latest_appeal(size, ScoreOverridden.type).is_not(None)
    if wanted.review == "contested":
        yield _latest_appeal(size, ScoreContested.type) == _latest_appeal(size)
    if wanted.min is not None:
        yield final >= wanted.min
    if wanted.max is not None:
        yield final <= wanted.max
