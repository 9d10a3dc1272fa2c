"""The envelope that every event has, and the field types that events share.

Each exact number has a range and a longest spelling, so that every event has a largest size.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    StringConstraints,
    with_config,
)
from pydantic_core import CoreSchema, core_schema

from ledger.errors import InputError
from ledger_scoring.common import limits
from ledger_scoring.common.exact import read_exact, write_exact

FORMAT = 1
EVENT_BYTES = 65_535
NAME_CHARACTERS = 200
NO_PREVIOUS = "0" * 64
LARGEST_COUNT = 2**53 - 1
"""The largest integer that every JSON parser reads exactly."""

_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
_LEAP_YEAR = "[1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00"
_DATE = f"([1-9][0-9]{{3}}-({_DAY})|({_LEAP_YEAR})-02-29)"

Seq = Annotated[int, Field(ge=0, le=LARGEST_COUNT)]
Count = Seq
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
Blind = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
Name = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", max_length=NAME_CHARACTERS)]
Time = Annotated[str, StringConstraints(pattern=rf"^{_DATE}T([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]\.[0-9]{{3}}Z$")]

PersonRole = Literal["rater", "reviewer", "admin"]

_NAME = re.compile(rf"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{{1,{NAME_CHARACTERS}}}")


def is_name(text: object) -> bool:
    """Whether an event can hold it as a `Name`."""
    return isinstance(text, str) and _NAME.fullmatch(text) is not None


def checked_name(text: str, what: str) -> str:
    if not is_name(text) or text.isspace():
        raise InputError(f"{what} must be one line of 1 to {NAME_CHARACTERS} characters")
    return text


class Part(BaseModel):
    """Strict, closed and immutable: nothing in an event is coerced, and no field is left out."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)

    def __eq__(self, other: object) -> bool:
        """pydantic's own looks at more than the fields, and is slower."""
        return type(other) is type(self) and other.__dict__ == self.__dict__

    def __hash__(self) -> int:
        return hash(tuple(self.__dict__.values()))


class Data(Part):
    """What one version of one type of event says.

    A later version subclasses the one before, so that code which reads the older one reads it too.
    """

    type: ClassVar[str]
    """The name on the wire. It never changes."""
    v: ClassVar[int] = 1
    belongs_to: ClassVar[Literal["ledger", "run", "item"]] = "ledger"
    """Whether the event has neither `run` nor `item`, `run` alone, or both."""
    needs: ClassVar[PersonRole | None] = None
    """If it is a decision: the role of the person who must sign it, once the ledger has a roster."""
    added: ClassVar[Mapping[str, object]] = {}
    """The fields that version 1 lacks, each with the value that it has in an event from before it was added."""

    @property
    def has_attachment(self) -> bool:
        return False

    def committed_part(self, content: bytes) -> bytes:
        """Return the part of an attachment's content that the event's commitment is to."""
        return content


class Attached(Data):
    """An event that always has an attachment."""

    @property
    def has_attachment(self) -> bool:
        return True


D_co = TypeVar("D_co", bound=Data, covariant=True)


@with_config(Part.model_config)
@dataclass(frozen=True, slots=True)
class Event(Generic[D_co]):
    """An event that is proved to be in the log. `v` is the version that is stored, and `data` is of the newest one."""

    seq: Annotated[Seq, Field(description="Its place in the log, from 0 and without gaps.")]
    prev: Annotated[Digest, Field(description="The previous event's hash; all zeros for the first event.")]
    at: Annotated[Time, Field(description="When it was written, in UTC, by the writer's own clock.")]
    actor: Annotated[Name, Field(description="Who acted, by the writer's own word.")]
    type: str
    v: Annotated[int, Field(ge=1, description="The version of this type's data.")]
    run: Annotated[Seq | None, Field(description="The seq of the `run.opened` event that it belongs to.")]
    item: Annotated[Seq | None, Field(description="The seq of the `item.submitted` event that it belongs to.")]
    data: D_co
    blind: Annotated[Blind, Field(description="Random, so that no hash in a partial bundle confirms a guess.")]
    attachment: Annotated[Digest | None, Field(description="The salted commitment to its attachment.")]


_UNSIGNED = r"(0|[1-9][0-9]*)(\.[0-9]*[1-9]|/[1-9][0-9]*)?"


class _UpTo:
    """Marks an exact number as from `least` to `most`, and written in at most so many characters."""

    def __init__(self, most: int, characters: int, least: int = 0) -> None:
        self.least, self.most, self.characters = least, most, characters

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        @lru_cache(maxsize=4096)  # Comparing fractions is slow, and a ledger has few distinct numbers.
        def read(text: str) -> Fraction:
            if len(text) <= self.characters and self.least <= (number := read_exact(text)) <= self.most:
                return number
            raise ValueError(f"not a number from {self.least} to {self.most} in at most {self.characters} characters")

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
        sign = "-?" if self.least < 0 else ""
        return {"type": "string", "pattern": f"^{sign}{_UNSIGNED}$", "maxLength": self.characters}


Share = Annotated[Fraction, _UpTo(1, 32)]
Points = Annotated[Fraction, _UpTo(100, 32)]
Deducted = Annotated[Fraction, _UpTo(100 * limits.RUBRIC_ENTRIES, 32)]
Unrounded = Annotated[Fraction, _UpTo(100, 8001)]
"""A weighted mean of many shares can be a fraction of thousands of digits."""
Weighted = Annotated[Fraction, _UpTo(100, 8001, least=-(10**17))]
"""A checklist's penalties can take it below 0."""
Amount = Annotated[Fraction, _UpTo(100 * LARGEST_COUNT, 40)]
"""A cost, or a sum of scores."""
