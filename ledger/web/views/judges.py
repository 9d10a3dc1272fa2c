"""How far a judge can be trusted: its calibrations, and its health over time."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ledger.core.calibration import calibration_detail as anchors_of
from ledger.core.events.base import Event
from ledger.core.events.quality import JudgeCalibrated
from ledger.quality.calibration_model import Calibration
from ledger.quality.health.model import Health
from ledger.quality.health.report import health
from ledger.quality.thresholds import REVIEW_DAYS
from ledger.reading.calibration import CalibrationStatus, calibrated_run, superseded_by
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import all_runs
from ledger.web.jobs import Task, extent
from ledger.web.problems import NotFoundError
from ledger.web.views.base import SCATTERED, SeqInPath, Standing, View, Visiting, WholeView, event_at, newest_first
from ledger.web.views.runs import Paging, listed_runs


class CalibrationOutcome(CalibrationStatus):
    superseded_by: CalibrationStatus | None = Field(description="The later calibration that stands in its place.")


class CalibrationList(View):
    paging: Paging
    calibrations: list[CalibrationOutcome] = Field(description="Each as it stood when it was made.")
    next: int | None = Field(description="Give this as `before` for the next page.")


class CalibrationPage(WholeView):
    outcome: CalibrationOutcome
    calibration: Calibration | None


class HealthDetail(WholeView):
    health: Health | None
    runs: dict[str, int] = Field(description="The seq of each run that it names.")


def calibration_list(visit: Visiting, paging: Annotated[Paging, Query()]) -> CalibrationList:
    """Every comparison of a judge with people, newest first."""
    log, limit = visit.log, paging.limit
    seqs = newest_first(log, JudgeCalibrated, paging.before)
    events = [log.event(seq, JudgeCalibrated) for seq in seqs[:limit]]
    return CalibrationList(
        ledger=Standing.of(visit),
        paging=paging,
        calibrations=[_outcome(log, event) for event in events if log.has_effect(event)],
        next=seqs[limit - 1] if seqs[limit:] else None,
    )


def calibration_detail(visit: Visiting, calibration: SeqInPath) -> CalibrationPage:
    """One calibration, with each pair of a judge's score and people's."""
    from ledger.quality.calibration_report import report  # It imports NumPy.

    log = visit.log
    event = event_at(log, calibration, JudgeCalibrated, "calibration")
    if not log.has_effect(event):
        raise NotFoundError(f"calibration {calibration} is not authorised, so it has no effect")
    detail = anchors_of(log, event)
    events = extent(log, calibrated_run(log, event)) if detail else 0
    if detail and not event.data.is_random:  # Correcting the run's figures reads all its items.
        events = min(events, SCATTERED * len(detail.anchors))
    task = Task(("calibration", event.seq), events, lambda later: report(later.log, event), settled=True)
    progress, result = visit.read(task)
    return CalibrationPage(
        ledger=Standing.of(visit), progress=progress, outcome=_outcome(log, event), calibration=result
    )


def health_detail(visit: Visiting) -> HealthDetail:
    """Each lineage over time, and the alarms of those in use."""
    events = SCATTERED * len(listed_runs(visit.log))
    progress, result = visit.read(Task("health", events, lambda later: _health(later.log)))
    found, runs = result or (None, {})
    return HealthDetail(ledger=Standing.of(visit), progress=progress, health=found, runs=runs)


def _outcome(log: ProvedLog, event: Event[JudgeCalibrated]) -> CalibrationOutcome:
    run = calibrated_run(log, event)
    status = CalibrationStatus.of(log, run, [event], AnsweringModels(run))
    return CalibrationOutcome(**vars(status), superseded_by=superseded_by(log, event))


def _health(log: ProvedLog) -> tuple[Health, dict[str, int]]:
    return health(log, None, REVIEW_DAYS), {run.name: run.seq for run in all_runs(log)}
