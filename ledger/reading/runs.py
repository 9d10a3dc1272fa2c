"""Finding runs and their items."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import is_name
from ledger.core.events.items import ItemSubmitted
from ledger.core.events.runs import RunClosed, RunOpened
from ledger.core.reader import Reader
from ledger.core.statistics import Statistics
from ledger.errors import DamagedError, InputError, RefusedError
from ledger.reading.proved import ProvedLog
from ledger_scoring.common.spec import nearest

_SMALL_RUN_EVENTS = 2048
"""A run within this many events is read whole before an id is called unknown. docs/threat-model.md gives the number."""
_NAMES_TO_SUGGEST = 20
_SEQ_LABEL = re.compile(r"#([0-9]{1,15})")
_NO_OUTCOME = "the run is closed, but this item has no outcome"


def all_runs(log: Reader) -> list[Run]:
    return list(each_run(log))


def each_run(log: Reader) -> Iterator[Run]:
    """Oldest first. A bundle of one run also holds the openings of the runs that it cites, which are not listed."""
    return (log.run(opened.seq) for opened in log.find(RunOpened) if log.scope.has_run(opened.seq))


def run_named(log: ProvedLog, name: str | None) -> Run:
    """With no name, the latest run that is neither a re-score nor a panel's member."""
    if name is None:
        wanted = (run for run in _newest_first(log) if not (run.is_member or _is_a_rescore(run)))
        run = next(wanted, None) or next(_newest_first(log), None)
    else:
        run = _with_the_name(log, name)
    if run:
        return run
    latest = [run.name for run in islice(_newest_first(log), _NAMES_TO_SUGGEST)]
    if not latest:
        raise InputError("the ledger has no run yet")
    raise InputError(f"no run is named {name!r}; {nearest(str(name), latest[::-1])}")


def _newest_first(log: ProvedLog) -> Iterator[Run]:
    return (log.run(row.seq) for row in log.index.newest_first(RunOpened.type) if log.scope.has_run(row.seq))


def _with_the_name(log: ProvedLog, name: str) -> Run | None:
    """An index finds a run at once. Only the whole list can show that there is none."""
    if not log.scope.is_bundle and is_name(name):
        from ledger.store.lookups import RUN_NAME

        for opened in log.look_up(RUN_NAME, name, RunOpened):
            return log.run(opened.seq)
    for opened in log.find(RunOpened, where=lambda event: event.data.name == name and log.scope.has_run(event.seq)):
        return log.run(opened.seq)
    return None


def refuse_abandoned(log: Reader, run: Run) -> None:
    """Raise RefusedError if the run is abandoned."""
    if run.seq in log.abandonments:
        raise RefusedError(f"run {run.name} is abandoned. `ledger decisions --run {run.name}` says why")


def _is_a_rescore(run: Run) -> bool:
    return any(each.opened.data.rescores is not None for each in (run, *run.members))


def run_statistics(log: ProvedLog, run: Run) -> Statistics:
    """From the one event that closed the run, or else from its items."""
    closed = log.closing(run)
    attached = log.attachment(closed) if closed else None
    if closed and attached:
        try:
            return Statistics.decode(attached.content)
        except ValueError as error:
            raise DamagedError("attachments", closed.seq, str(error)) from None
    statistics = Statistics()
    for dossier in RunItems(log, run):
        statistics.add(dossier.trail, dossier.reviewed)
    return statistics


class RunItems:
    """A run's items, found by reading the log itself, so that no edit to an index or a projection can hide one."""

    def __init__(self, log: ProvedLog, run: Run) -> None:
        self._log, self.run = log, run
        self._stop = log.abandonments.get(run.seq, log.size)
        """The seq at which the run ended, or the end of the log."""
        self.seqs = array("q")
        self._events = array("I")
        """How many events each item has, for `dossiers` to hold the index to."""
        self.closed = False
        latest, at = None, 0
        for row in log.scan(run.seq, self._stop):
            seq, name, of_run, item, _ = row
            if of_run != run.seq:
                continue
            if name == ItemSubmitted.type:
                self.seqs.append(seq)
                self._events.append(0)
            if item is not None:
                if item != latest:
                    latest, at = item, self._place(item, seq)
                self._events[at] += 1
            elif name == RunClosed.type:
                self.closed, self._stop = True, seq
                log.confirm_indexed([row])
                break
        if self.closed and run.opened.data.items not in (None, len(self.seqs)):
            raise DamagedError("sequence", run.seq, "the run does not have as many items as it announced")

    def _place(self, item: int, seq: int) -> int:
        at = bisect_left(self.seqs, item)
        if at == len(self.seqs) or self.seqs[at] != item:
            raise DamagedError("sequence", seq, f"item {item} was never submitted to this run")
        return at

    def __iter__(self) -> Iterator[Dossier]:
        return self.dossiers(self.seqs)

    def dossiers(self, seqs: Iterable[int]) -> Iterator[Dossier]:
        """Of some of the run's items, in the order given."""
        for dossier in self._log.dossiers(seqs):
            trail = dossier.trail
            if sum(event.seq < self._stop for event in trail.events) != self._events[self._place(trail.seq, trail.seq)]:
                raise DamagedError("chain", trail.seq, "an index leaves out events of this item")
            if self.closed and trail.outcome is None:
                raise DamagedError("sequence", trail.seq, _NO_OUTCOME)
            yield dossier


def item_named(log: ProvedLog, run: Run, label: str) -> Dossier:
    """`label` is an item's id or, as for an erased item, `#SEQ`."""
    found = [d for d in log.dossiers(log.store.lookups().items_named(label, log.size, run.seq)) if d.label == label]
    by_seq = _SEQ_LABEL.fullmatch(label)
    if not found and by_seq:
        origin = int(by_seq[1])
        candidates = log.dossiers(log.store.lookups().items_from(origin, log.size))
        found = [dossier for dossier in candidates if dossier.trail.origin == origin]
    for dossier in found:
        if dossier.run.seq == run.seq:
            require_outcome_if_closed(log, dossier)
            return dossier
    # Only a projection has said no, and a projection is not trusted. To read a large run for each typo is too slow.
    closed = log.closing(run)
    if (closed.seq if closed else log.size) - run.seq <= _SMALL_RUN_EVENTS:
        for dossier in RunItems(log, run):
            if dossier.label == label:
                raise DamagedError("projections", dossier.trail.seq, "the table items does not list this item")
    raise InputError(f"run {run.name} has no item {label!r}. `ledger scores {run.name}` lists them")


def require_outcome_if_closed(log: ProvedLog, dossier: Dossier) -> None:
    """Raise DamagedError if an index makes an item of a closed run look pending."""
    if dossier.trail.outcome is None and log.closing(dossier.run):
        raise DamagedError("sequence", dossier.trail.seq, _NO_OUTCOME)
