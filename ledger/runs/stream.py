"""A run whose items arrive one by one. A thread of its own does all the writing, and shares commits among them.

A `Stream` holds its run alone, from the opening to the close. A `SharedStream` adds to a run that others add to too.
"""

import atexit
import logging
import math
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from functools import partial
from hashlib import sha256
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

from ledger.core.dossier import Dossier, characters
from ledger.core.events.items import Citation
from ledger.core.events.runs import Versioned
from ledger.errors import InputError, LedgerError, RefusedError, StoppedError
from ledger.judges.protocol import LiveJudge
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_named
from ledger.runs.execute import score_offline, working_on
from ledger.runs.item_job import ItemJob
from ledger.runs.limits import Limits
from ledger.runs.live import LiveScoring
from ledger.runs.opening import RunNaming, existing_run, open_run, register_rubrics
from ledger.runs.plan import Citer, PlannedItem, plan_stream
from ledger.runs.reuse import reusable
from ledger.runs.session import Session
from ledger.runs.shared import SharedRun, sharing
from ledger.runs.takeover import Takeover
from ledger.writer.commit import pages_to_commit
from ledger.writer.writer import Writer
from ledger_scoring import ENGINES
from ledger_scoring.common.item import Item
from ledger_scoring.common.rubric import Rubric

A = TypeVar("A")
T = TypeVar("T")

_SHARED_SECONDS = 60


class StreamSetup(NamedTuple):
    rubric: Rubric
    judge: LiveJudge | None
    """None if the rubric needs none."""
    limits: Limits
    name: str | None
    benchmark: Versioned | None


class _StreamThread(ABC, Generic[A, T]):
    """Takes arrivals of type A from a queue, scores their items, and keeps a promise of type T for each."""

    _most_at_once = math.inf
    """How many arrivals are submitted together."""

    def __init__(
        self,
        setup: StreamSetup,
        open_writer: Callable[[], AbstractContextManager[Writer]],
        describe: Callable[[ProvedLog, Dossier], T],
    ) -> None:
        """`describe` makes what `submit` promises, from an item that is concluded or left pending."""
        self._setup, self._open_writer, self._describe = setup, open_writer, describe
        self._arrivals: SimpleQueue[A | None] = SimpleQueue()
        self._unreported: dict[int, list[Future[T]]] = {}
        """By the seq of each submitted item, the promises that wait for it."""
        self._unkept: set[Future[T]] = set()
        self._lock = threading.RLock()
        self._error: BaseException | None = None
        self._live: LiveScoring | None = None
        self._interrupted = self._has_ended = False
        self._thread = threading.Thread(target=self._work, name="ledger run", daemon=True)

    def interrupt(self) -> None:
        """Send no more requests, and give those in flight only a moment."""
        self._interrupted = True
        if self._live:
            self._live.interrupt()

    def _promise(self) -> Future[T]:
        """Make a promise, which a failure of the thread breaks. Call it under the lock."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()  # From here on, a caller that stops waiting cannot cancel it.
        self._unkept.add(future)
        future.add_done_callback(self._unkept.discard)
        return future

    def _put(self, arrival: A | None) -> None:
        self._arrivals.put(arrival)
        self._wake()

    def _wake(self) -> None:
        if self._live:
            self._live.wake()

    def _work(self) -> None:
        try:
            with self._open_writer() as self._writer:
                self._run()
        except BaseException as error:
            with self._lock:
                self._error = error
                for future in list(self._unkept):
                    future.set_exception(error)

    def _score(self, session: Session, judge: LiveJudge | None, taken_slots: Callable[[], int] = lambda: 0) -> None:
        """Score the arrivals until the last. With no judge, those that need one are left pending."""
        if judge:
            self._live = LiveScoring(session, judge, self._setup.limits, self._on_done, taken_slots)
            if self._interrupted:
                self._live.interrupt()
            self._live.run(self._feed())
        # What is left needs no call, or can get none.
        while self._unreported or not self._has_ended:
            seqs = list(self._unreported) or self._take()
            jobs = session.jobs_for(seqs, self._writer.read())
            score_offline(session, (job for job in jobs if not job.needs_request), None)
            self._report(seqs)

    def _take(self) -> list[int]:
        """Wait for an arrival, and submit it with others that are there. Return the items to score."""
        taken = [self._arrivals.get()]
        while len(taken) < self._most_at_once and not self._arrivals.empty():
            taken.append(self._arrivals.get())
        self._has_ended = self._has_ended or None in taken
        return self._submit([arrival for arrival in taken if arrival is not None])

    def _on_done(self, jobs: list[ItemJob]) -> None:
        if jobs:
            self._report([job.trail.seq for job in jobs])

    @abstractmethod
    def _run(self) -> None:
        """Begin a session on the run, and call `_score`."""

    @abstractmethod
    def _feed(self) -> Iterator[ItemJob | None]:
        """Yield the items for the judge, and None while there are none."""

    @abstractmethod
    def _submit(self, arrivals: list[A]) -> list[int]:
        """Commit the arrivals' items, list them in `_unreported`, and return them."""

    @abstractmethod
    def _report(self, seqs: list[int]) -> None:
        """Keep the promises for these items, and take them out of `_unreported`."""


