"""One process's work on one open run."""

import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

from ledger.core.dossier import Run
from ledger.core.events.attachments import ItemText, NewItemText
from ledger.core.events.base import Data
from ledger.core.events.governance import (
    ContestRefused,
    ErasureOpened,
    ItemHeld,
    OverrideDropped,
    ScoreContested,
    ScoreOverridden,
)
from ledger.core.events.items import ItemSubmitted, JudgeResponded
from ledger.core.events.people import DecisionConfirmed
from ledger.core.events.runs import RunClosed
from ledger.core.statistics import Statistics
from ledger.core.trail import Reviewed, Trail
from ledger.errors import StoppedError
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, refuse_abandoned
from ledger.runs.item_job import ItemJob
from ledger.runs.plan import PlannedItem, PlannedRubric
from ledger.writer.commit import Commit
from ledger.writer.writer import Writer

HARMLESS = {
    kind.type
    for kind in (ItemHeld, ScoreContested, ScoreOverridden, ContestRefused, DecisionConfirmed, OverrideDropped)
}


class Progress(NamedTuple):
    stage: Literal["submitting", "scoring", "stopping"]
    done: int
    total: int
    cost: Fraction | None = None
    trouble: str | None = None
    """The provider's latest failure, while it holds the run up."""
    member: str | None = None
    """In a panel, which member is at work, such as `2 of 3`."""


OnProgress = Callable[[Progress], None]


def responses(items: RunItems) -> Iterator[JudgeResponded | None]:
    """Yield the response to each request of these items, or None if it was never answered."""
    for dossier in items:
        yield from (call.response.data if call.response else None for call in dossier.trail.calls)


