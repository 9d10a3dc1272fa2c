"""The parts of an explanation. Any text in them may be a user's or a judge's, and must be shown as text."""

from typing import Literal

from pydantic import Field

from ledger.reading.records import ActiveCap, DeductionRecord, Record
from ledger.reading.result import Number, Result


class CriterionLine(Result):
    id: str
    description: str | None
    kind: Literal["judged", "level", "check"]
    given: str = Field(description="The raw score in words, such as `level 1 of 2`.")
    weight: Number = Field(description="In percent, among the criteria that count.")
    points: Number | None = Field(description="What it adds to the weighted score; null if it was left out.")
    critical: bool
    critical_failed: bool
    reasons: list[str] = Field(description="The level's meaning and the judge's reason, or what the check found.")


class DeductionLine(DeductionRecord):
    quote: str | None
    reason: str | None
    ruling: str = Field(description="What the evidence gate decided, and why.")
    seq: int = Field(description="Its `gate.decided` event.")


class CapLine(ActiveCap):
    why: str = Field(description="What made it active.")
    applied: bool


class Step(Result):
    """One step from the weighted score to the final one."""

    kind: Literal["weighted", "deduction", "cap", "final"]
    label: str
    before: Number
    after: Number


class Attempt(Result):
    attempt: int
    events: list[int] = Field(description="Its request, response and validation.")
    result: str = Field(description="`valid`, a rejection code, a failure code, or `unanswered`.")
    detail: str | None
    reply: str | None = Field(description="Exactly as it came.")


class AppealLine(Result):
    kind: Literal["contested", "overridden", "refused"]
    seq: int
    actor: str
    at: str
    reason: str | None
    final: Number | None
    passed: bool | None


class OtherScore(Result):
    run: str
    seq: int = Field(description="Its `item.submitted` event.")
    rubric: str
    status: str
    final: Number | None
    passed: bool | None
    same_text: bool = Field(description="False if that run scored another response under this id.")


class EventLine(Result):
    seq: int
    type: str
    at: str
    actor: str


class Explanation(Record):
    """A record, with the path from the reply to the number."""

    verdict: str = Field(description="The outcome, in one line.")
    because: list[str] = Field(description="Why, in a few sentences.")
    pass_threshold: Number
    criterion_lines: list[CriterionLine]
    deduction_lines: list[DeductionLine]
    cap_lines: list[CapLine]
    steps: list[Step]
    attempts: list[Attempt]
    judge_explanation: str | None
    appeals: list[AppealLine]
    texts: dict[str, str] = Field(description="The item's fields that the judge saw, by name.")
    system_prompt: str | None = Field(description="The exact messages that the judge was sent.")
    user_prompt: str | None
    events: list[EventLine] = Field(description="Its own, and those of the replies that it cites.")
    other_runs: list[OtherScore] = Field(default_factory=list)
    response_matches: bool | None = Field(None, description="Whether the file that was given is what was scored.")
    checkpoint_size: int = Field(description="Each event was proved against the checkpoint of this size.")
    key: str
    trusted: bool = Field(description="Whether the verifier trusts that key.")
