"""Random samples of a run that anyone can draw again, and the rule of the check `recompute` for a recorded one."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from hashlib import sha256
from itertools import islice

from ledger.core.dossier import Dossier
from ledger.core.events.base import Event
from ledger.core.events.items import ItemSubmitted
from ledger.core.events.quality import ItemRated, SampleDrawn
from ledger.core.observations import LogSoFar
from ledger.core.reader import Reader
from ledger.core.trail import Trail
from ledger.errors import DamagedError

_ROWS_AT_ONCE = 1 << 11


def shuffled(items: Iterable[int], seed: str) -> list[int]:
    """Order items by SHA-256 of the seed, a colon and the seq. `printf 'SEED:17' | sha256sum` gives item 17's rank."""
    prefix = f"{seed}:".encode(errors="surrogateescape")
    return sorted(items, key=lambda seq: sha256(b"%b%d" % (prefix, seq)).digest())


def can_be_rated(dossier: Dossier, at: int) -> bool:
    """Tell whether the item has a score, and still had its text when event `at` was written."""
    erasure = dossier.trail.erasure
    return dossier.trail.score is not None and (erasure is None or erasure.seq > at)


def draw(reader: Reader, run: int, sample: SampleDrawn, at: int) -> Iterator[Dossier]:
    """Yield a closed run's sample as of event `at`: the first items, in the seed's order, that can be rated."""
    dossiers = reader.dossiers(shuffled(_items_of(reader, run, at), sample.seed))
    return islice((dossier for dossier in dossiers if can_be_rated(dossier, at)), sample.size)


def _items_of(reader: Reader, run: int, at: int) -> Iterator[int]:
    closed = reader.closing(reader.run(run))
    if closed is None or closed.seq > at:
        raise DamagedError("sequence", at, "it samples a run that is not closed")
    for start in range(run, closed.seq, _ROWS_AT_ONCE):
        for row in reader.store.rows(start, min(start + _ROWS_AT_ONCE, closed.seq)):
            if row.run == run and row.type == ItemSubmitted.type:
                yield row.seq


def items_to_rate(reader: Reader, sample: Event[SampleDrawn], at: int) -> set[int]:
    """Return the items of a recorded sample, without those that were erased before event `at`."""
    drawn = draw(reader, sample.run or 0, sample.data, sample.seq)
    return {dossier.trail.seq for dossier in drawn if can_be_rated(dossier, at)}


def ratings_of(trail: Trail, sample: Event[SampleDrawn], at: int) -> dict[str, Fraction]:
    """Return each rater's latest rating of an item in a queue before event `at`, in the order of their first ones."""
    ratings = {}
    for event in trail.ratings:
        if event.seq < at and event.seq not in trail.unauthorised and fits_the_queue(event.data, sample):
            ratings[event.actor] = event.data.rating
    return ratings


def fits_the_queue(rated: ItemRated, sample: Event[SampleDrawn]) -> bool:
    if sample.data.queue == "verdicts":
        return rated.sample == sample.seq and rated.rating in (0, 1)
    return rated.sample == sample.seq and sample.data.queue == "numbers" and 1000 % rated.rating.denominator == 0


def sample_can_be_drawn_again(log: LogSoFar, event: Event[SampleDrawn]) -> None:
    if len(items_to_rate(log.reader, event, event.seq)) != event.data.size:
        raise DamagedError("recompute", event.seq, "the run has fewer items to rate than this sample's size")
