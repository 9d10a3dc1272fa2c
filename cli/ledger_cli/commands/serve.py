"""The command that starts the viewer."""

import os
import sys

import click

from ledger import extras
from ledger_cli import terminal
from ledger_cli.verbs import Settings, verb


@click.command()
@click.argument("bundle", required=False)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", show_default=True, help="The IP address to listen on.")
@click.option("--port", default=8400, type=click.IntRange(0, 65535), show_default=True, help="0 takes any free one.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name that browsers reach it under.")
@verb
def serve(settings: Settings, bundle: str | None, host: str, port: int, names: tuple[str, ...]) -> None:
    """Show a ledger or a bundle in a browser. It only reads.

    With --allow-host, or on any address but loopback, it asks for a token: $LEDGER_VIEWER_TOKEN or, in a terminal, a
    new one that it prints.
    """
    extras.require("web", "fastapi", "uvicorn")
    from ledger.web import server
    from ledger.web.access import TOKEN_VARIABLE, Access

    settings.location = bundle or settings.location
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    # Anywhere but on a terminal, a token that is printed would end up in a log.
    access = Access.of(host, names, given, make_token=sys.stderr.isatty())

    def announce(url: str) -> None:
        settings.show({"url": url}, lambda _: terminal.line(f"The viewer is at {url} until you press Ctrl-C."))
        if access.token:
            terminal.note(f"Its token is {f'in {TOKEN_VARIABLE}' if given else access.token}")
        if not access.address.is_loopback:
            terminal.note("Nothing is encrypted. On a network that you do not trust, put TLS in front.", fg="yellow")

    server.serve(settings.ledger, access, port, announce)
