"""What the verbs that score are given, and turning it into what a run needs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypedDict

from ledger.api.connector import Checkpoints, PathLike
from ledger.core.events.base import checked_name
from ledger.core.events.runs import Versioned
from ledger.errors import InputError
from ledger.intake.python_data import PythonItems
from ledger.intake.row import ReadOptions
from ledger.intake.rubrics import load_rubrics
from ledger.judges.recorded import RecordedJudge
from ledger.judges.resolve import JudgeSpec, resolve_judge
from ledger.quality.gate.conditions import Gate
from ledger.runs.limits import RETRIES, Limits
from ledger.runs.opening import RunNaming
from ledger.runs.plan import Judge
from ledger.runs.session import OnProgress
from ledger_scoring.common.limits import PANEL_MEMBERS
from ledger_scoring.common.rubric import Rubric
from ledger_scoring.common.spec import RubricError

Items = PathLike | PythonItems
"""A file, a folder, mappings, a pandas DataFrame or a Hugging Face dataset."""
Judges = JudgeSpec | list[JudgeSpec] | tuple[JudgeSpec, ...]
"""Several make a panel."""
Rubrics = PathLike | Rubric | Mapping[str, object] | Sequence[Rubric | Mapping[str, object]]


class JudgeOptions(TypedDict, total=False):
    repeat: int | None
    """How many members of a panel each judge is."""
    base_url: str | None
    """The judge's server."""
    concurrency: int | None
    """The most requests in flight at once. The default is the policy's."""
    timeout: float | None
    """Seconds for one request. The default is the policy's."""
    retries: int | None
    """How often a failed request is sent again before its item is left pending."""
    max_cost: float | None
    """What the whole run may cost, by the policy's prices."""
    accept_refusals: bool | None
    """Whether a 400, 403 or 422 that may concern one item ends that item, with no proof that the judge works."""
    on_progress: OnProgress | None


class OpenRunOptions(TypedDict, total=False):
    """Those of `JudgeOptions` that one process can keep to without knowing what the others do."""

    base_url: str | None
    concurrency: int | None
    timeout: float | None
    retries: int | None
    accept_refusals: bool | None


class RunOptions(JudgeOptions, total=False):
    name: str | None
    """The run's permanent name. The default is run-1, run-2 and so on."""
    again: bool
    """Make a new run although one of the same input has finished."""


class ScoreOptions(RunOptions, total=False):
    reuse: str | None
    """A run whose valid replies are taken over where the item, the judge view and the policy match."""
    gate: Gate | None
    """Applied once the run is scored. Its baseline is checked before anything is paid for."""
    checkpoints: Checkpoints
    """Held outside the ledger. Unless the log extends each, nothing is written."""
    accept_forks: Iterable[str]
    """The origins of forks whose lost events are accepted."""
    benchmark: str | None
    """NAME@VERSION, kept in each score's provenance."""
    map: Mapping[str, str]
    """Our field to their column or a dotted path into it, such as {"response": "answer"}."""
    encoding: str | None
    """Of the items' text files. The default is UTF-8."""
    manifest: PathLike | None
    """A table that adds fields to the files of a folder."""
    sheet: str | None
    """The sheet to read in a workbook."""


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    """A mistyped `max_cost` must not be ignored."""
    unknown = options.keys() - known.__annotations__.keys()
    if unknown:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def rubrics_from(given: Rubrics | None) -> list[Rubric]:
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        return load_rubrics(Path(given))
    try:
        listed = given if isinstance(given, Sequence) else [given]
        return [rubric if isinstance(rubric, Rubric) else Rubric.parse(rubric) for rubric in listed]
    except RubricError as error:
        raise InputError.at("the rubric", error.problem, field=error.field) from None


@contextmanager
def judges_from(given: Judges | None, options: JudgeOptions) -> Iterator[list[Judge]]:
    """Resolve no judge, one, or the members of a panel."""
    if given is None:
        given = []
    specs = given if isinstance(given, list | tuple) else [given]
    repeat = 1 if options.get("repeat") is None else options["repeat"]
    if not isinstance(repeat, int) or repeat < 1 or (repeat > 1 and not specs):
        raise InputError("--repeat needs a judge, and a whole number of 1 or more")
    if len(specs) * repeat > PANEL_MEMBERS:
        raise InputError(f"a panel of {len(specs) * repeat:,} is over the limit of {PANEL_MEMBERS} members")
    with ExitStack() as stack:
        judges = []
        for spec in specs:
            for _ in range(repeat):
                judges.append(resolve_judge(spec, base_url=options.get("base_url")))
                if isinstance(judges[-1], RecordedJudge):
                    stack.enter_context(judges[-1])
        yield judges


def limits_from(options: JudgeOptions) -> Limits:
    retries = options.get("retries")
    if retries is None:
        retries = RETRIES
    accept_refusals = bool(options.get("accept_refusals"))
    return Limits(options.get("concurrency"), options.get("timeout"), retries, options.get("max_cost"), accept_refusals)


def naming_from(options: RunOptions) -> RunNaming:
    name = options.get("name")
    return RunNaming(None if name is None else checked_name(name, "a run's name"), options.get("again", False))


def reading_from(options: ScoreOptions) -> ReadOptions:
    given = options.get("manifest")
    manifest = Path(given) if given else None
    return ReadOptions(options.get("map") or {}, options.get("encoding") or "utf-8", manifest, options.get("sheet"))


def benchmark_from(given: str | None) -> Versioned | None:
    if given is None:
        return None
    name, at, version = given.rpartition("@") if "@" in given else (given, "", "")
    version_name = checked_name(version, "a benchmark's version") if at else None
    return Versioned(name=checked_name(name, "a benchmark's name"), version=version_name)
