"""Reads that are whole by nature, such as a verification. They run in the background, one at a time, when asked for.

A result is kept with the checkpoint that it was read at, and is shown only while the log extends that checkpoint. One
that may hold items' text also goes at the next erasure or fork. Every visit checks that, and so does the idle worker.
"""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field

from ledger.api import Ledger
from ledger.core.dossier import Run
from ledger.core.events.governance import ErasureOpened, OverrideDropped, ScoreOverridden
from ledger.core.events.identity import LedgerForked
from ledger.core.events.people import DecisionConfirmed
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.report import Verification
from ledger.errors import DamagedError, LedgerError, RefusedError, StorageError
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.web.problems import Problem
from ledger.web.verifier import Failure, Verifier
from ledger.writer.commit import now

T = TypeVar("T")

SMALL = 10_000
"""Events. A task of no more than these is done within the request."""
KEPT = 8
SWEEP_SECONDS = 5.0
VERIFICATION = "verification"


def extent(log: ProvedLog, run: Run) -> int:
    """Return how many events a whole read of the run goes through. For an open run, that is all the rest of the log."""
    if log.scope.kind == "subject":
        return 0  # Nearly all of them are left out.
    closed = log.closing(run)
    return (closed.seq if closed else log.size) - run.seq


def may_keep(log: ProvedLog, read_at: Checkpoint) -> bool:
    """Tell whether what was read at a checkpoint may still be used: the log extends it, with no erasure or fork."""
    if read_at.root == log.checkpoint.root:
        return True
    if log.tree.root_at(read_at.size) != read_at.root:
        return False
    return not any(log.find(ErasureOpened, LedgerForked, start=read_at.size))


class JobProgress(Result):
    """How far a whole read has come. A POST to the same address starts it."""

    state: Literal["unasked", "waiting", "running", "done", "failed"]
    at: str | None = Field(None, description="When it came to this state; null if it was done within this request.")
    size: int | None = Field(None, description="The size of the checkpoint that its result reaches.")
    stale: bool = Field(False, description="Whether the log has grown since, in a way that could change the result.")
    problem: Problem | None = Field(None, description="Why it failed.")


@dataclass(frozen=True)
class Task(Generic[T]):
    key: Hashable
    events: float
    """Roughly how many it decodes."""
    work: "Callable[[Visit], T]"
    settled: bool = False
    """Whether no later event, other than an erasure, can change its result."""
    counts_overrides: bool = False
    """Whether a later override, or the drop of one, changes even a settled result."""
    repeatable: bool = False
    """Whether asking again is of use while the log is as it was."""
    outlives_erasure: bool = False
    """Only for a result that has no item's text."""


@dataclass(frozen=True, eq=False)
class Job:
    task: Task[Any]
    progress: JobProgress
    checkpoint: Checkpoint | None = None
    result: Any = None

    @property
    def is_over(self) -> bool:
        return self.progress.state in ("done", "failed")

    @property
    def found_faults(self) -> bool:
        return isinstance(self.result, Verification) and bool(self.result.faults)

    def is_stale(self, log: ProvedLog) -> bool:
        """Tell whether the log has grown in a way that could change the result."""
        if self.checkpoint is None or self.checkpoint.size >= log.size:
            return False
        if not self.task.settled:
            return True
        return self.task.counts_overrides and _overrides_changed(log, self.checkpoint.size)

    def holds(self, log: ProvedLog | None) -> bool:
        """Tell whether the result may still be shown. `log` is None if the ledger cannot be opened."""
        if log is None or self.checkpoint is None:
            return log is None and self.checkpoint is None
        if self.task.outlives_erasure:
            return log.tree.root_at(self.checkpoint.size) == self.checkpoint.root
        return may_keep(log, self.checkpoint)


def _overrides_changed(log: ProvedLog, start: int) -> bool:
    if log.items_with(ScoreOverridden, DecisionConfirmed, runs=range(log.size), start=start):
        return True
    return any(log.find(OverrideDropped, start=start))


