"""A run's statistics for a terminal or as Markdown: each table, and then what it means."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ledger_cli import terminal
from ledger_cli.show import github_markdown
from ledger_cli.terminal import counted, figure, percent, score_interval

if TYPE_CHECKING:
    from ledger.estimates import Interval
    from ledger.quality.stats.model import Comparison, Impact, ImpactRate, ModelStats, Slice, Stats

_SHOWN_K = (1, 2, 3, 4, 5, 8, 10, 16, 32, 64, 100, 128)
_MOST_PAIRS = 15


class TerminalPage:
    def name(self, text: str) -> str:
        """Return a user's text in a form that stays text."""
        return text

    def heading(self, text: str) -> None:
        terminal.heading(text)

    def say(self, text: str) -> None:
        terminal.paragraph(text)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        terminal.table(header, rows, right=range(1, len(header)), indent=2)


class MarkdownPage(TerminalPage):
    def name(self, text: str) -> str:
        """Return the text as a code span, in which nothing becomes markup, a link or a mention."""
        return github_markdown.code(text)

    def heading(self, text: str) -> None:
        self.say(f"### {text}")

    def say(self, text: str) -> None:
        github_markdown.paragraph(text)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        github_markdown.table(header, rows)


def show(stats: Stats, page: TerminalPage) -> None:
    _ranking(stats, page)
    _comparisons(stats, page)
    for model in stats.models:
        _samples(model, page)
        if model.impact:
            for impact in model.impact:
                _impact(impact, model, page)
        elif model.slices:
            _slices(stats.by, model, page)
    if any(model.impact for model in stats.models):
        page.heading("Reading the impact tables")
        page.say(
            "The four-fifths rule is the EEOC's rule of thumb for selection rates. New York City's Local Law 144 asks "
            "for selection or scoring rates and their ratios, and sets no threshold. A ratio with no flag does not "
            "show that the scoring is fair, and these tables are not an independent bias audit."
        )


def _model(name: str | None, page: TerminalPage) -> str:
    return "(no model)" if name is None else page.name(name)


def _score(value: float | None) -> str:
    return figure(value, 2)


def _percents(interval: Interval | None) -> str:
    return " to ".join(map(percent, interval)) if interval else "-"


def _ranking(stats: Stats, page: TerminalPage) -> None:
    page.heading(f"Run {page.name(stats.run)}")
    rows = [
        (
            _model(model.model, page),
            f"{model.n:,}",
            f"{model.missing:,}",
            _score(model.mean),
            score_interval(model.interval),
            percent(model.pass_rate),
            _percents(model.pass_interval),
        )
        for model in stats.models
    ]
    page.table(("Model", "Scored", "Missing", "Mean", "95% interval", "Pass rate", "95% interval"), rows)
    if stats.partial:
        page.say("These figures cover only part of the run: it is still open, or this is one subject's bundle.")
    for model in stats.models:
        page.say(" ".join([f"{_model(model.model, page)}:", _expectation(model, stats, page), *_cautions(model)]))


def _expectation(model: ModelStats, stats: Stats, page: TerminalPage) -> str:
    from ledger.estimates import LEAST_CLUSTERS

    if not model.n:
        return "no item has a score."
    passing = f"{_percents(model.pass_interval)} to pass"
    if model.interval:
        return f"on more items like these, expect a mean of {score_interval(model.interval)}, and {passing}."
    if model.clusters >= LEAST_CLUSTERS:
        return f"on more items like these, expect {passing}. {_all_alike(stats, page)}, so the mean has no interval."
    units = counted(model.clusters, stats.cluster)
    if stats.cluster not in ("prompt", "item"):
        units = f"{counted(model.clusters, 'value')} of {page.name(stats.cluster)}"
    return f"on more items like these, expect {passing}. The mean rests on {units}; an interval needs {LEAST_CLUSTERS}."


