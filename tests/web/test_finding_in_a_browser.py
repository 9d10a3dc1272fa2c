"""Finding scores in Chromium: counts and their links, the form, and stepping through a list."""

import re

import pytest

from tests.support.samples import item, reply, rubric, score
from tests.web.browsing import go_back, press, serious_violations


@pytest.fixture
def run(ledger, browse):
    """The address of a run with overrides and appeals. item-2 is overridden to just under a bin's edge."""
    items = [item(number, model=f"model-{number % 2}") for number in range(9)]
    items[8]["generation_error"] = "timeout"
    replies = [95, 40, 30, 70, 20, reply(90, rules=["invented"]), "not JSON", "not JSON", 90]
    seq = score(ledger, replies, items, using=rubric(decimals=3), name="round").seq
    for number, final in [(1, 85), (2, "69.999"), (6, 75), (8, 10)]:
        ledger.override("round", f"item-{number}", score=final, reason="Read by a person.")
    for number in (3, 4):
        ledger.contest("round", f"item-{number}", reason="Too low.")
    ledger.refuse("round", "item-4", reason="It is not.")
    return f"{browse(ledger)}/runs/{seq}"


def shown(page):
    return page.locator("td.main > a").all_inner_texts()


def test_every_count_agrees_with_the_list_that_it_links_to(page, run):
    page.goto(run)
    links = page.locator("main a[aria-label]").evaluate_all(
        "all => all.map(a => [a.ariaLabel, a.getAttribute('href')])"
    )
    assert {"Passed: 4", "Failed: 4", "Unscored: 1", "Scores from 60: 1", "invented: 1"} <= dict(links).keys()
    assert page.locator("svg .count").all_text_contents() == [label[-1] for label, _ in links if "from" in label]
    assert re.search(r"4 passed and 4 failed.*Before overrides.*2 passed and 4 failed", page.inner_text("main"), re.S)
    assert not serious_violations(page)
    for label, address in links:
        page.goto(run.split("/view-")[0] + address)
        assert len(shown(page)) == int(label.rpartition(": ")[2]), label


def test_open_appeals_are_shown_and_refused_ones_are_found(page, run):
    page.get_by_role("link", name="1 open appeal").click()
    page.wait_for_url("**review=open")
    assert shown(page) == ["item-3"]
    page.goto(run)
    assert page.get_by_role("link", name="Appeal open: 1").is_visible()
    page.get_by_role("link", name="Appeal refused: 1").click()
    page.wait_for_url("**review=refused")
    assert shown(page) == ["item-4"]


def test_after_back_the_form_shows_what_is_applied(page, run):
    page.goto(f"{run}/scores?min=10")
    page.get_by_label("Verdict").select_option("failed")
    page.get_by_label("Score from").fill("30")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**verdict=failed**")
    go_back(page)
    assert (page.get_by_label("Verdict").input_value(), page.get_by_label("Score from").input_value()) == ("", "10")


def test_a_backward_range_keeps_its_form(page, run):
    assert page.goto(f"{run}/scores?min=90&max=50").status == 400
    assert page.get_by_label("Score from").count() == 1
    assert "no score is from 90 to 50" in page.get_by_role("alert").inner_text()
    page.get_by_label("Score to").fill("100")
    page.keyboard.press("Enter")
    page.wait_for_url("**max=100**")
    assert shown(page) == ["item-0"]


def test_a_page_ignores_parameters_that_it_does_not_know(page, run):
    assert page.goto(f"{run.rpartition('/')[0]}?utm_source=mail").ok
    assert page.goto(f"{run}/scores?min=90&utm_source=mail&utm_source=chat").ok
    assert shown(page) == ["item-0"]
    assert page.get_by_role("link", name="This page as JSON").get_attribute("href").endswith("/scores?min=90")


def test_keys_search_and_step_through_a_sorted_list_and_back_to_the_same_place(page, run):
    page.goto(f"{run}/scores?limit=2")
    page.keyboard.press("/")
    page.keyboard.type("MADE-UP")
    press(page, "Enter")
    page.get_by_role("table").get_by_role("link", name="Score").focus()
    press(page, "Enter")
    assert (shown(page), page.locator("mark").first.inner_text()) == (["item-4", "item-5"], "made-up")
    assert not serious_violations(page)
    page.get_by_role("link", name="item-4").focus()
    press(page, "Enter")
    for key in "jjjk":
        press(page, key)
    assert page.title().startswith("item-2")
    assert "3 of 6" in page.get_by_role("navigation", name="This list").inner_text()
    press(page, "u")
    assert shown(page) == ["item-2", "item-3"]
    assert page.locator(":target:focus").inner_text() == "item-2"
