"""Locks that are files in the home folder. A lock ends with its process, however that ends.

A claim's file is removed when the claim ends. If it were removed between another process's opening and locking it, two
processes could each hold the claim. So claims are only taken and removed under a guard, whose file always stays.
"""

from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

_GUARD = "guard"
_POLL_SECONDS = 0.002


class FileClaims:
    """The claims that one owner holds in a folder, each by its file's name. Every method may raise OSError."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard = FileLock(folder / _GUARD)
        self._held: dict[str, BaseFileLock] = {}

    def take(self, name: str) -> bool:
        """Take a claim, or return False at once if someone holds it."""
        with self._guard.acquire(poll_interval=_POLL_SECONDS):
            lock = FileLock(self._folder / name, blocking=False)
            try:
                lock.acquire()
            except Timeout:
                return False
            self._held[name] = lock
            return True

    def release(self, name: str) -> None:
        """End a claim, and remove its file."""
        with self._guard.acquire(poll_interval=_POLL_SECONDS):
            self._held.pop(name).release()
            (self._folder / name).unlink(missing_ok=True)

    def remove_unheld(self) -> None:
        """Remove the files that killed processes left. It is only tidying, so a failure is ignored."""
        with suppress(OSError), self._guard.acquire(poll_interval=_POLL_SECONDS):
            for path in self._folder.iterdir():
                if path.name != _GUARD and self.take(path.name):
                    self.release(path.name)
