"""Thresholds as users give them, read exactly."""

from fractions import Fraction

from ledger.core.events.quality import FIGURE_DECIMALS
from ledger.errors import InputError
from ledger.files.text import quoted
from ledger_scoring.common.strict_json import shortest_decimal

REVIEW_DAYS = 90
"""How long a rubric may go without review, unless the user says otherwise."""


def threshold(given: float | str, most: int, option: str) -> Fraction:
    """Read a number from 0 to `most`."""
    found = _up_to(most, str(given))
    if found is None:
        raise _refusal(given, option, f"a number from 0 to {most:,}")
    return found


def share(given: float | str, option: str) -> Fraction:
    """Read a share such as 0.9 or 90%."""
    for found in (_percentage(str(given)), _up_to(1, str(given))):
        if found is not None:
            return found
    raise _refusal(given, option, "a share from 0 to 1, or a percentage such as 90%")


def allowance(given: int | str, items: int, option: str) -> int:
    """Read a count, or a percentage of `items`, which is rounded down."""
    part = _percentage(str(given))
    if part is not None:
        return int(part * items)
    count = _up_to(10**9, str(given))
    if count is None or count.denominator != 1:
        raise _refusal(given, option, "a whole number of items, or a percentage such as 2%")
    return int(count)


def correlation(given: float | str, option: str) -> Fraction:
    """Read a correlation from 0 to 1, with no more decimals than an event can hold."""
    least = threshold(given, 1, option)
    if 10**FIGURE_DECIMALS % least.denominator:
        raise InputError(f"{option} may have at most {FIGURE_DECIMALS} decimals")
    return least


def _up_to(most: int, text: str) -> Fraction | None:
    try:
        exact = Fraction(shortest_decimal(text))
    except ValueError:
        return None
    return exact if 0 <= exact <= most else None


def _percentage(text: str) -> Fraction | None:
    """Return a text such as 90% as a share from 0 to 1, or None if it is no percentage."""
    number, sign, rest = text.strip().partition("%")
    found = _up_to(100, number) if sign and not rest else None
    return None if found is None else found / 100


def _refusal(given: float | str, option: str, expected: str) -> InputError:
    return InputError(f"{option} must be {expected}, not {quoted(str(given))}")
