"""Filling a ledger with one-item runs, far quicker than scoring each would. The result verifies."""

import tempfile
from contextlib import chdir
from hashlib import sha256

from ledger import Ledger
from ledger.core.events.attachments import RunInput
from ledger.core.events.runs import RunClosed
from ledger.core.statistics import Statistics
from ledger.reading.runs import RunItems, run_named
from tests.support.samples import item, score

_RUNS_A_COMMIT = 20


def add_runs(ledger, numbers):
    """For each number N, add a run `trace-N` of `item(N)`. The ledger's first run, if any, must be of `score`'s rubric.

    The items are scored together in a scratch ledger, and each one's events are then copied into a run of its own.
    """
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        first, *others = numbers
        score(ledger, [80], [item(first)], name=f"trace-{first}")
        scratch = Ledger("scratch.db", home="home")
        score(scratch, [70 + number % 30 for number in others], [item(number) for number in others])
        with scratch.connector.log() as source, ledger.connector.writer() as writer:
            opened = run_named(writer.read(), f"trace-{first}").opened.data
            dossiers = iter(RunItems(source, run_named(source, None)))
            for start in range(0, len(others), _RUNS_A_COMMIT):
                with writer.commit() as commit:
                    for number in others[start : start + _RUNS_A_COMMIT]:
                        _copy(commit, opened.model_copy(update={"name": f"trace-{number}"}), source, next(dossiers))


def _copy(commit, opened, source, dossier):
    digest, run = sha256(opened.name.encode()).hexdigest(), commit.next_seq
    commit.append(opened, RunInput(input=digest, items=digest), run=run)
    submitted, *later = dossier.trail.events
    seq = commit.append(submitted.data, dossier.text, run=run, item=commit.next_seq).seq
    moved = {}
    for event in later:
        references = {name: moved[at] for name, at in event.data if name in ("request", "reply") and at in moved}
        attached = source.attachment(event) if event.attachment else None
        moved[event.seq] = commit.append(event.data.model_copy(update=references), attached, run=run, item=seq).seq
    statistics = Statistics()
    statistics.add(dossier.trail, dossier.reviewed)
    commit.append(RunClosed(totals=statistics.totals), statistics.encode(), run=run)
