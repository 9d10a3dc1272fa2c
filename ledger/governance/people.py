"""Keeping the roster."""

import re
from typing import get_args

from pydantic import Field

from ledger.core.events.base import Data, Event, PersonRole, checked_name
from ledger.core.events.codec import event_hash
from ledger.core.events.people import DecisionVoided, PersonAdded, PersonRemoved, ReviewersRequired
from ledger.core.log.note import VerifierKey
from ledger.core.log.passkey import Passkey
from ledger.core.roster import Roster
from ledger.errors import InputError, RefusedError
from ledger.governance.decisions import note_committed, required_reason
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.store.home import Home, Journal, new_key
from ledger.writer.writer import Writer


class Person(Result):
    name: str
    role: PersonRole
    key: str | None = Field(description="The verifier key of their personal key.")
    passkey: str | None

    @classmethod
    def of(cls, roster: Roster, name: str) -> "Person":
        keys = {entry.scheme: entry.key for entry in roster.keys.values() if entry.name == name}
        return cls(name=name, role=roster.people[name].role, key=keys.get("ed25519"), passkey=keys.get("webauthn"))


class RosterStatus(Result):
    people: list[Person] = Field(description="Empty if the ledger has no roster, so that names are self-reported.")
    reviewers: int = Field(description="How many people an override or a refusal takes.")
    lowered_by: str | None = Field(description="The admin who asked for fewer, until a second admin agrees.")
    admin: str | None = Field(description="The key of the first admin, which verifiers pass as --admin.")

    @classmethod
    def of(cls, log: ProvedLog) -> "RosterStatus":
        roster = log.authority.roster
        return cls(
            people=[Person.of(roster, name) for name in roster.people],
            reviewers=roster.reviewers,
            lowered_by=roster.lowered_by,
            admin=roster.first_admin.key if roster.first_admin else None,
        )


def personal_key(home: Home, name: str) -> VerifierKey:
    """Return the home's personal key for this name, and make one if it has none."""
    key_name = re.sub(r"[\s+]+", "-", checked_name(name, "a person's name").strip())
    key = next((key for key in home.personal_keys() if key.name == key_name), None)
    if key is None:
        key = new_key(key_name)
        home.save_personal_key(key)
    return key.verifier


def roster_entry(name: str, key: VerifierKey | Passkey, role: str) -> PersonAdded:
    if role not in get_args(PersonRole):
        raise InputError("a role is admin, reviewer or rater")
    if role == "rater" and isinstance(key, VerifierKey):
        raise InputError("a rater works in the viewer, and so needs a passkey. Its sign-in page makes one")
    scheme = "webauthn" if isinstance(key, Passkey) else "ed25519"
    fields = {"name": checked_name(name, "a person's name"), "role": role, "scheme": scheme, "key": str(key)}
    return PersonAdded.model_validate(fields)


def require_first_admin(home: Home, actor: str, entry: PersonAdded) -> None:
    """Refuse an entry that could not begin a roster, so that no ledger is made for it."""
    own_keys = [str(key.verifier) for key in home.personal_keys()]
    if (entry.name, entry.role) != (actor, "admin") or entry.key not in own_keys:
        raise RefusedError("a roster's first entry is an admin, who adds their own key with their own name as --actor")


def add_person(writer: Writer, entry: PersonAdded) -> RosterStatus:
    if entry.public_key.public in (key.public for key in writer.read().identity.keys.values()):
        raise RefusedError("that is the ledger's key, which every writer holds. `people key` makes a personal one")
    with writer.commit() as commit:
        commit.append(entry)
    return RosterStatus.of(writer.read())


def roster_entries(log: ProvedLog) -> dict[str, Event[PersonAdded]]:
    """Return the event that added each person who is on the roster, by name."""
    people = log.authority.roster.people
    return {event.data.name: event for event in log.find(PersonAdded) if event.data == people.get(event.data.name)}


def remove_person(writer: Writer, name: str) -> RosterStatus:
    with writer.commit() as commit:
        removal = commit.append(PersonRemoved(name=checked_name(name, "a person's name")))
        identity, entry = commit.log.identity, roster_entries(commit.log)[removal.data.name]
    note_committed(writer.home, identity, Journal(removed={event_hash(entry)}))
    return RosterStatus.of(writer.read())


def require_reviewers(writer: Writer, reviewers: int) -> RosterStatus:
    if reviewers not in (1, 2):
        raise InputError("a decision takes 1 or 2 reviewers")
    with writer.commit() as commit:
        identity, required = commit.log.identity, commit.append(ReviewersRequired(reviewers=reviewers))
    if reviewers == 2:
        note_committed(writer.home, identity, Journal(two_reviewers_at={required.at}))
    return RosterStatus.of(writer.read())


def void_decision(writer: Writer, seq: int, reason: str) -> None:
    """Record that an admin has seen an unauthorised decision. No authorised one can be voided."""
    note = required_reason(reason)
    with writer.commit() as commit:
        log = commit.log
        if not 0 <= seq < log.size:
            raise InputError(f"there is no event {seq}. The log has events 0 to {log.size - 1}")
        event = log.event(seq, Data)
        if event.item is None:
            is_unauthorised = log.authority.problem_with(event, log.authority.signature_of(event)) is not None
        else:
            is_unauthorised = seq in log.trails([event.item])[event.item].unauthorised
        if not is_unauthorised or seq in log.authority.voided:
            raise RefusedError(f"event {seq} is not an unauthorised decision, or is voided already")
        commit.append(DecisionVoided(event=seq), note)
