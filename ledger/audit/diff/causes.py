"""What differs between the things that two runs' scores were made from."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from ledger.audit.diff.model import Cause, CauseKind
from ledger.events.dossier import Dossier, Run
from ledger.events.runs import PolicyRegistered
from ledger.reading.proved import ProvedLog
from ledger_scoring import strict_json
from ledger_scoring.changes import Change, changes, rubric_changes


class Causes:
    def __init__(self, log: ProvedLog, before: Run, after: Run) -> None:
        self._log = log
        self._counts: Counter[tuple[CauseKind, Change]] = Counter()
        self._rubric_changes = cache(self._compare_rubrics)
        self._of_the_runs: list[tuple[CauseKind, Change]] = [
            *(("engine", change) for change in changes(_engine(before), _engine(after)) if all(change)),
            *(("judge", change) for change in changes(self._policy(before), self._policy(after))),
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
        return list(changes(before.registered.model_dump(mode="json"), after.registered.model_dump(mode="json")))

    def _policy(self, run: Run) -> object:
        seq = run.opened.data.policy
        attached = None if seq is None else self._log.attachment(self._log.event(seq, PolicyRegistered))
        try:
            return strict_json.loads(attached.content.decode()) if attached else {}
        except ValueError:
            return {"checksum": run.policy_checksum}


def _engine(run: Run) -> dict[str, str | None]:
    return {"engine": run.opened.data.engine} | {library.name: library.version for library in run.opened.data.libraries}


def _of_the_item(before: Dossier, after: Dossier) -> Iterator[tuple[CauseKind, Change]]:
    if before.trail.origin != after.trail.origin and (old := before.item) and (new := after.item):
        for name in dict.fromkeys(("prompt", "response", *before.rubric.terms.fields, *after.rubric.terms.fields)):
            if old.field(name) != new.field(name):
                yield "items", Change(name, None, None)
        if (old.truncated, old.generation_error) != (new.truncated, new.generation_error):
            yield "items", Change("truncated or generation_error", None, None)
    if before.trail.judged != after.trail.judged:
        if _findings(before) != _findings(after):
            yield "replies", Change("findings", None, None)
        old_model, new_model = before.judging.trail.answered_by, after.judging.trail.answered_by
        if old_model and new_model and old_model != new_model:
            yield "judge", Change("the model that answered", old_model, new_model)


def _findings(dossier: Dossier) -> object:
    reviewed = dossier.judging.trail.reviewed
    return reviewed.review if reviewed else None
