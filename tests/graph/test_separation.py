from itertools import combinations, pairwise

import networkx as nx
import numpy as np

from bnlearn_cli.graph.biconnected import BiconnectedIndex
from bnlearn_cli.graph.dag import find_markov_blanket
from bnlearn_cli.graph.separation import (
    explain_path,
    find_connecting_set,
    find_open_path,
    find_separating_set,
)
from tests.support import build_digraph, generate_random_dag


def generate_queries(count):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        dag = generate_random_dag(rng, rng.integers(6, 11), rng.uniform(0.1, 0.5))
        x, y, given, _ = np.split(
            rng.permutation(list(dag)), rng.integers([1, 1, 0], [3, 3, 4]).cumsum()
        )
        yield dag, build_digraph(dag), set(x.tolist()), set(y.tolist()), set(given.tolist())


def test_separation_agrees_with_networkx_and_paths_are_open():
    for dag, graph, x, y, given in generate_queries(600):
        path = find_open_path(dag, x, y, given)
        assert (path is None) == nx.is_d_separator(graph, x, y, given)
        if path:
            assert path[0] in x
            assert path[-1] in y
            assert len(set(path)) == len(path)
            assert all(a in dag[b] or b in dag[a] for a, b in pairwise(path))
            for before, passage, after in zip(
                path, explain_path(dag, path, given), path[2:], strict=False
            ):
                node = passage.node
                is_collider = before in dag[node] and after in dag[node]
                assert (passage.kind == "collider") == is_collider
                assert (
                    given & (nx.descendants(graph, node) | {node})
                    if is_collider
                    else node not in given
                )


def test_separating_sets_are_valid_and_minimum():
    for dag, graph, x, y, _ in generate_queries(400):
        separating_set = find_separating_set(dag, x, y)
        assert (separating_set is None) == (nx.find_minimal_d_separator(graph, x, y) is None)
        if separating_set is not None:
            assert nx.is_d_separator(graph, x, y, set(separating_set))
        if separating_set:
            smaller_sets = combinations(dag.keys() - x - y, len(separating_set) - 1)
            assert not any(nx.is_d_separator(graph, x, y, set(subset)) for subset in smaller_sets)


def test_connecting_sets_connect_and_blankets_separate():
    for dag, graph, (x, *_), (y, *_), _ in generate_queries(200):
        given = find_connecting_set(dag, x, y)
        assert (given is None) == (not nx.has_path(graph.to_undirected(), x, y))
        assert given is None or not nx.is_d_separator(graph, x, y, set(given))
        blanket = set(find_markov_blanket(dag, x))
        assert blanket == set(nx.moral_graph(graph)[x])


def test_biconnected_index_finds_exactly_the_path_neighbors():
    for seed in range(60):
        graph = nx.gnp_random_graph(12, 0.2, seed)
        index = BiconnectedIndex({node: set(graph[node]) for node in graph})
        for node, target in nx.complete_graph(12, nx.DiGraph).edges:
            component = nx.node_connected_component(graph.subgraph(set(graph) - {node}), target)
            assert index.find_path_neighbors(node, target) == sorted(
                component & set(graph[node]) - {target}
            )
