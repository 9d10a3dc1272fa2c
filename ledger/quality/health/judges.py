"""The monitors of one lineage's judge.

A rate is taken over the latest run, then the latest two and so on, until the sample reaches `RECENT`. So small runs add
up, a long good past hides no fault, and an alarm ends once the fault has.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from ledger.quality.health.bounds import CONFIDENCE, at_least, at_most
from ledger.quality.health.history import pooled
from ledger.quality.health.model import Alarm, Monitor, RunPoint

RECENT = 200
MOST_DROPPED, LEAST_DEDUCTIONS = 0.2, 20
MOST_REJECTED, LEAST_REPLIES = 0.1, 20
QUIET_RATIO, LEAST_REVIEWS, SILENT_REVIEWS = 1 / 3, 20, 100

Points = Sequence[RunPoint]
"""Newest first."""


class JudgeMonitors:
    def __init__(self, points: Sequence[RunPoint], in_calibrated_panels: Collection[str] = ()) -> None:
        """`points` are a lineage's, oldest first. `in_calibrated_panels` names the runs whose panel is calibrated."""
        self._points, self._in_calibrated_panels = points, in_calibrated_panels
        self.judged = [point for point in reversed(points) if point.new_replies != "none"]
        self.reviewed = _distinct(self.judged)

    def alarms(self) -> Iterator[Alarm]:
        for monitor in (self._calibration, self._attrition, self._density, self._rejection, self._model_change):
            yield from monitor()

    def too_few(self, *, deducts: bool) -> list[Monitor]:
        short: dict[Monitor, bool] = {
            "attrition": deducts and sum(point.proposed for point in self.reviewed) < LEAST_DEDUCTIONS,
            "density": deducts and sum(point.reviews for point in self.reviewed) < LEAST_REVIEWS,
            "rejection": sum(point.replies for point in self.judged) < LEAST_REPLIES,
        }
        return [monitor for monitor, is_short in short.items() if is_short and self.judged]

    @property
    def has_earlier_density(self) -> bool:
        """Whether the latest runs' deductions can be held against a rate from the runs before them."""
        for window in _windows(self.reviewed, lambda point: point.reviews, LEAST_REVIEWS):
            earlier = self.reviewed[len(window) :]
            if sum(point.reviews for point in earlier) >= LEAST_REVIEWS and any(point.verified for point in earlier):
                return True
        return False

    def _calibration(self) -> Iterator[Alarm]:
        """The latest run that a calibration covers decides, so one more file of recorded replies ends no alarm."""
        covered = [point for point in self._points if point.calibration.seq is not None]
        if not covered or covered[-1].calibration.state not in ("failed", "weak"):
            return
        status = covered[-1].calibration
        outcome = "failed its calibration" if status.state == "failed" else "is calibrated only below the standard"
        yield Alarm(
            monitor="calibration",
            subject=None,
            evidence=f"The judge {outcome}: {status.figures} of run {status.run} (event {status.seq}). "
            "Read where it disagrees with people, mend the rubric or the judge, and calibrate again.",
            value=None,
            threshold=None,
            sample=status.n,
            runs=[point.run for point in covered if point.calibration.seq == status.seq],
        )

    def _attrition(self) -> list[Alarm]:
        """The total is looked at too, for a fault that is spread thin, or for categories that the judge makes up."""
        names = [each.category for each in pooled(c for point in self.reviewed for c in point.categories)]
        alarms = list(filter(None, (self._dropped(name) for name in names if name)))
        return alarms or list(filter(None, [self._dropped(None)]))

    def _dropped(self, category: str | None) -> Alarm | None:
        """With no category, over all of them."""

        def counts(points: Points) -> tuple[int, int]:
            own = [each for point in points for each in point.categories if category in (None, each.category)]
            return sum(each.dropped for each in own), sum(each.proposed for each in own)

        for window in _windows(self.reviewed, lambda point: counts([point])[1], LEAST_DEDUCTIONS):
            dropped, proposed = counts(window)
            bound = at_least(dropped, proposed)
            if bound > MOST_DROPPED:
                where, advice = (
                    (f" in {category}", "Its description may ask for something that cannot be quoted")
                    if category
                    else ("", "The judge does not copy its quotes, or makes up categories")
                )
                return Alarm(
                    monitor="attrition",
                    subject=category,
                    evidence=f"The quote check dropped {dropped:,} of {proposed:,} deductions{where} "
                    f"({_rate(dropped, proposed, bound, MOST_DROPPED)}). {advice}.",
                    value=dropped / proposed,
                    bound=bound,
                    threshold=MOST_DROPPED,
                    sample=proposed,
                    runs=_names(window),
                )
        return None

    def _density(self) -> Iterator[Alarm]:
        for window in _windows(self.reviewed, lambda point: point.reviews, LEAST_REVIEWS):
            alarm = _quiet(window, self.reviewed[len(window) :])
            if alarm:
                yield alarm
                return

    def _rejection(self) -> Iterator[Alarm]:
        for window in _windows(self.judged, lambda point: point.replies, LEAST_REPLIES):
            codes = sum((Counter(point.rejections) for point in window), Counter[str]())
            rejected, replies = codes.total(), sum(point.replies for point in window)
            bound = at_least(rejected, replies)
            if bound > MOST_REJECTED:
                yield Alarm(
                    monitor="rejection",
                    subject=None,
                    evidence=f"{rejected:,} of {replies:,} replies were rejected "
                    f"({_rate(rejected, replies, bound, MOST_REJECTED)}): {_listed(codes)}.",
                    value=rejected / replies,
                    bound=bound,
                    threshold=MOST_REJECTED,
                    sample=replies,
                    runs=_names(window),
                )
                return

    def _model_change(self) -> Iterator[Alarm]:
        """A name is a fact and no estimate, so one reply is enough. Calibrating the latest model ends the alarm."""
        named = [point for point in self.judged if point.answered_by]
        models = sum((Counter(point.answered_by) for point in reversed(named)), Counter[str]())
        if len(models) > 1 and not self._is_calibrated(named[0]):
            first_runs = {model: point.run for point in named for model in point.answered_by}
            seen = ", ".join(f"{model} ({count:,} from run {first_runs[model]} on)" for model, count in models.items())
            yield Alarm(
                monitor="model_change",
                subject=None,
                evidence=f"Replies under one policy came from {len(models)} models: {seen}. "
                "Calibrate the latest run, or name a dated model in a new version of the policy.",
                value=len(models),
                threshold=1,
                sample=models.total(),
                runs=[run for run in _names(named) if run in first_runs.values()],
            )

    def _is_calibrated(self, point: RunPoint) -> bool:
        return point.calibration.state == "calibrated" or point.run in self._in_calibrated_panels


