"""Erasure: taking away an item's text, in every run that cites it, and leaving every hash and number as it was."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice

from pydantic import Field

from ledger.core.events.attachments import SALT_BYTES, Attachment, Reason
from ledger.core.events.codec import event_hash
from ledger.core.events.governance import AttachmentErased, ErasureOpened, ItemErased
from ledger.core.trail import WITHHELD_AS_ERASED, Trail
from ledger.errors import InputError, RefusedError, StorageError
from ledger.governance.decisions import required_reason
from ledger.governance.erasure_groups import ErasureGroup, erasure_groups, notes_on
from ledger.governance.log_scan import LogScan, Selector
from ledger.names import near_key
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.writer.commit import ITEMS, Commit, now
from ledger.writer.writer import Writer, claim

BEYOND_REACH = (
    "the files that the items came from",
    "backups and copies of the ledger, and blocks that the file system has freed",
    "bundles that were already issued, exported tables and data sets, and what a killed xlsx export left in TMPDIR",
    "whatever the judge's provider kept",
)
BEYOND_REACH_IN_POSTGRESQL = "PostgreSQL's dead rows until VACUUM FULL, its statistics, its WAL and its replicas"


class Erasure(Result):
    """A preview names the items. A receipt holds nothing of what was erased, not even the reason."""

    erased: bool = Field(description="False for a preview.")
    items: list[str] = Field(description="In a preview their ids, and in a receipt `#SEQ`.")
    records: int = Field(description="Their outcomes in all runs, which stay as numbers.")
    runs: list[str]
    open_runs: list[str] = Field(description="Finish these with `ledger resume`: their own command would start anew.")
    stranded_runs: list[str] = Field(
        description="Cut off before all their items were in. After the erasure, they can only be abandoned."
    )
    open_appeals: int = Field(description="Open appeals and unconfirmed decisions, which can then never be settled.")
    held: int = Field(
        description="Items that were due, but are left for a hold, an open appeal or a left-behind override."
    )
    cannot_reach: list[str]
    events: list[int] = Field([], description="Its `erasure.opened` events.")
    reason_salt: str | None = Field(None, description="With the reason's exact words, it opens the commitment.")
    reason_commitment: str | None = None
    checkpoint: str | None = Field(None, description="The signed checkpoint that covers the erasure.")


@dataclass
class _Totals:
    """What an erasure takes, or would take."""

    origins: dict[int, str] = field(default_factory=dict)
    """The id of each item that holds a text, by its seq."""
    records: int = 0
    open_appeals: int = 0
    runs: set[int] = field(default_factory=set)

    def add(self, group: ErasureGroup) -> None:
        self.origins[group.origin.seq] = group.id
        self.records += len(group.members)
        self.open_appeals += group.open_appeals
        self.runs.update(member.run for member in group.members)


class Eraser:
    def __init__(
        self, writer: Writer, selector: Selector, reason: str, exception: str | None = None, *, exact: bool = False
    ) -> None:
        """`exception` is the reason for erasing within the least retention period. Unlike `reason`, it is kept.

        Near matches of the selector's names are left alone if `exact`, and otherwise refuse the erasure.
        """
        self._writer, self._by, self._exact = writer, selector.by, exact
        self._reason = Attachment(
            secrets.token_bytes(SALT_BYTES), required_reason(reason).reason.encode(errors="replace")
        )
        self._exception = None if exception is None else required_reason(exception)
        self._is_routine = selector.by in ("expiry", "fork")
        """Routine erasures pass over held items. One that was asked for is refused whole."""
        self._held: set[int] = set()
        self._left_behind: dict[int, str] = {}
        self._scan = LogScan(selector)

    def preview(self) -> Erasure:
        """Say what would be erased, and write nothing."""
        log = self._writer.read()
        taken = self._due(log)
        return self._report(log, taken, erased=False, items=list(taken.origins.values()))

    def erase(self) -> Erasure:
        """Erase the selected items, a batch in each commit, and return the receipt."""
        log, taken = self._writer.read(), _Totals()
        events: list[int] = []
        with ExitStack() as claims:
            for run in sorted(self._due(log).runs - self._scan.closed_runs):
                claims.enter_context(claim(self._writer, run, log.run(run).name))
            try:
                self._erase_all(taken, events)
            except (RefusedError, StorageError) as error:
                if not events:
                    raise
                # No receipt will follow, and the salt is nowhere else.
                raise type(error)(
                    f"{error}. Erased so far: {len(taken.origins)} of the items, from event {events[0]} on. "
                    f"Keep the salt of your reason: {self._reason.salt.hex()}"
                ) from None
        log = self._writer.read()
        return self._report(log, taken, erased=True, items=[f"#{seq}" for seq in taken.origins]).model_copy(
            update={
                "events": events,
                "reason_salt": self._reason.salt.hex(),
                "reason_commitment": self._reason.commitment,
                "checkpoint": str(log.checkpoint),
            }
        )

    def _due(self, log: ProvedLog) -> _Totals:
        self._read(log)
        if not self._is_routine:
            self._scan.require_matches(self._scan.selected, "so nothing was erased")
        if self._by != "fork":
            self._left_behind = EarlierOverrides(log, log.size).found_only_by_text(self._scan.selected)
        taken = _Totals()
        for group in self._erasable(log, now()):
            taken.add(group)
        return taken

    def _read(self, log: ProvedLog) -> None:
        self._scan.read(log)
        if self._exact:
            return
        if self._by == "subject":
            advice = "To erase them too, give each spelling with a --subject of its own. To leave them, pass --exact"
        else:
            advice = "Pass --exact to leave them, and erase each spelling that you mean with a command of its own"
        self._scan.refuse_near_matches(advice)

    def _erasable(self, log: ProvedLog, at: str) -> Iterator[ErasureGroup]:
        """Yield the selected groups that may be erased. Pass over those that are held, or raise if they were asked for.

        `at` is the time that the erasure's events will bear, since verify judges it by that.
        """
        restrictions = self._scan.restrictions
        held_subjects: dict[str, int] = {}
        for hold in restrictions.active(log.size):
            note = log.content(hold, Reason)
            if note and note.subject:
                held_subjects.setdefault(near_key(note.subject), hold.seq)
        for group in erasure_groups(log, self._scan, (seq for seq in self._scan.selected if seq not in self._held)):
            holds = []
            for member in group.members:
                holds += restrictions.holds_on(member, log.run(member.run), log.size)
            if group.subject and near_key(group.subject) in held_subjects:
                holds.append(held_subjects[near_key(group.subject)])
            unsettled_run = self._left_behind.get(group.origin.seq)
            if (holds and self._is_routine) or (self._by == "expiry" and (group.open_appeals or unsettled_run)):
                self._held.add(group.origin.seq)
                continue
            if holds:
                raise RefusedError(f"item #{group.origin.seq} is under hold {holds[0]}. `ledger hold list` says why")
            if unsettled_run:
                raise RefusedError(
                    f"run {unsettled_run} has left an override of item #{group.origin.seq} behind, which an erasure "
                    f"would hide. First run `ledger overrides carry {unsettled_run}`, or `drop`"
                )
            if self._exception is None and restrictions.is_too_young(group.origin, log.size, at):
                days = restrictions.retention(log.size).least_days
                raise RefusedError(
                    f"item #{group.origin.seq} must be kept for {days} days. To erase it now, say why with --exception"
                )
            if self._exception and not self._is_routine and group.is_named_in(self._exception.reason):
                raise InputError("the exception's reason stays in the ledger, so it must not name a subject or an item")
            yield group

    def _erase_all(self, taken: _Totals, events: list[int]) -> None:
        try:
            while seq := self._erase_some(taken):
                events.append(seq)
        finally:
            if events:
                self._scrub()

    def _erase_some(self, taken: _Totals) -> int | None:
        """Erase one batch in one commit, and return the seq of its `erasure.opened`, or None if nothing is left.

        Holds are looked at again under the lock, so a racing hold either wins or comes too late.
        """
        with self._writer.commit() as commit:
            self._read(commit.log)
            batch = list(islice(self._erasable(commit.log, commit.at), ITEMS))
            if not batch:
                return None
            exception = self._exception is not None
            opened = ErasureOpened(by=self._by, items=len(batch), reason=self._reason.commitment, exception=exception)
            erasure = commit.append(opened, self._exception).seq
            for seq in notes_on(commit.log, self._scan, batch):
                commit.append(AttachmentErased(erasure=erasure, event=seq))
                commit.erase([seq])
            for group in batch:
                for member in group.members:
                    _erase_item(commit, member, erasure)
            # Before the commit, or a crash right after it would keep a later fork from repeating this erasure.
            hashes = (event_hash(group.origin.submitted) for group in batch)
            self._writer.home.note_erased(commit.log.identity.origins[0], hashes)
        for group in batch:
            taken.add(group)
        return erasure

    def _scrub(self) -> None:
        try:
            self._writer.store.database.compact()
        except StorageError as error:
            raise StorageError(
                f"the items are erased, but scraps may be left in the file, which could not be rewritten ({error}). "
                "Run `ledger rebuild`"
            ) from None

    def _report(self, log: ProvedLog, taken: _Totals, *, erased: bool, items: list[str]) -> Erasure:
        def names(runs: set[int]) -> list[str]:
            return [log.run(run).name for run in sorted(runs)]

        # Only its own command can give a run the rest of its items, and that finds it by a digest that is erased.
        affected = {log.run(run).panel_run or run for run in self._scan.with_rescores(taken.runs)}
        affected -= log.abandonments.keys()
        stranded = set(filter(self._scan.lacks_items, affected))
        cannot_reach: list[str] = list(BEYOND_REACH)
        if not self._writer.store.database.is_sqlite:
            cannot_reach.append(BEYOND_REACH_IN_POSTGRESQL)
        return Erasure(
            erased=erased,
            items=items,
            records=taken.records,
            runs=names(taken.runs),
            open_runs=names(affected - self._scan.closed_runs - stranded),
            stranded_runs=names(stranded),
            open_appeals=taken.open_appeals,
            held=len(self._held),
            cannot_reach=cannot_reach,
        )


def _erase_item(commit: Commit, trail: Trail, erasure: int) -> None:
    if trail.outcome is None:
        commit.extend(trail, WITHHELD_AS_ERASED)
    commit.extend(trail, ItemErased(erasure=erasure))
    commit.erase([event.seq for event in trail.events if event.attachment])
