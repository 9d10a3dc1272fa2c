"""A judge server on loopback that speaks OpenAI's and Anthropic's wire formats, and does what a test's script says.

    def script(call):
        return Error(429, headers={"Retry-After": "1"}) if call.count == 1 else Reply(valid_reply(call.schema))

    with JudgeServer(script) as server:
        judge = resolve_judge("openai:made-up", base_url=server.url("openai"))

A script returns a Reply, an Error, a Raw, a Hang or a Drop; text or a dict is short for a Reply of it. It runs on the
request's own thread, so it may block. If it raises, the request gets a 400 and closing the server raises that error.
"""

import json
import re
import socket
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

_PROVIDERS = {
    r"(/openai|/api)?/v1/chat/completions|/v1beta/openai/chat/completions": "openai",
    r"(/openai)?/v1/responses": "openai-responses",
    r"/v1/messages|/model/[^/]+/invoke|/v1/projects/.+:rawPredict": "anthropic",
}
_PART = re.compile(r"^BEGIN ([^\n]+) (\S+)\n(.*?)\nEND \1 \2$", re.DOTALL | re.MULTILINE)
_ANTHROPIC_STOPS = {"stop": "end_turn", "length": "max_tokens"}
_USUAL_USAGE = (100, 20)
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error"}


@dataclass(frozen=True)
class Call:
    """One request, as the server saw it."""

    provider: str
    headers: dict  # By lower-case name.
    query: dict
    body: dict
    system: str
    user: str
    schema: dict | None
    response: str | None  # The text that is being judged.
    count: int  # Which request for that text this is, from 1.
    number: int  # Which request of all this is, from 1.
    port: int  # The client's, which tells its connections apart.
    path: str


@dataclass(frozen=True)
class Reply:
    content: str | dict | None
    finish: str = "stop"  # stop, length or refusal, put in the provider's words; any other is sent as it is.
    usage: tuple | None = _USUAL_USAGE  # Unless given, a long prompt counts two tokens a word.
    model: str | None = None  # The one that was asked for, unless given.


