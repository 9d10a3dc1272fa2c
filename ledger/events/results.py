"""The engine's results as events. Scoring writes what these functions give; verify and replay compare with it."""

from collections.abc import Iterable
from fractions import Fraction
from hashlib import sha256

from ledger.events.attachments import ReplyText
from ledger.events.base import Data
from ledger.events.dossier import Dossier, Run, StoredRubric
from ledger.events.governance import ScoreOverridden
from ledger.events.items import (
    Assessed,
    ChecksEvaluated,
    DeductionProposed,
    Evidence,
    GateDecided,
    ItemSubmitted,
    JudgeResponded,
    ReplyValidated,
    ScoreFinalized,
    ScoreWithheld,
)
from ledger.events.runs import RubricRegistered
from ledger.events.trail import Reviewed, Trail
from ledger.log.canonical import canonical
from ledger_scoring.findings import Facts, Findings, Shares
from ledger_scoring.item import Item
from ledger_scoring.judge_view import JudgeView
from ledger_scoring.read import read_review, run_checks
from ledger_scoring.reply import Rejection, Reply, read_reply
from ledger_scoring.rubric import Rubric
from ledger_scoring.tally import Withheld, tally

_PASS_GATE = {
    True: GateDecided(gate="pass", verdict="passed", of=None),
    False: GateDecided(gate="pass", verdict="failed", of=None),
}


def registration(rubric: Rubric, *, inline: bool) -> RubricRegistered:
    return RubricRegistered(
        id=rubric.id,
        version=rubric.version,
        checksum=rubric.checksum,
        judge_view=rubric.judge_view.checksum if rubric.judge_view else None,
        inline=inline,
        terms=rubric.terms,
    )


def run_lineage(engine: str, policy: str | None, rubrics: Iterable[str]) -> str:
    return sha256(canonical({"engine": engine, "policy": policy, "rubrics": sorted(set(rubrics))})).hexdigest()


def facts_of(submitted: ItemSubmitted) -> Facts:
    return Facts(submitted.generation_failed, submitted.empty, submitted.truncated, submitted.missing)


def read_response(view: JudgeView, checksum: str, response: JudgeResponded, text: ReplyText) -> Reply | Rejection:
    """`checksum` is that of the rubric under which the reply first came, since a pin is checked only then."""
    finish = response.result if response.result in ("length", "refusal") else "stop"
    return read_reply(view, text.reply, finish, other_rubric=text.rubric_checksum not in (None, checksum))


def validation_events(view: JudgeView, item: Item, seq: int, reply: Reply | Rejection) -> list[Data]:
    """`reply.validated` for the response at `seq`, then each `deduction.proposed`."""
    if isinstance(reply, Rejection):
        return [ReplyValidated(reply=seq, result=reply.code)]
    review = read_review(view, item, reply)
    assessed = Assessed(
        scores=tuple(sorted(review.scores.items())),
        error_rules=review.error_rules,
        deductions=len(review.proposals),
        disposition=review.disposition,
        truncation_detected=review.truncation_detected,
    )
    proposed = (DeductionProposed(**proposal._asdict()) for proposal in review.proposals)
    return [ReplyValidated(reply=seq, result=assessed), *proposed]


def needs_checks(rubric: StoredRubric, submitted: ItemSubmitted) -> bool:
    return rubric.terms.has_checks and submitted.has_response


def needs_review(rubric: StoredRubric, submitted: ItemSubmitted) -> bool:
    return rubric.terms.needs_judge and submitted.has_response


def checks_event(rubric: Rubric, item: Item) -> ChecksEvaluated:
    shares = run_checks(rubric, item).shares
    return ChecksEvaluated(criteria=tuple(shares.criteria.items()), caps=tuple(shares.caps.items()))


def may_give_up(dossier: Dossier) -> bool:
    """Whether an item may go on to its outcome with no valid reply."""
    trail, run = dossier.judging.trail, dossier.judging.run
    return run.policy is not None and (run.recorded or trail.too_long or trail.attempts >= run.policy.attempts)


def outcome_events(
    run: Run, rubric: StoredRubric, submitted: ItemSubmitted, checks: ChecksEvaluated | None, reviewed: Reviewed | None
) -> list[Data]:
    """Each `gate.decided`, then the outcome. They follow from earlier events alone, with no text."""
    shares = Shares(dict(checks.criteria), dict(checks.caps)) if checks else None
    score = tally(rubric.terms, Findings(facts_of(submitted), shares, reviewed.review if reviewed else None))
    if isinstance(score, Withheld):
        return [ScoreWithheld(reason=score.reason)]

    events: list[Data] = [
        GateDecided(gate="evidence", verdict=verdict, of=Evidence(deduction=index, points=points, span=span))
        for index, (verdict, points, span) in enumerate(score.rulings)
    ]
    for criterion in rubric.terms.criteria:
        if criterion.critical:
            failed = criterion.id in score.critical_failed
            events.append(GateDecided(gate="critical", verdict="failed" if failed else "passed", of=criterion.id))
    finalized = ScoreFinalized(
        reply=reviewed.reply if reviewed else None,
        criteria=tuple(score.criteria.items()),
        weighted=score.weighted,
        categories=tuple(score.categories.items()),
        deducted=score.deducted,
        caps=score.caps,
        applied_cap=score.applied_cap,
        capped=score.capped,
        final=score.final,
        critical_failed=score.critical_failed,
        passed=score.passed,
        band=score.band,
        unreviewed=score.unreviewed,
        lineage=rubric.lineage(run),
    )
    return [*events, _PASS_GATE[score.passed], finalized]


def override_event(rubric: StoredRubric, trail: Trail, final: Fraction, *, clears_critical: bool) -> ScoreOverridden:
    """A person gives the score. Whether it passes is still the rubric's to say."""
    critical = trail.score is not None and bool(trail.score.critical_failed)
    passed = final >= rubric.terms.pass_threshold and (clears_critical or not critical)
    return ScoreOverridden(final=final, passed=passed, clears_critical=clears_critical and critical)
