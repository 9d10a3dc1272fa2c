"""Deriving a recorded calibration's figures. It reads the anchored items, and the whole run only to correct it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from fractions import Fraction
from heapq import nlargest
from statistics import fmean, mean, pstdev
from typing import NamedTuple

from ledger.core.calibration import calibration_detail
from ledger.core.dossier import Dossier
from ledger.core.events.base import Event
from ledger.core.events.quality import Agreement, CalibrationDetail, Confusion, JudgeCalibrated
from ledger.core.pairing import Pairing, ScorePair, VerdictPair, count_verdicts
from ledger.estimates import Interval, grouped, rate_interval
from ledger.quality import calibration_estimates as estimates
from ledger.quality.calibration_estimates import Observation
from ledger.quality.calibration_model import (
    LEAST_FOR_CORRECTION,
    Calibration,
    Corrected,
    Correlation,
    RatedItem,
    Raters,
    VerdictAgreement,
    Verdicts,
)
from ledger.quality.calibration_words import conclusion, findings, human_scale, judge_scale
from ledger.reading.calibration import calibrated_run
from ledger.reading.clusters import prompt_key
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.result import Number, number, number_or_none

_DISAGREEMENTS = 10


class _ItemFacts(NamedTuple):
    label: str
    model: str | None
    cluster: Hashable


_Facts = dict[int, _ItemFacts]


def report(log: ProvedLog, event: Event[JudgeCalibrated]) -> Calibration:
    """Return a calibration's recorded figures, with those that are derived from its ratings."""
    data = event.data
    detail = calibration_detail(log, event) or CalibrationDetail(anchors=(), criteria=())
    pairing, facts = Pairing(data.rated, from_queue=data.queue is not None), {}
    for anchor, dossier in zip(detail.anchors, log.dossiers([each.item for each in detail.anchors]), strict=True):
        pairing.add(anchor, dossier)
        facts[anchor.item] = _facts_of(dossier)
    facts = _with_usable_clusters(facts)

    verdicts = _verdicts(data.confusion, pairing.verdicts(), facts) if data.confusion else None
    overall = _correlation(data.overall, pairing.finals, verdicts, facts, has_interval=not data.is_of_verdicts)
    overall = overall.model_copy(update={"human_scale": human_scale(pairing.finals, pairing)})
    criteria = {}
    for name, recorded in detail.criteria:
        pairs = pairing.criterion_verdicts(name)
        own = _verdicts(count_verdicts(pairs), pairs, facts) if pairs else None
        criteria[name] = _correlation(recorded, pairing.criteria[name], own, facts, has_interval=not pairs)
    gaps = [pair.judge - pair.human for pair in pairing.on_one_scale]
    calibration = Calibration(
        **vars(overall),
        run=calibrated_run(log, event).name,
        seq=event.seq,
        at=event.at,
        actor=event.actor,
        signed_by=log.authority.signed_by(event),
        rated=data.rated or "numbers",
        passed=data.passed,
        conclusion=conclusion(data, overall.pairs),
        findings=[],
        min=number(data.min),
        seed=data.seed,
        bias=number(mean(gaps)) if gaps else None,
        raters=_raters(detail, pairing),
        sample=data.sample,
        queue=data.queue,
        random_sample=data.random_sample,
        corrected=_corrected(log, event, detail, pairing),
        unmatched=data.unmatched,
        unscored=data.unscored,
        answered_by=list(data.answered_by),
        criteria=criteria,
        disagreements=_disagreements(overall, pairing),
    )
    return calibration.model_copy(update={"findings": findings(data, calibration)})


def _facts_of(dossier: Dossier) -> _ItemFacts:
    """Return an item's id, model and cluster. An erased item has no prompt, and so is a cluster of its own."""
    cluster = prompt_key(dossier.item) if dossier.item else dossier.trail.seq
    return _ItemFacts(dossier.label, dossier.trail.submitted.data.model, cluster)


def _with_usable_clusters(facts: _Facts) -> _Facts:
    """Make each item a cluster if there is a single prompt, as in a round of applications."""
    if len({each.cluster for each in facts.values() if isinstance(each.cluster, bytes)}) > 1:
        return facts
    return {seq: each._replace(cluster=seq) for seq, each in facts.items()}


def _correlation(
    recorded: Agreement, pairs: list[ScorePair], verdicts: Verdicts | None, facts: _Facts, *, has_interval: bool
) -> Correlation:
    """Return the recorded figures with their pairs.

    The recorded bootstrap interval is too narrow for few or clustered pairs, so the one shown spans Fisher's too.
    """
    interval = None
    if has_interval and recorded.interval:
        observed = [Observation(facts[pair.item].cluster, float(pair.judge), float(pair.human)) for pair in pairs]
        fisher = estimates.pearson_interval(observed)
        if fisher:
            bounds = (*fisher, *map(float, recorded.interval))
            interval = min(bounds), max(bounds)
    return Correlation(
        n=recorded.n,
        pearson=number_or_none(recorded.pearson),
        interval=interval,
        spearman=number_or_none(recorded.spearman),
        kendall=number_or_none(recorded.kendall),
        kappa=number_or_none(recorded.kappa),
        verdicts=verdicts,
        pairs=[
            RatedItem(item=facts[pair.item].label, seq=pair.item, judge=number(pair.judge), human=number(pair.human))
            for pair in pairs
        ],
        judge_scale=judge_scale(pairs),
        human_scale=human_scale(pairs),
    )


def _verdicts(counts: Confusion, pairs: list[VerdictPair], facts: _Facts) -> Verdicts:
    by_model = defaultdict(list)
    for pair in pairs:
        model = facts[pair.item].model
        if model is not None:
            by_model[model].append(pair)
    return Verdicts(
        **vars(_verdict_agreement(counts, pairs, facts)),
        by_model={name: _verdict_agreement(count_verdicts(own), own, facts) for name, own in sorted(by_model.items())},
    )


