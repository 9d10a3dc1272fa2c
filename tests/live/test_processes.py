"""Kills, Ctrl-C and a second process, with each command in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from ledger import Ledger, RunInterrupted
from tests.live.job import events, good, number_of, results
from tests.support.judge_server import Hang
from tests.support.shell import cli


@pytest.fixture
def started(server):
    """Starts a job with items 0 and 1 scored, 2 and 3 hanging, and 4 and 5 not yet sent."""
    processes = []

    def start(job, *more):
        server.script = lambda call: Hang(good(call)) if number_of(call) in (2, 3) else good(call)
        processes.append(job.start("--concurrency", 2, *more))
        server.wait_for(4)
        job.mend()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def wait_until_it_stops(process):
    assert any("Ctrl-C drops them" in line for line in process.stderr)  # A slow run first prints its progress.


def test_after_a_kill_only_the_unanswered_requests_are_sent_again(each_sdk, started, location):
    process = started(each_sdk)
    process.kill()
    process.wait()
    assert each_sdk.check()["unanswered_requests"] == 2

    while (ran := each_sdk.run("--concurrency", 2, expect=None)).code == 2:  # PostgreSQL has yet to see it go.
        assert "another process" in ran.err
        time.sleep(0.05)
    assert (ran.code, ran.json["judge_calls"]) == (0, 4)
    assert each_sdk.asked() == {0: 1, 1: 1, 2: 2, 3: 2, 4: 1, 5: 1}
    assert each_sdk.check_finished()["unanswered_requests"] == 2


def test_kills_in_the_midst_of_a_busy_run_lose_no_recorded_reply(job):
    job.set_items(300)
    for calls in (30, 130):
        process = job.start()
        job.server.wait_for(calls)
        process.kill()
        process.communicate()
    job.run()
    unanswered = job.check_finished(unsent=16)["unanswered_requests"]
    assert len(events("judge.requested")) == 300 + unanswered <= 316


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_ctrl_c_sends_no_more_and_records_what_is_in_flight(job, started, number):
    process = started(job)
    process.send_signal(number)
    wait_until_it_stops(process)
    job.server.release()
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["scored"], json.loads(out)["pending"]) == (3, 4, 2)
    assert "Traceback" not in err

    assert job.run().json["judge_calls"] == 2
    job.check_finished()


def test_ctrl_c_does_not_wait_out_a_hang(each_sdk, monkeypatch):
    monkeypatch.setattr("ledger.runs.live._GRACE_SECONDS", 0)
    each_sdk.server.script = lambda call: os.kill(os.getpid(), signal.SIGINT) or Hang()
    assert "interrupted" in each_sdk.run("--concurrency", 1, expect=3).err
    assert results() == {"cancelled": 1}
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

    each_sdk.mend()
    each_sdk.run()
    assert each_sdk.check_finished()["unanswered_requests"] == 0


def test_a_second_ctrl_c_ends_the_command_as_safely(job, started):
    process = started(job)
    process.send_signal(signal.SIGINT)
    wait_until_it_stops(process)
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err.count("\n")) == (130, 1), err

    assert job.run().json["judge_calls"] == 4
    job.check_finished()


def test_a_signal_during_the_last_request_does_not_skip_the_gate(job):
    job.set_items(1)
    job.server.script = lambda call: os.kill(os.getpid(), signal.SIGTERM) or good(call)
    result = job.run("--min-mean", 90, expect=1).json
    assert (result["closed"], result["stopped"], result["gate"]["passed"]) == (True, None, False)


def test_ctrl_c_reaches_a_python_caller(job):
    job.server.script = lambda call: os.kill(os.getpid(), signal.SIGINT) or good(call)
    with pytest.raises(RunInterrupted) as raised:
        Ledger().score("items.jsonl", "rubric.json", "judge.json", concurrency=1)
    assert (raised.value.scored.scored, raised.value.scored.pending) == (1, 5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_the_host_programs_handler_runs_once_the_reply_in_flight_is_recorded(job, number):
    job.server.script = lambda call: os.kill(os.getpid(), number) or good(call)
    heard = []
    before = signal.signal(number, lambda got, _: heard.append((got, results())))
    try:
        with pytest.raises(RunInterrupted):
            Ledger().score("items.jsonl", "rubric.json", "judge.json", concurrency=1)
    finally:
        signal.signal(number, before)
    assert heard == [(number, {"stop": 1})]


def test_sigterm_ends_a_host_program_that_has_no_handler(job):
    program = (
        "import ledger.runs.live; ledger.runs.live._GRACE_SECONDS = 600; "
        "ledger.Ledger().score('items.jsonl', 'rubric.json', 'judge.json', concurrency=1)"
    )
    job.server.script = lambda call: host.terminate() or good(call)
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as host:
        _, err = host.communicate(timeout=60)
    assert (host.returncode, err, results()) == (-signal.SIGTERM, "", {"stop": 1})


def test_a_second_process_on_one_job_is_turned_away(job, started, location):
    process = started(job)
    assert "another process is working on run run-1" in job.run(expect=2).err
    assert "another process" in cli("resume", "run-1", "--judge", "judge.json", expect=2).err
    job.server.release()
    process.communicate(timeout=60)
    assert process.returncode == 0
    assert set(job.asked().values()) == {1}
    job.check_finished()


def test_processes_that_start_together_score_each_item_once(job):
    job.set_items(40)
    processes = [job.start() for _ in range(2)]
    errors = [process.communicate(timeout=120)[1] for process in processes]
    assert sorted(process.returncode for process in processes) in ([0, 0], [0, 2]), errors
    assert set(job.asked().values()) == {1}
    job.check_finished()


def test_a_process_that_cannot_see_the_claim_still_writes_no_second_score(job, started, monkeypatch, tmp_path):
    """On SQLite the claim is in the home, so another user with the same key does not see it."""
    process = started(job)
    monkeypatch.setenv("LEDGER_SIGNING_KEY", cli("key", "export").out.strip())
    monkeypatch.setenv("LEDGER_HOME", str(tmp_path / "another home"))
    job.run()
    job.server.release()
    _, err = process.communicate(timeout=60)
    assert process.returncode == 3
    assert "another process wrote to run run-1" in err
    job.check_finished()
