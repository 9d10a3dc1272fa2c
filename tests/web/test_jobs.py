"""Whole reads: only when asked for, once, with their reach, and gone after an erasure."""

import gc
import threading
import time
import weakref

import pytest

from ledger import DamagedError, StorageError
from ledger.api.connector import Connector
from ledger.web import jobs
from ledger.web.views import comparing
from tests.support.databases import drop_guards, sql
from tests.support.samples import item, score
from tests.web.viewing import finished, open_run, text_of, viewing


@pytest.fixture
def path(ledger, monkeypatch):
    """Of the diff of two runs, which count as large."""
    monkeypatch.setattr(jobs, "SMALL", 5)
    items = [item(0, id="secret-name", subject="ann"), item(1), item(2)]
    before, after = (score(ledger, scores, items).seq for scores in ([80, 90, 50], [75, 60, 20]))
    return f"/diff?before={before}&after={after}"


@pytest.fixture
def diffs(monkeypatch):
    """Each diff that is made. One does not return while `go` is clear."""

    class Made(list):
        go = threading.Event()

    def counted(*arguments, diff=comparing.diff):
        made.append(result := diff(*arguments))
        made.go.wait()
        return result

    made = Made()
    made.go.set()
    monkeypatch.setattr(comparing, "diff", counted)
    yield made
    made.go.set()


def test_a_large_diff_is_made_once_when_asked_and_paged_with_flips_first(ledger, path, diffs):
    with viewing(ledger) as client:
        assert "Read both runs" in text_of(client.get(path))
        assert client.get(f"/api{path}").json()["progress"]["state"] == "unasked"
        diffs.go.clear()
        for _ in range(2):
            assert 'http-equiv="refresh"' in client.post(path).text
        diffs.go.set()
        size = ledger.checkpoint().size
        assert [each["item"] for each in finished(client, path)["diff"]["items"]] == ["item-1", "item-2", "secret-name"]
        score(ledger, [5])
        page = finished(client, f"{path}&start=1&limit=1")
        assert ([each["item"] for each in page["diff"]["items"]], page["differing"]) == (["item-2"], 3)
        assert (page["progress"]["size"], page["progress"]["stale"]) == (size, False)
        assert "No later event has changed it" in text_of(client.get(path))
    assert len(diffs) == 1


def test_a_kept_diff_is_out_of_date_once_an_override_is_made_or_dropped(ledger, path):
    with viewing(ledger) as client:
        assert finished(client, path)["diff"]["overrides_left_behind"] == []
        ledger.override("run-1", "item-1", score=99, reason="Better than that.")
        assert "Out of date" in client.get(path).text
        assert finished(client, path)["diff"]["overrides_left_behind"] == ["item-1"]
        ledger.drop_overrides("run-2", reason="It does not apply.")
        assert "Out of date" in client.get(path).text
        assert finished(client, path)["diff"]["overrides_left_behind"] == []


def test_a_verification_and_an_open_runs_count_say_when_they_are_out_of_date(ledger, path):
    open_run(ledger)
    run, size = f"/runs/{ledger.summary().seq}", ledger.checkpoint().size
    with viewing(ledger) as client:
        assert "It announced 3 items" in text_of(client.get("/runs"))
        assert finished(client, run)["totals"]["summary"]["pending"] == 1
        assert finished(client, "/verification")["verification"]["size"] == size
        assert "Mean 80 over 2 of 3 items" in text_of(client.get("/runs"))
        assert "Out of date" not in client.get(run).text
        score(ledger, [5])
        assert "out of date" in client.get("/runs").text
        for each in (run, "/verification"):
            assert f"reaches the first {size} events. There are now {ledger.checkpoint().size}" in text_of(
                client.get(each)
            )
            assert not finished(client, each)["progress"]["stale"]


def test_a_closed_run_is_counted_only_when_asked_once_its_overrides_are_too_many(ledger, path):
    run = f"/runs/{ledger.summary().seq}"
    with viewing(ledger) as client:
        assert client.get(f"/api{run}").json()["totals"]["summary"]["overridden"] == 0
        ledger.override("run-2", "item-1", score=99, reason="Better than that.")
        assert "so many overrides" in text_of(client.get(run))
        listed = client.get(f"/api{run}/scores?min=90").json()
        assert (len(listed["records"]), listed["matching"]) == (1, 1)
        assert finished(client, run)["totals"]["summary"]["overridden"] == 1


