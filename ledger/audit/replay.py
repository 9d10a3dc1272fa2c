"""Computing one run again from its events."""

from functools import partial

from pydantic import Field

from ledger.audit.executors import Spread
from ledger.audit.observations import Observations
from ledger.audit.recompute import run_result_faults
from ledger.audit.report import FaultRecord, fault_records
from ledger.audit.sequence import run_order_faults
from ledger.audit.shards import Target, check_items, item_shards
from ledger.errors import DamagedError, UnverifiableError
from ledger.events.dossier import Run
from ledger.reading.proved import ProvedLog
from ledger.reading.result import Result
from ledger.reading.runs import RunItems, closing

_EVENTS_AN_ITEM = 7


class Replay(Result):
    run: str
    replayed: int = Field(description="Outcomes that were computed again.")
    mismatches: int = Field(description="Outcomes, and run totals, that came out otherwise than recorded.")
    tally_only: int = Field(description="Scores of erased items, computed from the recorded findings.")
    faults: list[FaultRecord]
    trusted: bool = Field(description="Whether a key that the verifier trusts signs the ledger.")


def replay(log: ProvedLog, run: Run, spread: Spread) -> Replay:
    """Raises DamagedError if the events or their texts are not what was signed: then nothing can be replayed."""
    seqs, seen = RunItems(log, run).seqs, Observations()
    with spread.executor(log.source, _EVENTS_AN_ITEM * len(seqs)) as (map_, place):
        for part in map_(partial(check_items, Target.of(log, place), False), item_shards(seqs)):
            seen.merge(part)
    mismatches, closed = seen.counts["mismatches"], closing(log, run)
    if not log.source.excerpt or log.source.excerpt.run == run.seq:
        seen.report(*run_order_faults(run, seen.runs[run.seq], closed))
        if closed and not mismatches:
            seen.report(*(totals := list(run_result_faults(log, run, seen.runs[run.seq], closed))))
            mismatches += len(totals)
    for fault in (faults := fault_records(seen)):
        if fault.check != "recompute" or seen.counts["unreadable"]:
            raise DamagedError(fault.check, fault.seq, fault.message)
    if seen.unverifiable and not faults:
        raise UnverifiableError(min(seen.unverifiable))
    totals_seen = seen.runs[run.seq].statistics.totals
    return Replay(
        run=run.name,
        replayed=totals_seen.scored + totals_seen.unscored + totals_seen.generation_failed,
        mismatches=mismatches,
        tally_only=seen.counts["tally_only"],
        faults=faults,
        trusted=log.trusted,
    )
