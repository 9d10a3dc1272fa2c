"""Judges on Azure, Bedrock and Vertex AI. Unless they are given an API key, they sign in with the cloud's own library.

That library finds the credentials, caches a token and renews it shortly before it expires. It blocks while it does, so
during a run it is called on another thread, once for all the requests that are waiting.
"""

import asyncio
import logging
from abc import abstractmethod
from collections import deque
from typing import Any, ClassVar
from urllib.parse import urlsplit

from ledger.credentials import Redactor
from ledger.errors import InputError
from ledger.judges.anthropic import AnthropicJudge
from ledger.judges.endpoint import Credentials, Service, read_variable
from ledger.judges.openai import OpenAIJudge
from ledger.judges.policy import Policy
from ledger.judges.protocol import Answer, Failure, Request
from ledger.judges.providers import REGION_FORMS
from ledger.judges.replies import dig
from ledger.judges.responses import ResponsesJudge
from ledger.judges.served import ServedJudge, require_extra
from ledger.judges.threads import in_daemon_thread

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_REMEMBERED_SECRETS = 100
"""How many of the latest tokens are redacted: far more than requests in flight can carry."""


class CloudJudge(ServedJudge):
    cloud: ClassVar[str]
    sign_in_advice: ClassVar[str]
    sign_in_modules: ClassVar[tuple[str, ...]]

    @abstractmethod
    def _find_credentials(self) -> None:
        """Set up the cloud's default chain of credentials."""

    @abstractmethod
    def _fetch_secrets(self) -> list[str]:
        """Return the secrets to send, renewed if they are about to expire. It may block."""

    def _authorize(self, secrets: list[str]) -> None:
        """Have the next requests use these secrets."""
        (token,) = secrets
        self._headers["authorization"] = f"Bearer {token}"

    def prepare(self) -> None:
        super().prepare()
        if self._access.key:
            return
        require_extra(self._extra, *self.sign_in_modules)
        self._advice = f"The credentials are those of your {self.cloud} sign-in. Check that it may use this model."
        self._renewal: asyncio.Task[Failure | None] | None = None
        self._secrets: deque[str] = deque(maxlen=_REMEMBERED_SECRETS)
        try:
            self._find_credentials()
            self._use(self._fetch_secrets())
        except Exception as error:  # The libraries share no base class, and let errors of files and HTTP through.
            raise InputError(self._sign_in_problem(error)) from None

    async def _send(self, request: Request) -> Answer | Failure:
        if not self._access.key:
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            failure = await asyncio.shield(self._renewal)  # One request's timeout must not cancel it for the others.
            if failure:
                return failure
        return await super()._send(request)

    async def _renew(self) -> Failure | None:
        """Renew the credentials if they are about to expire. A failure is retried, since it may be a short outage."""
        try:
            self._use(await in_daemon_thread(self._fetch_secrets))
        except Exception as error:
            return Failure("connection", self._sign_in_problem(error))
        return None

    def _use(self, secrets: list[str]) -> None:
        """Send these secrets from now on, and redact them from whatever the server sends back."""
        self._authorize(secrets)
        new = [secret for secret in secrets if secret not in self._secrets]
        if new:
            self._secrets.extend(new)
            self._redactor = Redactor([*self._access.credentials, *self._secrets])

    def _sign_in_problem(self, error: Exception) -> str:
        cause = self._redactor.message(Redactor.of_environment().text(str(error)))
        return f"could not sign in to {self.cloud}. {self.sign_in_advice}. The cause: {cause}"


class _Azure(CloudJudge):
    """Azure OpenAI's v1 API, which takes OpenAI's own client and a deployment's name as the model."""

    service = Service(
        "", "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), "OPENAI_CUSTOM_HEADERS", cloud_domain="azure.com"
    )
    cloud = "Azure"
    sign_in_advice = "Run `az login`, give this machine an identity, or set AZURE_OPENAI_API_KEY"
    sign_in_modules = ("azure", "azure.identity")

    def _base_url(self) -> str:
        """Add the API's path to a resource's URL, which the portal shows without it."""
        url = self._endpoint.public
        if urlsplit(url).path in ("", "/openai"):
            return url.removesuffix("/openai") + "/openai/v1"
        return url

    def _new_client(self, access: Credentials, **options: Any) -> Any:
        for name in ("openai-organization", "openai-project", "authorization"):
            self._headers[name] = self._sdk.omit
        if access.key:
            self._headers["api-key"] = access.key
        return super()._new_client(access, **options)

    def _find_credentials(self) -> None:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider

        # Without a handler, Python prints the library's warnings, which are not redacted.
        logger = logging.getLogger("azure.identity")
        if not logger.handlers:
            logger.addHandler(logging.NullHandler())
        self._token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)

    def _fetch_secrets(self) -> list[str]:
        return [self._token()]


