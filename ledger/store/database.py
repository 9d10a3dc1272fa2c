"""One connection to a ledger's database: its reads, its writes, and the transaction that holds the write lock.

Each read is one short statement, so a reader never holds a writer up for long. On PostgreSQL:

- A read whose connection is lost connects again, and is repeated.
- A transaction whose connection is lost can still read, without its lock. Its writes and its commit raise
  ConnectionLostError, and it is for the writer to find out what was stored.
- Behind a pooler, which may pass the server's connection on to other clients, nothing outlasts a transaction: no
  setting, prepared statement or lock.
"""

import selectors
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, CursorResult, Executable, TableClause
from sqlalchemy.exc import DBAPIError

from ledger.errors import DamagedError, InputError, LedgerError, StorageError
from ledger.store.address import Address
from ledger.store.connecting import SERVER_KEEPALIVES, SQLITE_SETTINGS, WRITER_SETTINGS, engine_for, postgresql_settings
from ledger.store.waiting import LONGEST_WAIT_SECONDS, QUIET_SECONDS, Wait, file_lock_holders

T = TypeVar("T")

MOST_TRIES = 5
"""For one read or commit. Whatever loses this many connections in a row is probably the cause of it."""
_READER_RECONNECT_SECONDS = 15
_RECONNECT_PAUSE_SECONDS = 0.5
_FEW_ROWS = 64
"""COPY is quicker for more rows, though it takes a round trip of its own."""
_LOCK_HOLDERS = """
    SELECT DISTINCT pid, usename, application_name FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND relation = to_regclass('head') AND granted AND backend_xid IS NOT NULL"""
# One fixed row. Locking the last event instead would let two writers extend the same one.
_LOCK_THE_HEAD = "SELECT id FROM head WHERE id = 1 FOR UPDATE"
_LOCK_TO_CREATE = "SELECT pg_advisory_xact_lock(hashtext('scoreledger'))"
_LOCK_NOT_AVAILABLE = "55P03"
_SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, 0)
# A missing table or column, a column of the wrong type (three codes), a broken constraint, and corrupt data.
_POSTGRESQL_DAMAGE = ("42P01", "42703", "42804", "42846", "42883", "23", "XX")


class ConnectionLostError(StorageError):
    """The connection to PostgreSQL ended, and with it any transaction."""


class _LockTimeoutError(StorageError):
    """PostgreSQL stopped waiting for a lock."""


def _target(table: TableClause) -> str:
    return f"{table.name} ({', '.join(table.c.keys())})"


