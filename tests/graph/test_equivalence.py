from itertools import combinations, product

import numpy as np

from bnlearn_cli.graph.dag import find_cycle, from_arcs, list_arcs
from bnlearn_cli.graph.equivalence import find_compelled_arcs
from tests.support import compare_dags as compare
from tests.support import generate_random_dag


def find_v_structures(dag):
    triples = ((a, b, node) for node in dag for a, b in combinations(sorted(dag[node]), 2))
    return {(a, b, node) for a, b, node in triples if a not in dag[b] and b not in dag[a]}


def test_compelled_arcs_are_shared_by_all_equivalent_dags():
    for seed in range(400):
        rng = np.random.default_rng(seed)
        dag = generate_random_dag(rng, 5, 0.6)
        arcs = list_arcs(dag)
        required_arcs = [arc for arc in arcs if rng.random() < 0.2]
        shared = set(arcs)
        for oriented_arcs in product(
            *([arc] if arc in required_arcs else [arc, arc[::-1]] for arc in arcs)
        ):
            candidate_dag = from_arcs(oriented_arcs, dag)
            if find_v_structures(candidate_dag) == find_v_structures(dag) and not find_cycle(
                candidate_dag
            ):
                shared &= set(oriented_arcs)
        assert set(find_compelled_arcs(dag, required_arcs)) == shared


def test_compelled_arcs_record_orientation_reason():
    compelled_arcs = find_compelled_arcs(from_arcs(["AC", "BC", "CD", "EF", "GH"]), [("E", "F")])
    causes = {a + b: direction.cause for (a, b), direction in compelled_arcs.items()}
    assert causes == {"AC": "collider", "BC": "collider", "CD": "propagation", "EF": "knowledge"}


def test_comparison_is_by_equivalence_class():
    chain = from_arcs(["AB", "BC"])
    assert compare(from_arcs(["CB", "BA"]), chain).shd == 0
    assert compare(from_arcs(["AB", "CB"]), chain).turned == [("A", "B"), ("C", "B")]
    comparison = compare(from_arcs(["AB", "AC"]), chain)
    assert (comparison.missing, comparison.extra, comparison.shd) == ([("B", "C")], [("A", "C")], 2)
