"""Finding the ledger, the home and the actor, and opening the ledger for one call."""

from __future__ import annotations

import getpass
import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.core.events.base import checked_name
from ledger.core.log.checkpoint import Checkpoint
from ledger.core.log.note import VerifierKey
from ledger.core.signature import Trust
from ledger.errors import DamagedError, InputError, LedgerError, RefusedError
from ledger.files.text import read_text
from ledger.reading.proved import IndexedStore, ProvedLog
from ledger.store.address import Address
from ledger.store.home import KEY_VARIABLE, Home
from ledger_scoring.common.limits import MIB

if TYPE_CHECKING:
    from ledger.audit.bundle import Bundle
    from ledger.store.stored_log import DatabaseStore
    from ledger.writer.writer import Writer

PathLike = str | os.PathLike[str]
Checkpoints = Checkpoint | PathLike | Iterable[Checkpoint | PathLike]


def verifier_key(given: str) -> VerifierKey:
    """Parse a verifier key, or the file of that name."""
    try:
        is_file = given.count("+") < 2 and Path(given).is_file()
        return VerifierKey.parse((Path(given).read_text(encoding="utf-8-sig") if is_file else given).strip())
    except (OSError, ValueError) as error:
        raise InputError(f"not a verifier key, as `ledger key show` prints it, or a file of one: {error}") from None


def _verifier_keys(given: Iterable[str]) -> tuple[VerifierKey, ...]:
    return tuple(map(verifier_key, [given] if isinstance(given, str) else given))


def checkpoint_from(given: Checkpoint | PathLike) -> Checkpoint:
    if isinstance(given, Checkpoint):
        return given
    try:
        return Checkpoint.parse(read_text(Path(given), MIB, "a checkpoint").strip() + "\n")
    except ValueError as error:
        raise InputError.at(given, f"not a checkpoint as `ledger checkpoint` prints it: {error}") from None


def checkpoints_from(given: Checkpoints) -> tuple[Checkpoint, ...]:
    if isinstance(given, Checkpoint | str | os.PathLike):
        return (checkpoint_from(given),)
    return tuple(map(checkpoint_from, given))


def _send_to_witnesses(store: DatabaseStore) -> None:
    """Send what was committed through this store, if anything was. The commit stands, so a failure is a warning."""
    try:
        if store.unsent:
            from ledger.governance.witnesses import send_after_a_write

            send_after_a_write(store, store.unsent)
    except LedgerError as error:
        logging.getLogger("ledger").warning("The change is committed, but no witness was sent it: %s", error)


