"""What every command has: the options that may come before or after its name, their `Settings`, and an exit code."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ledger_cli import terminal
from ledger_cli.exits import Exit
from ledger_cli.options import Command, options
from ledger_cli.streams import stop_if_stdout_failed

if TYPE_CHECKING:
    from ledger import Ledger

T = TypeVar("T")


@dataclass
class Settings:
    location: str | None = None
    actor: str | None = None
    keys: tuple[str, ...] = ()
    admins: tuple[str, ...] = ()
    json: bool = False

    @cached_property
    def ledger(self) -> "Ledger":
        """Imported only now, so that `--help` needs none of it."""
        from ledger.api import Ledger

        return Ledger(self.location, actor=self.actor, keys=self.keys, admins=self.admins)

    def show(self, result: T, as_text: Callable[[T], None]) -> None:
        """Print a result: as JSON under --json, and otherwise through `as_text`."""
        if self.json:
            terminal.emit(result)
        else:
            as_text(result)

    def show_all(self, results: Iterable[T], as_text: Callable[[Iterable[T]], None]) -> None:
        """Print a list likewise, with a line of JSON for each entry."""
        results = _while_stdout_works(results)
        if not self.json:
            as_text(results)
            return
        for result in results:
            terminal.emit(result)


def _while_stdout_works(results: Iterable[T]) -> Iterator[T]:
    for result in results:
        stop_if_stdout_failed()
        yield result


def _keep(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    """Store a shared option in `Settings`. One that may be repeated adds to what came before the command's name."""
    settings, name = context.ensure_object(Settings), parameter.name or ""
    if parameter.multiple:
        value = getattr(settings, name) + value
    if value:
        setattr(settings, name, value)


def _shared(*names: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(*names, callback=_keep, expose_value=False, **settings)


shared_options = options(
    _shared(
        "--ledger", "location", metavar="PATH|URL", help="The ledger, or a bundle. [default: $LEDGER_URL, or ledger.db]"
    ),
    _shared("--key", "keys", metavar="VKEY", multiple=True, help="A verifier key that must sign the ledger."),
    _shared("--admin", "admins", metavar="VKEY", multiple=True, help="The key that must begin the roster."),
    _shared("--actor", metavar="NAME", help="Who acts. [default: $LEDGER_ACTOR, or the login name]"),
    _shared("--json", "json", is_flag=True, help="Print only JSON, and a line for each entry of a list."),
)


def verb(command: Callable[..., Exit | None]) -> Command:
    """Gives a command the shared options and its `Settings`, and exits with the code that it returns."""

    @wraps(command)
    def run(**given: object) -> None:
        context = click.get_current_context()
        context.exit(command(context.ensure_object(Settings), **given) or Exit.DONE)

    return shared_options(run)
