"""docs/rubrics.md says what the engine does."""

import re
from fractions import Fraction
from typing import get_args

import pytest

from ledger_scoring.evidence import Verdict
from ledger_scoring.reply import RejectionCode
from ledger_scoring.rubric import Rubric
from tests.scoring.making import load_rubric, outcome
from tests.support.docs import blocks, first_column, text

PAGE = "docs/rubrics.md"


@pytest.fixture
def rubrics(tmp_path):
    parsed = []
    for block in blocks(PAGE, "yaml"):
        (tmp_path / "rubric.yaml").write_text(block, encoding="utf-8")
        parsed.append(load_rubric(tmp_path / "rubric.yaml"))
    return {rubric.id: rubric for rubric in parsed}


def test_every_rubric_parses(rubrics):
    assert list(rubrics) == ["support", "grants", "designs", "tiny"]


def test_the_worked_checksum(rubrics):
    tiny = rubrics["tiny"]
    assert blocks(PAGE, "console") == [f"$ printf %s '{tiny.canonical}' | sha256sum\n{tiny.checksum}  -\n"]


def test_the_worked_reply(rubrics):
    (reply,) = blocks(PAGE, "json")
    score = outcome(rubrics["support"], "A response.", reply)
    assert (score.weighted, score.final) == (Fraction("85.5"), 49)
    assert outcome(rubrics["support"], "A response.", reply.replace('"invented-fact"', "")).final == 86


def test_every_code_and_verdict_is_listed_in_order():
    assert first_column(PAGE, "The reply") == list(get_args(RejectionCode))
    assert first_column(PAGE, "The evidence gate") == list(get_args(Verdict))


def test_every_field_and_kind_of_check_is_described():
    schema = Rubric.model_json_schema()
    models = [model["properties"] for model in (schema, *schema["$defs"].values()) if "properties" in model]
    assert {name for model in models for name in model} <= set(re.findall(r"`(\w+)`", text(PAGE)))
    kinds = {model["kind"]["const"] for model in models if "kind" in model}
    assert set(first_column(PAGE, "Checks")) == {"kind", *kinds}
