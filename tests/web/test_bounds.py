"""A run's catalog is read once. After that no page reads a whole run. Work is counted in rows, and never in time."""

import threading
from contextlib import suppress

from ledger.store.database import Database
from ledger.web.finding.catalogs import THREAD_NAME
from tests.quality.making import anchors
from tests.support.databases import is_postgres, stop_autovacuum
from tests.support.samples import item, rubric, score
from tests.web.viewing import viewing

ITEMS = 2000
_TUPLES = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
_STEPS_A_ROW = 20
"""About how many instructions of its virtual machine SQLite takes for one."""


class CutOffError(Exception):
    pass


def cut_off(progress):
    if progress.done > ITEMS // 2:
        raise CutOffError


def count_queries(monkeypatch):
    """For each query of a request: the rows that it gave, and about how many the database went through to find them."""
    counts, rows = [], Database.rows

    def counting(database, query, parameters=None):
        if threading.current_thread().name == THREAD_NAME:
            return rows(database, query, parameters)
        driver, visited = database.connection.connection.driver_connection, []
        if database.is_sqlite:
            driver.set_progress_handler(lambda: visited.append(10), 10 * _STEPS_A_ROW)
            found = rows(database, query, parameters)
        else:
            with driver.transaction():  # Between transactions, the counters may be reset.
                before = driver.execute(_TUPLES).fetchone()[0] or 0
                found = rows(database, query, parameters)
                visited.append((driver.execute(_TUPLES).fetchone()[0] or 0) - before)
        counts.append((len(found), sum(visited)))
        return found

    monkeypatch.setattr(Database, "rows", counting)
    return counts


def test_no_page_reads_a_whole_run(location, ledger, monkeypatch):
    # The limit is scaled down with the ledger.
    monkeypatch.setattr("ledger.web.jobs.SMALL", 1000)
    if is_postgres(location):
        ledger.init()
        stop_autovacuum(location)
    items = [item(n, model=f"model-{n % 3}") for n in range(ITEMS)]
    first = score(ledger, [n % 100 for n in range(ITEMS)], items, name="first").seq
    events = ledger.checkpoint().size
    second = ledger.rescore("first", rubric(version="2", pass_threshold=50)).seq
    ledger.override("first", f"item-{ITEMS - 1}", score=1, reason="Wrong.")
    calibration = ledger.calibrate("first", anchors=anchors(range(10))).seq
    still_open = ledger.checkpoint().size
    with suppress(CutOffError):
        score(ledger, [50] * ITEMS, items, on_progress=cut_off)

    middles = {run.seq: ledger.explain(run.run, f"item-{ITEMS // 2}").seq for run in ledger.runs()}
    filters = ["", "model=model-1", "verdict=passed", "min=100", "capped=true", "status=unscored", "status=pending"]
    filters += ["review=overridden", "review=contested", f"id=item-{ITEMS - 1}", f"after={still_open + ITEMS - 9}"]
    filters += ["sort=-score", "q=QUESTION+19", "dropped=true"]
    paths = ["/runs", "/calibrations", f"/calibrations/{calibration}", "/health", "/verification", f"/events/{events}"]
    for run in (first, second, still_open):
        paths += [f"/runs/{run}", f"/scores/{middles[run]}", f"/diff?before={first}&after={run}"]
        paths += [f"/runs/{run}/scores?limit=2&{each}" for each in filters if run != first or "review" in each]
        paths += [f"/runs/{run}/stats", f"/scores/{middles[run]}/answers", f"/diff?after={run}"]
    counts = count_queries(monkeypatch)
    with viewing(ledger) as client:
        assert client.get(f"/api/runs/{still_open}").json()["run"]["closed"] is False
        for run in (first, second, still_open):
            assert client.get(f"/runs/{run}/scores?q=a&dropped=true").status_code == 200
        ledger.contest("first", "item-5", reason="The log grows.")
        for path in paths:
            counts.clear()
            assert client.get(path).status_code == 200, path
            assert 0 < sum(given for given, _ in counts) < events / 4, path
            assert max(visited - 3 * given for given, visited in counts) < ITEMS / 2, path
    # The count does see a new viewer's first list, which reads the whole run.
    counts.clear()
    viewing(ledger).get(f"/runs/{first}/scores?limit=10")
    assert sum(given for given, _ in counts) > 2 * ITEMS
