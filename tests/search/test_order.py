"""Order-based search: against exhaustive search, and on networks that are hard for it."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli._runtime.progress import ignore_progress
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.effort import SearchEffort
from bnlearn_cli.search.order.refine import search_orders
from bnlearn_cli.search.pruning import pack_dag_families
from bnlearn_cli.search.three_phase.draft import compute_pairwise_gains
from bnlearn_cli.search.three_phase.phases import run_three_phase
from tests.support import (
    build_binary_node,
    build_cpt_independence_test,
    generate_random_network,
    read_dataset,
)


def compute_optimal_score(node_count, score):
    """Return the maximum total local score over all DAGs, by dynamic programming over subsets."""

    @cache
    def maximize_family_score(y, candidates):
        subset_scores = (
            maximize_family_score(y, rest)
            for rest in combinations(candidates, max(len(candidates) - 1, 0))
        )
        return max(score(y, candidates), *subset_scores) if candidates else 0.0

    @cache
    def maximize_subset_score(nodes):
        sink_splits = ((y, tuple(x for x in nodes if x != y)) for y in nodes)
        return max(
            (
                maximize_subset_score(rest) + maximize_family_score(y, rest)
                for y, rest in sink_splits
            ),
            default=0.0,
        )

    return maximize_subset_score(tuple(range(node_count)))


def run_order_search(data, test, factor=1):
    effort = SearchEffort(factor, WorkerPool(1), np.random.default_rng(0), ignore_progress)
    constraints = ArcConstraints.from_knowledge(bn.Knowledge(), data.names)
    initial = run_three_phase(test, compute_pairwise_gains(test), constraints, ignore_progress)
    return search_orders(
        test.score, None, [initial.dag], initial.pairwise_gains, constraints, effort
    ).dag


@pytest.mark.parametrize("seed", range(3))
def test_more_effort_never_gives_a_lower_score(seed):
    frame = bn.sample(generate_random_network(np.random.default_rng(seed), 50, 0.1, 0.3), 2000)
    data = read_dataset(frame, bn.ReadOptions()).sort_columns()
    test = build_cpt_independence_test(data)
    scores = [
        test.score(pack_dag_families(run_order_search(data, test, factor))).sum()
        for factor in (0.1, 1, 3)
    ]
    assert np.diff(scores).min() > -1e-6


STOPS_BEFORE_OPTIMUM = pytest.mark.xfail(
    reason="`refine` stops after 3 rounds that gain less than 1 nat in total, at a DAG that is "
    "Markov equivalent to the optimum and scores 0.24 nat less",
    raises=AssertionError,
    strict=True,
)


@pytest.mark.parametrize(
    "seed", [*range(4), pytest.param(4, marks=STOPS_BEFORE_OPTIMUM), *range(5, 12)]
)
def test_refinement_finds_the_optimum_of_small_graphs(seed):
    frame = bn.sample(generate_random_network(np.random.default_rng(seed), 7, 0.45, 0.7), 2000)
    data = read_dataset(frame, bn.ReadOptions()).sort_columns()
    test = build_cpt_independence_test(data)

    def score_family(y, parents):
        return test.score(pack_families([(y, *parents)]))[0]

    actual = sum(score_family(y, parents) for y, parents in run_order_search(data, test).items())
    assert actual == pytest.approx(compute_optimal_score(7, score_family), abs=1e-6)


def test_shd_on_dense_networks_is_bounded():
    truths = [
        generate_random_network(np.random.default_rng(seed), 60, 0.07, 0.3) for seed in range(4)
    ]
    assert sum(bn.compare(bn.fit(bn.sample(truth, 10_000)), truth).shd for truth in truths) <= 40


def generate_noisy_or(rng, disease_count=15, symptom_count=45):
    nodes = [
        build_binary_node(f"d{index}", [], rng.uniform(0.1, 0.3)) for index in range(disease_count)
    ]
    for index in range(symptom_count):
        causes = rng.choice(disease_count, rng.integers(2, 6), replace=False)
        inhibition_probabilities = rng.uniform(0.2, 0.7, len(causes))
        probabilities = [
            1 - 0.98 * np.prod(inhibition_probabilities**is_present)
            for is_present in product([0, 1], repeat=len(causes))
        ]
        nodes.append(
            build_binary_node(f"s{index}", [f"d{cause}" for cause in causes], *probabilities)
        )
    return nodes


def generate_pedigree(rng, founder_count=12, person_count=80):
    """Generate genotype nodes, each with Mendelian inheritance from two earlier individuals."""
    genotypes = ("aa", "ab", "bb")
    allele_probabilities = product(np.array([[1, 0], [0.5, 0.5], [0, 1]]), repeat=2)
    mendelian_cpt = FixedTable(
        np.array([np.convolve(*alleles) for alleles in allele_probabilities])
    )
    founder_cpt = FixedTable(np.array([[0.25, 0.5, 0.25]]))
    names = [f"p{index}" for index in rng.permutation(person_count)]
    return [
        Node(Variable(name, genotypes), (), founder_cpt)
        if index < founder_count
        else Node(
            Variable(name, genotypes),
            tuple(rng.choice(names[:index][-25:], 2, False).tolist()),
            mendelian_cpt,
        )
        for index, name in enumerate(names)
    ]


def generate_time_slices(rng, slice_count=6, width=4, labels="0123456789"):
    """Generate time slices of many-state nodes that depend on their own and a neighbor's lag."""
    states, levels, nodes = tuple(labels), np.arange(len(labels)), []
    names = np.array([f"t{index}" for index in rng.permutation(slice_count * width)]).reshape(
        slice_count, width
    )
    for (slice_index, position), name in np.ndenumerate(names):
        means = (
            np.add.outer(0.75 * levels, 0.25 * levels).reshape(-1, 1)
            if slice_index
            else [[levels.mean()]]
        )
        weights = np.exp(-((levels - means) ** 2) / (3 if slice_index else 20))
        parents = (
            (str(names[slice_index - 1, position]), str(names[slice_index - 1, position - 1]))
            if slice_index
            else ()
        )
        table = FixedTable(weights / weights.sum(axis=1, keepdims=True))
        nodes.append(Node(Variable(str(name), states), parents, table))
    return nodes


