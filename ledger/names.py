"""The one spelling in which a subject, a model, a path or an id is compared."""

from unicodedata import normalize


def plain_name(text: str) -> str:
    """Stray space and Unicode form are differences that nobody can see, yet they would hide a subject from erasure."""
    return normalize("NFC", text.strip())
