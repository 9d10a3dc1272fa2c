"""Both verifiers give each conformance vector its expected answer."""

import json

import pytest

from ledger import Ledger
from tests.support.docs import ROOT

FOLDER = ROOT / "conformance"
VECTORS = json.loads((FOLDER / "vectors.json").read_text(encoding="utf-8"))


def name_of(vector):
    return vector["name"]


@pytest.mark.parametrize("vector", VECTORS, ids=name_of)
def test_our_verifier(vector):
    admins = [vector["admin"]] if vector["admin"] else []
    result = Ledger(FOLDER / vector["bundle"], home="no-home", keys=vector["key"] or (), admins=admins).verify()
    assert result.ok == (vector["answer"] == "yes"), (result.faults, result.unverified)
    assert bool(result.faults) == (vector["answer"] == "no"), result.faults
    assert {fault.check for fault in result.faults} >= set(vector["faults"]), result.faults


@pytest.mark.parametrize("vector", VECTORS, ids=name_of)
def test_the_checker(checker, vector):
    shown = checker.check(FOLDER / vector["bundle"], vector["key"], vector["admin"])
    if vector["checker_omits"]:
        assert vector["checker_omits"] in shown.text.partition("Not checked here")[2]
        assert shown.text.startswith("Yes, in part.")
        assert "rests on a computed check" in shown.text.splitlines()[0]
        return
    assert shown.answer == vector["answer"], shown.text
    assert shown.failed >= set(vector["faults"]), shown.text


def test_a_voided_forgery_is_shown_with_no_effect(checker):
    vector = next(vector for vector in VECTORS if vector["name"] == "voided-forgery")
    text = checker.check(FOLDER / vector["bundle"], vector["key"], vector["admin"]).text
    assert "item-0 in grants: Score 80 of 100, passed, set by a person\n" in text
    assert "Overridden to 95\tbea\tForged.\tHas no effect: it is unauthorised" in text


def test_the_folder_is_small_and_has_only_listed_bundles():
    bundles = list(FOLDER.glob("bundles/*"))
    assert {f"bundles/{path.name}" for path in bundles} == {vector["bundle"] for vector in VECTORS}
    assert sum(path.stat().st_size for path in bundles) < 1_800_000
