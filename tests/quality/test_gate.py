import pytest

from ledger import DamagedError, Gate, InputError, RefusedError
from ledger.store.stored_log import DatabaseStore
from tests.quality.making import live
from tests.support.databases import drop_guards, sql
from tests.support.samples import item, recorded, reply, rubric, score, write_json, write_lines
from tests.support.shell import cli


def failing(result):
    return [(check.model, check.condition, check.actual) for check in result.checks if not check.passed]


def of_models(*models):
    return [item(number, model=model) for number, model in enumerate(models)]


def with_failures(count, failed):
    return [item(n, response=None, generation_error="timeout") if n in failed else item(n) for n in range(count)]


def command(replies):
    replies = [reply(each) if isinstance(each, int) else each for each in replies]
    items = [item(number) for number in range(len(replies))]
    files = write_lines("items.jsonl", items), "--rubric", write_json("rubric.json", rubric())
    return "score", *files, "--judge", recorded(items, replies)


def test_limits_are_exact_and_inclusive(ledger):
    score(ledger, [60, 70, 71, 80, 90, 90, 90, 90, 30, 30])
    assert ledger.gate(min_mean=70.1, min_pass_rate=0.7).passed
    assert ledger.gate(min_pass_rate="70%").passed
    assert failing(ledger.gate(min_mean="70.10000000000000001", min_pass_rate="70.1%")) == [
        ("(no model)", "mean", 70.1),
        ("(no model)", "pass_rate", 0.7),
    ]


def test_a_good_model_does_not_carry_a_bad_one(ledger):
    score(ledger, [100, 100, 100, 60], of_models("good", "good", "good", "bad"))
    assert failing(ledger.gate(min_mean=80)) == [("bad", "mean", 60)]


def test_a_model_that_fails_its_hardest_prompts_does_not_pass_on_the_rest(ledger):
    score(ledger, [90, 90, 90, 10, 10], name="answers-all")
    score(ledger, [90, 90, 90, 10, 10], with_failures(5, {3, 4}), name="times-out")
    score(ledger, [90, 90, 90, "garbled", "garbled"], name="judge-fails")
    live(ledger, [90, 90, 90, *[RuntimeError("down")] * 2], name="judge-down", retries=0, concurrency=1)
    assert failing(ledger.gate("answers-all", min_mean=80)) == [("(no model)", "mean", 58)]
    for run in ("times-out", "judge-fails", "judge-down"):
        assert failing(ledger.gate(run, min_mean=80)) == [("(no model)", "missing", 2)]


def test_an_allowance_is_for_each_model_and_rounds_down(ledger):
    score(ledger, [90, 90, 90, "garbled", "garbled", 90], of_models(*"aaaabb"))
    assert ledger.gate(max_missing=1).passed
    assert failing(ledger.gate(max_missing="49%")) == [("b", "missing", 1)]


def test_no_allowance_passes_a_model_with_no_score_at_all(ledger):
    score(ledger, ["garbled"])
    assert [check[1:] for check in failing(ledger.gate(max_missing="100%", min_mean=0, min_pass_rate=0))] == [
        ("mean", None),
        ("pass_rate", None),
    ]


def test_a_failing_judge_does_not_pass_on_the_cap_for_no_review(ledger):
    cap = {"id": "unreviewed", "description": "No review.", "cap": 85, "when": "review_unavailable"}
    score(ledger, ["garbled", "garbled"], using=rubric(criteria=[], error_rules=[], caps=[cap]))
    assert failing(ledger.gate(min_mean=80)) == [("(no model)", "missing", 2)]
    assert "2 capped as unreviewed" in cli("gate", "--min-mean", 80, expect=1).out
    assert ledger.gate(min_mean=80, max_missing=2).passed


@pytest.mark.parametrize("submitted", [0, 1])
def test_no_allowance_passes_a_run_that_was_cut_off_while_its_items_went_in(ledger, monkeypatch, submitted):
    def cut_off(entries, _):
        yield from ([next(entries)] for _ in range(submitted))
        raise SystemExit

    monkeypatch.setattr("ledger.runs.execute.pages_to_commit", cut_off)
    with pytest.raises(SystemExit):
        score(ledger, [90, 90])
    assert failing(ledger.gate(max_missing="100%")) == [(None, "closed", None)]


