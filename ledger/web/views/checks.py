"""What is proved: of the whole ledger, and of one event."""

from math import inf

from fastapi import Request
from pydantic import Field

from ledger.core.log.merkle import leaf_hash
from ledger.core.report import Verification
from ledger.errors import LedgerError
from ledger.result import Result
from ledger.web.faults import FaultDetail
from ledger.web.jobs import VERIFICATION, JobProgress, Task, Visit
from ledger.web.problems import NotFoundError, Problem
from ledger.web.views.base import SeqInPath, Standing, View, Visiting, WholeView

LISTED_FAULTS = 50


class FailedVerification(Result):
    at: str
    faults: list[FaultDetail] = Field(description=f"The first {LISTED_FAULTS}. A restart leaves each message empty.")
    more: int = Field(description="How many other faults it reported.")
    saved: bool = Field(description="If false, the home folder cannot be written, so a restart forgets this.")


class VerificationDetail(WholeView):
    failure: FailedVerification | None = Field(description="The latest one that failed, until another passes.")
    verification: Verification | None
    checkpoint: str | None = Field(description="The newest one, as a signed note.")
    unopened: Problem | None = Field(description="What keeps every other page from reading the ledger.")


class EventDetail(View):
    seq: int
    type: str
    run: int | None
    item: int | None
    cited_only: bool = Field(description="Whether it is of a run that this bundle cites, but does not hold.")
    body: str = Field(description="The exact bytes that were hashed, which are UTF-8.")
    hash: str
    proof: str = Field(description="That it is in the log, as a C2SP tlog-proof.")


def verification_detail(visit: Visiting, request: Request) -> VerificationDetail:
    """The latest full verification that this viewer was asked for."""
    verify = request.app.state.jobs.verifier.verify
    progress, result = visit.read(Task(VERIFICATION, inf, lambda _: verify(), repeatable=True, outlives_erasure=True))
    if result and _is_overtaken(result, visit):
        progress, result = JobProgress(state="unasked"), None
    return VerificationDetail(
        ledger=Standing.if_open(visit),
        progress=progress,
        failure=_failure(visit),
        verification=result,
        checkpoint=None if isinstance(visit.opened, LedgerError) else str(visit.opened.checkpoint),
        unopened=visit.problem(visit.opened) if isinstance(visit.opened, LedgerError) else None,
    )


def _is_overtaken(result: Verification, visit: Visit) -> bool:
    """Tell whether another process has since verified the ledger, with the opposite outcome."""
    if visit.failure:
        return result.ok
    return bool(result.faults)


def _failure(visit: Visit) -> FailedVerification | None:
    failure = visit.failure
    if failure is None:
        return None
    listed = failure.faults[:LISTED_FAULTS]
    return FailedVerification(
        at=failure.at,
        faults=[FaultDetail.of(fault, visit.log_if_open, in_bundle=visit.is_bundle) for fault in listed],
        more=len(failure.faults) - len(listed),
        saved=failure.saved,
    )


def event_detail(visit: Visiting, seq: SeqInPath) -> EventDetail:
    """One event, with its proof."""
    for _, name, run, item, body in visit.log.scan(seq, seq + 1):
        return EventDetail(
            ledger=Standing.of(visit),
            seq=seq,
            type=name,
            run=run,
            item=item,
            cited_only=run is not None and not visit.log.scope.has_run(run),
            body=body.decode(),
            hash=leaf_hash(body).hex(),
            proof=str(visit.log.proof(seq)),
        )
    raise NotFoundError(f"there is no event {seq} here")
