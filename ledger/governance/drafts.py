"""Decisions that are signed away from the writer, with a passkey: first drafted, then signed, and then committed.

The signature names the item's latest event. So if the item has changed in between, the commit refuses it.
"""

import secrets
from typing import NamedTuple

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import SALT_BYTES, Attachment, Reason
from ledger.core.events.base import Data, Event
from ledger.core.events.codec import oldest_version
from ledger.core.events.people import Assertion, DecisionSigned
from ledger.errors import RefusedError
from ledger.governance.appeals import require_open_to_appeal
from ledger.reading.proved import ProvedLog
from ledger.writer.writer import Writer

CHANGED = "someone has just appealed or decided on this item, so nothing was recorded. Reload the page to see how"


class Draft(NamedTuple):
    """An item's decision or rating, ready to be signed."""

    event: Event[Data]
    """As it would be if it came next in the log."""
    item: int
    reason: Attachment | None
    follows: int
    """The seq of the item's latest event."""
    message: bytes


def draft_decision(log: ProvedLog, dossier: Dossier, actor: str, data: Data, reason: Reason | None = None) -> Draft:
    """Prepare a decision. It is refused now if no signature could make it count."""
    require_open_to_appeal(dossier)
    trail, authority = dossier.trail, log.authority
    attached = Attachment(secrets.token_bytes(SALT_BYTES), reason.encode()) if reason else None
    event = Event(
        seq=log.size,
        prev=log.last_hash,
        actor=actor,
        type=data.type,
        v=oldest_version(data),
        run=trail.run,
        item=trail.seq,
        data=data,
        attachment=attached.commitment_for(data) if attached else None,
        at="",  # These two are not signed, and the commit gives them.
        blind="",
    )
    signer = authority.signer(event, "webauthn")
    problem = signer if isinstance(signer, str) else authority.conflict(trail, event)
    if problem:
        raise RefusedError(problem)
    latest = trail.latest_for(actor, event.seq)
    message = authority.message(event, log.identity.origin, event.seq, event.prev, latest)
    return Draft(event, trail.seq, attached, latest.seq, message)


def commit_draft(writer: Writer, draft: Draft, signature: bytes, assertion: Assertion) -> None:
    """Append a draft with its passkey's signature, which the commit checks as a verifier will."""
    event = draft.event
    signed = DecisionSigned(
        scheme="webauthn", size=event.seq, head=event.prev, signature=signature.hex(), assertion=assertion
    )
    with writer.commit() as commit:
        dossier = commit.log.dossier(draft.item)
        require_open_to_appeal(dossier)
        if dossier.trail.latest_for(event.actor, commit.start).seq != draft.follows:
            raise RefusedError(CHANGED)
        commit.extend(dossier.trail, event.data, draft.reason, signed)
