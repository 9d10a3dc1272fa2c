"""The commands that keep the roster."""

from typing import TYPE_CHECKING

import click

from ledger_cli import terminal
from ledger_cli.options import reason_option
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.governance.people import RosterStatus


def _show(roster: "RosterStatus") -> None:
    if not roster.people:
        terminal.line("There is no roster, so all names are self-reported.")
        return
    rows = [(each.name, each.role, key) for each in roster.people for key in (each.key, each.passkey) if key]
    terminal.table(("name", "role", "key"), rows)
    terminal.line()
    terminal.line(f"An override or a refusal takes {terminal.counted(roster.reviewers, 'reviewer')}.")
    if roster.lowered_by:
        terminal.line(f"{roster.lowered_by} has asked for 1. That takes effect when a second admin asks too.")
    terminal.line(f"Verifiers pass --admin {roster.admin}")


@click.group()
def people() -> None:
    """Keep the roster of the people who may decide."""


@people.command()
@click.argument("name")
@verb
def key(settings: Settings, name: str) -> None:
    """Make a personal key in your own home, and print its verifier key."""
    verifier = settings.ledger.personal_key(name)
    settings.show({"key": verifier}, lambda _: terminal.line(verifier))


@people.command()
@click.argument("name")
@click.argument("vkey")
@click.option("--role", required=True, type=click.Choice(["admin", "reviewer", "rater"]), help="What they may do.")
@verb
def add(settings: Settings, name: str, vkey: str, role: str) -> None:
    """Put a person on the roster. The first is an admin, who adds their own name.

    VKEY is a key from `people key`, or a passkey from the viewer. A person may have one of each.
    """
    settings.show(settings.ledger.add_person(name, vkey, role=role), _show)


@people.command()
@click.argument("name")
@verb
def remove(settings: Settings, name: str) -> None:
    """Take a person off the roster. What they have signed stands."""
    settings.show(settings.ledger.remove_person(name), _show)


@people.command("list")
@verb
def list_people(settings: Settings) -> None:
    """Show the roster."""
    settings.show(settings.ledger.people(), _show)


@people.command()
@click.option("--reviewers", required=True, type=int, metavar="N", help="1 or 2.")
@verb
def require(settings: Settings, reviewers: int) -> None:
    """Say how many people an override or a refusal takes."""
    settings.show(settings.ledger.require_reviewers(reviewers), _show)


@people.command()
@click.argument("event", type=int)
@reason_option
@verb
def void(settings: Settings, event: int, reason: str) -> None:
    """Acknowledge an unauthorised decision, so that it stops failing verification."""
    settings.ledger.void(event, reason=reason)
    settings.show({"voided": event}, lambda _: terminal.line(f"Event {event} is voided. It stays in the log."))
