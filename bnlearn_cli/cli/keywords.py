"""Replaces the Python keywords in a message with the command line's options."""

import re
from collections.abc import Iterator

import click


def replace_keywords_with_options(message: str) -> str:
    """Replace the keywords in an error or a note: `header_rows=2` becomes --header-rows 2."""
    return re.sub(r"`(?P<keyword>[a-z_]+)(=(?P<value>[^`]+))?`", _format_option, message)


def _format_option(match: re.Match[str]) -> str:
    options = (
        max(parameter.opts, key=len)
        for command in _iter_commands()
        for parameter in command.params
        if isinstance(parameter, click.Option) and parameter.name == match["keyword"]
    )
    option = next(options, None)
    if option is None:
        return match[0]
    if match["value"] in (None, "True"):
        return option
    if match["value"] == "False":
        return f"--no-{option[2:]}"
    return f"{option} " + match["value"].strip("'")


def _iter_commands() -> Iterator[click.Command]:
    """Yield the running command first, which usually avoids importing the others."""
    context = click.get_current_context()
    yield context.command
    group = context.find_root().command
    if isinstance(group, click.Group):
        names = group.list_commands(context)
        yield from filter(None, (group.get_command(context, name) for name in names))
