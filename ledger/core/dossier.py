"""A dossier: everything that one item's outcome rests on. That is its trail, what it cites, and its text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, TypeVar

from ledger.core.events.attachments import ItemText, ReplyText
from ledger.core.events.base import Event
from ledger.core.events.items import JudgeResponded
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunOpened, Versioned
from ledger.core.log.canonical import canonical
from ledger.core.trail import Reviewed, Trail
from ledger.errors import UnverifiableError
from ledger_scoring import ENGINES
from ledger_scoring.common.engine import Engine
from ledger_scoring.common.item import Item
from ledger_scoring.common.judge_view import JudgeView
from ledger_scoring.common.results import DecidedDeduction, LocatedDeduction, Prompt, Rejection, Reply
from ledger_scoring.common.rubric import Rubric
from ledger_scoring.common.terms import Terms

T = TypeVar("T")

PAGE = 128
"""How many items are read at a time."""
PAGE_CHARACTERS = 16 << 20


class Run(NamedTuple):
    opened: Event[RunOpened]
    policy: PolicyRegistered | None
    installed_libraries: tuple[Versioned, ...]
    """The libraries that the run names, in the versions that this machine has."""
    members: "tuple[Run, ...]" = ()
    """If it combines the findings of a panel, the members' runs."""

    @property
    def seq(self) -> int:
        return self.opened.seq

    @property
    def name(self) -> str:
        return self.opened.data.name

    @property
    def engine(self) -> Engine:
        """The engine that the run was opened under. Nothing else may score or verify its items."""
        self.require_engine()
        return ENGINES[self.opened.data.engine]

    def require_engine(self) -> None:
        """Raise UnverifiableError unless this release has the run's engine."""
        version = self.opened.data.engine
        if version not in ENGINES:
            raise UnverifiableError(f"run {self.name} was scored by engine {version}, which this release does not have")

    @property
    def changed_libraries(self) -> list[Versioned]:
        """The run's libraries that are installed in another version, or not at all."""
        return [library for library in self.opened.data.libraries if library not in self.installed_libraries]

    @property
    def is_member(self) -> bool:
        return self.seq in self.opened.data.panel

    @property
    def panel_run(self) -> int | None:
        """If it is a panel's member, the seq of the panel's own run."""
        return self.opened.data.panel[-1] + 1 if self.is_member else None

    @property
    def cited_run(self) -> int | None:
        return self.opened.data.cited_run(self.seq)

    @property
    def policies(self) -> list[PolicyRegistered]:
        """Those of its judges: none, its own, or each member's."""
        return [run.policy for run in self.members or (self,) if run.policy]

    @property
    def policy_checksum(self) -> str | None:
        if self.members:
            return panel_checksum(policy.checksum for policy in self.policies)
        return self.policy.checksum if self.policy else None

    @property
    def recorded(self) -> bool:
        """Whether its replies came from a file, so that the ledger did not see the calls."""
        return any(policy.provider == "recorded" for policy in self.policies)


def judge_checksum(policies: list[str]) -> str | None:
    """Return what stands for no judge, one judge or a panel in a lineage, given the checksum of each policy."""
    if len(policies) > 1:
        return panel_checksum(policies)
    return policies[0] if policies else None


def panel_checksum(policies: Iterable[str]) -> str:
    """Return what stands for a panel in a lineage, given the checksum of each member's policy."""
    return sha256(canonical(sorted(policies))).hexdigest()


@dataclass(frozen=True)
class StoredRubric:
    seq: int
    registered: RubricRegistered
    text: Rubric | None
    """None once it is erased."""
    erased_at: int | None = None
    """The seq of the event that erased it."""

    @cached_property
    def terms(self) -> Terms:
        return self.registered.terms

    @cached_property
    def judge_view(self) -> JudgeView | None:
        """What the judge sees, or None if the rubric needs no judge or is erased."""
        return self.text.judge_view if self.text else None

    @property
    def checksum(self) -> str | None:
        """None once an inline rubric is erased, if the log holds only a salted commitment to it."""
        if self.registered.salted:
            return self.text.checksum if self.text else None
        return self.registered.checksum

    @property
    def judge_view_checksum(self) -> str | None:
        """None if the rubric needs no judge, and wherever `checksum` is."""
        if self.registered.salted:
            return self.judge_view.checksum if self.judge_view else None
        return self.registered.judge_view

    @property
    def name(self) -> str:
        return self.registered.name


class ReplyReading(NamedTuple):
    """What decides, besides the judge view, which findings a reply gives."""

    engine: str
    exact_quotes: bool

    @classmethod
    def of(cls, run: Run, rubric: StoredRubric) -> "ReplyReading":
        return cls(run.opened.data.engine, rubric.terms.exact_quotes)


