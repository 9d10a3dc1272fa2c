"""A run's scores or a list of decisions, as a file of CSV, xlsx or Parquet."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from ledger import extras
from ledger.core.dossier import Run
from ledger.errors import InputError, RefusedError
from ledger.exports.results import TableFormat, TableWritten
from ledger.files.new_file import new_file
from ledger.reading.item_texts import metadata_names
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record, records
from ledger.reading.register import Decision
from ledger.reading.runs import RunItems, run_statistics
from ledger.reading.score_table import OTHER_COLUMNS, Cell, TableLayout, csv_lines, csv_rows, fit_for_a_cell
from ledger_scoring.common.item import encodable

SHEET_ROWS = 1_048_576
_PARQUET_ROWS = 4096


class RunTable:
    def __init__(self, log: ProvedLog, run: Run) -> None:
        self._log, self._items = log, RunItems(log, run)
        self.rows = len(self._items.seqs)
        rubrics = {key.rubric for key in run_statistics(log, run).rubrics}
        closing = log.closing(run)
        rows = log.scan(run.seq, closing.seq if closing else None)
        metadata = metadata_names(log, (row for row in rows if row.run == run.seq))
        self.layout = TableLayout.of(log, rubrics, metadata, OTHER_COLUMNS)

    def records(self) -> Iterator[Record]:
        return records(self._log, self._items.run, self._items)


def write_table(log: ProvedLog, run: Run, path: Path, format_: TableFormat | None) -> TableWritten:
    chosen = _chosen_format(path, format_, _WRITERS)
    with new_file(path) as file:
        table = RunTable(log, run)
        _WRITERS[chosen](table, file)
    return TableWritten(file=str(path), format=chosen, rows=table.rows)


def write_decisions(decisions: Sequence[Decision], path: Path, format_: TableFormat | None) -> TableWritten:
    chosen = _chosen_format(path, format_, ("csv", "xlsx"))
    with new_file(path) as file:
        if chosen == "csv":
            file.writelines(csv_rows(decision_rows(decisions)))
        elif len(decisions) >= SHEET_ROWS:
            raise RefusedError(f"a sheet has room for {SHEET_ROWS - 1:,} decisions, not {len(decisions):,}. Use csv")
        else:
            _write_sheet("decisions", decision_rows(decisions), file)
    return TableWritten(file=str(path), format=chosen, rows=len(decisions))


def decision_rows(decisions: Iterable[Decision]) -> Iterator[list[Cell]]:
    """Yield the header, and then a row for each decision."""
    yield list(Decision.model_fields)
    for decision in decisions:
        cells = decision.model_dump() | {"signed_by": ", ".join(decision.signed_by) or None}
        yield list(cells.values())


def _chosen_format(path: Path, format_: TableFormat | None, offered: Collection[TableFormat]) -> TableFormat:
    extension = path.suffix.lower().removeprefix(".")
    chosen = next((name for name in offered if name == (format_ or extension)), None)
    if chosen is None:
        raise InputError.at(path, f"name its format, or give it the extension of one: {', '.join(offered)}")
    if extension in _WRITERS and extension != chosen:
        raise InputError.at(path, f"its extension says {extension}, but the format is {chosen}")
    return chosen


def _write_csv(table: RunTable, file: IO[bytes]) -> None:
    file.writelines(csv_lines(table.layout, table.records()))


def _write_xlsx(table: RunTable, file: IO[bytes]) -> None:
    if table.rows >= SHEET_ROWS:
        raise RefusedError(f"a sheet has room for {SHEET_ROWS - 1:,} items, not {table.rows:,}. Use csv or parquet")
    _write_sheet("scores", chain([table.layout.header], map(table.layout.row, table.records())), file)


def _write_sheet(title: str, rows: Iterable[list[Cell]], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "C2"

    def typed(value: Cell) -> Any:
        if not isinstance(value, str):
            return value
        text = fit_for_a_cell(value)
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # Else openpyxl takes `=1+1` for a formula, and `#N/A` for an error.
        if not text[:1].isalnum():
            cell.quotePrefix = True  # It then stays text when someone edits it.
        return cell

    with closing(sheet):
        for row in rows:
            sheet.append(list(map(typed, row)))
    workbook.save(file)


def _write_parquet(table: RunTable, file: IO[bytes]) -> None:
    extras.require("parquet", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    types = {"text": pyarrow.string(), "count": pyarrow.int64(), "number": pyarrow.float64(), "flag": pyarrow.bool_()}
    schema = pyarrow.schema([(encodable(column.name), types[column.kind]) for column in table.layout.columns])
    rows = map(table.layout.row, table.records())
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while page := list(islice(rows, _PARQUET_ROWS)):
            columns = [[encodable(c) if isinstance(c, str) else c for c in cells] for cells in zip(*page, strict=True)]
            writer.write_batch(pyarrow.record_batch(columns, schema=schema))


_WRITERS: dict[TableFormat, Callable[[RunTable, IO[bytes]], None]] = {
    "csv": _write_csv,
    "xlsx": _write_xlsx,
    "parquet": _write_parquet,
}
