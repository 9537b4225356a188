"""bnlearn test"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.data.options import ReadOptions
lazy from bnlearn_cli.cli.json_output.data import build_test_json
lazy from bnlearn_cli.report.edge_descriptions import MODEL_FAMILY_LABELS

_VERDICT_DESCRIPTIONS = {
    "dependent": "CMI is above ε",
    "independent": "CMI is not above ε",
    "undecided": "the test is inconclusive",
}


@click.command("test", cls=GroupedHelpCommand)
@click.argument("data", type=options.FILE_PATH)
@options.x_option
@options.y_option
@options.given_option
@options.epsilon_option
@options.json_option
@options.build_read_options(include_column_options=True)
def command(
    data: str,
    x: Sequence[str],
    y: Sequence[str],
    given: Sequence[str],
    epsilon: str | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Test two variables for conditional independence in the data.

    \b
    Example:
      bnlearn test data.csv --x A --y B --given C
    """
    with show_progress():
        result = bnlearn_cli.test(data, x, y, given, epsilon=epsilon, reading=reading)
    console.print_notes(result.notes)
    if as_json:
        return console.print_json(build_test_json(result))

    console.print_lines(
        f"{result.verdict}: {_VERDICT_DESCRIPTIONS[result.verdict]}",
        f"CMI   {result.cmi:.6g} nats, {MODEL_FAMILY_LABELS[result.form]}",
        f"ε     {result.epsilon:.6g} nats",
        f"G²    {result.g2:.6g} on {result.df:,} df, "
        f"p {console.format_p_value(result.p_value, '= ')}",
        f"Rows  {result.rows:,}",
    )
