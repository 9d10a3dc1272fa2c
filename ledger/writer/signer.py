"""Signing decisions with the actor's personal key."""

from ledger.core.authority import unexpected_admin
from ledger.core.events.base import Data, Event
from ledger.core.events.people import DecisionSigned, PersonAdded
from ledger.core.roster import Authority
from ledger.core.signature import Trust
from ledger.errors import RefusedError
from ledger.store.home import Home


def refuse_an_unexpected_roster(authority: Authority, event: Event[Data], trust: Trust) -> None:
    """Refuse to decide under another roster than the one that the caller named or the home has pinned.

    With no roster, the pin alone refuses nothing, since a backup from before the roster must be able to fork.
    """
    admin = authority.roster.first_admin
    if admin is None and isinstance(event.data, PersonAdded):
        admin = event.data
    problem = unexpected_admin(admin, trust)
    if problem and (admin or trust.required_admins):
        raise RefusedError(problem)


def sign_decision(
    home: Home, authority: Authority, event: Event[Data], latest: Event[Data] | None, origin: str
) -> DecisionSigned:
    """Sign a decision that is next in the log. Refuses it if the actor has no right to it, or no key here."""
    person = authority.signer(event, "ed25519")
    if isinstance(person, str):
        raise RefusedError(f"{person}. Say who decides with --actor; `ledger people list` shows the roster")
    key = next((key for key in home.personal_keys() if key.verifier == person.public_key), None)
    if key is None:
        raise RefusedError(f"the personal key of {person.name} is not in {home.folder}, so only they can decide this")
    signature = key.sign(authority.message(event, origin, event.seq, event.prev, latest).decode()).value.hex()
    return DecisionSigned(scheme=person.scheme, size=event.seq, head=event.prev, signature=signature, assertion=None)
