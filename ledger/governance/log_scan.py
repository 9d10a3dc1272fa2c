"""What a hold or an erasure must know, read from every event of the log.

An index or a projection would be faster, but one edited row could then hide a hold, or a person's item.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ledger.core.dossier import PAGE
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.codec import decode
from ledger.core.events.governance import AttachmentErased, ItemErased
from ledger.core.events.items import ItemSubmitted, origin_of
from ledger.core.events.runs import RubricRegistered, RunClosed, RunOpened
from ledger.core.restrictions import Restrictions
from ledger.errors import InputError, RefusedError
from ledger.names import near_key, plain_name, quoted_name
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import item_named, run_named


@dataclass(frozen=True)
class Selector:
    """Says which items a hold, an erasure or an export is about: by `names`, or else by `matches`."""

    by: Literal["subject", "run", "item", "expiry", "fork"]
    matches: Callable[[Event[ItemSubmitted]], bool] | None = None
    names: tuple[str, ...] = ()
    """The subjects, or the item id, to look for in every item's text."""


def subject_names(subject: str | Iterable[str]) -> tuple[str, ...]:
    """Return one subject or several as they are stored, each once and in the order given."""
    given = list(subject) if isinstance(subject, Iterable) and not isinstance(subject, str) else [subject]
    if not given:
        raise InputError("the list of subjects is empty")
    names = []
    for name in given:
        if not isinstance(name, str):
            raise InputError(f"a subject is a string, and {name!r} is not")
        names.append(plain_name(name))
    return tuple(dict.fromkeys(names))


def select(log: ProvedLog, subject: str | Iterable[str] | None, run: str | None, item: str | None) -> Selector:
    """Return the selector for subjects, a run, an item id in every run, or one item of a run."""
    if subject is not None and run is None and item is None:
        return Selector("subject", names=subject_names(subject))
    if subject is not None or (run is None and item is None):
        raise InputError("select either subjects, or a run, an item, or an item of a run")
    if run is None:
        return Selector("item", names=(plain_name(item or ""),))
    chosen = run_named(log, run)
    if item is None:
        runs = {each.seq for each in (chosen, *chosen.members)}  # An unfinished panel's items are only in its members.
        return Selector("run", lambda event: event.run in runs)
    seq = item_named(log, chosen, item).trail.seq
    return Selector("item", lambda event: event.seq == seq)


