from itertools import permutations

import numpy as np
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import find_cycle, list_arcs
from tests.support import (
    build_dependent_pair,
    generate_random_network,
    get_directed_edges,
    get_skeleton,
    simulate_chain,
)


@pytest.mark.parametrize("refine", [True, False])
def test_random_consistent_knowledge_is_obeyed(refine):
    for seed in range(24):
        rng = np.random.default_rng(seed)
        data = bn.sample(generate_random_network(rng, 8, 0.4, 0.4), 1000).assign(
            copy=lambda frame: frame.v0, k="k"
        )
        data = data.mask(rng.random(data.shape) < 0.1 * (seed % 6 == 0))
        order = rng.permutation(data.columns).tolist()
        pairs = list(permutations(order, 2))
        required = [
            (a, b) for a, b in pairs if order.index(a) < order.index(b) and rng.random() < 0.08
        ]
        forbidden = [
            arc for arc in pairs if arc not in required and rng.random() < 0.3 * (seed % 3)
        ]
        tiers = [order[:2], order[3:5], order[7:]][: seed % 4]
        knowledge = bn.Knowledge(required, forbidden, tiers)
        network = bn.fit(data, knowledge=knowledge, refine=refine)
        arcs = set(list_arcs(network.dag))
        assert not find_cycle(network.dag)
        assert arcs >= set(required)
        assert arcs.isdisjoint(forbidden)
        assert not any(
            (b, a) in arcs
            for tier_index, tier in enumerate(tiers)
            for a in tier
            for later_tier in tiers[tier_index + 1 :]
            for b in later_tier
        )
        assert all(
            edge.directed
            for edge in network.edges
            if (edge.source, edge.target) in required or (edge.target, edge.source) in forbidden
        )


def test_knowledge_orients_edges_and_orientations_propagate():
    assert get_directed_edges(bn.fit(simulate_chain("ABC"), require=[("C", "B")])) == {"CB", "BA"}
    assert get_directed_edges(bn.fit(simulate_chain("ABC"), forbid=[("B", "A")])) == {"AB", "BC"}


@pytest.mark.parametrize("refine", [True, False])
def test_forbidding_a_pair_creates_no_collider(refine):
    network = bn.fit(simulate_chain("ABC"), forbid=[("A", "C"), ("C", "A")], refine=refine)
    assert (get_skeleton(network), get_directed_edges(network)) == ({"AB", "BC"}, set())


def test_an_unsupported_required_edge_gets_a_note():
    network = bn.fit(build_dependent_pair().assign(C=["n", "y"] * 50), require=[("A", "C")])
    assert "do not support" in network.notes[0]
    assert "A → C" in network.notes[0]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('required = [["A", "B"]]\nforbidden = [["A", "B"]]', "also forbidden"),
        ('required = [["B", "A"]]\ntiers = [["A"], ["B"]]', "earlier tier"),
        ('required = [["A", "B"], ["B", "A"]]', "cycle"),
        ('required = [["A", "A"]]', "cycle"),
        ('tiers = [["A"], ["A", "B"]]', "two tiers"),
        ('forbidden = [["A", "b"]]', "did you mean 'B'"),
        ('require = [["A", "B"]]', "unknown key 'require'"),
        ('required = ["A", "B"]', "required"),
        ("required = [[A, B]]", "line 1"),
    ],
)
def test_invalid_knowledge_is_rejected(tmp_path, toml, message):
    (tmp_path / "k.toml").write_text(toml)
    with pytest.raises(bn.BnlearnError, match=message):
        bn.fit(build_dependent_pair(), knowledge=tmp_path / "k.toml")


def test_given_structure_is_fitted_unchanged():
    network = bn.fit(simulate_chain("ABCD"), structure=[("A", "C"), ("B", "C")])
    assert network.dag == {"A": (), "B": (), "C": ("A", "B"), "D": ()}
    assert "without edges: D" in network.notes[0]
    assert (
        get_directed_edges(bn.fit(simulate_chain("ABC"), structure=bn.fit(simulate_chain("ABC"))))
        == set()
    )
    with pytest.raises(bn.BnlearnError, match="cycle"):
        bn.fit(build_dependent_pair(), structure=[("A", "B"), ("B", "A")])
