"""Running every monitor over the lineages that are in use."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from ledger.core.dossier import Run
from ledger.core.events.quality import RubricReviewed
from ledger.core.events.runs import RunClosed
from ledger.errors import InputError, RefusedError
from ledger.quality.health.checks import judge_checks
from ledger.quality.health.history import ClosedRun, history, pooled
from ledger.quality.health.judges import JudgeMonitors
from ledger.quality.health.model import Health, LineageHealth
from ledger.quality.health.rubrics import RubricMonitors
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import all_runs, run_named

IN_USE = timedelta(days=30)


def health(log: ProvedLog, name: str | None, review_days: int) -> Health:
    """With a run's name, only that run's lineage and rubrics are looked at, whether or not they are in use.

    A panel's judges are monitored in its members' lineages, so those are looked at with it.
    """
    if review_days < 0:
        raise InputError("--review-days must be 0 or more")
    if log.scope.kind == "subject":
        raise RefusedError("a subject's bundle holds only a part of each run, which says nothing of a judge's health")
    only = None if name is None else _lineages_of(run_named(log, name))
    runs, closed_runs, now = all_runs(log), {event.run for event in log.find(RunClosed)}, datetime.now(UTC)
    past = history(log, (run for run in runs if run.seq in closed_runs))
    lineages: defaultdict[str, list[ClosedRun]] = defaultdict(list)
    for closed in past:
        if only is None or closed.run.opened.data.lineage in only:
            lineages[closed.run.opened.data.lineage].append(closed)

    ordered = sorted(lineages.values(), key=lambda lineage: lineage[-1].run.seq)
    recent = _recent([closed for closed in past if ordered and closed.run.seq <= ordered[-1][-1].run.seq], now)
    in_use = only or _in_use(recent)
    reports = [_lineage(lineage, in_use) for lineage in ordered]
    used_alone = {closed.run.opened.data.lineage for closed in recent if not closed.run.is_member}
    calibrated = [closed.run for closed in past if closed.point.calibration.state == "calibrated"]
    in_calibrated_panels = {member.name for run in calibrated for member in run.members}
    alarms, checks = [], []
    for lineage, report in zip(ordered, reports, strict=True):
        if report.in_use:
            own = list(JudgeMonitors(report.points, in_calibrated_panels).alarms())
            alarms += [alarm.model_copy(update={"lineage": report.lineage}) for alarm in own]
            only_in_panels = lineage[-1].run.is_member and report.lineage not in used_alone
            checks += judge_checks(report, own, deducts=_deducts(lineage[-1]), only_in_panels=only_in_panels)
    ids = {event.data.id for lineage in ordered for event in lineage[-1].rubrics.values()}
    reviewed = {event.data.rubric: event.at for event in log.find(RubricReviewed)}
    rubric_monitors = RubricMonitors(past, recent)
    rubric_alarms = list(rubric_monitors.alarms(ids, reviewed, now, review_days))
    alarms += rubric_alarms
    checks += rubric_monitors.checks(ids, rubric_alarms, review_days)
    left_out = [run for run in runs if run.seq not in closed_runs and (only is None or run.opened.data.lineage in only)]
    return Health(
        ok=not alarms,
        alarms=alarms,
        checks=checks,
        lineages=reports,
        open_runs=[run.name for run in left_out if run.seq not in log.abandonments],
        abandoned_runs=[run.name for run in left_out if run.seq in log.abandonments],
    )


def _lineages_of(run: Run) -> set[str]:
    return {each.opened.data.lineage for each in (run, *run.members)}


def _recent(past: list[ClosedRun], now: datetime) -> list[ClosedRun]:
    """Counted back from the latest run, so that a ledger which lies idle keeps its alarms."""
    opened = [min(now, datetime.fromisoformat(closed.run.opened.at)) for closed in past]
    return [closed for closed, at in zip(past, opened, strict=True) if opened[-1] - at <= IN_USE]


def _in_use(recent: list[ClosedRun]) -> set[str]:
    """A lineage gives way to a later one with the same rubric ids and judge id, once that has asked the judge itself.

    A re-score alone ends no alarm, since its scores rest on the same replies. No member gives way to another.
    """
    lineages: defaultdict[object, set[str]] = defaultdict(set)
    lineage_of = {closed.run.seq: closed.run.opened.data.lineage for closed in recent}
    for closed in recent:
        run, ids = closed.run, frozenset(event.data.id for event in closed.rubrics.values())
        current = lineages[ids, tuple(sorted(policy.id for policy in run.policies))]
        is_a_new_panel = bool(run.members) and run.opened.data.rescores is None
        if not run.policies or is_a_new_panel or closed.point.new_replies != "none":
            current &= {lineage_of.get(member) for member in run.opened.data.panel}
        current.add(run.opened.data.lineage)
    return {lineage for current in lineages.values() for lineage in current}


def _deducts(closed: ClosedRun) -> bool:
    return any(event.data.terms.deductions for event in closed.rubrics.values())


def _lineage(runs: list[ClosedRun], in_use: set[str]) -> LineageHealth:
    opened, policies = runs[-1].run.opened.data, runs[-1].run.policies
    rubrics, points = [event.data for event in runs[-1].rubrics.values()], [closed.point for closed in runs]
    monitors = JudgeMonitors(points)
    return LineageHealth(
        lineage=opened.lineage,
        engine=opened.engine,
        judge=", ".join(policy.id for policy in policies) or None,
        rubrics=sorted(rubric.name for rubric in rubrics),
        in_use=opened.lineage in in_use,
        points=points,
        categories=pooled(each for point in monitors.reviewed for each in point.categories),
        too_few=monitors.too_few(deducts=_deducts(runs[-1])),
    )
