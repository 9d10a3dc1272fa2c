"""The home folder: what a user keeps outside the database, so that the database cannot vouch for itself.

    keys/ID.key       a private key, readable by its owner alone
    keys/ID.personal  a personal key, which signs decisions
    keys/default      the id of the key that signs new ledgers
    trusted/ID        someone else's verifier key
    admins/HASH       the key of a ledger's first admin, and the seq of their entry
    locations/HASH    the origin of the ledger last seen at a location
    places/HASH       the location at which an origin was pinned last, to tell a copy from the original
    origins/HASH      the key and the newest checkpoint of an origin
    erased/HASH       an origin's erased items, so that a fork can repeat the erasures
    journals/HASH     a ledger's holds, releases, retention policy and roster changes, so that a fork can repeat them
    forks/HASH        the origin of a fork whose lost events were accepted
    failures/HASH     when the viewer's verification of a location failed, and which checks, until one passes

It holds no text of any item, no reason, and no subject, not even as a hash. Reading it creates nothing.
"""

import os
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, RootModel

from ledger.core.events.base import Event
from ledger.core.events.identity import LedgerForked
from ledger.core.log.note import SigningKey, VerifierKey
from ledger.core.reader import Reader
from ledger.core.signature import AdminPin, Identity, Pin, Trust
from ledger.core.store import Store
from ledger.errors import CheckName, DamagedError, InputError, LedgerError, StorageError

T = TypeVar("T")
KEY_VARIABLE = "LEDGER_SIGNING_KEY"
_KEY_NAME_CHARACTERS = 100


class NotedHold(BaseModel, defer_build=True):
    """What a fork needs to place a hold again, or else to say which hold it was."""

    first: str = Field(description="The event hash of the hold as it was first placed. Its repeats share this.")
    on: Literal["subject", "run", "item"]
    targets: list[str] = Field(description="The event hash of the run's opening, or of each item's submission.")
    run: str | None
    seq: int
    actor: str
    at: str


class NotedPolicy(BaseModel, defer_build=True):
    """A retention policy, and when it was set."""

    least_days: int | None
    expiry_days: int | None
    at: str


class Journal(BaseModel, defer_build=True):
    """The decisions that this user recorded under one origin, and that a fork repeats if they are lost."""

    holds: dict[str, NotedHold] = Field(default={}, description="By the hash of the `hold.placed` event.")
    released: set[str] = Field(default=set(), description="The hash of each released hold's `hold.placed` event.")
    policy: NotedPolicy | None = Field(default=None, description="The newest one.")
    removed: set[str] = Field(default=set(), description="The hash of each removed person's `person.added` event.")
    two_reviewers_at: set[str] = Field(default=set(), description="Each time at which two reviewers were required.")

    def extend(self, other: "Journal") -> None:
        """Add another journal's entries to this one."""
        self.holds.update(other.holds)
        self.released.update(other.released)
        self.removed.update(other.removed)
        self.two_reviewers_at.update(other.two_reviewers_at)
        if other.policy and (self.policy is None or self.policy.at <= other.policy.at):
            self.policy = other.policy

    def released_with_repeats(self) -> set[str]:
        """Return the event hashes of the released holds, and of every other placing of those same holds."""
        firsts = {hold.first for placed, hold in self.holds.items() if placed in self.released}
        return self.released | {placed for placed, hold in self.holds.items() if hold.first in firsts}


class NotedFault(BaseModel, defer_build=True):
    """Where a check failed. The message is left out, since it may quote what is stored."""

    check: CheckName
    seq: int | None


class NotedFailure(BaseModel, defer_build=True):
    """A verification that found faults."""

    at: str
    faults: list[NotedFault]


class _JournalFile(RootModel[dict[str, Journal]], defer_build=True):
    """The journal of each origin of one ledger."""


def new_key(name: str | None = None) -> SigningKey:
    key = SigningKey(name or f"scoreledger-{secrets.token_hex(4)}", secrets.token_bytes(32))
    try:
        _check_name(key)
    except ValueError as error:
        raise InputError(str(error)) from None
    return key


