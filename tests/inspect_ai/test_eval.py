"""The scorer within `eval`."""

import itertools
import math
import re
import threading
from datetime import date
from pathlib import Path

import inspect_ai
import openai
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentText
from inspect_ai.scorer import Score, mean, score, scorer
from inspect_ai.solver import solver
from inspect_ai.util import apply_limits, message_limit

from ledger import InputError, Ledger, Policy
from ledger.inspect_ai.scorer import ledger_score
from tests.inspect_ai import evals
from tests.inspect_ai.evals import in_inspect, in_ledger, metrics, runs
from tests.live.job import PRICES, good, number_of, score_of
from tests.support import samples
from tests.support.judge_server import Error
from tests.support.shell import cli

ALL_SCORED = {"s0": 50, "s1": 51, "s2": 52, "s3": 53}


def by_last_turn(call):
    """Score a conversation as `good` scores a response, by the number in its last turn."""
    return samples.reply(score_of(int(re.findall(r"\((\d+)\)", call.user)[-1])))


def test_an_eval_is_one_closed_run_with_inspects_own_numbers(job, location):
    samples.write_json("rubric.json", samples.rubric(pass_threshold=53))
    log = evals.run(scorers=evals.scorer(name="nightly", benchmark="echo@2"))
    assert in_inspect(log) == in_ledger("nightly") == ALL_SCORED
    assert (metrics(log)["mean"], metrics(log)["pass_rate"]) == (Ledger().summary().mean, 0.25) == (51.5, 0.25)
    assert runs() == [(4, True)]
    first = log.samples[0].scores["ledger_score"]
    assert "Score 50 of 100, failed" in first.explanation
    assert first.metadata["scoreledger"] in cli("scores", "--json").lines
    assert job.check()["recomputed"] == 4


def test_each_epoch_is_an_item(job):
    job.server.script = lambda call: samples.reply(60 if call.count == 1 else 80)
    log = evals.run(evals.samples(2), epochs=2)
    assert sorted(in_ledger()) == ["s0/1", "s0/2", "s1/1", "s1/2"]
    assert (metrics(log)["mean"], metrics(log)["pass_rate"]) == (70, 0.5)


def test_one_scorer_under_two_models_at_once_makes_two_runs(job):
    task = Task(evals.samples(), scorer=evals.scorer())
    inspect_ai.eval(task, [evals.model("a"), evals.model("b")], max_tasks=2, **evals.QUICK)
    assert sorted(list(run.by_model) for run in Ledger().runs()) == [["mockllm/a"], ["mockllm/b"]]
    assert runs() == [(4, True)] * 2
    job.check()


def test_a_rubric_that_needs_no_judge_and_a_function_judge_each_have_a_run(job):
    check = {"id": "one", "description": "It has a 1.", "check": {"kind": "contains", "text": "1"}}
    scorers = [
        ledger_score({"id": "computed", "criteria": [check]}, name="computed"),
        ledger_score(samples.rubric(), lambda _: samples.reply(77), name="judged"),
    ]
    evals.run(evals.samples(2, failing=[0]), scorers, fail_on_error=False)
    assert in_ledger("computed") == {"s0": "generation_failed", "s1": 100}
    assert in_ledger("judged") == {"s0": "generation_failed", "s1": 77}
    cli("verify")


@pytest.mark.parametrize("epochs", [1, 2])
def test_a_sample_that_could_not_be_scored_is_in_no_metric(job, epochs):
    job.server.script = lambda call: {0: "no JSON", 1: Error(500)}.get(number_of(call)) or good(call)
    log = evals.run(epochs=epochs)
    assert in_inspect(log) == {"s0": "no_valid_reply", "s1": "pending", "s2": 52, "s3": 53}
    assert metrics(log)["mean"] == Ledger().summary().mean == 52.5
    assert runs() == [(4 * epochs, False)]

    job.mend()
    resumed = cli("resume", "run-1", "--judge", "judge.json", "--json", expect=3).json
    assert (resumed["judge_calls"], resumed["closed"]) == (epochs, True)
    job.check()


def test_with_no_score_at_all_the_metrics_are_not_numbers(job):
    job.spoil("no JSON")
    found = metrics(evals.run())
    assert len(found) == 3
    assert all(map(math.isnan, found.values()))


@pytest.mark.parametrize("options", [{}, {"score_on_error": True}, {"log_samples": False}], ids=str)
def test_a_failed_generation_is_in_the_run_and_fails_the_gate(job, options):
    log = evals.run(evals.samples(failing=[0]), fail_on_error=False, **options)
    assert in_ledger() == ALL_SCORED | {"s0": "generation_failed"}
    assert metrics(log)["mean"] == 52
    assert "on fire" in cli("explain", "run-1", "s0").out
    cli("gate", "--min-mean", 1, expect=1)
    job.check()


