"""Whether a database holds a ledger, making one that does, and upgrading its tables."""

import threading
from typing import Any

from sqlalchemy.exc import DBAPIError

from ledger.errors import CheckName, DamagedError, InputError, RefusedError, UnverifiableError
from ledger.store import tables
from ledger.store.database import Database

_TELLING = {table.name for table in (tables.events, tables.attachments, tables.checkpoints, tables.tree)}
"""Together these are a ledger's tables, even if the one that says so is gone."""
REVISION = f"SELECT version_num FROM {tables.schema.name}"
_ENCODINGS = ("UTF8", "SQL_ASCII")
_INSUFFICIENT_PRIVILEGE = "42501"
_MIGRATING = threading.Lock()  # Alembic keeps the connection that it works on in a global.


def _names_query(database: Database) -> str:
    if database.is_sqlite:
        return "SELECT name FROM sqlite_master WHERE type = 'table'"
    return "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"


def table_names(database: Database) -> set[str]:
    return {name for (name,) in database.rows(_names_query(database))}


def holds_ledger(database: Database) -> bool:
    """False for an empty database. One that holds something else is refused."""
    listed, layout = database.rows_of_each(_names_query(database), _SQLITE if database.is_sqlite else _POSTGRESQL)
    names = {name for (name,) in listed}
    if not names:
        return False
    place = database.place
    if tables.schema.name not in names and not names >= _TELLING:
        raise InputError.at(place, "holds other tables than a ledger's. A ledger needs a database or schema to itself")
    _check_layout(database, layout)
    return True


def require_known_revision(database: Database, rows: list[Any] | None = None) -> str | None:
    """Return the tables' revision. Raises UnverifiableError if it is a later release's.

    `rows` are those of the query `REVISION`, if the caller has them.
    """
    revision: str | None = None
    for (revision,) in database.rows(REVISION) if rows is None else rows:
        if revision not in tables.REVISIONS:
            problem = f"its tables are of revision {revision!r}, newer than this release"
            raise UnverifiableError(f"{database.place}: {problem}")
    return revision


def needs_upgrade(database: Database, rows: list[Any] | None = None) -> bool:
    """Tell whether the tables are of an earlier release's revision."""
    return require_known_revision(database, rows) in tables.REVISIONS[:-1]


def create_tables(database: Database) -> None:
    """Create the tables, in the caller's transaction."""
    if not database.is_sqlite and (encoding := database.rows("SHOW server_encoding")[0][0]) not in _ENCODINGS:
        raise InputError.at(database.place, f"its encoding is {encoding}. Create the database with ENCODING UTF8")
    with database.translating():
        _migrate(database)


def upgrade_tables(database: Database) -> None:
    """Bring the tables to the newest revision, which earlier releases do not write to. Call it under the write lock."""
    if not needs_upgrade(database):
        return
    with database.translating():
        try:
            _migrate(database)
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) != _INSUFFICIENT_PRIVILEGE:
                raise
            raise RefusedError(
                f"{database.place}: its tables are of an earlier release, and this role may not upgrade them. "
                "The role that owns them must run `ledger init` once"
            ) from None


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": database.connection})
    config.set_main_option("script_location", "ledger_migrations:")
    with _MIGRATING:
        command.upgrade(config, "head")


_LOG: dict[str, tuple[CheckName, dict[str, str]]] = {
    "events": ("chain", {"seq": "key", "type": "text", "run": "bigint", "item": "bigint", "body": "bytea"}),
    "attachments": ("attachments", {"seq": "key", "salt": "bytea", "compressed": "boolean", "content": "bytea"}),
    "checkpoints": ("signature", {"size": "key", "note": "text", "cited": "boolean"}),
}
# In SQLite only the row id is sure to be an integer. Any other column may hold anything, whatever its type says.
_SQLITE = f"""
    SELECT m.name, c.name, CASE WHEN c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk')
        THEN 'key' END
    FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name IN {tuple(_LOG)}"""
_POSTGRESQL = f"""
    SELECT relname, attname, CASE WHEN atttypid = 'bigint'::regtype AND EXISTS (
            SELECT 1 FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND conkey = ARRAY[attnum])
        THEN 'key' ELSE atttypid::regtype::text END
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relname IN {tuple(_LOG)} AND relnamespace = quote_ident(current_schema())::regnamespace"""


def _check_layout(database: Database, layout: list[Any]) -> None:
    """Raise DamagedError unless the log's three tables have the layout that every revision keeps.

    Readers rely on a seq being a unique integer.
    """
    found = {(table, name): kind for table, name, kind in layout}
    for table, (check, columns) in _LOG.items():
        for name, kind in columns.items():
            if found.get((table, name), "") != (None if database.is_sqlite and kind != "key" else kind):
                raise DamagedError(check, None, f"the column {table}.{name} is missing, or not as a ledger's should be")
