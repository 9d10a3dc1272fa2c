"""Which approval a planned run cites, or why it cites none. `ledger.core.approval` holds it to that."""

from collections.abc import Mapping
from typing import NamedTuple

from ledger.core.approval import newest_approval
from ledger.core.dossier import Run, judge_checksum
from ledger.core.events.approvals import BenchmarkApproved
from ledger.core.events.runs import PolicyRegistered, RubricRegistered
from ledger.reading.approvals import benchmark_name
from ledger.reading.proved import ProvedLog
from ledger.runs.plan import Plan, PlannedRubric


class ApprovalMatch(NamedTuple):
    approval: int | None
    message: str | None
    """What to tell the user. None if they gave no benchmark, or the ledger has no approval at all."""


def match_approval(
    log: ProvedLog, plan: Plan, rubrics: Mapping[str, PlannedRubric], existing: Run | None = None
) -> ApprovalMatch:
    """Return the approval that the plan's run cites. One that exists already keeps what it was opened with."""
    if plan.benchmark is None or not any(log.find(BenchmarkApproved)):
        return ApprovalMatch(None, None)
    name, newest = benchmark_name(plan.benchmark), newest_approval(log, plan.benchmark, log.size)
    if newest is None:
        return ApprovalMatch(None, f"This run is not approved: {name} has no approval.")
    cited = existing.opened.data.approval if existing else newest.seq
    if existing and cited is not None:
        return ApprovalMatch(cited, f"Run {existing.name} cites approval {cited} of {name}.")
    problem = _mismatch(log, newest.data, plan, rubrics)
    if existing and not problem:
        problem = f"it is run {existing.name}, which was opened without that approval. A new --name makes another"
    if problem:
        return ApprovalMatch(None, f"This run is not under approval {newest.seq} of {name}: {problem}.")
    return ApprovalMatch(cited, f"This run cites approval {cited} of {name}, by {newest.actor}.")


def _mismatch(
    log: ProvedLog, approved: BenchmarkApproved, plan: Plan, rubrics: Mapping[str, PlannedRubric]
) -> str | None:
    if plan.rescores is not None:
        return "it is a re-score, so its items' scores were seen before"
    if plan.reuses_replies:
        return "it reuses replies that were seen before"
    if plan.count is None:
        return "its items arrive one by one"
    if plan.engine != approved.engine:
        return f"engine {approved.engine} is approved, and it has engine {plan.engine}"
    for rubric in rubrics.values():
        if rubric.registered.inline:
            return f"rubric {rubric.as_stored().name} came inside an item. Give the approved one with --rubric"
    registered = [log.event(seq, RubricRegistered).data for seq in approved.rubrics]
    if {each.checksum for each in registered} != {each.registered.checksum for each in rubrics.values()}:
        names = ", ".join(each.name for each in registered[:10])
        return f"its rubrics are not exactly the approved ones ({names})"
    policies = [log.event(seq, PolicyRegistered).data for seq in approved.policies]
    if judge_checksum([policy.checksum for policy in policies]) != plan.policy_checksum:
        names = ", ".join(policy.id for policy in policies)
        return f"its judge or panel is not the approved one ({names}), or has another endpoint or other parameters"
    return None
