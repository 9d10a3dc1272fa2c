"""The steps of `score`, `rescore` and `resume`: from what the caller gave, to a plan, to a reported run."""

import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from ledger.api import options as given
from ledger.api.connector import Connector
from ledger.api.options import Items, JudgeOptions, Judges, Rubrics, RunOptions, ScoreOptions
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.items import ItemSubmitted
from ledger.core.signature import Trust
from ledger.errors import InputError, RefusedError
from ledger.files.temporary import temporary_file
from ledger.intake.batch import Batch, load_batch
from ledger.quality.gate.approved import require_trusted_roster
from ledger.quality.gate.baseline import check_baseline
from ledger.quality.gate.conditions import Gate
from ledger.quality.gate.decision import GateResult, apply_gate
from ledger.reading.clusters import RunScores
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import refuse_abandoned, run_named
from ledger.reading.summary import intervals_by_model, mean_interval
from ledger.runs import execute
from ledger.runs.approval import match_approval
from ledger.runs.opening import existing_run, lineage_of, refuse_changed_libraries, run_to_continue, with_stored_rubrics
from ledger.runs.plan import Judge, Plan, plan_batch, refuse_unfit_rubrics
from ledger.runs.preview import preview_calls, preview_rescore
from ledger.runs.reports import DryRescore, DryRun, RunInterrupted, Scored
from ledger.runs.rescore import Rescore
from ledger.runs.reuse import reusable
from ledger.writer.writer import Writer
from ledger_scoring import ENGINES, newest_version


class Gated(Scored):
    """What `score` returns when it is given a gate."""

    gate: GateResult


def score(
    connector: Connector,
    items: Items,
    rubric: Rubrics | None,
    judge: Judges | None,
    options: ScoreOptions,
    *,
    dry_run: bool,
) -> Scored | DryRun:
    given.refuse_unknown(options, ScoreOptions)
    rubrics, gate = given.rubrics_from(rubric), options.get("gate")
    trust = connector.trust(options.get("checkpoints", ()), options.get("accept_forks", ()))
    needs_a_ledger = options.get("reuse") or trust.checkpoints
    source = Path(items) if isinstance(items, str | os.PathLike) else items
    with (
        given.judges_from(judge, options) as judges,
        load_batch(source, rubrics, given.reading_from(options)) as batch,
        connector.database() if needs_a_ledger else connector.database_if_any() as store,
    ):
        writer = connector.writer_of(store) if store else None
        log = writer.read() if writer else None
        if store and (trust.checkpoints or gate):
            connector.proved(store, trust).require_accepted_forks()
        plan = _plan(log, batch, judges, options)
        if gate:
            lineage = lineage_of(plan, with_stored_rubrics(log, plan), plan.policy_checksum)
            check_baseline(log, gate, lineage, plan.engine, batch.items())
        if gate and gate.require_approved:
            require_trusted_roster(connector.proved(store, trust) if store else None)
        if log:
            _announce_approval(log, plan, options, is_required=bool(gate and gate.require_approved))
        if dry_run:
            return _preview(log, plan, options)
        return _carry_out(connector, writer, plan, options, gate, trust)


def rescore(
    connector: Connector,
    run: str | None,
    rubric: Rubrics | None,
    judge: Judges | None,
    options: RunOptions,
    *,
    engine: str | int | None,
    dry_run: bool,
) -> Scored | DryRescore | DryRun:
    given.refuse_unknown(options, RunOptions)
    if rubric is None and not judge and engine is None:
        raise InputError("a re-score needs a new rubric, a new judge or a later engine")
    version = None if engine is None else str(engine)
    rubrics = given.rubrics_from(rubric)
    with given.judges_from(judge, options) as judges, temporary_file() as spool:
        if dry_run:
            with connector.log() as log:
                planned = Rescore(log, run_named(log, run), rubrics, judges, version, spool)
                if planned.plan.judges:
                    return _preview(log, planned.plan, options)
                with_stored_rubrics(log, planned.plan)
                return preview_rescore(planned)
        with connector.writer() as writer:
            log = writer.read()
            planned = Rescore(log, run_named(log, run), rubrics, judges, version, spool)
            _announce_approval(log, planned.plan, options, is_required=False)
            return _carry_out(connector, writer, planned.plan, options)


def resume(connector: Connector, name: str, judge: Judges | None, options: JudgeOptions, *, close: bool) -> Scored:
    given.refuse_unknown(options, JudgeOptions)
    limits = given.limits_from(options)
    with given.judges_from(judge, options) as judges, connector.writer() as writer:
        log = writer.read()
        run = run_named(log, name)
        if log.closing(run):
            return _reported(connector, writer, execute.finished_before(log, run))
        refuse_abandoned(log, run)
        run.require_engine()
        execute.prepare(judges, limits)
        work = partial(execute.resume, writer, run, judges, limits, options.get("on_progress"), close=close)
        return _do_and_report(connector, writer, work)


