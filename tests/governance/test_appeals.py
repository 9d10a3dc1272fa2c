"""Contests, overrides and refusals. The engine's score always stays beside the person's."""

import pytest

from tests.support.samples import reply, score
from tests.support.shell import cli


def record(item_id):
    return next(each for each in cli("scores", "--json").lines if each["item"] == item_id)


def test_an_override_answers_a_contest_and_changes_no_number_of_the_engine(ledger, location):
    score(ledger, [60, 90])
    cli("contest", "run-1", "item-0", "--reason", "The answer was right.", "--actor", "applicant")
    assert record("item-0")["contested"]
    cli("override", "run-1", "item-0", "--score", "72.5", "--reason", "Agreed.", "--actor", "reviewer")

    found = record("item-0")
    assert [found[key] for key in ("final", "passed", "effective_final", "effective_passed")] == [60, False, 72.5, True]
    assert (found["contested"], found["override"]["actor"]) == (False, "reviewer")
    assert [cli("runs", "--json").json[key] for key in ("mean", "passed", "overridden")] == [75, 1, 1]
    assert "OVERRIDDEN; the engine gave 60" in cli("scores").out
    assert (
        "Score 72.5 of 100, passed (pass mark 70). Overridden by reviewer; the engine gave 60, failed."
        in cli("explain", "item-0").out
    )
    appeals = cli("explain", "item-0", "--json").json["appeals"]
    assert [(each["kind"], each["actor"], each["reason"]) for each in appeals] == [
        ("contested", "applicant", "The answer was right."),
        ("overridden", "reviewer", "Agreed."),
    ]
    assert cli("verify", "--json").json["counts"]["overridden"] == 1
    assert cli("replay", "--json").json["mismatches"] == 0


def test_a_refusal_is_recorded_and_needs_an_open_contest(ledger):
    score(ledger, [60])
    assert "no open contest" in cli("refuse", "run-1", "item-0", "--reason", "No.", expect=2).err
    ledger.contest("run-1", "item-0", reason="Look again.")
    refused = ledger.refuse("run-1", "item-0", reason="The score stands.")
    assert (refused.contested, refused.effective_final) == (False, 60)
    assert "The score stands." in cli("explain", "item-0").out
    cli("verify")


def test_a_critical_failure_is_cleared_only_on_purpose(ledger):
    score(ledger, [reply(100, 0)])
    overriding = ("override", "run-1", "item-0", "--reason", "Reviewed.", "--json", "--score")
    assert cli(*overriding, 95).json["effective_passed"] is False
    assert "70 or more" in cli(*overriding, 50, "--pass", expect=2).err
    assert cli(*overriding, 95, "--pass").json["effective_passed"] is True
    cli("verify")


def test_a_person_may_score_what_the_judge_could_not(ledger):
    score(ledger, ["not JSON"])
    given = ledger.override("run-1", "item-0", score=80, reason="Read it myself.")
    assert (given.status, given.final, given.effective_final, ledger.summary().mean) == ("unscored", None, 80, None)


@pytest.mark.parametrize(
    "options",
    [("--score", s, "--reason", "Why.") for s in (101, -1, "nan", "high", 1.2345)]
    + [("--score", 80, "--reason", " "), ("--score", 80)],
)
def test_a_bad_score_or_no_reason_appends_nothing(ledger, options):
    score(ledger, [60])
    before = ledger.checkpoint()
    cli("override", "run-1", "item-0", *options, expect=2)
    assert ledger.checkpoint() == before
