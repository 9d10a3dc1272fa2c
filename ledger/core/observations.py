"""What a verification has seen so far. Faults are only ever added.

The parts of a verification can run anywhere. Merged in order, they give the same result however the log was cut.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.base import Event
from ledger.core.events.governance import HoldReleased
from ledger.core.events.runs import RubricRegistered, RunAbandoned, RunClosed, RunOpened
from ledger.core.reader import Reader
from ledger.core.statistics import Statistics
from ledger.errors import CheckName, DamagedError, Fault, UnverifiableError
from ledger.result import Result

CheckStatus = Literal["passed", "failed", "skipped"]
ALL_CHECKS: tuple[CheckName, ...] = get_args(CheckName)

LISTED = 200
"""How many faults of each check are kept. One edit can break a million items, and the first say as much as all."""

_NEVER = 2**63


class BackdatedEvent(Result):
    """An event whose time is earlier than that of the event before it."""

    seq: int
    at: str
    previous_at: str


class Cosignature(Result):
    """A witness's valid cosignature."""

    witness: str = Field(description="The name in its key.")
    key: str = Field(description="Its verifier key.")
    size: int = Field(description="The size of the checkpoint.")
    time: int = Field(description="When it cosigned, as a POSIX time, by its own clock.")


@dataclass
class RunObservations:
    """What the rules for a whole run need to know of its items."""

    statistics: Statistics = field(default_factory=Statistics)
    last_submitted: int = -1
    first_request: int = _NEVER
    last_outcome: int = -1
    first_pending: int = _NEVER
    first_cited: int = _NEVER
    last_cited: int = -1
    cites_in_order: bool = True
    takes_over_replies: bool = False
    unreadable: int = 0
    """Items that the statistics lack, since their events are damaged or of an unknown version."""
    closed: Event[RunClosed] | None = None
    """It is set once all the parts are merged."""

    @property
    def has_pending(self) -> bool:
        return self.first_pending != _NEVER

    def add(self, dossier: Dossier) -> None:
        trail = dossier.trail
        self.statistics.add(trail, dossier.reviewed)
        self.last_submitted = trail.seq
        if trail.calls and trail.calls[0].request.seq < self.first_request:
            self.first_request = trail.calls[0].request.seq
        if trail.outcome is None:
            self.first_pending = min(self.first_pending, trail.seq)
        elif trail.outcome.seq > self.last_outcome:
            self.last_outcome = trail.outcome.seq
        cites = trail.submitted.data.cites
        if cites:
            self._add_cited(cites.item, cites.item)
            self.takes_over_replies |= cites.judged is not None

    def merge(self, later: "RunObservations") -> None:
        self.statistics.merge(later.statistics)
        self.last_submitted = max(self.last_submitted, later.last_submitted)
        self.first_request = min(self.first_request, later.first_request)
        self.first_pending = min(self.first_pending, later.first_pending)
        self.last_outcome = max(self.last_outcome, later.last_outcome)
        self.takes_over_replies |= later.takes_over_replies
        self.unreadable += later.unreadable
        self.cites_in_order &= later.cites_in_order
        self._add_cited(later.first_cited, later.last_cited)

    def _add_cited(self, first: int, last: int) -> None:
        self.cites_in_order &= first > self.last_cited
        self.first_cited, self.last_cited = min(self.first_cited, first), max(self.last_cited, last)


