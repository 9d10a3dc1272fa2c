"""Comparing two runs: what changed, why each score moved, and whether the difference is more than noise."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from statistics import fmean
from typing import Literal

from ledger.core.dossier import Dossier, Run
from ledger.core.events.items import ScoreFinalized
from ledger.core.events.runs import PolicyRegistered
from ledger.errors import InputError
from ledger.estimates import ALPHA, estimate_difference
from ledger.reading.clusters import PromptScore, clustered, prompt_key
from ledger.reading.diff_model import Cause, CauseKind, CriterionDiff, Diff, Difference, ItemDiff, Side
from ledger.reading.diff_notes import outcome_notes
from ledger.reading.diff_pairs import Pairs
from ledger.reading.diff_quotes import Overlap, reply_holders
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.result import Number, number, number_or_none
from ledger_scoring.common import strict_json
from ledger_scoring.common.changes import Change, changes, rubric_changes
from ledger_scoring.common.exact import ZERO
from ledger_scoring.common.tally import cap_value

_Kind = Literal["criterion", "deduction", "cap"]


def diff(log: ProvedLog, before: Run, after: Run) -> Diff:
    """Compare two runs. Raises InputError if no item of one has a partner in the other."""
    pairs, causes, overlap = Pairs(log, before, after), Causes(log, before, after), Overlap()
    if not pairs:
        raise InputError(
            f"runs {before.name} and {after.name} have nothing to compare: no two items share an id, or can be paired "
            "by prompt. Give the items that belong together the same id"
        )
    items, means, gains, overridden = [], Means(), [], 0
    overrides, left_behind = EarlierOverrides(log, after.seq), []
    for old, new in pairs:
        if overrides.left_behind(new):
            left_behind.append(new.label)
        overridden += bool(old.trail.override or new.trail.override)
        causes.add(old, new)
        if old.trail.score and new.trail.score:
            means.add(old.trail.score, new.trail.score)
            gain = float(new.trail.score.final - old.trail.score.final)
            gains.append(PromptScore(prompt_key(new.item) if new.item else None, gain))
        item = _item_diff(old, new, overlap)
        if item:
            items.append(item)
    by_prompt = [fmean(cluster) for cluster in clustered(gains)]
    estimate = estimate_difference(by_prompt) if by_prompt else None
    return Diff(
        before=before.name,
        after=after.name,
        compared=len(pairs),
        paired_by_prompt=pairs.by_prompt,
        unpaired=len(pairs.only_before) + len(pairs.only_after),
        only_before=pairs.only_before,
        only_after=pairs.only_after,
        changed=sum(item.before.final != item.after.final for item in items),
        flipped=sum(item.flipped for item in items),
        scored_in_both=means.final.items,
        mean_before=means.final.before,
        mean_after=means.final.after,
        prompts=len(by_prompt),
        difference=estimate.mean if estimate else None,
        interval=estimate.interval if estimate else None,
        significant=estimate is not None and estimate.p_value <= ALPHA,
        same_lineage=before.opened.data.lineage == after.opened.data.lineage,
        overridden=overridden,
        overrides_left_behind=left_behind,
        causes=causes.listed(),
        criteria=means.criteria(),
        reviewed_in_both=overlap.reviewed,
        categories=overlap.categories(),
        stability=overlap.stability,
        items=items,
    )


def diff_items(before: Dossier, after: Dossier) -> ItemDiff | None:
    """Compare two items. Returns None if they differ in no number and no verified quote."""
    return _item_diff(before, after, Overlap())


def _item_diff(old: Dossier, new: Dossier, overlap: Overlap) -> ItemDiff | None:
    before, after, was, now = _side(old), _side(new), _parts(old), _parts(new)
    differences = [
        Difference(
            kind=kind,
            id=name,
            before=number_or_none(was.get((kind, name))),
            after=number_or_none(now.get((kind, name))),
        )
        for kind, name in {**was, **now}
        if was.get((kind, name)) != now.get((kind, name))
    ]
    quotes = overlap.add(old, new)
    if not (differences or any(quotes)) and before == after.model_copy(update={"seq": before.seq}):
        return None
    return ItemDiff(
        item=new.label,
        before=before,
        after=after,
        flipped={before.passed, after.passed} == {True, False},
        differences=differences,
        quotes_only_before=quotes.only_before,
        quotes_only_after=quotes.only_after,
        quotes_regraded=quotes.regraded,
        notes=[*(f"Its {name} differs." for name in _changed_fields(old, new)), *outcome_notes(old, new)],
    )


def _side(dossier: Dossier) -> Side:
    score = dossier.trail.score
    return Side(
        seq=dossier.trail.seq,
        status=dossier.trail.status,
        weighted=number(score.weighted) if score else None,
        final=number(score.final) if score else None,
        passed=score.passed if score else None,
        applied_cap=score.applied_cap if score else None,
    )


def _parts(dossier: Dossier) -> dict[tuple[_Kind, str], Fraction | None]:
    parts: dict[tuple[_Kind, str], Fraction | None] = {}
    score = dossier.trail.score
    if score:
        parts.update({("criterion", name): raw for name, raw in score.criteria})
        parts.update({("deduction", name): cost for name, cost in score.categories})
        terms, review = dossier.rubric.terms, dossier.reviewed.review if dossier.reviewed else None
        parts.update({("cap", cap.id): cap_value(cap, terms, review) for cap in terms.caps if cap.id in score.caps})
    return parts


class Causes:
    def __init__(self, log: ProvedLog, before: Run, after: Run) -> None:
        self._log = log
        self._counts: Counter[tuple[CauseKind, Change]] = Counter()
        self._rubric_changes = cache(self._compare_rubrics)
        self._of_the_runs: list[tuple[CauseKind, Change]] = [
            *(("engine", change) for change in changes(_engine(before), _engine(after)) if all(change)),
            *(("judge", change) for change in self._compare_judges(before, after)),
        ]

    def add(self, before: Dossier, after: Dossier) -> None:
        self._counts.update(self._of_the_runs)
        self._counts.update(("rubric", change) for change in self._rubric_changes(before.rubric.seq, after.rubric.seq))
        self._counts.update(_of_the_item(before, after))

    def listed(self) -> list[Cause]:
        return [Cause(kind=kind, **change._asdict(), items=count) for (kind, change), count in self._counts.items()]

    def _compare_rubrics(self, first: int, second: int) -> list[Change]:
        before, after = self._log.rubric(first), self._log.rubric(second)
        if before.text and after.text:
            return rubric_changes(before.text, after.text)
        ignored = {"salted", "least_engine"}
        if before.registered.salted or after.registered.salted:  # Salted digests differ even for one rubric.
            ignored |= {"checksum", "judge_view"}
        old, new = (each.registered.model_dump(mode="json", exclude=ignored) for each in (before, after))
        return list(changes(old, new))

    def _compare_judges(self, before: Run, after: Run) -> list[Change]:
        if not (before.members or after.members):
            return list(changes(self._policy(before), self._policy(after)))
        if before.policy_checksum == after.policy_checksum:
            return []
        old, new = (", ".join(sorted(policy.id for policy in run.policies)) or None for run in (before, after))
        if old != new:
            return [Change("panel", old, new)]
        return [Change("the checksum of the panel's policies", before.policy_checksum, after.policy_checksum)]

    def _policy(self, run: Run) -> object:
        seq = run.opened.data.policy
        attached = None if seq is None else self._log.attachment(self._log.event(seq, PolicyRegistered))
        try:
            return strict_json.loads(attached.content.decode()) if attached else {}
        except ValueError:
            return {"checksum": run.policy_checksum}


def _engine(run: Run) -> dict[str, str | None]:
    return {"engine": run.opened.data.engine} | {library.name: library.version for library in run.opened.data.libraries}


def _changed_fields(before: Dossier, after: Dossier) -> Iterator[str]:
    """Name the parts of an item that differ, of those that a score can rest on."""
    old, new = before.item, after.item
    if before.trail.origin == after.trail.origin or old is None or new is None:
        return
    for name in dict.fromkeys(("prompt", "response", *_fields_read(before), *_fields_read(after))):
        if old.field(name) != new.field(name):
            yield name
    if old.messages != new.messages:
        yield "conversation"
    if (old.truncated, old.generation_error) != (new.truncated, new.generation_error):
        yield "truncated or generation_error"


def _of_the_item(before: Dossier, after: Dossier) -> Iterator[tuple[CauseKind, Change]]:
    for name in _changed_fields(before, after):
        yield "items", Change(name, None, None)
    if reply_holders(before) != reply_holders(after):
        if not _same_findings(before, after):
            yield "replies", Change("findings", None, None)
        old_models, new_models = (", ".join(sorted(set(each.answered_by))) for each in (before, after))
        if old_models and new_models and old_models != new_models:
            yield "judge", Change("the model that answered", old_models, new_models)


def _fields_read(dossier: Dossier) -> list[str]:
    rubric = dossier.rubric
    return sorted(rubric.text.fields_read if rubric.text else rubric.terms.fields)


def _same_findings(before: Dossier, after: Dossier) -> bool:
    """Tell whether the judges found the same, in whatever order a panel lists its members."""
    old, new = ([each.reviewed.review for each in side.by_judge() if each.reviewed] for side in (before, after))
    return len(old) == len(new) and all(old.count(review) == new.count(review) for review in old)


@dataclass
class Shift:
    items: int = 0
    changed: int = 0
    _before: Fraction = ZERO
    _after: Fraction = ZERO

    def add(self, before: Fraction, after: Fraction) -> None:
        self.items += 1
        self.changed += before != after
        self._before += before
        self._after += after

    @property
    def before(self) -> Number | None:
        return number(self._before / self.items) if self.items else None

    @property
    def after(self) -> Number | None:
        return number(self._after / self.items) if self.items else None


class Means:
    def __init__(self) -> None:
        self.final = Shift()
        self._criteria: defaultdict[str, Shift] = defaultdict(Shift)

    def add(self, before: ScoreFinalized, after: ScoreFinalized) -> None:
        self.final.add(before.final, after.final)
        now = dict(after.criteria)
        for name, was in before.criteria:
            raw = now.get(name)
            if was is not None and raw is not None:
                self._criteria[name].add(was, raw)

    def criteria(self) -> list[CriterionDiff]:
        return [
            CriterionDiff(criterion=name, items=each.items, changed=each.changed, before=each.before, after=each.after)
            for name, each in sorted(self._criteria.items())
        ]
