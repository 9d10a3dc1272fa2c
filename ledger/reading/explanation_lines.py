"""The parts of an explanation: each criterion, deduction, cap and step, and the outcome's causes as sentences."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import Reason
from ledger.core.events.items import ScoreFinalized
from ledger.reading.conversation import conversation_parts
from ledger.reading.overrides import EarlierOverride
from ledger.reading.records import ActiveCap, DeductionRecord, PanelRecord, Record, signature_note
from ledger.reading.replies import Attempt, JudgeReplies
from ledger.result import Number, Result, number, number_or_none
from ledger_scoring.common.exact import ZERO, round_half_up, write_exact
from ledger_scoring.common.results import CheckResults, Reply
from ledger_scoring.common.terms import CapTerms, CriterionTerms, Terms


class CriterionLine(Result):
    id: str
    description: str | None
    kind: Literal["judged", "level", "check"]
    given: str = Field(description="The raw score in words, such as `level 1 of 2` or `not met`.")
    met: bool | None = Field(description="Null unless it is in a checklist, and could be evaluated.")
    worth: Number | None = Field(description="In a checklist, its points. A penalty's are negative.")
    tags: list[str]
    weight: Number = Field(description="In percent, among the criteria that count. A penalty's is negative.")
    points: Number | None = Field(description="What it adds to the weighted score; null if it was left out.")
    critical: bool
    critical_failed: bool
    reasons: list[str] = Field(description="The level's meaning and the judge's reason, or what the check found.")


class DeductionLine(DeductionRecord):
    quote: str | None
    reason: str | None
    ruling: str = Field(description="What the quote check decided, and why.")
    seq: int | None = Field(description="Its `gate.decided` event. Null among a member's own findings.")
    member: str | None = Field(None, description="In a panel, the run of the member that it is from.")


class CategoryOverMaximum(Result):
    category: str
    points: Number = Field(description="The sum of its verified deductions.")
    maximum: Number = Field(description="What they cost instead.")
    excess: Number


class DeductionTotal(Result):
    """How a list of deductions adds up."""

    over_maximum: list[CategoryOverMaximum]
    cost: Number


class CapLine(ActiveCap):
    why: str = Field(description="What made it active.")
    applied: bool


class Step(Result):
    """One step from the weighted score to the final one."""

    kind: Literal["weighted", "floor", "deduction", "cap", "final"]
    label: str
    before: Number
    after: Number


_RULINGS = {
    "quote_not_found": "dropped: the quote is not in the text",
    "duplicate": "dropped: the quote is marked more often than it occurs",
    "unknown_category": "dropped: the rubric has no such category or severity",
}


class ExplanationLines:
    """Numbers come from the events. Words come from the attachments, and are left out once those are erased."""

    def __init__(self, dossier: Dossier, record: Record) -> None:
        self._dossier, self._record, self._terms = dossier, record, dossier.rubric.terms
        self.judges = [JudgeReplies(each) for each in dossier.by_judge()]
        self.reply = None if dossier.panel else self.judges[0].valid

    @cached_property
    def _checks(self) -> CheckResults:
        rubric, item = self._dossier.rubric.text, self._dossier.item
        if rubric and item and self._dossier.trail.checks:
            return self._dossier.run.engine.run_checks(rubric, item)
        return CheckResults({}, {})

    def criteria(self) -> list[CriterionLine]:
        """For an item with no score, only the checks that could not be evaluated."""
        trail = self._dossier.trail
        if trail.score:
            raw = dict(trail.score.criteria)
        else:
            raw = {name: share for name, share in (trail.checks.data.criteria if trail.checks else ()) if share is None}
        counting = [entry for entry in self._terms.criteria if raw.get(entry.id) is not None and not entry.is_penalty]
        counted = sum((entry.points or entry.weight for entry in counting), ZERO)
        return [self._criterion(entry, raw[entry.id], counted) for entry in self._terms.criteria if entry.id in raw]

    def _criterion(self, terms: CriterionTerms, raw: Fraction | None, counted: Fraction) -> CriterionLine:
        rubric = self._dossier.rubric.text
        entry = next((entry for entry in rubric.criteria if entry.id == terms.id), None) if rubric else None
        levels = entry.levels if entry and entry.levels else {}
        kind: Literal["judged", "level", "check"] = "judged" if terms.judged else "check"
        if self._has_levels(terms):
            kind = "level"
        judge_reason = self._judge_reason(terms.id, raw)
        reasons = [levels[int(raw)]] if raw is not None and raw in levels and judge_reason else []
        if judge_reason:
            reasons.append(judge_reason)
        if terms.id in self._checks.criteria:
            reasons += self._checks.criteria[terms.id].notes
        weight = ZERO if raw is None else 100 * (terms.points or terms.weight) / counted
        return CriterionLine(
            id=terms.id,
            description=entry.description if entry else None,
            kind=kind,
            given=self.in_words(terms, raw),
            met=raw == 1 if terms.points and raw is not None else None,
            worth=number_or_none(terms.points),
            tags=list(terms.tags),
            weight=number(weight),
            points=None if raw is None else number(weight * raw / terms.high),
            critical=terms.critical,
            critical_failed=terms.id in self._record.critical_failed,
            reasons=reasons,
        )

    def _has_levels(self, terms: CriterionTerms) -> bool:
        if not terms.judged or terms.points:
            return False
        rubric = self._dossier.rubric.text
        described = rubric is not None and any(entry.levels for entry in rubric.criteria if entry.id == terms.id)
        return described or (terms.low, terms.high) != (0, 100)

    def in_words(self, terms: CriterionTerms, raw: Fraction | int | None) -> str:
        """Return a criterion's raw score in words."""
        if raw is None:
            return "not evaluable"
        if terms.points:
            return "met" if raw == 1 else "not met"
        if not terms.judged:
            return f"check: {shown(100 * raw)}%"
        return f"{'level ' if self._has_levels(terms) else ''}{raw} of {terms.high}"

    def _judge_reason(self, criterion: str, raw: Fraction | None) -> str | None:
        """Return the judge's reason. In a panel it is that of the first member who gave the score that counts."""
        for judge in self.judges:
            given = judge.valid.criteria.get(criterion) if judge.valid else None
            if given and given.score == raw:
                who = judge.dossier.judging.run.name if self._dossier.panel else "Judge"
                return f"{who}: {given.reason}"
        return None

    def deductions(self) -> list[DeductionLine]:
        panel, combined, lines = self._dossier.panel, self._dossier.combined, []
        for place, deduction in enumerate(self._record.deductions):
            member, index = combined.review.sources[place] if combined else (0, place)
            line = deduction_line(deduction, self.judges[member].valid, index)
            seq, run = self._dossier.trail.gates[place].seq, panel[member].run.name if panel else None
            lines.append(line.model_copy(update={"seq": seq, "member": run}))
        return lines

    def caps(self) -> list[CapLine]:
        terms = {cap.id: cap for cap in self._terms.caps}
        return [
            CapLine(**vars(cap), why=self._why_active(terms[cap.id]), applied=cap.id == self._record.applied_cap)
            for cap in self._record.caps
        ]

    def _why_active(self, cap: CapTerms) -> str:
        match cap.when:
            case "error_rule":
                return self._who_found(cap)
            case "truncated":
                if self._dossier.trail.submitted.data.truncated:
                    return "the item is marked as cut off"
                return f"{'at least half of the panel' if self._dossier.panel else 'the judge'} found it cut off"
            case "review_unavailable":
                return f"{'a member of the panel' if self._dossier.panel else 'the judge'} gave no valid reply"
            case "missing":
                return f"the item has no {cap.of}"
            case "unevaluable":
                return f"the check of {cap.of} could not be evaluated"
            case "quote_dropped":
                return "a deduction's quote was not found in the text"
            case "unless":
                notes = self._checks.caps[cap.id].notes if cap.id in self._checks.caps else ()
                return f"its check failed{': ' if notes else ''}{'; '.join(notes)}"

    def _who_found(self, rule: CapTerms) -> str:
        if self._dossier.combined is None:
            return "the judge found this fault"
        members = self._dossier.combined.review.members
        naming = sum(rule.id in member.error_rules for member in members)
        found = f"{naming} of {len(members)} members found this fault"
        if rule.confidence and naming < len(members):
            return f"{found} (had all found it, the cap would be {shown(rule.cap)})"
        return found

    def steps(self) -> list[Step]:
        score = self._dossier.trail.score
        if score is None:
            return []
        value = score.weighted
        label = "Weighted criteria" if score.criteria else "Base"
        steps = [Step(kind="weighted", label=label, before=0, after=number(value))]
        if value < 0:
            steps.append(Step(kind="floor", label="A score is never below 0", before=number(value), after=0))
            value = ZERO
        most = {entry.id: entry.max for entry in self._terms.deductions}
        for category, cost in score.categories:
            label = f"Deduct {shown(cost)} for {category}{', its maximum' if cost == most[category] else ''}"
            before, value = value, max(ZERO, value - cost)
            steps.append(Step(kind="deduction", label=label, before=number(before), after=number(value)))
        if score.applied_cap:
            label = f"Cap {score.applied_cap}"
            steps.append(Step(kind="cap", label=label, before=number(value), after=number(score.capped)))
        label = "The engine's score" if self._record.override else "Final score"
        if score.final != score.capped:
            label += ", rounded half up"
        return [*steps, Step(kind="final", label=label, before=number(score.capped), after=number(score.final))]


