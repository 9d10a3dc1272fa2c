"""The list of scores, held to the records of the Python API."""

import gc
import html
import json
import re
import time
from itertools import combinations

import pytest

from ledger import Ledger, named_judge
from ledger.web.finding.catalogs import Catalogs
from ledger.web.finding.facts import ItemFacts
from tests.support.databases import back_up
from tests.support.engine_2 import AGENT
from tests.support.forger import Draft, Forger
from tests.support.roster import acting, append_signed, score_round, start_roster
from tests.support.samples import item, only_engine_1, panel, recorded, reply, rubric, score
from tests.web.viewing import HOSTILE, first_run, open_run, seqs, text_of, viewing

APPEALED = {"item-0", "item-1", "item-2", "item-3", "item-13"}
FILTERS = {
    ("model", "model-1"): lambda record: record.model == "model-1",
    ("status", "scored"): lambda record: record.status == "scored",
    ("status", "unscored"): lambda record: record.status == "unscored",
    ("status", "generation_failed"): lambda record: record.status == "generation_failed",
    ("status", "pending"): lambda record: record.status == "pending",
    ("verdict", "passed"): lambda record: record.effective_passed is True,
    ("verdict", "failed"): lambda record: record.effective_passed is False,
    ("capped", "true"): lambda record: record.applied_cap,
    ("capped", "false"): lambda record: not record.applied_cap,
    ("review", "overridden"): lambda record: record.override,
    ("review", "contested"): lambda record: record.contested,
    ("review", "open"): lambda record: record.contested,
    ("review", "refused"): lambda record: record.item == "item-2" and record.run == "first",
    ("review", "none"): lambda record: record.run != "first" or record.item not in APPEALED,
    ("review", "any"): lambda record: record.run == "first" and record.item in APPEALED,
    ("verdict", "none"): lambda record: record.effective_passed is None,
    ("cap", "invented"): lambda record: record.applied_cap == "invented",
    ("dropped", "true"): lambda record: any(each.verdict == "quote_not_found" for each in record.deductions),
    ("below", "70"): lambda record: record.effective_final is not None and record.effective_final < 70,
    ("q", "ITEM-1"): lambda record: "item-1" in record.item,
    ("min", "70"): lambda record: record.effective_final is not None and record.effective_final >= 70,
    ("max", "72"): lambda record: record.effective_final is not None and record.effective_final <= 72,
    ("id", "m-1"): lambda record: "m-1" in record.item,
    ("id", "ITEM"): lambda record: False,
    ("id", "%"): lambda record: record.item == HOSTILE,
    ("id", "&\x00"): lambda record: record.item == HOSTILE,
}


def pages(client, run, **query):
    while query.get("after", 0) is not None:
        yield (page := client.get(f"/api/runs/{run}/scores", params=query).json())
        query["after"] = page["next"]


def test_each_filter_and_some_pairs_list_and_count_what_they_should(location, ledger):
    first_run(ledger)
    ledger.rescore("first", rubric(version="2", pass_threshold=85), name="second")
    open_run(ledger)
    singles = [(), *zip(FILTERS)]
    pairs = [pair for pair in combinations(FILTERS, 2) if pair[0][0] != pair[1][0]]
    with viewing(ledger) as client:
        for summary in ledger.runs():
            records = list(ledger.scores(summary.run))
            for chosen in [*singles, *pairs[::29]] if summary.run == "first" else singles[::2]:
                expected = [record.seq for record in records if all(FILTERS[each](record) for each in chosen)]
                found = list(pages(client, summary.seq, limit=12, **dict(chosen)))
                assert [record["seq"] for page in found for record in page["records"]] == expected, chosen
                assert found[0]["matching"] == len(expected), chosen


def listed(client, run, **query):
    return [record["item"] for page in pages(client, run, **query) for record in page["records"]]


