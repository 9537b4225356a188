"""bnlearn predict"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click
lazy import msgspec

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import escape_control_characters
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.prediction import build_predict_json
lazy from bnlearn_cli.formats.samples import write_csv
lazy from bnlearn_cli.network.network import require_network


@click.command("predict", cls=GroupedHelpCommand)
@options.model_argument
@options.build_data_option("The rows to predict for.")
@options.build_names_option(
    "--target", "The variables to predict.  [default: that of fit --target]"
)
@click.option("--keep", is_flag=True, help="Prepend the input columns.")
@click.option("--fill", is_flag=True, help="Like --keep, and impute all missing values.")
@click.option(
    "--log-probability",
    is_flag=True,
    help="Add each row's log-probability; outliers have the lowest.",
)
@options.level_option
@options.output_option
@options.json_option
@options.build_read_options(include_column_options=False)
def command(
    model: str | None,
    data: str,
    target: Sequence[str],
    output: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Predict variables for each row of data, as CSV.

    Each row gets the most probable state and the probability of every state, and for a
    continuous variable its mean and a prediction interval.

    \b
    Example:
      bnlearn predict model.json --data data.csv --target B -o predicted.csv
    """
    network = require_network(models.find_model(model, data, output))
    models.check_extension(output, *(["json"] if as_json else ["csv", "txt"]))
    with show_progress():
        predictions = bnlearn_cli.predict(network, data, target, as_frame=False, **settings)
    console.print_notes(predictions.notes)
    with models.open_output(output) as file:
        if as_json:
            file.write(msgspec.json.encode(build_predict_json(network, predictions)) + b"\n")
        else:
            columns = [*predictions.kept, *predictions.added]
            if output in (None, "-") and sys.stdout.isatty():
                columns = [
                    replace(
                        column,
                        labels=column.labels
                        and list(map(escape_control_characters, column.labels)),
                    )
                    for column in columns
                ]
            write_csv(
                file,
                [column.name for column in columns],
                [column.labels for column in columns],
                [[column.values for column in columns]],
            )
