"""The register of decisions: every appeal, override, refusal, drop, hold, release, erasure and abandonment."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any, Literal

from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.core.events import governance as events
from ledger.core.events.attachments import Reason
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import Row, peek
from ledger.core.events.runs import RunAbandoned
from ledger.core.trail import APPEAL_TYPES
from ledger.errors import InputError
from ledger.files.text import quoted
from ledger.names import near_key
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, run_named
from ledger.result import Number, Result, number

Kind = Literal["appeal", "override", "refusal", "drop", "hold", "release", "erasure", "abandonment"]
State = Literal["counts", "awaiting", "lapsed", "unauthorised", "voided"]

_KINDS: dict[str, Kind] = {
    events.ScoreContested.type: "appeal",
    events.ScoreOverridden.type: "override",
    events.ContestRefused.type: "refusal",
    events.OverrideDropped.type: "drop",
    events.HoldPlaced.type: "hold",
    events.HoldReleased.type: "release",
    events.ErasureOpened.type: "erasure",
    RunAbandoned.type: "abandonment",
}


class Decision(Result):
    seq: int = Field(description="Its event.")
    at: str = Field(description="In UTC, by the writer's clock.")
    kind: Kind
    run: str | None = Field(None, description="Null if it concerns several runs.")
    item: str | None = Field(None, description="Its id, or `#SEQ` once that is erased. Null if it concerns several.")
    subject: str | None = None
    items: int | None = Field(1, description="How many items it concerns. Null if it concerns a whole run.")
    actor: str
    signed_by: list[str] = Field(description="Who signed it, and who confirmed it. If empty, `actor` is self-reported.")
    state: State = Field(description="`awaiting` a second person, or `lapsed` if replaced or erased before one came.")
    open: bool = Field(description="An unanswered appeal, an active hold, or a state of `awaiting` or `unauthorised`.")
    final: Number | None = Field(None, description="An override's score.")
    passed: bool | None = None
    refers_to: int | None = Field(None, description="The hold that is released, or the override that is dropped.")
    reason: str | None = Field(description="Null once it is erased. An erasure keeps only that of an exception.")
    problem: str | None = Field(description="Why it is not authorised.")


def decisions(
    log: ProvedLog, *, run: str | None, by: str | None, since: date | str | None, until: date | str | None, open: bool
) -> list[Decision]:
    """Return the decisions that match every filter, oldest first."""
    first, last = _day(since or date.min, "--since"), _day(until or date.max, "--until")
    if first > last:
        raise InputError("--since is after --until")
    register = _Register(log, None if run is None else run_named(log, run))
    listed = []
    for decision in sorted(register.decisions(), key=lambda each: each.seq):
        is_theirs = by is None or near_key(by) in map(near_key, [decision.actor, *decision.signed_by])
        if is_theirs and first <= decision.at[:10] <= last and (decision.open or not open):
            listed.append(decision)
    return listed


def _day(given: date | str, option: str) -> str:
    if isinstance(given, datetime):
        given = given.astimezone(UTC).date()
    try:
        return date.fromisoformat(str(given)).isoformat()
    except ValueError:
        raise InputError(f"{option} must be a date such as 2026-03-31, not {quoted(str(given))}") from None


class _Register:
    def __init__(self, log: ProvedLog, run: Run | None) -> None:
        """With a run, only what concerns that run or its items' texts is listed."""
        self._log, self._run = log, run
        self._marked: defaultdict[int, list[Row]] = defaultdict(list)
        """By hold or erasure, the event that it left on each of its items."""
        for model in (events.ItemHeld, events.ItemErased):
            for row in log.rows_of_type(model.type):
                mark: Any = peek(row).data
                self._marked[mark.hold if isinstance(mark, events.ItemHeld) else mark.erasure].append(row)
        self._texts_of_the_run: set[int | None] = set()
        if run and self._marked:
            self._texts_of_the_run.update(dossier.trail.origin for dossier in RunItems(log, run))
        self._appealed = log.items_with(*APPEAL_TYPES, runs=range(run.seq, run.seq + 1) if run else range(log.size))
        rows = (row for name in _KINDS for row in log.rows_of_type(name) if row.item is None)
        self._others = [log.load(row) for row in rows]

    def decisions(self) -> Iterator[Decision]:
        for dossier in self._log.dossiers(self._appealed):
            yield from self._of_an_item(dossier)
        for event in self._others:
            if self._concerns_the_run(event):
                yield self._outside_items(event)

    def _of_an_item(self, dossier: Dossier) -> Iterator[Decision]:
        trail = dossier.trail
        for event in trail.appeals:
            state: State = "lapsed"
            if event.seq in trail.unauthorised:
                state = self._unauthorised(event)
            elif event in trail.standing:
                state = "counts"
            elif event is trail.awaiting and not trail.erased:
                state = "awaiting"
            details = _about(dossier)
            if isinstance(event.data, events.ScoreOverridden):
                details |= {"final": number(event.data.final), "passed": event.data.passed}
            note = None if trail.erased else self._log.content(event, Reason)
            yield Decision(
                **_envelope(event),
                **details,
                signed_by=trail.signers.get(event.seq, []),
                state=state,
                open=state in ("awaiting", "unauthorised") or (event in trail.open_appeals and not trail.erased),
                reason=note.reason if note else None,
                problem=trail.unauthorised.get(event.seq),
            )

    def _outside_items(self, event: Event[Data]) -> Decision:
        log, authority = self._log, self._log.authority
        problem = authority.problem_with(event, authority.signature_of(event))
        state = self._unauthorised(event) if problem else "counts"
        note = log.content(event, Reason) if event.attachment else None
        is_active_hold = event.seq in log.restrictions.holds and event.seq not in log.restrictions.releases
        return Decision(
            **_envelope(event),
            **self._target(event),
            signed_by=authority.signed_by(event),
            state=state,
            open=state == "unauthorised" or is_active_hold,
            reason=note.reason if note else None,
            problem=problem,
        )

    def _unauthorised(self, event: Event[Data]) -> State:
        return "voided" if event.seq in self._log.authority.voided else "unauthorised"

    def _target(self, event: Event[Data]) -> dict[str, Any]:
        """Return the fields that say what a drop, a hold, a release, an erasure or an abandonment is about."""
        log, data = self._log, event.data
        if isinstance(data, events.OverrideDropped):
            return _about(log.dossier(data.item)) | {"refers_to": data.override}
        if isinstance(data, events.HoldReleased):
            return self._target(log.event(data.hold, events.HoldPlaced)) | {"refers_to": data.hold}
        if isinstance(data, events.HoldPlaced) and data.run is not None:
            return {"run": log.run(data.run).name, "items": None}
        if isinstance(data, RunAbandoned):
            return {"run": log.run(event.run or 0).name, "items": None}
        marks = self._marked[event.seq]
        count = data.items if isinstance(data, events.ErasureOpened) else len(marks)
        target = _about(log.dossier(marks[0].item or 0)) if count == 1 and marks else {}
        runs = {mark.run or 0 for mark in marks}
        target |= {"items": count, "run": log.run(min(runs)).name if len(runs) == 1 else None}
        note = log.content(event, Reason) if isinstance(data, events.HoldPlaced) else None
        if note and note.subject:
            target["subject"] = note.subject
        return target

    def _concerns_the_run(self, event: Event[Data]) -> bool:
        run, data = self._run, event.data
        if run is None or event.run == run.seq:
            return True
        if isinstance(data, events.HoldReleased):
            return self._concerns_the_run(self._log.event(data.hold, events.HoldPlaced))
        if isinstance(data, events.HoldPlaced) and data.run is not None:
            return data.run in (run.seq, run.panel_run)
        return any(mark.item in self._texts_of_the_run for mark in self._marked[event.seq])


def _envelope(event: Event[Data]) -> dict[str, Any]:
    return {"seq": event.seq, "at": event.at, "kind": _KINDS[event.type], "actor": event.actor}


def _about(dossier: Dossier) -> dict[str, Any]:
    return {"run": dossier.run.name, "item": dossier.label, "subject": dossier.text.subject if dossier.text else None}
