"""Holds, the retention policy, and an erasure's preview and receipt."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ledger_cli.terminal import counted, heading, line, note, paragraph, table

if TYPE_CHECKING:
    from ledger.governance.erasure import Erasure
    from ledger.governance.fork import Fork
    from ledger.governance.holds import Hold
    from ledger.governance.retention import Retention

_NAMED = 50


def holds(listed: Iterable[Hold]) -> None:
    rows = (
        (
            hold.hold,
            "active" if hold.active else "released",
            f"{hold.on} {hold.subject or hold.run or hold.item or ''}",
            hold.at[:10],
            f"{hold.actor} ({'signed' if hold.signed_by else 'self-reported'})",
            hold.reason or "(erased)",
        )
        for hold in listed
    )
    table(("hold", "state", "on", "placed", "by", "reason"), rows, right={0})


def retention(policy: Retention) -> None:
    periods = (("Kept for at least", policy.least_days), ("Expires after", policy.expiry_days))
    table(None, [(name, "not set" if days is None else counted(days, "day")) for name, days in periods])


def repeated(forked: Fork) -> None:
    """Print the holds, releases, retention policy and changes to the roster that a fork repeated."""
    if forked.holds_placed_again:
        numbers = ", ".join(map(str, forked.holds_placed_again))
        line(f"Placed {counted(len(forked.holds_placed_again), 'hold')} again, as: {numbers}")
    if forked.holds_released_again:
        numbers = ", ".join(map(str, forked.holds_released_again))
        line(f"Released {counted(len(forked.holds_released_again), 'hold')} again: {numbers}")
    if forked.retention_set_again:
        line("Set the retention policy again:")
        retention(forked.retention_set_again)
    if forked.people_removed_again:
        line(f"Removed from the roster again: {', '.join(forked.people_removed_again)}")
    if forked.two_reviewers_required_again:
        line("Two reviewers are required again.")


def not_repeated(forked: Fork) -> None:
    """Say what a fork could not repeat. It goes to stderr, so that a script which picks a JSON field shows it too."""
    for hold in forked.holds_not_repeated:
        on = f"run {hold.run}" if hold.run else {"subject": "a subject", "item": "an item"}[hold.on]
        note(
            f"NOT REPEATED: hold {hold.hold} on {on}, which {hold.actor} placed at {hold.at}. What it named is not in "
            "this ledger. Score that again, and then add the hold again."
        )
    if forked.removal_not_repeated:
        note(
            f"NOT REPEATED: the removal of {forked.removal_not_repeated}, who signed this fork and so can still "
            "decide. Have another admin run `ledger people remove`."
        )
    if forked.lost_size is not None:
        note(
            "Only what this home folder noted was repeated. Check `ledger runs`, `ledger decisions`, "
            "`ledger hold list`, `ledger retention show` and, if there is a roster, `ledger people list`."
        )


def erasure(result: Erasure) -> None:
    if result.held:
        line(f"Left because of a hold, an open appeal or a left-behind override: {counted(result.held, 'item')}.")
    if not result.items:
        line("No item is due for erasure.")
        return
    line(
        f"{'Erased' if result.erased else 'This would erase'} the text of {counted(len(result.items), 'item')}:",
        bold=True,
    )
    more = f", and {len(result.items) - _NAMED:,} more" if len(result.items) > _NAMED else ""
    paragraph(", ".join(result.items[:_NAMED]) + more, indent=2)
    paragraph(f"As numbers only, {counted(result.records, 'outcome')} will stay in: {', '.join(result.runs)}.")
    if result.open_appeals:
        paragraph(f"Once the text is gone, {counted(result.open_appeals, 'open appeal')} can never be answered.")
    for run in result.open_runs:
        paragraph(
            f"Run {run} is open. If it was interrupted, finish it with `ledger resume`, "
            "since its own command would read the items anew."
        )
    for run in result.stranded_runs:
        outlook = (
            f"It can never be finished now, so end it with `ledger abandon {run} --reason TEXT`. "
            "Its own command makes a new run, which needs another name."
            if result.erased
            else "After this erasure it could never be finished. To keep it, first run its own command again."
        )
        paragraph(f"Run {run} was cut off before all its items were in. {outlook}", fg="yellow")
    heading("An erasure cannot reach")
    for place in result.cannot_reach:
        line(f"  - {place}")
    if result.erased:
        heading("Receipt")
        line("Keep it with your reason's exact words. The ledger holds neither them nor the salt.")
        events = ", ".join(map(str, result.events))
        table(
            None, [("Events", events), ("Salt", result.reason_salt), ("Commitment", result.reason_commitment)], indent=2
        )
        line()
        for each in (result.checkpoint or "").splitlines():
            line(each)
