"""Every page and its JSON, on each kind of source."""

import json
from pathlib import Path

import jsonschema
import pytest

from ledger import Ledger
from ledger.core.log.checkpoint import Proof
from tests.quality.making import anchors, live
from tests.support.databases import contents, is_postgres, sql
from tests.support.samples import item as made_up_item
from tests.support.samples import rubric, score
from tests.web.viewing import HOSTILE, crawl, finished, seqs, story, text_of, viewing

UNTRUSTED = "No key that you trust signs this ledger"


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """The story, with a bundle of each kind, for tests that only read."""
    folder = tmp_path_factory.mktemp("story")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        story(ledger := Ledger(folder / "ledger.db", home=folder / "home", actor="tester"))
        ledger.export("ledger.zip")
        ledger.export("run.zip", run="<i>stricter</i>/?")
        ledger.export("subject.zip", subject="person-3")
    return ledger


@pytest.fixture(scope="module")
def client(told):
    with viewing(told) as client:
        yield client


def bundle(told, name, **options):
    return Ledger(Path(told.location).with_name(name), **options)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_link_leads_to_a_page_that_keeps_text_as_text_and_nothing_is_written(location, ledger):
    story(ledger)
    before = contents(location), files(Path()), files(ledger.connector.home.folder)
    if is_postgres(location):
        sql(location, f"ALTER DATABASE {location.rpartition('/')[2]} SET default_transaction_read_only = on")
    with viewing(ledger) as client:
        assert finished(client, "/verification")["verification"]["ok"]
        pages = crawl(client)
    assert {path: page.status_code for path, page in pages.items() if page.status_code != 200} == {}
    kinds = {"", "runs", "scores", "events", "diff", "calibrations", "health", "verification"}
    assert {path.split("/")[1].partition("?")[0] for path in pages} == kinds
    for page in pages.values():
        assert not any(mark in page.content.decode() for mark in ("<script>", "<i>", "\x00", "\u202e", UNTRUSTED))
    assert (contents(location), files(Path()), files(ledger.connector.home.folder)) == before


