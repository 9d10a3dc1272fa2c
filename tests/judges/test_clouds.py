"""Judges on Azure, Bedrock and Vertex AI, through the real SDKs. Tokens and replies come from loopback servers."""

import asyncio
import json
import sys
import threading
from pathlib import Path
from zipfile import ZipFile

import pytest

from ledger.errors import InputError
from ledger.judges.policy import Policy
from ledger.judges.resolve import resolve_judge
from tests.judges.asking import KEY, ask, request, served, with_judge
from tests.judges.sign_in import ABOUT_TO_EXPIRE, AWS_SECRET, TokenServer, sign_out, token
from tests.live.job import Job, events, good
from tests.support.docs import blocks
from tests.support.judge_server import Error, Raw, Reply
from tests.support.shell import cli

CLOUDS = ["azure", "bedrock", "vertex"]
each_cloud = pytest.mark.parametrize("cloud", CLOUDS)


@pytest.fixture(autouse=True)
def _signed_out(_isolated, monkeypatch):
    sign_out(monkeypatch)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")


@pytest.fixture
def tokens(_signed_out, monkeypatch):
    with TokenServer() as tokens:
        tokens.sign_in(monkeypatch)
        yield tokens
        tokens.shutdown()


def token_of(call):
    return call.headers.get("x-amz-security-token") or call.headers["authorization"].removeprefix("Bearer ")


def job_on(server, cloud):
    job = Job(server, cloud)
    job.set_policy(concurrency=1)
    return job


def everything_exported():
    cli("export", "bundle.zip")
    with ZipFile("bundle.zip") as bundle:
        return b"".join(map(bundle.read, bundle.namelist())).decode()


@pytest.mark.parametrize(
    ("cloud", "variable", "path", "api"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "/openai/v1/chat/completions", "openai"),
        ("azure-responses", "AZURE_OPENAI_ENDPOINT", "/openai/v1/responses", "openai"),
        ("bedrock", "ANTHROPIC_BEDROCK_BASE_URL", "/model/eu.m-v1:0/invoke", "anthropic"),
        (
            "vertex",
            "ANTHROPIC_VERTEX_BASE_URL",
            "/v1/projects/made-up-project/locations/europe-west1/publishers/anthropic/models/eu.m-v1:0:rawPredict",
            "anthropic",
        ),
    ],
)
def test_a_run_outlasts_its_token(server, tokens, monkeypatch, cloud, variable, path, api):
    monkeypatch.setenv(variable, server.url(cloud))
    job, tokens.lifetime = Job(server, cloud), ABOUT_TO_EXPIRE

    def script(call):
        tokens.lifetime = 3600
        return good(call) if token_of(call) == token(tokens.issued) else Error(401, "expired")

    server.script = script
    cli("score", "items.jsonl", "--rubric", "rubric.json", "--judge", f"{cloud}:eu.m-v1:0", "--concurrency", 1)
    job.check_finished()
    first, *later = map(token_of, server.calls)
    assert later == [token(tokens.issued)] * 5
    assert first == token(tokens.issued - 1)
    assert {call.path for call in server.calls} == {path}
    (policy,) = events("policy.registered")
    assert (policy["v"], policy["data"]["provider"], policy["data"]["id"]) == (1, api, f"{cloud}:eu.m-v1:0")
    assert "made-up-token" not in everything_exported()


@each_cloud
def test_waiting_requests_share_one_renewal_which_leaves_the_event_loop_free(server, tokens, cloud):
    judge, tokens.lifetime = served(server, cloud), ABOUT_TO_EXPIRE
    renewing, loop_ran = threading.Event(), threading.Event()

    def hold():
        renewing.set()
        assert loop_ran.wait(20)

    async def work():
        before, tokens.before_reply = tokens.issued, hold
        impatient, *others = [asyncio.create_task(judge.ask(request())) for _ in range(5)]
        await asyncio.to_thread(renewing.wait, 20)
        impatient.cancel()
        await asyncio.wait([impatient])
        loop_ran.set()
        assert [answer.finish for answer in await asyncio.gather(*others)] == ["stop"] * 4
        assert [token_of(call) for call in server.calls] == [token(before + 1)] * 4

    with_judge(judge, work)


def test_a_renewal_that_fails_is_retried_and_uses_no_attempt(server, tokens):
    job, tokens.lifetime = job_on(server, "vertex"), ABOUT_TO_EXPIRE
    refusals = iter([None, None, "Made-up outage"])
    tokens.before_reply = lambda: setattr(tokens, "refusal", next(refusals, None))
    job.run("--base-url", server.url("vertex"))
    job.check_finished(unsent=1)
    assert "could not sign in to Google Cloud" in everything_exported()


