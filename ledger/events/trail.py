"""One item's events, and the order in which they may come.

    item.submitted
    (judge.requested (judge.responded (reply.validated deduction.proposed*)?)?)*
    checks.evaluated? gate.decided* (score.finalized | score.withheld)
    (score.contested | score.overridden | contest.refused)*
    item.erased?

`item.held` may come anywhere between the first and the last. A request with no response was cut off by a crash. Only
a reply uses up an attempt, and the first valid one ends the judging.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, cast, get_args

from ledger.errors import DamagedError
from ledger.events.base import Data, Event
from ledger.events.governance import ContestRefused, ItemErased, ItemHeld, ScoreContested, ScoreOverridden
from ledger.events.items import (
    Assessed,
    ChecksEvaluated,
    DeductionProposed,
    Evidence,
    GateDecided,
    ItemSubmitted,
    JudgeRequested,
    JudgeResponded,
    ReplyValidated,
    ScoreFinalized,
    ScoreWithheld,
)
from ledger_scoring.evidence import Ruling
from ledger_scoring.findings import Proposal, Review
from ledger_scoring.reply import Finish

Status = Literal["scored", "unscored", "generation_failed", "pending"]
Appeal = Event[ScoreContested] | Event[ScoreOverridden] | Event[ContestRefused]

FINISHES = frozenset(get_args(Finish))
WITHHELD_AS_ERASED = ScoreWithheld(reason="erased")


@dataclass(slots=True)
class Call:
    request: Event[JudgeRequested]
    response: Event[JudgeResponded] | None = None
    validation: Event[ReplyValidated] | None = None


class Reviewed(NamedTuple):
    """All that an outcome needs of a valid reply."""

    reply: int
    """Its `judge.responded` event."""
    answered_by: str | None
    """By the provider's word."""
    review: Review


