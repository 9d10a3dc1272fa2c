"""The health of judges and rubrics."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ledger_cli.show.calibration import brief
from ledger_cli.terminal import counted, line, paragraph, percent, table

if TYPE_CHECKING:
    from ledger.quality.health.model import Alarm, Health, LineageHealth, MonitorCheck, RunPoint

_LATEST_RUNS = 10
_SHOWN_ALARMS = 30
_COLUMNS = ("run", "opened (UTC)", "replies", "rejected", "deductions a review", "dropped", "judge", "answered by")
_STATES = {"clear": "fine", "alarm": "ALARM", "unchecked": "not checked", "not_applicable": "does not apply"}


def show(result: Health) -> None:
    for lineage in result.lineages:
        if lineage.in_use:
            _lineage(lineage)
            _checks([check for check in result.checks if check.lineage == lineage.lineage])
    of_rubrics = [check for check in result.checks if check.lineage is None]
    if of_rubrics:
        line("Rubrics in use", bold=True)
        _checks(of_rubrics)
    idle = sum(not lineage.in_use for lineage in result.lineages)
    if idle:
        paragraph(f"Not in use, so left out: {counted(idle, 'lineage')}. `ledger health RUN` shows a run's own.")
    if result.open_runs:
        paragraph(f"Still open, so left out: {', '.join(result.open_runs)}.")
    if result.abandoned_runs:
        paragraph(f"Abandoned, so left out: {', '.join(result.abandoned_runs)}.")
    if result.ok:
        line(f"No alarm. {result.coverage}", fg="green" if result.is_complete else "yellow", bold=True)
        return
    line(counted(len(result.alarms), "alarm"), bold=True)
    for alarm in result.alarms[:_SHOWN_ALARMS]:
        _alarm(alarm)
    if result.alarms[_SHOWN_ALARMS:]:
        line("  and more, which --json lists")


def _lineage(lineage: LineageHealth) -> None:
    rubrics = lineage.rubrics[0] if len(lineage.rubrics) == 1 else counted(len(lineage.rubrics), "rubric")
    runs = counted(len(lineage.points), "run")
    line(f"Lineage {lineage.lineage[:8]}: {rubrics}, judge {lineage.judge or 'not needed'}, {runs}", bold=True)
    if lineage.judge:
        table(_COLUMNS, map(_point, lineage.points[-_LATEST_RUNS:]), right=range(2, 6), indent=2)
    worst = sorted((each for each in lineage.categories if each.dropped), key=lambda each: -each.dropped)
    if worst:
        said = (f"{each.category or '(made up)'} {each.dropped:,} of {each.proposed:,}" for each in worst)
        paragraph(f"Dropped by the quote check: {', '.join(said)}.", indent=2)


def _checks(checks: list[MonitorCheck]) -> None:
    from ledger.quality.health.words import MONITORS

    for check in checks:
        said = f"[{_STATES[check.state]}] {MONITORS[check.monitor].question} {check.detail}"
        paragraph(said, indent=2, fg={"alarm": "red", "unchecked": "yellow"}.get(check.state))
    line()


def _point(point: RunPoint) -> tuple[str, ...]:
    return (
        point.run,
        point.opened_at[:16].replace("T", " "),
        f"{point.replies:,}",
        percent(point.rejection_rate),
        "-" if point.density is None else f"{point.density:.2f}",
        percent(point.attrition),
        brief(point.calibration),
        "(no new replies)" if point.new_replies == "none" else ", ".join(point.answered_by),
    )


def _alarm(alarm: Alarm) -> None:
    about = filter(None, (alarm.subject, alarm.lineage and f"lineage {alarm.lineage[:8]}"))
    line(f"  {alarm.monitor}: {', '.join(about)}", fg="red")
    runs = f"{'..., ' if len(alarm.runs) > _LATEST_RUNS else ''}{', '.join(alarm.runs[-_LATEST_RUNS:])}"
    paragraph(f"{alarm.evidence} Runs: {runs}.", indent=4)
