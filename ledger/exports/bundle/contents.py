"""The scores that a bundle holds, and the two files that list them."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

from ledger.events.codec import decode
from ledger.events.governance import ContestRefused, ItemErased, ScoreContested, ScoreOverridden
from ledger.events.items import ItemSubmitted
from ledger.exports.tables.columns import Layout
from ledger.exports.tables.delimited import csv_lines
from ledger.files.temporary import reporting_a_full_disk, temporary_file
from ledger.reading.dossiers import dossiers
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record

SCORES_CSV, SCORES_JSONL = "data/scores.csv", "data/scores.jsonl"

_APPEALS = {kind.type for kind in (ScoreContested, ScoreOverridden, ContestRefused)}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _fields(names: str, **nested: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), True) | nested


_FORMAT_1 = _fields(
    "run item seq model subject status withheld erased criteria weighted deducted capped final passed band "
    "critical_failed applied_cap rejections engine contested effective_final effective_passed",
    caps={"__all__": _fields("id cap description")},
    deductions={"__all__": _fields("category severity points verdict source start end")},
    rubric=_fields("id version checksum"),
    override=_fields("final passed actor at seq"),
    provenance=_fields(
        "recorded benchmark benchmark_version prompt_id response_commitment system_prompt_version "
        "verification_version answered_by attempts disposition cost latency_ms replies_from",
        judge_policy=_fields("id version checksum provider model"),
        usage=_fields("input_tokens output_tokens"),
    ),
)
"""A field that records gain later stays out of this format's `scores.jsonl`, or older bundles would stop verifying."""


class Contents:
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
        only = log.source.only_run
        for row in log.scan():
            seq, name, run, item, _ = row
            if item is None or run is None or only not in (None, run):
                continue
            if name in _APPEALS:
                self.appealed[item] = name == ScoreContested.type
            elif name == ItemSubmitted.type and isinstance(data := decode(row).data, ItemSubmitted):
                self.items[run].append(seq)
                self.rubrics.add(data.rubric)
            elif name == ItemErased.type and isinstance(data := decode(row).data, ItemErased):
                self.erased[data.erasure] += 1

    def seqs(self) -> Iterator[int]:
        return (seq for run in sorted(self.items) for seq in self.items[run])

    def score_files(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        """Read each to its end before asking for the next: both come from one pass over the items."""
        with temporary_file() as spool:
            yield SCORES_CSV, csv_lines(Layout.of(self.log, self.rubrics), self._records(spool))
            yield SCORES_JSONL, spool

    def _records(self, spool: IO[bytes]) -> Iterator[Record]:
        with reporting_a_full_disk():
            for record in map(Record.of, dossiers(self.log, self.seqs())):
                spool.write(_json_line(record))
                yield record
            spool.seek(0)


def _json_line(record: Record) -> bytes:
    # A lone surrogate has no UTF-8, and `backslashreplace` writes exactly its JSON escape.
    return f"{_ENCODER.encode(record.model_dump(include=_FORMAT_1))}\n".encode(errors="backslashreplace")
