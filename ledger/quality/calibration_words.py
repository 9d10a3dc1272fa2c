"""A calibration in sentences that need no statistics. The terminal, the viewer and `--json` all show these."""

from collections.abc import Iterator

from ledger.core.events.quality import (
    LEAST_KAPPA,
    LEAST_OF_EACH_VERDICT,
    LEAST_PAIRS,
    LEAST_TO_CHECK_A_RATE,
    JudgeCalibrated,
    Shortfall,
)
from ledger.core.pairing import Pairing, ScorePair
from ledger.estimates import Interval
from ledger.quality.calibration_model import LEAST_FOR_CORRECTION, Calibration, RatedItem, Raters, Verdicts
from ledger.reading.calibration import STANDARD, round_kappa
from ledger_scoring.common.exact import write_exact


def conclusion(data: JudgeCalibrated, pairs: list[RatedItem]) -> str:
    """Say why a calibration passed or failed."""
    if not data.passed:
        return f"FAILED: {'; '.join(_reason(each, data, pairs) for each in data.shortfalls())}."
    if data.is_of_verdicts:
        return "Passed: the judge agrees with at least 80% of people's passes, and of their fails."
    return f"Passed: Pearson {float(data.overall.pearson or 0):.6f} is at least {write_exact(data.min)}."


def _reason(shortfall: Shortfall, data: JudgeCalibrated, pairs: list[RatedItem]) -> str:
    overall, counts = data.overall, data.confusion
    if shortfall == "pairs":
        return f"it takes {LEAST_PAIRS} pairs, and there are {overall.n}"
    if shortfall == "pearson" and overall.pearson is not None:
        return f"Pearson {float(overall.pearson):.6f} is below {write_exact(data.min)}"
    if shortfall == "pearson":
        side = "the judge" if len({pair.judge for pair in pairs}) == 1 else "people"
        return f"Pearson is undefined, since {side if pairs else 'one side'} gave every item the same score"
    if shortfall == "kappa":
        kappa = round_kappa(float(overall.kappa or 0))
        return f"kappa {kappa:.3f} is below 0.6, so the judge's scores lie too far from people's"
    assert counts is not None
    if shortfall == "verdicts":
        return (
            f"it takes {LEAST_OF_EACH_VERDICT} of each verdict, and people gave {counts.passes:,} pass "
            f"and {counts.fails:,} fail, so rate more items"
        )
    if shortfall == "tpr":
        return f"the judge rejects {counts.false_fail:,} of the {counts.passes:,} that people accept, which is over 20%"
    return f"the judge accepts {counts.false_pass:,} of the {counts.fails:,} that people reject, which is over 20%"


def judge_scale(pairs: list[ScorePair]) -> str | None:
    """Say which scores the judge could give."""
    if not pairs:
        return None
    scales = sorted({pair.scale for pair in pairs})
    return " or ".join(f"{low} to {high}" for low, high in scales)


def human_scale(pairs: list[ScorePair], pairing: Pairing | None = None) -> str | None:
    """Say which scale people rated on, as far as it is known. `pairing` is given for the ratings of whole items."""
    if not pairs:
        return None
    if pairing and pairing.rated == "verdicts":
        return "0 for fail, 1 for pass"
    if pairing and pairing.on_one_scale:
        return judge_scale(pairing.on_one_scale)
    ratings = [float(pair.human) for pair in pairs]
    given = f"ratings given: {min(ratings):g} to {max(ratings):g}"
    return f"own scale, {given}" if pairing else given


def findings(data: JudgeCalibrated, found: Calibration) -> list[str]:
    """Say what each figure means."""
    sentences = []
    if data.queue is not None:
        sentences.append(
            f"The ratings are all those of the queue of event {data.queue}. "
            "Each is signed by a rater, to whom the viewer shows no score."
        )
    sentences += _of_scores(data, found)
    if found.verdicts:
        sentences += _of_verdicts(data, found.verdicts)
    elif found.kappa is None:
        sentences.append(
            "Agreement on pass and fail is unchecked, since people used a scale of their own. "
            "To check it, have them rate from 0 to 100, or say pass or fail."
        )
    if found.raters:
        sentences += _of_raters(found.raters)
    if found.pairs:
        sentences += _of_the_run(data, found)
    return sentences


