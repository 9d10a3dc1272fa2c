"""PostgreSQL connections that drop, writers that freeze, and poolers. The replies are made up."""

import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from ledger import Ledger
from ledger.errors import RefusedError, StoppedError, StorageError
from ledger.store.address import Address
from ledger.store.advisory import AdvisoryLocks
from tests.durability.checks import assert_verifies
from tests.durability.processes import first_line_on_stderr, spawn
from tests.support.databases import sql
from tests.support.judge_server import JudgeServer
from tests.support.postgres import Proxy, pgbouncer
from tests.support.samples import example, item, reply, rubric, score
from tests.support.shell import cli, start
from tests.support.waiting import wait_until

FINALS = [60, 61, 62, 63]
ITEMS = [item(number) for number in range(len(FINALS))]
COMMIT = b"COMMIT\0"
CUTS = {
    "before the lock": (b"BEGIN", False),
    "at a read under the lock": (b"max(events.seq)", False),
    "while inserting": (b"COPY attachments", True),
    "between statements": (b"DELETE FROM checkpoints", False),
    "at a commit that is lost": (COMMIT, False),
    "at a commit that lands": (COMMIT, True),
}


@pytest.fixture
def judge(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with JudgeServer() as server:
        yield server


@pytest.fixture
def proxy(postgres, database, url, monkeypatch):
    """In front of a new ledger, whose key is in the environment."""
    with Proxy(postgres, database) as running:
        Ledger(running.url).init()
        monkeypatch.setenv("LEDGER_SIGNING_KEY", Ledger(running.url).export_key())
        yield running


def teammate(url):
    return Ledger(url, home="teammate")


def append(url):
    teammate(url).set_retention(least_days=0, reason="in between")


def count(url, name):
    return sql(url, "SELECT count(*) FROM events WHERE type = :name", name=name)[0][0]


def drop_connections(postgres, database):
    postgres.admin(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{database}'")


def score_live(ledger, judge, before_reply, concurrency=1):
    """Scores ITEMS, and checks that each was asked for once and has its own score. `before_reply` gets the call."""

    def script(call):
        before_reply(call)
        return reply(FINALS[int(re.search(r"\((\d+)\)", call.response)[1])])

    judge.script = script
    ledger.score(ITEMS, rubric(), "openai:made-up", base_url=judge.url(), concurrency=concurrency, name="live")
    assert [record.final for record in ledger.scores("live")] == FINALS
    assert Counter(call.response for call in judge.calls) == {each["response"]: 1 for each in ITEMS}
    counts = assert_verifies(ledger).counts
    assert (counts.open_runs, counts.unanswered_requests) == (0, 0)


def test_a_run_goes_on_when_its_connections_are_ended_during_every_call(postgres, database, url, judge):
    score_live(Ledger(), judge, lambda _: drop_connections(postgres, database))


def test_a_judge_may_be_slower_than_the_servers_idle_timeout(url, judge):
    Ledger().init()
    # A connection gets the timeout with its first commit, so that a slow machine can still connect.
    sql(url, "ALTER TABLE checkpoints ADD timeout text DEFAULT set_config('idle_session_timeout', '200ms', false)")
    idle = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'"
    score_live(Ledger(), judge, lambda _: wait_until(lambda: not sql(url, idle)), concurrency=2)


def test_a_run_outlasts_a_restart_and_says_that_it_waits(postgres, url, judge, caplog):
    def start_once_missed():
        try:
            wait_until(lambda: "for the server to come back" in caplog.text)
        finally:
            postgres.start()

    def restart(call):
        if call.number == 2:
            restarts.append(pool.submit(start_once_missed))
            postgres.crash()

    restarts = []
    with ThreadPoolExecutor() as pool:
        score_live(Ledger(), judge, restart, concurrency=2)
    assert [each.exception() for each in restarts] == [None]


@pytest.mark.parametrize("overtaken", [False, True], ids=["alone", "another writer comes between"])
@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_loses_no_reply_and_stores_none_twice(proxy, url, judge, cut, overtaken):
    def plan_cut(call):
        if call.number == 1:
            words, delivered = CUTS[cut]
            proxy.cut_at(words, delivered=delivered, meanwhile=lambda: overtaken and append(url))

    score_live(Ledger(proxy.url), judge, plan_cut)
    assert (proxy.cuts, count(url, "judge.responded"), count(url, "retention.set")) == (1, 4, overtaken)


def test_a_commit_can_be_cut_and_overtaken_twice(proxy, url, judge):
    def overtake():
        append(url)
        if proxy.cuts == 0:
            proxy.cut_at(COMMIT, meanwhile=overtake)

    score_live(Ledger(proxy.url), judge, lambda call: call.number == 1 and proxy.cut_at(COMMIT, meanwhile=overtake))
    assert proxy.cuts == 2


@pytest.mark.parametrize("words", [b"COPY items", b"INSERT INTO scores"], ids=["submitting", "scoring"])
@pytest.mark.parametrize("rescoring", [False, True])
def test_a_run_with_no_calls_goes_on_after_another_writer(proxy, url, words, rescoring):
    ledger = Ledger(proxy.url)
    score(ledger, FINALS, name="old")
    proxy.cut_at(words, meanwhile=lambda: append(url))
    if rescoring:
        ledger.rescore("old", rubric(version="2", pass_threshold=50), name="new")
    else:
        score(ledger, FINALS, name="new")
    assert (proxy.cuts, [record.final for record in ledger.scores("new")]) == (1, FINALS)
    assert assert_verifies(ledger).counts.open_runs == 0


def test_items_are_not_moved_past_the_erasure_of_what_they_cite(proxy, url):
    ledger = Ledger(proxy.url)
    score(ledger, FINALS, name="old")
    proxy.cut_at(b"COPY items", meanwhile=lambda: teammate(url).erase(item="item-1", reason="asked", yes=True))
    with pytest.raises(StoppedError, match="an erasure"):
        ledger.rescore("old", rubric(version="2", pass_threshold=50), name="new")
    assert_verifies(ledger)


def test_a_run_that_another_process_finished_meanwhile_gets_no_second_score(postgres, database, proxy, url):
    def take_over():
        drop_connections(postgres, database)
        score(teammate(url), FINALS)

    proxy.cut_at(b"INSERT INTO scores", meanwhile=take_over)
    with pytest.raises(StoppedError, match="another process wrote"):
        score(Ledger(proxy.url), FINALS)
    assert count(url, "score.finalized") == len(FINALS)
    assert_verifies(Ledger(proxy.url))


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("overtaken", [False, True])
def test_any_other_change_is_stored_once_or_said_not_to_be(proxy, url, lands, overtaken):
    proxy.cut_at(COMMIT, delivered=lands, meanwhile=lambda: overtaken and append(url))
    ran = cli("retention", "set", "--least-days", 1, "--reason", "policy", "--ledger", proxy.url, expect=None)
    is_stored = lands or not overtaken
    assert (ran.code, "was not stored" in ran.err) == ((0, False) if is_stored else (2, True))
    assert assert_verifies(Ledger(proxy.url)).events == 1 + overtaken + is_stored


@pytest.mark.parametrize("lands", [False, True])
@pytest.mark.parametrize("command", [("key", "rotate"), ("fork", "--reason", "test")], ids=["rotate", "fork"])
def test_a_change_of_key_or_origin_outlasts_a_cut(proxy, command, lands):
    proxy.cut_at(COMMIT, delivered=lands)
    cli(*command, "--ledger", proxy.url)
    assert (proxy.cuts, assert_verifies(Ledger(proxy.url)).events) == (1, 2)


def test_a_reader_reconnects(proxy):
    score(ledger := Ledger(proxy.url), FINALS)
    proxy.cut_at(b"FROM attachments")
    assert_verifies(ledger)
    assert proxy.cuts == 1


def test_a_run_takes_its_claim_again(postgres, database, url):
    def meanwhile(progress):
        if progress.stage == "submitting":
            drop_connections(postgres, database)
        elif progress.done < progress.total:
            with pytest.raises(RefusedError, match="another process is working"):
                Ledger().erase(item="item-1", reason="asked", yes=True)
            refused.append(progress.done)

    refused = []
    Ledger().score(ITEMS, rubric(), lambda request: reply(), concurrency=1, on_progress=meanwhile)
    assert refused


def test_a_claim_does_not_hold_up_vacuum(url, judge):
    def look(_):
        wait_until(lambda: sql(url, query) == [(None, None)])

    query = """SELECT backend_xmin, backend_xid FROM pg_stat_activity
        WHERE datname = current_database() AND state = 'idle in transaction'"""
    score_live(Ledger(), judge, look)


def test_a_writer_says_whom_it_waits_for(url):
    Ledger().init()
    with psycopg.connect(url, application_name="made-up") as holder:
        holder.execute("SELECT * FROM head FOR UPDATE")
        process = start("retention", "set", "--least-days", 3, "--reason", "policy")
        said, server_process = first_line_on_stderr(process), holder.info.backend_pid
    process.communicate(timeout=60)
    assert said.endswith(f"lock, held by server process {server_process} (role 'ledger', client 'made-up')\n")
    assert (process.returncode, Ledger().retention().least_days) == (0, 3)


@pytest.mark.parametrize(("default", "used"), [("0", "1min"), ("1d", "1min"), ("20s", "20s")])
def test_a_writer_may_hold_the_lock_idle_for_a_minute_at_most(postgres, database, url, default, used):
    postgres.admin(f"ALTER DATABASE {database} SET idle_in_transaction_session_timeout = '{default}'")
    Ledger().init()
    sql(url, "ALTER TABLE checkpoints ADD used text DEFAULT current_setting('idle_in_transaction_session_timeout')")
    score(Ledger(), [80])
    assert sql(url, "SELECT used FROM checkpoints") == [(used,)]


def test_a_frozen_writer_loses_the_lock_and_finishes_when_it_wakes(url):
    Ledger().init()
    impatient = os.environ | {"PGOPTIONS": "-c idle_in_transaction_session_timeout=500ms"}
    with psycopg.connect(url, autocommit=True) as obstacle:
        # The writer is held up in a statement before its COMMIT, so that it can be frozen with the lock in hand.
        obstacle.execute(
            "SELECT pg_advisory_lock(1); CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
            "IF EXISTS (SELECT FROM items) THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NULL; END $$; "
            "CREATE TRIGGER pause AFTER INSERT ON attachments EXECUTE FUNCTION pause()"
        )
        process = start("score", *example("support-answers"), env=impatient)
        wait_until(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
        process.send_signal(signal.SIGSTOP)
    try:
        before = Ledger().checkpoint().size
        Ledger().set_retention(least_days=3, reason="policy")
        assert sql(url, "SELECT seq FROM events WHERE type = 'retention.set'") == [(before,)]
        assert count(url, "run.closed") == 0
    finally:
        process.send_signal(signal.SIGCONT)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert assert_verifies(Ledger()).counts.open_runs == 0


def leftovers(url, pool_size):
    """What other clients find on each of a pool's server connections."""
    query = """SELECT current_setting('enable_seqscan'), current_setting('search_path'),
        current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout'),
        (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(pool_size)]
        return {client.execute(query).fetchone() for client in clients}


@pytest.mark.parametrize(("mode", "pool_size"), [("transaction", 2), ("session", 4)])
def test_pgbouncer_works_and_its_other_clients_notice_nothing(postgres, database, judge, mode, pool_size):
    def meanwhile(call):
        if call.number == 1:
            drop_connections(postgres, database)

    with pgbouncer(postgres, database, mode, pool_size) as pooled:
        before, ledger = leftovers(pooled, pool_size), Ledger(pooled)
        score_live(ledger, judge, meanwhile)
        score(ledger, FINALS, name="next")
        ledger.erase(item="item-1", reason="asked", yes=True)
        ledger.rebuild()
        assert_verifies(ledger)
        assert leftovers(pooled, pool_size) == before


def test_a_claim_holds_through_a_transaction_pooler(postgres, database):
    def barge_in(progress):
        if progress.stage == "submitting":
            with pytest.raises(RefusedError, match="another process is working"):
                Ledger(pooled).erase(item="item-1", reason="asked", yes=True)

    with pgbouncer(postgres, database, "transaction", 3) as pooled:
        assert score(Ledger(pooled), FINALS, on_progress=barge_in).scored == len(FINALS)


LOCKS = "SELECT pid FROM pg_locks JOIN pg_database ON database = oid WHERE locktype = 'advisory' AND datname = :name"


def die_in_mid_run(pooled):
    score(Ledger(pooled), FINALS, on_progress=lambda _: os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_killed_run_leaves_no_lock_in_a_pool(postgres, database, url, mode):
    with pgbouncer(postgres, database, mode, 4) as pooled:
        process = spawn(die_in_mid_run, pooled)
        process.join()
        assert process.exitcode == -signal.SIGKILL
        wait_until(lambda: not sql(url, LOCKS, name=database))
        assert score(Ledger(pooled), FINALS).run == "run-1"


def test_a_lock_whose_transaction_failed_is_not_left_in_a_pool(postgres, database, url):
    """In a transaction that has failed, a lock cannot be released, and a rollback would hand it to the next client."""
    with pgbouncer(postgres, database, "transaction", 2) as pooled:
        locks = AdvisoryLocks(Address.parse(pooled))
        with pytest.raises(StorageError, match="out of range"), locks.hold(1, if_taken=RefusedError("taken")):
            locks.take(1 << 63)
        wait_until(lambda: not sql(url, LOCKS, name=database))


def test_a_writer_that_lost_its_lock_does_not_take_a_newer_pin_for_damage(postgres, database, url):
    ledger = Ledger(url)
    ledger.init()
    with ledger.connector.writer() as writer:
        with writer.commit():
            pass
        with writer.commit() as commit:
            drop_connections(postgres, database)
            ledger.set_retention(least_days=0, reason="in between")  # From the same home, so it moves the pin.
            assert commit.log.size == commit.start + 1
    assert ledger.verify().ok
