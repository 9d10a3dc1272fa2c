"""A fault as the viewer shows it: with the run and the item that it lies in, and with what to do."""

from contextlib import suppress
from typing import Self

from pydantic import Field

from ledger.core.report import FaultRecord
from ledger.errors import CheckName, LedgerError
from ledger.reading.proved import ProvedLog
from ledger.result import Result

_RESTORE = "Keep a copy as evidence, restore the ledger from a backup that verifies, and ask who could write to it."
_ASK_THE_WRITER = "Keep a copy as evidence, and ask the holder of the ledger's key how this came to be signed."
_ADVICE: dict[CheckName, str] = {
    "chain": f"An event was changed, added or removed. {_RESTORE}",
    "signature": f"Confirm the verifier key with the ledger's owner. If it is right: {_RESTORE.lower()}",
    "history": (
        "The ledger is older than a checkpoint of it, or differs from one. Ask its owner whether it was restored. "
        "Put the newest copy back; if that is lost, `ledger fork` records the loss."
    ),
    "sequence": f"The events are not in an order that scoreledger writes. {_ASK_THE_WRITER}",
    "attachments": f"A text was changed, or removed with no erasure on record. {_RESTORE}",
    "recompute": f"A recorded result does not follow from what it rests on. {_ASK_THE_WRITER}",
    "authority": "Ask the roster's admin who made this decision or changed the roster, and confirm the admin's key.",
    "projections": (
        "A table for looking things up differs from the signed events. Run `ledger rebuild`, which makes those tables "
        "again, and ask who could write to the database."
    ),
}
_BUNDLE_ADVICE = "A bundle cannot be repaired. Keep it as evidence, and ask its sender to verify and export again."


class Place(Result):
    """A run or an item."""

    seq: int
    name: str | None = Field(None, description="Null if the damage keeps it from being proved.")


class FaultDetail(FaultRecord):
    run: Place | None = Field(None, description="By the stored row, which a fault in `chain` may have changed.")
    item: Place | None = None
    advice: str = Field(description="What to do. Commands are between backticks.")

    @classmethod
    def of(cls, fault: FaultRecord, log: ProvedLog | None, *, in_bundle: bool = False) -> Self:
        """Find where a fault lies. `log` is None if the ledger cannot be opened."""
        run, item = None, None
        if log and fault.seq is not None:
            with suppress(LedgerError):
                run, item = _places(log, fault.seq)
        advice = _BUNDLE_ADVICE if in_bundle else _ADVICE[fault.check]
        return cls(**vars(fault), run=run, item=item, advice=advice)


def _places(log: ProvedLog, seq: int) -> tuple[Place | None, Place | None]:
    """Return the run and the item of an event. The row is not proved, since it may be the very fault."""
    row = next(iter(log.store.rows(seq, min(seq + 1, log.size))), None)
    if row is None or not isinstance(row.run, int) or not log.scope.has_run(row.run):
        return None, None
    run = Place(seq=row.run)
    with suppress(LedgerError):
        run = Place(seq=row.run, name=log.run(row.run).name)
    if not isinstance(row.item, int):
        return run, None
    item = Place(seq=row.item)
    with suppress(LedgerError):
        item = Place(seq=row.item, name=log.dossier(row.item).label)
    return run, item