class Connector:
    """Opens a ledger or a bundle, to read or to write. It holds no connection between calls."""

    def __init__(
        self,
        ledger: PathLike | None = None,
        home: PathLike | None = None,
        actor: str | None = None,
        keys: Iterable[str] = (),
        admins: Iterable[str] = (),
    ) -> None:
        self.address = Address.parse(ledger or os.environ.get("LEDGER_URL") or "ledger.db")
        self.location = self.address.location
        self.home = Home(home)
        self._given_actor = actor or os.environ.get("LEDGER_ACTOR")
        self._trust = Trust(required_keys=_verifier_keys(keys), required_admins=_verifier_keys(admins))
        self._loading = threading.Lock()
        self._loaded: tuple[object, Bundle] | None = None

    def __getstate__(self) -> dict[str, object]:
        """Leave any loaded bundle out of a pickle. Private keys are never held here, but read from the home."""
        return {name: value for name, value in vars(self).items() if name not in ("_loading", "_loaded")}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _loading=threading.Lock(), _loaded=None)

    @property
    def actor(self) -> str:
        try:
            return checked_name(self._given_actor or getpass.getuser(), "the actor")
        except (KeyError, OSError):
            raise InputError("this user has no login name. Say who acts with --actor or LEDGER_ACTOR") from None

    def acting_as(self, actor: str) -> Connector:
        """Return a connector to the same ledger for another actor."""
        other = copy(self)
        other._given_actor = actor
        return other

    def trust(self, checkpoints: Checkpoints = (), accept_forks: Iterable[str] = ()) -> Trust:
        """Return what the caller has said of the ledger. `Home.extend_trust` adds what the home knows."""
        return replace(self._trust, checkpoints=checkpoints_from(checkpoints), accepted_forks=frozenset(accept_forks))

    def bundle(self) -> Bundle | None:
        """Return the bundle at this location, if it is one. It is loaded again only if the file changes."""
        path = self.address.file_that_is_no_database()
        if path is None:
            return None
        from ledger.audit.bundle import Bundle

        with self._loading:
            found = path.stat()
            version = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if self._loaded is None or self._loaded[0] != version:
                try:
                    self._loaded = version, Bundle.open(path)
                except InputError:
                    origin = self.home.origin_at(self.location)
                    if origin is None:
                        raise
                    problem = f"{self.location} is no longer a database, though the ledger {origin} was there"
                    raise DamagedError("chain", None, problem) from None
            return self._loaded[1]

    @contextmanager
    def database_if_any(self, *, of_any_revision: bool = False) -> Iterator[DatabaseStore | None]:
        """Open the ledger's database, or give None if it holds no ledger. It creates nothing.

        If the block writes, the witnesses are sent its last checkpoint afterwards, when no lock is held.
        """
        from ledger.store.database import Database
        from ledger.store.schema import holds_ledger, require_known_revision
        from ledger.store.stored_log import DatabaseStore

        if self.address.path and not self.address.path.exists():
            yield None
            return
        if self.bundle():
            raise RefusedError("a bundle is read-only. Write to the ledger that it came from")
        with Database(self.address) as database:
            if not holds_ledger(database):
                yield None
                return
            if not of_any_revision:
                require_known_revision(database)
            store = DatabaseStore(database)
            yield store
            _send_to_witnesses(store)

    @contextmanager
    def database(self, *, of_any_revision: bool = False) -> Iterator[DatabaseStore]:
        with self.database_if_any(of_any_revision=of_any_revision) as store:
            if store is None:
                raise self._no_ledger()
            yield store

    @contextmanager
    def store_if_any(self) -> Iterator[IndexedStore | None]:
        """Open the bundle or the database at this location, for reading."""
        bundle = self.bundle()
        if bundle:
            bundle.require_intact()
            yield bundle.store
        else:
            with self.database_if_any() as store:
                yield store

    @contextmanager
    def log(self, trust: Trust | None = None) -> Iterator[ProvedLog]:
        with self.store_if_any() as store:
            if store is None:
                raise self._no_ledger()
            yield self.proved(store, trust)

    def proved(self, store: IndexedStore, trust: Trust | None = None) -> ProvedLog:
        log = ProvedLog(store, self.home.extend_trust(trust or self._trust, store, store.location))
        log.require_named_admin()
        return log

    @contextmanager
    def writer(self, *, forking: bool = False) -> Iterator[Writer]:
        with self.database() as store:
            yield self.writer_of(store, forking=forking)

    def writer_of(self, store: DatabaseStore, *, forking: bool = False) -> Writer:
        from ledger.writer.writer import Writer

        return Writer(store, self.home, self.actor, forking=forking, trust=self._trust)

    @contextmanager
    def first_writer(self) -> Iterator[Writer]:
        """Open a writer, and make the ledger first if there is none."""
        if not self.exists():
            self.refuse_to_create_unasked()
            self.create()
        with self.writer() as writer:
            yield writer

    def exists(self) -> bool:
        with self.database_if_any() as store:
            return store is not None

    def create(self) -> None:
        """Make the ledger, unless another process has just made it."""
        from ledger.store.database import Database
        from ledger.writer.writer import create_ledger

        actor = self.actor
        if self.address.path and not self.address.path.parent.is_dir():
            raise InputError(f"cannot make a ledger in {self.address.path.parent}: there is no such folder")
        with Database(self.address, create=True) as database:
            create_ledger(database, self.location, self.home, actor)

    def refuse_to_create_unasked(self) -> None:
        """A first write makes a missing ledger, unless it is likelier that a ledger was lost or mistyped."""
        origin = self.home.origin_at(self.location)
        if origin and not self.exists():  # Another process may have made it just now.
            raise RefusedError(
                f"the ledger {origin} was at {self.location}, and is gone. Restore it, or start anew with `ledger init`"
            )
        if origin is None and self.home.supplied_key:
            raise RefusedError(
                f"there is no ledger at {self.location}. With {KEY_VARIABLE} set, run `ledger init` first"
            )

    def _no_ledger(self) -> InputError | DamagedError:
        origin = self.home.origin_at(self.location)
        if origin is None:
            return InputError(
                f"there is no ledger at {self.location}. Name a ledger or a bundle with --ledger, "
                "or make a ledger with `ledger score` or `ledger init`"
            )
        if self.address.path and not self.address.path.exists():
            return InputError(f"there is no ledger at {self.location}, though {origin} was there")
        return DamagedError("history", 0, f"{self.location} is empty, though the ledger {origin} was there")


class Verbs:
    """A group of `Ledger`'s methods."""

    connector: Connector
