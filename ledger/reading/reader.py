"""The events of a log up to one size, and their attachments, as typed values."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import TypeVar, cast

from ledger.errors import DamagedError, UnverifiableError
from ledger.events.attachments import Attachment, Content
from ledger.events.base import Data, Event
from ledger.events.codec import TYPES, Row, decode
from ledger.events.dossier import Run, StoredRubric
from ledger.events.governance import AttachmentErased
from ledger.events.results import registration
from ledger.events.runs import PolicyRegistered, RubricRegistered, RunOpened
from ledger.events.trail import Trail
from ledger.reading.cache import keep
from ledger.store.source import Attachments, Source
from ledger_scoring import strict_json
from ledger_scoring.rubric import Rubric

D = TypeVar("D", bound=Data)
C = TypeVar("C", bound=Content)

_KEPT = 1024


class Reader:
    """Checks each attachment against its event, but takes the events as they are stored.

    That suits verify, which hashes the whole log itself. Everything else reads through a `ProvedLog`.
    """

    def __init__(self, source: Source, size: int, newer: Callable[[], "Reader | None"]) -> None:
        """`newer` opens the log as it is now, if it has grown: an erasure may have come since `size` was fixed."""
        self.source, self.size, self._newer = source, size, newer
        self._runs: dict[int, Run] = {}
        self._rubrics: dict[int, StoredRubric] = {}
        self.on_unknown: Callable[[UnverifiableError], None] | None = None
        """If set, it is told of each event of an unknown type or version that can be done without, and reading goes on.

        The checks set it. Otherwise a forger could add one such event, and so stop them short of a fault.
        """

    def load(self, row: Row) -> Event[Data]:
        return decode(row)

    def event(self, seq: int, kind: type[D]) -> Event[D]:
        """The event that another one cites."""
        for row in self.source.rows(seq, min(seq + 1, self.size)):
            if isinstance((event := self.load(row)).data, kind):
                return cast("Event[D]", event)
        raise DamagedError("sequence", seq, f"this is cited as {getattr(kind, 'type', 'an event')}, which it is not")

    def find(
        self, *kinds: type[D], where: Callable[[Event[D]], bool] | None = None, start: int = 0
    ) -> Iterator[Event[D]]:
        """The events of these types, which belong to no item, in order. An index finds them, so one could be hidden."""
        of_each = (self.source.rows_of_type(kind.type, start, self.size) for kind in kinds)
        for row in merge(*of_each, key=itemgetter(0)):
            try:
                wanted = where is None or where(cast("Event[D]", decode(row)))
            except UnverifiableError:
                wanted = True  # It may only look unknown because it is damaged, which loading it shows.
            if wanted:
                yield from cast("Iterator[Event[D]]", self._known([row]))

    def _known(self, rows: Iterable[Row]) -> Iterator[Event[Data]]:
        for row in rows:
            try:
                yield self.load(row)
            except UnverifiableError as error:
                # A new type only adds to an item. A new version of a known type takes the place of a needed event.
                if self.on_unknown is None or (row[3] is not None and row[1] in TYPES):
                    raise
                self.on_unknown(error)

    def trail(self, rows: Sequence[Row]) -> Trail:
        """`rows` are all the events of one item."""
        try:
            return Trail.of(list(map(self.load, rows)))
        except UnverifiableError:
            return Trail.of([self.load(rows[0]), *self._known(rows[1:])])

    def trails(self, items: Collection[int]) -> dict[int, Trail]:
        found = groupby(self.source.rows_of_items(items, self.size), key=itemgetter(3))
        trails = {trail.seq: trail for trail in (self.trail(list(rows)) for _, rows in found)}
        if missing := set(items) - trails.keys():
            raise DamagedError("sequence", min(missing), "this is cited or listed as an item, which it is not")
        return trails

    def attachment(self, event: Event[Data], among: Attachments | None = None) -> Attachment | None:
        """None if it was erased or, in a partial bundle, left out. Not for an item that is known to be erased."""
        found = (among or self.source.attachments([event.seq])).get(event.seq)
        if found is None:
            if not self._accounted_for(event):
                raise DamagedError(
                    "attachments", event.seq, "the attachment is missing, and no erasure accounts for it"
                )
        elif not found.matches(event.attachment):
            raise DamagedError("attachments", event.seq, "the attachment does not match the event's commitment")
        return found

    def content(self, event: Event[Data], kind: type[C], among: Attachments | None = None) -> C | None:
        found = self.attachment(event, among)
        try:
            return kind.decode(found.content) if found else None
        except ValueError:
            raise DamagedError("attachments", event.seq, f"not what a {event.type} event has attached") from None

    @cached_property
    def erased_attachments(self) -> dict[int, int]:
        """For each event outside any item whose attachment was erased, the seq of the event that says so."""
        return {event.data.event: event.seq for event in self.find(AttachmentErased)}

    def _accounted_for(self, event: Event[Data]) -> bool:
        if event.item is None:
            needed = isinstance(event.data, RubricRegistered | PolicyRegistered)
            if event.seq in self.erased_attachments or (self.source.excerpt and not needed):
                return True
        newer = self._newer()
        if newer is None:
            return False
        return (
            event.seq in newer.erased_attachments
            if event.item is None
            else newer.trails([event.item])[event.item].erased
        )

    def run(self, seq: int) -> Run:
        return self._runs.get(seq) or keep(self._runs, seq, self._read_run(seq), _KEPT)

    def rubric(self, seq: int) -> StoredRubric:
        return self._rubrics.get(seq) or keep(self._rubrics, seq, self._read_rubric(seq), _KEPT)

    def _read_run(self, seq: int) -> Run:
        opened = self.event(seq, RunOpened)
        policy = opened.data.policy
        return Run(opened, None if policy is None else self.event(policy, PolicyRegistered).data)

    def _read_rubric(self, seq: int) -> StoredRubric:
        event = self.event(seq, RubricRegistered)
        if (attached := self.attachment(event)) is None:
            return StoredRubric(seq, event.data, None)
        try:
            rubric = Rubric.parse(strict_json.loads(attached.content.decode()))
        except ValueError as error:
            raise DamagedError("recompute", seq, f"the attached rubric is not valid: {error}") from None
        described = registration(rubric, inline=event.data.inline).model_dump() == event.data.model_dump()
        if not described or rubric.canonical.encode() != attached.content:
            raise DamagedError("recompute", seq, "the checksum or the terms are not those of the attached rubric")
        return StoredRubric(seq, event.data, rubric)
