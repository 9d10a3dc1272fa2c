"""From what the user names to a judge. Nothing here needs a key, imports an SDK or makes a call."""

import os
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from ledger.errors import InputError
from ledger.files.documents import read_document
from ledger.judges.policy import Policy
from ledger.judges.protocol import LiveJudge
from ledger.judges.providers import SERVED
from ledger.judges.recorded import RecordedJudge
from ledger.urls import with_public_urls
from ledger_scoring.common.spec import RubricError

JudgeSpec = str | Path | Policy | Callable[..., object]

_PROVIDERS = ", ".join(SERVED)
_FORMS = f"a judge is PROVIDER:MODEL, recorded:FILE or a policy file (.yaml or .json). The providers are {_PROVIDERS}"
_NOT_SERVED = (
    f"must be one of {_PROVIDERS}, in lower case. Write openai for any compatible server; "
    "give recorded replies as recorded:FILE, and a function as itself"
)


def resolve_judge(spec: JudgeSpec, *, base_url: str | None = None) -> LiveJudge | RecordedJudge:
    """Raises InputError. `base_url` outranks the policy's endpoint, which outranks the provider's variable."""
    provider, colon, rest = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    provider, rest = provider.strip().lower() if colon else "", rest.strip()
    if provider in (*SERVED, "recorded") and not rest:
        raise InputError(f"nothing follows {provider}: in the judge; {_FORMS}")
    if base_url and (provider == "recorded" or callable(spec)):
        raise InputError("--base-url applies only to a judge on a server")

    if provider == "recorded":
        return RecordedJudge(Path(os.path.expanduser(rest)))  # noqa: PTH111 - Path's raises for `~name.jsonl`.
    if provider in SERVED:
        return _served(_default_policy(provider, rest), base_url)
    if isinstance(spec, str | Path):
        return _served(_read_policy(Path(spec)), base_url)
    if isinstance(spec, Policy):
        if spec.provider not in SERVED:
            raise InputError(f"the judge's provider: {_NOT_SERVED}")
        # Unlike a file, a Policy is the operator's own code, so its endpoint counts as one that they gave.
        return _served(spec, base_url or spec.endpoint)
    if callable(spec):
        from ledger.judges.function import FunctionJudge

        return FunctionJudge(spec)
    raise InputError(f"{_FORMS}, a Policy or a function, not {type(spec).__name__}")


def _served(policy: Policy, base_url: str | None) -> LiveJudge:
    from ledger.judges.anthropic import AnthropicJudge
    from ledger.judges.clouds import AzureJudge, AzureResponsesJudge, BedrockJudge, VertexJudge
    from ledger.judges.openai import OpenAIJudge
    from ledger.judges.responses import ResponsesJudge

    judges: dict[str, Callable[[Policy, str | None], LiveJudge]] = {
        "openai": OpenAIJudge,
        "openai-responses": ResponsesJudge,
        "anthropic": AnthropicJudge,
        "azure": AzureJudge,
        "azure-responses": AzureResponsesJudge,
        "bedrock": BedrockJudge,
        "vertex": VertexJudge,
    }
    return judges[policy.provider](policy, base_url)


def _default_policy(provider: str, model: str) -> Policy:
    try:
        return Policy.model_validate({"provider": provider, "model": model})
    except ValidationError as error:
        raise InputError(f"the judge's {RubricError.of(error)}") from None


def _read_policy(path: Path) -> Policy:
    if path.suffix.lower() == ".jsonl":
        raise InputError(f"a file of replies is given as recorded:{path}")
    try:
        document = read_document(path, "a policy")
    except InputError as error:
        hint = "" if path.suffix.lower() in (".yaml", ".yml", ".json") else f"; {_FORMS}"
        raise InputError(with_public_urls(str(error)) + hint) from None
    try:
        policy = Policy.model_validate(document.value)
    except ValidationError as error:
        found = RubricError.of(error)
        wrong_provider = error.errors()[0]["type"] == "literal_error" and found.path == ("provider",)
        raise document.error(found.path, _NOT_SERVED if wrong_provider else found.problem) from None
    if policy.provider not in SERVED:
        raise document.error(["provider"], _NOT_SERVED)
    return policy
