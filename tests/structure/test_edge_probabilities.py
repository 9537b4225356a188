"""Edge probabilities, orientation probabilities and sources of orientation."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.exogeneity import is_exogenous_name
from bnlearn_cli.graph.orientation_questions import rank_orientation_questions
from bnlearn_cli.notes import NoteKind
from tests.measurements import simulate_noise
from tests.support import generate_random_network, get_directed_edges, simulate_chain


def is_adjacent(dag, edge):
    return edge.source in dag[edge.target] or edge.target in dag[edge.source]


def count_orientations(network, dag):
    """Return the counts of correctly and incorrectly directed edges among the true adjacencies."""
    directed_edges = [edge for edge in network.edges if edge.directed and is_adjacent(dag, edge)]
    correct_count = sum(edge.source in dag[edge.target] for edge in directed_edges)
    return np.array([correct_count, len(directed_edges) - correct_count])


def simulate_collider(names, row_count=4000):
    """Simulate three `names`, of which the first two are independent causes of the third."""
    rng = np.random.default_rng(0)
    a, b = rng.random((2, row_count)) < 0.5
    return pd.DataFrame(
        dict(zip(names, (a, b, rng.random(row_count) < 0.05 + 0.45 * a + 0.45 * b), strict=True))
    )


@pytest.fixture(scope="module")
def simulated():
    truths = [
        generate_random_network(np.random.default_rng(seed), 15, 0.2, 0.7) for seed in range(20)
    ]
    return [(bn.fit(bn.sample(truth, 1000, seed=1)), truth.dag) for truth in truths]


def test_edge_probabilities_are_calibrated(simulated):
    labeled_probabilities = [
        (edge.probability, is_adjacent(dag, edge))
        for network, dag in simulated
        for edge in (*network.edges, *network.rival_edges)
    ]
    probabilities, is_true = np.array(labeled_probabilities).T
    assert is_true[probabilities >= 0.9].mean() >= 0.97
    assert is_true[probabilities < 0.3].mean() <= 0.3
    assert abs(probabilities.mean() - is_true.mean()) <= 0.1


def test_orientation_error_rate_is_low_on_categorical_data(simulated):
    correct_count, incorrect_count = sum(
        count_orientations(network, dag) for network, dag in simulated
    )
    assert correct_count >= 100
    assert incorrect_count <= 0.05 * correct_count


def test_latent_factor_yields_few_directed_edges():
    """Use noisy indicators of one latent factor, among which every directed edge is false."""
    rng = np.random.default_rng(0)
    edges = []
    for _ in range(4):
        indicators = rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 8))
        edges += bn.fit(pd.DataFrame(indicators, columns=[*"ABCDEFGH"]).round(3)).edges
    assert len(edges) >= 40
    assert sum(edge.directed for edge in edges) <= 0.1 * len(edges)


@pytest.mark.parametrize("noise", ["log-normal", "U-shaped"])
def test_non_gaussian_noise_orients_edges(noise):
    data, dag = simulate_noise("straight", noise, 3000, 0, size=8)
    network = bn.fit(data)
    correct_count, incorrect_count = count_orientations(network, dag)
    assert correct_count >= 0.6 * sum(map(len, dag.values()))
    assert not incorrect_count
    assert any(edge.shown_by_noise for edge in network.edges)


def test_gaussian_pair_is_undirected():
    cause, noise = np.random.default_rng(0).normal(size=(2, 3000))
    (edge,) = bn.fit(pd.DataFrame({"X": cause, "Y": cause + noise}).round(3)).edges
    assert not edge.directed
    assert edge.direction == pytest.approx(0.5, abs=0.1)


def test_probabilities_and_orientations_round_trip(deliveries, tmp_path):
    bn.save(deliveries, tmp_path / "model.json")
    loaded = bn.load(tmp_path / "model.json")
    assert list(loaded.edges) == list(deliveries.edges)
    assert list(loaded.rival_edges) == list(deliveries.rival_edges)
    results = [bn.query(network, "Late", do={"Backlog": "yes"}) for network in (loaded, deliveries)]
    assert results[0].probabilities == pytest.approx(results[1].probabilities)


@pytest.mark.parametrize("name", ["Sex", "AGE (years)", "day_of_week", "YearOfBirth", "age [y]"])
def test_exogenous_name_matching_ignores_formatting(name):
    assert is_exogenous_name(name)


@pytest.mark.parametrize("name", ["age at death", "wage", "sex partners", "years", "stage"])
def test_exogenous_name_matching_requires_whole_name(name):
    assert not is_exogenous_name(name)


def test_name_based_exogeneity_overrides_collider_and_user_overrides_both(tmp_path):
    data = simulate_collider(["A", "B", "Sex"])
    network = bn.fit(data)
    assert not network.dag["Sex"]
    assert NoteKind.EXOGENOUS_BY_NAME in [note.kind for note in network.notes]
    schema = tmp_path / "schema.toml"
    schema.write_text("[columns.Sex]\ncaused = true\n")
    assert bn.fit(data, reading=bn.ReadOptions(schema=schema)).dag["Sex"] == ("A", "B")
    assert bn.fit(data, tiers=[["A", "B"], ["Sex"]]).dag["Sex"] == ("A", "B")


def test_tier_options_resolve_orientation_hint_in_summary(run):
    simulate_chain("ABC").to_csv("chain.csv", index=False)
    run("fit chain.csv -o open.json")
    assert "--tier" in run("show open.json").output
    run("fit chain.csv --tier C --tier B --tier A -o told.json")
    assert get_directed_edges(bn.load("told.json")) == {"CB", "BA"}
    assert "--tier" not in run("show told.json").output


def test_first_orientation_question_orients_most_edges():
    """Compare a chain edge, whose orientation propagates, with an isolated edge."""
    shuffled = simulate_chain("XY").sample(frac=1, random_state=0, ignore_index=True)
    data = simulate_chain("ABCDE").join(shuffled)
    first, *others = rank_orientation_questions(bn.fit(data).structure)
    assert first.edge.pair <= {*"ABCDE"}
    assert first.expected_oriented_count > 1
    assert [question.edge.pair for question in others] == [{*"XY"}]


def test_effect_against_learned_orientation_is_estimated():
    data = simulate_collider("ABC")
    network = bn.fit(data)
    assert network.dag["C"] == ("A", "B")
    result = bn.effect(network, "C", "A", data=data)
    assert NoteKind.ORDER_ASSUMED in [note.kind for note in result.notes]
    assert abs(result.effects[0].difference) > 0.3


def test_d_separation_through_uncertain_orientations_is_qualified(run, deliveries):
    bn.save(deliveries, "shop.json")
    edge = next(edge for edge in deliveries.edges if edge.tied)
    output = run(["dsep", "shop.json", "--x", edge.source, "--y", edge.target]).output
    assert "may depend" in output
    assert "holds for either" not in output