def test_a_drop_is_measured_against_the_baseline(ledger):
    score(ledger, [90, 80], of_models("v1", "v1"), name="base")
    score(ledger, [88, 78], of_models("v2", "v2"), name="next")
    assert ledger.gate("next", baseline="base", max_drop=2).passed
    assert failing(ledger.gate("next", baseline="base")) == [("v2", "drop", 2)]
    assert ledger.gate("base", baseline="next").passed


def test_a_regression_hides_behind_neither_failed_rows_nor_new_easy_ones(ledger):
    score(ledger, [90, 90, 90, 10], name="base")
    score(ledger, [80, 80, 80, 10], with_failures(4, {3}), name="loses-the-hard-one")
    score(ledger, [80, 80, 80, 0, 100, 100, 100], name="adds-easy-ones")
    for run in ("loses-the-hard-one", "adds-easy-ones"):
        assert ledger.summary(run).mean > ledger.summary("base").mean
        assert failing(ledger.gate(run, baseline="base", max_drop=5, max_missing=1)) == [("(no model)", "drop", 10)]


def test_rows_and_models_that_were_left_out_count_as_missing(ledger):
    score(ledger, [90, 10, 50], of_models("a", "a", "b"), name="base")
    score(ledger, [90], of_models("a"))
    assert failing(ledger.gate(baseline="base")) == [("a", "missing", 1), ("b", "missing", 1), ("b", "drop", None)]
    assert "no drop can be computed" in cli("gate", "--baseline", "base", expect=1).out


def test_an_unfit_baseline_is_refused_before_anything_is_paid_for(ledger):
    def with_rubrics(*ids):
        return [item(number, rubric=name) for number, name in enumerate(ids)]

    def refused(error, said, baseline, **changes):
        asked, size = [], ledger.checkpoint().size
        with pytest.raises(error, match=said):
            live(ledger, [90, 90, 90], asked=asked, gate=Gate(baseline=baseline), **changes)
        assert (asked, ledger.checkpoint().size) == ([], size)

    both = [rubric(id="strict"), rubric(id="lenient", pass_threshold=1)]
    live(ledger, [90, 90], name="base")
    live(ledger, [90, 90], name="mapped", using=both, items=with_rubrics("strict", "lenient"))
    live(ledger, [RuntimeError("down")], name="open", retries=0)
    refused(RefusedError, "another rubric, judge or engine", "base", using=rubric(version="2", pass_threshold=1))
    refused(RefusedError, "another rubric, judge or engine", "base", version="2")
    refused(RefusedError, "by other rubrics", "mapped", using=both, items=with_rubrics("lenient", "strict"))
    refused(RefusedError, "still open", "open")
    refused(InputError, "no run is named 'bse'", "bse")

    live(ledger, [90, 90], name="swapped", using=both, items=with_rubrics("lenient", "strict"))
    assert "by other rubrics" in cli("gate", "swapped", "--baseline", "mapped", expect=2).err
    assert "not comparable" in cli("gate", "base", "--baseline", "mapped", expect=2).err


def test_one_prompt_may_be_scored_by_two_rubrics_in_any_order(ledger):
    both = [rubric(id="strict"), rubric(id="lenient", pass_threshold=1)]
    items = [item(number, prompt="One task.", rubric=each["id"]) for number, each in enumerate(both)]
    score(ledger, [90, 80], items, using=both, name="base")
    assert score(ledger, [80, 90], items[::-1], using=both, gate=Gate(baseline="base")).gate.passed


def test_overrides_count_in_both_directions_and_are_marked(ledger):
    score(ledger, [90, 90, 90], name="base")
    score(ledger, [90, 40, "garbled"], [item(n, response="A new answer.") for n in range(3)], name="next")
    ledger.override("next", "item-1", score=90, reason="Misjudged.")
    ledger.override("next", "item-2", score=60, reason="Read by a person.")
    ledger.override("base", "item-0", score=60, reason="Too kind.")
    out = cli("gate", "next", "--min-mean", 80, "--baseline", "base").out
    assert "mean 80 over 3 items (0 capped, 2 overridden)" in out
    assert "drop from the baseline (1 overridden): 0" in out
    ledger.override("next", "item-0", score=0, reason="Copied.")
    assert failing(ledger.gate("next", min_mean=80)) == [("(no model)", "mean", 50)]