def _plan(log: ProvedLog | None, batch: Batch, judges: list[Judge], options: ScoreOptions) -> Plan:
    """Plan under the newest engine, unless a run of this input has an older one. So an upgrade never pays twice."""
    benchmark, reuse = given.benchmark_from(options.get("benchmark")), options.get("reuse")
    plan = plan_batch(newest_version(), batch, judges, benchmark)
    if log:
        plans = (replace(plan, engine=engine) for engine in reversed(ENGINES))
        engine = next((each for each in plans if run_to_continue(log, each, given.naming_from(options))), plan).engine
        if reuse:
            cite = reusable(log, run_named(log, reuse), judges, engine)
            plan = plan_batch(engine, batch, judges, benchmark, cite, log.size)
        elif engine != plan.engine:
            plan = plan_batch(engine, batch, judges, benchmark)
    refuse_unfit_rubrics(plan.engine, plan.rubrics.values())
    return plan


def _announce_approval(log: ProvedLog, plan: Plan, options: RunOptions, *, is_required: bool) -> None:
    """Say which approval the run cites, or why none. Refuse to pay for a run that lacks one which the gate requires."""
    if plan.benchmark is None and not is_required:
        return
    run = existing_run(log, plan, given.naming_from(options))
    match = match_approval(log, plan, with_stored_rubrics(log, plan), run)
    if is_required and match.approval is None and not (run and log.closing(run)):
        raise RefusedError(match.message or "--require-approved needs a --benchmark that `ledger approve` has approved")
    if match.message:
        logging.getLogger("ledger").warning("%s", match.message)


def _preview(log: ProvedLog | None, plan: Plan, options: RunOptions) -> DryRun:
    naming = given.naming_from(options)
    execute.check_limits(plan.judges, given.limits_from(options))
    run = None
    if log:
        with_stored_rubrics(log, plan)
        run = existing_run(log, plan, naming)
        if run and not log.closing(run):
            refuse_changed_libraries(run)
    _warn_of_an_even_panel(plan)
    return preview_calls(log, plan, run)


def _warn_of_an_even_panel(plan: Plan) -> None:
    if plan.judges and len(plan.judges) % 2 == 0:
        logging.getLogger("ledger").warning(
            "A panel of %d scores low: of two middle findings, it takes the worse one. An odd number is fairer.",
            len(plan.judges),
        )


def _carry_out(
    connector: Connector,
    writer: Writer | None,
    plan: Plan,
    options: RunOptions,
    gate: Gate | None = None,
    trust: Trust | None = None,
) -> Scored:
    """Execute the plan, or report its run if that has finished. `writer` is None if there is no ledger yet."""
    naming, limits = given.naming_from(options), given.limits_from(options)
    if writer is None:
        connector.refuse_to_create_unasked()
    else:
        log = writer.last_seen()
        run = existing_run(log, plan, naming)
        if run and log.closing(run):
            return _reported(connector, writer, execute.finished_before(log, run), gate, trust)
    execute.prepare(plan.judges, limits)
    _warn_of_an_even_panel(plan)
    with nullcontext(writer) if writer else connector.first_writer() as writing:
        work = partial(execute.execute, writing, plan, naming, limits, options.get("on_progress"))
        return _do_and_report(connector, writing, work, gate, trust)


def _do_and_report(
    connector: Connector,
    writer: Writer,
    work: Callable[[], Scored],
    gate: Gate | None = None,
    trust: Trust | None = None,
) -> Scored:
    """Work on a run and report it, even if it is interrupted: its last requests may have finished it all the same."""
    try:
        scored = work()
    except RunInterrupted as interruption:
        interruption.scored = _reported(connector, writer, interruption.scored, gate, trust)
        raise
    return _reported(connector, writer, scored, gate, trust)


def _reported(
    connector: Connector, writer: Writer, scored: Scored, gate: Gate | None = None, trust: Trust | None = None
) -> Scored:
    """Add what only a reading of the run's items can tell, and the gate's verdict."""
    log = writer.last_seen()
    log.require_named_admin()
    run = log.run(scored.seq)
    overrides, candidates = EarlierOverrides(log, run.seq), []

    def note_candidate(submitted: Event[ItemSubmitted], text: ItemText | None) -> None:
        if overrides.may_match(submitted, text):
            candidates.append(submitted.seq)

    scores = RunScores.read(log, run, note_candidate)
    intervals = intervals_by_model(scores, scored.by_model)
    by_model = {model: each.model_copy(update=vars(intervals[model])) for model, each in scored.by_model.items()}
    more: dict[str, object] = {"empty": scores.empty, "by_model": by_model, **vars(mean_interval(scores.pooled))}
    more["approval"] = run.opened.data.approval
    more["overrides_left_behind"] = [each.label for each in log.dossiers(candidates) if overrides.left_behind(each)]
    scored = scored.model_copy(update=more)
    if gate is None:
        return scored
    return Gated(**vars(scored), gate=apply_gate(connector.proved(writer.store, trust), run, gate))
