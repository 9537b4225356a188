"""Interventional data, and edits to a given graph."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import FixedTable
from tests.support import (
    build_binary_node,
    generate_random_network,
    get_directed_edges,
    simulate_chain,
)


def simulate_experiments(network, targets, row_count):
    """Sample `row_count` rows per target, randomizing it uniformly; None is observational."""
    frames = []
    for seed, name in enumerate(targets):
        nodes = dict(network.nodes)
        if name:
            uniform = np.full((1, len(nodes[name].states)), 1 / len(nodes[name].states))
            nodes[name] = replace(nodes[name], parents=(), table=FixedTable(uniform))
        frames.append(
            bn.sample(Network.of(list(nodes.values())), row_count, seed=seed).assign(Set=name)
        )
    return pd.concat(frames, ignore_index=True)


CHAIN = Network.of(
    [
        build_binary_node("C", "", 0.3),
        build_binary_node("B", "C", 0.1, 0.8),
        build_binary_node("A", "B", 0.2, 0.9),
    ]
)


def test_interventions_identify_the_dag():
    truths = [
        generate_random_network(np.random.default_rng(seed), 15, 0.15, 0.5) for seed in range(5)
    ]
    fits = [
        bn.fit(simulate_experiments(truth, truth.nodes, 1000), intervened="Set") for truth in truths
    ]
    assert sum(bn.compare(*pair, arrows=True).shd for pair in zip(fits, truths, strict=True)) <= 3


@pytest.mark.parametrize("missing_rate", [0, 0.2])
def test_intervention_orients_edges_and_is_excluded_from_target_cpt(tmp_path, missing_rate):
    rows = simulate_experiments(CHAIN, [None, "B"], 5000)
    rows[list("ABC")] = rows[list("ABC")].mask(
        np.random.default_rng(0).random((10_000, 3)) < missing_rate
    )
    bn.save(bn.fit(rows, intervened="Set"), tmp_path / "model.json")
    loaded = bn.load(tmp_path / "model.json")
    assert get_directed_edges(loaded) == {"CB", "BA"}
    assert bn.explain(loaded, "B", "A").direction.cause == "experiment"
    for network, multiplier in ((loaded, 1), (bn.update(loaded, rows), 2)):
        assert network.nodes["B"].cpt[:, 1] == pytest.approx([0.1, 0.8], abs=0.03)
        assert [network.nodes[name].counts.sum() for name in "AB"] == pytest.approx(
            [10_000 * multiplier, 5000 * multiplier]
        )
    assert bn.check(loaded, rows).minimal


def test_continuous_variables_can_be_intervened_on():
    rng = np.random.default_rng(0)
    b, is_intervened = rng.normal(size=4000), np.arange(4000) % 2 == 0
    a = np.where(is_intervened, rng.normal(0, 1.4, 4000), b + rng.normal(size=4000))
    rows = pd.DataFrame(
        {
            "A": a,
            "B": b,
            "C": a + rng.normal(size=4000),
            "Set": np.where(is_intervened, "A", "none"),
        }
    )
    assert get_directed_edges(bn.fit(rows, intervened="Set", bootstrap=2, jobs=1)) == {"BA", "AC"}


def test_randomised_rows_outweigh_confounded_ones():
    causes = [build_binary_node("H", "", 0.5), build_binary_node("X", "H", 0.05, 0.95)]
    truth = Network.of([*causes, build_binary_node("Y", "HX", 0.1, 0.3, 0.7, 0.9)])
    assert get_directed_edges(
        bn.fit(simulate_experiments(truth, [None, "X"], 1500).drop(columns="H"), intervened="Set")
    ) == {"XY"}


def test_too_few_interventional_rows_orient_nothing():
    rows = pd.concat(
        [simulate_experiments(CHAIN, [None], 3000), simulate_experiments(CHAIN, ["B"], 1)]
    )
    assert not get_directed_edges(bn.fit(rows, intervened="Set"))


def test_intervention_cell_accepts_multiple_variables_and_rejects_unknown():
    rows = simulate_experiments(CHAIN, [None, "B"], 500)
    network = bn.fit(rows.assign(Set=["A; C"] * 100 + ["A"] * 900), intervened="Set")
    assert [network.nodes[name].counts.sum() for name in "ABC"] == [0, 1000, 900]
    with pytest.raises(bn.BnlearnError, match="unknown variable 'b'; did you mean 'B'"):
        bn.fit(rows.assign(Set="b"), intervened="Set")


def test_knowledge_edits_only_specified_edges_of_given_graph():
    rows, graph = simulate_chain("ABCD"), [("A", "B"), ("B", "C"), ("C", "D")]
    network = bn.fit(rows, structure=graph, require=[("B", "A"), ("A", "D")], forbid=[("B", "C")])
    assert get_directed_edges(network) == {"BA", "AD", "CD"}
    assert len(network.edges) == 3
    assert "Edited the graph: turned A → B into B → A, added A → D, dropped B → C." in network.notes
    with pytest.raises(bn.BnlearnError, match="cycle"):
        bn.fit(rows, structure=graph, require=[("D", "A")])


@pytest.mark.parametrize("edit", [{"require": [("C", "B")]}, {"forbid": [("B", "C")]}])
def test_directing_an_undirected_edge_makes_no_new_collider(edit):
    rows = simulate_chain("ABCD")
    learned = bn.fit(rows)
    network = bn.fit(rows, structure=learned, **edit)
    assert get_directed_edges(network) == {"CB", "BA"}
    assert bn.compare(network, learned).shd == 0


def test_edges_can_be_forbidden_within_a_tier():
    knowledge = bn.Knowledge(tiers=[["A", "B"], ["C", "D"]], forbidden_within=[1])
    pairs = {edge.pair for edge in bn.fit(simulate_chain("ABCD"), knowledge=knowledge).edges}
    assert frozenset("AB") not in pairs
    assert frozenset("CD") in pairs
    with pytest.raises(bn.BnlearnError, match="from 1 to 2"):
        bn.fit(simulate_chain("ABCD"), knowledge=replace(knowledge, forbidden_within=[0]))


def test_compare_arrows_option_counts_reversed_edges(run, working_directory):
    (working_directory / "one.csv").write_text("from,to\nA,B\n")
    (working_directory / "other.csv").write_text("from,to\nB,A\n")
    assert run("compare one.csv other.csv").stdout.startswith("SHD 0")
    assert run("compare one.csv other.csv --arrows").stdout.startswith("SHD 1")
