"""The optimal policy of an influence diagram, by backward induction.

Under the no-forgetting assumption, decisions can be optimized from last to first. Each depends only
on the observations that are not d-separated from its descendant utilities (Shachter 1998). The
utilities are scaled to the probability of one binary node (Cooper 1988), so that each step is one
inference query.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log10, prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.graph.dag import (
    build_child_map,
    find_ancestors,
    find_reachable,
    sort_topologically,
)
from bnlearn_cli.graph.separation import iter_open_paths
from bnlearn_cli.inference.interventions import OrientedDag, find_possible_ancestors
from bnlearn_cli.inference.query import InferenceQuery, Policy
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.uncertainty.graph_averaging import average_over_graphs

Policies = Mapping[str, Policy]
_TABLE_SETUP_COST = 20_000  # of adding one CPT to a query, in cells of inference
_SIGNIFICANT_DIGITS = 13  # relative to the utility range; the rest is rounding error


@dataclass(frozen=True)
class UtilityChain:
    """The total utility is `min_utility` + `utility_range` × P(last node = `won`)."""

    nodes: Sequence[Node]
    min_utility: float
    utility_range: float

    @classmethod
    def from_network(cls, network: Network) -> UtilityChain:
        """Build a chain in which each node adds one utility to the previous node's total."""
        topological_index = {
            name: index for index, name in enumerate(sort_topologically(network.dag))
        }
        utilities = sorted(
            network.diagram.utilities.values(),
            key=lambda utility: max(
                (topological_index[name] for name in utility.parents), default=0
            ),
        )
        nodes: list[Node] = []
        min_utility = utility_range = 0.0
        for utility in utilities:
            previous = [nodes[-1].name] if nodes else []
            gains = utility.values - utility.values.min()
            if nodes:
                gains = np.concatenate([gains, gains + utility_range])
            min_utility += float(utility.values.min())
            utility_range = float(gains.max())
            probabilities = gains / (utility_range or 1)
            variable = Variable(f"\0payoff {len(nodes)}", ("lost", "won"))
            table = FixedTable(np.column_stack([1 - probabilities, probabilities]))
            nodes.append(Node(variable, (*previous, *utility.parents), table))
        return cls(nodes, min_utility, utility_range)

    def compute_utility(self, joint: np.ndarray) -> np.ndarray:
        """Convert probabilities by [..., (lost, won)] to utilities; NaN where both are 0."""
        with np.errstate(invalid="ignore"):
            return self.round_utility(
                self.min_utility + self.utility_range * joint[..., 1] / joint.sum(axis=-1)
            )

    def round_utility(self, utility: np.ndarray) -> np.ndarray:
        return utility.round(_SIGNIFICANT_DIGITS - ceil(log10(self.utility_range or 1))) + 0.0