def _verdict_agreement(counts: Confusion, pairs: list[VerdictPair], facts: _Facts) -> VerdictAgreement:
    def interval(human: bool) -> Interval | None:
        clusters = grouped((facts[p.item].cluster, float(p.judge == human)) for p in pairs if p.human == human)
        return rate_interval(clusters) if clusters else None

    n, agreed = counts.passes + counts.fails, counts.true_pass + counts.true_fail
    judge_passes = counts.true_pass + counts.false_pass
    by_chance = judge_passes * counts.passes + (n - judge_passes) * counts.fails
    return VerdictAgreement(
        n=n,
        passes=counts.passes,
        agreement=agreed / n if n else None,
        tpr=counts.tpr,
        tnr=counts.tnr,
        kappa=(n * agreed - by_chance) / (n * n - by_chance) if by_chance < n * n else None,
        tpr_interval=interval(True),
        tnr_interval=interval(False),
    )


def _raters(detail: CalibrationDetail, pairing: Pairing) -> Raters | None:
    """Compare people with each other, on the ratings that decide the calibration."""
    judged: dict[tuple[int, str | None], float] = {}
    if pairing.rated == "criteria":
        for name in pairing.criteria:
            judged |= {(pair.item, name): pair.judge for pair in pairing.criterion_verdicts(name)}
    elif pairing.rated == "verdicts":
        judged = {(pair.item, None): pair.judge for pair in pairing.verdicts()}
    else:
        judged = {(pair.item, None): float(pair.judge) for pair in pairing.finals}

    units, people = [], set[int]()
    for unit in detail.by_rater:
        if (unit.item, unit.criterion) in judged:
            people.update(rater for rater, _ in unit.ratings)
            units.append((judged[unit.item, unit.criterion], _one_each(unit.ratings)))
    if not units:
        return None
    person, judge = estimates.against_the_rest(units)
    return Raters(
        n=len(people),
        shared=sum(len(ratings) > 1 for _, ratings in units),
        alpha=estimates.krippendorff_alpha(ratings for _, ratings in units),
        person=person,
        judge=judge,
    )


def _one_each(ratings: Iterable[tuple[int, Fraction]]) -> list[float]:
    """Return one rating for each person: their mean, if they rated twice."""
    return [fmean(own) for own in grouped(ratings)]


def _corrected(
    log: ProvedLog, event: Event[JudgeCalibrated], detail: CalibrationDetail, pairing: Pairing
) -> Corrected | None:
    """Estimate what people would give the whole run, or return None without a large enough random sample.

    Every item with a score counts here, also one that the judge had no part in, since the run's mean has it.
    """
    ratings = {anchor.item: anchor.human for anchor in detail.anchors if anchor.human is not None}
    if not event.data.is_random or len(ratings) < LEAST_FOR_CORRECTION:
        return None
    facts, outcomes = {}, []
    for dossier in RunItems(log, calibrated_run(log, event)):
        seq, score = dossier.trail.seq, dossier.trail.score
        if score is not None:
            facts[seq] = _facts_of(dossier)
            outcomes.append((seq, score.final, score.passed, dossier.rubric.terms))
    rated = len(ratings.keys() & facts.keys())
    if rated < LEAST_FOR_CORRECTION:
        return None

    facts, scores, verdicts = _with_usable_clusters(facts), [], []
    for seq, final, passed, terms in outcomes:
        human, cluster = ratings.get(seq), facts[seq].cluster
        if human is None:
            scores.append(Observation(cluster, float(final), None))
            verdicts.append(Observation(cluster, passed, None))
        else:
            scores.append(Observation(cluster, float(final), float(human)))
            verdicts.append(Observation(cluster, passed, pairing.people_pass(human, terms)))

    value, interval, rate, rate_bounds = None, None, None, None
    if pairing.rated == "numbers":
        value, interval = estimates.corrected_mean(scores)
        if pairing.on_one_scale:
            value, interval = _within(value, interval, *pairing.on_one_scale[0].scale)
    if event.data.confusion:
        rate, rate_bounds = estimates.corrected_rate(verdicts)
    return Corrected(
        n=rated,
        items=len(outcomes),
        mean=value,
        interval=interval,
        pass_rate=rate,
        pass_interval=rate_bounds,
        judge_pass_rate=fmean(verdict.judge for verdict in verdicts),
    )


def _within(value: float, interval: Interval | None, lowest: int, highest: int) -> tuple[float, Interval | None]:
    def clipped(score: float) -> float:
        return min(max(score, lowest), highest)

    if interval is None:
        return clipped(value), None
    low, high = interval
    return clipped(value), (clipped(low), clipped(high))


def _disagreements(overall: Correlation, pairing: Pairing) -> list[RatedItem]:
    """Return the pairs whose standard scores lie furthest apart, without those where both sides gave the same score.

    That gap needs no common scale, and half its mean square is 1 - Pearson.
    """
    pairs = overall.pairs
    if not pairs or overall.pearson in (None, 1):
        return []
    agreed = {pair.item for pair in pairing.on_one_scale if pair.judge == pair.human}
    differing = [at for at, pair in enumerate(pairs) if pair.seq not in agreed]
    judge, human = _standard([pair.judge for pair in pairs]), _standard([pair.human for pair in pairs])
    return [pairs[at] for at in nlargest(_DISAGREEMENTS, differing, key=lambda at: abs(judge[at] - human[at]))]


def _standard(scores: list[Number]) -> list[float]:
    centre, deviation = fmean(scores), pstdev(scores)
    return [(score - centre) / deviation for score in scores]
