"""Events that register what a run is scored by, and that open and close it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, field_validator

from ledger.core.events.base import Amount, Attached, Count, Digest, Name, Part, Seq
from ledger_scoring.common import limits
from ledger_scoring.common.terms import RubricId, Terms

Provider = Literal["openai", "anthropic", "callable", "recorded"]
Attempts = Annotated[int, Field(ge=1, le=10)]
_HEAVIEST = 1_000_000


class RubricRegisteredV1(Attached):
    """A rubric's ids and numbers. Its canonical form is attached, and hashes to the checksum."""

    type = "rubric.registered"

    id: RubricId
    version: RubricId
    checksum: Digest
    judge_view: Digest | None = Field(description="The checksum of what the judge sees; null if it needs no judge.")
    inline: bool = Field(description="Whether it came inside an item, and so is erased with its last item.")
    terms: Terms

    @property
    def name(self) -> str:
        return f"{self.id}@{self.version}"

    @field_validator("terms")
    @classmethod
    def _within_limits(cls, terms: Terms) -> Terms:
        """Once a rubric is erased, nothing else holds its terms to what a rubric could have."""
        points = [terms.pass_threshold, *(cap.cap for cap in terms.caps), *(each.max for each in terms.deductions)]
        points += [cost for each in terms.deductions for _, cost in each.points]
        weights = [max(each.weight, abs(each.points or each.weight)) for each in terms.criteria]
        if not all(0 <= each <= 100 for each in points) or any(weight > _HEAVIEST for weight in weights):
            raise ValueError("a number is out of range")
        if len(terms.model_dump_json().encode()) > limits.TERMS_BYTES:
            raise ValueError(f"over the limit of {limits.TERMS_BYTES:,} bytes")
        return terms


class RubricRegistered(RubricRegisteredV1):
    """A rubric's ids and numbers. Its canonical form is attached."""

    v = 2
    added: ClassVar = {"least_engine": 1, "salted": False}

    least_engine: Count = Field(description="The first engine that has all that the rubric uses.")
    salted: bool = Field(
        description="Whether `checksum` and `judge_view` are salted, so that they confirm no guess after an erasure."
    )


class PolicyRegistered(Attached):
    """Which judge is asked, and how. The whole policy is attached, and hashes to the checksum."""

    type = "policy.registered"

    id: Name
    version: Name
    checksum: Digest
    provider: Provider
    model: Name | None
    attempts: Attempts = Field(description="How many replies an item may use.")


class Versioned(Part):
    name: Name
    version: Name | None


class RunOpenedV1(Attached):
    """A run begins. The digests of its input are attached."""

    type = "run.opened"
    belongs_to = "run"

    name: Name = Field(description="Unique in the ledger.")
    items: Count | None = Field(description="How many items it has; null if they arrive one by one, as from Inspect.")
    benchmark: Versioned | None
    engine: Name
    libraries: tuple[Versioned, ...] = Field(max_length=16, description="The libraries that its checks lean on.")
    policy: Seq | None = Field(description="Its `policy.registered` event; null if it has no judge.")
    lineage: Digest = Field(description="The digest of its engine, its policy and its set of rubrics.")
    rescores: Seq | None = Field(description="The run whose items it scores again.")
    repeats: Seq | None = Field(description="The first earlier run of exactly this input; self-reported.")
    same_items: Seq | None = Field(description="The first earlier run of these items; self-reported.")


class RunOpened(RunOpenedV1):
    """A run begins. The digests of its input are attached.

    A panel is declared before any request, by openings in a row: one for each member, and then the panel's own.
    """

    v = 2
    added: ClassVar = {"panel": (), "approval": None}

    panel: tuple[Seq, ...] = Field(
        max_length=limits.PANEL_MEMBERS, description="The members' runs, if this is one of them or combines them."
    )
    approval: Seq | None = Field(description="The `benchmark.approved` event that it is scored under.")

    def cited_run(self, seq: int) -> int | None:
        """Return the run all of whose items this one cites. A panel's first member holds the items for the rest."""
        if self.rescores is None and self.panel and seq != self.panel[0]:
            return self.panel[0]
        return self.rescores


class Totals(Part):
    total: Count
    scored: Count
    passed: Count
    capped: Count = Field(description="Scores that a cap lowered.")
    unreviewed: Count = Field(description="Scores given under a `review_unavailable` cap.")
    unscored: Count
    generation_failed: Count
    sum: Amount = Field(description="The sum of the final scores.")


class RunClosed(Attached):
    """Every item of the run has an outcome. The run's statistics, which hold no text, are attached."""

    type = "run.closed"
    belongs_to = "run"

    totals: Totals


class RunAbandoned(Attached):
    """A person ends a run that cannot finish. It gets no more items or requests. The reason is attached."""

    type = "run.abandoned"
    needs = "reviewer"
    belongs_to = "run"
