"""A run's ranking, its criterion means and one more breakdown, from a single read of its items."""

from collections import defaultdict

from pydantic import Field

from ledger.core.dossier import Dossier, Run
from ledger.errors import InputError
from ledger.names import plain_name
from ledger.quality.stats.model import Stats
from ledger.quality.stats.report import stats_of
from ledger.quality.stats.scores import StatsInput
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.result import Result
from ledger_scoring.common.item import field_key

MOST_VALUES = 50


class Breakdowns(Result):
    stats: Stats = Field(description="As `ledger stats` gives them, with `--by` if that was asked for and can be done.")
    criteria: Stats | None = Field(description="As with `--by criterion`. Null if no item has a score for one.")
    choices: list[str] = Field(
        description=f"`tag` if a rubric has tags, and the metadata fields that have 2 to {MOST_VALUES} values."
    )
    refusal: str | None = Field(description="Why the run cannot be broken down as was asked.")


class _Choices:
    """Collects what a run can usefully be broken down by."""

    def __init__(self) -> None:
        self._has_tags = False
        self._values: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, dossier: Dossier) -> None:
        self._has_tags |= bool(dossier.rubric.terms.by_tag)
        if dossier.item:
            for name, value in dossier.item.metadata.items():
                if value.strip() and len(self._values[name]) <= MOST_VALUES:
                    self._values[name].add(plain_name(value))

    def listed(self) -> list[str]:
        fields = sorted(name for name, values in self._values.items() if 2 <= len(values) <= MOST_VALUES)
        return ["tag", *fields] if self._has_tags else fields


def breakdowns(log: ProvedLog, run: Run, by: str | None) -> Breakdowns:
    """Compute a run's statistics by criterion, and by `by`: `tag`, or the name of a field."""
    whole, criteria, choices = StatsInput([], None, None), StatsInput(["criterion"], None, None), _Choices()
    sliced = StatsInput([field_key(by)], None, None) if by else None
    items = RunItems(log, run)
    for dossier in items:
        for collector in (whole, criteria, choices, sliced):
            if collector:
                collector.add(dossier)

    refusal = None
    try:
        stats = stats_of(log, items, sliced or whole)
    except InputError as no_such_field:
        stats, refusal = stats_of(log, items, whole), str(no_such_field)
    return Breakdowns(
        stats=stats,
        criteria=stats_of(log, items, criteria) if criteria.has_parts else None,
        choices=choices.listed(),
        refusal=refusal,
    )
