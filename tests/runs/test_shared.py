"""Runs that several processes add to, with judges whose replies are made up."""

import asyncio
import multiprocessing
import os
import pickle
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

from ledger import Failure, InputError, Ledger, RefusedError, named_judge
from tests.support.docs import blocks, shell
from tests.support.judge_server import JudgeServer
from tests.support.samples import item, reply, rubric, score
from tests.support.shell import cli
from tests.support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("verified")

FORK, SPAWN = map(multiprocessing.get_context, ("fork", "spawn"))


def counting(request):
    """Note each call in a file, which every process can see."""
    with Path("calls").open("a") as file:
        file.write("call\n")
    return reply(80)


def calls():
    return len(Path("calls").read_text().splitlines())


def judge(function=counting):
    return named_judge(function, id="judge", model="made-up", version="1")


class Held:
    """A judge that answers only when it is let go."""

    def __init__(self, context=threading):
        self.asked, self.go = context.Event(), context.Event()

    def __call__(self, request):
        self.asked.set()
        assert self.go.wait(30)
        return counting(request)


def run_on_a_new_loop(coroutine):
    """Once Inspect has run in this process, `asyncio.run` keeps one loop, and with it any executor that a test set."""
    with asyncio.Runner() as runner:
        return runner.run(coroutine)


def claim_files(ledger):
    return {path.name for path in (ledger.connector.home.folder / "claims").glob("*")} - {"guard"}


def add_all(run):
    with ThreadPoolExecutor(4) as threads:
        return [(record.seq, record.final) for record in threads.map(run.add, map(item, range(8)))]


def open_and_add_all(ledger):
    return add_all(ledger.open_run("live", rubric(), judge()))


def test_processes_that_add_the_same_items_pay_once_for_each(location, ledger):
    with ProcessPoolExecutor(3, FORK) as pool:
        first, *others = pool.map(open_and_add_all, [ledger] * 3)
    assert others == [first, first]
    assert [final for _, final in first] == [80] * 8
    assert not ledger.gate("live", min_mean=1).passed
    closed = ledger.close("live")
    assert (closed.closed, closed.total, closed.mean, calls()) == (True, 8, 80, 8)
    assert ledger.gate("live", min_mean=80).passed
    assert claim_files(ledger) == set()


def test_a_forked_child_adds_through_the_run_that_it_inherited(location, ledger):
    run = ledger.open_run("live", rubric(), judge())
    run.add(item(0))
    child = FORK.Process(target=run.add, args=(item(1),))
    child.start()
    child.join(30)
    run.add(item(2))
    assert (child.exitcode, run.close().scored, calls()) == (0, 3, 3)


def test_a_ledger_and_a_run_go_to_a_spawned_pool_without_a_private_key(ledger):
    run = ledger.open_run("live", rubric(), judge())
    run.add(item(0))
    key = ledger.connector.home.default_key()
    pickled = pickle.dumps((ledger, run))
    assert key.seed not in pickled
    assert key.export().encode() not in pickled
    assert b"SigningKey" not in pickled
    trusting = Ledger(ledger.location, keys=[ledger.key().key])
    assert trusting.verify().ok
    with ProcessPoolExecutor(1, SPAWN) as pool:
        assert pool.submit(run.add, item(1)).result().final == 80
        assert pool.submit(trusting.summary, "live").result().scored == 2


@pytest.mark.parametrize("finisher", ["add", "resume", "close"])
def test_the_item_of_a_killed_process_is_finished_by_another(location, ledger, finisher):
    held = Held(FORK)
    child = FORK.Process(target=ledger.open_run("live", rubric(), judge(held)).add, args=(item(0),))
    child.start()
    assert held.asked.wait(30)
    child.kill()
    child.join()
    with pytest.raises(InputError, match="has items to judge"):
        ledger.close("live")
    if finisher == "add":
        ledger.open_run("live", rubric(), judge()).add(item(0))
    else:
        getattr(ledger, finisher)("live", judge())
    summary = ledger.summary("live")
    assert (summary.total, summary.mean, summary.requests, summary.closed) == (1, 80, 2, finisher == "close")
    assert claim_files(ledger) == set()


def test_a_close_waits_for_the_item_in_flight_and_refuses_new_ones(location, ledger):
    held = Held()
    run, other = (ledger.open_run("live", rubric(), judge(function)) for function in (held, counting))
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(run.add, item(0))
        assert held.asked.wait(30)
        closing, added = threads.submit(ledger.close, "live"), 1
        with pytest.raises(RefusedError, match="live is being closed"):  # noqa: PT012
            while other.add(item(added)):
                added += 1
        held.go.set()
        assert (adding.result().final, closing.result().closed, closing.result().scored) == (80, True, added)
    with pytest.raises(RefusedError, match="live is closed, so item"):
        run.add(item(999))
    assert run.add(item(0)) == adding.result()
    assert (run.close().already_finished, calls()) == (True, added)


