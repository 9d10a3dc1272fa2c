"""A database as a `Store`: its rows exactly as they are. Whoever reads them must prove them."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import ColumnElement, Executable, LargeBinary, Text, bindparam, case, cast, func, literal, select, text

from ledger.core.events.attachments import ATTACHMENT_BYTES, Attachment
from ledger.core.events.codec import Row, as_rows
from ledger.core.events.governance import ItemHeld
from ledger.core.events.witnesses import WitnessAdded
from ledger.core.index import LATER_ITEM_TYPES
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import BLOCK, Node
from ledger.core.store import Attachments, Head, Scope
from ledger.errors import DamagedError
from ledger.store.database import Database
from ledger.store.lookups import Lookups
from ledger.store.schema import REVISION, needs_upgrade, table_names
from ledger.store.tables import SqlIn, attachments, checkpoints, cosignatures, events, tree
from ledger.store.tree import Place, StoredTree

_WORTH_COMPRESSING = 512
"""In bytes. It must stay above the length of a run's input, whose stored bytes `Lookups.runs_of_items` searches."""
_SMALL = 32_768
"""An attachment of more bytes is fetched only when it is asked for, so that a page of them fits in memory."""
_FIRST_PAGE, _PAGE = 16, 2048
"""How many rows of a type one query reads. Many callers want only the first few."""


def _bytes(column: ColumnElement[Any]) -> ColumnElement[bytes]:
    """SQLite lets a column hold any type, and an edit easily leaves text where bytes were."""
    return func.coalesce(cast(column, LargeBinary), literal(b"", LargeBinary))


_ROWS = select(events.c.seq, events.c.type, events.c.run, events.c.item, _bytes(events.c.body))
_IN_RANGE = (events.c.seq >= bindparam("start"), events.c.seq < bindparam("stop"))
_BY_SEQ = _ROWS.where(*_IN_RANGE).order_by(events.c.seq)
_OF_TYPE = _BY_SEQ.where(events.c.type == bindparam("type")).limit(bindparam("limit"))
_BY_TYPE = _OF_TYPE.where(events.c.item.is_(None))
# A database uses a partial index only for a query that repeats its condition.
_BY_LATER_TYPE = _OF_TYPE.where(text(f"type IN {LATER_ITEM_TYPES}"))
_OF_TYPES = _ROWS.where(
    events.c.item.is_(None), events.c.type.in_(bindparam("types")), events.c.seq + 0 < bindparam("size")
)
_LAST_OF_TYPE = (
    select(events.c.seq)
    .where(events.c.item.is_(None), events.c.type == bindparam("type"), events.c.seq < bindparam("stop"))
    .order_by(events.c.seq.desc())
    .limit(1)
)
_BY_ITEM = _ROWS.where(events.c.seq + 0 < bindparam("size")).order_by(events.c.item, events.c.seq)
_OF_ITEMS = _BY_ITEM.where(SqlIn(events.c.item, "items"))
_ITEM_IN_RANGE = (events.c.item >= bindparam("start"), events.c.item < bindparam("stop"))
_OF_ITEM_RANGE = _BY_ITEM.where(*_ITEM_IN_RANGE)
_CHECKPOINTS = select(checkpoints.c.size, cast(checkpoints.c.note, Text))
_HEAD = "SELECT (SELECT CAST(note AS TEXT) FROM checkpoints ORDER BY size DESC LIMIT 1), max(events.seq) FROM events"
_ATTACHMENTS = select(
    attachments.c.seq,
    _bytes(attachments.c.salt),
    attachments.c.compressed,
    case((func.length(attachments.c.content) <= bindparam("most"), _bytes(attachments.c.content))),
).where(SqlIn(attachments.c.seq, "seqs"))
_ATTACHMENT_SEQS = select(attachments.c.seq).where(
    attachments.c.seq >= bindparam("start"), attachments.c.seq < bindparam("stop")
)
_NODES = select(tree.c.level, tree.c.position, _bytes(tree.c.hash)).where(
    SqlIn(tree.c.level, "levels"), SqlIn(tree.c.position, "positions")
)
_ITEM_EVENTS = select(func.count().filter(events.c.item == events.c.seq), func.count()).where(
    events.c.item.is_not(None), events.c.type != ItemHeld.type, events.c.seq < bindparam("size")
)
_ANY_WITNESS = select(events.c.seq).where(events.c.item.is_(None), events.c.type == WitnessAdded.type).limit(1)
_KEEP_COSIGNATURE = text(
    "INSERT INTO cosignatures (witness, size, note) VALUES (:witness, :size, :note) ON CONFLICT (witness) "
    "DO UPDATE SET size = excluded.size, note = excluded.note WHERE excluded.size >= cosignatures.size"
)


class LockedState(NamedTuple):
    """What a writer finds once it has the lock."""

    head: Head
    needs_upgrade: bool


def _head(rows: list[Any]) -> Head:
    ((note, last),) = rows
    return Head(note, 0 if last is None else last + 1)


