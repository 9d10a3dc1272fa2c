"""A bundle as a `Store`.

Its log is streamed once into a private SQLite file with no name, so memory stays flat however large it is. Only the
events, attachments, checkpoints and stand-in hashes come from the bundle. Every index is computed here.
"""

from __future__ import annotations

import sqlite3
import threading
import weakref
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from ledger.audit.bundle_zip import ATTACHMENTS_FILE, CHECKPOINTS_FILE, EVENTS_FILE, SUBTREES_FILE, BundleZip
from ledger.core import chain
from ledger.core.events.attachments import ATTACHMENT_BYTES, Attachment, parse_attachment_line
from ledger.core.events.base import EVENT_BYTES, LARGEST_COUNT, Digest, Name, Part, Seq
from ledger.core.events.codec import ProvedRow, Row, as_rows
from ledger.core.events.governance import ItemHeld
from ledger.core.events.runs import RunOpened
from ledger.core.index import LATER_ITEM_TYPES
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import Node, fold, leaf_hash, node_hash, subtrees
from ledger.core.observations import Observations
from ledger.core.seal import Seal
from ledger.core.signature import Trust
from ledger.core.store import Attachments, Head, Scope
from ledger.errors import CheckName, DamagedError, StorageError
from ledger.reading.proved import ProvedLog

if TYPE_CHECKING:
    from ledger.store.lookups import Lookups

T = TypeVar("T")

LONGEST_LINE = EVENT_BYTES + 1
LONGEST_ATTACHMENT_LINE = 2 * ATTACHMENT_BYTES + LONGEST_LINE
"""An attachment is JSON, which at most doubles when it is quoted, or else a small token."""

_ROWS_AT_ONCE = 2048
_IS_LATER = f"type IN {LATER_ITEM_TYPES}"
_LAYOUT = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE events (seq INTEGER PRIMARY KEY, type, run, item, body);
    CREATE INDEX events_by_item ON events (item) WHERE item IS NOT NULL;
    CREATE INDEX events_by_type ON events (type, seq) WHERE item IS NULL;
    CREATE INDEX by_later_type ON events (type, seq) WHERE {_IS_LATER};
    CREATE TABLE attachments (seq INTEGER PRIMARY KEY, salt, content);
    CREATE TABLE checkpoints (size INTEGER PRIMARY KEY, note);
    CREATE TABLE stand_ins (start INTEGER PRIMARY KEY, level, position, hash);
