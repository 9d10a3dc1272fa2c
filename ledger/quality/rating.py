"""Blind rating: recording a random sample of a run, and what a rater is shown of each item."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

from ledger.core.dossier import Dossier, Run
from ledger.core.events.base import Event, checked_name
from ledger.core.events.quality import SampleDrawn
from ledger.core.sample import draw
from ledger.errors import InputError, RefusedError
from ledger.quality.calibration import ERASED_MEANWHILE, closed_run, refuse_erased_sample
from ledger.quality.calibration_model import RecordedSample
from ledger.reading.conversation import conversation_parts
from ledger.reading.proved import ProvedLog
from ledger.writer.writer import Writer
from ledger_scoring.common.exact import write_exact
from ledger_scoring.common.item import Item
from ledger_scoring.common.rubric import Rubric

MOST_IN_A_QUEUE = 1_000


class Drawn(NamedTuple):
    run: Run
    sample: SampleDrawn
    items: list[Dossier]


def open_queue(writer: Writer, name: str | None, n: int, seed: str | None, *, verdicts: bool) -> RecordedSample:
    """Record a sample for the roster's raters to rate in the viewer."""
    run, sample, items = draw_sample(writer.read(), name, n, seed, MOST_IN_A_QUEUE)
    queued = sample.model_copy(update={"queue": "verdicts" if verdicts else "numbers"})
    event = record_sample(writer, run, queued, items)
    return RecordedSample(run=run.name, seq=event.seq, seed=sample.seed, n=sample.size)


def draw_sample(log: ProvedLog, name: str | None, n: int, seed: str | None, most: int) -> Drawn:
    """Draw up to `n` items of a closed run, and record nothing. Without a seed, a random one is used."""
    if type(n) is not int or not 1 <= n <= most:
        raise InputError(f"this sample can hold 1 to {most:,} items")
    seed = secrets.token_hex(16) if seed is None else checked_name(seed, "--seed")
    run = closed_run(log, name)
    items = list(draw(log, run.seq, SampleDrawn(seed=seed, size=n, queue=None), log.size))
    if not items:
        raise RefusedError(f"run {run.name} has no item with a score and a text, so there is nothing to rate")
    return Drawn(run, SampleDrawn(seed=seed, size=len(items), queue=None), items)


def record_sample(writer: Writer, run: Run, sample: SampleDrawn, items: list[Dossier]) -> Event[SampleDrawn]:
    """Append the sample, unless one of its items was erased since it was drawn."""
    with writer.commit() as commit:
        refuse_erased_sample(commit.log, [each.trail.seq for each in items])
        return commit.append(sample, run=run.seq)


def texts_to_rate(dossier: Dossier) -> dict[str, str]:
    """Return what the judge was shown of an item. Its model and its other fields could sway a rater, and stay out."""
    item, rubric = dossier.item, dossier.rubric.text
    if item is None or rubric is None:
        raise RefusedError(ERASED_MEANWHILE)
    parts = []
    for part in conversation_parts(dossier):
        label = f"{part.label}: RATE THIS" if part.scored else part.label
        indented = "\n".join(f"    {line}" for line in part.text.splitlines())  # So no text can pass for a label.
        parts.append(f"[{label}]\n{indented}")
    references = [f"{name}: {text}" for name, text in references_to_rate(item, rubric).items()]
    return {
        "prompt": "" if parts else item.prompt or "",
        "response": "" if parts else item.response or "",
        "conversation": "\n\n".join(parts),
        "reference": "\n\n".join(references),
        "rubric": "\n".join(rubric_lines(rubric)),
    }


def references_to_rate(item: Item, rubric: Rubric) -> dict[str, str]:
    """Return the item's fields that the judge was shown as references."""
    fields = {name: item.field(name) for name in rubric.terms.verification}
    return {name: text for name, text in fields.items() if text}


def rubric_lines(rubric: Rubric) -> Iterator[str]:
    """Yield the rubric in words, for a person to rate by."""
    yield f"Scores run from 0 to 100, and {write_exact(rubric.pass_threshold)} passes."
    if rubric.guidance:
        yield rubric.guidance
    if any(criterion.points for criterion in rubric.criteria):
        yield "The score is the points of the criteria that are met, as a percentage of all positive points."
    total = sum(terms.weight for terms in rubric.terms.criteria)
    for criterion, terms in zip(rubric.criteria, rubric.terms.criteria, strict=True):
        worth = f"points: {write_exact(terms.points)}" if terms.points else f"{float(terms.weight / total):.0%}"
        critical = "; its worst result fails the item" if criterion.critical else ""
        yield f"{criterion.id} ({worth}{critical}): {criterion.description}"
        for level, meaning in sorted((criterion.levels or {}).items()):
            yield f"    {level}: {meaning}"
    for deduction in rubric.deductions:
        costs = ", ".join(f"{severity} {write_exact(cost)}" for severity, cost in deduction.points.items())
        yield f"Take off for {deduction.id} ({costs}; at most {write_exact(deduction.max)}): {deduction.description}"
    for rule in rubric.error_rules:
        yield f"At most {write_exact(rule.cap)} for {rule.id}: {rule.description}"
    for cap in rubric.caps:
        yield f"At most {write_exact(cap.cap)} for {cap.id}: {cap.description}"
