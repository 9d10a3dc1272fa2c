"""One connection to a ledger's database, with the settings that durability and a single chain depend on.

Each read is one short statement outside any transaction, so a reader never holds a writer up for long.
"""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, Self

from sqlalchemy import Connection, CursorResult, Engine, Executable, NullPool, TableClause, create_engine, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from ledger import extras
from ledger.errors import DamagedError, InputError, LedgerError, StorageError
from ledger.store import tables
from ledger.store.address import UNREADABLE, Address

_PATIENCE_SECONDS = 900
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
_SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, 0)
_POSTGRESQL_DAMAGE = ("42P01", "42703", "42804", "42846", "42883", "23", "XX")


def _open_sqlite(uri: str) -> sqlite3.Connection:
    # A short wait inside SQLite, retried in Python, keeps Ctrl-C working while another writer holds the lock.
    return sqlite3.connect(uri, uri=True, timeout=1, isolation_level=None, check_same_thread=False)


@cache
def _engine(address: Address | None, create: bool) -> Engine:
    settings: dict[str, Any] = {"poolclass": NullPool, "isolation_level": "AUTOCOMMIT", "hide_parameters": True}
    if address and address.url:
        extras.require("postgres", "psycopg")
        # With no handler, Python prints the driver's own warning of a lost connection, beside our error.
        logging.getLogger("psycopg").addHandler(logging.NullHandler())
        try:
            return create_engine(address.url, connect_args={"client_encoding": "utf8"}, **settings)
        except ArgumentError:
            raise InputError(UNREADABLE) from None
    # Even a reader asks for write access, which it needs to roll back a killed writer's journal. Where the file is
    # read-only, SQLite settles for reading. An empty name makes a private file that vanishes when it is closed.
    uri = f"{address.path.as_uri()}?mode={'rwc' if create else 'rw'}" if address and address.path else ""
    return create_engine("sqlite://", creator=partial(_open_sqlite, uri), **settings)


class Database:
    def __init__(self, address: Address | None, *, create: bool = False) -> None:
        """With no address, the database is a private scratch file."""
        self.address = address
        self.place = address.location if address else "a temporary file"
        self.is_sqlite = address is None or address.url is None
        with self.translating():
            self.connection: Connection = _engine(address, create).connect()
        try:
            self._configure()
        except BaseException:
            self.close()
            raise

    def _configure(self) -> None:
        if self.is_sqlite:
            for setting in _SQLITE_SETTINGS:
                self.execute(setting)
            return
        settings = ", ".join(f"set_config('{name}', {value}, false)" for name, value in _POSTGRESQL_SETTINGS.items())
        if not self.rows(f"SELECT {settings} WHERE current_schema() IS NOT NULL"):
            raise InputError.at(self.place, "no schema on the search_path exists and may be used by this role")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(DBAPIError):
            self.connection.close()

    def execute(self, statement: Executable | str, parameters: Any = None) -> CursorResult[Any]:
        self._require_connection()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                if isinstance(statement, str):
                    return self.connection.exec_driver_sql(statement, parameters)
                return self.connection.execute(statement, parameters)
            except DBAPIError as error:
                if _sqlite_code(error.orig) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._translated(error) from None
            except UnicodeDecodeError as error:  # SQLite's complaint quotes a damaged schema, and that is not text.
                raise self._translated(sqlite3.DatabaseError(error.object.decode(errors="replace"))) from None

    def rows(self, query: Executable | str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        """The driver's own tuples, which cost less than SQLAlchemy's rows when there are millions."""
        with self.execute(query, parameters) as result:
            try:
                return list(result.cursor.fetchall())
            except sqlite3.Error as error:
                raise self._translated(error) from None

    def insert(self, table: TableClause, rows: Sequence[tuple[Any, ...]]) -> None:
        """Each row has a value for each of the table's columns, in order."""
        target = f"{table.name} ({', '.join(table.c.keys())})"
        if rows and self.is_sqlite:
            self.execute(f"INSERT INTO {target} VALUES ({', '.join('?' for _ in table.c)})", list(rows))
        elif rows:
            self._copy(target, rows)

    def _copy(self, target: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """PostgreSQL takes many rows faster this way, which only the driver offers."""
        import psycopg

        self._require_connection()
        driver: Any = self.connection.connection.driver_connection
        try:
            with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:
            raise self._translated(error) from None

    def _require_connection(self) -> None:
        if self.connection.invalidated:
            raise StorageError(f"{self.place}: the connection was lost")

    def compact(self) -> None:
        """Rewrites a SQLite file. `secure_delete` zeroes deleted rows, but not the copies that page splits leave."""
        if self.is_sqlite:
            self.execute("VACUUM")

    @contextmanager
    def locked(self, *, creating: bool = False) -> Iterator[None]:
        """A transaction that holds the ledger's one write lock."""
        try:
            if self.is_sqlite:
                self.execute("BEGIN IMMEDIATE")
            else:
                self._lock_postgresql(creating)
            yield
            self._commit()
        except BaseException:
            with suppress(LedgerError):  # A full disk or a lost connection has already rolled the transaction back.
                self.execute("ROLLBACK")
            raise

    def _commit(self) -> None:
        try:
            self.execute("COMMIT")
        except StorageError as error:
            if self.connection.invalidated:
                raise StorageError(f"{error}. The last change may or may not have been committed") from None
            raise

    def _lock_postgresql(self, creating: bool) -> None:
        # Under a stricter level, the snapshot would predate the lock and hide the previous writer's events.
        self.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        self.execute(
            "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
        )
        if creating:
            self.execute("SELECT pg_advisory_xact_lock(hashtext('scoreledger'))")
        else:
            # One fixed row. Locking the last event instead would let two writers extend the same one.
            while not self.rows(select(tables.head.c.id).where(tables.head.c.id == 1).with_for_update()):
                self.execute("INSERT INTO head VALUES (1) ON CONFLICT DO NOTHING")

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._translated(error) from None

    def _translated(self, error: Exception) -> LedgerError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        place, said = self.place, str(cause).partition("\n")[0]
        if self.address and self.address.url and (password := self.address.url.password):
            said = said.replace(password, "***")
        if _sqlite_code(cause) == sqlite3.SQLITE_NOTADB:
            return InputError.at(place, "not a ledger or a bundle")
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_READONLY_ROLLBACK:
            said = (
                "a writer was cut off in the middle of a commit, which cannot be undone where the file is read-only. "
                "Copy it, with the -journal file beside it, to a folder that you can write to, and open it there"
            )
        state = getattr(cause, "sqlstate", None) or ""
        if _sqlite_code(cause) in _SQLITE_DAMAGE or state.startswith(_POSTGRESQL_DAMAGE):
            return DamagedError("chain", None, f"the database is not as a ledger's should be: {said[:200]}")
        return StorageError(f"{place}: {said}")


def _sqlite_code(error: object) -> int | None:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF if isinstance(error, sqlite3.Error) else None
