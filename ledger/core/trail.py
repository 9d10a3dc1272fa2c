"""A trail: one item's events. The check `sequence` lets them come only in this order:

    item.submitted
    (judge.requested (judge.responded (reply.validated deduction.proposed*)?)?)*
    checks.evaluated? gate.decided* (score.finalized | score.withheld)
    (score.contested | score.overridden | contest.refused | decision.confirmed | item.rated)*
    item.erased?

`item.held` may come anywhere between the first and the last. A request with no response was cut off by a crash. Only
a reply uses up an attempt, and the first valid one ends the judging.

An item that reads a cited item's replies anew, as under a later engine, has this in place of the second line:

    (reply.validated deduction.proposed*)*
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, NamedTuple, Self, cast, get_args

from ledger.core.events.base import Data, Event
from ledger.core.events.governance import ContestRefused, ItemErased, ItemHeld, ScoreContested, ScoreOverridden
from ledger.core.events.items import (
    Assessed,
    ChecksEvaluated,
    DeductionEvidence,
    DeductionProposed,
    GateDecided,
    ItemSubmitted,
    JudgeRequested,
    JudgeResponded,
    ReplyValidated,
    ScoreFinalized,
    ScoreWithheld,
    origin_of,
)
from ledger.core.events.people import DecisionConfirmed
from ledger.core.events.quality import ItemRated
from ledger.errors import DamagedError
from ledger_scoring.common.results import DecidedDeduction, Finish, LocatedDeduction, Review

Status = Literal["scored", "unscored", "generation_failed", "pending"]
Appeal = Event[ScoreContested] | Event[ScoreOverridden] | Event[ContestRefused]

APPEAL_TYPES = (ScoreContested, ScoreOverridden, ContestRefused)
FINISHES = frozenset(get_args(Finish))
WITHHELD_AS_ERASED = ScoreWithheld(reason="erased")


@dataclass(slots=True)
class Call:
    request: Event[JudgeRequested]
    response: Event[JudgeResponded] | None = None
    validation: Event[ReplyValidated] | None = None


class Reviewed(NamedTuple):
    """All that an outcome needs of a valid reply."""

    reply: int | None
    """Its `judge.responded` event. A panel's findings have none."""
    answered_by: str | None
    """By the provider's word."""
    review: Review


