"""Charts, scores side by side, Compare, Health and calibrations, in Chromium and as JSON."""

import html
import json
import re

from tests.quality.making import SCORES, anchors, live
from tests.support.samples import item, reply, rubric, score
from tests.web.browsing import follow, go_back, serious_violations, submit
from tests.web.viewing import finished, seqs, text_of, viewing


def two_models(ledger):
    """Each of 30 prompts has an answer by `small`, and one by `large` that is 10 or 12 better. One has no score."""
    items, replies = [], []
    for n in range(30):
        for model, lead in (("small", 0), ("large", 10 + 2 * (n % 2))):
            items.append(item(n, id=f"{model}-{n}", model=model, language=["de", "en"][n % 2]))
            replies.append(reply(50 + n + lead, reason=f"What {model} got wrong in {n}."))
    items.append(item(30, model="small"))
    return score(ledger, [*replies, "not JSON"], items, name="models").seq


def cells(row):
    return [" ".join(text.split()) for text in row.get_by_role("cell").all_inner_texts() if text.strip()]


def assert_usable(page):
    assert serious_violations(page) == {}
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.set_viewport_size({"width": 1280, "height": 720})


def test_charts_rank_and_slice_models_and_answers_stand_side_by_side(ledger, page, browse):
    run = two_models(ledger)
    home = browse(ledger)
    page.goto(f"{home}/runs/{run}")
    follow(page, "Charts")
    large, small = page.locator("#ranking tbody tr").all()
    assert (cells(large)[0], cells(large)[1][:4], cells(small)[-1]) == ("large", "75.5", "30 of 31 items")
    assert page.locator("#ranking thead text").all_text_contents() == ["60", "65", "70", "75", "80"]
    assert large.locator("circle").get_attribute("cx") == "77.5%"
    difference = cells(page.locator("#differences tbody tr"))
    assert difference == ["large against small", "+11.00 (+10.62 to +11.38)", "more than noise", "30"]

    page.get_by_label("Slice by").select_option("language")
    page.get_by_role("button", name="Show").press("Enter")
    page.wait_for_url(lambda url: "by=language" in url)
    german = page.locator("tbody", has=page.get_by_role("rowheader", name="de", exact=True))
    assert [cells(row)[:2] for row in german.get_by_role("row").all()[1:]] == [["large", "74"], ["small", "64"]]
    assert_usable(page)
    page.locator("#ranking").get_by_role("link", name="31 items").click()
    page.get_by_text("31 items match").wait_for()

    page.goto(f"{home}/scores/{seqs(ledger, 'models')['large-3']}/answers")
    first, second = page.get_by_role("article").all()
    assert [each.locator(".score b").inner_text() for each in (first, second)] == ["65", "53"]
    assert "What small got wrong in 3." in second.inner_text()
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    assert page.get_by_text("Question 3?").count() == 1
    assert_usable(page)


def test_the_charts_have_the_figures_of_stats_also_in_the_background(ledger, monkeypatch):
    run = two_models(ledger)
    ledger.override("models", "small-0", score=99, reason="Read by a person.")
    monkeypatch.setattr("ledger.web.jobs.SMALL", 10)
    with viewing(ledger) as client:
        assert client.get(f"/api/runs/{run}/stats").json()["breakdowns"] is None
        found = finished(client, f"/runs/{run}/stats?by=Language")["breakdowns"]
        assert found["stats"] == json.loads(ledger.stats("models", by="language").model_dump_json())
        assert found["criteria"] == json.loads(ledger.stats("models", by="criterion").model_dump_json())
        assert found["choices"] == ["language"]
        finished(client, f"/runs/{run}/stats?by=langage")
        text = text_of(client.get(f"/runs/{run}/stats?by=langage"))
        assert "no item of this run has a field 'langage'" in text
        assert "large against small" in text


def test_a_slices_count_links_to_a_list_of_that_many_items(ledger):
    towns = ["Zürich", "Zu\u0308rich", " Zürich ", "zürich", "A & B", " "]
    run = score(ledger, [80] * 6, [item(n, town=town) for n, town in enumerate(towns)]).seq
    with viewing(ledger) as client:
        links = re.findall(r'href="([^"]*value=[^"]*)">(\d+) item', client.get(f"/runs/{run}/stats?by=town").text)
        counts = [(int(count), client.get(f"/api{html.unescape(path)}").json()["matching"]) for path, count in links]
        assert counts == [(1, 1), (3, 3), (1, 1)]
        assert client.get(f"/api/runs/{run}/scores?field=town").json()["matching"] == 5


