"""Passes over a finished log, as `inspect score` makes them. Each is one run.

Inspect calls no hook in a pass. Its run is closed when our metric is computed or, where the user chose other metrics,
when the program ends. The run of a pass that broke off stays open, since it may lack samples.
"""

import atexit
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from inspect_ai.scorer import Score

from ledger.inspect_ai.settings import ScorerSettings
from ledger.runs.stream import Stream


class Pass:
    def __init__(self, settings: ScorerSettings) -> None:
        self._settings = settings
        self._run: Stream[Score] | None = None
        self.scoring = 0
        """How many samples are in the scorer now."""
        self.broke_off = False

    @property
    def run_name(self) -> str | None:
        return self._run.name if self._run else None

    def run(self) -> Stream[Score]:
        """Return its run, which the first call opens."""
        if self._run is None:
            self._run = self._settings.open_run()
        return self._run

    def end(self) -> None:
        del _PASSES[self._settings]
        if self._run is None:
            return
        if self.broke_off:
            self._run.leave_open()
        else:
            self._run.finish()


_PASSES: dict[ScorerSettings, Pass] = {}


@contextmanager
def pass_of(settings: ScorerSettings) -> Iterator[Pass]:
    current = _PASSES.setdefault(settings, Pass(settings))
    current.scoring += 1
    try:
        yield current
    except BaseException:
        current.broke_off = True
        raise
    finally:
        current.scoring -= 1
        if current.broke_off and not current.scoring:
            current.end()


@atexit.register
def close_passes(runs: Collection[str] = ()) -> None:
    """End the idle passes of these runs, or all idle passes if none is named, as when no sample got a score."""
    for current in list(_PASSES.values()):
        if not current.scoring and (not runs or current.run_name in runs):
            current.end()
