"""Reading anchors: the scores or verdicts that people gave to a run's items."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from ledger.core.events.quality import LARGEST_RATING, RATING_DECIMALS, Anchor, RaterScores, RatingKind, mean_rating
from ledger.core.pairing import takes_verdicts
from ledger.errors import InputError
from ledger.files.text import quoted
from ledger.intake.row import InputRow, ReadOptions
from ledger.intake.rows import read_rows
from ledger.names import plain_name
from ledger_scoring.common.exact import round_half_up
from ledger_scoring.common.item import field_key
from ledger_scoring.common.spec import nearest
from ledger_scoring.common.terms import CriterionTerms, Terms

MOST_RATINGS = 200_000
SHEET_TEXTS = ("prompt", "response", "conversation", "reference", "rubric")
"""A rating sheet shows each in a column such as `prompt text`, and a long one goes on in `prompt text 2`."""

_ID, _HUMAN, _CRITERION, _RATER = "id", "human", "criterion", "rater"
_SHEET_COLUMN = re.compile(rf"({'|'.join(SHEET_TEXTS)})_text(_[0-9]+)?")
_POSITIVE = frozenset({"pass", "passed", "met", "yes", "true"})
_NEGATIVE = frozenset({"fail", "failed", "not_met", "no", "false"})
_NOT_RATED = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-"})
_NUMBER = re.compile(r"[+-]?([0-9]{1,30}([.,][0-9]{1,30})?|[.,][0-9]{1,30})(e[+-]?[0-9]{1,2})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class _Rating(NamedTuple):
    value: Fraction
    verdict: str | None
    """The word, if it was one. The value is then 1 or 0."""
    rater: int
    row: InputRow
    column: str

    def on_the_scale_of(self, criterion: CriterionTerms | None) -> Fraction:
        """Return the rating as a number. A verdict on a criterion is its highest or its lowest score."""
        if self.verdict is None or criterion is None:
            return self.value
        if not takes_verdicts(criterion):
            problem = f"{criterion.id} is scored from {criterion.low} to {criterion.high}, so it takes a number"
            raise self.row.error(f"{problem}, not a verdict", self.column)
        if criterion.is_penalty and self.verdict in ("pass", "passed", "fail", "failed"):
            problem = f"{criterion.id} is a penalty, so {self.verdict} could mean either. Write met or not met"
            raise self.row.error(problem, self.column)
        return criterion.low + self.value


@dataclass
class Anchors:
    ratings: defaultdict[str, dict[str, list[_Rating]]] = field(default_factory=lambda: defaultdict(dict))
    """By the item's id, and then under `human` or a criterion's key. Rows that share an id are several raters."""
    kind: RatingKind = "criteria"
    """What the overall ratings are; ones and zeros alone are verdicts. It stays `criteria` if there is none."""
    names_raters: bool = False
    blank: int = 0
    """Rows with no rating in the column `human`."""
    ignored_columns: dict[str, None] = field(default_factory=dict)

    @property
    def rated(self) -> list[str]:
        """The ids that have a rating of the kind that decides."""
        return [name for name, ratings in self.ratings.items() if _HUMAN in ratings or self.kind == "criteria"]

    def add(self, name: str, key: str, rating: _Rating) -> None:
        if key == _HUMAN:
            kind: RatingKind = "verdicts" if rating.verdict else "numbers"
            if self.kind not in ("criteria", kind):
                raise rating.row.error(f"earlier rows have {self.kind}. Use numbers or verdicts, not both", _HUMAN)
            self.kind = kind
        self.ratings[plain_name(name)].setdefault(key, []).append(rating)

    def by_rater(self, name: str, item: int, terms: Terms) -> list[RaterScores]:
        """Return each person's ratings of an item: the overall ones, and then each criterion's by its id."""
        ratings = self.ratings.get(plain_name(name), {})
        keys = ratings.keys() - {_HUMAN}
        rated = sorted((entry for entry in terms.criteria if field_key(entry.id) in keys), key=lambda entry: entry.id)
        if len({field_key(entry.id) for entry in rated}) < len(rated):
            both = ", ".join(entry.id for entry in rated)
            raise InputError(f"one column of anchors could mean two of these criteria: {both}")
        units = []
        for criterion in (None, *rated):
            own = ratings.get(field_key(criterion.id) if criterion else _HUMAN, ())
            scores = tuple((each.rater, each.on_the_scale_of(criterion)) for each in own)
            if scores:
                units.append(RaterScores(item=item, criterion=criterion.id if criterion else None, ratings=scores))
        return units

    def anchor(self, name: str, item: int, terms: Terms) -> Anchor | None:
        """Return the means of an item's ratings, or None if the file has none for it."""
        if plain_name(name) not in self.ratings:
            return None
        human, criteria = None, []
        for unit in self.by_rater(name, item, terms):
            mean = mean_rating([rating for _, rating in unit.ratings])
            if unit.criterion is None:
                human = mean
            else:
                criteria.append((unit.criterion, mean))
        return Anchor(item=item, human=human, criteria=tuple(criteria))


