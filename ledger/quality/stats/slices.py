"""One model's scores, broken down by fields, tags or criteria."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import inf

from ledger.estimates import estimate_mean, rate_interval
from ledger.quality.stats.model import Slice
from ledger.quality.stats.scores import ItemScore, StatsInput, by_cluster, verdict_clusters

Values = tuple[str, ...]
"""A value for each name in `--by`."""


def slices_of(items: Sequence[ItemScore], run: StatsInput) -> list[Slice]:
    """Return the slices in the order of their values, and last that of the items with a field unknown."""
    members: defaultdict[Values | None, list[tuple[ItemScore, float | None]]] = defaultdict(list)
    for item in items:
        for values, score in _memberships(item, run.by, run.part):
            members[values].append((item, score))
    order = sorted(members, key=lambda values: (values is None, values))
    slices = [_slice(values, members[values], run) for values in order]
    highest = max((each.pass_rate or 0 for each in slices if each.value is not None), default=0)
    for index, each in enumerate(slices):
        if highest and each.value is not None and each.pass_rate is not None:
            slices[index] = each.model_copy(update={"impact_ratio": each.pass_rate / highest})
    return slices


def label(values: Values) -> str:
    return " / ".join(values)


def _memberships(item: ItemScore, by: Sequence[str], part: str | None) -> Iterator[tuple[Values | None, float | None]]:
    """Yield each slice that the item is in, with its score there."""
    if any(name != part and name not in item.fields for name in by):
        yield None, item.score
    elif part is None:
        yield tuple(item.fields[name] for name in by), item.score
    else:
        for value, score in item.parts.items():
            yield tuple(value if name == part else item.fields[name] for name in by), score


def _slice(values: Values | None, members: Sequence[tuple[ItemScore, float | None]], run: StatsInput) -> Slice:
    can_be_negative = run.part == "tag" and bool(run.penalties)
    scale = (-inf if can_be_negative else 0, 100)
    criterion = values[run.by.index("criterion")] if values and run.part == "criterion" else None
    scores = by_cluster((item.cluster, score) for item, score in members)
    verdicts = verdict_clusters(item for item, _ in members)
    n = sum(map(len, scores))
    mean = estimate_mean(scores, scale) if n else None
    return Slice(
        value=None if values is None else label(values),
        n=n,
        missing=len(members) - n,
        mean=mean.mean if mean else None,
        penalty=criterion in run.penalties,
        interval=mean.interval if mean else None,
        pass_rate=sum(map(sum, verdicts)) / n if n else None,
        pass_interval=rate_interval(verdicts) if n else None,
        impact_ratio=None,
    )
