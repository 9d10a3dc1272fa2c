"""What every request passes before it reaches the ledger, and the headers that every response gets."""

import secrets
from re import fullmatch
from urllib.parse import parse_qsl

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.web.access import Access, same_secret
from ledger.web.problems import Problem
from ledger.web.responses import ASSETS, address_of, is_api, page, refusal
from ledger.web.views.base import Refusal

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # A browser's copy would outlive an erasure.
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With `no-referrer`, a browser would not name our own forms' origin.
    "X-Content-Type-Options": "nosniff",
}
_FORM_BYTES = 16_384


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._session = secrets.token_urlsafe(32)
        """The cookie's value. It is not the token, and ends with this process."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = await self._intercept(Request(scope, receive)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        hosts, token, path = request.headers.getlist("host"), self._access.token, request.scope["path"]
        if len(hosts) != 1 or not self._access.allows_host(hosts[0]):
            return _refuse(request, 421, "Unknown host", "to serve under this name, give it with --allow-host")
        if _is_by_another_site(request):
            return _refuse(request, 403, "Refused", "another site may link to the viewer, and do nothing else with it")
        if token is None or path in ASSETS:
            return None
        if (request.method, path) == ("POST", "/sign-in"):
            return await self._sign_in(request, token)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and same_secret(bearer, token):
            return None
        if same_secret(request.cookies.get(_cookie(request), ""), self._session):
            return None
        return _ask_for_token(request, address_of(request), was_wrong=False)

    async def _sign_in(self, request: Request, token: str) -> Response:
        """The token comes in a form and never in a URL, so it gets into no log, history or Referer."""
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > _FORM_BYTES:
                    return _refuse(request, 413, "Too large", "that is more than a token")
        except ClientDisconnect:  # Nobody reads this answer, but without one the server would print a traceback.
            return _refuse(request, 400, "Bad request", "the form was cut off")
        form = dict(parse_qsl(body.decode("latin-1")))
        onward = form["next"] if fullmatch(r"/[a-z?][!-~]*", form.get("next", "")) else "/"
        if not same_secret(form.get("token", "").strip(), token):
            return _ask_for_token(request, onward, was_wrong=True)
        response = RedirectResponse(onward, 303)
        response.set_cookie(_cookie(request), self._session, httponly=True, secure=request.scope["scheme"] == "https")
        return response


def _is_by_another_site(request: Request) -> bool:
    """Over plain HTTP to another machine a browser sends no Sec-Fetch headers, but a POST still names its origin."""
    headers, is_read = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and not (is_read and headers.get("sec-fetch-dest") == "document")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]


def _cookie(request: Request) -> str:
    """A browser keeps one set of cookies for all of a machine's ports."""
    return f"ledger-viewer-{request.scope['server'][1]}"


def _ask_for_token(request: Request, onward: str, *, was_wrong: bool) -> Response:
    if is_api(request):
        response = _refuse(request, 401, "A token is needed", "send the header Authorization: Bearer TOKEN")
    else:
        response = page("sign_in.html", 401, ledger=None, onward=onward, was_wrong=was_wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _refuse(request: Request, status: int, title: str, detail: str) -> Response:
    return refusal(request, Refusal(ledger=None, problem=Problem(status=status, title=title, detail=detail)))
