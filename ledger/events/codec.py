"""Events to bytes and back."""

from collections.abc import Callable
from dataclasses import fields
from fractions import Fraction
from functools import cache
from operator import attrgetter
from typing import Any

from pydantic import TypeAdapter

from ledger.errors import DamagedError, UnverifiableError
from ledger.events import exports, governance, identity, items, quality, runs
from ledger.events.base import EVENT_BYTES, Data, Event
from ledger.log.canonical import canonical, parse_canonical
from ledger_scoring.exact import write_exact
from ledger_scoring.terms import Terms

TYPES: dict[str, type[Data]] = {
    kind.type: kind
    for module in (identity, runs, items, governance, exports, quality)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Data) and "type" in vars(kind)
}


Row = tuple[int, str, int | None, int | None, bytes]
"""A row of the `events` table: seq, type, run, item and body. Only the body is signed; the rest is for the indexes."""

COLUMNS_DISAGREE = "the indexed columns disagree with the event's bytes"


_ENVELOPE = tuple(field.name for field in fields(Event))
_envelope = attrgetter(*_ENVELOPE)


def _plain(value: Any) -> object:
    if type(value) is Fraction:
        return write_exact(value)
    if type(value) is Terms:
        return value.model_dump(mode="json")  # Its __dict__ also holds its cached properties.
    return list(value) if isinstance(value, tuple) else value.__dict__


def encode(event: Event[Data]) -> bytes:
    body = canonical(dict(zip(_ENVELOPE, _envelope(event), strict=True), data=event.data.__dict__), _plain)
    if len(body) > EVENT_BYTES:
        raise ValueError(f"a {event.type} event of {len(body)} bytes is over the format's limit")
    return body


@cache
def _reading(name: str) -> tuple[Callable[[bytes], Event[Data]], bool, bool]:
    """A type's parser, and whether its events lack a run, and lack an item."""
    kind = TYPES[name]
    adapter: TypeAdapter[Event[Data]] = TypeAdapter(Event[kind])  # type: ignore[valid-type]
    adapter.rebuild()
    return adapter.validator.validate_json, kind.scope == "ledger", kind.scope != "item"


def decode(row: Row) -> Event[Data]:
    """Raises DamagedError unless the bytes are a valid event that agrees with its row."""
    seq, name, run, item, body = row
    try:
        parse, has_no_run, has_no_item = _reading(name)
        event = parse(body)
    except (ValueError, KeyError) as error:
        raise _unreadable(seq, name, body, error) from None
    if event.seq != seq or event.type != name or event.run != run or event.item != item:
        raise DamagedError("chain", seq, COLUMNS_DISAGREE)
    if (run is None) != has_no_run or (item is None) != has_no_item:
        raise DamagedError("chain", seq, f"a {name} event has the wrong run or item")
    if event.data.has_attachment == (event.attachment is None):
        raise DamagedError("chain", seq, f"this {name} event {'has' if event.attachment else 'lacks'} a commitment")
    return event


def has_commitment(body: bytes) -> bool:
    """Without parsing: no `data` has this key, and a quote within a string is escaped."""
    return b'"attachment":null,' not in body


def _unreadable(seq: int, indexed_type: str, body: bytes, error: Exception) -> Exception:
    try:
        found = parse_canonical(body)
        name, version = found["type"], found["v"]
    except (ValueError, KeyError, TypeError):
        return DamagedError("chain", seq, "the bytes are not an event")
    if name != indexed_type:
        return DamagedError("chain", seq, COLUMNS_DISAGREE)
    if name not in TYPES or (type(version) is int and version > 1 and name != identity.LedgerCreated.type):
        return UnverifiableError(f"event {seq} is of a type or version that this release does not know")
    where = ".".join(map(str, error.errors()[0]["loc"])) if hasattr(error, "errors") else ""
    return DamagedError("chain", seq, f"not a valid {name} event, at {where[:100]!r}")
