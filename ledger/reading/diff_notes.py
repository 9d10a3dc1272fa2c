"""Why one item's outcome differs between two runs, where its criteria, deductions and caps do not show it.

The notes follow the formula at the top of `tally.py`. Each input of it that is no raw score, cost or cap has a note
here, which is given only if that input had a part in the change.
"""

from collections.abc import Iterator
from fractions import Fraction

from ledger.core.dossier import Dossier
from ledger.core.events.items import ScoreFinalized
from ledger.result import number
from ledger_scoring.common.exact import round_half_up
from ledger_scoring.common.terms import Terms


def outcome_notes(before: Dossier, after: Dossier) -> list[str]:
    """Return a sentence for each such cause."""
    notes = []
    for dossier in (before, after):
        trail, run = dossier.trail, dossier.run.name
        if trail.outcome is None:
            notes.append(f"In run {run} it is still pending.")
        elif trail.withheld:
            notes.append(f"In run {run} it has no score: {trail.withheld.replace('_', ' ')}.")
        elif trail.submitted.data.empty:
            notes.append(f"In run {run} its response is empty, which scores 0 and fails.")

    old, new = before.trail.score, after.trail.score
    if old is None or new is None:
        return notes
    old_terms, new_terms = before.rubric.terms, after.rubric.terms
    if old.weighted != new.weighted:
        notes += _reweighted(old_terms, new_terms)
    if old.final != new.final and round_half_up(new.capped, old_terms.decimals) != new.final:
        notes.append(_went("The number of decimals in the score", old_terms.decimals, new_terms.decimals))
    if old.passed != new.passed and _lies_between_pass_marks((old, new), old_terms, new_terms):
        notes.append(_went("The pass mark", old_terms.pass_threshold, new_terms.pass_threshold))
    if not after.trail.submitted.data.empty:
        notes += _critical_failures(new, after.run.name, old, old_terms)
    if not before.trail.submitted.data.empty:
        notes += _critical_failures(old, before.run.name, new, new_terms)
    return notes


def _went(what: str, before: Fraction | int, after: Fraction | int) -> str:
    return f"{what} went from {number(Fraction(before)):,} to {number(Fraction(after)):,}."


def _reweighted(before: Terms, after: Terms) -> Iterator[str]:
    earlier = {criterion.id: criterion for criterion in before.criteria}
    for new in after.criteria:
        old = earlier.get(new.id)
        if old is None:
            continue
        old_weight, new_weight = old.points or old.weight, new.points or new.weight
        if old_weight != new_weight:
            yield _went(f"The {'points' if new.points else 'weight'} of {new.id}", old_weight, new_weight)
        if old.high != new.high:
            yield _went(f"The highest possible score of {new.id}", old.high, new.high)


def _lies_between_pass_marks(scores: tuple[ScoreFinalized, ScoreFinalized], before: Terms, after: Terms) -> bool:
    low, high = sorted((before.pass_threshold, after.pass_threshold))
    return any(low <= score.final < high for score in scores)


def _critical_failures(score: ScoreFinalized, run: str, other: ScoreFinalized, other_terms: Terms) -> Iterator[str]:
    """Describe the critical failures that `score`, of `run`, has and the other run's score lacks."""
    also_critical = {criterion.id for criterion in other_terms.criteria if criterion.critical}
    for name in score.critical_failed:
        if name in other.critical_failed:
            continue
        if name in also_critical:
            yield f"Only in run {run} does the critical criterion {name} have its worst score, which fails the item."
        else:
            yield f"Only in run {run} is {name} a critical criterion, and its worst score fails the item."
