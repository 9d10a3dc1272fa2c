"""A Python function as a judge.

Nothing can tell whether a function still does what it did: it may read globals, files or a service. So a bare function
is a new judge each time, and only its author can say otherwise, with `named_judge`.
"""

import asyncio
import inspect
import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import ValidationError

from ledger.core.events.items import FailureCode, Usage
from ledger.credentials import Redactor
from ledger.errors import InputError
from ledger.judges.policy import Policy
from ledger.judges.protocol import Answer, Failure, Request
from ledger.judges.replies import redacted, storable
from ledger.judges.threads import in_daemon_thread
from ledger_scoring.common.results import Finish
from ledger_scoring.common.spec import RubricError


@dataclass(frozen=True)
class NamedJudge:
    function: Callable[[Request], object]
    policy: Policy

    def __call__(self, request: Request) -> object:
        return self.function(request)


def named_judge(function: Callable[[Request], object], *, model: str, version: str, **fields: Any) -> NamedJudge:
    """Gives a function a lasting identity, so that its runs can be resumed, reused and compared.

    Change `version` whenever the function's replies could change. `fields` are further fields of its policy, such as
    `attempts`, `concurrency`, `timeout` and `prices`.
    """
    return NamedJudge(function, _policy(function, model=model, version=version, **fields))


def _policy(function: object, **fields: Any) -> Policy:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        return Policy.model_validate({"id": name, "reply_format": "text", **fields, "provider": "callable"})
    except ValidationError as error:
        raise InputError(f"the judge {name}: {RubricError.of(error)}") from None


class FunctionJudge:
    def __init__(self, function: Callable[[Request], object]) -> None:
        if isinstance(function, NamedJudge):
            self._function, self.policy = function.function, function.policy
        else:
            self._function, self.policy = function, _policy(function, version=f"once-{secrets.token_hex(16)}")
        self._redactor = Redactor.of_environment()

    def prepare(self) -> None:
        """A function is ready as it is."""

    async def ask(self, request: Request) -> Answer | Failure:
        result: object
        try:
            if inspect.iscoroutinefunction(self._function):
                result = self._function(request)
            else:
                result = await in_daemon_thread(lambda: self._function(request))
            outcome = _outcome(await result if inspect.isawaitable(result) else result)
        except GeneratorExit:
            raise
        except BaseException as error:  # Even SystemExit: it would end the run's event loop and lose what is in flight.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            outcome = Failure("judge_raised", f"{type(error).__name__}: {error}")
        outcome = redacted(outcome, self._redactor)
        return storable(outcome) if isinstance(outcome, Answer) else outcome

    async def close(self) -> None:
        """The function's own resources are its author's to close."""


def _outcome(result: object) -> Answer | Failure:
    match result:
        case None | str():
            return Answer(result)
        case Mapping():
            return Answer(json.dumps(result, ensure_ascii=False, default=_as_dict))
        case Answer(None | str(), finish, None | str(), None | Usage(), None | str()) if finish in get_args(Finish):
            return result
        case Failure(code, str(), None | int() | float(), None | Usage()) if code in get_args(FailureCode):
            return result
        case Answer() | Failure():
            raise TypeError(f"the judge's {type(result).__name__} has a field of the wrong type or value")
    raise TypeError(f"a judge returns text, a mapping, None, an Answer or a Failure, not {type(result).__name__}")


def _as_dict(value: object) -> dict[object, object]:
    if not isinstance(value, Mapping):
        raise TypeError(f"the judge's reply holds a {type(value).__name__}, which is not JSON")
    return dict(value)
