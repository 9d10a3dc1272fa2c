"""Results as HTML or as JSON. The templates extend the report's, and share its environment and stylesheet."""

import json
import re
from collections.abc import Container
from urllib.parse import parse_qsl, quote, urlencode

from jinja2 import PackageLoader
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ledger.estimates import LEAST_CLUSTERS
from ledger.exports.html.environment import environment, figure
from ledger.quality.health.words import MONITORS
from ledger.quality.stats.breakdowns import MOST_VALUES
from ledger.result import Result
from ledger.web import plots
from ledger.web.problems import Problem
from ledger.web.views.base import Refusal
from ledger.web.views.side_by_side import shared_texts

ASSETS = {
    "/viewer.css": "text/css",
    "/viewer.js": "text/javascript",
    "/review.js": "text/javascript",
    "/icon.svg": "image/svg+xml",
}
_FORM_BYTES = 256 * 1024
_BEFORE_OWN_PATH = re.compile(r' (href|action|data-finish)="(?=/)')
"""Users' text cannot match, since its quotation marks are escaped."""


def link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, errors="replace")
    return f"{path}?{query}" if query else path


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}".replace(".0%", "%")


def correlation(value: float | None) -> str:
    return "undefined" if value is None else figure(value)


def with_code(text: str) -> Markup:
    """Return a message as HTML, with what it has between backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_ENVIRONMENT = environment(PackageLoader("ledger.web"))
_ENVIRONMENT.filters |= {"percent": percent, "correlation": correlation, "with_code": with_code}
_ENVIRONMENT.globals |= {
    "link": link,
    "zip": zip,
    "scatter": plots.scatter,
    "series": plots.series,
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


def wants_json(request: Request) -> bool:
    return is_api(request) or request.headers.get("accept") == "application/json"


async def read_form(request: Request) -> dict[str, str]:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _FORM_BYTES:
                raise HTTPException(413, f"a form has at most {_FORM_BYTES:,} bytes")
    except ClientDisconnect:  # Nobody reads the answer, but without one the server would print a traceback.
        raise HTTPException(400, "the form was cut off") from None
    return dict(parse_qsl(body.decode("latin-1")))


def address_of(request: Request, names: Container[str] | None = None) -> str:
    """Return its path and query. With `names`, other parameters are left out."""
    pairs = request.scope["query_string"].decode("latin-1").split("&")
    query = "&".join(pair for pair in pairs if names is None or pair.partition("=")[0] in names)
    return quote(path_of(request)) + (f"?{query}" if query else "")


def page(request: Request, template: str, status: int = 200, /, **context: object) -> Response:
    """Render a template, with its links kept under the request's prefix."""
    visitor = {"person": request.scope.get("person"), "review": request.scope["review"]}
    html = _ENVIRONMENT.get_template(template).render(visitor | context)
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
    return data(result, status) if wants_json(request) else page(request, "problem.html", status, **vars(result))


def refuse(request: Request, status: int, title: str, detail: str) -> Response:
    """Refuse a request with no word of the ledger."""
    return refusal(request, Refusal(ledger=None, problem=Problem(status=status, title=title, detail=detail)))
