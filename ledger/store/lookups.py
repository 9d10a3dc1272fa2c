"""Looking items up in the projections. Each answer is a list of candidates, for the caller to prove."""

from typing import Any

from sqlalchemy import ColumnElement, Select, and_, func, select

from ledger.store.database import Database
from ledger.store.projections import search_key
from ledger.store.tables import items, scores

_origin = items.alias("origin")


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

    def submissions(self, run: int, seqs: range) -> list[Any]:
        """Return the seq, rubric, model and id of each item that these events submit to a run, in order."""
        cited_id = select(_origin.c.id).where(_origin.c.seq == items.c.origin).scalar_subquery()
        query = select(items.c.seq, items.c.rubric, items.c.model, func.coalesce(items.c.id, cited_id))
        return self._database.rows(query.where(items.c.run == run, _within(items.c.seq, seqs)).order_by(items.c.seq))

    def outcomes(self, run: int, seqs: range) -> list[Any]:
        """Return the item, status, applied cap, score and verdict of each of a run's outcomes among these events."""
        query = select(scores.c.item, scores.c.status, scores.c.applied_cap, scores.c.final, scores.c.passed)
        return self._database.rows(query.where(scores.c.run == run, _within(scores.c.seq, seqs)))

    def _items(self, condition: ColumnElement[bool], size: int, run: int | None) -> list[int]:
        # `+ 0` keeps a database from choosing that column's index.
        query = select(items.c.seq).where(condition, items.c.seq + 0 < size)
        return self._seqs(query if run is None else query.where(items.c.run + 0 == run))

    def _seqs(self, query: Select[int]) -> list[int]:
        return sorted({seq for (seq,) in self._database.rows(query) if isinstance(seq, int)})


def _within(seq: ColumnElement[int], fetched: range) -> ColumnElement[bool]:
    return and_(seq >= fetched.start, seq < fetched.stop)
