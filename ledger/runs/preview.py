"""Dry runs."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ledger.core.dossier import Run
from ledger.core.events.base import Data, Event
from ledger.core.events.items import Usage
from ledger.core.statistics import Statistics
from ledger.core.trail import Trail
from ledger.judges.protocol import Request
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.reading.summary import Counts, counts_by_model
from ledger.runs.item_job import ItemJob
from ledger.runs.plan import Plan
from ledger.runs.reports import DryRescore, DryRun
from ledger.runs.rescore import Rescore
from ledger_scoring import ENGINES
from ledger_scoring.common.results import Prompt

_STAND_IN_NONCE = "0" * 32
_BYTES_PER_TOKEN = 4
_TOKENS_PER_REASON = 60
_TOKENS_PER_REPLY = 120
"""For all but the criteria: the explanation, and a deduction or so."""


def preview_calls(log: ProvedLog | None, plan: Plan, existing: Run | None) -> DryRun:
    """Count the calls that a plan needs, and estimate their tokens and cost."""
    calls, recorded_calls, usages, costs = 0, 0, [], []
    prompt: Prompt | None = None
    for index, judge in enumerate(plan.judges):
        is_recorded = judge.policy.provider == "recorded"
        input_bytes = output_tokens = 0
        for request in _requests(log, plan, existing.members[index] if existing and existing.members else existing):
            calls, prompt = calls + 1, prompt or request.prompt
            if is_recorded:
                recorded_calls += 1
                continue
            input_bytes += sum(len(text.encode(errors="replace")) for text in request.prompt)
            if judge.policy.reply_format.endswith("schema"):
                input_bytes += len(json.dumps(request.engine.reply_schema(request.view)))
            output_tokens += _TOKENS_PER_REPLY + _TOKENS_PER_REASON * len(request.view.criteria)
        usages.append(Usage(input_tokens=input_bytes // _BYTES_PER_TOKEN, output_tokens=output_tokens))
        if not is_recorded:
            costs.append(judge.policy.cost(usages[-1]))
    return DryRun(
        run=existing.name if existing else None,
        total=plan.count or 0,
        calls_needed=calls,
        recorded_calls=recorded_calls,
        estimated_input_tokens=sum(usage.input_tokens for usage in usages),
        estimated_output_tokens=sum(usage.output_tokens for usage in usages),
        estimated_cost=float(sum(filter(None, costs))) if costs and None not in costs else None,
        rubrics=sorted(rubric.as_stored().name for rubric in plan.rubrics.values()),
        system_prompt=prompt.system if prompt else None,
        user_prompt=prompt.user if prompt else None,
    )


def _requests(log: ProvedLog | None, plan: Plan, existing: Run | None) -> Iterator[Request]:
    """Yield the next request of each item that lacks a reply."""
    submitted, engine = 0, ENGINES[plan.engine]
    if log and existing:
        for dossier in RunItems(log, existing):
            submitted += 1
            if not dossier.trail.outcome:
                job = ItemJob(dossier)
                if job.needs_request:
                    yield job.request
    for entry in filter(plan.needs_call, islice(plan.entries(), submitted, None)):
        rubric = plan.rubrics[entry.rubric].text
        item = log.dossier(entry.cites.item).item if log and entry.cites else entry.item
        if item and rubric and rubric.judge_view:
            yield Request(engine.build_prompt(rubric.judge_view, item, _STAND_IN_NONCE), rubric.judge_view, engine)


def preview_rescore(rescore: Rescore) -> DryRescore:
    """Takes each item through the very steps of a real re-score, on events that are never stored."""
    rubrics = {checksum: planned.as_stored() for checksum, planned in rescore.plan.rubrics.items()}
    statistics = Statistics()
    changed = flipped = 0
    for dossier, entry in zip(rescore.items, rescore.plan.entries(), strict=True):
        assert entry.inputs  # With no judge, every outcome is known beforehand.
        old, submitted = dossier.trail, entry.submitted(0)
        envelope: Event[Data] = old.submitted
        trail = Trail(replace(envelope, data=submitted))
        for data in entry.inputs.outcome(rescore.new_run, rubrics[entry.rubric], submitted):
            trail.add(replace(envelope, type=data.type, data=data))
        statistics.add(trail, entry.inputs.reviewed)
        before, after = ((score.final, score.passed) if score else (None, None) for score in (old.score, trail.score))
        changed, flipped = changed + (before[0] != after[0]), flipped + ({before[1], after[1]} == {True, False})
    return DryRescore(
        **vars(Counts.of(statistics.outcomes, 0, statistics.flags)),
        rescores=rescore.items.run.name,
        by_model=counts_by_model(statistics, Counter()),
        changed=changed,
        flipped=flipped,
        overrides_left_behind=rescore.overridden,
    )
