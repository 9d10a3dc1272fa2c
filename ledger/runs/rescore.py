"""Planning a re-score: the same items under new rubrics, a later engine or a new judge."""

import pickle
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import chain
from typing import IO

from ledger.core.dossier import Dossier, ReplyReading, Run, StoredRubric, pages_of_dossiers
from ledger.core.events.attachments import RunInput
from ledger.core.results import facts_of
from ledger.core.verify import recompute_items
from ledger.errors import InputError, RefusedError
from ledger.files.temporary import reporting_a_full_disk
from ledger.intake.items import refuse_redacted_fields
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, refuse_abandoned, run_statistics
from ledger.runs.item_job import TallyInputs
from ledger.runs.plan import (
    Judge,
    Plan,
    PlannedItem,
    PlannedRubric,
    needed_judges,
    refuse_unfit_rubrics,
)
from ledger.runs.takeover import Takeover, take_over, tally_inputs, under_engine
from ledger_scoring import newest_version
from ledger_scoring.common.changes import changes
from ledger_scoring.common.read import uncovered_fields
from ledger_scoring.common.results import ItemFacts
from ledger_scoring.common.rubric import Rubric


class Rescore:
    """Reads the whole run once and computes it again, so that nothing is built on a score that does not hold."""

    def __init__(
        self,
        log: ProvedLog,
        run: Run,
        rubrics: Sequence[Rubric],
        judges: Sequence[Judge],
        engine: str | None,
        spool: IO[bytes],
    ) -> None:
        """The entries wait in `spool`, a temporary file, until all are known to be good."""
        self._log, self._run, self._judges, self._spool = log, run, judges, spool
        self._engine = _chosen_engine(run, engine, judges)
        self.new_run = under_engine(run, self._engine)
        self.items = RunItems(log, run)
        refuse_abandoned(log, run)
        if not self.items.closed:
            raise RefusedError(
                f"run {run.name} is still open. Finish it first, with its own command or `ledger resume`"
            )
        self._new = {rubric.id: PlannedRubric.of(rubric) for rubric in rubrics}
        if len(self._new) < len({rubric.checksum for rubric in rubrics}):
            raise InputError("rubrics are replaced by id, so give only one version of each")

        refuse_unfit_rubrics(self._engine, self._new.values())

        self._rubrics: dict[str, PlannedRubric] = {}
        self._replaced: dict[int, tuple[str, StoredRubric]] = {}
        self.overridden: list[str] = []
        """The items whose override the new run would leave behind."""
        self._overrides = EarlierOverrides(log, run.seq)
        replacements = (self._replacement(log.rubric(key.rubric)) for key in run_statistics(log, run).rubrics)
        self._needs_judge = any(rubric.registered.terms.needs_judge for rubric in replacements)
        self._keeps_the_panel = bool(run.members) and self._needs_judge and not judges
        assignment, self._pages = sha256(), 0
        for dossiers in pages_of_dossiers(self.items):
            recompute_items(*dossiers)
            page = list(map(self._entry, dossiers))
            assignment.update("".join(entry.rubric for entry in page).encode())
            with reporting_a_full_disk():
                pickle.dump(page, spool)
                spool.flush()
            self._pages += 1
        if rubrics and not self._new.keys() & {rubric.registered.id for rubric in self._rubrics.values()}:
            used = sorted({rubric.registered.id for rubric in self._rubrics.values()})
            raise InputError(f"rubrics are replaced by id, and run {run.name} uses only {', '.join(used[:10])}")
        self.plan = self._plan(assignment.hexdigest())

    def _plan(self, assignment: str) -> Plan:
        run, judges = self._run, needed_judges(self._rubrics, self._judges) if self._judges else ()
        refuse_unfit_rubrics(self._engine, self._rubrics.values())
        earlier = self._log.content(run.opened, RunInput)
        return Plan(
            engine=self._engine,
            count=len(self.items.seqs),
            entries=self._entries,
            rubrics=self._rubrics,
            items_digest=earlier.items if earlier else f"run {run.seq}",
            assignment=assignment,
            judges=judges,
            benchmark=run.opened.data.benchmark,
            rescores=run.seq,
            replies_of=run if self._needs_judge and not judges else None,
            as_of=self._log.size,
        )

    def _entries(self) -> Iterator[PlannedItem]:
        self._spool.seek(0)
        return chain.from_iterable(pickle.load(self._spool) for _ in range(self._pages))

    def _entry(self, dossier: Dossier) -> PlannedItem:
        trail = dossier.trail
        if trail.override or self._overrides.left_behind(dossier):
            self.overridden.append(dossier.label)
        key, rubric = self._replaced.get(dossier.rubric.seq) or self._replace(dossier.rubric)
        facts, takeover = self._facts(dossier, rubric), None
        if not self._judges and rubric.terms.needs_judge and facts.has_response:
            takeover = take_over(dossier, self.new_run, rubric)
        inputs = (
            tally_inputs(dossier, self.new_run, rubric, takeover) if facts.has_response else TallyInputs(None, None)
        )
        if takeover is None and self._keeps_the_panel:
            takeover = Takeover(members=trail.submitted.data.members)
        return PlannedItem.citing(dossier, key, facts, takeover, inputs)

    def _facts(self, dossier: Dossier, rubric: StoredRubric) -> ItemFacts:
        item, terms = dossier.item, rubric.terms
        if item is None:
            facts = facts_of(dossier.trail.submitted.data)
            return facts._replace(missing=tuple(name for name in facts.missing if name in terms.fields))
        if rubric.text:
            refuse_redacted_fields(item, rubric.text)
        facts = self.new_run.engine.read_facts(terms, item)
        lacking = uncovered_fields(terms, facts)
        if lacking:
            raise InputError(f"item {item.id} has no {lacking[0]}, and the new rubric has no cap for that")
        return facts

    def _replacement(self, old: StoredRubric) -> PlannedRubric:
        return self._new.get(old.registered.id) or PlannedRubric.of_stored(old)

    def _replace(self, old: StoredRubric) -> tuple[str, StoredRubric]:
        planned = self._replacement(old)
        new = planned.as_stored()
        if not self._judges and new.terms.needs_judge:
            self._refuse_another_question(old, new)
        if planned.text or planned.key not in self._rubrics:
            self._rubrics[planned.key] = planned
        self._replaced[old.seq] = planned.key, new
        return planned.key, new

    def _refuse_another_question(self, old: StoredRubric, new: StoredRubric) -> None:
        if old.checksum and new.judge_view_checksum != old.judge_view_checksum:
            raise RefusedError(
                f"the judge would see rubric {old.registered.id} differently ({_view_changes(old.text, new.text)}), "
                "so the recorded replies do not answer it. Pass --judge to judge the items anew"
            )
        if self._run.members and ReplyReading.of(self._run, old) != ReplyReading.of(self.new_run, new):
            raise RefusedError("a panel's replies cannot be read anew. Pass --judge for each member")


def _chosen_engine(run: Run, engine: str | None, judges: Sequence[Judge]) -> str:
    """Return the run's own engine, unless the newest is asked for."""
    run.require_engine()
    chosen = engine or run.opened.data.engine
    if chosen not in (run.opened.data.engine, newest_version()):
        raise InputError(f"a re-score keeps its run's engine, or takes the newest. Pass --engine {newest_version()}")
    if len(judges) > 1 and chosen == "1":
        raise InputError(f"engine 1 has no panels. Pass --engine {newest_version()}")
    return chosen


def _view_changes(old: Rubric | None, new: Rubric | None) -> str:
    if old is None:
        return "its old text is erased"
    if not (old.judge_view and new and new.judge_view):
        return "it needed no judge before"
    return "changed: " + ", ".join(change.field for change in changes(old.judge_view.document, new.judge_view.document))
