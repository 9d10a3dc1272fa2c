"""Rows from a file of any form. The extension says which form it has."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ledger import extras
from ledger.errors import InputError
from ledger.files.delimited import DelimitedFile, Dialect
from ledger.files.jsonfile import JsonFile
from ledger.files.jsonl import item_objects
from ledger.files.text import open_text, quoted, unreadable
from ledger.intake.columns import Columns, Required
from ledger.intake.documents import is_document
from ledger.intake.python_data import as_json, parquet_record
from ledger.intake.row import InputRow, ReadOptions
from ledger.intake.table import find_header, first_lines, no_header, table_rows

WORKBOOKS = (".xlsx", ".xlsm")


def read_rows(path: Path, options: ReadOptions, required: Required) -> Iterator[InputRow]:
    """The rows of a CSV, TSV, xlsx, Parquet, JSON or JSONL file. A table's header is found by the `required` fields."""
    try:
        path.stat()
    except OSError as error:
        raise unreadable(path, error) from None
    reader = _READERS.get(path.suffix.lower())
    if is_document(path):
        raise InputError.at(path, "is one document, not a table. To score documents, name the folder that holds them")
    if reader is None:
        raise InputError.at(
            path, "must be a .jsonl, .json, .csv, .tsv, .xlsx or .parquet file. Save or rename it as one"
        )
    return reader(path, options, Columns(options.map, required))


def _jsonl(path: Path, options: ReadOptions, columns: Columns) -> Iterator[InputRow]:
    return columns.rows(path, item_objects(path, options.encoding))


def _json(path: Path, options: ReadOptions, columns: Columns) -> Iterator[InputRow]:
    return columns.rows(path, JsonFile.read(path, options.encoding).objects())


def _delimited(path: Path, options: ReadOptions, columns: Columns) -> Iterator[InputRow]:
    with open_text(path, options.encoding) as file:
        table = DelimitedFile(path, file)
        previews = {mark: first_lines(table.preview(Dialect(mark, padded=True))) for mark in table.delimiters}
        headers = {mark: header for mark, lines in previews.items() if (header := find_header(lines, columns))}
        if not headers:
            likeliest = max(previews.values(), key=lambda lines: max((len(line.cells) for line in lines), default=0))
            raise no_header(path, likeliest, columns)
        delimiter, header = min(headers.items(), key=lambda entry: entry[1].number)
        for mark, other in headers.items():
            if other.number == header.number and other.cells != header.cells:
                problem = f"could be split at {delimiter!r} or at {mark!r}. Put a line `sep={delimiter}` at the top"
                raise InputError.at(path, problem, row=header.number)
        # A quote that a title leaves open can swallow the header. Reading the file then says so.
        unpadded = table.preview(Dialect(delimiter, padded=False))
        exact = next((line for line in unpadded if line.number == header.number), header)
        dialect = Dialect(delimiter, padded=len(exact.cells) > 1 and all(name[:1] == " " for name in exact.cells[1:]))
        yield from table_rows(path, table.lines(dialect, header), header, columns, ragged=False)


def _workbook(path: Path, options: ReadOptions, columns: Columns) -> Iterator[InputRow]:
    from ledger.files.xlsx import read_sheets

    sheets = read_sheets(path, options.sheet)
    previews = {name: first_lines(lines) for name, lines in sheets.items()}
    headers = {name: header for name, lines in previews.items() if (header := find_header(lines, columns))}
    if len(headers) > 1:
        raise InputError.at(path, f"choose a sheet with --sheet: {', '.join(map(quoted, headers))} could be meant")
    name = next(iter(headers), None) or max(sheets, key=lambda name: len(sheets[name]))
    place = f"{path}, sheet {quoted(name)}"
    if not headers:
        raise no_header(place, previews[name], columns)
    return table_rows(place, sheets[name], headers[name], columns, ragged=True)


def _parquet(path: Path, options: ReadOptions, columns: Columns) -> Iterator[InputRow]:
    extras.require("parquet", "pyarrow")
    from ledger.files.parquet import read_parquet

    records = enumerate(map(parquet_record, read_parquet(path)), start=1)
    return columns.rows(path, ((number, as_json(record, path, number)) for number, record in records))


_READERS: dict[str, Callable[[Path, ReadOptions, Columns], Iterator[InputRow]]] = {
    ".jsonl": _jsonl,
    ".ndjson": _jsonl,
    ".json": _json,
    ".parquet": _parquet,
    ".csv": _delimited,
    ".tsv": _delimited,
    **dict.fromkeys(WORKBOOKS, _workbook),
}
