"""What the viewer accepts from a passkey, and what a rater can reach, with a passkey in software."""

import re

import pytest
from fastapi.testclient import TestClient

from ledger.web.access import Access
from ledger.web.app import viewer
from tests.support import engine_2
from tests.support.databases import drop_guards, sql
from tests.support.roster import acting, add_passkey, score_round, start_roster
from tests.support.shell import cli
from tests.web.viewing import TOKEN, text_of, viewing

JSON = {"Accept": "application/json"}


class Visitor:
    def __init__(self, app, passkey):
        self.passkey, self.client = passkey, TestClient(app, base_url="http://localhost:8400")
        signed_in = self.client.post("/passkey/sign-in", data=self.answer(), headers=JSON)
        self.home = signed_in.json()["next"].removesuffix("/")

    def answer(self, **changes):
        return self.passkey.answer(self.client.post("/passkey/challenge").json(), **changes)

    def get(self, path):
        return self.client.get(self.home + path)

    def post(self, path, **form):
        return self.client.post(self.home + path, data=form, headers=JSON)

    def sign(self, path, **form):
        """Gives the first refusal, or else the commit's answer."""
        drafted = self.post(path, **form)
        return self.post("/sign/commit", **self.passkey.answer(drafted.json())) if drafted.is_success else drafted


@pytest.fixture
def app(ledger):
    score_round(ledger)
    start_roster()
    return viewer(ledger, Access.of(token=TOKEN, review=True))


def override(ledger, **changes):
    shown = ledger.explain("round", "item-0")
    form = {"decision": "override", "score": "90", "reason": "Read again.", "seen": shown.events[-1].seq}
    return f"/sign/decision/{shown.seq}", form | changes


def detail(response):
    return response.status_code, response.json()["problem"]["detail"]


@pytest.mark.parametrize("algorithm", ["ES256", "RS256"])
def test_a_reviewer_with_a_terminal_key_can_have_a_passkey_too(ledger, app, algorithm):
    rex = Visitor(app, add_passkey("rex", "reviewer", algorithm=algorithm))
    path, form = override(ledger)
    assert rex.sign(path, **form).is_success
    acting("rex").override("round", "item-1", score=10, reason="From the terminal.")
    assert [record.override.signed_by for record in ledger.scores() if record.override] == [["rex"], ["rex"]]
    assert ledger.verify().ok


def test_a_sign_in_takes_a_fresh_challenge_on_the_viewers_own_origin(app):
    rex = Visitor(app, add_passkey("rex", "reviewer"))
    used = rex.answer()
    assert rex.client.post("/passkey/sign-in", data=used).is_success
    wrong = [used, rex.answer(flags=1), rex.answer(host="example.org"), {"credential": "[1]"}, {}]
    wrong += [{"credential": "[" * 10_000}]
    wrong += [rex.answer(origin="http://localhost:8401"), rex.passkey.answer({"challenge": "AAAA"})]
    for form in wrong:
        response = rex.client.post("/passkey/sign-in", data=form)
        assert (response.status_code, "set-cookie" in response.headers) == (409, False)


def test_a_draft_is_signed_once_and_only_by_its_own_person(ledger, app):
    rex, sam = (Visitor(app, add_passkey(name, "reviewer")) for name in ("rex", "sam"))
    path, form = override(ledger)
    size = ledger.checkpoint().size
    options = rex.post(path, **form).json()
    assert sam.post("/sign/commit", **sam.passkey.answer(options)).status_code == 409
    assert "not the passkey of rex" in detail(rex.post("/sign/commit", **sam.passkey.answer(options)))[1]
    assert ledger.checkpoint().size == size
    answer = rex.passkey.answer(rex.post(path, **form).json())
    assert [rex.post("/sign/commit", **answer).status_code for _ in range(2)] == [200, 409]
    assert ledger.checkpoint().size == size + 2


def test_a_mistake_is_named_before_the_passkey_is_asked(ledger, app):
    rex = Visitor(app, add_passkey("rex", "reviewer"))
    mistakes = [
        ({"score": "150"}, 400, "from 0 to 100"),
        ({"reason": " "}, 400, "a reason is required"),
        ({"decision": "erase"}, 400, "override, refuse or confirm"),
        ({"decision": "refuse"}, 409, "no open contest"),
        ({"decision": "confirm"}, 409, "no decision that waits"),
    ]
    for changes, status, words in mistakes:
        path, form = override(ledger, **changes)
        found, said = detail(rex.post(path, **form))
        assert (found, words in said) == (status, True), said
    acting("rex").contest("round", "item-0", reason="His own.")
    path, form = override(ledger)
    assert detail(rex.post(path, **form)) == (409, "rex made the appeal, and nobody decides their own")


