"""Which calibration speaks for a run, and what it says.

A calibration covers the runs of one lineage, since other weights or points give other final scores. The latest one
counts. There are two exceptions, where the lineage does not say who judged:
- All files of recorded replies share one policy, so such a calibration covers its own run alone.
- A provider may put another model behind a name, so a calibration covers only the models that answered in it.
  In a panel, each must have answered for the same member.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, Self

from pydantic import Field

from ledger.core.dossier import Run
from ledger.core.events.base import Event
from ledger.core.events.codec import UnprovedEvent
from ledger.core.events.quality import LEAST_KAPPA, JudgeCalibrated
from ledger.core.reader import Reader
from ledger.core.statistics import Statistics
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_statistics
from ledger.result import Number, Result, number_or_none

STANDARD = Fraction(4, 5)
"""The Pearson that makes a judge calibrated, whatever lower `--min` a calibration was run with."""

State = Literal["calibrated", "failed", "weak", "stale", "uncalibrated", "no_judge", "unknown"]


class CalibrationStatus(Result):
    state: State = Field(
        description="`weak` passed only a lowered `--min`, or in release 1.0.0 with a kappa under 0.6. "
        "`stale` was calibrated while another model answered. A subject's bundle leaves it `unknown`."
    )
    run: str | None = Field(None, description="The run that was calibrated.")
    seq: int | None = Field(None, description="Its `judge.calibrated` event.")
    at: str | None = None
    n: int | None = None
    pearson: Number | None = Field(None, description="Null if it is undefined, or if people gave verdicts.")
    kappa: Number | None = Field(None, description="Null unless people gave numbers on the judge's scale.")
    tpr: float | None = Field(None, description="Of what people pass, the share that the judge passes.")
    tnr: float | None = Field(None, description="Of what people fail, the share that the judge fails.")
    of_verdicts: bool = Field(False, description="Whether people gave verdicts, so that `tpr` and `tnr` decide.")

    @classmethod
    def of(
        cls,
        log: ProvedLog,
        run: Run,
        events: Sequence[Event[JudgeCalibrated]],
        models: AnsweringModels,
        standard: Fraction = STANDARD,
    ) -> Self:
        """`events` are calibrations that cover the run, in order. `models` are those that answered in it."""
        if not events:
            return cls(state="uncalibrated" if run.policies else "no_judge")
        names = set(models.names)
        event = next((each for each in reversed(events) if names & {*each.data.answered_by}), events[-1])
        data = event.data
        state: State
        if not data.passed:
            state = "failed"
        elif _is_weak(data, standard):
            state = "weak"
        else:
            state = "calibrated" if _answered_in(log, event, models) else "stale"
        return cls(
            state=state,
            run=calibrated_run(log, event).name,
            seq=event.seq,
            at=event.at,
            n=data.overall.n,
            pearson=number_or_none(data.overall.pearson),
            kappa=number_or_none(data.overall.kappa),
            tpr=data.confusion.tpr if data.confusion else None,
            tnr=data.confusion.tnr if data.confusion else None,
            of_verdicts=data.is_of_verdicts,
        )

    @property
    def figures(self) -> str:
        """The figures that the state rests on, in words."""
        n = self.n or 0
        plural = "" if n == 1 else "s"
        parts = []
        if not self.of_verdicts:
            parts.append("Pearson undefined" if self.pearson is None else f"Pearson {self.pearson:.6f}")
        if self.kappa is not None and self.kappa < LEAST_KAPPA:
            parts.append(f"kappa {round_kappa(self.kappa):.3f}")
        for name, rate in (("TPR", self.tpr), ("TNR", self.tnr)):
            if rate is not None and (self.of_verdicts or self.state == "failed"):
                parts.append(f"{name} {rate:.1%}")
        return f"{', '.join(parts)} over {n:,} {'verdict' if self.of_verdicts else 'pair'}{plural}".strip()


def round_kappa(kappa: float) -> float:
    """Round a kappa to three decimals. One that falls short of the minimum is never rounded up to it."""
    least = float(LEAST_KAPPA)
    if kappa < least:
        return min(round(kappa, 3), least - 0.001)
    return round(kappa, 3)


def _is_weak(data: JudgeCalibrated, standard: Fraction) -> bool:
    """Tell whether a calibration passed only by a lower `--min`, or by version 1's rule, which ignores kappa."""
    if data.is_of_verdicts:
        return False
    kappa = data.overall.kappa
    return not data.overall.reaches(standard) or (kappa is not None and kappa < LEAST_KAPPA)


def _answered_in(log: ProvedLog, event: Event[JudgeCalibrated], models: AnsweringModels) -> bool:
    """Tell whether these models all answered in a calibration, each for the judge that it answers for here."""
    if not set(models.names) <= set(event.data.answered_by):
        return False
    run = calibrated_run(log, event)
    return not run.members or models.are_among(AnsweringModels.of(log, run, run_statistics(log, run)))


def calibrated_run(log: Reader, event: Event[JudgeCalibrated] | UnprovedEvent[JudgeCalibrated]) -> Run:
    return log.run(event.run or 0)


def covers(log: Reader, event: Event[JudgeCalibrated] | UnprovedEvent[JudgeCalibrated], run: Run) -> bool:
    if run.recorded:
        return event.run == run.seq
    return calibrated_run(log, event).opened.data.lineage == run.opened.data.lineage


def calibrations_of(log: ProvedLog, run: Run) -> list[Event[JudgeCalibrated]]:
    """Return the calibrations that cover a run, in order."""
    if not run.recorded:
        return log.once(_by_lineage).get(run.opened.data.lineage, [])
    events = (log.event(row.seq, JudgeCalibrated) for row in log.index.rows_of_run(JudgeCalibrated.type, run.seq))
    return list(filter(log.has_effect, events))


def _by_lineage(log: ProvedLog) -> dict[str, list[Event[JudgeCalibrated]]]:
    by_lineage = defaultdict(list)
    for event in log.find(JudgeCalibrated):
        by_lineage[calibrated_run(log, event).opened.data.lineage].append(event)
    return by_lineage


def calibration_status(log: ProvedLog, run: Run, statistics: Statistics) -> CalibrationStatus:
    if run.policies and log.scope.kind == "subject":
        return CalibrationStatus(state="unknown")
    return CalibrationStatus.of(log, run, calibrations_of(log, run), AnsweringModels.of(log, run, statistics))


def superseded_by(log: ProvedLog, event: Event[JudgeCalibrated]) -> CalibrationStatus | None:
    """Return the later calibration that speaks for this one's run in its place, if there is one."""
    run = calibrated_run(log, event)
    status = calibration_status(log, run, run_statistics(log, run))
    return status if status.seq is not None and status.seq > event.seq else None