def _of_scores(data: JudgeCalibrated, found: Calibration) -> Iterator[str]:
    if found.pearson is not None:
        if found.pearson > 0:
            yield f"The judge's scores account for {found.pearson**2:.0%} of the variation in people's ratings."
        else:
            yield "The judge's scores do not rise with people's ratings."
    if found.bias:
        direction = "higher" if found.bias > 0 else "lower"
        yield f"On average the judge scores {abs(found.bias):.2f} {direction} than people, on the scale that they used."
    if not data.passed or data.is_of_verdicts:
        return
    if not data.overall.reaches(STANDARD):
        yield f"Pearson is below {found.standard}, so runs show this judge as weak, not calibrated."
    elif data.overall.kappa is not None and data.overall.kappa < LEAST_KAPPA:
        yield "Kappa is below 0.6: the judge's scores lie far from people's, so runs show it as weak, not calibrated."
    elif found.interval and found.interval[0] < found.min:
        yield f"The interval reaches below {write_exact(data.min)}, so this pass could be luck. Add anchors."


def _of_verdicts(data: JudgeCalibrated, verdicts: Verdicts) -> Iterator[str]:
    if verdicts.agreement is None:
        return
    too_kind, too_harsh = "passes {} of what people fail", "fails {} of what people pass"
    if data.rated == "criteria":
        too_kind = "says met for {} of the criteria that people find not met"
        too_harsh = "says not met for {} of the criteria that people find met"
    yield f"The judge and people give the same verdict {verdicts.agreement:.0%} of the time."
    sides = (
        (too_kind, verdicts.tnr, verdicts.tnr_interval, verdicts.n - verdicts.passes, "fail"),
        (too_harsh, verdicts.tpr, verdicts.tpr_interval, verdicts.passes, "pass"),
    )
    for error, rate, interval, count, verdict in sides:
        if rate is not None:
            error_interval = interval and (1 - interval[1], 1 - interval[0])
            yield f"The judge {error.format(f'{1 - rate:.0%}')}{_bounds(error_interval, '.0%')}."
        if not data.is_of_verdicts and count < LEAST_TO_CHECK_A_RATE:
            yield (
                f"Agreement on what people {verdict} is unchecked: it takes {LEAST_TO_CHECK_A_RATE} such items, "
                f"and there are {count}."
            )
    lows = [interval[0] for interval in (verdicts.tpr_interval, verdicts.tnr_interval) if interval]
    if data.passed and data.is_of_verdicts and min(lows, default=1) < 0.8:
        yield "An interval allows for errors above 20%, so this pass could be luck. Add anchors."


def _of_raters(raters: Raters) -> Iterator[str]:
    if not raters.shared:
        yield "No item has two raters, so nothing shows how far people agree with each other."
    if raters.alpha is not None:
        advice = "" if raters.alpha >= 0.8 else " Below 0.8, clarify the rubric or add raters before blaming the judge."
        yield f"The {raters.n} raters agree at alpha {raters.alpha:.2f}, where 1 is always and 0 is chance.{advice}"
    if raters.person is not None and raters.judge is not None:
        comparison = "at least as well as" if raters.judge >= raters.person else "less well than"
        yield (
            f"Against the other raters, one person reaches Pearson {raters.person:.2f} and the judge "
            f"{raters.judge:.2f}: on these items the judge does {comparison} one person."
        )


def _of_the_run(data: JudgeCalibrated, found: Calibration) -> Iterator[str]:
    corrected = found.corrected
    if corrected is None:
        if data.is_random:
            yield f"Correcting the run's figures takes {LEAST_FOR_CORRECTION} rated items that have a score."
        elif data.queue is not None:
            yield (
                "The run's figures are not corrected, since some of the queue's items have no rating. "
                "Calibrate again when each has one."
            )
        else:
            yield (
                "The run's figures are not corrected, since the rated items are not exactly a recorded sample. "
                "Rate every row of a sheet from `ledger sample --sheet`, or pass --random-sample if you drew them "
                "at random."
            )
        return
    if corrected.mean is not None:
        bounds = _bounds(corrected.interval, ".2f")
        yield f"People would give the whole run a mean of about {corrected.mean:.2f}{bounds}."
    if corrected.pass_rate is not None:
        yield (
            f"People would pass about {corrected.pass_rate:.0%} of the whole run"
            f"{_bounds(corrected.pass_interval, '.0%')}, where the judge passes {corrected.judge_pass_rate:.0%}."
        )
    if data.sample is None:
        yield "That holds only if the rated items were drawn at random, which is self-reported."


def _bounds(interval: Interval | None, style: str) -> str:
    if interval is None:
        return ""
    low, high = interval
    return f" (95% interval {low:{style}} to {high:{style}})"
