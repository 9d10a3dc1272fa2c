"""A blind rating sheet: a recorded random sample of a run, with the texts and the rubric and nothing of the judge's."""

from pathlib import Path
from typing import IO

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from ledger.core.dossier import Dossier
from ledger.errors import InputError
from ledger.files.new_file import new_file
from ledger.quality.anchors import SHEET_TEXTS
from ledger.quality.calibration_model import RatingSheet
from ledger.quality.rating import draw_sample, record_sample, texts_to_rate
from ledger.reading.score_table import CELL_UNITS, fit_for_a_cell
from ledger.writer.writer import Writer

MOST_ITEMS = 10_000
_CELL_CHARACTERS = CELL_UNITS // 2
"""A spreadsheet counts an emoji as two characters."""
_INSTRUCTIONS = (
    "Rate each row of the sheet `ratings` by its rubric, without looking up the judge's scores.",
    "In the column `human`, write a score from 0 to 100, or else pass or fail. Use the same kind in every row.",
    "Rate every row, also the hard ones. Leaving some out would bias the result.",
    "A cell may hold more than it shows: select it to read it all. A very long text goes on in the next column.",
    "If several people rate, each fills in a copy and puts a name in `rater`. Then paste all rows under one header.",
)


def write_rating_sheet(writer: Writer, name: str | None, path: Path, n: int, seed: str | None) -> RatingSheet:
    """Draw a sample, write its sheet, and record the draw. The file appears only if the draw was recorded."""
    if path.suffix.lower() != ".xlsx":
        raise InputError.at(path, "a rating sheet must have the extension .xlsx")
    run, sample, drawn = draw_sample(writer.read(), name, n, seed, MOST_ITEMS)
    with new_file(path) as file:
        _write(drawn, file)
        event = record_sample(writer, run, sample, drawn)
    return RatingSheet(file=str(path), run=run.name, seq=event.seq, seed=sample.seed, n=sample.size)


def _write(drawn: list[Dossier], file: IO[bytes]) -> None:
    texts = [texts_to_rate(dossier) for dossier in drawn]
    header, rows = ["id", "human", "rater"], [[dossier.label, "", ""] for dossier in drawn]
    for column in SHEET_TEXTS:
        longest = max(len(each[column]) for each in texts)
        for number, start in enumerate(range(0, longest, _CELL_CHARACTERS), start=1):
            header.append(f"{column} text" if number == 1 else f"{column} text {number}")
            for row, each in zip(rows, texts, strict=True):
                row.append(each[column][start : start + _CELL_CHARACTERS])

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title, sheet.freeze_panes = "ratings", "D2"
    wrapped, to_fill_in = Alignment(wrap_text=True, vertical="top"), PatternFill("solid", fgColor="FFF2CC")
    for row_number, row in enumerate([header, *rows], start=1):
        for column_number, text in enumerate(row, start=1):
            cell = sheet.cell(row_number, column_number)
            cell.alignment = wrapped
            if text:
                cell.value = fit_for_a_cell(text)
                cell.data_type = "s"  # Else openpyxl takes `=1+1` for a formula, and `#N/A` for an error.
                cell.quotePrefix = True  # It then stays text when someone edits it.
        sheet.cell(row_number, header.index("human") + 1).fill = to_fill_in
    for column_number, title in enumerate(header, start=1):
        sheet.cell(1, column_number).font = Font(bold=True)
        sheet.column_dimensions[get_column_letter(column_number)].width = 70 if " text" in title else 14
    instructions = workbook.create_sheet("instructions")
    for line in _INSTRUCTIONS:
        instructions.append([line])
    workbook.save(file)
