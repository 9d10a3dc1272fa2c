"""Cutting a stream of items into the pages that one commit holds."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ledger.writer.commit import ITEMS
from ledger_scoring.item import Item

T = TypeVar("T")

_CHARACTERS = 16 << 20


def pages(values: Iterable[T], item_of: Callable[[T], Item | None], most: int | None = None) -> Iterator[list[T]]:
    """A page is short if its texts are long, so that memory stays bounded."""
    page: list[T] = []
    characters = 0
    for value in values:
        page.append(value)
        if item := item_of(value):
            characters += sum(map(len, (item.response or "", item.prompt or "", *item.metadata.values())))
        if len(page) == (most or ITEMS) or characters > _CHARACTERS:
            yield page
            page, characters = [], 0
    if page:
        yield page
