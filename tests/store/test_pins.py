"""Pins: restores, copies, teammates, and a home that cannot take one."""

import os
import shutil
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.core.signature import Pin
from ledger.errors import DamagedError, StoppedError
from ledger.store.home import Home
from tests.store.people import Person, write
from tests.support.databases import back_up, contents, sql
from tests.support.samples import item, score
from tests.support.shell import cli


def history(*arguments):
    (fault,) = cli("verify", "--json", *arguments, expect=4).json["faults"]
    assert fault["check"] == "history"
    return fault["message"]


def fork(*arguments):
    return cli("fork", "--reason", "restored", "--json", *arguments).json


def test_a_restore_is_refused_until_it_is_forked_and_reported_until_it_is_accepted(ledger, location, tmp_path):
    score(ledger, [80, 70], name="kept")
    restore, kept, key = back_up(location), ledger.key().size, ledger.key().key
    score(ledger, [60], name="lost")
    Path("outside.txt").write_text(str(newest := ledger.checkpoint()), encoding="utf-8")
    restore()

    before = contents(location)
    assert "ledger fork" in history()
    for command in (["scores"], ["key", "rotate"], ["init"], ["rebuild"], ["trust", key]):
        assert "ledger fork" in cli(*command, expect=4).err
    write(expect=4)
    assert contents(location) == before

    forked = fork()
    assert (forked["seq"], forked["lost_size"]) == (kept, newest.size)
    score(ledger, [50, 40, 30], name="after")  # The log is now longer than the one that was lost.
    accept, lost = ("--accept-fork", forked["origin"]), f"lost events {kept} to {newest.size - 1}"
    assert lost in history()
    assert lost in history("--accept-fork", newest.origin)
    with Person(tmp_path / "auditor"):
        assert lost in history("--key", key, "--checkpoint", "outside.txt")
        cli("verify", "--key", key, "--checkpoint", "outside.txt", *accept)
    cli("trust", key, *accept)
    cli("verify")


def test_a_second_restore_needs_a_fork_of_its_own(ledger, location):
    ledger.init()
    restore, origins = back_up(location), []
    for _ in range(2):
        write()
        restore()
        write(expect=4)
        origins.append(fork()["origin"])
    assert origins[1] in history("--accept-fork", origins[0])
    cli("verify", "--accept-fork", origins[1])


def test_a_fork_repeats_the_erasures_that_the_restore_undid(ledger, location):
    score(ledger, [80, 70, 60], [item(0, subject="ann"), item(1, subject="bo"), item(2, subject="cy")], name="run")
    ledger.add_hold(subject="bo", reason="dispute")
    restore = back_up(location)
    ledger.release_hold(subject="bo", reason="settled")
    for subject in ("ann", "bo"):
        ledger.erase(subject=subject, reason="asked", yes=True)
    restore()

    forked = fork()
    assert (forked["erased_again"], forked["held"]) == (2, 0)
    assert sql(location, "SELECT subject FROM items ORDER BY seq") == [(None,), (None,), ("cy",)]
    assert ledger.verify(accept_forks=[forked["origin"]]).ok


def test_an_erasure_is_repeated_although_its_process_died_right_after_the_commit(ledger, monkeypatch):
    def die(*_):
        raise SystemExit

    score(ledger, [80])
    restore = back_up("ledger.db")
    with monkeypatch.context() as patch:
        patch.setattr(Home, "advance", die)
        with pytest.raises(SystemExit):
            ledger.erase(item="item-0", reason="asked", yes=True)
    assert ledger.verify().counts.erased == 1
    restore()
    assert fork()["erased_again"] == 1


def test_a_fork_does_not_bring_a_retired_key_back(ledger, location, tmp_path):
    old, private = ledger.init().key, ledger.export_key()
    restore = back_up(location)
    new = ledger.rotate_key().key
    restore()
    forked = fork()
    assert forked["rotated_again"]
    with Person(tmp_path / "leaver", key=private):
        write(expect=2)
        for key in (old, new):
            cli("verify", "--key", key, "--accept-fork", forked["origin"])
    assert not fork()["rotated_again"]


def test_a_writer_that_is_at_work_notices_a_restore(ledger, location):
    ledger.init()
    restore = back_up(location)
    with pytest.raises(DamagedError, match="once had"):
        score(ledger, [80], on_progress=lambda _: restore())
    assert len(contents(location)["events"]) == 1


def test_another_ledger_in_its_place_is_refused_until_it_is_trusted(ledger):
    origin = ledger.init().origin
    other = Ledger("other.db").init()
    Path("other.db").replace("ledger.db")
    assert origin in history()
    write(expect=4)
    cli("trust", other.key)
    write()