def read_anchors(path: Path, options: ReadOptions, criteria: Collection[str]) -> Anchors:
    """Read a table of ratings. A criterion whose id is `criterion` or `rater` keeps the column of that name."""
    anchors, numbers = Anchors(), _Numbers()
    keys = set(map(field_key, criteria)) - {_ID, _HUMAN}
    known = {_ID, _HUMAN, _CRITERION, _RATER, *keys}
    raters: dict[str | None, int] = {}
    total = 0
    for count, row in enumerate(read_rows(path, options, (_ID, _HUMAN)), start=1):
        unknown = (column for column in row.fields if column not in known and not _SHEET_COLUMN.fullmatch(column))
        anchors.ignored_columns |= dict.fromkeys(unknown)
        rater = None if _RATER in keys else row.text(_RATER)
        number = raters.setdefault(rater and plain_name(rater), len(raters))
        for column in (_HUMAN, *(column for column in row.fields if column in keys)):
            rating = _read_rating(row, column, number, numbers)
            if rating is None:
                anchors.blank += column == _HUMAN
                continue
            name = row.text(_ID)
            if name is None:
                raise row.error("is blank, though the row has a rating. Repeat the id in each rater's row", _ID)
            anchors.add(name, _what_is_rated(row, keys) if column == _HUMAN else column, rating)
            anchors.names_raters |= rater is not None
            total += 1
        if max(count, total) > MOST_RATINGS:
            raise row.error(f"over the limit of {MOST_RATINGS:,} rows or ratings for one calibration")
    numbers.refuse_doubt()
    if {rating.value for ratings in anchors.ratings.values() for rating in ratings.get(_HUMAN, ())} == {0, 1}:
        anchors.kind = "verdicts"
    if not anchors.rated:
        raise InputError.at(path, f"no row has a rating in the column {_HUMAN}")
    return anchors


def _what_is_rated(row: InputRow, keys: Collection[str]) -> str:
    """Return the key of the criterion that the row's `human` is for, or `human` if it is for the whole item."""
    criterion = None if _CRITERION in keys else row.text(_CRITERION)
    if criterion is None:
        return _HUMAN
    if field_key(criterion) not in keys:
        problem = f"the run has no criterion {quoted(criterion)}; {nearest(criterion, sorted(keys))}"
        raise row.error(problem, _CRITERION)
    return field_key(criterion)


def _read_rating(row: InputRow, column: str, rater: int, numbers: "_Numbers") -> _Rating | None:
    word, place = field_key(row.text(column) or ""), row._replace(fields={})
    if word in _POSITIVE or word in _NEGATIVE:
        return _Rating(Fraction(word in _POSITIVE), word, rater, place, column)
    number = numbers.read(row, column)
    if number is None:
        return None
    return _Rating(round_half_up(number, RATING_DECIMALS), None, rater, place, column)


class _Numbers:
    """`3,5` and `3.5` are the same. `1,234` could be a thousand times `1.234`, so the other cells must settle it."""

    def __init__(self) -> None:
        self._decimal_marks: set[str] = set()
        self._doubts: dict[str, InputError] = {}

    def read(self, row: InputRow, column: str) -> Fraction | None:
        written = row.text(column) or ""
        text = written.lower().replace("−", "-")
        if text in _NOT_RATED:
            return None
        rating = Fraction(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
        if rating is None or abs(rating) > LARGEST_RATING:
            allowed = f"a plain number of at most {LARGEST_RATING:,}, a verdict such as pass or not met, or blank"
            raise row.error(f"must be {allowed}, not {quoted(written)}", column)
        for mark in {*text} & {",", "."}:
            if not _MAYBE_THOUSANDS.fullmatch(text):
                self._decimal_marks.add(mark)
            elif mark not in self._doubts:
                problem = f"{quoted(written)} could have decimals or thousands. Write it as {text.replace(mark, '.')}0"
                self._doubts[mark] = row.error(f"{problem} or {text.replace(mark, '')}", column)
        return rating

    def refuse_doubt(self) -> None:
        """Raise InputError for a cell such as `1,234`, unless other cells showed that its mark is the decimal one."""
        for mark, error in self._doubts.items():
            if mark not in (self._decimal_marks or {"."}):
                raise error
