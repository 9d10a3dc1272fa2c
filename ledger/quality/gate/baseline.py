"""Whether a baseline can be compared with a run: it is finished, and each prompt was scored in the same way."""

from collections.abc import Iterable

from ledger.core.dossier import Run
from ledger.errors import InputError, RefusedError
from ledger.quality.gate.conditions import Gate
from ledger.quality.gate.tally import Tally
from ledger.reading.clusters import prompt_key
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_named, run_statistics
from ledger_scoring import newest_version
from ledger_scoring.common.item import Item
from ledger_scoring.common.rubric import Rubric


def check_baseline(
    log: ProvedLog | None, gate: Gate, lineage: str, engine: str, items: Iterable[tuple[Item, Rubric]]
) -> None:
    """Refuse a baseline that a planned run could not be compared with, before anything is paid for."""
    if gate.baseline is None:
        return
    if log is None:
        raise InputError(f"there is no ledger yet, and so no run {gate.baseline!r} to compare with")
    run = baseline_run(log, gate.baseline, lineage, engine)
    if len({key.rubric for key in run_statistics(log, run).rubrics}) > 1:
        planned = {(prompt_key(item), rubric.checksum) for item, rubric in items}
        require_same_rubrics(run, Tally(log, run, by_prompt=True), planned)


def baseline_run(log: ProvedLog, name: str, lineage: str, engine: str) -> Run:
    """Return the named run. Raises RefusedError unless it has finished, under this lineage and engine."""
    run = run_named(log, name)
    if run.seq in log.abandonments:
        raise RefusedError(f"the baseline {run.name} is abandoned. Compare with a run that has finished")
    if engine == newest_version() and run.opened.data.engine != engine:
        raise RefusedError(
            f"the baseline {run.name} was scored by engine {run.opened.data.engine}. Re-score it with no judge call, "
            f"by `ledger replay {run.name} --engine {engine} --name NEW`, and pass --baseline NEW"
        )
    if run.opened.data.lineage != lineage:
        raise RefusedError(
            f"the baseline {run.name} has another rubric, judge or engine, so its mean is not comparable. "
            "Re-score it with `ledger replay`, or compare the two with `ledger diff`"
        )
    if log.closing(run) is None:
        raise RefusedError(f"the baseline {run.name} is still open. Finish it first")
    return run


def require_same_rubrics(baseline: Run, earlier: Tally, assignments: set[tuple[bytes, str]]) -> None:
    """Refuse a baseline that scores a prompt by another rubric. The lineage covers only the set of rubrics."""
    known = {prompt for prompt, _ in earlier.assignments}
    if any(prompt in known for prompt, _ in assignments - earlier.assignments):
        raise RefusedError(
            f"the baseline {baseline.name} scores some prompts by other rubrics, so it is not comparable"
        )


def require_same_reading(baseline: Run, earlier: Tally, tally: Tally) -> None:
    """Refuse a re-scored baseline whose judge saw only the last answer of what are conversations in the run."""
    prompts = {prompt for prompt, _ in earlier.assignments}
    if baseline.opened.data.rescores is not None and not earlier.conversations and prompts & tally.conversations:
        raise RefusedError(
            f"the baseline {baseline.name} holds as plain text what this run holds as conversations, so it is not "
            "comparable. Score the baseline's file again"
        )
