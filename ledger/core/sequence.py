"""The check `sequence`: events come in a legal order, so that no valid reply is replaced, and no item left out.

The order within one item is the grammar in `trail.py`. Here are the rules that span items, runs and erasures. Each
raises DamagedError.
"""

from typing import TypeVar

from ledger.core.dossier import Dossier, Judging, ReplyReading, Run
from ledger.core.events.approvals import BenchmarkApproved
from ledger.core.events.base import Data, Event
from ledger.core.events.exports import ExportCreated
from ledger.core.events.governance import (
    AttachmentErased,
    ErasureOpened,
    HoldPlaced,
    HoldReleased,
    OverrideDropped,
    ScoreOverridden,
)
from ledger.core.events.identity import LedgerCreated
from ledger.core.events.items import ItemSubmitted
from ledger.core.events.people import DecisionVoided
from ledger.core.events.quality import JudgeCalibrated, RubricReviewed, SampleDrawn
from ledger.core.events.runs import PolicyRegistered, RubricRegistered, RunAbandoned, RunClosed, RunOpened
from ledger.core.observations import LogSoFar, RunObservations
from ledger.core.reader import ItemPage, Reader
from ledger.core.trail import Trail
from ledger.errors import DamagedError

D = TypeVar("D", bound=Data)

_FACTS_OF_THE_TEXT = ("model", "truncated", "generation_failed", "conversation", "unseen")
_ERASABLE = (RunOpened, HoldPlaced, HoldReleased, ExportCreated, RubricReviewed, OverrideDropped, RunAbandoned)


def _fault(seq: int, problem: str) -> DamagedError:
    return DamagedError("sequence", seq, problem)


# An item that scores an earlier one again.


def cited_item_is_the_same(dossier: Dossier) -> None:
    trail, cited, cited_run = dossier.trail, dossier.cited, dossier.run.cited_run
    if cited is None:
        if cited_run is not None:
            raise _fault(trail.seq, "a re-score has an item of its own")
        return
    if cited_run not in (None, cited.run) or cited.run >= trail.run:
        raise _fault(trail.seq, "it cites an item of the wrong run")
    if cited.origin != trail.origin:
        raise _fault(trail.seq, "it cites the text of another item")
    # Whether a conversation's response is empty depends on the rubric's scope.
    for fact in (*_FACTS_OF_THE_TEXT, *(() if trail.submitted.data.conversation else ("empty",))):
        if getattr(trail.submitted.data, fact) != getattr(cited.submitted.data, fact):
            raise _fault(trail.seq, "it differs from the item that it cites")


def cited_item_had_its_outcome(dossier: Dossier) -> None:
    trail, cited = dossier.trail, dossier.cited
    if cited and (cited.outcome is None or cited.outcome.seq > trail.seq):
        raise _fault(trail.seq, "it cites an item that had no outcome yet")


def erased_with_the_cited_text(dossier: Dossier) -> None:
    """An item is erased exactly when its text is: by its citation if that came first, or else by its own event."""
    trail, text_erased = dossier.trail, dossier.origin.erasure
    if dossier.cited is None:
        return
    if text_erased is None:
        is_consistent = not trail.erased
    elif text_erased.seq < trail.seq:
        is_consistent = trail.erased and trail.erasure is None
    else:
        is_consistent = trail.erasure is not None
    if not is_consistent:
        raise _fault(trail.seq, "it and the item that holds its text were not erased together")


def erased_text_gives_no_new_findings(dossier: Dossier) -> None:
    trail, cited, cites = dossier.trail, dossier.cited, dossier.trail.submitted.data.cites
    if cited is None or cites is None or not cites.erased:
        return
    still_missing = tuple(name for name in cited.submitted.data.missing if name in dossier.rubric.terms.fields)
    facts = trail.submitted.data
    if (
        facts.missing != still_missing
        or facts.empty != cited.submitted.data.empty
        or not _shares(trail) <= _shares(cited)
    ):
        raise _fault(trail.seq, "its text was erased, yet it has findings that the item it cites does not")


def _shares(trail: Trail) -> set[object]:
    if trail.checks is None:
        return set()
    checks = trail.checks.data
    return {*(("criterion", share) for share in checks.criteria), *(("cap", share) for share in checks.caps)}


def reused_replies_match_the_cited_item(dossier: Dossier) -> None:
    trail, cited, judging = dossier.trail, dossier.cited, dossier.judging
    cites = trail.submitted.data.cites
    if cited is None or cites is None or cites.judged is None:
        return
    if cites.judged != cited.judged:
        raise _fault(trail.seq, "it takes over the replies of another item")
    if dossier.run.policy_checksum != judging.run.policy_checksum or not _asks_the_same(dossier, judging):
        raise _fault(trail.seq, "it takes over replies that were given under another judge view, policy or engine")