class _Arrival(NamedTuple):
    item: Item
    reuse: Sequence[str]


class Stream(_StreamThread[_Arrival, T]):
    """Opens a new run, and holds it until `finish` or `leave_open`."""

    def __init__(
        self,
        setup: StreamSetup,
        open_writer: Callable[[], AbstractContextManager[Writer]],
        describe: Callable[[ProvedLog, Dossier], T],
    ) -> None:
        super().__init__(setup, open_writer, describe)
        self._plan = plan_stream(setup.rubric, setup.judge, setup.benchmark)
        self._engine = ENGINES[self._plan.engine]
        self._promised: dict[str, tuple[bytes, Future[T]]] = {}
        self._stays_open = False
        self._citers: dict[str, Citer | None] = {}
        self._cited_at: int | None = None
        self.name: str | None = None
        """The run's, once it is open."""
        self._thread.start()

    def __contains__(self, item: str) -> bool:
        return item in self._promised

    def submit(self, item: Item, reuse: Sequence[str] = ()) -> Future[T] | None:
        """An id has one item: the same text again gets the first one's result, and another text gets None.

        `reuse` names runs whose reply to this item is taken over if it can be. Once the run has stopped, an item that
        needs a call is still recorded, for `resume` to finish, and its future raises StoppedError.
        """
        texts = map(item.field, ("prompt", "response", *self._setup.rubric.terms.fields))
        digest = sha256(
            ascii((*texts, item.messages, self._engine.read_facts(self._setup.rubric.terms, item))).encode()
        ).digest()
        with self._lock:
            if self._error:
                raise self._error
            if item.id not in self._promised:
                self._promised[item.id] = digest, self._promise()
                self._put(_Arrival(item, reuse))
            first, future = self._promised[item.id]
        if first != digest and (stop := self._stop()):
            raise stop
        return future if first == digest else None

    def finish(self) -> None:
        """Waits for the items so far, and closes the run unless one of them is left pending."""
        self._put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def leave_open(self) -> None:
        """Leaves the run open, as one that may lack items must be."""
        self._stays_open = True
        self.interrupt()
        self._put(None)
        self._thread.join()

    def _stop(self) -> StoppedError | None:
        if not (self._live and self._live.stopped):
            return None
        return StoppedError(
            f"run {self.name} stopped: {self._live.stopped}. `ledger resume {self.name}` finishes the items that it has"
        )

    def _run(self) -> None:
        plan, name = self._plan, self._setup.name
        with self._writer.commit() as commit:
            existing_run(commit.log, plan, RunNaming(name))  # There is none, but it refuses a taken name.
            self._rubrics = register_rubrics(commit, plan)
            seq = open_run(commit, plan, self._rubrics, name)
        run = self._writer.read().run(seq)
        self.name = run.name
        with working_on(self._writer, run) as self._session:
            self._score(self._session, self._setup.judge)
            if not self._stays_open:
                self._session.close_if_finished()

    def _feed(self) -> Iterator[ItemJob | None]:
        while not self._has_ended:
            if self._arrivals.empty():
                yield None
            else:
                yield from self._session.jobs_for(self._take(), self._writer.read())

    def _submit(self, arrivals: list[_Arrival]) -> list[int]:
        log, seqs = self._writer.read(), []
        for page in pages_to_commit(arrivals, lambda arrival: characters(arrival.item)):
            entries = [
                PlannedItem.of(self._engine, item, self._setup.rubric, partial(self._cite, log, reuse))
                for item, reuse in page
            ]
            submitted = self._session.submit(entries, self._rubrics, self._cited_at or log.size)
            for seq, arrival in zip(submitted, page, strict=True):
                _, future = self._promised[arrival.item.id]
                self._unreported[seq] = [future]
            seqs += submitted
        return seqs

    def _cite(
        self, log: ProvedLog, runs: Iterable[str], item: Item, rubric: Rubric
    ) -> tuple[Citation, Takeover] | None:
        for name in runs:
            if name not in self._citers:
                self._citers[name], self._cited_at = None, self._cited_at or log.size
                with suppress(InputError, RefusedError):  # The run is in another ledger, or has another judge.
                    self._citers[name] = reusable(log, run_named(log, name), self._plan.judges, self._plan.engine)
            if (citer := self._citers[name]) and (citation := citer(item, rubric)):
                return citation
        return None

    def _report(self, seqs: list[int]) -> None:
        log = self._writer.read()
        for dossier in log.dossiers(seqs):
            (future,) = self._unreported.pop(dossier.trail.seq)
            if dossier.trail.outcome is None and (stop := self._stop()):
                future.set_exception(stop)
            else:
                future.set_result(self._describe(log, dossier))


class _Addition(NamedTuple, Generic[T]):
    item: Item
    future: Future[T]


