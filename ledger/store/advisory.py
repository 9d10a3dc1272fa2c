"""PostgreSQL advisory locks that last while other transactions come and go.

They are a session's locks, since a transaction's cannot be released one by one. The session has a connection of its
own, and keeps a transaction open for as long as it may hold a lock. So a pooler does not pass the session on to other
clients, and PgBouncer closes it if this process dies. The transaction holds no snapshot and locks no table, so it keeps
nothing from being vacuumed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ledger.errors import LedgerError, StorageError
from ledger.store.address import Address
from ledger.store.database import Database

_KEY = "hashtextextended('scoreledger ' || current_schema(), number)"


def _call_for_each(function: str, numbers: set[int]) -> str:
    """Return a query that calls a function on each lock, and lists the numbers for which it gives true."""
    return f"SELECT number FROM unnest(ARRAY{sorted(numbers)}::bigint[]) AS number WHERE {function}({_KEY})"


class AdvisoryLocks:
    """Locks that are named by a number, within one ledger's schema."""

    def __init__(self, address: Address | None) -> None:
        self._address = address
        self._taken: set[int] = set()
        """Those that were taken and not released."""
        self._held: set[int] = set()
        """Those of them that the present connection holds. The others went with an earlier one."""
        self._database: Database | None = None

    @contextmanager
    def hold(self, number: int, *, if_taken: LedgerError) -> Iterator[None]:
        """Take a lock for the block, or raise `if_taken`. The connection ends with the last lock."""
        try:
            if not self.take(number):
                raise if_taken
            yield
        finally:
            if self._taken - {number}:
                self.release(number)
            else:
                self.close()

    def take(self, number: int) -> bool:
        """Take a lock, or return False at once if someone else holds it."""
        if number not in self._taken:
            self._try_locks(self._taken | {number})
            self._taken |= self._held
        return number in self._taken

    def release(self, number: int) -> None:
        """Release a lock, if it was taken."""
        self._taken.discard(number)
        if self._database and number in self._held:
            self._held.remove(number)
            try:
                self._database.execute(_call_for_each("pg_advisory_unlock", {number}))
            except StorageError:
                self._disconnect()
                self.renew()

    def renew(self) -> None:
        """Take the locks again if they went with their connection. If that cannot be done yet, the next call tries."""
        if not self._taken:
            return
        if self._database is None or self._held != self._taken or self._database.may_have_ended:
            with suppress(StorageError):
                self._try_locks(self._taken)

    def close(self) -> None:
        """Release every lock, and disconnect."""
        self._taken.clear()
        self._disconnect()

    def _try_locks(self, numbers: set[int]) -> None:
        """Try for those of these locks that are not held, on a new connection if there is none or it is lost."""
        if self._database:
            with suppress(StorageError):
                query = _call_for_each("pg_try_advisory_lock", numbers - self._held)
                self._held.update(self._database.execute(query).scalars())
                return
            self._disconnect()
        self._database = Database(self._address)
        try:
            *_, rows = self._database.begin_long_transaction(_call_for_each("pg_try_advisory_lock", numbers))
        except StorageError:
            self._disconnect()
            raise
        self._held = {number for (number,) in rows}

    def _disconnect(self) -> None:
        if self._database:
            self._database.end_long_transaction("SELECT pg_advisory_unlock_all()")
            self._database = None
            self._held.clear()
