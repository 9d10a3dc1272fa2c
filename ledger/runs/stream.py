"""A run whose items arrive one by one, and which one process holds from its opening to its close."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from functools import partial
from hashlib import sha256
from typing import Generic, NamedTuple, TypeVar

from ledger.core.dossier import Dossier, characters
from ledger.core.events.items import Citation
from ledger.errors import InputError, RefusedError, StoppedError
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_named
from ledger.runs.execute import working_on
from ledger.runs.item_job import ItemJob
from ledger.runs.opening import RunNaming, existing_run, open_run, register_rubrics
from ledger.runs.plan import Citer, PlannedItem, plan_stream
from ledger.runs.reuse import reusable
from ledger.runs.stream_thread import StreamSetup, StreamThread
from ledger.runs.takeover import Takeover
from ledger.writer.commit import pages_to_commit
from ledger.writer.writer import Writer
from ledger_scoring import ENGINES
from ledger_scoring.common.item import Item
from ledger_scoring.common.rubric import Rubric

T = TypeVar("T")


class _Arrival(NamedTuple):
    item: Item
    reuse: Sequence[str]


class _Promised(NamedTuple, Generic[T]):
    digest: bytes
    """Of the item that first came under an id."""
    future: Future[T]


class Stream(StreamThread[_Arrival, T]):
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
        self._promised: dict[str, _Promised[T]] = {}
        """By item id."""
        self._stays_open = False
        self._citers: dict[str, Citer | None] = {}
        """By the name of each run to reuse, what finds its replies, or None if they cannot be reused."""
        self._cited_at: int | None = None
        """The size of the log when the first of those runs was read."""
        self.name: str | None = None
        """The run's, once it is open."""
        self._thread.start()

    def __contains__(self, item: str) -> bool:
        return item in self._promised

    def submit(self, item: Item, reuse: Sequence[str] = ()) -> Future[T] | None:
        """Promise an item's result. An id that came before gets the first result, or None if its text differs.

        `reuse` names runs whose reply to this item is taken over if it can be. Once the run has stopped, an item that
        needs a call is still recorded, for `resume` to finish, and its future raises StoppedError.
        """
        digest = self._digest(item)
        with self._lock:
            if self._error:
                raise self._error
            if item.id not in self._promised:
                self._promised[item.id] = _Promised(digest, self._promise())
                self._put(_Arrival(item, reuse))
            promised = self._promised[item.id]
        if promised.digest == digest:
            return promised.future
        stop = self._stop_error()
        if stop:
            raise stop
        return None

    def _digest(self, item: Item) -> bytes:
        """Hash all that the rubric reads of an item."""
        terms = self._setup.rubric.terms
        texts = map(item.field, ("prompt", "response", *terms.fields))
        facts = self._engine.read_facts(terms, item)
        return sha256(ascii((*texts, item.messages, facts)).encode()).digest()

    def finish(self) -> None:
        """Wait for the items so far, and close the run unless one of them is left pending."""
        self._put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def leave_open(self) -> None:
        """Leave the run open, as one that may lack items must be."""
        self._stays_open = True
        self.interrupt()
        self._put(None)
        self._thread.join()

    def _stop_error(self) -> StoppedError | None:
        """Return the error that says why the run sends no more requests, or None if it still does."""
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
                self._unreported[seq] = [self._promised[arrival.item.id].future]
            seqs += submitted
        return seqs

    def _cite(
        self, log: ProvedLog, runs: Iterable[str], item: Item, rubric: Rubric
    ) -> tuple[Citation, Takeover] | None:
        """Return the citation of a reply to this item, from the first of these runs that has one."""
        for name in runs:
            citer = self._citer(log, name)
            citation = citer(item, rubric) if citer else None
            if citation:
                return citation
        return None

    def _citer(self, log: ProvedLog, name: str) -> Citer | None:
        if name not in self._citers:
            self._citers[name] = None
            self._cited_at = self._cited_at or log.size
            with suppress(InputError, RefusedError):  # The run is in another ledger, or has another judge.
                self._citers[name] = reusable(log, run_named(log, name), self._plan.judges, self._plan.engine)
        return self._citers[name]

    def _report(self, seqs: list[int]) -> None:
        log = self._writer.read()
        for dossier in log.dossiers(seqs):
            (future,) = self._unreported.pop(dossier.trail.seq)
            stop = self._stop_error()
            if stop and dossier.trail.outcome is None:
                future.set_exception(stop)
            else:
                future.set_result(self._describe(log, dossier))
