"""bnlearn cutset"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
lazy from bnlearn_cli.cli.json_output.graph import CutsetJson
lazy from bnlearn_cli.cli.models import find_model


@click.command("cutset", cls=GroupedHelpCommand)
@options.model_argument
@options.x_option
@options.y_option
@options.json_option
@options.quiet_option
def command(model: str | None, x: Sequence[str], y: Sequence[str], as_json: bool) -> None:
    """Find a minimum separating set (cut set) of two variables.

    \b
    Example:
      bnlearn cutset model.json --x A --y B
    """
    cutset = bnlearn_cli.cutset(find_model(model), x, y)
    if as_json:
        console.print_json(CutsetJson(cutset=cutset))
    elif cutset is None:
        console.print_lines("No cut set exists: the variables are adjacent.")
    else:
        console.print_lines(", ".join(cutset) or "The empty set: they are marginally d-separated.")
