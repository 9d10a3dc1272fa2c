"""The events of one transaction, and all that is stored with them."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar, cast

from sqlalchemy import TableClause, delete, update

from ledger.core.dossier import paged
from ledger.core.events.attachments import ATTACHMENT_BYTES, SALT_BYTES, Attachment, Content, ItemText
from ledger.core.events.base import NO_PREVIOUS, Data, Event
from ledger.core.events.codec import Row, as_rows, encode, oldest_version, peek, upcast
from ledger.core.events.exports import ExportCreated
from ledger.core.events.identity import KeyRotated, LedgerForked
from ledger.core.events.index import IndexCommitted
from ledger.core.events.items import JudgeResponded, ReplyValidated, ScoreFinalized
from ledger.core.events.people import DecisionSigned, PersonAdded, RosterReset
from ledger.core.index import INTERVAL, NOTED_TYPES, IndexDigests
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import BLOCK, BLOCK_LEVEL, Frontier, leaf_hash
from ledger.core.log.note import SigningKey
from ledger.core.roster import Authority, signature_seq
from ledger.core.trail import Trail
from ledger.errors import RefusedError
from ledger.reading.proved import ProvedLog
from ledger.store import tables
from ledger.store.database import Database
from ledger.store.home import Home
from ledger.store.projections import PROJECTED_TYPES, projected
from ledger.store.stored_log import attachment_row
from ledger.writer.signer import refuse_an_unexpected_roster, sign_decision

T = TypeVar("T")
D = TypeVar("D", bound=Data)

Attachable = Content | bytes | Attachment

ITEMS = 1000
"""About how many items one commit holds, so that other writers get their turn."""
_EVENTS = 16_000
_BYTES = 32 << 20
"""A commit is full past this many events, or bytes of attachments, however few items it has."""
_ERASABLE = (tables.attachments, tables.items)
"""Their rows are never written into the text of a statement, which a server may log."""
_REFERENCES = {JudgeResponded.type: "request", ReplyValidated.type: "reply", ScoreFinalized.type: "reply"}
"""The fields in which a run's event may hold the seq of another event of the same commit."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def pages_to_commit(values: Iterable[T], characters_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Cut a stream of items into pages that each fit one commit."""
    return paged(values, ITEMS, characters_of)


def is_index_due(index: IndexDigests, size: int) -> bool:
    """Tell whether a log of this size, with these digests, needs another `index.committed` event."""
    return size - index.committed_to >= INTERVAL


def _blinds() -> Iterator[str]:
    while True:  # Drawn many at a time, since each draw is a system call.
        yield from secrets.token_bytes(16 * 64).hex(" ", 16).split()


def _salt_and_content(attached: Attachable) -> tuple[bytes, bytes]:
    if isinstance(attached, Attachment):
        return attached
    return secrets.token_bytes(SALT_BYTES), attached if isinstance(attached, bytes) else attached.encode()


@dataclass
class LogEnd:
    """The end of the log, where the next event goes."""

    origin: str
    key: SigningKey
    frontier: Frontier
    index: IndexDigests
    previous: str = NO_PREVIOUS


class _Appended(NamedTuple):
    event: Event[Any]
    attached: Attachable | None


