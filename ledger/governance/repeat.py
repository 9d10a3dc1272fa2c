"""Repeating, in a fork, the decisions that the home's journals have and the log lacks.

A hold only protects, so one from any copy of the ledger is repeated. A release or a policy can allow an erasure, so it
is repeated only if it was made in this ledger's own past, and never if it was made in a copy that was forked off.
That also goes for a person's removal and the need for a second reviewer. Nothing that gives authority is repeated.
"""

from typing import Literal

from pydantic import Field

from ledger.core.events.attachments import Reason
from ledger.core.events.base import Event
from ledger.core.events.codec import event_hash
from ledger.core.events.governance import HoldPlaced, HoldReleased, RetentionSet
from ledger.core.events.identity import LedgerForked
from ledger.core.events.people import PersonRemoved, ReviewersRequired
from ledger.core.events.runs import RunOpened
from ledger.core.restrictions import Restrictions
from ledger.core.signature import Identity
from ledger.governance.erasure_groups import erasure_groups
from ledger.governance.holds import mark_items
from ledger.governance.log_scan import LogScan, Selector
from ledger.governance.people import roster_entries
from ledger.governance.retention import Retention
from ledger.result import Result
from ledger.store.home import Home, Journal, NotedHold, NotedPolicy
from ledger.writer.commit import Commit


class LostHold(Result):
    """A hold that cannot be placed again, because its run or all its items were lost with it."""

    hold: int = Field(description="The number that it had when it was first placed.")
    on: Literal["subject", "run", "item"]
    run: str | None
    actor: str
    at: str


class Repeated(Result):
    """The decisions that a fork repeated, and those that it could not."""

    holds_placed_again: list[int] = Field(default=[], description="The new numbers of the holds that had been lost.")
    holds_released_again: list[int] = Field(default=[], description="Holds whose release had been lost.")
    holds_not_repeated: list[LostHold] = Field(default=[], description="Lost holds that must be added by hand.")
    retention_set_again: Retention | None = Field(default=None, description="The policy, if it had been lost.")
    people_removed_again: list[str] = Field(default=[], description="Those whose removal had been lost.")
    removal_not_repeated: str | None = Field(default=None, description="Whoever forked, if their removal was lost.")
    two_reviewers_required_again: bool = Field(default=False, description="Whether that requirement had been lost.")


def repeat_decisions(commit: Commit, home: Home, forked: LedgerForked) -> Repeated:
    """Append the lost decisions to the fork's commit, and start the new origin's journal."""
    log = commit.log
    journal = _inherited_journal(home, log.identity, forked)
    if journal == Journal():
        return Repeated()
    targets = {target for hold in journal.holds.values() for target in hold.targets}
    scan = LogScan(Selector("fork", lambda event: event_hash(event) in targets))
    scan.read(log)

    released = journal.released_with_repeats()
    released_again = [hold.seq for hold in scan.restrictions.active(log.size) if event_hash(hold) in released]
    for seq in released_again:
        commit.append(HoldReleased(hold=seq), Reason(reason="repeats a release that a restore had undone"))

    placer = _HoldPlacer(commit, scan)
    placed_again, not_repeated = [], []
    for hold in _lost_holds(journal, scan.restrictions):
        placed = placer.place(hold)
        if placed is None:
            not_repeated.append(LostHold(hold=hold.seq, on=hold.on, run=hold.run, actor=hold.actor, at=hold.at))
        else:
            placed_again.append(placed.seq)
            journal.holds[event_hash(placed)] = hold

    # The admin who forks stays: they sign the rest of the fork, and may be the only admin that the backup has.
    entries = roster_entries(log) if commit.keeps_the_roster else {}
    removed = [name for name, entry in entries.items() if event_hash(entry) in journal.removed]
    removed_again = [name for name in removed if name != commit.actor]
    for name in removed_again:
        commit.append(PersonRemoved(name=name))

    home.extend_journal(log.identity.origins[0], forked.origin, journal)
    return Repeated(
        holds_placed_again=placed_again,
        holds_released_again=released_again,
        holds_not_repeated=not_repeated,
        retention_set_again=_repeat_policy(commit, journal.policy, scan.restrictions),
        people_removed_again=removed_again,
        removal_not_repeated=commit.actor if commit.actor in removed else None,
        two_reviewers_required_again=bool(entries) and _repeat_two_reviewers(commit, journal.two_reviewers_at),
    )


def _inherited_journal(home: Home, identity: Identity, forked: LedgerForked) -> Journal:
    """Return every entry of this ledger's own origins, and the active holds of its other copies."""
    own_origins = set(identity.origins.values())
    if forked.lost:
        own_origins.add(forked.lost.origin)
    inherited = Journal()
    for origin, journal in home.journals(identity.origins[0]).items():
        if origin in own_origins:
            inherited.extend(journal)
        else:
            released = journal.released_with_repeats()
            inherited.holds.update({placed: hold for placed, hold in journal.holds.items() if placed not in released})
    return inherited


def _lost_holds(journal: Journal, restrictions: Restrictions) -> list[NotedHold]:
    """Return the holds that were never released, and that the log has neither as first placed nor as repeated."""
    accounted_for = journal.released | {event_hash(placed) for placed in restrictions.holds.values()}
    firsts = {hold.first for placed, hold in journal.holds.items() if placed in accounted_for}
    lost = {hold.first: hold for hold in journal.holds.values() if hold.first not in firsts}
    return list(lost.values())


class _HoldPlacer:
    """Places noted holds on those of their runs and items that the log still has."""

    def __init__(self, commit: Commit, scan: LogScan) -> None:
        self._commit = commit
        self._runs = {event_hash(opened): opened.seq for opened in commit.log.find(RunOpened)}
        surviving = erasure_groups(commit.log, scan, scan.selected)
        self._groups = {event_hash(group.origin.submitted): group for group in surviving}

    def place(self, hold: NotedHold) -> Event[HoldPlaced] | None:
        """Append the hold and its marks, or return None if nothing that it named is in the log."""
        reason = f"repeats hold {hold.seq}, which {hold.actor} placed at {hold.at} and a restore had undone"
        if hold.on == "run":
            (opening,) = hold.targets
            if opening not in self._runs:
                return None
            return self._commit.append(HoldPlaced(on="run", run=self._runs[opening]), Reason(reason=reason))

        held = [self._groups[target] for target in hold.targets if target in self._groups]
        if not held:
            return None
        # The home has no subject's name, so it is read from an item that the hold marked.
        subject = held[0].subject if hold.on == "subject" else None
        placed = self._commit.append(HoldPlaced(on=hold.on, run=None), Reason(reason=reason, subject=subject))
        mark_items(self._commit, placed.seq, [group.origin.seq for group in held])
        return placed


def _repeat_policy(commit: Commit, noted: NotedPolicy | None, restrictions: Restrictions) -> Retention | None:
    """Set the noted policy again and return it, unless the log has that policy or a newer one."""
    if noted is None or any(policy.at >= noted.at for policy in restrictions.policies):
        return None
    policy = RetentionSet(least_days=noted.least_days, expiry_days=noted.expiry_days)
    commit.append(policy, Reason(reason="repeats a retention policy that a restore had undone"))
    return Retention(**vars(policy))


def _repeat_two_reviewers(commit: Commit, noted_times: set[str]) -> bool:
    """Require two reviewers again, unless the log does, or has that decision or a newer one. Tell whether it did."""
    if not noted_times or commit.log.authority.roster.reviewers == 2:
        return False
    if any(event.at >= max(noted_times) for event in commit.log.find(ReviewersRequired)):
        return False
    commit.append(ReviewersRequired(reviewers=2))
    return True