@each_cloud
def test_a_server_that_only_a_policy_file_names_gets_nothing(server, tokens, monkeypatch, cloud):
    job = job_on(server, cloud)
    said = " ".join(job.run(expect=2).err.split())
    assert f"would send your cloud credentials to {server.url('anthropic')}, which you have not allowed" in said
    assert (tokens.issued, server.calls, Path("ledger.db").exists()) == (0, [], False)
    monkeypatch.setenv("LEDGER_ALLOWED_HOSTS", server.url("anthropic"))
    assert ask(resolve_judge("judge.json"), "(0)").finish == "stop"


@pytest.mark.parametrize(
    ("host", "variable", "said"),
    [
        ("made-up.openai.azure.com", "UNRELATED", "not allowed.*LEDGER_ALLOWED_HOSTS"),
        ("made-up.openai.azure.com", "LEDGER_ALLOWED_HOSTS", "could not sign in"),
        ("gateway.example", "LEDGER_ALLOWED_HOSTS", "not allowed.*put its URL in AZURE_OPENAI_ENDPOINT"),
        ("gateway.example", "AZURE_OPENAI_ENDPOINT", "could not sign in"),
    ],
)
def test_which_other_machines_may_get_a_token(monkeypatch, host, variable, said):
    """Preparing a judge sends it nothing. For a host that is allowed, it goes on to find no credentials."""
    monkeypatch.setenv(variable, f"https://{host}")
    Path("judge.yaml").write_text(f"provider: azure\nmodel: m\nendpoint: https://{host}")
    with pytest.raises(InputError, match=said):
        resolve_judge("judge.yaml").prepare()


@each_cloud
@pytest.mark.parametrize("echo", [lambda text: Error(403, text), Reply], ids=["error", "reply"])
def test_a_renewed_token_that_the_server_echoes_is_redacted(server, tokens, cloud, echo):
    tokens.lifetime = ABOUT_TO_EXPIRE
    server.script = lambda call: echo(f"Got {token_of(call)}")
    result = repr(ask(served(server, cloud)))
    assert "Got [redacted]" in result
    assert "made-up-token" not in result


@each_cloud
def test_the_providers_own_keys_stay_behind_and_the_sdk_does_not_retry(server, tokens, monkeypatch, cloud):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    server.script = lambda _: Error(429, headers={"Retry-After": "7"})
    failure = ask(served(server, cloud))
    assert (failure.code, failure.retry_after, len(server.calls)) == ("rate_limited", 7, 1)
    assert KEY not in repr(server.calls)


