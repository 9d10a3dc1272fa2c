"""The commands about rubrics."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ledger_cli import terminal
from ledger_cli.show import diffs
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.reading.rubrics import CheckedRubric, RubricDescription

_KINDS = ("judged", "levels", "deductions", "checklist", "agent")
"""Each has a file in ledger_cli/templates."""


@click.group()
def rubric() -> None:
    """Start or check a rubric file, or show, compare and review registered rubrics."""


@rubric.command()
@click.argument("path", metavar="[FILE]", default="rubric.yaml", type=click.Path(path_type=Path))
@click.option("--kind", type=click.Choice(_KINDS), default="judged", show_default=True, help="The way of scoring.")
@verb
def new(settings: Settings, path: Path, kind: str) -> None:
    """Write a commented starting rubric to FILE, or to rubric.yaml. It never replaces a file."""
    from importlib.resources import files

    from ledger.errors import InputError
    from ledger.files.new_file import new_file

    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError.at(path, "a starting rubric is YAML, so its name must end in .yaml or .yml")
    with new_file(path) as file:
        file.write((files("ledger_cli") / "templates" / f"{kind}.yaml").read_bytes())
    (written,) = settings.ledger.check_rubric(path)
    settings.show(
        written, lambda _: terminal.line(f"Wrote {path}. Edit it, then validate it with `ledger rubric check`.")
    )


@rubric.command()
@click.argument("path", metavar="FILE|DIR")
@verb
def check(settings: Settings, path: str) -> None:
    """Validate a rubric, and print its checksum."""

    def show(rubrics: Iterable["CheckedRubric"]) -> None:
        for each in rubrics:
            needs = "needs a judge" if each.judge_view else "needs no judge"
            terminal.line(f"{each.name} is valid, and {needs}. Checksum {each.checksum}")
            for feature in each.features:
                terminal.line(f"  {feature}")

    settings.show_all(settings.ledger.check_rubric(path), show)


@rubric.command()
@click.argument("name", metavar="[ID[@VERSION]]", required=False)
@verb
def show(settings: Settings, name: str | None) -> None:
    """Print a registered rubric, or list them all."""
    settings.show_all(settings.ledger.rubrics(name), _whole if name else _listed)


def _listed(rubrics: Iterable["RubricDescription"]) -> None:
    rows = (
        (
            each.name,
            each.seq,
            (each.registered_at or "")[:10],
            (each.reviewed_at or "-")[:10],
            each.checksum,
        )
        for each in rubrics
    )
    terminal.table(("rubric", "event", "registered", "reviewed", "checksum"), rows, right={1})


def _whole(rubrics: Iterable["RubricDescription"]) -> None:
    import json

    for each in rubrics:
        terminal.note(f"{each.name}, event {each.seq}, checksum {each.checksum}")
        text = json.dumps(each.rubric, indent=2, ensure_ascii=False) if each.rubric else "Its text is erased."
        for line in text.split("\n"):
            terminal.line(line)


@rubric.command()
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@verb
def diff(settings: Settings, before: str, after: str) -> None:
    """Compare two rubrics, each a file or a registered ID@VERSION."""
    settings.show(settings.ledger.diff_rubrics(before, after), diffs.rubrics)


@rubric.command()
@click.argument("names", metavar="ID[@VERSION]...", nargs=-1, required=True)
@click.option("--note", "--reason", default="", metavar="TEXT", help="What you found. It is recorded with the actor.")
@verb
def review(settings: Settings, names: tuple[str, ...], note: str) -> None:
    """Record that you read a registered rubric, and found it still fit."""
    settings.show_all(settings.ledger.review_rubrics(*names, note=note), _listed)
