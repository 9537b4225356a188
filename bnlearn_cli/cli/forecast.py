"""bnlearn forecast"""

from typing import Any

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_interval, format_number
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.prediction import build_forecast_json
lazy from bnlearn_cli.timeseries.result import ForecastEntry


@click.command("forecast", cls=GroupedHelpCommand)
@options.model_argument
@options.build_data_option("The history, followed by any rows of known future values.")
@click.option(
    "--steps",
    type=int,
    metavar="N",
    help="The forecast horizon.  [default: 10, or the future rows]",
)
@options.level_option
@options.chart_option
@options.seed_option
@options.json_option
@options.build_read_options(include_column_options=False)
def command(
    model: str | None, data: str, output: str | None, as_json: bool, **settings: Any
) -> None:
    """Forecast a time series, with prediction intervals.

    The model must have been fitted with --lags.

    \b
    Example:
      bnlearn forecast kiosk.json --data kiosk.csv --steps 7
    """
    models.check_chart_output(output, data)
    network = models.find_model(model, data, output)
    with show_progress():
        forecast = bnlearn_cli.forecast(network, data, **settings)
    console.print_notes(forecast.notes)
    if output:
        bnlearn_cli.draw(forecast, output)
    if as_json:
        return console.print_json(build_forecast_json(forecast))
    entries = sorted(forecast.forecasts, key=lambda entry: (entry.group or "", entry.name))
    columns = {
        "Cluster": [entry.group or "" for entry in entries],
        "Series": [entry.name for entry in entries],
        "Time": [entry.time for entry in entries],
        "Step": [str(entry.step) for entry in entries],
        "Forecast": [_format_point_forecast(entry) for entry in entries],
        f"{100 * settings['level']:g}% interval": [
            _format_prediction_interval(entry) for entry in entries
        ],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    console.print_table(
        list(columns), zip(*columns.values(), strict=True), left_aligned=len(columns) - 3
    )


def _format_point_forecast(entry: ForecastEntry) -> str:
    if entry.distribution is None:
        return format_number(entry.mean or 0, 5)
    state = max(entry.distribution, key=entry.distribution.__getitem__)
    return state if entry.known else f"{state} ({entry.distribution[state]:.0%})"


def _format_prediction_interval(entry: ForecastEntry) -> str:
    if entry.known or entry.interval is None:
        return "known" * entry.known
    return format_interval(entry.interval, 5)
