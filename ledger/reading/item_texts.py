"""Reading the texts of many items, without their replies and outcomes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, cast

from ledger.core.dossier import PAGE
from ledger.core.events.attachments import ItemText
from ledger.core.events.base import Event
from ledger.core.events.codec import ProvedRow, decode
from ledger.core.events.items import ItemSubmitted, origin_of
from ledger.reading.proved import ProvedLog


class SubmittedText(NamedTuple):
    event: Event[ItemSubmitted]
    text: ItemText
    """Its own, or that of the item which it cites."""


def item_texts(log: ProvedLog, rows: Iterable[ProvedRow]) -> Iterator[SubmittedText]:
    """Yield each item that these rows submit, with its text, unless that is erased."""
    submissions = (row for row in rows if row.type == ItemSubmitted.type)
    while page := [cast("Event[ItemSubmitted]", decode(row)) for row in islice(submissions, PAGE)]:
        holders = holders_of_the_text(log, page)
        stored = log.store.attachments([holder.seq for holder in holders])
        for event, holder in zip(page, holders, strict=True):
            text = log.content(holder, ItemText, stored) if holder.seq in stored else None
            if text:
                yield SubmittedText(event, text)


def holders_of_the_text(log: ProvedLog, page: Sequence[Event[ItemSubmitted]]) -> list[Event[ItemSubmitted]]:
    """Return the submission to which each item's text is attached: its own, or that of the item which it cites."""
    origins = [origin_of(event) for event in page]
    submissions = {event.seq: event for event in page}
    for row in log.store.rows_of_items(set(origins) - submissions.keys(), log.size):
        if row.type == ItemSubmitted.type:
            submissions[row.seq] = cast("Event[ItemSubmitted]", log.load(row))
    return [submissions.get(seq) or log.event(seq, ItemSubmitted) for seq in origins]


def fields_read(log: ProvedLog, item: ItemSubmitted) -> frozenset[str]:
    """Return the names of the fields that an item's rubric reads, or none if the rubric is erased."""
    rubric = log.rubric(item.rubric).text
    return rubric.fields_read if rubric else frozenset()


def metadata_names(log: ProvedLog, rows: Iterable[ProvedRow]) -> Iterator[str]:
    """Yield the names in the `metadata` of each record of the items that these rows submit."""
    for event, text in item_texts(log, rows):
        yield from (name for name in text.metadata if name not in fields_read(log, event.data))
