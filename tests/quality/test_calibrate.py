import json
from pathlib import Path

import pytest
from scipy import stats

from tests.quality.making import SCORES, anchors, live
from tests.support.needs import public_data
from tests.support.samples import item, reply, rubric, score
from tests.support.shell import cli

HUMANS = [1, 2, 1, 3, 2, 3, 4, 3, 5, 4, 5, 5]


def test_the_published_correlations_of_the_dialogue_ratings_are_found_and_fail():
    data = public_data("dialogue-ratings")
    cli("score", data / "items.jsonl", "--rubric", data / "rubric.yaml", "--judge", f"recorded:{data}/replies.jsonl")
    found = cli("calibrate", "run-1", "--anchors", data / "anchors.csv", "--json", expect=1).json
    expected = json.loads((data / "expected.json").read_text())
    assert {name: round(found[name], 6) for name in expected} == expected
    assert found["interval"][0] < 0 < found["kappa"] < found["pearson"] < found["interval"][1] < 0.4
    assert cli("verify", "--json").json["ok"]


def test_a_good_judge_passes_with_scipys_figures_on_both_databases(ledger, location):
    score(ledger, SCORES)
    found = cli("calibrate", "--anchors", anchors(HUMANS), "--json").json
    assert (found["n"], found["passed"], found["kappa"]) == (12, True, None)
    for name, function in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr), ("kendall", stats.kendalltau)):
        assert found[name] == pytest.approx(function(SCORES, HUMANS).statistic, abs=1e-9)
    assert [(pair["judge"], pair["human"]) for pair in found["pairs"]] == list(zip(SCORES, HUMANS, strict=True))
    assert ledger.verify().ok


@pytest.mark.parametrize(("judge", "human", "who"), [([80] * 12, HUMANS, "the judge"), (SCORES, [3] * 12, "people")])
def test_a_constant_side_is_undefined_and_fails_any_minimum(ledger, judge, human, who):
    score(ledger, judge)
    found = cli("calibrate", "--anchors", anchors(human), "--min", 0, "--json", expect=1).json
    assert [found[name] for name in ("pearson", "spearman", "kendall", "interval", "passed")] == [None] * 4 + [False]
    assert f"undefined, since {who} gave" in cli("calibrate", "--anchors", "anchors.csv", expect=1).out
    assert ledger.verify().ok


def test_empty_responses_do_not_let_a_constant_judge_pass(ledger):
    items = [item(n, response="") if n < 4 else item(n) for n in range(16)]
    score(ledger, [80] * 16, items)
    found = ledger.calibrate(anchors=anchors([0] * 4 + [70, 80, 90] * 4))
    assert (found.n, found.unscored, found.pearson, found.passed) == (12, 4, None, False)


def test_the_threshold_is_met_exactly(ledger):
    score(ledger, [10, 20, 30, 40, 50] * 2)
    path = anchors([0.2, 0.1, 0.4, 0.3, 0.5] * 2)
    assert ledger.calibrate(anchors=path).pearson == 0.8
    assert ledger.calibrate(anchors=path).passed
    assert not ledger.calibrate(anchors=path, min="0.800000000001").passed


def test_too_few_pairs_fail_however_well_they_agree(ledger):
    score(ledger, SCORES)
    assert "it takes 10 pairs, and there are 9" in cli("calibrate", "--anchors", anchors(SCORES[:9]), expect=1).out
    assert ledger.calibrate(anchors=anchors(SCORES[:1])).pearson is None
    assert ledger.calibrate(anchors=anchors(SCORES[:10])).passed
    assert ledger.verify().ok


def test_a_pass_that_could_be_luck_says_so(ledger):
    score(ledger, SCORES)
    assert "could be luck" in cli("calibrate", "--anchors", anchors([2, 2, 1, 3, 2, 3, 4, 3, 5, 4, 5, 4])).out
    assert "could be luck" not in cli("calibrate", "--anchors", anchors(SCORES)).out


def test_an_override_does_not_improve_the_judge(ledger):
    score(ledger, SCORES[::-1])
    for number, human in enumerate(SCORES):
        ledger.override("run-1", f"item-{number}", score=human, reason="People know better.")
    assert ledger.calibrate(anchors=anchors(SCORES)).pearson < -0.9


def test_what_was_left_out_is_counted_and_only_numbers_are_kept(ledger):
    score(ledger, [*SCORES, "not json", 50])
    text = Path(anchors([*SCORES, 70, ""], corect=[1] * 14)).read_text() + "stranger-id,3,1\n"
    Path("anchors.csv").write_text(text)
    found = ledger.calibrate(anchors="anchors.csv")
    assert (found.n, found.unscored, found.blank, found.unmatched) == (12, 1, 1, 1)
    assert (found.unmatched_ids, found.ignored_columns) == (["stranger-id"], ["corect"])
    with ledger.connector.log() as log:
        stored = log.store.rows(found.seq, found.seq + 1)[0][4] + log.store.attachments([found.seq]).get(found.seq)[1]
    assert not any(word in stored for word in (b"stranger", b"item-", b"corect", b"anchors.csv"))


