"""Several writers on one ledger."""

import json
import os
from collections import Counter
from itertools import count, groupby

import pytest

from ledger import Ledger
from ledger.errors import RefusedError, StoppedError
from ledger.writer import commit as commits
from tests.durability.checks import assert_nothing_lost, assert_verifies, bodies
from tests.durability.processes import together
from tests.support.databases import is_postgres, sql
from tests.support.samples import item, recorded, reply, rubric, score

WRITERS = 8


def _write_until_all_have(barrier, number):
    """Nobody stops until everybody has closed a run, so a writer that starved would never let this end."""
    commits.ITEMS, items = 2, [item(each) for each in range(6)]
    ledger = Ledger(home=f"home-{number % 4}", actor=f"writer-{number}")
    judge = recorded(items, [reply(50 + number)] * len(items), f"replies-{number}.jsonl")
    barrier.wait()
    for runs in count(1):
        ledger.score(items, rubric(), judge, name=f"{number}-{runs}")
        if len({run.run.partition("-")[0] for run in ledger.runs() if run.scored == len(items)}) == WRITERS:
            return runs
        assert runs < 100, "another writer has still not finished one run"
    return None


def test_eight_writers_leave_one_gapless_chain(ledger, location, monkeypatch):
    ledger.init()
    monkeypatch.setenv("LEDGER_SIGNING_KEY", ledger.export_key())
    runs = together(_write_until_all_have, range(WRITERS))

    events = [json.loads(body) for body in assert_nothing_lost(location, [])]
    closed = Counter(event["actor"] for event in events if event["type"] == "run.closed")
    assert closed == {f"writer-{number}": made for number, made in enumerate(runs)}
    assert dict(sql(location, "SELECT final, count(*) FROM scores GROUP BY final")) == {
        50 + number: 6 * made for number, made in enumerate(runs)
    }
    assert len(list(groupby(event["actor"] for event in events))) > 2 * WRITERS  # They did take turns.
    for number in range(4):
        assert_verifies(Ledger(home=f"home-{number}"))


@pytest.mark.parametrize("stage", ["submitting", "scoring"])
@pytest.mark.parametrize("home", ["the same", "another"])
def test_two_writers_on_one_run_give_no_item_two_outcomes(ledger, location, monkeypatch, stage, home):
    """On SQLite a claim is a file of the home, so only the commit's own check stops a rival with another home."""
    ledger.init()
    monkeypatch.setenv("LEDGER_SIGNING_KEY", ledger.export_key())
    monkeypatch.setattr(commits, "ITEMS", 2)
    rival, refusals = Ledger(home=os.environ["LEDGER_HOME"] if home == "the same" else "other"), []

    def barge_in(progress):
        if (progress.stage, progress.done) == (stage, 2):
            try:
                score(rival, [80] * 6)
            except RefusedError as error:
                refusals.append(str(error))

    if home == "the same" or is_postgres(location):
        score(ledger, [80] * 6, on_progress=barge_in)
        assert ["another process is working" in each for each in refusals] == [True]
    else:
        with pytest.raises(StoppedError, match="another process wrote"):
            score(ledger, [80] * 6, on_progress=barge_in)
    assert_nothing_lost(location, bodies(location))
    counts = assert_verifies(ledger).counts
    assert (counts.runs, counts.open_runs, counts.recomputed) == (1, 0, 6)


def test_a_run_asks_its_judge_nothing_once_it_is_abandoned_just_after_its_last_submission(ledger, monkeypatch):
    ledger.init()
    monkeypatch.setenv("LEDGER_SIGNING_KEY", ledger.export_key())
    rival, asked = Ledger(home="other"), []

    def meanwhile(progress):
        if progress.stage == "submitting":
            rival.abandon("run-1", reason="wrong")

    with pytest.raises(RefusedError, match="run-1 is abandoned"):
        ledger.score([item(0), item(1)], rubric(), asked.append, on_progress=meanwhile)
    assert asked == []
    assert_verifies(ledger)


@pytest.mark.parametrize("stage", ["submitting", "scoring"])
def test_a_run_goes_on_through_other_peoples_work(ledger, location, monkeypatch, stage):
    def meanwhile(progress):
        if (progress.stage, progress.done) == (stage, 2):
            ledger.erase(run="old", reason="asked", yes=True)
            ledger.rotate_key()
            ledger.add_hold(run="new", item="item-1", reason="dispute")
            ledger.rebuild()

    score(ledger, [50], [item("old")], name="old")
    monkeypatch.setattr(commits, "ITEMS", 2)
    assert score(ledger, [80] * 6, name="new", on_progress=meanwhile).scored == 6
    assert_verifies(ledger)


@pytest.mark.parametrize("erased", ["text", "rubric"])
def test_a_run_stops_if_what_it_rests_on_is_erased_under_it(ledger, monkeypatch, erased):
    def meanwhile(progress):
        if (progress.stage, progress.done) == ("submitting", 2):
            ledger.erase(run="old", item="item-3", reason="asked", yes=True)

    def run(**options):
        if erased == "text":
            return ledger.rescore("old", rubric(version="2", pass_threshold=90), name="new", **options)
        return score(ledger, [70] * 4, items, name="new", **options)

    items = [item(0), item(1), item(2), item(3, rubric=rubric(id="own"))]
    score(ledger, [80] * 4, items, name="old")
    monkeypatch.setattr(commits, "ITEMS", 2)
    with pytest.raises(StoppedError, match="an erasure"):
        run(on_progress=meanwhile)
    assert assert_verifies(ledger).counts.open_runs == 1
    if erased == "rubric":
        with pytest.raises(RefusedError, match="Start anew under another --name"):
            run()
        assert score(ledger, [70] * 4, items, name="anew").scored == 4
        assert_verifies(ledger)


def test_a_run_stops_if_a_teammate_rotates_the_key_under_it(ledger, monkeypatch):
    ledger.init()
    monkeypatch.setenv("LEDGER_SIGNING_KEY", ledger.export_key())
    teammate = Ledger(home="other")
    with pytest.raises(StoppedError, match="ledger key export"):
        score(ledger, [80], on_progress=lambda _: teammate.rotate_key())
    monkeypatch.setenv("LEDGER_SIGNING_KEY", teammate.export_key())
    assert score(ledger, [80]).run == "run-1"
    assert_verifies(ledger)