def test_each_column_sorts_both_ways_across_pages_with_no_value_last(location, ledger):
    sizes = {10: "0.5", 2: "0.25", 3: "12", 1: "big", 4: "-3"}
    items = [item(number, model="ab"[number % 2], size=size) for number, size in sizes.items()]
    run = score(ledger, [80, "not JSON", 0, 80, 30], items, name="run").seq
    ledger.override("run", "item-4", score=90, reason="Better.")
    ledger.contest("run", "item-1", reason="Too low.")
    orders = {
        "score": [3, 10, 1, 4, 2],
        "-score": [4, 10, 1, 3, 2],
        "item": [1, 2, 3, 4, 10],
        "-item": [10, 4, 3, 2, 1],
        "id": [1, 2, 3, 4, 10],
        "final": [3, 4, 10, 1, 2],
        "-status": [2, 10, 3, 1, 4],
        "-model": [3, 1, 10, 2, 4],
        "verdict": [3, 10, 1, 4, 2],
        "-verdict": [10, 1, 4, 3, 2],
        "review": [1, 4, 10, 2, 3],
        "field": [4, 2, 10, 3, 1],
    }
    with viewing(ledger) as client:
        for sort, numbers in orders.items():
            assert listed(client, run, sort=sort, field="Size", limit=2) == [f"item-{n}" for n in numbers], sort
        assert listed(client, run, field="size", value="12") == ["item-3"]
        last = list(pages(client, run, sort="score", limit=2))[-1]
        assert (last["start"], last["previous"]) == (4, seqs(ledger, "run")["item-10"])


def notes(client, run, sort):
    """The Notes column, from top to bottom."""
    page = client.get(f"/runs/{run}/scores?sort={sort}").text
    return [
        " ".join(re.sub("<.*?>", "", cell).split()) for cell in re.findall(r'<td class="small">(.*?)</td>', page, re.S)
    ]


def test_notes_sort_into_groups_with_no_note_last(location, ledger):
    correct, safe = rubric()["criteria"]
    using = rubric(criteria=[correct, safe | {"critical": True}])
    one, two = reply(90, quotes=["always"]), reply(90, quotes=["always", "parcel"])
    replies = [90, 90, one, two, reply(90, 0), reply(90, rules=["invented"]), "not JSON", 90, 90, 90, 90]
    items = [item(number, subject=f"person-{number}") for number in range(len(replies))]
    items[7]["generation_error"] = "timeout"
    score(ledger, replies, items, using=using, name="first")
    run = ledger.rescore("first", using | {"version": "2", "pass_threshold": 50}, name="second").seq
    ledger.contest("second", "item-8", reason="Too low.")
    for subject in ("person-1", "person-8"):
        ledger.erase(subject=subject, reason="Asked for.", yes=True)
    ledger.override("second", "item-10", score=10, reason="Worse.")
    expected = [
        "overridden: the engine gave 90, passed",
        "appeal closed by erasure; text erased",
        "generation failed",
        "no valid reply",
        "capped by invented",
        "critical failure: safe",
        "4 deducted",
        "2 deducted",
        "text erased",
    ]
    with viewing(ledger) as client:
        assert f'<a href="/runs/{run}/scores?sort=notes">Notes</a>' in client.get(f"/runs/{run}/scores").text
        assert notes(client, run, "notes") == [*expected, "", ""]
        assert notes(client, run, "-notes") == [*reversed(expected), "", ""]
        ledger.override("first", "item-9", score=20, reason="Worse.")
        assert listed(client, run, sort="notes", limit=2)[:2] == ["item-10", "item-9"]
        assert notes(client, run, "notes")[1] == "override left behind: 20 in run first"
        ledger.drop_overrides("second", reason="It does not apply.")
        assert listed(client, run, sort="notes")[-2:] == ["item-0", "item-9"]


def test_unfinished_items_dropped_quotes_and_split_panels_sort_by_their_notes(ledger):
    items = [item(0), item(1)]
    split = ledger.score(items, rubric(), panel([[90, 90], [90, 90], [90, 10]], items)).seq
    dropped = score(ledger, [90, reply(71, quotes=["never said"])]).seq
    open_run(ledger, count=2)
    expected = {split: "panel split", dropped: "passed only because a quote was dropped"}
    with viewing(ledger) as client:
        for run, note in (expected | {ledger.summary("open").seq: "pending"}).items():
            assert notes(client, run, "notes") == [note, ""]


def test_a_rating_that_lacks_authority_sorts_as_a_note(ledger):
    run = score_round(ledger).seq
    start_roster()
    rating = {"sample": ledger.rating_queue(n=3).seq, "rating": "50"}
    forger = Forger(ledger.location)
    append_signed(forger, Draft("item.rated", rating, run, seqs(ledger, "round")["item-2"], actor="rex"))  # No rater.
    forger.write()
    with viewing(ledger) as client:
        assert notes(client, run, "notes") == ["an unauthorised decision has no effect", "", ""]