class Judging(NamedTuple):
    """The item that holds the replies: the item itself, or an earlier one whose replies it takes over."""

    trail: Trail
    """If a later item read its replies anew, it has that item's findings in place of its own."""
    run: Run
    rubric: StoredRubric
    reading: ReplyReading
    """How the findings were read."""
    replies: dict[int, ReplyText]
    """By the seq of their `judge.responded` event. Empty once erased."""


class Dossier(NamedTuple):
    trail: Trail
    run: Run
    rubric: StoredRubric
    cited: Trail | None
    """The item of an earlier run that this one scores again."""
    origin: Trail
    """The item that holds the text."""
    judging: Judging
    panel: tuple[Judging, ...] = ()
    """In a panel's run, the members' items, which then hold the replies."""
    combined: Reviewed | None = None
    """The panel's findings, unless a member has no valid reply or the outcome is withheld as erased."""
    text: ItemText | None = None
    """None once it is erased, as is `item`."""
    item: Item | None = None

    @property
    def label(self) -> str:
        """The item's id, or `#SEQ` once that is erased."""
        return self.text.id if self.text else f"#{self.trail.origin}"

    @property
    def reviewed(self) -> Reviewed | None:
        """The findings that the outcome rests on: those of the valid reply, or the panel's."""
        return self.combined if self.panel else self.judging.trail.reviewed

    @property
    def answered_by(self) -> list[str]:
        """The model that gave each valid reply, by the provider's word."""
        return [each.trail.answered_by for each in self.panel or (self.judging,) if each.trail.answered_by]

    def by_judge(self) -> "list[Dossier]":
        """Return the item as each of its judges saw it: once, or once for each member of a panel."""
        if not self.panel:
            return [self]
        return [self._replace(judging=member, panel=(), combined=None) for member in self.panel]

    @property
    def needs_review(self) -> bool:
        """Whether the rubric asks a judge about this item at all."""
        return self.rubric.terms.needs_judge and self.trail.submitted.data.has_response

    @property
    def needs_request(self) -> bool:
        """Whether the judge is still to be asked. A writer asks while this holds, and verify insists that it did."""
        judged, policy = self.judging.trail, self.judging.run.policy
        if self.panel or not self.needs_review or judged.reviewed or judged.too_long:
            return False
        return policy is None or judged.attempts < policy.attempts

    def prompt(self) -> Prompt | None:
        """Return what the judge is asked, or None if there is no judge or the text is erased."""
        view = self.rubric.judge_view
        if view is None or self.text is None or self.item is None:
            return None
        return self.run.engine.build_prompt(view, self.item, self.text.nonce)

    def read_reply(self, response: JudgeResponded, text: ReplyText) -> Reply | Rejection:
        """Validate one of the judge's raw replies to this item."""
        view = self.rubric.judge_view
        if view is None:
            raise ValueError("a reply can be read only under a rubric that has its text and needs a judge")
        finish = response.result if response.result in ("length", "refusal") else "stop"
        # A recorded reply may name a rubric. That is held against the rubric under which the reply first came.
        other_rubric = text.rubric_checksum not in (None, self.judging.rubric.checksum)
        return self.run.engine.read_reply(view, text.reply, finish, other_rubric=other_rubric)

    def deductions(self) -> Iterator[tuple[LocatedDeduction, DecidedDeduction]]:
        """Yield each deduction of the valid reply, with what this item's quote check decided."""
        return self.trail.deductions(self.reviewed)

    def same_text_as(self, other: "Dossier") -> bool:
        """Tell whether both scored one response to one prompt, as far as an erasure lets that be known."""
        if self.text and other.text:
            return _scored_text(self.text) == _scored_text(other.text)
        return self.trail.origin == other.trail.origin


def _scored_text(text: ItemText) -> object:
    return text.prompt, text.response, text.messages


def paged(values: Iterable[T], most: int, characters_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Cut a stream into pages of at most so many values, and fewer if their texts are long, to keep memory bounded."""
    page: list[T] = []
    size = 0
    for value in values:
        page.append(value)
        size += characters_of(value)
        if len(page) == most or size > PAGE_CHARACTERS:
            yield page
            page, size = [], 0
    if page:
        yield page


def characters(item: Item | None) -> int:
    if item is None:
        return 0
    said = sum([len(part.text) for message in item.messages for part in message.parts]) if item.messages else 0
    return said + len(item.response or "") + len(item.prompt or "") + sum(map(len, item.metadata.values()))


def pages_of_dossiers(dossiers: Iterable[Dossier]) -> Iterator[list[Dossier]]:
    def characters_of(dossier: Dossier) -> int:
        replies = [text.reply or "" for each in dossier.panel or (dossier.judging,) for text in each.replies.values()]
        return characters(dossier.item) + sum(map(len, replies))

    return paged(dossiers, PAGE, characters_of)
