"""`--require-approved`: the run is under a signed approval, and is the first run of its items since then.

Items are matched one by one, by prompt and response, so their order, their ids and the other items change nothing. An
erased item cannot be matched, and so is taken to be the same. Otherwise an erasure would give a second first run.
"""

from collections import Counter, defaultdict
from typing import Literal

from pydantic import Field

from ledger.core.approval import approval_has_its_lineage, run_matches_its_approval
from ledger.core.dossier import Run
from ledger.core.events.approvals import BenchmarkApproved
from ledger.core.events.governance import ItemErased
from ledger.core.events.items import ItemSubmitted
from ledger.core.observations import LogSoFar, Observations
from ledger.core.results import run_lineage
from ledger.errors import DamagedError, UnverifiableError
from ledger.reading.approvals import Approval, approvals
from ledger.reading.item_texts import item_texts
from ledger.reading.proved import ProvedLog
from ledger.result import Result

ApprovalState = Literal["approved", "not_approved", "unsigned", "repeated"]


class EarlierRun(Result):
    run: str
    opened_at: str
    closed: bool
    abandoned: bool
    shared: int = Field(description="How many of the gated run's items it has.")
    erased: int = Field(description="Items of either run that could not be compared, since they are erased.")
    counts: bool = Field(description="Whether it was scored in the approved way, after the approval.")


class ApprovalStatus(Result):
    state: ApprovalState = Field(description="`unsigned` if the present roster did not sign the run's approval.")
    cited: Approval | None = Field(description="The run's approval.")
    earlier_runs: list[EarlierRun] = Field(description="Every run to which one of its items was submitted before.")
    other_approvals: list[Approval] = Field(description="Of any benchmark, before the run or after it.")


def require_trusted_roster(log: ProvedLog | None) -> None:
    """Raise UnverifiableError unless the verifier brought the admin's key. Any writer could have made a roster."""
    if log is None or not log.authority.roster.people:
        raise UnverifiableError("--require-approved needs a roster, and this ledger has none. See `ledger people`")
    if not log.roster_is_trusted:
        raise UnverifiableError("--require-approved needs a trusted admin. Pass the first admin's key as --admin")


def approval_status(log: ProvedLog, run: Run) -> ApprovalStatus:
    """Say how a run stands to its approval. It reads the whole log, to find earlier runs of the same items."""
    require_trusted_roster(log)
    listed = {each.approval: each for each in approvals(log)}
    seq = run.opened.data.approval
    cited = None if seq is None else listed.pop(seq, None)
    earlier = _earlier_runs(log, run, cited)
    state: ApprovalState = "approved"
    if cited is None:
        state = "not_approved"
    else:
        so_far = LogSoFar(log, Observations())
        approval_has_its_lineage(so_far, log.event(cited.approval, BenchmarkApproved))
        run_matches_its_approval(so_far, run.opened)
        if log.authority.roster_before(cited.approval).first_admin != log.authority.roster.first_admin:
            state = "unsigned"
        elif any(each.counts for each in earlier):
            state = "repeated"
    return ApprovalStatus(state=state, cited=cited, earlier_runs=earlier, other_approvals=list(listed.values()))


def require_stated_lineage(run: Run, rubric_checksums: set[str]) -> None:
    """Raise DamagedError unless the run's judge and its items' rubrics are those that its opening states."""
    opened = run.opened.data
    if run_lineage(opened.engine, run.policy_checksum, rubric_checksums) != opened.lineage:
        raise DamagedError("recompute", run.seq, f"run {run.name} was not scored by the approved judge and rubrics")


def _earlier_runs(log: ProvedLog, run: Run, approval: Approval | None) -> list[EarlierRun]:
    """Return the runs that got one of this run's items before it had all of them, whichever was opened first."""
    holder = run.opened.data.panel[0] if run.opened.data.panel and run.opened.data.rescores is None else run.seq
    submitted: defaultdict[int, set[int]] = defaultdict(set)
    erased_items = set()
    for row in log.scan():
        if row.type == ItemSubmitted.type:
            submitted[row.run or 0].add(row.seq)
        elif row.type == ItemErased.type:
            erased_items.add(row.item)
    stop = max(submitted[holder], default=run.seq) + 1

    own_rows = (row for row in log.scan(holder, stop) if row.run == holder)
    own = Counter(text.fingerprint for event, text in item_texts(log, own_rows) if event.data.has_response)
    shared: defaultdict[int, set[bytes]] = defaultdict(set)
    without_text = {seq: {item for item in items if item < stop} for seq, items in submitted.items()}
    for event, text in item_texts(log, log.scan(0, stop)):
        without_text[event.run or 0].remove(event.seq)
        if text.fingerprint in own:
            shared[event.run or 0].add(text.fingerprint)
    for items in without_text.values():
        for item in items - erased_items:
            log.dossier(item)  # Raises DamagedError for a text that is gone with no erasure.

    earlier = []
    for seq, items in sorted(submitted.items()):
        other = log.run(seq)
        is_derived_from_a_member = other.opened.data.rescores is None and other.cited_run is not None
        if seq == holder or is_derived_from_a_member or min(items, default=stop) >= stop:
            continue
        # A panel's first member gets the items, and stands for the panel even if that never finished.
        whole = log.run(other.panel_run) if other.panel_run else other
        lineages = {each.opened.data.lineage for each in (whole, *whole.members)}
        counts = approval is not None and approval.lineage in lineages and max(items) > approval.approval
        erased = len(without_text[seq]) + len(without_text[holder])
        if shared[seq] or (counts and erased):
            earlier.append(
                EarlierRun(
                    run=whole.name,
                    opened_at=whole.opened.at,
                    closed=log.closing(whole) is not None,
                    abandoned=whole.seq in log.abandonments,
                    shared=sum(own[text] for text in shared[seq]),
                    erased=erased,
                    counts=counts,
                )
            )
    return earlier
