"""The commands that score, and the gate."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import (
    history_options,
    options,
    reason_option,
    table_options,
    without_unset,
    witness_options,
    worker_options,
)
from ledger_cli.progress import progress
from ledger_cli.show import dry_runs, junit, runs
from ledger_cli.show.gate import show as show_gate
from ledger_cli.show.gate import show_markdown as show_gate_markdown
from ledger_cli.show.replay import show as show_replay
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.runs.reports import DryRescore, DryRun, Scored
    from ledger.runs.session import OnProgress

judge_choice_options = options(
    click.option(
        "--judge",
        metavar="JUDGE",
        multiple=True,
        help="PROVIDER:MODEL (openai, anthropic, azure, bedrock, vertex, openai-responses or azure-responses), "
        "recorded:FILE or a policy file. Several make a panel.",
    ),
    click.option("--repeat", type=int, metavar="N", help="Make a panel in which each judge is asked N times."),
    click.option("--base-url", metavar="URL", help="The judge's server. [default: $OPENAI_BASE_URL or the provider's]"),
)
_judge_options = options(
    judge_choice_options,
    click.option("--concurrency", type=int, metavar="N", help="Requests in flight at once. [default: 8]"),
    click.option("--timeout", type=float, metavar="SECONDS", help="For one request. [default: 300]"),
    click.option("--retries", type=int, metavar="N", help="For a failed request, before its item waits. [default: 5]"),
    click.option("--max-cost", type=float, metavar="N", help="Stop before the run costs more, by the policy's prices."),
    click.option(
        "--accept-refusals", is_flag=True, default=None, help="End the items that the provider keeps refusing."
    ),
)
_NEED_A_JUDGE = ("repeat", "base_url", "concurrency", "timeout", "retries", "max_cost", "accept_refusals")
_run_options = options(
    click.option("--rubric", metavar="FILE|DIR", help="A rubric, or a folder of them."),
    click.option("--name", metavar="RUN", help="The run's permanent name. [default: run-1, run-2, ...]"),
    click.option("--again", is_flag=True, help="Make a new run although one of the same input has finished."),
    click.option("--dry-run", is_flag=True, help="Say what would happen. Write nothing, and call no judge."),
)
condition_options = options(
    click.option("--min-mean", metavar="N", help="Each model's mean must be at least this."),
    click.option("--min-pass-rate", metavar="RATE", help="Each model's pass rate must be at least this: 0.9 or 90%."),
    click.option("--baseline", metavar="RUN", help="A run of the same lineage to compare each model's mean with."),
    click.option("--max-drop", metavar="N", help="Points that a mean may be below the baseline's. [default: 0]"),
    click.option("--allow-noise", metavar="N", help="Forgive a drop within noise, if a true drop over N is ruled out."),
    click.option("--max-missing", metavar="N", help="Items of a model that may lack a score: 3 or 2%. [default: 0]"),
    click.option("--require-calibrated", is_flag=True, default=None, help="The judge's latest calibration must hold."),
    click.option("--min-pearson", metavar="R", help="What that calibration must have reached. [default: 0.8]"),
    click.option(
        "--allow-model", "allow_models", metavar="NAME", multiple=True, help="Accept this fallback model's replies."
    ),
)
_gate_options = options(
    condition_options,
    click.option(
        "--require-approved",
        is_flag=True,
        default=None,
        help="The run must be the first of its items under a signed approval, and meet its conditions.",
    ),
    click.option(
        "--junit", "junit_file", metavar="FILE", type=click.Path(path_type=Path), help="Write the gate as JUnit XML."
    ),
    history_options,
)


def _conditions(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the gate's options from `given`, and return those that are set."""
    from ledger.quality.gate.conditions import Gate

    return without_unset({each.name: given.pop(each.name) for each in fields(Gate)})


def _run(
    settings: Settings,
    scoring: Callable[["OnProgress"], "Scored | DryRun | DryRescore"],
    junit_file: Path | None = None,
) -> Exit:
    """Call `scoring` with a progress display, print its result and any gate's, and return the exit code."""
    from ledger.api.score_steps import Gated
    from ledger.runs.reports import DryRescore, DryRun, RunInterrupted

    try:
        with progress() as on_progress:
            result = scoring(on_progress)
    except RunInterrupted as interruption:
        result = interruption.scored
    if isinstance(result, DryRun):
        settings.show(result, dry_runs.show)
        return Exit.DONE
    if isinstance(result, DryRescore):
        settings.show(result, runs.dry_rescore)
        return Exit.DONE if result.is_complete else Exit.INCOMPLETE
    settings.show(result, runs.scored)
    if result.stopped:
        terminal.note(f"Stopped: {result.stopped}", fg="yellow")
        terminal.note("The run stays open. The same input and judge resume it, and pay only for what is left.")
    elif not result.closed:
        terminal.note(f"The run stays open for more items. `ledger close {result.run}` closes it.")
    if isinstance(result, Gated):
        if not settings.json:
            show_gate(result.gate)
        if junit_file:
            junit.write(result.gate, junit_file)
        if not result.gate.passed:
            return Exit.GATE_FAILED
    return Exit.DONE if result.is_complete else Exit.INCOMPLETE


