"""A query of a run's items: which to list, and in what order. It is asked of the catalog and of proved items alike."""

import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ledger.core.events.base import Name
from ledger.core.trail import Status
from ledger.names import plain_name
from ledger.store.projections import search_key
from ledger.web.finding.facts import ItemFacts, ReviewState
from ledger.web.finding.text import search_form
from ledger_scoring.common.item import field_key

Condition = Callable[[ItemFacts], bool]
_Score = Annotated[float, Field(ge=0, le=100)]
_Sort = Literal[
    "item", "-item", "model", "-model", "score", "-score", "verdict", "-verdict",
    "review", "-review", "notes", "-notes", "tag", "-tag", "field", "-field",
    "id", "-id", "final", "-final", "status", "-status",
]  # fmt: skip
_VERDICTS = {"passed": True, "failed": False, "none": None}
_URGENCY = {"awaiting": 0, "open": 1, "overridden": 2, "refused": 3}
_DIGITS = re.compile(r"[0-9]+")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class ItemQuery(BaseModel):
    """An item must meet every condition that is given. Its score and its verdict are an override's, if it has one."""

    q: str | None = Field(
        None,
        max_length=1000,
        description="A phrase in the id, prompt, response, conversation or judge's reasons, in any letter case.",
    )
    id: str | None = Field(None, description="An id, or a part of one, in the same case.")
    model: Name | None = Field(None, description="The system that wrote the response.")
    status: Status | None = Field(None, description="The engine's outcome, whatever an override says.")
    verdict: Literal["passed", "failed", "none"] | None = Field(None, description="`none` is an item with no score.")
    min: _Score | None = Field(None, description="The lowest score to list.")
    max: _Score | None = Field(None, description="The highest.")
    below: _Score | None = Field(None, description="Lists only scores under this one.")
    capped: bool | None = Field(None, description="Whether a cap lowered the engine's score.")
    cap: str | None = Field(None, description="The id of the cap that lowered it.")
    review: Literal[ReviewState, "contested", "any", "none"] | None = Field(
        None,
        description="`open` or `contested`: an appeal has no answer. `awaiting`: a decision needs a second reviewer. "
        "`any` and `none`: whether any appeal or decision is recorded.",
    )
    split: bool | None = Field(None, description="Whether a panel's members differ on the verdict.")
    dropped: bool | None = Field(None, description="Whether a quote was dropped because it is not in the text.")
    passed_on_dropped: bool | None = Field(None, description="Whether the engine passed it only because of that.")
    tag: str | None = Field(None, description="A tag that the item's rubric has.")
    field: str | None = Field(None, description="A metadata field that the item has, or `subject` or `prompt_id`.")
    value: str | None = Field(None, description="The whole value of that field, in the same case.")
    sort: _Sort | None = Field(
        None,
        description="A column, with `-` before it for descending. `tag` is the score of the given tag, and `field` the "
        "value of the given field. `notes` groups items by their first note, from overrides to erasures. `id` is "
        "`item`. `final` and `status` are the engine's, as in a record. Items with no value come last, and ties keep "
        "the order of the input.",
    )

    @property
    def mistake(self) -> str | None:
        """Why its parameters make no sense together."""
        if self.min is not None and self.max is not None and self.min > self.max:
            return f"the lowest score, min, is above the highest, max: no score is from {self.min:g} to {self.max:g}"
        if self.value is not None and self.field is None:
            return "a value needs the name of its field"
        return None

    @property
    def phrase(self) -> bytes:
        """`q` in search form. It is empty if there is nothing to search for."""
        return search_form(self.q or "")

    @property
    def sorts_by_notes(self) -> bool:
        return self.sort in ("notes", "-notes")

    @property
    def needs_findings(self) -> bool:
        filters = (self.split, self.dropped, self.passed_on_dropped, self.tag)
        return self.sorts_by_notes or any(each is not None for each in filters)

    @property
    def needs_text(self) -> bool:
        return bool(self.phrase) or self.field is not None

    def admitted(self, items: Iterable[ItemFacts]) -> Iterator[ItemFacts]:
        """Yield the items that meet every condition."""
        for condition in (*self._on_the_outcome(), *self._on_the_findings(), *self._on_the_text()):
            items = filter(condition, items)
        return iter(items)

    def _on_the_outcome(self) -> Iterator[Condition]:
        least, most, below, verdict = self.min, self.max, self.below, self.verdict
        if self.model is not None:
            yield _equals("model", self.model)
        if self.status is not None:
            yield _equals("status", self.status)
        if verdict is not None:
            yield _equals("passed", _VERDICTS[verdict])
        if least is not None:
            yield lambda item: item.final is not None and item.final >= least
        if most is not None:
            yield lambda item: item.final is not None and item.final <= most
        if below is not None:
            yield lambda item: item.final is not None and item.final < below
        if self.capped is not None:
            yield lambda item: (item.applied_cap is not None) == self.capped
        if self.cap is not None:
            yield _equals("applied_cap", self.cap)
        if self.review in ("any", "none"):
            yield _equals("appealed", self.review == "any")
        elif self.review is not None:
            state = "open" if self.review == "contested" else self.review
            yield lambda item: state in item.review

    def _on_the_findings(self) -> Iterator[Condition]:
        for flag in ("split", "dropped", "passed_on_dropped"):
            if getattr(self, flag) is not None:
                yield _equals(f"findings.{flag}", getattr(self, flag))
        if self.tag is not None:
            yield lambda item: self.tag in item.findings.tags

    def _on_the_text(self) -> Iterator[Condition]:
        part_of_id, phrase, name = search_key(self.id), self.phrase, field_key(self.field or "")
        if part_of_id:
            yield lambda item: part_of_id in (item.id or "")
        if self.field is not None:
            yield lambda item: name in (item.fields or {})
        if self.value is not None:
            value = plain_name(self.value)
            yield lambda item: (item.fields or {}).get(name) == value
        if phrase:
            yield lambda item: phrase in (item.text or b"")

    def sort_key(self) -> Callable[[ItemFacts], Any]:
        """Return the function that gives an item's value in the sorted column, or None if it has none."""
        tag, name = self.tag or "", field_key(self.field or "")
        keys: dict[str, Callable[[ItemFacts], Any]] = {
            "": attrgetter("seq"),
            "item": lambda item: _natural(item.id),
            "id": lambda item: _natural(item.id),
            "model": lambda item: item.model and item.model.casefold(),
            "score": attrgetter("final"),
            "final": attrgetter("engine_final"),
            "status": attrgetter("status"),
            "verdict": attrgetter("passed"),
            "review": lambda item: _URGENCY[item.review[0]] if item.review else None,
            "notes": _first_note,
            "tag": lambda item: item.findings.tags.get(tag),
            "field": lambda item: _number_or_text((item.fields or {}).get(name)),
        }
        return keys[(self.sort or "").removeprefix("-")]

    def ordered(self, items: list[ItemFacts]) -> list[ItemFacts]:
        """Sort items that are in the order of the input. Those with no value come last in both directions."""
        if self.sort is None:
            return items
        keys = list(map(self.sort_key(), items))
        places = [place for place, key in enumerate(keys) if key is not None]
        places.sort(key=keys.__getitem__, reverse=self.sort.startswith("-"))
        places += [place for place, key in enumerate(keys) if key is None]
        return [items[place] for place in places]


