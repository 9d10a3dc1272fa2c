"""The events of one item, from its submission to its outcome."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, GetPydanticSchema

from ledger.core.events.base import (
    Amount,
    Attached,
    Count,
    Data,
    Deducted,
    Digest,
    Event,
    Name,
    Part,
    Points,
    Seq,
    Share,
    Unrounded,
    Weighted,
)
from ledger.core.events.runs import Attempts
from ledger_scoring.common import limits
from ledger_scoring.common.results import (
    Band,
    Disposition,
    Finish,
    LocatedDeduction,
    RejectionCode,
    Span,
    Verdict,
    WithheldReason,
)
from ledger_scoring.common.terms import RubricId

FailureCode = Literal[
    "rate_limited",
    "unavailable",
    "timeout",
    "connection",
    "cancelled",
    "unauthorized",
    "out_of_quota",
    "bad_request",
    "judge_raised",
    "too_long",
]
Index = Annotated[int, Field(ge=0, lt=limits.REPLY_DEDUCTIONS)]
_ENTRIES = Field(max_length=limits.RUBRIC_ENTRIES)
Ids = Annotated[tuple[RubricId, ...], _ENTRIES]
ShareList = Annotated[tuple[tuple[RubricId, Share | None], ...], _ENTRIES]
_SPAN = Annotated[tuple[RubricId, Count, Count], AfterValidator(Span._make)]
Place = Annotated[Span, GetPydanticSchema(lambda _, handler: handler(_SPAN))]


FIELD_SEPARATOR = b"\x1e"
"""In an item's attachment, it comes before each of the other fields. No JSON text holds this byte."""


class Citation(Part):
    item: Seq = Field(description="The item of an earlier run that this one scores again.")
    origin: Seq = Field(description="The item to which the text is attached.")
    judged: Seq | None = Field(description="The item whose replies it takes over; null if it gets its own, or none.")
    erased: bool = Field(description="Whether the text was already erased.")


class ItemSubmittedV1(Data):
    """An item, with what tally needs to know of it. Its text is attached, unless it cites an earlier item."""

    type = "item.submitted"
    belongs_to = "item"

    rubric: Seq = Field(description="Its `rubric.registered` event.")
    model: Name | None = Field(description="The system that wrote the response.")
    generation_failed: bool
    empty: bool
    truncated: bool
    missing: tuple[RubricId, ...] = Field(
        max_length=limits.VERIFICATION_FIELDS + limits.RUBRIC_ENTRIES,
        description="The fields that the rubric names and the item lacks.",
    )
    cites: Citation | None

    @property
    def has_attachment(self) -> bool:
        return self.cites is None


class ItemSubmitted(ItemSubmittedV1):
    """An item, with what tally needs to know of it. Its text is attached, unless it cites an earlier item."""

    v = 2
    added: ClassVar = {"conversation": False, "unseen": False, "other_fields": False, "findings": None, "members": ()}

    conversation: bool
    unseen: bool = Field(description="Whether it holds an image, audio or a file, which the judge cannot be shown.")
    other_fields: bool = Field(description="Whether fields that the rubric does not read follow its attached text.")
    findings: Seq | Literal["own"] | None = Field(
        description="If the cited replies are read anew: the earlier item that did so, or `own` if this one does."
    )
    members: tuple[Seq, ...] = Field(
        max_length=limits.PANEL_MEMBERS, description="In a panel's run, the same item in each member's run."
    )

    @property
    def has_response(self) -> bool:
        """Whether there is anything for a check or a judge to assess."""
        return not (self.generation_failed or self.empty or self.unseen)

    def committed_part(self, content: bytes) -> bytes:
        return content.partition(FIELD_SEPARATOR)[0] if self.other_fields else content


def origin_of(submitted: Event[ItemSubmitted]) -> int:
    """Return the item to which this one's text is attached: itself, unless it cites an earlier one."""
    return submitted.data.cites.origin if submitted.data.cites else submitted.seq


class JudgeRequested(Data):
    """Durable before the request leaves. The parameters sent are those of the run's policy."""

    type = "judge.requested"
    belongs_to = "item"

    attempt: Attempts
    prompt: Digest = Field(description="The digest of the messages, salted by the item's nonce.")


class Usage(Part):
    input_tokens: Count
    output_tokens: Count


