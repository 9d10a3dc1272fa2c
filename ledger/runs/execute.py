"""Carrying a plan out, or finishing a run from the items that the ledger holds."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from ledger.core.dossier import Run, characters
from ledger.core.events.attachments import RunInput
from ledger.core.events.governance import ErasureOpened
from ledger.core.statistics import Statistics
from ledger.errors import InputError, RefusedError, StoppedError, StorageError
from ledger.judges.protocol import LiveJudge
from ledger.judges.recorded import RecordedJudge
from ledger.reading.overrides import EarlierOverrides
from ledger.reading.proved import ProvedLog
from ledger.reading.summary import Summary, summarize
from ledger.runs.interrupts import on_interrupt
from ledger.runs.item_job import ItemJob
from ledger.runs.limits import Limits
from ledger.runs.opening import (
    RunNaming,
    existing_run,
    lineage_of,
    open_run,
    refuse_changed_libraries,
    register_rubrics,
)
from ledger.runs.panel import combined_items, member_items
from ledger.runs.plan import Judge, Plan, PlannedItem, PlannedItems
from ledger.runs.reports import RunInterrupted, Scored
from ledger.runs.session import OnProgress, Session
from ledger.runs.shared import is_shared, sharing
from ledger.writer.commit import pages_to_commit
from ledger.writer.writer import Writer, claim


def check_limits(judges: Sequence[Judge], limits: Limits) -> None:
    live = [judge for judge in judges if not isinstance(judge, RecordedJudge)]
    if limits.max_cost is not None and not all(judge.policy.prices for judge in live):
        raise InputError("--max-cost needs the judge's prices. Give them in a policy file")


def prepare(judges: Sequence[Judge], limits: Limits) -> None:
    """Find out, before anything is written, whatever would keep a judge from being called."""
    check_limits(judges, limits)
    for judge in judges:
        if not isinstance(judge, RecordedJudge):
            judge.prepare()


def _summary(log: ProvedLog, run: Run, statistics: Statistics | None = None) -> Summary:
    """Sum a run up, with `overrides_left_behind` empty. `ledger.api.score_steps` fills it in as it reads the items."""
    no_overrides = EarlierOverrides(log, before_run=0)
    return summarize(log, run, statistics, no_overrides)


def finished_before(log: ProvedLog, run: Run) -> Scored:
    return Scored(**vars(_summary(log, run)), judge_calls=0, already_finished=True)


def execute(writer: Writer, plan: Plan, naming: RunNaming, limits: Limits, on_progress: OnProgress | None) -> Scored:
    with writer.commit() as commit:
        # The plan may hold the digest of a text that is now erased, and opening its run would store that again.
        if plan.as_of and any(commit.log.find(ErasureOpened, start=plan.as_of)):
            raise RefusedError("something was erased while the earlier run was being read. Run the command again")
        existing = existing_run(commit.log, plan, naming)
        rubrics = register_rubrics(commit, plan)
        if existing and existing.opened.data.lineage != lineage_of(plan, rubrics, plan.policy_checksum):
            raise RefusedError(f"a rubric of run {existing.name} was erased. Start anew under another --name")
        seq = existing.seq if existing else open_run(commit, plan, rubrics, naming.name)
    run = writer.last_seen().run(seq)
    entries = (_citing_only_earlier(entry, run) for entry in plan.entries())
    work = _RunWork(writer, limits, on_progress)
    return work.finish(run, plan.judges, PlannedItems(entries, rubrics, plan.as_of or commit.start))


def resume(
    writer: Writer, run: Run, judges: Sequence[Judge], limits: Limits, on_progress: OnProgress | None, *, close: bool
) -> Scored:
    """Finish a run's items, and close it. A shared run may get more items, so it is closed only with `close`."""
    if judges and [judge.policy.checksum for judge in judges] != [policy.checksum for policy in run.policies]:
        if run.members:
            raise RefusedError(f"run {run.name} is a panel's. Give its {len(run.members)} judges, in their order")
        raise RefusedError(f"run {run.name} has another judge policy, and a run has only one")
    work = _RunWork(writer, limits, on_progress)
    if is_shared(writer.read(), run):
        return work.finish_shared(run, judges[0] if judges else None, close=close)
    return work.finish(run, judges, None)


