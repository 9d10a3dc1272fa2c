"""Temporary files, which hold what would not fit in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from ledger.errors import StorageError


@contextmanager
def temporary_file() -> Iterator[IO[bytes]]:
    """It has no name, so it goes with the process, even after a kill. Use it within `reporting_a_full_disk`."""
    with reporting_a_full_disk():
        file = TemporaryFile()  # noqa: SIM115 - An error of the caller's own must not be taken for this file's.
    try:
        yield file
    finally:
        with reporting_a_full_disk():
            file.close()


@contextmanager
def reporting_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"a temporary file cannot be written: {error.strerror}. TMPDIR names its folder") from None
