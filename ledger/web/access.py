"""Who may look: the rules for the Host header, the token and the one-time sign-in link."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from ipaddress import IPv4Address, IPv6Address, ip_address
from re import fullmatch
from typing import Self

from ledger.errors import InputError

TOKEN_VARIABLE = "LEDGER_VIEWER_TOKEN"
LINK_MINUTES = 15
_NAME = r"[a-z0-9_.-]+"


class SignInLink:
    """The code that signs one browser in. It works once, and only until it expires or a newer one is issued."""

    def __init__(self, minutes: float = LINK_MINUTES) -> None:
        self._seconds = minutes * 60
        self._code = ""
        self._expires = 0.0

    def issue(self) -> str:
        """Make a new link, and return its path and query."""
        self._code = secrets.token_hex(16)
        self._expires = time.time() + self._seconds
        return f"/sign-in?code={self._code}"

    def redeem(self, code: str) -> bool:
        """Return whether this is the link's code, and if so use it up."""
        if time.time() >= self._expires or not same_secret(code, self._code):
            return False
        self._expires = 0.0
        return True


@dataclass(frozen=True)
class Access:
    address: IPv4Address | IPv6Address
    """The one to listen on."""
    names: frozenset[str]
    token: str | None = field(repr=False)
    """The operator's lasting token. Without one, they sign in by link."""
    review: bool = False
    """Whether people on the roster can sign in with a passkey, and so decide or rate."""
    link: SignInLink = field(default_factory=SignInLink)

    @classmethod
    def of(
        cls, host: str = "127.0.0.1", names: Iterable[str] = (), token: str | None = None, *, review: bool = False
    ) -> Self:
        """Validate the options of `ledger serve`. `names` are how other machines reach this one."""
        try:
            address = ip_address("127.0.0.1" if host == "localhost" else host.strip("[]"))
        except ValueError:
            raise InputError(f"--host must be an IP address, not {host!r}. Give a name with --allow-host") from None
        allowed = frozenset(name.lower() for name in names)
        for name in allowed:
            if not fullmatch(_NAME, name):
                raise InputError(f"--allow-host takes a name in ASCII with no scheme, port or wildcard, not {name!r}")
        if token and not fullmatch(r"[!-~]{16,512}", token):
            raise InputError(f"{TOKEN_VARIABLE} must have 16 to 512 ASCII characters, and no space")
        return cls(address, allowed, token or None, review)

    def allows_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, and then read it. It cannot do so with an IP."""
        found = fullmatch(rf"(?:({_NAME})|\[([0-9a-f:.]+)\])(?::[0-9]{{1,5}})?", header.lower())
        if found is None:
            return False
        name = found[1] or found[2]
        with suppress(ValueError):
            ip_address(name)
            return True
        return name == "localhost" or name in self.names

    def is_token(self, given: str) -> bool:
        return self.token is not None and same_secret(given, self.token)


def same_secret(given: str, expected: str) -> bool:
    """In constant time. Comparing digests hides the length too."""
    return secrets.compare_digest(*(sha256(text.encode(errors="replace")).digest() for text in (given, expected)))
