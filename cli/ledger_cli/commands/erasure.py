"""The commands that erase, and those that block an erasure."""

import sys
from typing import Any

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import options, reason_option
from ledger_cli.show import erasures
from ledger_cli.verbs import Settings, verb

_selection = options(
    click.option("--subject", metavar="NAME", help="The items that concern this person, in every run."),
    click.option("--run", metavar="RUN", help="This run's items."),
    click.option("--item", metavar="ID", help="The item with this id: in --run, or else in every run."),
)


@click.group()
def hold() -> None:
    """Add, release or list the holds that block erasure."""


@hold.command()
@_selection
@reason_option
@verb
def add(settings: Settings, **given: Any) -> None:
    """Block the erasure of a subject's items, a run or an item."""
    settings.show(settings.ledger.add_hold(**given), lambda placed: erasures.holds([placed]))


@hold.command()
@click.argument("hold", type=int, required=False)
@click.option("--subject", metavar="NAME", help="Name the hold by its subject, in place of its number.")
@reason_option
@verb
def release(settings: Settings, **given: Any) -> None:
    """End a hold."""
    settings.show(settings.ledger.release_hold(**given), lambda released: erasures.holds([released]))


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
@click.option("--expired", is_flag=True, help="The items past their expiry, unless held or under appeal.")
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why. It may name the person, so only a commitment is kept."
)
@click.option("--exception", metavar="TEXT", help="Why the least retention period is set aside. This is kept.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
@click.option("--dry-run", is_flag=True, help="Only show what would be erased.")
@verb
def erase(settings: Settings, yes: bool, dry_run: bool, **given: Any) -> Exit:
    """Erase items' text for good, and keep their scores and proofs."""
    if dry_run or not yes:
        settings.show(preview := settings.ledger.erase(**given), erasures.erasure)
        if dry_run or not preview.items:
            return Exit.DONE
        if settings.json or not sys.stdin.isatty() or not click.confirm("Erase them? This cannot be undone", err=True):
            terminal.note("Nothing was erased. To go ahead, pass --yes.")
            return Exit.REFUSED
    settings.show(settings.ledger.erase(**given, yes=True), erasures.erasure)
    return Exit.DONE
