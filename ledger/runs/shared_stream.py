"""The items that one process adds to a shared run. `shared.py` has the rules that keep the processes apart."""

import atexit
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Generic, NamedTuple, TypeVar

from ledger.core.dossier import Dossier, characters
from ledger.errors import InputError, LedgerError
from ledger.judges.protocol import LiveJudge
from ledger.reading.proved import ProvedLog
from ledger.runs.item_job import ItemJob
from ledger.runs.shared import SharedRun, sharing
from ledger.runs.stream_thread import StreamSetup, StreamThread
from ledger.writer.commit import pages_to_commit
from ledger.writer.writer import Writer
from ledger_scoring.common.item import Item

T = TypeVar("T")

_SHARED_SECONDS = 60


class _Addition(NamedTuple, Generic[T]):
    item: Item
    future: Future[T]


class SharedStream(StreamThread[_Addition[T], T]):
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