class Commit:
    def __init__(self, end: LogEnd, actor: str, home: Home, open_log: Callable[[], ProvedLog]) -> None:
        self.actor, self._home = actor, home
        self.is_signed = False
        """Whether it holds a personal signature."""
        self._is_resetting = False
        self._after_reset: Authority | None = None
        self._blinds = _blinds()
        self._erased: list[int] = []
        self._cited: list[Checkpoint] = []
        self._cosigner: SigningKey | None = None
        self._trails: dict[int, Trail] = {}
        """Those that it extends, by item."""
        self._begin_at(end, open_log)

    def _begin_at(self, end: LogEnd, open_log: Callable[[], ProvedLog]) -> None:
        self.end, self._open_log = end, open_log
        self.start, self.at = end.frontier.size, now()
        self._log: ProvedLog | None = None
        self._appended: list[_Appended] = []
        self._rows: defaultdict[TableClause, list[tuple[Any, ...]]] = defaultdict(list)
        self._bytes = 0
        self.checkpoint: Checkpoint | None = None
        """The one that ends with this commit, once it is stored."""

    @property
    def log(self) -> ProvedLog:
        """The log as it stands under the lock, without this commit's events."""
        if self._log is None:
            self._log = self._open_log()
        return self._log

    @property
    def next_seq(self) -> int:
        return self.end.frontier.size

    @property
    def last_rows(self) -> list[Row]:
        """The rows of its last events, up to a block of them."""
        return as_rows(self._rows[tables.events][-BLOCK:])

    @property
    def keeps_the_roster(self) -> bool:
        return not self._is_resetting

    @property
    def is_full(self) -> bool:
        return self._bytes > _BYTES or len(self._rows[tables.events]) > _EVENTS

    def append(
        self, data: D, attached: Attachable | None = None, *, run: int | None = None, item: int | None = None
    ) -> Event[D]:
        """Append an event, in the oldest version of its type that can hold it. A decision gets its signature too."""
        return self._append(upcast(data), attached, run, item)

    def extend(
        self, trail: Trail, data: D, attached: Attachable | None = None, signed: DecisionSigned | None = None
    ) -> Event[D]:
        """Append an item's next event. The trail refuses one that is out of order, which undoes the whole commit.

        `signed` is a decision's signature, if it was made elsewhere than with a key of this home.
        """
        event = self._append(upcast(data), attached, trail.run, trail.seq, trail, signed)
        trail.add(event)
        self._trails[trail.seq] = trail
        return event

    def _append(
        self,
        data: D,
        attached: Attachable | None,
        run: int | None,
        item: int | None,
        trail: Trail | None = None,
        signed: DecisionSigned | None = None,
    ) -> Event[D]:
        if data.has_attachment != (attached is not None):
            raise ValueError(f"a {data.type} event and its attachment do not go together")
        event = Event(
            seq=self.next_seq,
            prev=self.end.previous,
            at=self.at,
            actor=self.actor,
            type=data.type,
            v=oldest_version(data),
            run=run,
            item=item,
            data=data,
            blind=next(self._blinds),
            attachment=None if attached is None else self._attach(data, attached),
        )
        signature = self._signature(event, trail, signed) if data.needs else None
        if signature and signature_seq(event) < event.seq:
            self.append(signature)
            event, signature = replace(event, seq=self.next_seq, prev=self.end.previous), None
        self._add(event, attached)
        if signature:
            self.append(signature)
        return event

    def _attach(self, data: Data, attached: Attachable) -> str:
        """Keep the next event's attachment, and return the commitment to it."""
        attachment = Attachment(*_salt_and_content(attached))
        size = len(attachment.content)
        if size > ATTACHMENT_BYTES:  # No reader would take it, so the ledger would never verify again.
            raise RefusedError(f"the attachment of a {data.type} event is too large, at {size:,} bytes")
        self._rows[tables.attachments].append(attachment_row(self.next_seq, attachment))
        self._bytes += size
        return attachment.commitment_for(data)

    def _signature(
        self, event: Event[Data], trail: Trail | None, given: DecisionSigned | None
    ) -> DecisionSigned | None:
        """Return a decision's signature, if the ledger needs one. Refuses a decision that would have no effect."""
        if self._is_resetting and isinstance(event.data, LedgerForked):
            return None
        authority = self._after_reset or self.log.authority
        if not self._is_resetting:
            refuse_an_unexpected_roster(authority, event, self.log.trust)
        if not authority.needs_signature(event):
            return None
        latest = trail.latest_for(event.actor, event.seq) if trail else None
        signature = given or sign_decision(self._home, authority, event, latest, self.end.origin)
        beside = cast("Event[DecisionSigned]", replace(event, seq=event.seq + 1, data=signature))
        problem = authority.problem_with(event, beside, latest) if given else authority.roster.problem_with(event.data)
        if trail and not problem:
            problem = authority.conflict(trail, event)
        if problem:
            raise RefusedError(problem)
        self.is_signed = True
        return signature

    def _add(self, event: Event[Data], attached: Attachable | None) -> None:
        end, rows, body = self.end, self._rows, encode(event)
        row = (event.seq, event.type, event.run, event.item, body)
        if event.item is None:  # Whole runs rest on these few events, and what is signed can never be mended.
            peek(Row(*row))
        rows[tables.events].append(row)
        if event.type in PROJECTED_TYPES:
            table, values = projected(event, attached if isinstance(attached, ItemText) else None)
            rows[table].append(values)
        leaf = leaf_hash(body)
        end.previous = leaf.hex()
        if event.type in NOTED_TYPES:
            end.index.add(Row(*row), leaf)
        rows[tables.tree] += end.frontier.append(leaf, lowest=BLOCK_LEVEL)
        self._appended.append(_Appended(event, attached))

    def move_to(self, end: LogEnd, open_log: Callable[[], ProvedLog]) -> None:
        """Appends a run's events again at a later end of the log, and renumbers them in their trails too."""
        old_start, appended = self.start, self._appended
        self._begin_at(end, open_log)

        def moved(seq: int | None) -> int | None:
            if seq is None or seq < old_start:
                return seq
            return seq - old_start + self.start

        trails = {item: trail for item, trail in self._trails.items() if item < old_start}
        self._trails = {}
        for trail in trails.values():
            rewound = Trail.of([event for event in trail.events if event.seq < old_start])
            vars(trail).update(vars(rewound))  # In place, since the run goes on with this object.
        for event, attached in appended:
            data = event.data
            if event.type in _REFERENCES:
                field = _REFERENCES[event.type]
                data = data.model_copy(update={field: moved(getattr(data, field))})
            if event.item in trails:
                self.extend(trails[event.item], data, attached)
            elif event.type != IndexCommitted.type:
                self.append(data, attached, run=event.run, item=moved(event.item))

    def commit_the_index_if_due(self) -> None:
        """Append an `index.committed` event if the last one lies far back."""
        # A rotation's checkpoint and an export's must each end with that event.
        must_stay_last = self._appended and self._appended[-1].event.type in (KeyRotated.type, ExportCreated.type)
        if is_index_due(self.end.index, self.next_seq) and not must_stay_last:
            self.append(self.end.index.as_event())

    def erase(self, seqs: Sequence[int]) -> None:
        """Deletes these events' attachments, and whatever a projection took from them."""
        self._erased += seqs

    def cite(self, checkpoint: Checkpoint) -> None:
        """Keeps an earlier checkpoint, which would otherwise give way to the newest."""
        self._cited.append(checkpoint)

    def rotate(self, key: SigningKey) -> None:
        """This must be the commit's last event."""
        self.append(KeyRotated(key=str(key.verifier)))
        self._cosigner, self.end.key = self.end.key, key

    def fork(self, forked: LedgerForked, reason: Content, new_admin: PersonAdded | None) -> None:
        """Go on under a new origin. With `new_admin`, the roster is reset, and begins anew with them."""
        self.cite(self.log.checkpoint)
        self._is_resetting = new_admin is not None
        self.append(forked, reason)
        self.end.origin = forked.origin
        if new_admin:
            self._after_reset = self.log.authority.after(self.append(RosterReset()))
            self._after_reset = self._after_reset.after(self.append(new_admin))

    def store(self, database: Database) -> Checkpoint:
        """Writes everything, with the checkpoint that signs it, in the caller's transaction."""
        end, checkpoints = self.end, tables.checkpoints
        for table, rows in self._rows.items():
            if table in _ERASABLE:
                database.insert(table, rows)
            else:
                database.insert_by_commit(table, rows)
        for start in range(0, len(self._erased), ITEMS):
            seqs = self._erased[start : start + ITEMS]
            database.execute(delete(tables.attachments).where(tables.attachments.c.seq.in_(seqs)))
            database.execute(update(tables.items).where(tables.items.c.seq.in_(seqs)).values(id=None, subject=None))

        signers = (self._cosigner, end.key) if self._cosigner else (end.key,)
        checkpoint = Checkpoint.signed(end.origin, end.frontier.size, end.frontier.root, *signers)
        database.execute_by_commit("DELETE FROM checkpoints WHERE NOT cited")
        for cited in self._cited:
            database.execute_by_commit(f"DELETE FROM checkpoints WHERE size = {cited.size:d}")
        kept = [(cited.size, str(cited), True) for cited in self._cited]
        database.insert_by_commit(checkpoints, [*kept, (checkpoint.size, str(checkpoint), self._cosigner is not None)])
        self.checkpoint = checkpoint
        return checkpoint
