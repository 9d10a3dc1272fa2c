"""The part of the check `recompute` that concerns calibrations: the figures follow from the anchors and the scores.

Calibrating records what `Pairing` gives, and the rules here compare with it.
"""

from collections.abc import Iterable, Iterator

from ledger.core.agreement import differing
from ledger.core.events.base import Event
from ledger.core.events.quality import Anchor, CalibrationDetail, JudgeCalibrated, RaterScores, SampleDrawn, mean_rating
from ledger.core.observations import LogSoFar
from ledger.core.pairing import Pairing
from ledger.core.reader import Reader
from ledger.core.sample import items_to_rate, ratings_of
from ledger.errors import DamagedError


def verdict_follows_from_the_figures(log: LogSoFar, event: Event[JudgeCalibrated]) -> None:
    if event.data.passed == bool(event.data.shortfalls()):
        raise DamagedError("recompute", event.seq, "the calibration's verdict does not follow from its figures")
    # Version 1 is easier to pass, and the release that wrote it had only engine 1.
    if event.data.rated is None and log.reader.run(event.run or 0).opened.data.engine != "1":
        raise DamagedError("recompute", event.seq, "only a run of engine 1 can have a calibration of version 1")


def figures_follow_from_the_anchors(log: LogSoFar, event: Event[JudgeCalibrated]) -> None:
    reader = log.reader
    detail = calibration_detail(reader, event)
    if detail is None:
        return
    closed = reader.closing(reader.run(event.run or 0))
    if closed is None or closed.seq > event.seq:
        raise DamagedError("sequence", event.seq, "it calibrates a run that is not closed")
    wrong = list(_differences(event.data, detail, _pair_again(reader, event, detail)))
    if wrong:
        problem = f"the calibration's anchors and the run's scores give another {', '.join(wrong[:8])}"
        raise DamagedError("recompute", event.seq, problem)
    if event.data.sample is not None:
        sample = reader.event(event.data.sample, SampleDrawn)
        if sample.run != event.run or not rates_the_sample(reader, detail.anchors, sample, event.seq):
            raise DamagedError("recompute", event.seq, "the rated items are not exactly the sample that it cites")


def anchors_are_the_queues_ratings(log: LogSoFar, event: Event[JudgeCalibrated]) -> None:
    """So nobody can leave out or change a rating that was signed in the viewer."""
    detail = calibration_detail(log.reader, event)
    if event.data.queue is None or detail is None:
        return
    sample = log.reader.event(event.data.queue, SampleDrawn)
    is_of_the_queue = (sample.run, sample.data.queue) == (event.run, event.data.rated)
    if not is_of_the_queue or not detail.by_rater or detail.by_rater != queue_ratings(log.reader, sample, event.seq):
        raise DamagedError("recompute", event.seq, "the anchors are not the signed ratings of the queue that it cites")


def queue_ratings(reader: Reader, sample: Event[SampleDrawn], at: int) -> tuple[RaterScores, ...]:
    """Return a queue's ratings as of event `at`, by item. Raters are numbered as they are met."""
    numbers: dict[str, int] = {}
    rated = []
    for item, trail in sorted(reader.trails(items_to_rate(reader, sample, at)).items()):
        given = ratings_of(trail, sample, at)
        ratings = tuple((numbers.setdefault(rater, len(numbers)), rating) for rater, rating in given.items())
        if ratings:
            rated.append(RaterScores(item=item, criterion=None, ratings=ratings))
    return tuple(rated)


def rates_the_sample(reader: Reader, anchors: Iterable[Anchor], sample: Event[SampleDrawn], at: int) -> bool:
    """Tell whether the items with an overall rating are exactly those of a sample that were left at event `at`."""
    return {anchor.item for anchor in anchors if anchor.human is not None} == items_to_rate(reader, sample, at)


def calibration_detail(reader: Reader, event: Event[JudgeCalibrated]) -> CalibrationDetail | None:
    """Return a calibration's anchors and each criterion's figures, or None in a bundle that leaves them out."""
    attached = reader.attachment(event)
    try:
        return CalibrationDetail.decode(attached.content) if attached else None
    except ValueError:
        raise DamagedError("attachments", event.seq, f"not what a {event.type} event has attached") from None


def _pair_again(reader: Reader, event: Event[JudgeCalibrated], detail: CalibrationDetail) -> Pairing:
    pairing = Pairing(event.data.rated, from_queue=event.data.queue is not None)
    items = [anchor.item for anchor in detail.anchors]
    if items != sorted(set(items)) or any(len(dict(each.criteria)) < len(each.criteria) for each in detail.anchors):
        raise DamagedError("recompute", event.seq, "the calibration has an anchor twice, or out of order")
    for anchor, dossier in zip(detail.anchors, reader.dossiers(items), strict=True):
        if dossier.run.seq != event.run:
            raise DamagedError("recompute", event.seq, f"the calibration anchors item {anchor.item} of another run")
        pairing.add(anchor, dossier)
    return pairing


def _differences(data: JudgeCalibrated, detail: CalibrationDetail, pairing: Pairing) -> Iterator[str]:
    yield from differing(data.overall, pairing.overall(data.seed))
    yield from (name for name in ("unscored", "answered_by") if getattr(data, name) != getattr(pairing, name))
    if data.confusion != pairing.confusion():
        yield "count of verdicts"
    if not _are_of_the_kind(data, detail):
        yield "kind of ratings"
    if not _are_the_raters_means(detail):
        yield "mean of the raters"
    if [name for name, _ in detail.criteria] != sorted(pairing.criteria):
        yield "list of criteria"
        return
    for (name, recorded), (_, found) in zip(detail.criteria, pairing.by_criterion(data.seed), strict=True):
        yield from (f"{figure} of {name}" for figure in differing(recorded, found))


def _are_of_the_kind(data: JudgeCalibrated, detail: CalibrationDetail) -> bool:
    overall = [anchor.human for anchor in detail.anchors if anchor.human is not None]
    if data.rated == "criteria":
        return not overall
    return data.rated != "verdicts" or all(0 <= rating <= 1 for rating in overall)


def _are_the_raters_means(detail: CalibrationDetail) -> bool:
    """Tell whether the anchors are exactly the means of what each rater gave, if that is recorded."""
    if not detail.by_rater:
        return True
    anchors = {
        (anchor.item, criterion): rating
        for anchor in detail.anchors
        for criterion, rating in ((None, anchor.human), *anchor.criteria)
        if rating is not None
    }
    means = {(each.item, each.criterion): mean_rating([r for _, r in each.ratings]) for each in detail.by_rater}
    return means == anchors and len(means) == len(detail.by_rater)
