"""The manual's settings for Gemini and OpenRouter, with made-up replies in their forms from a loopback server."""

from pathlib import Path

import pytest

from ledger.core.events.items import Usage
from ledger.judges.resolve import resolve_judge
from tests.judges.asking import KEY, ask
from tests.support.docs import blocks
from tests.support.judge_server import Raw, Reply

HOSTS = {"gemini": "generativelanguage.googleapis.com", "openrouter": "openrouter.ai"}


@pytest.fixture
def judge(server, monkeypatch):
    """Makes a judge from the manual's policy, with the test's server in place of the host."""

    def from_the_manual(name):
        (policy,) = (block for block in blocks("docs/judges.md", "yaml") if f"id: {name}\n" in block)
        Path("judge.yaml").write_text(policy.replace(f"https://{HOSTS[name]}", server.url("anthropic")))
        monkeypatch.setenv("LEDGER_ALLOWED_HOSTS", server.url("anthropic"))
        monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
        return resolve_judge("judge.yaml")

    return from_the_manual


@pytest.mark.parametrize(
    ("name", "path", "routing"),
    [
        ("gemini", "/v1beta/openai/chat/completions", None),
        ("openrouter", "/api/v1/chat/completions", {"require_parameters": True}),
    ],
)
def test_what_the_settings_send(server, judge, name, path, routing):
    assert ask(judge(name)).finish == "stop"
    (call,) = server.calls
    assert (call.path, call.headers["authorization"], call.body.get("provider")) == (path, f"Bearer {KEY}", routing)


@pytest.mark.parametrize("reason", ["content_filter: RECITATION", "PROHIBITED_CONTENT"])
def test_a_reply_that_geminis_filter_cut_is_a_refusal(server, judge, reason):
    server.script = lambda _: Reply("{", finish=reason)
    assert ask(judge("gemini")).finish == "refusal"


def test_geminis_thinking_tokens_count_as_output(server, judge):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 620}
    server.script = lambda _: Raw({"choices": [{"message": {"content": "{}"}}], "usage": usage})
    assert ask(judge("gemini")).usage == Usage(input_tokens=100, output_tokens=520)


@pytest.mark.parametrize(("period", "expected"), [("Minute", ("rate_limited", 26.5)), ("Day", ("out_of_quota", None))])
def test_geminis_quotas(server, judge, period, expected):
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]}, {"retryDelay": "26.5s"}]
    server.script = lambda _: Raw([{"error": {"code": 429, "message": "Over quota.", "details": details}}], 429)
    failure = ask(judge("gemini"))
    assert (failure.code, failure.retry_after) == expected


def test_an_item_that_openrouter_flags_is_a_refusal(server, judge):
    error = {"code": 403, "message": 'Your chosen model requires moderation. Your input was flagged for "violence".'}
    server.script = lambda _: Raw({"error": error}, 403)
    assert ask(judge("openrouter")).finish == "refusal"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"error": {"code": 402, "message": "Add credits."}}, "out_of_quota"),
        ({"error": {"code": 429, "message": "Slow down."}}, "rate_limited"),
        ({"choices": [{"message": {"content": "{}"}, "finish_reason": "error"}]}, "unavailable"),
        (
            {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}},
            "too_long",
        ),
    ],
)
def test_openrouters_errors_under_status_200(server, judge, body, code):
    server.script = lambda _: Raw(body)
    assert ask(judge("openrouter")).code == code