@dataclass(frozen=True)
class Error:
    status: int
    message: str = "made-up error"
    code: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """Any body: bytes and text as they are, the rest as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Drop:
    """Closes the connection: without a word, or half way through a reply."""

    midway: bool = False


@dataclass(frozen=True)
class Hang:
    """Waits until the server is released or closed, and then does `then`."""

    then: object = Drop()


def valid_reply(schema, score=80):
    """A made-up reply that fits the schema: `score` or the top level for each criterion, and no faults."""
    if "enum" in schema:
        return max(schema["enum"]) if schema["type"] == "integer" else schema["enum"][0]
    if schema["type"] == "object":
        return {name: valid_reply(part, score) for name, part in schema["properties"].items()}
    return {"string": "Made up.", "integer": score, "boolean": False, "array": []}[schema["type"]]


class JudgeServer:
    """`calls` holds every request, in order. `script` may be replaced at any time."""

    def __init__(self, script=lambda call: valid_reply(call.schema)):
        self.script = script
        self.calls = []
        self.in_flight = self.most_in_flight = 0
        self._counts, self._errors, self._connections = Counter(), [], set()
        self._changed, self._released = threading.Condition(), threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.judge = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, provider="openai"):
        """The base URL, as that provider's SDK expects it."""
        return f"http://127.0.0.1:{self._http.server_port}{'/v1' if provider.startswith(('openai', 'vertex')) else ''}"

    def wait_for(self, calls, seconds=60):
        """Blocks until that many requests have arrived."""
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.calls) >= calls, seconds), f"only {len(self.calls)} came"

    def release(self):
        """Ends every hang so far. Later ones hang again."""
        with self._changed:
            self._released.set()
            self._released = threading.Event()

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._released.set()
        if self._errors:
            raise self._errors.pop(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _serve(self, provider, headers, query, body, port, path):
        if provider == "openai":
            system, schema = body["messages"][0]["content"], body.get("response_format", {}).get("json_schema", {})
        elif provider == "openai-responses":
            system, schema = body["input"][0]["content"], body.get("text", {}).get("format", {})
        else:
            system, schema = body.get("system"), body.get("output_config", {}).get("format", {})
        user = (body.get("messages") or body["input"])[-1]["content"]
        response = {name: text for name, _, text in _PART.findall(str(user))}.get("response")
        with self._changed:
            self._counts[response] += 1
            count, number, released = self._counts[response], len(self.calls) + 1, self._released
            call = Call(
                provider, headers, query, body, system, user, schema.get("schema"), response, count, number, port, path
            )
            script = self.script  # A test that has waited for this call may replace it at once.
            self.calls.append(call)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            self._changed.notify_all()
        try:
            action = script(call)
            if isinstance(action, Hang):
                released.wait()
                action = action.then
            return _on_the_wire(call, action)
        except BaseException as error:
            self._errors.append(error)
            return _on_the_wire(call, Error(400, f"the test's script raised {error!r}"))
        finally:
            # Before the reply leaves, or the client's next request could be counted beside this one.
            with self._changed:
                self.in_flight -= 1


def _on_the_wire(call, action):
    match action:
        case Raw() | Drop():
            return action
        case Error(status, message, code, headers):
            error = {"type": _ERROR_TYPES.get(status, "invalid_request_error"), "message": message}
            if call.provider != "anthropic":
                return Raw({"error": {**error, "param": None, "code": code}}, status, headers)
            details = {"details": {"error_code": code}} if code else {}
            return Raw({"type": "error", "error": {**error, **details}}, status, headers)
    reply = action if isinstance(action, Reply) else Reply(action)
    words = len(f"{call.system} {call.user}".split())
    if reply.usage is _USUAL_USAGE and words > 1000:
        reply = replace(reply, usage=(2 * words, 20))
    text = json.dumps(reply.content) if isinstance(reply.content, dict) else reply.content
    body = {"id": f"made-up-{call.number}", "model": reply.model or call.body.get("model", "made-up")}
    write = {"openai": _completion, "openai-responses": _response, "anthropic": _message}[call.provider]
    return Raw(body | write(reply, text))


def _response(reply, text):
    """Only a whole reply. Tests of the other endings give the body as Raw."""
    return {
        "status": "completed",
        "error": None,
        "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}],
        "usage": reply.usage and dict(zip(("input_tokens", "output_tokens"), reply.usage, strict=True)),
    }


def _completion(reply, text):
    refused = reply.finish == "refusal"
    message = {"role": "assistant", "content": None if refused else text, "refusal": None}
    if refused:
        message["refusal"] = text or "I cannot help with that."
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else reply.finish}
    names = ("prompt_tokens", "completion_tokens", "total_tokens")
    usage = reply.usage and dict(zip(names, (*reply.usage, sum(reply.usage)), strict=True))
    return {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}


def _message(reply, text):
    return {
        "type": "message",
        "role": "assistant",
        "content": [] if text is None else [{"type": "text", "text": text}],
        "stop_reason": _ANTHROPIC_STOPS.get(reply.finish, reply.finish),
        "usage": reply.usage and dict(zip(("input_tokens", "output_tokens"), reply.usage, strict=True)),
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections = self.server.judge._connections
        connections.add(self.connection)
        with suppress(OSError):  # The client gave up, or was killed.
            super().handle()
        connections.discard(self.connection)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        data, url = self.rfile.read(length), urlsplit(self.path)
        provider = next((name for path, name in _PROVIDERS.items() if re.fullmatch(path, url.path)), None)
        if len(data) < length:
            action = Drop()
        elif provider is None:
            action = Raw("404 page not found", 404)
        else:
            headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
            query, port = dict(parse_qsl(url.query)), self.client_address[1]
            action = self.server.judge._serve(provider, headers, query, json.loads(data), port, url.path)
        if isinstance(action, Raw):
            self._send(action)
            return
        self.close_connection = True
        if action.midway:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{"id":')

    def _send(self, raw):
        body = raw.body if isinstance(raw.body, bytes | str) else json.dumps(raw.body)
        data = body if isinstance(body, bytes) else body.encode()
        self.send_response_only(raw.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **raw.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
