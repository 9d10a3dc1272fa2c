"""A plan: what a run would hold, worked out before anything is written or paid for."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from ledger.core.dossier import Dossier, Run, StoredRubric, characters, judge_checksum
from ledger.core.events.attachments import SALT_BYTES, RunInput
from ledger.core.events.codec import make
from ledger.core.events.items import Citation, ItemSubmitted
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, Versioned
from ledger.core.log.canonical import canonical
from ledger.core.results import registration, run_lineage
from ledger.errors import InputError
from ledger.intake.batch import Batch
from ledger.judges.policy import Policy
from ledger.judges.protocol import LiveJudge
from ledger.judges.recorded import RecordedJudge
from ledger.runs.item_job import TallyInputs
from ledger.runs.takeover import Takeover
from ledger_scoring import ENGINES, newest_version
from ledger_scoring.common.engine import Engine
from ledger_scoring.common.item import Item
from ledger_scoring.common.results import ItemFacts
from ledger_scoring.common.rubric import Rubric

Judge = LiveJudge | RecordedJudge
Citer = Callable[[Item, Rubric], tuple[Citation, Takeover] | None]
"""Finds the earlier item whose replies a new one can take over."""

_A_DEDUCTION = 1000
"""What the event of one evidence gate counts for in the size of a page, in characters."""


class PlannedRubric(NamedTuple):
    registered: RubricRegistered
    text: Rubric | None
    """None for an erased rubric, which only erased items use."""
    salt: bytes | None = None
    """Of its attachment, if its digests are salted."""
    seq: int | None = None
    """Its event, once it is known to have one."""

    @classmethod
    def of(cls, rubric: Rubric, *, inline: bool = False) -> "PlannedRubric":
        salt = secrets.token_bytes(SALT_BYTES) if inline else None
        return cls(registration(rubric, inline=inline, salt=salt), rubric, salt)

    @classmethod
    def of_stored(cls, stored: StoredRubric) -> "PlannedRubric":
        return cls(stored.registered, stored.text, seq=stored.seq)

    @property
    def key(self) -> str:
        """Its checksum or, if that was erased, the commitment to it."""
        return self.text.checksum if self.text else self.registered.checksum

    def as_stored(self) -> StoredRubric:
        return StoredRubric(self.seq or 0, self.registered, self.text)


class PlannedItem(NamedTuple):
    """One item to submit."""

    rubric: str
    """The `key` of its rubric."""
    model: str | None
    facts: ItemFacts
    item: Item | None
    """None in a re-score. The text of an item that cites another is not stored again."""
    cites: Citation | None = None
    takeover: Takeover | None = None
    inputs: TallyInputs | None = None
    """If they are known already, the item gets its outcome as it is submitted."""

    @classmethod
    def of(cls, engine: Engine, item: Item, rubric: Rubric, cite: Citer | None = None) -> "PlannedItem":
        facts, cited = engine.read_facts(rubric.terms, item), cite(item, rubric) if cite else None
        if cited:
            return cls(rubric.checksum, item.model, facts, item, *cited)
        return cls(rubric.checksum, item.model, facts, item)

    @classmethod
    def citing(
        cls, old: Dossier, rubric: str, facts: ItemFacts, takeover: Takeover | None, inputs: TallyInputs | None
    ) -> "PlannedItem":
        trail, judged = old.trail, takeover.judged if takeover else None
        cites = Citation(item=trail.seq, origin=trail.origin, judged=judged, erased=old.item is None)
        if takeover and takeover.members and inputs and inputs.lacks_text:
            inputs = inputs._replace(reviewed=None)  # As in `Dossier.combined`.
        return cls(rubric, trail.submitted.data.model, facts, None, cites, takeover, inputs)

    @property
    def size(self) -> int:
        """Roughly the memory that it takes to submit it, in characters."""
        reviewed = self.takeover.reviewed if self.takeover else None
        return characters(self.item) + (_A_DEDUCTION * len(reviewed.review.deductions) if reviewed else 0)

    def submitted(self, rubric: int, *, other_fields: bool = False) -> ItemSubmitted:
        takeover = self.takeover or Takeover()
        return make(
            ItemSubmitted,
            rubric=rubric,
            model=self.model,
            cites=self.cites,
            other_fields=other_fields,
            findings=takeover.findings,
            members=takeover.members,
            **self.facts._asdict(),
        )


class PlannedItems(NamedTuple):
    entries: Iterable[PlannedItem]
    rubrics: Mapping[str, PlannedRubric]
    """By their `key`, each with its seq."""
    as_of: int
    """The size of the log that the entries' citations were read from."""


