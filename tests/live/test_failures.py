"""However a provider fails, the same command ends with every item scored once."""

import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.judges.protocol import Failure
from ledger.runs import retry_policy
from ledger.runs.limits import RETRIES
from ledger.runs.throttle import Throttle
from tests.live.job import events, good, number_of, results
from tests.support import samples
from tests.support.judge_server import Drop, Error, Hang, JudgeServer, Raw, Reply
from tests.support.shell import cli
from tests.support.waiting import wait_until

PASSING = {
    "429": (Error(429), "rate_limited"),
    "500": (Error(500), "unavailable"),
    "529": (Error(529), "unavailable"),
    "a proxy's page": (Raw("<h1>Bad gateway</h1>", 502), "unavailable"),
    "dropped": (Drop(), "connection"),
    "dropped half way": (Drop(midway=True), "connection"),
}
each_passing_fault = pytest.mark.parametrize(("fault", "code"), PASSING.values(), ids=PASSING)


@each_passing_fault
def test_a_passing_fault_is_retried_and_uses_no_attempt(each_sdk, fault, code):
    each_sdk.spoil(fault, 1, 4, times=4)
    assert each_sdk.run().json["judge_calls"] == 14
    assert each_sdk.asked() == {0: 1, 1: 5, 2: 1, 3: 1, 4: 5, 5: 1}
    assert results() == {"stop": 6, code: 8}
    assert {record.provenance.attempts for record in Ledger().scores()} == {1}
    each_sdk.check_finished()


@each_passing_fault
def test_a_lasting_fault_leaves_its_item_pending_for_the_same_command(each_sdk, fault, code):
    each_sdk.spoil(fault, 2)
    first = each_sdk.run("--retries", 1, "--concurrency", 1, expect=3)
    assert (first.json["scored"], first.json["pending"], first.json["unscored"]) == (5, 1, 0)
    assert code in first.err
    assert not first.json["closed"]

    each_sdk.mend()
    assert each_sdk.run("--retries", 1, "--concurrency", 1).json["judge_calls"] == 1
    assert each_sdk.asked() == {0: 1, 1: 1, 2: 3, 3: 1, 4: 1, 5: 1}
    each_sdk.check_finished()


def test_a_hang_on_the_last_item_loses_nothing(each_sdk, time_out):
    def script(call):
        if number_of(call) < 99:
            return good(call)
        wait_until(lambda: results()["stop"] == 99)
        time_out()
        return Hang()

    each_sdk.set_items(100)
    each_sdk.server.script = script
    first = each_sdk.run("--timeout", 1, "--retries", 0, expect=3)
    assert "no answer within 1 s" in first.err
    assert (first.json["scored"], first.json["pending"], results()["timeout"]) == (99, 1, 1)

    each_sdk.mend()
    assert each_sdk.run().json["judge_calls"] == 1
    each_sdk.check_finished()


def test_a_hang_is_retried(job):
    job.set_items(1)
    job.spoil(Hang(), times=1)
    job.run("--timeout", 1, "--retries", 30)
    assert results()["timeout"] >= 1
    assert results()["stop"] == 1


@pytest.mark.parametrize("retries", [0, 5], ids=["its item is given up", "its item is retried"])
def test_no_request_for_any_item_leaves_before_retry_after(each_sdk, retries):
    arrivals = []

    def script(call):
        arrivals.append(time.monotonic())
        return Error(429, headers={"Retry-After": "0.3"}) if call.number == 1 else good(call)

    each_sdk.server.script = script
    each_sdk.run("--concurrency", 1, "--retries", retries, expect=0 if retries else 3)
    assert arrivals[1] >= arrivals[0] + 0.3


def test_a_rate_limit_that_lets_others_through_uses_up_no_retries(job):
    def script(call):
        if number_of(call) == 0 and call.count <= 3:
            job.server.wait_for(call.number + 2)  # By then another item has been answered.
            return Error(429)
        return good(call)

    job.set_items(40)
    job.server.script = script
    job.run("--retries", 1, "--concurrency", 2)
    job.check_finished()


def test_a_high_concurrency_wastes_few_requests_on_a_rate_limit(job, monkeypatch):
    per_window, lock = Counter(), threading.Lock()

    def ten_in_a_tenth_of_a_second(call):
        with lock:
            window = int(time.monotonic() * 10)
            per_window[window] += 1
            return good(call) if per_window[window] <= 10 else Error(429, headers={"Retry-After": "0.1"})

    # Or a machine that stalls before the first 429 would look like a provider that takes ever more requests.
    monkeypatch.setattr("ledger.runs.throttle._CONCURRENCY_DOUBLES_SECONDS", 600)
    job.set_items(120)
    job.server.script = ten_in_a_tenth_of_a_second
    assert job.run("--concurrency", 256).json["judge_calls"] < 180
    job.check_finished()


def test_the_concurrency_grows_with_time_only_until_a_request_fails():
    throttle = Throttle(256)
    throttle.sent(1, now=0)
    assert [throttle.concurrency(now) for now in (0, 1, 2)] == [16, 32, 64]
    throttle.failed(now=2, pause=0)
    assert throttle.concurrency(60) == 64