class LogScan:
    def __init__(self, selector: Selector) -> None:
        self._selector, self._size = selector, 0
        self.restrictions = Restrictions(())
        self.selected: dict[int, None] = {}
        """The items that hold the selected texts, in order. Erased ones are not among them."""
        self.spellings: dict[int, str] = {}
        """The subject or id of each item that matches one of the selector's names, exactly or nearly."""
        self._names = set(selector.names)
        self._near_keys = {near_key(name) for name in selector.names}
        self.citing: defaultdict[int, list[int]] = defaultdict(list)
        """For each item that holds a text, the items that cite it."""
        self.inline_users: dict[int, set[int]] = {}
        """For each inline rubric, the texts that are still scored by it."""
        self.registered_with: dict[int, list[int]] = {}
        """For each run, the inline rubrics that were registered just before it opened."""
        self._registered: list[int] = []
        self.notes: list[Event[Any]] = []
        """The events outside any item that have an attachment, but for those of rubrics and runs."""
        self.erased_attachments: set[int] = set()
        self.closed_runs: set[int] = set()
        self._opened: dict[int, RunOpened] = {}
        self._submitted_to: Counter[int | None] = Counter()
        self._erased: set[int] = set()
        self._without_text: set[int] = set()

    def read(self, log: ProvedLog) -> None:
        """Reads what is new. Do it once outside the write lock, and again under it."""
        unread: list[Event[ItemSubmitted]] = []
        for row in log.scan(self._size):
            if row.item is None:
                event = decode(row)
                if log.has_effect(event):
                    self.restrictions.add(event)
                self._note(event)
            elif row.type == ItemErased.type:
                self._erased.add(row.item)
            elif row.type == ItemSubmitted.type:
                submitted: Event[Any] = decode(row)
                self._note_item(submitted)
                if self._selector.matches is None and not submitted.data.cites:
                    unread.append(submitted)
                if len(unread) == PAGE:
                    self._read_texts(log, unread)
        self._read_texts(log, unread)
        self._size = log.size
        for origin in self._without_text - self._erased:
            log.attachment(log.event(origin, ItemSubmitted))  # Raises, unless it was erased this very moment.
        self.selected = {origin: None for origin in self.selected if origin not in self._erased}
        self.spellings = {origin: name for origin, name in self.spellings.items() if origin not in self._erased}
        self.inline_users = {rubric: users - self._erased for rubric, users in self.inline_users.items()}

    def refuse_near_matches(self, advice: str) -> None:
        """Raise RefusedError if an item has a near match of one of the names, in a spelling that was not given."""
        counts = Counter(name for name in self.spellings.values() if name not in self._names)
        if counts:
            listed = ", ".join(f"{quoted_name(name)} ({count:,})" for name, count in counts.items())
            raise RefusedError(f"some items have nearly the same {self._field}: {listed}. {advice}")

    def require_matches(self, origins: Collection[int], outcome: str) -> None:
        """Raise InputError if there are no items, or if one of the names has none among them."""
        found = {near_key(name) for origin, name in self.spellings.items() if origin in origins}
        missing = [quoted_name(name) for name in self._selector.names if near_key(name) not in found]
        if missing:
            raise InputError(f"no item that still has its text has the {self._field} {' or '.join(missing)}, {outcome}")
        if not origins:
            raise InputError(f"no item that still has its text matches, {outcome}")

    @property
    def _field(self) -> str:
        return "subject" if self._selector.by == "subject" else "id"

    def with_rescores(self, runs: Iterable[int]) -> set[int]:
        """The runs whose input digests tell of these runs' items. A re-score's do even before it cites them."""
        found = set(runs)
        for seq, opened in self._opened.items():
            if opened.cited_run(seq) in found:
                found.add(seq)
        return found

    def lacks_items(self, run: int) -> bool:
        """Tell whether only its own command could give the run its items. A panel takes them from its first member."""
        opened = self._opened[run]
        holder = opened.panel[0] if opened.panel and opened.rescores is None else run
        return self._submitted_to[holder] < (opened.items or 0)

    def _note(self, event: Event[Any]) -> None:
        if isinstance(event.data, RubricRegistered):
            if event.data.inline:
                self.inline_users[event.seq] = set()
                self._registered.append(event.seq)
        elif isinstance(event.data, RunOpened):
            self.registered_with[event.seq], self._registered = self._registered, []
            self._opened[event.seq] = event.data
        elif isinstance(event.data, AttachmentErased):
            self.erased_attachments.add(event.data.event)
        elif isinstance(event.data, RunClosed):
            self.closed_runs.add(event.run or 0)
        elif event.attachment:
            self.notes.append(event)

    def _note_item(self, event: Event[Any]) -> None:
        data: ItemSubmitted = event.data
        self._submitted_to[event.run] += 1
        origin = origin_of(event)
        if data.cites:
            self.citing[origin].append(event.seq)
        if data.rubric in self.inline_users:
            self.inline_users[data.rubric].add(origin)
        if self._selector.matches and self._selector.matches(event):
            self.selected[origin] = None

    def _read_texts(self, log: ProvedLog, events: list[Event[ItemSubmitted]]) -> None:
        fetched = log.store.attachments([event.seq for event in events])
        for event in events:
            if event.seq not in fetched:
                self._without_text.add(event.seq)
                continue
            text = log.content(event, ItemText, fetched)
            if text:
                self._match_name(event.seq, text)
        events.clear()

    def _match_name(self, origin: int, text: ItemText) -> None:
        name = text.subject if self._selector.by == "subject" else plain_name(text.id)
        if name is not None and near_key(name) in self._near_keys:
            self.spellings[origin] = name
            if name in self._names:
                self.selected[origin] = None
