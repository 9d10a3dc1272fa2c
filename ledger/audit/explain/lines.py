"""Each criterion, deduction, cap and attempt of one item, with the words that go with its numbers."""

from fractions import Fraction
from functools import cached_property

from ledger.audit.explain.model import Attempt, CapLine, CriterionLine, DeductionLine, Step
from ledger.audit.explain.wording import shown
from ledger.events.dossier import Dossier
from ledger.events.results import read_response
from ledger.events.trail import Call
from ledger.reading.records import Record
from ledger.reading.result import number
from ledger_scoring.exact import ZERO
from ledger_scoring.read import CheckResults, run_checks
from ledger_scoring.reply import Rejection, Reply
from ledger_scoring.terms import CapTerms, CriterionTerms

_RULINGS = {
    "quote_not_found": "dropped: the quote is not in the text, character for character",
    "duplicate": "dropped: the quote is marked more often than it occurs",
    "unknown_category": "dropped: the rubric has no such category or severity",
}


class Lines:
    """Numbers come from the events. Words come from the attachments, and are left out once those are erased."""

    def __init__(self, dossier: Dossier, record: Record) -> None:
        self._dossier, self._record, self._terms = dossier, record, dossier.rubric.terms
        calls = dossier.judging.trail.calls
        self._readings = [self._read(call) for call in calls]
        self.reply = next((reading for reading in self._readings if isinstance(reading, Reply)), None)

    def _read(self, call: Call) -> Reply | Rejection | None:
        judging, view = self._dossier.judging, self._dossier.rubric.judge_view
        if call.response and call.validation and view:
            text = judging.replies.get(call.response.seq)
            checksum = judging.rubric.registered.checksum
            return read_response(view, checksum, call.response.data, text) if text else None
        return None

    @cached_property
    def _checks(self) -> CheckResults:
        rubric, item = self._dossier.rubric.text, self._dossier.item
        return run_checks(rubric, item) if rubric and item and self._dossier.trail.checks else CheckResults({}, {})

    def criteria(self) -> list[CriterionLine]:
        """For an item with no score, only the checks that could not be evaluated."""
        trail = self._dossier.trail
        if trail.score:
            raw = dict(trail.score.criteria)
        else:
            raw = {name: share for name, share in (trail.checks.data.criteria if trail.checks else ()) if share is None}
        counted = sum((entry.weight for entry in self._terms.criteria if raw.get(entry.id) is not None), ZERO)
        return [self._criterion(entry, raw[entry.id], counted) for entry in self._terms.criteria if entry.id in raw]

    def _criterion(self, terms: CriterionTerms, raw: Fraction | None, counted: Fraction) -> CriterionLine:
        rubric = self._dossier.rubric.text
        entry = next((entry for entry in rubric.criteria if entry.id == terms.id), None) if rubric else None
        levels = entry.levels or {} if entry else {}
        by_level = terms.judged and (bool(levels) or (terms.low, terms.high) != (0, 100))
        reasons = [levels[int(raw)]] if raw is not None and raw in levels and self.reply else []
        if self.reply and terms.id in self.reply.criteria:
            reasons.append(f"Judge: {self.reply.criteria[terms.id].reason}")
        if terms.id in self._checks.criteria:
            reasons += self._checks.criteria[terms.id].notes
        if raw is None:
            given, weight = "not evaluable", ZERO
        else:
            judged = f"{'level ' if by_level else ''}{raw} of {terms.high}"
            given, weight = judged if terms.judged else f"check: {shown(100 * raw)}%", 100 * terms.weight / counted
        return CriterionLine(
            id=terms.id,
            description=entry.description if entry else None,
            kind="level" if by_level else "judged" if terms.judged else "check",
            given=given,
            weight=number(weight),
            points=None if raw is None else number(weight * raw / terms.high),
            critical=terms.critical,
            critical_failed=terms.id in self._record.critical_failed,
            reasons=reasons,
        )

    def deductions(self) -> list[DeductionLine]:
        lines = []
        for index, (deduction, gate) in enumerate(
            zip(self._record.deductions, self._dossier.trail.gates, strict=False)
        ):
            claim = self.reply.deductions[index] if self.reply else None
            found = f"verified in the {deduction.source}, at {deduction.start} to {deduction.end}"
            words = claim._asdict() if claim else {"quote": None, "reason": None}
            lines.append(
                DeductionLine(**vars(deduction) | words, ruling=_RULINGS.get(deduction.verdict, found), seq=gate.seq)
            )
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
                return "the judge found this fault"
            case "truncated":
                said = "the item is marked as" if self._dossier.trail.submitted.data.truncated else "the judge found it"
                return f"{said} cut off"
            case "review_unavailable":
                return "the judge gave no valid reply"
            case "missing":
                return f"the item has no {cap.of}"
            case "unevaluable":
                return f"the check of {cap.of} could not be evaluated"
            case "unless":
                notes = self._checks.caps[cap.id].notes if cap.id in self._checks.caps else ()
                return f"its check failed{': ' if notes else ''}{'; '.join(notes)}"

    def steps(self) -> list[Step]:
        if (score := self._dossier.trail.score) is None:
            return []
        value = score.weighted
        label = "Weighted criteria" if score.criteria else "Base"
        steps = [Step(kind="weighted", label=label, before=0, after=number(value))]
        most = {entry.id: entry.max for entry in self._terms.deductions}
        for category, cost in score.categories:
            label = f"Deduct {shown(cost)} for {category}{', its maximum' if cost == most[category] else ''}"
            before, value = value, max(ZERO, value - cost)
            steps.append(Step(kind="deduction", label=label, before=number(before), after=number(value)))
        if score.applied_cap:
            label = f"Cap {score.applied_cap}"
            steps.append(Step(kind="cap", label=label, before=number(value), after=number(score.capped)))
        label = "Final score" if score.final == score.capped else "Final score, rounded half up"
        return [*steps, Step(kind="final", label=label, before=number(score.capped), after=number(score.final))]

    def attempts(self) -> list[Attempt]:
        attempts = []
        for call, reading in zip(self._dossier.judging.trail.calls, self._readings, strict=True):
            text = self._dossier.judging.replies.get(call.response.seq) if call.response else None
            last = call.validation or call.response
            result = last.data.result if last else "unanswered"
            attempts.append(
                Attempt(
                    attempt=call.request.data.attempt,
                    events=[event.seq for event in (call.request, call.response, call.validation) if event],
                    result=result if isinstance(result, str) else "valid",
                    detail=reading.detail if isinstance(reading, Rejection) else text.error if text else None,
                    reply=text.reply if text else None,
                )
            )
        return attempts