class JudgeResponded(Attached):
    """How a request ended. The raw reply, or the provider's error, is attached."""

    type = "judge.responded"
    belongs_to = "item"

    request: Seq
    result: Literal[Finish, FailureCode] = Field(description="How the reply ended, or why there is none.")
    model: Name | None = Field(description="The model that answered, by the provider's word.")
    usage: Usage | None
    cost: Amount | None = Field(description="By the policy's prices.")
    latency_ms: Count | None


class Assessed(Part):
    scores: tuple[tuple[RubricId, Annotated[int, Field(ge=0, le=100)]], ...] = Field(
        max_length=limits.RUBRIC_ENTRIES, description="Sorted by id."
    )
    error_rules: Ids
    deductions: int = Field(
        ge=0, le=limits.REPLY_DEDUCTIONS, description="How many `deduction.proposed` events follow."
    )
    disposition: Disposition
    truncation_detected: bool


class ReplyValidated(Data):
    """What the engine made of a reply."""

    type = "reply.validated"
    belongs_to = "item"

    reply: Seq = Field(description="Its `judge.responded` event.")
    result: Assessed | RejectionCode = Field(
        union_mode="left_to_right", description="The findings, or the rejection code."
    )


class DeductionProposedV1(Data):
    """One deduction of a valid reply. A category or severity that the rubric lacks is null."""

    type = "deduction.proposed"
    belongs_to = "item"

    category: RubricId | None
    severity: RubricId | None
    first: Index = Field(description="The index of the reply's first deduction with this category and quote.")
    span: Place | None = Field(description="Field, start and end of the quote's next occurrence, in code points.")


class DeductionProposed(DeductionProposedV1):
    """One deduction of a valid reply. A category or severity that the rubric lacks is null."""

    v = 2
    added: ClassVar = {"folded": False}

    folded: bool = Field(description="Whether the text at the span differs from the quote until both are folded.")

    @property
    def located(self) -> LocatedDeduction:
        return LocatedDeduction(self.category, self.severity, self.first, self.span, self.folded)


class ChecksEvaluated(Data):
    """Each check's share, by the id of its criterion or cap. Null is unevaluable."""

    type = "checks.evaluated"
    belongs_to = "item"

    criteria: ShareList
    caps: ShareList


class DeductionEvidence(Part):
    deduction: Index
    points: Points = Field(description="Before the category's maximum.")
    span: Place | None


class GateDecided(Data):
    """One verdict: on a deduction's evidence, on a critical criterion, or on passing."""

    type = "gate.decided"
    belongs_to = "item"

    gate: Literal["evidence", "critical", "pass"]
    verdict: Literal[Verdict, "passed", "failed"]
    of: DeductionEvidence | RubricId | None = Field(
        union_mode="left_to_right", description="The deduction, the critical criterion, or null."
    )


class Lineage(Part):
    engine: Name
    rubric: Digest
    policy: Digest | None


class ScoreFinalizedV1(Data):
    """The score, with every number on the way to it."""

    type = "score.finalized"
    belongs_to = "item"

    reply: Seq | None = Field(description="The `judge.responded` event that it rests on.")
    criteria: tuple[tuple[RubricId, Points | None], ...] = Field(
        max_length=limits.RUBRIC_ENTRIES,
        description="Each raw score: 0 to 100, a level or a share. Null was left out.",
    )
    weighted: Unrounded
    categories: tuple[tuple[RubricId, Points], ...] = Field(
        max_length=limits.RUBRIC_ENTRIES, description="What each category cost, after its maximum."
    )
    deducted: Deducted
    caps: Ids = Field(description="Every active cap, strictest first.")
    applied_cap: RubricId | None = Field(description="The cap that lowered the score.")
    capped: Unrounded
    final: Points
    critical_failed: Ids
    passed: bool
    band: Band
    unreviewed: bool
    lineage: Lineage


class ScoreFinalized(ScoreFinalizedV1):
    """The score, with every number on the way to it."""

    v = 2
    added: ClassVar = {"passed_on_dropped": False, "split": False}

    weighted: Weighted
    passed_on_dropped: bool = Field(description="Whether it would have failed had the dropped quotes counted.")
    split: bool = Field(description="Whether some of a panel's members would pass the item, and some fail it.")


class ScoreWithheldV1(Data):
    """Why an item has no score."""

    type = "score.withheld"
    belongs_to = "item"

    reason: Literal["generation_failed", "no_valid_reply", "unevaluable", "erased"]


class ScoreWithheld(ScoreWithheldV1):
    """Why an item has no score."""

    v = 2

    reason: Literal[WithheldReason, "erased"]  # type: ignore[assignment]  # It has a new value.