class DatabaseStore:
    scope = Scope("ledger")
    seal = None

    def __init__(self, database: Database) -> None:
        self.database, self.location = database, database.place
        self.unsent: Checkpoint | None = None
        """The newest checkpoint that was committed through this store, until the witnesses are sent it."""
        self._tree: StoredTree | None = None
        self.written: deque[Row] = deque(maxlen=BLOCK)
        """The latest rows that were committed through this store since its tree was opened. They save a query."""

    def head(self) -> Head:
        return _head(self.database.rows(_HEAD))

    @contextmanager
    def locked(self) -> Iterator[LockedState]:
        """Hold the write lock. Raises UnverifiableError if a later release has upgraded the tables."""
        with self.database.locked(_HEAD, REVISION) as (head, revision):
            yield LockedState(_head(head), needs_upgrade(self.database, revision))

    def checkpoints(self) -> dict[int, str]:
        return {size: note or "" for size, note in self.database.rows(_CHECKPOINTS)}

    def names_a_witness(self) -> bool:
        """Tell whether a witness was ever added. It proves nothing, and spares other ledgers all work for witnesses."""
        return bool(self.database.rows(_ANY_WITNESS))

    def cosignatures(self) -> list[str]:
        if not self.names_a_witness() or cosignatures.name not in table_names(self.database):
            return []
        return [note or "" for (note,) in self.database.rows(select(cast(cosignatures.c.note, Text)))]

    def keep_cosignature(self, witness: str, cosigned: Checkpoint) -> None:
        """Store a witness's cosigned checkpoint in place of its last, unless another writer has stored a larger one."""
        with self.database.locked():
            self.database.execute(_KEEP_COSIGNATURE, {"witness": witness, "size": cosigned.size, "note": str(cosigned)})

    def next_seq(self, start: int) -> int | None:
        first: int | None = self.database.rows(select(func.min(events.c.seq)).where(events.c.seq >= start))[0][0]
        return first

    def rows(self, start: int, stop: int) -> list[Row]:
        return self._rows(_BY_SEQ, start=start, stop=stop)

    def rows_of_type(self, name: str, start: int, stop: int) -> Iterator[Row]:
        query, limit = _BY_LATER_TYPE if name in LATER_ITEM_TYPES else _BY_TYPE, _FIRST_PAGE
        while True:
            page = self._rows(query, type=name, start=start, stop=stop, limit=limit)
            yield from page
            if len(page) < limit:
                return
            start, limit = page[-1].seq + 1, _PAGE

    def rows_of_types(self, names: Collection[str], size: int) -> list[Row]:
        return sorted(self._rows(_OF_TYPES, types=list(names), size=size), key=lambda row: row.seq)

    def last_of_type(self, name: str, stop: int) -> int | None:
        return next((seq for (seq,) in self.database.rows(_LAST_OF_TYPE, {"type": name, "stop": stop})), None)

    def rows_of_items(self, items: Collection[int], size: int) -> list[Row]:
        if isinstance(items, range):
            return self._rows(_OF_ITEM_RANGE, start=items.start, stop=items.stop, size=size)
        return self._rows(_OF_ITEMS, items=list(items), size=size) if items else []

    def _rows(self, query: Executable, **parameters: object) -> list[Row]:
        return as_rows(self.database.rows(query, parameters))

    def count_item_events(self, run: int | None, size: int) -> tuple[int, int]:
        query = _ITEM_EVENTS if run is None else _ITEM_EVENTS.where(events.c.seq > run, events.c.run == run)
        ((items, item_events),) = self.database.rows(query, {"size": size})
        return items, item_events

    def attachments(self, seqs: Collection[int]) -> Attachments:
        return _FetchedAttachments(self.database, seqs)

    def attachment_seqs(self, start: int, stop: int) -> list[int]:
        return [seq for (seq,) in self.database.rows(_ATTACHMENT_SEQS, {"start": start, "stop": stop})]

    def stand_ins(self) -> Iterator[Node]:
        return iter(())

    def _nodes(self, places: list[Place]) -> dict[Place, bytes]:
        """Return the stored hash at each of these places of the tree. One that is not stored is empty."""
        if not places:
            return {}
        levels, positions = (sorted(set(numbers)) for numbers in zip(*places, strict=True))
        rows = self.database.rows(_NODES, {"levels": levels, "positions": positions})
        found = {(level, position): stored for level, position, stored in rows}
        return {place: found.get(place, b"") for place in places}

    def tree(self, checkpoint: Checkpoint) -> StoredTree:
        """Return the tree at a checkpoint. It keeps what the one before it has proved, where that still holds."""
        if self._tree is None or self._tree.checkpoint != checkpoint:
            self._tree = StoredTree(self, self._nodes, checkpoint, self._tree, self.written)
            self.written.clear()
        return self._tree

    def lookups(self) -> Lookups:
        return Lookups(self.database)


class _FetchedAttachments:
    """The attachments of some events. Small ones are fetched together, and a large one only when it is asked for."""

    def __init__(self, database: Database, seqs: Collection[int]) -> None:
        self._database = database
        self._rows = self._fetch(list(seqs), _SMALL) if seqs else {}

    def _fetch(self, seqs: list[int], most: int) -> dict[int, Any]:
        return {row[0]: row for row in self._database.rows(_ATTACHMENTS, {"seqs": seqs, "most": most})}

    def __contains__(self, seq: int) -> bool:
        return seq in self._rows

    def get(self, seq: int) -> Attachment | None:
        row = self._rows.get(seq)
        if row and row[3] is None:
            row = self._fetch([seq], ATTACHMENT_BYTES).get(seq)
        if row is None:
            return None
        _, salt, compressed, content = row
        try:
            if content is not None and not compressed:
                return Attachment(salt, content)
            if content is not None and 0 <= zstandard.frame_content_size(content) <= ATTACHMENT_BYTES:
                return Attachment(salt, zstandard.ZstdDecompressor().decompress(content, allow_extra_data=False))
        except zstandard.ZstdError:
            pass
        raise DamagedError("attachments", seq, "the attachment is too large, or cannot be decompressed")


def attachment_row(seq: int, attachment: Attachment) -> tuple[int, bytes, bool, bytes]:
    salt, content = attachment
    if len(content) >= _WORTH_COMPRESSING and len(smaller := zstandard.compress(content)) < len(content):
        return seq, salt, True, smaller
    return seq, salt, False, content
