"""What judges behind an HTTP API share.

Requests go through the SDK's own `post`, as bytes in and bytes out. Its typed methods cost more CPU, refuse parameters
that only a compatible server knows, and assume a well-formed body.
"""

import json
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, ClassVar

import orjson

from ledger.core.events.items import Usage
from ledger.credentials import Redactor
from ledger.errors import InputError, RefusedError
from ledger.extras import require
from ledger.judges.endpoint import Credentials, Endpoint, Service
from ledger.judges.failures import is_about_reply_format, read_error
from ledger.judges.policy import Policy
from ledger.judges.protocol import Answer, Failure, Request
from ledger.judges.providers import SERVED
from ledger.judges.replies import dig, redacted, storable

_CONNECT_SECONDS = 30


class ServedJudge(ABC):
    service: Service
    path: ClassVar[str]
    client_class: ClassVar[str]
    """The async client's name in the SDK."""

    def __init__(self, policy: Policy, base_url: str | None) -> None:
        self._endpoint = Endpoint(self.service, policy, base_url)
        self.policy = policy.replace(endpoint=self._base_url())
        self._extra = policy.provider.removesuffix("-responses")
        self._client: Any = None

    @abstractmethod
    def _body(self, request: Request, schema: dict[str, Any] | None) -> dict[str, Any]:
        """The request's body."""

    @abstractmethod
    def _answer(self, body: object) -> Answer | Failure | None:
        """Read a successful response. Return None if it holds no reply from a model."""

    @abstractmethod
    def _usage(self, body: object) -> Usage | None:
        """Return all the tokens that a response reports, cached input and reasoning included."""

    def _base_url(self) -> str:
        return self._endpoint.public

    def _new_client(self, access: Credentials, **options: Any) -> Any:
        # Given no key at all, the SDK would go and find one.
        return getattr(self._sdk, self.client_class)(api_key=access.key or "none", **options)

    def _payload(self, body: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments by which the client's `post` takes the body."""
        return {"content": orjson.dumps(body)}

    def prepare(self) -> None:
        sdk_name = SERVED[self.policy.provider]
        require_extra(self._extra, sdk_name)
        self._access = access = self._endpoint.access()
        self._redactor, self._advice = Redactor(access.credentials), access.advice
        self._sdk = sdk = import_module(sdk_name)
        self._headers = {name: value or sdk.omit for name, value in access.headers.items()}
        try:
            self._client = self._new_client(
                access,
                base_url=self.policy.endpoint,
                default_query=access.query,
                max_retries=0,
                timeout=sdk.Timeout(None, connect=_CONNECT_SECONDS),  # The run holds the deadline for a reply.
                http_client=sdk.DefaultAsyncHttpxClient(
                    # A redirect would be a second request, to a server that the policy does not name.
                    follow_redirects=False,
                    # A proxy cannot reach this machine's own port, and would be shown the key.
                    trust_env=not (self._endpoint.is_local and self._endpoint.public.startswith("http:")),
                ),
            )
        except Exception as error:  # Such as a proxy or certificate variable that cannot be used.
            problem = self._redactor.message(f"{type(error).__name__}: {error}")
            raise InputError(f"no client could be set up for {self._endpoint.public}: {problem}") from None

    async def ask(self, request: Request) -> Answer | Failure:
        outcome = redacted(await self._send(request), self._redactor)
        if isinstance(outcome, Answer):
            return storable(outcome)
        if outcome.code == "unauthorized":
            return outcome._replace(message=f"{outcome.message.rstrip('.')}. {self._advice}")
        if outcome.code == "bad_request" and outcome.cause == "judge" and is_about_reply_format(outcome.message):
            return outcome._replace(message=f"{outcome.message.rstrip('.')}. {self._reply_format_advice()}")
        return outcome

    def _reply_format_advice(self) -> str:
        """Name the next weaker `reply_format`, for a server that lacks this one or finds the schema too large."""
        weaker = "text"
        if self.policy.reply_format == "bounded_schema":
            weaker = "schema"
        elif self.policy.reply_format == "schema" and self.policy.api == "openai":
            weaker = "json"
        return f"Try `reply_format: {weaker}` in a policy file"

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    async def _send(self, request: Request) -> Answer | Failure:
        from httpx2 import Response

        form = self.policy.reply_format
        schema = None
        if form.endswith("schema"):
            schema = request.engine.reply_schema(request.view, bounded=form == "bounded_schema")
        payload = self._payload(self._body(request, schema))
        try:
            response = await self._client.post(
                self.path, cast_to=Response, options={"headers": self._headers}, **payload
            )
        except self._sdk.APIStatusError as error:
            response = error.response
        except Exception as error:  # Not every fault of the transport comes as an error of the SDK's own.
            cause = error.__cause__ or error
            return Failure("connection", f"no reply from {self._endpoint.public}: {type(cause).__name__}: {cause}")

        text = response.content.decode("utf-8-sig", errors="replace")
        try:
            body = json.loads(text)  # Not orjson, which would lose a whole reply to one lone surrogate.
        except (ValueError, RecursionError):
            body = None
        if response.is_success and not dig(body, "error"):
            message = f"{self._endpoint.public} sent no model's reply: {text or 'an empty body'}"
            return self._answer(body) or Failure("unavailable", message, usage=self._usage(body))
        outcome = read_error(response.status_code, response.headers, body, text, self.policy.parameters)
        return outcome._replace(usage=self._usage(body))  # A response that failed midway has spent tokens.


def require_extra(extra: str, *modules: str) -> None:
    """Raise InputError, with the command that installs the extra, if one of its modules is missing."""
    try:
        require(extra, *modules)
    except RefusedError as error:
        raise InputError(str(error)) from None
