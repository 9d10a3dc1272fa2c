"""A run's statistics as charts. The figures are those of `ledger stats`."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ledger.quality.stats.breakdowns import Breakdowns, breakdowns
from ledger.web.jobs import Task, extent
from ledger.web.views.base import Parameters, SeqInPath, Standing, Visiting, WholeView
from ledger.web.views.runs import RunHeading, run_at


class Slicing(Parameters):
    by: str | None = Field(None, max_length=200, description="`tag`, or a field of the items.")


class RunCharts(WholeView):
    run: RunHeading
    slicing: Slicing
    breakdowns: Breakdowns | None


def run_charts(visit: Visiting, run: SeqInPath, slicing: Annotated[Slicing, Query()]) -> RunCharts:
    """A run's models ranked and compared, with their means by criterion and by a field or tag."""
    log, chosen = visit.log, run_at(visit.log, run)
    task = Task(
        ("stats", run, slicing.by), extent(log, chosen), lambda later: breakdowns(later.log, chosen, slicing.by)
    )
    progress, result = visit.read(task)
    return RunCharts(
        ledger=Standing.of(visit), progress=progress, run=RunHeading.of(log, chosen), slicing=slicing, breakdowns=result
    )
