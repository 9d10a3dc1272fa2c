"""A record: one item's outcome as users see it. It is made from proved events, never from a projection."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Event
from ledger.core.events.governance import ScoreOverridden
from ledger.core.events.items import ScoreWithheld, Usage
from ledger.core.results import findings_of
from ledger.core.sample import shuffled
from ledger.core.statistics import Spending
from ledger.core.trail import Status, Trail
from ledger.errors import InputError
from ledger.reading.overrides import EarlierOverride, EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.result import Number, Result, number, number_or_none
from ledger_scoring.common.conversation import message_index
from ledger_scoring.common.results import (
    Band,
    DecidedDeduction,
    Disposition,
    LocatedDeduction,
    RejectionCode,
    Score,
    Verdict,
)
from ledger_scoring.common.tally import cap_value, tag_scores

SignedBy = Annotated[
    list[str], Field(description="Who signed it, and then who confirmed it. If empty, the actor is self-reported.")
]


def signature_note(signed_by: list[str]) -> str:
    """Say in a few words what a decider's name rests on."""
    return f"signed by {' and '.join(signed_by)}" if signed_by else "unsigned, so the name is self-reported"


def outcome_in_words(final: float | None, passed: bool | None) -> str:
    """Return a score with its verdict, such as `90, failed`."""
    if final is None:
        return "no score"
    return f"{final}, {'passed' if passed else 'failed'}"


class ActiveCap(Result):
    id: str
    cap: Number
    description: str | None = Field(description="Null once an inline rubric is erased.")


class DeductionRecord(Result):
    category: str | None = Field(description="Null if the rubric has no such category.")
    severity: str | None = Field(description="Null if the rubric has no such severity.")
    points: Number = Field(description="Before the category's maximum; 0 unless verified.")
    verdict: Verdict
    match: Literal["exact", "folded"] | None = Field(description="Whether the quote matched only when folded.")
    source: str | None = Field(description="The item field that holds the quote, or `messages[INDEX]`.")
    message: int | None = Field(description="In a conversation, that index, from 0.")
    start: int | None = Field(description="In code points.")
    end: int | None


class RubricName(Result):
    id: str
    version: str
    checksum: str | None = Field(description="Null once an inline rubric is erased.")

    @property
    def name(self) -> str:
        return f"{self.id}@{self.version}"


class PolicyName(Result):
    id: str
    version: str
    checksum: str
    provider: str
    model: str | None


class Provenance(Result):
    recorded: bool = Field(description="Whether the replies came from a file, so that the ledger did not see the call.")
    benchmark: str | None
    benchmark_version: str | None
    prompt_id: str | None
    response_commitment: str = Field(description="The salted commitment to the item's text.")
    judge_policy: PolicyName | None
    system_prompt_version: str = Field(description="The engine version, which fixes the prompt's text.")
    verification_version: str
    answered_by: str | None = Field(description="The model that answered, by the provider's word.")
    attempts: int
    disposition: Disposition | None
    usage: Usage | None = Field(description="Over all of the item's calls, as are cost and latency.")
    cost: Number | None
    latency_ms: int | None
    replies_from: str | None = Field(description="The earlier run whose replies were taken over, with no new call.")


class Override(Result):
    final: Number
    passed: bool
    actor: str
    signed_by: SignedBy
    at: str
    seq: int

    @classmethod
    def of(cls, event: Event[ScoreOverridden], trail: Trail, **more: str) -> Self:
        return cls(
            final=number(event.data.final),
            passed=event.data.passed,
            actor=event.actor,
            signed_by=trail.signers.get(event.seq, []),
            at=event.at,
            seq=event.seq,
            **more,
        )


class AwaitingDecision(Result):
    """An override or a refusal that has no effect until a second person confirms it."""

    kind: Literal["overridden", "refused"]
    final: Number | None
    passed: bool | None
    actor: str
    seq: int

    @classmethod
    def of(cls, trail: Trail) -> Self | None:
        event = trail.awaiting
        if event is None or trail.erased:  # After an erasure nobody can confirm it.
            return None
        if isinstance(event.data, ScoreOverridden):
            final, passed = number(event.data.final), event.data.passed
            return cls(kind="overridden", final=final, passed=passed, actor=event.actor, seq=event.seq)
        return cls(kind="refused", final=None, passed=None, actor=event.actor, seq=event.seq)

    @property
    def summary(self) -> str:
        decision = "A refusal" if self.kind == "refused" else f"An override to {self.final}"
        return f"{decision} by {self.actor} (event {self.seq}) has no effect until a second person confirms it."


class OverrideLeftBehind(Override):
    run: str = Field(description="The earlier run in which it was made.")


class MemberVerdict(Result):
    """What one member's findings give on their own, under the record's rubric."""

    run: str
    final: Number | None = Field(description="Null if it has no valid reply.")
    passed: bool | None


