"""Coverage of effect intervals, and structural error of PAGs."""

from dataclasses import replace
from itertools import product

import numpy as np

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import build_child_map, find_ancestors
from bnlearn_cli.graph.pag import Pag
from tests.api.test_effect import (
    estimate_coverage,
    simulate_categorical_confounder,
    simulate_interacting_confounders,
    simulate_nonlinear_confounders,
)
from tests.benchmarks.harness import SEED, find_reference_network, format_markdown_table


def run_benchmark():
    simulators = {
        "Two numbers, curved": simulate_nonlinear_confounders,
        "40 sites": simulate_categorical_confounder,
        "An interaction": simulate_interacting_confounders,
    }
    coverage_rows = (
        [
            name,
            *(f"{estimate_coverage(simulator, is_risk, 400)[0]:.1%}" for is_risk in (False, True)),
        ]
        for name, simulator in simulators.items()
    )
    cases = product(("alarm", "insurance", "hepar2", "win95pts"), (2000, 20_000))
    header = ["Network, rows", "Error", "Plain network's", "Edges `-->`", "That name no cause"]
    tables = (
        format_markdown_table(["Confounders", "Of a mean", "Of a risk"], coverage_rows),
        format_markdown_table(header, [evaluate_pag(*case) for case in cases]),
    )
    return "\n\n".join(tables)


def evaluate_pag(name, row_count):
    truth = bn.load(find_reference_network(name))
    confounders = sorted(
        name for name, children in build_child_map(truth.dag).items() if len(children) in (2, 3)
    )
    latent = np.random.default_rng(SEED).choice(
        confounders, round(len(truth.nodes) / 10), replace=False
    )
    network = bn.fit(
        bn.sample(truth, row_count, seed=SEED).drop(columns=latent), hidden_causes=True
    )
    baseline = replace(
        network, structure=network.structure.attach_pag(Pag.from_dag(network.dag, ()).marks)
    )
    directed_edges = [edge for edge in network.structure.pag if edge.directed]
    non_ancestor_count = sum(
        edge.source not in find_ancestors(truth.dag, [edge.target]) for edge in directed_edges
    )
    errors = (bn.compare(model, truth).shd for model in (network, baseline))
    return [f"{name}, {row_count:,}", *errors, len(directed_edges), non_ancestor_count]
