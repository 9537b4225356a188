"""Optimal decision rules of an influence diagram, their uncertainty and value of information."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.decision.policies import DecisionProblem, Policies
from bnlearn_cli.decision.result import DecisionRule
from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.graph.dag import build_child_map, find_ancestors, find_cycle, find_reachable
from bnlearn_cli.graph.separation import iter_open_paths
from bnlearn_cli.inference.interventions import (
    OrientedDag,
    enumerate_orientations,
    find_relevant_undirected_edges,
)
from bnlearn_cli.inference.query import TooLargeError
from bnlearn_cli.network.network import Network
from bnlearn_cli.uncertainty.graph_averaging import average_over_graphs, span_intervals
from bnlearn_cli.uncertainty.intervals import Interval, compute_credible_intervals, extend_intervals

_TOLERANCE = 1e-11  # relative to the utility range


def build_decision_problem(
    network: Network, observed: Mapping[str, int], fixed_decisions: Mapping[str, int]
) -> DecisionProblem:
    """Build the problem over the orientations that are consistent with the information order."""
    diagram = network.diagram
    informational_parents = [
        name for decision in diagram.decisions.values() for name in decision.informational_parents
    ]
    edges = find_relevant_undirected_edges(
        network, [*diagram.utility_parents, *informational_parents, *observed], diagram.decisions
    )
    orientations = enumerate_orientations(network, edges if network.origin else [])
    violations = [
        _check_information_order(network, orientation, observed, fixed_decisions)
        for orientation in orientations
    ]
    if all(violations):
        raise UsageError(violations[0])
    orientations = [
        orientation
        for orientation, violation in zip(orientations, violations, strict=True)
        if not violation
    ]
    total_weight = sum(orientation.weight for orientation in orientations)
    orientations = [
        replace(orientation, weight=orientation.weight / total_weight)
        for orientation in orientations
    ]
    return DecisionProblem(network, observed, fixed_decisions, orientations)


def _check_information_order(
    network: Network,
    orientation: OrientedDag,
    observed: Mapping[str, int],
    fixed_decisions: Mapping[str, int],
) -> str | None:
    """Return an error message if information or evidence precedes a decision that causes it."""
    diagram_dag = network.diagram.add_information_edges({**network.dag, **orientation.dag})
    if cycle := find_cycle(diagram_dag):
        return (
            f"a decision cannot know what follows from it, as in {' → '.join(cycle)}; if an edge "
            "there is reversed, fit again with `tiers`"
        )
    evidence_ancestors = find_ancestors(
        {**diagram_dag, **dict.fromkeys(fixed_decisions, ())}, observed
    )
    for name in network.diagram.decisions:
        if name in evidence_ancestors and name not in fixed_decisions:
            return f"the evidence depends on the decision {name}, so give its choice too"
    return None


def find_optimal_policies(problem: DecisionProblem) -> tuple[Policies, float]:
    try:
        policies, expected_utility, _ = problem.optimize_policies(problem.find_requisite_parents())
    except TooLargeError:
        raise BnlearnError(
            "the diagram is too large for exact inference; give its variables fewer parents, or "
            "its decisions fewer informational parents"
        ) from None
    return policies, expected_utility


def compute_decision_rules(
    problem: DecisionProblem,
    policies: Policies,
    name: str,
    level: float,
    rng: np.random.Generator | None,
) -> tuple[list[DecisionRule], Interval | None]:
    """Return the rule of decision `name` in each possible parent configuration, and the interval
    for the expected utility of all `policies`. Intervals require `rng` and CPTs with counts."""
    network = problem.network
    policy = policies[name]
    states = network.nodes[name].states
    query = problem.build_query(policies, name, policy.given)
    answers, operation_count = query.solve_exactly()
    joint = average_over_graphs(problem.orientations, answers).reshape(-1, len(states), 2)
    configuration_probabilities = joint.sum(axis=(1, 2))
    support = np.flatnonzero(configuration_probabilities > 0)
    utilities = problem.utility_chain.compute_utility(joint[support])
    best_choices = policy.table[support].argmax(axis=1)
    configurations = list(network.combinations(policy.given))
    rules = [
        DecisionRule(
            dict(zip(policy.given, configurations[configuration], strict=True)),
            float(configuration_probabilities[configuration]),
            states[choice],
            dict(zip(states, row, strict=True)),
        )
        for configuration, choice, row in zip(
            support, best_choices, utilities.tolist(), strict=True
        )
    ]
    draws = None
    if rng and query.network.has_intervals(query.relevant_variables):
        draws = query.sample_exact_answers(operation_count, rng)
    if draws is None:
        return rules, None
    # by [graph, parent configuration, choice, draw, (lost, won)]
    draws = np.moveaxis(draws.reshape(len(problem.orientations), *joint.shape, -1), -1, -2)[
        :, support
    ]
    utility_draws = problem.utility_chain.compute_utility(draws)
    is_best = (
        utility_draws
        >= utility_draws.max(axis=2, keepdims=True)
        - _TOLERANCE * problem.utility_chain.utility_range
    )
    # Tied choices split the probability equally.
    win_probabilities = (is_best / is_best.sum(axis=2, keepdims=True).clip(1)).mean(axis=-1)
    optimality_probabilities = average_over_graphs(
        problem.orientations, win_probabilities[:, np.arange(len(best_choices)), best_choices]
    )
    bounds = _compute_utility_intervals(problem, utility_draws, utilities, level).tolist()
    rules = [
        replace(
            rule,
            intervals=dict(zip(states, map(tuple, choice_bounds), strict=True)),
            probability_best=round(probability_best, 3),
        )
        for rule, choice_bounds, probability_best in zip(
            rules, bounds, optimality_probabilities.tolist(), strict=True
        )
    ]
    policy_utility_draws = problem.utility_chain.compute_utility(
        draws[:, np.arange(len(best_choices)), best_choices].sum(axis=1)
    )
    expected_utility = (
        configuration_probabilities[support] @ utilities[np.arange(len(best_choices)), best_choices]
    )
    low, high = _compute_utility_intervals(
        problem, policy_utility_draws, expected_utility, level
    ).tolist()
    return rules, (low, high)


def _compute_utility_intervals(
    problem: DecisionProblem, draws: np.ndarray, estimate: np.ndarray, level: float
) -> np.ndarray:
    """Return intervals that span those of all graphs, from utilities by [graph, ..., draw]."""
    min_utility = problem.utility_chain.min_utility
    utility_range = problem.utility_chain.utility_range or 1
    bounds = min_utility + utility_range * compute_credible_intervals(
        (draws - min_utility) / utility_range, level
    )
    return extend_intervals(span_intervals(problem.utility_chain.round_utility(bounds)), estimate)


def iter_values_of_information(
    problem: DecisionProblem, expected_utility: float
) -> Iterator[tuple[str, str, float | None]]:
    """Yield (variable, earliest decision that could observe it, value of information).

    Variables nearest the utilities come first. The value is None if it is too costly to compute.
    """
    baseline_parents = problem.find_requisite_parents()
    operation_budget = float(limits.MAX_INFERENCE_OPERATIONS)
    network = problem.network
    utility_parents = network.diagram.utility_parents
    distance = {
        path[-1]: len(path)
        for path in reversed([*iter_open_paths(network.dag, utility_parents, ())])
    }
    earliest_decisions = _find_earliest_decisions(problem)
    for name in sorted(earliest_decisions, key=lambda name: distance.get(name, np.inf)):
        decision = earliest_decisions[name]
        try:
            if operation_budget < 0:
                raise TooLargeError
            requisite = problem.find_requisite_parents({decision: name})
            if requisite == baseline_parents:
                yield name, decision, 0.0
                continue
            _, informed_utility, operation_count = problem.optimize_policies(requisite)
        except TooLargeError, BnlearnError:
            yield name, decision, None
            continue
        operation_budget -= operation_count
        gain = informed_utility - expected_utility
        yield (
            name,
            decision,
            gain if gain > _TOLERANCE * problem.utility_chain.utility_range else 0.0,
        )


def _find_earliest_decisions(problem: DecisionProblem) -> dict[str, str]:
    """Map each variable to the earliest decision that could observe it but does not."""
    diagram = problem.network.diagram
    child_maps = [
        build_child_map(diagram.add_information_edges(orientation.dag))
        for orientation in problem.orientations
    ]
    unobserved: Sequence[str] = [
        name
        for name in problem.network.structure.nodes
        if name not in diagram.decisions and name not in problem.observed
    ]
    earliest_decisions: dict[str, str] = {}
    for decision_index, decision in enumerate(problem.decision_order):
        remaining_decisions = problem.decision_order[decision_index:]
        descendants = {
            name
            for child_map in child_maps
            for name in find_reachable(remaining_decisions, child_map.__getitem__)
        }
        unobserved = [
            name
            for name in unobserved
            if name not in diagram.decisions[decision].informational_parents
        ]
        earliest_decisions |= {name: decision for name in unobserved if name not in descendants}
        unobserved = [name for name in unobserved if name in descendants]
    return earliest_decisions
