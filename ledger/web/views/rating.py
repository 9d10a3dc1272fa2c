"""Rating a recorded random sample blind. These are the only pages that a rater can reach.

So nothing here may hold a judge's score, reason or reply, another person's rating, or an item's id, model or metadata.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, Query, Request
from pydantic import Field

from ledger.core.dossier import Dossier
from ledger.core.events.base import Event
from ledger.core.events.codec import event_hash
from ledger.core.events.quality import SampleDrawn
from ledger.core.sample import draw, ratings_of
from ledger.core.trail import Trail
from ledger.errors import DamagedError, StorageError
from ledger.quality.calibration import rating_queues
from ledger.quality.rating import references_to_rate, rubric_lines
from ledger.reading.conversation import ConversationPart, conversation_parts
from ledger.reading.proved import ProvedLog
from ledger.result import Number, Result, number_or_none
from ledger.web.problems import NotFoundError
from ledger.web.views.base import Parameters, SeqInPath, Standing, View, Visiting, event_at

_LISTED = 20


class Queue(NamedTuple):
    sample: Event[SampleDrawn]
    items: list[int]
    """In the order in which they were drawn."""

    def item(self, number: int) -> int:
        """Return an item's seq. Pages number a queue's items from 1."""
        if not 1 <= number <= len(self.items):
            raise NotFoundError(f"this queue has {len(self.items):,} items")
        return self.items[number - 1]


class Queues:
    """Drawing a sample again reads its whole run, so each queue's items are remembered."""

    def __init__(self) -> None:
        self._items: dict[str, list[int]] = {}

    def get(self, log: ProvedLog, seq: int) -> Queue:
        sample = event_at(log, seq, SampleDrawn, "queue")
        if sample.data.queue is None:
            raise NotFoundError(f"there is no queue {seq} here")
        key = event_hash(sample)
        if key not in self._items:
            self._items[key] = [each.trail.seq for each in draw(log, sample.run or 0, sample.data, seq)]
        return Queue(sample, self._items[key])


class _Rater(NamedTuple):
    name: str | None
    """None for anyone who is not a rater."""
    queues: Queues


def hide_faults_from_raters(request: Request) -> Iterator[None]:
    """Keep a fault's details from a rater, since they name the item and may quote its score."""
    try:
        yield
    except DamagedError:
        person = request.scope["person"]
        if person and person.is_rater:
            raise StorageError("the ledger fails a check. Ask whoever runs the viewer to verify it") from None
        raise


def _rater(request: Request, _: Annotated[None, Depends(hide_faults_from_raters)]) -> _Rater:
    person = request.scope["person"]
    return _Rater(person.entry.name if person and person.is_rater else None, request.app.state.queues)


Rater = Annotated[_Rater, Depends(_rater)]
"""It comes first among a view's parameters, so that it also sees what the others raise."""


class QueueProgress(Result):
    seq: int = Field(description="Its `sample.drawn` event.")
    run: str
    kind: Literal["numbers", "verdicts"] | None
    items: int = Field(description="Not counting erased ones.")
    rated: int = Field(description="For a rater, how many they have rated. Otherwise, how many anyone has.")

    @classmethod
    def of(cls, log: ProvedLog, queue: Queue, trails: dict[int, Trail], rater: str | None) -> "QueueProgress":
        sample = queue.sample
        ratings = [ratings_of(trail, sample, log.size) for trail in trails.values() if not trail.erased]
        rated = sum(rater in each if rater else bool(each) for each in ratings)
        name = log.run(sample.run or 0).name
        return cls(seq=sample.seq, run=name, kind=sample.data.queue, items=len(ratings), rated=rated)


class QueueList(View):
    queues: list[QueueProgress] = Field(description=f"The latest {_LISTED}, newest first.")


class ItemToRate(Result):
    number: int = Field(description="Its place in the queue, from 1.")
    texts: dict[str, str] = Field(description="The prompt, the response and any reference, by field.")
    conversation: list[ConversationPart]
    rubric: list[str]
    own_rating: Number | None

    @classmethod
    def of(cls, dossier: Dossier, number: int, own_rating: Fraction | None) -> "ItemToRate":
        item, rubric, conversation = dossier.item, dossier.rubric.text, conversation_parts(dossier)
        if item is None or rubric is None:
            raise NotFoundError("this item has been erased")
        texts = {} if conversation else {"prompt": item.prompt, "response": item.response}
        return cls(
            number=number,
            texts={field: text for field, text in texts.items() if text} | references_to_rate(item, rubric),
            conversation=conversation,
            rubric=list(rubric_lines(rubric)),
            own_rating=number_or_none(own_rating),
        )


class QueueDetail(View):
    queue: QueueProgress
    item: ItemToRate | None = Field(description="Null once all are rated.")
    previous: int | None = Field(description="The number of the item before it.")


class Position(Parameters):
    number: int | None = Field(None, ge=1, description="The default is the first item that the rater has not rated.")


def queue_list(rater: Rater, visit: Visiting) -> QueueList:
    """The samples that are rated in the viewer."""
    log, listed = visit.log, []
    for sample in reversed(rating_queues(log)[-_LISTED:]):
        queue = rater.queues.get(log, sample.seq)
        listed.append(QueueProgress.of(log, queue, log.trails(queue.items), rater.name))
    return QueueList(ledger=Standing.of(visit), queues=listed)


def queue_detail(
    rater: Rater, visit: Visiting, sample: SeqInPath, position: Annotated[Position, Query()]
) -> QueueDetail:
    """One item to rate, as the judge was shown it."""
    log = visit.log
    queue = rater.queues.get(log, sample)
    trails = log.trails(queue.items)
    own = {
        number: ratings_of(trails[item], queue.sample, log.size).get(rater.name or "")
        for number, item in enumerate(queue.items, start=1)
        if not trails[item].erased
    }
    number = position.number or next((number for number, rating in own.items() if rating is None), None)
    shown = None
    if number is not None:
        shown = ItemToRate.of(log.dossier(queue.item(number)), number, own.get(number))
    return QueueDetail(
        ledger=Standing.of(visit),
        queue=QueueProgress.of(log, queue, trails, rater.name),
        item=shown,
        previous=max((each for each in own if number is None or each < number), default=None),
    )