def test_a_provider_that_is_down_leaves_items_pending_and_is_tried_again(ledger, caplog):
    answers = [
        Failure("unavailable", "Down."),
        Failure("unauthorized", "No key."),
        reply(70),
        Failure("unauthorized", "No key."),
    ]
    run = ledger.open_run("live", rubric(), judge(lambda request: answers.pop(0)), retries=0)
    records = [run.add(item(number)) for number in range(3)]
    assert [(each.status, each.final) for each in records] == [("pending", None), ("pending", None), ("scored", 70)]
    assert "Down." in caplog.text
    assert "No key." in caplog.text
    answers.append(Failure("unauthorized", "No key."))
    stopped = run.close()
    assert (stopped.closed, stopped.pending, stopped.mean) == (False, 2, 70)
    answers[:] = [reply(70)] * 3
    assert run.add(item(3)).final == 70
    assert run.close().scored == 4


def test_an_erasure_and_an_appeal_go_through_while_items_are_in_flight(location, ledger):
    held, done = Held(), ledger.open_run("live", rubric(), judge())
    run = ledger.open_run("live", rubric(), judge(held))
    done.add(item(0))
    with ThreadPoolExecutor() as threads:
        erased = threads.submit(run.add, item(1, subject="ann"))
        assert held.asked.wait(30)
        held.asked.clear()
        kept = threads.submit(run.add, item(2))
        assert held.asked.wait(30)
        ledger.erase(subject="ann", reason="Asked.", yes=True)
        ledger.override("live", "item-0", score=10, reason="Wrong.")
        held.go.set()
        assert (erased.result().erased, erased.result().final, kept.result().final) == (True, None, 80)
    assert ledger.open_run("live", rubric(), judge()).add(item(0)).effective_final == 10
    assert not ledger.resume("live").closed
    closed = run.close()
    assert (closed.closed, closed.scored, closed.unscored, closed.overridden) == (True, 2, 1, 1)


def test_adding_goes_on_after_postgresql_drops_every_connection(postgres):
    name, held = postgres.new_database(), Held()
    ledger = Ledger(postgres.url(name))
    run = ledger.open_run("live", rubric(), judge(held))
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(run.add, item(0))
        assert held.asked.wait(30)
        postgres.admin(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        held.go.set()
        assert (adding.result().final, run.add(item(1)).final) == (80, 80)
    assert (run.close().scored, calls(), ledger.verify().ok) == (2, 2, True)


@pytest.fixture
def a_minute_passes(monkeypatch):
    """Give a function that sets off the one timer that is waiting, in place of the clock."""
    timers = []

    class Timer(threading.Timer):
        def start(self):
            timers.append(self)

    def set_off():
        assert [timer.interval for timer in timers] == [60]
        timers.pop().function()

    monkeypatch.setattr(threading, "Timer", Timer)
    return set_off


def test_after_a_minute_adding_goes_on_and_a_slow_item_holds_up_no_other(location, ledger, a_minute_passes):
    held = Held()
    slow_at_first = judge(lambda request: counting(request) if held.asked.is_set() else held(request))
    run = ledger.open_run("live", rubric(), slow_at_first)
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(run.add, item(0))
        assert held.asked.wait(30)
        a_minute_passes()
        again = threads.submit(run.add, item(0))
        assert run.add(item(1)).final == 80
        held.go.set()
        assert (adding.result().final, again.result()) == (80, adding.result())
    assert (run.close().scored, calls(), claim_files(ledger)) == (2, 2, set())


def test_a_backlog_that_outlasts_the_minute_keeps_to_the_concurrency_and_is_scored_by_a_close(ledger, a_minute_passes):
    held = Held()
    run = ledger.open_run("live", rubric(), judge(held), concurrency=1)

    async def add_and_leave(number):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        adding = asyncio.create_task(run.add_async(item(number)))
        await asyncio.sleep(0)
        await asyncio.to_thread(lambda: None)  # The one thread has handed the item over before it gets to this.
        assert adding.cancel()

    run_on_a_new_loop(add_and_leave(0))
    assert held.asked.wait(30)
    for number in range(1, 6):
        run_on_a_new_loop(add_and_leave(number))
    a_minute_passes()
    run_on_a_new_loop(add_and_leave(6))
    wait_until(lambda: any(record.item == "item-6" for record in ledger.scores("live")))
    assert not held.go.wait(0.2)  # A request that was not held back would leave meanwhile.
    requests = ledger.summary("live").requests
    held.go.set()
    assert (requests, run.close().scored, calls()) == (1, 7, 7)


def test_a_judge_that_cannot_be_set_up_again_leaves_the_item_pending(ledger, monkeypatch, caplog, a_minute_passes):
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url())
        run = ledger.open_run("live", rubric(), "openai:made-up")
        assert run.add(item(0)).final == 80
        a_minute_passes()
        monkeypatch.setenv("OPENAI_API_KEY", "made-up\N{HORIZONTAL ELLIPSIS}")
        assert (run.add(item(1)).status, len(server.calls)) == ("pending", 1)
        assert "is pending: OPENAI_API_KEY holds a character that no key has" in caplog.text
        with pytest.raises(InputError, match="OPENAI_API_KEY"):
            ledger.open_run("live", rubric(), "openai:made-up")
        monkeypatch.delenv("OPENAI_API_KEY")
        assert run.add(item(2)).final == 80
        assert (run.close().scored, len(server.calls)) == (3, 3)


