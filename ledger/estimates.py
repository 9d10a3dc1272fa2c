"""Means, rates and paired differences, each with its 95% confidence interval.

Scores that share a prompt are not independent, so they form one *cluster*. With G clusters and n scores,

    stderr² = G / (G - 1) * Σ over clusters of (Σ (x - mean))² / n²

These figures inform, and are computed in floats. No score depends on them.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from math import cbrt, comb, fsum, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Interval = tuple[float, float]
Clusters = Collection[Sequence[float]]

LEAST_CLUSTERS = 30
"""With fewer, a 95% interval for a mean of skewed scores misses the truth too often to be shown."""
ALPHA = 0.05
_LEAST_OF_EACH_VERDICT = 10
_LEAST_EVENNESS = 0.7
_ROUNDING_ERROR = 1e-12


class Mean(NamedTuple):
    n: int
    clusters: int
    mean: float
    stderr: float | None
    """None with one cluster."""
    interval: Interval | None
    """None with too few clusters, or if they do not differ."""


class Difference(NamedTuple):
    """The mean of paired differences."""

    pairs: int
    mean: float
    stderr: float | None
    """None with one pair."""
    interval: Interval | None
    """None if the clusters do not differ."""
    p_value: float
    """Two-sided, by Student's t. If the clusters do not differ, by the sign test."""


def grouped(keyed: Iterable[tuple[Hashable, T]]) -> list[list[T]]:
    """Return a list of the values of each key."""
    groups = defaultdict(list)
    for key, value in keyed:
        groups[key].append(value)
    return list(groups.values())


def t_quantile(degrees: float, probability: float) -> float:
    """Return a quantile of Student's t.

    Every scored run ends with its mean's interval, and SciPy takes a third of a second to import. So where such an
    interval is shown, this is Fisher's series in 1 / degrees, which is right to eight digits at the 95% level.
    """
    if degrees < LEAST_CLUSTERS - 1:
        from scipy.special import stdtrit

        return float(stdtrit(degrees, probability))
    z = NormalDist().inv_cdf(probability)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
        (27 * z**11 + 339 * z**9 + 930 * z**7 - 1782 * z**5 - 765 * z**3 + 17955 * z) / 368640,
    )
    return fsum(term / degrees**power for power, term in enumerate(terms))


def estimate_mean(clusters: Clusters, scale: Interval = (0, 100)) -> Mean:
    """Estimate the mean of one or more scores. Its interval spans Student's t's and Hall's, which allows for skew."""
    n, mean, residuals = _residuals(clusters)
    stderr = _stderr(n, residuals)
    if not stderr or len(clusters) < LEAST_CLUSTERS:
        return Mean(n, len(clusters), mean, stderr, None)
    spread, size = _allow_for_uneven_clusters(clusters, residuals, stderr)
    low, high = _interval(mean, spread, size, _skew(residuals), len(clusters))
    return Mean(n, len(clusters), mean, stderr, (max(low, scale[0]), min(high, scale[1])))


def _interval(mean: float, stderr: float, effective_clusters: float, skew: float, clusters: int) -> Interval:
    """Return the interval that spans Student's t's and Hall's. With no skew the two are the same."""
    t = t_quantile(effective_clusters - 1, 1 - ALPHA / 2)
    low = mean - stderr * max(t, _hall_quantile(t, skew, clusters))
    high = mean - stderr * min(-t, _hall_quantile(-t, skew, clusters))
    return low, high


def _skew(residuals: Sequence[float]) -> float:
    return fmean(residual**3 for residual in residuals) / sqrt(fmean(residual**2 for residual in residuals)) ** 3


def _residuals(clusters: Clusters) -> tuple[int, float, list[float]]:
    """Return the number of scores, their mean, and each cluster's sum of deviations from it."""
    n = sum(map(len, clusters))
    mean = fsum(map(fsum, clusters)) / n
    return n, mean, [fsum(scores) - len(scores) * mean for scores in clusters]


def _stderr(n: int, residuals: Sequence[float]) -> float | None:
    if len(residuals) < 2:
        return None
    stderr = sqrt(len(residuals) / (len(residuals) - 1) * fsum(residual**2 for residual in residuals)) / n
    return stderr if stderr > _ROUNDING_ERROR else 0.0  # Equal scores may leave a rounding error.


def _allow_for_uneven_clusters(clusters: Clusters, residuals: Sequence[float], stderr: float) -> tuple[float, float]:
    """Return the standard error and the number of clusters that an interval should use.

    If a few clusters hold much of the data, the usual ones give too narrow an interval. It then uses the jackknife's
    standard error, and Satterthwaite's effective number of clusters, as if each one's variance were its size squared.
    """
    sizes = list(map(len, clusters))
    n, count = sum(sizes), len(sizes)
    squares = sum(size**2 for size in sizes)
    if n**2 / squares >= _LEAST_EVENNESS * count:
        return stderr, count
    effective = squares**2 / sum(size**4 for size in sizes)
    shifts = (residual / (n - size) for residual, size in zip(residuals, sizes, strict=True))
    jackknife = sqrt((count - 1) / count * fsum(shift**2 for shift in shifts))
    return max(stderr, jackknife), max(effective, 2)