def test_a_wait_of_hours_stops_the_run_and_says_so(job):
    job.spoil(Error(429, "come back tomorrow", headers={"Retry-After": "86400"}))
    error = job.run("--concurrency", 1, expect=3).err
    assert "86,400 seconds" in error
    assert "come back tomorrow" in error
    assert len(job.server.calls) == 1


def waits(failure):
    waiting = retry_policy.RetryPolicy(RETRIES)
    return list(iter(lambda: waiting.wait_after(1, failure), None))


def test_the_retries_outlast_a_limit_by_the_minute(monkeypatch):
    monkeypatch.undo()
    assert 60 < sum(waits(Failure("rate_limited", "no Retry-After came"))) < 90


def test_a_retry_after_of_zero_still_backs_off(monkeypatch):
    monkeypatch.undo()
    found = waits(Failure("rate_limited", "made up", retry_after=0))
    assert len(found) == RETRIES
    assert found == sorted(found)
    assert found[0] > 0


@pytest.mark.parametrize(
    "fault",
    [
        Error(401, "Incorrect API key provided"),
        Error(404, "The model `made-up` does not exist", "model_not_found"),
        Error(400, "Unsupported parameter: 'temperature' is not supported with this model"),
        Error(429, "You exceeded your current quota", "insufficient_quota"),
    ],
    ids=["key", "model", "parameter", "quota"],
)
def test_a_fault_that_no_retry_mends_stops_at_once_with_the_providers_message(each_sdk, fault):
    each_sdk.set_items(40)
    each_sdk.spoil(fault)
    first = each_sdk.run(expect=3)
    assert fault.message in first.err
    assert (first.json["pending"], first.json["mean"]) == (40, None)
    assert list(each_sdk.asked().values()) == [1] * 8

    each_sdk.mend()
    assert each_sdk.run().json["judge_calls"] == 40
    each_sdk.check_finished()


def test_a_key_that_is_revoked_half_way_costs_no_reply_twice(each_sdk, location):
    each_sdk.server.script = lambda call: Error(401) if call.number > 3 else good(call)
    assert each_sdk.run("--concurrency", 1, expect=3).json["scored"] == 3
    each_sdk.mend()
    assert each_sdk.run("--concurrency", 1).json["judge_calls"] == 3
    each_sdk.check_finished()


def test_a_stop_waits_for_the_replies_that_are_being_paid_for(job, monkeypatch):
    monkeypatch.setattr("ledger.runs.live._GRACE_SECONDS", 0)
    job.set_items(3)

    def script(call):
        if number_of(call) == 0:
            job.server.wait_for(3)
            return Error(404, "this item alone is refused")
        wait_until(lambda: results()["bad_request"])
        return good(call)

    job.server.script = script
    assert job.run(expect=3).json["scored"] == 2


def test_an_item_that_always_stops_the_run_cannot_block_the_others(job):
    job.spoil(Error(500))
    job.run("--retries", 0, "--concurrency", 1, expect=3)
    job.spoil(Error(404, "this item alone is refused"), 0)
    job.run("--concurrency", 1, expect=3)
    assert job.run("--concurrency", 1, expect=3).json["scored"] == 5


def test_a_provider_that_is_down_is_not_asked_about_every_item(each_sdk):
    each_sdk.set_items(1500)
    each_sdk.spoil(Error(503, "down for maintenance"))
    first = each_sdk.run(expect=3)
    assert "down for maintenance" in first.err
    assert first.json["pending"] == 1500
    assert len(each_sdk.asked()) < 16
    assert max(each_sdk.asked().values()) == 1 + RETRIES
    each_sdk.check(unsent=8)


def test_a_server_that_is_not_running_is_named(job):
    with JudgeServer() as gone:
        job.set_policy(endpoint=gone.url())
    assert f"no reply from {gone.url()}" in job.run(expect=3).err


def test_an_item_that_is_too_long_is_unscored_and_the_rest_go_on(each_sdk):
    each_sdk.spoil(Error(400, "prompt is too long: 9000 tokens > 8192 maximum"), 5)
    result = each_sdk.run(expect=3).json
    assert (result["scored"], result["unscored"], result["mean"], result["closed"]) == (5, 1, 52, True)
    assert "9000 tokens" in cli("explain", "run-1", "item-5").out
    assert each_sdk.run(expect=3).json["judge_calls"] == 0
    assert each_sdk.asked()[5] == 1
    each_sdk.check()


def test_rejected_replies_use_attempts_across_commands(each_sdk):
    each_sdk.set_items(1)
    actions = iter([Reply(samples.reply(), "length"), Error(401), Reply(None, "refusal"), "Looks fine to me."])
    each_sdk.server.script = lambda _: next(actions)
    assert each_sdk.run(expect=3).json["pending"] == 1
    assert each_sdk.run(expect=3).json["unscored"] == 1
    (record,) = Ledger().scores()
    assert (record.rejections, record.final) == (["truncated", "refused", "not_json"], None)
    assert [event["data"]["attempt"] for event in events("judge.requested")] == [1, 2, 2, 3]
    each_sdk.check()


def test_a_missing_key_is_refused_before_anything_is_written(each_sdk):
    each_sdk.set_policy(api_key_env="MADE_UP_JUDGE_KEY")
    assert "set MADE_UP_JUDGE_KEY" in each_sdk.run("--base-url", each_sdk.server.url(each_sdk.provider), expect=2).err
    assert not Path("ledger.db").exists()
