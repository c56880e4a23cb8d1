"""Refuses an option that takes one value and is given two. click would keep the last."""

from copy import copy

import click


class StrictGroup(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, ctx, rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, parent: click.Context, arguments: list[str]) -> None:
    """Parse the arguments for a twin of the command whose options all collect their values."""
    twin = copy(command)
    twin.params = [copy(each) for each in command.params]
    single = [
        each
        for each in twin.params
        if isinstance(each, click.Option) and not each.multiple and not each.count
    ]
    for option in single:
        option.multiple = True
    context = click.Context(twin, parent, **{**command.context_settings, "resilient_parsing": True})
    given, rest, _ = twin.make_parser(context).parse_args(list(arguments))
    for option in single:
        if len(values := list(dict.fromkeys(given.get(str(option.name), ())))) > 1:
            raise click.UsageError(
                f"{max(option.opts, key=len)} takes one value, "
                f"but is given both {values[0]!r} and {values[1]!r}"
            )
    if isinstance(command, click.Group) and rest and (sub := command.get_command(context, rest[0])):
        _refuse_repeats(sub, context, rest[1:])
