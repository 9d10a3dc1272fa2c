"""Reading what a provider sent. A compatible server may send anything in any field, so nothing here raises."""

from typing import Any

from ledger.core.events.base import is_name
from ledger.core.events.items import Usage
from ledger.credentials import Redactor
from ledger.judges.protocol import Answer, Failure
from ledger_scoring.common.limits import REPLY_BYTES
from ledger_scoring.common.results import Finish, Prompt

FINISHES: dict[str, Finish] = {
    "stop": "stop",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "content_filter": "refusal",
    "schema_enforcement_failed": "refusal",  # Anthropic says to discard such a reply.
    **dict.fromkeys(("safety", "recitation", "blocklist", "prohibited_content", "spii"), "refusal"),  # Gemini
}
_MOST_TOKENS = 2**32
_LONG_PROMPT_WORDS = 1000


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path` in a JSON value, or None."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def list_at(value: Any, *path: str | int) -> list[Any]:
    """Return the list at `path` in a JSON value, or an empty one."""
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def text_of(content: object, kind: str = "text") -> str | None:
    """Content is text or a list of blocks. Only text blocks are the reply; thinking blocks are not."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    texts = [block["text"] for block in content if dig(block, "type") == kind and isinstance(dig(block, "text"), str)]
    return "".join(texts) if texts else None


def finish_of(reason: object) -> Finish:
    """An unknown reason is a stop, which leaves it to the engine to say whether the reply is whole."""
    word, _, _ = str(reason).partition(":")  # Gemini adds the cause, as in "content_filter: RECITATION".
    return FINISHES.get(word.lower(), "stop")


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < _MOST_TOKENS


def usage_of(inputs: list[Any], output: Any) -> Usage | None:
    """Return the usage, or None unless every number is a count: a cost that is not known must not read as a low one."""
    if all(map(is_count, (*inputs, output))):
        return reported(Usage(input_tokens=sum(inputs), output_tokens=output))
    return None


def reported(usage: Usage | None) -> Usage | None:
    """Return the usage, or None if it is all zeros, which is what a server that does not count tokens sends."""
    if usage and (usage.input_tokens or usage.output_tokens):
        return usage
    return None


def reject_cut_prompt(answer: Answer, prompt: Prompt) -> Answer | Failure:
    """Return `too_long` in place of an answer whose token count shows that the server dropped part of the prompt.

    A word takes at least one token. A count of 0 means that the server did not count.
    """
    if not (answer.usage and answer.usage.input_tokens):
        return answer
    tokens, words = answer.usage.input_tokens, len(prompt.system.split()) + len(prompt.user.split())
    if words <= _LONG_PROMPT_WORDS or tokens >= words:
        return answer
    message = (
        f"the server cut the prompt: it read {tokens:,} tokens of {words:,} words. "
        "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"
    )
    return Failure("too_long", message, usage=answer.usage)


def storable(answer: Answer) -> Answer:
    """Return the answer with a model name that an event can hold, real usage or none, and a reply within the limit."""
    answer = answer._replace(usage=reported(answer.usage))
    if not is_name(answer.model):
        answer = answer._replace(model=None)
    data = (answer.text or "").encode(errors="surrogatepass")
    if len(data) <= REPLY_BYTES:
        return answer
    return answer._replace(text=data[:REPLY_BYTES].decode(errors="ignore"), finish="length")


def redacted(outcome: Answer | Failure, redactor: Redactor) -> Answer | Failure:
    if isinstance(outcome, Failure):
        return outcome._replace(message=redactor.message(outcome.message))
    text, model = outcome.text, outcome.model
    named = isinstance(model, str) and redactor.text(model) == model
    return outcome._replace(text=text and redactor.text(text), model=model if named else None)
