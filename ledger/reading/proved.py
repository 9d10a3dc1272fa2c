"""A reader that proves every event against the signed checkpoint before it hands it out.

It also proves that no decision is withheld from it: each list that `find` gives, and each trail, is complete.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from ledger.core import chain, history, signature
from ledger.core.authority import admin_faults, roster_faults, trusts_the_roster
from ledger.core.dossier import Dossier
from ledger.core.events.base import Data
from ledger.core.events.codec import ProvedRow, Row, confirm_columns
from ledger.core.log.checkpoint import Checkpoint, Proof
from ledger.core.log.merkle import consistency_proof, inclusion_proof
from ledger.core.log.note import VerifierKey
from ledger.core.reader import Reader
from ledger.core.signature import Identity, Trust
from ledger.core.store import Head, Store
from ledger.core.trail import Trail
from ledger.core.verify import ORDER_RULES, rules_for
from ledger.errors import DamagedError, UnverifiableError
from ledger.extras import installed_version
from ledger.reading.index import ProvedIndex

if TYPE_CHECKING:
    from ledger.store.lookups import Lookups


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

    def __init__(self, store: IndexedStore, trust: Trust, at: Checkpoint | None = None) -> None:
        """Open the log at a checkpoint, by default its newest. Raises DamagedError if signature or history fails."""
        head = Head(str(at), at.size) if at else store.head()
        self.checkpoint = signature.newest_checkpoint(head)
        self.tree = store.tree(self.checkpoint)
        super().__init__(store, self.checkpoint.size, installed_version)
        self.identity = Identity.read(self)
        self.index = ProvedIndex(self)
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
            *chain.rows_before_the_first(store),
        ):
            raise DamagedError(*fault)
        self.identity.created.require_known_format()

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

    def prove(self, row: Row) -> ProvedRow:
        """Raise DamagedError unless these bytes are the event that was signed at this seq."""
        return self.tree.prove(row)

    def checked(self, dossier: Dossier) -> Dossier:
        """Raise DamagedError if the item breaks a rule of order."""
        for rule in self._order_rules:
            rule.apply(dossier)
        return dossier

    def rows_of_type(self, name: str, start: int = 0) -> list[Row]:
        return self.index.rows(name, start)

    def trails(self, items: Collection[int]) -> dict[int, Trail]:
        """Return these items' trails. Raises DamagedError if an appeal, a decision or an erasure is hidden."""
        trails = super().trails(items)
        hidden = self.index.later_events(items)
        for trail in trails.values() if hidden else ():
            hidden.difference_update(event.seq for event in trail.events)
        if hidden:
            raise DamagedError("chain", min(hidden), _LEFT_OUT)
        return trails

    def items_with(self, *models: type[Data], runs: range, start: int = 0) -> list[int]:
        """Return the items of some runs that have an event of a `LaterItemType`, whether or not it has any effect."""
        rows = (row for model in models for row in self.rows_of_type(model.type, max(start, runs.start)))
        return sorted({row.item or 0 for row in rows if (row.run or 0) in runs})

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
