"""The commands that check a whole ledger, and mend what can be mended."""

from typing import Any

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import history_options, timestamp_root_option, witness_options, worker_options
from ledger_cli.show import verification
from ledger_cli.verbs import Settings, verb


@click.command()
@click.argument("bundle", required=False)
@history_options
@witness_options
@click.option(
    "--since", metavar="FILE", help="Check only what is new since this checkpoint, which you verified before."
)
@click.option("--strict", is_flag=True, help="Exit 5 if any item is erased, and so can only be tallied again.")
@timestamp_root_option
@worker_options
@verb
def verify(settings: Settings, bundle: str | None, **given: Any) -> Exit:
    """Check every event, signature and score of a ledger or a bundle."""
    settings.location = bundle or settings.location
    result = settings.ledger.verify(**given)
    settings.show(result, verification.show)
    if result.faults:
        return Exit.FAULT
    return Exit.DONE if result.ok else Exit.UNVERIFIABLE


@click.command()
@verb
def rebuild(settings: Settings) -> None:
    """Make the projections again from the log."""
    events = settings.ledger.rebuild()
    settings.show({"events": events}, lambda _: terminal.line(f"Rebuilt the projections from {events:,} events."))
