from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.diagnostics.comparison import get_comparable_edges
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.comparison import GraphComparison, compare_edges
from bnlearn_cli.network.network import Model


@validate_arguments
def compare(network: Model, reference: Model, *, arrows: bool = False) -> GraphComparison:
    """Return the missing, extra and reversed edges, comparing CPDAGs.

    If either allows for latent confounders, their partial ancestral graphs are compared. Variables
    that occur in only one model then count as latent.

    Args:
        network: The network or bare graph to evaluate.
        reference: The ground-truth network or graph.
        arrows: Compare the DAGs' orientations, even where the reverse is Markov equivalent.
    """
    if network.dag.keys().isdisjoint(reference.dag):
        raise BnlearnError("the two networks have no variable in common")
    return compare_edges(
        get_comparable_edges(network, reference, arrows),
        get_comparable_edges(reference, network, arrows),
    )
