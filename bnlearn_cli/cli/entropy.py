"""bnlearn entropy"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.data.options import ReadOptions
lazy from bnlearn_cli.cli.json_output.data import EntropyJson


@click.command("entropy", cls=GroupedHelpCommand)
@click.argument("data", type=options.FILE_PATH)
@options.x_option
@options.given_option
@options.json_option
@options.build_read_options(include_column_options=True)
def command(
    data: str, x: Sequence[str], given: Sequence[str], as_json: bool, reading: ReadOptions
) -> None:
    """Estimate marginal, joint or conditional entropy.

    \b
    Example:
      bnlearn entropy data.csv --x A,B --given C
    """
    with show_progress():
        entropy = bnlearn_cli.entropy(data, x, given, reading=reading)
    console.print_notes(entropy.notes)
    if as_json:
        return console.print_json(EntropyJson(entropy=entropy, rows=entropy.rows))
    condition = f" | {', '.join(given)}" if given else ""
    console.print_lines(
        f"H({', '.join(x)}{condition}) = {entropy:.6g} nats, from {entropy.rows:,} rows"
    )
