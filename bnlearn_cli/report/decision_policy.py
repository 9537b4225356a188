"""The optimal policy of an influence diagram, summarized for the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_cli.decision.analysis import (
    build_decision_problem,
    compute_decision_rules,
    find_optimal_policies,
)
from bnlearn_cli.decision.result import DecisionRule
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.network.network import Network, check_causal
from bnlearn_cli.network.tables import FixedTable


@dataclass(frozen=True)
class PolicySummary:
    """An optimal policy, and the network that results from following it.

    Attributes:
        network: The network whose marginals are shown. Each decision without a CPT follows the
            optimal policy, or is uniformly random if no policy could be computed.
        policy: The decision rules, by decision name.
        expected_utility: The expected utility of `policy`.
        depends_on_orientation: Whether a decision's effect depends on undetermined orientations.
    """

    network: Network
    policy: Mapping[str, Sequence[DecisionRule]] = field(default_factory=dict)
    expected_utility: float | None = None
    depends_on_orientation: bool = False

    @classmethod
    def from_network(cls, network: Network) -> PolicySummary:
        if not (network.diagram.decisions and network.diagram.utilities):
            return cls(network)
        try:
            check_causal(network)
            problem = build_decision_problem(network, {}, {})
            policies, expected_utility = find_optimal_policies(problem)
        except BnlearnError:
            return cls(network)
        rng = np.random.default_rng(0)
        policy = {
            name: compute_decision_rules(problem, policies, name, 0.95, rng)[0]
            for name in problem.decision_order
        }
        nodes = dict(network.nodes)
        for name in network.diagram.pure_decisions:
            optimal_policy = policies[name]
            nodes[name] = replace(
                nodes[name], parents=optimal_policy.given, table=FixedTable(optimal_policy.table)
            )
        return cls(
            replace(network, nodes=nodes), policy, expected_utility, len(problem.orientations) > 1
        )
