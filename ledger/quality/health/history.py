"""Each closed run, from the one event that closed it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

from ledger.core.dossier import Run
from ledger.core.events.base import Event
from ledger.core.events.runs import RubricRegistered
from ledger.core.statistics import Statistics
from ledger.quality.health.model import Attrition, RunPoint
from ledger.reading.calibration import calibration_status
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import run_statistics
from ledger.reading.summary import Counts
from ledger_scoring.common.results import RejectionCode

_REPLIES = {"valid", *get_args(RejectionCode)}


@dataclass(frozen=True)
class ClosedRun:
    run: Run
    statistics: Statistics
    rubrics: dict[int, Event[RubricRegistered]]
    point: RunPoint
    checksums: dict[int, str | None]
    """Each rubric's own, also where its event holds a salted one."""


def history(log: ProvedLog, runs: Iterable[Run]) -> list[ClosedRun]:
    registration, closed = cache(lambda seq: log.event(seq, RubricRegistered)), []
    for run in runs:
        statistics = run_statistics(log, run)
        rubrics = {key.rubric: registration(key.rubric) for key in statistics.rubrics}
        deducting = {seq for seq, event in rubrics.items() if event.data.terms.deductions}
        checksums = {
            seq: log.rubric(seq).checksum if event.data.salted else event.data.checksum
            for seq, event in rubrics.items()
        }
        closed.append(ClosedRun(run, statistics, rubrics, _point(log, run, statistics, deducting), checksums))
    return closed


def pooled(categories: Iterable[Attrition]) -> list[Attrition]:
    proposed, dropped = Counter[str | None](), Counter[str | None]()
    for each in categories:
        proposed[each.category] += each.proposed
        dropped[each.category] += each.dropped
    names = sorted(proposed, key=lambda name: (name is None, name))
    return [Attrition(category=name, proposed=proposed[name], dropped=dropped[name]) for name in names]


def attrition(statistics: Statistics) -> list[Attrition]:
    return pooled(
        Attrition(category=key.category, proposed=count, dropped=count * (key.verdict != "verified"))
        for key, count in statistics.verdicts.items()
    )


def _point(log: ProvedLog, run: Run, statistics: Statistics, deducting: set[int]) -> RunPoint:
    results, models = Counter[str](), Counter[str]()
    for call, count in statistics.calls.items():
        if call.result in _REPLIES:
            results[call.result] += count
            models.update({call.model: count} if call.model else {})
    categories = attrition(statistics)
    reviews = sum(count for key, count in statistics.rubrics.items() if key.reviewed and key.rubric in deducting)
    reviewed = sum(count for key, count in statistics.rubrics.items() if key.reviewed)
    replies, valid = results.total(), results.pop("valid", 0)
    proposed, dropped = sum(each.proposed for each in categories), sum(each.dropped for each in categories)
    same_file_again = run.recorded and run.opened.data.repeats is not None
    new_replies: Literal["all", "some", "none"] = "some" if valid < reviewed else "all"
    if same_file_again or not replies:
        new_replies = "none"
    return RunPoint(
        run=run.name,
        opened_at=run.opened.at,
        **Counts.of(statistics.outcomes, 0).model_dump(include={"total", "scored", "capped", "mean"}),
        new_replies=new_replies,
        replies=replies,
        rejections=dict(results.most_common()),
        rejection_rate=results.total() / replies if replies else None,
        answered_by=dict(models.most_common()),
        reviews=reviews,
        proposed=proposed,
        verified=proposed - dropped,
        density=(proposed - dropped) / reviews if reviews else None,
        attrition=dropped / proposed if proposed else None,
        categories=categories,
        calibration=calibration_status(log, run, statistics),
    )
