"""A run's effective scores, model by model, from proved events."""

from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

from ledger.core.dossier import Dossier, Run, pages_of_dossiers
from ledger.core.verify import recompute_items
from ledger.quality.gate.noise import Drop
from ledger.reading.clusters import prompt_key
from ledger.reading.judge_models import AnsweringModels
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems
from ledger.reading.summary import NO_MODEL
from ledger_scoring.common.exact import ZERO


@dataclass
class ModelTally:
    total: int = 0
    scored: int = 0
    passed: int = 0
    capped: int = 0
    unreviewed: int = 0
    empty: int = 0
    overridden: int = 0
    quotes_dropped: int = 0
    passed_on_dropped: int = 0
    sum: Fraction = ZERO
    by_prompt: defaultdict[bytes, list[Fraction]] = field(default_factory=lambda: defaultdict(list))

    @property
    def mean(self) -> Fraction | None:
        return self.sum / self.scored if self.scored else None

    def drop_from(self, before: "ModelTally") -> Drop | None:
        """Return the drop from the baseline, or None if either has no score."""
        if before.mean is None or self.mean is None:
            return None
        shared = [prompt for prompt in self.by_prompt if prompt in before.by_prompt]
        drops = [_mean(before.by_prompt[prompt]) - _mean(self.by_prompt[prompt]) for prompt in shared]
        return Drop(before.mean - self.mean, drops, same_prompts=before.by_prompt.keys() == self.by_prompt.keys())


def _mean(scores: list[Fraction]) -> Fraction:
    return sum(scores, ZERO) / len(scores)


class Tally:
    """Reads a run and computes each score again. `by_prompt` also keeps what a comparison with a baseline needs."""

    def __init__(self, log: ProvedLog, run: Run, *, by_prompt: bool, overrides: EarlierOverrides | None = None) -> None:
        items = RunItems(log, run)
        self.models: defaultdict[str, ModelTally] = defaultdict(ModelTally)
        self.assignments: set[tuple[bytes, str]] = set()
        """Each prompt with the checksum of its rubric."""
        self.rubrics: set[str] = set()
        """The checksum of each item's rubric, as it is registered."""
        self.conversations: set[bytes] = set()
        """The prompts that have a conversation among their items."""
        self.answered_by = AnsweringModels(run)
        self.left_behind: list[str] = []
        """The items that have left one of the `overrides` behind."""
        for page in pages_of_dossiers(items):
            recompute_items(*page)
            for dossier in page:
                self._add(dossier, prompt_key(dossier.item) if by_prompt and dossier.item else None)
                if overrides and overrides.left_behind(dossier):
                    self.left_behind.append(dossier.label)
        announced = run.opened.data.items
        self.has_all_items = bool(items.seqs) and (items.closed or len(items.seqs) == announced)

    def _add(self, dossier: Dossier, prompt: bytes | None) -> None:
        trail = dossier.trail
        model, score, override = self.models[trail.submitted.data.model or NO_MODEL], trail.score, trail.override
        model.total += 1
        self.answered_by.add(dossier)
        self.rubrics.add(dossier.rubric.registered.checksum)
        model.quotes_dropped += sum(decided.verdict == "quote_not_found" for _, decided in dossier.deductions())
        if prompt is not None:
            self.assignments.add((prompt, dossier.rubric.checksum or ""))
            if trail.submitted.data.conversation:
                self.conversations.add(prompt)
        effective = override.data if override else score
        if effective is None:
            return
        model.scored += 1
        model.passed += effective.passed
        model.sum += effective.final
        if prompt is not None:
            model.by_prompt[prompt].append(effective.final)
        if override:
            model.overridden += 1
        elif score:
            model.capped += score.applied_cap is not None
            model.passed_on_dropped += score.passed_on_dropped
            model.unreviewed += score.unreviewed
            model.empty += trail.submitted.data.empty
