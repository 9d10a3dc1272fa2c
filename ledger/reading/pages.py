"""Cutting a stream of items into pages, so that memory stays bounded however long their texts are."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ledger.events.dossier import Dossier
from ledger.reading.dossiers import PAGE
from ledger_scoring.item import Item

T = TypeVar("T")

_CHARACTERS = 16 << 20


def cut(values: Iterable[T], most: int, size_of: Callable[[T], int]) -> Iterator[list[T]]:
    page: list[T] = []
    size = 0
    for value in values:
        page.append(value)
        size += size_of(value)
        if len(page) == most or size > _CHARACTERS:
            yield page
            page, size = [], 0
    if page:
        yield page


def characters(item: Item | None) -> int:
    return len(item.response or "") + len(item.prompt or "") + sum(map(len, item.metadata.values())) if item else 0


def pages_of_dossiers(dossiers: Iterable[Dossier]) -> Iterator[list[Dossier]]:
    def size_of(dossier: Dossier) -> int:
        return characters(dossier.item) + sum([len(text.reply or "") for text in dossier.judging.replies.values()])

    return cut(dossiers, PAGE, size_of)
