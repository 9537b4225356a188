"""bnlearn influence"""

from collections.abc import Sequence

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.conditions import parse_evidence
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_list, format_number
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.inference import build_influence_json
lazy from bnlearn_cli.network.network import require_network


@click.command("influence", cls=GroupedHelpCommand)
@options.model_argument
@click.option("--target", metavar="NAME", required=True, help="The target variable.")
@click.option(
    "--state", metavar="STATE", help="Report this state's probability instead of the mean."
)
@options.evidence_option
@options.chart_option
@options.json_option
@options.quiet_option
def command(
    model: str | None,
    target: str,
    state: str | None,
    given: Sequence[str],
    output: str | None,
    as_json: bool,
) -> None:
    """Rank the variables by mutual information with a target.

    \b
    Example:
      bnlearn influence model.json --target A -o tornado.png
    """
    models.check_chart_output(output)
    network = require_network(models.find_model(model, None, output))
    evidence = parse_evidence(given, {name: node.states for name, node in network.nodes.items()})
    with show_progress():
        result = bnlearn_cli.influence(network, target, evidence, state=state)
    console.print_notes(result.notes)
    if output:
        bnlearn_cli.draw(result, output)
    if as_json:
        return console.print_json(build_influence_json(result))
    console.print_evidence(result.given)
    if result.mean is None:
        console.print_heading(f"P({target} = {result.state}) is {result.probability:.4f}")
    else:
        console.print_heading(f"The mean of {target} is {format_number(result.mean, 4)}")
    rows = [
        [
            influence.name,
            influence.sign or "",
            influence.lowest,
            influence.highest,
            *(
                f"{bound:.4f}" if result.mean is None else format_number(bound, 4)
                for bound in influence.range
            ),
            f"{influence.information:.4f}",
            f"{influence.information / result.entropy:.1%}",
        ]
        for influence in result.influences
        if influence.information
    ]
    if rows:
        console.print_lines("")
        console.print_table(
            [
                "Variable",
                "Sign",
                "Lowest if",
                "Highest if",
                "Min",
                "Max",
                "MI (nats)",
                "MI / entropy",
            ],
            rows,
            left_aligned=4,
        )
    if uninformative_names := [
        influence.name for influence in result.influences if not influence.information
    ]:
        console.print_lines("", f"Zero mutual information: {format_list(uninformative_names, 30)}")
