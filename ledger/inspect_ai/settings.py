"""A scorer's arguments, checked before any sample is paid for, and the runs that they open."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Unpack

from inspect_ai.scorer import Score
from pydantic import BaseModel

from ledger.api import options as given
from ledger.api.connector import Connector, PathLike
from ledger.api.options import Rubrics, ScoreOptions
from ledger.core.dossier import Dossier
from ledger.errors import InputError
from ledger.extras import PACKAGE
from ledger.judges.policy import Policy
from ledger.judges.recorded import RecordedJudge
from ledger.judges.resolve import JudgeSpec
from ledger.reading.explanation import explain
from ledger.reading.proved import ProvedLog
from ledger.reading.records import Record
from ledger.runs import execute
from ledger.runs.plan import PlannedRubric, needed_judges
from ledger.runs.stream import Stream
from ledger.runs.stream_thread import StreamSetup
from ledger_scoring.common.item import encodable

_LOGGED = "Inspect copies a scorer's arguments into its log"


class ScorerSettings:
    def __init__(
        self, rubric: Rubrics, judge: JudgeSpec | None, ledger: PathLike | None, **options: Unpack[ScoreOptions]
    ) -> None:
        _refuse_credentials(judge, ledger, options.get("base_url"))
        rubrics = given.rubrics_from(rubric)
        if len(rubrics) != 1:
            raise InputError(f"the scorer takes one rubric, not {len(rubrics)}")
        self.rubric, self.map = rubrics[0], options.get("map") or {}
        # Inspect is in the task's own folder only while it loads the task.
        is_file = isinstance(judge, str | Path) and os.path.isfile(judge)  # noqa: PTH113 - It never raises.
        self._judge = Path(str(judge)).absolute() if is_file else judge
        self._ledger, self._options = ledger, options
        self._setup()
        named = getattr(judge, "policy", None) or getattr(judge, "__qualname__", self._judge)
        self.digest = sha256(ascii((self.rubric.checksum, named, ledger, options)).encode()).hexdigest()
        """The same for settings that open the same runs."""

    def open_run(self) -> Stream[Score]:
        """Only now is the environment read for good, since Inspect loads its `.env` when an eval starts."""
        setup = self._setup()
        execute.prepare([setup.judge] if setup.judge else [], setup.limits)
        return Stream(setup, Connector(self._ledger).first_writer, _score_of)

    def _setup(self) -> StreamSetup:
        with given.judges_from(self._judge, self._options) as resolved:
            judges = needed_judges({self.rubric.checksum: PlannedRubric.of(self.rubric)}, resolved)
        if len(judges) > 1:
            raise InputError("the scorer takes one judge. For a panel, use `ledger score` on the eval's log")
        judge = judges[0] if judges else None
        if isinstance(judge, RecordedJudge):
            raise InputError("recorded replies are not about an eval's new responses. Use `ledger score` on its log")
        limits, naming = given.limits_from(self._options), given.naming_from(self._options)
        execute.check_limits(judges, limits)
        return StreamSetup(
            self.rubric, judge, limits, naming.name, given.benchmark_from(self._options.get("benchmark"))
        )


def _refuse_credentials(judge: JudgeSpec | None, ledger: PathLike | None, base_url: str | None) -> None:
    if "://" in str(ledger):
        raise InputError(f"{_LOGGED}, so the ledger's URL goes in LEDGER_URL")
    if {"@", "?"} & {*(base_url or ""), *((judge.endpoint or "") if isinstance(judge, Policy) else "")}:
        raise InputError(f"{_LOGGED}, so a URL with a user name or a query goes in a policy file, as its endpoint")
    if isinstance(judge, BaseModel) and not isinstance(judge, Policy):
        raise InputError(f"{_LOGGED}, with every field of this judge. Wrap it with named_judge")


def _score_of(log: ProvedLog, dossier: Dossier) -> Score:
    """Inspect leaves an unscored sample out of every metric."""
    explained = explain(log, dossier)
    record = explained.model_dump(mode="json", include=set(Record.model_fields))
    paragraphs = [explained.verdict, " ".join(explained.because)]
    if explained.judge_explanation and explained.judge_explanation not in paragraphs[1]:
        paragraphs.append(f'The judge wrote: "{explained.judge_explanation}"')
    text = encodable("\n\n".join(paragraphs))
    if explained.final is None:
        return Score.unscored(reason=explained.withheld or "pending", explanation=text, metadata={PACKAGE: record})
    return Score(value=explained.final, explanation=text, metadata={PACKAGE: record})