def _all_alike(stats: Stats, page: TerminalPage) -> str:
    if stats.cluster == "item":
        return "Every item has the same score"
    if stats.cluster == "prompt":
        return "Every prompt has the same mean"
    return f"Every value of {page.name(stats.cluster)} has the same mean"


def _cautions(model: ModelStats) -> list[str]:
    cautions = []
    if model.missing and model.n:
        cautions.append(f"That leaves out {counted(model.missing, 'item')} with no score.")
    if model.overridden:
        cautions.append(f"It includes {counted(model.overridden, 'override')}.")
    if model.erased:
        cautions.append(f"It includes {counted(model.erased, 'erased item')}, with no prompt to pair or sample by.")
    if model.quotes_dropped or model.passed_on_dropped:
        cautions.append(
            f"{counted(model.quotes_dropped, 'deduction')} cost nothing because the quote was not found, and "
            f"{counted(model.passed_on_dropped, 'item')} passed only for that reason."
        )
    return cautions


def _comparisons(stats: Stats, page: TerminalPage) -> None:
    if not stats.comparisons:
        return
    page.heading("Comparisons, on the prompts that both models have a score for")
    shown = stats.comparisons
    if len(shown) > _MOST_PAIRS:
        shown = [pair for pair in shown if pair.a == stats.models[0].model]
    for pair in shown:
        page.say(_comparison(pair, len(stats.comparisons), page))
    if len(shown) < len(stats.comparisons):
        page.say(f"These are the leader's pairs. {page.name('--json')} has all {len(stats.comparisons):,}.")


def _comparison(pair: Comparison, pairs: int, page: TerminalPage) -> str:
    a, b = _model(pair.a, page), _model(pair.b, page)
    if pair.difference is None:
        return f"{a} and {b} share no prompt, so they cannot be compared."
    side = "behind" if pair.difference < 0 else "ahead of"
    points = _score(abs(pair.difference))
    lead = "level with" if points == "0" else f"{points} {side}"
    gap = f"{a} is {lead} {b} on {counted(pair.prompts, 'prompt')}"
    if pair.interval is None:
        if pair.significant:
            return f"{gap}. The gap is the same throughout, which is more than noise."
        return f"{gap}." if points == "0" else f"{gap}, which is too little data to tell that from noise."
    low, high = pair.interval
    interval = f"({low:+.2f} to {high:+.2f})"
    if pair.significant:
        return f"{gap}, which is more than noise {interval}."
    if low <= 0 <= high:
        return f"{gap}, which is within noise {interval}."
    return f"{gap} {interval}, which could be luck among {pairs:,} comparisons."


def _samples(model: ModelStats, page: TerminalPage) -> None:
    columns = {"All pass (pass^k)": model.pass_all, "Any passes (pass@k)": model.pass_any}
    if model.pass_all_with_missing and model.pass_any_with_missing:
        columns["All, if missing fail"] = model.pass_all_with_missing
        columns["Any, if missing fail"] = model.pass_any_with_missing
    largest = max(map(len, columns.values()))
    if not model.pass_all or (largest == 1 and not model.missing):
        return
    page.heading(f"{_model(model.model, page)}: k samples of one prompt")
    shown = [*(k for k in _SHOWN_K if k < largest), largest]
    page.table(("k", *columns), [(str(k), *(percent(rates.get(k)) for rates in columns.values())) for k in shown])
    k = len(model.pass_all)
    if k > 1:
        page.say(
            f"Given {k} tries at a prompt, it passes every time on {percent(model.pass_all[k])} of prompts, and at "
            f"least once on {percent(model.pass_any[k])}."
        )
    if model.pass_all_with_missing:
        strict = percent(model.pass_all_with_missing[1])
        page.say(f"If missing samples count as failures, one try passes {strict} of the time.")


