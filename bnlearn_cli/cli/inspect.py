"""bnlearn inspect"""

from dataclasses import replace

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.keywords import replace_keywords_with_options
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import format_count, format_list
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.data import build_inspect_json
lazy from bnlearn_cli.preprocessing.notes import format_missing_tokens


@click.command("inspect", cls=GroupedHelpCommand)
@click.argument("data", type=options.FILE_PATH)
@click.option(
    "-o", "--output", type=options.FILE_PATH, metavar="FILE.toml", help="Write an editable schema."
)
@options.json_option
@options.build_read_options(include_column_options=True)
def command(data: str, output: str | None, as_json: bool, reading: ReadOptions) -> None:
    """Show each column's inferred type, and the reason for it.

    \b
    Example:
      bnlearn inspect data.csv -o schema.toml
    """
    models.check_extension(output, "toml")
    models.check_output(output, None, data)
    inspection = bnlearn_cli.inspect(data, reading=reading)
    columns = [
        replace(column, reason=replace_keywords_with_options(column.reason))
        for column in inspection.columns
    ]
    inspection = replace(inspection, columns=columns)
    console.print_notes(inspection.notes)
    if output:
        with models.open_output(output) as file:
            file.write(inspection.schema.encode())
    if output == "-":
        return None
    if as_json:
        return console.print_json(build_inspect_json(inspection))
    console.print_heading(
        f"{format_count(inspection.rows, 'row')} and "
        f"{format_count(len(inspection.columns), 'column')}"
    )
    rows = (
        [
            column.name,
            column.type,
            column.reason + "; exogenous" * (column.name in inspection.uncaused),
            f"{sum(column.gaps.values()):,} {format_missing_tokens(column.gaps)}".strip()
            if column.gaps
            else "",
            "bins chosen by fit"
            if column.name in inspection.free
            else format_list(column.variable.states if column.variable else (), 6),
        ]
        for column in inspection.columns
    )
    console.print_lines("")
    console.print_table(["Column", "Type", "Reason", "Missing", "States"], rows, left_aligned=5)
