"""Why an item has its score, in plain words. The terminal, the report and the viewer all show this one account.

It is given only once the score has been computed again and found to hold. Any text in it may be a user's or a judge's,
and must be shown as text.
"""

from typing import Literal

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import Reason
from ledger.core.events.governance import ContestRefused, ErasureOpened, ScoreContested, ScoreOverridden
from ledger.core.trail import Appeal, Trail
from ledger.core.verify import recompute_items
from ledger.reading.conversation import ConversationPart, conversation_parts
from ledger.reading.explanation_lines import (
    CapLine,
    CriterionLine,
    DeductionLine,
    DeductionTotal,
    ExplanationLines,
    Step,
    deduction_total,
    earlier_override,
    verdict_line,
    why_no_score,
    why_this_score,
)
from ledger.reading.members import Disagreement, MemberLine, disagreements, member_lines
from ledger.reading.other_runs import OtherScore
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record, SignedBy, signature_note
from ledger.reading.replies import Attempt
from ledger.result import Number, Result, number

Effect = Literal["counts", "awaiting", "replaced", "unauthorised"]


class AppealLine(Result):
    kind: Literal["contested", "overridden", "refused"]
    seq: int
    actor: str
    signed_by: SignedBy
    effect: Effect = Field(description="`replaced` was never confirmed before a later decision or an erasure.")
    note: str = Field(description="Its signatures and its effect, in words.")
    at: str
    reason: str | None
    final: Number | None
    passed: bool | None


class ErasureLine(Result):
    seq: int = Field(description="Its `erasure.opened` event.")
    actor: str
    signed_by: SignedBy
    at: str
    selected_by: str = Field(description="`subject`, `run`, `item`, `expiry` or `fork`.")
    exception: bool = Field(description="Whether it set the least retention period aside.")
    exception_reason: str | None
    account: list[str] = Field(description="All of this, in a few sentences.")


class EventLine(Result):
    seq: int
    type: str
    at: str
    actor: str


class Explanation(Record):
    """A record, with the path from the reply to the number."""

    verdict: str = Field(description="The outcome that stands, in one line.")
    because: list[str] = Field(description="Why, in a few sentences.")
    pass_threshold: Number
    criterion_lines: list[CriterionLine]
    deduction_lines: list[DeductionLine]
    deduction_total: DeductionTotal
    cap_lines: list[CapLine]
    steps: list[Step]
    attempts: list[Attempt] = Field(description="A panel's are in `member_lines`.")
    member_lines: list[MemberLine]
    disagreements: list[Disagreement]
    judge_explanation: str | None
    appeals: list[AppealLine]
    unanswered: str | None = Field(description="If the latest appeal has no answer, whether it can still get one.")
    erasure: ErasureLine | None
    texts: dict[str, str] = Field(description="The item's fields that the judge saw, by name.")
    conversation: list[ConversationPart] = Field(description="If it is one, it replaces the prompt and the response.")
    system_prompt: str | None = Field(description="The exact messages that the judge was sent.")
    user_prompt: str | None
    events: list[EventLine] = Field(description="Its own, and those of the replies that it cites.")
    other_runs: list[OtherScore] = Field(default_factory=list)
    response_matches: bool | None = Field(None, description="Whether the file that was given is what was scored.")
    checkpoint_size: int = Field(description="Each event was proved against the checkpoint of this size.")
    key: str
    trusted: bool = Field(description="Whether the verifier trusts that key.")


_APPEALS: dict[str, Literal["contested", "overridden", "refused"]] = {
    ScoreContested.type: "contested",
    ScoreOverridden.type: "overridden",
    ContestRefused.type: "refused",
}
_ERASED_BECAUSE = {
    "subject": "It was selected by its subject, the person that it concerns.",
    "run": "It was selected with all the items of a run.",
    "item": "It was selected by its id.",
    "expiry": "It was selected because it had expired under the retention policy.",
    "fork": "It had been erased before, and a fork of the ledger repeated that erasure.",
}


