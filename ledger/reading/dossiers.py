"""Gathering each item's dossier, a page of items at a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from ledger.errors import DamagedError
from ledger.events.attachments import ItemText, ReplyText
from ledger.events.dossier import Dossier, Judging
from ledger.events.order import check_citation, check_judging
from ledger.events.trail import Trail
from ledger.reading.reader import Reader

PAGE = 128


class Page:
    """Some items' events, with the items that they cite and the attachments of both."""

    def __init__(self, reader: Reader, trails: Mapping[int, Trail]) -> None:
        self._reader = reader
        cited = {seq for trail in trails.values() for seq in cited_items(trail)} - trails.keys()
        self.trails = {**reader.trails(cited), **trails}
        self.attachments = reader.source.attachments(
            [event.seq for trail in self.trails.values() for event in trail.events if event.attachment]
        )

    def outline(self, trail: Trail) -> Dossier:
        """The dossier without any text."""
        reader, judged = self._reader, self.trails[trail.judged]
        judging = Judging(judged, reader.run(judged.run), reader.rubric(judged.submitted.data.rubric), {})
        rubric = reader.rubric(trail.submitted.data.rubric)
        return Dossier(trail, reader.run(trail.run), rubric, self.trails[trail.origin], judging)

    def check_order(self, dossier: Dossier) -> None:
        cites, is_whole = dossier.trail.submitted.data.cites, self._reader.source.only_run is None
        check_citation(dossier, self.trails[cites.item] if cites else None, whole=is_whole)
        check_judging(dossier)

    def with_text(self, dossier: Dossier) -> Dossier:
        if dossier.trail.erased:
            return dossier
        if dossier.rubric.text is None and dossier.rubric.seq in self._reader.erased_attachments:
            problem = f"the rubric is erased, but item {dossier.trail.seq} is not"
            raise DamagedError("attachments", dossier.rubric.seq, problem)
        judging, replies = dossier.judging, {}
        for call in judging.trail.calls:
            if call.response and (reply := self._reader.content(call.response, ReplyText, self.attachments)):
                replies[call.response.seq] = reply
        judging = Judging(judging.trail, judging.run, judging.rubric, replies)
        text = self._reader.content(dossier.origin.submitted, ItemText, self.attachments)
        item = text.item(dossier.trail.submitted.data) if text else None
        return Dossier(dossier.trail, dossier.run, dossier.rubric, dossier.origin, judging, text, item)


def cited_items(trail: Trail) -> tuple[int, ...]:
    cites = trail.submitted.data.cites
    return (cites.item, cites.origin, trail.judged) if cites else ()


def dossiers(reader: Reader, items: Iterable[int]) -> Iterator[Dossier]:
    """In the order given. Raises DamagedError if an item's events are out of order or its text is not as committed."""
    remaining = iter(items)
    while seqs := list(islice(remaining, PAGE)):
        page = Page(reader, reader.trails(seqs))
        for seq in seqs:
            dossier = page.outline(page.trails[seq])
            page.check_order(dossier)
            yield page.with_text(dossier)


def dossier_of(reader: Reader, item: int) -> Dossier:
    return next(dossiers(reader, [item]))
