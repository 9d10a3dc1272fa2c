"""A reader that proves every event against the signed checkpoint before it hands it out.

It also proves that no decision is withheld from it: each list that `find` gives, and each trail, is complete.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from ledger.core import chain, history, signature
from ledger.core.authority import admin_faults, roster_faults, trusts_the_roster
from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import ProvedRow, Row, confirm_columns
from ledger.core.events.runs import RunClosed
from ledger.core.log.checkpoint import Checkpoint, Proof
from ledger.core.log.merkle import BLOCK, consistency_proof, inclusion_proof
from ledger.core.log.note import VerifierKey
from ledger.core.reader import Reader
from ledger.core.signature import IDENTITY_TYPES, Identity, Trust
from ledger.core.store import Head, Store
from ledger.core.trail import Trail
from ledger.core.verify import ORDER_RULES, rules_for
from ledger.errors import DamagedError, UnverifiableError
from ledger.extras import installed_version
from ledger.reading.index import ProvedIndex

if TYPE_CHECKING:
    from ledger.store.lookups import IndexedField, Lookups


D = TypeVar("D", bound=Data)
T = TypeVar("T")

_NEARBY_CLOSINGS = 16
"""How many closings after a run's opening are looked through for its own. One query gives that many."""
_FEW_NEW_EVENTS = 2 * BLOCK
"""To scan no more of the newest events than this is quicker than to ask an index about them."""
_LEFT_OUT = "an index leaves this event out"


class ProvedTree(Protocol):
    """A log's Merkle tree, every part of which is proved against one checkpoint's root."""

    def root(self, start: int, stop: int) -> bytes:
        """Return the root over a range of events."""

    def root_at(self, size: int) -> bytes | None:
        """Return the root of the first so many events, or None if that cannot be computed from what is stored."""

    def prove(self, row: Row) -> ProvedRow:
        """Raise DamagedError unless these bytes are the event that was signed at this seq."""

    def rows(self, start: int, stop: int) -> Iterator[ProvedRow]:
        """Yield every row of a range, but for those that a partial bundle leaves out."""


class IndexedStore(Store, Protocol):
    """A store that a command can look things up in, and prove them, without reading all of it."""

    @property
    def location(self) -> str | None:
        """Where a home may have pinned it. A bundle has no such place."""

    def tree(self, checkpoint: Checkpoint) -> ProvedTree:
        """Raises DamagedError unless the tree has the checkpoint's root."""

    def last_of_type(self, name: str, stop: int) -> int | None:
        """Return the seq of the last event before `stop` of a type that belongs to no item, by an index."""

    def lookups(self) -> Lookups: ...


