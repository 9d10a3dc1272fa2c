"""Lists of events by type that are proved complete. `ledger.core.index` explains the method."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from ledger.core.events.codec import Row, confirm_columns
from ledger.core.events.index import IndexCommitted
from ledger.core.index import INTERVAL, LATER_ITEM_TYPES, NOTED_TYPES, IndexDigests
from ledger.core.log.merkle import leaf_hash
from ledger.core.signature import IDENTITY_TYPES
from ledger.errors import DamagedError

if TYPE_CHECKING:
    from ledger.reading.proved import ProvedLog

_FEW = 256
"""A list of no more events is read whole, which is quicker than finding out where a part of it begins."""
_LONG_SCAN = 32 * INTERVAL
"""Only a ledger from release 1.0.0 has this many events after its last `index.committed` event."""
_SCANNED: dict[bytes, IndexDigests] = {}
"""By its root, the digests of the one log that last took a long scan, so that the viewer need not scan it for each
request. A root names one log, so they cannot be stale."""


class _Listed(NamedTuple):
    """All the rows of one type from `start` on."""

    start: int
    rows: list[Row]
    seqs_by_item: dict[int | None, list[int]]
    rows_by_run: dict[int | None, list[Row]]


class ProvedIndex:
    """Reads a log's lists of events as they are asked for, and checks each against the log's index digests."""

    def __init__(self, log: ProvedLog) -> None:
        self._log = log
        self._digests: IndexDigests | None = None
        self._lists: dict[str, _Listed] = {}

    def go_on_from(self, earlier: ProvedIndex) -> None:
        """Take over what was proved of a shorter log, which this one is proved to extend."""
        if earlier._digests is None:
            return
        digests = earlier.digests.copy()
        self.read_on(digests, earlier._log.size)
        self._digests = digests
        self._lists = {name: each for name, each in earlier._lists.items() if digests[name] == earlier.digests[name]}

    @property
    def digests(self) -> IndexDigests:
        """The digests at the end of the log. A log with no `index.committed` event is read whole for them."""
        if self._digests is None:
            self._digests = self._read_digests()
        return self._digests

    def _read_digests(self) -> IndexDigests:
        log = self._log
        digests = _SCANNED.get(log.checkpoint.root)
        if digests is None:
            digests = self.digests_before(log.size)
            is_long = log.size - digests.committed_to > _LONG_SCAN
            self.read_on(digests)
            if is_long:
                _SCANNED.clear()
                _SCANNED[log.checkpoint.root] = digests
        # The keys and origins were read before any digest could be proved, and so from an index alone.
        if sum(digests[name].events for name in IDENTITY_TYPES) != log.identity.events:
            raise DamagedError("chain", None, "an index leaves out a key rotation or a fork")
        return digests

    def digests_before(self, seq: int) -> IndexDigests:
        """Return those of an `index.committed` event before `seq`. An index that hides the latest only costs time."""
        if seq <= INTERVAL:  # No writer adds one so early.
            return IndexDigests()
        found = self._log.store.last_of_type(IndexCommitted.type, seq)
        if found is None or not 0 <= found < seq:
            return IndexDigests()
        return IndexDigests.at(self._log.event(found, IndexCommitted))

    def read_on(self, digests: IndexDigests, start: int = 0) -> None:
        """Add the rest of the log to some digests. That checks each later `index.committed` event."""
        for row in self._log.scan(max(start, digests.committed_to)):
            if row.type in NOTED_TYPES:
                digests.add(row, leaf_hash(row.body))

    def rows(self, name: str, start: int = 0) -> list[Row]:
        """Return all the rows of an indexed type from `start` on. Raises DamagedError if the index gives others."""
        rows = self._listed(name, start).rows
        return rows[bisect_left(rows, start, key=attrgetter("seq")) :]

    def newest_first(self, name: str) -> Iterator[Row]:
        """Yield all the rows of a type that belongs to no item. The older ones are read only if they are asked for."""
        # The index only suggests where to begin. Both parts are proved complete, wherever the cut falls.
        latest = self._log.store.last_of_type(name, self._log.size) or 0
        start = max(0, latest - INTERVAL)
        yield from reversed(self.rows(name, start))
        yield from (row for row in reversed(self.rows(name)) if row.seq < start)

    def rows_of_run(self, name: str, run: int) -> list[Row]:
        """Return all of a run's rows of an indexed type."""
        return self._listed(name, run).rows_by_run.get(run, [])

    def has_read(self, name: str) -> bool:
        """Tell whether some of a type's list is at hand already."""
        return name in self._lists

    def later_events(self, items: Collection[int]) -> set[int]:
        """Return the seq of every appeal, decision, rating, hold and erasure of these items."""
        seqs: set[int] = set()
        if not items:
            return seqs
        first = min(items)
        for name in LATER_ITEM_TYPES:
            by_item = self._listed(name, first).seqs_by_item
            for item in by_item.keys() & items:
                seqs.update(by_item[item])
        return seqs

    def _listed(self, name: str, start: int) -> _Listed:
        """Return a list that begins at `start` or earlier. None is read more than twice."""
        if name not in self._lists:
            self._lists[name] = self._read(name, start)
        elif self._lists[name].start > start:
            self._lists[name] = self._read(name, 0)
        return self._lists[name]

    def _read(self, name: str, start: int) -> _Listed:
        """Read a type's rows since some digests before `start`, and check that they lead to the log's last digests."""
        log = self._log
        if log.scope.is_bundle:  # We made its index ourselves, from all its lines.
            return _grouped(0, list(log.store.rows_of_type(name, 0, log.size)))
        expected = self.digests[name]
        earlier = self.digests_before(min(start, log.size)) if expected.events > _FEW else IndexDigests()
        running, rows = earlier[name], []
        if running != expected:  # Otherwise there are none, and no query is needed.
            rows = list(log.store.rows_of_type(name, earlier.committed_to, log.size))
        for row in rows:
            running = running.after(leaf_hash(row.body))
        if running != expected:
            raise DamagedError("chain", None, f"a {name} event is missing or altered, or an index leaves it out")
        for row in rows:
            confirm_columns(row)
        return _grouped(earlier.committed_to, rows)


def _grouped(start: int, rows: list[Row]) -> _Listed:
    by_item, by_run = defaultdict(list), defaultdict(list)
    for row in rows:
        by_item[row.item].append(row.seq)
        by_run[row.run].append(row)
    return _Listed(start, rows, by_item, by_run)
