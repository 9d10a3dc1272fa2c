"""The roster, and whether a decision has a person's authority. The writer and every reader ask the same questions here.

Once a ledger has a roster, each decision has a `decision.signed` event beside it. The person signs these lines:

    scoreledger decision v1
    <event 0's hash>
    <the origin before the decision>
    <size> <head>                           the log as they saw it
    <the hash of the item's latest event>   see `Trail.latest_for`. It is empty unless the decision is an item's.
    <canonical JSON of [type, v, actor, run, item, attachment]>
    <canonical JSON of data>

An item's decision may be signed a while before it is appended, since it names that item's latest event. Any other must
come directly after the log that was signed. So no decision can be altered, moved or used twice. docs/format.md has the
exact rules, under Authority.

A passkey cannot show its holder what it signs, so it may sign only an item's decisions and ratings.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from ledger.core.events.base import Data, Event, PersonRole
from ledger.core.events.codec import event_hash, stored_data
from ledger.core.events.governance import ContestRefused, OverrideDropped, ScoreContested
from ledger.core.events.identity import KeyRotated, LedgerCreated, LedgerForked
from ledger.core.events.people import (
    DecisionConfirmed,
    DecisionSigned,
    DecisionVoided,
    PersonAdded,
    PersonRemoved,
    ReviewersRequired,
    RosterReset,
    Scheme,
)
from ledger.core.events.quality import ItemRated
from ledger.core.log.canonical import canonical
from ledger.core.trail import Appeal, Trail
from ledger.errors import DamagedError

ROSTER_TYPES: tuple[type[Data], ...] = (PersonAdded, PersonRemoved, ReviewersRequired, RosterReset, DecisionVoided)
_ROLES_THAT_SUFFICE: dict[PersonRole | None, tuple[PersonRole, ...]] = {
    "rater": ("rater",),  # The others can see the judge's scores.
    "reviewer": ("reviewer", "admin"),
    "admin": ("admin",),
}
_WITH_ARTICLE: dict[PersonRole | None, str] = {"rater": "a rater", "reviewer": "a reviewer", "admin": "an admin"}


@dataclass(frozen=True)
class Roster:
    """Who may decide, at one place in the log."""

    people: Mapping[str, PersonAdded] = field(default_factory=dict)
    """By name, the entry with which each joined."""
    keys: Mapping[tuple[str, Scheme], PersonAdded] = field(default_factory=dict)
    """All their entries. A person has at most one key of each scheme."""
    first_admin: PersonAdded | None = None
    since: int = 0
    """The seq of the first admin's entry."""
    reviewers: int = 1
    lowered_by: str | None = None
    """The admin who asked for fewer reviewers, until a second one agrees."""
    names_by_key: Mapping[bytes, str] = field(default_factory=dict)
    """Of everyone who was ever on it."""

    @property
    def admins(self) -> list[str]:
        return [name for name, person in self.people.items() if person.role == "admin"]

    def problem_with(self, change: Data) -> str | None:
        """Say why the roster cannot be changed in this way, or forbids this decision, whoever signs it."""
        if isinstance(change, PersonAdded):
            return self._problem_with_entry(change)
        if isinstance(change, PersonRemoved):
            if change.name not in self.people:
                return f"{change.name} is not on the roster"
            if self.admins == [change.name]:
                return "the last admin cannot be removed"
        elif isinstance(change, OverrideDropped) and self.reviewers > 1:
            return "one person cannot drop an override while two reviewers are required. Override the item instead"
        return None

    def _problem_with_entry(self, entry: PersonAdded) -> str | None:
        person = self.people.get(entry.name)
        if person and (entry.name, entry.scheme) not in self.keys:
            if person.role != entry.role:
                return f"{entry.name} is {_WITH_ARTICLE[person.role]}, and a second key cannot change that"
        elif entry.name.casefold() in map(str.casefold, self.people):
            return f"{entry.name} is on the roster already"
        elif (entry.role, entry.scheme) == ("admin", "webauthn"):
            return "a passkey cannot sign an admin's decisions. Add a key from `ledger people key` first"
        owner = self.names_by_key.get(entry.public_key.public, entry.name)
        if owner != entry.name:
            return f"that key belongs to {owner}, and one key has one name"
        return None

    def after(self, event: Event[Data]) -> "Roster":
        change = event.data
        if isinstance(change, PersonAdded):
            names = {**self.names_by_key, change.public_key.public: change.name}
            people = {**self.people, change.name: self.people.get(change.name, change)}
            keys = {**self.keys, (change.name, change.scheme): change}
            if self.first_admin is None:
                return Roster(people, keys, first_admin=change, since=event.seq, names_by_key=names)
            return replace(self, people=people, keys=keys, names_by_key=names)
        if isinstance(change, PersonRemoved):
            people = {name: entry for name, entry in self.people.items() if name != change.name}
            keys = {held: entry for held, entry in self.keys.items() if entry.name != change.name}
            return replace(self, people=people, keys=keys)
        if isinstance(change, ReviewersRequired):
            is_seconded = self.lowered_by in self.admins and self.lowered_by != event.actor
            if change.reviewers < self.reviewers and len(self.admins) > 1 and not is_seconded:
                return replace(self, lowered_by=event.actor)
            return replace(self, reviewers=change.reviewers, lowered_by=None)
        return Roster() if isinstance(change, RosterReset) else self


