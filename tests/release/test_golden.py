"""What an earlier release stored still opens, verifies and replays."""

import json
import shutil

import pytest

from ledger import Ledger
from ledger.core.events.codec import EVENT_TYPES
from tests.release.golden import FOLDER, open_run

RELEASED = sorted(int(folder.name.removeprefix("format-")) for folder in FOLDER.glob("format-*"))


def opened(version, name):
    """A copy, since a later release may have to migrate it."""
    folder = FOLDER / f"format-{version}"
    return Ledger(shutil.copy(folder / name, "."), keys=[str(folder / "key.txt")])


def forks(version):
    """Those that reset the roster, and so must be accepted."""
    return [path.read_text().strip() for path in (FOLDER / f"format-{version}").glob("forks.txt")]


@pytest.mark.parametrize("name", ["ledger.sqlite", "bundle.zip"])
@pytest.mark.parametrize("version", RELEASED)
def test_it_verifies_replays_and_gives_its_scores(version, name):
    ledger, finals = opened(version, name), json.loads((FOLDER / f"format-{version}" / "finals.json").read_text())
    result = ledger.verify(accept_forks=forks(version))
    assert (result.faults, result.unverified, result.ok) == ([], [], True)
    assert [run.run for run in ledger.runs()] == list(finals)
    for run, items in finals.items():
        assert {item: ledger.explain(run, item).final for item in items} == items
        replay = ledger.replay(run)
        pending = ledger.summary(run).pending
        assert (replay.replayed, replay.mismatches) == (len(items) - pending, 0)


@pytest.mark.parametrize("name", ["ledger.sqlite", "bundle.zip"])
def test_together_they_hold_every_version_of_every_event(name):
    events = [json.loads(body) for version in RELEASED for body in opened(version, name).events()]
    assert {(event["type"], event["v"]) for event in events} == set(EVENT_TYPES)


@pytest.mark.parametrize("name", ["ledger.sqlite", "bundle.zip", "run.zip"])
def test_a_passkeys_override_and_a_queues_calibration_stand(name):
    ledger = opened(2, name)
    assert ledger.verify(accept_forks=forks(2)).ok
    assert [(each.effective_final, each.override.signed_by) for each in ledger.scores("round") if each.override] == [
        (95, ["rex"])
    ]
    assert (ledger.calibration("round").passed, ledger.calibration("round").bias) == (True, -2)


def test_a_subjects_bundle_has_its_confirmed_refusal_and_its_cosignature():
    ledger = opened(2, "subject.zip")
    result = ledger.verify(accept_forks=forks(2))
    assert (result.ok, len(result.cosignatures)) == (True, 1)
    decisions = [(each.kind, each.state) for each in ledger.decisions()]
    assert decisions == [("appeal", "counts"), ("override", "lapsed"), ("refusal", "counts")]


@pytest.mark.parametrize("how", ["by its own command", "by its name"])
def test_an_open_run_resumes_with_no_request_paid_twice(how, monkeypatch):
    monkeypatch.setenv("LEDGER_SIGNING_KEY", (open_run.FOLDER / "signing-key.txt").read_text().strip())
    ledger, asked = Ledger(shutil.copy(open_run.FOLDER / "ledger.sqlite", ".")), []
    assert (ledger.verify().ok, ledger.verify().counts.open_runs) == (True, 1)
    assert [ledger.explain("run-1", item).status for item in ("item-0", "item-4")] == ["scored", "pending"]

    judge = open_run.judge(asked, answers=5)
    if how == "by its name":
        scored = ledger.resume("run-1", judge)
    else:
        scored = ledger.score(open_run.ITEMS, open_run.RUBRIC, judge)
    assert (scored.run, scored.scored, scored.mean, len(asked)) == ("run-1", 5, 80, 3)
    assert {record.engine for record in ledger.scores("run-1")} == {"1"}
    assert (ledger.replay("run-1").replayed, ledger.replay("run-1").mismatches) == (5, 0)
    assert (ledger.verify().ok, ledger.verify().counts.open_runs) == (True, 0)
