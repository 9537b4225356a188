"""Random influence diagrams and their brute-force solutions."""

from dataclasses import replace
from itertools import product

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.diagram import Decision, InfluenceDiagram, Utility
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable


def generate_random_diagram(rng, node_count, decision_count, utility_count, parent_window=None):
    """Generate a diagram with up to two parents per node and about 20% zero CPT entries.

    With `parent_window`, the nodes form one chain, further parents come from that many preceding
    nodes, and no CPT entry is zero.
    """
    decision_indices = sorted(rng.choice(node_count, decision_count, replace=False))
    nodes = {}
    decisions = {}

    def sample_names(names, max_count):
        count = min(rng.integers(max_count + 1), len(names))
        return tuple(map(str, rng.choice(names, count, replace=False))) if count else ()

    def count_configurations(names):
        return int(np.prod([len(nodes[name].states) for name in names]))

    for index in range(node_count):
        name = f"d{index}" if index in decision_indices else f"v{index}"
        states = tuple("abc"[: rng.integers(2, 4)])
        parents = sample_names(list(nodes)[-(parent_window or node_count) :], 2)
        if parent_window and index not in decision_indices:
            chain = [
                *[previous for previous in nodes if previous not in decisions][-1:],
                *list(nodes)[-1:],
            ]
            parents = tuple(dict.fromkeys([*chain, *parents[:1]]))
        cpt = rng.dirichlet(np.ones(len(states)), count_configurations(parents))
        if index in decision_indices:
            decisions[name] = Decision(parents)
            cpt = np.ones(cpt.shape)
        elif parent_window is None:
            cpt *= (rng.random(cpt.shape) < 0.8) | (cpt == cpt.max(axis=1, keepdims=True))
        cpt /= cpt.sum(axis=1, keepdims=True)
        nodes[name] = Node(Variable(name, states), parents, FixedTable(cpt))
    utilities = {}
    for index in range(utility_count):
        last_parent = list(nodes)[(index + 1) * node_count // utility_count - 1]
        candidates = list(nodes)[: list(nodes).index(last_parent)][-(parent_window or node_count) :]
        parents = (*sample_names(candidates, 2), last_parent)
        utilities[f"u{index}"] = Utility(
            parents, rng.normal(0, 50, count_configurations(parents)).round()
        )
    return replace(Network.of(list(nodes.values())), diagram=InfluenceDiagram(decisions, utilities))


def compute_joint_and_utility(network):
    """Return the product of the chance nodes' CPTs and the total utility, with one axis per
    node."""
    names = list(network.nodes)
    state_indices = dict(zip(names, np.indices(network.shape(names)), strict=True))

    def broadcast_factor(values, members):
        return values.reshape(network.shape(members))[
            tuple(state_indices[name] for name in members)
        ]

    joint = np.ones(network.shape(names))
    for name, node in network.nodes.items():
        if name not in network.diagram.decisions:
            joint = joint * broadcast_factor(node.cpt, node.family)
    utilities = network.diagram.utilities.values()
    return joint, sum(broadcast_factor(utility.values, utility.parents) for utility in utilities)


def solve_by_brute_force(network, extra_observations=None):
    """Compute the maximum expected utility by backward induction on the full decision tree.

    `extra_observations` maps a decision to further variables that are observed before it.
    """
    joint, utility = compute_joint_and_utility(network)
    names = list(network.nodes)
    sequence = []
    for name, decision in network.diagram.decisions.items():
        sequence += [
            *decision.informational_parents,
            *(extra_observations or {}).get(name, ()),
            name,
        ]
    weighted = joint * utility
    for name in reversed(dict.fromkeys([*sequence, *names])):
        reduce_axis = np.max if name in network.diagram.decisions else np.sum
        weighted = reduce_axis(weighted, axis=names.index(name), keepdims=True)
    return weighted.item()


def evaluate_policy(network, policy):
    joint, utility = compute_joint_and_utility(network)
    total = 0.0
    for cell in product(*map(range, joint.shape)):
        assignment = {
            name: node.states[state_index]
            for (name, node), state_index in zip(network.nodes.items(), cell, strict=True)
        }
        is_followed = joint[cell] and all(
            any(
                rule.choice == assignment[name] and rule.given.items() <= assignment.items()
                for rule in rules
            )
            for name, rules in policy.items()
        )
        total += joint[cell] * utility[cell] if is_followed else 0
    return total
