"""Verifying a database: all of it, or only what is new since a checkpoint. Workers open it themselves, with no key."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from ledger.audit.executor import Executor
from ledger.audit.lookup_tables import LookupTables
from ledger.core import attachments, chain, verify
from ledger.core.events.codec import ProvedRow, decode, has_commitment
from ledger.core.events.exports import ExportCreated
from ledger.core.events.governance import AttachmentErased, ErasureOpened, ItemErased
from ledger.core.events.index import IndexCommitted
from ledger.core.events.runs import RunClosed
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.merkle import BLOCK
from ledger.core.log.note import VerifierKey
from ledger.core.observations import Observations
from ledger.core.reader import Reader
from ledger.core.report import Verification
from ledger.core.signature import ClaimedLog, Trust, read_claims
from ledger.core.store import Scope, Tables
from ledger.errors import DamagedError, UnverifiableError
from ledger.extras import installed_version
from ledger.reading.proved import ProvedLog, newer_log
from ledger.reading.runs import RunItems
from ledger.store.address import Address
from ledger.store.database import Database
from ledger.store.projections import PROJECTED_TYPES
from ledger.store.schema import require_known_revision
from ledger.store.stored_log import DatabaseStore

T = TypeVar("T")
R = TypeVar("R")

ITEMS_PER_JOB = 1 << 12
_ERASING = frozenset(model.type for model in (ErasureOpened, ItemErased, AttachmentErased))


class _ReaderRecipe(NamedTuple):
    """All that another process needs to read the log under verification."""

    size: int
    checkpoint: Checkpoint | None
    key: VerifierKey | None
    proves_each_event: bool

    def reader(self, store: DatabaseStore) -> Reader:
        if self.checkpoint is None or self.key is None:
            return Reader(store, self.size, installed_version)
        if self.proves_each_event:
            return ProvedLog(store, Trust(required_keys=(self.key,)), at=self.checkpoint)
        return Reader(store, self.size, installed_version, newer_log(store, self.checkpoint, self.key))


class DatabaseDriver:
    """Implements `Driver`."""

    def __init__(self, store: DatabaseStore, executor: Executor) -> None:
        self.store, self._executor = store, executor
        self.tables: LookupTables | None = LookupTables(store.database)
        self.opening_errors = []
        try:
            require_known_revision(store.database)
        except UnverifiableError as error:  # Nothing signs the revision's name, so it excuses only the projections.
            self.tables = None
            self.opening_errors.append(error)

    def reader(self, log: ClaimedLog) -> Reader:
        return self._recipe(log).reader(self.store)

    def map(self, log: ClaimedLog, work: Callable[[Reader, Tables | None, T], R], jobs: Sequence[T]) -> Iterator[R]:
        return self._map(self._recipe(log), self.tables, work, jobs, events=log.size)

    def check_items(self, log: ProvedLog, items: Sequence[int], events: int, *, with_tables: bool) -> Observations:
        """Check some items, which have about so many events, and prove each event that is read."""
        recipe = _ReaderRecipe(log.size, log.checkpoint, log.identity.key, proves_each_event=True)
        jobs = [items[first : first + ITEMS_PER_JOB] for first in range(0, len(items), ITEMS_PER_JOB)]
        seen = Observations()
        for part in self._map(recipe, self.tables if with_tables else None, verify.check_listed_items, jobs, events):
            seen.merge(part)
        return seen

    def _recipe(self, log: ClaimedLog) -> _ReaderRecipe:
        key = log.identity.key if log.identity else None
        return _ReaderRecipe(log.size, log.checkpoint, key, proves_each_event=False)

    def _map(
        self,
        recipe: _ReaderRecipe,
        tables: Tables | None,
        work: Callable[[Reader, Tables | None, T], R],
        jobs: Sequence[T],
        events: int,
    ) -> Iterator[R]:
        with self._executor.other_processes(events) as map_elsewhere:
            if map_elsewhere:
                address = self.store.database.address
                yield from map_elsewhere(partial(_work_elsewhere, address, recipe, tables is not None, work), jobs)
            else:
                yield from (work(recipe.reader(self.store), tables, job) for job in jobs)


def _work_elsewhere(
    address: Address | None,
    recipe: _ReaderRecipe,
    with_tables: bool,
    work: Callable[[Reader, Tables | None, T], R],
    job: T,
) -> R:
    with Database(address) as database:
        return work(recipe.reader(DatabaseStore(database)), LookupTables(database) if with_tables else None, job)


def verify_database(
    store: DatabaseStore, trust: Trust, executor: Executor, since: Checkpoint | None, *, strict: bool
) -> Verification:
    """Verify a ledger. `since` is a checkpoint that was verified before, and must be among the trusted ones."""
    driver = DatabaseDriver(store, executor)
    if since:
        # A failed proof says that something is wrong, but not what. The whole verification does.
        with suppress(DamagedError, UnverifiableError):
            result = _verify_since(driver, trust, since, strict=strict)
            if result:
                return result
    return verify.verify(driver, trust, secrets.randbits(255), strict=strict)


@dataclass
class _NewEvents:
    """What the events since a checkpoint touch."""

    items: set[int] = field(default_factory=set)
    changed_runs: set[int] = field(default_factory=set)
    outside_items: list[ProvedRow] = field(default_factory=list)
    table_rows: int = 0
    need_the_whole_log: bool = False
    """An erasure changes the old part, and a subject's export says what is not in it. Only reading all of it tells."""

    def add(self, row: ProvedRow) -> None:
        self.table_rows += row.type in PROJECTED_TYPES
        if row.item is None:
            self.outside_items.append(row)
        else:
            self.items.add(row.item)
        if row.run is not None and (row.seq in (row.run, row.item) or row.type == RunClosed.type):
            self.changed_runs.add(row.run)
        if row.type in _ERASING or (row.type == ExportCreated.type and has_commitment(row.body)):
            self.need_the_whole_log = True


