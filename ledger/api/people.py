"""The verbs that keep the roster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger.api.connector import Verbs, verifier_key
from ledger.core.log.note import VerifierKey
from ledger.core.log.passkey import Passkey, is_passkey
from ledger.errors import InputError

if TYPE_CHECKING:
    from ledger.governance.people import RosterStatus


def _personal_key(given: str) -> VerifierKey | Passkey:
    try:
        return Passkey.parse(given) if is_passkey(given) else verifier_key(given)
    except ValueError as error:
        raise InputError(f"{error}. Copy it again from the page that made it") from None


class People(Verbs):
    def personal_key(self, name: str) -> str:
        """Make a personal key in this home, unless it has one for that name, and return its verifier key."""
        from ledger.governance import people

        return str(people.personal_key(self.connector.home, name))

    def people(self) -> RosterStatus:
        """Return the roster."""
        from ledger.governance.people import RosterStatus

        with self.connector.log() as log:
            return RosterStatus.of(log)

    def add_person(self, name: str, key: str, *, role: str) -> RosterStatus:
        """Put a person on the roster, as an `admin`, a `reviewer` or a `rater`, or give them a second key.

        `key` is a verifier key or a passkey. The first person is an admin, who adds their own name.
        """
        from ledger.governance import people

        connector, entry = self.connector, people.roster_entry(name, _personal_key(key.strip()), role)
        if not connector.exists():
            people.require_first_admin(connector.home, connector.actor, entry)
        with connector.first_writer() as writer:
            return people.add_person(writer, entry)

    def remove_person(self, name: str) -> RosterStatus:
        """Take a person off the roster. What they have signed stands."""
        from ledger.governance import people

        with self.connector.writer() as writer:
            return people.remove_person(writer, name)

    def require_reviewers(self, reviewers: int) -> RosterStatus:
        """Say how many people an override or a refusal takes. Lowering it takes two admins, if there are two."""
        from ledger.governance import people

        with self.connector.writer() as writer:
            return people.require_reviewers(writer, reviewers)

    def void(self, event: int, *, reason: str) -> None:
        """Acknowledge an unauthorised decision, so that it stops failing verification. It never had any effect."""
        from ledger.governance import people

        with self.connector.writer() as writer:
            people.void_decision(writer, event, reason)
