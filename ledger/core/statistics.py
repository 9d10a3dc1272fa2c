"""A run's statistics: counts with no text in them, which `run.closed` carries as its attachment.

They let a reader summarise a run of any size from one proved event. Counts add up in any order, so verify can compute
them in shards.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from pydantic import TypeAdapter

from ledger.core.events.base import LARGEST_COUNT, Amount, Count, Part, Points
from ledger.core.events.runs import Totals
from ledger.core.log.canonical import canonical, parse_canonical
from ledger.core.trail import Reviewed, Status, Trail
from ledger_scoring.common.exact import ZERO, read_exact, write_exact
from ledger_scoring.common.results import Verdict


class OutcomeKey(NamedTuple):
    model: str | None
    status: Status
    final: str | None = None
    passed: bool | None = None
    applied_cap: str | None = None
    unreviewed: bool = False

    @classmethod
    def of(cls, trail: Trail) -> Self:
        model, score = trail.submitted.data.model, trail.score
        if score is None:
            return cls(model, trail.status)
        return cls(model, "scored", write_exact(score.final), score.passed, score.applied_cap, score.unreviewed)


class RubricKey(NamedTuple):
    rubric: int
    reviewed: bool
    """Whether the item has a valid reply, of its own or taken over."""
    answered_by: str | None


class CallKey(NamedTuple):
    model: str | None
    result: str
    """`valid`, a rejection code, a failure code, or `unanswered`."""


class VerdictKey(NamedTuple):
    rubric: int
    category: str | None
    verdict: Verdict


class CheckKey(NamedTuple):
    rubric: int
    of: Literal["criterion", "cap"]
    id: str
    result: Literal["passed", "short", "unevaluable"]


class FlagKey(NamedTuple):
    model: str | None
    flag: Literal["passed_on_dropped", "split"]


@dataclass
class Spending:
    input_tokens: int = 0
    output_tokens: int = 0
    latency_ms: int = 0
    cost: Fraction | None = None
    """None if no call had a price."""

    def add(self, other: "Spending") -> None:
        """The counts are by a provider's word, so a sum stops at the largest that an event can hold."""
        self.input_tokens = min(self.input_tokens + other.input_tokens, LARGEST_COUNT)
        self.output_tokens = min(self.output_tokens + other.output_tokens, LARGEST_COUNT)
        self.latency_ms = min(self.latency_ms + other.latency_ms, LARGEST_COUNT)
        if other.cost is not None:
            self.cost = (self.cost or ZERO) + other.cost

    def add_calls(self, trail: Trail) -> None:
        for call in trail.calls:
            if call.response and (data := call.response.data).latency_ms is not None:
                tokens = (data.usage.input_tokens, data.usage.output_tokens) if data.usage else (0, 0)
                self.add(Spending(*tokens, data.latency_ms, data.cost))


class _Spent(Part):
    input_tokens: Count
    output_tokens: Count
    latency_ms: Count
    cost: Amount | None


_KEYS = {
    "outcomes": OutcomeKey,
    "rubrics": RubricKey,
    "calls": CallKey,
    "verdicts": VerdictKey,
    "checks": CheckKey,
    "flags": FlagKey,
}


@dataclass
class Statistics:
    outcomes: Counter[OutcomeKey] = field(default_factory=Counter)
    rubrics: Counter[RubricKey] = field(default_factory=Counter)
    calls: Counter[CallKey] = field(default_factory=Counter)
    """This run's own requests, without those that it cites."""
    verdicts: Counter[VerdictKey] = field(default_factory=Counter)
    checks: Counter[CheckKey] = field(default_factory=Counter)
    flags: Counter[FlagKey] = field(default_factory=Counter)
    spent: Spending = field(default_factory=Spending)

    def add(self, trail: Trail, reviewed: Reviewed | None) -> None:
        """Counts one item, with its valid reply: its own, or one that it took over."""
        model, rubric = trail.submitted.data.model, trail.submitted.data.rubric
        self.outcomes[OutcomeKey.of(trail)] += 1
        if trail.score and trail.score.passed_on_dropped:
            self.flags[FlagKey(model, "passed_on_dropped")] += 1
        if trail.score and trail.score.split:
            self.flags[FlagKey(model, "split")] += 1
        self.rubrics[RubricKey(rubric, reviewed is not None, reviewed.answered_by if reviewed else None)] += 1
        self.spent.add_calls(trail)
        for call in trail.calls:
            if call.response is None:
                self.calls[CallKey(None, "unanswered")] += 1
            else:
                result = call.validation.data.result if call.validation else call.response.data.result
                self.calls[CallKey(call.response.data.model, result if isinstance(result, str) else "valid")] += 1
        for located, decided in trail.deductions(reviewed):
            self.verdicts[VerdictKey(rubric, located.category, decided.verdict)] += 1
        if trail.checks:
            self._add_checks(rubric, "criterion", trail.checks.data.criteria)
            self._add_checks(rubric, "cap", trail.checks.data.caps)

    def _add_checks(
        self, rubric: int, of: Literal["criterion", "cap"], shares: Iterable[tuple[str, Fraction | None]]
    ) -> None:
        for name, share in shares:
            key = CheckKey(rubric, of, name, "unevaluable" if share is None else "passed" if share == 1 else "short")
            self.checks[key] += 1

    def merge(self, other: "Statistics") -> None:
        for name in _KEYS:
            getattr(self, name).update(getattr(other, name))
        self.spent.add(other.spent)

    @property
    def totals(self) -> Totals:
        return totals_of(self.outcomes.items())

    @property
    def answered_by(self) -> list[str]:
        """The models whose valid replies the run rests on, whether it asked them itself or took the replies over."""
        return sorted({key.answered_by for key in self.rubrics if key.answered_by})

    def encode(self) -> bytes:
        """Canonical JSON. Each count is a row of its key and its number; the rows are sorted by their own bytes."""
        rows = {name: sorted(([*key, n] for key, n in getattr(self, name).items()), key=canonical) for name in _KEYS}
        if not self.flags:  # As in every run of engine 1.
            del rows["flags"]
        return canonical({**rows, "spent": vars(self.spent)}, write_exact)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Raises ValueError."""
        statistics = cls()
        try:
            fields = {"flags": [], **parse_canonical(content)}
            for name, key in _KEYS.items():
                read, count = _reader(key), _reader(Count)
                getattr(statistics, name).update({read(row[:-1]): count(row[-1]) for row in fields[name]})
            statistics.spent = Spending(**vars(_Spent.model_validate(fields["spent"])))
            for outcome in statistics.outcomes:
                _reader(Points if outcome.status == "scored" else None)(outcome.final)
            totals_of(statistics.outcomes.items())
        except (LookupError, TypeError, ValueError):
            raise ValueError("not a run's statistics") from None
        return statistics


@cache
def _reader(kind: Any) -> Callable[[object], Any]:
    return TypeAdapter(kind).validate_python


def totals_of(outcomes: Iterable[tuple[OutcomeKey, int]]) -> Totals:
    counts: Counter[str] = Counter()
    total = ZERO
    for key, n in outcomes:
        counts.update({"total": n, key.status: n, "passed": n * bool(key.passed), "unreviewed": n * key.unreviewed})
        counts["capped"] += n * (key.applied_cap is not None)
        if key.final is not None:
            total += n * read_exact(key.final)
    return Totals.model_validate({**{name: counts[name] for name in Totals.model_fields}, "sum": total})
