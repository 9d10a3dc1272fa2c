"""Finding the ledger, the home and the actor, and opening the ledger for one call."""

import getpass
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import DamagedError, InputError, RefusedError
from ledger.events.base import checked_name
from ledger.log.note import VerifierKey
from ledger.reading.proved import ProvedLog
from ledger.reading.trust import Trust
from ledger.store.address import Address
from ledger.store.database import Database
from ledger.store.home import KEY_VARIABLE, Home
from ledger.store.schema import holds_ledger
from ledger.store.source import Source
from ledger.writer.writer import Writer, create_ledger

if TYPE_CHECKING:
    from ledger.exports.bundle.opening import Bundle

PathLike = str | os.PathLike[str]


def verifier_key(given: str) -> VerifierKey:
    """From the key itself, or from the path of a file that holds it."""
    try:
        is_file = given.count("+") < 2 and Path(given).is_file()
        return VerifierKey.parse((Path(given).read_text(encoding="utf-8-sig") if is_file else given).strip())
    except (OSError, ValueError) as error:
        raise InputError(f"not a verifier key, as `ledger key show` prints it, or a file of one: {error}") from None


class Core:
    def __init__(
        self,
        ledger: PathLike | None = None,
        *,
        home: PathLike | None = None,
        actor: str | None = None,
        keys: Iterable[str] = (),
    ) -> None:
        """
        Args:
            ledger: A path or a database URL, or the path of a bundle. The default is `LEDGER_URL`, or else `ledger.db`.
            home: The folder of keys and pins. The default is `LEDGER_HOME`, or else the user's data folder.
            actor: Who acts. The default is `LEDGER_ACTOR`, or else the login name.
            keys: Verifier keys, one of which must sign the ledger. By default, any key that the home knows may.
        """
        self._address = Address.parse(ledger or os.environ.get("LEDGER_URL") or "ledger.db")
        self._home = Home(home)
        self._given_actor = actor or os.environ.get("LEDGER_ACTOR")
        self._trust = Trust(required_keys=tuple(map(verifier_key, [keys] if isinstance(keys, str) else keys)))
        self._loading = threading.Lock()
        self._loaded: tuple[object, Bundle] | None = None

    def __repr__(self) -> str:
        return f"Ledger({self.location!r})"

    @property
    def location(self) -> str:
        """Where the ledger is, without any credential."""
        return self._address.location

    @property
    def _actor(self) -> str:
        try:
            return checked_name(self._given_actor or getpass.getuser(), "the actor")
        except (KeyError, OSError):
            raise InputError("this user has no login name. Say who acts with --actor or LEDGER_ACTOR") from None

    def _bundle(self) -> "Bundle | None":
        """The bundle at this location, if it is one."""
        if (path := self._address.path) is None or not path.is_file():
            return None
        try:
            # SQLite must be the one to look: closing any other handle on a ledger would drop this process's locks.
            Database(self._address).close()
        except InputError:
            try:
                return self._load_bundle(path)
            except InputError:
                if origin := self._home.origin_at(self.location):
                    problem = f"{self.location} is no longer a database, though the ledger {origin} was there"
                    raise DamagedError("chain", None, problem) from None
                raise
        return None

    def _load_bundle(self, path: Path) -> "Bundle":
        """Once, and again only if the file changes."""
        from ledger.exports.bundle.opening import Bundle

        with self._loading:
            found = path.stat()
            version = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            if self._loaded is None or self._loaded[0] != version:
                self._loaded = version, Bundle(path)
            return self._loaded[1]

    @contextmanager
    def _source_if_any(self) -> Iterator[Source | None]:
        """Creates nothing."""
        if self._address.path and not self._address.path.exists():
            yield None
        elif bundle := self._bundle():
            bundle.refuse_if_changed()
            yield bundle.source
        else:
            with Database(self._address) as database:
                yield Source(database, self.location) if holds_ledger(database) else None

    @contextmanager
    def _source(self) -> Iterator[Source]:
        with self._source_if_any() as source:
            if source:
                yield source
            elif (origin := self._home.origin_at(self.location)) is None:
                raise InputError(f"there is no ledger at {self.location}. `ledger score` or `ledger init` makes one")
            elif self._address.path and not self._address.path.exists():
                raise InputError(f"there is no ledger at {self.location}, though {origin} was there")
            else:
                raise DamagedError("history", 0, f"{self.location} is empty, though the ledger {origin} was there")

    @contextmanager
    def _log(self) -> Iterator[ProvedLog]:
        with self._source() as source:
            yield self._proved(source)

    def _proved(self, source: Source) -> ProvedLog:
        return ProvedLog(source, self._trust.with_home(self._home, source))

    @contextmanager
    def _writer(self, *, forking: bool = False) -> Iterator[Writer]:
        with self._source() as source:
            yield self._writer_of(source, forking=forking)

    def _writer_of(self, source: Source, *, forking: bool = False) -> Writer:
        return Writer(source, self._home, self._actor, forking=forking, trust=self._trust)

    def _create(self) -> bool:
        actor = self._actor
        if self._address.path and not self._address.path.parent.is_dir():
            raise InputError(f"cannot make a ledger in {self._address.path.parent}: there is no such folder")
        with Database(self._address, create=True) as database:
            return create_ledger(database, self.location, self._home, actor)

    def _refuse_to_create_unasked(self) -> None:
        """A first write makes a missing ledger, unless it is likelier that a ledger was lost or mistyped."""
        if origin := self._home.origin_at(self.location):
            with self._source_if_any() as source:
                if source:  # Another process made it just now.
                    return
            raise RefusedError(
                f"the ledger {origin} was at {self.location}, and is gone. Restore it, or start anew with `ledger init`"
            )
        if self._home.supplied_key:
            raise RefusedError(
                f"there is no ledger at {self.location}. With {KEY_VARIABLE} set, run `ledger init` first"
            )
