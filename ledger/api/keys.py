"""The verbs that make a ledger, and that manage keys and pins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from ledger.api.connector import Verbs, verifier_key
from ledger.core.events.identity import KeyRotated
from ledger.core.log.note import VerifierKey
from ledger.errors import InputError, RefusedError
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.store.home import new_key

if TYPE_CHECKING:
    from ledger.governance.fork import Fork


class KeyStatus(Result):
    key: str = Field(description="The verifier key.")
    trusted: bool = Field(description="False if the key was only found in the ledger.")
    origin: str | None = Field(None, description="Null if there is no ledger.")
    size: int | None = None

    @classmethod
    def of(cls, log: ProvedLog) -> KeyStatus:
        log.rows_of_type(KeyRotated.type)  # It raises if an index hides one, which would show a retired key.
        return cls(key=str(log.identity.key), trusted=log.trusted, origin=log.identity.origin, size=log.size)


class Keys(Verbs):
    def init(self) -> KeyStatus:
        """Makes the ledger, and a key if the home has none. Of an existing ledger, it upgrades the tables."""
        from ledger.store.schema import needs_upgrade, upgrade_tables
        from ledger.writer.commit import is_index_due

        if not self.connector.exists():
            self.connector.create()
        with self.connector.writer() as writer:
            log, database = writer.read(), writer.store.database
            if needs_upgrade(database):
                with database.locked():
                    upgrade_tables(database)
            if is_index_due(log.index.digests, log.size):  # Or every reader would scan all the events since the last.
                with writer.commit() as commit:
                    commit.commit_the_index_if_due()
            return KeyStatus.of(writer.read())

    def key(self) -> KeyStatus:
        """The key that signs the ledger or, with no ledger, the one that would sign a new one."""
        with self.connector.store_if_any() as store:
            if store:
                return KeyStatus.of(self.connector.proved(store))
        key = self.connector.home.default_key()
        if key is None:
            raise InputError("there is no ledger and no key yet. `ledger init` or `ledger key generate` makes one")
        return KeyStatus(key=str(key.verifier), trusted=True)

    def generate_key(self, name: str | None = None) -> KeyStatus:
        """Makes a key that will sign new ledgers. Existing ledgers keep theirs."""
        key = new_key(name)
        self.connector.home.save_key(key, default=True)
        return KeyStatus(key=str(key.verifier), trusted=True)

    def export_key(self) -> str:
        """The private half of `key()`, in the form that `LEDGER_SIGNING_KEY` takes. Keep it secret."""
        wanted = VerifierKey.parse(self.key().key)
        for key in self.connector.home.signing_keys():
            if key.verifier == wanted:
                return key.export()
        raise RefusedError(f"the private half of {wanted} is not in {self.connector.home.folder}")

    def rotate_key(self) -> KeyStatus:
        """Hands the ledger over to a new key. Whoever trusted the old one can follow."""
        from ledger.governance.keys import rotate

        with self.connector.writer() as writer:
            rotate(writer)
            return KeyStatus.of(writer.read())

    def trust(self, key: str, *, accept_forks: Iterable[str] = ()) -> KeyStatus:
        """Trusts someone else's key from now on. If the ledger is there, the key must sign it, and it is pinned.

        With `admins`, its roster must begin with one of them, who is pinned too.
        """
        from ledger.governance.keys import pin_ledger

        trusted, forks = verifier_key(key), frozenset(accept_forks)
        trust = replace(self.connector.trust(accept_forks=forks), required_keys=(trusted,))
        status = KeyStatus(key=str(trusted), trusted=True)
        with self.connector.store_if_any() as store:
            if store:
                status = KeyStatus.of(pin_ledger(self.connector.home, store, trust))
            elif trust.required_admins:
                raise InputError("an admin is pinned for one ledger, so name the ledger or a bundle with --ledger")
        self.connector.home.trust(trusted)
        for origin in forks:
            self.connector.home.accept_fork(origin)
        return status

    def fork(self, *, reason: str, reset_roster: bool = False) -> Fork:
        """Goes on under a new origin, after a restore or in a copy.

        It repeats the holds, releases, retention policy, erasures and key rotation that the home knows of.

        Args:
            reset_roster: Begin a new roster with the actor as its admin. Every verifier must then accept the fork.
        """
        from ledger.governance.fork import fork

        with self.connector.writer(forking=True) as writer:
            return fork(writer, reason, new_admin=self.connector.actor if reset_roster else None)
