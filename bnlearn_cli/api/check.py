from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.diagnostics.checkup import CheckResult, check_model
from bnlearn_cli.diagnostics.data import read_imputed_samples
from bnlearn_cli.network.decision_nodes import drop_barren_decisions
from bnlearn_cli.network.dirichlet import (
    Prior,
)
from bnlearn_cli.network.network import Model, Network, get_fit_metadata
from bnlearn_cli.readers.sources import DataSource
from bnlearn_cli.scores.epsilon import Epsilon, parse_epsilon


@validate_arguments
def check(
    network: Model,
    data: DataSource,
    *,
    epsilon: Epsilon = None,
    alpha: float = 0.05,
    ess: float | None = None,
    reading: ReadOptions | None = None,
) -> CheckResult:
    """Test each variable against each non-descendant given its parents, and test each edge.

    A violation exceeds ε, and is also significant at `alpha` over all the tests (Bonferroni).
    User-specified CPTs are tested against the counts at the same level.

    Args:
        network: A network, or a bare graph.
        data: A path, a DataFrame, or what `read` returned.
        epsilon: The threshold in nats, or `auto`. By default, the network's own.
        alpha: The family-wise error rate of the tests.
        ess: Compute the marginal likelihood under this BDeu prior instead of the network's.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
    """
    if isinstance(network, Network):
        network = drop_barren_decisions(network)
    metadata = get_fit_metadata(network)
    epsilon = metadata.settings.epsilon if metadata and epsilon is None else parse_epsilon(epsilon)
    prior = network.prior if isinstance(network, Network) and ess is None else Prior(1.0, ess)
    if prior.is_learned:  # A prior that is fitted to the rows cannot also score them.
        prior = Prior(1.0)
    return check_model(network, read_imputed_samples(network, data, reading), prior, epsilon, alpha)
