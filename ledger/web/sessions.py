"""Who is signed in, and what the viewer is waiting for a passkey to sign. All of it ends with the process."""

import threading
import time
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from ledger.core.events.people import PersonAdded

T = TypeVar("T")

SESSION_SECONDS = 7 * 24 * 3600
CHALLENGE_SECONDS = 300
_MOST = 10_000


class Person(NamedTuple):
    """Someone who has signed in with a passkey."""

    entry: PersonAdded
    credential_id: bytes

    @property
    def is_rater(self) -> bool:
        return self.entry.role == "rater"


class Session(NamedTuple):
    person: Person | None = None
    """None for the link and the token, which can read everything and change nothing."""


class Expiring(Generic[T]):
    """Values that are forgotten after a while, or when there are too many, the oldest first."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._entries: dict[Hashable, tuple[float, T]] = {}
        self._lock = threading.Lock()

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._forget_old_ones()
            self._entries[key] = time.time() + self._seconds, value

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            self._forget_old_ones()
            _, value = self._entries.get(key, (0, None))
        return value

    def take(self, key: Hashable) -> T | None:
        """Return the value and forget it, so that only one caller gets it."""
        with self._lock:
            self._forget_old_ones()
            _, value = self._entries.pop(key, (0, None))
        return value

    def _forget_old_ones(self) -> None:
        while self._entries:
            key, (expires, _) = next(iter(self._entries.items()))
            if expires > time.time() and len(self._entries) < _MOST:
                return
            del self._entries[key]
