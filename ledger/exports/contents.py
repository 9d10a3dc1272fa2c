"""The scores that a bundle holds, and the two files that list them."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from ledger.audit.bundle_zip import SCORES_CSV_FILE, SCORES_JSONL_FILE
from ledger.audit.score_tables import NOT_IN_BUNDLES
from ledger.core.events.codec import decode
from ledger.core.events.governance import ContestRefused, ItemErased, ScoreContested, ScoreOverridden
from ledger.core.events.items import ItemSubmitted
from ledger.files.temporary import reporting_a_full_disk, temporary_file
from ledger.reading.item_texts import metadata_names
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record
from ledger.reading.score_table import TableLayout, csv_lines

_APPEALS = {kind.type for kind in (ScoreContested, ScoreOverridden, ContestRefused)}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)


class BundleContents:
    """Of a bundle's own log. The items that a re-score cites are there for their text, and are not among its scores."""

    def __init__(self, log: ProvedLog) -> None:
        self.log = log
        self.items: defaultdict[int, array[int]] = defaultdict(partial(array, "q"))
        """By run."""
        self.rubrics: set[int] = set()
        self.appealed: dict[int, bool] = {}
        """Each item that people contested or decided on, with whether an appeal waits for an answer."""
        self.erased: Counter[int] = Counter()
        """How many items each erasure took."""
        for row in log.scan():
            seq, name, run, item, _ = row
            if item is None or run is None or not log.scope.has_run(run):
                continue
            if name in _APPEALS:
                self.appealed[item] = name == ScoreContested.type
            elif name == ItemSubmitted.type and isinstance(data := decode(row).data, ItemSubmitted):
                self.items[run].append(seq)
                self.rubrics.add(data.rubric)
            elif name == ItemErased.type and isinstance(data := decode(row).data, ItemErased):
                self.erased[data.erasure] += 1
                if item in self.appealed:
                    self.appealed[item] = False
        if log.authority.start is not None:  # Under a roster, not every answer counts.
            for dossier in log.dossiers(list(self.appealed)):
                self.appealed[dossier.trail.seq] = dossier.trail.contested and not dossier.trail.erased

    def seqs(self) -> Iterator[int]:
        return (seq for run in sorted(self.items) for seq in self.items[run])

    def score_files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Read each to its end before asking for the next: both come from one pass over the items."""
        rows = (row for row in self.log.scan() if row.run in self.items)
        layout = TableLayout.of(self.log, self.rubrics, metadata_names(self.log, rows))
        with temporary_file() as spool:
            yield SCORES_CSV_FILE, csv_lines(layout, self._records(spool))
            yield SCORES_JSONL_FILE, spool

    def _records(self, spool: IO[bytes]) -> Iterator[Record]:
        with reporting_a_full_disk():
            for record in map(Record.of, self.log.dossiers(self.seqs())):
                spool.write(_json_line(record))
                yield record
            spool.seek(0)


def _json_line(record: Record) -> bytes:
    # A lone surrogate has no UTF-8, and `backslashreplace` writes exactly its JSON escape.
    return f"{_ENCODER.encode(record.model_dump(exclude=NOT_IN_BUNDLES))}\n".encode(errors="backslashreplace")
