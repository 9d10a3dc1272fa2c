"""Errors as the viewer reports them, and the one place that maps them to status codes."""

from http import HTTPStatus
from typing import Self

from pydantic import Field
from starlette.exceptions import HTTPException

from ledger.core.report import FaultRecord
from ledger.errors import DamagedError, InputError, LedgerError, RefusedError, UnverifiableError
from ledger.reading.proved import ProvedLog
from ledger.result import Result
from ledger.web.faults import FaultDetail


class NotFoundError(InputError):
    """The ledger has no such run, item or event."""


_KINDS: dict[type[LedgerError], tuple[int, str]] = {
    NotFoundError: (404, "Not found"),
    RefusedError: (409, "That cannot be done here"),
    UnverifiableError: (501, "This release cannot check this"),
}


class Problem(Result):
    status: int = Field(description="The HTTP status code.")
    title: str
    detail: str
    fault: FaultDetail | None = Field(None, description="Set if what is stored is not what was signed.")

    @classmethod
    def of(cls, error: Exception, log: ProvedLog | None = None, *, in_bundle: bool = False) -> Self:
        """Describe an error. With `log`, a fault names its run and item."""
        if isinstance(error, HTTPException):
            status = error.status_code
            detail = {404: "the viewer has no such page", 405: "this page only reads"}.get(status, error.detail)
            return cls(status=status, title=HTTPStatus(status).phrase.capitalize(), detail=detail)
        if isinstance(error, DamagedError):
            fault = FaultDetail.of(FaultRecord(**error.fault._asdict()), log, in_bundle=in_bundle)
            return cls(status=500, title="The ledger fails a check", detail=str(error.fault), fault=fault)
        if isinstance(error, LedgerError):
            status, title = _KINDS.get(type(error), (503, "The ledger cannot be read"))
            return cls(status=status, title=title, detail=str(error))
        return cls(status=500, title="The viewer has a bug", detail="the server's output has the details")
