"""The commands of docs/viewer.md, and its table of pages."""

import json
import re
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.docs import blocks, start_shell, text
from tests.support.needs import tool
from tests.support.passkey import SoftPasskey
from tests.support.roster import add_passkey, start_roster
from tests.support.samples import score
from tests.support.shell import cli
from tests.web.viewing import TOKEN, viewing

PAGE = "docs/viewer.md"
ON_A_FREE_PORT = 'ledger() { exec ledger "$@" --port 0 --json; }\n'


@pytest.fixture(autouse=True)
def _scored(ledger):
    score(ledger, [80])


@contextmanager
def serving(script, **variables):
    """Gives a function that asks for the runs under a host name, and returns the status and the JSON."""

    def ask(host="localhost"):
        with closing(HTTPConnection(address.netloc)) as connection:
            connection.request("GET", "/api/runs", headers={"Host": host, "Authorization": f"Bearer {TOKEN}"})
            response = connection.getresponse()
            return response.status, json.load(response)

    on_loopback = script.replace("--host 0.0.0.0", "--host 127.0.0.1")
    with start_shell(ON_A_FREE_PORT + on_loopback, **{"LEDGER_VIEWER_TOKEN": TOKEN, **variables}) as process:
        try:
            address = urlsplit(json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))["url"])
            assert address.hostname == "127.0.0.1"
            yield ask
        finally:
            process.kill()


def test_a_ledger_and_someone_elses_bundle_are_served(ledger):
    of_ledger, of_bundle = blocks(PAGE)[0].splitlines()
    Path("owner.key").write_text(ledger.export("bundle.zip").key)
    with serving(of_ledger) as own, serving(of_bundle, LEDGER_HOME="no-home") as other:
        shown = [ask()[1]["ledger"] for ask in (own, other)]
    assert [(each["source"], each["trusted"]) for each in shown] == [("ledger", True), ("bundle", True)]


def test_a_viewer_with_a_name_asks_for_its_token():
    tool("openssl")
    with serving(blocks(PAGE)[1]) as ask:
        assert [ask(host)[0] for host in ("scores.example.org", "other.test")] == [401, 421]


def test_each_path_is_listed(ledger):
    with viewing(ledger) as client:
        paths = client.get("/openapi.json").json()["paths"]
    rows = re.findall(r"^\| (`/.*?) \|", text(PAGE), re.MULTILINE)
    listed = {f"/api{path}" for row in rows for path in re.findall(r"`([^`?]+)[^`]*`", row)}
    assert listed == {re.sub(r"{\w+}", "SEQ", path) for path in paths}


def test_the_review_guide_adds_a_person_and_calibrates_from_a_queue(ledger):
    serve, add, rate = blocks("docs/review.md")
    score(ledger, [10, 90], name="grants")
    start_roster()
    cli(*add.replace("MFkwEwYH...", SoftPasskey().text.split(":")[2]).split()[1:])
    ray, (draw, calibrate) = add_passkey("ray", "rater"), (line.split()[1:] for line in rate.splitlines())
    queue = cli(*draw, "--json").json
    ray.rate(ledger, "ray", queue["seq"], next(ledger.scores("grants")).seq, 15)
    assert cli(*calibrate, "--json", expect=1).json["n"] == 1
    with start_shell(ON_A_FREE_PORT + serve) as process:
        url = json.loads(process.stdout.readline())["url"]
        process.kill()
    assert url.startswith("http://localhost:")
