"""Results as HTML or as JSON. The templates extend the report's, and share its environment and stylesheet."""

import json
import re
from urllib.parse import quote, urlencode

from jinja2 import PackageLoader
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ledger.estimates import LEAST_CLUSTERS
from ledger.exports.html.environment import environment, figure
from ledger.quality.health.words import MONITORS
from ledger.quality.stats.breakdowns import MOST_VALUES
from ledger.result import Result
from ledger.store.lookups import WINDOW
from ledger.web import plots
from ledger.web.views.base import Refusal
from ledger.web.views.side_by_side import shared_texts

ASSETS = {"/viewer.css": "text/css", "/viewer.js": "text/javascript", "/icon.svg": "image/svg+xml"}
_BEFORE_OWN_PATH = re.compile(r' (href|action)="(?=/)')
"""Users' text cannot match, since its quotation marks are escaped."""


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
_ENVIRONMENT.globals |= {
    "means_axis": plots.means_axis,
    "differences_axis": plots.differences_axis,
    "least_clusters": LEAST_CLUSTERS,
    "most_values": MOST_VALUES,
    "monitors": MONITORS,
    "shared_texts": shared_texts,
}


def path_of(request: Request) -> str:
    """Return the path without the prefix that a signed-in browser uses."""
    path: str = request.scope["path"]
    return path.removeprefix(request.scope["root_path"])


def is_api(request: Request) -> bool:
    path = path_of(request)
    return path.startswith("/api/") or path == "/openapi.json"


def address_of(request: Request) -> str:
    """Its path and query."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(path_of(request)) + (f"?{query}" if query else "")


def page(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    """Render a template, with its links kept under the request's prefix."""
    html = _ENVIRONMENT.get_template(template).render(context)
    html = _BEFORE_OWN_PATH.sub(lambda found: found.group() + request.scope["root_path"], html)
    return HTMLResponse(html.encode(errors="backslashreplace"), status)


def redirect(request: Request, address: str, status: int = 307) -> Response:
    """Redirect to a page under the request's prefix."""
    return RedirectResponse(request.scope["root_path"] + address, status)


def asset(request: Request) -> Response:
    path = path_of(request)
    return Response(_ENVIRONMENT.get_template(path[1:]).render(), media_type=ASSETS[path])


def data(result: Result, status: int = 200) -> Response:
    # As `--json` prints it. Text may hold a lone surrogate, which pydantic's own encoder refuses.
    return Response(json.dumps(result.model_dump(), separators=(",", ":")), status, media_type="application/json")


def refusal(request: Request, result: Refusal) -> Response:
    status = result.problem.status
    return data(result, status) if is_api(request) else page(request, "problem.html", status, **vars(result))
