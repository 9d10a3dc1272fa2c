"""Looking items and runs up in projections and indexes. Each answer is a list of candidates, for the caller to prove.

The indexes of fields and digests are on the stored bytes themselves, so a digest goes with its attachment. A database
uses one only for a query that repeats its expression in the revision `format_2`. Without it, the answer is the same.
"""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, select, text

from ledger.core.events.codec import Row, as_rows
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunOpened
from ledger.core.log.canonical import canonical
from ledger.store.database import Database
from ledger.store.projections import search_key
from ledger.store.tables import items, scores

_origin = items.alias("origin")
_KEY_BYTES = 120
"""How much of an event an index holds, from the field's name on. Longer values that begin alike are all candidates."""


class IndexedField(NamedTuple):
    """A field of an event's data. In canonical JSON, it begins `offset` bytes after the first match of `marker`.

    A marker is a key with its quotes and colon. No user's text can match one, since a quote within a string is escaped.
    """

    type: str
    name: str
    marker: str
    offset: int = 0


# A benchmark or a library has a "name" too. The run's is the one after "lineage":"<64 digits>", which is 77 bytes.
RUN_NAME = IndexedField(RunOpened.type, "name", '"lineage":"', 77)
RUBRIC_ID = IndexedField(RubricRegistered.type, "id", '"id":')
POLICY_CHECKSUM = IndexedField(PolicyRegistered.type, "checksum", '"checksum":')
_RUN_PANEL = IndexedField(RunOpened.type, "panel", '"panel":')


class RunOfItems(NamedTuple):
    seq: int
    digests: bytes
    """Its `RunInput`, encoded."""


class Lookups:
    """In each method, `size` is that of the log as the caller knows it. Later rows are ignored.

    In a query, `+ 0` keeps the database from choosing that column's index.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._binary = "BLOB" if database.is_sqlite else "bytea"

    def events_with(self, field: IndexedField, value: str, size: int) -> list[Row]:
        """Return the events whose field may have this value, in order."""
        encoded = canonical(value)
        return self._events_between(field, encoded, encoded, size)

    def openings_with_a_panel(self, size: int) -> list[Row]:
        """Return the openings whose list of members begins with a digit, and so is not empty."""
        return self._events_between(_RUN_PANEL, b"[0", b"[9", size)

    def _events_between(self, field: IndexedField, first: bytes, last: bytes, size: int) -> list[Row]:
        """Return the events whose field's JSON begins with `first`, with `last`, or with anything between."""
        marker = f"CAST('{field.marker}' AS {self._binary})"
        position = f"instr(body, {marker})" if self._database.is_sqlite else f"position({marker} IN body)"
        query = text(
            f"SELECT seq, type, run, item, body FROM events WHERE item IS NULL AND type = '{field.type}' "
            f"AND {position} > 0 "
            f"AND substr(body, {position} + {field.offset}, {_KEY_BYTES}) BETWEEN :low AND :high AND seq + 0 < :size"
        )
        name = f'"{field.name}":'.encode()
        # The index's key goes on past the field. UTF-8 has no byte 0xFF, so that sorts after whatever follows.
        bounds = {"low": (name + first)[:_KEY_BYTES], "high": (name + last)[:_KEY_BYTES] + b"\xff", "size": size}
        return sorted(as_rows(self._database.rows(query, bounds)), key=lambda row: row.seq)

    def runs_of_items(self, digest: str, size: int) -> list[RunOfItems]:
        """Return the runs whose `RunInput` has this digest of items, oldest first."""
        # The attachment is {"input":"<64 digits>","items":"<digest>"}, which is too short to be compressed.
        # Its first 10 bytes are always the same, the digest begins at byte 86, and it has at most 151.
        query = text(
            "SELECT seq, content FROM attachments WHERE substr(content, 86) = :ending AND seq + 0 < :size "
            f"""AND length(content) <= 151 AND substr(content, 1, 10) = CAST('{{"input":"' AS {self._binary})"""
        )
        rows = self._database.rows(query, {"ending": f'{digest}"}}'.encode(), "size": size})
        return sorted(map(RunOfItems._make, rows))

    def items_of(self, run: int, size: int) -> list[int]:
        """Return a run's items."""
        return self._seqs(select(items.c.seq).where(items.c.run == run, items.c.seq + 0 < size))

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
        query = select(items.c.seq).where(condition, items.c.seq + 0 < size)
        return self._seqs(query if run is None else query.where(items.c.run + 0 == run))

    def _seqs(self, query: Select[int]) -> list[int]:
        return sorted({seq for (seq,) in self._database.rows(query) if isinstance(seq, int)})


def _within(seq: ColumnElement[int], fetched: range) -> ColumnElement[bool]:
    return and_(seq >= fetched.start, seq < fetched.stop)
