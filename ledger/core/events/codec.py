"""Events to bytes and back, in every version.

Code works with the newest version of each type. An older event is upcast as it is decoded, which loses nothing, and a
new one is stored in the oldest version that holds all it says. So an event that an earlier release could have written
has the same bytes as it would have had, and that release can still verify it.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from fractions import Fraction
from functools import cache, partial
from operator import attrgetter
from typing import Any, Generic, NamedTuple, NewType, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from ledger.core.events import approvals, exports, governance, identity, index, items, people, quality, runs, witnesses
from ledger.core.events.base import EVENT_BYTES, Data, Event
from ledger.core.log.canonical import canonical, parse_canonical
from ledger.core.log.merkle import leaf_hash
from ledger.errors import DamagedError, UnverifiableError
from ledger_scoring.common.exact import write_exact
from ledger_scoring.common.terms import Terms

EVENT_TYPES: dict[tuple[str, int], type[Data]] = {
    ("ledger.created", 1): identity.LedgerCreated,
    ("key.rotated", 1): identity.KeyRotated,
    ("ledger.forked", 1): identity.LedgerForked,
    ("index.committed", 1): index.IndexCommitted,
    ("rubric.registered", 1): runs.RubricRegisteredV1,
    ("rubric.registered", 2): runs.RubricRegistered,
    ("policy.registered", 1): runs.PolicyRegistered,
    ("benchmark.approved", 1): approvals.BenchmarkApproved,
    ("run.opened", 1): runs.RunOpenedV1,
    ("run.opened", 2): runs.RunOpened,
    ("run.closed", 1): runs.RunClosed,
    ("run.abandoned", 1): runs.RunAbandoned,
    ("item.submitted", 1): items.ItemSubmittedV1,
    ("item.submitted", 2): items.ItemSubmitted,
    ("judge.requested", 1): items.JudgeRequested,
    ("judge.responded", 1): items.JudgeResponded,
    ("reply.validated", 1): items.ReplyValidated,
    ("deduction.proposed", 1): items.DeductionProposedV1,
    ("deduction.proposed", 2): items.DeductionProposed,
    ("checks.evaluated", 1): items.ChecksEvaluated,
    ("gate.decided", 1): items.GateDecided,
    ("score.finalized", 1): items.ScoreFinalizedV1,
    ("score.finalized", 2): items.ScoreFinalized,
    ("score.withheld", 1): items.ScoreWithheldV1,
    ("score.withheld", 2): items.ScoreWithheld,
    ("score.contested", 1): governance.ScoreContested,
    ("score.overridden", 1): governance.ScoreOverridden,
    ("contest.refused", 1): governance.ContestRefusedV1,
    ("contest.refused", 2): governance.ContestRefused,
    ("override.dropped", 1): governance.OverrideDropped,
    ("person.added", 1): people.PersonAdded,
    ("person.removed", 1): people.PersonRemoved,
    ("reviewers.required", 1): people.ReviewersRequired,
    ("roster.reset", 1): people.RosterReset,
    ("decision.signed", 1): people.DecisionSigned,
    ("decision.confirmed", 1): people.DecisionConfirmed,
    ("decision.voided", 1): people.DecisionVoided,
    ("hold.placed", 1): governance.HoldPlaced,
    ("item.held", 1): governance.ItemHeld,
    ("hold.released", 1): governance.HoldReleased,
    ("retention.set", 1): governance.RetentionSet,
    ("erasure.opened", 1): governance.ErasureOpened,
    ("item.erased", 1): governance.ItemErased,
    ("attachment.erased", 1): governance.AttachmentErased,
    ("export.created", 1): exports.ExportCreatedV1,
    ("export.created", 2): exports.ExportCreated,
    ("timestamp.recorded", 1): exports.TimestampRecorded,
    ("witness.added", 1): witnesses.WitnessAdded,
    ("witness.removed", 1): witnesses.WitnessRemoved,
    ("rubric.reviewed", 1): quality.RubricReviewed,
    ("sample.drawn", 1): quality.SampleDrawn,
    ("item.rated", 1): quality.ItemRated,
    ("judge.calibrated", 1): quality.JudgeCalibratedV1,
    ("judge.calibrated", 2): quality.JudgeCalibrated,
}
"""The model of each type and version. An entry is never changed or removed once it is released."""

COLUMNS_DISAGREE = "the indexed columns disagree with the event's bytes"

D = TypeVar("D", bound=Data)
D_co = TypeVar("D_co", bound=Data, covariant=True)

_ENVELOPE = tuple(field.name for field in fields(Event))
_envelope = attrgetter(*_ENVELOPE)


class Row(NamedTuple):
    """An event as it is stored, with nothing proved. Only the body is signed; the other columns are for indexes."""

    seq: int
    type: str
    run: int | None
    item: int | None
    body: bytes


def as_rows(values: Iterable[tuple[Any, ...]]) -> list[Row]:
    """Return a database driver's tuples as rows. With millions of them, this is much faster than calling `Row`."""
    return list(map(partial(tuple.__new__, Row), values))


ProvedRow = NewType("ProvedRow", Row)
"""A row whose bytes are in the signed log. Only `Reader.prove`, and a proof of one's own, can make one."""


class UnprovedEvent(NamedTuple, Generic[D_co]):
    """What a row claims. It can steer a search, and is not accepted where an `Event` is needed."""

    seq: int
    run: int | None
    data: D_co


def is_known_type(name: str) -> bool:
    return (name, 1) in EVENT_TYPES


def _newest(model: type[Data]) -> Any:
    while (model.type, model.v + 1) in EVENT_TYPES:
        model = EVENT_TYPES[model.type, model.v + 1]
    return model


