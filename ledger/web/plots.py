"""Where the marks of a plot go. Places are percentages from the left and from the top, so a plot fits any width."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10, sqrt
from statistics import fmean
from typing import NamedTuple, Self

from ledger.quality.calibration_model import RatedItem
from ledger.quality.stats.model import Comparison, ModelStats, Slice

_CELL = 2
"""Percent. Pairs within one cell are one dot, which bounds the size of a plot."""


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, low: float, high: float, steps: int) -> Self:
        """With round ticks, and about that many steps between them."""
        rough = (high - low or 1) / steps
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * each for each in (1, 2, 2.5, 5, 10) if unit * each >= rough)
        first, last = floor(round(low / step, 6)), ceil(round(high / step, 6))
        return cls([at * step for at in range(first, max(last, first + 1) + 1)])

    def across(self, value: float) -> float:
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)


def means_axis(rows: Sequence[ModelStats | Slice]) -> Axis:
    """Return an axis that spans these means and their intervals, or the whole scale if they lie at one point."""
    values = [row.mean for row in rows if row.mean is not None]
    values += [bound for row in rows for bound in row.interval or ()]
    if len(set(values)) < 2:
        values += [0, 100]
    return Axis.over(min(values), max(values), 4)


def differences_axis(pairs: Sequence[Comparison]) -> Axis:
    """Return an axis that spans 0, these differences and their intervals."""
    values = [0.0, *(pair.difference or 0 for pair in pairs)]
    values += [bound for pair in pairs for bound in pair.interval or ()]
    return Axis.over(min(values), max(values), 4)


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    pairs: list[RatedItem]


class Scatter(NamedTuple):
    people: Axis
    judge: Axis
    dots: list[Dot]


def scatter(pairs: Sequence[RatedItem]) -> Scatter:
    """People's scores run across, and the judge's up. Each has its own scale: a correlation needs no common one."""
    people = Axis.over(min(pair.human for pair in pairs), max(pair.human for pair in pairs), 5)
    judge = Axis.over(min(pair.judge for pair in pairs), max(pair.judge for pair in pairs), 5)
    cells = defaultdict(list)
    for pair in pairs:
        cells[round(people.across(pair.human) / _CELL), round(judge.down(pair.judge) / _CELL)].append(pair)
    growth = min(2.0, 8 / sqrt(max(map(len, cells.values()))))
    dots = [
        Dot(
            people.across(fmean(pair.human for pair in cell)),
            judge.down(fmean(pair.judge for pair in cell)),
            round(2.5 + growth * sqrt(len(cell)), 1),
            cell,
        )
        for cell in sorted(cells.values(), key=len, reverse=True)
    ]
    return Scatter(people, judge, dots)


class Mark(NamedTuple):
    x: float
    y: float
    place: int
    """Of its value among those given."""


class Series(NamedTuple):
    axis: Axis
    marks: list[Mark]


def series(values: Sequence[float | None], least: float) -> Series:
    """Evenly spaced, with no mark where there is no value. The axis runs from 0 to at least `least`."""
    axis = Axis.over(0, max([least, *filter(None, values)]), 2)
    known = ((place, value) for place, value in enumerate(values) if value is not None)
    return Series(axis, [Mark(round(100 * (at + 0.5) / len(values), 2), axis.down(value), at) for at, value in known])
