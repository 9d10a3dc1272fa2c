"""The rule that lets a reader prove, without reading the whole log, that it has been shown every decision.

A Merkle proof shows that an event is in the log, and never that no other is. So writers keep a running digest of the
events of each indexed type, and record them all in an `index.committed` event every few hundred events:

    digest of no events   = 32 zero bytes
    digest of one more    = SHA-256(the digest so far ‖ the event's hash)

A reader takes the newest such event, and adds the few events after it. A list from an index is then complete exactly if
it gives the same digest. `ledger.reading.index` does that, and verify checks that each `index.committed` event is true.
"""

from hashlib import sha256
from typing import Any, NamedTuple, Self, cast, get_args

from ledger.core.events.base import Event
from ledger.core.events.codec import Row, peek
from ledger.core.events.index import IndexCommitted, IndexedType, LaterItemType, TypeDigest
from ledger.errors import DamagedError

INDEXED_TYPES: frozenset[str] = frozenset(get_args(IndexedType))
LATER_ITEM_TYPES: tuple[str, ...] = get_args(LaterItemType)
NOTED_TYPES = INDEXED_TYPES | {IndexCommitted.type}
"""The types of the rows that `IndexDigests.add` must be given."""
INTERVAL = 512
"""A writer ends a commit with an `index.committed` event once the last one lies this many events back."""


class RunningDigest(NamedTuple):
    events: int = 0
    digest: bytes = bytes(32)

    def after(self, leaf: bytes) -> "RunningDigest":
        return RunningDigest(self.events + 1, sha256(self.digest + leaf).digest())


class IndexDigests:
    """The running digest of each indexed type, at one place in the log."""

    def __init__(self, by_type: dict[str, RunningDigest] | None = None, committed_to: int = 0) -> None:
        self._by_type = dict(by_type or {})
        self.committed_to = committed_to
        """The size of the log that ends with the latest `index.committed` event, or 0."""

    @classmethod
    def at(cls, event: Event[IndexCommitted]) -> Self:
        by_type: dict[str, RunningDigest] = {}
        for entry in event.data.types:
            by_type[entry.of] = RunningDigest(entry.count, bytes.fromhex(entry.digest))
        return cls(by_type, event.seq + 1)

    def __getitem__(self, name: str) -> RunningDigest:
        return self._by_type.get(name, RunningDigest())

    def copy(self) -> "IndexDigests":
        return IndexDigests(self._by_type, self.committed_to)

    def as_event(self) -> IndexCommitted:
        entries = []
        for name, running in sorted(self._by_type.items()):
            entries.append(TypeDigest(of=cast("Any", name), count=running.events, digest=running.digest.hex()))
        return IndexCommitted(types=tuple(entries))

    def add(self, row: Row, leaf: bytes) -> None:
        """Take in the next row of one of the `NOTED_TYPES`. Raises DamagedError at a false `index.committed`."""
        if row.type != IndexCommitted.type:
            self._by_type[row.type] = self[row.type].after(leaf)
        elif peek(row).data == self.as_event():
            self.committed_to = row.seq + 1
        else:
            raise DamagedError("sequence", row.seq, "its digests are not those of the events before it")
