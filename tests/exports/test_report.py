import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from ledger.exports import report
from ledger.reading.highlights import Piece, highlighted
from ledger.reading.records import DeductionRecord
from tests.exports.bundles import unpack
from tests.quality.making import live
from tests.support.needs import tool
from tests.support.samples import item, reply, rubric, score

MARKUP = '<script>alert(1)</script><img src=x onerror=alert(1)>"><a href=//x>{{7*7}}'


class Page(HTMLParser):
    def __init__(self, bundle):
        super().__init__()
        self.tags, self.attributes, self.marks, self._texts, self._open = set(), [], [], [], None
        self.feed(unpack(bundle)["data/report.html"].decode())
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._open = tag

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        if self._open != "style":
            self._texts.append(data)
        if self._open == "mark":
            self.marks.append(data)

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


@pytest.fixture
def hostile(ledger):
    using = rubric(id="<b>", caps=[{"id": "<i>", "description": MARKUP, "cap": 60, "when": "truncated"}])
    texts = dict.fromkeys(("id", "subject", "model", "prompt"), MARKUP)
    items = [item(0, **texts, response=f"{MARKUP} \u202eevil \ud800 {'w' * 400}", truncated=True)]
    score(ledger, [reply(90, quotes=["<img src=x", "<u>"], reason=MARKUP)], items, using=using, name=MARKUP)
    ledger.contest(MARKUP, MARKUP, reason=MARKUP)
    return ledger


@pytest.mark.parametrize("chosen", [{}, {"run": MARKUP}, {"subject": MARKUP}], ids=["ledger", "run", "subject"])
def test_markup_shows_as_text_and_nothing_comes_from_outside(hostile, chosen):
    page = Page(hostile.export("out.zip", **chosen).file)
    assert page.tags.isdisjoint({"script", "img", "link", "iframe", "i", "u"})
    assert {name for name, _ in page.attributes}.isdisjoint({"src", "onerror", "style"})
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert page.text.count(MARKUP) > 8
    assert "\\u202eevil \\ud800" in page.text
    assert page.marks == ["<img src=x"]


def test_the_report_tells_the_story(issued):
    text = Page(issued.paths["ledger"]).text
    for said in (
        "Mean 75.67 over 3 of 3 items, 0 of them capped",
        "Score 17 of 100, failed (pass mark 70). Overridden by tester; the engine gave 61, failed.",
        "overridden: the engine gave 88",
        "ANN-MARK appeal",
        "Dropped: the quote is not in the text",
        "Attempt 1 was rejected as not json",
        "text is erased, so the reasons and quotes are gone",
        "stricter on 20",
        "in a browser, with nothing installed",
        "What it does not prove",
        " ".join(unpack(issued.paths["ledger"])["data/checkpoints.jsonl"].decode().splitlines()[-1].split("\\n")[1:3]),
    ):
        assert said in text


def test_a_subjects_report_has_no_totals(issued):
    text = Page(issued.paths["subject"]).text
    assert "Scores of subject ann" in text
    assert ("Mean" in text, "Distribution" in text) == (False, False)


def test_an_item_without_a_score_is_not_shown_as_0(ledger):
    score(ledger, ["not JSON"])
    text = Page(ledger.export("out.zip").file).text
    assert "None of its 1 item has a score" in text
    assert "Every reply of the judge was rejected" in text


def test_a_re_score_names_the_model_whose_replies_it_took_over(ledger, monkeypatch):
    monkeypatch.setattr(report, "EXPLAINED", 0)  # An item's explanation names it too.
    live(ledger, [80], answered_by="model-a")
    ledger.rescore(rubric=rubric(version="2"), name="again")
    assert "answered by model-a" in Page(ledger.export("out.zip", run="again").file).text


def test_a_large_selection_explains_what_people_decided_and_then_each_run_in_turn(ledger, monkeypatch):
    monkeypatch.setattr(report, "EXPLAINED", 3)
    monkeypatch.setattr(report, "TEXT_CHARACTERS", 30)
    score(ledger, [reply(90, quotes=["Monday. It always"])] * 4, name="one")
    score(ledger, [50] * 4, name="two")
    ledger.contest("two", "item-3", reason="r")
    page, one, two = Page(ledger.export("out.zip").file), list(ledger.scores("one")), list(ledger.scores("two"))
    explained = [name for name in page.values("id") if name.startswith("item-")]
    assert explained == [f"item-{record.seq}" for record in (one[0], two[0], two[3])]
    assert "explains 3 of 8 items" in page.text
    assert "Mean 50 over 4 of 4 items" in page.text
    assert "the first 30 of its 58 characters" in page.text
    assert page.marks == ["Monday. It"]


def test_overrides_that_were_left_behind_push_no_later_appeal_out_of_the_report(ledger, monkeypatch):
    monkeypatch.setattr(report, "EXPLAINED", 2)
    for name in ("one", "two"):
        score(ledger, [50, 60], name=name, again=True)
    ledger.override("one", "item-0", score=90, reason="An early decision.")
    ledger.contest("two", "item-1", reason="A late appeal.")
    text = Page(ledger.export("out.zip").file).text
    assert "An early decision." in text
    assert "A late appeal." in text


def test_a_report_lists_ten_other_runs_of_the_items_and_counts_the_rest(ledger):
    for number in range(11):
        score(ledger, [50], name=f"part-{number}", again=True)
    for name in ("whole", "last"):
        score(ledger, [50, 60], name=name, again=True)
    listed = Page(ledger.export("out.zip", run="last").file).text.partition("Other runs of the same items ")[2]
    assert listed.startswith("whole on ")
    assert (listed.count("with 2 of these items"), listed.count("with 1 of these items")) == (1, 9)
    assert "And 2 more." in listed


def test_quotes_may_overlap_and_are_counted_in_code_points():
    def quote(start, end, source="response", verdict="verified"):
        return DeductionRecord(
            match=None,
            message=None,
            category="c",
            severity="s",
            points=1,
            verdict=verdict,
            source=source,
            start=start,
            end=end,
        )

    quotes = [quote(1, 4), quote(None, None, None, "quote_not_found"), quote(3, 6), quote(0, 2, "prompt"), quote(3, 4)]
    assert list(highlighted("😀abcdef", "response", quotes)) == [
        Piece("😀", [], []),
        Piece("ab", [1], []),
        Piece("c", [1, 3, 5], [1, 5]),
        Piece("de", [3], [3]),
        Piece("f", [], []),
    ]


def test_in_a_browser_it_fits_a_phone_asks_for_nothing_and_prints(hostile):
    from playwright.sync_api import sync_playwright

    chromium, pdftotext = tool("chromium"), tool("pdftotext")
    Path("report.html").write_bytes(unpack(hostile.export("out.zip").file)["data/report.html"])
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(
            viewport={"width": 340, "height": 700}
        )
        noticed = []
        for kind in ("request", "dialog", "console"):
            page.on(kind, lambda _, kind=kind: noticed.append(kind))
        page.goto(Path("report.html").absolute().as_uri())
        assert noticed == ["request"]
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        page.pdf(path="report.pdf", format="A4")
    printed = subprocess.run([pdftotext, "report.pdf", "-"], capture_output=True, text=True, check=True).stdout
    assert "<script>alert(1)</script>" in printed
    assert "Each score explained" in printed
