"""Projections: the tables that are derived from the log. They only find things, and decide nothing.

The writer, a rebuild and verify all get an event's row from `projected`.
"""

import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from sqlalchemy import Executable, TableClause

from ledger.core.dossier import PAGE
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.codec import ProvedRow, decode
from ledger.core.events.governance import ContestRefused, ScoreContested, ScoreOverridden
from ledger.core.events.items import ItemSubmitted, ScoreFinalized, ScoreWithheld, origin_of
from ledger.core.reader import Reader
from ledger.store.database import Database
from ledger.store.schema import create_tables
from ledger.store.tables import appeals, items, scores

PROJECTIONS = (items, scores, appeals)
PROJECTED_TYPES = frozenset(
    kind.type
    for kind in (ItemSubmitted, ScoreFinalized, ScoreWithheld, ScoreContested, ScoreOverridden, ContestRefused)
)
_KEY_CHARACTERS = 500


def search_key(text: str | None) -> str | None:
    """Text as any database can hold and index it. Two texts may share a key, so a match must be confirmed."""
    return text and text[:_KEY_CHARACTERS].encode(errors="replace").decode().replace("\x00", "?")


def projected(event: Event[Any], text: ItemText | None) -> tuple[TableClause, tuple[Any, ...]]:
    """Return the table and row for an event of one of the `PROJECTED_TYPES`. `text` is a submission's."""
    data, seq, run, item = event.data, event.seq, event.run, event.item
    match event.type:
        case ItemSubmitted.type:
            names = (search_key(text.id), search_key(text.subject)) if text and not data.cites else (None, None)
            return items, (seq, run, origin_of(event), data.rubric, data.model, *names)
        case ScoreFinalized.type:
            return scores, (seq, run, item, "scored", data.applied_cap, float(data.final), data.passed)
        case ScoreWithheld.type:
            status = "generation_failed" if data.reason == "generation_failed" else "unscored"
            return scores, (seq, run, item, status, None, None, None)
        case ScoreOverridden.type:
            return appeals, (seq, run, item, event.type, float(data.final), data.passed)
    return appeals, (seq, run, item, event.type, None, None)


def fill_projections(database: Database, reader: Reader, rows: Iterable[ProvedRow]) -> None:
    """Insert the rows that these events make. An item whose text is absent gets no id or subject."""
    events = (decode(row) for row in rows if row.type in PROJECTED_TYPES)
    while page := list(islice(events, PAGE)):
        texts = reader.store.attachments([event.seq for event in page if event.type == ItemSubmitted.type])
        by_table: defaultdict[TableClause, list[tuple[Any, ...]]] = defaultdict(list)
        for event in page:
            has_text = event.type == ItemSubmitted.type and event.seq in texts
            table, row = projected(event, reader.content(event, ItemText, texts) if has_text else None)
            by_table[table].append(row)
        for table, values in by_table.items():
            database.insert(table, values)


def projections_of(reader: Reader, rows: Iterable[ProvedRow]) -> Database:
    """Return a private database that holds only the projections of these events, for a log that has none of its own."""
    database = _ScratchDatabase()
    weakref.finalize(database, database.connection.close)
    with database.locked():
        create_tables(database)
        fill_projections(database, reader, rows)
    return database


class _ScratchDatabase(Database):
    """Threads take turns on its one connection, a statement at a time. Its file has no name, and goes with it."""

    def __init__(self) -> None:
        self._turn = threading.RLock()
        super().__init__(None)

    def rows(self, query: Executable | str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        with self._turn:
            return super().rows(query, parameters)