def _asks_the_same(dossier: Dossier, judging: Judging) -> bool:
    """Tell whether the judge saw this item's rubric as it saw that of the replies, and they were read in this way."""
    ours, theirs = dossier.rubric, judging.rubric
    if judging.reading != ReplyReading.of(dossier.run, ours):
        return False
    if ours.seq == theirs.seq:
        return True
    unknown = [rubric for rubric in (ours, theirs) if rubric.checksum is None]
    if unknown:  # The two can no longer be compared. It is enough that they could be when the item was submitted.
        return all(rubric.erased_at is None or rubric.erased_at > dossier.trail.seq for rubric in unknown)
    return ours.judge_view_checksum == theirs.judge_view_checksum


# An item of a panel's run.


def item_has_every_member(dossier: Dossier) -> None:
    """It names this very item in each member's run, so that no member can be left out, repeated or swapped."""
    trail, cited, members = dossier.trail, dossier.cited, dossier.trail.submitted.data.members
    if not (members or dossier.run.members):
        return
    if [member.run.seq for member in dossier.panel] != [run.seq for run in dossier.run.members]:
        raise _fault(trail.seq, "it does not name one item of each of the panel's members")
    if cited is None or trail.judged != trail.seq:
        raise _fault(trail.seq, "a panel's item must cite the first member's, and take over no one judge's replies")
    if cited.seq != members[0] and cited.submitted.data.members != members:
        raise _fault(trail.seq, "its members are not those of the item that it cites")
    for member in dossier.panel[1:]:
        cites = member.trail.submitted.data.cites
        if cites is None or cites.item != members[0]:
            raise _fault(trail.seq, f"its member {member.run.name} is given by another item")


def panel_keeps_each_items_rubric(dossier: Dossier) -> None:
    """The first member fixes it before any request. Otherwise a writer could choose a rubric to suit the replies."""
    opened, cited = dossier.run.opened.data, dossier.cited
    follows_the_first_member = opened.rescores is None and dossier.run.cited_run is not None
    if follows_the_first_member and cited and cited.submitted.data.rubric != dossier.rubric.seq:
        raise _fault(dossier.trail.seq, "it has another rubric than in the panel's first member")


def members_were_asked_the_same(dossier: Dossier) -> None:
    if not dossier.needs_review or dossier.trail.withheld_as_erased:
        return
    for member in dossier.panel:
        if not _asks_the_same(dossier, member):
            raise _fault(
                dossier.trail.seq, f"its member {member.run.name} was asked under another judge view or engine"
            )


def members_had_their_outcomes(dossier: Dossier) -> None:
    for member in dossier.panel:
        outcome = member.trail.outcome
        if outcome is None or outcome.seq > dossier.trail.seq:
            raise _fault(dossier.trail.seq, f"its member {member.run.name} had no outcome yet")


def member_has_replies_of_its_own(dossier: Dossier) -> None:
    if dossier.run.is_member and dossier.trail.judged != dossier.trail.seq:
        raise _fault(dossier.trail.seq, "a panel's member takes over another run's replies")


# Any item.


def item_follows_its_run_and_rubric(dossier: Dossier) -> None:
    if dossier.trail.seq <= dossier.run.seq:
        raise _fault(dossier.trail.seq, "the item comes before its run")
    if dossier.trail.seq <= dossier.rubric.seq:
        raise _fault(dossier.trail.seq, "the item comes before its rubric")


def judge_is_asked_no_more_than_allowed(dossier: Dossier) -> None:
    if not dossier.trail.calls:
        return
    request, policy = dossier.trail.calls[-1].request, dossier.run.policy
    if not dossier.needs_review or policy is None or request.data.attempt > policy.attempts:
        raise _fault(request.seq, "the rubric and the policy call for no such request")


def judge_is_not_given_up_on_early(dossier: Dossier) -> None:
    """A file of recorded replies may simply have no more, and an erased text cannot be asked about."""
    trail = dossier.trail
    if trail.outcome is None or trail.withheld_as_erased:
        return
    for each in dossier.by_judge():
        if each.needs_request and not each.judging.run.recorded:
            raise _fault(trail.outcome.seq, "the item has attempts left, and no valid reply")


def abandoned_run_takes_no_work(page: ItemPage, dossier: Dossier) -> None:
    trail = dossier.trail
    abandoned = page.reader.abandonments.get(trail.run)
    if abandoned is None:
        return
    for event in (trail.submitted, *(call.request for call in trail.calls)):
        if event.seq > abandoned:
            raise _fault(event.seq, f"this {event.type} event comes after run {dossier.run.name} was abandoned")


