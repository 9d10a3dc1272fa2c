"""An override must not vanish when its item is scored again."""

import os
import shutil
import zipfile

import pytest

from ledger import DamagedError, Ledger, RefusedError
from ledger.reading.overrides import EarlierOverrides
from tests.support.databases import back_up, contents, drop_guards, sql
from tests.support.forger import Forger
from tests.support.samples import item, panel, rubric, score
from tests.support.shell import cli, start
from tests.web.viewing import viewing

NEXT = rubric(version="2")


@pytest.fixture
def fraud(ledger):
    score(ledger, [100, 100, 100], [item(n, subject=f"person-{n}") for n in range(3)], name="first")
    ledger.override("first", "item-1", score=0, reason="It is copied.")
    return ledger


def failing(ledger, run, **conditions):
    return [(c.condition, c.run, c.names) for c in ledger.gate(run, min_mean=60, **conditions).checks if not c.passed]


def report(ledger, path="bundle.zip", **selection):
    ledger.export(path, **selection)
    with zipfile.ZipFile(path) as bundle:
        return bundle.read("data/report.html").decode()


def anew(ledger, **options):
    return score(ledger, [100] * 3, [item(n, subject=f"person-{n}") for n in range(3)], name="second", **options)


@pytest.mark.parametrize(
    "again",
    [
        lambda ledger: ledger.rescore("first", NEXT, name="second"),
        lambda ledger: anew(ledger, using=NEXT),
        lambda ledger: anew(ledger, using=rubric(id="renamed")),
        lambda ledger: anew(ledger, reuse="first"),
        lambda ledger: ledger.rescore(ledger.rescore("first", NEXT).run, rubric(version="3"), name="second"),
    ],
    ids=["re-score", "same file", "other rubric id", "reuse", "re-score of a re-score"],
)
def test_every_view_shows_it_and_the_gate_fails(fraud, again):
    assert again(fraud).overrides_left_behind == ["item-1"]
    assert failing(fraud, "second") == [("overrides", "second", ["item-1"])]
    assert fraud.runs()[-1].overrides_left_behind == ["item-1"]
    earlier = [record.override_left_behind for record in fraud.scores("second")]
    assert [each and (each.run, each.final) for each in earlier] == [None, ("first", 0), None]
    assert "An override to 0 in run first was left behind." in fraud.explain("second", "item-1").verdict
    for command in (["runs"], ["scores", "second"], ["sample", "second", "--n", 3, "--seed", "s"]):
        assert "LEFT BEHIND" in cli(*command).out
    compared = " ".join(cli("diff", "first", "second").out.split())
    assert "has left 1 override behind (item-1)" in compared
    assert "the engine's scores, even for 1 overridden item" in compared

    page = report(fraud, run="second")
    assert "left behind" in page
    assert "No score in this bundle was contested or overridden" not in page
    bundle = Ledger("bundle.zip")
    assert bundle.verify().ok
    assert failing(bundle, "second") == [("overrides", "second", ["item-1"])]


def test_the_viewer_shows_it(fraud):
    second = fraud.rescore("first", NEXT, name="second")
    seq = fraud.explain("second", "item-1").seq
    with viewing(fraud) as client:
        for path in ("/runs", f"/runs/{second.seq}", f"/runs/{second.seq}/scores", f"/scores/{seq}"):
            assert "left behind" in client.get(path).text, path


def test_it_follows_the_text_when_rows_without_ids_move(ledger):
    rows = [{"prompt": "Why?", "response": text} for text in ("One.", "Two.")]
    checks = {"id": "short", "criteria": [{"id": "a", "description": "Short.", "check": {"kind": "length", "max": 9}}]}
    ledger.score(rows, checks, name="first")
    ledger.override("first", "1", score=0, reason="It is copied.")
    assert ledger.score(rows[::-1], checks, name="second").overrides_left_behind == ["2"]
    assert failing(ledger, "second") == [("overrides", "second", ["2"])]


