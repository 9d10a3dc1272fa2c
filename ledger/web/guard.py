"""What every request passes before it reaches the ledger, and the headers that every response gets.

In order: the Host header must be allowed, the request must not be another site's, the visitor must be signed in, and a
rater must be asking for one of the few pages that show no score.
"""

from re import fullmatch, match

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.api.connector import Connector
from ledger.errors import InputError, LedgerError
from ledger.web.access import Access
from ledger.web.problems import Problem
from ledger.web.responses import ASSETS, address_of, path_of, read_form, refusal, refuse
from ledger.web.sign_in import SignIn
from ledger.web.views.base import Refusal

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # A browser's copy would outlive an erasure.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With `no-referrer`, a browser would not name our own forms' origin.
    "X-Content-Type-Options": "nosniff",
}
_FOR_RATERS = r"/|(/api)?/rate(/[0-9]+)?|/sign/rating/[0-9]+/[0-9]+|/sign/commit"


class Guard:
    def __init__(self, app: ASGIApp, access: Access, connector: Connector) -> None:
        self._app, self._access, self._sign_in = app, access, SignIn(access, connector)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = None
        if scope["type"] == "http":
            # Any such prefix is taken off, so that a URL from before a restart leads to its page after signing in.
            prefix = match(r"/view-[0-9a-f]{16}(?=/)", scope["path"])
            scope = {**scope, "root_path": prefix.group() if prefix else "", "review": self._access.review}
            request = Request(scope, receive)
            try:
                answer = await self._intercept(request)
            except InputError as error:
                answer = refuse(request, 400, "Bad request", str(error))
            except (LedgerError, HTTPException) as error:
                answer = refusal(request, Refusal(ledger=None, problem=Problem.of(error)))
        await (answer or self._app)(scope, receive, with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        """Answer the request, or return None to let it through, with the visitor in its scope as `person`."""
        hosts, path = request.headers.getlist("host"), path_of(request)
        if len(hosts) != 1 or not self._access.allows_host(hosts[0]):
            return refuse(request, 421, "Unknown host", "to serve under this name, give it with --allow-host")
        if _is_by_another_site(request):
            return refuse(request, 403, "Refused", "another site may link to the viewer, and do nothing else with it")
        if path in ASSETS:
            return None
        open_route = self._sign_in.open_routes.get((request.method, path))
        if open_route:
            return await run_in_threadpool(open_route, request, await read_form(request))
        session = await run_in_threadpool(self._sign_in.session, request)
        if session is None:
            return self._sign_in.ask(request, address_of(request) if request.method == "GET" else "/")
        person = request.scope["person"] = session.person
        if person and person.is_rater and not fullmatch(_FOR_RATERS, path):
            return refuse(request, 403, "Not for raters", "ratings are blind, so a rater can open only the queues")
        if (request.method, path) == ("POST", "/sign-in-link") and person is None:
            return self._sign_in.new_link(request)
        return None


def _is_by_another_site(request: Request) -> bool:
    """Over plain HTTP to another machine a browser sends no Sec-Fetch headers, but a POST still names its origin."""
    headers, is_read = request.headers, request.method in ("GET", "HEAD")
    if "sec-fetch-site" in headers:
        follows_a_link = is_read and headers.get("sec-fetch-dest") == "document"
        return headers["sec-fetch-site"] not in ("same-origin", "none") and not follows_a_link
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]
