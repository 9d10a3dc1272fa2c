"""Which judge is asked, and how. Whatever can change a reply is in the checksum, and nothing else is."""

import re
from fractions import Fraction
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ledger.core.events.base import NAME_CHARACTERS, is_name
from ledger.core.events.items import Usage
from ledger.core.events.runs import Provider
from ledger.credentials import names_ledger_secret
from ledger.judges.parameters import checked_parameters, refuse_sampling_parameters
from ledger.judges.providers import REGION_FORMS, SERVED, ProviderName
from ledger.urls import origin, public_url
from ledger_scoring.common import strict_json
from ledger_scoring.common.exact import write_exact
from ledger_scoring.common.spec import Spec, Text, Within, fault

MOST_ATTEMPTS = 10
ReplyFormat = Literal["schema", "bounded_schema", "json", "text"]

_COMMON_PARAMETERS = {"temperature", "top_p", "seed", "max_tokens", "max_completion_tokens", "reasoning_effort"}


def _name(text: str) -> str:
    if not is_name(text):
        raise ValueError(f"must be one line of at most {NAME_CHARACTERS} characters")
    return text


def _url(text: str) -> str:
    origin(text)
    return text


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", text):
        raise ValueError("must be the name of an environment variable, in capitals, and never the key itself")
    if names_ledger_secret(text):
        raise ValueError(f"{text} is for one of the ledger's own secrets, which are never sent to a judge")
    return text


def _default_id(fields: dict[str, Any]) -> str:
    return ":".join(filter(None, (fields.get("provider"), fields.get("model"))))[:NAME_CHARACTERS]


PolicyName = Annotated[Text, AfterValidator(_name)]
_OR_FRACTION = BeforeValidator(lambda value: write_exact(value) if isinstance(value, Fraction) else value)
Price = Annotated[Fraction, Within(0, 1_000_000), _OR_FRACTION]


class Prices(Spec):
    input: Price = Field(description="The price of a million input tokens, cached or not.")
    output: Price = Field(description="The price of a million output tokens, reasoning included.")


class Policy(Spec):
    model_config = ConfigDict(hide_input_in_errors=True)

    provider: ProviderName = Field(description="Who is asked. A policy file takes any but callable and recorded.")
    model: PolicyName | None = Field(None, description="The model to ask, by the provider's name for it.")
    id: PolicyName = Field(default_factory=_default_id, description="The policy's name. The default is PROVIDER:MODEL.")
    version: PolicyName = Field("1", description="The policy's version.")
    endpoint: Annotated[Text, AfterValidator(_url)] | None = Field(
        None, repr=False, description="The base URL. Its user name, password and query are never stored."
    )
    region: Text | None = Field(None, description="Where bedrock or vertex runs the model.")
    parameters: dict[str, Any] = Field(
        default_factory=dict, validate_default=True, description="Sent in the body of each request, as given."
    )
    reply_format: ReplyFormat = Field(
        "schema",
        description="What the provider is asked to hold the reply to: the rubric's JSON Schema, that schema with "
        "length limits for small local models, any JSON object, or nothing.",
    )
    attempts: Annotated[int, Within(1, MOST_ATTEMPTS)] = Field(3, description="How many replies an item may use.")

    api_key_env: Annotated[Text, AfterValidator(_variable)] | None = Field(
        None,
        description="The environment variable that holds the key, which is sent only to a server that you allow. "
        "Not in the checksum.",
    )
    prices: Prices | None = Field(None, description="What tokens cost. Not in the checksum.")
    concurrency: Annotated[int, Within(1, 256)] = Field(
        8, description="The most requests in flight at once. Not in the checksum."
    )
    timeout: Annotated[Fraction, Within(0, 86_400), _OR_FRACTION] = Field(
        Fraction(300), description="Seconds that one request may take. Not in the checksum."
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_stray_parameters(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if SERVED.get(str(given.get("provider"))) == "anthropic":
            refuse_sampling_parameters(given)
        stray = given.keys() & _COMMON_PARAMETERS
        if stray:
            raise fault("belongs under parameters", min(stray))
        return given

    @field_validator("parameters")
    @classmethod
    def _checked_parameters(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return checked_parameters(given, info.data.get("provider", ""))

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.provider in SERVED and self.model is None:
            raise fault("is required", "model")
        if self.api == "anthropic" and self.reply_format == "json":
            raise fault("Anthropic has no plain JSON mode; use schema or text", "reply_format")
        if self.region is not None and self.provider not in REGION_FORMS:
            raise fault("applies only to bedrock and vertex", "region")
        if self.region is not None and not REGION_FORMS[self.provider].fullmatch(self.region):
            raise fault(f"is not a region of {self.provider}", "region")
        if self.provider == "vertex" and self.api_key_env:
            raise fault("does not apply to vertex, which takes no API key for Claude", "api_key_env")
        if not self.timeout:
            raise fault("must be more than 0", "timeout")
        return self

    @property
    def api(self) -> Provider:
        """Whose API the provider serves. The ledger records this as the provider."""
        return SERVED.get(self.provider) or cast(Provider, self.provider)

    @cached_property
    def canonical(self) -> str:
        """Defaults are written out, so that the ledger says what was sent whatever a later release defaults to."""
        covered = ("id", "version", "model", "parameters", "reply_format", "attempts")
        fields = {name: getattr(self, name) for name in covered}
        fields |= {"provider": self.api, "endpoint": self.endpoint and public_url(self.endpoint)}
        # These two are left out where they do not apply, which keeps the checksums of the policies without them.
        if self.provider != self.api:
            fields["service"] = self.provider
        if self.region:
            fields["region"] = self.region
        return strict_json.dumps(fields, canonical=True)

    @cached_property
    def checksum(self) -> str:
        return sha256(self.canonical.encode()).hexdigest()

    def replace(self, **changes: object) -> Self:
        """A checked copy. Unlike `model_copy`, it does not carry the old checksum over."""
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | changes)

    def cost(self, usage: Usage | None) -> Fraction | None:
        if usage is None or self.prices is None:
            return None
        return (usage.input_tokens * self.prices.input + usage.output_tokens * self.prices.output) / 1_000_000
