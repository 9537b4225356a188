"""Compare `decide` with pyAgrum on random influence diagrams."""

import time

import numpy as np
import pyagrum

import bnlearn_cli as bn
from bnlearn_cli.decision.analysis import build_decision_problem, find_optimal_policies
from tests.benchmarks.harness import SEED, format_markdown_table
from tests.diagrams import generate_random_diagram

SIZES = (20, 3, 3), (50, 4, 5), (100, 5, 8), (300, 6, 20), (1000, 6, 40)
DIAGRAMS_PER_SIZE = 5


def run_benchmark():
    rng = np.random.default_rng(SEED)
    bn.decide(generate_random_diagram(rng, 5, 1, 1))  # loads the kernels
    rows = []
    for size in SIZES:
        seconds = np.zeros(3)
        max_difference = 0.0
        for _ in range(DIAGRAMS_PER_SIZE):
            network = generate_random_diagram(rng, *size, parent_window=4)
            runs = [
                time_solver(solve, diagram)
                for solve, diagram in (
                    (compute_max_expected_utility, network),
                    (solve_with_pyagrum, convert_to_pyagrum(network)),
                    (bn.decide, network),
                )
            ]
            seconds += [elapsed / DIAGRAMS_PER_SIZE for _, elapsed in runs]
            max_difference = max(max_difference, abs(runs[0][0] - runs[1][0]))
        rows.append(
            [
                "{:,}, {}, {}".format(*size),
                f"{max_difference:.0e}",
                *(f"{1000 * mean_seconds:,.1f}" for mean_seconds in seconds),
            ]
        )
    header = [
        "Nodes, decisions, utilities",
        "Largest difference",
        "The policy, ms",
        "pyAgrum, ms",
        "All of `decide`, ms",
    ]
    return format_markdown_table(header, rows)


def time_solver(solve, diagram):
    start = time.perf_counter()
    return solve(diagram), time.perf_counter() - start


def compute_max_expected_utility(network):
    return find_optimal_policies(build_decision_problem(network, {}, {}))[1]


def solve_with_pyagrum(diagram):
    inference = pyagrum.ShaferShenoyLIMIDInference(diagram)
    inference.addNoForgettingAssumption(
        [
            name
            for name in sorted(diagram.names(), key=diagram.idFromName)
            if diagram.isDecisionNode(name)
        ]
    )
    inference.makeInference()
    return inference.MEU()["mean"]


def convert_to_pyagrum(network):
    """Convert `network`, adding the directed path through the decisions that pyAgrum requires."""
    diagram = pyagrum.InfluenceDiagram()
    decisions = list(network.diagram.decisions)
    for name, node in network.nodes.items():
        variable = pyagrum.LabelizedVariable(name, name, list(node.states))
        (diagram.addDecisionNode if name in decisions else diagram.addChanceNode)(variable)
        previous_decision = decisions[: decisions.index(name)][-1:] if name in decisions else []
        for parent in reversed(dict.fromkeys([*previous_decision, *node.parents])):
            diagram.addArc(parent, name)
        if name not in decisions:
            diagram.cpt(name).fillWith(node.cpt.ravel().tolist())
    for name, utility in network.diagram.utilities.items():
        diagram.addUtilityNode(pyagrum.LabelizedVariable(name, name, 1))
        for parent in reversed(utility.parents):
            diagram.addArc(parent, name)
        diagram.utility(name).fillWith(utility.values.tolist())
    return diagram
