"""bnlearn show"""

import click

from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.errors import UsageError
lazy from bnlearn_cli.cli import models, summary
lazy from bnlearn_cli.cli.json_output.graph import build_node_json, build_show_json
lazy from bnlearn_cli.network.network import check_variables, get_fit_metadata


@click.command("show", cls=GroupedHelpCommand)
@options.model_argument
@click.option("--node", metavar="NAME", help="Show this variable's neighbors and CPT.")
@options.level_option
@options.json_option
@options.quiet_option
def command(model: str | None, node: str | None, level: float, as_json: bool) -> None:
    """Summarise a network, or show one variable's CPT.

    \b
    Example:
      bnlearn show model.json --node B
    """
    if node is None and options.is_given("level"):
        raise UsageError("`level` applies to the credible intervals of a CPT, so it needs `node`")
    network = models.find_model(model)
    fit_metadata = get_fit_metadata(network)
    notes = fit_metadata.notes if fit_metadata else ()
    if node is not None:
        check_variables(network, node=[node])
        if as_json:
            return console.print_json(build_node_json(network, node, level))
        return summary.print_node(network, node, level)
    if as_json:
        return console.print_json(build_show_json(network))
    summary.print_network(network)
    if notes:
        console.print_lines("", *map(console.format_note, notes))
    summary.print_orientation_questions(network)