class Trail:
    """Raises DamagedError when it is given an event that may not come next."""

    def __init__(self, submitted: Event[Data]) -> None:
        if not isinstance(submitted.data, ItemSubmitted) or submitted.item != submitted.seq or submitted.run is None:
            raise DamagedError("sequence", submitted.seq, f"item {submitted.item} was never submitted")
        self.seq, self.run = submitted.seq, submitted.run
        self.submitted = cast("Event[ItemSubmitted]", submitted)
        cites = submitted.data.cites
        self.origin = cites.origin if cites else self.seq
        """The item to which the text is attached."""
        self.judged = cites.judged if cites and cites.judged is not None else self.seq
        """The item to which the replies are attached."""
        self.erased = cites is not None and cites.erased
        self.events: list[Event[Data]] = [submitted]
        self.calls: list[Call] = []
        self.attempts = 0
        self.proposals: list[Event[DeductionProposed]] = []
        self.reviewed: Reviewed | None = None
        self.checks: Event[ChecksEvaluated] | None = None
        self.gates: list[Event[GateDecided]] = []
        self.outcome: Event[ScoreFinalized | ScoreWithheld] | None = None
        self.score: ScoreFinalized | None = None
        self.appeals: list[Appeal] = []
        self.holds: list[Event[ItemHeld]] = []
        self.erasure: Event[ItemErased] | None = None
        self._assessed: Assessed | None = None  # Of the valid reply, while its deductions come in.
        self._owed: str | None = None  # The type that must come next, if any.

    @classmethod
    def of(cls, events: list[Event[Data]]) -> Self:
        trail, latest = cls(events[0]), events[0].seq
        for event in events[1:]:
            if event.seq <= latest:
                raise DamagedError("chain", event.seq, "an index gives this event twice, or out of order")
            trail.add(event)
            latest = event.seq
        if trail._owed or (trail.outcome is None and (trail.checks or trail.gates)):
            raise DamagedError("sequence", events[-1].seq, f"no {trail._owed or 'outcome'} follows this event")
        return trail

    def add(self, event: Event[Data]) -> None:
        step = _STEPS.get(event.type)
        if step is None or event.run != self.run:
            problem = "it is not an event of this item's run"
        elif self.erasure:
            problem = "the item is erased"
        elif self._owed and self._owed != event.type:
            problem = f"a {self._owed} event must come first"
        else:
            problem = step(self, event)
        if problem:
            raise DamagedError("sequence", event.seq, f"{event.type} may not come here: {problem}")
        self.events.append(event)

    @property
    def withheld_as_erased(self) -> bool:
        """Whether the item has no score because its text was gone before it could get one."""
        return self.erased and self.outcome is not None and self.outcome.data == WITHHELD_AS_ERASED

    @property
    def too_long(self) -> bool:
        response = self.calls[-1].response if self.calls else None
        return response is not None and response.data.result == "too_long"

    @property
    def answered_by(self) -> str | None:
        return self.reviewed.answered_by if self.reviewed else None

    @property
    def status(self) -> Status:
        if self.outcome is None:
            return "pending"
        if isinstance(self.outcome.data, ScoreFinalized):
            return "scored"
        return "generation_failed" if self.outcome.data.reason == "generation_failed" else "unscored"

    @property
    def override(self) -> Event[ScoreOverridden] | None:
        """The latest one."""
        overrides = [event for event in self.appeals if isinstance(event.data, ScoreOverridden)]
        return overrides[-1] if overrides else None

    @property
    def contested(self) -> bool:
        """Whether an appeal waits for an answer."""
        return bool(self.appeals) and isinstance(self.appeals[-1].data, ScoreContested)

    def rulings(self, reviewed: Reviewed | None) -> Iterator[tuple[Proposal, Ruling]]:
        """Each deduction of the reply, which may be another item's, with what this item's evidence gate decided."""
        for proposal, gate in zip(reviewed.review.proposals if reviewed else (), self.gates, strict=False):
            verdict, evidence = gate.data.verdict, gate.data.of
            if type(evidence) is Evidence and verdict not in ("passed", "failed"):
                yield proposal, Ruling(verdict, evidence.points, evidence.span)

    def _requested(self, event: Event[JudgeRequested]) -> str | None:
        if self.outcome or self.checks or self.gates or self.reviewed or self.too_long or self.judged != self.seq:
            return "the item's judging is over"
        if event.data.attempt != self.attempts + 1:
            return f"attempt {self.attempts + 1} is next"
        self.calls.append(Call(event))
        return None

    def _responded(self, event: Event[JudgeResponded]) -> str | None:
        call = self.calls[-1] if self.calls else None
        if not call or call.response or call.request.seq != event.data.request:
            return "it does not answer the item's open request"
        if self.outcome or self.checks or self.gates:
            return "the item's judging is over"
        call.response = event
        if event.data.result in FINISHES:
            self.attempts += 1
            self._owed = ReplyValidated.type
        return None

    def _validated(self, event: Event[ReplyValidated]) -> str | None:
        if not self._owed or not (response := self.calls[-1].response) or response.seq != event.data.reply:
            return "it is not about the item's latest reply"
        self.calls[-1].validation = event
        self._assessed = event.data.result if isinstance(event.data.result, Assessed) else None
        self._owed = None
        if self._assessed:
            self._gather_review(self._assessed, response)
        return None

    def _proposed(self, event: Event[DeductionProposed]) -> str | None:
        if not self._owed or not self._assessed or not (response := self.calls[-1].response):
            return "no valid reply announces it"
        self.proposals.append(event)
        self._gather_review(self._assessed, response)
        return None

    def _gather_review(self, found: Assessed, response: Event[JudgeResponded]) -> None:
        if len(self.proposals) < found.deductions:
            self._owed = DeductionProposed.type
            return
        proposals = tuple([Proposal(**vars(event.data)) for event in self.proposals])
        review = Review(dict(found.scores), found.error_rules, proposals, found.disposition, found.truncation_detected)
        self._owed, self.reviewed = None, Reviewed(response.seq, response.data.model, review)

    def _checked(self, event: Event[ChecksEvaluated]) -> str | None:
        if self.checks or self.gates or self.outcome:
            return "checks come once, before the gates"
        self.checks = event
        return None

    def _decided(self, event: Event[GateDecided]) -> str | None:
        self.gates.append(event)
        return "the item has its outcome" if self.outcome else None

    def _concluded(self, event: Event[ScoreFinalized | ScoreWithheld]) -> str | None:
        if self.outcome:
            return f"the item has an outcome at event {self.outcome.seq}"
        self.outcome, self.score = event, event.data if type(event.data) is ScoreFinalized else None
        return None

    def _appealed(self, event: Appeal) -> str | None:
        if not self.outcome or self.erased:
            return "the item has no outcome yet, or is erased"
        if isinstance(event.data, ContestRefused) and not self.contested:
            return "no appeal is open"
        self.appeals.append(event)
        return None

    def _held(self, event: Event[ItemHeld]) -> str | None:
        self.holds.append(event)
        return None

    def _erased(self, event: Event[ItemErased]) -> str | None:
        if not self.outcome or self.erased:
            return "the item has no outcome yet, or is erased"
        self.erasure, self.erased = event, True
        return None


_STEPS: dict[str, Any] = {
    JudgeRequested.type: Trail._requested,
    JudgeResponded.type: Trail._responded,
    ReplyValidated.type: Trail._validated,
    DeductionProposed.type: Trail._proposed,
    ChecksEvaluated.type: Trail._checked,
    GateDecided.type: Trail._decided,
    ScoreFinalized.type: Trail._concluded,
    ScoreWithheld.type: Trail._concluded,
    ScoreContested.type: Trail._appealed,
    ScoreOverridden.type: Trail._appealed,
    ContestRefused.type: Trail._appealed,
    ItemHeld.type: Trail._held,
    ItemErased.type: Trail._erased,
}
