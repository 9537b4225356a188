"""bnlearn update"""

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.data.options import ReadOptions
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.network.network import require_network


@click.command("update", cls=GroupedHelpCommand)
@options.model_argument
@options.build_data_option("The new rows.")
@options.model_output_options
@click.option(
    "--prior-rows",
    type=float,
    default=10.0,
    metavar="N",
    help="Equivalent sample size of a CPT row that specifies none.  [default: 10]",
)
@options.build_read_options(include_column_options=False)
def command(
    model: str | None,
    data: str,
    output: tuple[str, ...],
    format: str | None,
    prior_rows: float,
    reading: ReadOptions,
) -> None:
    """Update a model's CPTs with new rows.

    \b
    Example:
      bnlearn update model.json --data data.csv -o updated.json
    """
    outputs = models.choose_outputs(output, format)
    network = require_network(models.load_model_and_path(model, data, outputs)[0])
    with show_progress():
        updated = bnlearn_cli.update(network, data, prior_rows=prior_rows, reading=reading)
    console.print_notes(updated.notes[len(network.notes) :])
    models.write_model(updated, outputs)
