"""Two runs compared. The comparison is made once, and its items are paged."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ledger.core.dossier import Run
from ledger.core.events.base import Count, Seq
from ledger.errors import InputError
from ledger.reading.diff import diff
from ledger.reading.diff_model import Diff
from ledger.reading.diff_pairs import RunMatcher
from ledger.reading.proved import ProvedLog
from ledger.web.jobs import JobProgress, Task, extent
from ledger.web.views.base import Limit, Parameters, Standing, Visiting, WholeView
from ledger.web.views.runs import listed_runs, run_at

_CHOICES = 50
_UNPAIRED = 50


class RunPair(Parameters):
    before: Seq | None = Field(None, description="A run. Without both, nothing is compared.")
    after: Seq | None = None
    start: Count = Field(0, description="How many of the items that differ to skip.")
    limit: Limit = 50


class Comparison(WholeView):
    pairing: RunPair
    choices: dict[int, str] = Field(description="The names of the latest runs and of the chosen ones, by seq.")
    suggested: tuple[int, int] | None = Field(
        description="Unless both runs are given: two that share items, the earlier first. Null if none were found."
    )
    diff: Diff | None = Field(
        description=f"With a page of its items, flipped ones first and then by how far they moved, and with the first "
        f"{_UNPAIRED} unpaired items of each run."
    )
    differing: int | None = Field(description="How many items there are on all pages.")
    refusal: str | None = Field(description="Why the two runs cannot be compared.")


def comparison(visit: Visiting, pairing: Annotated[RunPair, Query()]) -> Comparison:
    """What changed between two runs, and why."""
    log, progress, result = visit.log, JobProgress(state="unasked"), None
    chosen = [run_at(log, seq) for seq in (pairing.before, pairing.after) if seq is not None]
    if len(chosen) == 2:
        progress, result = visit.read(_task(log, *chosen))
    whole = result if isinstance(result, Diff) else None
    page = whole and whole.model_copy(
        update={
            "items": whole.items[pairing.start : pairing.start + pairing.limit],
            "only_before": whole.only_before[:_UNPAIRED],
            "only_after": whole.only_after[:_UNPAIRED],
        }
    )
    seqs = sorted({*listed_runs(log)[:_CHOICES], *(run.seq for run in chosen)}, reverse=True)
    runs = [log.run(seq) for seq in seqs]
    return Comparison(
        ledger=Standing.of(visit),
        progress=progress,
        pairing=pairing,
        choices={run.seq: run.name for run in runs},
        suggested=None if len(chosen) == 2 else _suggest(log, chosen, runs),
        diff=page,
        differing=len(whole.items) if whole else None,
        refusal=result if isinstance(result, str) else None,
    )


def _suggest(log: ProvedLog, chosen: list[Run], runs: list[Run]) -> tuple[int, int] | None:
    """Return the latest two runs that share items, with the chosen one among them. `runs` are newest first."""
    matcher = RunMatcher(log)
    candidates = [run for run in runs if not run.is_member]
    for run in chosen or candidates:
        rescored = [other for other in runs if other.seq == run.opened.data.rescores]
        earlier = [other for other in candidates if other.seq < run.seq]
        later = [other for other in candidates if other.seq > run.seq]
        for other in (*rescored, *earlier, *later):
            if matcher.share_items(other, run):
                return min(other.seq, run.seq), max(other.seq, run.seq)
    return None


def _task(log: ProvedLog, before: Run, after: Run) -> Task[Diff | str]:
    return Task(
        ("diff", before.seq, after.seq),
        extent(log, before) + extent(log, after),
        lambda later: _compare(later.log, before, after),
        settled=bool(log.closing(before) and log.closing(after)),
        counts_overrides=True,
    )


def _compare(log: ProvedLog, before: Run, after: Run) -> Diff | str:
    """Return the comparison with its largest changes first, or why there is none."""
    try:
        result = diff(log, before, after)
    except InputError as nothing_to_pair:
        return str(nothing_to_pair)
    result.items.sort(key=lambda item: (not item.flipped, -abs((item.after.final or 0) - (item.before.final or 0))))
    return result
