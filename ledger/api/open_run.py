"""`OpenRun`, through which a service adds items to a run one at a time."""

import asyncio
import os
import threading
import weakref
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ledger.api import options as given
from ledger.api import score_steps
from ledger.api.connector import Connector
from ledger.api.options import JudgeOptions, OpenRunOptions, Rubrics
from ledger.core.dossier import Dossier
from ledger.core.events.base import checked_name
from ledger.errors import InputError, RefusedError
from ledger.intake.batch import load_batch
from ledger.intake.row import ReadOptions
from ledger.judges.function import NamedJudge
from ledger.judges.recorded import RecordedJudge
from ledger.judges.resolve import JudgeSpec
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record
from ledger.runs.plan import PlannedRubric, needed_judges, plan_stream
from ledger.runs.reports import Scored
from ledger.runs.shared import open_shared_run
from ledger.runs.shared_stream import SharedStream
from ledger.runs.stream_thread import StreamSetup
from ledger_scoring.common.item import Item


@dataclass
class _InProcess:
    """What an `OpenRun` has in one process. A thread and its connections survive neither a fork nor a pickle."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    streams: list[SharedStream[Record]] = field(default_factory=list)
    """The last one takes new items. The others are finishing theirs."""

    def end(self) -> None:
        for stream in self.streams:
            stream.end()


class OpenRun:
    """A run that takes items until it is closed. Threads may share it, and it may be pickled or inherited by a fork."""

    def __init__(
        self, connector: Connector, name: str, rubric: Rubrics, judge: JudgeSpec | None, options: OpenRunOptions
    ) -> None:
        given.refuse_unknown(options, OpenRunOptions)
        self.name = checked_name(name, "a run's name")
        rubrics = given.rubrics_from(rubric)
        if len(rubrics) != 1:
            raise InputError(f"an open run takes one rubric, not {len(rubrics)}")
        if callable(judge) and not isinstance(judge, NamedJudge):
            raise InputError("every process must name the same judge, so wrap the function with named_judge")
        if isinstance(judge, str | Path) and os.path.isfile(judge):  # noqa: PTH113 - It never raises.
            judge = Path(judge).absolute()  # A server may change its folder.
        self._connector, self._rubric, self._options = connector, rubrics[0], cast("JudgeOptions", options)
        self._judge = judge if self._rubric.terms.needs_judge else None
        self._by_process: dict[int, _InProcess] = {}
        setup = self._setup()
        if setup.judge:
            setup.judge.prepare()  # So that a missing key shows as the service starts.
        with connector.first_writer() as writer:
            plan = plan_stream(self._rubric, setup.judge, None)
            self._run = open_shared_run(writer, plan, self.name)
        self._policy_checksum = plan.policy_checksum

    def __repr__(self) -> str:
        return f"OpenRun({self.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_by_process": {}}

    def add(self, item: Mapping[str, object]) -> Record:
        """Score one item, which must have an `id`, and return its record once that is committed.

        The same item again gets the same record, and is judged only if it is still pending. If the judge cannot be
        reached, the record's status is `pending` and it has no score. Its `override_left_behind` is always None, since
        finding one reads every earlier override: `Ledger.scores` and `Ledger.explain` give it.

        Raises:
            InputError: The item is not valid, or the run has its id with other content.
            RefusedError: The item is new, and the run is closed, being closed or abandoned.
        """
        return self._submit(item).result()

    async def add_async(self, item: Mapping[str, object]) -> Record:
        """Do what `add` does, without blocking the event loop. If the caller is cancelled, scoring goes on."""
        return await asyncio.wrap_future(await asyncio.to_thread(self._submit, item))

    def close(self) -> Scored:
        """Close the run for every process, as `Ledger.close` does. This process's items so far are scored first."""
        local = self._in_process()
        with local.lock:
            local.end()
            streams = local.streams
        for stream in streams:
            stream.join()
        return score_steps.resume(self._connector, self.name, self._judge, self._options, close=True)

    def _submit(self, fields: Mapping[str, object]) -> Future[Record]:
        item, local = self._validated(fields), self._in_process()
        with local.lock:
            future = local.streams[-1].submit(item) if local.streams else None
            if future is None:
                earlier = [stream for stream in local.streams if stream.is_alive]
                stream = self._new_stream(earlier)
                future = stream.start_with(item)
                local.streams = [*earlier, stream]
        return future

    def _new_stream(self, earlier: list[SharedStream[Record]]) -> SharedStream[Record]:
        setup = self._setup()
        if setup.judge and setup.judge.policy.checksum != self._policy_checksum:
            raise RefusedError(f"the judge's policy has changed since run {self.name} was opened")
        return SharedStream(setup, self._connector.writer, _record_of, self._run, earlier)

    def _in_process(self) -> _InProcess:
        fresh = _InProcess()
        local = self._by_process.setdefault(os.getpid(), fresh)
        if local is fresh:
            weakref.finalize(self, local.end)
        return local

    def _validated(self, fields: Mapping[str, object]) -> Item:
        if isinstance(fields, Mapping) and (fields.get("id") is None or not str(fields["id"]).strip()):
            raise InputError.at("the item", "needs an id, by which a retry is recognised", field="id")
        with load_batch([fields], [self._rubric], ReadOptions()) as batch:
            ((item, rubric),) = batch.items()
        if rubric.checksum != self._rubric.checksum:
            problem = f"run {self.name} has one rubric, fixed when it was opened. Open a run for each rubric"
            raise InputError.at("the item", problem, field="rubric")
        return item

    def _setup(self) -> StreamSetup:
        """Make a judge, not yet prepared. Each stream needs its own, since it closes the judge's client."""
        with given.judges_from(self._judge, self._options) as resolved:
            judges = needed_judges({self._rubric.checksum: PlannedRubric.of(self._rubric)}, resolved)
        judge = judges[0] if judges else None
        if len(judges) > 1 or isinstance(judge, RecordedJudge):
            raise InputError("an open run takes one live judge. Once it is closed, a panel can re-score it")
        return StreamSetup(self._rubric, judge, given.limits_from(self._options), self.name, None)


def _record_of(log: ProvedLog, dossier: Dossier) -> Record:
    return Record.of(dossier)
