"""How many requests go at once, what they cost, and the limit on that."""

import json
from pathlib import Path

import pytest

from ledger import Ledger
from tests.live.job import PRICES, events, good, number_of
from tests.support.judge_server import Error, Hang, Raw, Reply
from tests.support.shell import cli


@pytest.mark.parametrize(
    ("policy", "options", "most"),
    [({}, [], 8), ({"concurrency": 3}, [], 3), ({"concurrency": 3}, ["--concurrency", 20], 20)],
    ids=["default", "policy", "option"],
)
def test_concurrency_is_reached_and_never_passed(each_sdk, policy, options, most):
    def script(call):
        each_sdk.server.wait_for(most)
        return Error(500) if call.count == 1 and number_of(call) % 3 == 0 else good(call)

    each_sdk.set_items(45)
    each_sdk.set_policy(**policy)
    each_sdk.server.script = script
    each_sdk.run(*options)
    assert each_sdk.server.most_in_flight == most
    open_requests = 0
    for event in events():
        open_requests += {"judge.requested": 1, "judge.responded": -1}.get(event["type"], 0)
        assert open_requests <= most
    each_sdk.check_finished()


def test_a_request_is_in_the_log_before_the_server_sees_it(job):
    def script(call):
        assert len(events("judge.requested")) >= call.number
        return good(call)

    job.server.script = script
    job.run("--concurrency", 2)


def test_tokens_cost_and_latency_are_kept_for_each_call_item_and_run(each_sdk):
    each_sdk.set_items(2)
    each_sdk.set_policy(prices=PRICES)
    each_sdk.spoil(Reply("no JSON", usage=(1000, 1), model="made-up-2025"), 1, times=1)
    run = each_sdk.run("--concurrency", 1).json

    calls = [event["data"] for event in events("judge.responded")]
    assert [(call["usage"]["input_tokens"], call["cost"], call["model"]) for call in calls] == [
        (100, "0.1", "made-up"),
        (1000, "0.801", "made-up-2025"),
        (100, "0.1", "made-up"),
    ]
    retried = cli("scores", "--json").lines[1]["provenance"]
    assert (retried["usage"], retried["cost"]) == ({"input_tokens": 1100, "output_tokens": 21}, 0.901)
    assert retried["latency_ms"] == calls[1]["latency_ms"] + calls[2]["latency_ms"]
    assert (run["usage"], run["cost"], run["requests"]) == ({"input_tokens": 1200, "output_tokens": 41}, 1.001, 3)
    assert run["latency_ms"] == sum(call["latency_ms"] for call in calls) > 0
    assert "1,241 tokens, cost 1.001" in cli(*each_sdk.arguments()).out


def test_without_prices_the_cost_is_unknown_and_not_zero(job):
    assert job.run().json["cost"] is None


def test_the_limit_stops_the_run_before_it_is_passed_and_a_higher_one_finishes_it(each_sdk):
    each_sdk.set_items(20)
    each_sdk.set_policy(prices=PRICES)
    first = each_sdk.run("--max-cost", 0.55, expect=3)
    assert (first.json["cost"], first.json["scored"], first.json["pending"]) == (0.5, 5, 15)
    assert "spending limit" in first.err

    assert each_sdk.run("--max-cost", 2).json["cost"] == 2
    each_sdk.check_finished()


def test_the_same_command_again_does_not_creep_past_the_limit(job):
    job.set_policy(prices=PRICES)
    job.run("--max-cost", 0.25, expect=3)
    again = job.run("--max-cost", 0.25, expect=3).json
    assert (again["judge_calls"], again["cost"]) == (0, 0.2)


def test_calls_from_before_the_prices_were_given_count(job):
    job.spoil(Error(401), 3)
    job.run("--concurrency", 1, expect=3)
    job.mend()
    job.set_policy(prices=PRICES)
    assert job.run("--max-cost", 0.4, expect=3).json["judge_calls"] == 1


def test_a_request_that_timed_out_counts_as_if_it_were_billed(job, time_out):
    job.set_policy(prices=PRICES)
    job.server.script = lambda call: (time_out() or Hang()) if call.number == 2 else good(call)
    assert job.run("--max-cost", 0.3, "--timeout", 1, "--concurrency", 1, expect=3).json["judge_calls"] == 3


def test_a_limit_of_zero_sends_nothing(job):
    job.set_policy(prices=PRICES)
    assert job.run("--max-cost", 0, expect=3).json["judge_calls"] == 0


@pytest.mark.parametrize("usage", [None, (0, 0)], ids=["none", "zeros"])
def test_a_provider_that_counts_no_tokens_cannot_pass_the_limit_unseen(each_sdk, usage):
    each_sdk.set_policy(prices=PRICES)
    each_sdk.server.script = lambda call: Reply(good(call), usage=usage)
    ran = each_sdk.run("--max-cost", 5, expect=3)
    assert "did not say how many tokens" in ran.err
    assert (len(each_sdk.server.calls), ran.json["cost"]) == (1, None)


def test_reasoning_tokens_that_are_only_in_the_total_count_towards_the_limit(job):
    def script(call):
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 6100}
        return Raw({"choices": [{"message": {"content": json.dumps(good(call))}}], "usage": usage})

    job.set_policy(prices={"input": 2, "output": 10})
    job.server.script = script
    run = job.run("--max-cost", 0.10, expect=3).json
    assert (run["judge_calls"], run["usage"]["output_tokens"], run["cost"]) == (1, 5100, 0.053)


def test_a_dry_run_estimates_tokens_and_cost(job):
    assert job.run("--dry-run").json["estimated_cost"] is None
    job.set_policy(prices={"input": 2, "output": 10})
    estimate = job.run("--dry-run").json
    assert "costs about" in cli(*job.arguments("--dry-run")).out

    job.run()
    sent = sum(len((call.system + call.user + json.dumps(call.schema)).encode()) for call in job.server.calls)
    assert (estimate["estimated_input_tokens"], estimate["estimated_output_tokens"]) == (sent // 4, 6 * 240)
    assert estimate["estimated_cost"] == pytest.approx((sent // 4 * 2 + 6 * 240 * 10) / 1e6)


def test_a_filtered_item_does_not_stop_a_run_that_has_a_limit(job):
    job.set_policy(prices=PRICES)
    job.spoil(Error(400, "The prompt was filtered", "content_filter"), 0)
    result = job.run("--max-cost", 5, expect=3).json
    assert (result["scored"], result["unscored"], result["closed"]) == (5, 1, True)


@pytest.mark.parametrize("dry", [[], ["--dry-run"]], ids=["run", "dry run"])
@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--max-cost", 1, "prices"),
        ("--max-cost", "nan", "0 or more"),
        ("--concurrency", 0, "from 1 to 256"),
        ("--timeout", 0, "above 0"),
        ("--retries", -1, "0 or more"),
    ],
)
def test_a_limit_that_cannot_be_kept_is_refused(job, option, value, said, dry):
    assert said in job.run(option, value, *dry, expect=2).err
    assert not Path("ledger.db").exists()


def test_a_mistyped_limit_is_not_ignored(job):
    with pytest.raises(TypeError, match="max_costs"):
        Ledger().score("items.jsonl", "rubric.json", "judge.json", max_costs=1)
