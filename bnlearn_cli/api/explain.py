from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.diagnostics.explanation import Explanation, explain_pair
from bnlearn_cli.network.network import Model, check_variables
lazy from bnlearn_cli.diagnostics.claim_tests import run_claim_tests
lazy from bnlearn_cli.diagnostics.data import read_imputed_samples
lazy from bnlearn_cli.readers import sources

type Source = sources.DataSource  # An alias is evaluated lazily, so the signature loads no reader.


@validate_arguments
def explain(
    network: Model,
    x: str,
    y: str,
    data: Source | None = None,
    *,
    reading: ReadOptions | None = None,
) -> Explanation:
    """Explain why an edge is present or absent, and the reason for its orientation.

    Args:
        network: A network, or a bare graph. The explanation is derived from its final graph.
        x: A variable's name.
        y: The other variable's name.
        data: A path, a DataFrame, or what `read` returned, on which to test each claim.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
    """
    check_variables(network, x=[x], y=[y])
    explanation = explain_pair(network, x, y)
    if data is None:
        return explanation
    return run_claim_tests(explanation, network, read_imputed_samples(network, data, reading), x, y)
