import json
import subprocess
import sys
from fractions import Fraction
from hashlib import sha256

import pytest

from ledger.core.events.items import Usage
from ledger.core.events.runs import PolicyRegistered
from ledger.errors import InputError
from ledger.judges.policy import Policy
from ledger.judges.resolve import resolve_judge

OPENAI = "provider: openai\nmodel: m\n"
ANTHROPIC = "provider: anthropic\nmodel: m\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="judge.yaml", **options):
        (tmp_path / name).write_bytes(text.encode())
        return resolve_judge(str(tmp_path / name), **options).policy

    return read


def test_the_canonical_form_says_what_is_sent_by_default():
    policy = resolve_judge("anthropic:m").policy
    assert policy.canonical == (
        '{"attempts":3,"endpoint":"https://api.anthropic.com","id":"anthropic:m","model":"m",'
        '"parameters":{"max_tokens":8192},"provider":"anthropic","reply_format":"schema","version":"1"}'
    )
    assert policy.checksum == sha256(policy.canonical.encode()).hexdigest()


@pytest.mark.parametrize("model", ["qwen3:8b", "org/model:q4", "m" * 200])
def test_any_model_name_that_is_accepted_fits_an_event(model):
    policy = resolve_judge(f"OpenAI: {model}").policy
    event = PolicyRegistered(**{name: getattr(policy, name) for name in PolicyRegistered.model_fields})
    assert event.model == model


def test_how_a_policy_is_written_does_not_change_its_checksum(read):
    first = read(OPENAI + "version: 1.10\nparameters: {temperature: 0.50, logit_bias: {7: -1}}")
    fields = {"parameters": {"logit_bias": {"7": -1}, "temperature": 0.5}, "version": "1.10", "model": "m"}
    second = read("\ufeff" + json.dumps(fields | {"provider": "openai"}, indent=1).replace("\n", "\r\n"), "judge.json")
    third = resolve_judge(Policy(provider="openai", endpoint="HTTPS://API.openai.com:443/v1/", **fields)).policy
    assert first.checksum == second.checksum == third.checksum


@pytest.mark.parametrize(
    "line",
    ["id: other", "version: 2", "endpoint: http://localhost/v1", "parameters: {seed: 1}", "attempts: 2",
     "reply_format: text"],
)  # fmt: skip
def test_what_can_change_a_reply_changes_the_checksum(read, line):
    assert read(OPENAI + line).checksum != read(OPENAI).checksum


def test_the_rest_can_change_without_making_another_judge(read):
    policy = read(OPENAI + "prices: {input: 1, output: 2}\nconcurrency: 2\ntimeout: 0.5\napi_key_env: TEAM_KEY")
    assert (policy.concurrency, policy.timeout) == (2, Fraction(1, 2))
    assert policy.checksum == resolve_judge("openai:m").policy.checksum


def test_a_copied_policy_does_not_keep_the_old_checksum():
    policy = resolve_judge("openai:m").policy
    before = policy.checksum
    assert resolve_judge(policy.model_copy(update={"model": "n"})).policy.checksum != before


def test_cost_is_exact_and_unknown_without_prices_or_usage(read):
    policy, usage = read(OPENAI + "prices: {input: 0.1, output: 0.7}"), Usage(input_tokens=3, output_tokens=1)
    assert policy.cost(usage) == Fraction(1, 1_000_000)
    assert policy.replace(timeout=Fraction(1, 4)).cost(usage) == policy.cost(usage)
    assert policy.cost(None) is None
    assert read(OPENAI).cost(usage) is None


