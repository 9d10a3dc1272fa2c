"""A policy's parameters. They go into the request's body and into the ledger, so they may hold no credential."""

import re
from collections.abc import Mapping
from typing import Any

import orjson

from ledger.credentials import KEY_SHAPE
from ledger.judges.providers import RESPONSES_PROVIDERS, SERVED
from ledger_scoring.common import strict_json
from ledger_scoring.common.spec import fault

ANTHROPIC_MAX_TOKENS = 8192
"""Anthropic has no default of its own. Thinking counts towards it."""

_FROM_THE_RUBRIC = "is built from the rubric and the item; put instructions in the rubric's guidance"
_RESERVED = {
    "model": "belongs beside provider, not among the parameters",
    "timeout": "belongs beside provider, not among the parameters",
    "messages": _FROM_THE_RUBRIC,
    "system": _FROM_THE_RUBRIC,
    "response_format": "is set by the policy's reply_format",
    "stream": "cannot be set: a reply is read whole",
    "n": "cannot be set: a request has one reply",
    "extra_body": "is not needed: write its keys directly under parameters",
}
_RESERVED_BY_RESPONSES = {
    **dict.fromkeys(("input", "instructions", "prompt", "conversation", "previous_response_id"), _FROM_THE_RUBRIC),
    "store": "cannot be set: it is always false",
    "background": "cannot be set: it needs the provider to store the reply",
}
_CREDENTIAL_NAME = re.compile(
    r"(headers?|extraquery|authorization|cookies?|password|secret|credentials?"
    r"|(^|api|access|secret|private|subscription)key|(^|api|access|auth|authorization|bearer|session|hf)token)$"
)
_CREDENTIAL_VALUE = re.compile(rf"{KEY_SHAPE.pattern}|^Bearer \S+$|://[^/\s:]*:[^/\s]+@")


def checked_parameters(given: dict[str, Any], provider: str) -> dict[str, Any]:
    """As plain JSON values, with whatever is sent by default filled in."""
    try:
        parameters: dict[str, Any] = orjson.loads(strict_json.dumps(given, canonical=True))
    except (TypeError, ValueError, RecursionError):
        raise fault("may hold only text, decimal numbers, true, false, null, lists and mappings") from None
    _refuse_credentials(parameters)
    if provider not in SERVED:
        return parameters
    _refuse_reserved(parameters, _RESERVED)
    if provider in RESPONSES_PROVIDERS:
        _refuse_reserved(parameters, _RESERVED_BY_RESPONSES)
        _refuse_format(parameters, "text")
    if SERVED[provider] == "anthropic":
        refuse_sampling_parameters(parameters)
        _refuse_format(parameters, "output_config")
        parameters.setdefault("max_tokens", ANTHROPIC_MAX_TOKENS)
    return parameters


def _refuse_reserved(parameters: Mapping[str, Any], reasons: Mapping[str, str]) -> None:
    reserved = parameters.keys() & reasons
    if reserved:
        raise fault(reasons[min(reserved)], min(reserved))


def _refuse_format(parameters: Mapping[str, Any], name: str) -> None:
    config = parameters.get(name, {})
    if not isinstance(config, dict) or "format" in config:
        raise fault("must be a mapping without format, which is set by the policy's reply_format", name)


def refuse_sampling_parameters(parameters: Mapping[str, Any]) -> None:
    """Refuse the parameters that Anthropic's API lacks in version 2026-10-21, which its SDK asks for."""
    for name in ("temperature", "top_p", "top_k"):
        if name in parameters:
            raise fault(
                "Anthropic's API refuses this parameter for every model. Remove it. "
                "That makes another judge, so a run that began with it starts again as a new run",
                name,
            )


def _refuse_credentials(value: object, *path: str | int) -> None:
    name = re.sub(r"[^a-z]", "", str(path[-1]).lower()) if path else ""
    if _CREDENTIAL_NAME.search(name) or (isinstance(value, str) and _CREDENTIAL_VALUE.search(value)):
        raise fault(
            "looks like a credential, and parameters are stored in the ledger. "
            "Put the key in an environment variable, and name that in api_key_env",
            *path,
        )
    if isinstance(value, Mapping | list):
        for step, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            _refuse_credentials(child, *path, step)
