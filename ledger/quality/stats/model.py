"""What `stats` returns. Scores are the effective ones, rates are from 0 to 1, and each interval is a 95% one."""

from pydantic import Field

from ledger.estimates import Interval
from ledger.result import Result


class Slice(Result):
    value: str | None = Field(description="For an intersection, the values with ` / ` between them. Null if unknown.")
    n: int = Field(description="Its items that have a score.")
    missing: int
    mean: float | None = Field(description="By `tag` or `criterion`, of that part of the rubric alone.")
    penalty: bool = Field(description="Whether it is a penalty criterion, for which a lower mean is better.")
    interval: Interval | None
    pass_rate: float | None = Field(description="Always of whole items.")
    pass_interval: Interval | None
    impact_ratio: float | None = Field(description="Its pass rate over the highest of any slice with a known value.")


class ImpactRate(Result):
    count: int
    rate: float
    ratio: float | None = Field(description="Its rate over the highest group's. Null if that is 0.")
    flagged: bool = Field(description="Whether the ratio is under four fifths.")
    within_noise: bool | None = Field(description="For a flag, whether chance could explain the gap.")


class ImpactGroup(Result):
    value: str
    n: int
    small: bool = Field(description="Whether it has under 2% of the scored items whose group is known.")
    selection: ImpactRate = Field(description="Of the items that pass.")
    scoring: ImpactRate = Field(description="Of the items that score strictly above the median.")


class Impact(Result):
    fields: list[str]
    median: float = Field(description="Of all the model's scores, whether or not their group is known.")
    unknown: int = Field(description="Scored items that lack one of the fields.")
    groups: list[ImpactGroup]


class ModelStats(Result):
    model: str | None
    n: int = Field(description="Its items that have a score.")
    prompts: int = Field(description="The prompts of those items, apart from erased ones.")
    clusters: int = Field(description="The independent units that the intervals rest on.")
    missing: int = Field(description="Its items that have no score.")
    overridden: int
    erased: int
    quotes_dropped: int
    passed_on_dropped: int
    mean: float | None
    stderr: float | None
    interval: Interval | None = Field(description="Null below 30 clusters, or if they do not differ.")
    pass_rate: float | None
    pass_interval: Interval | None
    pass_all: dict[int, float] = Field(description="pass^k: the chance that k samples of a prompt all pass.")
    pass_any: dict[int, float] = Field(description="pass@k: the chance that at least one of them does.")
    pass_all_with_missing: dict[int, float] | None = Field(description="With missing samples counted as failures.")
    pass_any_with_missing: dict[int, float] | None = Field(description="Likewise. Both are null if none is missing.")
    slices: list[Slice]
    impact: list[Impact] = Field(description="For each field, and then for their intersection.")


class Comparison(Result):
    a: str | None
    b: str | None
    prompts: int = Field(description="Those that both models have a score for.")
    difference: float | None = Field(description="a minus b on those prompts. Null if there are none.")
    interval: Interval | None = Field(description="For this pair alone.")
    significant: bool = Field(description="After allowing for the number of pairs, by Holm's method.")


class Stats(Result):
    run: str
    partial: bool = Field(description="Whether the run is still open, or a subject's bundle holds only part of it.")
    cluster: str = Field(description="`prompt`, `item` if there is a single prompt, or the field that was asked for.")
    by: list[str]
    models: list[ModelStats] = Field(description="Highest mean first.")
    comparisons: list[Comparison]
