"""One connection to a ledger's database, with the settings that durability and a single chain depend on.

Each read is one short statement, so a reader never holds a writer up for long. On PostgreSQL:

- A read whose connection is lost connects again, and is repeated.
- A transaction whose connection is lost can still read, without its lock. Its writes and its commit raise
  ConnectionLostError, and it is for the writer to find out what was stored.
- Behind a pooler, which may pass the server's connection on to other clients, nothing outlasts a transaction: no
  setting, prepared statement or lock.
"""

import logging
import os
import selectors
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, CursorResult, Engine, Executable, NullPool, TableClause, create_engine
from sqlalchemy.exc import ArgumentError, DBAPIError

from ledger import extras
from ledger.errors import DamagedError, InputError, LedgerError, StorageError
from ledger.store.address import UNREADABLE, Address
from ledger.store.waiting import LONGEST_WAIT_SECONDS, QUIET_SECONDS, Wait, file_lock_holders

T = TypeVar("T")

MOST_TRIES = 5
"""For one read or commit. Whatever loses this many connections in a row is probably the cause of it."""
_READER_RECONNECT_SECONDS = 15
_RECONNECT_PAUSE_SECONDS = 0.5
_OWNER_ONLY = 0o600
_FEW_ROWS = 64
"""COPY is quicker for more rows, though it takes a round trip of its own."""
_OPENING_SQLITE = threading.Lock()
_SQLITE_SETTINGS = (
    # The rollback journal, not WAL: a ledger stays one file, opens on read-only media, and avoids the commits that
    # SQLite before 3.51.3 can lose when writers race with a WAL checkpoint.
    "PRAGMA synchronous = EXTRA",  # A pin must never be ahead of what survives a power cut.
    "PRAGMA secure_delete = ON",
    "PRAGMA trusted_schema = OFF",
)
_POSTGRESQL_SETTINGS = {
    "search_path": "quote_ident(current_schema())",  # A table that our schema lacks must not be found in the next one.
    "extra_float_digits": "'3'",
    # Every query here is written for one index. Without statistics, which always lag behind a growing ledger, the
    # planner would read the whole table for each page of items instead.
    **dict.fromkeys(("enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "jit"), "'off'"),
}
# With these, each end notices within a minute that the other has vanished. A URL may set the client's otherwise.
_CLIENT_KEEPALIVES = {
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60000,
}
_SERVER_KEEPALIVES = """
    SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3;
    SET LOCAL tcp_user_timeout = 60000"""
# The server ends the transaction of a writer that freezes, so that the others can go on.
_WRITER_SETTINGS = f"""{_SERVER_KEEPALIVES};
    SELECT set_config('idle_in_transaction_session_timeout', '1min', true)
        WHERE current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND '1min';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"""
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


def _create_private_file(path: Path) -> None:
    """Makes an empty file that only its owner can read. SQLite gives a journal the mode of its database."""
    with suppress(OSError):  # It exists, or else SQLite will say that it cannot be opened.
        path.touch(_OWNER_ONLY, exist_ok=False)
    with suppress(OSError):  # An empty file that was there before, as for a container's mount, is no ledger yet.
        if path.is_file() and path.stat().st_size == 0:
            path.chmod(_OWNER_ONLY)


def _open_sqlite(path: Path | None, create: bool) -> sqlite3.Connection:
    # Even a reader asks for write access, which it needs to roll back a killed writer's journal. Where the file is
    # read-only, SQLite settles for reading. An empty name makes a private file that vanishes when it is closed.
    uri = f"{path.as_uri()}?mode=rw" if path else ""
    # Closing any descriptor of a file drops the process's locks on it, so no thread may open a file that is being made.
    with _OPENING_SQLITE:
        if path and create:
            _create_private_file(path)
        # A short wait inside SQLite, retried in Python, keeps Ctrl-C working while another writer holds the lock.
        return sqlite3.connect(uri, uri=True, timeout=1, isolation_level=None, check_same_thread=False)


@cache
def _engine(address: Address | None, create: bool) -> Engine:
    settings: dict[str, Any] = {"poolclass": NullPool, "isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if address and address.url:
        extras.require("postgres", "psycopg")
        # With no handler, Python prints the driver's own warning of a lost connection, beside our error.
        logging.getLogger("psycopg").addHandler(logging.NullHandler())
        options = {
            **{name: value for name, value in _CLIENT_KEEPALIVES.items() if name not in address.url.query},
            "client_encoding": "utf8",
            "fallback_application_name": f"scoreledger, process {os.getpid()} on {socket.gethostname()}",
        }
        try:
            return create_engine(address.url, connect_args=options, **settings)
        except ArgumentError:
            raise InputError(UNREADABLE) from None
    path = address.path if address else None
    return create_engine("sqlite://", creator=partial(_open_sqlite, path, create), **settings)


def _set_postgresql_settings(*, local: bool) -> str:
    """Returns the statement that sets them: for the transaction if `local`, and otherwise for the session."""
    calls = (f"set_config('{name}', {value}, {local})" for name, value in _POSTGRESQL_SETTINGS.items())
    return f"SELECT {', '.join(calls)}"


def _target(table: TableClause) -> str:
    return f"{table.name} ({', '.join(table.c.keys())})"


class Database:
    def __init__(self, address: Address | None, *, create: bool = False) -> None:
        """Connects. With no address, the database is a private scratch file."""
        self.address = address
        self.place = address.location if address else "a temporary file"
        self.is_sqlite = address is None or address.url is None
        self._engine = _engine(address, create)
        self._is_pooled = False
        self._reconnect_seconds = _READER_RECONNECT_SECONDS
        self._locked_on: Connection | None = None
        """Within `locked`, the connection that took the lock."""
        self._at_commit: list[str] = []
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
        if self.is_sqlite:
            for setting in _SQLITE_SETTINGS:
                self._send(setting)
            return
        # A pooler greets its client with a process id of its own making, since no one server process is the client's.
        is_direct = f"pg_backend_pid() = {self._driver.info.backend_pid:d} AND current_schema() IS NOT NULL"
        ((schema,),), were_set = self._send_together(
            "SELECT current_schema()", f"{_set_postgresql_settings(local=False)} WHERE {is_direct}"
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
        return self._begin_postgresql(_SERVER_KEEPALIVES, stay_idle, *queries)

    def _begin_postgresql(self, *statements: str) -> list[list[Any]]:
        settings = [_set_postgresql_settings(local=True)] if self._is_pooled else []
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
        answers = self._begin_postgresql(_WRITER_SETTINGS, *statements)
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
