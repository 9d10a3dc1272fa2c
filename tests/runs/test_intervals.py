"""The intervals that `score`, `diff` and the report show."""

import pytest
from scipy import stats

from ledger.estimates import estimate_mean, t_quantile
from tests.exports.bundles import unpack
from tests.quality.making import anchors
from tests.support.samples import item, rubric, score
from tests.support.shell import cli

SCORES = [60 + 7 * number % 40 for number in range(30)]


def answers(model, prompts=30, **fields):
    return [item(n, id=f"{n}/{model}", prompt_id=str(n), model=model, **fields) for n in range(prompts)]


def test_a_runs_interval_is_clustered_by_prompt_and_each_model_has_its_own(ledger):
    run = score(ledger, [*SCORES, *SCORES, 80], answers("a") + answers("b") + [item(0, model="c", prompt_id="0")])
    clusters = [[each, each] for each in SCORES]
    clusters[0].append(80)
    assert run.interval == pytest.approx(estimate_mean(clusters).interval)
    assert run.by_model["a"].interval == pytest.approx(estimate_mean([[each] for each in SCORES]).interval)
    assert run.by_model["c"].interval is None
    assert run.by_model["c"].why_no_interval == "A confidence interval needs scores for 30 prompts, not 1."
    again = ledger.rescore(run.run, rubric(version="2", pass_threshold=50))
    assert again.interval == run.interval
    printed = cli("resume", run.run).out
    assert f"95% interval of the mean: {run.interval[0]:.1f}"[:-1] in printed
    assert cli("resume", run.run, "--json").json["by_model"]["a"]["interval"] == list(run.by_model["a"].interval)


def test_with_one_prompt_each_item_is_a_unit(ledger):
    run = score(ledger, SCORES, [item(n, prompt="Apply.") for n in range(30)])
    assert run.interval == pytest.approx(estimate_mean([[each] for each in SCORES]).interval)


def test_diff_pairs_two_models_by_prompt(ledger):
    later = [each + n % 5 - 2 + (n < 9) for n, each in enumerate(SCORES)]
    score(ledger, SCORES, answers("a"), name="A")
    score(ledger, later[::-1], answers("b")[::-1], name="B")
    found = cli("diff", "A", "B", "--json").json
    assert [found[key] for key in ("compared", "paired_by_prompt", "unpaired", "significant")] == [30, 30, 0, False]
    assert found["difference"] == pytest.approx(0.3)
    assert found["interval"] == pytest.approx(list(stats.ttest_rel(later, SCORES).confidence_interval()))
    assert "B is 0.3 ahead, which is within noise (-0." in cli("diff", "A", "B").out


def test_samples_of_a_prompt_do_not_narrow_a_difference(ledger):
    items = [item(n, prompt_id=str(n // 4)) for n in range(12)]
    score(ledger, [70] * 12, items, name="A")
    score(ledger, [71] * 4 + [75] * 4 + [79] * 4, items, name="B")
    found = ledger.diff("A", "B")
    assert (found.prompts, found.difference, found.significant) == (3, 5, False)
    assert found.interval == pytest.approx(tuple(stats.ttest_1samp([1, 5, 9], 0).confidence_interval()))


def test_the_same_loss_on_every_prompt_is_significant_and_a_lost_score_is_no_flip(ledger):
    score(ledger, [90] * 7, name="A")
    score(ledger, [85] * 6 + ["garbled"], name="B")
    found = ledger.diff("A", "B")
    assert (found.significant, found.flipped, found.conclusion("B")) == (True, 0, "B is 5 behind on every prompt.")


@pytest.mark.parametrize("fields", [{}, {"prompt": "Apply."}])
def test_unrelated_items_are_not_paired(ledger, fields):
    score(ledger, [70, 80], [item(n, **fields) for n in (0, 1)], name="A")
    score(ledger, [70, 80], [item(n, **fields) for n in (2, 3)], name="B")
    assert "have nothing to compare" in cli("diff", "A", "B", expect=2).err


def test_a_report_begins_with_intervals_and_a_failed_calibration_but_not_for_a_subject(ledger):
    run = score(ledger, SCORES, [item(n, subject=f"person-{n}") for n in range(30)])
    anchors([100 - each for each in SCORES])
    cli("calibrate", "--anchors", "anchors.csv", expect=1)
    cli("export", "whole.zip")
    cli("export", "run.zip", "--run", run.run)
    cli("export", "subject.zip", "--subject", "person-1")
    for bundle in ("whole.zip", "run.zip"):
        first_page = unpack(bundle)["data/report.html"].decode().split("<nav>")[0]
        assert " to ".join(f"{round(end, 2):g}" for end in run.interval) in first_page
        assert "Failed its comparison with people" in first_page
    assert "95% interval" not in unpack("subject.zip")["data/report.html"].decode()


@pytest.mark.parametrize("probability", [0.025, 0.95, 0.975])
def test_the_t_quantile_agrees_with_scipy(probability):
    for degrees in (1, 2.5, 28.9, 29, 29.5, 40, 100, 1999, 10**6):
        assert t_quantile(degrees, probability) == pytest.approx(stats.t.ppf(probability, degrees), rel=1e-9)


def test_diff_and_the_gate_print_the_same_drop(ledger):
    score(ledger, [90, 90, 90, 91], name="A")
    score(ledger, [45, 45, 45, 45], name="B")
    assert "B is 45.25 behind" in cli("diff", "A", "B").out
    assert "drop from the baseline: 45.25 over" in cli("gate", "B", "--baseline", "A", expect=1).out
