"""A run in a few numbers. They are always the engine's: an override is counted, but changes no mean."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Self, get_args

from pydantic import Field

from ledger.core.dossier import Run
from ledger.core.events.governance import ScoreOverridden
from ledger.core.events.items import Usage
from ledger.core.events.runs import RubricRegistered
from ledger.core.statistics import FlagKey, OutcomeKey, Statistics, totals_of
from ledger.estimates import LEAST_CLUSTERS, Interval, estimate_mean
from ledger.reading.approvals import benchmark_name
from ledger.reading.calibration import CalibrationStatus, calibration_status
from ledger.reading.clusters import PromptScore, RunScores, clustered
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_statistics
from ledger.result import Number, Result, number, number_or_none
from ledger_scoring.common.results import RejectionCode

NO_MODEL = "(no model)"

_REJECTED_BECAUSE = {
    "truncated": "the reply was cut off",
    "refused": "the judge refused to answer",
    "not_json": "the reply was not one JSON object and nothing else",
    "duplicate_key": "a key was given twice",
    "missing_criterion": "a criterion was left out",
    "unknown_criterion": "it named a criterion that the rubric lacks",
    "bad_score": "a score was not a whole number on its scale, or a verdict not true or false",
    "bad_reason": "a reason was blank or too long",
    "unknown_error_rule": "it named an error rule that the rubric lacks",
    "empty_but_scored": "it called the response empty, and still gave it points",
    "rubric_mismatch": "it was recorded for another rubric",
    "bad_shape": "a field was missing, unknown or of the wrong type",
}


class Counts(Result):
    total: int
    scored: int
    passed: int
    failed: int
    capped: int = Field(description="Scores that a cap lowered.")
    unreviewed: int = Field(description="Scores given under a `review_unavailable` cap.")
    unscored: int
    pending: int
    generation_failed: int
    overridden: int
    split: int = Field(0, description="Items that some of a panel's members would pass, and some fail.")
    passed_on_dropped: int = Field(0, description="Items that would have failed had the dropped quotes counted.")
    mean: Number | None = Field(description="Over the scored items alone; null if there are none.")

    @classmethod
    def of(cls, outcomes: Counter[OutcomeKey], overridden: int, flags: Counter[FlagKey] | None = None) -> Self:
        flags = flags or Counter()
        totals = totals_of(outcomes.items())
        return cls(
            **totals.model_dump(exclude={"sum"}),
            failed=totals.scored - totals.passed,
            pending=totals.total - totals.scored - totals.unscored - totals.generation_failed,
            overridden=overridden,
            split=sum(count for key, count in flags.items() if key.flag == "split"),
            passed_on_dropped=sum(count for key, count in flags.items() if key.flag == "passed_on_dropped"),
            mean=number(totals.sum / totals.scored) if totals.scored else None,
        )

    @property
    def is_complete(self) -> bool:
        """Whether the judge did its part for every item."""
        return not (self.unscored or self.pending or self.unreviewed)


class MeanInterval(Result):
    interval: Interval | None = Field(None, description="The mean's 95% confidence interval, clustered by prompt.")
    why_no_interval: str | None = None


class Summary(Counts):
    run: str
    seq: int = Field(description="Its `run.opened` event.")
    opened_at: str
    actor: str
    closed: bool | None = Field(description="Null in a subject's bundle, which does not say.")
    abandoned: bool = Field(False, description="Whether a person ended it unfinished. It is then never closed.")
    engine: str
    lineage: str = Field(description="Runs of two lineages are never pooled, and only `diff` compares them.")
    rubrics: list[str] = Field(description="Each as id@version.")
    judge: str | None = Field(description="For a panel, its members' judges, with commas between them.")
    recorded: bool = Field(description="Whether replies came from a file, so that the ledger did not see the calls.")
    members: list[str] = Field(description="For a panel, its members' runs.")
    member_of: str | None = Field(description="For a member, its panel's run.")
    quotes_dropped: int = Field(description="Deductions that cost nothing because their quote was not found.")
    rejections: dict[str, int] = Field(description="How many of its replies were rejected, by the code of the cause.")
    other_models: dict[str, int] = Field(
        description="How many replies came from each model that does not have the name that was asked for."
    )
    overrides_left_behind: list[str] = Field(
        description="Items with an override in an earlier run that was neither carried over nor dropped."
    )
    calibration: CalibrationStatus = Field(description="Whether its judge is known to agree with people.")
    benchmark: str | None
    rescores: str | None = Field(description="The run whose items it scores again.")
    repeats: str | None = Field(description="The first earlier run of exactly this input.")
    by_model: dict[str, Counts] = Field(description="Empty if no item names its model.")
    requests: int = Field(description="Every judge request of the run, over all commands.")
    usage: Usage
    cost: Number | None
    latency_ms: int = Field(description="The sum over its requests.")

    @property
    def why_rejected(self) -> str:
        """The `rejections` in words."""
        causes = (f"{count:,} because {_REJECTED_BECAUSE[code]} ({code})" for code, count in self.rejections.items())
        return "; ".join(causes)


def summarize(
    log: ProvedLog, run: Run, statistics: Statistics | None = None, overrides: EarlierOverrides | None = None
) -> Summary:
    """Sum a run up. A caller that already has its statistics, or the earlier overrides, saves reading them again."""
    if overrides is None:
        overrides = EarlierOverrides(log, run.seq)
    statistics = statistics or run_statistics(log, run)
    trails = log.trails(log.items_with(ScoreOverridden, runs=range(run.seq, run.seq + 1))).values()
    overridden = Counter(trail.submitted.data.model for trail in trails if trail.override and trail.run == run.seq)
    asked = _with_the_members(log, run, statistics)
    opened, spent, benchmark = run.opened.data, asked.spent, run.opened.data.benchmark
    outcomes = statistics.outcomes.copy()
    if not log.scope.is_partial:  # A run that was cut off while its items went in.
        outcomes[OutcomeKey(None, "pending")] += max(0, (opened.items or 0) - outcomes.total())
    return Summary(
        **vars(Counts.of(outcomes, overridden.total(), statistics.flags)),
        run=run.name,
        seq=run.seq,
        opened_at=run.opened.at,
        actor=run.opened.actor,
        closed=None if log.scope.kind == "subject" else log.closing(run) is not None,
        abandoned=run.seq in log.abandonments,
        engine=opened.engine,
        lineage=opened.lineage,
        rubrics=sorted({log.once(_rubric_name, key.rubric) for key in statistics.rubrics or asked.rubrics}),
        judge=", ".join(policy.id for policy in run.policies) or None,
        recorded=run.recorded,
        members=[member.name for member in run.members],
        member_of=_run_name(log, run.panel_run),
        quotes_dropped=sum(count for key, count in statistics.verdicts.items() if key.verdict == "quote_not_found"),
        rejections=_rejections(asked),
        other_models=AnsweringModels.of(log, run, statistics).other_models(),
        overrides_left_behind=overrides.look_up(run, statistics.outcomes.total()),
        calibration=calibration_status(log, run, statistics),
        benchmark=benchmark_name(benchmark) if benchmark else None,
        rescores=_run_name(log, opened.rescores),
        repeats=_run_name(log, opened.repeats),
        by_model=counts_by_model(statistics, overridden),
        requests=asked.calls.total(),
        usage=Usage(input_tokens=spent.input_tokens, output_tokens=spent.output_tokens),
        cost=number_or_none(spent.cost),
        latency_ms=spent.latency_ms,
    )


def _with_the_members(log: ProvedLog, run: Run, statistics: Statistics) -> Statistics:
    """Return the statistics that hold a run's requests. A panel's are made by its members."""
    if not run.members or run.opened.data.rescores is not None or log.scope.is_partial:
        return statistics
    together = Statistics()
    for member in run.members:
        together.merge(run_statistics(log, member))
    return together


def _rejections(statistics: Statistics) -> dict[str, int]:
    counts = Counter[str]()
    for key, count in statistics.calls.items():
        if key.result in get_args(RejectionCode):
            counts[key.result] += count
    return dict(counts.most_common())


def mean_interval(scores: Iterable[PromptScore]) -> MeanInterval:
    """Estimate the interval of these scores' mean, or say why there is none."""
    clusters = clustered(scores)
    if len(clusters) < LEAST_CLUSTERS:
        return MeanInterval(
            why_no_interval=f"A confidence interval needs scores for {LEAST_CLUSTERS} prompts, not {len(clusters)}."
        )
    interval = estimate_mean(clusters).interval
    if interval is None:
        return MeanInterval(why_no_interval="Every prompt has the same score, so there is no confidence interval.")
    return MeanInterval(interval=interval)


