"""The commands that show runs and scores."""

from typing import TYPE_CHECKING

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import require_csv_on_stdout
from ledger_cli.show import calibration, diffs, explanation, exports
from ledger_cli.show import runs as shown
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.exports.results import TableFormat

_RAW = {"system_prompt": True, "user_prompt": True, "attempts": {"__all__": {"reply"}}}


@click.command()
@verb
def runs(settings: Settings) -> None:
    """List the runs."""
    settings.show_all(settings.ledger.runs(), shown.runs)


@click.command()
@click.argument("run", required=False)
@click.option("--format", type=click.Choice(["csv", "xlsx", "parquet"]), help="A table, with a row for each item.")
@click.option("--output", metavar="FILE", help="Write it to this new file, whose extension is the default format.")
@verb
def scores(settings: Settings, run: str | None, format: "TableFormat | None", output: str | None) -> None:
    """List a run's scores.

    Here and elsewhere, leaving RUN out means the latest run that is not a re-score.
    """
    if output is not None:
        settings.show(settings.ledger.write_scores(output, run, format=format), exports.table)
    elif format is None:
        settings.show_all(settings.ledger.scores(run), shown.records)
    else:
        require_csv_on_stdout(format, settings.json)
        for row in settings.ledger.scores_csv(run):
            terminal.exact(row)


@click.command()
@click.argument("names", metavar="[RUN] ITEM", nargs=-1, required=True)
@click.option("--raw", is_flag=True, help="Also show the exact prompt and replies, and every event.")
@click.option("--response", metavar="FILE", help="Say whether this file is what was scored, and exit 1 if it is not.")
@click.option("--encoding", metavar="NAME", default="utf-8", help="Of that file. [default: utf-8]")
@verb
def explain(settings: Settings, names: tuple[str, ...], raw: bool, response: str | None, encoding: str) -> Exit:
    """Show why an item has its score."""
    if len(names) > 2:
        raise click.UsageError("name one run and one item")
    run = names[0] if len(names) == 2 else None
    result = settings.ledger.explain(run, names[-1], response=response, encoding=encoding)
    if settings.json:
        terminal.emit(result, exclude=None if raw else _RAW)
    else:
        explanation.show(result, raw=raw)
    return Exit.GATE_FAILED if result.response_matches is False else Exit.DONE


@click.command()
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@click.option("--all", "everything", is_flag=True, help="Show every item that differs, not only the first 20.")
@click.option("--format", "style", type=click.Choice(["text", "markdown"]), help="Markdown suits a pull request.")
@verb
def diff(settings: Settings, before: str, after: str, everything: bool, style: str | None) -> None:
    """Compare two runs: what changed, why each score moved, and whether the difference is more than noise."""
    show = diffs.runs_markdown if style == "markdown" else diffs.runs
    settings.show(settings.ledger.diff(before, after), lambda result: show(result, everything=everything))


@click.command()
@click.argument("run", required=False)
@click.option("--n", type=int, required=True, help="How many items.")
@click.option("--seed", metavar="TEXT", help="Chosen by the auditor, after the run was closed. Optional for rating.")
@click.option("--sheet", metavar="FILE", help="Record the sample, and write it as a new .xlsx file to rate blind.")
@click.option("--queue", is_flag=True, help="Record the sample, for raters to score blind in `serve --review`.")
@click.option("--verdicts", is_flag=True, help="With --queue: raters pass or fail each item.")
@verb
def sample(
    settings: Settings, run: str | None, n: int, seed: str | None, sheet: str | None, queue: bool, verdicts: bool
) -> None:
    """Draw a random sample that the same seed draws again.

    It shows each item's score, for an audit. With --sheet or --queue it shows none: people rate the items, and
    `ledger calibrate` compares their ratings with the judge's.
    """
    if (queue and sheet is not None) or (verdicts and not queue):
        raise click.UsageError("Give either --sheet or --queue, and --verdicts only with --queue.")
    if queue:
        settings.show(settings.ledger.rating_queue(run, n=n, seed=seed, verdicts=verdicts), calibration.queue)
        return
    if sheet is not None:
        settings.show(settings.ledger.rating_sheet(run, out=sheet, n=n, seed=seed), calibration.sheet)
        return
    if seed is None:
        raise click.UsageError("Missing option '--seed'.")
    settings.show_all(settings.ledger.sample(run, n=n, seed=seed), shown.records)
