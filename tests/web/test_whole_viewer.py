"""The whole viewer: in a browser, on PostgreSQL, and while a live judge is at work."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.databases import sql
from tests.support.judge_server import Hang, JudgeServer, Reply
from tests.support.samples import item, reply, rubric, score
from tests.web.browsing import follow, serious_violations
from tests.web.viewing import crawl, finished, kind_of, seqs, story, text_of, viewing


def with_new_markup(pages):
    """Every page that is of a new kind, or has an element or a class that none before it has. Richer pages go first."""
    markup = {
        path: {kind_of(path), *re.findall(r'<\w+|class="[^"]*"', response.text)} for path, response in pages.items()
    }
    seen = set()
    for path in sorted(markup, key=lambda path: -len(markup[path])):
        if markup[path] - seen:
            seen |= markup[path]
            yield path


def test_every_kind_of_page_passes_axe_and_fits_a_phone(ledger, page, browse):
    story(ledger)
    long_reply = reply(80, reason="A made-up reason that goes on. " * 60)
    score(ledger, [long_reply], name="long")
    with viewing(ledger) as client:
        pages = crawl(client)
    assert {path: response.status_code for path, response in pages.items() if response.status_code != 200} == {}
    paths = [*with_new_markup(pages), f"/scores/{seqs(ledger, 'long')['item-0']}", "/no-such-page"]

    url, found = browse(ledger), {}
    for path in paths:
        page.goto(url + path)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            problems = serious_violations(page)
            if page.evaluate("document.documentElement.scrollWidth") > width:
                problems["scrolls sideways"] = True
            if problems:
                found[path, width] = problems
    assert found == {}


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_a_fault_on_postgresql_is_found_placed_remembered_and_mended(location, ledger, page, browse):
    score(ledger, [80, 40], name="round")
    ledger.override("round", "item-1", score=75, reason="Read by a person.")
    page.goto(f"{browse(ledger)}/runs/{ledger.summary().seq}/scores?verdict=passed")
    follow(page, "item-1")
    assert "Score 75 of 100, passed" in page.locator(".verdict").inner_text()

    sql(location, "UPDATE scores SET final = 1 WHERE item = :item", item=seqs(ledger, "round")["item-0"])
    with viewing(ledger) as client:
        (fault,) = finished(client, "/verification")["failure"]["faults"]
    assert (fault["check"], fault["run"]["name"], fault["item"]["name"]) == ("projections", "round", "item-0")
    page.reload()
    assert "The latest verification failed" in page.get_by_role("alert").inner_text()
    ledger.rebuild()
    assert ledger.verify().ok
    page.reload()
    assert page.get_by_role("alert").count() == 0


def test_a_live_judges_pages_during_its_run_and_after(location, ledger, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-key-for-tests")

    def script(call):
        if call.response.endswith("(0)") and call.count == 1:
            return "not JSON"
        answer = Reply(reply(80, quotes=["always"]), model="made-up-2026")
        return Hang(then=answer) if call.response.endswith("(1)") else answer

    ledger.init()
    with ThreadPoolExecutor(1) as pool, JudgeServer(script) as server, viewing(ledger) as client:
        options = {"base_url": server.url(), "concurrency": 1, "name": "live"}
        running = pool.submit(ledger.score, [item(0), item(1)], rubric(), "openai:made-up", **options)
        server.wait_for(3)
        while ledger.summary().scored < 1:
            assert not running.done()
            time.sleep(0.02)
        run, items = ledger.summary().seq, seqs(ledger, "live")
        during = {path: text_of(response) for path, response in crawl(client).items() if response.is_success}
        assert "still open" in during[f"/runs/{run}"]
        assert "Mean 78 over 1 of 2 items" in during[f"/runs/{run}"]
        assert "No score yet: pending" in during[f"/scores/{items['item-1']}"]
        first = during[f"/scores/{items['item-0']}"]
        assert "The judge was openai:made-up, answered by made-up-2026." in first
        assert "Attempt 1 was rejected" in first
        assert finished(client, "/verification")["verification"]["ok"]

        server.release()
        assert running.result(60).scored == 2
        after = crawl(client)
        assert {path for path, response in after.items() if not response.is_success} == set()
        assert "still open" not in after[f"/runs/{run}"].text
        assert "Score 78 of 100, passed" in text_of(after[f"/scores/{items['item-1']}"])
        assert "Out of date" in after["/verification"].text
        assert not any("sk-made-up" in response.text for response in after.values())
        shown = client.get(f"/api/scores/{items['item-1']}").json()["score"]
        assert shown["user_prompt"] == next(call.user for call in server.calls if call.response.endswith("(1)"))
