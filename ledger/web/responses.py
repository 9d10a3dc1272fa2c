"""Results as HTML or as JSON. The templates extend the report's, and share its environment and stylesheet."""

import json
from urllib.parse import quote, urlencode

from jinja2 import PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ledger.exports.html.environment import environment, figure
from ledger.projections.listing import WINDOW
from ledger.reading.result import Result
from ledger.web import plots
from ledger.web.views.base import Refusal

ASSETS = {"/viewer.css": "text/css", "/icon.svg": "image/svg+xml"}


def link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, errors="replace")
    return f"{path}?{query}" if query else path


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}".replace(".0%", "%")


def correlation(value: float | None) -> str:
    return "undefined" if value is None else figure(value)


_ENVIRONMENT = environment(PackageLoader("ledger.web"))
_ENVIRONMENT.filters |= {"percent": percent, "correlation": correlation}
_ENVIRONMENT.globals |= {"link": link, "scatter": plots.scatter, "series": plots.series, "window": WINDOW, "zip": zip}


def is_api(request: Request) -> bool:
    path: str = request.scope["path"]
    return path.startswith("/api/") or path == "/openapi.json"


def address_of(request: Request) -> str:
    """Its path and query."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def page(template: str, status: int = 200, /, **context: object) -> Response:
    return HTMLResponse(_ENVIRONMENT.get_template(template).render(context).encode(errors="backslashreplace"), status)


def asset(request: Request) -> Response:
    path = request.scope["path"]
    return Response(_ENVIRONMENT.get_template(path[1:]).render(), media_type=ASSETS[path])


def data(result: Result, status: int = 200) -> Response:
    # As `--json` prints it. Text may hold a lone surrogate, which pydantic's own encoder refuses.
    return Response(json.dumps(result.model_dump(), separators=(",", ":")), status, media_type="application/json")


def refusal(request: Request, result: Refusal) -> Response:
    status = result.problem.status
    return data(result, status) if is_api(request) else page("problem.html", status, **vars(result))
