"""Scoring one sample, in the run of its eval or of its pass over a log."""

import logging

import anyio
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from ledger.extras import PACKAGE
from ledger.inspect_ai.evals import eval_of, mark
from ledger.inspect_ai.passes import pass_of
from ledger.inspect_ai.samples import fields_of, item_of, sample_so_far
from ledger.inspect_ai.settings import ScorerSettings
from ledger.runs.stream import Stream
from ledger_scoring.common.item import Item

_WAITING_THREADS = 256


def sample_scorer(settings: ScorerSettings) -> Scorer:
    waiting = anyio.CapacityLimiter(_WAITING_THREADS)  # Not the default one, which Inspect itself needs.
    opening = anyio.CapacityLimiter(1)  # Opening a run may sign in to a cloud, which blocks, and must happen once.

    async def score(state: TaskState, target: Target) -> Score:
        if not state.completed:
            return Score.unscored(reason="unfinished", explanation="Only a sample's final response is scored.")
        running = eval_of(state)
        if running:
            item = _item(settings, state, target, running.epochs)
            run = await anyio.to_thread.run_sync(running.run_for, settings, limiter=opening)
            return await _score(run, item, waiting)
        with pass_of(settings) as current:
            # Nothing tells a scorer how many epochs a log has, so the first keeps the sample's own id.
            item = _item(settings, state, target, state.epoch)
            run = await anyio.to_thread.run_sync(current.run, limiter=opening)
            return await _score(run, item, waiting)

    setattr(score, PACKAGE, mark(settings))
    return score


def _item(settings: ScorerSettings, state: TaskState, target: Target, epochs: int) -> Item:
    return item_of(fields_of(sample_so_far(state, target), str(state.model), epochs), settings.rubric, settings.map)


async def _score(run: Stream[Score], item: Item, waiting: anyio.CapacityLimiter) -> Score:
    promised = run.submit(item)
    if promised is None:
        said = f"Run {run.name} already holds another response for sample {item.id}, so this one is not scored."
        logging.getLogger(__name__).warning(said)
        return Score.unscored(reason="another_response", explanation=said)
    score = await anyio.to_thread.run_sync(promised.result, abandon_on_cancel=True, limiter=waiting)
    return score.model_copy(deep=True)
