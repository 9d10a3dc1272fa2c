"""What all decisions share: a reason, and a note in the home, from which a fork repeats one after a restore."""

import logging

from ledger.core.events.attachments import Reason
from ledger.core.signature import Identity
from ledger.errors import InputError, StorageError
from ledger.names import plain_name
from ledger.store.home import Home, Journal

_CHARACTERS = 20_000


def note_committed(home: Home, identity: Identity, entries: Journal) -> None:
    """Note a decision that must never be repeated unless it was committed.

    The commit stands whether or not this works, so a failure is only a warning.
    """
    try:
        home.extend_journal(identity.origins[0], identity.origin, entries)
    except StorageError as error:
        logging.getLogger("ledger").warning("The change is committed, but a fork could not repeat it: %s", error)


def required_reason(text: str, subject: str | None = None) -> Reason:
    """Return a reason as an attachment. Raises InputError if it is blank or too long."""
    if not text.strip() or len(text) > _CHARACTERS:
        raise InputError(f"a reason is required, of at most {_CHARACTERS:,} characters")
    return Reason(reason=text, subject=subject and plain_name(subject))
