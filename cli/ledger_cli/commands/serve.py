"""The command that starts the viewer."""

import os
from urllib.parse import urljoin

import click

from ledger import extras
from ledger_cli import terminal
from ledger_cli.streams import stop_if_stdout_failed
from ledger_cli.verbs import Settings, verb


@click.command()
@click.argument("bundle", required=False)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", show_default=True, help="The IP address to listen on.")
@click.option("--port", default=8400, type=click.IntRange(0, 65535), show_default=True, help="0 takes any free one.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name that browsers reach it under.")
@click.option("--review", is_flag=True, help="Let people on the roster decide and rate, with passkeys.")
@verb
def serve(settings: Settings, bundle: str | None, host: str, port: int, names: tuple[str, ...], review: bool) -> None:
    """Show a ledger or a bundle in a browser. Without --review it only reads.

    It prints a sign-in link that works once. If $LEDGER_VIEWER_TOKEN is set, browsers and programs use that instead.
    """
    extras.require("web", "fastapi", "uvicorn", "webauthn")
    from ledger.web import server
    from ledger.web.access import LINK_MINUTES, TOKEN_VARIABLE, Access

    settings.location = bundle or settings.location
    access = Access.of(host, names, os.environ.get(TOKEN_VARIABLE, "").strip(), review=review)

    def announce(url: str) -> None:
        # A viewer with a token is often a service, whose log must not gain a way in that nobody uses up.
        sign_in_url = None if access.token else urljoin(url, access.link.issue())
        if settings.json:
            terminal.emit({"url": url, "sign_in_url": sign_in_url})
        else:
            terminal.line(f"The viewer is at {url} until you press Ctrl-C.")
            if review and names:
                terminal.line(f"To decide or rate, open {names[0]} over HTTPS and sign in with a passkey.")
            elif review:
                terminal.line("To decide or rate, open that address and sign in with a passkey.")
            if sign_in_url:
                lead = "To only read, sign in" if review else "Sign in"
                terminal.line(f"{lead} with this link. It works once, within {LINK_MINUTES} minutes:")
                terminal.line(f"  {sign_in_url}")
        stop_if_stdout_failed()
        if access.token:
            terminal.note(f"Its token is in {TOKEN_VARIABLE}")
        if not access.address.is_loopback:
            terminal.note("Nothing is encrypted. On a network that you do not trust, put TLS in front.", fg="yellow")

    server.serve(settings.ledger, access, port, announce)
