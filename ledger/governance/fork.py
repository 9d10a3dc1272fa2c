"""Forking: going on from a restored backup, or from a copy, under a new origin."""

from pydantic import Field

from ledger.core.events.codec import event_hash
from ledger.core.events.identity import LedgerForked, LostCheckpoint
from ledger.core.history import outside_faults
from ledger.core.log.note import SigningKey
from ledger.core.signature import Identity, Pin, Trust
from ledger.errors import RefusedError
from ledger.governance.decisions import required_reason
from ledger.governance.erasure import Eraser
from ledger.governance.log_scan import Selector
from ledger.governance.people import personal_key, roster_entry
from ledger.governance.repeat import Repeated, repeat_decisions
from ledger.store.home import Home
from ledger.writer.writer import Writer, new_origin

_REPEATED = "repeats an erasure that a restore had undone"


class Fork(Repeated):
    """The new origin, and all that the fork repeated."""

    origin: str = Field(description="The new origin, by which a verifier accepts the fork.")
    seq: int
    lost_size: int | None = Field(description="The size of the pinned checkpoint that the log does not extend.")
    new_admin: str | None = Field(description="If the roster was reset, the key of its new first admin.")
    rotated_again: bool = Field(description="Whether a rotation had been lost, and was repeated.")
    erased_again: int = Field(description="Items that the home knew to be erased.")
    held: int = Field(description="Items that should be erased again, but are under a hold in this copy.")


def fork(writer: Writer, reason: str, *, new_admin: str | None) -> Fork:
    """Go on under a new origin, and repeat what the home knows and the log lacks: holds first, and erasures last.

    `writer` must be one that may write behind its pin. With `new_admin`, the roster begins anew with that person.
    """
    note = required_reason(reason)
    with writer.commit() as commit:
        log, lost = commit.log, None
        trust = writer.home.extend_trust(Trust(), writer.store, writer.store.location)
        pinned = trust.pin.checkpoint if trust.pin else None
        if pinned and any(outside_faults([pinned], log.store, log.size, log.identity, Trust(), log.tree.root_at)):
            lost = LostCheckpoint(origin=pinned.origin, size=pinned.size, root=pinned.root.hex())
        forked = LedgerForked(origin=new_origin(log.identity.key.name), lost=lost)
        entry = None
        if new_admin:
            if not log.authority.roster.people:
                raise RefusedError("the ledger has no roster to reset. `ledger people add` begins one")
            entry = roster_entry(new_admin, personal_key(writer.home, new_admin), "admin")
        commit.fork(forked, note, entry)
        # In the fork's own commit, so that no other writer can erase an item before its hold is back.
        repeated = repeat_decisions(commit, writer.home, forked)
        successor = _lost_key(writer.home, trust.pin, log.identity)
        if successor:
            commit.rotate(successor)

    erased_again = held = 0
    known = writer.home.erased(log.identity.origins[0])
    if known:
        selector = Selector("fork", lambda event: event_hash(event) in known)
        receipt = Eraser(writer, selector, _REPEATED, exception=_REPEATED).erase()
        erased_again, held = len(receipt.items), receipt.held
    return Fork(
        origin=forked.origin,
        seq=log.size,
        lost_size=lost.size if lost else None,
        new_admin=entry.key if entry else None,
        rotated_again=successor is not None,
        erased_again=erased_again,
        held=held,
        **dict(repeated),
    )


def _lost_key(home: Home, pin: Pin | None, identity: Identity) -> SigningKey | None:
    """The key that took over after the backup was made. A restore must not bring a retired key back into use."""
    if pin is None or pin.key in identity.keys.values() or pin.key.name != identity.key.name:
        return None  # A rotation keeps the key's name, so a pin under another name is another ledger's.
    return next((key for key in home.signing_keys() if key.verifier == pin.key), None)
