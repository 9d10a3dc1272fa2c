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
        key = f"hashtextextended('scoreledger ' || current_schema(), {number:d})"
        query = f"SELECT pg_try_advisory_xact_lock({key})"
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
