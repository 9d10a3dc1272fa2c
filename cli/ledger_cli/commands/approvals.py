"""The commands that approve a benchmark's rules, and list what people decided."""

from typing import TYPE_CHECKING, Any

import click

from ledger_cli import terminal
from ledger_cli.commands.scoring import condition_options, judge_choice_options
from ledger_cli.options import require_csv_on_stdout, without_unset
from ledger_cli.show import approvals as shown
from ledger_cli.show import exports
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.exports.results import TableFormat


@click.command()
@click.option("--benchmark", required=True, metavar="NAME@VERSION", help="What runs will give as their --benchmark.")
@click.option("--rubric", required=True, metavar="FILE|DIR", help="A rubric, or a folder of them.")
@judge_choice_options
@condition_options
@verb
def approve(settings: Settings, **given: Any) -> None:
    """Approve a benchmark's rubric, judge and pass conditions.

    No judge is called. A later run with this --benchmark cites the approval if it matches, and
    `ledger gate --require-approved` applies the conditions.
    """
    settings.show(settings.ledger.approve(**without_unset(given)), shown.approved)


@click.command()
@click.option("--run", metavar="RUN", help="Only those that concern this run.")
@click.option("--by", metavar="NAME", help="Only those that this person made or confirmed.")
@click.option("--since", metavar="DATE", help="The first day, in UTC, such as 2026-01-01.")
@click.option("--until", metavar="DATE", help="The last day, in UTC.")
@click.option("--open", is_flag=True, help="Only those that wait for someone, and active holds.")
@click.option("--format", type=click.Choice(["csv", "xlsx"]), help="A table, with a row for each decision.")
@click.option("--output", metavar="FILE", help="Write it to this new file, whose extension is the default format.")
@verb
def decisions(settings: Settings, format: "TableFormat | None", output: str | None, **filters: Any) -> None:
    """List appeals, overrides, holds and erasures, across runs."""
    if output is None and format:
        require_csv_on_stdout(format, settings.json)
    listed = settings.ledger.decisions(**filters)
    if output is not None:
        settings.show(settings.ledger.write_decisions(output, listed, format=format), exports.table)
    elif format:
        for row in settings.ledger.decisions_csv(listed):
            terminal.exact(row)
    else:
        settings.show_all(listed, shown.decisions)
    if (output or format or settings.json) and not all(each.signed_by for each in listed):
        terminal.note(shown.SELF_REPORTED)
