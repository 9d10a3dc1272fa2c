"""Finding one item in other runs.

An item is the same if one run cites it from the other, or if both have its id and their subjects do not differ. But
the items of a file with no ids are numbered by position, so a number alone proves nothing. Two such items must also
have the same text, or the same subject and prompt, or a prompt that tells the item from its neighbours.
"""

import re

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.names import near_key
from ledger.reading.clusters import prompt_key
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Override, outcome_in_words
from ledger.result import Number, Result, number_or_none
from ledger_scoring.common.item import Item

_POSITION = re.compile(r"([0-9]{1,12})((?:/[0-9]+)*)")
"""A row's number, perhaps with that of an epoch or a variant, as other tools' files have."""
_CANDIDATES_PER_RESULT = 5


class OtherScore(Result):
    run: str
    seq: int = Field(description="Its `item.submitted` event.")
    rubric: str
    status: str
    final: Number | None = Field(description="The engine's score, whatever an override says.")
    passed: bool | None
    override: Override | None
    effective_final: Number | None = Field(description="The override's score if there is one, else the engine's.")
    effective_passed: bool | None
    same_text: bool = Field(description="False if that run scored another response under this id.")

    @property
    def engine_outcome(self) -> str:
        """The engine's score and verdict, in words."""
        return outcome_in_words(self.final, self.passed)


def other_scores(log: ProvedLog, dossier: Dossier, *, latest: int | None = None) -> list[OtherScore]:
    """Return the item's outcome in each other run that has it, oldest first. `latest` bounds the search too."""
    if log.scope.kind == "run":
        return []
    lookups = log.store.lookups()
    if dossier.text:
        seqs = lookups.items_named(dossier.text.id, log.size)
    else:
        seqs = lookups.items_from(dossier.trail.origin, log.size)
    seqs = [seq for seq in seqs if seq != dossier.trail.seq]
    if latest:
        seqs = seqs[-latest * _CANDIDATES_PER_RESULT :]
    has_own_prompt = bool(seqs) and _has_own_prompt(log, dossier)
    found = [
        _other_score(other, dossier)
        for other in log.dossiers(seqs)
        if _is_same_item(dossier, other, has_own_prompt=has_own_prompt)
    ]
    return found[-latest:] if latest else found


def _is_same_item(dossier: Dossier, other: Dossier, *, has_own_prompt: bool) -> bool:
    if dossier.trail.origin == other.trail.origin:
        return True
    ours, theirs = dossier.item, other.item
    if ours is None or theirs is None or ours.id != theirs.id:
        return False
    both_have_subjects = bool(ours.subject and theirs.subject)
    if both_have_subjects and near_key(ours.subject or "") != near_key(theirs.subject or ""):
        return False
    if not _POSITION.fullmatch(ours.id) or dossier.same_text_as(other):
        return True
    return _prompt(ours) == _prompt(theirs) and (both_have_subjects or has_own_prompt)


def _prompt(item: Item) -> bytes:
    """Return the key of the item's prompt. All items without a prompt share one."""
    return prompt_key(item._replace(id=""))


def _has_own_prompt(log: ProvedLog, dossier: Dossier) -> bool:
    """Tell whether a numbered item has a prompt that its neighbours lack. In a grants round, all have the same."""
    item = dossier.item
    position = _POSITION.fullmatch(item.id) if item else None
    if item is None or position is None or _prompt(item) != prompt_key(item):
        return False
    row, rest = position.groups()
    for neighbour_id in (f"{int(row) - 1}{rest}", f"{int(row) + 1}{rest}"):
        for neighbour in log.dossiers(log.store.lookups().items_named(neighbour_id, log.size, dossier.run.seq)):
            if neighbour.item and (_prompt(neighbour.item), neighbour.item.model) == (_prompt(item), item.model):
                return False
    return True


def _other_score(other: Dossier, dossier: Dossier) -> OtherScore:
    trail = other.trail
    effective = trail.override.data if trail.override else trail.score
    return OtherScore(
        run=other.run.name,
        seq=trail.seq,
        rubric=other.rubric.name,
        status=trail.status,
        final=number_or_none(trail.score.final if trail.score else None),
        passed=trail.score.passed if trail.score else None,
        override=Override.of(trail.override, trail) if trail.override else None,
        effective_final=number_or_none(effective.final if effective else None),
        effective_passed=effective.passed if effective else None,
        same_text=other.same_text_as(dossier),
    )
