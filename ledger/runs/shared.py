"""A shared run: one that several processes add items to, until any of them closes it.

No process holds such a run. These rules keep its writers apart.
- An id is looked up and submitted under the write lock, so a run never has it twice.
- A process claims an item before it asks the judge about it, so no item is paid for twice. A claim ends with its
  process, and the next one to want the item goes on from what the log holds.
- Each commit first reads what others appended. An item that they wrote to, as an erasure does, is given up. So the
  log stays in order even if a claim was lost.
- Whoever closes the run first takes the claim that bars new items, and then waits for those that are in flight.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from ledger.core.dossier import Run
from ledger.core.events.attachments import RunInput
from ledger.core.events.codec import event_hash
from ledger.core.events.items import JudgeResponded
from ledger.core.events.runs import RunAbandoned, RunClosed, RunOpened
from ledger.errors import InputError, LedgerError, RefusedError, StoppedError
from ledger.files.text import quoted
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, refuse_abandoned
from ledger.runs.item_job import ItemJob
from ledger.runs.opening import lineage_of, open_run, refuse_changed_libraries, register_rubrics
from ledger.runs.plan import Plan, PlannedItem, PlannedRubric
from ledger.runs.session import HARMLESS, OnProgress, Session, responses
from ledger.store.advisory import AdvisoryLocks
from ledger.store.home import HomeClaims
from ledger.store.lookups import RUN_NAME
from ledger.writer.commit import Commit
from ledger.writer.writer import Writer
from ledger_scoring.common.item import Item

_SHARED_ITEMS = sha256(b"the items of a shared run").hexdigest()
"""What a shared run's opening has in place of the digest of its items."""
_POLL_SECONDS = 0.05


def is_shared(log: ProvedLog, run: Run) -> bool:
    """Tell whether a run is shared. If an erasure took its digests, any run whose items arrive one by one may be."""
    if run.opened.data.items is not None:
        return False
    digests = log.content(run.opened, RunInput)
    return digests is None or digests.items == _SHARED_ITEMS


class SharedRun(NamedTuple):
    """What a process keeps of a shared run, so that adding an item searches neither the runs nor the rubrics."""

    seq: int
    opening_hash: str
    rubric: PlannedRubric

    def read(self, log: ProvedLog) -> Run:
        """Return the run. Refuses a ledger that lacks it, such as one that was restored from an older backup."""
        for row in log.scan(self.seq, self.seq + 1):
            if event_hash(log.load(row)) == self.opening_hash:
                return log.run(self.seq)
        raise RefusedError("the ledger no longer has the run that was opened. Call `open_run` again")


def open_shared_run(writer: Writer, plan: Plan, name: str) -> SharedRun:
    """Return the run of this name, which is opened if it is new. The plan has one rubric."""
    with writer.commit() as commit:
        log, rubrics = commit.log, register_rubrics(commit, plan)
        opened = next(iter(log.look_up(RUN_NAME, name, RunOpened)), None)
        if opened:
            seq = opened.seq
            _refuse_another_run(log, log.run(seq), plan, rubrics)
        else:
            seq = open_run(commit, replace(plan, items_digest=_SHARED_ITEMS), rubrics, name)
    (rubric,) = rubrics.values()
    return SharedRun(seq, event_hash(writer.read().run(seq).opened), rubric)


def _refuse_another_run(log: ProvedLog, run: Run, plan: Plan, rubrics: Mapping[str, PlannedRubric]) -> None:
    refuse_abandoned(log, run)
    if log.closing(run):
        raise RefusedError(f"run {run.name} is closed. Choose another name")
    if not is_shared(log, run):
        raise RefusedError(f"a run named {run.name} exists, and `open_run` did not open it. Choose another name")
    if run.opened.data.lineage != lineage_of(plan, rubrics, plan.policy_checksum):
        raise RefusedError(f"run {run.name} has another rubric, judge or engine. Choose another name")
    refuse_changed_libraries(run)


