"""JSON Lines."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ledger.errors import InputError
from ledger.files.text import open_text, quoted, too_large
from ledger_scoring.common import strict_json
from ledger_scoring.common.limits import ITEM_BYTES, MIB

_SYNTAX_ROOM = MIB  # For keys, quotes and indentation around the text that a limit counts.


def item_objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object of a file of items, with its line's number."""
    hint = "An array, or objects of several lines, need the extension .json"
    for row, line in object_lines(path, ITEM_BYTES, "an item", hint=hint, encoding=encoding):
        yield row, parse_object(line, path, row)


def object_lines(path: Path, limit: int, what: str, *, hint: str, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, unparsed, with its number. `hint` is for a file that is JSON, but not in lines."""
    with open_text(path, encoding) as file:
        for row, given in enumerate(iter(partial(file.readline, _longest(limit)), ""), start=1):
            # Files that were joined with `cat` keep their byte-order marks.
            line = given.removeprefix("\ufeff").removesuffix("\n")
            start = line.strip()[:20]
            if start and (start[0] != "{" or start == "{"):
                problem = f"each line must be one JSON object, not {quoted(start)}"
                raise InputError.at(path, f"{problem}. {hint}" if start[0] in "[{" else problem, row=row)
            check_size(given, limit, what, path, row)
            if start:
                yield row, line


def check_size(text: str, limit: int, what: str, file: Path | str, row: int) -> None:
    """Refuses JSON that could not hold `limit` bytes or fewer. Parsing it to find out can take 50 times the memory."""
    if len(text) > limit and (len(text) >= _longest(limit) or _unescaped_length(text) > limit + _SYNTAX_ROOM):
        raise InputError.at(file, too_large(limit, what), row=row)


def parse_object(text: str, file: Path | str, row: int) -> dict[str, Any]:
    try:
        value = strict_json.loads(text)
    except strict_json.JsonError as error:
        raise InputError.at(file, str(error), row=row) from None
    if not isinstance(value, dict):
        raise InputError.at(file, "must be a JSON object", row=row)
    return value


def _longest(limit: int) -> int:
    """The most characters that `limit` bytes of text can take as JSON, where one byte may need an escape of six."""
    return 6 * limit + _SYNTAX_ROOM


def _unescaped_length(text: str) -> int:
    rest = text.replace("\\\\", "_")
    return len(rest) - rest.count("\\") - 4 * rest.count("\\u")