@pytest.mark.parametrize("failing", [0, 2], ids=["before any score", "half way"])
def test_an_eval_that_breaks_off_cannot_pass_on_the_samples_that_it_reached(job, failing):
    assert evals.run(evals.samples(6, failing=[failing]), max_samples=1).status == "error"
    summary = Ledger().summary()
    assert (summary.total, summary.scored, summary.closed) == (6, failing, True)
    cli("gate", "--min-mean", 1, expect=1)
    job.check()


def test_an_eval_without_scoring_writes_nothing(job):
    evals.run(evals.samples(failing=[0]), score=False, fail_on_error=False)
    assert not Path("ledger.db").exists()


def test_a_wrong_key_stops_the_eval_with_the_providers_message(job):
    job.spoil(Error(401, "Incorrect API key provided"))
    log = evals.run(evals.samples(30), max_samples=2)
    assert "Incorrect API key provided" in log.error.message
    assert len(job.server.calls) <= 2
    assert runs() == [(30, False)]
    job.check()


def test_responses_that_come_after_a_stop_are_kept_for_resume(job):
    job.set_policy(prices=PRICES)
    log = evals.run(scorers=evals.scorer(max_cost=0.2), fail_on_error=False, max_samples=1)
    assert ["spending limit" in sample.error.message for sample in log.samples if sample.error] == [True, True]
    cli("resume", "run-1", "--judge", "judge.json")
    assert in_ledger() == ALL_SCORED
    assert set(job.asked().values()) == {1}


def test_a_taken_name_fails_the_eval_and_leaves_the_run_as_it_was(job):
    evals.run(scorers=evals.scorer(name="nightly"))
    assert "Choose another" in evals.run(scorers=evals.scorer(name="nightly")).error.message
    assert (runs(), len(job.server.calls)) == ([(4, True)], 4)


@scorer(metrics=[mean()])
def fails_once():
    calls = itertools.count()

    async def score(state, target):
        if not next(calls):
            raise RuntimeError("made-up slip")
        return Score(value=1)

    return score


def test_a_retried_sample_with_the_same_response_is_judged_once(job):
    log = evals.run(evals.samples(1), [evals.scorer(), fails_once()], retry_on_error=1)
    assert len(log.samples[0].error_retries) == 1
    assert in_inspect(log) == in_ledger() == {"s0": 50}
    assert (runs(), len(job.server.calls)) == ([(1, True)], 1)


def test_a_retried_sample_with_another_response_gets_neither_a_second_score_nor_the_first(job):
    numbers = itertools.count()

    def outputs(*_):
        return evals.echo([ChatMessageUser(content=f"Try ({next(numbers)})")])

    log = evals.run(evals.samples(1), [evals.scorer(), fails_once()], retry_on_error=1, outputs=outputs)
    assert in_inspect(log) == {"s0": "another_response"}
    assert (in_ledger(), runs()) == ({"s0": 50}, [(1, True)])


def test_a_solver_that_asks_for_a_score_half_way_does_not_use_up_the_samples_item(job):
    @solver
    def twice():
        async def solve(state, generate):
            (interim,) = await score(await generate(state))
            state.messages.append(ChatMessageUser(content=f"It was {interim.reason}. Again (7)"))
            return await generate(state)

        return solve

    job.server.script = by_last_turn
    assert in_inspect(evals.run(evals.samples(1), solver=twice())) == in_ledger() == {"s0": 57}
    (call,) = job.server.calls
    assert "Please answer (0)" in call.user
    assert "assistant (response)\nIt was unfinished. Again (7)" in call.user


