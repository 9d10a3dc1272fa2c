"""Keeping credentials out of what is stored: a judge's replies and failures, and the errors that items come with."""

import json
import os
import re
from collections.abc import Iterable
from typing import Self
from urllib.parse import quote

from ledger.urls import with_public_urls

KEY_SHAPE = re.compile(r"\bsk-[\w-]{20,}")
"""How the keys of OpenAI and Anthropic look."""

_MARK = "[redacted]"
_MESSAGE_CHARACTERS = 2000
_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


class Redactor:
    """A credential that could be an ordinary word, such as `x` or `EMPTY`, is taken out of messages only.

    Taking it out of a reply would change quotes, and so scores.
    """

    def __init__(self, credentials: Iterable[str]) -> None:
        given = set(filter(None, credentials))
        self._words = sorted(filter(_could_be_a_word, given))
        spellings = {spelling for secret in given.difference(self._words) for spelling in _spellings(secret)}
        self._secrets = sorted(spellings, key=len, reverse=True)

    @classmethod
    def of_environment(cls) -> Self:
        """Where the key is not known: every variable that is named as a credential is."""
        values = (value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name))
        return cls(value for value in values if not _could_be_a_word(value))

    def message(self, text: str) -> str:
        """One printable line. Credentials go before the cut, which could leave a half that no longer matches."""
        line = " ".join(self.error(text).split())
        return "".join(character if character.isprintable() else "\ufffd" for character in line[:_MESSAGE_CHARACTERS])

    def error(self, text: str) -> str:
        """No score rests on an error's words, so whatever only looks like a credential goes too."""
        text = KEY_SHAPE.sub(_MARK, with_public_urls(self.text(text)))
        for word in self._words:
            text = re.sub(rf"(?<![\w-]){re.escape(word)}(?![\w-])", _MARK, text)
        return text

    def text(self, text: str) -> str:
        """As it is, but for the known credentials."""
        for secret in self._secrets:
            text = text.replace(secret, _MARK)
        return text


def _could_be_a_word(credential: str) -> bool:
    return len(credential) < 8 or (len(credential) < 16 and re.fullmatch(r"[A-Za-z_ -]+", credential) is not None)


def _spellings(secret: str) -> tuple[str, ...]:
    escaped = json.dumps(secret)[1:-1]
    return secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="", errors="replace")