def test_abandoning_stops_a_service(ledger):
    held = Held()
    run = ledger.open_run("live", rubric(), judge(held))
    with ThreadPoolExecutor() as threads:
        adding = threads.submit(run.add, item(0))
        assert held.asked.wait(30)
        ledger.abandon("live", reason="Wrong rubric.")
        held.go.set()
        assert adding.result().status == "pending"
    for refused in (lambda: run.add(item(1)), run.close, lambda: ledger.open_run("live", rubric(), judge())):
        with pytest.raises(RefusedError, match="live is abandoned"):
            refused()


def test_async_adds_leave_the_loop_free_and_outlast_a_cancelled_caller(ledger):
    held = Held()
    run = ledger.open_run("live", rubric(), judge(held))

    async def serve():
        cancelled = asyncio.create_task(run.add_async(item(0)))
        assert await asyncio.to_thread(held.asked.wait, 30)
        cancelled.cancel()
        others = asyncio.gather(*(run.add_async(item(number % 70 + 1)) for number in range(100)))
        held.go.set()
        return await others

    assert Counter(record.final for record in asyncio.run(serve())) == {80: 100}
    assert (run.close().scored, calls()) == (71, 71)


def test_a_rubric_of_computed_checks_needs_no_judge(ledger):
    short = {"id": "short", "description": "It is short.", "check": {"kind": "length", "max": 3}}
    run = ledger.open_run("live", {"id": "checks", "criteria": [short]})
    items = [{"id": 1, "response": "Yes"}, {"id": 2, "response": "It is very much so."}, {"id": 1, "response": "Yes"}]
    assert [run.add(each).final for each in items] == [100, 0, 100]
    assert (run.close().total, ledger.close("live").mean) == (2, 50)


def test_what_does_not_fit_the_run_is_refused(ledger):
    score(ledger, [50], name="batch")
    run = ledger.open_run("live", rubric(), judge())
    chat = {"id": "chat", "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
    for each in (item(0, region="north", truncated=True, rubric=rubric()), chat):
        assert run.add(each) == run.add(each)
    for other, problem in (
        (item(0, region="south", truncated=True), "other content"),
        ({"response": "Yes."}, "needs an id"),
        (item(1, rubric=rubric(id="own")), "has one rubric"),
    ):
        with pytest.raises(InputError, match=problem):
            run.add(other)
    for name, its_rubric, its_judge in (
        ("live", rubric(version="2"), judge()),
        ("live", rubric(), named_judge(counting, model="made-up", version="2")),
        ("batch", rubric(), judge()),
    ):
        with pytest.raises(RefusedError, match="Choose another name"):
            ledger.open_run(name, its_rubric, its_judge)
    with pytest.raises(InputError, match="named_judge"):
        ledger.open_run("other", rubric(), counting)
    assert (run.close().total, calls()) == (2, 2)


def take_turns(ledger):
    """Resume a run over and over, and return whether another process was ever at work on it at the same time."""
    overlapped = False

    def at_work(progress):
        nonlocal overlapped
        overlapped |= Path("at-work").exists()
        Path("at-work").touch()
        os.sched_yield()
        Path("at-work").unlink(missing_ok=True)
        raise InterruptedError

    for _ in range(8):
        with pytest.raises((InterruptedError, RefusedError)):
            ledger.resume("cut-off", judge(), on_progress=at_work)
    return overlapped


def test_a_lock_file_goes_with_its_claim_and_never_lets_two_in(ledger):
    def stop(progress):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        ledger.score([item(0)], rubric(), judge(), name="cut-off", on_progress=stop)
    with ProcessPoolExecutor(3, FORK) as pool:
        assert list(pool.map(take_turns, [ledger] * 3)) == [False] * 3
    assert claim_files(ledger) == set()


def test_the_guide(ledger, monkeypatch):
    page, names = "docs/guides/score-live-traffic.md", {}
    with JudgeServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url())
        for block in blocks(page, "python"):
            exec(block, names)
        ledger.open_run("support-sunday", names["rubric"], "openai:gpt-6-luna")
        printed = shell("".join(blocks(page)))
        names["run"].close()
    assert blocks(page, "text")[0] in printed
    assert "ABANDONED" in cli("runs").out
