from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.api.open_path import open_path
from bnlearn_cli.errors import Names
from bnlearn_cli.network.network import Model


@validate_arguments
def dsep(network: Model, x: Names, y: Names, given: Names = ()) -> bool:
    """Test whether `given` d-separates x from y. If it does not, `open_path` shows why.

    Args:
        network: A network, or a bare graph.
        x: A variable's name, or several.
        y: The other variable or set.
        given: The variables to condition on.
    """
    return open_path(network, x, y, given) is None
