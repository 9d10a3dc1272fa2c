"""Bundles, tables and timestamps."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from ledger_cli.terminal import counted, line, paragraph

if TYPE_CHECKING:
    from ledger.audit.timestamps import Timestamp
    from ledger.exports.results import Exported, TableWritten

_SELECTIONS = {"ledger": "the whole ledger", "run": "one run", "subject": "one subject"}


def bundle(result: Exported) -> None:
    line(f"Wrote {result.file}: {_SELECTIONS[result.selection]}, {counted(result.items, 'item')}.", bold=True)
    paragraph(f"The disclosure is event {result.seq}. A later erasure cannot reach this file.")
    paragraph("Give its reader the key by another way than the bundle. They open data/report.html, and run:")
    line(f"  ledger verify {shlex.quote(result.file)} --key {shlex.quote(result.key)}")


def table(result: TableWritten) -> None:
    line(f"Wrote {result.file}: {counted(result.rows, 'row')}.")


def timestamp(result: Timestamp) -> None:
    said = (
        f"an authority saw the first {result.size:,} events at {result.time}"
        if result.time
        else f"of the first {result.size:,} events; signature and time not checked (--timestamp-root does that)"
    )
    paragraph(f"Timestamp, event {result.seq}: {said}.", fg=None if result.time else "yellow")
