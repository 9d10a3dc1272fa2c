"""`ledger serve` in a process of its own, on loopback, and headless Chromium in front of it."""

import json
import os
import re
import signal

import pytest

from ledger.web.access import TOKEN_VARIABLE
from tests.support.samples import item, reply, score
from tests.support.shell import start
from tests.web.browsing import follow, submit, verify
from tests.web.viewing import TOKEN, story

BEFORE = "👩‍👩‍👧 🎉 <img src=x onerror=alert(1)><script>alert(2)</script> **bold** 𝔘 "
QUOTE = "it <b>always</b> works"


@pytest.fixture
def server(ledger):
    story(ledger)
    marked = item(1, id="<u>odd</u> 🎉", response=f"{BEFORE}{QUOTE}. {'Unbroken' * 30}")
    score(ledger, [90, reply(60, quotes=[QUOTE, "never said"])], [item(0), marked], name="walk")
    with start("serve", "--port", 0, "--json", env=os.environ | {TOKEN_VARIABLE: TOKEN}) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_walk_from_the_run_list_to_a_highlighted_quote(server, page, ledger):
    url, requests, alerts = json.loads(server.stdout.readline())["url"], [], []
    assert url.startswith("http://127.0.0.1:")
    page.goto(url)
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: alerts.append(dialog.message))
    # Whatever the policy blocks is reported there. So, at a time of its own, is Chromium's advice on password fields.
    page.on("console", lambda message: message.type == "verbose" or alerts.append(message.text))
    page.get_by_label("Token").fill(TOKEN)
    submit(page, "Sign in")
    home = page.url.removesuffix("runs")

    follow(page, re.compile("^walk$"))
    follow(page, re.compile("^Scores$"))
    page.get_by_label("Verdict").select_option("failed")
    submit(page, "Filter")
    assert "1 item matches" in page.get_by_role("status").inner_text()
    follow(page, "<u>odd</u> 🎉")

    mark = page.locator("mark")
    assert mark.inner_text() == QUOTE
    assert mark.evaluate("mark => mark.previousSibling.textContent") == BEFORE
    assert mark.evaluate("mark => getComputedStyle(mark).backgroundColor") == "rgb(255, 231, 154)"
    assert page.locator("main :is(img, script, u), .text b").count() == 0
    assert page.locator(".dropped q").inner_text() == "never said"
    page.get_by_text("User prompt").click()
    assert page.locator("details[open] pre").first.text_content() == ledger.explain("walk", "<u>odd</u> 🎉").user_prompt

    scored = page.url.removeprefix(home)
    follow(page, "Verification")
    verify(page, "Verify", until="Verified.")

    page.set_viewport_size({"width": 375, "height": 700})
    first, second = (summary.seq for summary in ledger.runs()[:2])
    paths = ["runs", f"runs/{first}", f"runs/{first}/scores", scored, f"diff?before={first}&after={second}", "health"]
    for path in (*paths, "calibrations", f"calibrations/{ledger.calibration('first').seq}", "verification", "events/0"):
        assert page.goto(home + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    assert not alerts
    assert all(each.startswith(url) and TOKEN not in each for each in requests)

    page.close()  # A connection that it opened during the shutdown would hold that up.
    server.send_signal(signal.SIGINT)
    assert server.communicate() == ("", f"Its token is in {TOKEN_VARIABLE}\n")
    assert server.returncode == 0
