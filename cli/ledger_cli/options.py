"""The options that several commands take, but not all, and the rule against repeating any option."""

from collections.abc import Callable, Iterator
from typing import Any

import click

Command = Callable[..., Any]


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def refuse_repeated_options(root: click.Context, args: list[str]) -> None:
    """Raise UsageError if an option that takes one value is given twice, anywhere on the command line.

    Click would keep the last value and drop the others without a word.
    """
    seen = set()
    for context, option in _given_options(root, args):
        if option.is_flag or option.multiple:
            continue
        name = option.opts[0]
        if name in seen:
            raise click.UsageError(f"{name} takes one value, but is given more than once", context)
        seen.add(name)


def _given_options(context: click.Context, args: list[str]) -> Iterator[tuple[click.Context, click.Option]]:
    """Yield an option each time that it occurs, for this command and then for the subcommand that `args` name."""
    command = context.command
    _, rest, given = command.make_parser(context).parse_args(list(args))
    for parameter in given:
        if isinstance(parameter, click.Option):
            yield context, parameter
    if isinstance(command, click.Group) and rest:
        subcommand = command.get_command(context, rest[0])
        if subcommand:
            # Resilient, so that any other mistake is left for click to report.
            inner = click.Context(subcommand, context, info_name=rest[0], resilient_parsing=True)
            yield from _given_options(inner, rest[1:])


def without_unset(given: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user gave, so that the API's own defaults apply to the others."""
    return {name: value for name, value in given.items() if value not in (None, ())}


def require_csv_on_stdout(format: str, as_json: bool) -> None:
    """Raise UsageError unless a table with no --output can be printed."""
    if format != "csv":
        raise click.UsageError(f"{format} needs --output FILE")
    if as_json:
        raise click.UsageError("with --json, a table needs --output FILE")


def _mapping(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    mapping = {field: column for field, _, column in (pair.partition("=") for pair in pairs)}
    if len(mapping) < len(pairs) or not all(field and column for field, column in mapping.items()):
        raise click.BadParameter("give FIELD=COLUMN, such as response=answer, and each field once")
    return mapping


table_options = options(
    click.option(
        "--map", metavar="FIELD=COLUMN", multiple=True, callback=_mapping, help="A field's column or dotted path."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--encoding", metavar="NAME", help="Of the input's text files. [default: utf-8]"),
)
reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why. It is recorded with the actor.")
worker_options = options(
    click.option("--workers", type=int, metavar="N", help="Processes to use. [default: all cores, for a large ledger]"),
    click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster."),
)
timestamp_root_option = click.option(
    "--timestamp-root",
    "timestamp_roots",
    metavar="PEM",
    multiple=True,
    help="The root certificate of a timestamp authority that you trust.",
)
accept_fork_option = click.option(
    "--accept-fork", "accept_forks", metavar="ORIGIN", multiple=True, help="Accept what this fork lost."
)
history_options = options(
    click.option(
        "--checkpoint", "checkpoints", metavar="FILE", multiple=True, help="A checkpoint that the log must extend."
    ),
    accept_fork_option,
)
witness_options = options(
    click.option("--witness-policy", metavar="FILE", help="A C2SP policy, whose quorum must cosign the log."),
    click.option("--witnessed-since", metavar="TIME", help="Ask no witness; count stored cosignatures from then on."),
)
