"""A calibration, and a run's calibration status."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ledger_cli.terminal import counted, figure, first_few, heading, line, paragraph, table

if TYPE_CHECKING:
    from ledger.quality.calibration_model import Calibrated, Correlation, RatingSheet, RecordedSample, VerdictAgreement
    from ledger.reading.calibration import CalibrationStatus

_SHOWN = 5


def _correlation(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.6f}"


def _kappa(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _row(name: str, found: Correlation) -> tuple[str, ...]:
    return (
        name,
        f"{found.n:,}",
        _correlation(found.pearson),
        "{:.2f} to {:.2f}".format(*found.interval) if found.interval else "-",
        _correlation(found.spearman),
        _correlation(found.kendall),
        _kappa(found.rounded_kappa),
    )


def _rate(rate: float | None, interval: tuple[float, float] | None = None) -> str:
    if rate is None:
        return "-"
    return f"{rate:.1%}" + (" ({:.0%} to {:.0%})".format(*interval) if interval else "")


def _verdict_row(name: str, found: VerdictAgreement) -> tuple[str, ...]:
    return (
        name,
        f"{found.n:,}",
        _rate(found.agreement),
        _rate(found.tpr, found.tpr_interval),
        _rate(found.tnr, found.tnr_interval),
        _kappa(found.kappa),
    )


def _tables(result: Calibrated) -> None:
    scores = [_row("final score", result)] if result.rated == "numbers" else []
    verdicts = []
    if result.verdicts:
        verdicts.append(_verdict_row("all criteria" if result.rated == "criteria" else "pass or fail", result.verdicts))
        if len(result.verdicts.by_model) > 1:
            verdicts += [_verdict_row(f"model {name}", found) for name, found in result.verdicts.by_model.items()]
    for name, found in result.criteria.items():
        if found.verdicts:
            verdicts.append(_verdict_row(name, found.verdicts))
        else:
            scores.append(_row(name, found))
    if scores:
        header = ("", "pairs", "Pearson", "95% interval", "Spearman", "Kendall", "kappa")
        table(header, scores, right=range(1, 7), indent=2)
    if scores and verdicts:
        line()
    if verdicts:
        titles = ("", "verdicts", "agreement", "TPR (95% interval)", "TNR (95% interval)", "kappa")
        table(titles, verdicts, right=range(1, 6), indent=2)


def show(result: Calibrated) -> None:
    line(f"Calibration of run {result.run}, recorded as event {result.seq}", bold=True)
    _tables(result)
    if result.disagreements:
        heading("Largest disagreements")
        pairs = [(pair.item, figure(pair.judge), figure(pair.human)) for pair in result.disagreements[:_SHOWN]]
        table(
            ("item", f"judge ({result.judge_scale})", f"people ({result.human_scale})"), pairs, right={1, 2}, indent=2
        )
    line()
    for sentence in result.findings:
        paragraph(sentence)
    for text in _left_out(result):
        paragraph(text, fg="yellow")
    paragraph(result.conclusion, fg="green" if result.passed else "red", bold=True)


def _left_out(result: Calibrated) -> Iterator[str]:
    """Yield a sentence for each kind of rating that played no part."""
    if result.unmatched:
        yield f"Not in the run: {counted(result.unmatched, 'id')} ({first_few(result.unmatched_ids, _SHOWN)})."
    if result.unscored:
        yield f"Without a score from the judge: {counted(result.unscored, 'anchored item')}."
    if result.blank:
        yield f"Without a rating in the column human: {counted(result.blank, 'row')}."
    if result.ignored_columns:
        yield f"Columns that name no criterion, and were not read: {first_few(result.ignored_columns, _SHOWN)}."


def sheet(result: RatingSheet) -> None:
    paragraph(f"Wrote {counted(result.n, 'item')} of run {result.run} to {result.file}, without the judge's scores.")
    paragraph(f"The sample is recorded as event {result.seq}. No erasure reaches the texts in the file.")
    line("Have people fill in the column human in every row, and then run:")
    line(f"  {shlex.join(['ledger', 'calibrate', result.run, '--anchors', result.file])}")


def queue(result: RecordedSample) -> None:
    paragraph(f"Queued {counted(result.n, 'item')} of run {result.run}. The sample is recorded as event {result.seq}.")
    line("Raters find it in `ledger serve --review`. When they are done, run:")
    line(f"  {shlex.join(['ledger', 'calibrate', result.run])}")


def status(found: CalibrationStatus) -> str:
    """Say whether a run's judge is calibrated, and on what figures."""
    basis = f"{found.figures} of run {found.run}"
    return {
        "calibrated": f"the judge is calibrated ({basis})",
        "failed": f"the judge failed its latest calibration ({basis})",
        "weak": f"the judge passed calibration only under a lower minimum ({basis})",
        "stale": f"another model answered than when the judge was calibrated ({basis})",
        "uncalibrated": "no calibration covers this run; see `ledger calibrate`",
        "no_judge": "the run has no judge to calibrate",
        "unknown": "a subject's bundle does not say whether the judge is calibrated",
    }[found.state]


def brief(found: CalibrationStatus) -> str:
    """Return a calibration status that fits a table's cell."""
    if found.seq is None:
        return found.state.replace("_", " ")
    if found.of_verdicts:
        return f"{found.state} (verdicts)"
    return f"{found.state} ({'undefined' if found.pearson is None else figure(found.pearson)})"