@solver
def meets_limits():
    async def solve(state, generate):
        if state.sample_id == "sub-agent":
            with apply_limits([message_limit(1)], catch_errors=True):
                await generate(state)
        state = await generate(state)
        if state.sample_id == "limited":
            state.message_limit = len(state.messages)
            await generate(state)
        return state

    return solve


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_an_item_is_the_same_live_from_a_pass_and_from_the_log_file(job, log_format):
    job.server.script = by_last_turn
    talk = [ChatMessageSystem(content="Be brief."), ChatMessageUser(content=[ContentText(text="Hello (1)")])]
    metadata = {"subject": "maths", "n": 1.5, "day": date(2025, 1, 2), "deep": {"a": [1, None]}, "nan": math.nan}
    dataset = [
        Sample("Plain (0) " + "long " * 200, id=7, target="yes", metadata=metadata),
        Sample(talk, id="talk", target=["only"], choices=["b", "a"]),
        Sample("Please ramble (2)", id="ramble", target=["one", "two"]),
        Sample("Please fail (3)", id="failed", target="x"),
        Sample("Stop (4)", id="limited", target="x"),
        Sample("Go on (5)", id="sub-agent", target="x"),
    ]
    samples.write_json("rubric.json", samples.rubric(verification={"version": "1", "fields": ["reference"]}))
    scorers = evals.scorer(map={"reference": "target"})
    log = evals.run(dataset, scorers, solver=meets_limits(), fail_on_error=False, log_format=log_format)
    assert {record.item for record in Ledger().scores() if record.caps} == {"ramble", "limited"}
    inspect_ai.score(log, scorers, model=evals.model(), display="none")

    for live in ("run-1", "run-2"):
        # A reply is reused only if every field of its item is equal.
        options = {"map": {"reference": "target"}, "reuse": live, "again": True}
        from_file = Ledger().score(log.location, "rubric.json", "judge.json", **options)
        assert (from_file.judge_calls, from_file.scored, from_file.generation_failed) == (0, 5, 1)
        assert in_ledger(from_file.run) == in_ledger(live)


def test_a_sample_that_lacks_a_field_of_the_rubric_is_named(job):
    samples.write_json("rubric.json", samples.rubric(verification={"version": "1", "fields": ["reference"]}))
    assert "sample s0, field reference" in evals.run(evals.samples(1)).error.message


def test_a_sample_that_lacks_a_mapped_field_is_named(job):
    log = evals.run(evals.samples(1), evals.scorer(map={"reference": "answer"}))
    assert "sample s0: no column 'answer'" in log.error.message


def test_a_key_in_a_samples_error_is_not_stored(job, monkeypatch):
    def outputs(*_):
        raise RuntimeError("made-up-key-0123456789 was refused")

    monkeypatch.setenv("SOME_API_KEY", "made-up-key-0123456789")
    evals.run(evals.samples(1), outputs=outputs)
    assert "[redacted] was refused" in " ".join(Ledger().explain(None, "s0").because)


@pytest.mark.parametrize(
    "arguments",
    [
        {"judge": "openai:m", "base_url": "http://user:made-up-secret@127.0.0.1/v1"},
        {"judge": "openai:m", "base_url": "http://127.0.0.1/v1?key=made-up-secret"},
        {"judge": Policy(provider="openai", model="m", endpoint="http://user:made-up-secret@127.0.0.1/v1")},
        {"judge": "judge.json", "ledger": "postgresql://user:made-up-secret@127.0.0.1/ledger"},
    ],
    ids=["password", "query", "policy", "ledger"],
)
def test_an_argument_that_would_put_a_credential_in_inspects_log_is_refused(job, arguments):
    with pytest.raises(InputError, match="into its log") as refusal:
        ledger_score("rubric.json", **arguments)
    assert "made-up-secret" not in str(refusal.value)


def test_credentials_in_a_policy_file_stay_out_of_inspects_log(job):
    job.set_policy(endpoint=job.server.url().replace("://", "://user:made-up-secret@"))
    job.spoil(Error(401, "made-up-secret is wrong"), 3)
    text = Path(evals.run(log_format="json", max_samples=1).location).read_text(encoding="utf-8")
    assert "[redacted] is wrong" in text
    assert "made-up-secret" not in text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"rubric": "rubric.json"}, "needs a judge"),
        ({"rubric": "missing.yaml", "judge": "judge.json"}, "missing.yaml"),
        ({"rubric": [samples.rubric(), samples.rubric(id="other")], "judge": "judge.json"}, "one rubric"),
        ({"rubric": "rubric.json", "judge": "judge.json", "max_cost": 1}, "prices"),
    ],
)
def test_bad_arguments_are_refused_before_any_sample_is_generated(job, arguments, said):
    with pytest.raises(InputError, match=said):
        ledger_score(**arguments)


def test_the_judge_is_set_up_once_and_not_on_inspects_event_loop(job, monkeypatch):
    threads = []

    class Client(openai.AsyncOpenAI):
        def __init__(self, **options):
            threads.append(threading.current_thread())
            super().__init__(**options)

    monkeypatch.setattr(openai, "AsyncOpenAI", Client)
    log = evals.run()
    assert in_inspect(inspect_ai.score(log, evals.scorer(), action="overwrite")) == in_inspect(log) == ALL_SCORED
    assert len(threads) == 2
    assert threading.main_thread() not in threads
