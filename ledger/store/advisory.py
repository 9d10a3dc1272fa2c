"""PostgreSQL advisory locks that last while other transactions come and go.

They belong to a transaction that stays open on a connection of its own. Through a transaction pooler, a session's lock
would be left on a server connection that goes to other clients. The transaction holds no snapshot and locks no table,
so it keeps nothing from being vacuumed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger.errors import LedgerError, StorageError
from ledger.store.address import Address
from ledger.store.database import Database


def _key(number: int) -> str:
    return f"hashtextextended('scoreledger ' || current_schema(), {number:d})"


class AdvisoryLocks:
    """Locks that are named by a number, within one ledger's schema."""

    def __init__(self, address: Address | None) -> None:
        self._address = address
        self._numbers: list[int] = []
        self._held: set[int] = set()
        """Those that were taken on the present connection."""
        self._database: Database | None = None

    @contextmanager
    def hold(self, number: int, *, if_taken: LedgerError) -> Iterator[None]:
        """Takes a lock, or raises `if_taken`. Nested locks share a connection, and end with the outermost."""
        self._numbers.append(number)
        try:
            if not self._try_lock(number):
                raise if_taken
            yield
        finally:
            self._numbers.remove(number)
            if not self._numbers:
                self._disconnect()

    def renew(self) -> None:
        """Takes the locks again if they went with their connection. If that cannot be done yet, the next call tries."""
        if self._database and self._held.issuperset(self._numbers) and not self._database.may_have_ended:
            return
        for _ in range(2):  # The first try may only find that the connection is gone.
            with suppress(StorageError):
                for number in self._numbers:
                    self._try_lock(number)
                return
            self._disconnect()

    def _try_lock(self, number: int) -> bool:
        query = f"SELECT pg_try_advisory_xact_lock({_key(number)})"
        if self._database is None:
            self._database = Database(self._address)
            ((is_taken,),) = self._database.begin_long_transaction(query)[-1]
        else:
            is_taken = self._database.execute(query).scalar()
        if is_taken:
            self._held.add(number)
        return bool(is_taken)

    def _disconnect(self) -> None:
        if self._database:
            self._database.roll_back()
            self._database.close()
            self._database = None
            self._held.clear()


class AdvisoryClaims:
    """Locks that can be released one by one, which a transaction's cannot.

    They are the session's. The open transaction keeps a pooler from passing that session on while any is held.
    """

    def __init__(self, address: Address | None) -> None:
        self._address = address
        self._numbers: set[int] = set()
        self._database: Database | None = None

    def take(self, number: int) -> bool:
        """Take a lock, or return False at once if someone else holds it."""
        if number in self._numbers:
            return True
        if not self._call(f"pg_try_advisory_lock({_key(number)})"):
            return False
        self._numbers.add(number)
        return True

    def release(self, number: int) -> None:
        """Release a lock, if it is held."""
        if number in self._numbers:
            self._numbers.remove(number)
            with suppress(StorageError):  # It went with the connection.
                self._call(f"pg_advisory_unlock({_key(number)})")

    def renew(self) -> None:
        """Take the locks again if they went with their connection. If that cannot be done yet, the next call tries."""
        if self._numbers:
            with suppress(StorageError):
                self._call("true")

    def close(self) -> None:
        """Release every lock, and disconnect."""
        if self._database:
            with suppress(StorageError):
                self._database.execute("SELECT pg_advisory_unlock_all()")
                self._database.roll_back()
            self._database.close()
            self._database = None

    def _call(self, function: str) -> bool:
        """Evaluate an SQL function, on a new connection if there is none or it turns out to be lost."""
        if self._database:
            with suppress(StorageError):
                return bool(self._database.execute(f"SELECT {function}").scalar())
            self.close()
        self._database = Database(self._address)
        self._database.begin_long_transaction()
        for number in self._numbers:
            self._database.execute(f"SELECT pg_try_advisory_lock({_key(number)})")
        return bool(self._database.execute(f"SELECT {function}").scalar())
