from itertools import product

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import find_cycle, from_arcs, list_arcs
from tests.support import (
    build_frequency_frame,
    generate_random_network,
    get_directed_edges,
    simulate_chain,
)


def enumerate_equivalent_dags(network):
    orientations = (
        [(edge.source, edge.target), (edge.target, edge.source)][: 2 - edge.directed]
        for edge in network.edges
    )
    dags = (from_arcs(arcs, network.dag) for arcs in product(*orientations))
    return [
        dag
        for dag in dags
        if not find_cycle(dag) and not bn.compare(bn.Structure.from_dag(dag), network).shd
    ]


def test_alternatives_match_results_of_all_equivalent_dags():
    ambiguous_count = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        truth = generate_random_network(rng, 5, 0.5, 5.0)
        data = bn.sample(truth, 5000)
        model = bn.fit(data, structure=truth, pseudo_count=0)
        do = dict.fromkeys(["v0", "v1"][: 1 + seed % 2], "a")
        given = {"v3": ["a", "b"]} if seed % 3 else {}
        refits = (
            bn.fit(data, structure=list_arcs(dag), pseudo_count=0)
            for dag in enumerate_equivalent_dags(model)
        )
        expected = {round(bn.query(refit, "v2", given, do).probabilities[0], 9) for refit in refits}
        result = bn.query(model, "v2", given, do)
        alternatives = result.alternatives or [result]
        assert {round(alternative.probabilities[0], 9) for alternative in alternatives} == expected
        assert result.intervals[0, 0] == min(
            alternative.intervals[0, 0] for alternative in alternatives
        )
        assert result.intervals[0, 1] == max(
            alternative.intervals[0, 1] for alternative in alternatives
        )
        ambiguous_count += len(expected) > 1
    assert ambiguous_count >= 5


def test_knowledge_and_imported_files_determine_orientation(tmp_path):
    assert len(bn.query(bn.fit(simulate_chain("ABC")), "C", do={"A": "y"}).alternatives) == 2
    constrained = bn.fit(simulate_chain("ABC"), require=["AB"])
    result = bn.query(constrained, "C", do={"A": "y"})
    assert not result.alternatives
    assert not result.notes
    bn.save(constrained, tmp_path / "known.bif")
    loaded = bn.query(bn.load(tmp_path / "known.bif"), "C", do={"A": "y"})
    assert loaded.probabilities == pytest.approx(result.probabilities)
    assert "as in the file" in loaded.notes[0]


def test_structural_zero_effect_is_noted_as_assumption(deliveries):
    assert "assumption" in bn.query(deliveries, "Season", do={"Late": "no"}).notes[0]
    assert not bn.query(deliveries, "Reorder", do={"Late": "no"}).notes


def test_positivity_violation_gets_note():
    data = build_frequency_frame("ZXY", {"nnn": 40, "nny": 20, "ynn": 10, "yyy": 20, "yyn": 10})
    model = bn.fit(data, structure=["ZX", "ZY", "XY"])
    assert "For 60% of the rows" in bn.query(model, "Y", do={"X": "y"}).notes[0]
    assert not bn.query(model, "Y", do={"X": "n"}).notes


def test_an_exact_tie_leaves_an_edge_undirected(tmp_path):
    """Use a latent confounder of B and C, with data that are symmetric under chain reversal."""
    rows = list(product([0, 1], repeat=3)) * 200
    a, latent, d = np.array(rows).T
    data = pd.DataFrame({"A": a, "B": a + latent, "C": latent + d, "D": d})
    bn.save(bn.fit(data), tmp_path / "model.json")
    model = bn.load(tmp_path / "model.json")
    assert not {"BC", "CB"} & get_directed_edges(model)
    assert bn.explain(model, "B", "C").direction.cause == "nothing"
    assert len(bn.query(model, "C", do={"B": 2}).alternatives) >= 2
