"""Where requests go, and which credentials go with them.

A policy file may be someone else's work, so it cannot decide where a variable goes. Four rules hold:

1. A key goes only to an allowed server: the provider's own, or one that the operator named in `base_url`, in the
   provider's URL variable or in LEDGER_ALLOWED_HOSTS. Loopback is no exception, since any local user can listen there.
2. The provider's usual variables (key, organization, project and headers) are often set for other work. They go only
   to the provider, to the server in its URL variable, or to an allowed server on this machine.
3. The ledger's own secrets go nowhere.
4. A cloud's judge refuses a server that is not allowed, even under the cloud's domain: anyone can create an Azure
   resource. Its token may open a whole account, so LEDGER_ALLOWED_HOSTS counts for it only under that domain or on this
   machine. Otherwise a host that was listed for one API key could be sent the token too.
"""

import os
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from ledger.credentials import holds_ledger_secret
from ledger.errors import InputError
from ledger.judges.policy import Policy
from ledger.urls import origin, public_url

ALLOWED_HOSTS_VARIABLE = "LEDGER_ALLOWED_HOSTS"


class Service(NamedTuple):
    """A provider's address, and the environment variables that its SDK reads."""

    url: str
    """Empty if each customer has an address of their own."""
    url_variable: str
    key_variables: tuple[str, ...]
    headers_variable: str
    cloud_domain: str = ""
    """Set for a cloud, whose judge signs in if it has no key."""


class Credentials(NamedTuple):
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
        self._from_environment = read_variable(service.url_variable)
        self._from_operator = (base_url or "").strip()
        self._url = self._from_operator or policy.endpoint or self._from_environment or service.url
        if not self._url:
            raise InputError(f"the judge needs your resource's URL: set {service.url_variable}, or give --base-url")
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

    def access(self) -> Credentials:
        """Return the credentials for this server. Raises InputError if a key is missing or may not go there."""
        service, parts = self._service, urlsplit(self._url)
        if service.cloud_domain and not self._is_allowed():
            raise InputError(self._not_allowed("your cloud credentials"))
        if service.cloud_domain and (parts.username or parts.password):
            raise InputError("a cloud's URL takes no user name or password: the judge signs in, or uses an API key")
        gets_usual_variables = self._gets_usual_variables()
        key, advice = self._key()
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        credentials = [key or "", *(value for name, value in query.items() if name != "api-version")]

        headers: dict[str, str | None] = {}
        if not gets_usual_variables:
            headers = {"openai-organization": None, "openai-project": None}
        for line in read_variable(service.headers_variable).splitlines():
            name, _, value = line.partition(":")
            credentials += value.split()[-1:]
            if not gets_usual_variables:
                headers[name.strip().lower()] = None

        headers["authorization"] = key and f"Bearer {key}"
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = b64encode(f"{user}:{password}".encode()).decode()
            credentials += [password or user, basic, f"{user}:{password}" if password else ""]
            headers["authorization"], advice = f"Basic {basic}", "The URL's user name and password were sent."
        return Credentials(key, headers, query, credentials, advice)

    def _key(self) -> tuple[str | None, str]:
        """Return the key to send, if any, and the advice for a request that is refused as unauthorized."""
        usual = self._service.key_variables
        for name in self._key_variables():
            key = read_variable(name)
            if not key:
                continue
            if holds_ledger_secret(key):
                raise InputError(f"{name} holds one of the ledger's own secrets, which are never sent to a judge")
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{name} holds a character that no key has. Copy the key again")
            return key, f"The key was read from {name}."
        if self._service.cloud_domain and not self._key_variable:
            return None, ""
        if self._key_variable or self._is_at(self._service.url):
            raise InputError(f"the judge needs a key: set {self._key_variable or usual[0]}")
        if self._gets_usual_variables():
            return None, f"No key was sent: set {usual[0]}."
        if self.is_local:
            return None, f"No key was sent. To send {usual[0]} to this server, {self._how_to_allow()}."
        return None, (
            f"No key was sent. To send {usual[0]} to this server, put its URL in {self._service.url_variable}. "
            f"To send another variable, name it in a policy file's api_key_env and {self._how_to_allow()}."
        )

    def _key_variables(self) -> tuple[str, ...]:
        """Return the variables that the key may be read from. Raises InputError if the policy's may not be sent."""
        if self._key_variable is None and (self._service.cloud_domain or self._gets_usual_variables()):
            return self._service.key_variables
        if self._key_variable is None:
            return ()
        if not self._is_allowed():
            raise InputError(self._not_allowed(self._key_variable))
        return (self._key_variable,)

    def _is_allowed(self) -> bool:
        named = [self._service.url, self._from_operator, self._from_environment]
        listed = read_variable(ALLOWED_HOSTS_VARIABLE) if self._can_be_listed() else ""
        for entry in listed.replace(",", " ").split():
            if "://" in entry:
                named.append(entry)
            elif self.is_local:
                named += [f"https://{entry}", f"http://{entry}"]
            else:
                named.append(f"https://{entry}")  # Or a policy file could have the key cross the network in the clear.
        return any(self._is_at(url) for url in named)

    def _can_be_listed(self) -> bool:
        """Tell whether LEDGER_ALLOWED_HOSTS can allow this server, by rule 4."""
        domain, host = self._service.cloud_domain, urlsplit(self.public).hostname or ""
        return not domain or self.is_local or host.endswith(f".{domain}")

    def _gets_usual_variables(self) -> bool:
        if self.is_local:
            return self._is_allowed()
        return self._is_at(self._service.url) or self._is_at(self._from_environment)

    def _not_allowed(self, credential: str) -> str:
        return (
            f"the policy file would send {credential} to {origin(self.public)}, which you have not allowed. "
            f"If you trust that server, {self._how_to_allow()}"
        )

    def _how_to_allow(self) -> str:
        if not self._can_be_listed():
            return f"put its URL in {self._service.url_variable}"
        return f"add {origin(self.public)} to the environment variable {ALLOWED_HOSTS_VARIABLE}"

    def _is_at(self, url: str) -> bool:
        with suppress(ValueError):
            return origin(url) == origin(self.public)
        return False


def read_variable(name: str) -> str:
    """Return an environment variable without the space around it, or "" if it is not set."""
    return os.environ.get(name, "").strip()
