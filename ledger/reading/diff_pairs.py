"""Pairing the items of two runs: by id, and then by prompt."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger.core.dossier import Dossier, Run
from ledger.core.events.items import ItemSubmitted
from ledger.reading.clusters import prompt_key
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems

_FIRST_EVENTS = 30
"""How far past a run's opening `RunMatcher` looks for its items."""


class _Entry(NamedTuple):
    seq: int
    label: str
    prompt: bytes | None
    model: str | None
    subject: str | None


class Pairs:
    def __init__(self, log: ProvedLog, before: Run, after: Run) -> None:
        self._log = log
        old, new = _entries(RunItems(log, before)), _entries(RunItems(log, after))
        by_id = {entry.seq: old[key].seq for key, entry in new.items() if key in old}
        by_prompt = _pair_by_prompt(old, new)
        self._partners = dict(sorted((by_id | by_prompt).items()))
        """The seq of each paired item of the later run, with that of its partner."""
        self.by_prompt = len(by_prompt)
        taken = set(self._partners.values())
        self.only_before = [entry.label for entry in old.values() if entry.seq not in taken]
        self.only_after = [entry.label for entry in new.values() if entry.seq not in self._partners]

    def __len__(self) -> int:
        return len(self._partners)

    def __iter__(self) -> Iterator[tuple[Dossier, Dossier]]:
        return zip(self._log.dossiers(self._partners.values()), self._log.dossiers(self._partners), strict=True)


class RunMatcher:
    """Tells whether two runs have items in common, from their first few. It can miss runs whose items are reordered."""

    def __init__(self, log: ProvedLog) -> None:
        self._log = log
        self._first_items: dict[int, dict[str | int, _Entry]] = {}

    def share_items(self, before: Run, after: Run) -> bool:
        first, second = self._source(before), self._source(after)
        if first == second:
            return True
        old, new = self._sample(first), self._sample(second)
        # An id alone proves nothing: files with no id column all number their rows alike.
        for key in old.keys() & new.keys():
            if (old[key].prompt, old[key].subject) == (new[key].prompt, new[key].subject):
                return True
        return bool(_pair_by_prompt(old, new))

    def _source(self, run: Run) -> int:
        """Return the earliest run here whose items this one scores again, or else the run itself."""
        while run.cited_run is not None and self._log.scope.has_run(run.cited_run):
            run = self._log.run(run.cited_run)
        return run.seq

    def _sample(self, run: int) -> dict[str | int, _Entry]:
        if run not in self._first_items:
            rows = self._log.scan(run, min(run + _FIRST_EVENTS, self._log.size))
            seqs = [row.seq for row in rows if row.type == ItemSubmitted.type and row.run == run]
            self._first_items[run] = _entries(self._log.dossiers(seqs))
        return self._first_items[run]


def _entries(dossiers: Iterable[Dossier]) -> dict[str | int, _Entry]:
    """List a run's items by id or, once that is erased, by the origin that a re-score shares with its run."""
    entries: dict[str | int, _Entry] = {}
    for dossier in dossiers:
        trail, item = dossier.trail, dossier.item
        if item:
            entries[item.id] = _Entry(trail.seq, dossier.label, prompt_key(item), item.model, item.subject)
        else:
            entries[trail.origin] = _Entry(trail.seq, dossier.label, None, trail.submitted.data.model, None)
    return entries


def _pair_by_prompt(old: dict[str | int, _Entry], new: dict[str | int, _Entry]) -> dict[int, int]:
    """Pair the items whose id the other run lacks, by prompt, model and subject. Samples pair in their order."""
    prompts = {entry.prompt for entries in (old, new) for entry in entries.values() if entry.prompt}
    if len(prompts) == 1 and max(len(old), len(new)) > 1:
        return {}  # As in a grants round: that two items share the only prompt says nothing.

    old_models, new_models = ({entry.model for entry in entries.values()} for entries in (old, new))
    removed, added = old_models - new_models, new_models - old_models
    replaces = {added.pop(): removed.pop()} if len(removed) == len(added) == 1 else {}

    waiting: defaultdict[object, deque[int]] = defaultdict(deque)
    for key, entry in old.items():
        if key not in new and entry.prompt:
            waiting[entry.prompt, entry.model, entry.subject].append(entry.seq)
    partners = {}
    for key, entry in new.items():
        candidates = waiting.get((entry.prompt, replaces.get(entry.model, entry.model), entry.subject))
        if key not in old and candidates:
            partners[entry.seq] = candidates.popleft()
    return partners
