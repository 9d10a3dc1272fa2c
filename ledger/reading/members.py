"""A panel's members in an explanation: what each found and why, and where they disagree."""

from collections import defaultdict
from collections.abc import Iterator

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.reading.explanation_lines import (
    DeductionLine,
    DeductionTotal,
    ExplanationLines,
    deduction_line,
    deduction_total,
    shown,
)
from ledger.reading.records import MemberVerdict, PanelRecord, deduction_records
from ledger.reading.replies import Attempt, JudgeReplies
from ledger.result import Result
from ledger_scoring.common.exact import ZERO
from ledger_scoring.common.results import Review
from ledger_scoring.common.tally import category_costs, decide_deductions
from ledger_scoring.common.terms import Terms


class MemberCriterion(Result):
    id: str
    given: str = Field(description="The member's score in words.")
    reason: str | None


class MemberLine(MemberVerdict):
    """One member's own findings. It has none without a valid reply, and no words once the item is erased."""

    judge: str | None
    recorded: bool = Field(description="Whether its replies came from a file.")
    answered_by: str | None
    criteria: list[MemberCriterion]
    error_rules: list[str]
    deduction_lines: list[DeductionLine]
    deduction_total: DeductionTotal
    judge_explanation: str | None
    attempts: list[Attempt]


class Disagreement(Result):
    about: str = Field(description="Such as `criterion correct`.")
    findings: dict[str, list[str]] = Field(description="Each finding in words, with the members that made it.")


def member_lines(lines: ExplanationLines, panel: PanelRecord) -> list[MemberLine]:
    return [_member(lines, judge, verdict) for judge, verdict in zip(lines.judges, panel.members, strict=True)]


def _member(lines: ExplanationLines, judge: JudgeReplies, verdict: MemberVerdict) -> MemberLine:
    dossier, reply = judge.dossier, judge.valid
    terms, run = dossier.rubric.terms, dossier.judging.run
    review = dossier.reviewed.review if dossier.reviewed else None
    located = review.deductions if review else ()
    deductions = deduction_records(dossier, list(zip(located, decide_deductions(terms, located), strict=True)))
    criteria = [
        MemberCriterion(
            id=criterion.id,
            given=lines.in_words(criterion, review.scores[criterion.id]),
            reason=reply.criteria[criterion.id].reason if reply else None,
        )
        for criterion in terms.criteria
        if review and criterion.judged
    ]
    return MemberLine(
        **vars(verdict),
        judge=run.policy.id if run.policy else None,
        recorded=run.recorded,
        answered_by=dossier.judging.trail.answered_by,
        criteria=criteria,
        error_rules=list(review.error_rules) if review else [],
        deduction_lines=[deduction_line(deduction, reply, index) for index, deduction in enumerate(deductions)],
        deduction_total=deduction_total(deductions, terms),
        judge_explanation=reply.explanation if reply else None,
        attempts=judge.attempts,
    )


def disagreements(dossier: Dossier, members: list[MemberLine]) -> list[Disagreement]:
    """Return each finding on which the members that gave a valid reply differ."""
    findings: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for judging, member in zip(dossier.panel, members, strict=True):
        if judging.trail.reviewed:
            for about, finding in _findings(dossier.rubric.terms, judging.trail.reviewed.review, member):
                findings[about][finding].append(member.run)
    return [Disagreement(about=about, findings=dict(found)) for about, found in findings.items() if len(found) > 1]


def _findings(terms: Terms, review: Review, member: MemberLine) -> Iterator[tuple[str, str]]:
    if member.passed is not None:
        yield "verdict", "passed" if member.passed else "failed"
    for criterion in member.criteria:
        yield f"criterion {criterion.id}", criterion.given
    for cap in terms.caps:
        if cap.when == "error_rule":
            yield f"error rule {cap.id}", "found" if cap.id in review.error_rules else "not found"
    costs = category_costs(terms, review.deductions, decide_deductions(terms, review.deductions))
    for category in terms.deductions:
        yield f"deductions for {category.id}", f"{shown(costs.get(category.id, ZERO))} off"
    yield "truncation", "cut off" if review.truncation_detected else "not cut off"
