"""A client of the viewer in this process, and a made-up ledger with one of everything."""

import html
import re
import time
from collections import Counter, deque

from fastapi.testclient import TestClient

from ledger.web.access import Access
from ledger.web.app import viewer
from tests.quality.making import anchors, live
from tests.support.samples import item, reply, rubric, score

HOSTILE = "<script>alert(1)</script>\"'&\x00\ud800\u202e/../?#%"
TOKEN = "a-made-up-token-for-tests"
SCORES = [95, 80, 70, 69, 40, 88, 75, 10, 100, 60, 55, 90]


def viewing(ledger, access=None, **options):
    """Signed in with a token, unless the test brings its own `access`."""
    if access is None:
        access, options["headers"] = Access.of(token=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    return TestClient(viewer(ledger, access), base_url="http://127.0.0.1:8400", **options)


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def finished(client, path):
    """Asks for a whole read, and gives the JSON once it is over."""
    assert client.post(f"/api{path}").status_code == 202
    while (result := client.get(f"/api{path}").json())["progress"]["state"] in ("waiting", "running"):
        time.sleep(0.02)
    return result


def kind_of(path):
    return re.sub(r"\d+|(?<=\?).*", "", path)


def crawl(client):
    """Every page that links lead to, but only a few of each kind. Every score's page is of a kind of its own."""
    pages, waiting, kinds = {}, deque(["/runs"]), Counter()
    while waiting:
        path = waiting.popleft()
        kind = path if re.fullmatch(r"/scores/\d+", path) else kind_of(path)
        if path not in pages and kinds[kind] < 5:
            kinds[kind] += 1
            pages[path] = response = client.get(path)
            links = map(html.unescape, re.findall(r'<a [^>]*href="(/[^"]*)"', response.text))
            waiting.extend(link for link in links if not link.startswith(("/api/", "/openapi")))
    return pages


def seqs(ledger, run):
    return {record.item: record.seq for record in ledger.scores(run)}


def first_run(ledger):
    """Items 0 to 11 have SCORES, 12 is capped, 13 unscored and 14 without a response. The last has a hostile text."""
    items = [item(n, model=f"model-{n % 2}", subject=f"person-{n}") for n in range(15)]
    items[14]["generation_error"] = "timeout"
    items.append({"id": HOSTILE, "subject": HOSTILE, "prompt": HOSTILE, "response": f"{HOSTILE} end"})
    odd = [reply(90, rules=["invented"]), "not JSON", 90, reply(80, quotes=["end", HOSTILE[:9] + "?"], reason="<b>")]
    score(ledger, [*SCORES, *odd], items, name="first")
    ledger.override("first", "item-0", score=20, reason=HOSTILE)
    ledger.override("first", "item-13", score=85, reason="Read by a person.")
    ledger.contest("first", "item-1", reason="Too low.")
    ledger.contest("first", "item-2", reason="Too low.")
    ledger.refuse("first", "item-2", reason="It is not.")
    ledger.override("first", "item-3", score=5, reason="A first thought.")
    ledger.override("first", "item-3", score=72.0, reason="A second thought.")
    ledger.contest("first", "item-3", reason="Still too low.")


def open_run(ledger, count=3, name="open"):
    """Its last item is pending."""
    assert live(ledger, [*[80] * (count - 1), RuntimeError("down")], name=name, retries=0).pending == 1


def story(ledger):
    first_run(ledger)
    ledger.calibrate("first", anchors=anchors([each // 20 for each in SCORES], correct=SCORES))
    ledger.rescore("first", rubric(version="2", pass_threshold=85), name="<i>stricter</i>/?")
    ledger.erase(subject="person-4", reason="Asked for.", yes=True)
    for name in ("monday", "tuesday"):
        live(ledger, [reply(70, quotes=["always"])], name=name, answered_by=f"judge-of-{name}")
    open_run(ledger)
