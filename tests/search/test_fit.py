import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import find_cycle
from tests.support import (
    SAMPLES,
    build_dependent_pair,
    build_frequency_frame,
    generate_random_network,
    get_directed_edges,
    get_skeleton,
    simulate_chain,
)

parametrize_refine = pytest.mark.parametrize("refine", [True, False])


@parametrize_refine
def test_the_sample_network_is_recovered(refine):
    network = bn.fit(SAMPLES / "deliveries.csv", refine=refine)
    errors = bn.compare(network, bn.load(SAMPLES / "deliveries.bif"))
    assert errors.extra == []
    # Refund and Reorder are almost marginally independent, so only refinement finds their edge.
    assert errors.missing == ([] if refine else [("Refund", "Reorder")])
    assert not (refine and errors.turned)


def test_refinement_halves_shd_on_random_networks():
    errors = {True: 0, False: 0}
    for seed in range(8):
        truth = generate_random_network(np.random.default_rng(seed), 20, 0.15, 0.5)
        for refine in errors:
            errors[refine] += bn.compare(bn.fit(bn.sample(truth, 5000), refine=refine), truth).shd
    assert errors[True] <= min(errors[False] / 2, 16)


@pytest.mark.parametrize(("state_count", "missing_rate"), [(2, 0), (4, 0), (2, 0.3)])
def test_independent_columns_have_few_false_edges(state_count, missing_rate):
    edge_count = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.integers(0, state_count, (5000, 50))).add_prefix("v")
        edge_count += len(bn.fit(data.mask(rng.random(data.shape) < missing_rate)).edges)
    assert edge_count <= 5


@pytest.mark.parametrize("missing_rate", [0, 0.1])
def test_fit_is_invariant_to_row_order_column_order_and_jobs(missing_rate):
    rng = np.random.default_rng(0)
    data = bn.sample(generate_random_network(rng, 25, 0.15), 1500)
    data = data.mask(rng.random(data.shape) < missing_rate)
    original, shuffled = (
        bn.fit(data, jobs=1),
        bn.fit(data.sample(frac=1).sample(frac=1, axis=1), jobs=3),
    )
    assert original.edges == shuffled.edges
    assert all(
        (original.nodes[name].cpt == shuffled.nodes[name].cpt).all() for name in original.nodes
    )


@parametrize_refine
def test_isolated_and_constant_columns_remain_nodes(refine):
    network = bn.fit(build_dependent_pair().assign(C=["n", "y"] * 50, K="k"), refine=refine)
    assert (list(network.nodes), get_skeleton(network)) == (list("ABCK"), {"AB"})
    assert network.cpt("K").to_numpy().tolist() == [[1.0]]
    assert "Constant columns" in network.notes[0]


@parametrize_refine
def test_duplicate_columns_share_no_edge_and_get_note(refine):
    network = bn.fit(
        build_dependent_pair().assign(Z=lambda data: data.A.map({"n": "2", "y": "1"})),
        refine=refine,
    )
    assert get_skeleton(network) == {"AB", "AZ"}
    assert "duplicates" in network.notes[0]


@parametrize_refine
def test_chain_is_undirected_and_collider_is_directed(refine):
    network = bn.fit(simulate_chain("ABC"), refine=refine)
    assert (get_skeleton(network), get_directed_edges(network)) == ({"AB", "BC"}, set())
    noisy_or = build_frequency_frame(
        "ABC", {"nnn": 90, "nny": 10, "nyy": 80, "nyn": 20, "yny": 80, "ynn": 20, "yyy": 100}
    )
    assert get_directed_edges(bn.fit(noisy_or, refine=refine)) == {"AC", "BC"}


def test_a_parity_is_found_among_unrelated_columns():
    data = pd.DataFrame(
        np.random.default_rng(0).integers(0, 2, (400, 20)), columns=list("ABCDEFGHIJKLMNOPQRST")
    )
    network = bn.fit(data.assign(K=data.C ^ data.R))
    assert sorted(map(len, network.dag.values()))[-2:] == [0, 2]
    assert set("".join(get_skeleton(network))) == set("CKR")


@parametrize_refine
def test_data_without_perfect_map_give_same_dag_in_any_column_order(refine):
    rows = [f"{n:04b}" for n in range(16)]
    cycle = build_frequency_frame(
        "ABCD",
        {
            row: 3 ** sum(a == b for a, b in zip(row, row[1:] + row[0], strict=True)) * 5
            for row in rows
        },
    )
    rng = np.random.default_rng(0)
    a, latent, d = rng.integers(0, 2, (3, 4000))
    confounded = pd.DataFrame({"A": a, "B": a + latent, "C": latent + d, "D": d})
    for data in (cycle, confounded):
        network = bn.fit(data, refine=refine)
        assert not find_cycle(network.dag)
        assert network.edges == bn.fit(data[list("DBAC")], refine=refine).edges
    assert refine or "overruled" in network.notes[0]


def test_fixed_epsilon_determines_edges():
    assert [
        len(bn.fit(build_dependent_pair(), epsilon=epsilon).edges) for epsilon in (0, 0.19, 0.2)
    ] == [1, 1, 0]
    network = bn.fit(SAMPLES / "deliveries.csv", epsilon=0.03)
    assert all(edge.cmi > edge.epsilon == 0.03 for edge in network.edges)


def test_variables_with_hundreds_of_states():
    city = np.random.default_rng(0).integers(0, 300, 6000)
    network = bn.fit(
        pd.DataFrame({"A": [f"c{n}" for n in city], "B": [f"r{n % 30}" for n in city]})
    )
    assert (get_skeleton(network), network.shape("AB")) == ({"AB"}, (300, 30))


@pytest.mark.parametrize(
    "data", [{"A": ["x"]}, {"A": ["x", "y"]}, {"A": ["x", "y"], "B": ["u", None]}]
)
def test_minimal_inputs(data):
    assert list(bn.fit(pd.DataFrame(data)).nodes) == list(data)


def test_no_cpt_exceeds_cell_limit(monkeypatch):
    monkeypatch.setattr("bnlearn_cli.limits.MAX_CPT_CELLS", 12)
    for refine in (True, False):
        network = bn.fit(SAMPLES / "deliveries.csv", refine=refine)
        assert max(node.cpt.size for node in network.nodes.values()) == 12
