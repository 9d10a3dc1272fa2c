"""`ledger stats`, through the command and `Ledger`."""

import json
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from scipy import stats as scipy_stats

from tests.support.docs import blocks, shell
from tests.support.needs import public_data
from tests.support.samples import EXAMPLES, item, reply, score
from tests.support.shell import cli

SAYS_YES = {"id": "yes", "criteria": [{"id": "yes", "description": "Yes.", "check": {"kind": "contains", "text": "y"}}]}


def said(*arguments):
    return " ".join(cli("stats", *arguments).out.split())


def applicants(passing, total, **fields):
    return [{"prompt": "Apply.", "response": "y" if n < passing else "n", **fields} for n in range(total)]


def test_agent_transcripts_give_the_published_pass_rates():
    data = public_data("agent-transcripts")
    expected = json.loads((data / "expected.json").read_text())["rubric.yaml"]
    cli("score", data / "items.jsonl", "--rubric", data / "rubric.yaml", "--judge", f"recorded:{data}/replies.jsonl")
    (model,) = cli("stats", "--json").json["models"]
    assert (model["n"], model["prompts"], model["mean"], round(model["stderr"], 4)) == (200, 50, 42, 5.2216)
    assert model["pass_all"] == pytest.approx(expected["pass_all"], abs=1e-6)
    assert "Given 4 tries at a prompt, it passes every time on 20% of prompts" in said()