def _hall_transform(t: float, skew: float, size: int) -> float:
    """Return a studentised mean with its skew taken out, by Hall's (1992) transformation."""
    w = t / sqrt(size)
    return sqrt(size) * (w + skew * w**2 / 3 + skew**2 * w**3 / 27 + skew / (6 * size))


def _hall_quantile(t: float, skew: float, size: int) -> float:
    """Return the studentised mean that `_hall_transform` takes to `t`."""
    if abs(skew) < 1e-6:
        return t
    return 3 * sqrt(size) / skew * (cbrt(1 + skew * (t / sqrt(size) - skew / (6 * size))) - 1)


def rate_interval(clusters: Clusters) -> Interval:
    """Return Clopper and Pearson's interval for a rate of ones among zeros, at the effective sample size."""
    return clopper_pearson(*_effective_counts(clusters))


def _effective_counts(clusters: Clusters) -> tuple[float, float]:
    """Return the ones and the size of an independent sample that would tell as much about the rate."""
    n, rate, residuals = _residuals(clusters)
    stderr, size = _stderr(n, residuals), float(len(clusters))
    with_a_one, with_a_zero = sum(map(any, clusters)), len(clusters) - sum(map(all, clusters))
    if min(with_a_one, with_a_zero) >= _LEAST_OF_EACH_VERDICT:
        if not stderr:
            return rate * n, n
        spread, effective = _allow_for_uneven_clusters(clusters, residuals, stderr)
        spread *= t_quantile(effective - 1, 1 - ALPHA / 2) / t_quantile(len(clusters) - 1, 1 - ALPHA / 2)
        size = min(max(rate * (1 - rate) / spread**2, size), n)
    return rate * size, size


def rate_gap_p_value(a: Clusters, b: Clusters) -> float:
    """Return the two-sided p-value of Fisher's exact test that two rates are equal, at their effective sizes."""
    from scipy.stats import fisher_exact

    table = [[round(ones), round(size - ones)] for ones, size in map(_effective_counts, (a, b))]
    return float(fisher_exact(table).pvalue)


def clopper_pearson(count: float, size: float, alpha: float = ALPHA) -> Interval:
    from scipy.special import betaincinv

    low = float(betaincinv(count, size - count + 1, alpha / 2)) if count > 0 else 0.0
    high = float(betaincinv(count + 1, size - count, 1 - alpha / 2)) if count < size else 1.0
    return low, high


def estimate_difference(differences: Sequence[float]) -> Difference:
    """Estimate the mean of one or more paired differences, with Student's t."""
    return estimate_clustered_difference([(difference,) for difference in differences])


def estimate_clustered_difference(clusters: Clusters) -> Difference:
    """Estimate the mean of paired differences in clusters, with Student's t. Very uneven ones also allow for skew."""
    from scipy.special import stdtr

    pairs, mean, residuals = _residuals(clusters)
    stderr = _stderr(pairs, residuals)
    if not stderr:
        sign_test = 2 * 0.5 ** len(clusters) if abs(mean) > _ROUNDING_ERROR else 1.0
        return Difference(pairs, mean, stderr, None, sign_test)
    spread, size = _allow_for_uneven_clusters(clusters, residuals, stderr)
    is_uneven = size < len(clusters)
    skew = _skew(residuals) if is_uneven else 0.0
    t = min(abs(mean / spread), abs(_hall_transform(mean / spread, skew, len(clusters))))
    p_value = 2 * float(stdtr(size - 1, -t))
    return Difference(pairs, mean, stderr, _interval(mean, spread, size, skew, len(clusters)), p_value)


class Margins(NamedTuple):
    """How far the truth may lie from a mean of paired differences, at any number of pairs."""

    deviation: float
    skew: float

    @classmethod
    def of(cls, differences: Sequence[float]) -> "Margins":
        """Measure differences that are not all the same."""
        mean = fmean(differences)
        return cls(stdev(differences), _skew([each - mean for each in differences]))

    def below(self, pairs: int) -> float:
        """Return the distance to the lower end of the two-sided 95% interval."""
        return self.deviation / sqrt(pairs) * t_quantile(pairs - 1, 1 - ALPHA / 2)

    def above(self, pairs: int) -> float:
        """Return the distance to the one-sided 95% upper bound: Student's, or Hall's if that is larger."""
        t = t_quantile(pairs - 1, 1 - ALPHA)
        return self.deviation / sqrt(pairs) * max(t, -_hall_quantile(-t, self.skew, pairs))


def holm(p_values: Sequence[float]) -> list[bool]:
    """Tell which tests are significant, with at most a 5% chance that any one of them is so by luck."""
    significant = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > ALPHA / (len(p_values) - rank):
            break
        significant[index] = True
    return significant


def pass_all(passes: int, samples: int, k: int) -> float:
    """Return the chance that k samples of a prompt all pass (pass^k), by the unbiased estimator."""
    return comb(passes, k) / comb(samples, k)


def pass_any(passes: int, samples: int, k: int) -> float:
    """Return the chance that at least one of k samples passes (pass@k), likewise."""
    return 1 - pass_all(samples - passes, samples, k)
