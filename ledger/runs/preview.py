"""Dry runs."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from ledger.events.base import Data, Event
from ledger.events.dossier import Run, StoredRubric
from ledger.events.statistics import Statistics
from ledger.events.trail import Trail
from ledger.reading.dossiers import dossier_of
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.reading.summary import Counts, counts_by_model
from ledger.runs.plan import Plan
from ledger.runs.reports import DryRescore, DryRun
from ledger.runs.rescore import Rescore
from ledger.runs.work import Work
from ledger_scoring.prompt import Prompt, build_prompt

_STAND_IN_NONCE = "0" * 32


def preview_calls(log: ProvedLog | None, plan: Plan, existing: Run | None) -> DryRun:
    calls, submitted = 0, 0
    prompt: Prompt | None = None
    if log and existing:
        for dossier in RunItems(log, existing):
            submitted += 1
            if not dossier.trail.outcome and (work := Work(dossier)).wants_reply:
                calls, prompt = calls + 1, prompt or work.request.prompt
    for entry in filter(plan.needs_call, islice(plan.entries(), submitted, None)):
        calls += 1
        rubric = plan.rubrics[entry.rubric].text
        if prompt is None and rubric and rubric.judge_view:
            item = dossier_of(log, entry.cites.item).item if log and entry.cites else entry.item
            prompt = item and build_prompt(rubric.judge_view, item, _STAND_IN_NONCE)
    return DryRun(
        run=existing.name if existing else None,
        total=plan.count or 0,
        calls_needed=calls,
        rubrics=sorted(f"{registered.id}@{registered.version}" for registered, _ in plan.rubrics.values()),
        system_prompt=prompt.system if prompt else None,
        user_prompt=prompt.user if prompt else None,
    )


def preview_rescore(rescore: Rescore) -> DryRescore:
    """Takes each item through the very steps of a real re-score, on events that are never stored."""
    rubrics = {checksum: StoredRubric(0, *planned) for checksum, planned in rescore.plan.rubrics.items()}
    statistics = Statistics()
    changed = flipped = 0
    for dossier, entry in zip(rescore.items, rescore.plan.entries(), strict=True):
        assert entry.basis  # With no judge, every outcome is known beforehand.
        old, submitted = dossier.trail, entry.submitted(0)
        envelope: Event[Data] = old.submitted
        trail = Trail(replace(envelope, data=submitted))
        for data in entry.basis.outcome(dossier.run, rubrics[entry.rubric], submitted):
            trail.add(replace(envelope, type=data.type, data=data))
        statistics.add(trail, entry.basis.reviewed)
        before, after = ((score.final, score.passed) if score else (None, None) for score in (old.score, trail.score))
        changed, flipped = changed + (before[0] != after[0]), flipped + (before[1] != after[1])
    return DryRescore(
        **vars(Counts.of(statistics.outcomes, 0)),
        rescores=rescore.items.run.name,
        by_model=counts_by_model(statistics.outcomes, Counter()),
        changed=changed,
        flipped=flipped,
        overrides_left_behind=rescore.overridden,
    )
