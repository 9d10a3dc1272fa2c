"""Each type's largest legal event fits the format. It is built from the models, so a field with no bound fails here."""

from datetime import date
from fractions import Fraction
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from ledger.core.events.base import EVENT_BYTES, LARGEST_COUNT, Event, Time
from ledger.core.events.codec import EVENT_TYPES, decode, encode
from ledger.core.events.items import Place, ScoreFinalized, Usage
from ledger.core.events.runs import RubricRegistered
from ledger.core.log.canonical import canonical
from ledger.core.log.cosignature import WitnessKey
from ledger.core.log.note import SigningKey
from ledger.judges.function import named_judge
from ledger.judges.protocol import Answer
from ledger_scoring.common import limits
from ledger_scoring.common.spec import ID_PATTERN
from ledger_scoring.common.terms import Terms
from tests.support import samples

WIDE = "\U0001f600"
TEXTS = [
    *(character * length for character in (WIDE, "\x01") for length in (64, 200, 300, 400)),
    *(f"{sign}0.{'1' * digits}" for sign in ("", "-") for digits in range(1, 60)),
    f"{10**4000 - 2}/{10**4000 - 1}",
    "f" * 4096,
    "f" * 128,
    "f" * 64,
    "f" * 32,
    "9999-12-31T23:59:59.999Z",
    "\x01" * 267 + "/" + "f" * 32,
    str(SigningKey(WIDE * 346, bytes(32)).verifier),
    str(WitnessKey(WIDE * 346, bytes(32))),
]
ENDLESS = ["x" * EVENT_BYTES, "1" * EVENT_BYTES, "f" * EVENT_BYTES + "/" + "f" * 32]


def size(value):
    return len(canonical(value))


def accepts(annotation, value):
    try:
        annotation.validate_json(canonical(value))
    except ValidationError:
        return False
    return True


