"""The gate, calibration, health, datasets and `diff`, for panels, conversations and checklists."""

import json
import shutil
from pathlib import Path

from ledger import Ledger
from tests.quality.making import SCORES, anchors
from tests.release.golden import open_run
from tests.support.engine_2 import AGENT, MESSAGES, QUOTES, checklist, member, panel, ticks
from tests.support.samples import item, reply, rubric, score
from tests.support.shell import cli

ITEMS = [item(number) for number in range(len(SCORES))]


def examples(*runs):
    cli("dataset", *runs, "--out", "train.jsonl")
    lines = Path("train.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(json.loads(line)["messages"][2]["content"]) for line in lines]


def causes(ledger, before, after):
    return [(cause.kind, cause.field) for cause in ledger.diff(before, after).causes]


def test_a_panel_is_a_judge_that_needs_calibrating(ledger):
    assert panel(ledger, SCORES, SCORES, SCORES).calibration.state == "uncalibrated"
    cli("gate", "--require-calibrated", expect=1)
    cli("calibrate", "panel", "--anchors", anchors(SCORES))
    cli("gate", "--require-calibrated")


def test_a_calibration_is_stale_once_a_member_is_answered_by_another_members_model(ledger):
    def judged(name, *models):
        judges = [member(alias, SCORES, model) for alias, model in zip(("a", "b", "c"), models, strict=True)]
        return ledger.score(ITEMS, rubric(), judges, name=name, again=True)

    judged("reference", "big-1", "mid-1", "small-1")
    cli("calibrate", "reference", "--anchors", anchors(SCORES))
    assert judged("same", "big-1", "mid-1", "small-1").calibration.state == "calibrated"
    assert judged("later", "small-1", "mid-1", "small-1").calibration.state == "stale"
    assert ledger.gate("later", require_calibrated=True).calibration.state == "stale"
    assert not ledger.gate("later", baseline="reference").passed
    assert ledger.gate("same", baseline="reference").passed


def test_the_gate_finds_a_fallback_model_in_any_member(ledger):
    judges = [member("m-1", [90]), member("m-2", [90], answered_by="m-1"), member("m-3", [90])]
    assert ledger.score([item(0)], rubric(), judges).other_models == {"m-1": 1}
    failed = [(check.condition, check.names) for check in ledger.gate(min_mean=50).checks if not check.passed]
    assert failed == [("judge_model", ["m-1"])]
    assert ledger.gate(min_mean=50, allow_models=["m-1"]).passed


def test_the_health_of_a_panel_is_that_of_its_members(ledger):
    inventing = [reply(quotes=[f"never said {number}" for number in range(25)])]
    sound = [reply(quotes=["parcel"])]
    members = panel(ledger, inventing, sound, sound, sound, sound).members
    for report in (ledger.health(), ledger.health("panel")):
        assert [(alarm.monitor, alarm.runs) for alarm in report.alarms] == [("attrition", members[:1])]
        assert report.lineages[-1].judge.count(", ") == 4


def test_health_asks_for_a_members_own_calibration_only_if_it_also_judges_alone(ledger):
    def states():
        return [check.state for check in ledger.health().checks if check.monitor == "calibration"]

    judges = [member(name, SCORES) for name in ("a-1", "b-1", "c-1")]
    ledger.score(ITEMS, rubric(), judges, name="trio")
    assert states() == [*["not_applicable"] * 3, "unchecked"]
    ledger.calibrate("trio", anchors=anchors(SCORES))
    assert states() == [*["not_applicable"] * 3, "clear"]
    ledger.score(ITEMS, rubric(), judges[0], name="alone", again=True)
    ledger.score(ITEMS, rubric(), judges, name="trio again", again=True)
    assert states() == ["unchecked", "not_applicable", "not_applicable", "clear"]


def test_a_panel_gives_each_members_review_to_a_dataset_unless_it_is_disputed(ledger):
    panel(ledger, [reply(90, quotes=["parcel", "never said"]), 10], [80, 10], [70, 10])
    ledger.override("panel", "item-1", score=90, reason="It is right.")
    found = [(each["criteria"]["correct"]["score"], len(each["deductions"])) for each in examples("panel")]
    assert found == [(90, 1), (80, 0), (70, 0)]


def test_a_checklists_example_answers_with_met(ledger):
    score(ledger, [ticks("asks")], using=checklist())
    assert [each["criteria"] for each in examples("run-1")] == [ticks("asks")["criteria"]]


def test_diff_reads_conversations(ledger):
    score(ledger, [reply(quotes=QUOTES)], [AGENT], name="before")
    score(ledger, [90], [AGENT | {"messages": MESSAGES[:5]}], name="after")
    assert causes(ledger, "before", "after") == [("items", "conversation"), ("replies", "findings")]
    quotes = ledger.diff("before", "after").items[0].quotes_only_before
    assert {each.quote for each in quotes} == {"amount=99999", "I\u2019ve refunded $20"}


def test_diff_reads_checklists(ledger):
    score(ledger, [ticks("asks")], using=checklist(), name="before")
    score(ledger, [ticks("asks", "dose")], using=checklist(), name="after")
    differences = ledger.diff("before", "after").items[0].differences
    assert [(each.id, each.before, each.after) for each in differences] == [("dose", 0, 1)]


def test_diff_reads_panels(ledger):
    rules = [{"id": "invented", "description": "It invents a fact.", "cap": 40, "confidence": True}]
    using, faulty = rubric(error_rules=rules), [reply(rules=["invented"], quotes=["parcel"])]
    first = panel(ledger, faulty, [90], [90], using=using, name="one").members[0]
    panel(ledger, faulty, faulty, [90], using=using, name="two", again=True)
    assert causes(ledger, "one", "two") == [("replies", "findings")]
    caps = [(each.before, each.after) for each in ledger.diff("one", "two").items[0].differences if each.kind == "cap"]
    assert caps == [(80, 60)]

    assert ("judge", "panel") in causes(ledger, first, "one")
    assert ledger.diff(first, "one").reviewed_in_both == 0

    ledger.rescore("one", using | {"version": "2", "pass_threshold": 50}, name="lenient")
    assert {kind for kind, _ in causes(ledger, "one", "lenient")} == {"rubric"}


def test_diff_names_only_the_engine_for_a_run_of_engine_1_and_its_re_score(monkeypatch):
    monkeypatch.setenv("LEDGER_SIGNING_KEY", (open_run.FOLDER / "signing-key.txt").read_text().strip())
    ledger = Ledger(shutil.copy(open_run.FOLDER / "ledger.sqlite", "."))
    ledger.resume("run-1", open_run.judge([], answers=5))
    ledger.rescore("run-1", engine=2, name="upgraded")
    found = ledger.diff("run-1", "upgraded")
    assert [(each.kind, each.before, each.after, each.items) for each in found.causes] == [("engine", "1", "2", 5)]
    assert found.reviewed_in_both == 0


def test_an_inline_rubric_is_known_by_its_own_checksum(ledger):
    ledger.score([item(0, rubric=rubric())], None, member("m-1", [90]))
    assert [each.checksum for each in ledger.rubrics()] == [ledger.explain("run-1", "item-0").rubric.checksum]


def test_runs_of_one_inline_rubric_can_be_compared(ledger):
    for number in range(6):
        ledger.score([item(0, rubric=rubric())], None, member("m-1", [90]), name=f"night-{number}", again=True)
    assert causes(ledger, "night-0", "night-5") == []
    assert ledger.gate("night-5", baseline="night-0").passed
    assert ledger.health().alarms == []


def test_the_gate_finds_a_members_fallback_model_in_a_bundle_of_the_panels_run(ledger):
    ledger.score([item(0)], rubric(), [member("m-1", [90]), member("m-2", [90], "m-9"), member("m-3", [90])], name="p")
    ledger.export("run.zip", run="p")
    bundle = Ledger("run.zip", keys=[ledger.key().key])
    assert [run.other_models for run in bundle.runs()] == [{"m-9": 1}]
    assert [check.names for check in bundle.gate("p", min_mean=50).checks if not check.passed] == [["m-9"]]