class Authority:
    """The roster at each place in one log."""

    def __init__(
        self,
        read: Callable[[int], Event[Data] | None],
        forks: Iterable[Event[LedgerForked]],
        changes: Iterable[Event[Data]],
    ) -> None:
        """
        Args:
            read: Gives the event at a seq, or None if it is not there.
            changes: The events of the `ROSTER_TYPES`, in order.
        """
        self._read, self._forks = read, list(forks)
        self._seqs: list[int] = []
        self._rosters = [Roster()]
        self.voided: set[int] = set()
        self.resets: list[Event[LedgerForked]] = []
        """The forks that emptied the roster."""
        for event in changes:
            if self.problem_with(event, self.signature_of(event)) is None:
                self._apply(event)

    def _apply(self, event: Event[Data]) -> None:
        self._seqs.append(event.seq)
        self._rosters.append(self._rosters[-1].after(event))
        if isinstance(event.data, DecisionVoided):
            self.voided.add(event.data.event)
        elif isinstance(event.data, RosterReset):
            self.resets += [fork for fork in self._forks if fork.seq == event.seq - 1]

    def after(self, change: Event[Data]) -> "Authority":
        """Return the authority as it will be once a writer has stored its own change to the roster."""
        later = copy(self)
        later._seqs, later._rosters = [*self._seqs, change.seq], [*self._rosters, self.roster.after(change)]
        return later

    @cached_property
    def _created(self) -> Event[LedgerCreated]:
        created = self._read(0)
        if created is None or not isinstance(created.data, LedgerCreated):
            raise DamagedError("sequence", 0, f"the log does not begin with {LedgerCreated.type}")
        return cast("Event[LedgerCreated]", created)

    @property
    def start(self) -> int | None:
        """The seq from which the ledger has a roster."""
        return self._seqs[0] if self._seqs else None

    @property
    def roster(self) -> Roster:
        return self._rosters[-1]

    def roster_before(self, seq: int) -> Roster:
        return self._rosters[bisect_left(self._seqs, seq)]

    def needs_signature(self, event: Event[Data]) -> bool:
        """Tell whether the event is a decision that a person must sign. A reset does not bring unsigned ones back."""
        if event.data.needs is None:
            return False
        return isinstance(event.data, ROSTER_TYPES) or (self.start is not None and self.start < event.seq)

    def signature_of(self, event: Event[Data]) -> Event[DecisionSigned] | None:
        beside = self._read(signature_seq(event))
        return cast("Event[DecisionSigned]", beside) if beside and isinstance(beside.data, DecisionSigned) else None

    def has_effect(self, event: Event[Data]) -> bool:
        """Tell whether an event that belongs to no item counts. Without a roster, all do."""
        return not self.needs_signature(event) or self.problem_with(event, self.signature_of(event)) is None

    def signed_by(self, event: Event[Data]) -> list[str]:
        """Return who signed a decision that belongs to no item: its actor, or nobody. `Trail.signers` has an item's."""
        is_signed = self.needs_signature(event) and not self._resets_the_roster(event) and self.has_effect(event)
        return [event.actor] if is_signed else []

    def message(self, event: Event[Data], origin: str, size: int, head: str, latest: Event[Data] | None) -> bytes:
        """Return what a person signs. `latest` is the item's latest event, for an item's decision."""
        lines = (
            "scoreledger decision v1",
            event_hash(self._created),
            origin,
            f"{size} {head}",
            event_hash(latest) if latest else "",
        )
        envelope = canonical([event.type, event.v, event.actor, event.run, event.item, event.attachment])
        return b"".join(line + b"\n" for line in (*map(str.encode, lines), envelope, stored_data(event)))

    def problem_with(
        self, event: Event[Data], signed: Event[DecisionSigned] | None, latest: Event[Data] | None = None
    ) -> str | None:
        """Say why a decision lacks the authority that it needs, or return None."""
        roster = self.roster_before(event.seq)
        if isinstance(event.data, RosterReset):
            is_in_place = bool(roster.people) and any(fork.seq == event.seq - 1 for fork in self._forks)
            return None if is_in_place else "only a fork can reset a roster"
        if not self.needs_signature(event) or self._resets_the_roster(event):
            return None
        person = self.signer(event, signed.data.scheme if signed else None)
        if isinstance(person, str):
            return person
        if signed is None:
            return "it has no personal signature"
        if not self._is_in_place(event, signed, latest):
            return "it was signed for another place in the log"
        origins = [self._created.data.origin, *(fork.data.origin for fork in self._forks if fork.seq < event.seq)]
        message = self.message(event, origins[-1], signed.data.size, signed.data.head, latest)
        if not signed.data.is_by(person.public_key, message):
            return f"it is not what {person.name} signed"
        return roster.problem_with(event.data)

    def signer(self, event: Event[Data], scheme: Scheme | None) -> PersonAdded | str:
        """Return the actor's entry with a key of this scheme, or of any, or why they may not make this decision."""
        roster, data = self.roster_before(event.seq), event.data
        if scheme == "webauthn" and event.item is None:
            return "a passkey signs only an item's decisions and ratings"
        if not roster.people:
            if isinstance(data, PersonAdded) and (data.name, data.role) == (event.actor, "admin"):
                return data
            return "the roster is empty. Its first entry is an admin, who adds their own name"
        person = roster.people.get(event.actor)
        if person is None:
            return f"{event.actor} is not on the roster"
        if person.role not in _ROLES_THAT_SUFFICE[data.needs]:
            return f"it takes {_WITH_ARTICLE[data.needs]}, and {event.actor} is {_WITH_ARTICLE[person.role]}"
        entry = roster.keys.get((event.actor, scheme or person.scheme))
        return entry or f"{event.actor} has no key of the scheme {scheme} on the roster"

    def _resets_the_roster(self, event: Event[Data]) -> bool:
        if not isinstance(event.data, LedgerForked) or not self.roster_before(event.seq).people:
            return False
        following = self._read(event.seq + 1)
        return following is not None and isinstance(following.data, RosterReset)

    def _is_in_place(self, event: Event[Data], signed: Event[DecisionSigned], latest: Event[Data] | None) -> bool:
        first, size = min(event, signed, key=lambda each: each.seq), signed.data.size
        if size == first.seq:
            return signed.data.head == first.prev
        if latest is None or not latest.seq < size < first.seq:
            return False
        seen = self._read(size - 1)  # A partial bundle may leave it out.
        return seen is None or event_hash(seen) == signed.data.head

    def settle(self, trail: Trail) -> None:
        """Work out which of an item's appeals and decisions count, from the roster's start on."""
        for event in trail.events:
            if self.start is None or event.seq < self.start:
                continue
            if isinstance(event.data, ScoreContested):
                trail.standing.append(cast("Appeal", event))
            elif event.data.needs:
                latest = trail.latest_for(event.actor, event.seq)
                problem = self.problem_with(event, self.signature_of(event), latest) or self.conflict(trail, event)
                if problem:
                    trail.unauthorised[event.seq] = problem
                elif not isinstance(event.data, ItemRated):
                    self._take_effect(trail, event)

    def conflict(self, trail: Trail, event: Event[Data]) -> str | None:
        """Say why this person may not make this decision on the item as it stands, or return None."""
        if isinstance(event.data, ItemRated):
            return None
        roster, deciders = self.roster_before(event.seq), [event.actor]
        if isinstance(event.data, DecisionConfirmed):
            proposal = trail.awaiting
            if proposal is None or event_hash(proposal) != event.data.proposal:
                return "that decision is not waiting for a second person"
            if proposal.actor == event.actor:
                return f"{event.actor} made the decision, so someone else must confirm it"
            if roster.people.get(proposal.actor) != self.roster_before(proposal.seq).people[proposal.actor]:
                return f"{proposal.actor} has left the roster since making the decision"
            deciders.append(proposal.actor)
        elif isinstance(event.data, ContestRefused) and not trail.contested:
            return "no appeal is open"
        for appeal in trail.open_appeals:
            if appeal.actor.casefold() in map(str.casefold, deciders):
                return f"{appeal.actor} made the appeal, and nobody decides their own"
        return None

    def _take_effect(self, trail: Trail, event: Event[Data]) -> None:
        roster = self.roster_before(event.seq)
        if isinstance(event.data, DecisionConfirmed) and trail.awaiting:
            trail.signers[trail.awaiting.seq].append(event.actor)
            trail.standing.append(trail.awaiting)
            trail.awaiting = None
            return
        trail.signers[event.seq] = [event.actor]
        if roster.reviewers > 1:
            trail.awaiting = cast("Appeal", event)
        else:
            trail.standing.append(cast("Appeal", event))
            trail.awaiting = None


def signature_seq(decision: Event[Data]) -> int:
    """Return where a decision's signature stands. A rotation must end its commit, so its signature comes first."""
    return decision.seq - 1 if isinstance(decision.data, KeyRotated) else decision.seq + 1
