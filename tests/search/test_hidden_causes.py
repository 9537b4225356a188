"""Partial ancestral graphs: against brute force, with an oracle, and on data."""

import json
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import find_ancestors, find_cycle, from_arcs
from bnlearn_cli.graph.pag import Pag
from bnlearn_cli.graph.separation import find_open_path
from bnlearn_cli.network.network import Network
from bnlearn_cli.search.gfci import find_pag
from bnlearn_cli.structure.latent_confounders import compute_misclassification_score
from tests.support import (
    Oracle,
    build_binary_node,
    build_local_models,
    generate_random_dag,
    generate_random_network,
    list_subsets,
    read_dataset,
)


def generate_dag_with_latents(seed, node_count_limit):
    rng = np.random.default_rng(seed)
    dag = generate_random_dag(rng, rng.integers(4, node_count_limit), rng.uniform(0.2, 0.5))
    return dag, {name for name in dag if rng.random() < 0.25}


def iter_d_separations(dag, observed):
    tests = (
        (a, b, z) for a, b in combinations(observed, 2) for z in list_subsets({*observed} - {a, b})
    )
    return ((a, b) if not find_open_path(dag, [a], [b], z) else None for a, b, z in tests)


def test_pag_marks_are_shared_by_all_equivalent_ancestral_graphs():
    tested_count = 0
    for seed in range(70):
        dag, latent = generate_dag_with_latents(seed, 8)
        observed = sorted(dag.keys() - latent)
        true_separations = list(iter_d_separations(dag, observed))
        pairs = [pair for pair in combinations(observed, 2) if pair not in true_separations]
        if len(pairs) > 5 or len(observed) > 5:
            continue
        marks, tested_count = {}, tested_count + 1
        for orientations in product(range(3), repeat=len(pairs)):
            candidate = {name: [] for name in observed}
            for (a, b), orientation in zip(pairs, orientations, strict=True):
                for parent, child in [[(a, b)], [(b, a)], [(a + b, a), (a + b, b)]][orientation]:
                    candidate.setdefault(parent, [])
                    candidate[child].append(parent)
            if not find_cycle(candidate) and all(
                a == b
                for a, b in zip(
                    iter_d_separations(candidate, observed), true_separations, strict=True
                )
            ):
                for a, b in (end for pair in pairs for end in permutations(pair)):
                    marks.setdefault((a, b), set()).add(
                        "-" if b in find_ancestors(candidate, [a]) else ">"
                    )
        shared = {
            end: "o" if len(endpoint_marks) > 1 else min(endpoint_marks)
            for end, endpoint_marks in marks.items()
        }
        assert Pag.from_dag(dag, latent).marks == shared, seed
    assert tested_count > 30


def test_oracle_recovers_true_pag_from_minimal_i_map():
    for seed in range(300):
        dag, latent = generate_dag_with_latents(seed, 12)
        order, oracle = [name for name in dag if name not in latent], Oracle(dag)
        i_map = {
            y: [x for x in order[:index] if find_open_path(dag, [x], [y], {*order[:index]} - {x})]
            for index, y in enumerate(order)
        }
        column_index = {name: index for index, name in enumerate(oracle.names)}
        pag = find_pag(oracle, lambda *_: False, i_map, column_index, bn.Knowledge())
        assert pag.marks == Pag.from_dag(dag, latent).marks, seed


@pytest.mark.parametrize("seed", range(8))
def test_learned_pag_corresponds_to_a_dag(seed):
    rows = bn.sample(generate_random_network(np.random.default_rng(seed), 20, 0.25, 0.4), 1500)
    graph = bn.fit(rows.iloc[:, 4:], hidden_causes=True).structure
    data = read_dataset(rows.iloc[:, 4:], bn.ReadOptions()).sort_columns()
    pag = find_pag(
        build_local_models(data).test,
        lambda *_: False,
        graph.dag,
        data.column_index,
        bn.Knowledge(),
    )
    assert Pag.from_dag(*pag.to_dag(graph.dag)).marks == pag.marks
    assert not find_cycle(
        from_arcs((edge.source, edge.target) for edge in graph.pag if edge.directed)
    )


