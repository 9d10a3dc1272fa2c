"""Opening a SQLite file or a PostgreSQL server, and the settings that durability and a single chain depend on."""

import logging
import os
import socket
import sqlite3
import threading
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, NullPool, create_engine
from sqlalchemy.exc import ArgumentError

from ledger import extras
from ledger.errors import InputError
from ledger.store.address import UNREADABLE, Address

_OWNER_ONLY = 0o600
_OPENING_SQLITE = threading.Lock()
SQLITE_SETTINGS = (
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
SERVER_KEEPALIVES = """
    SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3;
    SET LOCAL tcp_user_timeout = 60000"""
# The server ends the transaction of a writer that freezes, so that the others can go on.
WRITER_SETTINGS = f"""{SERVER_KEEPALIVES};
    SELECT set_config('idle_in_transaction_session_timeout', '1min', true)
        WHERE current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND '1min';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"""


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
def engine_for(address: Address | None, create: bool) -> Engine:
    """Return the engine that opens connections to an address, or with None to private scratch files."""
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


def postgresql_settings(*, local: bool) -> str:
    """Return the statement that applies PostgreSQL's settings: to the transaction if `local`, or else the session."""
    calls = (f"set_config('{name}', {value}, {local})" for name, value in _POSTGRESQL_SETTINGS.items())
    return f"SELECT {', '.join(calls)}"