def test_answers_are_paged_and_lose_what_is_erased(ledger, monkeypatch):
    items = [item(n, prompt="Why?" if n < 4 else "How?", subject=f"person-{n}") for n in range(5)]
    score(ledger, [80] * 5, items, name="round")
    seq = seqs(ledger, "round")
    path = f"/scores/{seq['item-1']}/answers"
    monkeypatch.setattr("ledger.web.jobs.SMALL", 10)
    with viewing(ledger) as client:
        assert [each["item"] for each in finished(client, path)["others"]] == ["item-0", "item-2", "item-3"]
        second_page = client.get(f"/api{path}?start=2&limit=2").json()
        assert ([each["item"] for each in second_page["others"]], second_page["total"]) == (["item-3"], 3)
        assert "no other answer" in text_of(client.get(f"/scores/{seq['item-4']}/answers"))
        ledger.erase(subject="person-2", reason="Asked for.", yes=True)
        assert [each["item"] for each in finished(client, path)["others"]] == ["item-0", "item-3"]
        assert "its prompt is not known" in text_of(client.get(f"/scores/{seq['item-2']}/answers"))


def test_compare_starts_with_runs_that_share_items(ledger, page, browse):
    score(ledger, [80, 90], name="monday")
    score(ledger, [70, 70], [item(n, id=f"other-{n}", prompt=f"Other {n}?") for n in range(2)], name="unrelated")
    score(ledger, [60, 90], name="tuesday")
    alike = score(ledger, [70, 70], [item(n, prompt=f"Same id {n}?") for n in range(2)], name="only the ids alike")
    home = browse(ledger)
    page.goto(f"{home}/diff")
    assert page.locator("option:checked").all_inner_texts() == ["monday", "tuesday"]
    page.goto(f"{home}/diff?after={alike.seq}")
    assert page.locator("option:checked").all_inner_texts() == ["choose a run", "only the ids alike"]
    page.get_by_label("Before").select_option(label="unrelated")
    submit(page, "Compare")
    assert "have nothing to compare" in page.inner_text("main")
    assert page.get_by_text("What changed").count() == 0
    go_back(page)
    assert page.locator("option:checked").all_inner_texts() == ["choose a run", "only the ids alike"]


def test_a_changed_pass_mark_is_a_cause_and_leads_to_both_runs_reasons(ledger, page, browse):
    before = score(ledger, [80, 90], name="first").seq
    after = ledger.rescore("first", rubric(version="2", pass_threshold=85), name="stricter").seq
    page.goto(f"{browse(ledger)}/diff?before={before}&after={after}")
    assert page.get_by_text("The verdict flipped for 1 item.").is_visible()
    assert "The pass mark went from 70 to 85." in page.get_by_role("row", name="item-0").inner_text()
    page.get_by_role("link", name="Reasons side by side").press("Enter")
    page.wait_for_url(lambda url: "/diff/items" in url)
    assert "The engine's verdict flipped." in page.locator(".notice").inner_text()
    assert page.locator("article .score .badge").all_inner_texts() == ["passed", "failed"]
    assert_usable(page)


def test_health_raises_a_failed_calibration_and_lists_its_checks(ledger, page, browse):
    live(ledger, SCORES, name="judged")
    page.goto(f"{browse(ledger)}/health")
    assert page.locator(".notice.good").count() == 0
    assert "No alarm. 4 of 7 checks could not be made." in page.locator(".notice").inner_text()
    assert cells(page.get_by_role("row", name="replies be used"))[1:] == [
        "not checked",
        "It takes 20 replies, and the judge has given 12.",
    ]
    failed = ledger.calibrate(anchors=anchors(SCORES[::-1]))
    page.reload()
    assert page.get_by_text("No alarm").count() == 0
    assert "The judge does not agree with people" in page.locator(".notice.bad").inner_text()
    assert_usable(page)
    page.get_by_role("link", name="see the calibration").click()
    page.wait_for_url(f"**/calibrations/{failed.seq}")


def test_a_superseded_calibration_names_the_one_that_stands(ledger, page, browse):
    live(ledger, SCORES)
    passed = ledger.calibrate(anchors=anchors(SCORES))
    failed = ledger.calibrate(anchors=anchors(SCORES[::-1]))
    page.goto(f"{browse(ledger)}/calibrations/{passed.seq}")
    assert page.locator("h1 .badge").inner_text() == "superseded"
    assert_usable(page)
    page.get_by_role("link", name="The calibration of").click()
    page.wait_for_url(f"**/calibrations/{failed.seq}")
    assert page.locator("h1 .badge").inner_text() == "failed calibration"


def test_a_disagreement_has_the_scale_of_each_side(ledger, page, browse):
    score(ledger, SCORES)
    seq = ledger.calibrate(anchors=anchors([1, 1, 2, 2, 4, 3, 3, 4, 4, 4, 5, 5])).seq
    page.goto(f"{browse(ledger)}/calibrations/{seq}")
    titles = [" ".join(text.split()) for text in page.get_by_role("columnheader").all_inner_texts()]
    assert "`" not in page.inner_text("main")
    assert titles == ["Item", "Judge (0 to 100)", "People (own scale, ratings given: 1 to 5)"]
