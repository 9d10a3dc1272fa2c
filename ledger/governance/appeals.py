"""Human review: a contest, then an override or a refusal. The engine's score is never replaced."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from ledger.core.dossier import Dossier, Run
from ledger.core.events.attachments import Reason
from ledger.core.events.base import Data
from ledger.core.events.codec import event_hash
from ledger.core.events.governance import ContestRefused, OverrideDropped, ScoreContested, ScoreOverridden
from ledger.core.events.people import DecisionConfirmed
from ledger.core.results import override_event
from ledger.errors import InputError, RefusedError
from ledger.governance.decisions import required_reason
from ledger.reading.overrides import EarlierOverride, EarlierOverrides
from ledger.reading.records import Record, records
from ledger.reading.runs import RunItems, item_named, run_named
from ledger.writer.commit import Commit
from ledger.writer.writer import Writer
from ledger_scoring.common.exact import write_exact
from ledger_scoring.common.strict_json import shortest_decimal


def contest(writer: Writer, run: str, item: str, reason: str) -> Record:
    return _decide(writer, run, item, reason, lambda _: ScoreContested())


def refuse(writer: Writer, run: str, item: str, reason: str) -> Record:
    return _decide(writer, run, item, reason, refusal_of)


def override(writer: Writer, run: str, item: str, score: float | str, reason: str, *, clear_critical: bool) -> Record:
    return _decide(writer, run, item, reason, partial(override_of, final=read_score(score), passes=clear_critical))


def refusal_of(dossier: Dossier) -> ContestRefused:
    if not dossier.trail.contested:
        raise RefusedError(f"item {dossier.label} has no open contest to refuse")
    return ContestRefused(supersedes=dossier.trail.appeals[-1].type != ScoreContested.type)


def override_of(dossier: Dossier, final: Fraction, passes: bool) -> ScoreOverridden:
    """Return an override. `passes` sets a critical failure aside."""
    threshold = dossier.rubric.terms.pass_threshold
    if passes and final < threshold:
        raise InputError(f"a critical failure can be set aside only with a score of {write_exact(threshold)} or more")
    return override_event(dossier.rubric, dossier.trail, final, clears_critical=passes)


def confirmation_of(dossier: Dossier) -> DecisionConfirmed:
    if dossier.trail.awaiting is None:
        raise RefusedError(f"item {dossier.label} has no decision that waits for a second person")
    return DecisionConfirmed(proposal=event_hash(dossier.trail.awaiting))


def confirm(writer: Writer, run: str, item: str, event: int | None) -> Record:
    """Agree with the override or the refusal that waits for a second person."""
    log = writer.read()
    chosen = run_named(log, run)
    seen = item_named(log, chosen, item)
    confirmation = confirmation_of(seen)
    if seen.trail.awaiting and event not in (None, seen.trail.awaiting.seq):
        raise RefusedError(f"the decision that waits on item {item} is event {seen.trail.awaiting.seq}, not {event}")
    with writer.commit() as commit:
        dossier = commit.log.dossier(seen.trail.seq)
        require_open_to_appeal(dossier)
        commit.extend(dossier.trail, confirmation)
    return _records(writer, chosen, [seen.trail.seq])[0]


def carry_overrides(writer: Writer, run: str, items: Sequence[str], reason: str) -> list[Record]:
    """Give items the scores of the overrides that they have left behind. This run's rubric says whether they pass."""

    def carry(commit: Commit, dossier: Dossier, earlier: EarlierOverride, attached: Reason) -> None:
        if dossier.trail.erased:
            raise RefusedError(f"item {dossier.label} is erased, so its override can only be dropped: `overrides drop`")
        require_open_to_appeal(dossier)
        given = earlier.event.data
        event = override_event(dossier.rubric, dossier.trail, given.final, clears_critical=given.clears_critical)
        commit.extend(dossier.trail, event, attached)

    return _settle(writer, run, items, reason, carry)


def drop_overrides(writer: Writer, run: str, items: Sequence[str], reason: str) -> list[Record]:
    """Record that the engine's scores stand, in spite of the overrides that these items have left behind."""

    def drop(commit: Commit, dossier: Dossier, earlier: EarlierOverride, attached: Reason) -> None:
        if dossier.trail.erased:  # No later erasure could take a reason that names the person.
            attached = Reason(reason="The item is erased, so the reason was not kept.")
        dropped = OverrideDropped(item=dossier.trail.seq, override=earlier.event.seq)
        commit.append(dropped, attached, run=dossier.run.seq)

    return _settle(writer, run, items, reason, drop)


def _settle(
    writer: Writer,
    run: str,
    items: Sequence[str],
    reason: str,
    settle: Callable[[Commit, Dossier, EarlierOverride, Reason], None],
) -> list[Record]:
    """Settle the left-behind overrides of the named items, or of all if none is named, in one commit."""
    attached, log = required_reason(reason), writer.read()
    chosen = run_named(log, run)
    chosen.require_engine()
    overrides = EarlierOverrides(log, chosen.seq)
    if items:
        seqs = sorted({item_named(log, chosen, item).trail.seq for item in items})
    else:
        seqs = [each.trail.seq for each in RunItems(log, chosen) if overrides.left_behind(each)]
    if not seqs:
        raise RefusedError(f"run {chosen.name} has left no override behind")
    with writer.commit() as commit:
        settled = list(commit.log.dossiers(seqs))
        for dossier in settled:
            earlier = overrides.left_behind(dossier)
            if earlier is None:
                raise RefusedError(f"item {dossier.label} has left no override behind")
            settle(commit, dossier, earlier, attached)
    return _records(writer, chosen, seqs)


def _records(writer: Writer, run: Run, items: Sequence[int]) -> list[Record]:
    log = writer.read()
    return list(records(log, run, log.dossiers(items)))


def require_open_to_appeal(dossier: Dossier) -> None:
    """Raise RefusedError if the item is erased, or has no outcome yet."""
    if dossier.trail.erased:
        raise RefusedError(f"item {dossier.label} is erased, so nothing more can be recorded about it")
    if dossier.trail.outcome is None:
        raise RefusedError(f"item {dossier.label} is pending. Finish its run first")


def read_score(given: float | str) -> Fraction:
    try:
        score = Fraction(shortest_decimal(str(given)))
    except ValueError:
        score = None
    if score is None or not 0 <= score <= 100 or 1000 % score.denominator:
        raise InputError("a score is a number from 0 to 100, with at most 3 decimals")
    return score


def _decide(writer: Writer, run: str, item: str, reason: str, decision: Callable[[Dossier], Data]) -> Record:
    """Append the event that `decision` makes for an item, unless someone else has decided on it meanwhile."""
    attached, log = required_reason(reason), writer.read()
    chosen = run_named(log, run)
    chosen.require_engine()
    seen = item_named(log, chosen, item).trail
    seq = seen.seq
    with writer.commit() as commit:
        dossier = commit.log.dossier(seq)
        if dossier.trail.signers != seen.signers:
            raise RefusedError(f"someone has just decided on item {item}. `ledger explain` shows how")
        require_open_to_appeal(dossier)
        commit.extend(dossier.trail, decision(dossier), attached)
    return _records(writer, chosen, [seq])[0]
