"""Rotating a ledger's key, and trusting someone else's."""

from ledger.core.log.note import VerifierKey
from ledger.core.signature import Pin, Trust
from ledger.reading.proved import IndexedStore, ProvedLog
from ledger.store.home import Home, new_key
from ledger.writer.writer import Writer, pin_admin


def rotate(writer: Writer) -> VerifierKey:
    """Hand the ledger over to a new key, and return it. The old key is kept: it may sign other ledgers too."""
    home = writer.home
    with writer.commit() as commit:
        old = commit.log.identity.key
        key = new_key(old.name)
        commit.rotate(key)
        home.save_key(key, default=False)  # Before the commit, or a crash could leave a ledger with no key.
    home.hand_over(old, key.verifier)
    return key.verifier


def pin_ledger(home: Home, store: IndexedStore, trust: Trust) -> ProvedLog:
    """Pins the ledger as it stands, if one of the required keys signs it and it extends what was pinned for it.

    Another ledger that was pinned at this location does not count: pinning is how a user says that this one belongs.
    """
    log = ProvedLog(store, home.extend_trust(trust, store, None))
    if trust.required_admins:
        log.require_named_admin()
        pin_admin(home, log)
    home.advance(store.location, Pin(log.identity.key, log.checkpoint))
    return log