class Trail:
    """Takes an item's events in turn, and raises DamagedError at one that may not come next."""

    def __init__(self, submitted: Event[Data], roster_from: int | None = None) -> None:
        """From the seq `roster_from` on, it is for `Authority.settle` to say which decisions count."""
        if not isinstance(submitted.data, ItemSubmitted) or submitted.item != submitted.seq or submitted.run is None:
            raise DamagedError("sequence", submitted.seq, f"item {submitted.item} was never submitted")
        self.seq, self.run = submitted.seq, submitted.run
        self.submitted = cast("Event[ItemSubmitted]", submitted)
        cites = submitted.data.cites
        self.origin = origin_of(self.submitted)
        """The item to which the text is attached."""
        self.judged = cites.judged if cites and cites.judged is not None else self.seq
        """The item to which the replies are attached."""
        findings = submitted.data.findings
        self.rereads = findings == "own"
        self.read_by = self.seq if findings == "own" else findings or self.judged
        """The item whose events hold the findings of those replies."""
        self.rereadings: list[Event[ReplyValidated]] = []
        self.erased = cites is not None and cites.erased
        self.events: list[Event[Data]] = [submitted]
        self.calls: list[Call] = []
        self.attempts = 0
        self.proposed: list[Event[DeductionProposed]] = []
        self.reviewed: Reviewed | None = None
        self.checks: Event[ChecksEvaluated] | None = None
        self.gates: list[Event[GateDecided]] = []
        self.outcome: Event[ScoreFinalized | ScoreWithheld] | None = None
        self.score: ScoreFinalized | None = None
        self.appeals: list[Appeal] = []
        """Every appeal, override and refusal that is recorded, whether or not it counts."""
        self.standing: list[Appeal] = []
        """Those that count, in the order in which they took effect."""
        self.awaiting: Appeal | None = None
        """An override or a refusal that no second person has confirmed yet."""
        self.signers: dict[int, list[str]] = {}
        """By a decision's seq: who signed it, and then who confirmed it."""
        self.unauthorised: dict[int, str] = {}
        """By a decision's seq: why it has no effect."""
        self.ratings: list[Event[ItemRated]] = []
        """Every rating that is recorded, whether or not it counts."""
        self._roster_from = roster_from
        self.holds: list[Event[ItemHeld]] = []
        self.erasure: Event[ItemErased] | None = None
        self._validation: Event[ReplyValidated] | None = None  # While its deductions come in.
        self._owed: str | None = None  # The type that must come next, if any.

    @classmethod
    def of(cls, events: list[Event[Data]], roster_from: int | None = None) -> Self:
        trail, latest = cls(events[0], roster_from), events[0].seq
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

    def as_read_by(self, other: "Trail") -> "Trail":
        """Return this item's requests and replies, with the findings that a later item read from them.

        Raises DamagedError unless it read each reply in turn, up to the first that it found valid.
        """
        view, remaining = copy(self), list(other.rereadings)
        view.calls, view.proposed, view.reviewed = [], other.proposed, None
        for call in self.calls:
            if call.response is None or call.validation is None:
                view.calls.append(call)
                continue
            if not remaining or remaining[0].data.reply != call.response.seq:
                raise DamagedError("sequence", other.seq, f"it passes over the reply of event {call.response.seq}")
            view.calls.append(Call(call.request, call.response, remaining.pop(0)))
            if other.reviewed and not remaining:
                view.reviewed = other.reviewed._replace(answered_by=call.response.data.model)
                break
        if remaining or not other.rereads:
            raise DamagedError("sequence", other.seq, "its findings are not of the cited item's replies")
        return view

    @property
    def withheld(self) -> str | None:
        """Why the item's outcome is that it has no score."""
        if self.outcome and isinstance(self.outcome.data, ScoreWithheld):
            return self.outcome.data.reason
        return None

    @property
    def withheld_as_erased(self) -> bool:
        """Whether the item has no score because its text was gone before it could get one."""
        return self.erased and self.withheld == "erased"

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
        if self.score:
            return "scored"
        return "generation_failed" if self.withheld == "generation_failed" else "unscored"

    @property
    def override(self) -> Event[ScoreOverridden] | None:
        """The latest score that a person gave."""
        if not self.standing:
            return None
        overrides = [event for event in self.standing if isinstance(event.data, ScoreOverridden)]
        return overrides[-1] if overrides else None

    @property
    def contested(self) -> bool:
        """Whether an appeal waits for an answer."""
        return bool(self.standing) and isinstance(self.standing[-1].data, ScoreContested)

    @property
    def open_appeals(self) -> list[Appeal]:
        """The appeals since the last decision that counts, newest first."""
        return list(takewhile(lambda each: isinstance(each.data, ScoreContested), reversed(self.standing)))

    def latest_for(self, actor: str, before: int) -> Event[Data]:
        """Return the event that a person's decision follows on. A hold, or another's rating, changes nothing."""
        for event in reversed(self.events):
            is_aside = event.type == ItemHeld.type or (event.type == ItemRated.type and event.actor != actor)
            if event.seq < before and not is_aside:
                return event
        return self.submitted

    def deductions(self, reviewed: Reviewed | None) -> Iterator[tuple[LocatedDeduction, DecidedDeduction]]:
        """Yield each deduction of a reply, which may be another item's, with what this item's quote check decided."""
        for located, gate in zip(reviewed.review.deductions if reviewed else (), self.gates, strict=False):
            verdict, evidence = gate.data.verdict, gate.data.of
            if type(evidence) is DeductionEvidence and verdict not in ("passed", "failed"):
                yield located, DecidedDeduction(verdict, evidence.points, evidence.span)

    # Each step below takes one event in, and returns why it may not come here, or None.

    def _requested(self, event: Event[JudgeRequested]) -> str | None:
        if self.rereads:
            return "the item reads another's replies"
        if self.erased:
            return "the item's text is erased, so no judge can be asked about it"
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
        if self.rereads:
            if self.reviewed or self.checks or self.gates or self.outcome or self.erased or self.judged == self.seq:
                return "the item has no more replies to read"
            self.rereadings.append(event)
        else:
            response = self.calls[-1].response if self._owed else None
            if response is None or response.seq != event.data.reply:
                return "it is not about the item's latest reply"
            self.calls[-1].validation = event
        self._validation, self._owed = event, None
        self._gather_review(event.data)
        return None

    def _proposed(self, event: Event[DeductionProposed]) -> str | None:
        if self._validation is None or not self._owed:
            return "no valid reply announces it"
        self.proposed.append(event)
        self._gather_review(self._validation.data)
        return None

    def _gather_review(self, validated: ReplyValidated) -> None:
        found = validated.result
        if not isinstance(found, Assessed):
            return
        if len(self.proposed) < found.deductions:
            self._owed = DeductionProposed.type
            return
        located = tuple([event.data.located for event in self.proposed])
        review = Review(dict(found.scores), found.error_rules, located, found.disposition, found.truncation_detected)
        response = self.calls[-1].response if self.calls else None
        self._owed, self.reviewed = None, Reviewed(validated.reply, response.data.model if response else None, review)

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
        self.outcome = event
        if isinstance(event.data, ScoreFinalized):
            self.score = event.data
        return None

    def _appealed(self, event: Appeal) -> str | None:
        if not self.outcome or self.erased:
            return "the item has no outcome yet, or is erased"
        if self._roster_from is None or event.seq < self._roster_from:
            if isinstance(event.data, ContestRefused) and not self.contested:
                return "no appeal is open"
            self.standing.append(event)
        self.appeals.append(event)
        return None

    def _confirmed(self, event: Event[DecisionConfirmed]) -> str | None:
        if self.erased or not self.appeals or self._roster_from is None or event.seq < self._roster_from:
            return "there is no decision to confirm"
        return None

    def _rated(self, event: Event[ItemRated]) -> str | None:
        if not self.score or self.erased or self._roster_from is None or event.seq < self._roster_from:
            return "the item has no score or is erased, or there is no roster"
        self.ratings.append(event)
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
    DecisionConfirmed.type: Trail._confirmed,
    ItemRated.type: Trail._rated,
    ItemHeld.type: Trail._held,
    ItemErased.type: Trail._erased,
}
