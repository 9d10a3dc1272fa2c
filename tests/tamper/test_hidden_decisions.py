"""No command presents a hidden decision as absent, however far back in the log it lies."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from ledger import Ledger
from ledger.core.events.codec import EVENT_TYPES
from ledger.core.index import INDEXED_TYPES, INTERVAL
from tests.quality.making import anchors, live
from tests.support.databases import drop_guards, sql
from tests.support.forger import Draft, Forger
from tests.support.passkey import SoftPasskey
from tests.support.samples import item, rubric, score
from tests.support.shell import cli
from tests.tamper.test_database import craft
from tests.web.viewing import viewing

ON_THE_ITEM = [
    ("explain", "old", "item-0"),
    ("scores", "old"),
    ("gate", "old", "--min-mean", 1),
    ("stats", "old"),
    ("sample", "old", "--n", 20, "--seed", "x"),
    ("decisions",),
    ("runs",),
]
READING = [
    *ON_THE_ITEM,
    *(("explain", "old", f"item-{number}") for number in (1, 2, 3, 4)),
    ("explain", "again", "item-0"),
    ("scores", "again"),
    ("gate", "again", "--min-mean", 1),
    ("gate", "stopped", "--min-mean", 1),
    ("diff", "old", "again"),
    ("health",),
    ("hold", "list"),
    ("retention", "show"),
    ("people", "list"),
]


def pad(ledger, name, items=130):
    """Adds more events than lie between two `index.committed` events."""
    score(ledger, [70] * items, [item(f"{name}-{number}") for number in range(items)], name=name)


def override_long_ago(ledger):
    """item-0 has 85, and stands at 0. The override shares its block with no event that a command reads for it."""
    score(ledger, [85, 60, 75, 90, 50, *range(10, 80, 10)], name="old")
    pad(ledger, "before")
    seq = ledger.override("old", "item-0", score=0, reason="It was copied.").override.seq
    pad(ledger, "after", 200)
    return seq


def as_release_1_wrote_it(location):
    forger = Forger(location)
    forger.remove(*forger.find("index.committed"))
    forger.write()
    shutil.rmtree(Ledger().connector.home.folder / "origins")
    return forger.find("score.overridden")[0].seq


@pytest.mark.parametrize("with_digests", [True, False])
def test_an_old_override_deleted_with_its_row_in_appeals(location, ledger, with_digests):
    seq = override_long_ago(ledger)
    if not with_digests:
        seq = as_release_1_wrote_it(location)
    assert cli("explain", "old", "item-0", "--json").json["effective_final"] == 0
    assert ledger.summary("old").overridden == 1
    submitted, run = ledger.explain("old", "item-0").seq, ledger.summary("old").seq

    drop_guards(location)
    for table in ("events", "appeals", "attachments"):
        sql(location, f"DELETE FROM {table} WHERE seq = {seq}")
    for command in ON_THE_ITEM:
        assert cli(*command, expect=4).out == ""
    with viewing(ledger) as client:
        for path in ("/runs", f"/runs/{run}", f"/runs/{run}/scores", f"/scores/{submitted}", f"/runs/{run}/stats"):
            assert client.get(f"/api{path}").json()["problem"]["fault"], path


def one_of_each_decision(ledger):
    override_long_ago(ledger)
    ledger.rescore("old", rubric(version="2"), name="again")
    ledger.drop_overrides("again", reason="The new rubric covers it.")
    ledger.calibrate("old", anchors=anchors([10, 90, 20, 80, 30, 70, 40, 60, 50, 55, 45, 65]))
    ledger.contest("old", "item-1", reason="Too low.")
    ledger.refuse("old", "item-1", reason="It is not.")
    ledger.release_hold(ledger.add_hold(run="old", item="item-2", reason="A dispute.").hold, reason="It is over.")
    ledger.erase(run="old", item="item-3", reason="Asked for.", yes=True)
    ledger.set_retention(least_days=30, reason="Our policy.")
    for name, role in (("tester", "admin"), ("rex", "reviewer")):
        ledger.add_person(name, ledger.personal_key(name), role=role)
    ledger.require_reviewers(2)
    ledger.override("old", "item-4", score=99, reason="Read again.")
    Ledger(actor="rex").confirm("old", "item-4")
    ledger.remove_person("rex")
    ledger.add_person("ray", (passkey := SoftPasskey()).text, role="rater")
    passkey.rate(ledger, "ray", ledger.rating_queue("old", n=12).seq, ledger.explain("old", "item-0").seq, 5)
    live(ledger, [80, RuntimeError("down")], name="stopped", retries=0)
    ledger.abandon("stopped", reason="The judge was retired.")
    pad(ledger, "last", 200)


def test_each_decision_left_out_of_the_indexes(ledger):
    """Each command says exactly what it said before, or refuses. At least one refuses."""
    one_of_each_decision(ledger)
    honest = {command: cli(*command, "--json", expect=None) for command in READING}
    shutil.copy("ledger.db", "honest.db")
    kinds = {model.type for model in EVENT_TYPES.values() if model.needs} | {
        "score.contested",
        "item.held",
        "item.erased",
    }
    decisions = {event.type: event for event in Forger("ledger.db").find(*kinds)}
    assert len(decisions) == 17
    for event in decisions.values():
        shutil.copy("honest.db", "ledger.db")
        for index in ("events_by_type", "events_by_item", "events_by_later_type"):
            craft(SimpleNamespace(location="ledger.db"), index, lambda sql, seq=event.seq: f"{sql} AND seq != {seq}")
        sql("ledger.db", f"DELETE FROM appeals WHERE seq = {event.seq}")
        refused = 0
        for command, before in honest.items():
            ran = cli(*command, "--json", expect=None)
            refused += ran.code == 4
            assert ran.code == 4 or (ran.code, ran.out) == (before.code, before.out), (event.type, command)
        assert refused, event.type


def test_a_decision_that_only_the_index_of_items_hides(ledger):
    seq = override_long_ago(ledger)
    craft(SimpleNamespace(location="ledger.db"), "events_by_item", lambda sql: f"{sql} AND seq != {seq}")
    for command in ON_THE_ITEM:
        assert f"at event {seq}: an index leaves this event out" in cli(*command, expect=4).err


def test_hiding_the_digests_changes_no_answer(ledger):
    override_long_ago(ledger)
    honest = [cli(*command, "--json").out for command in ON_THE_ITEM]
    craft(SimpleNamespace(location="ledger.db"), "events_by_type", lambda sql: f"{sql} AND type != 'index.committed'")
    assert [cli(*command, "--json").out for command in ON_THE_ITEM] == honest


def test_digests_in_which_the_keys_holder_left_a_decision_out_fail_verification(ledger):
    ledger.init()
    Path("early.txt").write_text(str(ledger.checkpoint()))
    override_long_ago(ledger)
    forger = Forger("ledger.db")
    false = forger.find("index.committed")[-1]
    false.data["types"] = [entry for entry in false.data["types"] if entry["of"] != "score.overridden"]
    forger.write(true_index=False)
    shutil.rmtree(ledger.connector.home.folder / "origins")
    for since in ((), ("--since", "early.txt")):
        faults = cli("verify", *since, "--json", expect=4).json["faults"]
        assert [(fault["check"], fault["seq"]) for fault in faults] == [("sequence", false.seq)]


@pytest.mark.parametrize(("size", "added"), [(INTERVAL - 1, 0), (INTERVAL, 1)])
def test_init_adds_the_digests_exactly_when_a_commit_would(ledger, size, added):
    ledger.init()
    forger = Forger("ledger.db")
    forger.insert(*(Draft("something.new", {}) for _ in range(size - 1)))
    forger.write()
    assert ledger.init().size == size + added


def test_init_gives_an_older_ledger_its_digests_and_a_writer_keeps_them_near_the_end(ledger):
    override_long_ago(ledger)
    as_release_1_wrote_it("ledger.db")
    size = ledger.checkpoint().size
    assert [ledger.init().size for _ in range(2)] == [size + 1] * 2
    pad(ledger, "more", 20)
    pad(ledger, "most")
    assert ledger.checkpoint().size - Forger("ledger.db").find("index.committed")[-1].seq <= INTERVAL
    ledger.export("all.zip")
    assert ledger.verify().ok


def test_every_type_that_belongs_to_no_item_is_indexed():
    outside_items = {model.type for model in EVENT_TYPES.values() if model.belongs_to != "item"}
    decisions = {model.type for model in EVENT_TYPES.values() if model.needs}
    assert (outside_items | decisions) - INDEXED_TYPES == {"index.committed"}


def test_a_rotation_that_ends_the_log_cannot_be_hidden(ledger):
    """Its checkpoint has the retired key's signature too, so without the event that key would seem to be in use."""
    score(ledger, [80])
    size = ledger.rotate_key().size
    craft(SimpleNamespace(location="ledger.db"), "events_by_type", lambda sql: f"{sql} AND type != 'key.rotated'")
    for command in (("key", "show"), ("retention", "set", "--least-days", 1, "--reason", "Our policy.")):
        assert "an index leaves out a key rotation" in cli(*command, expect=4).err
    assert sql("ledger.db", "SELECT count(*) FROM events") == [(size,)]


def test_verify_finds_a_decision_that_only_the_index_of_later_events_hides(ledger):
    score(ledger, [80], name="run")
    seq = ledger.override("run", "item-0", score=0, reason="It was copied.").override.seq
    craft(SimpleNamespace(location="ledger.db"), "events_by_later_type", lambda sql: f"{sql} AND seq != {seq}")
    cli("scores", "run", expect=4)
    assert [fault["check"] for fault in cli("verify", "--json", expect=4).json["faults"]] == ["chain"]