def test_an_edited_projection_changes_nothing(ledger, location):
    score(ledger, [90, 10, "garbled"])
    ledger.override("run-1", "item-0", score=20, reason="Copied.")
    before = ledger.gate(min_mean=80)
    sql(location, "UPDATE scores SET final = 100, passed = true, status = 'scored'")
    sql(location, "DELETE FROM appeals")
    sql(location, "DELETE FROM items WHERE id <> 'item-0'")
    assert ledger.gate(min_mean=80) == before
    assert failing(before) == [("(no model)", "missing", 1), ("(no model)", "mean", 15)]


@pytest.fixture
def overridden(ledger):
    """The seq of an override that fails the gate, with enough events after it that opening the log does not read it."""
    score(ledger, [90], name="release")
    seq = ledger.override("release", "item-0", score=20, reason="Copied.").override.seq
    score(ledger, [90] * 40)
    return seq


@pytest.mark.parametrize("edit", ["UPDATE events SET item = NULL", "UPDATE events SET run = 0", "DELETE FROM events"])
def test_a_hidden_override_is_a_fault(overridden, edit):
    drop_guards("ledger.db")
    sql("ledger.db", f"{edit} WHERE seq = :seq", seq=overridden)
    assert "fails a check" in cli("gate", "release", "--min-mean", 80, expect=4).err


def test_an_index_that_loses_an_override_is_a_fault(ledger, overridden, monkeypatch):
    found = DatabaseStore.rows_of_items
    monkeypatch.setattr(
        DatabaseStore, "rows_of_items", lambda *given: [row for row in found(*given) if row[0] != overridden]
    )
    with pytest.raises(DamagedError, match="leaves this event out"):
        ledger.gate("release", min_mean=80)


def test_a_ledger_that_no_trusted_key_signs_opens_no_gate(ledger, monkeypatch, tmp_path):
    score(ledger, [90])
    key = ledger.key().key
    monkeypatch.setenv("LEDGER_HOME", str(tmp_path / "stranger"))
    assert "no trusted key" in cli("gate", "--min-mean", 80, expect=5).err
    cli("gate", "--min-mean", 80, "--key", key)


@pytest.mark.parametrize(
    ("replies", "options", "of_score", "of_gate"),
    [
        ([90, 80], ["--min-mean", 85], 0, 0),
        ([90, 80], ["--min-mean", 86], 1, 1),
        ([90, "garbled"], ["--min-mean", 85], 1, 1),
        ([90, "garbled"], ["--min-mean", 85, "--max-missing", 1], 3, 0),
        ([90, "garbled"], ["--max-missing", 0], 1, 1),
    ],
)
def test_exit_codes(replies, options, of_score, of_gate):
    for _ in range(2):  # A finished run is only reported, and is gated all the same.
        cli(*command(replies), *options, expect=of_score)
    assert cli("gate", *options, "--json", expect=of_gate).json["passed"] is (of_gate == 0)


@pytest.mark.parametrize(
    "options",
    [
        ["--min-mean", ""],
        ["--min-mean", "nan"],
        ["--min-mean", "101"],
        ["--min-pass-rate", "90"],
        ["--max-missing", "0.02"],
        ["--max-missing", "-1"],
        ["--max-drop", "1"],
        ["--max-drop", "", "--baseline", "base"],
        ["--min-pearson", "0.7"],
    ],
)
def test_a_condition_that_could_be_misread_is_refused_by_name(options, tmp_path):
    assert options[0] in cli(*command([90]), *options, expect=2).err
    assert not (tmp_path / "ledger.db").exists()


@pytest.mark.parametrize("condition", ["max_missing", "min_pass_rate"])
@pytest.mark.parametrize("given", ["150%", "-1%", "%", "5%%"])
def test_a_refused_percentage_is_quoted_as_it_was_given(condition, given):
    with pytest.raises(InputError, match=f", not '{given}'$"):
        Gate(**{condition: given})


def test_a_near_miss_is_not_shown_as_a_hit(ledger):
    score(ledger, [66, 67, 67])
    assert "mean 66.66666666666667 " in cli("gate", "--min-mean", 66.6667, expect=1).out
