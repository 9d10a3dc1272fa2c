"""The catalogs that the viewer keeps, and the thread that loads them before they are asked for.

A catalog holds items' text. So it is kept only while the log extends its checkpoint with no erasure and no fork. Every
request checks that, and so does the idle thread.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from ledger.core.dossier import Run
from ledger.core.log.checkpoint import Checkpoint
from ledger.errors import LedgerError
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_named
from ledger.web import jobs
from ledger.web.finding.catalog import Catalog
from ledger.web.finding.query import ItemQuery
from ledger.web.jobs import Visit, extent, may_keep
from ledger.web.problems import NotFoundError

MOST_BYTES = 512 << 20
"""For all catalogs together. Those that were used longest ago go first."""
MOST_RUNS = 16
THREAD_NAME = "catalogs"


class _Kept(NamedTuple):
    catalog: Catalog
    lock: threading.Lock


class Catalogs:
    def __init__(self, visit: Callable[[], AbstractContextManager[Visit]]) -> None:
        self._visit = visit
        self._kept: dict[int, _Kept] = {}
        self._requests = 0
        self._changed = threading.Condition()
        """Guards both of the above."""
        self._to_warm: SimpleQueue[int | None] = SimpleQueue()
        self._is_stopping = False

    @contextmanager
    def open(self, log: ProvedLog, run: Run) -> Iterator[tuple[ProvedLog, Catalog]]:
        """Give a run's catalog, and the log to use it with: this one, unless another request has seen a newer one."""
        with self._changed:
            kept = self._kept.pop(run.seq, None) or _Kept(Catalog(run, MOST_BYTES), threading.Lock())
            self._kept[run.seq] = kept
        with kept.lock:
            catalog = kept.catalog
            log = _reaching(log, catalog.checkpoint)
            if not self._is_kept(kept) or (catalog.checkpoint and not may_keep(log, catalog.checkpoint)):
                self._drop(kept)
                catalog = Catalog(run, MOST_BYTES)
            try:
                catalog.extend(log)
                yield log, catalog
            except NotFoundError:
                raise
            except BaseException:  # It may be half loaded, or loaded from rows that will be repaired.
                self._drop(kept)
                raise
        self._trim()

    def undecided_splits(self, log: ProvedLog, run: Run) -> list[int]:
        """Return the items on which a run's panel split and that nobody has decided, for the caller to prove.

        An erased item cannot be decided, and is left out. So is one whose decision awaits a second reviewer.
        """
        with self.open(log, run) as (newest, catalog):
            items = map(catalog.facts, catalog.find(newest, ItemQuery(split=True)).later)
            return [
                item.seq
                for item in items
                if item.seq < log.size and item.id is not None and set(item.review) <= {"open"}
            ]

    @contextmanager
    def serving(self, visit: Visit) -> Iterator[None]:
        """Wrap a request. Drop the catalogs that are out of date, and pause the background thread."""
        self._sweep(visit)
        with self._changed:
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._requests -= 1
                self._changed.notify_all()

    def _sweep(self, visit: Visit) -> None:
        with self._changed:
            all_kept = list(self._kept.values())
        for kept in all_kept:
            checkpoint, holds = kept.catalog.checkpoint, False
            with suppress(LedgerError):  # The request reports it.
                holds = checkpoint is None or may_keep(_reaching(visit.log, checkpoint), checkpoint)
            if not holds:
                self._drop(kept)

    def _is_kept(self, kept: _Kept) -> bool:
        return self._kept.get(kept.catalog.run.seq) is kept

    def _drop(self, kept: _Kept) -> None:
        with self._changed:
            if self._is_kept(kept):
                del self._kept[kept.catalog.run.seq]

    def _trim(self) -> None:
        with self._changed:
            while len(self._kept) > 1:
                held = sum(kept.catalog.bytes_held for kept in self._kept.values())
                if held <= MOST_BYTES and len(self._kept) <= MOST_RUNS:
                    return
                del self._kept[next(iter(self._kept))]

    def warm(self, log: ProvedLog, run: Run) -> None:
        """Have a run's catalog loaded in the background, if the run is too large to load within a request."""
        if extent(log, run) > jobs.SMALL:
            self._to_warm.put(run.seq)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Run the background thread, which begins with the newest run."""
        self._is_stopping = False
        threading.Thread(target=self._work, name=THREAD_NAME, daemon=True).start()
        try:
            yield
        finally:
            self._is_stopping = True
            self._to_warm.put(None)

    def _work(self) -> None:
        self._in_a_visit(lambda visit: self.warm(visit.log, run_named(visit.log, None)))
        while True:
            try:
                seq = self._to_warm.get(timeout=jobs.SWEEP_SECONDS)
            except Empty:
                if self._kept:
                    self._in_a_visit(self._sweep)
                continue
            if seq is None:
                return
            self._in_a_visit(partial(self._load, seq))

    def _in_a_visit(self, step: Callable[[Visit], None]) -> None:
        """Take one step in the background. The visit must not outlive it, since it refers to results that hold text."""
        with suppress(Exception), self._visit() as visit:  # The next request reports whatever is wrong.
            step(visit)

    def _load(self, seq: int, visit: Visit) -> None:
        """Load all of a run's catalog, a page at a time and only between requests."""
        run, is_loading = visit.log.run(seq), True
        while is_loading and not self._is_stopping:
            with self._changed:
                self._changed.wait_for(lambda: self._requests == 0)
            with self.open(visit.log, run) as (log, catalog):
                is_loading = catalog.load_some(log)


def _reaching(log: ProvedLog, checkpoint: Checkpoint | None) -> ProvedLog:
    """Return the log, opened again if it is shorter than the checkpoint: it may have grown since it was opened."""
    if checkpoint and checkpoint.size > log.size:
        return ProvedLog(log.store, log.trust)
    return log
