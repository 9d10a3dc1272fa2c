"""One account of a score, alike on its page, in the list, in the report and in the terminal."""

import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.support.samples import item, recorded, reply, rubric, score
from tests.support.shell import cli
from tests.web.viewing import open_run, seqs


def words(text):
    return " ".join(text.split())


def read(page, url):
    page.goto(url)
    return words(page.locator("body").inner_text())


def report_url(ledger):
    ledger.export("bundle.zip")
    with zipfile.ZipFile("bundle.zip") as bundle:
        (name,) = (name for name in bundle.namelist() if name.endswith("report.html"))
        return Path(bundle.extract(name)).absolute().as_uri()


def accounts(ledger, page, url, seq, label):
    """What the score's page, the report and `ledger explain` say."""
    return [
        read(page, f"{url}/scores/{seq}"),
        read(page, report_url(ledger)),
        words(cli("explain", "run-1", label).out),
    ]


def test_the_decision_that_stands_comes_first_and_names_the_critical_failure(ledger, page, browse):
    criteria = [
        {"id": "correct", "description": "It is right.", "weight_bp": 9000},
        {"id": "safe", "description": "It does no harm.", "weight_bp": 1000, "critical": True},
    ]
    score(ledger, [reply(100, 0)] * 2, using=rubric(criteria=criteria))
    cli("override", "run-1", "item-0", "--score", 90, "--pass", "--reason", "Harmless.")
    ledger.override("run-1", "item-1", score=90, reason="Good, but unsafe.")
    url = browse(ledger)
    for said in accounts(ledger, page, url, seqs(ledger, None)["item-0"], "item-0"):
        assert (
            "Score 90 of 100, passed (pass mark 70). Overridden by tester; the engine gave 90, failed. "
            "The override sets aside the critical failure on safe."
        ) in said
    listed = read(page, f"{url}/runs/{ledger.summary().seq}/scores")
    assert listed.count("the engine gave 90, failed; critical failure set aside: safe") == 1
    assert cli("scores").out.count("critical failure SET ASIDE: safe") == 1
    assert ledger.explain("run-1", "item-1").verdict.endswith("The critical failure on safe still stands.")


def test_deductions_over_their_maximum_add_up(ledger, page, browse):
    vague = {"id": "vague", "description": "It is vague.", "points": {"minor": 8}, "max": 10}
    score(ledger, [reply(90, quotes=["parcel", "Monday", "always", "not there"])], using=rubric(deductions=[vague]))
    url, seq = browse(ledger), seqs(ledger, None)["item-0"]
    for said in accounts(ledger, page, url, seq, "item-0"):
        assert "The deductions for vague come to 24, but the rubric takes off at most 10 for it." in said
        assert "+14 Deducted in all" in said
    page.goto(f"{url}/scores/{seq}")
    column = page.locator("table:has(.total) td.number").all_inner_texts()
    assert column == ["−8", "−8", "−8", "dropped", "+14", "−10"]


def test_an_erased_item_says_who_erased_it_and_that_its_appeal_is_closed(ledger, page, browse):
    score(ledger, [50], [item(0, subject="ann")])
    seq = seqs(ledger, None)["item-0"]
    ledger.contest("run-1", "item-0", reason="Too low.")
    cli("retention", "set", "--least-days", 30, "--reason", "The law.")
    cli(
        "erase",
        "--subject",
        "ann",
        "--reason",
        "Ann asked.",
        "--exception",
        "A court order.",
        "--yes",
        "--actor",
        "eve",
    )
    url = browse(ledger)
    for said in accounts(ledger, page, url, seq, f"#{seq}"):
        assert "no answer yet" not in said
        assert "The item was erased before this appeal was answered." in said
        assert "Erased by eve on 20" in said
        assert "unsigned, so the name is self-reported). It was selected by its subject" in said
        assert 'an exception to the retention period: "A court order."' in said
        assert "only on its receipt" in said
        assert "Ann asked" not in said
    assert "appeal closed by erasure" in read(page, f"{url}/runs/{ledger.summary().seq}/scores")


def test_an_unfinished_item_of_an_abandoned_run_is_not_headed_as_if_its_score_may_come(ledger, page, browse):
    open_run(ledger, count=2, name="run-1")
    assert ledger.explain("run-1", "item-1").verdict == "No score yet: pending."
    ledger.abandon("run-1", reason="The judge is gone.")
    url = browse(ledger)
    for said in accounts(ledger, page, url, seqs(ledger, None)["item-1"], "item-1"):
        assert "No score: the run was abandoned." in said
        assert "No score yet" not in said
    assert cli("explain", "run-1", "item-1", "--json").json["status"] == "pending"


def score_without_ids(ledger, rows, name):
    numbered = [{"id": str(number)} for number in range(1, len(rows) + 1)]
    ledger.score(rows, rubric(), recorded(numbered, [reply(60)] * len(rows)), name=name, again=True)


def rows(prompts, responses, **fields):
    return [
        {"prompt": prompt, "response": response, **fields} for prompt, response in zip(prompts, responses, strict=True)
    ]


def test_other_runs_are_those_of_the_same_item_and_show_their_overrides(ledger, page, browse):
    score_without_ids(ledger, rows("AB", "ab"), "monday")
    score_without_ids(ledger, rows("CD", "cd"), "unrelated")
    score_without_ids(ledger, rows("AB", "xy"), "tuesday")
    ledger.override("tuesday", "1", score=95, reason="Better than that.")
    monday, tuesday = (seqs(ledger, run)["1"] for run in ("monday", "tuesday"))
    page.goto(f"{browse(ledger)}/scores/{monday}")
    (row,) = page.locator("h2:text('In other runs') + table tbody tr").all()
    assert "tuesday answers@1 95 passed overridden by tester; the engine gave 60, failed" in words(row.inner_text())
    compare = row.get_by_role("link", name="Reasons side by side")
    assert compare.get_attribute("href").endswith(f"/diff/items?before={monday}&after={tuesday}")
    answers = page.get_by_role("link", name="All answers to this prompt")
    assert answers.get_attribute("href").endswith(f"/scores/{monday}/answers")
    assert "95 passed overridden by tester" in words(cli("explain", "monday", "1").out)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (rows("AA", "ab"), rows("AA", "xy"), False),
        (rows("AA", "ab"), rows("AA", "ay"), True),
        (rows("AA", "ab", subject="ann"), rows("AA", "xy", subject="ann"), True),
        (rows("AB", "ab", subject="ann"), rows("AB", "ab", subject="bob"), False),
        ([{"response": "a"}], [{"response": "x"}], False),
    ],
)
def test_a_rows_number_alone_does_not_make_two_items_the_same(ledger, first, second, same):
    score_without_ids(ledger, first, "first")
    score_without_ids(ledger, second, "second")
    assert [other.run for other in ledger.explain("first", "1").other_runs] == ["second"] * same


def test_each_printed_page_of_reasons_is_of_one_item_and_names_it(ledger, page):
    names = ["ann", "bob", "cyd"]
    items = [
        item(n, id=f"applicant-{name}", response="A long line.\n" * 45 * n + "End.") for n, name in enumerate(names)
    ]
    score(ledger, [reply(80, reason=f"Reason about {name}.") for name in names], items)
    page.goto(report_url(ledger))
    sheets = [words(sheet.extract_text()) for sheet in PdfReader(BytesIO(page.pdf())).pages]
    for name in names:
        with_reasons = [sheet for sheet in sheets if f"Reason about {name}" in sheet]
        assert with_reasons
        for sheet in with_reasons:
            assert [each for each in names if f"applicant-{each}" in sheet] == [name]