class Observations:
    def __init__(self) -> None:
        self._faults: defaultdict[CheckName, set[Fault]] = defaultdict(set)
        self._skipped: set[CheckName] = set()
        self.unverified: set[str] = set()
        """What could not be checked, and why. Any entry keeps the result from being ok."""
        self.counts = Counter[str]()
        self.runs: defaultdict[int, RunObservations] = defaultdict(RunObservations)
        self.erased = Counter[int]()
        """How many texts each erasure took, by the seq of its `erasure.opened` event."""
        self.backdated: list[BackdatedEvent] = []
        """The first few. `counts` has how many there are."""
        self.cosignatures: list[Cosignature] = []

    def status(self, check: CheckName) -> CheckStatus:
        """A check has passed only if it found no fault, and nothing kept it from looking at all that is in scope."""
        if self._faults[check]:
            return "failed"
        return "skipped" if check in self._skipped else "passed"

    def faults(self, *checks: CheckName) -> list[Fault]:
        """Return the first faults of these checks, or of all, in order."""
        listed = []
        for check in checks or ALL_CHECKS:
            listed += sorted(self._faults[check], key=lambda fault: (fault.seq or 0, fault.message))[:LISTED]
        return listed

    def add_faults(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            self._faults[fault.check].add(fault)
            if len(self._faults[fault.check]) > 2 * LISTED:
                self._faults[fault.check] = set(self.faults(fault.check))

    def skip(self, *checks: CheckName) -> None:
        self._skipped.update(checks)

    def record(self, error: DamagedError | UnverifiableError, *prevented: CheckName) -> None:
        """Record an error as a fault or as unverified, and skip the checks that it kept from finishing."""
        self.skip(*prevented)
        if isinstance(error, DamagedError):
            self.add_faults([error.fault])
        elif len(self.unverified) < LISTED:
            self.unverified.add(str(error))

    @contextmanager
    def catching(self, *, skips: Iterable[CheckName] = ()) -> Iterator[None]:
        """Record the block's error, if it has one, and go on after it. The checks in `skips` then count as skipped."""
        try:
            yield
        except (DamagedError, UnverifiableError) as error:
            self.record(error, *skips)

    def add_backdated(self, event: BackdatedEvent) -> None:
        self.counts["backdated"] += 1
        if len(self.backdated) < LISTED:
            self.backdated.append(event)

    def add_item(self, dossier: Dossier) -> None:
        trail = dossier.trail
        self.runs[trail.run].add(dossier)
        if trail.score and dossier.run.recorded and (dossier.panel or dossier.judging.trail.calls):
            self.counts["recorded"] += 1
        if trail.override:
            self.counts["overridden"] += 1
        if trail.erased:
            self.counts["erased"] += 1
        if trail.erasure and trail.origin == trail.seq:
            self.erased[trail.erasure.data.erasure] += 1

    def add_unreadable_item(self, error: DamagedError | UnverifiableError, run: int | None) -> None:
        """Record why no rule could be applied to an item. `run` is None if its events have no submission."""
        self.record(error, "sequence", "attachments", "recompute", "authority", "projections")
        self.counts["unreadable"] += 1
        if run is not None:
            self.runs[run].unreadable += 1

    def merge(self, later: "Observations") -> None:
        self.add_faults(later.faults())
        self.skip(*later._skipped)
        self.unverified |= later.unverified
        self.counts.update(later.counts)
        self.erased.update(later.erased)
        self.backdated = [*self.backdated, *later.backdated][:LISTED]
        for run, items in later.runs.items():
            self.runs[run].merge(items)


class LogSoFar:
    """What came before an event that belongs to no item, for the rules about that event."""

    def __init__(self, reader: Reader, seen: Observations) -> None:
        self.reader, self.seen = reader, seen
        self.runs: dict[int, Event[RunOpened]] = {}
        self.run_names: set[str] = set()
        self.closings: dict[int | None, Event[RunClosed]] = {}
        self.rubrics: defaultdict[tuple[str, str], list[Event[RubricRegistered]]] = defaultdict(list)
        """By id and version."""
        self.abandoned_runs: set[int | None] = set()
        self.released_holds: set[int] = set()
        self.unreadable_runs: set[int | None] = set()
        """The runs with an event that could not be read, which may be their close."""

    def add(self, event: Event[Any]) -> None:
        data = event.data
        if isinstance(data, RunOpened) and event.run == event.seq:
            self.runs[event.seq] = event
            self.run_names.add(data.name)
        elif isinstance(data, RubricRegistered):
            self.rubrics[data.id, data.version].append(event)
        elif isinstance(data, RunClosed):
            self.closings.setdefault(event.run, event)
        elif isinstance(data, RunAbandoned) and self.reader.has_effect(event):
            self.abandoned_runs.add(event.run)
        elif isinstance(data, HoldReleased) and self.reader.has_effect(event):
            self.released_holds.add(data.hold)
