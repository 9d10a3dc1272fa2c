"""Listening."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

import uvicorn

from ledger.api import Ledger
from ledger.core.signature import Trust
from ledger.errors import DamagedError, InputError, UnverifiableError
from ledger.web.access import Access
from ledger.web.app import viewer


def serve(ledger: Ledger, access: Access, port: int, announce: Callable[[str], None]) -> None:
    """Runs until it is interrupted. `announce` gets the viewer's URL once a browser can connect."""
    _check_options(ledger)
    address, app = access.address, viewer(ledger, access)
    try:
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {address}, port {port}: {cause}. Give another --host or --port") from None
    # No access log: a URL may hold an item's id, which an erasure must be able to take.
    config = uvicorn.Config(
        app, access_log=False, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=2
    )
    with listener, suppress(KeyboardInterrupt):
        announce(f"http://{_url_host(address)}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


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
    """Never `localhost`: that has two addresses, and another user could listen on the other one and get the link."""
    if address.version == 6:
        return "[::1]" if address.is_unspecified else f"[{address}]"
    return "127.0.0.1" if address.is_unspecified else str(address)
