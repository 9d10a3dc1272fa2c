"""Writing a file that appears only once it is complete, and never in place of another.

Until then it has no name, so a process that is killed leaves no hidden copy of text that an erasure could not reach.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from ledger.errors import InputError, StorageError

_OWNER_ONLY = 0o600


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError.at(path, "exists already, and is left as it is. Choose another name, or remove it first")


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, since it may hold personal data."""
    refuse_existing(path)
    try:
        path.touch(exist_ok=False)  # A name that cannot be used must show now, and not when the work is done.
        path.unlink()
        draft = _unnamed_file(path.parent)
    except OSError as error:
        raise InputError.at(path, f"cannot be written: {error.strerror}") from None
    try:
        with draft:
            yield draft
            sync(draft)
            if not _link(draft, path):
                _copy(draft, path)
    except OSError as error:
        raise StorageError(f"{path} could not be written: {error.strerror}") from None


def sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


def _unnamed_file(folder: Path) -> IO[bytes]:
    if sys.platform == "linux":
        with suppress(OSError):  # A `TemporaryFile` is opened in a way that forbids linking it.
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, _OWNER_ONLY), "w+b")
    return TemporaryFile(dir=folder)


def _link(draft: IO[bytes], path: Path) -> bool:
    """Gives the draft its name in one step, where the system and the file system can."""
    if sys.platform == "linux":
        with suppress(OSError):
            # Any `src_dir_fd` makes Python call linkat, which alone follows the link in /proc.
            os.link(f"/proc/self/fd/{draft.fileno()}", path, src_dir_fd=draft.fileno())
            return True
    return False


def _copy(draft: IO[bytes], path: Path) -> None:
    path.touch(_OWNER_ONLY, exist_ok=False)
    try:
        with path.open("wb") as file:
            draft.seek(0)
            shutil.copyfileobj(draft, file)
            sync(file)
    except BaseException:
        path.unlink()
        raise
