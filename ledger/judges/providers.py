"""The providers that are asked over HTTP, and the API that each one serves."""

import re
from typing import Literal

from ledger.core.events.runs import Provider

ProviderName = Literal[
    "openai", "openai-responses", "anthropic", "azure", "azure-responses", "bedrock", "vertex", "callable", "recorded"
]

SERVED: dict[str, Provider] = {
    "openai": "openai",
    "openai-responses": "openai",
    "anthropic": "anthropic",
    "azure": "openai",
    "azure-responses": "openai",
    "bedrock": "anthropic",
    "vertex": "anthropic",
}
"""Whose API each provider serves. That is also the name of the SDK that calls it."""

RESPONSES_PROVIDERS = ("openai-responses", "azure-responses")

REGION_FORMS = {
    "bedrock": re.compile(r"[a-z]{2}(-[a-z]+)+-[0-9]+"),
    "vertex": re.compile(r"global|us|eu|[a-z]+-[a-z]+[0-9]+"),
}
"""A region is part of a host name, so the forms are strict: `bedrock-runtime.s3.amazonaws.com` is someone's bucket."""
