"""Overrides that a later run has left behind.

An override belongs to one item of one run. When that item is scored again, the engine's new score would silently take
the place of a person's decision. So the override is *left behind* in the later run until someone carries it over, by
overriding the item there too, or drops it on the record.

An item is scored again if the later one cites it, or has the same prompt, response, model and subject.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Event
from ledger.core.events.governance import OverrideDropped, ScoreOverridden
from ledger.core.events.items import ItemSubmitted
from ledger.core.events.runs import RubricRegistered
from ledger.core.trail import Trail
from ledger.names import near_key
from ledger.reading.proved import ProvedLog


class EarlierOverride(NamedTuple):
    """The override of the same item in an earlier run."""

    run: Run
    event: Event[ScoreOverridden]
    item: Trail
    origin: Trail
    """The item that holds its text."""
    label: str
    rubric_id: str
    dropped: Event[OverrideDropped] | None = None


def _identity(dossier: Dossier) -> object:
    """Return what two items share if they are the same, though neither cites the other."""
    if dossier.text is None:
        return dossier.trail.origin
    return dossier.text.fingerprint, near_key(dossier.text.subject or ""), dossier.trail.submitted.data.model


class EarlierOverrides:
    """The overrides of the runs before a given one, ready to be matched with later items."""

    def __init__(self, log: ProvedLog, before_run: int) -> None:
        self._log = log
        self._by_origin: defaultdict[int, list[EarlierOverride]] = defaultdict(list)
        self._by_identity: defaultdict[object, list[EarlierOverride]] = defaultdict(list)
        self._drops: defaultdict[int, list[Event[OverrideDropped]]] = defaultdict(list)
        for drop in log.find(OverrideDropped):
            self._drops[drop.data.override].append(drop)
        for dossier in log.dossiers(log.items_with(ScoreOverridden, runs=range(before_run))):
            trail, rubric_id = dossier.trail, dossier.rubric.registered.id
            if trail.override:
                earlier = EarlierOverride(dossier.run, trail.override, trail, dossier.origin, dossier.label, rubric_id)
                self._by_origin[dossier.trail.origin].append(earlier)
                self._by_identity[_identity(dossier)].append(earlier)

    def __bool__(self) -> bool:
        return bool(self._by_origin)

    def latest(self, dossier: Dossier) -> EarlierOverride | None:
        """Return the latest override of this item in an earlier run, unless the item has a later one of its own.

        One under the item's own rubric id comes before any other, since other rubrics ask other questions.
        """
        if not self or dossier.run.is_member:  # An override is carried over to the panel's run.
            return None
        matches = list(self._by_origin.get(dossier.trail.origin, ()))
        for earlier in self._by_identity.get(_identity(dossier), ()):
            if earlier.origin.run != dossier.origin.run:  # Twins that were submitted to one run are two items.
                matches.append(earlier)
        matches = [earlier for earlier in matches if earlier.run.seq < dossier.run.seq]
        if not matches:
            return None
        rubric_id, own = dossier.rubric.registered.id, dossier.trail.override
        latest = max(matches, key=lambda earlier: (earlier.rubric_id == rubric_id, earlier.event.seq))
        if own and own.seq > latest.event.seq:
            return None
        for drop in self._drops.get(latest.event.seq, ()):
            if self._covers(drop, dossier):
                return latest._replace(dropped=drop)
        return latest

    def _covers(self, drop: Event[OverrideDropped], dossier: Dossier) -> bool:
        """A drop holds for its own run, and for later runs under the same rubric id."""
        if (drop.run or 0) > dossier.run.seq:
            return False
        rubric = self._log.event(drop.data.item, ItemSubmitted).data.rubric
        return self._log.event(rubric, RubricRegistered).data.id == dossier.rubric.registered.id

    def left_behind(self, dossier: Dossier) -> EarlierOverride | None:
        """Return the override that this item has left behind, if nobody has carried it over or dropped it."""
        earlier = self.latest(dossier)
        return earlier if earlier and not earlier.dropped else None

    def fetched(self, items: Iterable[int]) -> Iterator[tuple[Dossier, EarlierOverride]]:
        """Yield each of these items that has an earlier override, left behind or dropped. It reads none if none can."""
        for dossier in self._log.dossiers(items if self else ()):
            earlier = self.latest(dossier)
            if earlier:
                yield dossier, earlier

    def found_only_by_text(self, erasing: Collection[int]) -> dict[int, str]:
        """Return each text by which alone a left-behind override can be found, with the run that left it behind.

        `erasing` are the texts that are about to be erased. All items are read only if an overridden one is among them.
        """
        items: Iterable[int] = erasing
        if not self._by_origin.keys().isdisjoint(erasing):
            items = (row.seq for row in self._log.scan() if row.type == ItemSubmitted.type)
        needed = {}
        for dossier, earlier in self.fetched(items):
            if not earlier.dropped and earlier.origin.seq != dossier.origin.seq:
                needed[earlier.origin.seq] = needed[dossier.origin.seq] = dossier.run.name
        return needed

    def look_up(self, run: Run, items: int) -> list[str]:
        """Return the run's items that have left one behind, given how many it has.

        It reads them all if they are no more than the overrides. Otherwise it finds them by citation, or by their id.
        """
        if not self:
            return []  # For a bundle, that saves making its projections.
        lookups, size, candidates = self._log.store.lookups(), self._log.size, set()
        if items <= len(self._by_origin):
            candidates.update(lookups.items_of(run.seq, size))
        else:
            for origin, overrides in self._by_origin.items():
                if any(earlier.run.seq < run.seq for earlier in overrides):
                    candidates.update(lookups.items_from(origin, size, run.seq))
                    candidates.update(lookups.items_named(overrides[0].label, size, run.seq))
        return [dossier.label for dossier in self._log.dossiers(sorted(candidates)) if self.left_behind(dossier)]