class SharedSession(Session):
    """One process's work on some items of a shared run. Unless it is asked for the pending ones, it reads no others."""

    def __init__(self, writer: Writer, run: Run, on_progress: OnProgress | None = None) -> None:
        self._start(writer, run, on_progress)
        self.log = writer.read()
        self._seen = self.log.size
        self._history: RunItems | None = None
        self._read_at: dict[int, int] = {}
        """For each item that it works on, the size of the log from which the item was read."""
        self._ended: str | None = None
        """How the run has ended, if it has."""
        if self.log.closing(run):
            self._ended = "closed"
        elif run.seq in self.log.abandonments:
            self._ended = "abandoned"
        self._barrier = -run.seq
        """The number of the claim that bars new items. That of an item's claim is its seq."""
        database = writer.store.database
        self._claims: HomeClaims | AdvisoryLocks
        if database.is_sqlite:
            self._claims = HomeClaims(writer.home, writer.store.location)
        else:
            self._claims = AdvisoryLocks(database.address)

    def close(self) -> None:
        """End all its claims."""
        self._claims.close()

    def earlier_responses(self) -> Iterator[JudgeResponded | None]:
        if self._history:
            yield from responses(self._history)

    def read_pending(self) -> list[int]:
        """Read the whole run, and return the items that have no outcome."""
        self._history = RunItems(self._writer.read(), self.run)
        pending = [dossier.trail.seq for dossier in self._history if dossier.trail.outcome is None]
        self.submitted = len(self._history.seqs)
        self.finished = self.submitted - len(pending)
        return pending

    def bar_new_items(self) -> None:
        """Keep new items out until this session ends. It waits for any other process that is closing the run."""
        while not self._claims.take(self._barrier):
            time.sleep(_POLL_SECONDS)
        with self.commit():
            pass  # Getting the write lock waits out a submission that has just passed the barrier.

    def submit_new(self, items: Sequence[Item], rubric: PlannedRubric) -> list[int | LedgerError]:
        """Submit and claim those that the run lacks. Return each one's seq, or else why it is refused."""
        assert rubric.text
        entries = [PlannedItem.of(self.run.engine, item, rubric.text) for item in items]
        prepared = [self._events_of(entry, rubric) for entry in entries]
        new: dict[str, Item] = {}
        offsets: dict[str, int] = {}
        claimed: set[int] = set()

        def recheck(commit: Commit) -> None:
            if new and (self._ended or any(self._stored(commit.log, name) for name in new)):
                raise StoppedError("the connection was lost, and another process came first")

        with self.commit(recheck=recheck) as commit:
            stored = {item.id: self._stored(commit.log, item.id) for item in items}
            refusal = self._why_no_new_items()
            for item, entry, events in zip(items, entries, prepared, strict=True):
                if not (refusal or stored[item.id] or item.id in new):
                    new[item.id], offsets[item.id] = item, commit.next_seq - commit.start
                    claimed.add(commit.next_seq)
                    self._claims.take(commit.next_seq)  # Or a closer would think that its process had been killed.
                    self._submit(commit, entry, *events)
        self.release(claimed - {commit.start + offset for offset in offsets.values()})  # The commit may have moved.
        stored.update({name: (commit.start + offsets[name], item) for name, item in new.items()})
        return [self._seq_or_error(item, stored[item.id], refusal) for item in items]

    def _seq_or_error(self, item: Item, stored: tuple[int, Item] | None, refusal: str | None) -> int | LedgerError:
        if stored is None:
            return RefusedError(f"run {self.run.name} is {refusal}, so item {quoted(item.id)} was not added")
        seq, first = stored
        if first != item:
            return InputError(f"run {self.run.name} already has an item {quoted(item.id)}, with other content")
        return seq

    def _stored(self, log: ProvedLog, item_id: str) -> tuple[int, Item] | None:
        for dossier in log.dossiers(log.store.lookups().items_named(item_id, log.size, self.run.seq)):
            if dossier.item and dossier.item.id == item_id and dossier.run.seq == self.run.seq:
                return dossier.trail.seq, dossier.item
        return None

    def _why_no_new_items(self) -> str | None:
        """Call it under the write lock, so that no other process is trying the barrier at the same moment."""
        if self._ended:
            return self._ended
        if not self._claims.take(self._barrier):
            return "being closed"
        self._claims.release(self._barrier)
        return None

    def claimed(self, waiting: deque[int]) -> Iterator[int]:
        """Go through the items once. Take out and yield each whose claim is free, and leave the others waiting."""
        for _ in range(len(waiting)):
            seq = waiting.popleft()
            if self._claims.take(seq):
                yield seq
            else:
                waiting.append(seq)

    def release(self, seqs: Iterable[int]) -> None:
        """Stop working on these items, and end their claims."""
        for seq in seqs:
            self._read_at.pop(seq, None)
            self._claims.release(seq)

    def pending_jobs(self, seqs: Iterable[int]) -> Iterator[ItemJob | None]:
        """Yield a job for each item that still has no outcome once it is claimed, and None while all are taken."""
        waiting = deque(seqs)
        while waiting:
            for seq in self.claimed(waiting):
                jobs = list(self.jobs_for([seq]))
                if not jobs:
                    self.release([seq])
                    self.finished += 1
                yield from jobs
            if waiting:
                time.sleep(_POLL_SECONDS)
                yield None

    def jobs_for(self, items: Iterable[int], log: ProvedLog | None = None) -> Iterator[ItemJob]:
        """Yield a job for each of these items that has no outcome."""
        log = log or self._writer.read()
        for dossier in log.dossiers(items):
            if dossier.trail.outcome is None:
                self._read_at[dossier.trail.seq] = log.size
                yield ItemJob(dossier)

    def owns(self, job: ItemJob) -> bool:
        return self._ended is None and job.trail.seq in self._read_at

    def conclude(self, commit: Commit, job: ItemJob) -> None:
        if self.owns(job):
            super().conclude(commit, job)

    def _check_other_writers(self, commit: Commit) -> None:
        """Give up each item that another process has written to, and note if the run has ended."""
        if commit.start <= self._seen:
            return
        was_ended, owned = self._ended, len(self._read_at)
        for row in commit.log.scan(self._seen):
            if row.run != self.run.seq or row.type in HARMLESS:
                continue
            if row.type == RunClosed.type:
                self._ended = "closed"
            elif row.type == RunAbandoned.type and self.run.seq in commit.log.abandonments:
                self._ended = "abandoned"
            elif row.item in self._read_at and row.seq >= self._read_at[row.item]:
                del self._read_at[row.item]
        is_stored_again = commit.next_seq > commit.start  # Its events were made before these could be known.
        if is_stored_again and (self._ended, len(self._read_at)) != (was_ended, owned):
            raise StoppedError("the connection was lost, and another process came first")

    def _renew_claims(self) -> None:
        self._claims.renew()


@contextmanager
def sharing(writer: Writer, run: Run, on_progress: OnProgress | None = None) -> Iterator[SharedSession]:
    """Give a session on a shared run, and end its claims afterwards."""
    refuse_changed_libraries(run)
    with closing(SharedSession(writer, run, on_progress)) as session:
        yield session