class ProvedLog(Reader):
    store: IndexedStore

    def __init__(
        self, store: IndexedStore, trust: Trust, at: Checkpoint | Head | None = None, earlier: ProvedLog | None = None
    ) -> None:
        """Open the log at a checkpoint, by default its newest. Raises DamagedError if signature or history fails.

        `earlier` is this store's log as it was opened before. What still holds of that is not read again.
        """
        head = Head(str(at), at.size) if isinstance(at, Checkpoint) else at or store.head()
        self.checkpoint = signature.newest_checkpoint(head)
        self.tree = store.tree(self.checkpoint)
        super().__init__(store, self.checkpoint.size, installed_version)
        if earlier and not self._only_adds_a_little_to(earlier):
            earlier = None
        self.identity: Identity = earlier.identity if earlier else Identity.read(self)
        self.index: ProvedIndex = ProvedIndex(self)
        self._results: dict[object, Any] = {}
        self._newer = newer_log(store, self.checkpoint, self.identity.key)
        self._order_rules = rules_for(self.scope, ORDER_RULES)
        self.trust = trust
        self.trusted = trust.doubt(self.identity) is None
        """If False, the log is whole, but it may not be the one that the verifier means."""

        outside = history.outside_checkpoints(store, self.size, trust, self.tree.root_at)
        self.has_history = bool(outside)
        """Whether it was compared with a pin or another checkpoint from outside."""
        rotations = self._rotation_checkpoints()
        for fault in (
            *signature.unsigned_rows(head, self.checkpoint),
            *history.outside_faults(outside, store, self.size, self.identity, trust, self.tree.root_at),
            *signature.checkpoint_faults(self.checkpoint, rotations, self.identity, self.tree.root_at),
            *signature.key_faults(self.identity, trust),
            *(() if earlier else chain.rows_before_the_first(store)),
        ):
            raise DamagedError(*fault)
        self.identity.created.require_known_format()
        if earlier:
            self.index.go_on_from(earlier.index)

    def _only_adds_a_little_to(self, earlier: ProvedLog) -> bool:
        """Tell whether this log extends another by a few events, none of which changes its key or origin."""
        if not 0 <= self.size - earlier.size <= _FEW_NEW_EVENTS:
            return False
        if self.tree.root_at(earlier.size) != earlier.checkpoint.root:
            return False
        return not any(row.type in IDENTITY_TYPES for row in self.scan(earlier.size))

    def once(self, read: Callable[..., T], *arguments: object) -> T:
        """Return `read(self, *arguments)`, which is called only the first time.

        The result is kept with this log alone. Any new event, such as an erasure, takes a new `ProvedLog`.
        """
        key = (read, arguments)
        if key not in self._results:
            self._results[key] = read(self, *arguments)
        return cast("T", self._results[key])

    def _rotation_checkpoints(self) -> dict[int, str]:
        sizes = {seq + 1 for seq in self.identity.keys if seq > 0}
        stored = self.store.checkpoints() if sizes else {}
        return {size: note for size, note in stored.items() if size in sizes}

    def require_accepted_forks(self) -> None:
        """Raise DamagedError for a fork that the verifier must accept and has not, or for an unexpected roster."""
        for fault in (*history.unaccepted_forks(self.identity, self.trust), *roster_faults(self, self.trust)):
            raise DamagedError(*fault)

    def require_named_admin(self) -> None:
        """Raise DamagedError if the verifier has named admins, and the roster begins with none of them."""
        if self.trust.required_admins:
            for fault in admin_faults(self, self.trust):
                raise DamagedError(*fault)

    def require_trusted(self) -> None:
        """Raise UnverifiableError unless this is a ledger that the verifier trusts."""
        doubt = self.trust.doubt(self.identity)
        if doubt:
            raise UnverifiableError(doubt)

    @property
    def roster_is_trusted(self) -> bool:
        return trusts_the_roster(self, self.trust)

    @property
    def last_hash(self) -> str:
        """The hash of the last event, which the next one names as `prev`."""
        return self.tree.root(self.size - 1, self.size).hex()

    def prove(self, row: Row) -> ProvedRow:
        """Raise DamagedError unless these bytes are the event that was signed at this seq."""
        return self.tree.prove(row)

    def checked(self, dossier: Dossier) -> Dossier:
        """Raise DamagedError if the item breaks a rule of order."""
        for rule in self._order_rules:
            rule.apply(dossier)
        return dossier

    def rows_at(self, seq: int) -> Sequence[Row]:
        if self.scope.is_bundle:
            return super().rows_at(seq)
        return list(self.tree.rows(seq, min(seq + 1, self.size)))

    def closing(self, run: Run) -> Event[RunClosed] | None:
        """Return the event that closed a run. That a run has none is proved."""
        return self.once(ProvedLog._closing, run.seq)

    def _closing(self, run: int) -> Event[RunClosed] | None:
        rows = self._closing_rows(run)
        return cast("Event[RunClosed]", self.load(rows[0])) if rows else None

    def _closing_rows(self, run: int) -> list[Row]:
        """Find a run's closing in the cheapest way. Only a scan or a proved list may say that there is none."""
        if self.index.has_read(RunClosed.type) or self.scope.is_bundle:
            return self.index.rows_of_run(RunClosed.type, run)
        if self.size - run <= _FEW_NEW_EVENTS:
            return [row for row in self.scan(run) if row.type == RunClosed.type and row.run == run]
        # Most runs close soon, and finding that spares reading the closing of every later run.
        nearby = islice(self.store.rows_of_type(RunClosed.type, run, self.size), _NEARBY_CLOSINGS)
        return [row for row in nearby if row.run == run] or self.index.rows_of_run(RunClosed.type, run)

    def rows_of_type(self, name: str, start: int = 0) -> list[Row]:
        return self.index.rows(name, start)

    def trails(self, items: Collection[int]) -> dict[int, Trail]:
        """Return these items' trails. Raises DamagedError if an appeal, a decision or an erasure is hidden."""
        trails = super().trails(items)
        hidden = self.index.later_events(items)
        if hidden:
            hidden.difference_update(event.seq for trail in trails.values() for event in trail.events)
        if hidden:
            raise DamagedError("chain", min(hidden), _LEFT_OUT)
        return trails

    def items_with(self, *models: type[Data], runs: range, start: int = 0) -> list[int]:
        """Return the items of some runs that have an event of a `LaterItemType`, whether or not it has any effect."""
        rows = []
        for model in models:
            if len(runs) == 1:
                rows += self.index.rows_of_run(model.type, runs.start)
            else:
                rows += self.rows_of_type(model.type, max(start, runs.start))
        return sorted({row.item or 0 for row in rows if (row.run or 0) in runs and row.seq >= start})

    def look_up(self, field: IndexedField, value: str, model: type[D]) -> list[Event[D]]:
        """Return the events of a database whose field has this value. Each is proved, but not that they are all."""
        events = map(self.load, self.store.lookups().events_with(field, value, self.size))
        return [cast("Event[D]", event) for event in events if getattr(event.data, field.name) == value]

    def scan(self, start: int = 0, stop: int | None = None) -> Iterator[ProvedRow]:
        """Yield every row of a range, with its columns confirmed."""
        for row in self.tree.rows(start, self.size if stop is None else min(stop, self.size)):
            confirm_columns(row)
            yield row

    def confirm_indexed(self, rows: Sequence[Row]) -> None:
        """Raise DamagedError unless a search by item, or by type, finds each of these rows of a scan."""
        hidden, items = {row.seq for row in rows}, {row.item for row in rows if row.item is not None}
        hidden.difference_update(row.seq for row in self.store.rows_of_items(items, self.size))
        for name in {row.type for row in rows if row.item is None}:
            hidden.difference_update(row.seq for row in self.store.rows_of_type(name, rows[0].seq, rows[-1].seq + 1))
        if hidden:
            raise DamagedError("chain", min(hidden), _LEFT_OUT)

    def proof(self, seq: int) -> Proof:
        return Proof(seq, tuple(inclusion_proof(seq, self.size, self.tree.root)), self.checkpoint)

    def consistency(self, old_size: int) -> list[bytes]:
        return consistency_proof(old_size, self.size, self.tree.root)


def newer_log(store: IndexedStore, checkpoint: Checkpoint, key: VerifierKey) -> Callable[[], ProvedLog | None]:
    """Return a function that opens the log if it has grown past `checkpoint`, and proves that it only grew."""
    opened: ProvedLog | None = None

    def newer() -> ProvedLog | None:
        nonlocal opened
        if store.head().events > (opened or checkpoint).size:
            opened = ProvedLog(store, Trust(required_keys=(key,), checkpoints=(checkpoint,)))
        return opened

    return newer
