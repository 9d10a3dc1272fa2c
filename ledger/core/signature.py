"""The check `signature`: a key that the verifier brought signs the root of the events."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

from ledger.core.events.base import Event
from ledger.core.events.identity import KeyRotated, LedgerCreated, LedgerForked
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.cosignature import WitnessAnswer
from ledger.core.log.note import VerifierKey
from ledger.core.log.witness_policy import WitnessPolicy
from ledger.core.observations import Observations
from ledger.core.reader import Reader
from ledger.core.store import Head, Store
from ledger.errors import DamagedError, Fault, UnverifiableError

RootAt = Callable[[int], bytes | None]
"""Gives the root of the log's first so many events, or None if some of them are not there."""


class Pin(NamedTuple):
    """The key and the newest checkpoint of a ledger, as a user last wrote to it or trusted it."""

    key: VerifierKey
    checkpoint: Checkpoint

    @classmethod
    def parse(cls, text: str) -> Self:
        key, _, note = text.partition("\n")
        return cls(VerifierKey.parse(key), Checkpoint.parse(note))


IDENTITY_TYPES = (LedgerCreated.type, KeyRotated.type, LedgerForked.type)


@dataclass(frozen=True)
class Identity:
    """What a log says of itself: its keys and origins, each by the seq of the event that brought it in."""

    keys: dict[int, VerifierKey]
    origins: dict[int, str]
    forks: tuple[Event[LedgerForked], ...]
    created: LedgerCreated
    events: int
    """How many events of the `IDENTITY_TYPES` an index listed, with those of unknown versions."""

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """Read the creation, the key rotations and the forks.

        An event of an unknown version changes no key or origin. If it stopped the check of the signature instead,
        anyone could add one and sign with any key.
        """
        events = []
        rows = reader.store.rows_of_types(IDENTITY_TYPES, reader.size)
        for row in rows:
            with suppress(UnverifiableError):
                events.append(reader.load(row))
        created = events[0].data if events and events[0].seq == 0 else None
        if not isinstance(created, LedgerCreated):
            raise DamagedError("sequence", 0, f"the log does not begin with {LedgerCreated.type}")

        keys, origins, forks = {0: VerifierKey.parse(created.key)}, {0: created.origin}, []
        for event in events[1:]:
            if isinstance(event.data, KeyRotated):
                keys[event.seq] = VerifierKey.parse(event.data.key)
            elif isinstance(event.data, LedgerForked) and event.data.origin not in origins.values():
                origins[event.seq] = event.data.origin
                forks.append(cast("Event[LedgerForked]", event))
            else:
                raise DamagedError("sequence", event.seq, "the ledger is created twice, or takes an origin twice")
        return cls(keys, origins, tuple(forks), created, len({row.seq for row in rows}))

    @property
    def key(self) -> VerifierKey:
        return self.keys[max(self.keys)]

    @property
    def origin(self) -> str:
        return self.origins[max(self.origins)]

    def origin_at(self, size: int) -> str:
        return self.origins[max((seq for seq in self.origins if seq < size), default=0)]

    def signers_at(self, size: int) -> list[VerifierKey]:
        """Return the one key that must sign a checkpoint of this size, or both keys if it ends with a rotation."""
        keys = [key for seq, key in self.keys.items() if seq < size or seq == 0]
        return keys[-2:] if size - 1 in self.keys else keys[-1:]


class AdminPin(NamedTuple):
    """A roster's first admin, and the seq of their entry."""

    key: VerifierKey
    seq: int

    @classmethod
    def parse(cls, text: str) -> Self:
        key, seq = text.split()
        return cls(VerifierKey.parse(key), int(seq))


