"""The envelope that every event has, and the field types that events share."""

import re
from dataclasses import dataclass
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, with_config

from ledger.errors import InputError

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
    """What one type of event says."""

    type: ClassVar[str]
    """The name on the wire. It never changes."""
    scope: ClassVar[Literal["ledger", "run", "item"]] = "ledger"
    """Whether the event has neither `run` nor `item`, `run` alone, or both."""

    @property
    def has_attachment(self) -> bool:
        return False


class Attached(Data):
    """An event that always has an attachment."""

    @property
    def has_attachment(self) -> bool:
        return True


D_co = TypeVar("D_co", bound=Data, covariant=True)


@with_config(Part.model_config)
@dataclass(frozen=True, slots=True)
class Event(Generic[D_co]):
    """Unlike its data, it is validated only when it is decoded. Its fields are read far more often than a model's."""

    seq: Annotated[Seq, Field(description="Its place in the log, from 0 and without gaps.")]
    prev: Annotated[Digest, Field(description="The previous event's hash; all zeros for the first event.")]
    at: Annotated[Time, Field(description="When it was written, in UTC, by the writer's own clock.")]
    actor: Annotated[Name, Field(description="Who acted, by the writer's own word.")]
    type: str
    v: Annotated[int, Field(ge=1, le=1, description="The version of this type's data.")]
    run: Annotated[Seq | None, Field(description="The seq of the `run.opened` event that it belongs to.")]
    item: Annotated[Seq | None, Field(description="The seq of the `item.submitted` event that it belongs to.")]
    data: D_co
    blind: Annotated[Blind, Field(description="Random, so that no hash in a partial bundle confirms a guess.")]
    attachment: Annotated[Digest | None, Field(description="The salted commitment to its attachment.")]
