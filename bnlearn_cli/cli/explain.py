"""bnlearn explain"""

from contextlib import nullcontext

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.data.options import ReadOptions
lazy from bnlearn_cli.cli.json_output.graph import build_explain_json
lazy from bnlearn_cli.cli.models import find_model
lazy from bnlearn_cli.diagnostics.explanation import IndependenceClaim
lazy from bnlearn_cli.report import edge_descriptions

_KIND_DESCRIPTIONS = {
    "absolutely dependent": "they are adjacent, so no separating set exists",
    "conditionally independent": "they are marginally dependent, but a separating set exists",
    "conditionally dependent": "they are marginally independent, but d-connected given colliders",
    "absolutely independent": "no path exists, so they are d-separated by every set",
}
_SUPPORT_DESCRIPTIONS = {
    "agree": "the data agree",
    "contradict": "the data contradict this",
    "too few": "the test is inconclusive",
}


@click.command("explain", cls=GroupedHelpCommand)
@options.model_argument
@click.option("--x", metavar="NAME", required=True, help="The first variable.")
@click.option("--y", metavar="NAME", required=True, help="The second variable.")
@options.build_data_option("Also test the implied independencies on this dataset.", required=False)
@options.json_option
@options.build_read_options(include_column_options=False)
def command(
    model: str | None, x: str, y: str, data: str | None, as_json: bool, reading: ReadOptions
) -> None:
    """Explain the presence or absence of an edge, and its orientation.

    \b
    Example:
      bnlearn explain model.json --x A --y B --data data.csv
    """
    network = find_model(model, data)
    with show_progress() if data else nullcontext():
        explanation = bnlearn_cli.explain(network, x, y, data, reading=reading)
    console.print_notes(explanation.notes)
    if as_json:
        return console.print_json(build_explain_json(explanation))
    console.print_heading(
        f"{x} and {y} are {explanation.kind}: {_KIND_DESCRIPTIONS[explanation.kind]}."
    )
    if explanation.edge:
        console.print_lines(
            f"Edge: {explanation.edge}",
            *edge_descriptions.describe_edge_evidence(network, explanation.edge),
        )
    elif explanation.rival:
        console.print_lines(edge_descriptions.describe_edge_probability(explanation.rival))
    console.print_lines(
        *edge_descriptions.describe_pag_edge(network, x, y),
        *(f"{constraint}." for constraint in explanation.knowledge),
    )
    for claim in explanation.claims if data or not explanation.edge else ():
        relation = "Dependent" if claim.dependent else "Independent"
        conditioning_set = edge_descriptions.format_conditioning_set(claim.given)
        console.print_lines(f"{relation} {conditioning_set}{_format_support(claim)}.")


def _format_support(claim: IndependenceClaim) -> str:
    if claim.test is None or claim.support is None:
        return ""
    statistics = f"CMI {claim.test.cmi:.4g}, ε {claim.test.epsilon:.4g}, {claim.test.rows:,} rows"
    statistics += "" if claim.test.form == "table" else f", {claim.test.form} model"
    return f": {_SUPPORT_DESCRIPTIONS[claim.support]} ({statistics})"
