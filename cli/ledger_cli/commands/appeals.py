"""The commands of human review."""

import sys
from typing import TYPE_CHECKING

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import options, reason_option
from ledger_cli.show import runs
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.reading.records import Record

_item_and_reason = options(click.argument("run"), click.argument("item"), reason_option)


def _show(record: "Record") -> None:
    from ledger.reading.records import signature_note

    given = record.override
    if given is None:
        terminal.line(f"Recorded for {record.item}. The engine's score stays: {record.engine_outcome}.")
    else:
        outcome = f"{given.final}, {terminal.verdict(given.passed)}"
        terminal.line(f"Recorded for {record.item}. The effective score is {outcome}, by {given.actor}.")
        terminal.line(f"The engine's score stays on record: {record.engine_outcome}.")
        terminal.line(f"That override is {signature_note(given.signed_by)}.")
        critical = ", ".join(record.critical_failed)
        if record.critical_set_aside:
            terminal.line(f"It sets aside the critical failure on {critical}.")
        elif critical:
            terminal.line(f"The critical failure on {critical} stands unless --pass clears it.")
    if record.awaiting:
        terminal.line(record.awaiting.summary)
    elif record.contested:
        terminal.line("The contest is open until `ledger override` or `ledger refuse` answers it.")


@click.command()
@_item_and_reason
@verb
def contest(settings: Settings, run: str, item: str, reason: str) -> None:
    """Record an appeal against an item's outcome."""
    settings.show(settings.ledger.contest(run, item, reason=reason), _show)


@click.command()
@_item_and_reason
@click.option("--score", required=True, metavar="N", help="From 0 to 100.")
@click.option("--pass", "clear_critical", is_flag=True, help="Also set a critical failure aside.")
@verb
def override(settings: Settings, run: str, item: str, reason: str, score: str, clear_critical: bool) -> None:
    """Record a person's score beside the engine's."""
    settings.show(settings.ledger.override(run, item, score=score, reason=reason, clear_critical=clear_critical), _show)


@click.command()
@_item_and_reason
@verb
def refuse(settings: Settings, run: str, item: str, reason: str) -> None:
    """Turn an appeal down."""
    settings.show(settings.ledger.refuse(run, item, reason=reason), _show)


@click.command()
@click.argument("run")
@click.argument("item")
@click.option("--event", type=int, metavar="SEQ", help="The decision that you have read. No other is confirmed.")
@verb
def confirm(settings: Settings, run: str, item: str, event: int | None) -> Exit:
    """Agree, as a second person, with an override or a refusal."""
    explained = settings.ledger.explain(run, item)
    waiting = next((each for each in explained.appeals if each.effect == "awaiting"), None)
    if waiting and event in (None, waiting.seq):
        decision = "refused the appeal"
        if waiting.kind == "overridden":
            decision = f"overrode the score to {waiting.final}, {terminal.verdict(waiting.passed)}"
        terminal.note(f"In event {waiting.seq}, {waiting.actor} {decision}. Their reason: {waiting.reason}")
        if event is None and sys.stdin.isatty() and not click.confirm("Confirm that?", err=True):
            return Exit.REFUSED
        event = waiting.seq
    settings.show(settings.ledger.confirm(run, item, event=event), _show)
    return Exit.DONE


@click.group()
def overrides() -> None:
    """Carry over or drop the overrides that a run has left behind."""


_items_and_reason = options(
    click.argument("run"), click.argument("items", metavar="[ITEM]...", nargs=-1), reason_option
)


@overrides.command()
@_items_and_reason
@verb
def carry(settings: Settings, run: str, items: tuple[str, ...], reason: str) -> None:
    """Repeat earlier runs' overrides in RUN, for these items or for all."""
    settings.show_all(settings.ledger.carry_overrides(run, *items, reason=reason), runs.records)


@overrides.command()
@_items_and_reason
@verb
def drop(settings: Settings, run: str, items: tuple[str, ...], reason: str) -> None:
    """Let the engine's scores stand in RUN and later runs, for these items or for all."""
    settings.show_all(settings.ledger.drop_overrides(run, *items, reason=reason), runs.records)
