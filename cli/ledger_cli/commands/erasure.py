"""The commands that erase, and those that block an erasure."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import options, reason_option
from ledger_cli.show import erasures
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.governance.holds import Hold

_subject_options = options(
    click.option("--subject", metavar="NAME", multiple=True, help="This person, in every run. Repeat it for several."),
    click.option("--subjects-from", metavar="FILE", multiple=True, help="A text file with one subject on each line."),
)
_selection = options(
    _subject_options,
    click.option("--run", metavar="RUN", help="This run's items."),
    click.option("--item", metavar="ID", help="The item with this id: in --run, or else in every run."),
)


def _subjects(named: tuple[str, ...], files: tuple[str, ...]) -> list[str] | None:
    """Return the subjects that were named and those in the files, or None if neither option was given."""
    from ledger.errors import InputError
    from ledger.files.text import open_text

    subjects = list(named)
    for path in files:
        with open_text(Path(path).expanduser()) as file:
            lines = [line for line in file if line.strip()]
        if not lines:
            raise InputError.at(path, "has no subject. Put one on each line")
        subjects += lines
    return subjects or None


def _show_holds(settings: Settings, changed: "Hold | list[Hold]") -> None:
    settings.show_all(changed if isinstance(changed, list) else [changed], erasures.holds)


@click.group()
def hold() -> None:
    """Add, release or list the holds that block erasure."""


@hold.command()
@_selection
@reason_option
@verb
def add(settings: Settings, subject: tuple[str, ...], subjects_from: tuple[str, ...], **given: Any) -> None:
    """Block the erasure of subjects' items, a run or an item."""
    given["subject"] = _subjects(subject, subjects_from)
    _show_holds(settings, settings.ledger.add_hold(**given))


@hold.command()
@click.argument("hold", type=int, required=False)
@_subject_options
@reason_option
@verb
def release(settings: Settings, subject: tuple[str, ...], subjects_from: tuple[str, ...], **given: Any) -> None:
    """End the hold with this number, or the hold on each subject."""
    given["subject"] = _subjects(subject, subjects_from)
    _show_holds(settings, settings.ledger.release_hold(**given))


@hold.command("list")
@click.option("--all", "everything", is_flag=True, help="Released holds too.")
@verb
def list_(settings: Settings, everything: bool) -> None:
    """List the active holds."""
    settings.show_all((each for each in settings.ledger.holds() if each.active or everything), erasures.holds)


@click.group()
def retention() -> None:
    """Set or show how long items are kept."""


@retention.command("set")
@click.option("--least-days", type=int, metavar="N", help="No younger item may be erased, but by a recorded exception.")
@click.option("--expiry-days", type=int, metavar="N", help="`erase --expired` erases the items that are this old.")
@reason_option
@verb
def set_(settings: Settings, **given: Any) -> None:
    """Set the policy. A period that is left out stays as it is."""
    settings.show(settings.ledger.set_retention(**given), erasures.retention)


@retention.command()
@verb
def show(settings: Settings) -> None:
    """Show the policy."""
    settings.show(settings.ledger.retention(), erasures.retention)


@click.command()
@_selection
@click.option("--exact", is_flag=True, help="Leave near matches of the subject or id, such as 1042.0 for 1042.")
@click.option("--expired", is_flag=True, help="The items past their expiry, unless held or under appeal.")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why. It may name the person, so only a commitment is kept."
)
@click.option("--exception", metavar="TEXT", help="Why the least retention period is set aside. This is kept.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@verb
def erase(
    settings: Settings, subject: tuple[str, ...], subjects_from: tuple[str, ...], yes: bool, dry_run: bool, **given: Any
) -> Exit:
    """Erase items' text for good, and keep their scores and proofs."""
    given["subject"] = _subjects(subject, subjects_from)
    if dry_run or not yes:
        preview = settings.ledger.erase(**given)
        settings.show(preview, erasures.erasure)
        if dry_run or not preview.items:
            return Exit.DONE
        if settings.json or not sys.stdin.isatty() or not click.confirm("Erase them? This cannot be undone", err=True):
            terminal.note("Nothing was erased. To go ahead, pass --yes.")
            return Exit.REFUSED
    settings.show(settings.ledger.erase(**given, yes=True), erasures.erasure)
    return Exit.DONE
