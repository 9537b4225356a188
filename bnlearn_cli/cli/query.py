"""bnlearn query"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.conditions import parse_evidence, parse_interventions
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_interval, format_number
lazy from bnlearn_cli.cli.json_output.inference import build_query_json
lazy from bnlearn_cli.cli.models import find_model
lazy from bnlearn_cli.inference.query_result import QueryEstimate, QueryResult
lazy from bnlearn_cli.network.network import require_network


@click.command("query", cls=GroupedHelpCommand)
@options.model_argument
@options.build_names_option(
    "--target", "The query variable; several give a joint distribution.", required=True
)
@options.evidence_option
@click.option(
    "--do", metavar="NAME=STATE", multiple=True, help="An intervention (the do-operator)."
)
@options.level_option
@options.seed_option
@options.json_option
@options.quiet_option
def command(
    model: str | None,
    target: Sequence[str],
    given: Sequence[str],
    do: Sequence[str],
    level: float,
    seed: int,
    as_json: bool,
) -> None:
    """Compute a conditional or interventional distribution.

    \b
    Example:
      bnlearn query model.json --target B --given A=yes
    """
    network = require_network(find_model(model))
    states = {name: node.states for name, node in network.nodes.items()}
    evidence, interventions = parse_evidence(given, states), parse_interventions(do, states)
    with show_progress():
        result = bnlearn_cli.query(network, target, evidence, interventions, level=level, seed=seed)
    console.print_notes(result.notes)
    if as_json:
        return console.print_json(build_query_json(result))
    if result.do:
        console.print_lines(
            "Setting " + ", ".join(f"{name} = {state}" for name, state in result.do.items())
        )
    console.print_evidence(result.given)
    _print_distribution(result, result, level)
    for alternative in result.alternatives[: console.MAX_PRINTED_ALTERNATIVES]:
        console.print_alternative(alternative.arcs, alternative.weight)
        _print_distribution(result, alternative, level)
    console.print_omitted_alternatives(len(result.alternatives))


def _print_distribution(result: QueryResult, estimate: QueryEstimate, level: float) -> None:
    arrays = {
        "Probability": estimate.probabilities,
        f"{100 * level:g}% interval": estimate.intervals,
        "Monte Carlo SE": result.standard_errors,
    }
    columns = {title: array.tolist() for title, array in arrays.items() if array is not None}
    targets = list(result.states[0])
    rows = (
        [*states.values(), *map(_format_probability, values)]
        for states, *values in zip(result.states, *columns.values(), strict=True)
    )
    console.print_table([*targets, *columns], rows, left_aligned=len(targets))
    if estimate.mean is not None:
        bounds = estimate.mean_interval
        console.print_lines(
            f"Mean {format_number(estimate.mean, 5)}"
            + (f" ({format_interval(bounds, 5)})" if bounds else "")
        )


def _format_probability(value: float | list[float]) -> str:
    if isinstance(value, list):
        return "–".join(
            _format_probability(bound if bound > 1e-6 * value[1] else 0) for bound in value
        )
    return f"{value:.1e}" if 0 < value < 1e-4 else f"{value:.4f}"
