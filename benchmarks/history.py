"""What commands cost as a ledger's history grows. They are called in this process, so no start-up hides the growth."""

import operator
import statistics
import time
from contextlib import chdir, suppress
from functools import partial
from itertools import count

from benchmarks.measures import Row, compared
from ledger import Ledger
from ledger.errors import InputError
from tests.support.many_runs import add_runs
from tests.support.postgres import PostgresServer, Proxy
from tests.support.samples import item, reply, rubric, score

FLAT, LINEAR = 1.3, 12
"""At most so many times the cost, for ten times the history."""
MOST_QUERIES = 39
CALLS = 31
"""So many one-item runs cross a block of the tree, so the median and the most both mean something."""
EVENTS_AN_ITEM = 7
RUNS_AN_OVERRIDE = 20

_new_numbers = count(10**9)


def history(folder, scale):
    with chdir(folder):
        yield from _many_runs(folder, round(200 * scale))
        yield from _queries(folder)
        yield from _many_events(folder, round(3000 * scale))


def _new_ledger(folder, name):
    return Ledger(folder / f"{name}.db", home=folder / "home")


def _score_one(ledger):
    score(ledger, [80], [item(next(_new_numbers))])


def _growth(name, call, ledgers, target, turns=CALLS):
    """Return a row that compares the median CPU time of a call on two ledgers, which take turns."""
    seconds = [[], []]
    for _ in range(turns):
        for ledger, taken in zip(ledgers, seconds, strict=True):
            started = time.process_time()
            call(ledger)
            taken.append(time.process_time() - started)
    small, large = map(statistics.median, seconds)
    return compared(name, f"{small:.3g} s to {large:.3g} s", large / small, operator.le, target)


def _fill(ledger, runs):
    add_runs(ledger, range(runs))
    for number in range(0, runs, RUNS_AN_OVERRIDE):
        ledger.override(f"trace-{number}", f"item-{number}", score=50, reason="A made-up reason.")


def _many_runs(folder, few):
    sizes = (few, 10 * few, 100 * few)
    ledgers = [_new_ledger(folder, f"runs-{size}") for size in sizes]
    for ledger, size in zip(ledgers, sizes, strict=True):
        _fill(ledger, size)
    for ledger, size in zip(ledgers[1:], sizes[1:], strict=True):
        yield _growth(f"Score one item, {few:,} to {size:,} earlier runs", _score_one, (ledgers[0], ledger), FLAT)

    ledgers = [_new_ledger(folder, f"listed-{size}") for size in sizes[:2]]
    for ledger, size in zip(ledgers, sizes, strict=False):
        _fill(ledger, size)
    commands = {
        "runs": Ledger.runs,
        "health": Ledger.health,
        "export": lambda ledger: ledger.export(folder / f"bundle-{next(_new_numbers)}.zip"),
        "verify": lambda ledger: ledger.verify(workers=1),
    }
    for name, call in commands.items():
        yield _growth(f"`{name}`, {few:,} to {10 * few:,} runs", call, ledgers, LINEAR, turns=3)


def _queries(folder):
    def score_live(ledger):
        ledger.score([item(next(_new_numbers))], rubric(), made_up_judge)

    with PostgresServer() as server:
        for judge, call in (("recorded replies", _score_one), ("a live judge", score_live)):
            counts = [_query_counts(folder, server, runs, call) for runs in (12, 120)]
            figures = " to ".join(f"{statistics.median(each)} (at most {max(each)})" for each in counts)
            most = max(map(max, counts))
            name = f"Queries to PostgreSQL to score one item with {judge}, 12 to 120 earlier runs"
            yield Row(name, figures, f"{most} queries", f"at most {MOST_QUERIES}", most <= MOST_QUERIES)


def made_up_judge(request):
    return reply(80)


def _query_counts(folder, server, runs, call):
    with Proxy(server, server.new_database()) as proxy:
        ledger, counts = Ledger(proxy.url, home=folder / "home"), []
        _fill(ledger, runs)
        call(ledger)  # A process's first call reads the overridden items.
        for _ in range(CALLS):
            proxy.queries.clear()
            call(ledger)
            counts.append(len(proxy.queries))
        return counts


def _many_events(folder, few):
    """Each ledger has two old runs of 10 items, a large run, and another that brings it to ten events for each item."""
    ledgers = [_new_ledger(folder, f"events-{items}") for items in (few, 10 * few)]
    for ledger, items in zip(ledgers, (few, 10 * few), strict=True):
        score(ledger, [80] * 10, name="baseline")
        score(ledger, [81] * 10, name="old")
        score(ledger, [80] * items, name="large")
        score(ledger, [80] * (10 * items // EVENTS_AN_ITEM - items), name="rest")
    events = f"{10 * few:,} to {100 * few:,} events"
    gate = partial(Ledger.gate, run="old", baseline="baseline", max_drop=1)
    yield _growth(f"`gate --baseline` on an old 10-item run, {events}", gate, ledgers, FLAT)
    yield _growth(f"`scores` on an old 10-item run, {events}", lambda ledger: list(ledger.scores("old")), ledgers, FLAT)
    yield _growth(f"`explain` with a mistyped id, {few:,} to {10 * few:,} items", _explain_a_typo, ledgers, FLAT)


def _explain_a_typo(ledger):
    with suppress(InputError):
        ledger.explain("large", "itme-7")
        raise SystemExit("a mistyped id was found")
