"""CSV and TSV, as lines of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

from ledger.errors import InputError
from ledger.files.text import too_large
from ledger_scoring import limits

_HEAD = 1 << 18
_LONGEST_ROW = 2 * limits.ITEM_BYTES + limits.MIB  # A quote is written twice.
_SEP_LINE = re.compile(r'\s*"?sep=([^"\n])"?[,;\t]*\n', re.IGNORECASE)


class Line(NamedTuple):
    """One row of a table, numbered as a spreadsheet would number it."""

    number: int
    cells: list[str]
    problem: str | None = None
    """Why it cannot be used as data. That does not matter if it turns out to be a title."""


class Dialect(NamedTuple):
    delimiter: str
    padded: bool
    """Whether a space follows each delimiter, and so is no part of the cell."""


class DelimitedFile:
    def __init__(self, path: Path, file: TextIO) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
        self._path = path
        self._rest = iter(partial(file.readline, _LONGEST_ROW + 1), "")
        self._head: list[str] = []
        size = 0
        for text in self._rest:
            if len(text) > _LONGEST_ROW:
                raise InputError.at(path, too_large(limits.ITEM_BYTES, "an item"), row=len(self._head) + 1)
            self._head.append(text if self._head else text.removeprefix("\ufeff"))  # utf-16-le keeps its mark.
            if (size := size + len(text)) > _HEAD:
                break
        self.delimiters = ["\t", ",", ";"] if path.suffix.lower() == ".tsv" else [",", ";", "\t"]
        """Those that the file may have, the likeliest first."""
        if self._head and (declared := _SEP_LINE.fullmatch(self._head[0])):
            self.delimiters, self._head[0] = [declared[1]], "\n"

    def preview(self, dialect: Dialect) -> Iterator[Line]:
        """The first lines, read leniently, to find out which dialect the file has."""
        head = (text[:_HEAD] for text in self._head)
        reader = csv.reader(head, delimiter=dialect.delimiter, skipinitialspace=dialect.padded)
        return (Line(number, cells) for number, cells in enumerate(reader, start=1))

    def lines(self, dialect: Dialect) -> Iterator[Line]:
        """The whole file. This can be read once."""
        number, size = 1, 0

        def measured(texts: Iterable[str]) -> Iterator[str]:
            nonlocal size
            for text in texts:
                if (size := size + len(text)) > _LONGEST_ROW:
                    problem = f"{too_large(limits.ITEM_BYTES, 'an item')}, or it opens a quote that is never closed"
                    raise InputError.at(self._path, problem, row=number)
                yield text

        texts = measured(chain(self._head, self._rest))
        try:
            for cells in csv.reader(texts, delimiter=dialect.delimiter, skipinitialspace=dialect.padded, strict=True):
                yield Line(number, cells)
                number, size = number + 1, 0
        except csv.Error:
            problem = (
                "a cell opens a quote and does not end with one. "
                'Put the whole cell in double quotes, and write each quote inside it twice ("")'
            )
            raise InputError.at(self._path, problem, row=number) from None