def explain(log: ProvedLog, dossier: Dossier, overrides: EarlierOverrides | None = None) -> Explanation:
    """Explain an item's outcome. A caller that explains many passes the earlier overrides, so they are read once."""
    recompute_items(dossier)
    if overrides is None:
        overrides = EarlierOverrides(log, dossier.run.seq)
    record = Record.of(dossier, overrides.left_behind(dossier))
    trail, threshold = dossier.trail, dossier.rubric.terms.pass_threshold
    lines = ExplanationLines(dossier, record)
    criteria, caps = lines.criteria(), lines.caps()
    attempts = [attempt for judge in lines.judges for attempt in judge.attempts]
    members = member_lines(lines, record.panel) if record.panel else []
    abandoned = trail.outcome is None and dossier.run.seq in log.abandonments
    if trail.score:
        because = why_this_score(dossier, trail.score, record, caps)
        if lines.reply and record.applied_cap in lines.reply.error_rules:
            because.append(f'The judge wrote: "{lines.reply.explanation}"')
    elif abandoned:
        because = ["The run was abandoned before it finished this item, so the item will get no score in it."]
    else:
        because = why_no_score(record, dossier, attempts, criteria)
    earlier = overrides.latest(dossier)
    if earlier:
        note = log.content(earlier.dropped, Reason) if earlier.dropped else None
        because.append(earlier_override(earlier, note))
    if record.erased:
        because.append("The item's text is erased, so the reasons and quotes are gone. Its numbers still add up.")

    item = dossier.item
    prompt = dossier.prompt() if attempts else None
    fields = ("prompt", *dossier.rubric.terms.verification, "response")
    events = {event.seq: event for event in (dossier.origin.submitted, *trail.events)}
    for judging in dossier.panel or (dossier.judging,):
        judged = judging.trail
        cited = (event for call in judged.calls for event in (call.request, call.response, call.validation) if event)
        events.update({event.seq: event for event in (*cited, *judged.proposed)})
    return Explanation(
        **vars(record),
        verdict=verdict_line(record, threshold, abandoned=abandoned),
        because=because,
        pass_threshold=number(threshold),
        criterion_lines=criteria,
        deduction_lines=lines.deductions(),
        deduction_total=deduction_total(record.deductions, dossier.rubric.terms),
        cap_lines=caps,
        steps=lines.steps(),
        attempts=[] if members else attempts,
        member_lines=members,
        disagreements=disagreements(dossier, members),
        judge_explanation=lines.reply.explanation if lines.reply else None,
        appeals=[_appeal(log, trail, event, erased=record.erased) for event in trail.appeals],
        unanswered=_unanswered(record),
        erasure=_erasure(log, dossier),
        texts={name: value for name in fields if item and (value := item.field(name))},
        conversation=conversation_parts(dossier),
        system_prompt=prompt.system if prompt else None,
        user_prompt=prompt.user if prompt else None,
        events=[EventLine(seq=seq, type=e.type, at=e.at, actor=e.actor) for seq, e in sorted(events.items())],
        checkpoint_size=log.size,
        key=str(log.identity.key),
        trusted=log.trusted,
    )


def _effect(trail: Trail, event: Appeal) -> tuple[Effect, str]:
    """Return whether an appeal or a decision counts, and a note that says so and names its signers."""
    if event.seq in trail.unauthorised:
        return "unauthorised", f"UNAUTHORISED, with no effect: {trail.unauthorised[event.seq]}"
    note = signature_note(trail.signers.get(event.seq, []))
    if event in trail.standing:
        return "counts", note
    if event == trail.awaiting and not trail.erased:
        return "awaiting", f"{note}; no effect until a second person confirms it"
    return "replaced", f"{note}; never confirmed, so it has no effect"


def _appeal(log: ProvedLog, trail: Trail, event: Appeal, *, erased: bool) -> AppealLine:
    reason = None if erased else log.content(event, Reason)
    given = event.data if isinstance(event.data, ScoreOverridden) else None
    effect, note = _effect(trail, event)
    return AppealLine(
        kind=_APPEALS[event.type],
        seq=event.seq,
        actor=event.actor,
        signed_by=trail.signers.get(event.seq, []),
        effect=effect,
        note=note,
        at=event.at,
        reason=reason.reason if reason else None,
        final=number(given.final) if given else None,
        passed=given.passed if given else None,
    )


def _unanswered(record: Record) -> str | None:
    if not record.contested:
        return None
    if record.erased:
        return "The item was erased before this appeal was answered. That closed it: an erased item takes no decision."
    return "This appeal has no answer yet."


def _erasure(log: ProvedLog, dossier: Dossier) -> ErasureLine | None:
    """Say who erased the item's text, when and on what ground. A run's bundle may lack a cited item's erasure."""
    erased = dossier.trail.erasure or dossier.origin.erasure
    if erased is None or not log.has_event(erased.data.erasure):
        return None
    event = log.event(erased.data.erasure, ErasureOpened)
    signed_by = log.authority.signed_by(event)
    note = signature_note(signed_by) if log.authority.has_effect(event) else "UNAUTHORISED"
    account = [
        f"Erased by {event.actor} on {event.at[:10]} at {event.at[11:16]} UTC (event {event.seq}; {note}).",
        _ERASED_BECAUSE[event.data.by],
    ]
    why = log.content(event, Reason) if event.data.exception else None
    if why:
        account.append(f'It was an exception to the retention period: "{why.reason}"')
    elif event.data.exception:
        account.append("It was an exception to the retention period. The reason for the exception is not held here.")
    account.append("The reason for the erasure is only on its receipt, since it may name the person.")
    return ErasureLine(
        seq=event.seq,
        actor=event.actor,
        signed_by=signed_by,
        at=event.at,
        selected_by=event.data.by,
        exception=event.data.exception,
        exception_reason=why.reason if why else None,
        account=account,
    )