@pytest.mark.parametrize("most_bytes", [1 << 20, 0], ids=["kept", "too large to keep"])
def test_a_search_finds_text_as_people_read_it(ledger, monkeypatch, most_bytes):
    monkeypatch.setattr("ledger.web.finding.catalogs.MOST_BYTES", most_bytes)
    items = [item(0, prompt="Große Straße"), item(1, response='Cafe\u0301 said "no"\n  twice'), item(2), item(3)]
    fenced = f"<think>Musing.</think>```json\n{json.dumps(reply(reason='Naïve — wrong.'))}\n```"
    score(ledger, [90, 90, ["A rejected draft", fenced], reply(reason="Ψευδής", quotes=["never said"])], items)
    ledger.rescore(rubric=rubric(version="2", pass_threshold=50))
    found = {"STRASSE": [0], "CAFÉ": [1], '"No" twice': [1], "NAÏVE —": [2], "ΨΕΥΔΉΣ": [3], "never said": [3]}
    found |= {"ITEM-2": [2], "  ": [0, 1, 2, 3]}
    found |= {hidden: [] for hidden in ("explanation", "u00ef", "nonce", "Musing", "draft", "cafe ", "%")}
    with viewing(ledger) as client:
        for run in ledger.runs():
            for phrase, numbers in found.items():
                assert listed(client, run.seq, q=phrase) == [f"item-{n}" for n in numbers], phrase
        (details,) = next(pages(client, run.seq, q="strass"))["details"]
    assert details["excerpt"] == {"source": "prompt", "before": "Große ", "match": "Straß", "after": "e"}


def test_replies_that_a_later_engine_read_anew_are_searched_in_a_ledger_and_its_bundles(ledger):
    late = f"[THINK]Hm.[/THINK]{json.dumps(reply(reason='Read late.'))}"
    with only_engine_1():
        score(ledger, [late, 90], [item(0, subject="ann"), item(1, subject="bob")], name="old")
    anew = ledger.rescore("old", engine=2, name="anew").seq
    again = ledger.rescore("anew", rubric(version="2", pass_threshold=50), name="again").seq
    ledger.export("run.zip", run="again")
    ledger.export("ann.zip", subject="ann")
    assert listed(viewing(ledger), ledger.summary("old").seq, q="read late") == []
    for location, run in [(ledger.location, anew), (ledger.location, again), ("run.zip", again), ("ann.zip", again)]:
        assert listed(viewing(Ledger(location)), run, q="read late", dropped=False, sort="item") == ["item-0"]


def test_a_panels_reasons_and_splits_and_a_conversation_are_found(ledger):
    items = [item(0), item(1), AGENT]
    judges = panel([[90, 90, 90], [90, 80, 90], [reply(90, reason="A lone doubt."), 10, 10]], items)
    run = ledger.score(items, rubric(), judges, name="panel").seq
    with viewing(ledger) as client, ledger.connector.log() as log:
        assert listed(client, run, q="LONE doubt") == ["item-0"]
        assert listed(client, run, q="refund MY") == ["agent"]
        assert listed(client, run, split=True) == ["item-1", "agent"]
        catalogs = Catalogs(visit=None)
        assert catalogs.undecided_splits(log, log.run(run)) == list(seqs(ledger, "panel").values())[1:]
        ledger.override("panel", "item-1", score=10, reason="The third is right.")
        with ledger.connector.log() as later:
            assert catalogs.undecided_splits(later, later.run(run)) == [seqs(ledger, "panel")["agent"]]
        again = ledger.rescore("panel", rubric(version="2", pass_threshold=50)).seq
        assert listed(client, again, q="lone doubt") == ["item-0"]
        # A request that opened the log before the override is answered from the newer log.
        assert catalogs.undecided_splits(log, log.run(run)) == [seqs(ledger, "panel")["agent"]]


def test_a_tag_lists_the_items_whose_rubric_has_it_and_sorts_by_its_score(ledger):
    correct, safe = rubric()["criteria"]
    tagged = rubric(id="tagged", criteria=[correct, {**safe, "tags": ["safety"]}])
    items = [item(0, rubric=tagged), item(1, rubric=tagged), item(2, rubric=rubric()), item(3, rubric=tagged)]
    run = ledger.score(items, judge=recorded(items, [reply(10, 90), "not JSON", reply(), reply(100, 20)])).seq
    with viewing(ledger) as client:
        assert listed(client, run, tag="safety", sort="tag") == ["item-3", "item-0", "item-1"]
        assert "Tag score" in text_of(client.get(f"/runs/{run}/scores?tag=safety"))


