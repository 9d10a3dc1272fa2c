"""The routes. Each view is both a page and, under /api, JSON."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ledger.api import Ledger
from ledger.errors import LedgerError
from ledger.web import responses
from ledger.web.access import Access
from ledger.web.guard import Guard
from ledger.web.jobs import Jobs
from ledger.web.problems import Problem
from ledger.web.views import charts, checks, comparing, judges, runs, scores, side_by_side
from ledger.web.views.base import Refusal, Standing, View, WholeView

_VIEWS: list[tuple[str, Callable[..., View]]] = [
    ("/runs", runs.run_list),
    ("/runs/{run}", runs.run_detail),
    ("/runs/{run}/scores", scores.score_list),
    ("/scores/{item}", scores.score_detail),
    ("/diff", comparing.comparison),
    ("/diff/items", side_by_side.item_comparison),
    ("/scores/{item}/answers", side_by_side.answer_list),
    ("/runs/{run}/stats", charts.run_charts),
    ("/calibrations", judges.calibration_list),
    ("/calibrations/{calibration}", judges.calibration_detail),
    ("/health", judges.health_detail),
    ("/verification", checks.verification_detail),
    ("/events/{seq}", checks.event_detail),
]
_DESCRIPTION = (
    "Reads a ledger or a bundle, and never writes. Runs, items and calibrations are addressed by the seq of the event "
    "that opened them. Send the value of LEDGER_VIEWER_TOKEN as `Authorization: Bearer TOKEN`."
)


def viewer(ledger: Ledger, access: Access) -> Guard:
    jobs = Jobs(ledger.connector.log)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with jobs.working():
            yield

    app = FastAPI(
        title="scoreledger viewer",
        description=_DESCRIPTION,
        version=version("scoreledger"),
        docs_url=None,  # Both would load scripts from a CDN.
        redoc_url=None,
        lifespan=lifespan,
        dependencies=[Depends(_refuse_repeats)],
        responses={codes: {"model": Refusal, "description": "What went wrong."} for codes in ("4XX", "5XX")},
    )
    app.state.jobs = jobs
    # In one process, since a pool of them would keep the server from stopping until they are done.
    app.state.verify = partial(ledger.verify, workers=1)
    for kind in (LedgerError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, partial(_report, jobs))
    for path in responses.ASSETS:
        app.add_route(path, responses.asset)
    app.add_route("/", lambda request: responses.redirect(request, "/runs"))
    for path, view in _VIEWS:
        _add(app, path, view)
    return Guard(app, access)


def _add(app: FastAPI, path: str, view: Callable[..., View]) -> None:
    """The view's name is also that of its template, and of its operation in the API."""
    name, model = view.__name__, get_type_hints(view)["return"]
    is_whole = issubclass(model, WholeView)

    def as_page(request: Request, result: Annotated[View, Depends(view)]) -> Response:
        address = responses.address_of(request)
        if request.method == "POST":
            return responses.redirect(request, address, 303)
        return responses.page(request, f"{name}.html", result.status, address=address, **vars(result))

    def as_json(request: Request, result: Annotated[View, Depends(view)]) -> Response:
        return responses.data(result, 202 if request.method == "POST" else result.status)

    app.add_api_route(path, as_page, methods=["GET", "HEAD", *["POST"] * is_whole], include_in_schema=False)
    add: Callable[..., Any] = partial(app.add_api_route, f"/api{path}", as_json, response_model=model)
    add(name=name, operation_id=f"get_{name}", description=view.__doc__)
    if is_whole:
        said = "Starts the read in the background, unless it is small, under way or up to date. Then poll with GET."
        add(name=f"start {name}", operation_id=f"start_{name}", description=said, methods=["POST"], status_code=202)


async def _refuse_repeats(request: Request) -> None:
    for name in request.query_params:
        if len(request.query_params.getlist(name)) > 1:
            raise HTTPException(400, f"the parameter {name[:40]!r} is given more than once")


def _mistake(error: dict[str, Any]) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return f"the parameter {error['loc'][-1]!r} cannot be used. {error['msg']}"


def _report(jobs: Jobs, request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problem = Problem(status=400, title="Bad request", detail="; ".join(map(_mistake, error.errors())))
    elif isinstance(error, HTTPException):
        detail = {404: "the viewer has no such page", 405: "the viewer only reads"}.get(error.status_code, error.detail)
        problem = Problem(
            status=error.status_code, title=HTTPStatus(error.status_code).phrase.capitalize(), detail=detail
        )
    else:
        problem = Problem.of(error)
    with jobs.visit() as visit:
        response = responses.refusal(request, Refusal(ledger=Standing.if_open(visit), problem=problem))
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
