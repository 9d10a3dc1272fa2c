"""Scoring items that arrive one by one. A thread of its own does all the writing, and shares commits among them.

A caller puts an item in a queue, and gets a future. The thread submits the item, has it judged, and sets the future.
`Stream` does so for a run that it holds alone, and `SharedStream` for one that other processes add to too.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

from ledger.core.dossier import Dossier
from ledger.core.events.runs import Versioned
from ledger.judges.protocol import LiveJudge
from ledger.reading.proved import ProvedLog
from ledger.runs.execute import score_offline
from ledger.runs.item_job import ItemJob
from ledger.runs.limits import Limits
from ledger.runs.live import LiveScoring
from ledger.runs.session import Session
from ledger.writer.writer import Writer
from ledger_scoring.common.rubric import Rubric

A = TypeVar("A")
T = TypeVar("T")


class StreamSetup(NamedTuple):
    rubric: Rubric
    judge: LiveJudge | None
    """None if the rubric needs none."""
    limits: Limits
    name: str | None
    benchmark: Versioned | None


class StreamThread(ABC, Generic[A, T]):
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
        """None marks the end."""
        self._unreported: dict[int, list[Future[T]]] = {}
        """By the seq of each submitted item, the promises that wait for it."""
        self._unkept: set[Future[T]] = set()
        """Every promise that is still open, whether or not its item is submitted yet."""
        self._lock = threading.RLock()
        self._error: BaseException | None = None
        self._live: LiveScoring | None = None
        self._interrupted = False
        self._has_ended = False
        """Whether the thread has taken the end from the queue."""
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
        """Do the thread's work. An error breaks every open promise, and is kept for later callers."""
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