def test_white_space_or_the_spelling_of_a_subject_does_not_lose_it(fraud):
    respelled = item(1, subject="Person-1", response=item(1)["response"].replace(" ", "  ") + " ")
    assert score(fraud, [100], [respelled]).overrides_left_behind == ["item-1"]


def test_a_drop_under_one_rubric_does_not_speak_for_another(fraud):
    anew(fraud, using=rubric(id="tone"))
    fraud.drop_overrides("second", reason="It says nothing of tone.")
    assert failing(fraud, "second") == []
    assert fraud.rescore("first", NEXT).overrides_left_behind == ["item-1"]


@pytest.mark.parametrize("selection", [{"run": "first"}, {"run": "second"}, {"subject": "person-1"}])
def test_an_erasure_that_would_hide_it_waits(fraud, selection):
    anew(fraud, using=NEXT)
    with pytest.raises(RefusedError, match="overrides carry second"):
        fraud.erase(**selection, reason="Asked.", yes=True)
    fraud.set_retention(expiry_days=0, reason="At once.")
    assert fraud.erase(expired=True, reason="Due.").held == 2
    fraud.drop_overrides("second", reason="ANN was cleared.")
    fraud.erase(**selection, reason="Asked.", yes=True)
    assert "ANN was cleared." not in repr(contents("ledger.db"))
    assert fraud.verify().ok


def test_an_erasure_waits_for_a_panel_that_left_it_behind(fraud):
    items = [item(1, subject="person-1")]
    assert fraud.score(items, NEXT, panel([[100]] * 3, items), name="second").overrides_left_behind == ["item-1"]
    with pytest.raises(RefusedError, match="overrides carry second"):
        fraud.erase(run="second", reason="Asked.", yes=True)


def test_an_erasure_waits_for_a_reuse_that_left_it_behind(fraud):
    anew(fraud, using=rubric(id="tone"))
    fraud.drop_overrides("second", reason="It says nothing of tone.")
    third = score(fraud, [100], [item(1, subject="person-1")], using=NEXT, reuse="second", name="third")
    assert third.overrides_left_behind == ["item-1"]
    with pytest.raises(RefusedError, match="overrides carry third"):
        fraud.erase(run="second", reason="Asked.", yes=True)


def test_another_response_leaves_nothing_behind(fraud):
    score(fraud, [100], [item(1, subject="person-1", response="Rewritten.")], name="rewritten")
    assert failing(fraud, "rewritten") == failing(fraud, "first") == []


def test_carrying_it_over_repeats_the_persons_score(fraud):
    fraud.rescore("first", NEXT, name="second")
    cli("overrides", "carry", "second", "--reason", "It is still copied.")
    assert [record.effective_final for record in fraud.scores("second")] == [100, 0, 100]
    assert failing(fraud, "second") == []
    assert not fraud.gate("second", min_mean=70).passed
    assert fraud.verify().ok
    with pytest.raises(RefusedError, match="no override behind"):
        fraud.carry_overrides("second", reason="Again.")

    fraud.override("first", "item-1", score=10, reason="On reflection.")
    assert failing(fraud, "second") == [("overrides", "second", ["item-1"])]


def test_dropping_it_is_on_the_record_and_holds_for_later_runs(fraud):
    fraud.rescore("first", NEXT, name="sibling")
    fraud.rescore("first", rubric(version="3"), name="second")
    cli("overrides", "drop", "second", "item-1", "--reason", "It was a quotation.", "--actor", "chair")
    fraud.rescore("second", rubric(version="4"), name="third")
    assert failing(fraud, "second") == failing(fraud, "third") == []
    assert failing(fraud, "sibling") == [("overrides", "sibling", ["item-1"])]
    assert "chair dropped that override" in " ".join(fraud.explain("third", "item-1").because)
    for number, selection in enumerate(({}, {"run": "third"}, {"subject": "person-1"})):
        assert "It was a quotation." in report(fraud, f"{number}.zip", **selection)
        assert Ledger(f"{number}.zip").verify().ok

    fraud.erase(subject="person-1", reason="Asked.", yes=True)
    assert "It was a quotation." not in repr(contents("ledger.db"))
    assert fraud.verify().ok