@dataclass(frozen=True)
class Plan:
    engine: str
    """Its version."""
    count: int | None
    """None if the items will arrive one by one."""
    entries: Callable[[], Iterator[PlannedItem]]
    """For a panel, those of its first member."""
    rubrics: Mapping[str, PlannedRubric]
    """By their `key`."""
    items_digest: str
    assignment: str
    """The digest of which item has which rubric."""
    judges: tuple[Judge, ...]
    """Empty if no call will be made. Several make a panel."""
    benchmark: Versioned | None = None
    rescores: int | None = None
    replies_of: Run | None = None
    """The run whose replies a re-score takes over."""
    as_of: int = 0
    """The size of the log that its citations were read from."""
    reuses_replies: bool = False
    """Whether its items may take over another run's replies."""

    @property
    def policy_checksum(self) -> str | None:
        if self.judges:
            return judge_checksum([judge.policy.checksum for judge in self.judges])
        return self.replies_of.policy_checksum if self.replies_of else None

    @cached_property
    def input(self) -> RunInput:
        """Two plans with one input are one run: the second resumes it, or reports it."""
        replies: object = bool(self.judges)
        if len(self.judges) > 1:
            replies = [[judge.policy.checksum, _digest_of_replies(judge)] for judge in self.judges]
        elif self.judges:
            replies = _digest_of_replies(self.judges[0]) or True
        lineage = run_lineage(self.engine, self.policy_checksum, self.rubrics)
        benchmark = self.benchmark.model_dump() if self.benchmark else None
        whole = [self.items_digest, self.assignment, lineage, replies, benchmark, self.rescores]
        return RunInput(input=sha256(canonical(whole)).hexdigest(), items=self.items_digest)

    def needs_call(self, entry: PlannedItem) -> bool:
        needs_judge = self.rubrics[entry.rubric].registered.terms.needs_judge
        return needs_judge and entry.facts.has_response and entry.inputs is None and entry.takeover is None


def _digest_of_replies(judge: Judge) -> str | None:
    return judge.digest if isinstance(judge, RecordedJudge) else None


def policy_registration(policy: Policy) -> PolicyRegistered:
    fields = {name: getattr(policy, name) for name in PolicyRegistered.model_fields}
    return PolicyRegistered.model_validate(fields | {"provider": policy.api})


def needed_judges(rubrics: Mapping[str, PlannedRubric], judges: Sequence[Judge]) -> tuple[Judge, ...]:
    """Return the judges, or none if no rubric needs one, so that they are no part of the lineage."""
    judged = [rubric.registered for rubric in rubrics.values() if rubric.registered.terms.needs_judge]
    if not judged:
        return ()
    if not judges:
        raise InputError(
            f"rubric {judged[0].name} needs a judge. "
            "Name one with --judge: openai:MODEL, anthropic:MODEL, recorded:FILE or a policy file"
        )
    files = list(filter(None, map(_digest_of_replies, judges)))
    if len(set(files)) < len(files):
        raise InputError("two members of a panel cannot share their replies. Give each its own file of them")
    return tuple(judges)


def refuse_unfit_rubrics(engine: str, rubrics: Iterable[PlannedRubric]) -> None:
    for rubric in rubrics:
        problem = ENGINES[engine].problem_with(rubric.text) if rubric.text else None
        if problem:
            advice = "" if engine == newest_version() else f". Pass --engine {newest_version()}"
            raise InputError(f"rubric {rubric.registered.name}: {problem}{advice}")


def plan_batch(
    engine: str,
    batch: Batch,
    judges: Sequence[Judge],
    benchmark: Versioned | None,
    cite: Citer | None = None,
    as_of: int = 0,
) -> Plan:
    def entries() -> Iterator[PlannedItem]:
        for item, rubric in batch.items(conversations=ENGINES[engine].reads_conversations):
            yield PlannedItem.of(ENGINES[engine], item, rubric, cite)

    rubrics = {key: PlannedRubric.of(rubric, inline=key in batch.inline) for key, rubric in batch.rubrics.items()}
    judges = needed_judges(rubrics, judges)
    plan = Plan(engine, batch.count, entries, rubrics, batch.digest, batch.assignment, judges, benchmark)
    return replace(plan, as_of=as_of, reuses_replies=cite is not None)


def plan_stream(rubric: Rubric, judge: Judge | None, benchmark: Versioned | None) -> Plan:
    """Its items are not known yet, so it has the input of no other run."""
    rubrics, judges = {rubric.checksum: PlannedRubric.of(rubric)}, (judge,) if judge else ()
    refuse_unfit_rubrics(newest_version(), rubrics.values())
    unique = secrets.token_hex(32)
    return Plan(newest_version(), None, lambda: iter(()), rubrics, unique, rubric.checksum, judges, benchmark)