def deduction_line(deduction: DeductionRecord, reply: Reply | None, index: int) -> DeductionLine:
    """Add the judge's words to a deduction, which has this index in the reply."""
    quoted = reply.deductions[index] if reply else None
    words = quoted._asdict() if quoted else {"quote": None, "reason": None}
    return DeductionLine(**vars(deduction) | words, ruling=_ruling(deduction), seq=None)


def deduction_total(deductions: Sequence[DeductionRecord], terms: Terms) -> DeductionTotal:
    """Add deductions up, with each category held to its maximum."""
    over_maximum, cost = [], ZERO
    for category in terms.deductions:
        points = sum((Fraction(str(each.points)) for each in deductions if each.category == category.id), ZERO)
        cost += min(points, category.max)
        if points > category.max:
            over_maximum.append(
                CategoryOverMaximum(
                    category=category.id,
                    points=number(points),
                    maximum=number(category.max),
                    excess=number(points - category.max),
                )
            )
    return DeductionTotal(over_maximum=over_maximum, cost=number(cost))


def _ruling(deduction: DeductionRecord) -> str:
    if deduction.verdict != "verified":
        return _RULINGS[deduction.verdict]
    place = f"the {deduction.source}" if deduction.message is None else f"message {deduction.message + 1}"
    folded = ", apart from white space or typography" if deduction.match == "folded" else ""
    return f"verified in {place}, at {deduction.start} to {deduction.end}{folded}"


