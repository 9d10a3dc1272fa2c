"""`--allow-noise`, and the gate as Markdown and JUnit XML."""

import json
import random
from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from scipy import stats

from ledger import Gate, InputError
from ledger.quality.gate.noise import Drop, assess_drop
from tests.support.needs import public_data
from tests.support.samples import example, item, score, write_lines
from tests.support.shell import cli

NOISY = [87, 71] * 20
"""One point below 80 on average, give or take 8."""


def drop_check(ledger, **conditions):
    (check,) = (each for each in ledger.gate(baseline="base", **conditions).checks if each.condition == "drop")
    return check


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_noise_is_forgiven_only_if_the_upper_bound_is_allowed(ledger):
    score(ledger, [80] * 40, name="base")
    assert score(ledger, NOISY, gate=Gate(baseline="base", allow_noise=4)).gate.passed
    exact = drop_check(ledger)
    assert (exact.passed, exact.actual, exact.prompts, exact.noise) == (False, 1, 40, None)
    assert exact.interval == pytest.approx(tuple(stats.ttest_rel([80] * 40, NOISY).confidence_interval()))
    bound = stats.ttest_rel([80] * 40, NOISY, alternative="less").confidence_interval().high
    assert drop_check(ledger, allow_noise=3.16).noise.upper_bound == pytest.approx(bound)
    assert [drop_check(ledger, allow_noise=n).passed for n in (3.15, 3.16)] == [False, True]
    out = cli("gate", "--baseline", "base", "--allow-noise", 2, expect=1).out
    assert "95% interval -1.59 to +3.59" in out
    assert "About 180 prompts would decide" in out  # The first n with 8.102 * t(n - 1, 0.95) / √n <= 2 - 1.


@pytest.mark.parametrize(
    ("scores", "verdict", "needed"),
    [(NOISY[:28], "undecided", 30), ([78, 76] * 20, "beyond_noise", None), ([79] * 40, "beyond_noise", None)],
)
def test_few_prompts_and_real_drops_are_not_forgiven(ledger, scores, verdict, needed):
    score(ledger, [80] * len(scores), name="base")
    score(ledger, scores)
    check = drop_check(ledger, allow_noise=50)
    assert (check.passed, check.noise.verdict, check.noise.prompts_needed) == (False, verdict, needed)


def test_the_prompts_that_would_decide_allow_for_skew_fading_with_more_of_them(ledger):
    def noise(twenties):
        drop = Drop(Fraction(5), ([Fraction(100)] + [Fraction(0)] * 19) * twenties, same_prompts=True)
        return assess_drop(drop, Fraction(2), Fraction(15)).noise

    assert (noise(2).verdict, noise(3).verdict) == ("undecided", "forgiven")
    assert 40 < noise(2).prompts_needed <= 60
    score(ledger, [100] * 40, name="base")
    score(ledger, [0] * 2 + [100] * 38)
    out = cli("gate", "--baseline", "base", "--max-drop", 2, "--allow-noise", 15, expect=1).out
    assert "+12.06. It may be noise, but is not forgiven: the true drop may be 29.94 (past the interval" in out


def test_noise_does_not_forgive_missing_prompts(ledger):
    score(ledger, [79] * 40 + [100] * 4, name="base")
    score(ledger, NOISY)
    check = drop_check(ledger, allow_noise=50, max_missing=4, max_drop=1)
    assert (check.passed, check.paired_drop, check.noise.verdict) == (False, 0, "other_prompts")


def test_noise_needs_a_baseline_and_a_number():
    with pytest.raises(InputError, match="needs --baseline"):
        Gate(min_mean=1, allow_noise=3)
    with pytest.raises(InputError, match="--allow-noise must be a number"):
        Gate(baseline="base", allow_noise="some")


def test_two_trials_of_one_agent():
    data = public_data("agent-transcripts")
    items, replies = read_lines(data / "items.jsonl"), read_lines(data / "replies.jsonl")
    for trial in "12":
        own = write_lines("items.jsonl", [each for each in items if each["id"].endswith(trial)])
        judge = write_lines("replies.jsonl", [each for each in replies if each["id"].endswith(trial)])
        cli("score", own, "--rubric", data / "rubric.yaml", "--judge", f"recorded:{judge}", "--name", f"trial-{trial}")
    gate = ("gate", "--baseline", "trial-1", "--max-drop", 2)
    assert "drop from the baseline: 4 " in cli(*gate, expect=1).out
    assert "prompts would decide" in cli(*gate, "--allow-noise", 10, expect=1).out
    assert "Forgiven as noise" in cli(*gate, "--allow-noise", 20).out
    assert "trial-2 is 4 behind, which is within noise" in cli("diff", "trial-1", "trial-2").out