def _slices(by: Sequence[str], model: ModelStats, page: TerminalPage) -> None:
    page.heading(f"{_model(model.model, page)} by {page.name(' / '.join(by))}")
    of_whole_items = not {"tag", "criterion"} & set(by)
    header = ["Value", "Scored", "Mean", "95% interval"]
    if of_whole_items:
        header += ["Missing", "Pass rate", "95% interval", "Impact ratio"]
    rows = []
    for each in model.slices:
        value = "(unknown)" if each.value is None else page.name(each.value)
        if each.penalty:
            value += " (penalty)"
        row = [value, f"{each.n:,}", _score(each.mean), score_interval(each.interval)]
        if of_whole_items:
            row += [f"{each.missing:,}", percent(each.pass_rate), _percents(each.pass_interval)]
            row.append(figure(each.impact_ratio))
        rows.append(row)
    page.table(header, rows)
    _extremes([each for each in model.slices if each.value is not None and each.n and not each.penalty], page)
    if any(each.penalty for each in model.slices):
        page.say("A penalty's mean is how often it is met, so lower is better. It is not ranked with the others.")


def _extremes(slices: Sequence[Slice], page: TerminalPage) -> None:
    """Name the slices with the lowest and the highest mean, and say whether the gap may be noise."""
    ranked = sorted(slices, key=lambda each: each.mean or 0)
    if not ranked or ranked[0].mean == ranked[-1].mean:
        return
    lowest, highest = ranked[0], ranked[-1]
    if not lowest.interval or not highest.interval:
        advice = "Without an interval for both, take that only as a hint."
    elif lowest.interval[1] < highest.interval[0]:
        advice = "Their intervals are apart, so the gap is worth looking into."
    else:
        advice = "Their intervals overlap, so the gap may be noise."
    page.say(
        f"The mean is lowest for {page.name(lowest.value or '')} ({_score(lowest.mean)}), and highest for "
        f"{page.name(highest.value or '')} ({_score(highest.mean)}). {advice}"
    )


def _impact(impact: Impact, model: ModelStats, page: TerminalPage) -> None:
    page.heading(f"{_model(model.model, page)}: impact by {page.name(' / '.join(impact.fields))}")
    rows = [
        (
            page.name(group.value) + (" (under 2%)" if group.small else ""),
            f"{group.n:,}",
            *_impact_cells(group.selection),
            *_impact_cells(group.scoring),
        )
        for group in impact.groups
    ]
    page.table(("Group", "Scored", "Passed", "Selection rate", "Ratio", "Above median", "Scoring rate", "Ratio"), rows)
    page.say(f"The median is {_score(impact.median)}. The group is unknown for {counted(impact.unknown, 'item')}.")
    if len(impact.groups) < 2:
        page.say("It takes two groups to compare, so this table shows nothing about impact.")
        return
    if all(group.selection.ratio is None for group in impact.groups):
        page.say("No group has a pass, so selection rates cannot be compared.")
    if all(group.scoring.ratio is None for group in impact.groups):
        page.say("No group has a score above the median, so scoring rates cannot be compared.")
    flags = []
    for group in impact.groups:
        for verb, rate in (("passes", group.selection), ("scores above the median", group.scoring)):
            if rate.flagged:
                flags.append(f"{page.name(group.value)} {verb} {_flag(rate)}")
    for sentence in flags:
        page.say(sentence)
    if not flags and any(group.selection.ratio or group.scoring.ratio for group in impact.groups):
        page.say("No ratio is under four fifths.")


def _ratio(rate: ImpactRate) -> str:
    """Return the ratio to three decimals. One that is under four fifths is never rounded up to 0.8."""
    return figure(min(rate.ratio or 0, 0.799) if rate.flagged else rate.ratio)


def _impact_cells(rate: ImpactRate) -> tuple[str, str, str]:
    return f"{rate.count:,}", percent(rate.rate), _ratio(rate) + (" (!)" if rate.flagged else "")


def _flag(rate: ImpactRate) -> str:
    gap = f"at {_ratio(rate)} of the highest group's rate, which is under four fifths"
    if rate.within_noise:
        return f"{gap} but within noise: more data would tell."
    return f"{gap} and more than noise: find out why."
