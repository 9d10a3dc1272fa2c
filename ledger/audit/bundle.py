"""Opening and verifying a bundle. A file that is no usable zip is bad input; a bundle that was changed has faults.

`report.html` and the schemas are signed, but not computed again: their wording changes from release to release.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from ledger.audit.bundle_store import LONGEST_ATTACHMENT_LINE, BundleStore
from ledger.audit.bundle_zip import EVENTS_FILE, open_bundle_zip
from ledger.audit.score_tables import ScoreTables
from ledger.core.dossier import Dossier
from ledger.core.exports import bundle_has_the_whole_roster
from ledger.core.reader import Reader
from ledger.core.report import Verification
from ledger.core.seal import EVENT_FILE, MANIFEST_FILE, PROOF_FILE, SUBJECT_FILE, Seal
from ledger.core.signature import ClaimedLog, Trust
from ledger.core.store import Scope, Tables
from ledger.core.verify import verify
from ledger.errors import DamagedError, InputError
from ledger.extras import installed_version
from ledger.reading.proved import ProvedLog
from ledger_scoring.common.limits import MIB

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Bundle:
    """Implements `Driver`. It is loaded once, and from then on only read, by any number of threads."""

    store: BundleStore
    tables: ScoreTables | None
    opening_errors: list[DamagedError]
    on_recomputed: Callable[[Dossier], None] | None = None
    """An export takes each item from the verification, and so need not read it again."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Raises DamagedError if the seal cannot be read, since nothing else can be checked without it."""
        with open_bundle_zip(path) as zip_file:
            if zip_file.members.keys().isdisjoint((EVENT_FILE, PROOF_FILE, EVENTS_FILE)):
                raise InputError.at(path, "not a ledger or a bundle: it is a zip of other files")
            seal = Seal.read(lambda name: zip_file.read(name, LONGEST_ATTACHMENT_LINE if name == SUBJECT_FILE else MIB))
            export = seal.event.data
            store = BundleStore(zip_file, Scope(export.selection, is_bundle=True, run=export.run), seal)
            tables = ScoreTables(zip_file, store.selected_items())
            listed = zip_file.read(MANIFEST_FILE, MIB)
            zip_file.sum_the_rest()
            errors = [DamagedError(*fault) for fault in seal.file_faults(zip_file.sums, listed)] + store.errors
        # Tables that are not those which were signed, or whose events are not, say nothing of the signer.
        return cls(store, None if errors else tables, errors)

    def require_intact(self) -> None:
        """Raise DamagedError unless the bundle is as its key sealed it. Whose key that is, is for a reader to see."""
        for error in self.opening_errors:
            raise DamagedError(*error.fault)
        log = ProvedLog(self.store, Trust())
        if self.store.seal:
            for fault in self.store.seal.signature_faults(log.checkpoint, log.identity.key):
                raise DamagedError(*fault)
            bundle_has_the_whole_roster(log, self.store.seal)

    def verify(self, trust: Trust, *, strict: bool = False) -> Verification:
        return verify(self, trust, secrets.randbits(255), strict=strict)

    def reader(self, log: ClaimedLog) -> Reader:
        reader = Reader(self.store, log.size, installed_version)
        reader.on_recomputed = self.on_recomputed
        return reader

    def map(self, log: ClaimedLog, work: Callable[[Reader, Tables | None, T], R], jobs: Sequence[T]) -> Iterator[R]:
        reader = self.reader(log)
        return (work(reader, self.tables, job) for job in jobs)
