"""Refuses an option that takes one value and is given two. click would keep the last."""

from copy import copy

import click


class StrictGroup(click.Group):
    """A group whose subcommands refuse two values for an option that takes one."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Finds the subcommand as click does, and checks its arguments for repeats."""
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, ctx, rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, parent: click.Context, arguments: list[str]) -> None:
    """Raises UsageError if an option that takes one value is given two different ones.

    It parses the arguments for a copy of the command whose options all collect their values.
    """
    twin = copy(command)
    twin.params = [copy(param) for param in command.params]
    single = [
        param
        for param in twin.params
        if isinstance(param, click.Option) and not param.multiple and not param.count
    ]
    for option in single:
        option.multiple = True
    context = click.Context(twin, parent, **{**command.context_settings, "resilient_parsing": True})
    parsed, rest, _ = twin.make_parser(context).parse_args(list(arguments))
    for option in single:
        values = list(dict.fromkeys(parsed.get(str(option.name), ())))
        if len(values) > 1:
            raise click.UsageError(
                f"{max(option.opts, key=len)} takes one value, "
                f"but is given both {values[0]!r} and {values[1]!r}"
            )
    if isinstance(command, click.Group) and rest:
        subcommand = command.get_command(context, rest[0])
        if subcommand:
            _refuse_repeats(subcommand, context, rest[1:])