@dataclass(frozen=True)
class DecisionProblem:
    """An influence diagram, with the evidence and choices that precede its open decisions.

    Attributes:
        network: The diagram's network.
        observed: The states that are observed before any decision.
        fixed_decisions: The choices of the decisions that are already made.
        orientations: The candidate DAGs, whose weights sum to 1.
    """

    network: Network
    observed: Mapping[str, int]
    fixed_decisions: Mapping[str, int]
    orientations: Sequence[OrientedDag]

    @cached_property
    def utility_chain(self) -> UtilityChain:
        return UtilityChain.from_network(self.network)

    @cached_property
    def decision_order(self) -> list[str]:
        """The open decisions, from first to last."""
        order = self.network.diagram.sort_decisions(self.orientations[0].dag)
        return [name for name in order if name not in self.fixed_decisions]

    def find_requisite_parents(
        self, extra_observations: Mapping[str, str] | None = None
    ) -> dict[str, tuple[str, ...]]:
        """Return each decision's requisite observations.

        `extra_observations` maps a decision to one additional informational parent.
        """
        diagram = self.network.diagram
        information_sets: dict[str, list[str]] = {}
        history: list[str] = []
        for name in self.decision_order:
            history += diagram.decisions[name].informational_parents
            history += (
                [extra_observations[name]]
                if extra_observations and name in extra_observations
                else []
            )
            information_sets[name] = list(dict.fromkeys(history))
            history.append(name)
        fixed = {*self.observed, *self.fixed_decisions}
        parents: dict[str, Sequence[str]] = dict.fromkeys(diagram.decisions, ())
        parents |= {name: utility.parents for name, utility in diagram.utilities.items()}
        requisite = {}
        for name in reversed(self.decision_order):
            reached = set()
            for orientation in self.orientations:
                dag = {**self.network.dag, **orientation.dag, **parents}
                descendant_utilities = (
                    find_reachable([name], build_child_map(dag).__getitem__)
                    & diagram.utilities.keys()
                )
                paths = iter_open_paths(
                    dag, descendant_utilities, {name, *information_sets[name], *fixed}
                )
                reached |= {path[-1] for path in paths}
            requisite_parents = tuple(
                parent
                for parent in information_sets[name]
                if parent in reached and parent not in fixed
            )
            requisite[name] = parents[name] = requisite_parents
            self._check_policy_size(name, requisite_parents)
        return requisite

    def optimize_policies(
        self, requisite: Mapping[str, tuple[str, ...]]
    ) -> tuple[Policies, float, float]:
        """Return the optimal policies, their expected utility and the operation count."""
        policies = {name: self._build_uniform_policy(name) for name in self.decision_order}
        total_cost = 0.0
        for name in reversed(self.decision_order):
            query = self.build_query(policies, name, requisite[name])
            answers, operation_count = query.solve_exactly()
            total_cost += operation_count + _TABLE_SETUP_COST * len(query.relevant_variables) * len(
                self.orientations
            )
            choice_count = len(self.network.nodes[name].states)
            joint = average_over_graphs(self.orientations, answers).reshape(-1, choice_count, 2)
            utilities = np.nan_to_num(self.utility_chain.compute_utility(joint))
            policy_table = np.eye(choice_count)[utilities.argmax(axis=1)]
            policies[name] = Policy(requisite[name], policy_table)
        expected_utility = self.utility_chain.compute_utility(
            np.einsum("sc,scw->w", policy_table, joint)
        )
        return policies, float(expected_utility), total_cost

    def build_query(self, policies: Policies, name: str, given: Sequence[str]) -> InferenceQuery:
        """Build the joint query of `given`, decision `name` and the payoff, with a uniform policy
        for that decision."""
        policies = {**policies, name: self._build_uniform_policy(name)}
        targets = [*given, name, self.utility_chain.nodes[-1].name]
        informational_parents = [parent for policy in policies.values() for parent in policy.given]
        relevant = [
            *targets,
            *informational_parents,
            *policies,
            *self.observed,
            *self.fixed_decisions,
        ]
        network = self._augmented_network
        if self.orientations[0].arcs:
            names = find_possible_ancestors(network, relevant)
        else:
            names = find_ancestors(network.dag, relevant)
        parent_assignments = [
            {
                decision: sorted(orientation.dag[decision])
                for decision in (*policies, *self.fixed_decisions)
            }
            for orientation in self.orientations
        ]
        return InferenceQuery(
            network,
            sorted(names),
            targets,
            self.observed,
            self.fixed_decisions,
            parent_assignments,
            policies,
        )

    @cached_property
    def _augmented_network(self) -> Network:
        chain = {node.name: node for node in self.utility_chain.nodes}
        return replace(self.network, nodes={**self.network.nodes, **chain})

    def _build_uniform_policy(self, name: str) -> Policy:
        choice_count = len(self.network.nodes[name].states)
        return Policy((), np.full((1, choice_count), 1 / choice_count))

    def _check_policy_size(self, name: str, requisite_parents: Sequence[str]) -> None:
        if (size := prod(self.network.shape([*requisite_parents, name]))) > limits.MAX_QUERY_CELLS:
            raise BnlearnError(
                f"the diagram is too large: the best choice of {name} depends on "
                f"{format_list(requisite_parents)}, so its policy has {size:,} cells, above the "
                f"limit of {limits.MAX_QUERY_CELLS:,}; give it fewer informational parents"
            )
