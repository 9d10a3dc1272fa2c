"""Folding: taking the differences of layout and typography out of a text, so that they cannot hide a quote.

1. Default-ignorable code points go, such as a zero-width space or a soft hyphen.
2. The text is put in NFC, so canonically equivalent spellings are equal.
3. Each run of white space becomes one space.
4. Typographic quotes and hyphens become their ASCII forms.

Letter case, digits, other punctuation and Markdown marks stay as they are.
"""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ledger_scoring.v2.unicode14 import BASES, IGNORABLE, JOINING, REPLACED, WHITE_SPACE

# Unicode's stream-safe format allows 30 marks in a row. NFC takes quadratic time in longer runs, so they go in pieces.
_COMPOSABLE = f"[{BASES}]?[{JOINING}]{{1,30}}|[{REPLACED}]"
_IGNORABLE = re.compile(f"[{IGNORABLE}]+")
_WHITE_SPACE = re.compile(f"(?! [^{WHITE_SPACE}])[{WHITE_SPACE}]+")
_ASCII_FORMS = (
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2039\u203a\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
)
_TYPOGRAPHY = re.compile(f"[{''.join(_ASCII_FORMS)}]")


class Folded:
    """A folded text, which can say where a part of it stood in the original."""

    def __init__(self, original: str) -> None:
        self._steps: list[_Replacements] = []
        self.text = original
        self._apply(_IGNORABLE, lambda found: "")
        if not unicodedata.is_normalized("NFC", self.text):  # Every piece of a text in NFC is in NFC too.
            self._apply(re.compile(_COMPOSABLE), partial(unicodedata.normalize, "NFC"))
        self._apply(_WHITE_SPACE, lambda found: " ")
        self.text = _TYPOGRAPHY.sub(lambda match: _ASCII_FORMS[match.group()], self.text)

    def _apply(self, pattern: re.Pattern[str], replace: Callable[[str], str]) -> None:
        if pattern.search(self.text):
            step = _Replacements(self.text, pattern, replace)
            self._steps.append(step)
            self.text = step.result

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the shortest span of the original that gave this span of the folded text."""
        for step in reversed(self._steps):
            start, end = step.start_before(start), step.end_before(end)
        return start, end


class FoldedQuote(NamedTuple):
    text: str
    """With no space at either end."""
    lead: int
    """How many of the quote's first code points folding took off."""


def fold_quote(quote: str) -> FoldedQuote:
    """Fold a quote, and trim it."""
    folded = Folded(quote)
    start = 1 if folded.text.startswith(" ") else 0
    lead, _ = folded.original_span(start, len(folded.text))
    return FoldedQuote(folded.text.strip(" "), lead)


class _Replacements:
    """One step of folding, with where each replaced piece stood before and after it."""

    def __init__(self, text: str, pattern: re.Pattern[str], replace: Callable[[str], str]) -> None:
        self._old_starts, self._old_ends, self._new_starts, self._new_ends = (array("q") for _ in range(4))
        self._replace, self._growth = replace, 0
        self.result = pattern.sub(self._replace_one, text)

    def _replace_one(self, match: re.Match[str]) -> str:
        old, (start, end) = match.group(), match.span()
        new = self._replace(old)
        if new != old:
            self._old_starts.append(start)
            self._old_ends.append(end)
            self._new_starts.append(start + self._growth)
            self._growth += len(new) - len(old)
            self._new_ends.append(end + self._growth)
        return new

    def start_before(self, start: int) -> int:
        piece = bisect_right(self._new_starts, start) - 1  # The last one that begins at or before it.
        if piece < 0:
            return start
        if start < self._new_ends[piece]:
            return self._old_starts[piece]
        return self._old_ends[piece] + start - self._new_ends[piece]

    def end_before(self, end: int) -> int:
        piece = bisect_left(self._new_starts, end) - 1  # The last one that begins before it.
        if piece < 0:
            return end
        return self._old_ends[piece] + max(0, end - self._new_ends[piece])
