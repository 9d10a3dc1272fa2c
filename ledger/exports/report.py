"""A bundle's `report.html`.

A subject's report explains every item and prints every text in full. Any other report explains up to `EXPLAINED`
items, cuts each text at `TEXT_CHARACTERS`, and says so. Its totals cover every item.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, zip_longest
from operator import itemgetter
from typing import NamedTuple

from ledger.core.dossier import Run
from ledger.core.events.base import Data, Event
from ledger.core.events.governance import ErasureOpened
from ledger.core.events.runs import RubricRegistered, RunOpened
from ledger.core.exports import is_related
from ledger.core.report import Verification
from ledger.exports.contents import BundleContents
from ledger.exports.html.distribution import Bin, applied_caps, bins
from ledger.exports.html.environment import environment
from ledger.exports.html.transcript import TranscriptEntry, event_words, transcript
from ledger.exports.inventory import item_fields
from ledger.exports.selection import Selection
from ledger.exports.shared_items import SharedItems
from ledger.reading.approvals import approvals, is_earlier_and_alike
from ledger.reading.explanation import Explanation, explain
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.overrides import EarlierOverride, EarlierOverrides
from ledger.reading.records import Record, signature_note
from ledger.reading.runs import all_runs, run_statistics
from ledger.reading.summary import MeanInterval, Summary, intervals_by_model, mean_interval, summarize
from ledger.writer.commit import now

EXPLAINED = 500
TEXT_CHARACTERS = 20_000
_LISTED_RUBRICS = 20
_LISTED_RUNS = 10
_ENVIRONMENT = environment()


class RunSection(NamedTuple):
    summary: Summary
    estimate: MeanInterval
    model_estimates: dict[str, MeanInterval]
    run: Run
    rubrics: list[RubricRegistered]
    """The first few of them."""
    bins: list[Bin]
    caps: list[tuple[str, int]]
    """Each cap that lowered a score, with how many."""
    answered_by: list[str]
    related: list[tuple[Event[RunOpened], int]]
    """The few other runs that share the most of its items, each with how many."""
    more_related: int
    earlier: list[tuple[Event[RunOpened], int]]
    """Those that were opened before it, and any that were scored as its approval says. Oldest first."""


class RescoredOverride(NamedTuple):
    item: str
    run: str
    earlier: EarlierOverride


class ExplainedItem(NamedTuple):
    explanation: Explanation
    fields: list[tuple[str, str]]


def _links(opened: Event[RunOpened]) -> set[int | None]:
    """Return the runs that an opening names, itself included. Two related runs have one in common."""
    return {opened.seq, opened.data.same_items, opened.data.rescores} - {None}


class _Report:
    """What the template asks for. Long lists are made as it writes them out."""

    def __init__(self, contents: BundleContents, shared_items: SharedItems, most_explained: int | None) -> None:
        self._contents, self._log, self._shared_items = contents, contents.log, shared_items
        self.runs = all_runs(self._log)
        self._openings = {opened.seq: opened for opened in self._log.find(RunOpened)}
        self._by_link: defaultdict[int | None, list[int]] = defaultdict(list)
        self._by_lineage: defaultdict[str, list[int]] = defaultdict(list)
        for opened in self._openings.values():
            self._by_lineage[opened.data.lineage].append(opened.seq)
            for link in _links(opened):
                self._by_link[link].append(opened.seq)
        self.approvals = {each.approval: each for each in approvals(self._log)}
        self.inventory = contents.inventory()
        self.appealed = len(contents.appealed)
        self.erasures = [(self._log.event(seq, ErasureOpened), n) for seq, n in sorted(contents.erased.items())]
        self._overrides = EarlierOverrides(self._log, max(contents.items, default=0))
        self.rescored_overrides: dict[int, RescoredOverride] = {}
        for dossier, earlier in self._overrides.fetched(contents.seqs()):
            self.rescored_overrides[dossier.trail.seq] = RescoredOverride(dossier.label, dossier.run.name, earlier)
        self.left_behind = sum(not each.earlier.dropped for each in self.rescored_overrides.values())
        # Appeals come first, since the table of human review lists only explained items. Then every run takes a turn.
        decided = dict.fromkeys([*sorted(contents.appealed), *self.rescored_overrides])
        in_turn = (seq for seqs in zip_longest(*contents.items.values()) for seq in seqs if seq is not None)
        others = (seq for seq in in_turn if seq not in decided)
        chosen = set(islice(chain(decided, others), most_explained))
        self.explained = [seq for seq in contents.seqs() if seq in chosen]

    @cached_property
    def sections(self) -> list[RunSection]:
        """A section for each run. A subject's report has none, since it holds only a part of each run."""
        return list(self._sections())

    def _sections(self) -> Iterator[RunSection]:
        for run in self.runs:
            statistics = run_statistics(self._log, run)
            rubrics = sorted({key.rubric for key in statistics.rubrics})[:_LISTED_RUBRICS]
            summary, scores = summarize(self._log, run, statistics, self._overrides), self._contents.scores[run.seq]
            shared = self._shared_items.with_run(run)
            related = self._related(run, shared)
            closest = sorted(((other, shared[other.seq]) for other in related), key=itemgetter(1), reverse=True)
            yield RunSection(
                summary=summary,
                estimate=mean_interval(scores.pooled),
                model_estimates=intervals_by_model(scores, summary.by_model),
                run=run,
                rubrics=[self._log.event(seq, RubricRegistered).data for seq in rubrics],
                bins=bins(statistics),
                caps=list(applied_caps(statistics).items()),
                answered_by=AnsweringModels.of(self._log, run, statistics).names,
                related=closest[:_LISTED_RUNS],
                more_related=len(closest[_LISTED_RUNS:]),
                earlier=[(other, shared[other.seq]) for other in self._earlier(run, related)],
            )

    def _related(self, run: Run, shared: Counter[int]) -> list[Event[RunOpened]]:
        """Return the other runs of this run's items, oldest first."""
        seqs = set(shared).union(*(self._by_link[link] for link in _links(run.opened)))
        others = (self._openings[seq] for seq in sorted(seqs) if seq in self._openings)
        return [other for other in others if other.seq in shared or is_related(run.opened, other)]

    def _earlier(self, run: Run, related: list[Event[RunOpened]]) -> list[Event[RunOpened]]:
        """Return what the report lists under a run's approval, oldest first."""
        if run.opened.data.benchmark is None or not self.approvals:
            return []
        seqs = {other.seq for other in related if other.seq < run.seq}
        if run.opened.data.approval is not None:
            alike = (self._openings[seq] for seq in self._by_lineage[run.opened.data.lineage])
            seqs.update(other.seq for other in alike if is_earlier_and_alike(run, other))
        return [self._openings[seq] for seq in sorted(seqs)]

    def signature_note(self, event: Event[Data]) -> str:
        """Say what the actor's name rests on, for a decision that belongs to no item."""
        if not self._log.authority.has_effect(event):
            return "UNAUTHORISED"
        return signature_note(self._log.authority.signed_by(event))

    def records(self) -> Iterator[Record]:
        for dossier in self._log.dossiers(self.explained):
            yield Record.of(dossier, self._overrides.left_behind(dossier))

    def explanations(self, *, appealed: bool = False) -> Iterator[ExplainedItem]:
        seqs = (seq for seq in self.explained if not appealed or seq in self._contents.appealed)
        for dossier in self._log.dossiers(seqs):
            fields = item_fields(dossier.text, dossier.trail.submitted.data) if dossier.text else []
            yield ExplainedItem(explain(self._log, dossier, self._overrides), fields)

    def transcript(self) -> Iterator[TranscriptEntry]:
        return transcript(self._log)

    def event_words(self) -> dict[str, list[str]]:
        return event_words(self._log)


def report(contents: BundleContents, verification: Verification, selection: Selection) -> Iterator[bytes]:
    log, subject = contents.log, selection.subject
    for text in _ENVIRONMENT.get_template("report.html").generate(
        report=_Report(contents, selection.shared_items, None if subject else EXPLAINED),
        selection=selection.kind,
        subject=subject.subject if subject else None,
        counts=verification.counts,
        open_appeals=sum(contents.appealed.values()),
        verification=verification,
        checkpoint=str(log.checkpoint),
        identity=log.identity,
        made_at=now(),
        text_limit=None if subject else TEXT_CHARACTERS,
    ):
        yield text.encode(errors="backslashreplace")