def marks_name_earlier_holds(page: ItemPage, dossier: Dossier) -> None:
    for mark in dossier.trail.holds:
        _earlier(page.reader, mark, mark.data.hold, HoldPlaced)


def erasure_respects_holds_and_retention(page: ItemPage, dossier: Dossier) -> None:
    """No item is erased under a hold that marks it or names its run. The marks and the times are self-reported.

    Nor is one erased within the least retention period, unless an exception is recorded.
    """
    erased = dossier.trail.erasure
    if erased is None:
        return
    restrictions = page.reader.restrictions
    for hold in restrictions.holds_on(dossier.trail, dossier.run, erased.seq):
        raise _fault(erased.seq, f"the item is erased under the hold of event {hold}")
    is_exception = _earlier(page.reader, erased, erased.data.erasure, ErasureOpened).exception
    if not is_exception and restrictions.is_too_young(dossier.origin, erased.seq, erased.at):
        raise _fault(erased.seq, "the item is erased within the least retention period")


def _earlier(reader: Reader, event: Event[Data], seq: int, model: type[D]) -> D:
    """Return the data of the earlier event that this one cites."""
    if seq >= event.seq:
        raise _fault(event.seq, "it cites an event that does not come before it")
    return reader.event(seq, model).data


# An event that belongs to no item.


def references_are_earlier_events(log: LogSoFar, event: Event[Data]) -> None:
    """An earlier event that is absent is for the check `chain` to judge, since a hash may stand in for it."""
    for seq, model in _references(event):
        if seq is not None and (seq >= event.seq or log.reader.has_event(seq)):
            _earlier(log.reader, event, seq, model)


def _references(event: Event[Data]) -> list[tuple[int | None, type[Data]]]:
    data = event.data
    match data:
        case RunOpened():
            return [(data.policy, PolicyRegistered), (data.repeats, RunOpened), (data.same_items, RunOpened)]
        case BenchmarkApproved():
            rubrics = [(seq, RubricRegistered) for seq in data.rubrics]
            policies = [(seq, PolicyRegistered) for seq in data.policies]
            return [*rubrics, *policies, (data.conditions.baseline, RunOpened)]
        case RunClosed() | RunAbandoned():
            return [(event.run, RunOpened)]
        case OverrideDropped():
            return [(event.run, RunOpened), (data.item, ItemSubmitted), (data.override, ScoreOverridden)]
        case HoldPlaced():
            return [(data.run, RunOpened)]
        case HoldReleased():
            return [(data.hold, HoldPlaced)]
        case AttachmentErased():
            return [(data.erasure, ErasureOpened), (data.event, Data)]
        case DecisionVoided():
            return [(data.event, Data)]
        case RubricReviewed():
            return [(data.rubric, RubricRegistered)]
        case JudgeCalibrated():
            return [(data.sample, SampleDrawn), (data.queue, SampleDrawn)]
    return []


def format_is_known(log: LogSoFar, event: Event[LedgerCreated]) -> None:
    event.data.require_known_format()


def rubric_has_one_checksum(log: LogSoFar, event: Event[RubricRegistered]) -> None:
    """An inline rubric that is erased has left nothing to compare with, if its digests are salted."""
    rubric = event.data
    earlier = log.rubrics[rubric.id, rubric.version]
    checksum = _unsalted_checksum(log.reader, event) if earlier else None
    if checksum is None:
        return
    known = filter(None, (_unsalted_checksum(log.reader, each) for each in earlier))
    if next(known, checksum) != checksum:
        raise _fault(event.seq, f"rubric {rubric.name} is registered with two checksums")


def _unsalted_checksum(reader: Reader, event: Event[RubricRegistered]) -> str | None:
    return reader.rubric(event.seq).checksum if event.data.salted else event.data.checksum


def run_is_new(log: LogSoFar, event: Event[RunOpened]) -> None:
    if event.run != event.seq:
        raise _fault(event.seq, "a run's opening must name itself as its run")
    if event.data.name in log.run_names:
        raise _fault(event.seq, f"two runs are named {event.data.name}")


def rescore_is_of_a_whole_closed_run(log: LogSoFar, event: Event[RunOpened]) -> None:
    rescores = event.data.rescores
    if rescores is None or rescores in log.unreadable_runs:
        return
    closed = log.closings.get(rescores)
    if closed is None or closed.data.totals.total != event.data.items:
        raise _fault(event.seq, "a re-score must have all the items of a closed run")


