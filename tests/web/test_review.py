"""Reviewing and rating in Chromium, with a virtual authenticator for each person."""

import json
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.web.access import Access
from ledger.web.app import viewer
from tests.checker.browser import Checker
from tests.support.roster import score_round
from tests.support.samples import item, reply, score
from tests.support.shell import cli, start
from tests.web.browsing import follow, listening, serious_violations, submit, tls_proxy, with_authenticator
from tests.web.viewing import HOSTILE


class Office:
    """A viewer under --review, whose admin is Ada."""

    def __init__(self, browser, stack, url):
        self.browser, self.stack, self.url = browser, stack, url

    def make_passkey(self, name):
        """Gives a browser of their own, and the command that its page shows."""
        context = self.stack.enter_context(self.browser.new_context(ignore_https_errors=True))
        context.set_default_timeout(60_000)
        page = with_authenticator(context.new_page())
        page.goto(self.url)
        follow(page, "Make a passkey")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        page.locator("#made").wait_for()
        return page, shlex.split(page.locator("#made pre").inner_text())

    def join(self, name, role):
        page, command = self.make_passkey(name)
        cli(*command[1:], role, "--actor", "ada")
        follow(page, "Sign in")
        submit(page, "Sign in with a passkey")
        return page


@pytest.fixture
def admin(ledger):
    score_round(ledger)
    ada = Ledger(actor="ada")
    return ada.add_person("ada", ada.personal_key("ada"), role="admin").admin


@pytest.fixture
def office(ledger, admin, browser):
    with ExitStack() as stack:
        port = stack.enter_context(listening(viewer(ledger, Access.of(review=True))))
        yield Office(browser, stack, f"http://localhost:{port}")


def refused(page, button):
    page.get_by_role("button", name=button).click()
    return page.locator("form [role=alert]:visible").inner_text()


def fill_override(page, final, reason="Read again."):
    page.get_by_label("Score, 0 to 100").fill(str(final))
    page.get_by_label("Reason for the override").fill(reason)


def home(page):
    return "/".join(page.url.split("/")[:4])


def is_accessible_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    return (serious_violations(page), page.evaluate("document.documentElement.scrollWidth")) == ({}, 375)


def test_a_decision_by_two_passkeys_passes_verify_and_the_checker(location, ledger, admin, office, page):
    ledger.contest("round", "item-0", reason=HOSTILE)
    cli("people", "require", "--reviewers", 2, "--actor", "ada")
    rex, sam = office.join("Rex O'Hara", "reviewer"), office.join("sam", "reviewer")
    assert "Open appeals (1)" in rex.inner_text("main")
    assert is_accessible_on_a_phone(rex)
    follow(rex, "item-0")
    assert is_accessible_on_a_phone(rex)
    fill_override(rex, 72.5, "Über <b>fair</b> 🎉")
    submit(rex, "Sign the override")
    assert rex.get_by_role("button", name="confirm").count() == 0
    assert ledger.explain("round", "item-0").effective_final == 40

    sam.reload()
    assert "would give it 72.5: Über <b>fair</b> 🎉" in sam.inner_text("main")
    follow(sam, "item-0")
    assert "The item would then pass." in sam.inner_text(".decide")
    submit(sam, "Sign and confirm it")
    follow(sam, "Inbox")
    assert sam.locator("main table").count() == 0
    override = ledger.explain("round", "item-0").override
    assert (override.final, override.signed_by) == (72.5, ["Rex O'Hara", "sam"])

    verification = cli("verify", "--admin", admin, "--json").json
    assert (verification["ok"], verification["checks"]["authority"]) == (True, "passed")
    ledger.export("ann.zip", subject="ann")
    Path("checker.html").write_text(cli("checker").out, encoding="utf-8")
    shown = Checker(page, Path("checker.html").absolute()).check("ann.zip", verification["key"], admin)
    assert (shown.answer, shown.failed) == ("yes", set())
    assert "Rex O'Hara" in shown.text


def test_of_two_reviewers_who_race_on_an_appeal_the_second_is_stopped(ledger, office):
    ledger.contest("round", "item-0", reason="Too low.")
    rex, sam = office.join("rex", "reviewer"), office.join("sam", "reviewer")
    for page in (rex, sam):
        follow(page, "item-0")
    fill_override(sam, 90)
    rex.get_by_label("Reason for refusing").fill("It is right.")

    held = []
    sam.route("**/sign/commit", lambda route: held.append(route))
    with sam.expect_request("**/sign/commit"):
        sam.get_by_role("button", name="Sign the override").click()
    while not held:
        sam.evaluate("0")  # Playwright runs a handler only during a call.
    submit(rex, "Sign the refusal")
    held[0].continue_()
    assert "has just appealed or decided" in sam.locator("form [role=alert]:visible").inner_text()
    assert "has just appealed or decided" in refused(sam, "Sign the override")  # From the page as it was.
    assert [(each.kind, each.actor) for each in ledger.decisions()] == [("appeal", "tester"), ("refusal", "rex")]
    assert ledger.verify().ok