def test_the_list_follows_a_decision_through_its_confirmation(ledger):
    run = score_round(ledger).seq
    start_roster()
    acting("ada").require_reviewers(2)
    with viewing(ledger) as client:

        def state():
            reviews = client.get(f"/api/runs/{run}").json()["totals"]["effective"]["reviews"]
            for review in ("open", "awaiting", "overridden"):
                assert listed(client, run, review=review) == ["item-0"] * reviews.get(review, 0)
            return set(reviews), listed(client, run, sort="-score")[0]

        acting("bea").contest("round", "item-0", reason="Too low.")
        assert state() == ({"open"}, "item-2")
        acting("rex").override("round", "item-0", score=95, reason="It is.")
        assert state() == ({"open", "awaiting"}, "item-2")
        acting("sam").confirm("round", "item-0")
        assert state() == ({"overridden"}, "item-0")


def test_the_list_follows_an_open_run(ledger):
    replies = {"(0)": reply(80)}

    def judge(request):
        return json.dumps(replies[re.search(r"\(\d\)", request.prompt.user)[0]])

    def score_what_it_can():
        return ledger.score([item(0), item(1)], rubric(), named_judge(judge, model="m", version="1"), retries=0)

    run = score_what_it_can().seq
    with viewing(ledger) as client:
        assert listed(client, run, q="made-up", dropped=False, sort="score") == ["item-0"]
        replies["(1)"] = reply(5)
        score_what_it_can()
        assert listed(client, run, q="made-up", dropped=False, sort="score") == ["item-1", "item-0"]


def catalogued(run):
    """The texts that any catalog in this process holds of a run's items."""
    gc.collect()
    return b" ".join(each.text or b"" for each in gc.get_objects() if type(each) is ItemFacts and each.seq > run)


@pytest.mark.parametrize("noticed_by", ["a request", "the idle sweep"])
def test_erased_text_is_not_found_and_leaves_memory(ledger, monkeypatch, noticed_by):
    monkeypatch.setattr("ledger.web.jobs.SWEEP_SECONDS", 0.05 if noticed_by == "the idle sweep" else 60)
    monkeypatch.setattr("ledger.web.jobs.SMALL", 5)
    items = [item(0, id="id-of-ann", subject="ann", response="Ann's secret.", town="Ely"), item(1)]
    run = score(ledger, [reply(reason="Ann's flaw."), 90], items, name="first").seq
    queries = [{"q": "ann's secret"}, {"q": "ann's flaw"}, {"id": "of-ann"}, {"field": "town", "value": "Ely"}]
    with viewing(ledger) as client:
        while b"ann's secret" not in catalogued(run):  # It is loaded before anyone asks.
            time.sleep(0.02)
        assert [listed(client, run, **query) for query in queries] == [["id-of-ann"]] * 4
        ledger.erase(subject="ann", reason="Asked for.", yes=True)
        if noticed_by == "a request":
            client.get("/calibrations")
        while b"ann's secret" in catalogued(run):
            time.sleep(0.02)
        assert [listed(client, run, **query) for query in queries] == [[]] * 4
        assert listed(client, run, q="question") == ["item-1"]


def test_a_restored_ledger_is_not_listed_from_the_catalog_of_what_was_lost(ledger):
    score(ledger, [10], name="kept")
    restore = back_up(ledger.location)
    run = score(ledger, [10], [item(0, response="Lost words.")]).seq
    with viewing(ledger) as client:
        assert listed(client, run, q="lost words") == ["item-0"]
        restore()
        ledger.fork(reason="Restored.")
        run = score(ledger, [20, 30]).seq
        assert (listed(client, run, q="lost words"), listed(client, run)) == ([], ["item-0", "item-1"])


def test_the_api_refuses_a_mistyped_filter(ledger):
    response = viewing(ledger).get(f"/api/runs/{score(ledger, [10]).seq}/scores?modle=a")
    assert response.status_code == 400
    assert "no parameter 'modle'" in response.json()["problem"]["detail"]


def test_the_form_with_its_empty_fields_and_the_next_link_keep_the_filter(ledger):
    first_run(ledger)
    query = "id=&model=&status=&verdict=&capped=false&review=&min=0&max=70&limit=4"
    with viewing(ledger) as client:
        first = client.get(f"/runs/{ledger.summary().seq}/scores?{query}")
        second = client.get(html.unescape(re.search(r'rel="next" href="([^"]*)"', first.text)[1]))
    assert [re.findall(r"<bdi>(item-\d+)", page.text) for page in (first, second)] == [
        ["item-0", "item-2", "item-4", "item-7"],
        ["item-9", "item-10"],
    ]
    assert all(kept in second.text for kept in ('value="False" selected', 'value="0"', 'value="70"'))
