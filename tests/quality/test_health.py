"""Each monitor fires on a ledger that has its fault, and on none that lacks it."""

import json
import re
from itertools import groupby

import pytest

from ledger import Answer, named_judge
from ledger.quality.health.bounds import at_least, at_most
from ledger.store.stored_log import DatabaseStore
from tests.quality.making import SCORES, anchors, live, set_clock
from tests.support.needs import public_data
from tests.support.samples import item, reply, rubric, score
from tests.support.shell import cli

FOUND, INVENTED, CLEAN = reply(quotes=["always"]), reply(quotes=["never said"]), reply()


def alarms(ledger, *run, **options):
    return [(alarm.monitor, alarm.subject) for alarm in ledger.health(*run, **options).alarms]


def test_the_bounds_are_the_exact_binomial_ones():
    assert at_most(0, 100) == pytest.approx(1 - 0.01 ** (1 / 100))
    assert at_least(20, 20) == pytest.approx(0.01 ** (1 / 20))
    assert (at_least(0, 5), at_most(5, 5)) == (0, 1)


def test_a_sound_ledger_has_no_alarm_and_a_point_for_each_run(ledger, location):
    score(ledger, [FOUND] * 28 + [INVENTED, ["garbled", CLEAN]], name="first")
    score(ledger, [FOUND, CLEAN] * 15, name="second")
    (lineage,) = cli("health", "--check", "--json").json["lineages"]
    figures = ("run", "replies", "rejection_rate", "density", "attrition")
    assert [tuple(map(point.get, figures)) for point in lineage["points"]] == [
        ("first", 31, 1 / 31, 28 / 30, 1 / 29),
        ("second", 30, 0, 0.5, 0),
    ]
    assert lineage["categories"] == [{"category": "vague", "proposed": 44, "dropped": 1}]
    assert "No alarm." in cli("health").out


def test_attrition_names_the_category_and_only_check_exits_1(ledger):
    rude = {"id": "rude", "description": "It is rude.", "points": {"minor": 1}, "max": 5}
    both = INVENTED | {"deductions": [*INVENTED["deductions"], FOUND["deductions"][0] | {"category": "rude"}]}
    score(ledger, [both] * 15 + [FOUND] * 15, using=rubric(deductions=[*rubric()["deductions"], rude]))
    (alarm,) = ledger.health().alarms
    assert (alarm.monitor, alarm.subject, alarm.value, alarm.sample) == ("attrition", "vague", 0.5, 30)
    assert alarm.threshold < alarm.bound < alarm.value
    assert "dropped 15 of 30 deductions in vague" in cli("health").out
    cli("health", "--check", expect=1)


def test_made_up_categories_show_in_the_total(ledger):
    made_up = FOUND | {"deductions": [FOUND["deductions"][0] | {"category": "whimsy"}]}
    score(ledger, [made_up, FOUND] * 15)
    assert alarms(ledger) == [("attrition", None)]


def test_a_high_ratio_in_a_small_sample_is_no_alarm(ledger):
    score(ledger, [["garbled", INVENTED]] * 9)
    assert ledger.health().ok
    assert ledger.health().lineages[0].too_few == ["attrition", "density", "rejection"]
    score(ledger, [INVENTED] * 6 + [FOUND] * 14 + [["garbled", CLEAN]] * 4, using=rubric(id="other"))
    assert ledger.health().ok


def test_small_runs_add_up_and_an_alarm_ends_with_its_fault(ledger):
    for number in range(3):
        score(ledger, [INVENTED] * 7, [item(10 * number + n) for n in range(7)])
        assert ledger.health().ok == (number < 2)
    assert ledger.health().alarms[0].runs == ["run-1", "run-2", "run-3"]
    score(ledger, [reply(quotes=["always", "Monday", "parcel", "ships"])] * 50)
    assert ledger.health().ok


def test_a_long_good_past_hides_no_fault(ledger):
    score(ledger, [FOUND] * 300)
    score(ledger, [["garbled", FOUND]] * 15)
    (alarm,) = ledger.health().alarms
    assert (alarm.monitor, alarm.runs) == ("rejection", ["run-2"])
    assert "15 of 30 replies were rejected" in alarm.evidence
    assert "15 not_json" in alarm.evidence


def test_a_provider_that_is_down_rejects_no_reply(ledger):
    for _ in range(22):
        live(ledger, [RuntimeError("down")], retries=0)
    assert ledger.health().open_runs == ["run-1"]
    assert live(ledger, [90]).requests == 23
    (point,) = ledger.health().lineages[0].points
    assert (point.replies, point.rejection_rate) == (1, 0)


