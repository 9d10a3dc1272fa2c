"""The inbox: what waits for a reviewer, in every run."""

import threading
from collections.abc import Iterator
from typing import Annotated

from fastapi import Query, Request
from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import Reason
from ledger.core.events.base import Count
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.trail import APPEAL_TYPES, Appeal, Trail
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record
from ledger.reading.runs import all_runs, run_statistics
from ledger.result import Result
from ledger.web.finding.catalogs import Catalogs
from ledger.web.jobs import may_keep
from ledger.web.views.base import Finding, Parameters, Standing, View, Visiting

_PAGE = 25


class OpenItems:
    """The items with an open appeal or an unconfirmed decision. A settled item is read again only if it changes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._items: set[int] = set()
        self._read_at: Checkpoint | None = None

    def trails(self, log: ProvedLog) -> list[Trail]:
        with self._lock:
            known, start = set(), 0
            if self._read_at and may_keep(log, self._read_at):
                known, start = self._items, self._read_at.size
            candidates = known.union(log.items_with(*APPEAL_TYPES, runs=range(log.size), start=start))
            trails = log.trails(sorted(candidates)).values()
            waiting = [trail for trail in trails if not trail.erased and (trail.contested or trail.awaiting)]
            self._items, self._read_at = {trail.seq for trail in waiting}, log.checkpoint
        return waiting


class InboxEntry(Result):
    record: Record
    actor: str | None = Field(description="Who appealed, or made the decision that waits.")
    at: str | None
    reason: str | None


class InboxSection(Result):
    count: int
    entries: list[InboxEntry] = Field(description=f"{_PAGE} of them, those that have waited longest first.")


class InboxPage(Parameters):
    start: Count = Field(0, description="How many entries of each section to skip.")


class Inbox(View):
    appeals: InboxSection = Field(description="Open appeals that nobody has answered.")
    awaiting: InboxSection = Field(description="Overrides and refusals that wait for a second reviewer.")
    split: InboxSection = Field(description="Items on which a panel's members disagree, and nobody has decided.")
    next: int | None = Field(description="Give this as `start` for the next page.")


def inbox(visit: Visiting, catalogs: Finding, request: Request, page: Annotated[InboxPage, Query()]) -> Inbox:
    """What waits for a reviewer."""
    log, shown = visit.log, slice(page.start, page.start + _PAGE)
    trails = request.app.state.open_items.trails(log)
    appeals = [trail.open_appeals[-1] for trail in trails if not trail.awaiting]
    awaiting = [trail.awaiting for trail in trails if trail.awaiting]
    listed = {trail.seq for trail in trails}
    split = [item for item in _undecided_splits(log, catalogs) if item not in listed]
    split_entries = [
        InboxEntry(record=Record.of(dossier), actor=None, at=None, reason=None)
        for dossier in log.dossiers(split[shown])
    ]
    return Inbox(
        ledger=Standing.of(visit),
        appeals=_section(log, appeals, shown),
        awaiting=_section(log, awaiting, shown),
        split=InboxSection(count=len(split), entries=split_entries),
        next=shown.stop if max(map(len, (appeals, awaiting, split))) > shown.stop else None,
    )


def _undecided_splits(log: ProvedLog, catalogs: Catalogs) -> Iterator[int]:
    for run in all_runs(log):
        if run.members and log.closing(run) and any(key.flag == "split" for key in run_statistics(log, run).flags):
            yield from catalogs.undecided_splits(log, run)


def _section(log: ProvedLog, events: list[Appeal], shown: slice) -> InboxSection:
    page = sorted(events, key=lambda event: event.seq)[shown]
    dossiers = log.dossiers(event.item or 0 for event in page)
    return InboxSection(count=len(events), entries=[_entry(log, *each) for each in zip(dossiers, page, strict=True)])


def _entry(log: ProvedLog, dossier: Dossier, event: Appeal) -> InboxEntry:
    attached = log.content(event, Reason)
    reason = attached.reason if attached else None
    return InboxEntry(record=Record.of(dossier), actor=event.actor, at=event.at, reason=reason)
