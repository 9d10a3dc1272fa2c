"""OpenAI's Responses API."""

from typing import Any

from ledger.core.events.items import Usage
from ledger.judges.openai import OpenAIJudge
from ledger.judges.protocol import Answer, Request
from ledger.judges.replies import dig, list_at, text_of, usage_of
from ledger.judges.served import ServedJudge
from ledger_scoring.common.results import Finish


class ResponsesJudge(ServedJudge):
    service = OpenAIJudge.service
    path = "/responses"
    client_class = "AsyncOpenAI"

    def _body(self, request: Request, schema: dict[str, Any] | None) -> dict[str, Any]:
        system, user = request.prompt
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        # By default, the API keeps each prompt and reply for later retrieval.
        body = {**self.policy.parameters, "model": self.policy.model, "input": messages, "store": False}
        if schema:
            reply_format = {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}
            body["text"] = {**body.get("text", {}), "format": reply_format}
        elif self.policy.reply_format == "json":
            body["text"] = {**body.get("text", {}), "format": {"type": "json_object"}}
        return body

    def _answer(self, body: object) -> Answer | None:
        finish: Finish
        if dig(body, "status") == "completed":
            finish = "stop"
        elif dig(body, "status") != "incomplete":
            return None
        elif dig(body, "incomplete_details", "reason") == "content_filter":
            finish = "refusal"
        else:
            finish = "length"
        parts = _answer_parts(body)
        text = text_of(parts, "output_text")
        for part in parts:
            if dig(part, "type") == "refusal":
                text, finish = text_of(dig(part, "refusal")), "refusal"
        return Answer(text, finish, dig(body, "model"), self._usage(body))

    def _usage(self, body: object) -> Usage | None:
        # `input_tokens` includes cached tokens, and `output_tokens` includes reasoning tokens.
        return usage_of([dig(body, "usage", "input_tokens")], dig(body, "usage", "output_tokens"))


def _answer_parts(body: object) -> list[Any]:
    """Return the content of the model's answer, without its reasoning or the commentary that may come before it."""
    parts = []
    for item in list_at(body, "output"):
        if dig(item, "type") == "message" and dig(item, "phase") != "commentary":
            parts += list_at(item, "content")
    return parts
