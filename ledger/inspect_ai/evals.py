"""Following Inspect's evals through its hooks, so that each gives one run, with every sample that it was to have.

Inspect scores only the samples that it generates without error. When the task ends, the rest are added: those that
failed, those that a retry carried over from the last log, and those that never ran.
"""

import logging
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import anyio
from inspect_ai.hooks import Hooks, SampleEnd, SampleInit, TaskEnd, TaskStart, hooks
from inspect_ai.log import EvalLog, EvalSample, EvalSpec, read_eval_log_async
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState

from ledger.credentials import Redactor
from ledger.errors import InputError, LedgerError
from ledger.extras import PACKAGE
from ledger.inspect_ai.samples import fields_of, item_of
from ledger.inspect_ai.settings import ScorerSettings
from ledger.intake.external_formats import Fields
from ledger.intake.inspect_sample import item_id, skipped_sample_fields
from ledger.runs.stream import Stream
from ledger_scoring.common.item import Item

_MARKED: WeakValueDictionary[str, ScorerSettings] = WeakValueDictionary()
_EVALS: dict[str, "Eval"] = {}
_EVAL_OF_SAMPLE: dict[str, str] = {}


def mark(settings: ScorerSettings) -> str:
    _MARKED[settings.digest] = settings
    return settings.digest


def eval_of(state: TaskState) -> "Eval | None":
    return _EVALS.get(_EVAL_OF_SAMPLE.get(state.uuid, ""))


class Eval:
    def __init__(self, spec: EvalSpec) -> None:
        self._spec, self.epochs = spec, spec.config.epochs or 1
        self._runs: dict[ScorerSettings, Stream[Score]] = {}
        self._ended: set[str] = set()
        self._left: dict[str, tuple[Fields, list[dict[str, Any]]]] = {}
        """The samples that our scorers may not have seen, each with its records from an earlier eval."""
        self._any_generated = False

    def run_for(self, settings: ScorerSettings) -> Stream[Score]:
        if settings not in self._runs:
            self._runs[settings] = settings.open_run()
        return self._runs[settings]

    def sample_ended(self, sample: EvalSample) -> None:
        """A failure waits for the task's end, since an operator may still have the sample run again."""
        self._ended.add(name := item_id(sample.id, sample.epoch, self.epochs))
        self._left.pop(name, None)
        if sample.error:
            self._leave(sample)
        else:
            self._any_generated = True

    async def end(self, log: EvalLog) -> None:
        marks = ((scorer.metadata or {}).get(PACKAGE, "") for scorer in self._spec.scorers or ())
        named = [settings for each in marks if (settings := _MARKED.get(each))]
        if not (self._runs or named):
            return
        try:
            await self._find_the_rest(log)
        except BaseException:
            for run in self._runs.values():
                await anyio.to_thread.run_sync(run.leave_open)
            raise
        # Where no sample reached our scorers, either all failed, which is a run too, or scoring was off.
        for settings in list(self._runs) or ([] if self._any_generated else named):
            try:
                await anyio.to_thread.run_sync(self._finish, settings, log.status == "cancelled")
            except LedgerError as error:
                logging.getLogger(__name__).warning("The ledger does not hold all of this eval: %s", error)

    def _leave(self, sample: EvalSample) -> None:
        fields = fields_of(sample, self._spec.model, self.epochs)
        records = [
            metadata[PACKAGE]
            for score in (sample.scores or {}).values()
            if PACKAGE in (metadata := score.metadata or {})
        ]
        self._left[fields["id"]] = fields, records

    async def _find_the_rest(self, log: EvalLog) -> None:
        samples, results = self._spec.dataset.sample_ids or (), log.results
        planned = [(str(sample_id), epoch) for epoch in range(1, self.epochs + 1) for sample_id in samples]
        if len(self._ended) < max(len(planned), results.total_samples if results else 0):
            with suppress(FileNotFoundError):  # Inspect could not write it.
                logged = await read_eval_log_async(log.location, exclude_fields={"store"})
                for sample in logged.samples or ():
                    if item_id(sample.id, sample.epoch, self.epochs) not in self._ended:
                        self._any_generated |= not (sample.error or sample.scores)
                        self._leave(sample)
        for sample_id, epoch in planned:
            fields = skipped_sample_fields(sample_id, epoch, self._spec.model, self.epochs)
            if fields["id"] not in self._ended:
                self._left.setdefault(fields["id"], (fields, []))

    def _finish(self, settings: ScorerSettings, cancelled: bool) -> None:
        run = self.run_for(settings)
        if cancelled:
            run.interrupt()
        for name, (fields, records) in self._left.items():
            if name not in run:
                earlier = [each["run"] for each in records if each["rubric"]["checksum"] == settings.rubric.checksum]
                run.submit(self._item(fields, settings), reuse=earlier)
        run.finish()

    def _item(self, fields: Fields, settings: ScorerSettings) -> Item:
        try:
            return item_of(fields, settings.rubric, settings.map)
        except InputError as error:
            redactor = Redactor.of_environment()
            why = redactor.metadata("", redactor.error(fields["generation_error"] or str(error)))
            return Item(fields["id"], None, None, self._spec.model, fields["prompt_id"], generation_error=why[:4000])


# Registered with the first scorer, and not by the entry point, or every `inspect` command would announce it.
@hooks(name=PACKAGE, description="Records each eval as a run in the ledger.")
class _Following(Hooks):
    def needs_full_sample(self) -> bool:
        return False

    async def on_task_start(self, data: TaskStart) -> None:
        _EVALS[data.eval_id] = Eval(data.spec)

    async def on_sample_init(self, data: SampleInit) -> None:
        _EVAL_OF_SAMPLE[data.sample_id] = data.eval_id

    async def on_sample_end(self, data: SampleEnd) -> None:
        _EVAL_OF_SAMPLE.pop(data.sample_id, None)
        if running := _EVALS.get(data.eval_id):
            running.sample_ended(data.sample)

    async def on_task_end(self, data: TaskEnd) -> None:
        if running := _EVALS.pop(data.eval_id, None):
            with anyio.CancelScope(shield=True):
                await running.end(data.log)
