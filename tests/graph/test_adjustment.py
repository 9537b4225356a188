"""Adjustment sets, against brute force."""

import networkx as nx
import numpy as np

import bnlearn_cli as bn
from bnlearn_cli.graph.adjustment import AdjustmentCriterion
from bnlearn_cli.graph.dag import from_arcs
from bnlearn_cli.graph.pag import Pag
from tests.support import build_digraph, generate_random_dag, list_subsets


def list_valid_sets(dag, x, y, latent):
    """List the valid adjustment sets by testing the adjustment criterion on every subset."""
    graph = build_digraph(dag)
    paths = list(nx.all_simple_paths(graph, x, y))
    causal = {node for path in paths for node in path[1:]}
    forbidden = causal.union(*(nx.descendants(graph, node) for node in causal))
    graph.remove_edges_from(path[:2] for path in paths)
    candidates = dag.keys() - forbidden - latent - {x, y}
    return [
        subset for subset in list_subsets(candidates) if nx.is_d_separator(graph, x, y, set(subset))
    ]


def generate_case(seed, latent_fraction):
    rng = np.random.default_rng(seed)
    dag = generate_random_dag(rng, rng.integers(4, 10), rng.uniform(0.2, 0.6))
    x, y = sorted(rng.choice(list(dag), 2, replace=False).tolist(), key=list(dag).index)
    return (
        dag,
        x,
        y,
        {node for node in dag if node not in (x, y) and rng.random() < latent_fraction},
    )


def test_adjustment_sets_match_brute_force():
    multiple_set_count = 0
    for seed in range(600):
        dag, x, y, latent = generate_case(seed, 0.2 * (seed % 2))
        x, y = (y, x) if seed % 7 == 0 else (x, y)
        valid, criterion = (
            list_valid_sets(dag, x, y, latent),
            AdjustmentCriterion(dag, x, y, latent),
        )
        minimal = [
            subset
            for subset in valid
            if not any(set(candidate) < set(subset) for candidate in valid)
        ]
        assert sorted(criterion.iter_minimal_sets()) == sorted(minimal), seed
        assert criterion.efficient_set in (valid or [None]), seed
        for names in list_subsets(dag.keys() - latent - {x, y})[:40]:
            assert (criterion.explain_invalidity(names) is None) == (names in valid), seed
        for name in criterion.find_colliders(minimal[0]) - latent if minimal else ():
            assert sorted([*minimal[0], name]) not in valid, seed
        multiple_set_count += len(minimal) > 1
    assert multiple_set_count > 25


def test_efficient_set_minimizes_variance_in_linear_models():
    for seed in range(150):
        (dag, x, y, _), rng = generate_case(seed, 0), np.random.default_rng(seed)
        names, criterion = list(dag), AdjustmentCriterion(dag, x, y)
        weights = np.array([[(a in dag[b]) * rng.uniform(0.3, 1) for a in names] for b in names])
        mixing = np.linalg.inv(np.eye(len(names)) - weights)
        covariance = mixing @ mixing.T

        def compute_residual_variance(target, given, names=names, covariance=covariance):
            indices = [names.index(name) for name in (target, *given)]
            return 1 / np.linalg.inv(covariance[np.ix_(indices, indices)])[0, 0]

        variances = {
            tuple(z): compute_residual_variance(y, [x, *z]) / compute_residual_variance(x, z)
            for z in list_valid_sets(dag, x, y, set())
        }
        if criterion.has_causal_path:
            assert variances[tuple(criterion.efficient_set)] <= min(variances.values()) + 1e-9, seed


def test_pag_adjustment_sets_are_valid_in_true_dag():
    identified_count = 0
    for seed in range(500):
        dag, x, y, latent = generate_case(seed, 0.2)
        empty_dag = {node: [] for node in dag}
        criterion = AdjustmentCriterion.from_pag(Pag.from_dag(dag, latent), empty_dag, x, y, ())
        if criterion and criterion.efficient_set is not None:
            valid = list_valid_sets(dag, x, y, latent)
            assert all(
                subset in valid
                for subset in (criterion.efficient_set, *criterion.iter_minimal_sets())
            ), seed
            identified_count += criterion.has_causal_path
    assert identified_count > 10


def test_effect_lists_mediators_colliders_and_descendants():
    arcs = ["ax", "ac", "bc", "by", "xm", "my", "yd", "xk", "yk"]
    result = bn.effect(bn.Structure.from_causal_dag(from_arcs(map(tuple, arcs))), "x", "y")
    assert (result.adjustment_sets, result.efficient_set) == ([[]], ["b"])
    assert (result.mediators, result.colliders, result.consequences) == (["m"], ["c", "k"], ["d"])
