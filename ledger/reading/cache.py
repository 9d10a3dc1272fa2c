"""A bounded cache in a plain dict. An `lru_cache` of a method would keep its object in memory long after its use."""

from typing import TypeVar

T = TypeVar("T")


def keep(cache: dict[int, T], key: int, value: T, most: int) -> T:
    """Returns the value. If the cache is full, its oldest entry goes."""
    if len(cache) >= most:
        del cache[next(iter(cache))]
    cache[key] = value
    return value
