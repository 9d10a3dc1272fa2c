"""The verbs that take things out of a ledger."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.api.auditing import checkpoints_from, roots_from
from ledger.api.core import Core, PathLike
from ledger.exports.results import Exported, TableFormat, TableWritten
from ledger.log.checkpoint import Checkpoint
from ledger.reading.runs import run_named

if TYPE_CHECKING:
    from ledger.audit.timestamps import Timestamp


class Exporting(Core):
    def export(
        self,
        path: PathLike,
        *,
        run: str | None = None,
        subject: str | None = None,
        since: Checkpoint | PathLike | Iterable[Checkpoint | PathLike] = (),
    ) -> Exported:
        """Writes a bundle of the whole ledger, of one run or of one subject, and logs the disclosure.

        Args:
            path: A new zip file.
            since: Older checkpoints that the auditor holds. The bundle gets what it takes to link each of them.
        """
        from ledger.exports.bundle.export import export

        older = checkpoints_from(since)
        with self._writer() as writer:
            return export(writer, Path(path).expanduser(), run, subject, older)

    def write_scores(
        self, path: PathLike, run: str | None = None, *, format: TableFormat | None = None
    ) -> TableWritten:
        """Writes a run's records to a new file, a row each. The default format is that of the file's extension."""
        from ledger.exports.tables.files import write_table

        with self._log() as log:
            return write_table(log, run_named(log, run), Path(path).expanduser(), format)

    def scores_csv(self, run: str | None = None) -> Iterator[bytes]:
        """The same table as CSV in UTF-8: the header, and then a row at a time."""
        from ledger.exports.tables.delimited import csv_lines
        from ledger.exports.tables.files import RunTable

        with self._log() as log:
            table = RunTable(log, run_named(log, run))
            yield from csv_lines(table.layout, table.records())

    def timestamp(self, authority: str, *, timestamp_roots: PathLike | Iterable[PathLike] = ()) -> Timestamp:
        """Has an RFC 3161 authority stamp the newest checkpoint, of which it sees only a digest.

        Args:
            authority: Its URL, which is not stored.
            timestamp_roots: PEM files. If any is given, a token that is not signed under one of them is refused.
        """
        from ledger.exports.timestamp import timestamp

        roots = roots_from(timestamp_roots)
        with self._writer() as writer:
            return timestamp(writer, authority, roots)