def terms_of(length):
    terms = {"pass_threshold": "70", "decimals": 0, "subtract_only": False, "criteria": [], "deductions": []}
    terms |= {"caps": [], "verification": ["f" * 30] * (length // 33 - 6), "verification_version": "v"}
    return terms | {"verification_version": "v" * (1 + length - size(terms))}


def largest(annotation):
    """The longest JSON value of a type."""
    bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    if bare is Terms:
        return terms_of(limits.TERMS_BYTES)
    if annotation == Place:
        return ["i" * limits.ID_BYTES, LARGEST_COUNT, LARGEST_COUNT]
    if isinstance(bare, type) and issubclass(bare, BaseModel):
        return {name: largest(field.rebuild_annotation()) for name, field in bare.model_fields.items()}
    if get_origin(bare) in (Union, UnionType):
        return max(map(largest, get_args(bare)), key=size)
    if get_origin(bare) is Literal:
        return max(get_args(bare), key=size)
    if bare in (NoneType, bool):
        return None if bare is NoneType else False

    schema = (adapter := TypeAdapter(annotation)).json_schema()
    if get_origin(bare) is tuple:
        parts = get_args(bare)
        return [largest(parts[0])] * schema["maxItems"] if parts[-1] is ... else list(map(largest, parts))
    if bare is int:
        return schema["maximum"] if "maximum" in schema else schema["exclusiveMaximum"] - 1
    assert bare in (str, Fraction), f"an event cannot hold a {bare}"
    assert not any(accepts(adapter, text) for text in ENDLESS), f"{annotation} has no bound"
    if schema.get("pattern") == ID_PATTERN:
        return "i" * limits.ID_BYTES  # The engine counts bytes, and an id has no character that JSON escapes.
    return max((text for text in TEXTS if accepts(adapter, text)), key=size)


def variants(name, data):
    """Where one field limits another."""
    if name == ScoreFinalized.type:  # Criteria, categories and caps share the entries of one rubric.
        lists = (("criteria", "critical_failed"), ("categories",), ("caps",))
        return [data | {key: [] for other in lists if other is not kept for key in other} for kept in lists]
    if name == "person.added":
        return [data | {"scheme": "ed25519", "key": str(SigningKey(WIDE * 1046, bytes(32)).verifier)}]
    if name == "export.created":
        return [data | {"selection": "run"}, data | {"selection": "subject", "run": None}]
    return [data]


def largest_envelope():
    fields = {key: kind for key, kind in Event.__annotations__.items() if key not in ("type", "v", "data")}
    return {"v": 1} | {key: largest(kind) for key, kind in fields.items()}


@pytest.mark.parametrize(("name", "version"), EVENT_TYPES)
def test_the_largest_event_fits(name, version):
    kind, fields = EVENT_TYPES[name, version], largest_envelope()
    fields |= dict.fromkeys({"ledger": ("run", "item"), "run": ("item",), "item": ()}[kind.belongs_to])
    for data in variants(name, largest(kind)):
        attachment = fields["attachment"] if kind.model_validate_json(canonical(data)).has_attachment else None
        body = canonical(fields | {"type": name, "v": version, "data": data, "attachment": attachment})
        assert len(body) <= EVENT_BYTES
        assert encode(decode((fields["seq"], name, fields["run"], fields["item"], body))) == body


def test_terms_past_the_engines_limit_are_no_event():
    data = largest(RubricRegistered) | {"terms": terms_of(limits.TERMS_BYTES + 1)}
    with pytest.raises(ValidationError, match="over the limit"):
        RubricRegistered.model_validate_json(canonical(data))


def test_an_event_over_the_limit_is_never_written():
    data = ScoreFinalized.model_validate_json(canonical(largest(ScoreFinalized)))
    event = Event(type=data.type, data=data, **largest_envelope())
    with pytest.raises(ValueError, match="over the format's limit"):
        encode(event)


def test_the_engine_stays_within_the_bounds_at_its_own_limits(ledger):
    def criterion(number):
        check = {"kind": "coverage", "terms": ["parcel", *(f"t{each}" for each in range(number % 40 + 1))]}
        weight = f"{999_999 - number}.999999"
        return {"id": f"{number:064}", "description": "D.", "critical": True, "weight": weight, "check": check}

    deduction = {"id": "vague", "description": "D.", "points": {"minor": "0.000001"}, "max": "99.999999"}
    rubric = {
        "id": "wide",
        "criteria": list(map(criterion, range(limits.RUBRIC_ENTRIES - 1))),
        "deductions": [deduction],
    }
    reply = samples.reply(quotes=["a"] * limits.REPLY_DEDUCTIONS) | {"criteria": {}}
    assert samples.score(ledger, [reply], [samples.item(0, response="a parcel " * 250)], using=rubric).scored == 1
    assert ledger.verify().ok
    assert 20_000 < max(map(len, ledger.events())) <= EVENT_BYTES


def test_a_provider_cannot_overflow_the_totals(ledger):
    usage = Usage(input_tokens=LARGEST_COUNT, output_tokens=LARGEST_COUNT)
    answer = Answer(canonical(samples.reply()).decode(), usage=usage)
    prices = {"input": "999999.999999", "output": "999999.999999"}
    judge = named_judge(lambda _: answer, model="made-up", version="1", prices=prices)
    assert ledger.score([samples.item(0), samples.item(1)], samples.rubric(), judge).usage == usage
    assert ledger.verify().ok


def test_a_time_is_one_that_exists():
    time = TypeAdapter(Time)
    for year in (1970, 2000, 2023, 2024, 2100, 2400):
        for month in range(14):
            for day in (0, 1, 28, 29, 30, 31, 32):
                try:
                    exists = bool(date(year, month, day))
                except ValueError:
                    exists = False
                assert accepts(time, f"{year}-{month:02}-{day:02}T23:59:59.999Z") == exists
    assert not any(accepts(time, f"2024-01-01T{clock}.000Z") for clock in ("24:00:00", "00:60:00", "00:00:60"))
