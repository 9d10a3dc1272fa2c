"""The one way to append to a ledger.

Under the write lock, and before it signs anything, a writer makes sure that
- the newest checkpoint is signed by the ledger's key, which it holds, and no row lies beyond that checkpoint;
- the tree that it extends folds to that checkpoint's root;
- the log extends the home's pin, and whatever this writer saw before;
- it is not a copy of a ledger that the home has pinned elsewhere, and the home can take the new pin.

So it never signs over planted rows, and never signs two checkpoints that contradict each other.

If the connection is lost before a commit is confirmed, the writer takes the lock again, which waits out the old
transaction, and reads the log. The commit is then in the log; or it is not, and is stored now; or another writer has
taken its seqs, and it is moved after theirs or fails.
"""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ledger.core.events.base import FORMAT
from ledger.core.events.identity import LedgerCreated
from ledger.core.events.witnesses import WitnessAdded
from ledger.core.index import IndexDigests
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import BLOCK, Frontier, subtrees
from ledger.core.log.note import SigningKey, VerifierKey
from ledger.core.signature import AdminPin, Identity, Pin, Trust
from ledger.core.store import Head
from ledger.errors import RefusedError, StoppedError, StorageError
from ledger.reading.proved import ProvedLog
from ledger.store.advisory import AdvisoryLocks
from ledger.store.database import MOST_TRIES, ConnectionLostError, Database
from ledger.store.home import KEY_VARIABLE, Home, HomeClaims, new_key
from ledger.store.schema import create_tables, holds_ledger, upgrade_tables
from ledger.store.stored_log import DatabaseStore, LockedState
from ledger.writer.commit import Commit, LogEnd

_RECHECKED_EVENTS = 8 * BLOCK
"""How many of the newest events a writer proves before its first commit. docs/threat-model.md gives the number."""
_IN_DOUBT = "The last change may or may not have been committed"


def new_origin(key_name: str) -> str:
    return f"{key_name}/{secrets.token_hex(16)}"


def _pin(home: Home, location: str, pin: Pin) -> bool:
    """The commit stands whether or not this works, so a failure must not look like the commit's."""
    try:
        home.advance(location, pin)
    except StorageError as error:
        logging.getLogger("ledger").warning("The change is committed, but not pinned: %s", error)
        return False
    return True


def pin_admin(home: Home, log: ProvedLog) -> None:
    """Pin the roster's first admin. Whoever signs under a roster, or trusts it, has vouched for it."""
    roster = log.authority.roster
    if roster.first_admin:
        home.pin_admin(log.identity.origins[0], AdminPin(VerifierKey.parse(roster.first_admin.key), roster.since))


def create_ledger(database: Database, location: str, home: Home, actor: str) -> bool:
    """False if there is a ledger already, perhaps one that another process made a moment ago."""
    with database.locked(creating=True):
        if holds_ledger(database):
            return False
        home.check_writable()
        if (key := home.default_key()) is None:
            home.save_key(key := new_key(), default=True)
        create_tables(database)
        end = LogEnd(new_origin(key.name), key, Frontier(), IndexDigests())
        commit = Commit(end, actor, home, lambda: ProvedLog(DatabaseStore(database), Trust()))
        commit.append(LedgerCreated(format=FORMAT, origin=end.origin, key=str(key.verifier)))
        checkpoint = commit.store(database)
    _pin(home, location, Pin(key.verifier, checkpoint))
    return True


def _check_the_newest_events(log: ProvedLog) -> None:
    """Hashing a whole large log is verify's job. The newest events are cheap to check, and the likeliest target."""
    for _ in log.scan(max(0, log.size - _RECHECKED_EVENTS)):
        pass