class Database:
    def __init__(self, address: Address | None, *, create: bool = False) -> None:
        """Connects. With no address, the database is a private scratch file."""
        self.address = address
        self.place = address.location if address else "a temporary file"
        self.is_sqlite = address is None or address.url is None
        self._engine = engine_for(address, create)
        self._is_pooled = False
        """Whether a pooler, such as PgBouncer, stands before the server."""
        self._reconnect_seconds = _READER_RECONNECT_SECONDS
        self._locked_on: Connection | None = None
        """Within `locked`, the connection that took the lock."""
        self._at_commit: list[str] = []
        """The statements that PostgreSQL will be sent together with the COMMIT."""
        self._connect()

    def _connect(self) -> None:
        try:
            self.connection: Connection = self._engine.connect()
        except DBAPIError as error:
            raise self._translated(error) from None
        try:
            self._configure()
        except BaseException:
            self.connection.invalidate()
            raise

    def _configure(self) -> None:
        """Apply the settings to a new connection. Behind a pooler, each transaction applies them instead."""
        if self.is_sqlite:
            for setting in SQLITE_SETTINGS:
                self._send(setting)
            return
        # A pooler greets its client with a process id of its own making, since no one server process is the client's.
        is_direct = f"pg_backend_pid() = {self._driver.info.backend_pid:d} AND current_schema() IS NOT NULL"
        ((schema,),), were_set = self._send_together(
            "SELECT current_schema()", f"{postgresql_settings(local=False)} WHERE {is_direct}"
        )
        if schema is None:
            raise InputError.at(self.place, "no schema on the search_path exists and may be used by this role")
        self._is_pooled = not were_set
        if self._is_pooled:
            self._driver.prepare_threshold = None

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(DBAPIError):
            self.connection.close()

    def execute(self, statement: Executable | str, parameters: Any = None) -> CursorResult[Any]:
        """Runs a statement that may write, and so is never repeated on a new connection."""
        self._require_transaction()
        return self._send(statement, parameters)

    def rows(self, query: Executable | str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        """Runs a read. Returns the driver's own tuples, which cost less than SQLAlchemy's rows."""
        return self._reconnecting(partial(self._read, query, parameters))

    def rows_of_each(self, *queries: str) -> list[list[Any]]:
        """Runs reads that have no parameters, in one round trip where it can."""
        if self.is_sqlite or self._is_pooled:
            return [self.rows(query) for query in queries]
        return self._reconnecting(partial(self._send_together, *queries))

    def _read(self, query: Executable | str, parameters: Mapping[str, object] | None) -> list[Any]:
        if not self._is_pooled or self._locked_on is self.connection:
            return self._fetch(query, parameters)
        try:
            self._begin_postgresql()
            return self._fetch(query, parameters)
        finally:
            self.roll_back()

    def _fetch(self, query: Executable | str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        with self._send(query, parameters) as result:
            try:
                return list(result.cursor.fetchall())
            except sqlite3.Error as error:
                raise self._translated(error) from None

    def _send(self, statement: Executable | str, parameters: Any = None) -> CursorResult[Any]:
        """Runs a statement on the present connection. Waits while another connection has a SQLite file locked."""
        self._require_connection()
        wait = Wait(self.place)
        while True:
            try:
                if isinstance(statement, str):
                    return self.connection.exec_driver_sql(statement, parameters)
                return self.connection.execute(statement, parameters)
            except DBAPIError as error:
                if _sqlite_code(error.orig) != sqlite3.SQLITE_BUSY:
                    raise self._translated(error) from None
            except UnicodeDecodeError as error:  # SQLite's complaint quotes a damaged schema, and that is not text.
                raise self._translated(sqlite3.DatabaseError(error.object.decode(errors="replace"))) from None
            wait.check(self._describe_lock)

    def _send_together(self, *statements: str) -> list[list[Any]]:
        """Runs statements in order, in one round trip to PostgreSQL. Returns the rows of each that is a query.

        They can have no parameters. A value gets into one only as an integer, or quoted by `insert_by_commit`.
        """
        results = []
        with self._cursor() as cursor:
            cursor.execute("; ".join(statements), prepare=False)
            while True:
                if cursor.description:
                    results.append(cursor.fetchall())
                if not cursor.nextset():
                    return results

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        """A cursor of the PostgreSQL driver's, for what SQLAlchemy does not offer."""
        import psycopg

        self._require_connection()
        try:
            with self._driver.cursor() as cursor:
                yield cursor
        except psycopg.Error as error:
            if self._driver.closed:
                self.connection.invalidate()
                raise ConnectionLostError(f"{self.place}: the connection was lost") from None
            raise self._translated(error) from None

    def insert(self, table: TableClause, rows: Sequence[tuple[Any, ...]]) -> None:
        """Inserts rows. Each has a value for each of the table's columns, in order."""
        if rows and self.is_sqlite:
            self.execute(f"INSERT INTO {_target(table)} VALUES ({', '.join('?' for _ in table.c)})", list(rows))
        elif rows:
            self._require_transaction()
            with self._cursor() as cursor, cursor.copy(f"COPY {_target(table)} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def execute_by_commit(self, statement: str) -> None:
        """Runs a statement within `locked`. PostgreSQL is sent it with the COMMIT, so nothing before may rest on it."""
        if self.is_sqlite:
            self.execute(statement)
        else:
            self._at_commit.append(statement)

    def insert_by_commit(self, table: TableClause, rows: Sequence[tuple[Any, ...]]) -> None:
        """Inserts rows as `execute_by_commit` would. A server may log that, so they must hold nothing erasable."""
        if self.is_sqlite or not 0 < len(rows) <= _FEW_ROWS:
            self.insert(table, rows)
            return
        from psycopg.sql import quote

        self._require_transaction()
        values = (f"({', '.join(quote(value, self._driver) for value in row)})" for row in rows)
        self.execute_by_commit(f"INSERT INTO {_target(table)} VALUES {', '.join(values)}")

    @property
    def may_have_ended(self) -> bool:
        """Whether an idle PostgreSQL connection has anything to read, as it has once it is ended. It sends nothing."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._driver.fileno(), selectors.EVENT_READ)
            return bool(selector.select(timeout=0))

    def _require_connection(self) -> None:
        if self.connection.invalidated:
            raise ConnectionLostError(f"{self.place}: the connection was lost")

    def _require_transaction(self) -> None:
        """Raises if a read has connected again since the lock was taken: a write would then commit by itself."""
        self._require_connection()
        if self._locked_on and self._locked_on is not self.connection:
            raise ConnectionLostError(f"{self.place}: the connection was lost")

    def _reconnecting(self, action: Callable[[], T]) -> T:
        """Calls `action`, and calls it again on a new connection if it loses its own."""
        if not self.is_sqlite:
            for _ in range(MOST_TRIES - 1):
                with suppress(ConnectionLostError):
                    return action()
                self._reconnect()
        return action()

    def _reconnect(self) -> None:
        wait = Wait(self.place, self._reconnect_seconds)
        while True:
            try:
                self._connect()
                return
            except StorageError as error:
                cause = str(error).removeprefix(f"{self.place}: ")
            wait.check(lambda: f"the server to come back ({cause})")  # noqa: B023 - It is called at once.
            time.sleep(_RECONNECT_PAUSE_SECONDS)

    def compact(self) -> None:
        """Rewrites a SQLite file. `secure_delete` zeroes deleted rows, but not the copies that page splits leave."""
        if self.is_sqlite:
            self.execute("VACUUM")

    @contextmanager
    def locked(self, *queries: str, creating: bool = False) -> Iterator[list[list[Any]]]:
        """A transaction that holds the ledger's one write lock. It gives the rows of `queries`, read under the lock."""
        self._reconnect_seconds = LONGEST_WAIT_SECONDS  # Unlike a reader, a writer may hold replies that were paid for.
        try:
            if self.is_sqlite:
                self.execute("BEGIN IMMEDIATE")
                results = [self._fetch(query) for query in queries]
            else:
                results = self._lock_postgresql(_LOCK_TO_CREATE if creating else _LOCK_THE_HEAD, queries)
            self._locked_on = self.connection
            yield results
            self._commit()
        except BaseException:
            self.roll_back()
            raise
        finally:
            self._locked_on, self._at_commit = None, []

    def _commit(self) -> None:
        self._require_transaction()
        try:
            if self.is_sqlite:
                self.execute("COMMIT")
            else:
                self._send_together(*self._at_commit, "COMMIT")
        except ConnectionLostError as error:
            raise ConnectionLostError(f"{error}. The last change may or may not have been committed") from None

    def roll_back(self) -> None:
        """Ends the transaction, unless a full disk or a lost connection already has."""
        with suppress(LedgerError):
            self._send("ROLLBACK")

    def begin_long_transaction(self, *queries: str) -> list[list[Any]]:
        """Begins a PostgreSQL transaction that may stay idle while this process lives. The queries' rows come last."""
        self._driver.prepare_threshold = None  # A prepared statement would keep its snapshot while we are idle.
        stay_idle = "SET LOCAL idle_in_transaction_session_timeout = 0"
        return self._begin_postgresql(SERVER_KEEPALIVES, stay_idle, *queries)

    def end_long_transaction(self, *statements: str) -> None:
        """Runs the statements, rolls back, and disconnects.

        If a statement fails, the connection is dropped in mid-transaction, so a pooler does not pass its session on.
        """
        with suppress(LedgerError):
            self._send_together(*statements, "ROLLBACK")
        self.connection.invalidate()  # A plain close would roll back first.
        self.close()

    def _begin_postgresql(self, *statements: str) -> list[list[Any]]:
        settings = [postgresql_settings(local=True)] if self._is_pooled else []
        # Under a stricter level, the snapshot would predate the lock and hide the previous writer's events.
        return self._send_together("BEGIN ISOLATION LEVEL READ COMMITTED", *settings, *statements)

    def _lock_postgresql(self, lock: str, queries: Sequence[str]) -> list[list[Any]]:
        wait = Wait(self.place)
        while True:
            try:
                return self._reconnecting(partial(self._try_lock_postgresql, lock, queries))
            except _LockTimeoutError:
                self.roll_back()
            wait.check(self._describe_lock)

    def _try_lock_postgresql(self, lock: str, queries: Sequence[str]) -> list[list[Any]]:
        """Begins a transaction, takes the lock and runs the queries. Raises _LockTimeoutError if it must wait long."""
        wait_briefly = f"SET LOCAL lock_timeout = '{QUIET_SECONDS}s'"
        statements = (wait_briefly, lock, f"SET LOCAL lock_timeout = '{LONGEST_WAIT_SECONDS}s'", *queries)
        answers = self._begin_postgresql(WRITER_SETTINGS, *statements)
        locked, *results = answers[-1 - len(queries) :]  # Those before the lock's are of settings.
        while not locked:  # Someone has deleted the row that is locked.
            self._send_together(wait_briefly, "INSERT INTO head VALUES (1) ON CONFLICT DO NOTHING")
            locked, *results = self._send_together(*statements)
        return results

    def _describe_lock(self) -> str:
        """Says who holds the lock that this connection waits for, as far as can be seen."""
        if self.address and self.address.path:
            holders = file_lock_holders(self.address.path)
        else:
            holders = [
                f"server process {process} (role {role!r}, client {client!r})"
                for process, role, client in self.rows(_LOCK_HOLDERS)
            ]
        return f"the ledger's lock, held by {' and '.join(holders) or 'another connection'}"

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the driver's errors into ours, for code that writes through `connection` itself."""
        self._require_transaction()
        try:
            yield
        except DBAPIError as error:
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> LedgerError:
        """Return our error for one of a driver's. Its message holds no password."""
        cause = error.orig if isinstance(error, DBAPIError) else error
        place, said = self.place, str(cause).partition("\n")[0]
        if self.address and self.address.url and self.address.url.password:
            said = said.replace(self.address.url.password, "***")
        if isinstance(error, DBAPIError) and error.connection_invalidated:
            return ConnectionLostError(f"{place}: {said}")
        if _sqlite_code(cause) == sqlite3.SQLITE_NOTADB:
            return InputError.at(place, "not a ledger or a bundle")
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_ROLLBACK:
            said = (
                "a writer was cut off in the middle of a commit, which cannot be undone where the file is read-only. "
                "Copy it, with the -journal file beside it, to a folder that you can write to, and open it there"
            )
        state = getattr(cause, "sqlstate", None) or ""
        if state == _LOCK_NOT_AVAILABLE:
            return _LockTimeoutError(f"{place}: {said}")
        if _sqlite_code(cause) in _SQLITE_DAMAGE or state.startswith(_POSTGRESQL_DAMAGE):
            return DamagedError("chain", None, f"the database is not as a ledger's should be: {said[:200]}")
        return StorageError(f"{place}: {said}")


def _sqlite_code(error: object) -> int | None:
    """Return a SQLite error's primary code, which is the low byte of its extended one, or 0 if it has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF if isinstance(error, sqlite3.Error) else None