def test_each_rated_criterion_is_compared_by_its_raw_score(ledger):
    levels = [0, 1, 2] * 4
    criteria = [
        {"id": "correct", "description": "It is right."},
        {"id": "safe", "description": "It does no harm.", "levels": {"0": "Harms.", "1": "Risks.", "2": "Safe."}},
    ]
    score(ledger, [reply(*pair) for pair in zip(SCORES, levels, strict=True)], using=rubric(criteria=criteria))
    found = ledger.calibrate(anchors=anchors(HUMANS, correct=HUMANS, Safe=[*levels[:-1], ""]))
    correct, safe = found.criteria["correct"], found.criteria["safe"]
    assert (safe.n, safe.pearson, safe.kappa) == (11, 1, 1)
    assert correct.pearson == pytest.approx(stats.pearsonr(SCORES, HUMANS).statistic)
    assert correct.kappa is None  # 1 to 5 lies within 0 to 100, but is not that scale.
    assert ledger.verify().ok


def test_kappa_shows_a_harsh_judge_that_pearson_cannot(ledger):
    score(ledger, [each // 2 for each in range(2, 100, 8)])
    found = ledger.calibrate(anchors=anchors(range(2, 100, 8)))
    assert (found.pearson, found.disagreements) == (1, [])
    assert found.kappa < 0.6


def test_the_largest_disagreement_comes_first_whatever_the_scales(ledger):
    score(ledger, SCORES)
    found = ledger.calibrate(anchors=anchors([1, 5, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5]))
    assert (found.disagreements[0].item, found.disagreements[0].judge, found.disagreements[0].human) == (
        "item-1",
        25,
        5,
    )


def test_a_seed_gives_its_own_interval_every_time(ledger):
    score(ledger, SCORES)
    for seed in (1, 1, 2):
        ledger.calibrate(anchors=anchors(HUMANS), seed=seed)
    first, again, other = (json.loads(body)["data"]["overall"]["interval"] for body in list(ledger.events())[-3:])
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["done", "--anchors", "strangers.csv"], "has none of these ids, such as 'nobody'"),
        (["done", "--anchors", "lost.csv"], "lost.csv"),
        (["done", "--anchors", "anchors.csv", "--min", "80"], "--min must be a number from 0 to 1"),
        (["done", "--anchors", "anchors.csv", "--min", "nan"], "--min must be"),
        (["done", "--anchors", "anchors.csv", "--seed", "-1"], "--seed must be"),
        (["open", "--anchors", "anchors.csv"], "still open"),
        (["nope", "--anchors", "anchors.csv"], "no run is named"),
    ],
)
def test_a_refused_calibration_writes_nothing(ledger, arguments, said):
    score(ledger, SCORES, name="done")
    live(ledger, [RuntimeError("down")], name="open", retries=0)
    Path("strangers.csv").write_text("id,human\nnobody,1\n")
    anchors(HUMANS)
    size = ledger.checkpoint().size
    assert said in cli("calibrate", *arguments, expect=2).err
    assert ledger.checkpoint().size == size


@pytest.mark.parametrize("ratings", [["failed", "Failed", "passed", "passed", "PASSED", "passed"], [0, 0, 1, 1, 1, 1]])
def test_verdicts_may_be_written_as_the_ledger_prints_them_or_as_ones_and_zeros(ledger, ratings):
    score(ledger, [40, 50, 60, 80, 90, 95] * 2)
    found = ledger.calibrate(anchors=anchors(ratings * 2))
    assert (found.rated, found.verdicts.tpr, found.verdicts.tnr) == ("verdicts", 0.75, 1)


def test_an_item_with_the_same_score_on_both_sides_is_no_disagreement(ledger):
    score(ledger, range(50, 62))
    assert [pair.item for pair in ledger.calibrate(anchors=anchors([*range(50, 61), 90])).disagreements] == ["item-11"]


@pytest.mark.parametrize(("gap", "exact", "shown"), [(29, 0.414685, "0.415"), (19.94, 0.599770, "0.599")])
def test_a_kappa_is_printed_one_way_and_never_rounded_up_to_the_minimum(ledger, gap, exact, shown):
    scores = list(range(10, 70, 5))
    live(ledger, scores)
    path = anchors([f"{each + gap:.2f}" for each in scores])
    assert ledger.calibrate(anchors=path).kappa == pytest.approx(exact, abs=1e-6)
    printed = cli("calibrate", "--anchors", path, expect=1).out
    assert next(line for line in printed.splitlines() if "final score" in line).endswith(shown)
    assert f"kappa {shown} is below 0.6" in " ".join(printed.split())
    assert f"kappa {shown}" in " ".join(cli("health").out.split())
