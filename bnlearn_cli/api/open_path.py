from dataclasses import dataclass

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.errors import Names, split_names
from bnlearn_cli.graph.separation import OpenPathNode, explain_path, find_open_path
from bnlearn_cli.network.network import Model, check_variables


@dataclass(frozen=True)
class OpenPath:
    path: list[str]
    reasons: list[OpenPathNode]  # for each of its inner nodes


@validate_arguments
def open_path(network: Model, x: Names, y: Names, given: Names = ()) -> OpenPath | None:
    """Return a shortest path from x to y that is open given `given`, or None if d-separated.

    Args:
        network: A network, or a bare graph.
        x: A variable's name, or several.
        y: The other variable or set.
        given: The variables to condition on.
    """
    x, y, given = (split_names(names, network.dag) for names in (x, y, given))
    check_variables(network, x=x, y=y, given=given)
    path = find_open_path(network.dag, x, y, given)
    return None if path is None else OpenPath(path, explain_path(network.dag, path, given))
