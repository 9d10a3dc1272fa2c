"""A run's catalog: the facts of each of its items, in memory, to filter and sort. It only picks, and proves nothing.

Outcomes come from the projections, and appeals from proved trails, since only those say which decisions count. Findings
and text take a read of every item, so they are loaded when a query first needs them, or in the background.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from ledger.core.dossier import PAGE, Dossier, Run
from ledger.core.events.people import DecisionConfirmed
from ledger.core.events.quality import ItemRated
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.trail import APPEAL_TYPES
from ledger.errors import DamagedError
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import require_outcome_if_closed, run_statistics
from ledger.store.projections import search_key
from ledger.web.finding.facts import ItemFacts
from ledger.web.finding.loading import load_findings, load_text
from ledger.web.finding.query import ItemQuery
from ledger.web.problems import NotFoundError
from ledger_scoring.common.exact import read_exact

_FACTS_BYTES = 900
"""About what one item takes, without its text and the values of its fields."""
_KEPT_ORDERS = 8
_SEQS_AT_ONCE = 100_000
"""How much of the log one query covers, so that no read holds a writer up for long."""
_LOADED_AT_ONCE = 2 * PAGE
_outcome = attrgetter("model", "status", "engine_final", "engine_passed", "applied_cap")


class Matches(NamedTuple):
    """The seqs of the items that a query admits, in its order, cut in two after some item."""

    earlier: list[int]
    later: list[int]


class Catalog:
    """It is for one thread at a time. Call `extend` first, and give every other method the same log."""

    def __init__(self, run: Run, most_bytes: int) -> None:
        """Text that would take it past `most_bytes` is not kept, and each search reads that text again."""
        self.run, self._most_bytes = run, most_bytes
        self.checkpoint: Checkpoint | None = None
        self.models: set[str] = set()
        self.rubrics: set[int] = set()
        self._items: dict[int, ItemFacts] = {}
        self._is_closed = False
        self._left_behind: set[str | None] = set()
        self._without_findings: dict[int, None] = {}
        self._without_text: dict[int, None] = {}
        self._text_bytes = 0
        self._is_text_whole = True
        self._orders: dict[object, list[ItemFacts]] = {}

    @property
    def bytes_held(self) -> int:
        return _FACTS_BYTES * len(self._items) + self._text_bytes

    def extend(self, log: ProvedLog) -> None:
        """Take in what the log has gained. Raises DamagedError if a closed run's statistics say otherwise."""
        start = self.checkpoint.size if self.checkpoint else self.run.seq
        if start == log.size:
            return
        if not self._is_closed:
            closing = log.closing(self.run)
            stop = closing.seq if closing else log.size
            for first in range(start, stop, _SEQS_AT_ONCE):
                self._add(log, range(first, min(first + _SEQS_AT_ONCE, stop)))
            self._is_closed = closing is not None
            if closing:
                self._confirm_outcomes(log)
        own_run = range(self.run.seq, self.run.seq + 1)
        self._settle(log, log.items_with(*APPEAL_TYPES, DecisionConfirmed, ItemRated, runs=own_run, start=start))
        self.checkpoint = log.checkpoint

    def _add(self, log: ProvedLog, seqs: range) -> None:
        lookups = log.store.lookups()
        added = {row[0]: ItemFacts(*row) for row in lookups.submissions(self.run.seq, seqs)}
        self._items |= added
        self.models.update(item.model for item in added.values() if item.model)
        self.rubrics.update(item.rubric for item in added.values())
        changed = dict.fromkeys(added)
        for seq, status, applied_cap, final, passed in lookups.outcomes(self.run.seq, seqs):
            item = self.facts(seq)
            item.status, item.applied_cap = status, applied_cap
            item.final = item.engine_final = final
            item.passed = item.engine_passed = passed
            changed[seq] = None
        if changed:
            self._without_findings |= changed
            self._without_text |= changed
            self._orders.clear()

    def _settle(self, log: ProvedLog, seqs: list[int]) -> None:
        for first in range(0, len(seqs), PAGE):
            for seq, trail in log.trails(seqs[first : first + PAGE]).items():
                self.facts(seq).settle(trail)
            self._orders.clear()

    def facts(self, seq: int) -> ItemFacts:
        if seq not in self._items:
            raise DamagedError("projections", self.run.seq, f"the lookup tables leave item {seq} out of this run")
        return self._items[seq]

    def _confirm_outcomes(self, log: ProvedLog) -> None:
        signed = Counter[object]()
        for key, count in run_statistics(log, self.run).outcomes.items():
            final = None if key.final is None else float(read_exact(key.final))
            signed[key.model, key.status, final, key.passed, key.applied_cap] += count
        if Counter(map(_outcome, self._items.values())) != signed:
            raise DamagedError("projections", self.run.seq, "the lookup tables differ from the run's signed statistics")

    def _confirm_flags(self, log: ProvedLog) -> None:
        found = Counter[object]()
        for flag in ("split", "passed_on_dropped"):
            found.update((item.model, flag) for item in self._items.values() if getattr(item.findings, flag))
        if found != run_statistics(log, self.run).flags:
            raise DamagedError("chain", self.run.seq, "the stored scores differ from the run's signed statistics")

    def load_some(self, log: ProvedLog, *, findings: bool = True, text: bool = True) -> bool:
        """Load one more page of findings or of text. Return False if there was none to load."""
        if text and self._without_text:
            page = self._take(self._without_text)
            self._text_bytes -= sum(map(_text_bytes, page))
            load_text(log, self.run, page)
            if self.bytes_held > self._most_bytes:
                self._is_text_whole = False
                for item in page:
                    item.text = None
            self._text_bytes += sum(map(_text_bytes, page))
            return True
        if findings and self._without_findings:
            load_findings(log, self._take(self._without_findings))
            if self._is_closed and not self._without_findings:
                self._confirm_flags(log)
            return True
        return False

    def _take(self, waiting: dict[int, None]) -> list[ItemFacts]:
        seqs = sorted(waiting.popitem()[0] for _ in range(min(_LOADED_AT_ONCE, len(waiting))))
        return [self._items[seq] for seq in seqs]

    def find(self, log: ProvedLog, query: ItemQuery, after: int | None = None) -> Matches:
        """Return the items that a query admits. `after` marks a place in the order, even if that item is not one."""
        while self.load_some(log, findings=query.needs_findings, text=query.needs_text):
            pass
        if query.sorts_by_notes:
            self._mark_left_behind(log)
        order = self._order(query)
        if after is None:
            cut = 0
        elif query.sort is None:
            cut = bisect_right(order, after, key=attrgetter("seq"))
        elif after in self._items:
            cut = order.index(self._items[after]) + 1
        else:
            raise NotFoundError(f"this run has no item {after} to go on from")
        return Matches(self._admitted(log, query, order[:cut]), self._admitted(log, query, order[cut:]))

    def _mark_left_behind(self, log: ProvedLog) -> None:
        """Mark the items that the run's summary names as having left an override behind."""
        labels = set(map(search_key, EarlierOverrides(log, self.run.seq).look_up(self.run, len(self._items))))
        if labels != self._left_behind:
            self._left_behind = labels
            for item in self._items.values():
                item.left_behind = (item.id or f"#{item.seq}") in labels
            self._orders.clear()

    def _order(self, query: ItemQuery) -> list[ItemFacts]:
        key = query.sort, query.tag, query.field
        if key not in self._orders:
            if len(self._orders) == _KEPT_ORDERS:
                del self._orders[next(iter(self._orders))]
            self._orders[key] = query.ordered(list(self._items.values()))
        return self._orders[key]

    def _admitted(self, log: ProvedLog, query: ItemQuery, items: list[ItemFacts]) -> list[int]:
        if query.phrase and not self._is_text_whole:
            return [item.seq for item in query.admitted(self._with_text(log, iter(items)))]
        return [item.seq for item in query.admitted(items)]

    def _with_text(self, log: ProvedLog, items: Iterator[ItemFacts]) -> Iterator[ItemFacts]:
        """Yield the items, and for each whose text is not kept, a copy that has it."""
        while page := list(islice(items, _LOADED_AT_ONCE)):
            copies = {item.seq: replace(item) for item in page if item.text is None}
            if copies:
                load_text(log, self.run, list(copies.values()))
            yield from (copies.get(item.seq, item) for item in page)

    def proved(self, log: ProvedLog, query: ItemQuery, seqs: list[int]) -> Iterator[Dossier]:
        """Yield items that `find` gave. Raises DamagedError unless their proved events admit and place them alike."""
        sort_key = query.sort_key()
        for dossier in log.dossiers(seqs):
            require_outcome_if_closed(log, dossier)
            if dossier.text is None and not dossier.trail.erased:
                continue  # It was erased during this request.
            facts = ItemFacts.of(dossier, with_text=bool(query.phrase))
            facts.left_behind = self._items[facts.seq].left_behind  # That came from proved events.
            is_admitted = dossier.run.seq == self.run.seq and any(query.admitted([facts]))
            if not is_admitted or sort_key(facts) != sort_key(self._items[facts.seq]):
                raise DamagedError("projections", facts.seq, "the lookup tables misstate this item")
            yield dossier


def _text_bytes(item: ItemFacts) -> int:
    return len(item.text or b"") + sum(map(len, (item.fields or {}).values()))