def _check_name(key: SigningKey) -> SigningKey:
    if len(key.verifier.name) > _KEY_NAME_CHARACTERS or not key.name.isprintable():
        raise ValueError(f"a key's name has at most {_KEY_NAME_CHARACTERS} printable characters")
    return key


def _private_key(text: str) -> SigningKey:
    return _check_name(SigningKey.parse(text.strip()))


def _file_name(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:32]


def _claimed_origins(store: Store, known: Identity | None) -> tuple[list[str], Sequence[Event[LedgerForked]]]:
    """Return a log's origins and forks. They are unproved, but only choose which pins the log is held to."""
    try:
        identity = known or Identity.read(Reader(store, 2**62))
    except DamagedError:
        return [], ()  # The checks will report it.
    return list(identity.origins.values()), identity.forks


class Home:
    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get("LEDGER_HOME")
        if not folder:
            from platformdirs import user_data_dir

            folder = user_data_dir("scoreledger", appauthor=False)
        self.folder = Path(folder).expanduser().absolute()

    @property
    def supplied_key(self) -> SigningKey | None:
        try:
            return _private_key(text) if (text := os.environ.get(KEY_VARIABLE, "").strip()) else None
        except ValueError as error:
            raise InputError(f"{KEY_VARIABLE} is not a key as `ledger key export` prints it: {error}") from None

    def signing_keys(self) -> list[SigningKey]:
        supplied = self.supplied_key
        return [*([supplied] if supplied else []), *self._read_all("keys", "*.key", _private_key)]

    def default_key(self) -> SigningKey | None:
        """The key that signs a new ledger."""
        if supplied := self.supplied_key:
            return supplied
        name = self._read(self.folder / "keys" / "default", str)
        return self._read(self.folder / "keys" / f"{name}.key", _private_key) if name else None

    def save_key(self, key: SigningKey, *, default: bool) -> None:
        name = _file_name(str(key.verifier))
        self._write("keys", f"{name}.key", key.export())
        if default:
            self._write("keys", "default", name)

    def personal_keys(self) -> list[SigningKey]:
        """Return the keys that sign this user's decisions. They are kept apart, so that none can sign a log."""
        return self._read_all("keys", "*.personal", _private_key)

    def save_personal_key(self, key: SigningKey) -> None:
        self._write("keys", f"{_file_name(str(key.verifier))}.personal", key.export())

    def pin_admin(self, first_origin: str, pin: AdminPin) -> None:
        self._write("admins", _file_name(first_origin), f"{pin.key}\n{pin.seq}")

    def hand_over(self, old: VerifierKey, new: VerifierKey) -> None:
        """If `old` would sign new ledgers, `new` does from now on. It must have been saved."""
        if self._read(self.folder / "keys" / "default", str) == _file_name(str(old)):
            self._write("keys", "default", _file_name(str(new)))

    def known_keys(self) -> list[VerifierKey]:
        """This user's own keys, and those that they chose to trust."""
        return [*(key.verifier for key in self.signing_keys()), *self._read_all("trusted", "*", VerifierKey.parse)]

    def trust(self, key: VerifierKey) -> None:
        self._write("trusted", _file_name(str(key)), str(key))

    def extend_trust(self, trust: Trust, store: Store, location: str | None, known: Identity | None = None) -> Trust:
        """Add this home's keys, accepted forks and pins to what a verifier gave.

        Call it before fixing the log's size: a pin that was read later could be ahead of that in all honesty.
        `known` saves reading the log's identity, if the caller has it.
        """
        accepted = trust.accepted_forks | self.accepted_forks()
        origins, forks = _claimed_origins(store, known)
        pin = self._pin_for(origins, forks, self.origin_at(location) if location else None, accepted)
        admin = self._read(self.folder / "admins" / _file_name(origins[0]), AdminPin.parse) if origins else None
        return replace(
            trust,
            accepted_forks=accepted,
            known_keys=tuple(self.known_keys()),
            pin=pin,
            pinned_admin=admin,
            other_pins=() if pin else tuple(self._read_all("origins", "*", Pin.parse)),
        )

    def _pin_for(
        self,
        origins: list[str],
        forks: Sequence[Event[LedgerForked]],
        expected: str | None,
        accepted_forks: frozenset[str],
    ) -> Pin | None:
        """Return the pin of the origin that is expected here, or else of the store's newest origin that has one."""
        if expected and expected not in origins:
            return self.pin(expected) or self._newest_pin(origins)
        for left, fork in zip(origins, forks, strict=False):
            # A fork of a copy, put in the place of a ledger that has gone on since. The fork's own pin would pass it.
            pin = self.pin(left) if left == expected else None
            if pin and pin.checkpoint.size > fork.seq and fork.data.origin not in accepted_forks:
                return pin
        return self._newest_pin(origins)

    def _newest_pin(self, origins: list[str]) -> Pin | None:
        return next(filter(None, map(self.pin, reversed(origins))), None)

    def origin_at(self, location: str) -> str | None:
        return self._read(self.folder / "locations" / _file_name(location), str)

    def original(self, origin: str, location: str) -> str | None:
        """If the ledger at `location` seems to be a copy: the other location, at which this home has it pinned."""
        if self.origin_at(location) == origin:
            return None
        other = self._read(self.folder / "places" / self._place_name(origin), str)
        if other == location:  # Another writer has just made the ledger, and pinned it since the first look.
            return None
        is_there = other and self.origin_at(other) == origin and ("://" in other or os.path.lexists(other))
        return other if is_there else None

    def _place_name(self, origin: str) -> str:
        # A ledger that is copied together with its home has pins of its own, and cannot put the original behind.
        return _file_name(f"{self.folder} {origin}")

    def pin(self, origin: str) -> Pin | None:
        return self._read(self.folder / "origins" / _file_name(origin), Pin.parse)

    def advance(self, location: str | None, pin: Pin) -> None:
        """Call this only once the checkpoint is durable. A pin never moves backwards."""
        origin = pin.checkpoint.origin
        with self.lock("pins"):
            old = self.pin(origin)
            if old is None or old.checkpoint.size < pin.checkpoint.size:
                self._write("origins", _file_name(origin), f"{pin.key}\n{pin.checkpoint}")
            if location and self.origin_at(location) != origin:
                self._write("places", self._place_name(origin), location)
                self._write("locations", _file_name(location), origin)

    def check_writable(self) -> None:
        """Raises the error that `advance` would, as far as that can be known beforehand."""
        with self.lock("pins"), self.reporting():
            for folder in ("origins", "places", "locations"):
                with tempfile.TemporaryFile(dir=self.made(folder), prefix=".") as file:
                    file.write(b"A byte needs a block of the disk.")

    def accepted_forks(self) -> set[str]:
        return set(self._read_all("forks", "*", str))

    def accept_fork(self, origin: str) -> None:
        self._write("forks", _file_name(origin), origin)

    def erased(self, first_origin: str) -> set[str]:
        """The event hash of each item that this user erased from the ledger, or from any fork of it."""
        return set(self._read(self.folder / "erased" / _file_name(first_origin), str.split) or ())

    def note_erased(self, first_origin: str, hashes: Iterable[str]) -> None:
        with self.lock("pins"):
            self._write("erased", _file_name(first_origin), "\n".join(sorted({*self.erased(first_origin), *hashes})))

    def journals(self, first_origin: str) -> dict[str, Journal]:
        """Return the journals of a ledger and of all its forks, by origin."""
        stored = self._read(self.folder / "journals" / _file_name(first_origin), _JournalFile.model_validate_json)
        return stored.root if stored else {}

    def extend_journal(self, first_origin: str, origin: str, entries: Journal) -> None:
        """Add entries to the journal of one origin of a ledger."""
        with self.lock("pins"):
            journals = self.journals(first_origin)
            journals.setdefault(origin, Journal()).extend(entries)
            self._write("journals", _file_name(first_origin), _JournalFile(journals).model_dump_json())

    def failure(self, location: str) -> NotedFailure | None:
        """Return the failed verification of the ledger or bundle at a location, unless one has passed since."""
        return self._read(self.folder / "failures" / _file_name(location), NotedFailure.model_validate_json)

    def note_failure(self, location: str, failure: NotedFailure) -> None:
        """Remember a failed verification, in place of any earlier one."""
        self._write("failures", _file_name(location), failure.model_dump_json())

    def clear_failure(self, location: str, *, noted_before: float) -> None:
        """Forget a failed verification, if it was noted before this POSIX time and the home can be written."""
        path = self.folder / "failures" / _file_name(location)
        with suppress(OSError):
            if path.stat().st_mtime <= noted_before:
                path.unlink()

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for a lock. It ends with its process, however that ends."""
        from filelock import FileLock

        with ExitStack() as held:
            with self.reporting():
                held.enter_context(FileLock(self.made("locks") / _file_name(name)))
            yield

    def _read(self, path: Path, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            raise StorageError(f"{path} cannot be read: {error}") from None

    def _read_all(self, folder: str, pattern: str, parse: Callable[[str], T]) -> list[T]:
        paths = sorted(path for path in (self.folder / folder).glob(pattern) if not path.name.startswith("."))
        return [value for path in paths if (value := self._read(path, parse)) is not None]

    def made(self, name: str) -> Path:
        """Return a subfolder, which is made if it is missing."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder := self.folder / name).mkdir(mode=0o700, exist_ok=True)
        return folder

    def _write(self, folder: str, name: str, text: str) -> None:
        """Whole or not at all, and with mode 0600 from the start."""
        with self.reporting(), ExitStack() as cleanup:
            parent = self.made(folder)
            with tempfile.NamedTemporaryFile(dir=parent, prefix=".", delete=False) as file:
                cleanup.callback(Path(file.name).unlink, missing_ok=True)
                file.write(text.encode(errors="surrogateescape"))  # A path need not be UTF-8.
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(parent / name)
            if folder == "keys" and os.name == "posix":  # A lost pin is only an older pin; a lost key is lost.
                descriptor = os.open(parent, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn an OSError into a StorageError that names the home."""
        try:
            yield
        except OSError as error:
            raise StorageError(f"cannot write to the home folder {self.folder}: {error.strerror}") from None


class HomeClaims:
    """Claims on a SQLite ledger's runs and items, each by a number. They are files in the home while they last."""

    def __init__(self, home: Home, location: str) -> None:
        from ledger.store.file_locks import FileClaims

        self._home, self._location = home, location
        self._numbers: set[int] = set()
        with home.reporting():
            self._files = FileClaims(home.made("claims"))

    @contextmanager
    def hold(self, number: int, *, if_taken: LedgerError) -> Iterator[None]:
        """Take a claim for the block, or raise `if_taken`."""
        if not self.take(number):
            raise if_taken
        try:
            yield
        finally:
            self.close()

    def take(self, number: int) -> bool:
        """Take a claim, or return False at once if someone else holds it."""
        if number in self._numbers:
            return True
        with self._home.reporting():
            if not self._files.take(self._name(number)):
                return False
        self._numbers.add(number)
        return True

    def release(self, number: int) -> None:
        """End a claim, if it is held."""
        if number in self._numbers:
            self._numbers.remove(number)
            with suppress(OSError):  # What was committed stands, and a file that stays behind does no harm.
                self._files.release(self._name(number))

    def renew(self) -> None:
        """A file's lock cannot be lost, so there is nothing to do."""

    def close(self) -> None:
        """End every claim, and remove the files that killed processes left."""
        for number in list(self._numbers):
            self.release(number)
        self._files.remove_unheld()

    def _name(self, number: int) -> str:
        return _file_name(f"{self._location} {number}")