"""


class ScratchFile:
    """A private SQLite file, which goes when this object does. Threads take turns on it, a statement at a time."""

    def __init__(self, layout: str) -> None:
        self._connection = sqlite3.connect("", check_same_thread=False)
        self._turn = threading.Lock()
        weakref.finalize(self, self._connection.close)
        with self._using() as connection:
            connection.executescript(layout)

    def read(self, query: str, *parameters: object) -> list[Any]:
        with self._turn:
            return self._connection.execute(query, parameters).fetchall()

    def insert(self, table: str, columns: int, rows: Iterable[tuple[Any, ...]]) -> None:
        """Insert rows as they come. If `rows` raises, those that came before stay."""
        with self._using() as connection:
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})", rows)

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                yield self._connection
            finally:
                self._connection.commit()
        except sqlite3.OperationalError as error:
            raise StorageError(f"a temporary file: {error}") from None


class BundleStore:
    location = None

    def __init__(self, zip_file: BundleZip, scope: Scope, seal: Seal | None) -> None:
        """Load as much as can be read, so that verify can still say where the damage is. The rest goes to `errors`."""
        self.scope, self.seal = scope, seal
        self.errors: list[DamagedError] = []
        self._file = ScratchFile(_LAYOUT)
        self._building = threading.RLock()
        self._tree: BundleTree | None = None
        self._lookups: Lookups | None = None

        self._load("events", 5, _parsed(zip_file, EVENTS_FILE, "chain", _event_row))
        attachments = _parsed(zip_file, ATTACHMENTS_FILE, "attachments", _attachment_row, LONGEST_ATTACHMENT_LINE)
        self._load("attachments", 3, attachments)
        self._load("checkpoints", 2, _parsed(zip_file, CHECKPOINTS_FILE, "signature", _checkpoint_row))
        if scope.is_partial:
            self._load("stand_ins", 4, _parsed(zip_file, SUBTREES_FILE, "chain", _stand_in_row))
        elif zip_file.read(SUBTREES_FILE, 1):
            self.errors.append(
                DamagedError("chain", None, "a bundle of the whole ledger has hashes in place of events")
            )

    def _load(self, table: str, columns: int, rows: Iterable[tuple[Any, ...]]) -> None:
        try:
            self._file.insert(table, columns, rows)
        except DamagedError as error:
            self.errors.append(error)

    def head(self) -> Head:
        ((note, last),) = self._file.read(
            "SELECT (SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1), (SELECT max(seq) FROM events)"
        )
        return Head(note, 0 if last is None else last + 1)

    def checkpoints(self) -> dict[int, str]:
        return dict(self._file.read("SELECT size, note FROM checkpoints"))

    def cosignatures(self) -> list[str]:
        if self.seal is None or not self.seal.cosignatures:
            return []
        return [str(self.seal.checkpoint.with_signatures(self.seal.cosignatures))]

    def next_seq(self, start: int) -> int | None:
        first: int | None = self._file.read("SELECT min(seq) FROM events WHERE seq >= ?", start)[0][0]
        return first

    def rows(self, start: int, stop: int) -> list[Row]:
        return self._rows("seq >= ? AND seq < ? ORDER BY seq", start, stop)

    def rows_of_type(self, name: str, start: int, stop: int) -> Iterator[Row]:
        indexed = _IS_LATER if name in LATER_ITEM_TYPES else "item IS NULL"
        condition, limit = f"{indexed} AND type = ? AND seq >= ? AND seq < ? ORDER BY seq LIMIT ?", 16
        while page := self._rows(condition, name, start, stop, limit):
            yield from page
            start, limit = page[-1].seq + 1, _ROWS_AT_ONCE

    def rows_of_types(self, names: Collection[str], size: int) -> list[Row]:
        return sorted(row for name in names for row in self.rows_of_type(name, 0, size))

    def last_of_type(self, name: str, stop: int) -> int | None:
        query = "SELECT max(seq) FROM events WHERE item IS NULL AND type = ? AND seq < ?"
        last: int | None = self._file.read(query, name, stop)[0][0]
        return last

    def rows_of_items(self, items: Collection[int], size: int) -> list[Row]:
        # `+ 0` keeps SQLite from choosing the index of seqs.
        condition = "item IN (SELECT value FROM json_each(?)) AND seq + 0 < ? ORDER BY item, seq"
        return self._rows(condition, str(list(items)), size)

    def _rows(self, condition: str, *parameters: object) -> list[Row]:
        return as_rows(self._file.read(f"SELECT seq, type, run, item, body FROM events WHERE {condition}", *parameters))

    def count_item_events(self, run: int | None, size: int) -> tuple[int, int]:
        ((items, events),) = self._file.read(
            "SELECT count(*) FILTER (WHERE item = seq), count(*) FROM events "
            "WHERE item + 0 IS NOT NULL AND type != ? AND seq < ? AND run = coalesce(?, run)",
            *(ItemHeld.type, size, run),
        )
        return items, events

    def attachments(self, seqs: Collection[int]) -> Attachments:
        return _OnDemand(self._file)

    def attachment_seqs(self, start: int, stop: int) -> list[int]:
        return [
            seq for (seq,) in self._file.read("SELECT seq FROM attachments WHERE seq >= ? AND seq < ?", start, stop)
        ]

    def stand_ins(self) -> Iterator[Node]:
        query = f"SELECT level, position, hash FROM stand_ins WHERE start >= ? ORDER BY start LIMIT {_ROWS_AT_ONCE}"
        start = 0
        while page := [Node(*values) for values in self._file.read(query, start)]:
            yield from page
            start = page[-1].start + 1

    def stand_in_at(self, seq: int) -> Node | None:
        """Return the stand-in that covers this event, if one does."""
        query = "SELECT level, position, hash FROM stand_ins WHERE start <= ? ORDER BY start DESC LIMIT 1"
        nodes = [Node(*values) for values in self._file.read(query, seq)]
        return next((node for node in nodes if seq < node.stop), None)

    def selected_items(self) -> Iterator[int]:
        """Yield the items that the bundle is of, by run and then in order. Those that are only cited are left out."""
        runs = [row.seq for row in self.rows_of_type(RunOpened.type, 0, 2**62) if self.scope.has_run(row.seq)]
        by_run: dict[int, array[int]] = {run: array("q") for run in runs}
        query = f"SELECT seq, run FROM events WHERE item = seq AND seq >= ? ORDER BY seq LIMIT {_ROWS_AT_ONCE}"
        start = 0
        while page := self._file.read(query, start):
            for seq, run in page:
                if run in by_run:
                    by_run[run].append(seq)
                start = seq + 1
        return (seq for items in by_run.values() for seq in items)

    def tree(self, checkpoint: Checkpoint) -> BundleTree:
        with self._building:
            self._tree = self._tree or BundleTree(self, checkpoint.size)
        if self._tree.root_at(checkpoint.size) != checkpoint.root:
            raise DamagedError("signature", None, "the bundle's events do not give the root that was signed")
        return self._tree

    def lookups(self) -> Lookups:
        """Project the events into a database of their own, when a command first looks something up."""
        from ledger.store.lookups import Lookups
        from ledger.store.projections import projections_of

        with self._building:
            if self._lookups is None:
                log = ProvedLog(self, Trust())
                self._lookups = Lookups(projections_of(log, log.scan()))
        return self._lookups


class _OnDemand:
    """Implements `Attachments`. Each is read when it is asked for, since a page of them could be very large."""

    def __init__(self, file: ScratchFile) -> None:
        self._file = file

    def __contains__(self, seq: int) -> bool:
        return bool(self._file.read("SELECT 1 FROM attachments WHERE seq = ?", seq))

    def get(self, seq: int) -> Attachment | None:
        for salt, content in self._file.read("SELECT salt, content FROM attachments WHERE seq = ?", seq):
            return Attachment(salt, content)
        return None


class BundleTree:
    """Implements `ProvedTree`. It hashes every row once, which is enough, since nothing can change them."""

    def __init__(self, store: BundleStore, size: int) -> None:
        self._store, self._size = store, size
        seen = Observations()
        computed = chain.compute_tree(self._subtrees(), store.stand_ins(), size, (), seen)
        for fault in seen.faults():
            raise DamagedError(*fault)
        self._nodes = {(node.level, node.position): node.hash for node in computed.nodes}

    def _subtrees(self) -> Iterator[Node]:
        for rows in self._pages(0, self._size):
            yield from chain.subtree_roots(rows, [leaf_hash(row.body) for row in rows], ())

    def _pages(self, start: int, stop: int) -> Iterator[list[Row]]:
        """Yield the rows of a range. It skips what is left out, which may be nearly all of a huge log."""
        first = self._store.next_seq(start)
        while first is not None and first < stop:
            yield self._store.rows(first, min(first + _ROWS_AT_ONCE, stop))
            first = self._store.next_seq(first + _ROWS_AT_ONCE)

    def root(self, start: int, stop: int) -> bytes:
        """Raises LookupError if the range ends within a stand-in."""
        return fold([self._node(level, position) for level, position in subtrees(start, stop)])

    def root_at(self, size: int) -> bytes | None:
        try:
            return self.root(0, size) if size <= self._size else None
        except LookupError:
            return None

    def prove(self, row: Row) -> ProvedRow:
        return ProvedRow(row)

    def rows(self, start: int, stop: int) -> Iterator[ProvedRow]:
        for rows in self._pages(start, stop):
            yield from cast("list[ProvedRow]", rows)

    def _node(self, level: int, position: int) -> bytes:
        if (level, position) in self._nodes:
            return self._nodes[level, position]
        stand_in = self._store.stand_in_at(position << level)
        if stand_in and stand_in.level > level:
            raise LookupError("a hash stands in for this node and others together")
        if stand_in and stand_in.level == level:
            return stand_in.hash
        if level == 0:
            return leaf_hash(self._store.rows(position, position + 1)[0].body)
        return node_hash(self._node(level - 1, 2 * position), self._node(level - 1, 2 * position + 1))


class _EventColumns(BaseModel):
    """All that is needed to file an event, of whatever type. Readers and verify decode the rest."""

    model_config = ConfigDict(strict=True)

    seq: Seq
    type: Name
    run: Seq | None
    item: Seq | None


class _StandInLine(Part):
    level: Annotated[int, Field(ge=0, le=53)]
    position: Seq
    hash: Digest


_NOTE = TypeAdapter(str)
_parse_columns = _EventColumns.__pydantic_validator__.validate_json


def _parsed(
    zip_file: BundleZip,
    name: str,
    check: CheckName,
    parse: Callable[[bytes], tuple[Any, ...]],
    longest: int = LONGEST_LINE,
) -> Iterator[tuple[Any, ...]]:
    """Yield each line's row. Its first value must rise from line to line, so that none can come twice."""
    previous = -1
    for number, line in enumerate(zip_file.lines(name, longest), start=1):
        try:
            row = parse(line)
        except ValueError:
            raise DamagedError(check, None, f"line {number} of {name} is malformed") from None
        if row[0] <= previous:
            raise DamagedError(check, None, f"line {number} of {name} is repeated or out of order")
        previous = row[0]
        yield row


def _event_row(line: bytes) -> tuple[Any, ...]:
    if not line.endswith(b"\n"):
        raise ValueError("the line is cut off")
    columns = _parse_columns(line)
    return columns.seq, columns.type, columns.run, columns.item, line[:-1]


def _attachment_row(line: bytes) -> tuple[Any, ...]:
    seq, attachment = parse_attachment_line(line)
    return seq, *attachment


def _checkpoint_row(line: bytes) -> tuple[Any, ...]:
    checkpoint = Checkpoint.parse(_NOTE.validate_json(line))
    return checkpoint.size, str(checkpoint)


def _stand_in_row(line: bytes) -> tuple[Any, ...]:
    fields = _StandInLine.model_validate_json(line)
    node = Node(fields.level, fields.position, bytes.fromhex(fields.hash))
    if node.start > LARGEST_COUNT:
        raise ValueError("no log is that long")
    return node.start, *node