def _quiet(window: Points, earlier: Points) -> Alarm | None:
    (found, reviews), (found_before, reviews_before) = (
        (sum(point.verified for point in points), sum(point.reviews for point in points))
        for points in (window, earlier)
    )
    said = f"{reviews:,} reviews have {found:,} verified deductions"
    bound, threshold = None, QUIET_RATIO
    if found_before and reviews_before >= LEAST_REVIEWS:
        # Given their sum, the two counts are one binomial draw, whose odds give the ratio of the two rates.
        share = at_most(found, found + found_before)
        bound = share / (1 - share) * reviews_before / reviews
    if bound is not None and bound < QUIET_RATIO:
        before = found_before / reviews_before
        value = found / reviews / before
        said += f" ({found / reviews:.2f} each), where the {reviews_before:,} before them had {before:.2f} each"
    elif not found and not found_before and reviews >= SILENT_REVIEWS:
        value, threshold = 0, 0
    else:
        return None
    return Alarm(
        monitor="density",
        subject=None,
        evidence=f"{said}. Unless the responses are that good, the judge has gone quiet.",
        value=value,
        bound=bound,
        threshold=threshold,
        sample=reviews,
        runs=_names(window),
    )


def _distinct(points: Points) -> Points:
    """A run that reused replies holds reviews of the runs before it, so those are not counted as well."""
    for at, point in enumerate(points):
        if point.new_replies == "some":
            return points[: at + 1]
    return points


def _windows(points: Points, size: Callable[[RunPoint], int], least: int) -> Iterator[Points]:
    sample = 0
    for at, point in enumerate(points):
        sample += size(point)
        if sample >= least:
            yield points[: at + 1]
        if sample >= RECENT:
            return


def _rate(count: int, of: int, bound: float, threshold: float) -> str:
    return f"{count / of:.0%}, and at least {bound:.1%} with {CONFIDENCE:.0%} confidence; the limit is {threshold:.0%}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def _names(points: Points) -> list[str]:
    return [point.run for point in reversed(points)]