def _equals(attribute: str, wanted: object) -> Condition:
    read = attrgetter(attribute)
    return lambda item: read(item) == wanted


def _first_note(item: ItemFacts) -> tuple[int, object] | None:
    """Return a key for the first of an item's notes: its kind, and then what it says. None if the item has no note.

    The kinds are in the order in which the macro `remarks` shows them.
    """
    findings, is_erased = item.findings, item.id is None
    notes = (
        "overridden" in item.review,
        item.left_behind,
        item.unauthorised,
        item.contested and is_erased,
        item.status == "pending",
        findings.withheld,
        item.applied_cap,
        findings.critical_failed,
        -findings.deducted,  # The largest first.
        findings.passed_on_dropped,
        findings.split,
        is_erased,
    )
    for kind, note in enumerate(notes):
        if note:
            return kind, note
    return None


def _natural(text: str | None) -> str | None:
    """Return a key by which item-2 comes before Item-10."""
    if text is None:
        return None
    return _DIGITS.sub(lambda digits: digits.group().zfill(20), text.casefold())


def _number_or_text(value: str | None) -> tuple[int, object] | None:
    """Return a key by which numbers come in their own order, and before text."""
    if value is None:
        return None
    if _NUMBER.fullmatch(value):
        return 0, float(value)
    return 1, _natural(value)
