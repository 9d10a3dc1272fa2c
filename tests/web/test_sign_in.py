"""`ledger serve` with no options and no terminal, as a program and a person in Chromium meet it."""

import json
import re
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from ledger.web.access import Access
from ledger.web.app import viewer
from tests.support.samples import score
from tests.support.shell import start
from tests.web.browsing import follow, listening, press, submit
from tests.web.viewing import TOKEN


@pytest.fixture(autouse=True)
def _scored(ledger):
    score(ledger, [80], name="private-name")


@contextmanager
def serving(*options):
    with start("serve", "--port", 0, *options) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


def status(url):
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc)) as connection:
        connection.request("GET", f"{address.path}?{address.query}")
        return connection.getresponse().status


@pytest.fixture
def neighbour():
    """A server on another port of loopback, which keeps the headers that it is sent for /runs."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/runs":  # The request for its icon may come at any time, and names its own page.
                server.seen.append(str(self.headers))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_by_default_only_the_printed_link_gets_in_and_only_once():
    with serving("--json") as out:
        printed = json.loads(out.readline())
        assert [status(printed["url"] + path) for path in ("runs", "api/runs", "api/scores/4")] == [401] * 3
        assert [status(printed["sign_in_url"]) for _ in range(2)] == [303, 401]


def test_with_a_token_no_link_is_printed(monkeypatch):
    monkeypatch.setenv("LEDGER_VIEWER_TOKEN", "a-made-up-token-for-tests")
    with serving("--json") as out:
        assert json.loads(out.readline())["sign_in_url"] is None


def test_two_browsers_sign_in_and_another_port_learns_nothing(browser, neighbour):
    with serving() as out:
        assert status(re.search(r"http\S+", out.readline()).group()) == 401
        assert "works once" in out.readline()
        link = out.readline().strip()
        code = link.partition("=")[2]
        first, second, requests = browser.new_page(), browser.new_page(), []
        first.on("request", lambda request: requests.append(request))
        first.goto(link)
        assert code not in first.url
        follow(first, "private-name")
        assert not any(code in request.headers.get("referer", "") for request in requests)

        assert second.goto(link).status == 401
        assert second.goto(first.url).status == 401
        submit(first, "Sign in another browser")
        second.goto(first.locator("pre").inner_text())
        second.get_by_role("link", name="private-name").wait_for()

        elsewhere = f"http://127.0.0.1:{neighbour.server_port}/runs"
        first.get_by_role("link", name="scoreledger").evaluate("(link, url) => link.href = url", elsewhere)
        follow(first, "scoreledger")
        assert neighbour.seen
        assert not re.search("(?i)cookie|referer", "".join(neighbour.seen))


def test_a_wrong_token_can_be_reloaded_and_signing_out_ends_the_session(ledger, page):
    score(ledger, [90])
    with listening(viewer(ledger, Access.of(token=TOKEN))) as port:
        page.goto(f"http://127.0.0.1:{port}/runs")
        page.get_by_label("Token").fill("a wrong one")
        press(page, "Enter")
        assert page.get_by_role("alert").inner_text() == "That is not the token."
        assert page.reload().status == 401
        page.goto(page.url)
        assert page.get_by_role("alert").count() == 0
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.wait_for_url("**/runs")

        inside, cookies = page.url, page.context.cookies()
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/sign-in")
        assert page.context.cookies() == []
        page.context.add_cookies(cookies)
        assert page.goto(inside).status == 401