class SharedStream(_StreamThread[_Addition[T], T]):
    """Adds items to a shared run for a minute, or until the judge cannot be used. Its owner then starts another.

    So its memory is bounded, the witnesses hear of its commits, and a judge that was down is tried again. It prepares
    its judge on its own thread, and sends requests only in the slots that the earlier streams leave free.
    """

    _most_at_once = 64  # Each is claimed as it is submitted, and a claim may be an open file.

    def __init__(
        self,
        setup: StreamSetup,
        open_writer: Callable[[], AbstractContextManager[Writer]],
        describe: Callable[[ProvedLog, Dossier], T],
        run: SharedRun,
        earlier: Sequence["SharedStream[T]"],
    ) -> None:
        super().__init__(setup, open_writer, describe)
        self._shared_run, self._earlier = run, earlier
        for stream in earlier:
            for future in list(stream._unkept):
                future.add_done_callback(lambda _: self._wake())
        self._judge_problem: str | None = None
        """Why the judge could not be prepared, if it could not."""
        self._takes_items = True
        self._timer = threading.Timer(_SHARED_SECONDS, self.end)
        self._timer.daemon = True

    def start_with(self, item: Item) -> Future[T]:
        """Submit the first item, and start the thread."""
        future = self._promise()
        self._put(_Addition(item, future))
        atexit.register(self._stop_at_exit)
        self._timer.start()
        self._thread.start()
        return future

    def submit(self, item: Item) -> Future[T] | None:
        """Promise an item's result, or return None if this stream takes no more items."""
        with self._lock:
            if self._error or (self._live and self._live.stopped):
                self.end()
            if not self._takes_items:
                return None
            future = self._promise()
            self._put(_Addition(item, future))
            return future

    def end(self) -> None:
        """Take no more items. The thread ends once it is done with those that it has."""
        with self._lock:
            if self._takes_items:
                self._takes_items = False
                self._put(None)

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def join(self) -> None:
        """Wait for the thread to end."""
        self._thread.join()

    def _stop_at_exit(self) -> None:
        """Record the replies that arrive within a moment, and tell the witnesses."""
        if self.is_alive:  # It is not in a forked child.
            self.interrupt()
            self.end()
            self.join()

    def _work(self) -> None:
        super()._work()
        self._earlier = ()  # Or each stream would keep all those before it in memory.
        self._timer.cancel()
        atexit.unregister(self._stop_at_exit)

    def _run(self) -> None:
        judge = self._prepared_judge()
        with sharing(self._writer, self._shared_run.read(self._writer.read())) as self._session:
            self._score(self._session, judge, self._slots_of_earlier_streams)

    def _prepared_judge(self) -> LiveJudge | None:
        """Return the judge, ready to be called. If that fails, as a sign-in may for a while, end the stream."""
        try:
            if self._setup.judge:
                self._setup.judge.prepare()
        except InputError as error:
            self._judge_problem = str(error)
            self.end()
            return None
        return self._setup.judge

    def _slots_of_earlier_streams(self) -> int:
        """Count no item that waits for a claim: this stream may hold that claim, and would wait for itself."""
        return sum(stream._live.wanted_slots for stream in self._earlier if stream._live and stream._unkept)

    def _feed(self) -> Iterator[ItemJob | None]:
        unclaimed: deque[int] = deque()
        while unclaimed or not self._has_ended:
            if self._arrivals.empty():
                yield None  # An arrival wakes the loop. Items that others hold are tried again on each of its turns.
            if not self._arrivals.empty():
                unclaimed += self._take()
            for seq in self._session.claimed(unclaimed):
                jobs = list(self._session.jobs_for([seq]))
                if not jobs:
                    self._report([seq])
                yield from jobs

    def _submit(self, arrivals: list[_Addition[T]]) -> list[int]:
        seqs = []
        for page in pages_to_commit(arrivals, lambda arrival: characters(arrival.item)):
            results = self._session.submit_new([item for item, _ in page], self._shared_run.rubric)
            for result, (_, future) in zip(results, page, strict=True):
                if isinstance(result, LedgerError):
                    future.set_exception(result)
                elif result in self._unreported:
                    self._unreported[result].append(future)
                else:
                    self._unreported[result] = [future]
                    seqs.append(result)
        return seqs

    def _report(self, seqs: list[int]) -> None:
        if not seqs:
            return
        log = self._writer.read()
        dossiers = list(log.dossiers(seqs))
        results = [self._describe(log, dossier) for dossier in dossiers]
        is_abandoned = self._session.run.seq in log.abandonments
        self._session.release(seqs)
        # A caller may fork as soon as it has its result, so nothing from here on takes a lock on the ledger.
        for dossier, result in zip(dossiers, results, strict=True):
            if dossier.trail.outcome is None:
                self._warn_of_pending(dossier, is_abandoned=is_abandoned)
            for future in self._unreported.pop(dossier.trail.seq):
                future.set_result(result)

    def _warn_of_pending(self, dossier: Dossier, *, is_abandoned: bool) -> None:
        why = self._judge_problem or "the provider refused it"
        if is_abandoned:
            why = "the run is abandoned"
        elif self._live:
            why = self._live.stopped or self._live.last_failure or why
        logging.getLogger("ledger").warning(
            "Item #%d of run %s is pending: %s", dossier.trail.seq, dossier.run.name, why
        )
