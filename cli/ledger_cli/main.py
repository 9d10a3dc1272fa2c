"""The `ledger` command."""

import atexit
import gc
from typing import Any

import click

from ledger.errors import LedgerError
from ledger_cli import terminal
from ledger_cli.commands import (
    appeals,
    approvals,
    checker,
    erasure,
    export,
    keys,
    log,
    people,
    quality,
    reading,
    rubric,
    scoring,
    serve,
    stats,
    verify,
    witnesses,
)
from ledger_cli.exits import Exit, exit_for
from ledger_cli.options import refuse_repeated_options
from ledger_cli.streams import guarded_streams
from ledger_cli.verbs import shared_options

_SECTIONS: dict[str, list[click.Command]] = {
    "Score": [
        scoring.score,
        scoring.resume,
        scoring.close,
        scoring.abandon,
        scoring.replay,
        scoring.gate,
        rubric.rubric,
    ],
    "Read": [reading.runs, reading.scores, stats.stats, reading.explain, reading.diff, reading.sample, serve.serve],
    "Prove": [
        verify.verify,
        checker.checker,
        log.checkpoint,
        log.proof,
        log.events,
        export.export,
        export.timestamp,
        witnesses.witness,
    ],
    "Assess the judge": [quality.calibrate, quality.health, quality.dataset],
    "Decide": [
        approvals.approve,
        appeals.contest,
        appeals.override,
        appeals.refuse,
        appeals.confirm,
        appeals.overrides,
        erasure.hold,
        erasure.retention,
        erasure.erase,
        approvals.decisions,
        people.people,
    ],
    "Maintain": [keys.init, keys.key, keys.trust, keys.fork, verify.rebuild],
}


class _Ledger(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        with guarded_streams():
            return super().main(*args, **kwargs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # As it is for shell completion.
            refuse_repeated_options(ctx, args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            terminal.note(f"Error: {error}", fg="red")
            ctx.exit(exit_for(error))
        except (KeyboardInterrupt, click.Abort):
            terminal.note("Interrupted. What was committed is safe, and the same command resumes a run.")
            ctx.exit(Exit.INTERRUPTED)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:<10}", each.get_short_help_str(72)) for each in commands])


@click.group(
    cls=_Ledger,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 done; 1 a gate failed; 2 bad input or a refused request; 3 some items have no score from "
    "the judge; 4 a check found a fault; 5 no fault, but no trusted key or a version that cannot be reproduced; "
    "74 the output could not be written; 141 its pipe was closed.",
)
@click.version_option(package_name="scoreledger", prog_name="scoreledger")
@shared_options
def main() -> None:
    """Score text against a rubric, and keep a signed log from which every number can be computed again."""
    gc.set_threshold(200_000)  # Events make no cycles, yet at the default the collector takes a fifth of the time.
    atexit.register(gc.freeze)  # Else it goes through every imported object once more, as the process ends.