def test_a_removed_person_is_signed_out_and_an_unknown_one_never_in(ledger, office):
    rex = office.join("rex", "reviewer")
    rex.goto(f"{home(rex)}/scores/{ledger.explain('round', 'item-0').seq}")
    fill_override(rex, 90)
    cli("people", "remove", "rex", "--actor", "ada")
    size = ledger.checkpoint().size
    assert "off the roster" in refused(rex, "Sign the override")
    assert rex.reload().status == 401
    assert is_accessible_on_a_phone(rex)
    assert "not on the roster" in refused(rex, "Sign in with a passkey")

    eve, _ = office.make_passkey("ada")
    assert is_accessible_on_a_phone(eve)
    eve.goto(office.url)
    assert "not on the roster" in refused(eve, "Sign in with a passkey")
    assert ledger.checkpoint().size == size


def test_a_button_pressed_at_once_on_a_slow_link_still_uses_the_passkey(office):
    page, command = office.make_passkey("ray")
    cli(*command[1:], "rater", "--actor", "ada")

    def delay(route):
        page.wait_for_timeout(1000)
        route.continue_()

    page.route("**/review.js", delay, times=1)
    with page.expect_navigation(wait_until="commit"):
        page.get_by_role("link", name="Sign in").click()
    submit(page, "Sign in with a passkey")
    assert "There is nothing to rate yet." in page.inner_text("body")


def test_another_site_can_neither_draft_nor_sign_out(ledger, office):
    rex = office.join("rex", "reviewer")
    inside, seq = home(rex), ledger.explain("round", "item-0").seq

    async def neighbour(scope, receive, send):
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/html")]})
            form = f'<form method=post action="{inside}{scope["path"]}"><button name=decision value=override>Win'
            await send({"type": "http.response.body", "body": form.encode()})

    with listening(neighbour) as port:
        for host in ("localhost", "127.0.0.1"):  # A browser sends the first one's requests with the cookie.
            for path in (f"/sign/decision/{seq}", "/sign/commit", "/sign-out"):
                rex.goto(f"http://{host}:{port}{path}")
                with rex.expect_navigation() as navigation:
                    rex.get_by_role("button").click()
                assert navigation.value.status == 403
    assert rex.goto(f"{inside}/inbox").ok


def test_raters_rate_blind_and_their_ratings_calibrate_the_judge(ledger, office):
    items = [item(n, id=f"secret-id-{n}", model="secret-model", region="secret-region") for n in range(2)]
    score(ledger, [reply(each, reason="A secret reason.") for each in (37, 83)], items, name="blind")
    queue = cli("sample", "blind", "--n", 2, "--queue", "--json").json
    ray, zoe = office.join("ray", "rater"), office.join("zoe", "rater")
    for page, ratings in ((ray, {"(0)": 41.5, "(1)": 91.5}), (zoe, {"(0)": 20.5, "(1)": 70.5})):
        follow(page, "blind")
        for _ in ratings:
            (rating,) = (rating for mark, rating in ratings.items() if mark in page.inner_text("main"))
            as_json = page.request.get(page.url.replace("/rate", "/api/rate")).json()
            seen = page.inner_text("main") + json.dumps([as_json["item"], as_json["queue"] | {"seq": 0}])
            assert not any(hidden in seen for hidden in ("secret", "37", "83", "41.5", "91.5"))
            page.get_by_label("Your score").fill(str(rating))
            submit(page, "Sign the rating")
        assert "You have rated 2 of 2" in page.inner_text("main")
    follow(zoe, "Back to item 2")
    assert "You gave it" in zoe.inner_text("main")
    assert is_accessible_on_a_phone(zoe)

    seq, run = next(ledger.scores("blind")).seq, ledger.summary("blind").seq
    for path in (f"/scores/{seq}", f"/api/scores/{seq}", f"/rate/../runs/{run}", f"/events/{seq + 5}", "/inbox"):
        assert ray.goto(home(ray) + path).status == 403, path

    result = cli("calibrate", "blind", "--actor", "ada", "--json", expect=1).json  # Two items are too few to pass.
    assert [(each["judge"], each["human"]) for each in result["pairs"]] == [(37, 31), (83, 81)]
    assert (result["sample"], result["raters"]["n"]) == (queue["seq"], 2)
    assert ledger.verify().ok


def test_a_passkey_signs_in_and_decides_behind_a_tls_proxy(ledger, admin, browser, tmp_path):
    name = "scores.localhost"  # Chromium takes any such name to loopback.
    with ExitStack() as stack:
        server = stack.enter_context(start("serve", "--review", "--port", 0, "--allow-host", name, "--json"))
        stack.callback(server.kill)
        url = json.loads(server.stdout.readline())["url"]
        assert url.startswith("http://localhost:")
        port = stack.enter_context(tls_proxy(url.replace("localhost", "127.0.0.1"), name, tmp_path))
        rex = Office(browser, stack, f"https://{name}:{port}").join("rex", "reviewer")
        assert [(each["secure"], each["httpOnly"]) for each in rex.context.cookies()] == [(True, True)]
        rex.goto(f"{home(rex)}/scores/{ledger.explain('round', 'item-0').seq}")
        fill_override(rex, 90)
        submit(rex, "Sign the override")
        assert rex.goto(f"https://other.localhost:{port}/").status == 421
    assert ledger.people().people[1].passkey.startswith(f"passkey:{name}:")
    assert ledger.explain("round", "item-0").override.signed_by == ["rex"]
