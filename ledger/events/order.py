"""The rules of order that tie one item to its run and to the items that it cites. `trail` has those within an item."""

from ledger.errors import DamagedError
from ledger.events.dossier import Dossier, Run, StoredRubric
from ledger.events.results import may_give_up, needs_review
from ledger.events.trail import Trail


def check_judging(dossier: Dossier) -> None:
    """The judge is asked only where it is needed, no more often than the policy allows, and not given up on early."""
    trail, policy, submitted = dossier.trail, dossier.run.policy, dossier.trail.submitted.data
    if not dossier.run.seq < trail.seq > dossier.rubric.seq:
        raise DamagedError("sequence", trail.seq, "the item comes before its run or its rubric")
    needed = needs_review(dossier.rubric, submitted)
    if trail.calls:
        request = trail.calls[-1].request
        if not needed or policy is None or request.data.attempt > policy.attempts:
            raise DamagedError("sequence", request.seq, "the rubric and the policy call for no such request")
    judged = dossier.judging.trail.reviewed or may_give_up(dossier)
    if trail.outcome and needed and not judged and not trail.withheld_as_erased:
        raise DamagedError("sequence", trail.outcome.seq, "the item has attempts left, and no valid reply")


def check_citation(dossier: Dossier, cited: Trail | None, *, whole: bool) -> None:
    """An item that scores an earlier one again is that item, and takes over no replies but that item's.

    `whole` is False in a bundle of one run, which has of the cited items only what their replies need.
    """
    trail, origin, judging = dossier.trail, dossier.origin, dossier.judging
    own, rescores = trail.submitted.data, dossier.run.opened.data.rescores
    if own.cites is None or cited is None:
        problem = "a re-score has an item of its own" if rescores is not None else None
    elif rescores not in (None, cited.run) or cited.run >= trail.run:
        problem = "it cites an item of the wrong run"
    elif cited.origin != origin.seq:
        problem = "it cites the text of another item"
    elif any(getattr(own, fact) != getattr(cited.submitted.data, fact) for fact in _FACTS_OF_THE_TEXT):
        problem = "it differs from the item that it cites"
    elif whole and (cited.outcome is None or cited.outcome.seq > trail.seq):
        problem = "it cites an item that had no outcome yet"
    elif whole and not _erased_together(trail, origin):
        problem = "it and the item that holds its text were not erased together"
    elif whole and own.cites.erased and not _finds_nothing_new(dossier, cited):
        problem = "its text was erased, yet it has findings that the item it cites does not"
    elif own.cites.judged is None:
        problem = None
    elif own.cites.judged != cited.judged:
        problem = "it takes over the replies of another item"
    elif _asked(dossier.run, dossier.rubric) != _asked(judging.run, judging.rubric):
        problem = "it takes over replies that were given under another judge view, policy or engine"
    else:
        problem = None
    if problem:
        raise DamagedError("sequence", trail.seq, problem)


_FACTS_OF_THE_TEXT = ("model", "truncated", "empty", "generation_failed")


def _asked(run: Run, rubric: StoredRubric) -> tuple[str | None, ...]:
    return run.opened.data.engine, run.policy_checksum, rubric.registered.judge_view


def _finds_nothing_new(dossier: Dossier, cited: Trail) -> bool:
    trail, fields = dossier.trail, dossier.rubric.terms.fields
    if trail.submitted.data.missing != tuple(name for name in cited.submitted.data.missing if name in fields):
        return False
    if trail.checks is None or cited.checks is None:
        return trail.checks is None
    own, earlier = trail.checks.data, cited.checks.data
    return {*own.criteria} <= {*earlier.criteria} and {*own.caps} <= {*earlier.caps}


def _erased_together(trail: Trail, origin: Trail) -> bool:
    if origin.erasure is None:
        return not trail.erased
    return trail.erased and (trail.erasure is None) == (origin.erasure.seq < trail.seq)
