"""The pages of items that one commit holds."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ledger.reading.pages import characters, cut
from ledger.writer.commit import ITEMS
from ledger_scoring.item import Item

T = TypeVar("T")


def pages(values: Iterable[T], item_of: Callable[[T], Item | None]) -> Iterator[list[T]]:
    return cut(values, ITEMS, lambda value: characters(item_of(value)))
