"""Writing to a terminal. Everything goes through `visible`, so no item or reply can move the cursor or hide text."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice
from typing import Any

import click

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
MEASURED_ROWS = 500
_WIDEST_COLUMN = 60
_WIDEST_TEXT = 110


def visible(text: str) -> str:
    return _CONTROLS.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def line(text: str = "", **style: Any) -> None:
    click.secho(visible(text), **style)


def note(text: str, **style: Any) -> None:
    """On stderr, which `--json` leaves free."""
    click.secho(visible(text), err=True, **style)


def heading(text: str) -> None:
    line()
    line(text, bold=True)


def paragraph(text: str, indent: int = 0, **style: Any) -> None:
    """Wrapped, with its own line ends read as spaces."""
    import shutil
    import textwrap

    width, margin = min(shutil.get_terminal_size((100, 24)).columns, _WIDEST_TEXT), " " * indent
    flowing = visible(" ".join(text.split()))
    wrapped = textwrap.wrap(flowing, max(width - indent, 20), break_long_words=False, break_on_hyphens=False)
    for each in wrapped:
        click.secho(margin + each, **style)


def block(text: str) -> None:
    """Line for line, behind a bar that the text cannot escape."""
    for each in text.split("\n"):
        line(f"  | {each.expandtabs(4)}")


def table(
    header: Sequence[str] | None, rows: Iterable[Sequence[object]], right: Collection[int] = (), indent: int = 0
) -> None:
    """Columns fit the first rows, so that a long list starts to print at once."""
    from rich.cells import cell_len

    cells = (
        [visible("" if cell is None else str(cell)) for cell in row] for row in chain([header] if header else [], rows)
    )
    first = list(islice(cells, MEASURED_ROWS))
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*first, strict=True)]
    for number, row in enumerate(chain(first, cells)):
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (padding[at] + cell if at in right else cell + padding[at] for at, cell in enumerate(row))
        click.secho(" " * indent + "  ".join(padded).rstrip(), dim=True if header and not number else None)


def exact(data: bytes) -> None:
    """For signed bytes, which no encoding or line-end conversion may touch."""
    sys.stdout.buffer.write(data)


def emit(result: Any, **options: Any) -> None:
    """One result as one line of JSON."""
    import json

    click.echo(json.dumps(result.model_dump(**options) if hasattr(result, "model_dump") else result))


def figure(value: float | None, decimals: int = 3) -> str:
    return "-" if value is None else f"{value:,.{decimals}f}".rstrip("0").rstrip(".")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{figure(100 * share, 1)}%"


def score_interval(interval: tuple[float, float] | None) -> str:
    return " to ".join(figure(end, 2) for end in interval) if interval else "-"


def first_few(names: Sequence[str], most: int) -> str:
    """Join the first names with commas, and end in `...` if there are more."""
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict(passed: bool | None) -> str:
    return {True: "passed", False: "failed", None: "-"}[passed]
