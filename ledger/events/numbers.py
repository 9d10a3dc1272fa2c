"""The exact numbers in events. Each has a range and a longest spelling, so that every event has a largest size."""

from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from ledger.events.base import LARGEST_COUNT
from ledger_scoring import limits
from ledger_scoring.exact import read_exact, write_exact

_WRITTEN = r"^(0|[1-9][0-9]*)(\.[0-9]*[1-9]|/[1-9][0-9]*)?$"


class _UpTo:
    """Marks an exact number as from 0 to `most`, and written in at most so many characters."""

    def __init__(self, most: int, characters: int) -> None:
        self.most, self.characters = most, characters

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        @lru_cache(maxsize=4096)  # Comparing fractions is slow, and a ledger has few distinct numbers.
        def read(text: str) -> Fraction:
            if len(text) <= self.characters and 0 <= (number := read_exact(text)) <= self.most:
                return number
            raise ValueError(f"not a number from 0 to {self.most} in at most {self.characters} characters")

        @lru_cache(maxsize=4096)
        def read_ratio(numerator: int, denominator: int) -> Fraction:
            return read(write_exact(Fraction(numerator, denominator)))

        def validate(value: object) -> Fraction:
            if type(value) is Fraction:
                return read_ratio(*value.as_integer_ratio())
            if type(value) is str:
                return read(value)
            raise ValueError("an exact number is written as a string")

        text = core_schema.str_schema(strict=True)
        return core_schema.json_or_python_schema(
            json_schema=core_schema.no_info_after_validator_function(read, text),
            python_schema=core_schema.no_info_plain_validator_function(validate),
            serialization=core_schema.plain_serializer_function_ser_schema(
                write_exact, return_schema=text, when_used="json"
            ),
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, object]:
        return {"type": "string", "pattern": _WRITTEN, "maxLength": self.characters}


Share = Annotated[Fraction, _UpTo(1, 32)]
Points = Annotated[Fraction, _UpTo(100, 32)]
Deducted = Annotated[Fraction, _UpTo(100 * limits.RUBRIC_ENTRIES, 32)]
Unrounded = Annotated[Fraction, _UpTo(100, 8001)]
"""A weighted mean of many shares can be a fraction of thousands of digits."""
Amount = Annotated[Fraction, _UpTo(100 * LARGEST_COUNT, 40)]
"""A cost, or a sum of scores."""
