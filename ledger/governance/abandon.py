"""Abandoning a run that can never finish. Everything in it stays, and it takes no more items or requests."""

from contextlib import ExitStack

from ledger.core.dossier import Run
from ledger.core.events.attachments import Reason
from ledger.core.events.runs import RunAbandoned
from ledger.errors import RefusedError
from ledger.governance.decisions import required_reason
from ledger.reading.proved import ProvedLog
from ledger.reading.runs import RunItems, run_named
from ledger.reading.summary import Summary, summarize
from ledger.writer.writer import Writer, claim


def abandon(writer: Writer, name: str, reason: str) -> Summary:
    """Abandon a run, and with a panel's run each member that is still open. Refuses a run that a process holds."""
    attached, log = required_reason(reason), writer.read()
    run = run_named(log, name)
    open_runs = _open_parts(log, run)
    if _is_all_erased(log, run):  # No later erasure could take a reason that names a person.
        attached = Reason(reason="The run's items are erased, so the reason was not kept.")
    with ExitStack() as claims:
        for each in open_runs:
            claims.enter_context(claim(writer, each.seq, each.name))
        with writer.commit() as commit:
            for each in _open_parts(commit.log, run):
                commit.append(RunAbandoned(), attached, run=each.seq)
    return summarize(writer.read(), run)


def _open_parts(log: ProvedLog, run: Run) -> list[Run]:
    """Return the run, after those of its members that are open. Refuses a run that cannot be abandoned."""
    if run.seq in log.abandonments:
        raise RefusedError(f"run {run.name} is already abandoned")
    if log.closing(run):
        raise RefusedError(f"run {run.name} has finished, and only an open run can be abandoned")
    if run.panel_run:
        panel = log.run(run.panel_run)
        raise RefusedError(f"run {run.name} is a member of the panel {panel.name}. Abandon that instead")
    return [each for each in (*run.members, run) if log.closing(each) is None]


def _is_all_erased(log: ProvedLog, run: Run) -> bool:
    """Tell whether an erasure has touched the run, and left it no text that a later one could take."""
    if run.seq not in log.erased_attachments:
        return False
    holder = run
    while holder.cited_run is not None:
        holder = log.run(holder.cited_run)
    return all(dossier.trail.erased for dossier in RunItems(log, holder))
