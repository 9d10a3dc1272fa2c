"""The monitors of the rubrics that are in use."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from ledger.core.events.base import Event
from ledger.core.events.runs import RubricRegistered
from ledger.quality.health.bounds import CONFIDENCE, at_most
from ledger.quality.health.history import ClosedRun
from ledger.quality.health.model import Alarm, CheckState, Monitor, MonitorCheck

MOST_VARIANTS = 4
LEAST_CHECKED, IDLE_SHARE = 100, 0.05


class RubricMonitors:
    def __init__(self, runs: Sequence[ClosedRun], recent: Sequence[ClosedRun]) -> None:
        """Both are oldest first. Of each id among the `recent` runs, the versions of its latest run are in use."""
        self._runs_of: defaultdict[int, list[ClosedRun]] = defaultdict(list)
        self._variants: defaultdict[str, dict[object, str]] = defaultdict(dict)
        self._in_use: dict[str, list[Event[RubricRegistered]]] = {}
        for closed in runs:
            for seq in closed.rubrics:
                self._runs_of[seq].append(closed)
        for closed in recent:
            versions = defaultdict(list)
            for event in closed.rubrics.values():
                versions[event.data.id].append(event)
            self._in_use |= versions
            if closed.run.is_member:  # A panel is one judge.
                continue
            for name, events in versions.items():
                checksums = frozenset(closed.checksums[event.seq] for event in events)
                variant = (checksums, closed.run.policy_checksum, closed.run.opened.data.engine)
                self._variants[name][variant] = closed.run.name

    def alarms(self, ids: set[str], reviewed: Mapping[int, str], now: datetime, review_days: int) -> Iterator[Alarm]:
        """`reviewed` has the time of each rubric's latest review."""
        for name in sorted(ids & self._in_use.keys()):
            yield from self._sprawl(name)
            for rubric in self._in_use[name]:
                yield from self._idle_checks(rubric)
                yield from self._overdue(rubric, reviewed.get(rubric.seq), now, review_days)

    def checks(self, ids: set[str], alarms: Sequence[Alarm], review_days: int) -> list[MonitorCheck]:
        """Account for each monitor, over all the rubrics in use together."""
        rubrics = [rubric for name in ids & self._in_use.keys() for rubric in self._in_use[name]]
        if not rubrics:
            return []
        findings: dict[Monitor, tuple[CheckState, str]] = {
            "sprawl": ("clear", f"None is used in over {MOST_VARIANTS} combinations of version, judge and engine."),
            "idle_check": self._idle_check_finding(rubrics),
            "review_overdue": ("clear", f"Each was registered or reviewed in the last {review_days:,} days."),
        }
        for alarm in alarms:
            findings[alarm.monitor] = "alarm", "See the alarm."
        return [
            MonitorCheck(monitor=monitor, lineage=None, state=state, detail=detail)
            for monitor, (state, detail) in findings.items()
        ]

    def _idle_check_finding(self, rubrics: Sequence[Event[RubricRegistered]]) -> tuple[CheckState, str]:
        computed = [rubric for rubric in rubrics if rubric.data.terms.has_checks]
        if not computed:
            return "not_applicable", "No rubric in use has a computed check."
        if any(self._always_passed(rubric) for rubric in computed):
            return "unchecked", f"No item has failed one of the checks yet, and it takes {LEAST_CHECKED} items to tell."
        return "clear", "Each check that was computed has been failed by some item."

    def _always_passed(self, rubric: Event[RubricRegistered]) -> dict[str, int]:
        """Return each of a rubric's checks that no item fell short of, with the number of items that passed it."""
        passed, short = Counter[str](), set()
        for closed in _of_distinct_items(self._runs_of[rubric.seq]):
            for key, count in closed.statistics.checks.items():
                if key.rubric == rubric.seq and key.result == "passed":
                    passed[f"{key.of} {key.id}"] += count
                elif key.rubric == rubric.seq and key.result == "short":
                    short.add(f"{key.of} {key.id}")
        return {check: count for check, count in sorted(passed.items()) if check not in short}

    def _sprawl(self, name: str) -> Iterator[Alarm]:
        variants = self._variants[name]
        if len(variants) > MOST_VARIANTS:
            yield Alarm(
                monitor="sprawl",
                subject=name,
                evidence=f"Recent runs score by {len(variants)} combinations of a version of {name} and a judge, and "
                f"no two can be pooled or gated against each other. The limit is {MOST_VARIANTS}.",
                value=len(variants),
                threshold=MOST_VARIANTS,
                runs=list(variants.values()),
            )

    def _idle_checks(self, rubric: Event[RubricRegistered]) -> Iterator[Alarm]:
        runs = _of_distinct_items(self._runs_of[rubric.seq])
        for check, count in self._always_passed(rubric).items():
            if count >= LEAST_CHECKED:
                yield Alarm(
                    monitor="idle_check",
                    subject=f"{rubric.data.name} {check}",
                    evidence=f"All {count:,} items pass the check of {check} in {rubric.data.name}. "
                    f"With {CONFIDENCE:.0%} confidence at most {at_most(0, count):.1%} would fall short, "
                    "so it tells no items apart.",
                    value=0,
                    bound=at_most(0, count),
                    threshold=IDLE_SHARE,
                    sample=count,
                    runs=[closed.run.name for closed in runs],
                )

    def _overdue(self, rubric: Event[RubricRegistered], at: str | None, now: datetime, most: int) -> Iterator[Alarm]:
        days = (now - datetime.fromisoformat(at or rubric.at)).days
        if days > most:
            since = f"last reviewed {days:,} days ago" if at else f"registered {days:,} days ago and never reviewed"
            yield Alarm(
                monitor="review_overdue",
                subject=rubric.data.name,
                evidence=f"{rubric.data.name} is in use, but was {since}; the limit is {most:,}. "
                "Read it, then record that with `ledger rubric review`.",
                value=days,
                threshold=most,
                runs=[self._runs_of[rubric.seq][-1].run.name],
            )


def _of_distinct_items(runs: Sequence[ClosedRun]) -> list[ClosedRun]:
    """The latest run of each set of items, back to one that reused replies, and so shares items with earlier runs."""
    first_of: dict[int, int] = {}
    latest: dict[int, ClosedRun] = {}
    for closed in runs:
        opened = closed.run.opened.data
        source = closed.run.cited_run or opened.same_items or closed.run.seq
        if closed.point.new_replies == "some":
            latest.clear()
        latest[first_of.setdefault(closed.run.seq, first_of.get(source, source))] = closed
    return list(latest.values())