def shown(value: Fraction | float) -> str:
    """With at most three decimals, as many as a final score can have."""
    return write_exact(round_half_up(Fraction(str(value)), 3))


def verdict_line(record: Record, threshold: Fraction, *, abandoned: bool) -> str:
    """Say which outcome stands, and then what it took the place of and what may yet change it."""
    if record.status == "pending":
        outcome = "No score: the run was abandoned" if abandoned else "No score yet: pending"
    elif record.effective_final is None:
        outcome = "No score"
    else:
        verdict = _passed(record.effective_passed)
        outcome = f"Score {record.effective_final} of 100, {verdict} (pass mark {shown(threshold)})"
    sentences = [f"{outcome}."]
    if record.override:
        sentences.append(f"Overridden by {record.override.actor}; the engine gave {record.engine_outcome}.")
        critical = ", ".join(record.critical_failed)
        if record.critical_set_aside:
            sentences.append(f"The override sets aside the critical failure on {critical}.")
        elif critical and Fraction(str(record.override.final)) >= threshold:
            sentences.append(f"The critical failure on {critical} still stands.")
    if record.awaiting:
        sentences.append(record.awaiting.summary)
    if record.override_left_behind:
        earlier = record.override_left_behind
        sentences.append(f"An override to {earlier.final} in run {earlier.run} was left behind.")
    return " ".join(sentences)


def earlier_override(earlier: EarlierOverride, why_dropped: Reason | None) -> str:
    """Say what a person decided on this item in an earlier run, and what has become of that decision."""
    given = earlier.event.data
    note = signature_note(earlier.item.signers.get(earlier.event.seq, []))
    made = (
        f"In run {earlier.run.name}, {earlier.event.actor} overrode this item's score to {shown(given.final)} "
        f"({_passed(given.passed)}, event {earlier.event.seq}; {note})."
    )
    if earlier.dropped is None:
        return f"{made} No gate passes this run until that override is carried over or dropped."
    reason = f': "{why_dropped.reason}"' if why_dropped else "."
    return f"{made} {earlier.dropped.actor} dropped that override (event {earlier.dropped.seq}){reason}"


def _passed(passed: bool | None) -> str:
    return "passed" if passed else "failed"