def _verify_since(driver: DatabaseDriver, trust: Trust, since: Checkpoint, *, strict: bool) -> Verification | None:
    """Verify the new events, and prove the old ones that they cite. Return None if that would not be enough."""
    store, seen = driver.store, Observations()
    claimed = read_claims(store, seen)
    log = ProvedLog(store, trust, at=claimed.checkpoint)
    # A checkpoint of a branch that an accepted fork lost vouches for none of these events.
    if driver.tables is None or log.tree.root_at(since.size) != since.root:
        return None
    new = _read_new_events(log, since.size, seen)
    if new.need_the_whole_log:
        return None

    if any(row.type == IndexCommitted.type for row in new.outside_items):
        log.index.read_on(log.index.digests_before(since.size))
    for run in new.changed_runs:
        if run < since.size:  # Its count and its totals rest on its old items too.
            new.items.update(RunItems(log, log.run(run)).seqs)
    scope = Scope("since", start=since.size, changed_runs=frozenset(new.changed_runs))
    seen.merge(driver.check_items(log, sorted(new.items), log.size - since.size, with_tables=True))
    verify.check_checkpoints(log, claimed, trust, log.tree.root_at, seen)
    verify.check_other_events_and_runs(log, scope, seen)
    seen.add_faults(attachments.faults_outside_the_log(store))
    seen.add_faults(driver.tables.surplus_faults(since.size, log.size, new.table_rows))
    return verify.conclude(log, scope, claimed, trust, seen, strict=strict)


def _read_new_events(log: ProvedLog, start: int, seen: Observations) -> _NewEvents:
    new = _NewEvents()
    for first in range(start, log.size, BLOCK):
        stop = min(first + BLOCK, log.size)
        rows = list(log.scan(first, stop))
        chain.check_links(log.store, first, stop, seen)
        seen.add_faults(attachments.uncommitted_faults(log.store, rows))
        log.confirm_indexed([row for row in rows if row.item is not None])
        for row in rows:
            new.add(row)
        if new.need_the_whole_log:
            return new
    log.confirm_indexed(new.outside_items)
    for row in new.outside_items:
        with seen.catching():
            decode(row)
    return new
