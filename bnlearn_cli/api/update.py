from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.fitting.update import update_network
from bnlearn_cli.loading.samples import read_samples
from bnlearn_cli.network.decision_nodes import drop_barren_decisions, restore_decisions
from bnlearn_cli.network.network import Model, Network, require_network
from bnlearn_cli.parameters.expert_priors import (
    DEFAULT_EQUIVALENT_SAMPLE_SIZE,
)
from bnlearn_cli.readers.sources import DataSource


@validate_arguments
def update(
    network: Model,
    data: DataSource,
    *,
    prior_rows: float = DEFAULT_EQUIVALENT_SAMPLE_SIZE,
    reading: ReadOptions | None = None,
) -> Network:
    """Add the data's counts to the network's. The graph, the bins and the prior are unchanged.

    Args:
        network: The network to update. It is not modified, and a new one is returned.
        data: A path, a DataFrame, or what `read` returned. New states extend the CPTs.
        prior_rows: The equivalent sample size of each row of a CPT that has neither counts nor a
            stated one. Such a CPT becomes the prior.
        reading: Options for reading the data. Left at their defaults, the network's own are used.
    """
    source = require_network(network)
    network = drop_barren_decisions(source)
    if prior_rows != DEFAULT_EQUIVALENT_SAMPLE_SIZE and all(
        node.counts is not None for node in network.nodes.values()
    ):
        raise UsageError(
            "`prior_rows` applies to CPTs with no counts or equivalent sample size, "
            "and this model has none"
        )
    dataset = read_samples(network, data, reading, infer_design=network.origin is None)
    if dataset.design.is_survey or (network.origin and network.origin.reading.sampling_weight):
        raise BnlearnError(
            "survey weights hold only within one sample, so they cannot be updated; "
            "fit all the rows again, with `structure` to keep the graph"
        )
    return restore_decisions(source, update_network(network, dataset, prior_rows))