@pytest.mark.parametrize(
    "generate_nodes", [generate_noisy_or, generate_pedigree, generate_time_slices]
)
def test_structured_network_families_are_recovered(generate_nodes):
    truth = Network.of(generate_nodes(np.random.default_rng(0)))
    network = bn.fit(bn.sample(truth, 10_000).astype(int, errors="ignore"))
    assert bn.compare(network, truth).shd <= len(truth.edges) / 10


def test_parents_that_only_shift_many_unordered_states_are_found():
    truth = Network.of(
        generate_time_slices(np.random.default_rng(0), slice_count=4, labels="abcdefghij")
    )
    comparison = bn.compare(bn.fit(bn.sample(truth, 10_000)), truth)
    assert len(comparison.missing) <= len(truth.edges) / 3  # Flat priors find one parent of two.


def test_undirected_edge_cmi_is_independent_of_stored_orientation():
    rows = bn.sample(generate_random_network(np.random.default_rng(3), 3, 1.0, 0.7), 5000)
    cmi_values = []
    for order in permutations(rows):
        triangle = bn.Structure.from_dag({y: order[:index] for index, y in enumerate(order)})
        fitted = bn.fit(rows, structure=triangle)
        for network in (fitted, bn.update(fitted, rows)):
            assert not any(edge.directed for edge in network.edges)
            cmi_values.append(
                [edge.cmi for edge in sorted(network.edges, key=lambda edge: sorted(edge.pair))]
            )
    assert np.ptp(cmi_values, axis=0).max() < 1e-9


def test_marginally_independent_parent_is_found():
    """Make B marginally independent of Y, with too many columns for exhaustive triple search."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 2, (2000, 300))).add_prefix("v")
    a, b = rng.random((2, 2000)) < [[0.5], [0.25]]
    y = a ^ b ^ (rng.random(2000) < 0.1)
    network = bn.fit(data.assign(xA=a, xB=b, xY=y))
    assert sum(edge.pair <= {"xA", "xB", "xY"} for edge in network.edges) == 2