class PanelRecord(Result):
    members: list[MemberVerdict]
    split: bool = Field(description="Whether the members' own verdicts differ.")


class Record(Result):
    """One item's outcome in one run. Where there is no score, every number is null, and never 0."""

    run: str
    item: str = Field(description="Its id, or `#SEQ` once it is erased.")
    seq: int = Field(description="Its `item.submitted` event.")
    model: str | None = Field(description="The system that wrote the response.")
    subject: str | None = Field(description="The person that it concerns.")
    status: Status
    withheld: str | None = Field(description="Why there is no score.")
    erased: bool
    criteria: dict[str, Number | None] = Field(description="Each raw score: 0 to 100, a level, a share, or 1 if met.")
    weighted: Number | None = Field(None, description="A checklist's may be negative.")
    tags: dict[str, Number] = Field(description="`weighted` over each tag's criteria alone.")
    deducted: Number | None = None
    capped: Number | None = Field(None, description="The score after deductions and caps, before rounding.")
    final: Number | None = Field(None, description="The engine's score, whatever an override says.")
    passed: bool | None = None
    band: Band | None = None
    critical_failed: list[str] = Field(description="The critical criteria that are at their worst score.")
    caps: list[ActiveCap] = Field(description="Every active cap and error rule, strictest first.")
    applied_cap: str | None = Field(None, description="The cap that lowered the score.")
    deductions: list[DeductionRecord]
    rejections: list[RejectionCode] = Field(description="The code of each rejected reply, in order.")
    passed_on_dropped: bool = Field(description="Whether it would have failed had the dropped quotes counted.")
    panel: PanelRecord | None
    metadata: dict[str, str] = Field(description="The item's fields that the rubric does not read.")
    rubric: RubricName
    engine: str
    provenance: Provenance
    contested: bool = Field(description="Whether an appeal waits for an answer.")
    override: Override | None = Field(description="The latest score that a person gave.")
    awaiting: AwaitingDecision | None
    unauthorised: list[int] = Field(description="The seqs of the decisions that lack authority, and have no effect.")
    override_left_behind: OverrideLeftBehind | None = Field(
        None, description="An override of the same item in an earlier run, until it is carried over or dropped."
    )
    effective_final: Number | None = Field(description="The override's score if there is one, else the engine's.")
    effective_passed: bool | None

    @property
    def engine_outcome(self) -> str:
        """The engine's score and verdict, in words."""
        return outcome_in_words(self.final, self.passed)

    @property
    def critical_set_aside(self) -> bool:
        """Whether a person passed the item in spite of a critical failure."""
        return bool(self.critical_failed and self.effective_passed)

    @classmethod
    def of(cls, dossier: Dossier, left_behind: EarlierOverride | None = None) -> Self:
        trail, registered = dossier.trail, dossier.rubric.registered
        score, event = trail.score, trail.override
        effective = event.data if event else score
        outcome = trail.outcome.data if trail.outcome else None
        calls = [call for judging in dossier.panel or (dossier.judging,) for call in judging.trail.calls]
        validations = (call.validation.data.result for call in calls if call.validation)
        return cls(
            run=dossier.run.name,
            item=dossier.label,
            seq=trail.seq,
            model=trail.submitted.data.model,
            subject=dossier.text.subject if dossier.text else None,
            status=trail.status,
            withheld=outcome.reason if isinstance(outcome, ScoreWithheld) else None,
            erased=dossier.text is None,
            criteria={name: number_or_none(raw) for name, raw in score.criteria} if score else {},
            weighted=number(score.weighted) if score else None,
            tags=_tags(dossier),
            deducted=number(score.deducted) if score else None,
            capped=number(score.capped) if score else None,
            final=number(score.final) if score else None,
            passed=score.passed if score else None,
            band=score.band if score else None,
            critical_failed=list(score.critical_failed) if score else [],
            caps=_caps(dossier, score.caps) if score else [],
            applied_cap=score.applied_cap if score else None,
            deductions=deduction_records(dossier, list(dossier.deductions())),
            rejections=[result for result in validations if isinstance(result, str)],
            passed_on_dropped=score is not None and score.passed_on_dropped,
            panel=_panel(dossier) if dossier.panel else None,
            metadata=unread_fields(dossier),
            rubric=RubricName(id=registered.id, version=registered.version, checksum=dossier.rubric.checksum),
            engine=dossier.run.opened.data.engine,
            provenance=_provenance(dossier),
            contested=trail.contested,
            override=Override.of(event, trail) if event else None,
            awaiting=AwaitingDecision.of(trail),
            unauthorised=list(trail.unauthorised),
            override_left_behind=left_behind
            and OverrideLeftBehind.of(left_behind.event, left_behind.item, run=left_behind.run.name),
            effective_final=number(effective.final) if effective else None,
            effective_passed=effective.passed if effective else None,
        )