class _RunWork(NamedTuple):
    """Takes an open run, or a panel and its members, as far as they can go."""

    writer: Writer
    limits: Limits
    on_progress: OnProgress | None

    def finish(self, run: Run, judges: Sequence[Judge], items: PlannedItems | None) -> Scored:
        """`items` are the run's or its first member's. Without them, it must have all its items already."""
        if run.members and run.opened.data.rescores is None:
            return self._finish_panel(run, judges, items)
        return self._finish_run(run, judges[0] if judges else None, items)

    def finish_shared(self, run: Run, judge: Judge | None, *, close: bool) -> Scored:
        """Finish the items that no process is scoring, and wait for the others."""
        with sharing(self.writer, run, self.on_progress) as session:
            if close:
                session.bar_new_items()
            jobs = session.pending_jobs(session.read_pending())
            stopped, interrupted = None, False
            if judge is None or isinstance(judge, RecordedJudge):
                for job in filter(None, jobs):
                    if job.needs_request:
                        raise _missing_judge(run)
                    score_offline(session, [job], None)
                    session.release([job.trail.seq])
            else:
                stopped, interrupted = _score_live(
                    session, judge, self.limits, jobs, lambda done: session.release(job.trail.seq for job in done)
                )
            if close and not interrupted:
                whole = Session(self.writer, run)
                if next(whole.unfinished(), None) is None:
                    whole.close_if_finished()
        return _scored(self.writer, session, stopped, interrupted=interrupted)

    def _finish_run(self, run: Run, judge: Judge | None, items: PlannedItems | None) -> Scored:
        with working_on(self.writer, run, self.on_progress) as session:
            if items:
                for page in pages_to_commit(islice(items.entries, session.submitted, None), lambda entry: entry.size):
                    session.submit(page, items.rubrics, items.as_of)
            elif session.submitted < (run.opened.data.items or 0):
                if run.panel_run and run.seq != run.opened.data.panel[0]:
                    panel = session.log.run(run.panel_run)
                    raise RefusedError(f"run {run.name} gets its items from its panel. Resume {panel.name} instead")
                if session.log.content(run.opened, RunInput) is None:
                    raise RefusedError(
                        f"run {run.name} lacks some of its items, and since an erasure it cannot get them. "
                        f"End it with {_abandon_command(session)}"
                    )
                raise RefusedError(
                    f"run {run.name} does not have all its items yet. Run its own command again or, if its input is "
                    f"gone, {_abandon_command(session)}"
                )
            if judge is None and run.policy and self._needs_its_judge(run, items):
                raise _missing_judge(run)
            return _finish(self.writer, session, judge, self.limits)

    def _needs_its_judge(self, run: Run, items: PlannedItems | None) -> bool:
        if items and not run.is_member:
            return False  # It is a re-score that takes over replies.
        return any(job.needs_request for job in Session(self.writer, run).unfinished())

    def _finish_panel(self, run: Run, judges: Sequence[Judge], items: PlannedItems | None) -> Scored:
        """Finish each member in turn, and then combine them. A member that stops leaves the panel open."""
        calls = 0
        for index, member in enumerate(run.members):
            log = self.writer.read()
            if log.closing(member):
                continue
            own = items if index == 0 else member_items(log, run)
            try:
                scored = self._finish_run(member, judges[index] if judges else None, own)
            except RunInterrupted as interruption:
                raise RunInterrupted(self._stopped_panel(run, interruption.scored, calls)) from None
            if not scored.closed:
                return self._stopped_panel(run, scored, calls)
            calls += scored.judge_calls
        scored = self._finish_run(run, None, combined_items(self.writer.read(), run))
        return scored.model_copy(update={"judge_calls": calls})

    def _stopped_panel(self, run: Run, member: Scored, earlier_calls: int) -> Scored:
        stopped = f"its member {member.run}: {member.stopped or 'some items are pending'}"
        summary = _summary(self.writer.read(), run)
        return Scored(**vars(summary), judge_calls=earlier_calls + member.judge_calls, stopped=stopped)


