"""The check `attachments`: each matches its commitment, or is absent and an erasure accounts for it.

`Reader.attachment` checks that of every attachment that it returns, which covers the texts and replies that scores rest
on. The rules here fetch the others, and find those that should not be there.
"""

from collections.abc import Iterator, Sequence

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import Content, Reason, RunInput
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import Row, has_commitment
from ledger.core.events.governance import ErasureOpened, HoldPlaced, HoldReleased, OverrideDropped, RetentionSet
from ledger.core.events.identity import LedgerForked
from ledger.core.events.items import FIELD_SEPARATOR
from ledger.core.events.people import DecisionVoided
from ledger.core.events.runs import RunAbandoned, RunOpened
from ledger.core.observations import LogSoFar
from ledger.core.reader import ItemPage
from ledger.core.store import Store
from ledger.errors import DamagedError, Fault

_STILL_THERE = "the attachment is still there, though it is recorded as erased"
_CONTENTS: dict[str, type[Content]] = {
    RunOpened.type: RunInput,
    RunAbandoned.type: Reason,
    HoldPlaced.type: Reason,
    HoldReleased.type: Reason,
    RetentionSet.type: Reason,
    ErasureOpened.type: Reason,
    LedgerForked.type: Reason,
    OverrideDropped.type: Reason,
    DecisionVoided.type: Reason,
}
"""What is attached to the events whose attachment no other rule reads."""


def erased_item_has_none(page: ItemPage, dossier: Dossier) -> None:
    if dossier.trail.erased:
        for event in dossier.trail.events:
            if event.seq in page.attachments:
                raise DamagedError("attachments", event.seq, _STILL_THERE)


def other_fields_are_announced(page: ItemPage, dossier: Dossier) -> None:
    """Fields within the commitment could not be left out of a bundle. A partial bundle may have left all out."""
    submitted, attached = dossier.trail.submitted, page.attachments.get(dossier.trail.seq)
    if submitted.data.cites:
        has_fields = False
    elif dossier.text and attached:
        has_fields = bool(dossier.text.sealed) or FIELD_SEPARATOR in attached.content
    else:
        return
    if submitted.data.other_fields != has_fields:
        raise DamagedError("attachments", submitted.seq, "it misstates whether other fields follow its text")


def appeals_have_their_reasons(page: ItemPage, dossier: Dossier) -> None:
    if not dossier.trail.erased:
        for event in dossier.trail.appeals:
            page.reader.content(event, Reason, page.attachments)


def is_as_committed_or_erased(log: LogSoFar, event: Event[Data]) -> None:
    if event.attachment is None:
        return
    if log.reader.attachment(event) and event.seq in log.reader.erased_attachments:
        raise DamagedError("attachments", event.seq, _STILL_THERE)
    if event.type in _CONTENTS:
        log.reader.content(event, _CONTENTS[event.type])


def uncommitted_faults(store: Store, rows: Sequence[Row]) -> Iterator[Fault]:
    """Yield a fault for each of these neighbouring rows that has an attachment, but no commitment to one."""
    stored = set(store.attachment_seqs(rows[0].seq, rows[-1].seq + 1)) if rows else set()
    for row in rows:
        if row.seq in stored and not has_commitment(row.body):
            yield Fault("attachments", row.seq, "the event commits to no attachment, yet has one")


def faults_outside_the_log(store: Store) -> Iterator[Fault]:
    """Yield a fault if an attachment is stored before the first event or after the last."""
    seqs = [*store.attachment_seqs(-(2**63), 0), *store.attachment_seqs(min(store.head().events, 2**62), 2**63 - 1)]
    events = store.head().events  # It is read again, since a live writer may have added events in between.
    for seq in seqs:
        if not 0 <= seq < events:
            yield Fault("attachments", seq, "there is an attachment, but no such event")
            return
