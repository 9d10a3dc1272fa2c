"""Which runs a calibration speaks for, on `runs` and at the gate."""

from types import SimpleNamespace

import pytest

from ledger import DamagedError, Gate, Ledger, RefusedError
from tests.quality.making import SCORES, anchors, live
from tests.support.databases import drop_guards, sql
from tests.support.samples import example, item, rubric, score
from tests.support.shell import cli
from tests.tamper.test_database import craft

MIDDLING = [30, 10, 45, 25, 70, 50, 90, 55, 60, 95, 75, 80]  # Pearson 0.75 with SCORES.


def states(ledger):
    """The list and the gate work it out separately, and must agree."""
    listed = {run.run: run.calibration.state for run in ledger.runs()}
    for name, state in listed.items():
        gated = ledger.gate(name, require_calibrated=True)
        (check,) = (each for each in gated.checks if each.condition == "calibrated")
        assert (gated.calibration.state, check.passed) == (state, state in ("calibrated", "no_judge"))
    return listed


def test_a_calibration_covers_its_lineage_and_no_other(ledger):
    live(ledger, [50], name="earlier")
    live(ledger, SCORES, name="reference")
    assert set(states(ledger).values()) == {"uncalibrated"}
    ledger.calibrate("reference", anchors=anchors(SCORES))
    assert live(ledger, [70], name="later", gate=Gate(require_calibrated=True)).gate.passed
    live(ledger, [70], name="new-policy", version="2")
    ledger.rescore("reference", rubric(version="2", pass_threshold=10), name="new-rubric")
    assert states(ledger) == {
        **dict.fromkeys(("earlier", "reference", "later"), "calibrated"),
        **dict.fromkeys(("new-policy", "new-rubric"), "uncalibrated"),
    }
    assert ledger.calibration("later").run == "reference"
    assert ledger.calibration("new-policy") is None
    assert "calibrated (1)" in cli("runs").out


def test_the_latest_result_counts(ledger):
    live(ledger, SCORES)
    for humans, state in ((SCORES, "calibrated"), (MIDDLING, "failed"), (SCORES, "calibrated")):
        ledger.calibrate(anchors=anchors(humans))
        assert states(ledger) == {"run-1": state}


def test_one_file_of_recorded_replies_does_not_vouch_for_another(ledger):
    score(ledger, SCORES, name="good")
    ledger.calibrate(anchors=anchors(SCORES))
    score(ledger, [100] * 12, name="anything")
    assert len({run.lineage for run in ledger.runs()}) == 1
    assert states(ledger) == {"good": "calibrated", "anything": "uncalibrated"}


def test_a_lowered_minimum_opens_only_a_gate_that_lowers_it_too(ledger):
    live(ledger, SCORES)
    assert "weak, not calibrated" in cli("calibrate", "--anchors", anchors(MIDDLING), "--min", 0).out
    assert states(ledger) == {"run-1": "weak"}
    assert "only under a lower minimum" in cli("gate", "--require-calibrated", expect=1).out
    cli("gate", "--require-calibrated", "--min-pearson", 0.7)
    cli("gate", "--require-calibrated", "--min-pearson", 0.79, expect=1)


def test_another_model_behind_the_name_is_not_calibrated_until_it_is(ledger):
    live(ledger, SCORES, name="old")
    ledger.calibrate(anchors=anchors(SCORES))
    live(ledger, SCORES, name="new", answered_by="model-b")
    assert states(ledger) == {"old": "calibrated", "new": "stale"}
    ledger.calibrate("new", anchors=anchors(MIDDLING))
    assert states(ledger) == {"old": "calibrated", "new": "failed"}


def test_a_rescore_is_held_to_the_model_whose_replies_it_took_over(ledger):
    second = rubric(version="2", pass_threshold=10)
    live(ledger, SCORES, using=second, name="reference")
    ledger.calibrate(anchors=anchors(SCORES))
    live(ledger, SCORES, name="old-rubric", answered_by="model-b")
    ledger.rescore("old-rubric", second, name="rescored")
    assert states(ledger)["rescored"] == "stale"


def test_a_run_is_held_to_the_model_whose_replies_it_reused(ledger):
    live(ledger, SCORES, name="by-b", answered_by="model-b")
    live(ledger, SCORES, name="by-a")
    ledger.calibrate("by-a", anchors=anchors(SCORES))
    live(ledger, [*SCORES, 50], name="mixed", reuse="by-b")
    assert states(ledger)["mixed"] == "stale"


def test_a_run_without_a_judge_needs_no_calibration(ledger):
    check = {"id": "day", "description": "It names the day.", "check": {"kind": "contains", "text": "Monday"}}
    ledger.score([item(0)], {"id": "computed", "criteria": [check]})
    assert states(ledger) == {"run-1": "no_judge"}


def test_score_exits_1_for_an_uncalibrated_judge():
    found = cli("score", *example("design-docs"), "--require-calibrated", "--json", expect=1).json
    assert found["calibration"]["state"] == found["gate"]["calibration"]["state"] == "uncalibrated"


@pytest.fixture
def failed_since(ledger):
    live(ledger, SCORES)
    ledger.calibrate(anchors=anchors(SCORES))
    seq = ledger.calibrate(anchors=anchors(MIDDLING)).seq
    live(ledger, [70])
    return seq


def test_a_failed_calibration_cannot_be_hidden_by_its_column(ledger, failed_since):
    drop_guards("ledger.db")
    sql("ledger.db", "UPDATE events SET type = 'hidden' WHERE seq = :seq", seq=failed_since)
    with pytest.raises(DamagedError):
        ledger.gate(require_calibrated=True)


def test_a_failed_calibration_cannot_be_hidden_by_an_index(ledger, failed_since):
    craft(SimpleNamespace(location="ledger.db"), "events_by_type", lambda sql: f"{sql} AND seq != {failed_since}")
    for command in (["runs"], ["health"], ["gate", "--require-calibrated"]):
        assert "a judge.calibrated event is missing" in cli(*command, expect=4).err


def test_a_failed_calibration_cannot_be_left_out_of_a_bundle(ledger):
    live(ledger, SCORES, name="passed")
    ledger.calibrate(anchors=anchors(SCORES))
    live(ledger, SCORES, name="failed")
    ledger.calibrate(anchors=anchors(MIDDLING))
    ledger.export("run.zip", run="passed")
    with pytest.raises(RefusedError, match="cannot show which calibration is the latest"):
        Ledger("run.zip").gate(require_calibrated=True)