def records(log: ProvedLog, run: Run, items: Iterable[Dossier]) -> Iterator[Record]:
    """Yield the record of each of these items of a run, with any override that it has left behind."""
    overrides = EarlierOverrides(log, run.seq)
    for dossier in items:
        yield Record.of(dossier, overrides.left_behind(dossier))


def _caps(dossier: Dossier, active: tuple[str, ...]) -> list[ActiveCap]:
    if not active:
        return []
    text, terms, review = (
        dossier.rubric.text,
        dossier.rubric.terms,
        dossier.reviewed.review if dossier.reviewed else None,
    )
    limits = {cap.id: cap_value(cap, terms, review) for cap in terms.caps}
    descriptions = {entry.id: entry.description for entry in (*text.error_rules, *text.caps)} if text else {}
    return [
        ActiveCap(id=name, cap=number(limits[name]), description=descriptions.get(name))
        for name in active
        if name in limits
    ]


def _tags(dossier: Dossier) -> dict[str, Number]:
    terms, score = dossier.rubric.terms, dossier.trail.score
    if score is None or not terms.by_tag:
        return {}
    scores = {criterion.id: None for criterion in terms.criteria} | dict(score.criteria)
    return {tag: number(weighted) for tag, weighted in tag_scores(terms, scores).items()}


def unread_fields(dossier: Dossier) -> dict[str, str]:
    """Return the item's fields that its rubric does not read, by name."""
    if dossier.item is None or dossier.rubric.text is None:
        return {}
    fields_read = dossier.rubric.text.fields_read
    return {name: value for name, value in dossier.item.metadata.items() if name not in fields_read}


def _panel(dossier: Dossier) -> PanelRecord:
    trail, members = dossier.trail, []
    for member in dossier.panel:
        own = None
        if trail.outcome and not trail.withheld_as_erased:
            findings = findings_of(
                trail.submitted.data, trail.checks.data if trail.checks else None, member.trail.reviewed
            )
            own = dossier.run.engine.tally(dossier.rubric.terms, findings)
        if isinstance(own, Score):
            members.append(MemberVerdict(run=member.run.name, final=number(own.final), passed=own.passed))
        else:
            members.append(MemberVerdict(run=member.run.name, final=None, passed=None))
    return PanelRecord(members=members, split=trail.score is not None and trail.score.split)


def deduction_records(
    dossier: Dossier, stages: list[tuple[LocatedDeduction, DecidedDeduction]]
) -> list[DeductionRecord]:
    folded = {(located.category, located.span) for located, _ in stages if located.folded}
    records = []
    for located, decided in stages:
        source, start, end = decided.span or (None, None, None)
        match = "folded" if (located.category, decided.span) in folded else "exact"
        records.append(
            DeductionRecord(
                category=located.category,
                severity=located.severity,
                points=number(decided.points),
                verdict=decided.verdict,
                match=match if decided.span else None,
                source=source,
                message=message_index(source) if source and dossier.trail.submitted.data.conversation else None,
                start=start,
                end=end,
            )
        )
    return records


def _provenance(dossier: Dossier) -> Provenance:
    opened, policy, judged = dossier.run.opened.data, dossier.run.policy, dossier.judging.trail
    trails = [judging.trail for judging in dossier.panel] or [judged]
    responses = [call.response.data for trail in trails for call in trail.calls if call.response]
    spent = Spending()
    for trail in trails:
        spent.add_calls(trail)
    usage = Usage(input_tokens=spent.input_tokens, output_tokens=spent.output_tokens)
    return Provenance(
        recorded=dossier.run.recorded and any(trail.calls for trail in trails),
        benchmark=opened.benchmark.name if opened.benchmark else None,
        benchmark_version=opened.benchmark.version if opened.benchmark else None,
        prompt_id=dossier.text.prompt_id if dossier.text else None,
        response_commitment=dossier.origin.submitted.attachment or "",
        judge_policy=PolicyName.model_validate(vars(policy)) if policy else None,
        system_prompt_version=opened.engine,
        verification_version=dossier.rubric.terms.verification_version,
        answered_by=responses[-1].model if responses and not dossier.panel else None,
        attempts=sum(trail.attempts for trail in trails),
        disposition=dossier.reviewed.review.disposition if dossier.reviewed else None,
        usage=usage if any(response.usage for response in responses) else None,
        cost=number_or_none(spent.cost),
        latency_ms=spent.latency_ms if any(response.latency_ms is not None for response in responses) else None,
        replies_from=dossier.judging.run.name if judged.seq != dossier.trail.seq else None,
    )


def sample(log: ProvedLog, run: Run, n: int, seed: str) -> list[Record]:
    """Draw a random audit sample that anyone can draw again. A larger sample contains every smaller one."""
    if n < 1 or not seed:
        raise InputError("a sample needs a size of 1 or more, and a seed that is not empty")
    items = RunItems(log, run)
    return list(records(log, run, items.dossiers(shuffled(items.seqs, seed)[:n])))