def test_bedrock_signs_for_the_policys_region(server, tokens, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    ask(served(server, "bedrock", region="us-gov-west-1"))
    (call,) = server.calls
    assert call.headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=MADEUPKEYID0001/")
    assert "/us-gov-west-1/bedrock/aws4_request" in call.headers["authorization"]
    assert call.body.keys() == {"anthropic_version", "max_tokens", "system", "messages", "output_config"}
    assert AWS_SECRET not in repr(call)


@pytest.mark.parametrize(
    ("cloud", "variable", "sent"),
    [
        ("azure", "AZURE_OPENAI_API_KEY", {"api-key": KEY}),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", {"authorization": f"Bearer {KEY}"}),
    ],
)
@pytest.mark.parametrize("named", [None, "TEAM_KEY"])
def test_an_api_key_takes_the_place_of_signing_in(server, tokens, monkeypatch, cloud, variable, sent, named):
    monkeypatch.setenv(variable, "another-key-0123456789")
    monkeypatch.setenv(named or variable, KEY)
    server.script = lambda _: Error(401, f"Got {KEY}")
    failure = ask(served(server, cloud, api_key_env=named))
    assert failure.message == f"HTTP 401: Got [redacted]. The key was read from {named or variable}."
    headers = server.calls[0].headers
    assert {name: headers[name] for name in headers.keys() & {"api-key", "authorization"}} == sent
    assert tokens.issued == 0


@pytest.mark.parametrize(
    ("cloud", "advice"), [("azure", "az login"), ("bedrock", "AWS_PROFILE"), ("vertex", "application-default login")]
)
def test_missing_credentials_are_reported_before_anything_is_written(server, cloud, advice):
    job = job_on(server, cloud)
    said = " ".join(job.run("--base-url", server.url(cloud), expect=2).err.split())
    assert "could not sign in to" in said
    assert advice in said
    assert (server.calls, Path("ledger.db").exists()) == ([], False)
    job.run("--dry-run")


def test_a_secret_that_the_login_server_echoes_is_not_shown(server, tokens, monkeypatch):
    monkeypatch.setenv("AZURE_CLIENT_SECRET", KEY)
    tokens.refusal = f"Wrong secret {KEY}"
    with pytest.raises(InputError, match=r"Wrong secret \[redacted\]"):
        served(server, "azure").prepare()


@pytest.mark.parametrize(
    ("cloud", "module"),
    [("azure", "azure.identity"), ("bedrock", "boto3"), ("bedrock", "anthropic"), ("vertex", "google.auth")],
)
def test_a_missing_extra_is_named(server, monkeypatch, cloud, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install ".\[{cloud}\]"'):
        served(server, cloud).prepare()


def test_a_clouds_url_takes_no_password(server):
    with pytest.raises(InputError, match="takes no user name or password"):
        resolve_judge("bedrock:m", base_url=server.url("bedrock").replace("//", "//ann:hunter2@")).prepare()


def test_the_manuals_policy_for_bedrock(server, tokens):
    Path("judge.yaml").write_text(blocks("docs/judges.md", "yaml")[1])
    assert ask(resolve_judge("judge.yaml", base_url=server.url("bedrock"))).finish == "stop"
    assert "/eu-central-1/bedrock/" in server.calls[0].headers["authorization"]


def test_vertex_needs_a_project(server, tokens, monkeypatch):
    Path("account.json").write_text(json.dumps(tokens.account | {"project_id": None}))
    with pytest.raises(InputError, match="set ANTHROPIC_VERTEX_PROJECT_ID"):
        served(server, "vertex").prepare()
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "other")
    ask(served(server, "vertex"))
    assert server.calls[0].path.startswith("/v1/projects/other/")


@pytest.mark.parametrize(
    ("fields", "endpoint"),
    [
        ({"provider": "bedrock"}, "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        ({"provider": "vertex"}, "https://europe-west1-aiplatform.googleapis.com/v1"),
        ({"provider": "vertex", "region": "global"}, "https://aiplatform.googleapis.com/v1"),
        ({"provider": "vertex", "region": "eu"}, "https://aiplatform.eu.rep.googleapis.com/v1"),
        ({"provider": "azure", "endpoint": "https://a.example/"}, "https://a.example/openai/v1"),
        ({"provider": "azure", "endpoint": "https://a.example/openai/v1/"}, "https://a.example/openai/v1"),
    ],
)
def test_the_endpoint_that_is_recorded(fields, endpoint):
    assert resolve_judge(Policy(model="m", **fields)).policy.endpoint == endpoint


def test_the_checksum_covers_the_cloud_and_the_region():
    assert resolve_judge("bedrock:m").policy.canonical == (
        '{"attempts":3,"endpoint":"https://bedrock-runtime.eu-west-1.amazonaws.com","id":"bedrock:m","model":"m",'
        '"parameters":{"max_tokens":8192},"provider":"anthropic","region":"eu-west-1","reply_format":"schema",'
        '"service":"bedrock","version":"1"}'
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("provider: azure", "set AZURE_OPENAI_ENDPOINT"),
        ("provider: bedrock", "needs a region: set AWS_REGION"),
        ("provider: vertex", "CLOUD_ML_REGION does not hold a region"),
        ("provider: bedrock\nregion: s3-us-west-2", "row 3, field region: is not a region"),
        ("provider: vertex\nregion: other.example/", "row 3, field region: is not a region"),
        ("provider: openai\nregion: eu", "applies only to bedrock and vertex"),
        ("provider: vertex\napi_key_env: TEAM_KEY", "takes no API key"),
        ("provider: bedrock\nparameters: {temperature: 0}", "Anthropic's API refuses"),
        ("provider: vertex\nreply_format: json", "no plain JSON mode"),
    ],
)
def test_a_bad_policy_is_refused(monkeypatch, text, message):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.setenv("CLOUD_ML_REGION", "Europe")
    Path("judge.yaml").write_text(f"model: m\n{text}")
    with pytest.raises(InputError, match=message):
        resolve_judge("judge.yaml")


@pytest.mark.parametrize(
    ("cloud", "status", "body", "code"),
    [
        ("bedrock", 400, {"message": "Input is too long for requested model."}, "too_long"),
        ("bedrock", 400, {"message": "The provided model identifier is invalid."}, "bad_request"),
        ("bedrock", 403, {"message": "The security token included in the request is invalid."}, "unauthorized"),
        ("bedrock", 403, {"Message": "User: ann is not authorized to perform: bedrock:InvokeModel"}, "unauthorized"),
        ("bedrock", 424, {"message": "Made-up model error"}, "unavailable"),
        ("vertex", 403, [{"error": {"message": "Permission 'aiplatform.endpoints.predict' denied"}}], "unauthorized"),
    ],
)
def test_a_clouds_error_is_not_taken_for_a_refused_item(server, tokens, cloud, status, body, code):
    server.script = lambda _: Raw(body, status)
    failure = ask(served(server, cloud))
    assert (failure.code, failure.cause) == (code, "judge")
    assert "{" not in failure.message


def test_a_model_without_structured_outputs_gets_advice(server, tokens):
    server.script = lambda _: Raw({"message": "output_config.format: Extra inputs are not permitted"}, 400)
    assert ask(served(server, "bedrock")).message.endswith("Try `reply_format: text` in a policy file")


def test_a_reply_that_a_bedrock_guardrail_changed_is_a_refusal(server, tokens):
    body = {"content": [{"type": "text", "text": "Blocked."}], "amazon-bedrock-guardrailAction": "INTERVENED"}
    server.script = lambda _: Raw(body)
    assert ask(served(server, "bedrock")).finish == "refusal"
