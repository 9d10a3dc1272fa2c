"""The verbs that approve a benchmark's rules, and list what people decided."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.api.connector import PathLike, Verbs
from ledger.errors import InputError

if TYPE_CHECKING:
    from datetime import date

    from ledger.api.options import Judges, Rubrics
    from ledger.exports.results import TableFormat, TableWritten
    from ledger.quality.approving import Approved
    from ledger.reading.register import Decision


class Approving(Verbs):
    def approve(
        self,
        benchmark: str,
        rubric: Rubrics,
        judge: Judges | None = None,
        *,
        repeat: int | None = None,
        base_url: str | None = None,
        **conditions: Any,
    ) -> Approved:
        """Record how a benchmark is to be scored, and what passes. No judge is called. See `Gate` for conditions."""
        from ledger.api import options
        from ledger.quality.approving import approve, pass_conditions, plan_approval
        from ledger.quality.gate.conditions import Gate

        name = options.benchmark_from(benchmark)
        if name is None:
            raise InputError("an approval needs a benchmark, as NAME@VERSION")
        gate = Gate(**{"max_missing": 0, **conditions})
        stored = pass_conditions(gate)
        with options.judges_from(judge, {"repeat": repeat, "base_url": base_url}) as judges:
            plan = plan_approval(name, options.rubrics_from(rubric), judges)
        with self.connector.first_writer() if gate.baseline is None else self.connector.writer() as writer:
            return approve(writer, plan, stored, gate.baseline)

    def decisions(
        self,
        *,
        run: str | None = None,
        by: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        open: bool = False,
    ) -> list[Decision]:
        """List appeals, overrides, refusals, drops, holds, releases, erasures and abandonments, oldest first.

        Args:
            run: Only those that concern this run. The default is every run.
            by: Only those that this person made or confirmed.
            since: The first day, in UTC. `until` is the last.
            open: Only those that wait for someone, and active holds.
        """
        from ledger.reading.register import decisions

        with self.connector.log() as log:
            return decisions(log, run=run, by=by, since=since, until=until, open=open)

    @staticmethod
    def write_decisions(
        path: PathLike, decisions: Iterable[Decision], *, format: TableFormat | None = None
    ) -> TableWritten:
        """Write decisions to a new CSV or xlsx file, a row each. The default format is that of the extension."""
        from ledger.exports.tables import write_decisions

        return write_decisions(list(decisions), Path(path).expanduser(), format)

    @staticmethod
    def decisions_csv(decisions: Iterable[Decision]) -> Iterator[bytes]:
        """Yield the same table as CSV in UTF-8: the header, and then a row at a time."""
        from ledger.exports.tables import decision_rows
        from ledger.reading.score_table import csv_rows

        return csv_rows(decision_rows(decisions))
