"""Damage below the level of rows: types, tables, indexes and the bytes of the file."""

import random
from pathlib import Path

import pytest

from tests.support.forger import connect
from tests.support.shell import cli
from tests.tamper import commands

BLAMED = {"events": "chain", "attachments": "attachments", "checkpoints": "signature"}
BLAMED |= dict.fromkeys(("tree", "items", "scores", "appeals"), "projections")
FEW = [*commands.VOUCHING[:2], ("runs",), ("rebuild",), ("contest", "first", "marked", "--reason", "A reason.")]


def columns(target, table):
    with connect(target.location) as connection:
        return [column[0] for column in connection.execute(f"SELECT * FROM {table}").description]


def checks(faults):
    return {check for check, _ in faults}


def without_types(table, names):
    """For SQLite: the same rows, in a table with no types, keys or indexes."""
    return (
        f"CREATE TABLE loose ({', '.join(names)}); INSERT INTO loose SELECT * FROM {table}; DROP TABLE {table};"
        f"ALTER TABLE loose RENAME TO {table};"
    )


def test_each_table_dropped(short, location):
    honest = commands.shown()
    for table, check in BLAMED.items():
        short.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
        assert short.faults() == {(check, None)}, table
        commands.refusing(honest)
        assert cli("rebuild", expect=None).code in (0, 4)
        short.sql(f"DROP TABLE IF EXISTS {table}; ALTER TABLE elsewhere RENAME TO {table}")
    short.sql("".join(f"DROP TABLE {table};" for table in (*BLAMED, "cosignatures", "head", "ledger_schema")))
    assert short.faults() == {("history", 0)}
    assert set(commands.survive([*commands.reading(), *commands.writing()[1:]]).values()) <= {0, 4}


@pytest.mark.parametrize("table", [name for name in BLAMED if name != "tree"])
def test_a_value_of_the_wrong_type_in_each_column_of_sqlite(short, table):
    values, names = ["'text'", "x'ff00'", "CAST(x'ff' AS TEXT)", "5.5", "9e999"], columns(short, table)
    for number, name in enumerate(names):
        if name in ("cited", "compressed"):  # Whatever they hold is true or false.
            continue
        for value in values[number % 3 :: 3]:
            short.restore()
            loosened = without_types(table, names) if number == 0 else ""  # A row id takes only integers.
            short.sql(f"{loosened} UPDATE {table} SET {name} = {value} WHERE rowid = (SELECT max(rowid) FROM {table})")
            assert checks(short.faults()) & {BLAMED[table], "chain"}, (name, value)
            commands.survive(FEW[:1])


def test_a_tree_of_wrong_types(long):
    for change in ("hash = 'text'", "hash = CAST(hash AS TEXT)", "level = 'eight'", "position = 0.5"):
        long.restore()
        long.sql(f"UPDATE tree SET {change} WHERE level = 8 AND position = 0")
        assert checks(long.faults()) == {"projections"}
        commands.survive(FEW[:1])
        cli("rebuild")
    long.sql(without_types("tree", columns(long, "tree")) + "INSERT INTO tree SELECT * FROM tree LIMIT 1")
    assert long.faults() == {("projections", None)}


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_each_column_changed_to_another_type_in_postgresql(short, location):
    for table in BLAMED:
        for name in columns(short, table):
            short.sql(
                f"ALTER TABLE {table} RENAME {name} TO kept; ALTER TABLE {table} ADD {name} text[] DEFAULT '{{a}}'"
            )
            if table != "tree":  # It has no rows.
                assert checks(short.faults()) == {BLAMED[table]}, (table, name)
            if BLAMED[table] == "projections":  # No command gets past a log table like that.
                commands.survive(FEW[:1])
            short.sql(f"ALTER TABLE {table} DROP {name}; ALTER TABLE {table} RENAME kept TO {name}")


def test_a_row_that_is_there_twice_or_has_no_seq(short, location):
    if short.is_postgres:
        short.sql("ALTER TABLE scores DROP CONSTRAINT scores_pkey; ALTER TABLE scores ALTER seq DROP NOT NULL")
    else:
        short.sql(without_types("scores", columns(short, "scores")))
    short.sql("INSERT INTO scores SELECT NULL, run, item, status, applied_cap, 100, true FROM scores")
    assert short.faults() == {("projections", None)}
    short.sql("DELETE FROM scores WHERE seq IS NULL; INSERT INTO scores SELECT * FROM scores")
    assert short.faults() == {("projections", short.honest.find("item.submitted")[0].seq)}


