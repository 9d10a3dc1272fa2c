"""The Host header, other sites and the token. Nothing here listens on any address but loopback."""

import asyncio
import socket
from dataclasses import replace

import pytest

from ledger.web.access import TOKEN_VARIABLE, Access, SignInLink
from tests.support.samples import score
from tests.support.shell import cli
from tests.web.viewing import TOKEN, viewing

PATHS = ["/", "/runs", "/api/runs", "/scores/4", "/api/scores/4", "/openapi.json", "/nowhere"]


@pytest.fixture
def ledger(ledger):
    score(ledger, [80], name="private-name")
    return ledger


@pytest.fixture
def guarded(ledger):
    with viewing(ledger, Access.of(names=["Scores.test"], token=TOKEN), follow_redirects=False) as client:
        yield client


def test_no_name_but_localhost_is_served_by_default(ledger):
    with viewing(ledger) as client:
        for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8400", "[::1]:8400"):
            assert client.get("/runs", headers={"Host": host}).status_code == 200
        for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test", "a@localhost", ""):
            for path in PATHS:
                response = client.get(path, headers={"Host": host})
                assert (response.status_code, "scoreledger-" in response.text) == (421, False)


def test_addresses_and_the_given_names_are_served_too(guarded):
    for host, status in {"scores.test:443": 200, "192.0.2.1:8400": 200, "other.test": 421}.items():
        assert guarded.get("/runs", headers={"Host": host, "Authorization": f"Bearer {TOKEN}"}).status_code == status


def test_nothing_is_shown_without_the_token(guarded):
    wrong = [{}, {"Authorization": f"Bearer {TOKEN[:-1]}"}, {"Authorization": b"Bearer \xff"}, {"Authorization": TOKEN}]
    for headers in (*wrong, {"Cookie": f"ledger-viewer={TOKEN}"}):
        for response in (*(guarded.get(path, headers=headers) for path in PATHS), guarded.post("/api/verification")):
            assert response.status_code == 401
            assert not any(secret in response.text for secret in ("private-name", "item-0", "scoreledger-"))
    assert guarded.get(f"/runs?token={TOKEN}").status_code == 401


def test_signing_in_sets_a_cookie_that_is_not_the_token(guarded):
    assert guarded.post("/sign-in", data={"token": "wrong"}).status_code == 401
    assert guarded.post("/sign-in", data={"token": "x" * 300_000}).status_code == 413
    assert not guarded.cookies
    response = guarded.post("/sign-in", data={"token": f" {TOKEN}\n", "next": "/runs?limit=1"})
    prefix, _, query = response.headers["location"].partition("/runs")
    assert (response.status_code, query) == (303, "?limit=1")
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert TOKEN not in str(response.headers.raw)
    assert "private-name" in guarded.get(f"{prefix}/runs").text
    for elsewhere in ("//other.test", "/\\other.test", "https://other.test", "/\t/other.test"):
        assert guarded.post("/sign-in", data={"token": TOKEN, "next": elsewhere}).headers["location"] == f"{prefix}/"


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


def test_the_default_is_loopback_and_the_token_stays_out_of_messages():
    assert str(Access.of().address) == "127.0.0.1"
    assert TOKEN not in repr(Access.of(token=TOKEN))


def test_without_a_token_no_empty_secret_gets_in(ledger):
    with viewing(ledger, Access.of()) as client:
        for headers in ({}, {"Authorization": "Bearer "}, {"Cookie": "ledger-viewer="}):
            assert {client.get(path, headers=headers).status_code for path in PATHS} == {401}
        assert client.get("/sign-in?code=").status_code == 401
        assert client.post("/sign-in", data={"token": ""}).status_code == 401
        assert client.post("/sign-in-link").status_code == 401


def test_a_link_is_used_up_by_a_visit_and_by_nothing_else(ledger):
    access = Access.of()
    link = access.link.issue()
    with viewing(ledger, access) as client:
        assert client.head(link).status_code == 401
        assert client.get(link, headers={"Sec-Purpose": "prefetch"}).status_code == 401
        assert client.get(link[:-1]).status_code == 401
        assert "private-name" in client.get(link).text
        assert "has been used or has expired" in client.get(link).text


def test_a_link_expires(ledger):
    access = replace(Access.of(), link=SignInLink(minutes=0))
    with viewing(ledger, access) as client:
        assert client.get(access.link.issue()).status_code == 401


def test_neither_the_cookie_nor_its_path_is_enough(ledger):
    access = Access.of()
    with viewing(ledger, access) as client:
        address = client.get(access.link.issue()).url.path
        cookie = {"Cookie": f"ledger-viewer={client.cookies['ledger-viewer']}"}
        client.cookies.clear()
        assert client.get(address, headers=cookie).status_code == 200
        assert client.get(address).status_code == 401
        refused = client.get("/runs", headers=cookie)
        assert (refused.status_code, "/view-" in refused.text) == (401, False)


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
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
