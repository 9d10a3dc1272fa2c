"""Abandoning a run. Every reply is made up."""

from contextlib import suppress
from zipfile import ZipFile

import pytest

from ledger import Ledger, RefusedError
from tests.support import engine_2
from tests.support.forger import Draft, Forger
from tests.support.samples import item, panel, rubric, score
from tests.support.shell import cli
from tests.web.viewing import text_of, viewing

ITEMS = [item(number, subject=f"person-{number}") for number in range(2)]
WHY = "Its replies are lost."


def stop(progress):
    raise InterruptedError


def cut_off(ledger, **options):
    with suppress(InterruptedError):
        score(ledger, [80, 90], ITEMS, on_progress=stop, **options)


def faults(ledger):
    return [(fault.check, fault.message) for fault in ledger.verify().faults]


def test_an_abandoned_run_is_marked_everywhere_and_fails_any_gate(ledger):
    cut_off(ledger, name="lost")
    assert "lost is abandoned, with 0 of 2 items scored" in cli("abandon", "lost", "--reason", WHY).out
    score(ledger, [80, 90], ITEMS, name="next")
    assert [(run.abandoned, run.closed) for run in ledger.runs()] == [(True, False), (False, True)]
    health, counts = ledger.health(), ledger.verify().counts
    assert (health.open_runs, health.abandoned_runs, counts.open_runs, counts.abandoned_runs) == ([], ["lost"], 0, 1)
    assert "the run is abandoned" in cli("gate", "lost", "--max-missing", "100%", expect=1).out
    with pytest.raises(RefusedError, match="the baseline lost is abandoned"):
        ledger.gate("next", baseline="lost")
    with viewing(ledger) as client:
        for page in ("/runs", f"/runs/{ledger.summary('lost').seq}"):
            assert "abandoned" in text_of(client.get(page))
    ledger.export("run.zip", run="lost")
    for each in (ledger, Ledger("run.zip")):
        assert each.verify().ok
        assert each.summary("lost").abandoned
        assert each.explain("lost", "item-0").because[0].startswith("The run was abandoned before it finished")
        assert [(d.kind, d.run, d.reason) for d in each.decisions(run="lost")] == [("abandonment", "lost", WHY)]
    with ZipFile("run.zip") as bundle:
        (report,) = (name for name in bundle.namelist() if name.endswith("report.html"))
        assert b'<span class="badge">abandoned</span>' in bundle.read(report)


def test_it_takes_no_more_work_and_the_same_command_makes_a_repeat(ledger):
    cut_off(ledger)
    ledger.abandon("run-1", reason=WHY)
    for refused in (
        lambda: ledger.resume("run-1"),
        lambda: ledger.abandon("run-1", reason=WHY),
        lambda: ledger.rescore("run-1", rubric(version="2")),
        lambda: score(ledger, [80, 90], ITEMS, name="run-1"),
    ):
        with pytest.raises(RefusedError, match="abandoned"):
            refused()
    again = score(ledger, [80, 90], ITEMS)
    assert (again.run, again.repeats, again.mean) == ("run-2", "run-1", 85)
    with pytest.raises(RefusedError, match="has finished"):
        ledger.abandon("run-2", reason=WHY)


def test_a_run_that_a_process_holds_is_not_abandoned(location, ledger):
    refusals = []

    def abandon(progress):
        if progress.stage == "submitting":
            with pytest.raises(RefusedError, match="another process is working") as refused:
                ledger.abandon("run-1", reason=WHY)
            refusals.append(refused)

    assert score(ledger, [80], on_progress=abandon).closed
    assert len(refusals) == 1


def test_a_panel_goes_with_its_unfinished_members(ledger):
    def stop_the_second(progress):
        if progress.member == "2 of 3":
            raise InterruptedError

    with suppress(InterruptedError):
        ledger.score(ITEMS, rubric(), panel([[1, 2], [3, 4], [5, 6]]), name="p", on_progress=stop_the_second)
    with pytest.raises(RefusedError, match="member of the panel p"):
        ledger.abandon("p.2", reason=WHY)
    ledger.abandon("p", reason=WHY)
    assert {run.run for run in ledger.runs() if run.abandoned} == {"p.2", "p.3", "p"}
    assert not ledger.gate("p", max_missing="100%").passed
    ledger.erase(subject="person-0", reason="Asked.", yes=True)
    assert [each.reason for each in ledger.decisions() if each.kind == "abandonment"] == [None] * 3
    assert faults(ledger) == []


def test_its_pending_items_and_its_reason_can_be_erased(ledger):
    cut_off(ledger, name="lost")
    ledger.abandon("lost", reason="person-0 withdrew.")
    receipt = ledger.erase(subject="person-0", reason="Asked.", yes=True)
    assert (receipt.open_runs, receipt.stranded_runs) == ([], [])
    ledger.export("run.zip", run="lost")
    for each in (ledger, Ledger("run.zip")):
        assert (each.decisions(run="lost")[0].reason, each.summary("lost").abandoned) == (None, True)
        assert each.verify().ok


def test_a_reason_that_no_erasure_could_reach_is_not_kept(ledger):
    cut_off(ledger, name="lost")
    ledger.erase(run="lost", reason="Asked.", yes=True)
    ledger.abandon("lost", reason="person-0 withdrew.")
    assert "was not kept" in ledger.decisions()[-1].reason


def test_a_reviewer_signs_it_and_the_run_stays_the_first_of_its_items(ledger):
    ada, rex = (Ledger(ledger.location, actor=name) for name in ("ada", "rex"))
    ledger.init()
    ada.add_person("ada", ada.personal_key("ada"), role="admin")
    ada.add_person("rex", ada.personal_key("rex"), role="reviewer")
    judge = engine_2.member("made-up", [90] * 9)
    rex.approve("round@1", rubric(), judge, min_mean=50)
    with suppress(InterruptedError):
        ledger.score(ITEMS, rubric(), judge, name="first", benchmark="round@1", on_progress=stop)
    with pytest.raises(RefusedError, match="roster"):
        ledger.abandon("first", reason=WHY)
    rex.abandon("first", reason=WHY)
    assert ledger.decisions()[-1].signed_by == ["rex"]
    ledger.score(ITEMS, rubric(), judge, name="second", benchmark="round@1")
    gate = ledger.gate("second", require_approved=True)
    assert (gate.passed, gate.approval.state, gate.approval.earlier_runs[0].abandoned) == (False, "repeated", True)
    assert faults(ledger) == []


@pytest.mark.parametrize(
    ("before", "problem"),
    [
        ("item.submitted", "item.submitted event comes after run run-1 was abandoned"),
        ("judge.requested", "judge.requested event comes after run run-1 was abandoned"),
        ("run.closed", "the run was already abandoned"),
        (None, "the run was already closed"),
    ],
)
def test_verify_finds_work_after_an_abandonment(ledger, before, problem):
    score(ledger, [80])
    forger = Forger(ledger.location)
    event = Draft("run.abandoned", {}, run=forger.run("run-1").seq, content=b'{"reason":"Forged."}')
    forger.insert(event, before=forger.find(before)[0] if before else None)
    forger.write()
    assert any(check == "sequence" and problem in message for check, message in faults(ledger))
