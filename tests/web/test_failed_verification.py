"""A failed verification stands until one passes, and each fault says where it lies and what to do."""

import threading
from pathlib import Path

import pytest

from ledger import Ledger, StorageError
from ledger.store.home import new_key
from tests.support.databases import drop_guards, sql
from tests.support.samples import item, score
from tests.support.shell import cli, start
from tests.web.browsing import follow, serious_violations, verify
from tests.web.viewing import finished, seqs, text_of, viewing

WARNING = "Do not rely on these scores"


class Interrupted(Ledger):
    """Its second verification waits for `go`, and then loses the database."""

    def __init__(self, location):
        super().__init__(location)
        self.go, self.verifications = threading.Event(), 0

    def verify(self, **options):
        self.verifications += 1
        if self.verifications == 2:
            self.go.wait(300)
            raise StorageError("the made-up database is down")
        return super().verify(**options)


@pytest.fixture
def edited(ledger):
    """The seq of the item whose row in `scores` is edited."""
    score(ledger, [80, 40], [item(0), item(1, id="secret-name")], name="round")
    seq = seqs(ledger, "round")["secret-name"]
    sql(ledger.location, "UPDATE scores SET final = 99 WHERE item = :item", item=seq)
    return seq


def warns(client):
    return WARNING in client.get("/runs").text


def test_it_stays_while_another_runs_after_an_error_and_after_a_restart(ledger, edited, page, browse):
    interrupted = Interrupted(ledger.location)
    url = browse(interrupted)

    def pages_that_warn():
        paths = ("/runs", f"/scores/{edited}", "/health", "/verification")
        return [WARNING in page.request.get(url + path).text() for path in paths]

    page.goto(f"{url}/verification")
    verify(page, "Verify", until="Read on")
    verify(page, "Verify again", until="It goes on if you leave")
    while_running = pages_that_warn()
    interrupted.go.set()
    assert while_running == [True] * 4
    page.get_by_text("the made-up database is down").wait_for()
    assert pages_that_warn() == [True] * 4

    url = browse(ledger)
    assert pages_that_warn() == [True] * 4
    page.goto(f"{url}/verification")
    fault = page.locator("section.card")
    assert "Run ledger rebuild" in fault.inner_text()
    assert fault.get_by_role("link", name="round").get_attribute("href").endswith(f"/runs/{ledger.summary().seq}")
    assert not serious_violations(page)
    follow(page, "secret-name")
    assert page.url == f"{url}/scores/{edited}"

    ledger.rebuild()
    assert pages_that_warn() == [True] * 4
    page.goto(f"{url}/verification")
    verify(page, "Verify", until="Verified.")
    assert pages_that_warn() == [False] * 4


def test_only_a_full_verification_at_the_command_line_clears_it(ledger, edited):
    with viewing(ledger) as client:
        finished(client, "/verification")
        (note,) = (ledger.connector.home.folder / "failures").iterdir()
        assert "secret-name" not in note.read_text()
        cli("verify", expect=4)
        assert warns(client)
        cli("rebuild")
        Path("checkpoint.txt").write_text(str(ledger.checkpoint()))
        cli("verify", "--since", "checkpoint.txt")
        assert warns(client)
        cli("verify")
        assert not warns(client)
        assert WARNING not in client.get("/verification").text


def test_it_is_kept_in_memory_if_the_home_cannot_be_written(ledger, edited):
    (ledger.connector.home.folder / "failures").write_text("A file in the folder's place stops even root.")
    with viewing(ledger) as client:
        finished(client, "/verification")
        assert warns(client)
        assert "a restart of the viewer forgets this warning" in client.get("/verification").text
        ledger.rebuild()
        finished(client, "/verification")
        assert not warns(client)


def test_a_bundles_failure_is_its_own_and_is_shown_though_it_does_not_open(ledger):
    score(ledger, [80])
    ledger.export("bundle.zip")
    bundle = Ledger("bundle.zip", keys=[str(new_key().verifier)])
    with viewing(bundle) as client:
        (fault, *_) = finished(client, "/verification")["failure"]["faults"]
        assert "ask its sender" in fault["advice"]
    with viewing(bundle) as client:
        assert warns(client)
    with viewing(ledger) as client:
        assert not warns(client)


def test_a_page_that_meets_damage_says_where_and_what_to_do(ledger, edited, page, browse):
    drop_guards(ledger.location)
    sql(ledger.location, "UPDATE attachments SET content = :text WHERE seq = :seq", text=b"{}", seq=edited)
    assert page.goto(f"{browse(ledger)}/scores/{edited}").status == 500
    said = page.locator("main").inner_text()
    assert "error 500" not in said.lower()
    assert f"run round, item #{edited}, event {edited}" in said
    assert "restore the ledger from a backup" in said
    assert not serious_violations(page)
    with viewing(ledger) as client:
        finished(client, "/verification")
        assert f"In run round, item #{edited}" in text_of(client.get("/verification"))


def test_a_wrong_key_is_refused_at_the_start(ledger):
    ledger.init()
    with start("serve", "--port", 0, "--key", new_key().verifier) as process:
        try:
            assert process.stdout.readline() == ""
            assert process.wait() == 4
            assert "not by the key that was given" in process.stderr.read()
        finally:
            process.kill()
