"""bnlearn evaluate"""

from typing import Any

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_number
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.prediction import build_evaluate_json


@click.command("evaluate", cls=GroupedHelpCommand)
@click.argument("data", type=options.FILE_PATH)
@click.option("--target", metavar="NAME", required=True, help="The column to predict.")
@click.option(
    "--folds", type=int, default=10, metavar="N", help="The number of folds.  [default: 10]"
)
@options.chart_option
@options.effort_option
@options.seed_option
@options.jobs_option
@options.json_option
@options.build_read_options(include_column_options=True)
def command(data: str, output: str | None, as_json: bool, **settings: Any) -> None:
    """Cross-validate the predictions of fit --target.

    \b
    Example:
      bnlearn evaluate data.csv --target C -o curves.png
    """
    models.check_chart_output(output, data)
    with show_progress() as progress:
        evaluation = bnlearn_cli.evaluate(data, progress=progress, **settings)
    console.print_notes(evaluation.notes)
    if output:
        bnlearn_cli.draw(evaluation, output)
    if as_json:
        return console.print_json(build_evaluate_json(evaluation))
    console.print_heading(
        f"Predicting {evaluation.target} in {evaluation.rows:,} rows, "
        f"by {evaluation.folds}-fold cross-validation"
    )
    baseline = evaluation.baseline
    metrics = {
        "Accuracy": (evaluation.accuracy, baseline.accuracy),
        "Log-loss": (evaluation.log_loss, baseline.log_loss),
        "Brier score": (evaluation.brier, baseline.brier),
        "AUC": (evaluation.auc, baseline.auc),
    }
    metric_rows = [
        [title, *(console.format_optional_number(value, ".3f") for value in values)]
        for title, values in metrics.items()
    ]
    if evaluation.rmse is not None:
        compared_scores = evaluation, evaluation.baseline
        metric_rows.insert(
            0, ["RMSE", *(format_number(scores.rmse or 0) for scores in compared_scores)]
        )
        metric_rows.insert(
            1,
            ["95% interval coverage", *(f"{scores.coverage:.1%}" for scores in compared_scores)],
        )
    console.print_lines("")
    console.print_table(["", "Network", "Baseline"], metric_rows, left_aligned=1)
    baseline_totals = [
        f"{sum(column):,.0f}" for column in zip(*evaluation.baseline.confusion, strict=True)
    ]
    confusion_rows = (
        [state, *(f"{count:,.0f}" for count in row)]
        for state, row in zip(evaluation.states, evaluation.confusion, strict=True)
    )
    console.print_lines("")
    console.print_table(
        ["True \\ predicted", *evaluation.states],
        [*confusion_rows, ["(baseline totals)", *baseline_totals]],
        left_aligned=1,
    )
    calibration_rows = (
        [
            predictor,
            f"{calibration_bin.predicted:.3f}",
            f"{calibration_bin.observed:.3f}",
            f"{calibration_bin.rows:,.0f}",
        ]
        for predictor, scores in (("Network", evaluation), ("Baseline", evaluation.baseline))
        for calibration_bin in scores.calibration
    )
    probability_header = (
        f"P({next(iter(evaluation.roc))})" if len(evaluation.roc) == 1 else "Probability"
    )
    console.print_lines("")
    console.print_table(
        ["Calibration", probability_header, "Observed frequency", "Predictions"],
        calibration_rows,
        left_aligned=1,
    )
