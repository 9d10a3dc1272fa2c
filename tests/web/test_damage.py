"""What someone with write access to the database can make the viewer show: a fault, and never a forged number."""

from pathlib import Path

import pytest

from ledger import Ledger
from tests.support.databases import back_up, drop_guards, sql
from tests.support.forger import Forger
from tests.support.samples import score
from tests.web.viewing import finished, first_run, seqs, text_of, viewing


def fault(client, path):
    page, data = client.get(path), client.get(f"/api{path}")
    assert (page.status_code, data.status_code) == (500, 500)
    assert "The ledger fails a check" in text_of(page)
    assert set(data.json()) == {"ledger", "problem", "verification_failed"}
    return data.json()["problem"]["fault"]["check"]


def test_an_edited_projection_changes_no_number_and_a_list_that_it_misleads_says_so(location, ledger):
    first_run(ledger)
    run, items, restore = ledger.summary().seq, seqs(ledger, "first"), back_up(location)
    paths = [f"/api/runs/{run}", f"/api/runs/{run}/scores", f"/api/scores/{items['item-7']}"]
    with viewing(ledger) as client:
        honest = [client.get(path).json() for path in paths]
        sql(location, "UPDATE scores SET final = 99, passed = true WHERE item = :item", item=items["item-7"])
        assert [client.get(path).json() for path in paths] == honest
    with viewing(ledger) as client:  # The first viewer had read the table before the edit.
        for query in ("min=98", "verdict=failed"):  # One would list the item, and the other hide it.
            assert fault(client, f"/runs/{run}/scores?{query}") == "projections"
        restore()
        sql(location, "DELETE FROM items WHERE seq = :item", item=items["item-7"])
        assert fault(client, f"/runs/{run}/scores") == "projections"
        assert client.get(paths[2]).json() == honest[2] | {"neighbours": None}
        restore()
        assert [client.get(path).json() for path in paths] == honest


def test_scores_that_changed_places_in_a_projection_fail_a_sorted_or_filtered_list(ledger):
    run = score(ledger, [10, 20]).seq
    sql(ledger.location, "UPDATE scores SET final = 30 - final")
    with viewing(ledger) as client:
        for query in ("sort=score", "min=15"):
            assert fault(client, f"/runs/{run}/scores?{query}") == "projections"


def test_an_edited_event_or_text_fails_the_pages_that_need_it_and_ends_an_all_clear(location, ledger):
    score(ledger, [10] * 120)
    run, item, restore = ledger.summary().seq, seqs(ledger, None)["item-60"], back_up(location)
    with viewing(ledger) as client:
        assert finished(client, "/verification")["verification"]["ok"]
        drop_guards(location)
        ((seq, body),) = sql(
            location, "SELECT seq, body FROM events WHERE item = :i AND type = 'score.finalized'", i=item
        )
        sql(
            location,
            "UPDATE events SET body = :body WHERE seq = :seq",
            body=bytes(body).replace(b'"10"', b'"99"'),
            seq=seq,
        )
        for path in (
            f"/scores/{item}",
            f"/events/{seq}",
            f"/runs/{run}/scores?id=m-60",
            f"/diff?before={run}&after={run}",
        ):
            assert fault(client, path) == "chain"
        assert client.get("/api/verification").json()["verification"] is None
        assert finished(client, "/verification")["verification"]["checks"]["chain"] == "failed"
        assert fault(client, f"/scores/{item}") == "chain"
        assert "The latest verification failed" in text_of(client.get("/runs"))
        restore()
        sql(location, "UPDATE attachments SET content = :text WHERE seq = :seq", text=b"{}", seq=item)
        assert fault(client, f"/scores/{item}") == "attachments"


def test_a_score_that_the_keys_holder_made_up_is_not_explained(ledger):
    score(ledger, [10])
    item, forger = seqs(ledger, None)["item-0"], Forger(ledger.location)
    forger.find("score.finalized")[0].data["final"] = "99"
    forger.write(totals=True)
    with viewing(Ledger(ledger.location, home="another")) as client:
        assert fault(client, f"/scores/{item}") == "recompute"


def test_a_ledger_that_does_not_open_can_still_be_verified(ledger):
    score(ledger, [10])
    restore = back_up(ledger.location)
    score(ledger, [20])
    with viewing(ledger) as client:
        assert finished(client, "/verification")["verification"]["ok"]
        restore()
        assert fault(client, "/runs") == "history"
        said = text_of(client.get("/verification"))
        assert "The ledger fails a check" in said
        assert "Verified" not in said
        assert finished(client, "/verification")["verification"]["checks"]["history"] == "failed"
        assert "Do not rely on these scores" in text_of(client.get("/verification"))
        Path(ledger.location).unlink()
        assert client.get("/runs").status_code == 503
        assert not Path(ledger.location).exists()


@pytest.mark.parametrize("path", ["/health", "/api/health"])
def test_a_bug_shows_no_traceback_and_keeps_the_headers(ledger, monkeypatch, path):
    ledger.init()
    monkeypatch.setattr("ledger.web.views.judges.health", lambda *_: {}["a secret"])
    with viewing(ledger, raise_server_exceptions=False) as client:
        response = client.get(path)
    assert response.status_code == 500
    assert "The viewer has a bug" in response.text
    assert "a secret" not in response.text
    assert "content-security-policy" in response.headers
