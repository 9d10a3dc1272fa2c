"""What the store promises on both databases."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from sqlalchemy import TableClause, inspect
from sqlalchemy.exc import DBAPIError

from ledger import Ledger
from ledger.core.events.attachments import Reason
from ledger.core.events.governance import RetentionSet
from ledger.errors import InputError, RefusedError, StorageError, UnverifiableError
from ledger.reading.runs import RunItems, item_named, run_named
from ledger.store import tables
from ledger.store.address import Address
from ledger.store.database import Database
from ledger.store.schema import table_names
from ledger_scoring.common.limits import ITEM_BYTES
from tests.durability.processes import together
from tests.support.databases import contents, is_postgres, sql
from tests.support.samples import item, recorded, reply, rubric, score
from tests.support.shell import cli

ROW = "events (seq, type, body) SELECT seq, 'other', body FROM events WHERE seq = 3"


def test_the_database_refuses_to_change_or_remove_an_event(ledger, location):
    score(ledger, [80, 60])
    before = contents(location)
    statements = [
        "UPDATE events SET type = 'other' WHERE seq = 3",
        "DELETE FROM events WHERE seq = 3",
        "DELETE FROM events",
        f"INSERT INTO {ROW} ON CONFLICT (seq) DO UPDATE SET type = 'other'",
    ]
    if is_postgres(location):
        statements += ["TRUNCATE events", "TRUNCATE scores, events CASCADE"]
    else:
        statements += [f"INSERT OR REPLACE INTO {ROW}", "UPDATE OR REPLACE events SET seq = 3 WHERE seq = 4"]
    for statement in statements:
        with pytest.raises(DBAPIError, match="events are append-only"):
            sql(location, statement)
    assert contents(location) == before


def test_a_commit_that_fails_at_any_statement_leaves_nothing(ledger, location, monkeypatch):
    """An erasure's commit inserts, updates and deletes."""
    score(ledger, [80, 60], name="run")
    before, execute, insert, failed = contents(location), Database.execute, Database.insert, []
    send_together = Database._send_together

    for spared in count():
        writes = count()

        def fail_in_turn(verb, spared=spared, writes=writes):
            if next(writes) == spared:
                failed.append(verb)
                raise StorageError("made-up failure")

        def executing(database, statement, parameters=None, fail=fail_in_turn):
            if (verb := str(statement).split()[0]) in ("UPDATE", "DELETE", "COMMIT"):
                fail(verb)
            return execute(database, statement, parameters)

        def inserting(database, table, rows, fail=fail_in_turn):
            fail("INSERT")
            insert(database, table, rows)

        def sending(database, *statements, fail=fail_in_turn):
            if statements[-1] == "COMMIT":
                send_together(database, *statements[:-1])
                fail("COMMIT")
                return send_together(database, "COMMIT")
            return send_together(database, *statements)

        with monkeypatch.context() as patch:
            patch.setattr(Database, "_send_together", sending)
            patch.setattr(Database, "execute", executing)
            patch.setattr(Database, "insert", inserting)
            with pytest.raises(StorageError, match="made-up"):
                ledger.erase(item="item-0", reason="asked", yes=True)
        assert contents(location) == before
        if failed[-1] == "COMMIT":
            break
    assert set(failed) == {"INSERT", "UPDATE", "DELETE", "COMMIT"}
    ledger.erase(item="item-0", reason="asked", yes=True)
    assert (verified := ledger.verify()).ok
    assert verified.counts.erased == 1


def test_a_writer_goes_on_after_a_commit_that_it_gave_up(ledger, location):
    ledger.init()
    ledger.set_retention(least_days=1, reason="first")
    with ledger.connector.writer() as writer:
        for days in (2, 3, 4):
            with suppress(RefusedError), writer.commit() as commit:
                commit.append(RetentionSet(least_days=days, expiry_days=None), Reason(reason="next"))
                if days == 3:
                    raise RefusedError("made-up refusal")
    assert (verified := ledger.verify()).ok
    assert (verified.events, ledger.retention().least_days) == (4, 4)


@pytest.mark.parametrize("odd", ["\x00", "\ud800", "\udfff\ud800", "'%s\\:x?\U0001f600"], ids=ascii)
def test_any_text_comes_back_as_it_went_in(ledger, location, odd):
    text = f"a{odd}b"
    fields = dict.fromkeys(("id", "prompt", "response", "prompt_id", "subject", "remark"), text)
    twin = item(1, id="a?b", subject="a?b")  # Where a projection cannot hold a character, it has a question mark.
    failed = item(2, generation_error=text)
    score(ledger, [reply(80, quotes=[text], reason=text), 60, 0], [fields, twin, failed], name="run")
    ledger.override("run", text, score=91, reason=text)
    hold = ledger.add_hold(subject=text, reason=text)

    assert [(each.item, each.effective_final) for each in ledger.scores()] == [
        (text, 91),
        ("a?b", 60),
        ("item-2", None),
    ]
    with ledger.connector.log() as log:
        stored = item_named(log, run_named(log, "run"), text).text
    assert (stored.prompt, stored.response, stored.prompt_id, stored.subject) == (text,) * 4
    assert (stored.metadata, hold.reason) == ({"remark": text}, text)
    before = contents(location)
    ledger.rebuild()
    assert contents(location) == before
    assert ledger.verify().ok

    ledger.release_hold(subject=text, reason=text)
    assert len(ledger.erase(subject=text, reason=text, yes=True).items) == 1
    assert ledger.explain("run", "a?b").final == 60
    assert ledger.verify().ok


