"""What a run needs of a judge."""

from typing import Literal, NamedTuple, Protocol

from ledger.core.events.items import FailureCode, Usage
from ledger.judges.policy import Policy
from ledger_scoring.common.engine import Engine
from ledger_scoring.common.judge_view import JudgeView
from ledger_scoring.common.results import Finish, Prompt

Cause = Literal["judge", "probably_judge", "probably_item"]
WRITTEN: tuple[Finish, ...] = ("stop", "length")
"""The endings which show that a model wrote something. A refusal may come from a filter in front of it."""


class Request(NamedTuple):
    prompt: Prompt
    view: JudgeView
    engine: Engine
    """The run's, which made the prompt and will read the reply."""


class Answer(NamedTuple):
    """The provider replied. Whether the reply is valid is for the engine to say."""

    text: str | None
    finish: Finish = "stop"
    model: str | None = None
    usage: Usage | None = None
    rubric_checksum: str | None = None


class Failure(NamedTuple):
    """There is no reply, so no attempt is used."""

    code: FailureCode
    message: str
    retry_after: float | None = None
    """Seconds, if the provider said."""
    usage: Usage | None = None
    """The tokens that were spent all the same."""
    cause: Cause = "judge"
    """For an error that may concern one item or every item, which of the two its wording suggests."""


class LiveJudge(Protocol):
    @property
    def policy(self) -> Policy: ...

    def prepare(self) -> None:
        """Called once before the first request, if there is one. It may sign in to a cloud. Raises InputError."""

    async def ask(self, request: Request) -> Answer | Failure:
        """Sends at most one request, and raises nothing but cancellation. No result holds a credential."""

    async def close(self) -> None: ...