def test_replies_that_were_taken_over_are_not_counted_again(ledger):
    bad = [INVENTED] * 12
    score(ledger, bad, name="first")
    score(ledger, bad, again=True)
    ledger.rescore("first", rubric(version="2", pass_threshold=1), name="what-if")
    ledger.rescore("what-if", rubric(), name="and-back")
    live(ledger, bad, name="asked")
    live(ledger, bad, reuse="asked")
    live(ledger, [*bad, INVENTED], reuse="asked")
    health = ledger.health()
    assert health.ok
    assert [[point.new_replies for point in lineage.points] for lineage in health.lineages] == [
        ["none"],
        ["all", "none", "none"],
        ["all", "none", "some"],
    ]
    assert [sum(each.proposed for each in lineage.categories) for lineage in health.lineages] == [0, 12, 13]


def test_a_judge_that_goes_quiet_stays_under_alarm(ledger):
    score(ledger, [FOUND] * 40, name="before")
    for name in ("quiet", "still-quiet"):
        score(ledger, [FOUND] + [CLEAN] * 39, [item(f"{name}-{n}") for n in range(40)], name=name)
        (alarm,) = ledger.health().alarms
        assert (alarm.monitor, alarm.runs[-1]) == ("density", name)
        assert alarm.value < alarm.bound < 1 / 3


def test_a_judge_that_never_deducts_is_noticed_where_it_could(ledger):
    score(ledger, [CLEAN] * 100, using=rubric(id="no-deductions", deductions=[]))
    score(ledger, [CLEAN] * 99)
    assert ledger.health().ok
    score(ledger, [CLEAN])
    assert alarms(ledger) == [("density", None)]


def test_another_model_under_a_pinned_name_alarms_until_it_is_calibrated(ledger):
    live(ledger, SCORES, name="may")
    live(ledger, SCORES, name="june")
    ledger.calibrate(anchors=anchors(SCORES))
    assert ledger.health().ok
    live(ledger, SCORES, name="july", answered_by="model-b")
    (alarm,) = ledger.health().alarms
    assert (alarm.monitor, alarm.runs) == ("model_change", ["may", "july"])
    assert "model-b (12 from run july on)" in alarm.evidence
    ledger.calibrate("july", anchors=anchors(SCORES))
    assert ledger.health().ok


def test_calibrating_a_panel_ends_the_alarm_of_a_member_whose_model_changed(ledger):
    def member(name, answered_by):
        def judge(request):
            number = int(re.search(r"\((\d+)\)", request.prompt.user)[1])
            return Answer(json.dumps(reply(SCORES[number])), model=answered_by)

        return named_judge(judge, model=name, version="1")

    items = [item(number) for number in range(len(SCORES))]
    ledger.score(items, rubric(), [member("steady", "model-s"), member("moving", "model-a")], name="may")
    ledger.calibrate("may", anchors=anchors(SCORES))
    ledger.score(items, rubric(), [member("steady", "model-s"), member("moving", "model-b")], name="july", again=True)
    assert alarms(ledger) == [("model_change", None)]
    ledger.calibrate("july", anchors=anchors(SCORES))
    assert alarms(ledger) == alarms(ledger, "july.2") == []


def test_many_versions_at_once_are_sprawl_but_not_over_a_year(ledger, monkeypatch):
    for version in range(10):
        set_clock(monkeypatch, days_ago=300 - 40 * version if version < 5 else 0)
        score(ledger, [90], using=rubric(version=str(version)))
        assert alarms(ledger, review_days=999) == ([("sprawl", "answers")] if version == 9 else [])


def test_a_check_that_every_item_passes_is_named(ledger):
    criteria = [
        {"id": name, "description": "Made up.", "check": {"kind": "contains", "text": text}}
        for name, text in (("always", "parcel"), ("nearly", "Monday"))
    ]
    checked, items = (
        {"id": "computed", "criteria": criteria},
        [item(0, response="A parcel."), *map(item, range(1, 100))],
    )
    for _ in range(2):
        ledger.score(items[:60], checked, again=True)
    assert ledger.health().ok  # The same 60 items twice are not 120.
    ledger.score(items[60:], checked)
    assert alarms(ledger) == [("idle_check", "computed@1 criterion always")]
    ledger.rescore("run-1", checked | {"version": "2", "criteria": criteria[1:]})
    assert ledger.health().ok


