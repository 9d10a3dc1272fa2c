"""What all views share: their parameters, the frame of their results, and finding an event by its seq."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, TypeVar, cast

from fastapi import Depends, Path, Request
from pydantic import BaseModel, Field, model_validator

from ledger.core.events.base import LARGEST_COUNT, Data, Event
from ledger.core.events.codec import decode
from ledger.core.store import Scope
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.web.finding.catalogs import Catalogs
from ledger.web.jobs import JobProgress, Visit
from ledger.web.problems import NotFoundError, Problem

D = TypeVar("D", bound=Data)

SCATTERED = 100
"""What it costs to prove one run or item that lies apart from the others, counted as events that a task decodes."""


def _visit(request: Request) -> Iterator[Visit]:
    with request.app.state.jobs.visit(may_start=request.method == "POST") as visit, _catalogs(request).serving(visit):
        yield visit


def _catalogs(request: Request) -> Catalogs:
    return cast("Catalogs", request.app.state.catalogs)


Visiting = Annotated[Visit, Depends(_visit)]
Finding = Annotated[Catalogs, Depends(_catalogs)]
SeqInPath = Annotated[int, Path(ge=0, le=LARGEST_COUNT)]
Limit = Annotated[int, Field(ge=1, le=100, description="The most entries on a page.")]


class Parameters(BaseModel):
    """A view's query string. A page ignores a name that is not here, and the API refuses it."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}


SourceKind = Literal["ledger", "bundle", "run bundle", "subject bundle"]


def _kind_of(scope: Scope) -> SourceKind:
    if scope.is_partial:
        return "subject bundle" if scope.kind == "subject" else "run bundle"
    return "bundle" if scope.is_bundle else "ledger"


class Standing(Result):
    """The checkpoint that the result was proved against."""

    origin: str
    size: int
    key: str
    trusted: bool = Field(description="If false, the ledger is whole in itself, but anyone could have made it.")
    source: SourceKind
    verification_failed: bool = Field(description="Whether a verification found a fault, and none has passed since.")

    @classmethod
    def of(cls, visit: Visit) -> Self:
        log = visit.log
        return cls(
            origin=log.checkpoint.origin,
            size=log.size,
            key=str(log.identity.key),
            trusted=log.trusted,
            source=_kind_of(log.scope),
            verification_failed=visit.failure is not None,
        )

    @classmethod
    def if_open(cls, visit: Visit) -> Self | None:
        return cls.of(visit) if isinstance(visit.opened, ProvedLog) else None


class View(Result):
    ledger: Standing | None = Field(description="Null if the ledger cannot be opened, or the request was not let in.")

    @property
    def status(self) -> int:
        return 200


class WholeView(View):
    """A view whose result may take a whole read, and is null until that is done."""

    progress: JobProgress

    @property
    def status(self) -> int:
        return self.progress.problem.status if self.progress.problem else 200


class Refusal(View):
    problem: Problem
    verification_failed: bool = Field(False, description="As in `ledger`, but given even if that cannot be opened.")


def event_at(log: ProvedLog, seq: int, kind: type[D], noun: str) -> Event[D]:
    """By the log itself, so that no index can deny that it is there."""
    for row in log.scan(seq, seq + 1):
        if row.type == kind.type:
            return cast("Event[D]", decode(row))
    raise NotFoundError(f"there is no {noun} {seq} here")


def newest_first(log: ProvedLog, kind: type[Data], before: int | None = None) -> list[int]:
    """Return the seq of every event of a type."""
    return [row.seq for row in reversed(log.rows_of_type(kind.type)) if before is None or row.seq < before]
