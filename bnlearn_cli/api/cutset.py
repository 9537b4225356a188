from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.errors import Names, split_names
from bnlearn_cli.graph.separation import find_separating_set
from bnlearn_cli.network.network import Model, check_variables


@validate_arguments
def cutset(network: Model, x: Names, y: Names) -> list[str] | None:
    """Return a minimum set that d-separates x from y, or None if they are adjacent.

    Args:
        network: A network, or a bare graph.
        x: A variable's name, or several.
        y: The other variable or set.
    """
    x, y = (split_names(names, network.dag) for names in (x, y))
    check_variables(network, x=x, y=y)
    return find_separating_set(network.dag, x, y)
