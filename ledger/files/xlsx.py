"""Excel workbooks, as lines of cells."""

import re
import warnings
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.datetime import from_excel

from ledger.errors import InputError
from ledger.files.archive import open_archive
from ledger.files.delimited import Line
from ledger.files.text import quoted
from ledger.files.xlsx_guards import INSTEAD, awaits_calculation, check_limits, unseen_problems

CELLS = 10_000_000
CHARACTERS = 200_000_000
"""Many cells can point at one shared text, and one far cell implies all before it, so file size bounds neither."""

_CUT_AT = 32_767
_ASIAN_DATES = {*range(27, 37), *range(50, 59)}  # Built-in formats that openpyxl takes for plain numbers.
_PADDED = re.compile(r"(0+)(?:\.(0+))?")
_LITERALS = re.compile(r'"[^"]*"|\\.')
# Only what XML cannot hold. openpyxl has already turned `_x005F_x0041_` into `_x0041_`, which must not become `A`.
_ESCAPE = re.compile(r"_x((?i:00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}))_")


def read_sheets(path: Path, name: str | None) -> dict[str, list[Line]]:
    """The sheet of that name, or else each visible one. Hidden rows are read too."""
    with open_archive(path, "an xlsx workbook") as archive, path.open("rb") as file:
        check_limits(path, archive)
        try:
            # openpyxl warns of what it would lose on saving.
            with warnings.catch_warnings(action="ignore"):
                book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
                reader = _Reader(path, awaits_calculation(archive))
                return {sheet.title: list(reader.lines(sheet)) for sheet in _chosen(path, book.worksheets, name)}
        except InputError:
            raise
        except MemoryError:
            raise InputError.at(path, f"does not fit in memory. {INSTEAD}") from None
        except Exception as error:  # openpyxl has no error of its own for a damaged file.
            cause = quoted(str(error.__cause__ or error))
            raise InputError.at(path, f"is not an xlsx workbook, or is damaged ({cause})") from None


def _chosen(path: Path, sheets: list[Any], name: str | None) -> list[Any]:
    if not sheets:
        raise InputError.at(path, "has no sheet that can be read. Save it as an Excel workbook, not as Strict Open XML")
    if name is None:
        chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    else:
        chosen = [sheet for sheet in sheets if sheet.title.strip().casefold() == name.strip().casefold()]
    if not chosen:
        titles = ", ".join(quoted(sheet.title) for sheet in sheets)
        raise InputError.at(path, f"name one of its sheets with --sheet: {titles}")
    return chosen


class _Reader:
    def __init__(self, path: Path, uncalculated: bool) -> None:
        self._path, self._uncalculated = path, uncalculated
        self._cells = self._characters = 0

    def lines(self, sheet: Any) -> Iterator[Line]:
        with sheet._get_source() as source:  # openpyxl has no public way to a sheet's XML.
            problems = unseen_problems(source, self._uncalculated)
        sheet.reset_dimensions()  # Some programs record too small a size, and openpyxl would stop there.
        for number, row in enumerate(sheet.iter_rows(), start=1):
            self._count(row)
            cells = list(map(_text, row))
            problem = problems.pop(number, None) or next(filter(None, map(_problem, row, cells)), None)
            while cells and not cells[-1]:
                cells.pop()
            if cells or problem:
                yield Line(number, cells, problem)
        yield from (Line(number, [], problem) for number, problem in problems.items())

    def _count(self, row: tuple[Any, ...]) -> None:
        self._cells += len(row)
        self._characters += sum(len(cell.value) for cell in row if isinstance(cell.value, str))
        if self._cells > CELLS or self._characters > CHARACTERS:
            problem = f"has more than the limit of {CELLS:,} cells or {CHARACTERS:,} characters. {INSTEAD}"
            raise InputError.at(self._path, problem)


def _problem(cell: Any, text: str) -> str | None:
    if cell.data_type == "e":
        return f"cell {cell.coordinate} holds the error {quoted(text)}"
    # Excel counts an emoji as two characters, and libraries count it as one.
    if _CUT_AT in (len(text), len(text.encode("utf-16-le", "surrogatepass")) // 2):
        return f"cell {cell.coordinate} has exactly {_CUT_AT:,} characters, where spreadsheets cut text off. {INSTEAD}"
    return None


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "n" and cell.style_array.numFmtId in _ASIAN_DATES:
        value = from_excel(value, cell.parent.parent.epoch)
    match value:
        case str():
            return _unescape(value)
        case bool():
            return str(value).lower()
        case date() | time():
            return value.isoformat().removesuffix("T00:00:00")
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return _number(value, cell.number_format)


def _number(value: float, style: str) -> str:
    """A format can add zeros, but never rounds a digit away."""
    # A spreadsheet keeps 15 digits. Any further ones, as in 1.1000000000000001, come from binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    if "%" in _LITERALS.sub("", style):
        return f"{(number * 100).normalize():f}%"
    if padded := _PADDED.fullmatch(style):
        whole, _, fraction = f"{abs(number):f}".partition(".")
        digits = f"{whole.zfill(len(padded[1]))}.{fraction.ljust(len(padded[2] or ''), '0')}".rstrip(".")
        return f"-{digits}" if number < 0 else digits
    return f"{number:f}"


def _unescape(text: str) -> str:
    """A carriage return is saved as `_x000D_`, and by some programs an emoji as two such halves."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