def test_a_copy_can_be_read_but_written_only_as_a_fork(ledger):
    score(ledger, [80])
    copy = ("--ledger", shutil.copy("ledger.db", "copy.db"))
    cli("verify", *copy)
    assert f"a copy of {ledger.location}" in write(*copy, expect=2).err
    cli("verify")
    assert fork(*copy)["lost_size"] is None
    for where in (copy, (), (), copy):
        write(*where)
    cli("verify")
    cli("verify", *copy)


def test_a_ledger_can_be_moved_or_copied_with_its_home(ledger, tmp_path):
    ledger.init()
    Path("ledger.db").rename("moved.db")
    write("--ledger", "moved.db")
    with Person(shutil.copytree(os.environ["LEDGER_HOME"], tmp_path / "other")):
        write("--ledger", shutil.copy("moved.db", "elsewhere.db"))
    cli("verify", "--ledger", "moved.db")


def test_a_second_name_for_a_database_is_trusted_once(url):
    key, alias = Ledger().init().key, ("--ledger", f"{url}?options=-csearch_path%3Dpublic")
    assert f"ledger trust {key}" in write(*alias, expect=2).err
    cli("trust", key, *alias)
    for where in (alias, (), alias):
        write(*where)
    cli("verify")


def test_teammates_share_a_ledger_through_a_rotation_and_a_restore(ledger, location, tmp_path):
    key = ledger.init().key
    with Person(tmp_path / "teammate", key=ledger.export_key()):
        score(Ledger(), [80], name="theirs")
    score(ledger, [70], name="ours")
    ledger.rotate_key()
    teammate, restore = Person(tmp_path / "teammate", key=ledger.export_key()), back_up(location)
    with teammate:
        write()
    restore()
    cli("verify")  # Only the teammate's home knows of what was lost.
    with teammate:
        write(expect=4)
    write()
    with teammate:
        assert "not those of the outside checkpoint" in history()
        origin = fork()["origin"]
    assert origin in history()
    write()
    cli("trust", key, "--accept-fork", origin)
    cli("verify")


def test_a_teammate_who_saw_what_a_fork_lost_must_accept_it_to_go_on(ledger, location, tmp_path):
    key = ledger.init().key
    teammate, restore = Person(tmp_path / "teammate", key=ledger.export_key()), back_up(location)
    with teammate:
        write()
    write()
    restore()
    origin = fork()["origin"]
    with teammate:
        assert f"--accept-fork {origin}" in (error := write(expect=4).err)
        assert "ledger trust" in error
        cli("trust", key, "--accept-fork", origin)
        write()
        cli("verify")


def test_a_pin_never_moves_back(ledger):
    old = (home := Home()).pin(ledger.init().origin)
    write()
    home.advance(ledger.location, old)
    assert home.pin(old.checkpoint.origin) == Pin(old.key, ledger.checkpoint())


def block(folder):
    """Even root cannot make a file in a folder that is a file."""
    shutil.rmtree(path := Path(os.environ["LEDGER_HOME"], folder), ignore_errors=True)
    path.touch()


@pytest.mark.parametrize("folder", ["locks", "origins", "locations", "places"])
def test_a_home_that_cannot_take_a_pin_is_found_out_before_the_commit(ledger, folder):
    score(ledger, [80])
    before = contents("ledger.db")
    block(folder)
    assert "cannot write to the home folder" in write(expect=2).err
    assert contents("ledger.db") == before
    cli("init", "--ledger", "new.db", expect=2)
    assert "no ledger" in cli("verify", "--ledger", "new.db", expect=2).err


def test_a_home_that_fails_during_a_run_stops_it_before_the_next_commit(ledger, caplog, monkeypatch):
    monkeypatch.setattr("ledger.writer.commit.ITEMS", 1)
    with pytest.raises(StoppedError, match="cannot write to the home folder"):
        score(
            ledger,
            [80] * 2,
            on_progress=lambda progress: progress.stage == "submitting" and progress.done == 2 and block("origins"),
        )
    assert "committed, but not pinned" in caplog.text
    assert (ledger.summary().scored, ledger.verify().counts.open_runs) == (1, 1)
    Path(os.environ["LEDGER_HOME"], "origins").unlink()
    assert score(ledger, [80] * 2).judge_calls == 1
    assert ledger.verify().counts.open_runs == 0


def test_a_writer_refuses_a_log_that_lost_its_own_commit_even_if_the_pin_went_back_too(ledger, tmp_path):
    score(ledger, [80])
    pins = ledger.connector.home.folder / "origins"
    with ledger.connector.writer() as writer:
        writer.read()
        shutil.copy("ledger.db", "before.db")
        shutil.copytree(pins, tmp_path / "pins")
        with writer.commit() as commit:
            commit.append(commit.end.index.as_event())
        shutil.copy("before.db", "ledger.db")
        shutil.copytree(tmp_path / "pins", pins, dirs_exist_ok=True)
        with pytest.raises(DamagedError, match="but it once had"), writer.commit() as commit:
            commit.append(commit.end.index.as_event())
