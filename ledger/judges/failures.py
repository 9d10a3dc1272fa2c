"""What a provider's error means for the run: wait, stop, or give up on one item.

The status alone does not say. A 429 may be an empty account, and a 400 may concern this item only.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ledger.core.events.items import FailureCode
from ledger.judges.protocol import Answer, Cause, Failure
from ledger.judges.replies import dig, list_at, text_of

_OUT_OF_QUOTA = re.compile(
    r"insufficient_quota|billing_error|credit.balance|(spend|usage)_limit_(exceeded|reached)"  # Codes of both.
    r"|reached your specified [a-z ]*usage limits"  # Anthropic sends a limit that the user set as a 400.
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|string_above_max_length|exceeds the context window"  # OpenAI
    r"|request too large for"  # OpenAI's 429 for one request that is over a whole minute's allowance.
    r"|(prompt|input) is too long|exceed context limit"  # Anthropic
    r"|maximum context length|longer than the maximum model length"  # vLLM
    r"|exceed_context_size_error|exceeds the (available )?context (size|length)"  # llama.cpp and Ollama
    r"|input token count .{0,20}exceeds the maximum"  # Gemini
)
_FILTERED = re.compile(
    r"invalid_prompt|content_policy_violation|\b(bio|cyber|misalignment)_policy"  # OpenAI
    r"|content_filter|content management policy"  # Azure
    r"|content filtering policy"  # Anthropic
    r"|your input was flagged"  # OpenRouter
)
_REPLY_FORMAT = re.compile(r"response.format|output.(config\.)?format|structured.output|json.mode|schema|grammar")
_WRONG_SETTING = re.compile(
    r"api.?key|model_not_found|(unsupported|unknown|unrecognized).(parameter|value|request)"
    r"|security token|request signature|not authorized to perform|model identifier|on-demand throughput"  # Bedrock
    r"|permission '[a-z.]+' denied"  # Vertex AI
)
_MAY_BE_ACCESS = re.compile(
    r"\bkeys?\b|credential|authenticat|expired|revoked|disabled|suspend|account|organi[sz]ation|project|subscription"
    r"|billing|quota|region|country|location|model|deployment"
)
"""Not "forbidden" or "denied", which is all that a firewall says of an item that it blocks."""
_ITEM_STATUSES = (400, 403, 422)
"""Those by which a provider may refuse one item."""
_CONTEXT_SIZE = re.compile(r"maximum context length is ([0-9]{1,12}) tokens")
_STATUS_OF_TYPE = {"invalid_request_error": 400, "authentication_error": 401, "rate_limit_error": 429}
_GOOGLE_DELAY = re.compile(r"([0-9]{1,9}(\.[0-9]+)?)s")


def read_error(
    status: int, headers: Mapping[str, str], body: object, text: str, parameters: Mapping[str, Any]
) -> Answer | Failure:
    """Classify an error response. `body` is `text` as JSON, or None. `parameters` are those that were sent."""
    body = dig(body, 0) or body  # Gemini wraps its error in a list.
    error = dig(body, "error") or body
    said = _error_text(error) or text or "no message"
    message = f"HTTP {status}: {said}"
    kind, code = dig(error, "type"), dig(error, "code")
    signs = f"{kind} {code} {dig(error, 'details', 'error_code')} {said}".lower()
    if 200 <= status < 300:  # A gateway that has already sent its status puts the real one in the body.
        status = _status_in_body(kind, code)

    if code == "json_validate_failed":  # Groq checks the reply after the model has written it.
        return Answer(text_of(dig(error, "failed_generation")))
    if status in _ITEM_STATUSES and _FILTERED.search(signs):
        return Answer(message, "refusal")
    if status in range(300, 400):
        message = f"HTTP {status}: a redirect, which is not followed. Give the endpoint's final URL"
    if status == 429 and _is_daily_quota(error):
        return Failure("out_of_quota", message)
    failure_code = _code(status, signs, parameters)
    if status in _ITEM_STATUSES and failure_code in ("bad_request", "unauthorized"):
        return Failure(failure_code, message, retry_after(headers), cause=_cause(signs))
    return Failure(failure_code, message, _google_retry_delay(error) or retry_after(headers))


def _error_text(error: object) -> object:
    """Return what an error says. OpenRouter says only "Provider returned error", and gives the rest as `raw`."""
    if isinstance(error, str):
        return error
    said = dig(error, "message") or dig(error, "Message") or dig(error, "detail")
    upstream = dig(error, "metadata", "raw")
    return f"{said}: {upstream}" if upstream else said


def _status_in_body(kind: object, code: object) -> int:
    """Return the status that an error in a successful response stands for."""
    if isinstance(code, int) and code >= 400:
        return code
    if code == "rate_limit_exceeded":  # A failed response of the Responses API may have a code and no type.
        return 429
    if _FILTERED.search(str(code)) or _TOO_LONG.search(str(code)):
        return 400
    return _STATUS_OF_TYPE.get(str(kind), 500)


def _is_daily_quota(error: object) -> bool:
    """Tell whether Google names a quota by the day. It suggests a wait of seconds even then."""
    violations = [violation for detail in list_at(error, "details") for violation in list_at(detail, "violations")]
    return any("PerDay" in str(dig(violation, "quotaId")) for violation in violations)


def _google_retry_delay(error: object) -> float | None:
    """Return the seconds to wait, which Google gives in the error's details rather than in a header."""
    for detail in list_at(error, "details"):
        delay = _GOOGLE_DELAY.fullmatch(str(dig(detail, "retryDelay")))
        if delay:
            return float(delay[1])
    return None


def is_about_reply_format(message: str) -> bool:
    return _REPLY_FORMAT.search(message.lower()) is not None


def _cause(signs: str) -> Cause:
    # `_TOO_LONG` gets here only if no item could fit.
    if _WRONG_SETTING.search(signs) or _REPLY_FORMAT.search(signs) or _TOO_LONG.search(signs):
        return "judge"
    return "probably_judge" if _MAY_BE_ACCESS.search(signs) else "probably_item"


def _code(status: int, signs: str, parameters: Mapping[str, Any]) -> FailureCode:
    if status == 402 or _OUT_OF_QUOTA.search(signs):
        return "out_of_quota"
    if status == 413 or (status in (400, 422, 429, 500) and _TOO_LONG.search(signs)):
        return "bad_request" if _no_item_could_fit(signs, parameters) else "too_long"
    if status in (401, 403, 407):
        return "unauthorized"
    if status == 429:
        return "rate_limited"
    if status in (408, 504):
        return "timeout"
    return "unavailable" if status in (409, 424, 499) or (status >= 500 and status != 501) else "bad_request"


def _no_item_could_fit(signs: str, parameters: Mapping[str, Any]) -> bool:
    """vLLM blames the context size when the policy reserves all of it for the reply."""
    reserved = parameters.get("max_completion_tokens") or parameters.get("max_tokens")
    size = _CONTEXT_SIZE.search(signs)
    return size is not None and isinstance(reserved, int) and reserved >= int(size[1])


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `retry-after-ms`, or from `retry-after` as seconds or as a date. Names are in lower case."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    if until := _date(headers.get("retry-after", "")):
        # The server's own clock, if it gives it, since this machine's may be off.
        return max(0.0, (until - (_date(headers.get("date", "")) or datetime.now(UTC))).total_seconds())
    return None


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)
