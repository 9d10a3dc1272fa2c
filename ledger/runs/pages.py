"""The pages of items that one commit holds."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ledger.reading.pages import cut
from ledger.writer.commit import ITEMS

T = TypeVar("T")


def pages(values: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    return cut(values, ITEMS, size_of)
