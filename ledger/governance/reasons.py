"""Every decision needs a reason."""

from ledger.errors import InputError
from ledger.events.attachments import Reason
from ledger.names import plain_name

_CHARACTERS = 20_000


def required_reason(text: str, subject: str | None = None) -> Reason:
    if not text.strip() or len(text) > _CHARACTERS:
        raise InputError(f"a reason is required, of at most {_CHARACTERS:,} characters")
    return Reason(reason=text, subject=subject and plain_name(subject))