def test_an_erasure_does_not_settle_it(fraud):
    fraud.erase(subject="person-1", reason="Asked.", yes=True)
    (label,) = fraud.rescore("first", NEXT, name="second").overrides_left_behind
    assert failing(fraud, "second") == [("overrides", "second", [label])]
    with pytest.raises(RefusedError, match="is erased"):
        fraud.carry_overrides("second", reason="Still.")
    fraud.drop_overrides("second", reason="Nobody can check it now.")
    assert "Nobody can check it now." not in repr(contents("ledger.db"))
    assert failing(fraud, "second") == []
    assert Ledger(fraud.export("bundle.zip", run="second").file).verify().ok


def test_a_backup_still_has_it_after_this_process_has_read_the_item_as_erased(fraud, tmp_path):
    anew(fraud)
    shutil.copy(tmp_path / "ledger.db", tmp_path / "backup.db")
    fraud.drop_overrides("second", reason="It was a mistake.")
    fraud.erase(subject="person-1", reason="On request.")
    assert fraud.summary("second").overrides_left_behind == []
    assert Ledger(tmp_path / "backup.db", home=tmp_path / "other").summary("second").overrides_left_behind == ["item-1"]


def test_a_backup_still_has_it_after_an_erasure_overtook_a_read(fraud, tmp_path):
    restore = back_up("ledger.db")
    shutil.copytree(os.environ["LEDGER_HOME"], tmp_path / "saved-home")
    with fraud.connector.log() as log:
        erasure = start("erase", "--subject", "person-1", "--reason", "On request.", "--yes")
        erasure.communicate()
        assert erasure.returncode == 0
        EarlierOverrides(log, log.size)
    restore()
    backup = Ledger("ledger.db", home=tmp_path / "saved-home")
    assert anew(backup).overrides_left_behind == ["item-1"]
    assert failing(backup, "second") == [("overrides", "second", ["item-1"])]


def test_reading_a_forged_copy_under_another_key_does_not_hide_it(fraud, tmp_path):
    shutil.copy(tmp_path / "ledger.db", tmp_path / "copy.db")
    score(Ledger("other.db", home=tmp_path / "other"), [100])
    forger = Forger("copy.db", home=tmp_path / "other")
    forger.events[0].data["key"] = next(iter(forger.keys))
    forger.item("first", "item-1").rewrite(response="Another text.")
    (override,) = forger.find("score.overridden")
    (stored,) = sql("copy.db", "SELECT seq, type, run, item, body FROM events WHERE type = 'score.overridden'")
    override.row = lambda prev: tuple(stored)  # It keeps its bytes, and so its hash.
    forger.write()
    assert Ledger("copy.db", home=tmp_path / "reader").runs()[0].overridden == 1

    assert anew(fraud).overrides_left_behind == ["item-1"]
    assert failing(fraud, "second") == [("overrides", "second", ["item-1"])]


def test_a_baseline_must_settle_its_overrides_too(fraud):
    fraud.rescore("first", NEXT, name="baseline")
    score(fraud, [100] * 3, [item(n, response="New.") for n in range(3)], using=NEXT, name="new")
    assert failing(fraud, "new", baseline="baseline") == [("overrides", "baseline", ["item-1"])]


def test_no_edit_hides_it_from_the_gate(fraud):
    score(fraud, [90] * 60, name="filler")
    fraud.rescore("first", NEXT, name="second")
    score(fraud, [80] * 60, name="more")
    drop_guards("ledger.db")
    sql("ledger.db", "DELETE FROM appeals")
    assert failing(fraud, "second") == [("overrides", "second", ["item-1"])]
    sql("ledger.db", "DELETE FROM events WHERE type = 'score.overridden'")
    with pytest.raises(DamagedError):
        fraud.gate("second", min_mean=60)