def panel_is_declared_at_once(log: LogSoFar, event: Event[RunOpened]) -> None:
    """The members' openings and the panel's come in a row, so nobody can pick members after seeing their replies."""
    panel, rescores = event.data.panel, event.data.rescores
    if not panel:
        return
    declaration = range(panel[0], panel[0] + len(panel) + 1)
    if len(panel) < 2 or panel != tuple(declaration[:-1]):
        raise _fault(event.seq, "a panel has two or more members, which are opened in a row")
    if event.seq not in panel and event.data.policy is not None:
        raise _fault(event.seq, "a panel's run has no judge of its own")
    if event.seq not in declaration:
        if rescores is None or rescores in panel or log.reader.event(rescores, RunOpened).data.panel != panel:
            raise _fault(event.seq, "it combines the members of a panel that it neither belongs to nor re-scores")
        return
    if rescores is not None and event.seq != panel[0]:
        raise _fault(event.seq, "only a panel's first member can re-score another run")
    for seq in declaration:
        other = log.reader.event(seq, RunOpened).data
        if other.items is None or (other.panel, other.items, other.engine) != (
            panel,
            event.data.items,
            event.data.engine,
        ):
            raise _fault(event.seq, "the openings of a panel disagree on its members, items or engine")


def run_ends_once(log: LogSoFar, event: Event[RunClosed | RunAbandoned]) -> None:
    """An abandonment that lacks authority has no effect, and is for the check `authority` to report."""
    if not log.reader.has_effect(event):
        return
    if event.run in log.closings:
        raise _fault(event.seq, "the run was already closed")
    if log.reader.abandonments.get(event.run, event.seq) < event.seq:
        raise _fault(event.seq, "the run was already abandoned")


def hold_names_its_run(log: LogSoFar, event: Event[HoldPlaced]) -> None:
    if (event.data.on == "run") != (event.data.run is not None):
        raise _fault(event.seq, "a hold names a run exactly when it is on a run")


def hold_is_released_once(log: LogSoFar, event: Event[HoldReleased]) -> None:
    if event.data.hold in log.released_holds:
        raise _fault(event.seq, "the hold was already released")


def erasure_takes_what_it_announced(log: LogSoFar, event: Event[ErasureOpened]) -> None:
    """Without the count, a later erasure could hide under an earlier one's reason and exception."""
    announced, taken = event.data.items, log.seen.erased[event.seq]
    if not taken <= announced <= taken + log.seen.counts["unreadable"]:
        raise _fault(event.seq, f"the erasure is of {announced} items, but {taken} are erased under it")


def attachment_may_be_erased(log: LogSoFar, event: Event[AttachmentErased]) -> None:
    """Only what may tell of a person can be erased. A rubric can if it came inside an item."""
    if event.data.event >= event.seq or not log.reader.has_event(event.data.event):
        return
    target = log.reader.event(event.data.event, Data).data
    if not (isinstance(target, _ERASABLE) or (isinstance(target, RubricRegistered) and target.inline)):
        raise _fault(event.seq, f"the attachment of a {target.type} event may not be erased")


# A run whose every item was seen, or counted as unreadable.


def run_has_the_items_it_announced(reader: Reader, run: Run, items: RunObservations) -> None:
    announced, count = run.opened.data.items, items.statistics.outcomes.total() + items.unreadable
    if announced is None:
        return
    must_be_complete = items.closed is not None or bool(items.statistics.calls)
    if count > announced or (must_be_complete and count < announced):
        raise _fault((items.closed or run.opened).seq, f"run {run.name} has {count} of {announced} items")


def items_come_before_requests(reader: Reader, run: Run, items: RunObservations) -> None:
    """Otherwise a writer could see some scores before it chose the other items."""
    if run.opened.data.items is not None and items.first_request < items.last_submitted:
        raise _fault(items.first_request, "a judge is asked before all of the run's items are in")


def rescore_cites_each_item_once(reader: Reader, run: Run, items: RunObservations) -> None:
    if run.cited_run is not None and not items.cites_in_order:
        raise _fault(run.seq, "the re-score cites an item twice, or out of order")


def rescore_keeps_all_replies_or_none(reader: Reader, run: Run, items: RunObservations) -> None:
    if run.opened.data.rescores is not None and items.takes_over_replies and items.statistics.calls:
        raise _fault(items.first_request, "the re-score keeps some items' replies, and asks anew for others")


def closed_run_has_every_outcome(reader: Reader, run: Run, items: RunObservations) -> None:
    if items.closed and items.has_pending:
        raise _fault(items.first_pending, f"run {run.name} is closed, but this item has no outcome")


def no_outcome_follows_the_close(reader: Reader, run: Run, items: RunObservations) -> None:
    if items.closed and items.last_outcome > items.closed.seq:
        raise _fault(items.last_outcome, f"this outcome comes after run {run.name} was closed")
