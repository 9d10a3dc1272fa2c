"""Which events and attachments go into a bundle. They are chosen from proved events, so no edited row can hide one.

A partial bundle has its own items whole, what they rest on, and nothing else. It discloses no hold.
"""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ledger.core.dossier import Run
from ledger.core.events.approvals import BenchmarkApproved
from ledger.core.events.attachments import Attachment
from ledger.core.events.base import Event
from ledger.core.events.codec import ProvedRow, decode, has_commitment
from ledger.core.events.exports import ExportedSubject, SelectionKind, TimestampRecorded
from ledger.core.events.governance import ItemErased, ItemHeld
from ledger.core.events.items import DeductionProposed, ItemSubmitted, JudgeRequested, JudgeResponded, ReplyValidated
from ledger.core.events.people import DecisionSigned
from ledger.core.events.quality import JudgeCalibrated
from ledger.core.events.runs import RunAbandoned, RunClosed, RunOpened
from ledger.core.events.witnesses import WitnessAdded, WitnessRemoved
from ledger.core.exports import is_related
from ledger.core.log.merkle import BLOCK
from ledger.core.roster import ROSTER_TYPES, signature_seq
from ledger.errors import InputError
from ledger.exports.fields import ALL, OtherFields
from ledger.exports.shared_items import SharedItems
from ledger.governance.log_scan import LogScan, select
from ledger.names import plain_name
from ledger.reading.approvals import is_earlier_and_alike
from ledger.reading.calibration import covers
from ledger.reading.item_texts import fields_read
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import all_runs, run_named

# What is taken of an event, or of the item that it submits.
_EVENT = 1
_TEXT = 2
"""Its attachment, or those of the item's events that are taken."""
_REPLIES = 4
_WHOLE = 8
_OWN = _EVENT | _TEXT | _REPLIES | _WHOLE

_OF_A_REPLY = {kind.type for kind in (JudgeRequested, JudgeResponded, ReplyValidated, DeductionProposed)}


def _mark_that_takes(row: ProvedRow) -> int:
    """Return the mark by which an event goes into a partial bundle."""
    if row.item in (None, row.seq):
        return _EVENT
    return _REPLIES if row.type in _OF_A_REPLY else _WHOLE