def test_models_are_ranked_and_paired_by_prompt_or_by_cluster(ledger):
    scores = {"low": [50, 62, 41, 70, 55, 48], "high": [80, 90, 75, 95, 88, 77], "near": [85, 80, 70, 99, 80, 75]}
    items = [item(n, id=f"{model}{n}", model=model, topic=n // 2) for model in scores for n in range(6)]
    score(ledger, [each for model in scores for each in scores[model]], items)
    result = ledger.stats()
    assert [(pair.a, pair.b, pair.significant) for pair in result.comparisons] == [
        ("high", "near", False),
        ("high", "low", True),
        ("near", "low", True),
    ]
    paired = scipy_stats.ttest_rel(scores["high"], scores["near"])
    assert result.comparisons[0].interval == pytest.approx(tuple(paired.confidence_interval()))
    assert "high is 2.67 ahead of near on 6 prompts, which is within noise" in said()

    by_topic = ledger.stats(cluster="topic")
    assert by_topic.models[0].clusters == 3
    of_topics = scipy_stats.ttest_1samp([2.5, 0.5, 5], 0)
    assert by_topic.comparisons[0].interval == pytest.approx(tuple(of_topics.confidence_interval()))


def test_samples_get_ids_and_missing_ones_are_also_counted_as_failures(ledger):
    responses = {"a": ["y", "y", None], "b": ["y", "n", "n"]}
    ledger.score([{"prompt_id": p, "model": "m", "response": r} for p in responses for r in responses[p]], SAYS_YES)
    assert [record.item for record in ledger.scores()] == ["a/m", "a/m/2", "a/m/3", "b/m", "b/m/2", "b/m/3"]
    (model,) = ledger.stats().models
    assert (model.n, model.missing, model.mean) == (5, 1, 60)
    assert model.pass_all == pytest.approx({1: 2 / 3, 2: 1 / 2})
    assert model.pass_any == pytest.approx({1: 2 / 3, 2: 5 / 6})
    assert model.pass_all_with_missing == pytest.approx({1: 1 / 2, 2: 1 / 6, 3: 0})
    assert model.pass_any_with_missing == pytest.approx({1: 1 / 2, 2: 5 / 6, 3: 1})
    assert "one try passes 50% of the time" in said()


def test_a_model_with_no_score_has_no_figure(ledger):
    ledger.score([item(0, id="a", model="a", response=None), item(0, model="b", response="n")], SAYS_YES)
    result = ledger.stats()
    assert [(model.model, model.mean, model.pass_rate) for model in result.models] == [("b", 0, 0), ("a", None, None)]
    assert "a: no item has a score." in said()


def test_overrides_dropped_quotes_and_erased_items_are_counted(ledger):
    items = [item(n, prompt_id=n // 2, team="x", subject=f"s{n}") for n in range(6)]
    score(ledger, [reply(71, quotes=[("Not there.", "major")]), 40, 80, 80, 90, 90], items, name="r")
    cli("override", "r", "item-1", "--score", 99, "--reason", "Misread.")
    for subject in ("s4", "s5"):
        cli("erase", "--subject", subject, "--reason", "Asked.", "--yes")
    (model,) = ledger.stats(by="team").models
    assert (model.n, model.mean, model.prompts, model.clusters) == (6, 85, 2, 3)
    assert (model.overridden, model.erased, model.quotes_dropped, model.passed_on_dropped) == (1, 2, 1, 1)
    assert model.pass_all == {1: 1, 2: 1}
    assert [(each.value, each.n) for each in model.slices] == [("x", 4), (None, 2)]
    assert "It includes 1 override. It includes 2 erased items" in said()


def test_a_tags_mean_and_interval_may_be_negative(ledger):
    def criterion(text, points):
        check = {"kind": "contains", "text": text}
        return {"id": text, "description": "Has it.", "check": check, "points": points, "tags": ["safety"]}

    items = [item(n, response="good" if n % 2 else "bad") for n in range(40)]
    ledger.score(items, {"id": "list", "criteria": [criterion("good", 1), criterion("bad", -3)]})
    (tag,) = ledger.stats(by="tag").models[0].slices
    assert (tag.value, tag.mean) == ("safety", -100)
    assert tag.interval == pytest.approx(tuple(scipy_stats.ttest_1samp([100, -300] * 20, 0).confidence_interval()))
    assert {each.value: each.mean for each in ledger.stats(by="criterion").models[0].slices} == {"bad": 50, "good": 50}


def test_a_penalty_that_is_never_met_is_not_called_the_weak_spot(ledger):
    criteria = [
        {"id": text, "description": "Has it.", "check": {"kind": "contains", "text": text}, "points": points}
        for text, points in (("greets", 1), ("helps", 1), ("insults", -1))
    ]
    ledger.score([item(0, response="greets"), item(1, response="greets, helps")], {"id": "list", "criteria": criteria})
    assert [each.penalty for each in ledger.stats(by="criterion").models[0].slices] == [False, False, True]
    printed = said("--by", "criterion")
    assert "insults (penalty) 2 0" in printed
    assert "The mean is lowest for helps (50), and highest for greets (100)." in printed


def test_the_impact_ratio_of_a_round_with_one_prompt(ledger):
    ledger.score(applicants(667, 1390, sex="male") + applicants(555, 1181, sex="female"), SAYS_YES)
    result = ledger.stats(by="Sex", impact=True)
    (model,) = result.models
    assert (result.cluster, model.clusters, list(model.pass_all)) == ("item", 2571, [1])
    assert [round(each.impact_ratio, 3) for each in model.slices] == [0.979, 1]
    female = model.impact[0].groups[0]
    assert (round(female.selection.ratio, 3), female.selection.flagged, female.scoring.count) == (0.979, False, 555)


def test_a_tiny_group_at_the_top_hides_no_real_gap(ledger):
    groups = {"a": (1, 1), "b": (32, 40), "c": (10, 40), "d": (2, 4), None: (3, 3)}
    ledger.score([each for name in groups for each in applicants(*groups[name], group=name, site="x")], SAYS_YES)
    by_group, _, both = ledger.stats(by=["group", "site"], impact=True).models[0].impact
    assert (by_group.unknown, by_group.median, both.groups[0].value) == (3, 100, "a / x")
    assert [(each.small, each.selection.flagged, each.selection.within_noise) for each in by_group.groups] == [
        (True, False, None),
        (False, False, None),  # Exactly four fifths.
        (False, True, False),
        (False, True, True),
    ]
    assert {each.scoring.ratio for each in by_group.groups} == {None}
    assert "c passes at 0.25 of the highest group's rate" in said("--by", "group", "--impact")


def test_a_groups_file_is_joined_and_not_stored(ledger):
    score(ledger, [90, 40, 80], [item(n, subject=f"s{n}") for n in range(3)])
    before = list(ledger.events())
    Path("groups.csv").write_text("id,subject,age\nitem-0,,young\n,s1,old\n")
    slices = ledger.stats(by="age", groups="groups.csv").models[0].slices
    assert [(each.value, each.mean, each.impact_ratio) for each in slices] == [
        ("old", 40, 0),
        ("young", 90, 1),
        (None, 80, None),
    ]
    assert list(ledger.events()) == before
    for content, error in {
        "id,age\nitem-0,young\nitem-0,old\n": "groups.csv, row 3, field id: an earlier row",
        "id,age\nother,young\n": "no row has the id or the subject",
        "id,sex\nitem-0,f\n": "no row has a value for 'age'",
    }.items():
        Path("groups.csv").write_text(content)
        assert error in cli("stats", "--by", "age", "--groups", "groups.csv", expect=2).err


def test_a_field_that_is_misspelt_or_withheld_is_refused(ledger):
    score(ledger, [90], [item(0, gender="f")])
    assert "gender" in cli("stats", "--by", "gendre", expect=2).err
    assert "--by" in cli("stats", "--impact", expect=2).err
    cli("export", "bundle.zip", "--run", ledger.summary().run)
    assert "withholds" in cli("stats", "--ledger", "bundle.zip", "--by", "gender", expect=2).err
    assert cli("stats", "--ledger", "bundle.zip", "--json").json == cli("stats", "--json").json


def test_users_text_stays_text_in_markdown(ledger):
    text = "`a` | <b>x</b> [l](u) **b** \\| @me"
    score(ledger, [90, 40], [item(0, model=text, team=f"{text}\n# Passed"), item(1, model=text, team="b")])
    page = MarkdownIt().enable("table").render(cli("stats", "--by", "team", "--format", "markdown").out)
    assert "<td><code>`a` | &lt;b&gt;x&lt;/b&gt; [l](u) **b** \\| @me</code></td>" in page
    assert not any(tag in page for tag in ("<b>", "<a ", "<strong>", "<h1>"))


def test_the_guides_commands_print_what_it_shows():
    shutil.copytree(EXAMPLES / "two-models", ".", dirs_exist_ok=True)
    printed = shell("".join(blocks("docs/statistics.md")), COLUMNS="100")
    for excerpt in blocks("docs/statistics.md", "text"):
        assert excerpt.strip() in printed


@pytest.mark.parametrize(
    ("prompts", "significant", "sentence"),
    [(40, True, "the same throughout, which is more than noise"), (5, False, "too little data to tell")],
)
def test_a_model_that_wins_every_prompt_alike_is_judged_by_the_sign_test(ledger, prompts, significant, sentence):
    ledger.score([{"prompt_id": str(n), "model": m, "response": m} for n in range(prompts) for m in "yn"], SAYS_YES)
    (pair,) = ledger.stats().comparisons
    assert (pair.difference, pair.interval, pair.significant) == (100, None, significant)
    assert sentence in said()


def test_equal_models_are_level_and_equal_prompts_are_not_called_equal_scores(ledger):
    rows = [{"prompt_id": str(n), "model": m, "response": r} for n in range(30) for m in "ab" for r in "yn"]
    ledger.score(rows, SAYS_YES)
    assert not ledger.stats().comparisons[0].significant
    text = said()
    assert "a is level with b on 30 prompts." in text
    assert "Every prompt has the same mean, so the mean has no interval." in text


@pytest.mark.parametrize(
    ("items", "sentence"),
    [
        (applicants(1, 4, sex="f"), "It takes two groups to compare"),
        (applicants(0, 4, sex="f") + applicants(0, 4, sex="m"), "No group has a pass"),
        (applicants(33, 49, sex="f") + applicants(16, 19, sex="m"), "f passes at 0.799 of"),  # 0.79974
    ],
)
def test_an_impact_table_gives_no_false_all_clear(ledger, items, sentence):
    ledger.score([{"id": str(n), **each} for n, each in enumerate(items)], SAYS_YES)
    text = said("--by", "sex", "--impact")
    assert sentence in text
    assert "No ratio is under four fifths" not in text


def test_a_failed_row_with_no_prompt_does_not_make_a_round_one_cluster(ledger):
    items = [item(number, prompt="Why should we fund you?") for number in range(40)]
    score(ledger, [*range(40, 80), 0], [*items, {"id": "lost", "generation_error": "The upload failed."}])
    result = ledger.stats()
    (model,) = result.models
    assert (result.cluster, model.clusters, model.missing) == ("item", 40, 1)
    assert model.interval == pytest.approx((55.76, 63.24), abs=0.01)