class AzureJudge(_Azure, OpenAIJudge):
    """Chat Completions on Azure."""


class AzureResponsesJudge(_Azure, ResponsesJudge):
    """The Responses API on Azure."""


class _ClaudeOnCloud(CloudJudge, AnthropicJudge):
    def _payload(self, body: dict[str, Any]) -> dict[str, Any]:
        """Pass the body as a mapping, since the cloud's client moves the model from it into the path."""
        return {"body": body}


class BedrockJudge(_ClaudeOnCloud):
    """Claude through Bedrock's InvokeModel."""

    cloud = "AWS"
    sign_in_advice = "Run `aws sso login`, set AWS_PROFILE, give this machine a role, or set AWS_BEARER_TOKEN_BEDROCK"
    sign_in_modules = ("boto3",)

    def __init__(self, policy: Policy, base_url: str | None) -> None:
        region = _region(policy, "AWS_REGION", "AWS_DEFAULT_REGION")
        self.service = Service(
            f"https://bedrock-runtime.{region}.amazonaws.com",
            "ANTHROPIC_BEDROCK_BASE_URL",
            ("AWS_BEARER_TOKEN_BEDROCK",),
            "ANTHROPIC_CUSTOM_HEADERS",
            cloud_domain="amazonaws.com",
        )
        super().__init__(policy.replace(region=region), base_url)

    def _new_client(self, access: Credentials, **options: Any) -> Any:
        client = self._sdk.AsyncAnthropicBedrock(aws_region=self.policy.region, **options)
        client.api_key = access.key  # The constructor takes even an empty variable for a key.
        return client

    def _find_credentials(self) -> None:
        import boto3

        self._credentials = boto3.Session(region_name=self.policy.region).get_credentials()
        if self._credentials is None:
            raise LookupError("no credentials were found")

    def _fetch_secrets(self) -> list[str]:
        # The client could find these itself, but we must know them: AWS quotes the token when it rejects a signature.
        keys = self._credentials.get_frozen_credentials()
        return [keys.access_key, keys.secret_key, keys.token or ""]

    def _authorize(self, secrets: list[str]) -> None:
        access_key, secret_key, session_token = secrets
        self._client.aws_access_key = access_key
        self._client.aws_secret_key = secret_key
        self._client.aws_session_token = session_token or None

    def _answer(self, body: object) -> Answer | None:
        answer = super()._answer(body)
        if answer and dig(body, "amazon-bedrock-guardrailAction") == "INTERVENED":
            return answer._replace(finish="refusal")
        return answer


class VertexJudge(_ClaudeOnCloud):
    """Claude through Vertex AI's rawPredict. A policy cannot name the project, whose owner could log the prompts."""

    cloud = "Google Cloud"
    sign_in_advice = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
    sign_in_modules = ("google", "google.auth", "requests")

    def __init__(self, policy: Policy, base_url: str | None) -> None:
        region = _region(policy, "CLOUD_ML_REGION")
        if region == "global":
            host = "aiplatform.googleapis.com"
        elif region in ("us", "eu"):
            host = f"aiplatform.{region}.rep.googleapis.com"
        else:
            host = f"{region}-aiplatform.googleapis.com"
        self.service = Service(
            f"https://{host}/v1",
            "ANTHROPIC_VERTEX_BASE_URL",
            (),
            "ANTHROPIC_CUSTOM_HEADERS",
            cloud_domain="googleapis.com",
        )
        super().__init__(policy.replace(region=region), base_url)

    def prepare(self) -> None:
        super().prepare()
        if not self._client.project_id:
            raise InputError("the judge needs a Google Cloud project: set ANTHROPIC_VERTEX_PROJECT_ID")

    def _new_client(self, access: Credentials, **options: Any) -> Any:
        return self._sdk.AsyncAnthropicVertex(region=self.policy.region, **options)

    def _find_credentials(self) -> None:
        import google.auth
        from google.auth.transport.requests import Request as Transport

        self._transport = Transport()
        self._credentials: Any
        self._credentials, project = google.auth.default(scopes=[_GOOGLE_SCOPE])
        self._client.project_id = self._client.project_id or project

    def _fetch_secrets(self) -> list[str]:
        if not self._credentials.valid:
            self._credentials.refresh(self._transport)
        return [self._credentials.token]


def _region(policy: Policy, *variables: str) -> str:
    """Return the policy's region, or the first that a variable names. No default may choose where prompts go."""
    if policy.region:
        return policy.region
    for name in variables:
        region = read_variable(name)
        if REGION_FORMS[policy.provider].fullmatch(region):
            return region
        if region:
            raise InputError(f"{name} does not hold a region of {policy.provider}")
    raise InputError(f"the judge needs a region: set {variables[0]}, or region in a policy file")
