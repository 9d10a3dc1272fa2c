"""What an item's outcome is tallied from. It holds no text, so a re-score can find it for an erased item too."""

from typing import NamedTuple

from ledger.events import results
from ledger.events.base import Data
from ledger.events.dossier import Dossier, Run, StoredRubric
from ledger.events.items import ChecksEvaluated, ItemSubmitted
from ledger.events.trail import WITHHELD_AS_ERASED, Reviewed
from ledger_scoring.rubric import Rubric
from ledger_scoring.terms import Terms


class Basis(NamedTuple):
    checks: ChecksEvaluated | None
    reviewed: Reviewed | None
    lacks_text: bool = False
    """Whether the rubric asks something new of a text that is erased."""

    def outcome(self, run: Run, rubric: StoredRubric, submitted: ItemSubmitted) -> list[Data]:
        if self.lacks_text:
            return [WITHHELD_AS_ERASED]
        events = results.outcome_events(run, rubric, submitted, self.checks, self.reviewed)
        return [self.checks, *events] if self.checks else events


def basis_of_a_rescore(old: Dossier, terms: Terms, rubric: Rubric | None, *, takes_over: bool) -> Basis | None:
    """For the same item under a new rubric, whose text may be erased. None if the judge must be asked first."""
    if not old.trail.submitted.data.has_response:
        return Basis(None, None)
    reviewed, needs_call = old.judging.trail.reviewed if takes_over else None, terms.needs_judge and not takes_over
    if old.item and rubric:
        if needs_call:
            return None
        return Basis(results.checks_event(rubric, old.item) if terms.has_checks else None, reviewed)
    checks = _same_checks(old, rubric) if terms.has_checks else None
    asks_more = not set(terms.fields) <= set(old.rubric.terms.fields) or (terms.has_checks and checks is None)
    return Basis(checks, reviewed, lacks_text=needs_call or asks_more or old.trail.withheld_as_erased)


def _same_checks(old: Dossier, new: Rubric | None) -> ChecksEvaluated | None:
    """The recorded shares, if each of the new rubric's checks is one that the old rubric had."""
    if old.trail.checks is None:
        return None
    found, earlier = old.trail.checks.data, old.rubric.text
    if new is None or new.checksum == old.rubric.registered.checksum:  # An erased rubric can only be the old one.
        return found
    if earlier is None:
        return None
    kept = []
    for before, after, shares in (
        (earlier.criterion_checks, new.criterion_checks, dict(found.criteria)),
        (earlier.cap_checks, new.cap_checks, dict(found.caps)),
    ):
        if any(before.get(name) != check for name, check in after.items()):
            return None
        kept.append(tuple((name, shares[name]) for name in after))
    return ChecksEvaluated(criteria=kept[0], caps=kept[1])
