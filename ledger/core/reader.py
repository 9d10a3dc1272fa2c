"""A log's events up to one size, and their attachments, as typed values. Each attachment is held to its commitment."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from heapq import merge
from itertools import groupby, islice
from operator import attrgetter
from typing import TypeVar, cast

from ledger.core.dossier import PAGE, Dossier, Judging, ReplyReading, Run, StoredRubric
from ledger.core.events.attachments import Attachment, Content, ItemText, ReplyText
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import ProvedRow, Row, UnprovedEvent, decode, is_known_type, peek
from ledger.core.events.exports import ExportCreated, ExportedSubject
from ledger.core.events.governance import AttachmentErased, ErasureOpened
from ledger.core.events.identity import KeyRotated, LedgerForked
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunAbandoned, RunClosed, RunOpened, Versioned
from ledger.core.restrictions import RESTRICTION_TYPES, Restrictions
from ledger.core.results import combined_findings, registration
from ledger.core.roster import ROSTER_TYPES, Authority
from ledger.core.store import Attachments, Store
from ledger.core.trail import Trail
from ledger.errors import DamagedError, UnverifiableError
from ledger_scoring.common import strict_json
from ledger_scoring.common.rubric import Rubric

D = TypeVar("D", bound=Data)
C = TypeVar("C", bound=Content)
T = TypeVar("T")

_CACHED = 1024


class Reader:
    """Reads for a verification, which hashes the whole log itself. Every other command reads through a `ProvedLog`."""

    def __init__(
        self,
        store: Store,
        size: int,
        installed: Callable[[str], str | None] = lambda library: None,
        newer: Callable[[], "Reader | None"] = lambda: None,
    ) -> None:
        """
        Args:
            installed: Gives the version of a library that this machine has.
            newer: Opens the log as it is now, if it has grown. An erasure may have come since `size` was fixed.
        """
        self.store, self.scope, self.size = store, store.scope, size
        self._installed, self._newer = installed, newer
        self._runs: dict[int, Run] = {}
        self._rubrics: dict[int, StoredRubric] = {}
        self.on_unknown: Callable[[UnverifiableError], None] | None = None
        """If set, it is told of each unknown event that can be done without, and reading goes on.

        A verification sets it. Otherwise a forger could add one such event, and so stop it short of a fault.
        """
        self.on_recomputed: Callable[[Dossier], None] | None = None
        """If set, a verification hands it each item that it could recompute, in the order of their seqs."""

    def prove(self, row: Row) -> ProvedRow:
        """Accept the row: a verification hashes the whole log, and fails unless that gave these very rows.

        `ledger.reading.proved.ProvedLog` overrides this with a Merkle proof.
        """
        return ProvedRow(row)

    def load(self, row: Row) -> Event[Data]:
        return decode(self.prove(row))

    def rows_of_type(self, name: str, start: int = 0) -> Iterable[Row]:
        """Return what an index lists: a verification shows that it lists all. `ProvedLog` proves that at once."""
        return self.store.rows_of_type(name, start, self.size)

    def rows_at(self, seq: int) -> Sequence[Row]:
        """Return the one row with this seq, or none."""
        return self.store.rows(seq, min(seq + 1, self.size))

    def has_event(self, seq: int) -> bool:
        """Tell whether the event is stored. A partial bundle may leave it out."""
        return bool(self.rows_at(seq))

    def event(self, seq: int, model: type[D]) -> Event[D]:
        """Return the event that another one cites. Raises DamagedError if it is absent or of another type."""
        for row in self.rows_at(seq):
            event = self.load(row)
            if isinstance(event.data, model):
                return cast("Event[D]", event)
        raise DamagedError("sequence", seq, f"this is cited as {getattr(model, 'type', 'an event')}, which it is not")

    def find(
        self, *models: type[D], where: Callable[[UnprovedEvent[D]], bool] | None = None, start: int = 0
    ) -> Iterator[Event[D]]:
        """Yield the events of these types, which belong to no item, in order.

        A decision that lacks authority is left out, unless it is one that cannot be undone.
        """
        return filter(self.has_effect, self.find_all(*models, where=where, start=start))

    def has_effect(self, event: Event[Data]) -> bool:
        if event.data.needs is None or isinstance(event.data, ErasureOpened | KeyRotated | LedgerForked):
            return True
        return self.authority.has_effect(event)

    def find_all(
        self, *models: type[D], where: Callable[[UnprovedEvent[D]], bool] | None = None, start: int = 0
    ) -> Iterator[Event[D]]:
        """Yield what `find` does, and unauthorised decisions too."""
        rows_of_each = (self.rows_of_type(model.type, start) for model in models)
        for row in merge(*rows_of_each):
            try:
                wanted = where is None or where(cast("UnprovedEvent[D]", peek(row)))
            except UnverifiableError:
                wanted = True  # It may only look unknown because it is damaged, which proving it shows.
            if wanted:
                yield from cast("Iterator[Event[D]]", self._load_known([row]))

    def _load_known(self, rows: Iterable[Row]) -> Iterator[Event[Data]]:
        for row in rows:
            try:
                yield self.load(row)
            except UnverifiableError as error:
                # A new type only adds to an item. A new version of a known type takes the place of a needed event.
                if self.on_unknown is None or (row.item is not None and is_known_type(row.type)):
                    raise
                self.on_unknown(error)

    def trail(self, rows: Sequence[Row]) -> Trail:
        """Return the trail that all the rows of one item make."""
        try:
            events = list(map(decode, map(self.prove, rows)))
        except UnverifiableError:
            events = [self.load(rows[0]), *self._load_known(rows[1:])]
        trail = Trail.of(events, self.authority.start)
        if trail.appeals or trail.ratings:
            self.authority.settle(trail)
        return trail

    def trails(self, items: Collection[int]) -> dict[int, Trail]:
        trails = {}
        for _, rows in groupby(self.store.rows_of_items(items, self.size), key=attrgetter("item")):
            trail = self.trail(list(rows))
            trails[trail.seq] = trail
        missing = set(items) - trails.keys()
        if missing:
            raise DamagedError("sequence", min(missing), "this is cited or listed as an item, which it is not")
        return trails

    def dossiers(self, items: Iterable[int]) -> Iterator[Dossier]:
        """Yield these items' dossiers, in the order given."""
        remaining = iter(items)
        while seqs := list(islice(remaining, PAGE)):
            page = ItemPage(self, self.trails(seqs))
            for seq in seqs:
                yield page.with_text(self.checked(page.without_text(page.trails[seq])))

    def dossier(self, item: int) -> Dossier:
        return next(self.dossiers([item]))

    def checked(self, dossier: Dossier) -> Dossier:
        """Accept the dossier, since a verification applies its rules to every item. `ProvedLog` overrides this."""
        return dossier

    def run(self, seq: int) -> Run:
        return self._runs.get(seq) or remember(self._runs, seq, self._read_run(seq), _CACHED)

    def rubric(self, seq: int) -> StoredRubric:
        """Return a registered rubric. Raises DamagedError unless the event describes the attached text."""
        return self._rubrics.get(seq) or remember(self._rubrics, seq, self._read_rubric(seq), _CACHED)

    def closing(self, run: Run) -> Event[RunClosed] | None:
        """Return the event that closed a run. If an index hides it, reading the run's items shows that."""
        for row in self.store.rows_of_type(RunClosed.type, run.seq, self.size):
            if row.run == run.seq:
                return next(cast("Iterator[Event[RunClosed]]", self._load_known([row])), None)
        return None

    def _read_run(self, seq: int) -> Run:
        run = self._run_alone(seq)
        if run.is_member:
            return run
        return run._replace(members=tuple(map(self._run_alone, run.opened.data.panel)))

    def _run_alone(self, seq: int) -> Run:
        opened = self.event(seq, RunOpened)
        policy = None if opened.data.policy is None else self.event(opened.data.policy, PolicyRegistered).data
        names = [library.name for library in opened.data.libraries]
        return Run(opened, policy, tuple(Versioned(name=name, version=self._installed(name)) for name in names))

    def _read_rubric(self, seq: int) -> StoredRubric:
        event = self.event(seq, RubricRegistered)
        attached = self.attachment(event)
        if attached is None:
            return StoredRubric(seq, event.data, None, self.erased_attachments.get(seq))
        try:
            rubric = Rubric.parse(strict_json.loads(attached.content.decode()))
        except ValueError as error:
            raise DamagedError("recompute", seq, f"the attached rubric is not valid: {error}") from None
        expected = registration(rubric, inline=event.data.inline, salt=attached.salt if event.data.salted else None)
        is_described = expected.model_dump() == event.data.model_dump()
        if not is_described or rubric.canonical.encode() != attached.content:
            raise DamagedError("recompute", seq, "the checksum or the terms are not those of the attached rubric")
        return StoredRubric(seq, event.data, rubric)

    def attachment(self, event: Event[Data], fetched: Attachments | None = None) -> Attachment | None:
        """Return the event's attachment, or None if it was erased or a partial bundle may leave it out.

        Raises DamagedError if it does not match its commitment, or is missing for no such reason. Do not call it for an
        item that is known to be erased. `fetched` saves a query, if the caller has fetched a page of attachments.
        """
        found = (fetched or self.store.attachments([event.seq])).get(event.seq)
        if found is None:
            if not self._may_be_absent(event):
                raise DamagedError(
                    "attachments", event.seq, "the attachment is missing, and no erasure accounts for it"
                )
        elif not found.matches(event):
            raise DamagedError("attachments", event.seq, "the attachment does not match the event's commitment")
        return found

    def content(self, event: Event[Data], model: type[C], fetched: Attachments | None = None) -> C | None:
        """Return what `attachment` does, decoded."""
        found = self.attachment(event, fetched)
        try:
            return model.decode(found.content) if found else None
        except ValueError:
            raise DamagedError("attachments", event.seq, f"not what a {event.type} event has attached") from None

    def _may_be_absent(self, event: Event[Data]) -> bool:
        if event.item is not None:
            newer = self._newer()
            return newer is not None and newer.trails([event.item])[event.item].erased
        if event.seq in self.erased_attachments:
            return True
        if self.scope.is_partial and not isinstance(event.data, RubricRegistered | PolicyRegistered):
            return True  # No score rests on it.
        newer = self._newer()
        return newer is not None and event.seq in newer.erased_attachments

    @cached_property
    def erased_attachments(self) -> dict[int, int]:
        """For each event outside any item whose attachment was erased, the seq of the event that says so."""
        return {event.data.event: event.seq for event in self.find(AttachmentErased)}

    @cached_property
    def abandonments(self) -> dict[int | None, int]:
        """For each abandoned run, the seq of the first event that says so."""
        return {event.run: event.seq for event in reversed(list(self.find(RunAbandoned)))}

    @cached_property
    def authority(self) -> Authority:
        def read(seq: int) -> Event[Data] | None:
            rows = self.store.rows(seq, min(seq + 1, self.size))
            if not rows and 0 <= seq < self.size and not self.scope.is_partial:
                raise DamagedError("chain", seq, "the event is missing")
            return next(self._load_known(rows), None)

        return Authority(read, self.find_all(LedgerForked), self.find_all(*ROSTER_TYPES))

    @cached_property
    def restrictions(self) -> Restrictions:
        return Restrictions(self.find(*RESTRICTION_TYPES))

    @cached_property
    def subject_exports(self) -> dict[str, list[tuple[Event[ExportCreated], ExportedSubject]]]:
        """The exports of each subject. One whose attachment is damaged is left out, and fails a rule of its own."""
        exports = defaultdict(list)
        for event in self.find(ExportCreated, where=lambda event: event.data.selection == "subject"):
            with suppress(DamagedError):
                exported = self.content(event, ExportedSubject)
                if exported:
                    exports[exported.subject].append((event, exported))
        return exports


