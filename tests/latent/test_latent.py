"""Latent variables of a given graph, and factors."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.report.writers import render_model
from tests.measurements import get_indicator_groups, simulate_questionnaire
from tests.support import SAMPLES, assert_same_cpts, build_binary_node

INDICATOR_PROBABILITIES = {"a": (0.2, 0.8), "b": (0.1, 0.7), "c": (0.3, 0.85), "d": (0.7, 0.25)}
TRUE_NETWORK = Network.of(
    [
        build_binary_node("L", [], 0.35),
        *(
            build_binary_node(name, "L", *probabilities)
            for name, probabilities in INDICATOR_PROBABILITIES.items()
        ),
    ]
)


def make_latent_structure(children="abcd"):
    dag = {"L": [], **{child: ["L"] for child in children}}
    return replace(bn.Structure.from_causal_dag(dag), unobserved=["L"])


def sample_observed(row_count, seed=0):
    return bn.sample(TRUE_NETWORK, row_count, seed=seed).drop(columns="L")


def get_note_kinds(result):
    return {note.kind for note in result.notes}


def test_latent_variable_is_recovered_without_label_switching(tmp_path):
    rows = bn.sample(TRUE_NETWORK, 3000)
    data = rows.drop(columns="L")
    for seed in range(3):
        network = bn.fit(data, structure=make_latent_structure(), seed=seed)
        assert network.nodes["L"].states == ("low", "high")
        for name, node in TRUE_NETWORK.nodes.items():
            np.testing.assert_allclose(network.nodes[name].cpt, node.cpt, atol=0.05)
    assert "high is associated with a = y, b = y, c = y, d = n" in network.notes[-1]
    shuffled = data.sample(frac=1, random_state=0)
    assert_same_cpts(bn.fit(shuffled, structure=make_latent_structure(), seed=seed), network)
    bn.save(network, tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())["nodes"]
    assert [node["name"] for node in stored if node.get("latent")] == ["L"]
    network = bn.load(tmp_path / "model.json")
    predicted = bn.predict(network, data)
    assert ((predicted.L == "high") == (rows.L == "y")).mean() > 0.85
    assert not predicted.attrs["notes"]
    assert bn.check(network, data).i_map
    for refitted in (
        bn.update(network, sample_observed(1000, 1)),
        bn.fit(sample_observed(3000, 1), structure=network),
    ):
        np.testing.assert_allclose(refitted.nodes["b"].cpt, TRUE_NETWORK.nodes["b"].cpt, atol=0.05)


def test_intervals_cover_latent_variable_parameters():
    is_covered = []
    for seed in range(30):
        network = bn.fit(sample_observed(600, seed), structure=make_latent_structure())
        lower, upper = network.nodes["L"].table.compute_intervals(0.95)[0, 1]
        is_covered.append(lower <= 0.35 <= upper)
    assert np.mean(is_covered) >= 0.85


def test_unidentified_parameters_get_note_and_no_intervals(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).integers(5, size=(1000, 4)), columns=[*"abcd"])
    for network in (
        bn.fit(sample_observed(1000), structure=make_latent_structure("ab")),
        bn.fit(noise, structure=make_latent_structure()),
    ):
        assert NoteKind.UNIDENTIFIED in get_note_kinds(network)
        result = bn.query(network, "L")
        assert result.intervals is None
        assert NoteKind.UNIDENTIFIED_CPTS in get_note_kinds(result)
        bn.save(network, tmp_path / "model.toml")
        assert NoteKind.UNIDENTIFIED_CPTS in get_note_kinds(
            bn.effect(bn.load(tmp_path / "model.toml"), "L", "a")
        )


def test_expert_prior_determines_latent_state_labels(tmp_path):
    text = '[variables.L]\nstates = ["ill", "well"]\nlatent = true\nworth = 0\n'
    text += '[variables.a]\nstates = ["n", "y"]\nordered = true\n'
    text += "noisy_or = { L.ill = 0.7 }\nleak = 0.3\n"
    for name in "bcd":
        text += f'[variables.{name}]\nstates = ["n", "y"]\nparents = ["L"]\nworth = 0\n'
    (tmp_path / "belief.toml").write_text(text)
    expert_prior = bn.load(tmp_path / "belief.toml")
    for network in (
        bn.fit(sample_observed(3000), structure=expert_prior),
        bn.update(expert_prior, sample_observed(3000)),
    ):
        assert network.cpt("L").ill[0] == pytest.approx(0.35, abs=0.05)


@pytest.mark.parametrize("states", [("high", "low"), ("no", "yes"), ("yes", "no")])
def test_declared_latent_states_are_aligned_with_their_labels(tmp_path, states):
    text = f"[variables.L]\nstates = {list(states)}\nlatent = true\nworth = 0\n"
    for name in "abc":
        text += f'[variables.{name}]\nstates = ["n", "y"]\nparents = ["L"]\nworth = 0\n'
    (tmp_path / "belief.toml").write_text(text)
    expert_prior = bn.load(tmp_path / "belief.toml")
    (highest_state,) = {"high", "yes"}.intersection(states)
    assert bn.fit(sample_observed(1000), structure=expert_prior).cpt("a").y[highest_state] > 0.7
    with pytest.raises(bn.BnlearnError, match="fit the model first"):
        bn.check(expert_prior, sample_observed(100))


def test_two_related_factors_of_reliable_items_are_found_and_can_be_ordered():
    items = [
        build_binary_node(f"{cause.lower()}{index}", cause, 0.1, 0.85)
        for cause in "LM"
        for index in range(3)
    ]
    true_network = Network.of(
        [build_binary_node("L", [], 0.4), build_binary_node("M", "L", 0.2, 0.8), *items]
    )
    rows = bn.sample(true_network, 3000).drop(columns=["L", "M"])
    network = bn.fit(rows, factors=True, tiers=["Factor_m", "Factor_l"])
    assert network.dag["Factor_l"] == ("Factor_m",)
    with pytest.raises(bn.BnlearnError, match="unknown variable 'Factor_x'"):
        bn.fit(rows, factors=True, tiers=["Factor_m", "Factor_x"])


def test_factors_are_found_connected_and_rendered_as_clusters():
    rng = np.random.default_rng(0)
    answers, groups = simulate_questionnaire(rng, 1000, [3, 5, 8], correlation=0.4)
    answers["shop"] = rng.choice(["x", "y", "z"], len(answers))
    network = bn.fit(answers, factors=True, tiers=["shop", sorted(answers)[:-1]])
    assert get_indicator_groups(network) == groups
    assert all(network.nodes[name].variable.ordered for name in network.latent)
    assert not network.structure.incident_edges["shop"]
    assert sum(edge.pair <= set(network.latent) for edge in network.edges) >= 2
    assert render_model(network, "dot").count(b"subgraph cluster") == 3


def test_observed_causes_and_noise_yield_no_factors(deliveries):
    network = bn.fit(SAMPLES / "deliveries.csv", factors=True)
    assert NoteKind.NO_FACTORS in get_note_kinds(network)
    assert_same_cpts(network, deliveries)
    noise = pd.DataFrame(np.random.default_rng(0).integers(5, size=(100, 40))).add_prefix("q")
    assert not bn.fit(noise, factors=True).latent
