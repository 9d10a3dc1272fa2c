"""Whatever moves or flips an item is named as its cause, and nothing else is."""

import pytest

from tests.support.samples import item, reply, rubric, score
from tests.support.shell import cli

CORRECT, SAFE = rubric()["criteria"]


@pytest.mark.parametrize(
    ("given", "changes", "notes"),
    [
        (reply(80), {"pass_threshold": 85}, ["The pass mark went from 70 to 85."]),
        (reply(81, 80), {"decimals": 1}, ["The number of decimals in the score went from 0 to 1."]),
        (
            reply(100, 80),
            {"criteria": [CORRECT | {"weight_bp": 5000}, SAFE | {"weight_bp": 5000}], "pass_threshold": 75},
            ["The weight of correct went from 6,000 to 5,000.", "The weight of safe went from 4,000 to 5,000."],
        ),
    ],
)
def test_a_change_of_the_rubric_is_named(ledger, given, changes, notes):
    score(ledger, [given], name="a")
    ledger.rescore("a", rubric(version="2", **changes), name="b")
    assert [each.notes for each in ledger.diff("a", "b").items] == [notes]
    assert notes[0] in cli("diff", "a", "b").out


def test_a_critical_failure_is_named_whether_the_rubric_or_the_judge_brought_it(ledger):
    score(ledger, [reply(100, 0)], using=rubric(pass_threshold=50), name="a")
    lenient = rubric(version="2", pass_threshold=50, criteria=[CORRECT, SAFE | {"critical": False}])
    score(ledger, [reply(100, 0)], using=lenient, name="b")
    score(ledger, [reply(100, 1)], using=rubric(pass_threshold=50), name="c")
    assert [ledger.diff("a", other).items[0].notes for other in "bc"] == [
        ["Only in run a is safe a critical criterion, and its worst score fails the item."],
        ["Only in run a does the critical criterion safe have its worst score, which fails the item."],
    ]


def test_a_lost_score_and_an_empty_response_are_named(ledger):
    score(ledger, [80, 80], name="a")
    score(ledger, ["not JSON", 80], [item(0), item(1, response="")], name="b")
    assert [each.notes for each in ledger.diff("a", "b").items] == [
        ["In run b it has no score: no valid reply."],
        ["Its response differs.", "In run b its response is empty, which scores 0 and fails."],
    ]


def test_no_change_is_claimed_only_of_the_paired_items(ledger):
    score(ledger, [80], name="a")
    score(ledger, [80, 10, 20], name="b")
    assert "That says nothing of the 2 without a partner." in " ".join(cli("diff", "a", "b").out.split())