def scores_by_prompt(name):
    """The agent's rewards by task, or each translation's score by sentence, at 5 points a major error."""
    by_prompt = defaultdict(list)
    for line in read_lines(public_data(name) / "replies.jsonl"):
        first, second = line["id"].rsplit("/", 1)
        if name == "agent-transcripts":
            by_prompt[first].append(100 * line["reply"]["criteria"]["solved"]["met"])
        else:
            errors = line["reply"]["deductions"]
            by_prompt[second].append(100 - sum(5 if each["severity"] == "major" else 1 for each in errors))
    return list(by_prompt.values())


@pytest.mark.parametrize("prompts", [30, 50, 200])
@pytest.mark.parametrize(
    ("name", "how", "true_drop"),
    [
        ("translation-errors", "shift", 2),
        ("translation-errors", "failures", 10),
        ("agent-transcripts", "failures", 20),
        ("agent-transcripts", "failures", 10),
    ],
)
def test_a_true_drop_of_the_allowed_size_seldom_passes(name, how, true_drop, prompts):
    """Two answers to a prompt are drawn alike. The second then loses points, or scores 0 by chance."""
    population, draw, trials = scores_by_prompt(name), random.Random(1), 30_000 // prompts
    mean = sum(sum(scores) / len(scores) for scores in population) / len(population)
    passed = without_the_option = 0
    for _ in range(trials):
        drops = []
        for scores in draw.choices(population, k=prompts):
            before, after = draw.sample(scores, 2)
            if how == "shift":
                after -= true_drop
            elif draw.random() < true_drop / mean:
                after = 0
            drops.append(before - after)
        drop = Drop(Fraction(sum(drops), prompts), drops, same_prompts=True)
        passed += assess_drop(drop, Fraction(0), Fraction(true_drop)).passed
        without_the_option += sum(drops) <= 0
    # Where noise dwarfs the drop, the exact limit lets more through by luck. The option must then add next to nothing.
    assert passed <= max(0.07 * trials, without_the_option + 0.005 * trials)


def test_markdown_and_junit_keep_names_as_text(ledger):
    name = "a|b `c` <img src=x> [d](//e) @f"
    score(ledger, [90], [item(0, model=name, id=name)], name="base")
    score(ledger, [60], [item(0, model=name, id=name)], name="next")
    Path("gate.xml").write_text("An earlier job's report.")
    gate = cli("gate", "--min-mean", 70, "--format", "markdown", "--junit", "gate.xml", expect=1).out
    diff = cli("diff", "base", "next", "--format", "markdown").out
    for printed, cell in ((gate, "<strong>FAIL</strong>"), (diff, "60 failed")):
        html = MarkdownIt().enable("table").render(printed)
        assert "<td><code>a|b `c` &lt;img src=x&gt; [d](//e) @f</code></td>" in html
        assert f"<td>{cell}</td>" in html
    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("classname"), case.get("name")) for case in suite] == [(name, "missing"), (name, "mean")]
    assert suite.find("testcase/failure").get("message").startswith("mean 60 over 1 item")


def test_score_writes_junit_and_checks_its_file_first():
    command = ("score", *example("support-answers"))
    assert "needs a condition" in cli(*command, "--junit", "gate.xml", expect=2).err
    Path("notes.txt").write_text("Mine.")
    assert "exists already" in cli(*command, "--min-mean", 99, "--junit", "notes.txt", expect=2).err
    assert "cannot be written" in cli(*command, "--min-mean", 99, "--junit", "notes.txt/gate.xml", expect=2).err
    result = cli(*command, "--min-mean", 99, "--junit", "reports/gate.xml", "--json", expect=1).json
    failures = ElementTree.parse("reports/gate.xml").findall(".//failure")
    assert not result["already_finished"]
    assert len(failures) == sum(not check["passed"] for check in result["gate"]["checks"]) > 0
