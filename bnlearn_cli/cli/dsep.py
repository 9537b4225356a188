"""bnlearn dsep"""

from collections.abc import Sequence
from itertools import pairwise

import click

import bnlearn_cli
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
lazy from bnlearn_cli.cli.json_output.graph import DsepJson, PathNodeJson
lazy from bnlearn_cli.cli.models import find_model


@click.command("dsep", cls=GroupedHelpCommand)
@options.model_argument
@options.x_option
@options.y_option
@options.given_option
@options.json_option
@options.quiet_option
def command(
    model: str | None, x: Sequence[str], y: Sequence[str], given: Sequence[str], as_json: bool
) -> None:
    """Test whether two variables are d-separated.

    If they are not, the output shows an open path and why each node on it is unblocked.

    \b
    Example:
      bnlearn dsep model.json --x A --y B --given C
    """
    network = find_model(model)
    is_separated, dag = bnlearn_cli.dsep(network, x, y, given), network.dag
    open_path = None if is_separated else bnlearn_cli.open_path(network, x, y, given)
    path, path_nodes = (open_path.path, open_path.reasons) if open_path else (None, [])
    if as_json:
        reasons = [
            PathNodeJson(node=path_node.node, kind=path_node.kind, reason=path_node.reason)
            for path_node in path_nodes
        ]
        console.print_json(DsepJson(separated=is_separated, path=path, reasons=reasons))
    elif path is None:
        console.print_lines("separated")
    else:
        steps = "".join(
            f" {'→' if previous in dag[node] else '←'} {node}" for previous, node in pairwise(path)
        )
        console.print_lines("connected", f"Open path: {path[0]}{steps}")
        console.print_lines(
            *(
                f"  {path_node.node} is a {path_node.kind}, and {path_node.reason}"
                for path_node in path_nodes
            )
        )
        undirected = [edge for edge in network.edges if not edge.directed and edge.pair <= {*path}]
        if equivalent := [str(edge) for edge in undirected if not edge.tied]:
            console.print_lines(f"The answer holds for either direction of {', '.join(equivalent)}")
        if ambiguous := [str(edge) for edge in undirected if edge.tied]:
            console.print_lines(
                f"The answer may depend on the uncertain orientation of {', '.join(ambiguous)}"
            )