class Session:
    def __init__(self, writer: Writer, run: Run, on_progress: OnProgress | None = None) -> None:
        """Make it while holding the run's claim."""
        self._start(writer, run, on_progress)
        self._read()
        self.submitted = len(self._items.seqs)

    def _start(self, writer: Writer, run: Run, on_progress: OnProgress | None) -> None:
        self._writer, self.run, self._on_progress = writer, run, on_progress
        self._statistics, self.submitted, self.finished = Statistics(), 0, 0
        self.requests = 0
        """Those that this session made."""
        self.closed_with: bytes | None = None
        """The encoded statistics with which this session closed the run, if it did."""
        self.is_stranded = False
        """Whether an erasure took something without which the run's own command cannot finish it."""

    def _read(self) -> None:
        self.log: ProvedLog = self._writer.read()
        self._items = RunItems(self.log, self.run)
        refuse_abandoned(self.log, self.run)
        self._seen = self.log.size
        self._statistics, self.finished = Statistics(), 0

    @property
    def is_closed(self) -> bool:
        return self._items.closed

    def earlier_responses(self) -> Iterator[JudgeResponded | None]:
        """One for each request that the run had made when this session began; None if it was never answered."""
        return responses(self._items)

    def responses_of_other_members(self) -> Iterator[JudgeResponded | None]:
        """Yield the same for the other live judges of the panel, if the run is a member of one."""
        for member in map(self.log.run, self.run.opened.data.panel):
            if member.seq != self.run.seq and not member.recorded:
                yield from responses(RunItems(self.log, member))

    @contextmanager
    def commit(self, recheck: Callable[[Commit], None] | None = None) -> Iterator[Commit]:
        """A commit that first makes sure that nobody else has worked on this run.

        It outlasts a lost connection, after which its events may have later seqs than they had within the block.
        `recheck` is then called before they are stored.
        """

        def check_again(commit: Commit) -> None:
            self._check_other_writers(commit)
            if recheck:
                recheck(commit)

        with self._writer.commit(recheck=check_again) as commit:
            self._check_other_writers(commit)
            yield commit
        self._seen = commit.next_seq

    def _check_other_writers(self, commit: Commit) -> None:
        if commit.start > self._seen:
            for seq, name, run, _, _ in commit.log.scan(self._seen):
                if run == self.run.seq and name not in HARMLESS:
                    raise StoppedError(f"another process wrote to run {self.run.name}, at event {seq}")

    def submit(self, entries: Iterable[PlannedItem], rubrics: Mapping[str, PlannedRubric], as_of: int) -> list[int]:
        """Commits one page of items. `as_of` is the size of the log when the entries' citations were read."""
        waiting = deque((entry, self._events_of(entry, rubrics[entry.rubric])) for entry in entries)
        seqs: list[int] = []
        while waiting:
            refuse_erased = partial(self._refuse_erased, [entry for entry, _ in waiting], rubrics, as_of)
            offsets = []
            with self.commit(recheck=refuse_erased) as commit:
                refuse_erased(commit)
                while waiting and not commit.is_full:
                    entry, events = waiting.popleft()
                    offsets.append(commit.next_seq - commit.start)
                    self._submit(commit, entry, *events)
            seqs += [commit.start + offset for offset in offsets]
        self.submitted += len(seqs)
        self._report(Progress("submitting", self.submitted, self.run.opened.data.items or self.submitted))
        return seqs

    def _refuse_erased(
        self, entries: list[PlannedItem], rubrics: Mapping[str, PlannedRubric], as_of: int, commit: Commit
    ) -> None:
        """Stops the run if an erasure since `as_of` may have taken something that these entries rest on."""
        log = commit.log
        if next(log.find(ErasureOpened, start=as_of), None) is None:
            return
        erased = [rubrics[entry.rubric] for entry in entries if rubrics[entry.rubric].seq in log.erased_attachments]
        if erased or any(entry.cites for entry in entries):
            # A salted rubric that is registered again has another digest than the one in the run's lineage.
            self.is_stranded = self.run.seq in log.erased_attachments or any(each.registered.salted for each in erased)
            raise StoppedError("an erasure may have taken a text or a rubric that its items rest on")

    def _events_of(
        self, entry: PlannedItem, rubric: PlannedRubric
    ) -> tuple[ItemSubmitted, ItemText | None, list[Data]]:
        """Return its submission, its text, and its outcome if that is known. Call it outside the write lock."""
        assert rubric.seq is not None
        text = None
        if entry.item and rubric.text and not entry.cites:
            text = NewItemText.of(entry.item, rubric.text.fields_read, partial(secrets.token_hex, 16))
        submitted = entry.submitted(rubric.seq, other_fields=bool(text and text.other_fields))
        outcome = entry.inputs.outcome(self.run, self.log.rubric(rubric.seq), submitted) if entry.inputs else []
        return submitted, text, outcome

    def _submit(
        self, commit: Commit, entry: PlannedItem, submitted: ItemSubmitted, text: ItemText | None, outcome: list[Data]
    ) -> None:
        event = commit.append(submitted, text, run=self.run.seq, item=commit.next_seq)
        if not (entry.takeover or entry.inputs):
            return
        trail = Trail(event)
        for data in entry.takeover.events if entry.takeover else ():
            commit.extend(trail, data)
        if entry.inputs:
            self._conclude(commit, trail, outcome, entry.inputs.reviewed)

    def unfinished(self) -> Iterator[ItemJob]:
        """The items that lack an outcome. Those that a provider failed on come last, so they cannot block the rest."""
        if self.submitted - self.finished > len(self._items.seqs):  # It has submitted items that lack an outcome.
            self._read()
        troubled: list[tuple[int, int]] = []
        for dossier in self._items:
            trail = dossier.trail
            if trail.outcome:
                self._count(trail, dossier.reviewed)
            elif len(trail.calls) > trail.attempts:
                troubled.append((trail.calls[-1].request.seq, trail.seq))
            else:
                yield ItemJob(dossier)
        yield from self.jobs_for(seq for _, seq in sorted(troubled))  # The latest to fail comes last of all.

    def jobs_for(self, items: Iterable[int], log: ProvedLog | None = None) -> Iterator[ItemJob]:
        return map(ItemJob, (log or self.log).dossiers(items))

    def owns(self, job: ItemJob) -> bool:
        """Tell whether this session may still write to an item. Only one of a shared run can lose some of them."""
        return True

    def request(self, commit: Commit, job: ItemJob) -> None:
        job.record_request(commit)
        self.requests += 1

    def conclude(self, commit: Commit, job: ItemJob) -> None:
        """Append an item's outcome. The last of the items that the run announced also closes it."""
        inputs = job.inputs
        outcome = inputs.outcome(self.run, job.dossier.rubric, job.trail.submitted.data)
        self._conclude(commit, job.trail, outcome, inputs.reviewed)
        if self.finished == self.run.opened.data.items:
            self._close(commit)

    def _conclude(self, commit: Commit, trail: Trail, outcome: list[Data], reviewed: Reviewed | None) -> None:
        for data in outcome:
            commit.extend(trail, data)
        self._count(trail, reviewed)

    def report(self, cost: Fraction | None = None, trouble: str | None = None, *, stopping: bool = False) -> None:
        self._report(Progress("stopping" if stopping else "scoring", self.finished, self.submitted, cost, trouble))

    def close_if_finished(self) -> None:
        is_finished = self.finished == self.submitted and self.run.opened.data.items in (None, self.finished)
        if is_finished and not (self.is_closed or self.closed_with):
            with self.commit() as commit:
                self._close(commit)

    def _close(self, commit: Commit) -> None:
        self.closed_with = self._statistics.encode()
        commit.append(RunClosed(totals=self._statistics.totals), self.closed_with, run=self.run.seq)

    def _count(self, trail: Trail, reviewed: Reviewed | None) -> None:
        self._statistics.add(trail, reviewed)
        self.finished += 1

    def _renew_claims(self) -> None:
        self._writer.claims.renew()

    def _report(self, progress: Progress) -> None:
        # A run reports after each commit and while it waits for the judge, so a lost claim is soon taken again. If
        # another process has it by then, whichever of the two commits first goes on, and the other stops.
        self._renew_claims()
        panel = self.run.opened.data.panel
        if self.run.is_member:
            progress = progress._replace(member=f"{panel.index(self.run.seq) + 1} of {len(panel)}")
        if self._on_progress:
            self._on_progress(progress)