@pytest.mark.parametrize("when", ["after", "during"])
def test_no_kept_text_is_shown_after_an_erasure(ledger, path, diffs, when):
    with viewing(ledger) as client:
        if when == "after":
            assert "secret-name" in str(finished(client, path))
        else:
            diffs.go.clear()
            client.post(path)
            while not diffs:
                time.sleep(0.01)
        ledger.erase(subject="ann", reason="Asked for.", yes=True)
        diffs.go.set()
        while (result := client.get(f"/api{path}").json())["progress"]["state"] == "running":
            time.sleep(0.01)
        assert (result["progress"]["state"], result["diff"]) == ("unasked", None)
        assert "secret-name" not in str(finished(client, path))


def test_an_erasure_takes_kept_text_out_of_a_viewer_that_nobody_visits(ledger, path, monkeypatch):
    monkeypatch.setattr(jobs, "SWEEP_SECONDS", 0.02)
    with viewing(ledger) as client:
        finished(client, path)
        kept = client.app._app.state.jobs._jobs
        assert "secret-name" in repr(kept)
        ledger.erase(subject="ann", reason="Asked for.", yes=True)
        for _ in range(1000):
            time.sleep(0.02 * bool(kept))
        assert not kept


def test_no_thread_keeps_a_result_that_an_erasure_has_dropped(ledger, path, diffs, monkeypatch):
    monkeypatch.setattr(jobs, "SWEEP_SECONDS", 0.3)
    with viewing(ledger) as client:
        finished(client, path)
        result = weakref.ref(diffs.pop())
        time.sleep(0.4)  # Long enough for a sweep. If none comes, the test only checks less.
        ledger.erase(subject="ann", reason="Asked for.", yes=True)
        client.get("/calibrations")
        deadline = time.monotonic() + 60
        while result() is not None:
            assert time.monotonic() < deadline
            gc.collect()
            time.sleep(0.02)


def test_a_fork_drops_a_kept_diff_but_not_the_verification(ledger, path):
    with viewing(ledger) as client:
        assert finished(client, path)["diff"]
        assert finished(client, "/verification")["verification"]["ok"]
        ledger.fork(reason="Restored.")
        assert client.get(f"/api{path}").json()["progress"]["state"] == "unasked"
        assert client.get("/api/verification").json()["progress"]["stale"]


def fail_a_verification(ledger, client):
    sql(ledger.location, "UPDATE scores SET final = 1")
    assert finished(client, "/verification")["verification"]["faults"]


def warns(client):
    return client.get("/api/runs").json()["ledger"]["verification_failed"]


def test_an_erasure_does_not_take_back_a_failed_verification(ledger, path):
    with viewing(ledger) as client:
        fail_a_verification(ledger, client)
        ledger.erase(subject="ann", reason="Asked for.", yes=True)
        assert warns(client)
        kept = client.get("/api/verification").json()
        assert kept["progress"]["stale"]
        assert "secret-name" not in str(kept)


@pytest.mark.parametrize(
    ("error", "diff"), [(StorageError("down"), "done"), (DamagedError("signature", None, "changed"), "unasked")]
)
def test_a_failed_verification_outlasts_a_ledger_that_does_not_open(ledger, path, monkeypatch, error, diff):
    def unopened(*_):
        raise error

    with viewing(ledger) as client:
        finished(client, path)
        fail_a_verification(ledger, client)
        with monkeypatch.context() as patch:
            patch.setattr(Connector, "proved", unopened)
            assert client.get("/api/verification").json()["unopened"]
            assert "secret-name" not in client.get(f"/api{path}").text
        assert warns(client)
        assert client.get(f"/api{path}").json()["progress"]["state"] == diff


def test_a_read_that_meets_damage_reports_it(ledger, path):
    drop_guards(ledger.location)
    sql(ledger.location, "DELETE FROM attachments WHERE seq = (SELECT max(seq) FROM items)")
    with viewing(ledger) as client:
        assert finished(client, path)["progress"]["problem"]["fault"]["check"] == "attachments"
        page = client.get(path)
    assert page.status_code == 500
    assert "Try again" in page.text
    assert "It is in run run-2, item #" in text_of(page)


def test_the_queue_and_the_kept_results_are_bounded(ledger, path, diffs, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT", 1)
    with viewing(ledger) as client:
        diffs.go.clear()
        client.post(path)
        assert client.post("/api/health").status_code == 409
        diffs.go.set()
        finished(client, path)
        assert finished(client, "/health")["health"]["ok"]
        assert client.get(f"/api{path}").json()["diff"] is None
