"""An account of each monitor of a judge: what it found or, if it could not look, why not."""

from collections.abc import Sequence

from ledger.quality.health.judges import LEAST_DEDUCTIONS, LEAST_REPLIES, LEAST_REVIEWS, JudgeMonitors
from ledger.quality.health.model import Alarm, CheckState, LineageHealth, Monitor, MonitorCheck

_Finding = tuple[CheckState, str]


def judge_checks(
    lineage: LineageHealth, alarms: Sequence[Alarm], *, deducts: bool, only_in_panels: bool
) -> list[MonitorCheck]:
    """Account for the monitors of one lineage.

    `alarms` are its own. `deducts` says that it has deductions, and `only_in_panels` that each of its recent runs is a
    member of a panel.
    """
    if lineage.judge is None:
        return []
    monitors = JudgeMonitors(lineage.points)
    findings: dict[Monitor, _Finding] = {
        "calibration": _calibration(lineage),
        "attrition": _attrition(monitors),
        "density": _density(monitors),
        "rejection": _rejection(monitors),
        "model_change": _model_change(monitors),
    }
    if not monitors.judged:
        for monitor in ("attrition", "density", "rejection", "model_change"):
            findings[monitor] = _without_replies(lineage)
    if only_in_panels and lineage.points[-1].calibration.state == "uncalibrated":
        findings["calibration"] = "not_applicable", "It is a member of a panel, and a panel is calibrated as a whole."
    if not deducts:
        findings["attrition"] = findings["density"] = "not_applicable", "The rubric has no deductions."
    for alarm in alarms:
        findings[alarm.monitor] = "alarm", "See the alarm."
    return [
        MonitorCheck(monitor=monitor, lineage=lineage.lineage, state=state, detail=detail)
        for monitor, (state, detail) in findings.items()
    ]


def _without_replies(lineage: LineageHealth) -> _Finding:
    if any(point.scored for point in lineage.points):
        return "not_applicable", "Its runs got no new reply. Replies count in the run that first got them."
    return "unchecked", "The judge has given no reply."


def _calibration(lineage: LineageHealth) -> _Finding:
    status = lineage.points[-1].calibration
    if status.state == "calibrated":
        return "clear", f"It passed calibration: {status.figures} of run {status.run}."
    if status.state == "stale":
        return "unchecked", "Another model answered when it was calibrated. Calibrate the latest run."
    return "unchecked", "No calibration covers its latest run. Have people rate a sample, and run `ledger calibrate`."


def _attrition(monitors: JudgeMonitors) -> _Finding:
    proposed = sum(point.proposed for point in monitors.reviewed)
    if proposed < LEAST_DEDUCTIONS:
        return "unchecked", f"It takes {LEAST_DEDUCTIONS} proposed deductions, and the judge has made {proposed}."
    dropped = proposed - sum(point.verified for point in monitors.reviewed)
    return "clear", f"The quote check dropped {dropped:,} of {proposed:,} deductions."


def _density(monitors: JudgeMonitors) -> _Finding:
    if not monitors.has_earlier_density:
        return "unchecked", (
            f"It takes {LEAST_REVIEWS} reviews in the latest runs, and {LEAST_REVIEWS} with some deductions in the "
            "runs before them."
        )
    verified = sum(point.verified for point in monitors.reviewed)
    reviews = sum(point.reviews for point in monitors.reviewed)
    return "clear", f"{reviews:,} reviews have {verified:,} verified deductions, with no clear fall to under a third."


def _rejection(monitors: JudgeMonitors) -> _Finding:
    replies = sum(point.replies for point in monitors.judged)
    if replies < LEAST_REPLIES:
        return "unchecked", f"It takes {LEAST_REPLIES} replies, and the judge has given {replies}."
    rejected = sum(count for point in monitors.judged for count in point.rejections.values())
    return "clear", f"Of {replies:,} replies, {rejected:,} had to be rejected."


def _model_change(monitors: JudgeMonitors) -> _Finding:
    models = sorted({model for point in monitors.judged for model in point.answered_by})
    if not models:
        return "unchecked", "The replies do not say which model gave them."
    if len(models) > 1:
        return "clear", f"{len(models)} models have answered, and the latest run is calibrated."
    return "clear", f"Only {models[0]} has answered."
