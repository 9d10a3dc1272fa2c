"""One score, explained."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ledger.reading.explanation import Explanation, explain
from ledger.reading.other_runs import other_scores
from ledger.web.views.base import Finding, SeqInPath, Standing, View, Visiting
from ledger.web.views.runs import RunHeading, item_at
from ledger.web.views.scores import Neighbours, Search, neighbours

OTHER_RUNS = 20


class ScoreDetail(View):
    run: RunHeading
    score: Explanation = Field(description=f"Its `other_runs` are the latest {OTHER_RUNS}.")
    neighbours: Neighbours | None


def score_detail(
    visit: Visiting, catalogs: Finding, item: SeqInPath, search: Annotated[Search, Query()]
) -> ScoreDetail:
    """The path from the judge's reply to one item's score. It is shown only if the score can be computed again."""
    log = visit.log
    dossier = item_at(log, item)
    result = explain(log, dossier).model_copy(update={"other_runs": other_scores(log, dossier, latest=OTHER_RUNS)})
    return ScoreDetail(
        ledger=Standing.of(visit),
        run=RunHeading.of(log, dossier.run),
        score=result,
        neighbours=neighbours(catalogs, log, dossier.run, item, search),
    )
