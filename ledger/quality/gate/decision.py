"""Holding a run against a gate's conditions."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from pydantic import Field

from ledger.core.calibration import (
    anchors_are_the_queues_ratings,
    figures_follow_from_the_anchors,
    verdict_follows_from_the_figures,
)
from ledger.core.dossier import Run
from ledger.core.events.quality import JudgeCalibrated
from ledger.core.observations import Cosignature, LogSoFar, Observations
from ledger.errors import RefusedError
from ledger.estimates import Interval
from ledger.quality.gate.approved import ApprovalStatus, approval_status, require_stated_lineage
from ledger.quality.gate.baseline import baseline_run, require_same_reading, require_same_rubrics
from ledger.quality.gate.conditions import Condition, Gate
from ledger.quality.gate.noise import Noise, assess_drop
from ledger.quality.gate.tally import ModelTally, Tally
from ledger.reading.calibration import CalibrationStatus, calibrations_of
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.result import Number, Result, number, number_or_none

_FIT = ("calibrated", "no_judge")
"""The states that `--require-calibrated` accepts."""


class GateCheck(Result):
    model: str | None = Field(None, description="Null for a condition on the whole run.")
    condition: Condition
    passed: bool
    actual: Number | None = Field(None, description="Null if there is nothing to compute it from.")
    limit: Number | None = None
    scored: int = Field(0, description="The items that the mean and the pass rate cover.")
    capped: int = 0
    unreviewed: int = Field(0, description="Scores without a valid reply. They are in the mean, and count as missing.")
    empty: int = Field(0, description="Items that score 0 because their response is empty.")
    overridden: int = 0
    baseline_overridden: int = 0
    quotes_dropped: int = Field(0, description="Deductions that cost nothing because their quote was not found.")
    passed_on_dropped: int = Field(0, description="Items, not overridden, that would have failed had those counted.")
    run: str | None = Field(None, description="For `overrides` and `judge_model`: the run, or its baseline.")
    names: list[str] = Field([], description="For those two: the items, or the models.")
    prompts: int | None = Field(None, description="For `drop`: the prompts that both runs have a score for.")
    paired_drop: Number | None = Field(None, description="The drop over those prompts.")
    interval: Interval | None = Field(None, description="Its 95% confidence interval. Null if prompts do not vary.")
    noise: Noise | None = Field(None, description="Null without `--allow-noise`.")


class GateResult(Result):
    run: str
    passed: bool
    checks: list[GateCheck]
    calibration: CalibrationStatus | None = Field(description="Null unless the gate requires it.")
    approval: ApprovalStatus | None = Field(None, description="Null unless the gate requires it.")
    cosignatures: list[Cosignature] = Field([], description="Those that count under the witness policy, if any.")
    history_checked: bool = Field(description="False with no pin and no checkpoint, when a rollback would not show.")


def apply_gate(log: ProvedLog, run: Run, gate: Gate) -> GateResult:
    """Check a run against the gate's conditions, and under `require_approved` against its approval's too."""
    _require_whole_and_trusted(log, gate)
    if not gate.require_approved:
        return _apply_conditions(log, run, gate)
    status = approval_status(log, run)
    results = [_apply_conditions(log, run, each) for each in _approved_and_given(status, gate)]
    checks = [GateCheck(condition="approved", passed=status.state == "approved")]
    for result in results:
        checks += [check for check in result.checks if check not in checks]
    calibrations = [result.calibration for result in results if result.calibration]
    return GateResult(
        run=run.name,
        passed=all(check.passed for check in checks),
        checks=checks,
        calibration=min(calibrations, key=lambda each: each.state in _FIT, default=None),
        approval=status,
        history_checked=log.has_history,
    )


def _approved_and_given(status: ApprovalStatus, given: Gate) -> list[Gate]:
    """Return the approved conditions, and any that the caller adds. Both must hold, so a caller cannot relax any."""
    if status.cited is None:
        return [given]
    conditions: dict[str, Any] = status.cited.conditions
    approved = Gate(**conditions, require_approved=True)
    if given == Gate(require_approved=True):
        return [approved]
    max_missing = approved.max_missing if given.max_missing is None else given.max_missing
    return [approved, replace(given, max_missing=max_missing, allow_models=given.allow_models or approved.allow_models)]


def _apply_conditions(log: ProvedLog, run: Run, gate: Gate) -> GateResult:
    opened = run.opened.data
    baseline = None if gate.baseline is None else baseline_run(log, gate.baseline, opened.lineage, opened.engine)
    overrides = EarlierOverrides(log, max(run.seq, baseline.seq if baseline else 0))
    tally, earlier = Tally(log, run, by_prompt=baseline is not None, overrides=overrides), None
    if gate.require_approved and opened.approval is not None and tally.has_all_items:
        require_stated_lineage(run, tally.rubrics)
    if baseline:
        earlier = Tally(log, baseline, by_prompt=True, overrides=overrides)
        require_same_rubrics(baseline, earlier, tally.assignments)
        require_same_reading(baseline, earlier, tally)

    models = _with_baselines(tally, earlier)
    checks = [check for name, model, before in models for check in _checks(gate, name, model, before)]
    if run.seq in log.abandonments:
        checks.append(GateCheck(condition="abandoned", passed=False))
    elif not tally.has_all_items:
        checks.append(GateCheck(condition="closed", passed=False))
    checks += _standing_checks(run, tally, gate, earlier)
    if baseline and earlier and baseline.seq != run.seq:
        checks += _standing_checks(baseline, earlier, gate, tally)
    status = _calibration(log, run, tally, gate.least_pearson()) if gate.require_calibrated else None
    if status:
        holds, limit = status.state in _FIT, number(gate.least_pearson())
        checks.append(GateCheck(condition="calibrated", passed=holds, actual=status.pearson, limit=limit))
    passed = all(check.passed for check in checks)
    return GateResult(run=run.name, passed=passed, checks=checks, calibration=status, history_checked=log.has_history)


def _standing_checks(run: Run, tally: Tally, gate: Gate, compared: Tally | None) -> Iterator[GateCheck]:
    """Check that the run's scores are the ones that count: no override is left behind, and no fallback model judged."""
    if tally.left_behind:
        count = len(tally.left_behind)
        yield GateCheck(
            condition="overrides", passed=False, actual=count, limit=0, run=run.name, names=tally.left_behind
        )
    others = tally.answered_by.other_models()
    if others:
        fallbacks = tally.answered_by.fallbacks(compared.answered_by if compared else None)
        refused = {model: count for model, count in fallbacks.items() if model not in gate.allow_models}
        count, names = sum(refused.values()), list(refused or others)
        yield GateCheck(condition="judge_model", passed=not refused, actual=count, limit=0, run=run.name, names=names)