def test_a_rubric_in_use_is_overdue_until_it_is_reviewed(ledger, monkeypatch):
    set_clock(monkeypatch, days_ago=200)
    score(ledger, [90], using=rubric(id="retired"), name="old")
    score(ledger, [90])
    set_clock(monkeypatch, days_ago=100)
    cli("rubric", "review", "answers")
    set_clock(monkeypatch, days_ago=0)
    score(ledger, [80])
    (alarm,) = ledger.health().alarms
    assert (alarm.monitor, alarm.subject, alarm.value) == ("review_overdue", "answers@1", 100)
    assert alarms(ledger, "old") == [("review_overdue", "retired@1")]
    cli("health", "--check", "--review-days", 100)
    cli("rubric", "review", "answers@1", "--note", "Still fits.")
    assert ledger.health().ok
    assert ledger.verify().ok


def test_a_new_version_ends_the_old_ones_alarm_but_a_rescore_does_not(ledger):
    score(ledger, [INVENTED] * 20, name="old")
    ledger.rescore("old", rubric(version="2", pass_threshold=1))
    score(ledger, [90], using=rubric(id="unrelated"))
    assert alarms(ledger) == [("attrition", "vague")]
    score(ledger, [FOUND] * 20, using=rubric(version="3", guidance="Copy each quote exactly."))
    assert alarms(ledger) == []
    assert alarms(ledger, "old") == [("attrition", "vague")]


def test_no_item_is_read_and_an_erasure_changes_no_figure(ledger, monkeypatch):
    score(ledger, [INVENTED] * 20)
    live(ledger, [RuntimeError("down")], name="open", retries=0)
    before = ledger.health()
    ledger.erase(run="run-1", reason="Expired.", yes=True)
    monkeypatch.delattr(DatabaseStore, "rows_of_items")
    assert ledger.health() == before


def test_an_empty_ledger_is_healthy():
    cli("init")
    found = cli("health", "--check", "--json").json
    assert found == {"ok": True, "alarms": [], "checks": [], "lineages": [], "open_runs": [], "abandoned_runs": []}


def test_the_translators_reviews_raise_no_alarm_from_one_system_to_the_next(ledger):
    data = public_data("translation-errors")
    items = [json.loads(line) for line in (data / "items.jsonl").read_bytes().splitlines()]
    for model, own in groupby(sorted(items, key=lambda each: each["model"]), key=lambda each: each["model"]):
        ledger.score(list(own), data / "rubric.yaml", f"recorded:{data}/replies.jsonl", name=model)
        assert alarms(ledger) == []
    (lineage,) = ledger.health().lineages
    assert (len(lineage.points), sum(point.verified for point in lineage.points), lineage.too_few) == (14, 4031, [])


def test_a_failed_or_weak_calibration_is_an_alarm_until_one_passes(ledger):
    live(ledger, SCORES)
    assert "[not checked] Does the judge agree with people?" in cli("health").out
    ledger.calibrate(anchors=anchors(SCORES[::-1]))
    assert [alarm.monitor for alarm in ledger.health().alarms] == ["calibration"]
    assert "[ALARM] Does the judge agree with people?" in cli("health").out
    assert ledger.calibrate(anchors=anchors([1, 3, 1, 2, 4, 2, 5, 3, 2, 4, 3, 5]), min=0.3).passed
    assert [alarm.monitor for alarm in ledger.health().alarms] == ["calibration"]
    ledger.calibrate(anchors=anchors(SCORES))
    health = ledger.health()
    assert (health.ok, health.checks[0].monitor, health.checks[0].state) == (True, "calibration", "clear")


def test_one_more_file_of_replies_ends_no_calibration_alarm(ledger):
    score(ledger, SCORES, name="rated")
    ledger.calibrate(anchors=anchors(SCORES[::-1]))
    score(ledger, [80], name="later")
    assert [(alarm.monitor, alarm.runs) for alarm in ledger.health().alarms] == [("calibration", ["rated"])]


def test_every_check_is_made_once_there_is_enough_data(ledger):
    for _ in range(2):
        live(ledger, [reply(each, quotes=["always"]) for each in SCORES * 2])
    ledger.calibrate(anchors=anchors(SCORES * 2))
    health = ledger.health()
    assert {check.monitor for check in health.checks if check.state != "clear"} == {"idle_check"}
    assert health.coverage == "All 7 checks that apply were made."
