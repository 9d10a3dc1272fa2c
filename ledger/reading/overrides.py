"""Overrides that a later run has left behind.

An override belongs to one item of one run. When that item is scored again, the engine's new score would silently take
the place of a person's decision. So the override is *left behind* in the later run until someone carries it over, by
overriding the item there too, or drops it on the record.

An item is scored again if the later one cites it, or has the same prompt, response, model and subject.

A long history has many overridden items, and few of them match a given item. So a process reads each one once and keeps
its `_MatchKeys`. Those only choose which items to read again: each match rests on items that this log has proved.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ledger.core.dossier import Dossier, Run
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.governance import ItemErased, OverrideDropped, ScoreOverridden
from ledger.core.events.items import ItemSubmitted, origin_of
from ledger.core.events.runs import RubricRegistered
from ledger.core.log.merkle import leaf_hash
from ledger.core.log.note import VerifierKey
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
    identity: object
    """See `_identity`."""
    dropped: Event[OverrideDropped] | None = None


def _identity(submitted: Event[ItemSubmitted], text: ItemText | None) -> object:
    """Return what two items share if they are the same, though neither cites the other. An erased one has no twin."""
    if text is None:
        return submitted.seq
    return text.fingerprint, near_key(text.subject or ""), submitted.data.model


class _MatchKeys(NamedTuple):
    """What tells whether an overridden item is worth reading for a later one."""

    origin: int
    identity_hash: int
    """Python's hash of its `_identity`, so that nothing of the text is kept."""

    @classmethod
    def of(cls, submitted: Event[ItemSubmitted], text: ItemText | None) -> "_MatchKeys":
        return cls(origin_of(submitted), hash(_identity(submitted, text)))


class _KnownKeys(NamedTuple):
    erasures: bytes
    """The running digest of the `item.erased` events. Only an erasure can change an item's keys."""
    by_override: dict[bytes, _MatchKeys]
    """By the hash of an override of the item."""


_KNOWN_KEYS: dict[tuple[str, VerifierKey], _KnownKeys] = {}
"""By a ledger's origin and signing key. Anyone can sign a forged copy under the same origin, with another key."""


def _known_keys(log: ProvedLog) -> dict[bytes, _MatchKeys]:
    """Return the keys that this process has proved for this ledger, for the caller to add to."""
    if log.scope.is_bundle:
        return {}
    ledger, erasures = (log.checkpoint.origin, log.identity.key), log.index.digests[ItemErased.type].digest
    known = _KNOWN_KEYS.get(ledger)
    if known is None or known.erasures != erasures:
        known = _KNOWN_KEYS[ledger] = _KnownKeys(erasures, {})
    return known.by_override


class EarlierOverrides:
    """The overrides of the runs before a given one, ready to be matched with later items."""

    def __init__(self, log: ProvedLog, before_run: int) -> None:
        self._log = log
        self._read: dict[int, EarlierOverride | None] = {}
        """By item. None if no override of it counts."""
        self._by_origin: defaultdict[int, list[int]] = defaultdict(list)
        self._by_identity_hash: defaultdict[int, list[int]] = defaultdict(list)
        for item, keys in self._keys_by_item(before_run).items():
            self._by_origin[keys.origin].append(item)
            self._by_identity_hash[keys.identity_hash].append(item)

    def __bool__(self) -> bool:
        """Tell whether any earlier item has an override on record, even one that waits or is unauthorised."""
        return bool(self._by_origin)

    def _keys_by_item(self, before_run: int) -> dict[int, _MatchKeys]:
        """Return the keys of each item that has an override on record. Reads those that this process does not know."""
        rows = [row for row in self._log.rows_of_type(ScoreOverridden.type) if (row.run or 0) < before_run]
        if not rows:
            return {}
        override_hashes = {row.item or 0: leaf_hash(row.body) for row in rows}
        known = _known_keys(self._log)
        keys = {item: known[override] for item, override in override_hashes.items() if override in known}
        for dossier in self._log.dossiers(sorted(override_hashes.keys() - keys.keys())):
            self._keep(dossier)
            item = dossier.trail.seq
            keys[item] = _MatchKeys.of(dossier.trail.submitted, dossier.text)
            if dossier.text or dossier.trail.erased:  # Otherwise an erasure that this log lacks has overtaken the read.
                known[override_hashes[item]] = keys[item]
        return keys

    def _keep(self, dossier: Dossier) -> None:
        """Note the override that stands for this item, or that none does."""
        trail, earlier = dossier.trail, None
        if trail.override:
            rubric_id, identity = dossier.rubric.registered.id, _identity(trail.submitted, dossier.text)
            earlier = EarlierOverride(
                dossier.run, trail.override, trail, dossier.origin, dossier.label, rubric_id, identity
            )
        self._read[trail.seq] = earlier

    def _overrides_of(self, items: Collection[int]) -> list[EarlierOverride]:
        """Return the override that stands for each of these items, if one does."""
        for dossier in self._log.dossiers(item for item in items if item not in self._read):
            self._keep(dossier)
        return list(filter(None, map(self._read.get, items)))

    @cached_property
    def _drops(self) -> dict[int, list[Event[OverrideDropped]]]:
        """By the override that they drop."""
        drops = defaultdict(list)
        for drop in self._log.find(OverrideDropped):
            drops[drop.data.override].append(drop)
        return drops

    def may_match(self, submitted: Event[ItemSubmitted], text: ItemText | None) -> bool:
        """Tell, with no further reading, whether an item could have an earlier override."""
        if not self:
            return False
        keys = _MatchKeys.of(submitted, text)
        return keys.origin in self._by_origin or keys.identity_hash in self._by_identity_hash

    def latest(self, dossier: Dossier) -> EarlierOverride | None:
        """Return the latest override of this item in an earlier run, unless the item has a later one of its own.

        One under the item's own rubric id comes before any other, since other rubrics ask other questions.
        """
        if not self or dossier.run.is_member:  # An override is carried over to the panel's run.
            return None
        matches = self._overrides_of(self._by_origin.get(dossier.trail.origin, ()))
        identity = _identity(dossier.trail.submitted, dossier.text)
        for earlier in self._overrides_of(self._by_identity_hash.get(hash(identity), ())):
            # Twins that were submitted to one run are two items.
            if earlier.identity == identity and earlier.origin.run != dossier.origin.run:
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

        `erasing` are the texts that are about to be erased. All items are read only if one of them may be overridden.
        """
        if not self or not any(self.may_match(each.trail.submitted, each.text) for each in self._log.dossiers(erasing)):
            return {}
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
            for earlier in self._overrides_of([item for each in self._by_origin.values() for item in each]):
                if earlier.run.seq < run.seq:
                    candidates.update(lookups.items_from(earlier.origin.seq, size, run.seq))
                    candidates.update(lookups.items_named(earlier.label, size, run.seq))
        return [dossier.label for dossier in self._log.dossiers(sorted(candidates)) if self.left_behind(dossier)]
