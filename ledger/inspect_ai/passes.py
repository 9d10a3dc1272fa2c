"""Passes over a finished log, as `inspect score` makes them. Each is one run.

Inspect calls no hook in a pass. Its run is closed when our metric is computed or, where the user chose other metrics,
when the program ends. The run of a pass that broke off stays open, since it may lack samples.
"""

import atexit
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property

from inspect_ai.scorer import Score

from ledger.inspect_ai.settings import ScorerSettings
from ledger.runs.stream import Stream


class Pass:
    def __init__(self, settings: ScorerSettings) -> None:
        self._settings = settings
        self.scoring = 0
        """How many samples are in the scorer now."""
        self.broke_off = False

    @cached_property
    def run(self) -> Stream[Score]:
        return self._settings.open_run()

    def end(self) -> None:
        del _PASSES[self._settings]
        if "run" in vars(self):
            (self.run.leave_open if self.broke_off else self.run.finish)()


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
    """Those of these runs. A metric is not shown unscored samples, so where it names no run, any that is idle."""
    for current in list(_PASSES.values()):
        if not current.scoring and (not runs or current.run.name in runs):
            current.end()
