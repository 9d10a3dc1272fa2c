"""A run's statistics: each model's figures, and each pair of models compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from math import fsum
from pathlib import Path
from statistics import fmean

from ledger import estimates
from ledger.core.dossier import Run
from ledger.errors import InputError
from ledger.intake.row import ReadOptions
from ledger.quality.stats.groups import GroupsFile
from ledger.quality.stats.impact import impact_tables
from ledger.quality.stats.model import Comparison, ModelStats, Stats
from ledger.quality.stats.scores import RUBRIC_PARTS, ItemScore, StatsInput, by_cluster, verdict_clusters
from ledger.quality.stats.slices import slices_of
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger_scoring.common.item import field_key

LARGEST_K = 256


def run_stats(
    log: ProvedLog,
    run: Run,
    *,
    by: Sequence[str],
    cluster: str | None,
    impact: bool,
    groups: Path | None,
    options: ReadOptions,
) -> Stats:
    """Compute a run's statistics from its proved events. `options` say how to read the file of `groups`."""
    by = list(dict.fromkeys(map(field_key, by)))
    cluster = field_key(cluster) if cluster else None
    fields = [name for name in (*by, cluster) if name and name not in RUBRIC_PARTS]
    parts = set(by).intersection(RUBRIC_PARTS)
    if len(parts) > 1:
        raise InputError("give --by tag or --by criterion, not both")
    if impact and (parts or not by):
        raise InputError("--impact compares groups of people. Name their fields with --by, and no tag or criterion")
    if groups and not fields:
        raise InputError("--groups needs --by or --cluster, to say which of its fields to use")

    scores = StatsInput(by, cluster, GroupsFile(groups, options, fields) if groups else None)
    items = RunItems(log, run)
    for dossier in items:
        scores.add(dossier)
    return stats_of(log, items, scores, impact=impact)


def stats_of(log: ProvedLog, items: RunItems, scores: StatsInput, *, impact: bool = False) -> Stats:
    """Compute the statistics of a run whose items have all been added to `scores`."""
    scores.finish()
    models = [_model_stats(name, scores, impact) for name in scores.models]
    models.sort(key=lambda model: (model.mean is None, -(model.mean or 0), model.model or ""))
    return Stats(
        run=items.run.name,
        partial=not items.closed or log.scope.kind == "subject",
        cluster=scores.cluster or ("item" if scores.has_single_prompt else "prompt"),
        by=scores.by,
        models=models,
        comparisons=_comparisons([model.model for model in models if model.n], scores),
    )


def _model_stats(name: str | None, run: StatsInput, impact: bool) -> ModelStats:
    model = run.models[name]
    scored = [item for item in model.items if item.score is not None]
    missing = len(model.items) - len(scored)
    mean = estimates.estimate_mean(by_cluster((item.cluster, item.score) for item in scored)) if scored else None
    # The answers of a round with one prompt and no model are by different people, and are no samples of one system.
    are_samples = name is not None or not run.has_single_prompt
    samples = _count_samples(scored, are_samples)
    all_samples = _count_samples(model.items if missing else (), are_samples)
    return ModelStats(
        model=name,
        n=len(scored),
        prompts=len({item.prompt for item in scored} - {None}),
        clusters=mean.clusters if mean else 0,
        missing=missing,
        overridden=model.overridden,
        erased=sum(item.prompt is None for item in model.items),
        quotes_dropped=model.quotes_dropped,
        passed_on_dropped=model.passed_on_dropped,
        mean=mean.mean if mean else None,
        stderr=mean.stderr if mean else None,
        interval=mean.interval if mean else None,
        pass_rate=fmean(item.passed for item in scored) if scored else None,
        pass_interval=estimates.rate_interval(verdict_clusters(scored)) if scored else None,
        pass_all=_by_k(estimates.pass_all, samples),
        pass_any=_by_k(estimates.pass_any, samples),
        pass_all_with_missing=_by_k(estimates.pass_all, all_samples) if missing else None,
        pass_any_with_missing=_by_k(estimates.pass_any, all_samples) if missing else None,
        slices=slices_of(model.items, run) if run.by else [],
        impact=impact_tables(model.items, run.by) if impact else [],
    )


def _count_samples(items: Iterable[ItemScore], are_samples: bool) -> Counter[tuple[int, int]]:
    """Count the prompts that have each number of passes and of samples. Erased items have no prompt."""
    prompts = by_cluster((item.prompt if are_samples else item.seq, item.passed) for item in items if item.prompt)
    return Counter((int(sum(verdicts)), len(verdicts)) for verdicts in prompts)


def _by_k(estimator: Callable[[int, int, int], float], prompts: Counter[tuple[int, int]]) -> dict[int, float]:
    """Average an estimator over the prompts, for each k that every prompt has enough samples for."""
    fewest = min((samples for _, samples in prompts), default=0)
    rates = {}
    for k in range(1, min(fewest, LARGEST_K) + 1):
        total = fsum(count * estimator(passes, samples, k) for (passes, samples), count in prompts.items())
        rates[k] = total / prompts.total()
    return rates


def _comparisons(ranked: Sequence[str | None], run: StatsInput) -> list[Comparison]:
    """Compare each pair of models on the prompts that both have a score for."""
    means = {name: _prompt_means(run.models[name].items) for name in ranked}
    cluster_of = _clusters_of_prompts(run)
    pairs = list(combinations(ranked, 2))
    differences: list[estimates.Difference | None] = []
    for a, b in pairs:
        others = means[b]
        gaps = by_cluster(
            (cluster_of[prompt], mean - others[prompt]) for prompt, mean in means[a].items() if prompt in others
        )
        differences.append(estimates.estimate_clustered_difference(gaps) if gaps else None)
    p_values = {index: each.p_value for index, each in enumerate(differences) if each}
    significant = dict(zip(p_values, estimates.holm(list(p_values.values())), strict=True))
    return [
        Comparison(
            a=a,
            b=b,
            prompts=difference.pairs if difference else 0,
            difference=difference.mean if difference else None,
            interval=difference.interval if difference else None,
            significant=significant.get(index, False),
        )
        for index, ((a, b), difference) in enumerate(zip(pairs, differences, strict=True))
    ]


def _prompt_means(items: Iterable[ItemScore]) -> dict[bytes, float]:
    scores: defaultdict[bytes, list[float]] = defaultdict(list)
    for item in items:
        if item.prompt is not None and item.score is not None:
            scores[item.prompt].append(item.score)
    return {prompt: fmean(each) for prompt, each in scores.items()}


def _clusters_of_prompts(run: StatsInput) -> dict[bytes, Hashable]:
    """Return the cluster of each prompt. One whose items lie in several clusters is a cluster of its own."""
    cluster_of: dict[bytes, Hashable] = {}
    for model in run.models.values():
        for item in model.items:
            if item.prompt is not None and cluster_of.setdefault(item.prompt, item.cluster) != item.cluster:
                cluster_of[item.prompt] = item.prompt
    return cluster_of