@dataclass(frozen=True)
class Visit:
    """The ledger as one request sees it."""

    opened: ProvedLog | LedgerError
    jobs: Mapping[Hashable, Job]
    start: Callable[[Task[Any]], JobProgress] | None
    """None unless the request is one that may start work."""
    failure: Failure | None
    """The failed verification that stands."""
    is_bundle: bool

    @property
    def log_if_open(self) -> ProvedLog | None:
        return self.opened if isinstance(self.opened, ProvedLog) else None

    def problem(self, error: Exception) -> Problem:
        """Describe an error, with the run and the item of any fault."""
        return Problem.of(error, self.log_if_open, in_bundle=self.is_bundle)

    @property
    def log(self) -> ProvedLog:
        """Raises what kept the ledger from opening. Only a verification can do without it."""
        if isinstance(self.opened, LedgerError):
            raise self.opened
        return self.opened

    def read(self, task: Task[T]) -> tuple[JobProgress, T | None]:
        """Do a small task at once. Of a large one, return what is kept, or start it if this request may."""
        if task.events <= SMALL:
            return JobProgress(state="done", size=self.log.size), task.work(self)
        progress, result = self._kept(task.key)
        if progress.state in ("waiting", "running"):  # It may end at any moment, and must not then start again.
            return progress, None
        if self.start and (progress.state != "done" or progress.stale or task.repeatable):
            return self.start(task), None
        return progress, result

    def _kept(self, key: Hashable) -> tuple[JobProgress, Any]:
        job = self.jobs.get(key)
        if job is None:
            return JobProgress(state="unasked"), None
        stale = isinstance(self.opened, ProvedLog) and job.is_stale(self.opened)
        return job.progress.model_copy(update={"stale": stale}), job.result


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._connector = ledger.connector
        self.verifier = Verifier(ledger)
        self._jobs: dict[Hashable, Job] = {}
        self._lock = threading.Lock()
        self._queue: SimpleQueue[Task[Any] | None] = SimpleQueue()

    @contextmanager
    def visit(self, *, may_start: bool = False) -> Iterator[Visit]:
        with self._lock:  # Before the log is opened, so that no result is newer than the log that it is held to.
            jobs = dict(self._jobs)
        failure, is_bundle = None, False
        with ExitStack() as stack:
            try:
                failure = self.verifier.failure()
                is_bundle = self._connector.address.file_that_is_no_database() is not None
                log = stack.enter_context(self._connector.log())
                jobs = self._keep(jobs, lambda job: job.holds(log))
                opened: ProvedLog | LedgerError = log
            except LedgerError as error:
                # An outage says nothing against a result, and no error takes a fault back. Those wait, unseen.
                if not isinstance(error, StorageError):
                    self._keep(jobs, lambda job: job.holds(None) or job.found_faults)
                opened, jobs = error, {key: job for key, job in jobs.items() if job.holds(None)}
            try:
                yield Visit(opened, jobs, self._start if may_start else None, failure, is_bundle)
            except DamagedError:
                # Damage moves no checkpoint, so this is the only sign that an earlier all-clear is out of date.
                self._keep(jobs, lambda job: job.found_faults or job.progress.state == "failed")
                raise

    def _keep(self, jobs: Mapping[Hashable, Job], wanted: Callable[[Job], bool]) -> dict[Hashable, Job]:
        kept = {key: job for key, job in jobs.items() if not job.is_over or wanted(job)}
        with self._lock:
            for key in jobs.keys() - kept.keys():
                if self._jobs.get(key) is jobs[key]:
                    del self._jobs[key]
        return kept

    def _start(self, task: Task[Any]) -> JobProgress:
        with self._lock:
            job = self._jobs.get(task.key)
            if job and not job.is_over:
                return job.progress
            self._jobs.pop(task.key, None)
            if len(self._jobs) >= KEPT:
                spare = [key for key, kept in self._jobs.items() if kept.is_over and key != VERIFICATION]
                if not spare:
                    raise RefusedError("too many reads are waiting already. Ask again when one of them is done")
                del self._jobs[spare[0]]
            self._jobs[task.key] = job = Job(task, JobProgress(state="waiting", at=now()))
        self._queue.put(task)
        return job.progress

    @contextmanager
    def working(self) -> Iterator[None]:
        """The worker only reads, so nothing is lost if the process ends in the middle of a task."""
        threading.Thread(target=self._work, name="whole reads", daemon=True).start()
        try:
            yield
        finally:
            self._queue.put(None)

    def _work(self) -> None:
        while True:
            try:
                task = self._queue.get(timeout=SWEEP_SECONDS)
                if task is None:
                    return
                self._set(Job(task, JobProgress(state="running", at=now())))
                self._set(self._do(task))
            except Empty:
                if self._jobs:
                    with suppress(Exception), self.visit():  # The next request reports whatever is wrong.
                        pass

    def _set(self, job: Job) -> None:
        with self._lock:
            self._jobs[job.task.key] = job

    def _do(self, task: Task[Any]) -> Job:
        checkpoint, problem = None, None
        try:
            with self.visit() as visit:
                checkpoint = visit.opened.checkpoint if isinstance(visit.opened, ProvedLog) else None
                try:
                    result = task.work(visit)
                except DamagedError as error:
                    problem = visit.problem(error)  # While the log is open, to name the run and the item.
                    raise
        except Exception as error:
            if not isinstance(error, LedgerError):
                logging.getLogger(__name__).exception("A whole read failed")
            failed = JobProgress(state="failed", at=now(), problem=problem or Problem.of(error))
            return Job(replace(task, settled=True, counts_overrides=False), failed, checkpoint)
        size = checkpoint.size if checkpoint else None
        return Job(task, JobProgress(state="done", at=now(), size=size), checkpoint, result)
