"""A Python function as the judge of a whole run."""

import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ledger import Answer, Failure, Usage, named_judge
from tests.live.job import PRICES
from tests.support import samples

ITEMS = [samples.item(number) for number in range(5)]


def plain(request):
    return samples.reply(60 + int(request.prompt.user.partition("Question ")[2][0]))


async def awaited(request):
    await asyncio.sleep(0)
    return plain(request)


def in_a_running_loop(call):
    async def cell():
        return call()

    return asyncio.run(cell())


def in_another_thread(call):
    with ThreadPoolExecutor() as pool:
        return pool.submit(call).result()


@pytest.mark.parametrize("where", [in_a_running_loop, in_another_thread])
@pytest.mark.parametrize("judge", [plain, awaited])
def test_a_function_judges_wherever_it_is_called_from(ledger, judge, where):
    assert where(lambda: ledger.score(ITEMS, samples.rubric(), judge)).judge_calls == 5
    assert [record.final for record in ledger.scores()] == [60, 61, 62, 63, 64]
    assert ledger.verify().ok


def test_a_sync_function_is_called_on_several_threads(ledger):
    all_in = threading.Barrier(5, timeout=60)

    def judge(request):
        all_in.wait()
        return plain(request)

    assert ledger.score(ITEMS, samples.rubric(), judge).scored == 5


def test_a_bare_function_is_never_taken_for_the_one_before(ledger):
    assert [ledger.score(ITEMS, samples.rubric(), plain).judge_calls for _ in range(2)] == [5, 5]


def test_an_exception_stops_the_run_and_a_named_judge_resumes_it(ledger):
    script = [samples.reply(), Failure("unavailable", "busy"), samples.reply(), KeyError("choices")]

    def ask(request):
        if isinstance(result := script.pop(0) if script else samples.reply(), Exception):
            raise result
        return result

    judge = named_judge(ask, model="made-up", version="1", concurrency=1)
    first = ledger.score(ITEMS, samples.rubric(), judge)
    assert (first.scored, first.pending) == (2, 3)
    assert "KeyError: 'choices'" in first.stopped
    second = ledger.score(ITEMS, samples.rubric(), judge)
    assert (second.run, second.judge_calls, second.stopped) == (first.run, 3, None)
    assert ledger.verify().ok


def test_a_functions_own_token_counts_are_priced_and_limited(ledger):
    def ask(_):
        return Answer("no JSON", usage=Usage(input_tokens=100, output_tokens=20))

    judge = named_judge(ask, model="made-up", version="1", prices=PRICES)
    assert ledger.score(ITEMS, samples.rubric(), judge, max_cost=0.7).cost == 0.7


def test_a_run_that_is_abandoned_leaves_no_call_running(ledger, caplog):
    began, ended = threading.Event(), []

    async def judge(_):
        try:
            began.set()
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            ended.append(True)

    def on_progress(progress):
        if progress.stage == "scoring" and began.wait(60):
            raise BrokenPipeError

    gc.collect()  # What earlier tests left may log as it is collected.
    caplog.clear()
    with pytest.raises(BrokenPipeError):
        ledger.score(ITEMS[:1], samples.rubric(), judge, on_progress=on_progress)
    gc.collect()
    assert (ended, caplog.records) == ([True], [])


def test_progress_counts_up_to_the_total_with_the_cost(ledger):
    def ask(request):
        return Answer("no JSON", usage=Usage(input_tokens=100, output_tokens=20))

    seen = []
    judge = named_judge(ask, model="made-up", version="1", prices=PRICES, attempts=1, concurrency=1)
    ledger.score(ITEMS, samples.rubric(), judge, on_progress=seen.append)
    steps = [(each.done, each.total, each.cost * 10) for each in seen if each.stage == "scoring"]
    assert list(dict.fromkeys(steps)) == [(done, 5, done) for done in range(6)]