def test_neither_the_token_nor_a_viewer_without_review_can_write(ledger, app):
    path, form = override(ledger)
    with TestClient(app, base_url="http://localhost:8400", headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        assert "can only read" in detail(client.post(path, data=form, headers=JSON))[1]
    with viewing(ledger) as client:
        assert {client.post(each, data=form).status_code for each in (path, "/passkey/challenge")} == {404}
        assert client.get("/inbox").status_code == 404


def test_a_rater_is_refused_every_page_but_the_queues(ledger, app):
    queue = ledger.rating_queue(n=3)
    ray = Visitor(app, add_passkey("ray", "rater"))
    described = TestClient(app, base_url="http://localhost:8400", headers={"Authorization": f"Bearer {TOKEN}"})
    paths = {re.sub(r"\{\w+\}", str(queue.seq), path) for path in described.get("/openapi.json").json()["paths"]}
    paths |= {path.removeprefix("/api") for path in paths} | {"/openapi.json"}
    reached = {path for path in paths if ray.get(path).status_code != 403}
    assert reached == {f"{api}/rate{rest}" for api in ("", "/api") for rest in ("", f"/{queue.seq}")}
    path, form = override(ledger)
    assert {ray.post(each, **form).status_code for each in (path, "/sign-in-link", "/verification")} == {403}


def test_a_rater_is_told_of_a_fault_but_not_what_or_where_it_is(ledger, app):
    queue = ledger.rating_queue(n=3)
    ray, rex = Visitor(app, add_passkey("ray", "rater")), Visitor(app, add_passkey("rex", "reviewer"))
    drafted = ray.post(f"/sign/rating/{queue.seq}/1", rating="50").json()
    drop_guards("ledger.db")
    sql("ledger.db", "DELETE FROM attachments WHERE seq IN (SELECT seq FROM events WHERE type = 'item.submitted')")
    assert rex.get(f"/api/rate/{queue.seq}").json()["problem"]["fault"]["check"] == "attachments"
    answers = [ray.get(f"{api}/rate/{queue.seq}") for api in ("", "/api")]
    answers += [ray.post(f"/sign/rating/{queue.seq}/1", rating="50")]
    answers += [ray.post("/sign/commit", **ray.passkey.answer(drafted))]
    for answer in answers:
        assert (answer.status_code, "Ask whoever runs the viewer" in answer.text) == (503, True)
        assert "attachments" not in answer.text


def test_passkeys_sign_after_a_fork_but_not_what_was_drafted_before_it(ledger, app):
    rex = Visitor(app, add_passkey("rex", "reviewer"))
    path, form = override(ledger)
    drafted = rex.post(path, **form).json()
    cli("fork", "--reason", "Restored.", "--actor", "ada")
    assert rex.post("/sign/commit", **rex.passkey.answer(drafted)).status_code == 409
    assert rex.sign(path, **form).is_success
    assert ledger.explain("round", "item-0").override.signed_by == ["rex"]
    assert ledger.verify().ok


def test_only_a_rater_rates_and_two_can_sign_for_one_item_at_once(ledger, app):
    queue = ledger.rating_queue(n=3, verdicts=True)
    ray, zoe = (Visitor(app, add_passkey(name, "rater")) for name in ("ray", "zoe"))
    rex, path = Visitor(app, add_passkey("rex", "reviewer")), f"/sign/rating/{queue.seq}/1"
    assert detail(rex.post(path, rating="1")) == (409, "it takes a rater, and rex is a reviewer")
    assert detail(ray.post(path, rating="50")) == (400, "this queue takes only pass or fail")
    drafted = ray.post(path, rating="1").json()
    assert zoe.sign(path, rating="0").is_success
    assert ray.post("/sign/commit", **ray.passkey.answer(drafted)).is_success
    assert "You gave it a pass" in text_of(ray.get(f"/rate/{queue.seq}?number=1"))
    assert "You gave it a fail" in text_of(zoe.get(f"/rate/{queue.seq}?number=1"))
    assert ledger.verify().ok


def test_an_erased_item_leaves_the_queue_and_the_inbox(ledger, app):
    queue = ledger.rating_queue(n=3)
    ledger.contest("round", "item-0", reason="Too low.")
    ray, rex = Visitor(app, add_passkey("ray", "rater")), Visitor(app, add_passkey("rex", "reviewer"))
    assert rex.get("/api/inbox").json()["appeals"]["count"] == 1
    assert ray.get("/api/rate").json()["queues"][0]["items"] == 3
    acting("ada").erase(subject="ann", reason="Asked for.", yes=True)
    assert rex.get("/api/inbox").json()["appeals"] == {"count": 0, "entries": []}
    pages = [ray.get(f"/rate/{queue.seq}?number={number}") for number in (1, 2, 3)]
    assert sorted(page.status_code for page in pages) == [200, 200, 404]
    assert not any("Question 0" in page.text for page in pages)


def test_a_subjects_bundle_verifies_with_a_rating_whose_queue_it_leaves_out(ledger, app):
    queue = ledger.rating_queue(n=3)
    add_passkey("ray", "rater").rate(ledger, "ray", queue.seq, ledger.explain("round", "item-0").seq, 50)
    ledger.export("ann.zip", subject="ann")
    assert cli("verify", "ann.zip", "--json").json["ok"]
    assert cli("explain", "round", "item-0", "--ledger", "ann.zip", "--json").json["events"][-1]["type"] == "item.rated"


def test_a_split_panel_is_in_the_inbox_until_someone_decides(ledger, app):
    engine_2.panel(ledger, [90, 90], [80, 85], [40, 80])
    rex = Visitor(app, add_passkey("rex", "reviewer"))
    assert "Split panels (1)" in text_of(rex.get("/inbox"))
    assert "The members gave 90, 80, 40." in text_of(rex.get("/inbox"))
    acting("sam").override("panel", "item-0", score=80, reason="The median is right.")
    assert rex.get("/api/inbox").json()["split"] == {"count": 0, "entries": []}


def test_review_needs_a_roster_and_a_ledger_to_write_to(ledger):
    score_round(ledger)
    assert "--review needs a roster" in cli("serve", "--review", "--port", 0, expect=2).err
    ledger.export("all.zip")
    assert "a bundle is read-only" in cli("serve", "all.zip", "--review", "--port", 0, expect=2).err


def test_review_is_refused_where_only_an_ip_address_would_reach_it(ledger):
    score_round(ledger)
    refusal = cli("serve", "--review", "--host", "127.0.0.2", "--port", 0, expect=2).err
    assert "do not work at an IP address such as 127.0.0.2" in refusal
    named = cli("serve", "--review", "--host", "127.0.0.2", "--allow-host", "scores.localhost", "--port", 0, expect=2)
    assert "--review needs a roster" in named.err