def make(model: type[D], /, **values: object) -> D:
    """Return the newest version of a type of event. A field that was added later may be left out of `values`."""
    newest = _newest(model)
    made: D = newest(**{**newest.added, **values})
    return made


def upcast(data: D) -> D:
    """Return the same data in the newest version of its type."""
    if (data.type, data.v + 1) not in EVENT_TYPES:
        return data
    newest = _newest(type(data))
    # What is valid in one version is valid in the next. This is how pickle makes a model, and the fastest way.
    made: D = newest.__new__(newest)
    fields = {**newest.added, **data.__dict__}
    made.__setstate__({"__dict__": fields, "__pydantic_fields_set__": set(fields)})
    return made


def oldest_version(data: Data) -> int:
    """Return the oldest version of its type in which the data can be stored with nothing lost."""
    for version in range(1, data.v):
        older = EVENT_TYPES[data.type, version]
        if all(data.__dict__[name] == value for name, value in data.added.items() if name not in older.added):
            with suppress(ValidationError):  # A later version may also allow more values in a field.
                older(**_fields_of_version(data, version))
                return version
    return data.v


def _fields_of_version(data: Data, version: int) -> dict[str, Any]:
    if version == data.v:
        return data.__dict__
    return {name: data.__dict__[name] for name in EVENT_TYPES[data.type, version].__pydantic_fields__}


def encode(event: Event[Data]) -> bytes:
    """Return the event's canonical bytes, in the version that `event.v` names."""
    envelope = dict(zip(_ENVELOPE, _envelope(event), strict=True), data=_fields_of_version(event.data, event.v))
    body = canonical(envelope, _as_json)
    if len(body) > EVENT_BYTES:
        raise ValueError(f"a {event.type} event of {len(body)} bytes is over the format's limit")
    return body


def event_hash(event: Event[Data]) -> str:
    """Return the hash that names an event in every copy of a ledger. It tells nothing of the event's attachment."""
    return leaf_hash(encode(event)).hex()


def stored_data(event: Event[Data]) -> bytes:
    """Return the canonical bytes of the event's `data`."""
    return canonical(_fields_of_version(event.data, event.v), _as_json)


def _as_json(value: Any) -> object:
    if type(value) is Fraction:
        return write_exact(value)
    if type(value) is Terms:
        return value.model_dump(mode="json")  # Its __dict__ also holds its cached properties.
    if isinstance(value, tuple):
        return list(value)
    return value.__dict__


def decode(row: ProvedRow) -> Event[Data]:
    """Return the row's event.

    Raises DamagedError unless the bytes are a valid event that agrees with its row, and UnverifiableError if it is of a
    type or version that this release does not know.
    """
    return _parse(row)


def peek(row: Row) -> UnprovedEvent[Data]:
    """Return what a row claims to say. It raises as `decode` does."""
    event = _parse(row)
    return UnprovedEvent(event.seq, event.run, event.data)


def confirm_columns(row: Row) -> None:
    """Raise DamagedError unless a row's columns are those in its bytes. It is quicker than decoding."""
    try:
        fields = orjson.loads(row.body)
        agrees = (fields["seq"], fields["type"], fields["run"], fields["item"], row.body) == row
    except (ValueError, KeyError, TypeError):
        agrees = False
    if not agrees:
        raise DamagedError("chain", row.seq, COLUMNS_DISAGREE)


def has_commitment(body: bytes) -> bool:
    """Tell, without parsing, whether an event has an attachment. No `data` has this key, and quotes are escaped."""
    return b'"attachment":null,' not in body


def _parse(row: Row) -> Event[Data]:
    seq, name, run, item, body = row
    try:
        version = 1 if body.endswith(b',"v":1}') else orjson.loads(body)["v"]  # Canonical JSON puts `v` last.
        model = EVENT_TYPES[name, version]
        event = _parser(model)(body)
    except (ValueError, KeyError, TypeError) as error:
        raise _why_unreadable(row, error) from None
    if event.seq != seq or event.type != name or event.run != run or event.item != item:
        raise DamagedError("chain", seq, COLUMNS_DISAGREE)
    if (run is None) != (model.belongs_to == "ledger") or (item is None) != (model.belongs_to != "item"):
        raise DamagedError("chain", seq, f"a {name} event has the wrong run or item")
    if event.data.has_attachment == (event.attachment is None):
        raise DamagedError("chain", seq, f"this {name} event {'has' if event.attachment else 'lacks'} a commitment")
    if (name, version + 1) in EVENT_TYPES:
        object.__setattr__(event, "data", upcast(event.data))  # Nobody else has seen it yet.
    return event


@cache
def _parser(model: type[Data]) -> Callable[[bytes], Event[Data]]:
    adapter: TypeAdapter[Event[Data]] = TypeAdapter(Event[model])  # type: ignore[valid-type]
    adapter.rebuild()
    return adapter.validator.validate_json


def _why_unreadable(row: Row, error: Exception) -> Exception:
    try:
        found = parse_canonical(row.body)
        name, version = found["type"], found["v"]
    except (ValueError, KeyError, TypeError):
        return DamagedError("chain", row.seq, "the bytes are not an event")
    if name != row.type:
        return DamagedError("chain", row.seq, COLUMNS_DISAGREE)
    is_later_version = type(version) is int and version > 1 and (row.type, version) not in EVENT_TYPES
    if not is_known_type(row.type) or (is_later_version and row.type != identity.LedgerCreated.type):
        return UnverifiableError(f"event {row.seq} is of a type or version that this release does not know")
    place = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else ""
    return DamagedError("chain", row.seq, f"not a valid {name} event, at {place[:100]!r}")
