"""bnlearn check"""

from typing import Any

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_count
lazy from bnlearn_cli.cli.json_output.check import build_check_json
lazy from bnlearn_cli.cli.models import find_model
lazy from bnlearn_cli.diagnostics.i_map import IndependenceFinding
lazy from bnlearn_cli.parameters.prior_conflicts import Contradiction

_MAX_PRINTED_ROWS = 20


@click.command("check", cls=GroupedHelpCommand)
@options.model_argument
@options.build_data_option("The dataset to test against.")
@options.epsilon_option
@click.option(
    "--alpha",
    type=float,
    default=0.05,
    metavar="P",
    help="The family-wise error rate (FWER) of the tests.  [default: 0.05]",
)
@click.option(
    "--ess",
    type=float,
    metavar="N",
    help="Equivalent sample size of a BDeu prior for the marginal likelihood, instead of the "
    "model's prior.",
)
@options.json_option
@options.build_read_options(include_column_options=False)
def command(model: str | None, data: str, as_json: bool, **settings: Any) -> None:
    """Test a network's independencies and expert CPTs against data, and score it.

    \b
    Example:
      bnlearn check model.json --data data.csv
    """
    network = find_model(model, data)
    with show_progress():
        result = bnlearn_cli.check(network, data, **settings)
    console.print_notes(result.notes)
    if as_json:
        return console.print_json(build_check_json(result))
    verdict = "I-map" if result.i_map else "Not an I-map"
    violation_summary = (
        f"the data contradict {len(result.violations):,} of {result.tests:,} independencies"
    )
    console.print_heading(f"{verdict}: {violation_summary}, on {result.rows:,} rows")
    if result.undecided:
        console.print_lines(
            f"{result.undecided:,} of them are undecided: the tests are inconclusive."
        )
    _print_findings(result.violations)
    edge_count_text = format_count(len(network.edges), "edge")
    if result.removable:
        console.print_heading(
            f"Not minimal: the data do not support {len(result.removable):,} of {edge_count_text}"
        )
    else:
        console.print_heading(f"The data support all {edge_count_text}")
    _print_findings(result.removable)
    if result.contradictions:
        console.print_lines("")
        console.print_heading(
            f"The data contradict {format_count(len(result.contradictions), 'specified CPT row')}"
        )
        _print_contradictions(result.contradictions)
    scores = result.scores
    scores_by_label = {
        "Log-likelihood of the model's CPTs": scores.log_likelihood,
        "Log-likelihood of refitted CPTs": scores.max_log_likelihood,
        f"BIC, with {scores.parameters:,} parameters": scores.bic,
        "Log marginal likelihood": scores.log_marginal_likelihood,
    }
    console.print_lines("")
    console.print_table(
        ["Score (higher is better)", "Nats"],
        (
            [label, console.format_optional_number(score, ",.2f") or "undefined"]
            for label, score in scores_by_label.items()
        ),
        left_aligned=1,
    )


def _print_contradictions(contradictions: list[Contradiction]) -> None:
    rows = (
        [
            f"{contradiction.name} = {contradiction.state}",
            ", ".join(f"{name} = {state}" for name, state in contradiction.given.items()),
            f"{contradiction.stated:.3f}",
            f"{contradiction.observed:.3f}",
            f"{contradiction.rows:,.0f}",
            console.format_p_value(contradiction.p_value),
        ]
        for contradiction in contradictions[:_MAX_PRINTED_ROWS]
    )
    console.print_table(
        ["Event", "Given", "Specified", "Observed", "Rows", "p"], rows, left_aligned=2
    )
    if len(contradictions) > _MAX_PRINTED_ROWS:
        console.print_lines(
            f"and {len(contradictions) - _MAX_PRINTED_ROWS:,} more; --json lists all"
        )


def _print_findings(findings: list[IndependenceFinding]) -> None:
    if findings:
        rows = (
            [
                finding.x,
                finding.y,
                ", ".join(finding.given),
                *map(console.format_optional_number, (finding.cmi, finding.epsilon)),
                console.format_p_value(finding.p_value),
            ]
            for finding in findings[:_MAX_PRINTED_ROWS]
        )
        console.print_table(["X", "Y", "Given", "CMI", "ε", "p"], rows, left_aligned=3)
        if len(findings) > _MAX_PRINTED_ROWS:
            console.print_lines(f"and {len(findings) - _MAX_PRINTED_ROWS:,} more; --json lists all")
        console.print_lines("")
