"""The checks of the events that belong to no item, and of each run as a whole."""

from collections.abc import Callable, Iterator
from heapq import merge
from operator import itemgetter
from typing import Any

from ledger.audit.attachments import check_ledger_attachment
from ledger.audit.calibration import check_calibration
from ledger.audit.exports import check_export
from ledger.audit.observations import Observations
from ledger.audit.recompute import run_result_faults
from ledger.audit.sequence import LedgerOrder, run_order_faults
from ledger.errors import Fault
from ledger.events.base import Event
from ledger.events.codec import TYPES
from ledger.events.governance import ErasureOpened
from ledger.reading.reader import Reader


def check_ledger_events(reader: Reader, seen: Observations, is_whole: Callable[[int], bool], start: int = 0) -> None:
    """`is_whole` says whether all of a run's items were seen. Events before `start` are only read, for their order."""
    order, reader.on_unknown = LedgerOrder(reader), seen.note
    with seen.noting("sequence", "attachments", "recompute"):
        for event in _events(reader, seen, order):
            with seen.noting():
                order.add(event)
            if event.seq >= start:
                for check in (check_ledger_attachment, check_export, check_calibration):
                    with seen.noting():
                        check(reader, event)
                if isinstance(event.data, ErasureOpened) and not reader.source.excerpt:
                    seen.report(*_erasure_faults(event, seen))

    only = reader.source.only_run
    for seq, opened in order.runs.items():
        closed = order.closings.get(seq)
        if only in (None, seq) and (seq >= start or seq in seen.runs):
            seen.counts.update(runs=1, repeated_runs=opened.data.repeats is not None)
            seen.counts["open_runs"] += closed is None and is_whole(seq)
        if is_whole(seq):
            with seen.noting("sequence", "recompute"):
                seen.report(*run_order_faults(reader.run(seq), seen.runs[seq], closed))
                if closed:
                    seen.report(*run_result_faults(reader, reader.run(seq), seen.runs[seq], closed))


def _erasure_faults(opened: Event[ErasureOpened], seen: Observations) -> Iterator[Fault]:
    """Without the count, a later erasure could hide under an earlier one's reason and exception."""
    announced, taken = opened.data.items, seen.erased[opened.seq]
    if not taken <= announced <= taken + seen.counts["unreadable"]:
        yield Fault("sequence", opened.seq, f"the erasure is of {announced} items, but {taken} are erased under it")


def _events(reader: Reader, seen: Observations, order: LedgerOrder) -> Iterator[Event[Any]]:
    rows = (reader.source.rows_of_type(name, 0, reader.size) for name, kind in TYPES.items() if kind.scope != "item")
    for row in merge(*rows, key=itemgetter(0)):
        event = None
        with seen.noting("sequence"):
            event = reader.load(row)
        if event:
            yield event
        else:
            order.unreadable.add(row[2])