class ItemPage:
    """Some items' trails, with those of the items that they cite and the attachments of both."""

    def __init__(self, reader: Reader, trails: Mapping[int, Trail]) -> None:
        self.reader = reader
        cited: set[int] = set()
        for trail in trails.values():
            cites = trail.submitted.data.cites
            if cites:
                cited.update((cites.item, cites.origin, trail.judged, trail.read_by))
            cited.update(trail.submitted.data.members)
        self.trails = {**reader.trails(cited - trails.keys()), **trails}
        self.attachments = reader.store.attachments(
            [event.seq for trail in self.trails.values() for event in trail.events if event.attachment]
        )

    def without_text(self, trail: Trail) -> Dossier:
        reader, submitted = self.reader, trail.submitted.data
        run, rubric = reader.run(trail.run), reader.rubric(submitted.rubric)
        cited = self.trails[submitted.cites.item] if submitted.cites else None
        dossier = Dossier(trail, run, rubric, cited, self.trails[trail.origin], self._judging(trail))
        if not submitted.members:
            return dossier
        panel = tuple(self._own_judging(self.trails[member]) for member in submitted.members)
        if trail.withheld_as_erased:
            return dossier._replace(panel=panel)
        try:
            return dossier._replace(panel=panel, combined=combined_findings(run.engine, rubric.terms, panel))
        except (KeyError, ValueError):
            raise DamagedError("recompute", trail.seq, "the members' findings do not fit the rubric") from None

    def _judging(self, trail: Trail) -> Judging:
        judging = self._own_judging(self.trails[trail.judged])
        if trail.submitted.data.findings is None:
            return judging
        if trail.judged == trail.seq or trail.read_by > trail.seq:
            raise DamagedError("sequence", trail.seq, "it cites no earlier replies and findings")
        rereader = self._own_judging(self.trails[trail.read_by])
        return judging._replace(trail=judging.trail.as_read_by(rereader.trail), reading=rereader.reading)

    def _own_judging(self, trail: Trail) -> Judging:
        run, rubric = self.reader.run(trail.run), self.reader.rubric(trail.submitted.data.rubric)
        return Judging(trail, run, rubric, ReplyReading.of(run, rubric), {})

    def with_text(self, dossier: Dossier) -> Dossier:
        """Return the dossier with its text and replies, unless it is erased."""
        trail, run, rubric, cited, origin, judging, panel, combined, *_ = dossier
        if trail.erased:
            return dossier
        if rubric.text is None and rubric.seq in self.reader.erased_attachments:
            raise DamagedError("attachments", rubric.seq, f"the rubric is erased, but item {trail.seq} is not")
        judging, panel = self._with_replies(judging), tuple(map(self._with_replies, panel))
        text = self.reader.content(origin.submitted, ItemText, self.attachments)
        if text and text.sealed and not self.reader.scope.is_partial:
            raise DamagedError("attachments", origin.seq, "one of the item's other fields is missing")
        item = text.item(trail.submitted.data) if text else None
        return Dossier(trail, run, rubric, cited, origin, judging, panel, combined, text, item)

    def _with_replies(self, judging: Judging) -> Judging:
        replies = {}
        for call in judging.trail.calls:
            if call.response:
                reply = self.reader.content(call.response, ReplyText, self.attachments)
                if reply:
                    replies[call.response.seq] = reply
        return Judging(judging.trail, judging.run, judging.rubric, judging.reading, replies)


def remember(cache: dict[int, T], key: int, value: T, most: int) -> T:
    """Put a value in a bounded cache, and return it. An `lru_cache` on a method would keep its object alive."""
    cache.pop(key, None)  # A value that is put in again counts as the newest.
    if len(cache) >= most:
        del cache[next(iter(cache))]
    cache[key] = value
    return value