@dataclass
class Selection:
    """What a bundle holds. A partial one marks each event outside items, and each item, with what is taken of it."""

    log: ProvedLog
    kind: SelectionKind
    run: int | None = None
    subject: ExportedSubject | None = None

    def __post_init__(self) -> None:
        self._marks = bytearray(0 if self.kind == "ledger" else self.log.size)
        self._start = 0
        """No event of any marked item comes before this one."""
        self.shared_items = SharedItems()
        """Which other runs have its runs' items. A subject's bundle does not say."""
        self.stamped: list[int] = []
        """The size of each stamped checkpoint that a partial bundle keeps."""
        self.other_fields: OtherFields | None = None
        """None for the whole ledger, whose bundle has every field."""
        self._read_later: dict[int, frozenset[str]] = {}
        """By the item that holds the text, the fields that the bundle's re-scores of it read."""

    @classmethod
    def of(
        cls, log: ProvedLog, run: str | None, subject: str | None, fields: list[str] | None, *, exact: bool
    ) -> "Selection":
        if run is not None and subject is not None:
            raise InputError("a bundle is of one run, of one subject, or of the whole ledger")
        if run is not None:
            return cls._of_run(log, run_named(log, run))._with_fields(fields)
        if subject is not None:
            return cls._of_subject(log, subject, exact=exact)._with_fields(fields)
        if fields not in (None, [ALL]):
            raise InputError("a bundle of the whole ledger has every field. Use --fields with --run or --subject")
        self = cls(log, "ledger")
        if len(all_runs(log)) > 1:
            self.shared_items.match(log, None)
        return self

    @classmethod
    def _of_run(cls, log: ProvedLog, run: Run) -> "Selection":
        self, opened = cls(log, "run", run.seq), run.opened.data
        self._start = min(run.seq, opened.same_items or run.seq, opened.rescores or run.seq)
        items = array("q")
        for row in log.scan(run.seq):
            if row.run == run.seq and row.type == RunClosed.type:
                break
            if row.run == run.seq and row.type == ItemSubmitted.type:
                self._take_item(decode(row))
                items.append(row.seq)
        self._take_run(run.seq)
        self._take_earlier_overrides(items, run.seq)
        self.shared_items.match(log, run.seq)
        for other in self.shared_items.with_run(run):
            self._marks[other] |= _EVENT
        if opened.benchmark is not None:
            self._take_approvals(run)
        for calibration in log.find(JudgeCalibrated, where=lambda event: covers(log, event, run)):
            self._marks[calibration.seq] = _EVENT  # The anchors of another run are that run's scores.
            self._take_run(calibration.run or 0)
        self._take_what_they_rest_on()
        return self

    @classmethod
    def _of_subject(cls, log: ProvedLog, subject: str, *, exact: bool) -> "Selection":
        if not isinstance(subject, str):
            raise InputError("a bundle holds one subject, given as a string. Export one bundle for each")
        scan = LogScan(select(log, subject, None, None))
        scan.read(log)
        if not exact:
            scan.refuse_near_matches(
                "A bundle holds exactly one spelling, so export one bundle for each spelling that you mean, "
                "with --exact"
            )
        items = sorted(seq for origin in scan.selected for seq in (origin, *scan.citing.get(origin, ())))
        if not items:
            raise InputError("no item that still has its text is of this subject")
        self = cls(log, "subject", subject=ExportedSubject(subject=plain_name(subject), items=items))
        self._start = items[0]
        for seq in items:
            self._marks[seq] = _OWN
        self._take_earlier_overrides(items, log.size)
        self._take_what_they_rest_on()
        return self

    def _with_fields(self, fields: list[str] | None) -> "Selection":
        with_text = (row for row, attachment_goes in self.rows() if attachment_goes and has_commitment(row.body))
        self.other_fields = OtherFields(self.log, with_text, self._read_later)
        if fields is not None:
            self.other_fields.choose(fields)
        if self.run is not None and self.other_fields.withheld:
            self._marks[self.run] = _EVENT  # The digests of the run's input would confirm a guess at a withheld field.
        return self

    @property
    def refusal(self) -> str | None:
        """What the sender must decide before this bundle can be made, if anything."""
        if self.other_fields is None:
            return None
        return self.other_fields.refusal(must_choose=self.kind == "subject")

    @property
    def withheld_fields(self) -> dict[str, int]:
        """The fields that stay behind, each with how many items have it."""
        return self.other_fields.withheld if self.other_fields else {}

    def disclosed(self, seq: int, attachment: Attachment) -> Attachment:
        """Return an event's attachment as the bundle holds it."""
        return self.other_fields.disclosed(seq, attachment) if self.other_fields else attachment

    def rows(self) -> Iterator[tuple[ProvedRow, bool]]:
        """In order, each with whether its attachment goes too."""
        log, marks = self.log, self._marks
        if self.kind == "ledger":
            yield from ((row, True) for row in log.scan())
            return
        first = self._start // BLOCK * BLOCK
        earlier = (log.scan(at, at + BLOCK) for at in range(0, first, BLOCK) if any(marks[at : at + BLOCK]))
        for row in chain(chain.from_iterable(earlier), log.scan(first)):
            mark = marks[row.seq if row.item is None else row.item]
            if mark and mark & _mark_that_takes(row) and row.type != ItemHeld.type:
                yield row, bool(mark & _TEXT)

    def _take_item(self, submitted: Event[Any]) -> None:
        self._marks[submitted.seq] = _OWN
        cites = submitted.data.cites
        if cites:
            self._marks[cites.item] |= _EVENT
            self._marks[cites.origin] |= _EVENT | _TEXT
            if cites.judged is not None:
                self._marks[cites.judged] |= _EVENT | _TEXT | _REPLIES
            if isinstance(submitted.data.findings, int):
                self._marks[submitted.data.findings] |= _EVENT | _REPLIES
            for member in submitted.data.members:
                self._marks[member] |= _EVENT | _TEXT | _REPLIES
            self._start = min(self._start, cites.origin)

    def _take_earlier_overrides(self, items: Iterable[int], before_run: int) -> None:
        """Take each item whose override one of these has left behind or dropped, so that the bundle shows it."""
        for _, earlier in EarlierOverrides(self.log, before_run).fetched(items):
            concerned = [earlier.item.seq, *([earlier.dropped.data.item] if earlier.dropped else [])]
            if self.kind == "run":  # A subject's bundle has the subject's own already, and takes no other spelling's.
                for item in concerned:
                    self._take_item(self.log.event(item, ItemSubmitted))
                self._start = min(self._start, *concerned)
            if earlier.dropped and all(self._marks[item] for item in concerned):
                self._marks[earlier.dropped.seq] = _EVENT | _TEXT

    def _take_run(self, seq: int) -> None:
        """Take a run's opening and its policy. A panel's openings go together, since they are its declaration."""
        panel = self.log.run(seq).opened.data.panel
        for each in (seq, *panel, *([panel[-1] + 1] if panel else [])):
            self._marks[each] |= _EVENT
            policy = self.log.run(each).opened.data.policy
            if policy is not None:
                self._marks[policy] = _EVENT | _TEXT

    def _take_rubric(self, seq: int) -> None:
        self._marks[seq] = _EVENT | _TEXT
        erased = self.log.erased_attachments.get(seq)
        if erased:
            self._marks[erased] = _EVENT

    def _take_what_they_rest_on(self) -> None:
        marks, identity = self._marks, self.log.identity
        for seq in (*identity.keys, *identity.origins):
            marks[seq] = _EVENT
        newest = stamped = 0
        for row in self.log.scan(self._start):
            seq, name, _, item, _ = row
            if item is None:
                event: Event[Any] = decode(row)
                # Only a timestamp that covers something new is of use.
                if name == TimestampRecorded.type and newest >= stamped:
                    marks[seq], stamped = _EVENT | _TEXT, event.data.size
                    self.stamped.append(stamped)
                elif self.run is not None:
                    self._take_if_of_the_run(event, self.run)
            elif marks[item]:
                newest = seq
                if name in (ItemSubmitted.type, ItemErased.type):
                    self._take_for_the_item(decode(row), item)
        self._take_what_openings_cite()
        self._take_the_roster_and_signatures()

    def _take_approvals(self, run: Run) -> None:
        """Take every approval, and each opening between the run's approval and the run that has its lineage."""
        for row in self.log.scan():
            is_alike = row.type == RunOpened.type and is_earlier_and_alike(run, self.log.event(row.seq, RunOpened))
            if is_alike or row.type == BenchmarkApproved.type:
                self._marks[row.seq] |= _EVENT

    def _take_what_openings_cite(self) -> None:
        """Take what the rules for each opening read: its approval, and the other openings of its panel."""
        for opened in reversed(list(self.log.find(RunOpened))):
            if not self._marks[opened.seq]:
                continue
            cited = [opened.data.approval]
            if opened.data.panel:
                combining = self.log.event(opened.data.panel[-1] + 1, RunOpened)
                cited += [*opened.data.panel, combining.seq, combining.data.approval]
                if opened.seq > combining.seq:
                    cited.append(opened.data.rescores)
            for seq in filter(None, cited):
                self._marks[seq] |= _EVENT

    def _take_the_roster_and_signatures(self) -> None:
        log, marks = self.log, self._marks
        for change in log.find_all(*ROSTER_TYPES, WitnessAdded, WitnessRemoved):
            marks[change.seq] |= _EVENT
        for signed in log.find_all(DecisionSigned):
            for row in log.scan(signed.seq - 1, signed.seq + 2):
                is_taken = marks[row.seq] if row.item is None else marks[row.item] & _WHOLE
                if is_taken and signature_seq(decode(row)) == signed.seq:
                    marks[signed.seq] = _EVENT

    def _take_for_the_item(self, event: Event[Any], item: int) -> None:
        marks = self._marks
        if isinstance(event.data, ItemSubmitted):
            self._take_run(event.run or 0)
            if marks[item] & _REPLIES:
                self._take_rubric(event.data.rubric)
            if event.data.cites and marks[item] & _WHOLE:
                self._take_fields(event.data.cites.origin, fields_read(self.log, event.data))
        elif marks[item] & _WHOLE:
            marks[event.data.erasure] = _EVENT
        else:  # A cited item's erasure is not shown, so the bundle's checks could not object to text that was put back.
            marks[item] &= ~_TEXT

    def _take_fields(self, item: int, names: frozenset[str]) -> None:
        if names:
            taken = self._read_later.get(item)
            self._read_later[item] = names | taken if taken else names

    def _take_if_of_the_run(self, event: Event[Any], run: int) -> None:
        if event.run == run:
            self._marks[event.seq] = _EVENT | _TEXT
            if event.type == RunAbandoned.type and event.seq in self.log.erased_attachments:
                self._marks[self.log.erased_attachments[event.seq]] |= _EVENT
        elif event.type == RunOpened.type and is_related(self.log.run(run).opened, event):
            self._marks[event.seq] |= _EVENT
