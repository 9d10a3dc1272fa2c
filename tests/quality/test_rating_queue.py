"""Calibrating from the signed ratings of a queue."""

import pytest

from ledger.core.events.quality import JudgeCalibrated
from ledger.errors import InputError, RefusedError
from tests.quality.making import SCORES, anchors
from tests.support.passkey import SoftPasskey
from tests.support.roster import acting, add_passkey, start_roster
from tests.support.samples import score
from tests.support.shell import cli


@pytest.fixture
def queue(ledger):
    """Ray gives each item 2 more than the judge did."""
    score(ledger, SCORES, name="run")
    start_roster()
    ray, opened = add_passkey("ray", "rater"), ledger.rating_queue(n=len(SCORES))
    for record in ledger.scores():
        ray.rate(ledger, "ray", opened.seq, record.seq, record.final + 2)
    return opened


def test_the_latest_rating_of_each_rater_counts_and_a_runs_bundle_proves_it(ledger, queue):
    zoe, first = add_passkey("zoe", "rater"), next(ledger.scores()).seq
    for rating in (99, 14):
        zoe.rate(ledger, "zoe", queue.seq, first, rating)
    result = acting("rex").calibrate()
    assert [pair.human for pair in result.pairs] == [13, *(each + 2 for each in SCORES[1:])]
    assert (result.passed, result.sample, result.raters.n) == (True, queue.seq, 2)
    zoe.rate(ledger, "zoe", queue.seq, first, 0)
    ledger.export("run.zip", run="run")
    acting("ada").erase(run="run", item="item-0", reason="Asked for.", yes=True)
    assert ledger.verify().ok
    assert cli("verify", "run.zip", "--json").json["ok"]
    assert acting("rex").calibrate().n == len(SCORES) - 1


def test_a_calibration_says_that_its_ratings_are_a_queues_and_when_some_are_missing(ledger, queue):
    whole = acting("rex").calibrate()
    assert whole.queue == queue.seq
    assert f"all those of the queue of event {queue.seq}" in whole.findings[0]
    later = ledger.rating_queue(n=len(SCORES))
    add_passkey("zoe", "rater").rate(ledger, "zoe", later.seq, next(ledger.scores()).seq, 50)
    assert "some of the queue's items have no rating" in acting("rex").calibrate().findings[-1]


def test_low_ratings_in_a_queue_are_not_taken_for_another_scale(ledger, queue):
    zoe, later = add_passkey("zoe", "rater"), ledger.rating_queue(n=len(SCORES))
    for record in ledger.scores():
        zoe.rate(ledger, "zoe", later.seq, record.seq, f"{record.final / 5:g}")
    result = acting("rex").calibrate()
    assert (result.pearson, result.human_scale, result.passed) == (1, "0 to 100", False)
    assert ledger.verify().ok


def test_a_calibration_that_cites_a_queue_cannot_leave_a_rating_out(ledger, queue):
    rated = anchors([each + 2 for each in SCORES[:-1]], rater=["ray"] * (len(SCORES) - 1))
    honest = acting("rex").calibrate(anchors=rated)
    with acting("rex").connector.writer() as writer, writer.commit() as commit:
        event = commit.log.event(honest.seq, JudgeCalibrated)
        attached = commit.log.attachment(event).content
        commit.append(event.data.model_copy(update={"queue": queue.seq}), attached, run=event.run)
    (fault,) = ledger.verify().faults
    assert "not the signed ratings of the queue" in fault.message


def test_with_no_ratings_calibrate_says_where_to_get_some(ledger):
    score(ledger, SCORES)
    ledger.rating_queue(n=5)
    assert "--anchors, or have people rate a queue" in cli("calibrate", expect=2).err


def test_the_roster_refuses_a_passkey_that_could_not_be_used_or_is_anothers(ledger):
    start_roster()
    ada, passkey = acting("ada"), add_passkey("rex", "reviewer")
    refusals = [
        ("new", SoftPasskey().text, "admin", "cannot sign an admin's decisions"),
        ("sam", SoftPasskey().text, "rater", "a second key cannot change that"),
        ("rex", SoftPasskey().text, "reviewer", "on the roster already"),
        ("new", passkey.text.replace("localhost", "example.org"), "rater", "that key belongs to rex"),
        ("new", passkey.text[:-9], "rater", "cut off or mistyped"),
        ("new", ada.personal_key("new"), "rater", "needs a passkey"),
    ]
    for name, key, role, words in refusals:
        with pytest.raises((InputError, RefusedError), match=words):
            ada.add_person(name, key, role=role)
    ada.remove_person("rex")
    assert ada.add_person("rex", SoftPasskey().text, role="reviewer").people[-1].key is None
