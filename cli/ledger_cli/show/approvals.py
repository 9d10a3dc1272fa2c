"""Approvals, and the register of decisions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ledger_cli.terminal import counted, figure, line, table, verdict

if TYPE_CHECKING:
    from ledger.quality.approving import Approved
    from ledger.quality.gate.approved import ApprovalStatus
    from ledger.reading.approvals import Approval
    from ledger.reading.register import Decision

SELF_REPORTED = "A name with no signature is self-reported: nothing checks it."


def approved(result: Approved) -> None:
    line(f"Approval {result.approval} of {result.benchmark}, {_by(result)}", bold=True)
    rows = {
        "rubric": ", ".join(result.rubrics),
        "judge": ", ".join(result.judges) or "not needed",
        "engine": result.engine,
        "conditions": result.options,
    }
    table(None, rows.items(), indent=2)
    if not result.signed_by:
        line("The ledger has no roster, so `gate --require-approved` will not accept it.", fg="yellow")


def _by(approval: Approval) -> str:
    return f"signed by {approval.actor}" if approval.signed_by else f"by {approval.actor} (self-reported)"


def status(result: ApprovalStatus) -> str:
    """Say whether a run is the first of its items under a signed approval."""
    if result.cited is None:
        return "the run cites no approval. It must be opened after one, with its --benchmark, rubric and judge"
    name = f"approval {result.cited.approval} of {result.cited.benchmark}"
    if result.state == "unsigned":
        return f"nobody on the present roster signed {name}"
    if result.state == "repeated":
        first = next(each for each in result.earlier_runs if each.counts)
        why = "had some of them before" if first.shared else "may have had them, which an erasure hides"
        return f"not the first run of these items under {name}: run {first.run} {why}"
    return f"the first run of these items under {name}, {_by(result.cited)}"


def history(result: ApprovalStatus) -> Iterator[str]:
    """Yield a sentence for each earlier submission of a run's items, and for each other approval."""
    for run in result.earlier_runs:
        erased = f"; {counted(run.erased, 'erased item')} could not be compared" if run.erased else ""
        unfinished = "" if run.closed else ", still open"
        if run.abandoned:
            unfinished = ", abandoned"
        yield f"Earlier run {run.run} ({run.opened_at[:10]}{unfinished}) has {run.shared:,} of these items{erased}."
    for other in result.other_approvals:
        yield f"Other approval {other.approval} of {other.benchmark} ({other.at[:10]}), {_by(other)}: {other.options}"


def decisions(results: Iterable[Decision]) -> None:
    listed = list(results)
    if not listed:
        line("No decision matches.")
        return
    table(("event", "date", "decision", "run", "item", "by", "signed by", "state", "reason"), map(_row, listed))
    if not all(each.signed_by for each in listed):
        line(SELF_REPORTED, fg="yellow")


def _row(decision: Decision) -> list[object]:
    what = str(decision.kind)
    if decision.final is not None:
        what += f" to {figure(decision.final)}, {verdict(decision.passed)}"
    elif decision.refers_to is not None:
        what += f" of {decision.refers_to}"
    state = "awaits a second person" if decision.state == "awaiting" else str(decision.state)
    if decision.state == "counts" and decision.open:
        state = "active" if decision.kind == "hold" else "open"
    several = "all" if decision.items is None else counted(decision.items, "item")
    if decision.subject:
        several += f" of {decision.subject}"
    where = [decision.run or "-", decision.item or several]
    who = [decision.actor, ", ".join(decision.signed_by) or "-"]
    return [decision.seq, decision.at[:10], what, *where, *who, state, decision.reason or "-"]
