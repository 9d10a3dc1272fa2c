"""The Host header, other sites and the token. Nothing here listens on any address but loopback."""

import asyncio
import socket

import pytest

from ledger import InputError
from ledger.web.access import TOKEN_VARIABLE, Access
from tests.support.samples import score
from tests.support.shell import cli
from tests.web.viewing import viewing

TOKEN = "a-made-up-token-for-tests"
PATHS = ["/", "/runs", "/api/runs", "/scores/4", "/api/scores/4", "/openapi.json", "/nowhere"]


@pytest.fixture
def ledger(ledger):
    score(ledger, [80], name="private-name")
    return ledger


@pytest.fixture
def guarded(ledger):
    with viewing(ledger, Access.of(names=["Scores.test"], token=TOKEN), follow_redirects=False) as client:
        yield client


def test_without_a_token_only_loopback_names_are_served(ledger):
    with viewing(ledger) as client:
        for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8400", "[::1]:8400"):
            assert client.get("/runs", headers={"Host": host}).status_code == 200
        for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "a@localhost", "192.0.2.1", ""):
            for path in PATHS:
                response = client.get(path, headers={"Host": host})
                assert (response.status_code, "scoreledger-" in response.text) == (421, False)


def test_with_a_token_addresses_and_the_given_names_are_served_too(guarded):
    for host, status in {"scores.test:443": 200, "192.0.2.1:8400": 200, "other.test": 421}.items():
        assert guarded.get("/runs", headers={"Host": host, "Authorization": f"Bearer {TOKEN}"}).status_code == status


def test_nothing_is_shown_without_the_token(guarded):
    wrong = [{}, {"Authorization": f"Bearer {TOKEN[:-1]}"}, {"Authorization": b"Bearer \xff"}, {"Authorization": TOKEN}]
    for headers in (*wrong, {"Cookie": f"ledger-viewer-8400={TOKEN}"}):
        for response in (*(guarded.get(path, headers=headers) for path in PATHS), guarded.post("/api/verification")):
            assert response.status_code == 401
            assert not any(secret in response.text for secret in ("private-name", "item-0", "scoreledger-"))
    assert guarded.get(f"/runs?token={TOKEN}").status_code == 401


def test_signing_in_sets_a_cookie_that_is_not_the_token(guarded):
    assert guarded.post("/sign-in", data={"token": "wrong"}).status_code == 401
    assert guarded.post("/sign-in", data={"token": "x" * 20_000}).status_code == 413
    assert not guarded.cookies
    response = guarded.post("/sign-in", data={"token": f" {TOKEN}\n", "next": "/runs?limit=1"})
    assert (response.status_code, response.headers["location"]) == (303, "/runs?limit=1")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert TOKEN not in str(response.headers.raw)
    assert "private-name" in guarded.get("/runs").text
    for elsewhere in ("//other.test", "/\\other.test", "https://other.test", "/\t/other.test"):
        assert guarded.post("/sign-in", data={"token": TOKEN, "next": elsewhere}).headers["location"] == "/"


def test_a_sign_in_that_is_cut_off_is_refused_and_raises_nothing(guarded):
    sent = []

    async def receive():
        return {"type": "http.disconnect"}

    async def send(message):
        sent.append(message)

    request = {"type": "http", "method": "POST", "path": "/sign-in", "headers": [(b"host", b"localhost")]}
    asyncio.run(guarded.app(request, receive, send))
    assert sent[0]["status"] == 400


def test_another_site_may_link_to_a_page_but_neither_embed_one_nor_start_work(ledger):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    with viewing(ledger) as client:
        assert client.get("/verification", headers=link).status_code == 200
        assert client.get("/health", headers=link | {"Sec-Fetch-Dest": "image"}).status_code == 403
        for headers in (link, {"Sec-Fetch-Site": "same-site"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
            assert client.post("/verification", headers=headers).status_code == 403
        assert client.get("/api/verification").json()["progress"]["state"] == "unasked"
        assert client.post("/api/verification", headers={"Origin": "http://127.0.0.1:8400"}).status_code == 202
        assert [client.request(method, "/runs").status_code for method in ("POST", "DELETE")] == [405, 405]


def test_every_response_forbids_scripts_frames_and_caching(guarded):
    for headers in ({}, {"Authorization": f"Bearer {TOKEN}"}, {"Host": "other.test"}):
        for path in (*PATHS, "/viewer.css"):
            sent = guarded.get(path, headers=headers).headers
            assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(sent["content-security-policy"].split("; "))
            assert "unsafe" not in sent["content-security-policy"]
            assert (sent["cache-control"], sent["referrer-policy"]) == ("no-store", "same-origin")


def test_the_default_is_loopback_and_any_other_address_or_a_name_needs_a_token():
    assert (str(Access.of().address), Access.of().token, Access.of("[::1]").token) == ("127.0.0.1", None, None)
    for reach in ({"host": "0.0.0.0"}, {"host": "::"}, {"host": "192.0.2.1"}, {"names": ["scores.test"]}):
        with pytest.raises(InputError, match="needs a token"):
            Access.of(**reach)
        assert len({Access.of(**reach, make_token=True).token for _ in range(2)} - {None}) == 2
    assert TOKEN not in repr(Access.of(token=TOKEN))


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["--allow-host", "scores.test"], "", f"Set {TOKEN_VARIABLE}"),
        (["--allow-host", "https://scores.test"], TOKEN, "no scheme"),
        (["--host", "scores.test"], TOKEN, "must be an IP address"),
        ([], "short", "16 to 512"),
        (["missing.db"], "", "there is no ledger"),
        ([], "", "Address already in use"),
    ],
)
def test_the_command_refuses_what_it_cannot_serve(ledger, monkeypatch, arguments, token, cause):
    monkeypatch.setenv(TOKEN_VARIABLE, token)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cause in cli("serve", "--port", taken.getsockname()[1], *arguments, expect=2).err