def intervals_by_model(scores: RunScores, models: Iterable[str]) -> dict[str, MeanInterval]:
    """Estimate the interval of each model that a summary lists."""
    named = {model or NO_MODEL: own for model, own in scores.by_model.items()}
    return {model: mean_interval(named.get(model, ())) for model in models}


def counts_by_model(statistics: Statistics, overridden: Counter[str | None]) -> dict[str, Counts]:
    groups: defaultdict[str | None, Counter[OutcomeKey]] = defaultdict(Counter)
    for key, count in statistics.outcomes.items():
        groups[key.model][key] = count
    flags: defaultdict[str | None, Counter[FlagKey]] = defaultdict(Counter)
    for flag, count in statistics.flags.items():
        flags[flag.model][flag] = count
    if groups.keys() == {None}:
        return {}
    ordered = sorted(groups, key=lambda model: (model is None, model))
    return {model or NO_MODEL: Counts.of(groups[model], overridden[model], flags[model]) for model in ordered}


def _rubric_name(log: ProvedLog, seq: int) -> str:
    return log.event(seq, RubricRegistered).data.name


def _run_name(log: ProvedLog, seq: int | None) -> str | None:
    if seq is None:
        return None
    return log.run(seq).name if log.has_event(seq) else f"#{seq}"