def _missing_judge(run: Run) -> InputError:
    return InputError(f"run {run.name} has items to judge. Name its judge, {run.policies[0].id}, with --judge")


@contextmanager
def working_on(writer: Writer, run: Run, on_progress: OnProgress | None = None) -> Iterator[Session]:
    refuse_changed_libraries(run)
    with claim(writer, run.seq, run.name):
        session = None
        try:
            yield (session := Session(writer, run, on_progress))
        except (StorageError, StoppedError) as error:
            way_out = _way_out(session) if session and session.is_stranded else "and the same command resumes it"
            raise StoppedError(f"run {run.name} stopped: {error}. What it committed is safe, {way_out}") from None


def _way_out(session: Session) -> str:
    """Say what can be done for a run that its own command no longer finds, and that lacks some of its items."""
    run = session.run
    if run.opened.data.rescores is None and run.cited_run is not None:  # The panel's first member has them all.
        return f"and `ledger resume {session.log.run(run.panel_run or run.seq).name}` finishes it"
    return f"but it cannot be finished. End it with {_abandon_command(session)}"


def _abandon_command(session: Session) -> str:
    return f"`ledger abandon {session.log.run(session.run.panel_run or session.run.seq).name} --reason TEXT`"


def _citing_only_earlier(entry: PlannedItem, run: Run) -> PlannedItem:
    """A run that is resumed with `--reuse` of a younger run may not cite it, and an approved run reuses nothing."""
    is_approved = run.opened.data.approval is not None
    if entry.cites and (entry.cites.item > run.seq or is_approved):
        return entry._replace(cites=None, takeover=None)
    return entry


def _finish(writer: Writer, session: Session, judge: Judge | None, limits: Limits) -> Scored:
    if session.is_closed:
        return finished_before(session.log, session.run)
    stopped, interrupted = None, False
    if judge is None or isinstance(judge, RecordedJudge):
        score_offline(session, session.unfinished(), judge)
    else:
        stopped, interrupted = _score_live(session, judge, limits, session.unfinished())
    session.close_if_finished()
    return _scored(writer, session, stopped, interrupted=interrupted)


def _score_live(
    session: Session,
    judge: LiveJudge,
    limits: Limits,
    jobs: Iterator[ItemJob | None],
    on_done: Callable[[list[ItemJob]], None] = lambda _: None,
) -> tuple[str | None, bool]:
    """Ask the judge about these items. Return why any was left pending, and whether a signal stopped the work."""
    from ledger.runs.live import LiveScoring

    scoring = LiveScoring(session, judge, limits, on_done)
    with on_interrupt(scoring.interrupt):
        scoring.run(jobs)
    return scoring.stopped or scoring.last_failure, scoring.interrupted


def _scored(writer: Writer, session: Session, stopped: str | None, *, interrupted: bool) -> Scored:
    statistics = Statistics.decode(session.closed_with) if session.closed_with else None
    summary = _summary(writer.last_seen(), session.run, statistics)
    scored = Scored(**vars(summary), judge_calls=session.requests, stopped=stopped if summary.pending else None)
    if interrupted:
        raise RunInterrupted(scored)
    return scored


def score_offline(session: Session, jobs: Iterable[ItemJob], judge: RecordedJudge | None) -> None:
    """Score items with no call to wait for: by computed checks, recorded replies, or replies that are taken over."""
    for page in pages_to_commit(jobs, lambda job: characters(job.item)):
        waiting = deque(page)
        while waiting:
            with session.commit() as commit:
                while waiting and not commit.is_full:
                    job = waiting.popleft()
                    while judge and job.needs_request:
                        if (answer := judge.answer(job.dossier.label, job.trail.attempts + 1)) is None:
                            break
                        session.request(commit, job)
                        job.record_response(commit, answer, judge.policy)
                    session.conclude(commit, job)
            session.report()
