"""What a query can ask of one item, and how a proved item answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, Self

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import ItemText
from ledger.core.events.governance import ContestRefused
from ledger.core.trail import Status, Trail
from ledger.names import plain_name
from ledger.store.projections import search_key
from ledger.web.finding.text import passages_of, searchable
from ledger_scoring.common.tally import tag_scores
from ledger_scoring.common.terms import Terms

ReviewState = Literal["open", "awaiting", "overridden", "refused"]


def review_states(trail: Trail) -> Iterator[ReviewState]:
    """Yield each state that an item's appeals are in, the most urgent first. Nobody can decide an erased item."""
    if trail.awaiting and not trail.erased:
        yield "awaiting"
    if trail.contested and not trail.erased:
        yield "open"
    if trail.override:
        yield "overridden"
    if any(isinstance(event.data, ContestRefused) for event in trail.standing):
        yield "refused"


class Findings(NamedTuple):
    """What only an item's own events say of its score."""

    split: bool = False
    dropped: bool = False
    """Whether a deduction cost nothing because its quote is not in the text."""
    passed_on_dropped: bool = False
    tags: Mapping[str, float | None] = {}
    """Each tag of its rubric, with the score over that tag's criteria if there is one."""
    deducted: float = 0
    critical_failed: tuple[str, ...] = ()
    withheld: str | None = None
    """Why it has no score."""


_NO_FINDINGS = Findings()


def scores_by_tag(terms: Terms, criteria: Mapping[str, Fraction | None] | None) -> dict[str, float | None]:
    """Return `Findings.tags`. `criteria` are the raw scores, or None for an item that has no score."""
    found: dict[str, float | None] = dict.fromkeys(terms.by_tag)
    if found and criteria is not None:
        scores = {criterion.id: criteria.get(criterion.id) for criterion in terms.criteria}
        found.update({tag: float(score) for tag, score in tag_scores(terms, scores).items()})
    return found


def fields_of(text: ItemText | None) -> dict[str, str]:
    """Return the fields by which an item can be filtered: its metadata, its subject and its prompt's id.

    As in the slices of `ledger stats`, a value has its plain spelling, and a blank one counts as none.
    """
    if text is None:
        return {}
    fields = text.metadata | {"subject": text.subject, "prompt_id": text.prompt_id}
    return {name: plain_name(value) for name, value in fields.items() if value and not value.isspace()}


@dataclass(slots=True, eq=False)
class ItemFacts:
    """One item. A catalog fills in `findings`, and `fields` with `text`, only once a query needs them."""

    seq: int
    rubric: int
    model: str | None
    id: str | None
    """As the projections hold it. None once it is erased."""
    status: Status = "pending"
    applied_cap: str | None = None
    engine_final: float | None = None
    engine_passed: bool | None = None
    final: float | None = None
    """The score that stands: an override's if there is one. So is `passed`."""
    passed: bool | None = None
    appealed: bool = False
    """Whether any appeal or decision is recorded, even one that has no effect."""
    review: tuple[ReviewState, ...] = ()
    contested: bool = False
    """Whether an appeal has no answer, even if an erasure has closed it."""
    unauthorised: bool = False
    left_behind: bool = False
    """Whether it has left an earlier run's override behind. A catalog finds that out only to sort by notes."""
    findings: Findings = _NO_FINDINGS
    fields: Mapping[str, str] | None = None
    text: bytes | None = None

    @classmethod
    def of(cls, dossier: Dossier, *, with_text: bool) -> Self:
        """Return the facts of a proved item."""
        trail, score = dossier.trail, dossier.trail.score
        item_id = search_key(dossier.text.id) if dossier.text else None
        facts = cls(trail.seq, dossier.rubric.seq, trail.submitted.data.model, item_id, trail.status)
        if score:
            facts.applied_cap = score.applied_cap
            facts.engine_final, facts.engine_passed = float(score.final), score.passed
        facts.settle(trail)
        facts.findings = Findings(
            split=score is not None and score.split,
            dropped=any(gate.data.verdict == "quote_not_found" for gate in trail.gates),
            passed_on_dropped=score is not None and score.passed_on_dropped,
            tags=scores_by_tag(dossier.rubric.terms, dict(score.criteria) if score else None),
            deducted=float(score.deducted) if score else 0,
            critical_failed=tuple(score.critical_failed) if score else (),
            withheld=trail.withheld,
        )
        facts.fields = fields_of(dossier.text)
        if with_text:
            facts.text = searchable(passages_of(dossier))
        return facts

    def settle(self, trail: Trail) -> None:
        """Take in the appeals and decisions of the item's proved trail."""
        self.appealed, self.review = bool(trail.appeals), tuple(review_states(trail))
        self.contested, self.unauthorised = trail.contested, bool(trail.unauthorised)
        self.final, self.passed = self.engine_final, self.engine_passed
        if trail.override:
            self.final, self.passed = float(trail.override.data.final), trail.override.data.passed
