"""OpenAI's Responses API, with made-up replies from a loopback server."""

import pytest

from ledger.core.events.items import Usage
from ledger.judges.policy import Policy
from ledger.judges.protocol import Answer
from tests.judges.asking import ask, served
from tests.live.job import Job
from tests.support.judge_server import Raw

PROVIDER = "openai-responses"
COUNTS = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 60},
    "output_tokens": 900,
    "output_tokens_details": {"reasoning_tokens": 880},
}
USAGE = Usage(input_tokens=100, output_tokens=900)
REASONING = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hmm."}]}


def message(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def outcome(server, **body):
    server.script = lambda _: Raw({"model": "m-1", "error": None, "usage": COUNTS, **body})
    return ask(served(server, PROVIDER))


def test_a_run_asks_for_the_schema_and_for_nothing_to_be_stored(server):
    job = Job(server, PROVIDER)
    job.set_policy(parameters={"reasoning": {"effort": "low"}, "text": {"verbosity": "low"}})
    job.run()
    job.check_finished()
    call = server.calls[0]
    assert call.schema["type"] == "object"
    assert call.body == {
        "model": "made-up",
        "input": [{"role": "system", "content": call.system}, {"role": "user", "content": call.user}],
        "store": False,
        "reasoning": {"effort": "low"},
        "text": {
            "verbosity": "low",
            "format": {"type": "json_schema", "name": "reply", "strict": True, "schema": call.schema},
        },
    }


@pytest.mark.parametrize(("form", "text"), [("json", {"format": {"type": "json_object"}}), ("text", None)])
def test_the_weaker_reply_formats(server, form, text):
    server.script = lambda _: "{}"
    ask(served(server, PROVIDER, reply_format=form))
    assert server.calls[0].body.get("text") == text


@pytest.mark.parametrize(
    ("reason", "output", "text", "finish"),
    [
        (None, [REASONING, message("First,", phase="commentary"), message("{}", phase="final_answer")], "{}", "stop"),
        (None, [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}], "No.", "refusal"),
        (None, [7, {"type": "message", "content": None}], None, "stop"),
        ("max_output_tokens", [REASONING], None, "length"),
        ("reasoning_deadline_exceeded", [message("{}")], "{}", "length"),
        ("content_filter", [message("{")], "{", "refusal"),
    ],
)
def test_how_a_reply_ends(server, reason, output, text, finish):
    status = "incomplete" if reason else "completed"
    answer = outcome(server, status=status, incomplete_details={"reason": reason}, output=output)
    assert answer == Answer(text, finish, "m-1", USAGE)


@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        ("failed", {"code": "server_error"}, "unavailable"),
        ("failed", {"code": "rate_limit_exceeded"}, "rate_limited"),
        ("failed", {"code": "context_length_exceeded"}, "too_long"),
        ("cancelled", None, "unavailable"),
    ],
)
def test_a_response_that_failed_is_no_reply_and_its_tokens_count(server, status, error, code):
    failure = outcome(server, status=status, error=error, output=[message("{}")])
    assert (failure.code, failure.usage) == (code, USAGE)


def test_a_filtered_prompt_is_a_refusal(server):
    assert outcome(server, status="failed", error={"code": "invalid_prompt"}).finish == "refusal"


@pytest.mark.parametrize(
    "parameters", [{"store": True}, {"background": True}, {"previous_response_id": "r"}, {"text": {"format": {}}}]
)
def test_a_policy_cannot_store_replies_or_add_to_the_prompt(parameters):
    with pytest.raises(ValueError, match=r"cannot be set|built from the rubric|reply_format"):
        Policy(provider=PROVIDER, model="m", parameters=parameters)
