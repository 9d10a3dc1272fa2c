"""Reading a run once, and keeping of each item only what its statistics need."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from sys import intern

from ledger.core.dossier import Dossier
from ledger.errors import InputError
from ledger.estimates import grouped
from ledger.names import plain_name
from ledger.quality.stats.groups import GroupsFile
from ledger.reading.clusters import prompt_key, prompt_name
from ledger_scoring.common.spec import nearest
from ledger_scoring.common.tally import tag_scores

RUBRIC_PARTS = ("tag", "criterion")
"""What `--by` may name besides a field."""


@dataclass(slots=True)
class ItemScore:
    seq: int
    prompt: bytes | None
    """None once the item is erased."""
    score: float | None
    passed: bool
    fields: dict[str, str]
    """Those of the fields that were asked for which the item has."""
    parts: dict[str, float]
    """Its score for each tag or criterion, if either was asked for."""
    cluster: Hashable = None


@dataclass
class ModelScores:
    items: list[ItemScore] = field(default_factory=list)
    overridden: int = 0
    quotes_dropped: int = 0
    passed_on_dropped: int = 0


class StatsInput:
    def __init__(self, by: Sequence[str], cluster: str | None, groups: GroupsFile | None) -> None:
        self.by, self.cluster = list(by), cluster
        self.models: defaultdict[str | None, ModelScores] = defaultdict(ModelScores)
        self.part = next((name for name in by if name in RUBRIC_PARTS), None)
        self.penalties: set[str] = set()
        """The ids of the criteria that are penalties, if a tag or a criterion was asked for."""
        self._groups = groups
        self._fields = [name for name in by if name != self.part]
        if cluster:
            self._fields.append(cluster)
        self._prompts: set[bytes] = set()
        self._fields_seen: set[str] = set()
        self._withholds_fields = False

    @property
    def has_single_prompt(self) -> bool:
        return len(self._prompts) <= 1

    @property
    def has_parts(self) -> bool:
        return any(item.parts for model in self.models.values() for item in model.items)

    def finish(self) -> None:
        """Cluster the items, once all are added. Raise InputError if none of them has a field that was asked for."""
        if self._groups:
            self._groups.require_match()
        for name in self._fields:
            self._require_field(name)
        if self.part and not self.has_parts:
            raise InputError(f"no item of this run has a score for a {self.part}")
        for model in self.models.values():
            self._assign_clusters(model.items)

    def add(self, dossier: Dossier) -> None:
        trail = dossier.trail
        model = self.models[trail.submitted.data.model]
        effective = trail.override.data if trail.override else trail.score
        model.quotes_dropped += sum(decided.verdict == "quote_not_found" for _, decided in dossier.deductions())
        if trail.override:
            model.overridden += 1
        elif trail.score:
            model.passed_on_dropped += trail.score.passed_on_dropped
        prompt = None
        if dossier.item:
            prompt = prompt_key(dossier.item)
            if effective or prompt_name(dossier.item):  # A failed row often lacks its prompt, and is no second one.
                self._prompts.add(prompt)
        model.items.append(
            ItemScore(
                seq=trail.seq,
                prompt=prompt,
                score=float(effective.final) if effective else None,
                passed=effective is not None and effective.passed,
                fields=self._fields_of(dossier),
                parts=self._parts_of(dossier),
            )
        )

    def _fields_of(self, dossier: Dossier) -> dict[str, str]:
        item = dossier.item
        if not self._fields or item is None or dossier.text is None:
            return {}
        self._fields_seen.update(item.metadata)
        self._withholds_fields |= bool(dossier.text.sealed)
        joined = self._groups.fields_of(item) if self._groups else {}
        values = {name: joined.get(name) or item.field(name) for name in self._fields}
        return {name: intern(plain_name(value)) for name, value in values.items() if value}

    def _parts_of(self, dossier: Dossier) -> dict[str, float]:
        terms, score = dossier.rubric.terms, dossier.trail.score
        if self.part is None or score is None:
            return {}
        raw = {criterion.id: None for criterion in terms.criteria} | dict(score.criteria)
        self.penalties.update(criterion.id for criterion in terms.criteria if criterion.is_penalty)
        if self.part == "tag":
            return {tag: float(weighted) for tag, weighted in tag_scores(terms, raw).items()}
        highest = {criterion.id: criterion.high for criterion in terms.criteria}
        return {name: 100 * float(value) / highest[name] for name, value in raw.items() if value is not None}

    def _require_field(self, name: str) -> None:
        if any(name in item.fields for model in self.models.values() for item in model.items):
            return
        if self._groups:
            hint = "nor does the groups file give a value of it for any of them"
        elif self._withholds_fields:
            hint = "this bundle withholds some fields. Ask for one that was exported with --fields, or give --groups"
        elif self._fields_seen:
            hint = nearest(name, sorted(self._fields_seen))
        else:
            hint = "--groups FILE can supply it"
        raise InputError(f"no item of this run has a field {name!r}; {hint}")

    def _assign_clusters(self, items: Sequence[ItemScore]) -> None:
        """Put each of a model's items in a cluster: that of its field, or else of its prompt, or else its own."""
        for item in items:
            if self.cluster and self.cluster in item.fields:
                item.cluster = item.fields[self.cluster]
            elif not self.has_single_prompt:
                item.cluster = item.prompt
            elif item.prompt is not None:
                item.cluster = item.seq
        # Erased items may have shared a cluster if other items do, and are then kept together.
        known = [item.cluster for item in items if item.prompt is not None]
        if len(set(known)) == len(known):
            for item in items:
                if item.prompt is None:
                    item.cluster = item.seq


def by_cluster(values: Iterable[tuple[Hashable, float | None]]) -> list[list[float]]:
    """Group values by their cluster, and leave out those that are missing."""
    return grouped((cluster, value) for cluster, value in values if value is not None)


def verdict_clusters(items: Iterable[ItemScore]) -> list[list[float]]:
    """Return 1 for each pass and 0 for each failure, by cluster. An item with no score is neither."""
    return by_cluster((item.cluster, item.passed) for item in items if item.score is not None)
