"""Listening."""

import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ipaddress import IPv4Address, IPv6Address

import uvicorn

from ledger.api import Ledger
from ledger.core.signature import Trust
from ledger.errors import DamagedError, InputError, RefusedError, UnverifiableError
from ledger.web.access import Access
from ledger.web.app import viewer

_LOCALHOST: dict[str, IPv4Address | IPv6Address] = {"127.0.0.1": IPv6Address("::1"), "[::1]": IPv4Address("127.0.0.1")}
"""For each of its two addresses, the other one."""


def serve(ledger: Ledger, access: Access, port: int, announce: Callable[[str], None]) -> None:
    """Runs until it is interrupted. `announce` gets the viewer's URL once a browser can connect."""
    _check_options(ledger)
    if access.review and not access.names and _url_host(access.address) not in _LOCALHOST:
        raise InputError(
            f"--review uses passkeys, which do not work at an IP address such as {access.address}. "
            "Put a TLS proxy in front and give its name with --allow-host, or leave out --host"
        )
    if access.review:
        _require_a_roster_and_the_key(ledger)
    address, app = access.address, viewer(ledger, access)
    # No access log: a URL may hold an item's id, which an erasure must be able to take.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listeners = [stack.enter_context(_listen(address, port))]
        host, port = _url_host(address), listeners[0].getsockname()[1]
        if access.review and host in _LOCALHOST:  # A passkey needs a name, so hold both of that name's addresses.
            host, other = "localhost", _LOCALHOST[host]
            if _has_address(other):
                listeners.append(stack.enter_context(_listen(other, port)))
        announce(f"http://{host}:{port}/")
        uvicorn.Server(config).run(listeners)


def _require_a_roster_and_the_key(ledger: Ledger) -> None:
    with ledger.connector.writer() as writer:
        if not writer.read().authority.roster.people:
            raise RefusedError("--review needs a roster. Start one with `ledger people key` and `ledger people add`")


def _family(address: IPv4Address | IPv6Address) -> socket.AddressFamily:
    return socket.AF_INET6 if address.version == 6 else socket.AF_INET


def _listen(address: IPv4Address | IPv6Address, port: int) -> socket.socket:
    try:
        return socket.create_server((str(address), port), family=_family(address))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {address}, port {port}: {cause}. Give another --host or --port") from None


def _has_address(address: IPv4Address | IPv6Address) -> bool:
    """Many containers have no IPv6."""
    with suppress(OSError), socket.create_server((str(address), 0), family=_family(address)):
        return True
    return False


def _check_options(ledger: Ledger) -> None:
    """Raise if there is no ledger, or if it is whole but lacks the key or the admin that was named.

    A damaged ledger is served: its pages say so, and a verification says more.
    """
    try:
        ledger.checkpoint()
    except UnverifiableError:
        return
    except DamagedError:
        if _opens_with_any_key(ledger):
            raise


def _opens_with_any_key(ledger: Ledger) -> bool:
    try:
        with ledger.connector.log(Trust()):
            return True
    except (DamagedError, UnverifiableError):
        return False


def _url_host(address: IPv4Address | IPv6Address) -> str:
    """Not `localhost`: that has two addresses, and another user could listen on the other one and get the link."""
    if address.version == 6:
        return "[::1]" if address.is_unspecified else f"[{address}]"
    return "127.0.0.1" if address.is_unspecified else str(address)
