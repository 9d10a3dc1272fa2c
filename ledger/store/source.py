"""The stored rows of a ledger or a bundle, exactly as they are. Whoever reads them must prove them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import ColumnElement, LargeBinary, Text, bindparam, case, cast, func, literal, select

from ledger.errors import DamagedError
from ledger.events.attachments import Attachment
from ledger.events.codec import Row
from ledger.store.among import Among
from ledger.store.database import Database
from ledger.store.tables import attachments, checkpoints, events, tree

ATTACHMENT_BYTES = 64 << 20
_WORTH_COMPRESSING = 512
_SMALL = 32_768
_PAGE = 2048


def _bytes(column: ColumnElement[Any]) -> ColumnElement[bytes]:
    """SQLite lets a column hold any type, and an edit easily leaves text where bytes were."""
    return func.coalesce(cast(column, LargeBinary), literal(b"", LargeBinary))


_ROWS = select(events.c.seq, events.c.type, events.c.run, events.c.item, _bytes(events.c.body))
_IN_RANGE = (events.c.seq >= bindparam("start"), events.c.seq < bindparam("stop"))
_BY_SEQ = _ROWS.where(*_IN_RANGE).order_by(events.c.seq)
_BY_TYPE = _BY_SEQ.where(events.c.item.is_(None), events.c.type == bindparam("type")).limit(_PAGE)
_BY_ITEM = _ROWS.where(events.c.seq + 0 < bindparam("size")).order_by(events.c.item, events.c.seq)
_OF_ITEMS = _BY_ITEM.where(Among(events.c.item, "items"))
_ITEM_IN_RANGE = (events.c.item >= bindparam("start"), events.c.item < bindparam("stop"))
_OF_ITEM_RANGE = _BY_ITEM.where(*_ITEM_IN_RANGE)
_ANY_ITEM = select(events.c.item).where(*_ITEM_IN_RANGE).limit(1)
_NODES = select(tree.c.position, _bytes(tree.c.hash)).where(
    tree.c.level == bindparam("level"), tree.c.position.between(bindparam("first"), bindparam("last"))
)
_CHECKPOINTS = select(
    checkpoints.c.size, cast(checkpoints.c.note, Text), select(func.max(events.c.seq)).scalar_subquery()
)
_NEWEST = _CHECKPOINTS.order_by(checkpoints.c.size.desc()).limit(1)
_CHECKPOINT = _CHECKPOINTS.where(checkpoints.c.size == bindparam("size"))
_ATTACHMENTS = select(
    attachments.c.seq,
    _bytes(attachments.c.salt),
    attachments.c.compressed,
    case((func.length(attachments.c.content) <= bindparam("most"), _bytes(attachments.c.content))),
).where(Among(attachments.c.seq, "seqs"))


class Head(NamedTuple):
    """Read in one statement, so that the note and the count are of one moment."""

    note: str | None
    events: int
    """One more than the highest seq."""


class Excerpt(NamedTuple):
    """Marks a bundle that holds only one run or one subject. Its `tree` has every node that can be computed."""

    run: int | None


@dataclass(frozen=True)
class Source:
    database: Database
    location: str | None
    """Where a home may have pinned it. A bundle has no such place."""
    excerpt: Excerpt | None = None

    @property
    def is_of_a_subject(self) -> bool:
        """Such a bundle has only a part of each run, and neither its close nor its calibrations."""
        return self.excerpt is not None and self.excerpt.run is None

    @property
    def only_run(self) -> int | None:
        """In a bundle of one run, that run. Of any other it holds only what that one cites."""
        return self.excerpt.run if self.excerpt else None

    def head(self) -> Head:
        for _, note, last in self.database.rows(_NEWEST):
            return Head(note, 0 if last is None else last + 1)
        ((last,),) = self.database.rows(select(func.max(events.c.seq)))
        return Head(None, 0 if last is None else last + 1)

    def note(self, size: int) -> str | None:
        return next((note for _, note, _ in self.database.rows(_CHECKPOINT, {"size": size})), None)

    def notes(self) -> dict[int, str]:
        return {size: note or "" for size, note, _ in self.database.rows(_CHECKPOINTS)}

    def rows(self, start: int, stop: int) -> list[Row]:
        return self.database.rows(_BY_SEQ, {"start": start, "stop": stop})

    def first_seq_from(self, start: int) -> int | None:
        first: int | None = self.database.rows(select(func.min(events.c.seq)).where(events.c.seq >= start))[0][0]
        return first

    def has_items(self, among: range) -> bool:
        return bool(self.database.rows(_ANY_ITEM, {"start": among.start, "stop": among.stop}))

    def rows_of_type(self, name: str, start: int, stop: int) -> Iterator[Row]:
        """For the types that belong to no item."""
        while True:
            page = self.database.rows(_BY_TYPE, {"type": name, "start": start, "stop": stop})
            yield from page
            if len(page) < _PAGE:
                return
            start = page[-1][0] + 1

    def rows_of_items(self, items: Collection[int], size: int) -> list[Row]:
        """Ordered by item, then by seq."""
        if isinstance(items, range):
            return self.database.rows(_OF_ITEM_RANGE, {"start": items.start, "stop": items.stop, "size": size})
        return self.database.rows(_OF_ITEMS, {"items": list(items), "size": size}) if items else []

    def nodes(self, level: int, first: int, last: int) -> list[bytes]:
        """The hash at each of these positions of a level. One that is not stored is empty."""
        found = dict(self.database.rows(_NODES, {"level": level, "first": first, "last": last}))
        return [found.get(position, b"") for position in range(first, last + 1)]

    def node(self, level: int, position: int) -> bytes:
        return self.nodes(level, position, position)[0]

    def attachments(self, seqs: Collection[int]) -> "Attachments":
        return Attachments(self.database, seqs)


class Attachments:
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
