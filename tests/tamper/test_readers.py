"""Damage in an old block of a long log, which the checkpoint alone does not show. Readers and writers must find it."""

import pytest

from tests.support.forger import read_tables
from tests.support.shell import cli
from tests.tamper import commands

ALL = {"explain", "scores", "replay", "gate"}
DAMAGE = {
    "removed": "DELETE FROM events WHERE seq = {}",
    "given to another item": "UPDATE events SET item = 1 WHERE seq = {}",
}


@pytest.mark.parametrize(
    ("location", "damage"),
    [("sqlite", "changed"), ("sqlite", "removed"), ("postgresql", "given to another item")],
    indirect=["location"],
)
def test_each_event_that_a_score_rests_on(long, location, damage):
    honest, run, item = commands.shown(), long.honest.run("first"), long.honest.item("first", "marked")
    events = {event.type: event for event in long.honest.find(of=item) if event.type != "item.held"}.values()
    closed = long.honest.find("run.closed", of=run)[0]
    cited = (long.honest[item.data["rubric"]], long.honest[run.data["policy"]], run)
    for event in long.some([*cited, closed, *events][::-1]):
        if damage == "changed":
            long.edit(event.seq, b'"v":1', b'"v":2')  # Which must not pass for a version that is merely unknown.
        else:
            long.sql(DAMAGE[damage].format(event.seq))
        refused = commands.refusing(honest)
        assert refused >= ({"scores", "gate"} if event.seq >= run.seq else set()), event.type
        assert "explain" in refused or event is closed, event.type
        long.sql(f"DELETE FROM events WHERE seq = {event.seq}")
        long.sql("INSERT INTO events VALUES (?, ?, ?, ?, ?)", *long.story.tables["events"][event.seq])


@pytest.mark.parametrize("damage", ["changed", *DAMAGE])
def test_no_writer_signs_on_top_of_damage(long, location, damage):
    seq = long.honest.find("score.finalized")[3].seq  # In a block that none of the commands has other business with.
    long.edit(seq, b'"owner"', b'"other"') if damage == "changed" else long.sql(DAMAGE[damage].format(seq))
    before = read_tables(location)
    assert set(commands.survive([*commands.writing(), ("rebuild",)]).values()) == {4}
    cli(*commands.writing()[0], "--dry-run", expect=4)  # It must not approve a run that would be refused.
    assert read_tables(location) == before


def test_those_writers_work_on_an_honest_ledger(full):
    assert commands.survive(commands.writing()).items() >= {"score": 0, "replay": 3, "erase": 0, "fork": 0}.items()
    assert set(commands.survive(commands.reading()).values()) <= {0, 1}
    assert full.faults(expect=0) == set()
