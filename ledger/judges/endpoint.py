"""Where requests go, and which credentials go with them.

The provider's usual key is often set for other work, so it goes only where it is plainly meant to: to the provider,
to the server that the provider's own URL variable names, or to this machine. Any other server gets a key only if the
policy names its variable.
"""

import os
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from ledger.errors import InputError
from ledger.judges.policy import Policy
from ledger.urls import origin, public_url


class Service(NamedTuple):
    """A provider's address, and the environment variables that its SDK reads."""

    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    headers_variable: str


class Access(NamedTuple):
    key: str | None
    headers: dict[str, str | None]
    """By lower-case name. None takes out a header that the SDK would send."""
    query: dict[str, str]
    credentials: list[str]
    """Everything that must not be stored."""
    advice: str
    """What to tell the user if the server refuses the request as unauthorized."""


class Endpoint:
    def __init__(self, service: Service, policy: Policy, base_url: str | None) -> None:
        self._service, self._key_variable = service, policy.api_key_env
        self._from_environment = _variable(service.url_variable)
        self._url = (base_url or "").strip() or policy.endpoint or self._from_environment or service.url
        try:
            self.public = public_url(self._url)
        except ValueError as error:
            raise InputError(f"{'--base-url' if base_url else service.url_variable} {error}") from None

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.public).hostname or ""
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"

    def access(self) -> Access:
        """Raises InputError if a key that is needed is missing."""
        service, parts = self._service, urlsplit(self._url)
        trusted = self.is_local or self._is_at(service.url) or self._is_at(self._from_environment)
        key, advice = self._key(trusted)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        credentials = [key or "", *(value for name, value in query.items() if name != "api-version")]

        headers: dict[str, str | None] = {}
        if not trusted:
            headers = {"openai-organization": None, "openai-project": None}
        for line in _variable(service.headers_variable).splitlines():
            name, _, value = line.partition(":")
            credentials += value.split()[-1:]
            if not trusted:
                headers[name.strip().lower()] = None

        headers["authorization"] = key and f"Bearer {key}"
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = b64encode(f"{user}:{password}".encode()).decode()
            credentials += [password or user, basic, f"{user}:{password}" if password else ""]
            headers["authorization"], advice = f"Basic {basic}", "The URL's user name and password were sent."
        return Access(key, headers, query, credentials, advice)

    def _key(self, trusted: bool) -> tuple[str | None, str]:
        usual = self._service.key_variables
        for name in (self._key_variable,) if self._key_variable else usual if trusted else ():
            if key := _variable(name):
                if not (key.isascii() and key.isprintable()):
                    raise InputError(f"{name} holds a character that no key has. Copy the key again")
                return key, f"The key was read from {name}."
        if self._key_variable or self._is_at(self._service.url):
            raise InputError(f"the judge needs a key: set {self._key_variable or usual[0]}")
        if trusted:
            return None, f"No key was sent: set {usual[0]}."
        return None, (
            f"No key was sent. To send {usual[0]} to this server, put its URL in {self._service.url_variable}, "
            "or name the key's variable in a policy file's api_key_env."
        )

    def _is_at(self, url: str) -> bool:
        with suppress(ValueError):
            return origin(url) == origin(self.public)
        return False


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