def test_the_endpoint_in_effect_is_recorded_without_its_credentials(read, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://u:hunter2@localhost:1/v1?key=hunter2")
    named = OPENAI + "endpoint: http://u:hunter2@localhost:2/v1/"
    policies = [read(OPENAI), read(named), read(named, base_url="http://[::1]:3/v1?sig=hunter2")]
    assert [json.loads(policy.canonical)["endpoint"] for policy in policies] == [
        "http://localhost:1/v1",
        "http://localhost:2/v1",
        "http://[::1]:3/v1",
    ]
    unresolved = Policy(provider="openai", model="m", endpoint="http://u:hunter2@localhost/v1")
    assert "hunter2" not in repr([[policy.model_dump() for policy in policies], unresolved, unresolved.canonical])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("# Nothing yet", "is empty"),
        ("model: m", "field provider: is required"),
        ("provider: openai", "field model: is required"),
        ("provider: ollama\nmodel: m", "row 1, field provider: must be one of openai, "),
        (
            "provider: OPENAI\nmodel: m",
            "row 1, field provider: must be one of openai, openai-responses, anthropic, azure",
        ),
        ("provider: recorded", "row 1, field provider: must be one of openai, "),
        (OPENAI + "atempts: 2", "row 3, field atempts: unknown key; did you mean 'attempts'?"),
        (OPENAI + "temperature: 0", "row 3, field temperature: belongs under parameters"),
        (OPENAI + "attempts: 11", "must be from 1 to 10"),
        (OPENAI + "concurrency: 0", "must be from 1 to 256"),
        (OPENAI + "timeout: 0", "must be more than 0"),
        (OPENAI + "prices: {input: 1}", "field prices.output: is required"),
        (OPENAI + 'id: "a\\nb"', "must be one line"),
        (OPENAI + "endpoint: localhost:8000", "must be an http or https URL"),
        (OPENAI + "parameters: {top_p: .nan}", "may hold only"),
        (OPENAI + "parameters:\n  seed: 1\n  stream: true", "row 5, field parameters.stream"),
        (OPENAI + "parameters: {response_format: {}}", "reply_format"),
        (ANTHROPIC + "parameters: {output_config: {format: {}}}", "reply_format"),
        (ANTHROPIC + "reply_format: json", "no plain JSON mode"),
        (ANTHROPIC + "parameters: {temperature: 1}", "row 3, field parameters.temperature: Anthropic's API refuses"),
        (ANTHROPIC + "parameters: {top_p: 0.9}", "row 3, field parameters.top_p: Anthropic's API refuses"),
        (ANTHROPIC + "parameters: {top_k: 5}", "row 3, field parameters.top_k: Anthropic's API refuses"),
        (ANTHROPIC + "temperature: 0", "row 3, field temperature: Anthropic's API refuses"),
        (ANTHROPIC + "parameters: 3", "must be a mapping"),
        (OPENAI + "api_key: hunter2", "did you mean 'api_key_env'?"),
        (OPENAI + "api_key_env: sk-hunter2", "never the key itself"),
        (OPENAI + "parameters: {api_key: hunter2}", "looks like a credential"),
        (OPENAI + "parameters: {extra_headers: {X-Team: hunter2}}", "looks like a credential"),
        (OPENAI + "parameters: {sources: [{accessToken: hunter2}]}", "field parameters.sources[0].accessToken"),
        (OPENAI + "parameters: {user: sk-hunter2hunter2hunter2}", "looks like a credential"),
        (OPENAI + "parameters: {api_base: 'http://u:hunter2@localhost'}", "looks like a credential"),
        (OPENAI + "endpoint: http://u:hunter2/x@localhost/v1", "must be an http or https URL"),
        (OPENAI + "endpoint: http://u:1/hunter2@localhost/v1", "percent-encode"),
        (OPENAI + "endpoint: http://u:hunter2@localhost\n" * 2, "duplicate key"),
    ],
)
def test_a_bad_policy_file_is_refused_by_name_and_without_its_credentials(read, text, message):
    with pytest.raises(InputError, match=r"judge\.yaml") as raised:
        read(text)
    assert message in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_ordinary_parameters_are_not_taken_for_credentials():
    given = {"max_tokens": 9, "stop_token_ids": [2], "prompt_cache_key": "a", "thinking": {"budget_tokens": 5}}
    assert Policy(provider="openai", model="m", parameters=given).parameters == given


@pytest.mark.parametrize(
    ("spec", "base_url", "message"),
    [
        ("gpt-4.1", None, "a judge is PROVIDER:MODEL"),
        ("ollama:qwen3", None, "a judge is PROVIDER:MODEL"),
        ("http://u:hunter2@localhost/v1", None, "a judge is PROVIDER:MODEL"),
        ("", None, "a judge is PROVIDER:MODEL"),
        ("openai:", None, "nothing follows openai:"),
        ("openai:" + "m" * 201, None, "at most 200 characters"),
        ("replies.jsonl", None, "recorded:replies.jsonl"),
        ("recorded:absent.jsonl", None, "absent.jsonl: No such file"),
        ("recorded:~absent.jsonl", None, "~absent.jsonl: No such file"),
        ("openai:m", "u:hunter2@localhost:8000", "--base-url must be an http or https URL"),
        ("recorded:absent.jsonl", "http://localhost", "--base-url applies only"),
        (Policy(provider="callable"), None, "must be one of openai, "),
        (7, None, "not int"),
    ],
)
def test_a_bad_judge_is_refused(spec, base_url, message):
    with pytest.raises(InputError, match=message) as raised:
        resolve_judge(spec, base_url=base_url)
    assert "hunter2" not in str(raised.value)


def test_resolving_needs_no_key_and_imports_no_heavy_library():
    program = (
        "import sys; from ledger.judges.resolve import resolve_judge\n"
        "resolve_judge('openai:m').policy.checksum, resolve_judge('anthropic:m').policy.checksum\n"
        "print(sorted({'openai', 'anthropic', 'httpx2', 'ruamel.yaml'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