def test_each_pages_json_is_what_the_openapi_document_promises(client, told):
    document, run, later = client.get("/openapi.json").json(), told.summary("first").seq, told.runs()[1].seq
    places = {"run": run, "item": seqs(told, "first")[HOSTILE], "seq": 0, "calibration": told.calibration("first").seq}
    finished(client, "/verification")
    assert len(document["paths"]) == 13
    queries = {"/api/diff": f"?before={run}&after={later}", "/api/diff/items": "?before={item}&after={item}"}
    for path, operations in document["paths"].items():
        response = client.get((path + queries.get(path, "")).format(**places))
        schema = operations["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(response.json(), schema | {"components": document["components"]})
        assert set(response.json()) == set(
            document["components"]["schemas"][schema["$ref"].split("/")[-1]]["properties"]
        )


def test_the_json_has_the_results_of_the_python_api(client, told):
    def same(result):
        return json.loads(json.dumps(result.model_dump()))

    first, stricter = told.runs()[:2]
    listed = client.get("/api/runs").json()["runs"]
    assert [entry["totals"]["summary"] for entry in reversed(listed)] == [same(each) for each in told.runs()]
    assert client.get(f"/api/runs/{first.seq}/scores").json()["records"] == [same(r) for r in told.scores("first")]
    explained = told.explain("first", HOSTILE)
    assert client.get(f"/api/scores/{explained.seq}").json()["score"] == same(explained)
    assert client.get("/api/health").json()["health"] == same(told.health())
    calibration = told.calibration("first")
    assert client.get(f"/api/calibrations/{calibration.seq}").json()["calibration"] == same(calibration)
    shown = client.get(f"/api/diff?before={first.seq}&after={stricter.seq}").json()["diff"]
    assert shown == same(told.diff(first.run, stricter.run))


def test_a_scores_page_has_the_quotes_the_raw_exchange_and_proofs(client, told):
    explained = told.explain("first", HOSTILE)
    page = client.get(f"/scores/{explained.seq}")
    said = text_of(page)
    assert "<mark>end</mark>" in page.text
    assert r"""<script>alert(1)</script>"'&\x00\ud800\u202e/../?#%""" in said
    assert "Dropped: the quote is not in the text" in said
    assert all(" ".join(raw.split()) in said for raw in (explained.system_prompt, explained.attempts[0].reply))
    for line in explained.events:
        event = client.get(f"/api/events/{line.seq}").json()
        assert f'href="/events/{line.seq}"' in page.text
        assert Proof.parse(event["proof"]).proves(event["body"].encode())


def test_an_open_run_and_an_alarm_are_shown_as_such(client, told):
    said = text_of(client.get(f"/runs/{told.summary('open').seq}"))
    assert "still open" in said
    assert "Mean 80 over 2 of 3 items" in said
    assert "Another model answers" in text_of(client.get("/health"))


def test_a_run_names_the_models_whose_replies_it_took_over(ledger):
    live(ledger, [80], name="first", answered_by="model-a")
    reused = live(ledger, [80, 70], reuse="first", answered_by="model-b")
    rescored = ledger.rescore("first", rubric(version="2", pass_threshold=1))
    with viewing(ledger) as client:
        assert client.get(f"/api/runs/{reused.seq}").json()["totals"]["answered_by"] == ["model-a", "model-b"]
        assert "answered by model-a" in text_of(client.get(f"/runs/{rescored.seq}"))


def test_runs_are_paged(client, told):
    names, query = [], {"limit": 2}
    while query.get("before", 0) is not None:
        page = client.get("/api/runs", params=query).json()
        names += [entry["run"]["name"] for entry in page["runs"]]
        query["before"] = page["next"]
    assert names == [summary.run for summary in reversed(told.runs())]


@pytest.mark.parametrize(
    ("name", "source", "totals"),
    [
        ("ledger.zip", "bundle", [3, 1, 1, 16, 16]),
        ("run.zip", "run bundle", [16]),
        ("subject.zip", "subject bundle", [1, 1]),
    ],
)
def test_a_bundle_shows_what_it_holds_and_every_page_says_if_its_key_is_not_trusted(told, name, source, totals):
    with viewing(bundle(told, name)) as client:
        pages, listed = crawl(client), client.get("/api/runs").json()
        assert (listed["ledger"]["source"], listed["ledger"]["trusted"]) == (source, False)
        assert [entry["totals"]["summary"]["total"] for entry in listed["runs"]] == totals
        assert not finished(client, "/verification")["verification"]["ok"]
        errors = [client.get(path) for path in ("/nowhere", "/runs?limit=0", "/scores/0")]
    assert all(UNTRUSTED in page.text for page in (*pages.values(), *errors))
    failing = {path: page.status_code for path, page in pages.items() if page.status_code != 200}
    assert failing == ({"/health": 409} if source == "subject bundle" else {})
    assert ("still open" in pages["/runs"].text) == (source == "bundle")
    with viewing(bundle(told, name, keys=[listed["ledger"]["key"]])) as client:
        assert finished(client, "/verification")["verification"]["ok"]
        assert UNTRUSTED not in client.get("/runs").text


def test_what_a_partial_bundle_only_cites_is_not_shown_as_unfinished(told):
    with viewing(bundle(told, "run.zip")) as client:
        run, item = told.summary("first").seq, seqs(told, "first")["item-0"]
        for path in (f"/runs/{run}", f"/runs/{run}/scores", f"/scores/{item}", f"/diff?before={run}"):
            assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/runs/3/scores?min=abc", 400, "'min' cannot be used"),
        ("/runs/3/scores?max=nan", 400, "'max' cannot be used"),
        ("/runs/3/scores?min=90&max=10", 400, "is above the highest"),
        ("/runs/3/scores?status=great", 400, "'generation_failed' or 'pending'"),
        ("/runs/3/scores?model=%00", 400, "'model' cannot be used"),
        ("/runs/3/scores?value=a", 400, "needs the name of its field"),
        ("/runs/3/scores?sort=size", 400, "'sort' cannot be used"),
        ("/runs/3/scores?sort=score&after=0", 404, "no item 0 to go on from"),
        ("/runs/3/scores?capped=true&capped=false", 400, "more than once"),
        ("/runs/3/scores?limit=100000", 400, "less than or equal to 100"),
        (f"/runs/3/scores?after={2**64}", 400, "'after' cannot be used"),
        ("/diff?before=3&after=3&start=-1", 400, "'start' cannot be used"),
        ("/scores/item-0", 400, "'item' cannot be used"),
        (f"/events/{2**63}", 400, "'seq' cannot be used"),
        ("/events/999999", 404, "no event 999999"),
        ("/scores/3", 404, "no item 3"),
        ("/runs/4", 404, "no run 4"),
        ("/diff?before=3&after=0", 404, "no run 0"),
        ("/calibrations/3", 404, "no calibration 3"),
        ("/docs", 404, "no such page"),
    ],
)
def test_a_bad_request_is_told_its_cause(client, path, status, cause):
    page, data = client.get(path), client.get(f"/api{path}")
    assert (page.status_code, data.status_code) == (status, status)
    assert cause in text_of(page)
    assert cause in data.json()["problem"]["detail"]


def test_a_new_ledger_and_a_constant_judge_have_their_pages(ledger):
    ledger.init()
    with viewing(ledger) as client:
        assert {page.status_code for page in crawl(client).values()} == {200}
        score(ledger, [50] * 10)
        page = client.get(f"/calibrations/{ledger.calibrate(anchors=anchors(range(10))).seq}")
    assert "undefined" in text_of(page)
    assert page.text.count("<circle") == 10


def test_a_comparison_gives_its_conclusion_or_says_that_nothing_pairs(ledger):
    first, second = score(ledger, [70, 80]), score(ledger, [71, 83])
    unrelated = score(ledger, [70], [made_up_item(9)])
    with viewing(ledger) as client:
        compared, refused = (client.get(f"/diff?before={first.seq}&after={run.seq}") for run in (second, unrelated))
    assert "The second run is 2 ahead, which is within noise" in compared.text
    assert refused.status_code == 200
    assert "have nothing to compare" in refused.text


@pytest.mark.parametrize("row", ["item-{},,{}", "item-{},polite,{}"])
def test_a_calibration_of_verdicts_is_shown_in_sentences(ledger, row):
    checklist = {"id": "list", "criteria": [{"id": "polite", "description": "It is polite.", "points": 1}]}
    met = {"criteria": {"polite": {"reason": "r", "met": True}}}
    met |= {"disposition": "answered", "truncation_detected": False, "explanation": "e"}
    score(ledger, [met] * 2, using=checklist)
    Path("a.csv").write_text("\n".join(["id,criterion,human", row.format(0, "yes"), row.format(1, "no")]))
    seq = ledger.calibrate(anchors="a.csv").seq
    with viewing(ledger) as client:
        assert "give the same verdict 50% of the time" in client.get(f"/calibrations/{seq}").text
        assert "undefined" not in client.get("/calibrations").text
