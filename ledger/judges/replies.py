"""Reading what a provider sent. A compatible server may send anything in any field, so nothing here raises."""

from typing import Any

from ledger.credentials import Redactor
from ledger.events.base import is_name
from ledger.events.items import Usage
from ledger.judges.protocol import Answer, Failure
from ledger_scoring.limits import REPLY_BYTES
from ledger_scoring.reply import Finish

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
}
_MOST_TOKENS = 2**32


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path` in a JSON value, or None."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def text_of(content: object) -> str | None:
    """Content is text or a list of blocks. Only text blocks are the reply; thinking blocks are not."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    texts = [block["text"] for block in content if dig(block, "type") == "text" and isinstance(dig(block, "text"), str)]
    return "".join(texts) if texts else None


def finish_of(reason: object) -> Finish:
    """An unknown reason is a stop, which leaves it to the engine to say whether the reply is whole."""
    return FINISHES.get(str(reason).lower(), "stop")


def usage_of(inputs: list[Any], output: Any) -> Usage | None:
    """None unless every number is a count: a cost that is not known must not read as a low one."""
    if all(type(count) is int and 0 <= count < _MOST_TOKENS for count in (*inputs, output)):
        return Usage(input_tokens=sum(inputs), output_tokens=output)
    return None


def storable(answer: Answer) -> Answer:
    """With a model name that an event can hold, and a reply within the limit."""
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
