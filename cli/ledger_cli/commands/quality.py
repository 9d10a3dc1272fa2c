"""The commands that assess a judge."""

import sys
from typing import Any

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import table_options, without_unset
from ledger_cli.show import calibration
from ledger_cli.show.health import show as show_health
from ledger_cli.verbs import Settings, verb


@click.command()
@click.argument("run", required=False)
@click.option("--anchors", metavar="FILE", help="A table of id and human. [default: the ratings made in the viewer]")
@click.option("--min", metavar="R", help="The least Pearson that passes. [default: 0.8]")
@click.option("--seed", type=int, metavar="N", help="Of the bootstrap. [default: 0]")
@click.option("--random-sample", is_flag=True, help="The rated items were drawn at random: correct the run's figures.")
@table_options
@verb
def calibrate(settings: Settings, **given: Any) -> Exit:
    """Compare a run's scores with people's, and exit 1 unless they agree.

    `ledger sample --sheet` writes a sheet for people to fill in. Rows that share an id are several raters. The result
    is recorded whether it passes or not, and the latest one is the status of every run of that lineage.
    """
    result = settings.ledger.calibrate(**without_unset(given))
    settings.show(result, calibration.show)
    return Exit.DONE if result.passed else Exit.GATE_FAILED


@click.command()
@click.argument("run", required=False)
@click.option("--check", is_flag=True, help="Exit 1 if there is an alarm.")
@click.option("--review-days", type=int, metavar="N", help="How long a rubric may go without review. [default: 90]")
@verb
def health(settings: Settings, check: bool, **given: Any) -> Exit:
    """Show each lineage over time, and what needs a look.

    With RUN, only that run's lineage and rubrics are looked at.
    """
    result = settings.ledger.health(**without_unset(given))
    settings.show(result, show_health)
    return Exit.GATE_FAILED if check and not result.ok else Exit.DONE


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option("--out", metavar="FILE", help="A new file to write. [default: stdout]")
@verb
def dataset(settings: Settings, runs: tuple[str, ...], out: str | None) -> None:
    """Export verified deductions as chat JSONL, to fine-tune a judge.

    Each line has the exact prompt of one review, and its reply without the deductions that the quote check dropped.
    The lines hold the items' text, which no later erasure can reach.
    """
    path = None if out == "-" else out
    result = settings.ledger.dataset(*runs, out=sys.stdout.buffer if path is None else path)
    if settings.json and path:
        terminal.emit(result)
        return
    terminal.note(
        f"Wrote {terminal.counted(result.examples, 'example')} with {result.deductions:,} verified deductions, "
        f"and took out {result.dropped:,} that the quote check dropped."
    )
    left_out = result.model_dump(include={"erased", "unreviewed", "disputed", "repeated"})
    said = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    if said:
        terminal.note(f"Items left out: {said}.")
