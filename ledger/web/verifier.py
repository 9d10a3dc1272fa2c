"""The viewer's verifications, and its memory of one that failed.

A failure stands until a verification passes. It is noted in the home folder, so that it outlasts a restart. If the
home cannot be written, it is kept only while the viewer runs.
"""

from typing import NamedTuple

from ledger.api import Ledger
from ledger.core.report import FaultRecord, Verification
from ledger.errors import StorageError
from ledger.store.home import NotedFailure, NotedFault
from ledger.writer.commit import now


class Failure(NamedTuple):
    """A verification that found faults, and that no later one has taken back."""

    at: str
    faults: list[FaultRecord]
    """Their messages are empty if another process found them."""
    saved: bool
    """Whether the home folder holds it."""


class Verifier:
    """Verifies one ledger or bundle, and says whether a failure stands."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._home, self._location = ledger.connector.home, ledger.connector.location
        self._own: Failure | None = None
        self._outdated: NotedFailure | None = None
        """The note as it was before the latest pass. A read-only home still has it."""

    def verify(self) -> Verification:
        """Run every check, and remember a failure or forget the last one."""
        earlier = self._home.failure(self._location)
        # In one process, since a pool of them would keep the server from stopping until they are done.
        result = self._ledger.verify(workers=1)
        if result.faults:
            self._own = self._save(result.faults)
        elif result.ok:
            self._own, self._outdated = None, earlier
        return result

    def _save(self, faults: list[FaultRecord]) -> Failure:
        note = NotedFailure(at=now(), faults=[NotedFault(check=fault.check, seq=fault.seq) for fault in faults])
        try:
            self._home.note_failure(self._location, note)
        except StorageError:
            return Failure(note.at, faults, saved=False)
        return Failure(note.at, faults, saved=True)

    def failure(self) -> Failure | None:
        """Return the failure that stands. The home is read each time, since `ledger verify` may have passed."""
        own = self._own
        if own and not own.saved:
            return own
        note = self._home.failure(self._location)
        if note is None or note == self._outdated:
            return None
        if own and own.at == note.at:
            return own
        faults = [FaultRecord(check=fault.check, seq=fault.seq, message="") for fault in note.faults]
        return Failure(note.at, faults, saved=True)
