"""Holds, which block an erasure until they are released."""

from typing import Literal

from pydantic import Field

from ledger.errors import InputError, RefusedError
from ledger.events.attachments import Reason
from ledger.events.governance import HoldPlaced, HoldReleased, ItemHeld
from ledger.governance.reasons import required_reason
from ledger.governance.survey import Survey, select
from ledger.names import plain_name
from ledger.reading.dossiers import PAGE, dossier_of
from ledger.reading.proved import ProvedLog
from ledger.reading.restrictions import RESTRICTION_TYPES, Restrictions
from ledger.reading.result import Result
from ledger.reading.runs import run_named
from ledger.writer.writer import Writer


class Hold(Result):
    hold: int = Field(description="Its `hold.placed` event, by which it is released.")
    on: Literal["subject", "run", "item"]
    subject: str | None
    run: str | None
    item: str | None = Field(description="Its id, or `#SEQ` once that is erased.")
    reason: str | None = Field(description="Null once it is erased with the items that it held.")
    actor: str
    at: str
    active: bool
    released_at: str | None


def holds(log: ProvedLog) -> list[Hold]:
    restrictions, listed = Restrictions(log.find(*RESTRICTION_TYPES)), []
    for seq, placed in restrictions.holds.items():
        note, release = log.content(placed, Reason), restrictions.releases.get(seq)
        listed.append(
            Hold(
                hold=seq,
                on=placed.data.on,
                subject=note.subject if note else None,
                run=None if placed.data.run is None else log.run(placed.data.run).name,
                item=_held_item(log, seq) if placed.data.on == "item" else None,
                reason=note.reason if note else None,
                actor=placed.actor,
                at=placed.at,
                active=release is None,
                released_at=release.at if release else None,
            )
        )
    return listed


def _held_item(log: ProvedLog, hold: int) -> str:
    """A hold's marks follow it directly, and the items of one hold have one id."""
    return dossier_of(log, log.event(hold + 1, ItemHeld).item or 0).label


def add_hold(writer: Writer, subject: str | None, run: str | None, item: str | None, reason: str) -> Hold:
    note, log = required_reason(reason, subject), writer.read()
    selector = select(log, subject, run, item)
    if selector.by == "run":
        with writer.commit() as commit:
            placed = commit.append(HoldPlaced(on="run", run=run_named(log, run).seq), note)
        return _hold(writer, placed.seq)

    survey = Survey(selector)
    survey.read(log)
    with writer.commit() as commit:
        survey.read(commit.log)
        if not (origins := list(survey.selected)):
            raise InputError("no item that still has its text matches, so there is nothing to hold")
        placed = commit.append(HoldPlaced(on="item" if subject is None else "subject", run=None), note)
        for start in range(0, len(origins), PAGE):
            for trail in commit.log.trails(origins[start : start + PAGE]).values():
                commit.extend(trail, ItemHeld(hold=placed.seq))
    return _hold(writer, placed.seq)


def release_hold(writer: Writer, hold: int | None, subject: str | None, reason: str) -> Hold:
    note = required_reason(reason)
    if (hold is None) == (subject is None):
        raise InputError("name the hold either by its number or by its subject")
    with writer.commit() as commit:
        active = (each for each in holds(commit.log) if each.active)
        found = [each.hold for each in active if each.hold == hold or (subject and each.subject == plain_name(subject))]
        if not found:
            raise InputError("no active hold matches. `ledger hold list` shows them")
        if len(found) > 1:
            raise RefusedError(f"holds {', '.join(map(str, found))} are on that subject. Release each by its number")
        commit.append(HoldReleased(hold=found[0]), note)
    return _hold(writer, found[0])


def _hold(writer: Writer, seq: int) -> Hold:
    return next(each for each in holds(writer.read()) if each.hold == seq)
