"""The text that a search looks through: an item's words and the judge's reasons, as people read them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unicodedata import normalize

from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.attachments import ItemText
from ledger.reading.replies import JudgeReplies
from ledger.result import Result
from ledger_scoring.common.results import Reply

_CONTEXT = 60
"""Characters on each side of a match."""


class Passage(NamedTuple):
    source: str
    text: str


class Excerpt(Result):
    """The first place in an item where a search matched."""

    source: str = Field(description="`id`, `prompt`, `response`, `conversation` or `reasons`.")
    before: str
    match: str
    after: str


def item_passages(text: ItemText) -> Iterator[Passage]:
    yield Passage("id", text.id)
    yield Passage("prompt", text.prompt or "")
    yield Passage("response", text.response or "")
    for message in text.messages or ():
        for part in message.parts:
            yield Passage("conversation", part.text)
            yield Passage("conversation", part.tool or "")


def reasons_in(reply: Reply) -> Iterator[str]:
    """Yield all the words of a valid reply: its explanation, its reasons and its quotes."""
    yield reply.explanation
    for assessment in reply.criteria.values():
        yield assessment.reason
    for deduction in reply.deductions:
        yield deduction.reason
        yield deduction.quote


def passages_of(dossier: Dossier) -> Iterator[Passage]:
    """Yield the passages of a proved item. It has none once it is erased."""
    if dossier.text is None:
        return
    yield from item_passages(dossier.text)
    for judged in dossier.by_judge():
        reply = JudgeReplies(judged).valid
        if reply:
            yield from (Passage("reasons", reason) for reason in reasons_in(reply))


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _folded(text: str) -> str:
    return normalize("NFC", normalize("NFD", text).casefold())


def search_form(text: str) -> bytes:
    """Return text without its letter case, in one Unicode form, and with one space for each run of white space."""
    return _folded(_spaced(text)).encode(errors="surrogatepass")


def searchable(passages: Iterable[Passage]) -> bytes:
    """Return the passages in search form, one on each line, so that no match reaches from one into the next."""
    return b"\n".join(map(search_form, {passage.text for passage in passages}))


def excerpt(passages: Iterable[Passage], phrase: str) -> Excerpt | None:
    """Return the first match of a phrase, with the words around it."""
    wanted = _folded(_spaced(phrase))
    for passage in passages:
        text = _spaced(passage.text)
        at = _folded(text).find(wanted)
        if at >= 0:
            start, stop = _unfolded_span(text, at, at + len(wanted))
            before, after = text[max(0, start - _CONTEXT) : start], text[stop : stop + _CONTEXT]
            if start > _CONTEXT:
                before = f"…{before}"
            if stop + _CONTEXT < len(text):
                after = f"{after}…"
            return Excerpt(source=passage.source, before=before, match=text[start:stop], after=after)
    return None


def _unfolded_span(text: str, start: int, stop: int) -> tuple[int, int]:
    """Return where a span of the folded text lies in the text itself. Folding can change a length, as ß becomes ss."""
    if text.isascii():
        return start, stop

    def folded_length(length: int) -> int:
        return len(_folded(text[:length]))

    lengths = range(len(text) + 1)
    return bisect_right(lengths, start, key=folded_length) - 1, bisect_left(lengths, stop, key=folded_length)