def why_this_score(dossier: Dossier, score: ScoreFinalized, record: Record, caps: list[CapLine]) -> list[str]:
    if dossier.trail.submitted.data.empty:
        return ["The response is empty, so every criterion is 0. No judge was asked."]
    start = "The criteria add up to" if score.criteria else "With no criteria, the score starts at"
    sentences = [f"{start} {shown(score.weighted)}."]
    terms = {criterion.id: criterion for criterion in dossier.rubric.terms.criteria}
    checklist = [(terms[name].points or ZERO, raw) for name, raw in score.criteria if raw is not None]
    possible = sum((points for points, _ in checklist if points > 0), ZERO)
    if possible:
        earned = sum((points for points, raw in checklist if raw), ZERO)
        sentences = [
            f"The criteria that are met give {shown(earned)} of {shown(possible)} points: {shown(score.weighted)}%."
        ]
    if score.weighted < 0:
        sentences.append("A score is never below 0.")
    left_out = [name for name, raw in score.criteria if raw is None]
    if left_out:
        sentences.append(f"That leaves out {', '.join(left_out)}, which could not be evaluated.")

    verified = sum(deduction.verdict == "verified" for deduction in record.deductions)
    if verified:
        left = shown(max(score.weighted - score.deducted, Fraction(0)))
        faults = "One quoted fault takes" if verified == 1 else f"{verified} quoted faults take"
        sentences.append(f"{faults} off {shown(score.deducted)}, which leaves {left}.")
    for over in deduction_total(record.deductions, dossier.rubric.terms).over_maximum:
        sentences.append(
            f"The deductions for {over.category} come to {shown(over.points)}, "
            f"but the rubric takes off at most {shown(over.maximum)} for it."
        )
    dropped = len(record.deductions) - verified
    if dropped:
        sentences.append(f"The quote check dropped {dropped} of the judge's deductions, at no cost to the score.")
    if score.passed_on_dropped:
        sentences.append("The item would have failed had the dropped quotes counted.")

    for cap in caps:
        if cap.applied:
            label = f' ("{cap.description.rstrip(".")}")' if cap.description else ""
            sentences.append(f"The cap {cap.id}{label} limits the score to {cap.cap}, because {cap.why}.")
    if score.final != score.capped:
        sentences.append(f"{shown(score.capped)} rounds to {shown(score.final)}.")
    fails = "the engine fails the item" if record.override else "the item fails"
    for name in score.critical_failed:
        sentences.append(f"The critical {_at_its_worst(terms[name])}, so {fails} whatever its score.")
    if record.panel:
        sentences += _panel_verdicts(record.panel, score, dossier.rubric.terms.pass_threshold)
    return sentences


def _at_its_worst(criterion: CriterionTerms) -> str:
    if criterion.is_penalty:
        return f"penalty {criterion.id} is met"
    return f"criterion {criterion.id} is {'not met' if criterion.points else 'at its lowest'}"


def _panel_verdicts(panel: PanelRecord, score: ScoreFinalized, threshold: Fraction) -> list[str]:
    failing = f"{sum(member.passed is False for member in panel.members)} of the panel's {len(panel.members)} members"
    if not score.passed and score.final >= threshold and not score.critical_failed:
        return [f"The score reaches the pass mark, but {failing} fail the item, so the panel fails it too."]
    return [f"The verdict is split: {failing} would fail the item."] if panel.split else []


def why_no_score(record: Record, dossier: Dossier, attempts: list[Attempt], checks: list[CriterionLine]) -> list[str]:
    match record.withheld:
        case None:
            last = f" The last request ended as {attempts[-1].result}." if attempts else ""
            return [f"The run has not finished this item.{last} The run's own command resumes it."]
        case "generation_failed":
            error = dossier.text.generation_error if dossier.text else None
            cause = f"The system under test gave no response{f' ({error})' if error else ''}."
        case "erased":
            cause = "Its text was erased before it could be scored by this rubric and judge."
        case "unseen_media":
            parts = [part for part in conversation_parts(dossier) if part.kind == "media"]
            places = ", ".join(f"{part.text} in message {part.message + 1}" for part in parts[:5])
            cause = (
                f"It holds an image, audio or a file, which the judge cannot be shown{f': {places}' if parts else ''}."
            )
        case "unevaluable":
            found = "; ".join(f"{line.id}: {', '.join(line.reasons) or line.given}" for line in checks)
            cause = (
                f"A check could not be evaluated ({found}). The rubric can do without a criterion only if it has "
                "an `unevaluable` cap for it, and the criterion is neither critical nor the only one."
            )
        case _ if dossier.panel:
            silent = ", ".join(member.run.name for member in dossier.panel if not member.trail.reviewed)
            cause = f"A panel needs a valid reply from every member, and has none from {silent}."
        case _ if dossier.judging.trail.too_long:
            cause = "The item is too long for the judge's model."
        case _:
            rejected = ", ".join(record.rejections)
            cause = (
                f"Every reply of the judge was rejected ({rejected})." if rejected else "No reply was recorded for it."
            )
    return [cause, "An item without a score is not a 0, and is in no mean."]