def test_a_log_table_without_its_key(short, location):
    names = columns(short, "events")
    short.sql("ALTER TABLE events DROP CONSTRAINT events_pkey" if short.is_postgres else without_types("events", names))
    assert short.faults() == {("chain", None)}


def test_text_where_bytes_belong(short):
    """What `UPDATE ... SET body = replace(body, ...)` leaves in SQLite. The same bytes are still the same event."""
    score = short.honest.find("score.finalized")[0].seq
    short.sql("UPDATE events SET body = CAST(body AS TEXT); UPDATE attachments SET content = CAST(content AS TEXT)")
    assert short.faults(expect=0) == set()
    short.sql("""UPDATE events SET body = replace(body, '"final":"54"', '"final":"94"')""")
    assert {("chain", score), ("recompute", score)} <= short.faults()


def craft(target, index, definition):
    """Makes a SQLite index hold what `definition` says, while the schema goes on describing the honest one."""
    with connect(target.location) as connection:
        (honest,) = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", [index]).fetchone()
        connection.executescript(f"DROP INDEX {index}; {definition(honest)}; PRAGMA writable_schema = ON")
        connection.execute("UPDATE sqlite_master SET sql = ? WHERE name = ?", [honest, index])
        connection.commit()


def hide(target, event):
    craft(
        target,
        "events_by_type" if event.item is None else "events_by_item",
        lambda sql: f"{sql} AND seq != {event.seq}",
    )


def test_each_event_left_out_of_a_crafted_index(short):
    honest = commands.shown()
    for event in short.honest.events:
        short.restore()
        hide(short, event)
        assert ("chain", None) in short.faults()
        assert len(short.result["faults"]) <= 6
        if event.type != "run.opened":
            refused = commands.refusing(honest)
            assert event.item is None or refused >= {"explain", "scores", "gate"}, event.type


def test_the_latest_run_left_out_of_a_crafted_index(full):
    """An earlier run would then be taken for the latest."""
    hide(full, full.honest.run("last"))
    for command in (("gate", "--min-mean", 10), ("scores",)):
        assert "an index leaves it out" in cli(*command, expect=4).err


def test_a_bit_flipped_anywhere_in_the_file(short):
    """Free space and SQLite's own bookkeeping are not signed. A flip there must change nothing that is shown."""
    honest, saved = commands.shown(), Path(short.location).read_bytes()
    chance, codes = random.Random(1), []
    # Shuffled first: where the random salts have a zero byte must not change which other bytes are chosen.
    used = [at for at in chance.sample(range(len(saved)), len(saved)) if saved[at]]
    for at in (*range(0, 100, 14), *used[:60]):
        flipped = bytearray(saved)
        flipped[at] ^= 1 << random.Random(at).randrange(8)
        Path(short.location).write_bytes(flipped)
        codes.append(cli("verify", expect=None).code)
        for command in commands.VOUCHING[: 4 if codes[-1] == 0 else 1]:
            ran = cli(*command, "--json", expect=None)
            assert ran.code in (2, 4, 5) or ran.out == honest[command].out, at
    assert codes.count(4) > 20
    assert set(codes) <= {0, 2, 4, 5}


def test_a_schema_that_is_no_longer_text(short):
    saved = Path(short.location).read_bytes()
    Path(short.location).write_bytes(saved.replace(b"CREATE TABLE tree", b"CREATE TABL\xc5 tree"))
    assert short.faults() == {("chain", None)}


def test_a_file_that_is_cut_short_or_overwritten(short):
    saved = Path(short.location).read_bytes()
    for content in (saved[: len(saved) // 2], saved[:4096] + bytes(len(saved) - 4096), b"", b"T" + saved[1:]):
        Path(short.location).write_bytes(content)
        assert set(commands.survive([("verify",), *FEW]).values()) == {4}
    Path("never-pinned.db").write_bytes(b"T" + saved[1:])
    assert "not a ledger or a bundle" in cli("verify", "never-pinned.db", expect=2).err
