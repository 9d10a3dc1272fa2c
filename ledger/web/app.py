"""The routes. Each view is both a page and, under /api, JSON."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ledger.api import Ledger
from ledger.errors import LedgerError
from ledger.web import responses
from ledger.web.access import Access
from ledger.web.finding.catalogs import Catalogs
from ledger.web.guard import Guard
from ledger.web.jobs import Jobs, Visit
from ledger.web.problems import Problem
from ledger.web.signing import signing_routes
from ledger.web.views import charts, checks, comparing, inbox, judges, rating, runs, score, scores, side_by_side
from ledger.web.views.base import Parameters, Refusal, Standing, View, WholeView

_VIEWS: list[tuple[str, Callable[..., View]]] = [
    ("/runs", runs.run_list),
    ("/runs/{run}", runs.run_detail),
    ("/runs/{run}/scores", scores.score_list),
    ("/scores/{item}", score.score_detail),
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
_REVIEW_VIEWS: list[tuple[str, Callable[..., View]]] = [
    ("/inbox", inbox.inbox),
    ("/rate", rating.queue_list),
    ("/rate/{sample}", rating.queue_detail),
]
_DESCRIPTION = (
    "Reads a ledger or a bundle, and never writes. Runs, items and calibrations are addressed by the seq of the event "
    "that opened them. Send the value of LEDGER_VIEWER_TOKEN as `Authorization: Bearer TOKEN`."
)


def viewer(ledger: Ledger, access: Access) -> Guard:
    jobs = Jobs(ledger)
    catalogs = Catalogs(jobs.visit)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with jobs.working(), catalogs.working():
            yield

    app = FastAPI(
        title="scoreledger viewer",
        description=_DESCRIPTION,
        version=version("scoreledger"),
        docs_url=None,  # Both would load scripts from a CDN.
        redoc_url=None,
        lifespan=lifespan,
        responses={codes: {"model": Refusal, "description": "What went wrong."} for codes in ("4XX", "5XX")},
    )
    app.state.jobs = jobs
    app.state.catalogs = catalogs
    for kind in (LedgerError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, partial(_report, jobs))
    for path in responses.ASSETS:
        app.add_route(path, responses.asset)
    app.add_route("/", _home)
    for path, view in _VIEWS:
        _add(app, path, view)
    if access.review:
        app.state.queues, app.state.open_items = rating.Queues(), inbox.OpenItems()
        for path, view in _REVIEW_VIEWS:
            _add(app, path, view)
        app.include_router(signing_routes(ledger.connector, app.state.queues))
    return Guard(app, access, ledger.connector)


def _home(request: Request) -> Response:
    person = request.scope["person"]
    if person is None:
        return responses.redirect(request, "/runs")
    return responses.redirect(request, "/rate" if person.is_rater else "/inbox")


def _add(app: FastAPI, path: str, view: Callable[..., View]) -> None:
    """The view's name is also that of its template, and of its operation in the API."""
    name, model = view.__name__, get_type_hints(view)["return"]
    is_whole = issubclass(model, WholeView)
    known = _parameter_names(view)
    name_check = [Depends(partial(_check_names, known))]

    def as_page(request: Request, result: Annotated[View, Depends(view)]) -> Response:
        address = responses.address_of(request, known)
        if request.method == "POST":
            return responses.redirect(request, address, 303)
        return responses.page(request, f"{name}.html", result.status, address=address, **vars(result))

    def as_json(request: Request, result: Annotated[View, Depends(view)]) -> Response:
        return responses.data(result, 202 if request.method == "POST" else result.status)

    methods = ["GET", "HEAD", *["POST"] * is_whole]
    app.add_api_route(path, as_page, methods=methods, dependencies=name_check, include_in_schema=False)
    add: Callable[..., Any] = partial(
        app.add_api_route, f"/api{path}", as_json, response_model=model, dependencies=name_check
    )
    add(name=name, operation_id=f"get_{name}", description=view.__doc__)
    if is_whole:
        said = "Starts the read in the background, unless it is small, under way or up to date. Then poll with GET."
        add(name=f"start {name}", operation_id=f"start_{name}", description=said, methods=["POST"], status_code=202)


def _parameter_names(view: Callable[..., View]) -> list[str] | None:
    """Return the names in a view's `Parameters`, or None if it takes none."""
    for hint in get_type_hints(view).values():
        if isinstance(hint, type) and issubclass(hint, Parameters):
            return list(hint.model_fields)
    return None


def _check_names(known: list[str] | None, request: Request) -> None:
    """Refuse a parameter that is given twice, and in the API one that is unknown. A page's link may gain any."""
    for name in request.query_params:
        if known is not None and name not in known:
            if responses.is_api(request):
                raise HTTPException(400, f"there is no parameter {name[:40]!r}, only {', '.join(known)}")
        elif len(request.query_params.getlist(name)) > 1:
            raise HTTPException(400, f"the parameter {name[:40]!r} is given more than once")


def _mistake(error: dict[str, Any]) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    return f"the parameter {error['loc'][-1]!r} cannot be used. {error['msg']}"


def _problem(visit: Visit, error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        return Problem(status=400, title="Bad request", detail="; ".join(map(_mistake, error.errors())))
    return visit.problem(error)


def _report(jobs: Jobs, request: Request, error: Exception) -> Response:
    with jobs.visit() as visit:
        problem = _problem(visit, error)
        refusal = Refusal(ledger=Standing.if_open(visit), problem=problem, verification_failed=bool(visit.failure))
    response = responses.refusal(request, refusal)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