def test_ids_too_long_for_an_index_are_told_apart(ledger, location):
    noise = "".join(map(chr, random.Random(1).choices(range(0x20000, 0x2A000), k=900)))
    score(ledger, [80, 60], [item(n, id=f"{noise}{n}", subject=f"{noise}{n}") for n in (0, 1)], name="run")
    assert [ledger.explain("run", f"{noise}{n}").final for n in (0, 1)] == [80, 60]
    assert ledger.verify().ok


def test_the_largest_texts_are_kept_whole(ledger, location):
    size = ITEM_BYTES - 1000
    texts = [random.Random(1).randbytes(size // 2).hex(), "x" + "\x01" * size]  # JSON takes 6 bytes for each of these.
    score(ledger, [80, 60], [item(n, response=text) for n, text in enumerate(texts)], name="run")
    with ledger.connector.log() as log:
        assert [dossier.text.response for dossier in RunItems(log, run_named(log, "run"))] == texts


def test_an_attachment_is_either_refused_or_can_be_read_again(ledger, location, monkeypatch):
    for module in ("ledger.store.stored_log", "ledger.writer.commit"):
        monkeypatch.setattr(f"{module}.ATTACHMENT_BYTES", 40_000)
    ledger.init()
    noise, data = random.Random(1).randbytes(40_001), RetentionSet(least_days=1, expiry_days=None)
    with ledger.connector.writer() as writer:
        with pytest.raises(RefusedError, match="40,001 bytes"), writer.commit() as commit:
            commit.append(data, noise)
        with writer.commit() as commit:
            event = commit.append(data, noise[1:])  # Compression would make it longer.
        assert (event.seq, writer.read().attachment(event).content) == (1, noise[1:])


def test_the_tables_that_queries_name_are_those_of_the_migration(ledger, location):
    ledger.init()
    named = [table for table in vars(tables).values() if isinstance(table, TableClause)]
    with Database(Address.parse(location)) as database:
        assert table_names(database) == {table.name for table in named}
        for table in named:
            made = inspect(database.connection).get_columns(table.name)
            assert [(each["name"], each["type"].python_type) for each in made] == [
                (column.name, column.type.python_type) for column in table.c
            ]
        assert database.rows(tables.schema.select()) == [(tables.REVISIONS[-1],)]


def _first_write(barrier, number):
    barrier.wait()
    judge = recorded([item(number)], [reply(80)], f"replies-{number}.jsonl")
    Ledger().score([item(number)], rubric(), judge)
    return Ledger().key()


def test_processes_that_create_one_ledger_at_once_share_it(ledger, location):
    found = together(_first_write, range(4))
    assert len({(each.origin, each.key) for each in found}) == 1
    assert [run.run for run in ledger.runs()] == ["run-1", "run-2", "run-3", "run-4"]
    assert ledger.verify().ok


def test_threads_can_create_ledgers_at_once():
    ledgers = [Ledger(f"{number}.db") for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert len({status.origin for status in pool.map(Ledger.init, ledgers)}) == 8
    assert all(ledger.verify().ok for ledger in ledgers)


@pytest.mark.parametrize("names", [["orders"], ["events"], ["events", "checkpoints"]], ids="+".join)
def test_a_database_that_holds_something_else_is_left_alone(ledger, location, names):
    for name in names:
        sql(location, f"CREATE TABLE {name} (id integer)")
    for command in ("init", "verify", "rebuild"):
        assert "other tables" in cli(command, expect=2).err
    with pytest.raises(InputError, match="other tables"):
        score(ledger, [80])
    with Database(Address.parse(location)) as database:
        assert table_names(database) == set(names)


def test_tables_of_a_later_release_are_not_written_to(ledger, location):
    ledger.init()
    sql(location, "UPDATE ledger_schema SET version_num = 'format_99'")
    with pytest.raises(UnverifiableError, match="format_99"):
        score(ledger, [80])
    cli("verify", expect=5)


def test_a_rebuild_mends_every_projection_and_needs_no_private_key(ledger, location, tmp_path):
    score(ledger, [80] * 80, name="run")
    ledger.override("run", "item-1", score=10, reason="wrong")
    ledger.erase(item="item-2", reason="asked", yes=True)
    before = contents(location)
    for table in ("tree", "items", "scores", "appeals"):
        assert before[table]
        sql(location, f"DELETE FROM {table}")
    assert not ledger.verify().ok
    Ledger(location, home=tmp_path / "auditor").rebuild()
    assert contents(location) == before
