"""The commands that make a ledger, and that manage keys and pins."""

from typing import TYPE_CHECKING

import click

from ledger_cli import terminal
from ledger_cli.options import accept_fork_option, reason_option
from ledger_cli.show import erasures
from ledger_cli.verbs import Settings, verb

if TYPE_CHECKING:
    from ledger.api.keys import KeyStatus
    from ledger.governance.fork import Fork


def _key_alone(status: "KeyStatus") -> None:
    terminal.line(status.key)


@click.command()
@verb
def init(settings: Settings) -> None:
    """Make a ledger, and a signing key if you have none."""

    def show(status: "KeyStatus") -> None:
        rows = [("Ledger", settings.ledger.location), ("Origin", status.origin), ("Verifier key", status.key)]
        terminal.table(None, rows)

    settings.show(settings.ledger.init(), show)


@click.group()
def key() -> None:
    """Show, generate, export or rotate the signing key."""


@key.command()
@click.option("--origin", is_flag=True, help="Under the origin's name, for a witness or a witness policy.")
@verb
def show(settings: Settings, origin: bool) -> None:
    """Print the verifier key, to give to whoever will check the ledger."""
    status = settings.ledger.key()
    if origin:
        status = status.model_copy(update={"key": settings.ledger.origin_key()})
    settings.show(status, _key_alone)
    if not status.trusted:
        terminal.note("This key was only found in the ledger. Confirm it with the ledger's owner before you trust it.")


@key.command()
@click.option("--name", help="Shown in every checkpoint, such as example.com/evals. [default: a random name]")
@verb
def generate(settings: Settings, name: str | None) -> None:
    """Make a key that will sign new ledgers, and print its verifier key."""
    settings.show(settings.ledger.generate_key(name), _key_alone)


@key.command()
@verb
def export(settings: Settings) -> None:
    """Print the PRIVATE key, for LEDGER_SIGNING_KEY in CI."""
    private = settings.ledger.export_key()
    settings.show({"private_key": private}, lambda _: terminal.line(private))


@key.command()
@verb
def rotate(settings: Settings) -> None:
    """Hand the ledger over to a new key, and print its verifier key."""
    settings.show(settings.ledger.rotate_key(), _key_alone)
    terminal.note("Only the new key can write to this ledger now, and only this machine's home folder has it.")
    terminal.note("Back it up and give it to the other writers: `ledger key export` prints it.")


@click.command()
@click.argument("vkey")
@accept_fork_option
@verb
def trust(settings: Settings, vkey: str, accept_forks: tuple[str, ...]) -> None:
    """Trust someone else's key, and pin their ledger as it stands, and any --admin."""

    def show(status: "KeyStatus") -> None:
        pinned = f"Pinned {status.origin} at {status.size} events." if status.origin else "There is no ledger to pin."
        terminal.line(f"The key is trusted. {pinned}")
        if settings.admins:
            terminal.line("The roster's first admin is pinned too.")

    settings.show(settings.ledger.trust(vkey, accept_forks=accept_forks), show)


@click.command()
@reason_option
@click.option("--reset-roster", is_flag=True, help="Begin a new roster as its admin, if the last admin's key is lost.")
@verb
def fork(settings: Settings, reason: str, reset_roster: bool) -> None:
    """Go on under a new origin, after a restore or in a copy."""

    def show(forked: "Fork") -> None:
        terminal.line(f"Forked at event {forked.seq}. The new origin is {forked.origin}")
        if forked.lost_size is not None:
            terminal.line(f"A checkpoint of {forked.lost_size:,} events is recorded as lost. Verify reports that until")
            terminal.line(f"the verifier passes --accept-fork {forked.origin}")
        if forked.new_admin:
            terminal.line("The roster is reset, and you are its only admin. Every verifier, you too, must now pass")
            terminal.line(f"--accept-fork {forked.origin} --admin {forked.new_admin}")
        if forked.rotated_again:
            terminal.line("The key had been rotated since, and is rotated again to that newer key.")
        erasures.repeated(forked)
        if forked.erased_again or forked.held:
            terminal.line(
                f"Erased {terminal.counted(forked.erased_again, 'item')} again; {forked.held} left under a hold."
            )

    forked = settings.ledger.fork(reason=reason, reset_roster=reset_roster)
    settings.show(forked, show)
    erasures.not_repeated(forked)
