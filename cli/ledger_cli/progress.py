"""A run's progress, on stderr: a bar in a terminal, and now and then a line in a log."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from ledger_cli import terminal

if TYPE_CHECKING:
    from rich.console import RenderableType

    from ledger.runs.session import OnProgress, Progress

_SECONDS_BETWEEN_LINES = 15
_BAR_WIDTH = 24


@contextmanager
def progress() -> Iterator[OnProgress]:
    """Show a run's progress until it ends, or until Ctrl-C or SIGTERM stops it."""
    with _sigterm_as_ctrl_c():
        if sys.stderr.isatty():
            with _live_bar() as on_progress:
                yield on_progress
        else:
            yield _Lines()


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Let the command report a run that SIGTERM stopped. The default action would end the process first."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def _live_bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.live import Live

    pace = _Pace()
    latest: Progress | None = None

    def update(now: Progress) -> None:
        nonlocal latest
        latest = now
        live.update(_bar(now, pace.describe(now)))

    with Live("reading", console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        yield update
    if latest and latest.trouble and latest.done == latest.total:  # The bar is gone, and no stop will explain it.
        terminal.note(latest.trouble, fg="yellow")


class _Pace:
    """The time left goes by this command's whole pace, since a judge's replies come in bursts, minutes apart."""

    def __init__(self) -> None:
        self._first: tuple[Progress, float] | None = None

    def describe(self, now: Progress) -> str:
        if now.stage == "stopping":
            return "stopping: waiting for the requests in flight. Ctrl-C drops them"
        if self._first is None or (self._first[0].stage, self._first[0].member) != (now.stage, now.member):
            self._first = now, time.monotonic()
        parts = [f"{now.stage} {now.done:,} of {now.total:,}"]
        if now.member:
            parts.insert(0, f"member {now.member}")
        done = now.done - self._first[0].done
        if done:
            seconds = (time.monotonic() - self._first[1]) / done * (now.total - now.done)
            parts.append(f"{timedelta(seconds=round(seconds))} left")
        if now.cost is not None:
            parts.append(f"cost {terminal.figure(float(now.cost), 4)}")
        return ", ".join(parts)


def _bar(now: Progress, description: str) -> RenderableType:
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    row = Table.grid(padding=(0, 1))
    row.add_row(ProgressBar(now.total, now.done, _BAR_WIDTH), Text(description))
    if not now.trouble:
        return row
    return Group(row, Text(terminal.visible(now.trouble), "yellow", no_wrap=True, overflow="ellipsis"))


class _Lines:
    """The first trouble of each kind, and a stop, are told at once."""

    def __init__(self) -> None:
        self._pace, self._printed = _Pace(), time.monotonic()
        self._told = {(False, "")}
        """Each pair of whether the run is stopping, and its kind of trouble. Plain progress is no news."""

    def __call__(self, now: Progress) -> None:
        kind_of_trouble, _, _ = (now.trouble or "").partition(":")
        description, news = self._pace.describe(now), (now.stage == "stopping", kind_of_trouble)
        if news not in self._told or time.monotonic() - self._printed >= _SECONDS_BETWEEN_LINES:
            self._told.add(news)
            self._printed = time.monotonic()
            terminal.note(f"{description} ({now.trouble})" if now.trouble else description)
