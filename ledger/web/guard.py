"""What every request passes before it reaches the ledger, and the headers that every response gets.

A program sends the token with each request. A browser signs in once, by link or with the token, and gets a cookie.

A browser sends a host's cookies to all of its ports, where another user of the machine may be listening. So the cookie
is limited to a random path, /view-HEX, under which a signed-in browser sees every page. Another server does not know
that path, and so never gets the cookie. The path alone opens nothing.
"""

import secrets
from re import fullmatch, match
from urllib.parse import parse_qsl

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger.web.access import LINK_MINUTES, TOKEN_VARIABLE, Access, same_secret
from ledger.web.problems import Problem
from ledger.web.responses import ASSETS, address_of, is_api, page, path_of, refusal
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
_FORM_BYTES = 16_384
_COOKIE = "ledger-viewer"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._session = secrets.token_urlsafe(32)
        """The cookie's value. It is not the token, and ends with this process."""
        self._cookie_path = f"/view-{secrets.token_hex(8)}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = None
        if scope["type"] == "http":
            # Any such prefix is taken off, so that a URL from before a restart leads to its page after signing in.
            prefix = match(r"/view-[0-9a-f]{16}(?=/)", scope["path"])
            scope = {**scope, "root_path": prefix.group() if prefix else ""}
            answer = await self._intercept(Request(scope, receive))
        await (answer or self._app)(scope, receive, with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        hosts, path = request.headers.getlist("host"), path_of(request)
        if len(hosts) != 1 or not self._access.allows_host(hosts[0]):
            return _refuse(request, 421, "Unknown host", "to serve under this name, give it with --allow-host")
        if _is_by_another_site(request):
            return _refuse(request, 403, "Refused", "another site may link to the viewer, and do nothing else with it")
        if path in ASSETS:
            return None
        if (request.method, path) == ("GET", "/sign-in"):
            return self._sign_in_by_link(request)
        if (request.method, path) == ("POST", "/sign-in"):
            return await self._sign_in_by_token(request)
        if not self._is_signed_in(request):
            return self._ask_to_sign_in(request, address_of(request))
        if (request.method, path) == ("POST", "/sign-in-link"):
            url = f"{request.scope['scheme']}://{hosts[0]}{self._access.link.issue()}"
            return page(request, "sign_in_link.html", ledger=None, url=url, minutes=LINK_MINUTES)
        return None

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._access.is_token(bearer):
            return True
        has_cookie = same_secret(request.cookies.get(_COOKIE, ""), self._session)
        return has_cookie and same_secret(request.scope["root_path"], self._cookie_path)

    def _sign_in_by_link(self, request: Request) -> Response:
        """The answer is a redirect, so the link never stays in the address bar or becomes a Referer."""
        is_prefetch = "sec-purpose" in request.headers  # It must not use the link up while the user is still typing.
        if is_prefetch or not self._access.link.redeem(request.query_params.get("code", "")):
            return self._ask_to_sign_in(request, "/", refused="link")
        return self._start_session(request, "/runs")

    async def _sign_in_by_token(self, request: Request) -> Response:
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
        if not self._access.is_token(form.get("token", "").strip()):
            return self._ask_to_sign_in(request, onward, refused="token")
        return self._start_session(request, onward)

    def _start_session(self, request: Request, onward: str) -> Response:
        response = RedirectResponse(self._cookie_path + onward, 303)
        is_https = request.scope["scheme"] == "https"
        response.set_cookie(_COOKIE, self._session, path=self._cookie_path, httponly=True, secure=is_https)
        return response

    def _ask_to_sign_in(self, request: Request, onward: str, refused: str | None = None) -> Response:
        """`refused` is what the visitor tried: "link" or "token"."""
        if is_api(request):
            how = f"start the viewer with {TOKEN_VARIABLE} set, and send the header Authorization: Bearer TOKEN"
            response = _refuse(request, 401, "A token is needed", how)
        else:
            has_token = self._access.token is not None
            response = page(
                request, "sign_in.html", 401, ledger=None, onward=onward, refused=refused, has_token=has_token
            )
        response.headers["WWW-Authenticate"] = "Bearer"
        return response


def _is_by_another_site(request: Request) -> bool:
    """Over plain HTTP to another machine a browser sends no Sec-Fetch headers, but a POST still names its origin."""
    headers, is_read = request.headers, request.method in ("GET", "HEAD")
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none") and not (is_read and headers.get("sec-fetch-dest") == "document")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]


def _refuse(request: Request, status: int, title: str, detail: str) -> Response:
    return refusal(request, Refusal(ledger=None, problem=Problem(status=status, title=title, detail=detail)))
