"""Which runs scored the same items, matched one by one, whatever their order, ids or rubrics.

Showing only the best of several runs would flatter, so a bundle names the others. Two items are the same if they are
one response to one prompt. An empty response matches nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ledger.core.dossier import Run
from ledger.reading.item_texts import item_texts
from ledger.reading.proved import ProvedLog


class SharedItems:
    """Which runs have which items in common. It knows of none until `match` is called."""

    def __init__(self) -> None:
        self._groups: defaultdict[int, list[tuple[tuple[int, ...], int]]] = defaultdict(list)
        """By run, each set of runs that it has items in common with, and how many items are in just those runs."""

    def match(self, log: ProvedLog, only_run: int | None) -> None:
        """Match the items of one run, or of every run, with all others. It reads each text that the ledger holds."""
        wanted = None if only_run is None else {text for _, text in _texts(log, only_run)}
        runs_of: dict[bytes, tuple[int, ...]] = {}
        tuples: dict[tuple[int, ...], tuple[int, ...]] = {}  # Most texts are in the same few runs, and share one tuple.
        for run, text in _texts(log, None):
            runs = runs_of.get(text, ())
            if run not in runs and (wanted is None or text in wanted):
                runs_of[text] = tuples.setdefault((*runs, run), (*runs, run))
        for runs, count in Counter(runs_of.values()).items():
            for run in runs:
                self._groups[run].append((runs, count))

    def with_run(self, run: Run) -> Counter[int]:
        """Return how many of a run's items each other run has. A panel's own members are not other runs."""
        shared = Counter[int]()
        for runs, count in self._groups[run.seq]:
            for other in runs:
                shared[other] += count
        for own in (run, *run.members):
            del shared[own.seq]
        return shared


def _texts(log: ProvedLog, only_run: int | None) -> Iterator[tuple[int, bytes]]:
    """Yield the run and a short fingerprint of each item that has a response which is not erased."""
    rows = (row for row in log.scan(only_run or 0) if only_run in (None, row.run))
    for event, text in item_texts(log, rows):
        if event.data.has_response:
            yield event.run or 0, text.fingerprint[:12]