@click.command()
@click.argument("items")
@_run_options
@_judge_options
@click.option("--reuse", metavar="RUN", help="Take over that run's valid replies, and pay only for the rest.")
@click.option("--benchmark", metavar="NAME@VERSION", help="The run cites its approval, if it has one that matches.")
@click.option("--manifest", metavar="TABLE", help="Adds fields to the files of a folder.")
@table_options
@_gate_options
@verb
def score(settings: Settings, junit_file: Path | None, **given: Any) -> Exit:
    """Score a file or a folder of items into the ledger.

    ITEMS is JSONL, JSON, CSV, TSV, xlsx, an Inspect log, promptfoo's results, or a folder of text files. All of it is
    validated before anything is written or paid for. The same command resumes its run, or reports it if finished.
    """
    from ledger.quality.gate.conditions import Gate

    conditions = _conditions(given)
    gate = Gate(**conditions) if conditions or junit_file else None
    if junit_file and not given["dry_run"]:
        junit.prepare(junit_file)
    return _run(
        settings, lambda on_progress: settings.ledger.score(**given, gate=gate, on_progress=on_progress), junit_file
    )


@click.command()
@click.argument("run")
@_judge_options
@verb
def resume(settings: Settings, **given: Any) -> Exit:
    """Finish an open run from the items that the ledger holds."""
    return _run(settings, lambda on_progress: settings.ledger.resume(**given, on_progress=on_progress))


@click.command()
@click.argument("run")
@_judge_options
@verb
def close(settings: Settings, **given: Any) -> Exit:
    """Close a run that a service adds to.

    It refuses new items, waits for those in flight, and finishes any that are pending. Only those need --judge.
    """
    return _run(settings, lambda on_progress: settings.ledger.close(**given, on_progress=on_progress))


@click.command()
@click.argument("run")
@reason_option
@verb
def abandon(settings: Settings, run: str, reason: str) -> None:
    """End a run that can never finish.

    It stays visible, takes no more items or requests, and fails any gate. This cannot be undone.
    """
    settings.show(settings.ledger.abandon(run, reason=reason), runs.abandoned)


@click.command()
@click.argument("run", required=False)
@_run_options
@click.option("--engine", metavar="N", help="Re-score under this later engine, from the recorded replies.")
@_judge_options
@worker_options
@verb
def replay(settings: Settings, workers: int | None, scheduler: str | None, **given: Any) -> Exit:
    """Compute a run again, or re-score it under a new rubric, judge or engine.

    Alone, it computes every score of RUN from its events, compares, and writes nothing. With --rubric or --engine
    it makes a new run from the recorded replies, with no judge call; rubrics are replaced by id. With --judge it
    judges anew.
    """
    unused = [name for name in _NEED_A_JUDGE if given[name] is not None]
    if unused and not given["judge"]:
        raise click.UsageError(f"--{unused[0].replace('_', '-')} needs --judge, since no judge is called without it")
    if given["rubric"] or given["judge"] or given["engine"]:
        if workers is not None or scheduler is not None:
            raise click.UsageError("a new run is written by one process, so it takes no --workers or --scheduler")
        return _run(settings, lambda on_progress: settings.ledger.rescore(**given, on_progress=on_progress))
    if given["name"] or given["again"]:
        raise click.UsageError("a new run needs --rubric, --judge or --engine")
    result = settings.ledger.replay(given["run"], workers=workers, scheduler=scheduler)
    settings.show(result, show_replay)
    if result.faults:
        return Exit.FAULT
    return Exit.DONE if result.trusted else Exit.UNVERIFIABLE


@click.command()
@click.argument("run", required=False)
@_gate_options
@witness_options
@click.option("--format", "style", type=click.Choice(["text", "markdown"]), help="Markdown suits a job summary.")
@verb
def gate(settings: Settings, run: str | None, style: str | None, junit_file: Path | None, **given: Any) -> Exit:
    """Exit 1 unless a run is good enough, for each model.

    Give at least one condition. It goes by effective scores, so an override counts. An item without a score,
    or one that is capped as unreviewed, fails the gate unless --max-missing allows it.
    """
    conditions = _conditions(given)
    if junit_file:
        junit.prepare(junit_file)
    result = settings.ledger.gate(run, **given, **conditions)
    settings.show(result, show_gate_markdown if style == "markdown" else show_gate)
    if junit_file:
        junit.write(result, junit_file)
    return Exit.DONE if result.passed else Exit.GATE_FAILED
