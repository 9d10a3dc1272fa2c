"""Signing in and out: by a one-time link, with the token, or under `--review` with a passkey.

A program sends the token with each request. A browser signs in once, and gets a cookie.

A browser sends a host's cookies to all of its ports, where another user of the machine may be listening. So the cookie
is limited to a random path, /view-HEX, under which a signed-in browser sees every page. Another server does not know
that path, and so never gets the cookie. The path alone opens nothing.
"""

import secrets
import shlex
from collections.abc import Callable, Mapping
from hashlib import sha256
from re import fullmatch

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ledger.api.connector import Connector
from ledger.core.events.base import checked_name
from ledger.core.events.people import PersonAdded
from ledger.core.log.passkey import Passkey
from ledger.errors import InputError, LedgerError, RefusedError, StorageError
from ledger.web import passkeys
from ledger.web.access import LINK_MINUTES, TOKEN_VARIABLE, Access, same_secret
from ledger.web.responses import is_api, page, refuse, wants_json
from ledger.web.sessions import CHALLENGE_SECONDS, SESSION_SECONDS, Expiring, Person, Session

Form = Mapping[str, str]

_COOKIE = "ledger-viewer"


class SignIn:
    def __init__(self, access: Access, connector: Connector) -> None:
        self._access, self._connector = access, connector
        self._cookie_path = f"/view-{secrets.token_hex(8)}"
        self._sessions = Expiring[Session](SESSION_SECONDS)
        self._challenges = Expiring[bool](CHALLENGE_SECONDS)
        self.open_routes: dict[tuple[str, str], Callable[[Request, Form], Response]] = {
            ("GET", "/sign-in"): self._by_link,
            ("POST", "/sign-in"): self._by_token,
            ("POST", "/sign-out"): self._sign_out,
        }
        """What a visitor may ask for before signing in."""
        if access.review:
            self.open_routes |= {
                ("POST", "/passkey/challenge"): self._challenge,
                ("POST", "/passkey/sign-in"): self._by_passkey,
                ("GET", "/passkey/new"): lambda request, _: page(request, "new_passkey.html", ledger=None),
                ("POST", "/passkey/options"): _creation_options,
                ("POST", "/passkey/new"): _created_passkey,
            }

    def session(self, request: Request) -> Session | None:
        """Return the request's session. A person's ends as soon as their passkey is off the roster."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._access.is_token(bearer):
            return Session()
        session = self._sessions.get(_session_key(request.cookies.get(_COOKIE, "")))
        if session is None or not same_secret(request.scope["root_path"], self._cookie_path):
            return None
        if session.person and session.person.entry not in self._passkey_entries():
            return None
        return session

    def ask(self, request: Request, onward: str, refused: str | None = None) -> Response:
        """Ask the visitor to sign in. `refused` is what they tried: "link" or "token"."""
        if is_api(request):
            how = f"start the viewer with {TOKEN_VARIABLE} set, and send the header Authorization: Bearer TOKEN"
            response = refuse(request, 401, "A token is needed", how)
        elif wants_json(request):
            response = refuse(request, 401, "Signed out", "you are signed out, or off the roster. Nothing was recorded")
        else:
            has_token = self._access.token is not None
            response = page(
                request, "sign_in.html", 401, ledger=None, onward=onward, refused=refused, has_token=has_token
            )
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def new_link(self, request: Request) -> Response:
        url = f"{request.scope['scheme']}://{request.headers['host']}{self._access.link.issue()}"
        return page(request, "sign_in_link.html", ledger=None, url=url, minutes=LINK_MINUTES)

    def _passkey_entries(self) -> list[PersonAdded]:
        try:
            with self._connector.log() as log:
                return [entry for entry in log.authority.roster.keys.values() if entry.scheme == "webauthn"]
        except LedgerError:  # The cause is not for a stranger to see.
            raise StorageError("its roster cannot be checked. Whoever runs the viewer can see why") from None

    def _by_link(self, request: Request, _: Form) -> Response:
        """The answer is a redirect, so the link never stays in the address bar or becomes a Referer."""
        if "code" not in request.query_params:
            return self.ask(request, "/")
        is_prefetch = "sec-purpose" in request.headers  # It must not use the link up while the user is still typing.
        if is_prefetch or not self._access.link.redeem(request.query_params["code"]):
            return self.ask(request, "/", refused="link")
        return self._start(Session(), request, RedirectResponse(f"{self._cookie_path}/runs", 303))

    def _by_token(self, request: Request, form: Form) -> Response:
        """The token comes in a form and never in a URL, so it gets into no log, history or Referer."""
        if not self._access.is_token(form.get("token", "").strip()):
            return self.ask(request, _onward(form), refused="token")
        return self._start(Session(), request, RedirectResponse(self._cookie_path + _onward(form), 303))

    def _challenge(self, request: Request, _: Form) -> Response:
        site, challenge = passkeys.Site.of(request), secrets.token_bytes(32)
        self._challenges.put(challenge, True)
        return JSONResponse(passkeys.signing_options(site, challenge))

    def _by_passkey(self, request: Request, form: Form) -> Response:
        site, answer = passkeys.Site.of(request), passkeys.Answer.parse(form.get("credential"))
        if not self._challenges.take(answer.challenge):
            raise RefusedError("that took too long. Try again")
        for entry in self._passkey_entries():
            if answer.is_by(Passkey.parse(entry.key), site):
                person = Person(entry, answer.credential.raw_id)
                onward = "/" if person.is_rater else _onward(form)
                return self._start(Session(person), request, JSONResponse({"next": self._cookie_path + onward}))
        raise RefusedError(f"that passkey is not on the roster for {site.origin}. An admin can add it")

    def _start(self, session: Session, request: Request, response: Response) -> Response:
        cookie = secrets.token_urlsafe(32)
        self._sessions.put(_session_key(cookie), session)
        is_https = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(_COOKIE, cookie, path=self._cookie_path, httponly=True, secure=is_https)
        return response

    def _sign_out(self, request: Request, _: Form) -> Response:
        response = RedirectResponse("/sign-in", 303)
        if self._sessions.take(_session_key(request.cookies.get(_COOKIE, ""))):
            response.delete_cookie(_COOKIE, path=self._cookie_path)
        return response


def _session_key(cookie: str) -> bytes:
    """Sessions are looked up by a digest, so the time that it takes says nothing of any cookie."""
    return sha256(cookie.encode(errors="replace")).digest()


def _onward(form: Form) -> str:
    """Return the page to go on to, which is never another site's."""
    return form["next"] if fullmatch(r"/[a-z?][!-~]*", form.get("next", "")) else "/"


def _name_in(form: Form) -> str:
    name = checked_name(form.get("name", "").strip(), "your name")
    if name.startswith("-"):
        raise InputError("a name cannot begin with a dash")
    return name


def _creation_options(request: Request, form: Form) -> Response:
    return JSONResponse(passkeys.creation_options(passkeys.Site.of(request), secrets.token_bytes(32), _name_in(form)))


def _created_passkey(request: Request, form: Form) -> Response:
    passkey = passkeys.created_passkey(passkeys.Site.of(request), form.get("credential"))
    return JSONResponse({"show": shlex.join(["ledger", "people", "add", _name_in(form), str(passkey), "--role"])})
