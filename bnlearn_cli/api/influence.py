from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.inference.evidence import Given, enter_evidence
from bnlearn_cli.inference.influence import InfluenceResult, rank_influences
from bnlearn_cli.network.network import Model, check_variables, require_chance_network


@validate_arguments
def influence(
    network: Model, target: str, given: Given | None = None, *, state: object = None
) -> InfluenceResult:
    """Rank the other variables by their mutual information with the target. The first is the most
    informative to observe next. This measures association, not causation.

    Args:
        network: The network to query.
        target: The variable of interest.
        given: The evidence, as for `query`.
        state: The target state whose probability is reported. By default, a numeric target's mean;
            otherwise the last state or, of two, the one that is not named like `no`.
    """
    network, given = require_chance_network(network, "influence"), given or {}
    check_variables(network, target=[target], given=given)
    variable, evidence = network.nodes[target].variable, enter_evidence(network, given)
    state_index = None if state is None else variable.get_state_index(str(state), network.cleaning)
    return rank_influences(network, target, evidence, state_index)
