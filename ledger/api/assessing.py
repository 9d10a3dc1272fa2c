"""The verbs that assess a judge or a rubric."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from ledger.api.connector import PathLike, Verbs
from ledger.core.events.quality import JudgeCalibrated
from ledger.quality.thresholds import REVIEW_DAYS, correlation
from ledger.reading.calibration import calibration_status
from ledger.reading.runs import run_named, run_statistics

if TYPE_CHECKING:
    from ledger.quality.calibration_model import Calibrated, Calibration, RatingSheet, RecordedSample
    from ledger.quality.dataset import Dataset
    from ledger.quality.health.model import Health
    from ledger.reading.rubrics import RubricDescription


class Assessing(Verbs):
    def calibrate(
        self,
        run: str | None = None,
        *,
        anchors: PathLike | None = None,
        min: float | str | None = None,
        seed: int = 0,
        random_sample: bool = False,
        map: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        sheet: str | None = None,
    ) -> Calibrated:
        """Compares a closed run's scores with people's, and records the result, whether it passes or not.

        Args:
            anchors: A table with the columns `id` and `human`, and perhaps `criterion`, `rater` or a criterion's id.
                Without one, the anchors are the ratings of the run's latest queue.
            min: The least Pearson that passes. The default is 0.8.
            seed: Of the bootstrap.
            random_sample: Whether the rated items were drawn at random, which allows correcting the run's figures.
            map: Our column to theirs, such as {"human": "rating"}.
        """
        from ledger.intake.row import ReadOptions
        from ledger.quality.calibration import calibrate

        least = None if min is None else correlation(min, "--min")
        options = ReadOptions(map or {}, encoding, sheet=sheet)
        path = None if anchors is None else Path(anchors)
        with self.connector.writer() as writer:
            return calibrate(writer, run, path, options, least=least, seed=seed, random_sample=random_sample)

    def rating_sheet(self, run: str | None = None, *, out: PathLike, n: int, seed: str | None = None) -> RatingSheet:
        """Records a random sample of a closed run, and writes it as a new xlsx file for people to rate blind."""
        from ledger.quality.rating_sheet import write_rating_sheet

        with self.connector.writer() as writer:
            return write_rating_sheet(writer, run, Path(out), n, seed)

    def rating_queue(
        self, run: str | None = None, *, n: int, seed: str | None = None, verdicts: bool = False
    ) -> RecordedSample:
        """Records a random sample of a closed run, for raters to score blind in the viewer, or to pass or fail."""
        from ledger.quality.rating import open_queue

        with self.connector.writer() as writer:
            return open_queue(writer, run, n, seed, verdicts=verdicts)

    def calibration(self, run: str | None = None) -> Calibration | None:
        """The calibration that a run's status rests on, which may be another run's. None if there is none."""
        from ledger.quality.calibration_report import report

        with self.connector.log() as log:
            chosen = run_named(log, run)
            seq = calibration_status(log, chosen, run_statistics(log, chosen)).seq
            return None if seq is None else report(log, log.event(seq, JudgeCalibrated))

    def health(self, run: str | None = None, *, review_days: int = REVIEW_DAYS) -> Health:
        """Each lineage over time, and the alarms of those in use. With a run, only that run's lineage."""
        from ledger.quality.health.report import health

        with self.connector.log() as log:
            return health(log, run, review_days)

    def review_rubrics(self, *names: str, note: str = "") -> list[RubricDescription]:
        """Records that the actor read these rubrics. Each is id@version, or an id for its latest version."""
        from ledger.quality.review import review_rubrics

        with self.connector.writer() as writer:
            return review_rubrics(writer, names, note)

    def dataset(self, *runs: str, out: PathLike | BinaryIO) -> Dataset:
        """Writes the runs' reviews as chat examples for fine-tuning, to a new file or to a binary stream."""
        from ledger.quality.dataset import save_dataset, write_dataset

        with self.connector.log() as log:
            chosen = [run_named(log, name) for name in runs] or [run_named(log, None)]
            if isinstance(out, str | os.PathLike):
                return save_dataset(log, chosen, Path(out))
            return write_dataset(log, chosen, out)