@dataclass(frozen=True)
class Trust:
    """What the verifier knows from outside the ledger."""

    required_keys: tuple[VerifierKey, ...] = ()
    """If any is named, one of these must be among the log's keys, past or present, and no other key counts.

    A leaked retired key can sign a history that omits its rotation. Only a later checkpoint shows that.
    """
    known_keys: tuple[VerifierKey, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = ()
    """The log must extend each of them."""
    accepted_forks: frozenset[str] = frozenset()
    pin: Pin | None = None
    """Of the origin last seen at this location, or else of the newest of the ledger's own origins that has one."""
    other_pins: tuple[Pin, ...] = ()
    """If this ledger has no pin: those of the other ledgers that the verifier knows."""
    required_admins: tuple[VerifierKey, ...] = ()
    """If any is named, the roster must begin with one of these personal keys."""
    pinned_admin: AdminPin | None = None
    """The first admin of this ledger's roster, as the verifier last signed under it or trusted it."""
    attested_time: Callable[[bytes, str], str] | None = None
    """Gives the time in a checkpoint's RFC 3161 token, or raises ValueError unless a trusted authority signed it."""
    witness_policy: WitnessPolicy | None = None
    witnessed_since: int | None = None
    """A stored cosignature counts only if it is from this POSIX time or later."""
    ask_witnesses: Callable[[Checkpoint], list[WitnessAnswer]] | None = None
    """Has the policy's witnesses cosign a checkpoint, or one that extends it. Stored cosignatures then do not count."""

    @property
    def needs_cosignatures(self) -> bool:
        return self.witness_policy is not None and self.witness_policy.needs_cosignatures

    def policy_names(self, identity: Identity) -> bool:
        """Tell whether a `log` line of the policy has one of the log's origins and one of its keys, past or present."""
        logs = self.witness_policy.logs if self.witness_policy else []
        public_keys = {key.public for key in identity.keys.values()}
        return any(log.name in identity.origins.values() and log.public in public_keys for log in logs)

    def knows_a_key_of(self, identity: Identity) -> bool:
        """Tell whether one of the log's keys is trusted. That covers the others, since both keys sign a rotation."""
        if not self.required_keys and self.policy_names(identity):
            return True
        keys = self.required_keys or (*self.known_keys, *([self.pin.key] if self.pin else []))
        return any(key in keys for key in identity.keys.values())

    @property
    def expected_admins(self) -> tuple[VerifierKey, ...]:
        """The keys of which one must begin the roster. Those that the verifier names take the place of the pin."""
        if self.required_admins or self.pinned_admin is None:
            return self.required_admins
        return (self.pinned_admin.key,)

    def doubt(self, identity: Identity) -> str | None:
        """Say why a log that passes every check may still not be the one that the verifier means, or return None."""
        if not self.knows_a_key_of(identity):
            return (
                f"no trusted key: the ledger names {identity.key}, but anyone can make a key. "
                "Get the verifier key from the ledger's owner, and pass it with --key"
            )
        for pin in self.other_pins:
            if pin.key in identity.keys.values() and not self.checkpoints and not self.policy_names(identity):
                return (
                    f"you pinned this key to the ledger {pin.checkpoint.origin}, and this is another one, "
                    f"{identity.origin}. Its owner may have started afresh. If you expect both, run "
                    "`ledger trust` on this one too, or pass a --checkpoint of it"
                )
        return None


class ClaimedLog(NamedTuple):
    """What a store says of its log before anything is checked. What cannot even be read is None, and is a fault."""

    size: int
    """How many events are verified. Any that a live writer adds meanwhile are left alone."""
    checkpoint: Checkpoint | None
    older_checkpoints: dict[int, str]
    identity: Identity | None
    cosigned: list[Checkpoint]
    """The stored checkpoints that have cosignatures."""


def read_claims(store: Store, seen: Observations) -> ClaimedLog:
    """Fix the size of the log by its newest checkpoint, and read its keys."""
    head, checkpoint, identity = store.head(), None, None
    size = min(head.events, 2**62)  # One more than a planted row's seq may not fit a query.
    with seen.catching():
        checkpoint = newest_checkpoint(head)
        seen.add_faults(unsigned_rows(head, checkpoint))
        size = checkpoint.size if store.scope.is_partial else min(head.events, checkpoint.size)
    stored = store.checkpoints()
    if not store.scope.is_bundle and max(stored, default=0) > store.head().events:
        seen.add_faults([Fault("signature", None, "a checkpoint is stored under a size that the log does not have")])
    with seen.catching(skips=["signature", "history"]):
        identity = Identity.read(Reader(store, size))
    older_checkpoints = {older: note for older, note in stored.items() if older < size}
    return ClaimedLog(size, checkpoint, older_checkpoints, identity, cosigned_checkpoints(store, size, seen))


def cosigned_checkpoints(store: Store, size: int, seen: Observations) -> list[Checkpoint]:
    """Parse the store's cosigned checkpoints, but for any that a live writer has added since the log had this size."""
    checkpoints = []
    with seen.catching():
        for note in store.cosignatures():
            try:
                checkpoint = Checkpoint.parse(note)
            except ValueError as error:
                seen.add_faults([Fault("history", None, f"a stored cosignature is malformed: {error}")])
                continue
            if not size < checkpoint.size <= store.head().events:
                checkpoints.append(checkpoint)
    return checkpoints


def newest_checkpoint(head: Head) -> Checkpoint:
    if head.note is None:
        raise DamagedError("signature", None, "the ledger has no checkpoint")
    try:
        return Checkpoint.parse(head.note)
    except ValueError as error:
        raise DamagedError("signature", None, f"the newest checkpoint is malformed: {error}") from None


def unsigned_rows(head: Head, checkpoint: Checkpoint) -> Iterator[Fault]:
    if head.events > checkpoint.size:
        yield Fault("signature", checkpoint.size, f"no checkpoint covers the events from {checkpoint.size} on")


def checkpoint_faults(
    newest: Checkpoint, older: Mapping[int, str], identity: Identity, root_at: RootAt
) -> Iterator[Fault]:
    """Check the newest checkpoint and these older ones. Each key rotation must have one that ends with it."""
    yield from _faults_of(newest, identity, root_at)
    rotations = {seq + 1 for seq in identity.keys if seq > 0}
    for size in sorted({*older, *rotations} - {newest.size}):
        try:
            checkpoint = Checkpoint.parse(older.get(size, ""))
        except ValueError:
            checkpoint = None
        if checkpoint is None or checkpoint.size != size:
            yield Fault("signature", size - 1, f"the checkpoint of size {size} is missing or malformed")
        else:
            yield from _faults_of(checkpoint, identity, root_at)


def _faults_of(checkpoint: Checkpoint, identity: Identity, root_at: RootAt) -> Iterator[Fault]:
    size = checkpoint.size
    unsigned = [key for key in identity.signers_at(size) if not checkpoint.note.is_signed_by(key)]
    if checkpoint.origin != identity.origin_at(size):
        yield Fault("signature", size - 1, f"the checkpoint of size {size} is of another ledger, {checkpoint.origin}")
    elif unsigned:
        yield Fault("signature", size - 1, f"the checkpoint of size {size} has no valid signature by {unsigned[0]}")
    elif root_at(size) != checkpoint.root:
        yield Fault("signature", size - 1, f"the first {size} events do not give the root that was signed")


def key_faults(identity: Identity, trust: Trust) -> Iterator[Fault]:
    """Yield a fault if the verifier expects a key that the log does not have. To expect none is only unverifiable."""
    if not trust.knows_a_key_of(identity) and (trust.required_keys or trust.pin):
        expected = "the key that was given" if trust.required_keys else "the key that is pinned for it"
        yield Fault("signature", None, f"the ledger is signed by {identity.key}, and not by {expected}")
    if trust.witness_policy and trust.witness_policy.logs and not trust.policy_names(identity):
        problem = f"no log line of the witness policy has the origin and key of this ledger, {identity.origin}"
        yield Fault("signature", None, problem)