class Writer:
    def __init__(
        self, store: DatabaseStore, home: Home, actor: str, *, forking: bool = False, trust: Trust | None = None
    ) -> None:
        """Only a fork may write to a copy, or to a ledger that is behind its pin."""
        self.store, self.home, self._location = store, home, store.location
        self._actor, self._forking, self._trust = actor, forking, trust or Trust()
        self._can_pin = self._has_written = False
        self._seen: Checkpoint | None = None
        """The newest checkpoint that this writer has read or signed. Whatever it reads later must extend that."""
        self._end: LogEnd | None = None
        """The end of the log at `_seen`, if it is known. It saves opening the log for each commit."""
        self._log: ProvedLog | None = None
        """The log as it was last opened, which this writer's own commits may have left behind."""
        self.claims = AdvisoryLocks(store.database.address)
        """On PostgreSQL, the runs that this writer has claimed."""

    def read(self) -> ProvedLog:
        """The log as it stands now. It is refused, as a commit would be, if this writer may not sign on top of it."""
        return self._read(None)

    def last_seen(self) -> ProvedLog:
        """The log as this writer last read or wrote it, without asking whether others have added to it since."""
        earlier, seen = self._log, self._seen
        if earlier is None or seen is None or seen.origin != earlier.checkpoint.origin:
            return self.read()
        if seen == earlier.checkpoint:
            return earlier
        # Another writer may have moved the home's pin past `seen` by now, so the pin that was read before is used.
        self._log = ProvedLog(self.store, replace(earlier.trust, checkpoints=(seen,)), seen, earlier)
        return self._log

    def _read(self, head: Head | None) -> ProvedLog:
        """Open the log, unless it is as it was. `head` saves a query, if it was read as the lock was taken."""
        earlier = self._log
        trust = self._trust_in(earlier.identity if earlier else None)
        # If the lock went with its connection, another writer may have moved the log and the pin past `head`.
        if head is None or (trust.pin and trust.pin.checkpoint.size > head.events):
            head = self.store.head()
        if earlier and self._is_current(earlier, head, trust):
            return earlier
        log = ProvedLog(self.store, trust, head, earlier)
        if earlier and log.identity.origins != earlier.identity.origins:  # A fork has pins of its own.
            log = ProvedLog(self.store, self._trust_in(None))
        self._key_for(log)
        if self._seen is None:
            _check_the_newest_events(log)
        if log.checkpoint != self._seen:
            self._seen, self._end = log.checkpoint, None
        self._log = log
        return log

    def _is_current(self, log: ProvedLog, head: Head, trust: Trust) -> bool:
        """Tell whether nothing has changed since this log was opened: here, in the database, or in the home."""
        if log.checkpoint != self._seen or head != Head(str(log.checkpoint), log.size):
            return False
        return replace(trust, checkpoints=log.trust.checkpoints) == log.trust

    def _trust_in(self, identity: Identity | None) -> Trust:
        """Return what the log is held to: the caller's trust, the home's pins, and what this writer last saw."""
        trust = replace(self._trust, checkpoints=(self._seen,) if self._seen else ())
        trust = self.home.extend_trust(trust, self.store, self._location, identity)
        return replace(trust, pin=None) if self._forking else trust

    @contextmanager
    def commit(self, *, recheck: Callable[[Commit], None] | None = None) -> Iterator[Commit]:
        """Whatever is appended within the block is stored and signed together, or not at all.

        Only a commit with `recheck` is moved after another writer's events. That is called before the commit is stored
        again, and raises if those events forbid it.
        """
        is_complete = False
        try:
            with self.store.locked() as state:
                commit = self._begin(state.head)
                yield commit
                is_complete = True
                if commit.next_seq > commit.start:
                    self._store(commit, state)
        except ConnectionLostError:
            if not is_complete:
                raise
            if commit.next_seq == commit.start:
                return
            self._store_again(commit, recheck)
        if commit.checkpoint:
            self._has_written = True
            self.store.written.extend(commit.last_rows)
            if commit.end.index[WitnessAdded.type].events:
                self.store.unsent = commit.checkpoint
            self._can_pin = _pin(self.home, self._location, Pin(commit.end.key.verifier, commit.checkpoint))
        if self._seen is None or self._seen.size <= commit.next_seq:
            self._seen, self._end = commit.checkpoint or self._seen, commit.end
        if commit.is_signed and self._can_pin:
            self._pin_admin()

    def _pin_admin(self) -> None:
        try:
            pin_admin(self.home, self.read())
        except StorageError as error:
            logging.getLogger("ledger").warning("The change is committed, but its admin is not pinned: %s", error)

    def _begin(self, head: Head) -> Commit:
        """Starts a commit at the end of the log. Call it under the lock."""
        end, log = self._end, None
        if end is None or head != Head(str(self._seen), end.frontier.size):
            log = self._read(head)
            end = self._end_of(log)
        if not self._can_pin:
            self._refuse_a_copy(end)
            self.home.check_writable()
        self._end = None  # Until this commit is known to be durable, memory is not to be trusted.
        return Commit(end, self._actor, self.home, lambda: log or self._read(head))

    def _store(self, commit: Commit, state: LockedState) -> None:
        """Store a commit. The first one also upgrades an earlier release's tables, in the same transaction."""
        if state.needs_upgrade:
            upgrade_tables(self.store.database)
        commit.commit_the_index_if_due()
        commit.store(self.store.database)

    def _end_of(self, log: ProvedLog) -> LogEnd:
        previous = log.last_hash
        peaks = [log.tree.root(position << level, position + 1 << level) for level, position in subtrees(0, log.size)]
        return LogEnd(
            log.identity.origin, self._key_for(log), Frontier(log.size, peaks), log.index.digests.copy(), previous
        )

    def _store_again(self, commit: Commit, recheck: Callable[[Commit], None] | None) -> None:
        """Sees to it that a commit whose connection was lost is in the log exactly once."""
        for _ in range(MOST_TRIES - 1):
            try:
                with self.store.locked() as state:
                    self._store_if_absent(commit, recheck, state)
                return
            except ConnectionLostError:
                continue
            except StorageError as error:
                if commit.checkpoint is None:
                    raise
                raise StorageError(f"{error}. {_IN_DOUBT}") from None
        raise StorageError(f"{self._location}: the connection was lost {MOST_TRIES} times in a row. {_IN_DOUBT}")

    def _store_if_absent(self, commit: Commit, recheck: Callable[[Commit], None] | None, state: LockedState) -> None:
        log, sent = self.read(), commit.checkpoint
        if sent and sent.size <= log.size and log.tree.root_at(sent.size) == sent.root:
            return
        commit.checkpoint = None
        if log.size > commit.start:
            if recheck is None:
                raise StorageError(
                    f"{self._location}: the connection was lost, and another writer came first. "
                    "The last change was not stored. Run the command again"
                )
            commit.move_to(self._end_of(log), lambda: log)
        if recheck:
            recheck(commit)
        self._store(commit, state)

    def _refuse_a_copy(self, end: LogEnd) -> None:
        """One write to a copy would leave the original behind its pin, and so failing verification, for good."""
        if not self._forking and (original := self.home.original(end.origin, self._location)):
            raise RefusedError(
                f"{self._location} seems to be a copy of {original}. To write to a copy, run `ledger fork` on it. "
                f"If the ledger has moved here, run `ledger trust {end.key.verifier}`"
            )

    def _key_for(self, log: ProvedLog) -> SigningKey:
        for key in self.home.signing_keys():
            if key.verifier == log.identity.key:
                return key
        # Someone else may rotate the key between two commits, and a refusal would say that nothing was appended.
        raise (StoppedError if self._has_written else RefusedError)(
            f"this ledger is signed by {log.identity.key}, whose private key is not in {self.home.folder}. "
            f"Its holder can print it with `ledger key export`, for you to set as {KEY_VARIABLE}"
        )


@contextmanager
def claim(writer: Writer, run: int, name: str) -> Iterator[None]:
    """Keep other processes off a run, so that no item is paid for twice. A claim ends with its process.

    Safety does not rest on it: each commit also checks what others appended.
    """
    busy = RefusedError(f"another process is working on run {name}. Let it finish, or stop it and try again")
    if writer.store.database.is_sqlite:
        lock = HomeClaims(writer.home, writer.store.location).hold(run, if_taken=busy)
    else:
        lock = writer.claims.hold(run, if_taken=busy)
    with lock:
        yield