def sample_observed(*nodes, row_count=20_000, seed=0):
    return bn.sample(Network.of(nodes), row_count, seed=seed).drop(columns="H", errors="ignore")


def test_latent_confounder_is_reported_by_every_command(run, working_directory):
    causes = [build_binary_node(name, "", 0.5) for name in "ADH"]
    effects = [
        build_binary_node(name, parents, 0.1, 0.5, 0.5, 0.9)
        for name, parents in (("B", "AH"), ("C", "DH"))
    ]
    sample_observed(*causes, *effects, build_binary_node("E", "C", 0.2, 0.8)).to_csv(
        "rows.csv", index=False
    )
    model = json.loads(run("fit rows.csv --hidden-causes").stdout)
    assert {" ".join((edge["from"], edge["type"], edge["to"])) for edge in model["pag"]} == {
        "A o-> B", "B <-> C", "D o-> C", "C --> E",
    }  # fmt: skip
    run("fit rows.csv --hidden-causes -o pag.json")
    for command in (
        "show pag.json",
        "explain pag.json --x B --y C",
        "export pag.json --format dot",
    ):
        assert "a hidden variable causes both" in run(command).stdout
    assert "Links through a hidden cause" in run("export pag.json --format html").stdout
    (working_directory / "true.csv").write_text("from,to\nA,B\nH,B\nH,C\nD,C\nC,E\n")
    assert run("compare pag.json true.csv").stdout.startswith("SHD 0")
    network = bn.load("pag.json")
    assert not bn.effect(network, "A", "B").identified
    assert not bn.effect(network, "B", "C").identified
    assert bn.effect(network, "E", "C").effects[1].difference == 0
    assert bn.effect(network, "C", "E").effects[1].difference == pytest.approx(0.6, abs=0.02)
    constrained = bn.fit("rows.csv", hidden_causes=True, require=[("A", "B")])
    assert constrained.structure.find_edge("A", "B", in_pag=True).type == "-->"


def simulate_misclassification_score(mediator, seed):
    nodes = [
        build_binary_node("A", "", 0.5),
        build_binary_node("D", "", 0.5),
        build_binary_node(mediator, "AD", 0.1, 0.5, 0.6, 0.9),
    ]
    nodes += [build_binary_node("B", "H", 0.05, 0.95)] * (mediator == "H") + [
        build_binary_node("C", mediator, 0.3, 0.7)
    ]
    data = read_dataset(sample_observed(*nodes, row_count=4000, seed=seed), bn.ReadOptions())
    return compute_misclassification_score(data, "B", "AD", "C", "")


def test_misclassification_score_is_standard_normal_for_true_cause():
    scores = [simulate_misclassification_score("B", seed) for seed in range(200)]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.15)
    assert np.median([simulate_misclassification_score("H", seed) for seed in range(20)]) > 2.5


def test_empty_graph_has_empty_pag(run):
    pd.DataFrame(list(product("ab", repeat=2)) * 20, columns=["A", "B"]).to_csv(
        "n.csv", index=False
    )
    assert json.loads(run("fit n.csv --hidden-causes").stdout)["pag"] == []


def test_node_that_induces_dependence_between_neighbors_is_collider():
    """Start from the DAG A → M → B, although the data are sampled from A → M ← B."""
    nodes = [
        build_binary_node("A", "", 0.5),
        build_binary_node("B", "", 0.5),
        build_binary_node("M", "AB", 0.1, 0.5, 0.5, 0.9),
    ]
    chain = {"A": [], "M": ["A"], "B": ["M"]}
    data = read_dataset(sample_observed(*nodes, row_count=2000), bn.ReadOptions())
    marks = find_pag(
        build_local_models(data).test, lambda *_: False, chain, data.column_index, bn.Knowledge()
    ).marks
    assert marks["A", "M"] == marks["B", "M"] == ">"
