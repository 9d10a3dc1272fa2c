"""A verification: its checks, its faults and what it counted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.show.exports import timestamp
from ledger_cli.show.witnesses import cosigned
from ledger_cli.terminal import counted, heading, line, paragraph, table

if TYPE_CHECKING:
    from ledger.core.report import FaultRecord, Verification

_MEANINGS = {
    "chain": "each event is well formed, and linked to the one before",
    "signature": "a key that you trust signs all of them",
    "history": "the log extends the checkpoints that are held outside it",
    "sequence": "events come in a legal order",
    "attachments": "each text is as it was recorded, or is erased on the record",
    "recompute": "each score follows from its rubric, item and reply",
    "authority": "a person on the roster signed each decision",
    "projections": "the tables for looking things up agree with the log",
}
_COLOURS = {"passed": "green", "failed": "red", "skipped": "yellow"}
_SHOWN_FAULTS = 20
_SHOWN_TIMESTAMPS = 10


def show(result: Verification) -> None:
    _attestations(result)
    for check, status in result.checks.items():
        line(f"{status:<8} {check:<12} {_MEANINGS[check]}", fg=_COLOURS[status])
    faults(result.faults)
    counts = result.counts
    heading(f"{counted(result.events, 'event')}, {counted(counts.runs, 'run')}, {counted(counts.items, 'item')}")
    facts = {
        "scores computed again from their text": counts.recomputed,
        "scores only tallied again, since their text is erased": counts.tally_only,
        "items without a score": counts.withheld,
        "scores from recorded replies, whose calls the ledger did not see": counts.recorded,
        "outcomes overridden by a person": counts.overridden,
        "runs still open": counts.open_runs,
        "runs abandoned": counts.abandoned_runs,
        "requests never answered": counts.unanswered_requests,
        "runs that repeat an earlier run's input": counts.repeated_runs,
    }
    table(None, [(f"{count:,}", fact) for fact, count in facts.items() if count], right={0}, indent=2)
    line()
    if result.backdated:
        paragraph(f"Times run backwards at {counted(counts.backdated, 'event')}, so a clock was wrong:", fg="yellow")
    for each in result.backdated[:_SHOWN_TIMESTAMPS]:
        line(f"  event {each.seq} is dated {each.at}, after one of {each.previous_at}", fg="yellow")
    for reason in result.unverified:
        paragraph(f"Not verified: {reason}.", fg="yellow")
    if result.partial:
        paragraph(f"This check is partial: {result.partial}.", fg="yellow")
    _roster(result)
    if result.faults:
        line("FAILED. Do not rely on these scores.", fg="red", bold=True)
    elif result.ok:
        line(f"Verified, under the key {result.key}", fg="green", bold=True)
        paragraph(
            "This shows that the scores follow from the recorded replies. It does not show that the judge was right."
        )
        if result.checks["history"] == "skipped":
            paragraph("With no earlier checkpoint to compare with, a rewrite by the key's holder would not show.")
        if result.witnessed:
            paragraph("The witnesses' quorum is met. Events that no witness saw could still have been dropped.")
        elif result.cosignatures:
            paragraph("The ledger chose these witnesses itself. To rely on any, name them in a --witness-policy.")


def _roster(result: Verification) -> None:
    if result.admin and result.admin_trusted:
        line(f"The roster's first admin has the key {result.admin}, which you trust.")
    elif result.admin:
        line(f"The roster's first admin has the key {result.admin}", fg="yellow")
        paragraph("That key is not trusted. Confirm it with its holder, and pass it as --admin.", fg="yellow")
    elif not result.faults:
        line("There is no roster, so all names are self-reported.")


def _attestations(result: Verification) -> None:
    """What an export, timestamps and witnesses say of the log."""
    facts = result.bundle
    if facts:
        of = "the whole ledger" if facts.selection == "ledger" else f"{facts.selection} {facts.run or facts.subject}"
        paragraph(f"A bundle of {of}, exported by {facts.actor} at {facts.at} (event {facts.seq}).", bold=True)
    if len(result.timestamps) > _SHOWN_TIMESTAMPS:
        line(f"{counted(len(result.timestamps), 'timestamp')}, which --json lists. The newest:")
    for each in result.timestamps[-_SHOWN_TIMESTAMPS:]:
        timestamp(each)
    for cosignature in result.cosignatures:
        line(cosigned(cosignature))
    if result.bundle or result.timestamps or result.cosignatures:
        line()


def faults(found: list[FaultRecord]) -> None:
    if found:
        heading("Faults")
    for fault in found[:_SHOWN_FAULTS]:
        paragraph(f"{fault.check}{'' if fault.seq is None else f', event {fault.seq}'}: {fault.message}", indent=2)
    if len(found) > _SHOWN_FAULTS:
        line("  and more, which --json lists")
