"""What goes with an item when it is erased."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ledger.core.dossier import PAGE
from ledger.core.events.attachments import ItemText, Reason
from ledger.core.events.exports import ExportCreated, ExportedSubject
from ledger.core.events.governance import HoldPlaced, HoldReleased, OverrideDropped, ScoreOverridden
from ledger.core.events.quality import RubricReviewed
from ledger.core.events.runs import RunAbandoned
from ledger.core.trail import Trail
from ledger.governance.log_scan import LogScan
from ledger.names import near_key, plain_name
from ledger.reading.proved import ProvedLog

_TELLING = 4
"""A name of this many characters is not part of a text by chance."""


class ErasureGroup(NamedTuple):
    """The item that holds a text, and those that cite it."""

    members: list[Trail]
    id: str
    subject: str | None

    @property
    def origin(self) -> Trail:
        return self.members[0]

    @property
    def open_appeals(self) -> int:
        """How many of the items have an appeal with no answer, or a decision that waits for a second person."""
        return sum(member.contested or member.awaiting is not None for member in self.members)

    def is_named_in(self, text: str) -> bool:
        """Tell whether a text names the group's subject or id.

        A short id is usually a row's number, and tells nothing. A short subject counts where it stands alone.
        """
        names = [re.escape(plain_name(name)) for name in (self.subject, self.id) if name and len(name) >= _TELLING]
        if self.subject:
            if near_key(self.subject) in map(near_key, re.findall(r"\w+", text)):
                return True
            names.append(rf"(?<!\w){re.escape(self.subject)}(?!\w)")
        return any(re.search(name, plain_name(text), re.IGNORECASE) for name in names)


def erasure_groups(log: ProvedLog, scan: LogScan, origins: Iterable[int]) -> Iterator[ErasureGroup]:
    """Yield the group of each of these items that still has its text."""
    remaining = iter(origins)
    while page := list(islice(remaining, PAGE)):
        members = {origin: [origin, *scan.citing.get(origin, ())] for origin in page}
        trails, fetched = log.trails([seq for seqs in members.values() for seq in seqs]), log.store.attachments(page)
        for origin, seqs in members.items():
            text = log.content(trails[origin].submitted, ItemText, fetched)
            if text:
                yield ErasureGroup([trails[seq] for seq in seqs], text.id, text.subject)


def notes_on(log: ProvedLog, scan: LogScan, erased: Sequence[ErasureGroup]) -> list[int]:
    """Return the events outside any item whose attachments tell of these items, and so are erased with them."""
    members = [member for group in erased for member in group.members]
    origins, items = {group.origin.seq for group in erased}, {member.seq for member in members}
    subjects = {near_key(group.subject) for group in erased if group.subject}
    runs = {member.run for member in members}
    rubrics = {member.submitted.data.rubric for member in members}
    # A run that was cut off has rubrics whose items never came, and after an erasure they never will.
    rubrics.update(rubric for run in runs for rubric in scan.registered_with[run])

    runs = scan.with_rescores(runs)
    found = set(runs)
    found.update(rubric for rubric, users in scan.inline_users.items() if rubric in rubrics and users <= origins)
    found.update(mark.data.hold for member in members for mark in member.holds)
    for event in scan.notes:
        data = event.data
        match data:
            case HoldPlaced():
                note = log.content(event, Reason)
                goes = data.run in runs or bool(note and note.subject and near_key(note.subject) in subjects)
            case HoldReleased():
                goes = data.hold in found
            case RubricReviewed():
                goes = data.rubric in found
            case OverrideDropped():
                goes = data.item in items or log.event(data.override, ScoreOverridden).item in items
            case RunAbandoned():
                goes = event.run in runs
            case ExportCreated():
                exported = log.content(event, ExportedSubject)
                goes = exported is not None and not items.isdisjoint(exported.items)
            case _:
                goes = False
        if goes:
            found.add(event.seq)
    return sorted(found - scan.erased_attachments)
