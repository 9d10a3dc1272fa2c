"""The scores that a bundle holds, and the two files that list them."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import IO

from ledger.audit.bundle_zip import SCORES_CSV_FILE, SCORES_JSONL_FILE
from ledger.audit.score_tables import NOT_IN_BUNDLES
from ledger.core.dossier import Dossier
from ledger.core.events.items import ItemSubmitted, JudgeResponded
from ledger.exports.inventory import Inventory, stored_texts
from ledger.files.temporary import reporting_a_full_disk
from ledger.reading.clusters import RunScores
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record
from ledger.reading.score_table import GROUP_COLUMNS, TableLayout, csv_lines

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)


class BundleContents:
    """What the tables and the report need of a bundle's items, gathered in one pass.

    The items that a re-score cites are there for their text, and are not among its scores.
    """

    def __init__(self, log: ProvedLog, spool: IO[bytes]) -> None:
        """The records wait in `spool`, a temporary file, until the table's columns are known."""
        self.log, self._spool = log, spool
        self.items: defaultdict[int, array[int]] = defaultdict(partial(array, "q"))
        """By run."""
        self.scores: defaultdict[int, RunScores] = defaultdict(RunScores)
        """By run."""
        self.appealed: dict[int, bool] = {}
        """Each item that people contested or decided on, with whether an appeal waits for an answer."""
        self.erased: Counter[int] = Counter()
        """How many items each erasure took."""
        self._offsets: defaultdict[int, array[int]] = defaultdict(partial(array, "q"))
        """By run, where each record is in the spool. The items of two runs may take turns in the log."""
        self._rubrics: set[int] = set()
        self._metadata: dict[str, None] = {}
        self._inventory = Inventory()

    def add(self, dossier: Dossier) -> None:
        """Take in the next item."""
        trail, record = dossier.trail, Record.of(dossier)
        self.items[trail.run].append(trail.seq)
        self.scores[trail.run].add(dossier)
        self._inventory.add_text_and_replies(dossier)
        self._rubrics.add(dossier.rubric.seq)
        if len(self._metadata) <= GROUP_COLUMNS:  # Any more names would share one column.
            self._metadata.update(dict.fromkeys(record.metadata))
        if trail.appeals:
            self.appealed[trail.seq] = trail.contested and not trail.erased
        if trail.erasure:
            self.erased[trail.erasure.data.erasure] += 1
        with reporting_a_full_disk():
            self._offsets[trail.run].append(self._spool.tell())
            self._spool.write(_json_line(record))

    def seqs(self) -> Iterator[int]:
        return (seq for run in sorted(self.items) for seq in self.items[run])

    def inventory(self) -> Inventory:
        """Count all the bundle's texts: those of the items that were added, and the rest."""
        log, inventory = self.log, deepcopy(self._inventory)
        counted = (ItemSubmitted.type, JudgeResponded.type)
        rest = (row for row in log.tree.rows(0, log.size) if row.type not in counted or row.run not in self.items)
        for text in stored_texts(log, rest):
            inventory.add(text)
        return inventory

    def score_files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Yield the name and the lines of each file."""
        layout = TableLayout.of(self.log, self._rubrics, self._metadata)
        yield SCORES_CSV_FILE, csv_lines(layout, (Record(**json.loads(line)) for line in self._json_lines()))
        yield SCORES_JSONL_FILE, self._json_lines()

    def _json_lines(self) -> Iterator[bytes]:
        with reporting_a_full_disk():
            for run in sorted(self._offsets):
                for offset in self._offsets[run]:
                    self._spool.seek(offset)
                    yield self._spool.readline()


def _json_line(record: Record) -> bytes:
    # A lone surrogate has no UTF-8, and `backslashreplace` writes exactly its JSON escape.
    return f"{_ENCODER.encode(record.model_dump(exclude=NOT_IN_BUNDLES))}\n".encode(errors="backslashreplace")