def _require_whole_and_trusted(log: ProvedLog, gate: Gate) -> None:
    log.require_accepted_forks()
    log.require_trusted()
    if log.scope.kind == "subject":
        raise RefusedError("a subject's bundle holds only a part of each run, so no gate applies to it")
    if log.scope.is_partial and gate.require_approved:
        raise RefusedError("a bundle of one run cannot show that it is the first of its items. Use the whole ledger")
    if log.scope.is_partial and gate.require_calibrated:
        raise RefusedError("a bundle of one run cannot show which calibration is the latest. Use the whole ledger")


def _with_baselines(tally: Tally, earlier: Tally | None) -> Iterator[tuple[str, ModelTally, ModelTally | None]]:
    """Pair each model with its baseline: the only one there is, or else the one of its name, leaving none out."""
    if earlier is None or len(earlier.models) == 1:
        only = next(iter(earlier.models.values())) if earlier else None
        return ((name, model, only) for name, model in sorted(tally.models.items()))
    return ((name, tally.models[name], earlier.models[name]) for name in sorted({*tally.models, *earlier.models}))


def _checks(gate: Gate, name: str, model: ModelTally, before: ModelTally | None) -> Iterator[GateCheck]:
    # Rows that were left out of the file count as missing too, as far as a baseline shows them. So do unreviewed
    # scores: their cap may be above what a review would have given, and a failing judge must not raise a mean.
    expected = max(model.total, before.total if before else 0)
    drop = model.drop_from(before) if before else None
    actual: dict[Condition, Fraction | None] = {
        "missing": Fraction(expected - model.scored + model.unreviewed),
        "mean": model.mean,
        "pass_rate": Fraction(model.passed, model.scored) if model.scored else None,
        "drop": drop.points if drop else None,
    }
    for condition, limit in gate.limits(expected).items():
        value = actual[condition]
        check = GateCheck(
            model=name,
            condition=condition,
            passed=value is not None and (value <= limit if condition in ("missing", "drop") else value >= limit),
            actual=number_or_none(value),
            limit=number(limit),
            scored=model.scored,
            capped=model.capped,
            unreviewed=model.unreviewed,
            empty=model.empty,
            overridden=model.overridden,
            quotes_dropped=model.quotes_dropped,
            passed_on_dropped=model.passed_on_dropped,
            baseline_overridden=before.overridden if before else 0,
        )
        if condition == "drop" and drop:
            estimate = assess_drop(drop, limit, gate.allowed_noise())
            paired_drop = number(drop.paired) if drop.by_prompt else None
            more = {"prompts": len(drop.by_prompt), "paired_drop": paired_drop, **estimate._asdict()}
            check = check.model_copy(update=more)
        yield check


def _calibration(log: ProvedLog, run: Run, tally: Tally, least: Fraction) -> CalibrationStatus:
    """Return the run's calibration status. One that would pass the gate is computed again first."""
    status = CalibrationStatus.of(log, run, calibrations_of(log, run), tally.answered_by, least)
    if status.state in _FIT and status.seq is not None:
        event, so_far = log.event(status.seq, JudgeCalibrated), LogSoFar(log, Observations())
        verdict_follows_from_the_figures(so_far, event)
        figures_follow_from_the_anchors(so_far, event)
        anchors_are_the_queues_ratings(so_far, event)
    return status
