"""Calibrating: comparing the engine's scores with people's, and recording the result. An override plays no part."""

from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from ledger.core.calibration import queue_ratings, rates_the_sample
from ledger.core.dossier import Run
from ledger.core.events.base import Event
from ledger.core.events.quality import (
    Anchor,
    CalibrationDetail,
    JudgeCalibrated,
    RaterScores,
    RatingKind,
    SampleDrawn,
    mean_rating,
)
from ledger.core.events.runs import RubricRegistered
from ledger.core.pairing import Pairing
from ledger.core.verify import recompute_items
from ledger.errors import InputError, RefusedError
from ledger.files.text import quoted
from ledger.intake.row import ReadOptions
from ledger.names import plain_name
from ledger.quality.anchors import Anchors, read_anchors
from ledger.quality.calibration_model import Calibrated
from ledger.quality.calibration_report import report
from ledger.reading.calibration import STANDARD
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, refuse_abandoned, run_named, run_statistics
from ledger.writer.writer import Writer

_LISTED_IDS = 20
ERASED_MEANWHILE = "an item of the sample was erased meanwhile. Run the command again"


def closed_run(log: ProvedLog, name: str | None) -> Run:
    """Return the named run, or else the latest. Raises RefusedError if it is open or abandoned."""
    run = run_named(log, name)
    refuse_abandoned(log, run)
    if log.closing(run) is None:
        raise RefusedError(f"run {run.name} is still open. Finish it first, with its own command or `ledger resume`")
    return run


def refuse_erased_sample(log: ProvedLog, items: list[int]) -> None:
    """Raise RefusedError if one of a sample's items has been erased since the caller read it."""
    if any(trail.erased for trail in log.trails(items).values()):
        raise RefusedError(ERASED_MEANWHILE)


def rating_queues(log: ProvedLog) -> list[Event[SampleDrawn]]:
    """Return the samples that are rated in the viewer, oldest first."""
    return list(log.find(SampleDrawn, where=lambda event: event.data.queue is not None))


class _Ratings(NamedTuple):
    """People's ratings, matched with a run's items."""

    kind: RatingKind
    pairing: Pairing
    anchors: list[Anchor]
    by_rater: list[RaterScores]
    unmatched: list[str]
    """The rated ids that the run lacks. An erased item has no id, and so is among them."""
    queue: Event[SampleDrawn] | None = None
    blank: int = 0
    ignored_columns: tuple[str, ...] = ()


def calibrate(
    writer: Writer,
    name: str | None,
    path: Path | None,
    options: ReadOptions,
    *,
    least: Fraction | None,
    seed: int,
    random_sample: bool,
) -> Calibrated:
    """Compare a run with the anchors in a file, or else with its latest queue's ratings, and record the result.

    `least` is the Pearson that passes.
    """
    if type(seed) is not int or not 0 <= seed < 2**53:
        raise InputError("--seed must be a whole number from 0 to 2^53 - 1")
    log = writer.read()
    run = closed_run(log, name)
    given = _from_the_queue(log, run) if path is None else _from_a_file(log, run, path, options)
    if least is not None and given.kind != "numbers":
        source = path or f"the queue of run {run.name}"
        raise InputError.at(source, "has no overall rating that is a number, so --min does not apply")
    pairing, anchors, by_rater, unmatched = given.pairing, given.anchors, given.by_rater, given.unmatched

    figures = JudgeCalibrated(
        overall=pairing.overall(seed),
        min=STANDARD if least is None else least,
        passed=False,
        seed=seed,
        unmatched=len(unmatched),
        unscored=pairing.unscored,
        answered_by=pairing.answered_by,
        rated=given.kind,
        confusion=pairing.confusion(),
        sample=_recorded_sample(log, run, anchors),
        random_sample=bool(random_sample),
        queue=given.queue.seq if given.queue else None,
    )
    calibrated = figures.model_copy(update={"passed": not figures.shortfalls()})
    detail = CalibrationDetail(anchors=tuple(anchors), criteria=pairing.by_criterion(seed), by_rater=tuple(by_rater))
    with writer.commit() as commit:
        if calibrated.sample is not None:
            refuse_erased_sample(commit.log, [anchor.item for anchor in anchors])
        if given.queue and queue_ratings(commit.log, given.queue, commit.start) != detail.by_rater:
            raise RefusedError("an item was rated or erased meanwhile. Run the command again")
        event = commit.append(calibrated, detail.encode(), run=run.seq)
    return Calibrated(
        **vars(report(writer.read(), event)),
        unmatched_ids=unmatched[:_LISTED_IDS],
        blank=given.blank,
        ignored_columns=list(given.ignored_columns),
    )


def _from_the_queue(log: ProvedLog, run: Run) -> _Ratings:
    queues = [each for each in rating_queues(log) if each.run == run.seq]
    by_rater = queue_ratings(log, queues[-1], log.size) if queues else ()
    if not by_rater:
        raise InputError(
            f"run {run.name} has no ratings from the viewer. Give a file of ratings with --anchors, "
            "or have people rate a queue from `ledger sample --queue`"
        )
    kind: RatingKind = queues[-1].data.queue or "numbers"
    pairing, anchors = Pairing(kind, from_queue=True), []
    for rated, dossier in zip(by_rater, log.dossiers(each.item for each in by_rater), strict=True):
        recompute_items(dossier)
        anchor = Anchor(item=rated.item, human=mean_rating([rating for _, rating in rated.ratings]), criteria=())
        pairing.add(anchor, dossier)
        anchors.append(anchor)
    return _Ratings(kind, pairing, anchors, list(by_rater), [], queue=queues[-1])


def _from_a_file(log: ProvedLog, run: Run, path: Path, options: ReadOptions) -> _Ratings:
    rubrics = {log.event(key.rubric, RubricRegistered).data.terms for key in run_statistics(log, run).rubrics}
    given = read_anchors(path, options, {entry.id for terms in rubrics for entry in terms.criteria})
    matched = _match(log, run, given)
    if len(matched.unmatched) == len(given.rated):
        problem = f"run {run.name} has none of these ids, such as {quoted(matched.unmatched[0])}"
        raise InputError.at(path, f"{problem}. `ledger scores {run.name}` lists its own")
    if given.kind == "criteria" and not matched.pairing.verdicts():
        problem = "has no overall rating, and no verdict on a criterion that the judge found met or not met"
        raise InputError.at(path, f"{problem}. Add a row for each item with `human` filled in and no `criterion`")
    return matched._replace(blank=given.blank, ignored_columns=tuple(given.ignored_columns))


def _match(log: ProvedLog, run: Run, given: Anchors) -> _Ratings:
    pairing, anchors, by_rater, matched = Pairing(given.kind), [], [], set()
    for dossier in RunItems(log, run):
        if dossier.text is None:
            continue
        name, seq, terms = dossier.text.id, dossier.trail.seq, dossier.rubric.terms
        anchor = given.anchor(name, seq, terms)
        if anchor is not None:
            recompute_items(dossier)
            pairing.add(anchor, dossier)
            anchors.append(anchor)
            matched.add(plain_name(name))
            if given.names_raters:
                by_rater += given.by_rater(name, seq, terms)
    return _Ratings(given.kind, pairing, anchors, by_rater, [name for name in given.rated if name not in matched])


def _recorded_sample(log: ProvedLog, run: Run, anchors: list[Anchor]) -> int | None:
    """Return the seq of the run's first recorded sample whose items are exactly the rated ones."""
    for sample in log.find(SampleDrawn, where=lambda event: event.run == run.seq, start=run.seq):
        if rates_the_sample(log, anchors, sample, log.size):
            return sample.seq
    return None
