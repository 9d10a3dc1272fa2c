"""Holds, which block an erasure until they are released."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pydantic import Field

from ledger.core.dossier import PAGE
from ledger.core.events.attachments import Reason
from ledger.core.events.base import Event
from ledger.core.events.codec import event_hash
from ledger.core.events.governance import HoldPlaced, HoldReleased, ItemHeld
from ledger.core.restrictions import RESTRICTION_TYPES, Restrictions
from ledger.errors import InputError, RefusedError
from ledger.governance.decisions import note_committed, required_reason
from ledger.governance.log_scan import LogScan, Selector, select, subject_names
from ledger.names import near_key, quoted_name
from ledger.reading.proved import ProvedLog
from ledger.reading.records import SignedBy
from ledger.reading.runs import run_named
from ledger.result import Result
from ledger.store.home import Journal, NotedHold
from ledger.writer.commit import Commit
from ledger.writer.writer import Writer


class Hold(Result):
    hold: int = Field(description="Its `hold.placed` event, by which it is released.")
    on: Literal["subject", "run", "item"]
    subject: str | None
    run: str | None
    item: str | None = Field(description="Its id, or `#SEQ` once that is erased.")
    reason: str | None = Field(description="Null once it is erased with the items that it held.")
    actor: str
    signed_by: SignedBy
    at: str
    active: bool
    released_at: str | None


def holds(log: ProvedLog) -> list[Hold]:
    """Return every hold that was placed, active or released."""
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
                signed_by=log.authority.signed_by(placed),
                at=placed.at,
                active=release is None,
                released_at=release.at if release else None,
            )
        )
    return listed


def _held_item(log: ProvedLog, hold: int) -> str:
    """Return the id of a hold's first item. A hold's marks follow it, or its signature, directly."""
    mark = next(row for row in log.scan(hold + 1, hold + 3) if row.type == ItemHeld.type)
    return log.dossier(mark.item or 0).label


def add_holds(
    writer: Writer, subject: str | Iterable[str] | None, run: str | None, item: str | None, reason: str
) -> list[Hold]:
    """Place a hold on each subject, or one on a run or an item. Either all are placed or none is."""
    required_reason(reason)
    log = writer.read()
    selector = select(log, subject, run, item)
    scan = LogScan(selector)
    if selector.by != "run":
        scan.read(log)
    with writer.commit() as commit:
        if selector.by == "run":
            held = run_named(log, run)
            placed = commit.append(HoldPlaced(on="run", run=held.seq), required_reason(reason))
            noted = [_noted(placed, [event_hash(held.opened)], held.name)]
        else:
            scan.read(commit.log)
            noted = list(_hold_items(commit, selector, scan, reason))
        # Before the commit, or a crash right after it would keep a later fork from repeating these holds.
        entries = Journal(holds={hold.first: hold for hold in noted})
        writer.home.extend_journal(commit.log.identity.origins[0], commit.log.identity.origin, entries)
    return _holds_numbered(writer, {hold.seq for hold in noted})


def _hold_items(commit: Commit, selector: Selector, scan: LogScan, reason: str) -> Iterator[NotedHold]:
    """Append each hold, with a mark on every item that it covers: the exact matches, and then the near ones."""
    covered = dict.fromkeys([*scan.selected, *scan.spellings])
    scan.require_matches(covered, "so no hold was placed")
    if selector.by == "item":
        placed = commit.append(HoldPlaced(on="item", run=None), required_reason(reason))
        yield _noted(placed, mark_items(commit, placed.seq, list(covered)))
        return
    by_subject = defaultdict(list)
    for origin in covered:
        by_subject[near_key(scan.spellings[origin])].append(origin)
    for name in selector.names:
        placed = commit.append(HoldPlaced(on="subject", run=None), required_reason(reason, name))
        yield _noted(placed, mark_items(commit, placed.seq, by_subject[near_key(name)]))


def mark_items(commit: Commit, hold: int, origins: Sequence[int]) -> list[str]:
    """Append a hold's mark to each item, in order, and return the event hashes of their submissions."""
    hashes = []
    for start in range(0, len(origins), PAGE):
        page = origins[start : start + PAGE]
        trails = commit.log.trails(page)
        for origin in page:
            commit.extend(trails[origin], ItemHeld(hold=hold))
            hashes.append(event_hash(trails[origin].submitted))
    return hashes


def _noted(placed: Event[HoldPlaced], targets: list[str], run: str | None = None) -> NotedHold:
    return NotedHold(
        first=event_hash(placed),
        on=placed.data.on,
        targets=targets,
        run=run,
        seq=placed.seq,
        actor=placed.actor,
        at=placed.at,
    )


def release_holds(writer: Writer, hold: int | None, subject: str | Iterable[str] | None, reason: str) -> list[Hold]:
    """Release the hold with this number, or the hold on each subject. Either all are released or none is."""
    note = required_reason(reason)
    if (hold is None) == (subject is None):
        raise InputError("name the hold either by its number or by its subject")
    with writer.commit() as commit:
        active = [each for each in holds(commit.log) if each.active]
        if subject is None:
            found = [each.hold for each in active if each.hold == hold]
        else:
            found = _holds_on_subjects(active, subject_names(subject))
        if not found:
            raise InputError("no active hold matches. `ledger hold list` shows them")
        for seq in found:
            commit.append(HoldReleased(hold=seq), note)
        released = {event_hash(commit.log.event(seq, HoldPlaced)) for seq in found}
    note_committed(writer.home, commit.log.identity, Journal(released=released))
    return _holds_numbered(writer, set(found))


def _holds_on_subjects(active: list[Hold], names: Sequence[str]) -> list[int]:
    """Return the one hold on each name. Refuse if a name has several, or one in a spelling that was not given."""
    by_subject: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for hold in active:
        if hold.subject:
            by_subject[near_key(hold.subject)][hold.hold] = hold.subject
    missing = [quoted_name(name) for name in names if near_key(name) not in by_subject]
    if missing:
        raise InputError(f"no active hold matches {' or '.join(missing)}, so none was released")
    given = set(names)
    found: dict[int, str] = {}
    for name in names:
        covering = by_subject[near_key(name)]
        spellings = set(covering.values())
        if len(spellings) < len(covering) or not spellings <= given:
            listed = ", ".join(f"hold {seq} on {quoted_name(spelling)}" for seq, spelling in covering.items())
            raise RefusedError(f"{quoted_name(name)} is under {listed}. Release each that you mean by its number")
        found.update(covering)
    return list(found)


def _holds_numbered(writer: Writer, seqs: set[int]) -> list[Hold]:
    return [each for each in holds(writer.read()) if each.hold in seqs]
