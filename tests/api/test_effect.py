"""Effect estimation: interval coverage by simulation, and results under graph uncertainty."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import from_arcs
from bnlearn_cli.network.network import Network
from bnlearn_cli.regression.glm import fit_grouped_ridge
from tests.support import build_binary_node, build_frequency_frame, generate_random_network


def build_causal_graph(*arcs):
    return bn.Structure.from_causal_dag(from_arcs(map(tuple, arcs)))


def simulate_nonlinear_confounders(rng, row_count):
    a, b = rng.normal(size=row_count), rng.exponential(size=row_count)
    return (
        {"a": a, "b": b},
        np.cos(2 * a) + np.log(b + 0.2) / 2,
        a**2 / 2 + np.cos(2 * a) + np.sqrt(b),
    )


def simulate_categorical_confounder(rng, row_count):
    site, site_effects = rng.integers(40, size=row_count), np.random.default_rng(0).normal(size=40)
    return {"a": [f"site {index}" for index in site]}, 0.7 * site_effects[site], site_effects[site]


def simulate_integer_coded_confounder(rng, row_count):
    site, site_effects = rng.integers(40, size=row_count), np.random.default_rng(0).normal(size=40)
    return {"a": site + 1}, 0.7 * site_effects[site], site_effects[site]


def simulate_interacting_confounders(rng, row_count):
    a, b = rng.normal(size=row_count), rng.choice([-1, 1], row_count)
    return {"a": a, "b": b}, 0.7 * a * b, a * b


def simulate_study(simulate_confounders, is_binary, rng, row_count=1000):
    """Return the data and the true mean outcome under each arm."""
    columns, treatment_logit, outcome_term = simulate_confounders(rng, row_count)
    x = rng.random(row_count) < expit(treatment_logit)
    means = [
        expit(outcome_term - 1 + 0.7 * arm) if is_binary else outcome_term * (1 + arm / 3) + arm
        for arm in (0, 1)
    ]
    mean = np.where(x, means[1], means[0])
    y = 1 * (rng.random(row_count) < mean) if is_binary else mean + rng.normal(size=row_count)
    return pd.DataFrame({**columns, "x": 1 * x, "y": y}), np.mean(means, axis=1)


def estimate_coverage(simulate_confounders, is_binary, trial_count, row_count=1000):
    rng, hits = np.random.default_rng(1), []
    control_mean, treated_mean = simulate_study(simulate_confounders, is_binary, rng, 1_000_000)[1]
    for _ in range(trial_count):
        data = simulate_study(simulate_confounders, is_binary, rng, row_count)[0]
        contrast = bn.effect(None, "x", "y", data, adjust=data.columns[:-2]).effects[-1]
        bounds = [
            (contrast.interval, treated_mean - control_mean),
            (contrast.ratio_interval, treated_mean / control_mean),
        ]
        hits.append([low < truth < high for (low, high), truth in bounds[: 1 + is_binary]])
    return np.mean(hits, axis=0)


@pytest.mark.parametrize(
    "simulate_confounders",
    [
        simulate_nonlinear_confounders,
        simulate_categorical_confounder,
        simulate_integer_coded_confounder,
        simulate_interacting_confounders,
    ],
)
@pytest.mark.parametrize("is_binary", [False, True])
def test_data_based_intervals_have_nominal_coverage(simulate_confounders, is_binary):
    assert estimate_coverage(simulate_confounders, is_binary, 200, 600) == pytest.approx(
        0.95, abs=0.04
    )


CONFOUNDED = Network.of(
    [
        build_binary_node("z", "", 0.4),
        build_binary_node("x", "z", 0.2, 0.7),
        build_binary_node("y", "zx", 0.1, 0.3, 0.5, 0.7),
    ]
)


def test_cpt_based_intervals_have_nominal_coverage():
    fits = (
        bn.fit(
            bn.sample(CONFOUNDED, 500, seed=seed), structure=build_causal_graph("zx", "zy", "xy")
        )
        for seed in range(150)
    )
    bounds = np.array([bn.effect(network, "x", "y").effects[1].interval for network in fits])
    assert np.mean((bounds[:, 0] < 0.2) & (bounds[:, 1] > 0.2)) == pytest.approx(0.95, abs=0.04)


def test_network_effect_matches_interventional_queries():
    for seed in range(40):
        network = generate_random_network(np.random.default_rng(seed), 7, 0.5)
        x, y = list(network.nodes)[2::4]
        risks = {
            state: bn.query(network, y, do={x: state}).probabilities
            for state in network.nodes[x].states
        }
        for contrast in bn.effect(network, x, y).effects:
            expected = (risks[contrast.x] - risks[contrast.baseline])[
                network.nodes[y].states.index(contrast.y)
            ]
            assert contrast.difference == pytest.approx(expected, abs=1e-9)


def test_weak_effect_is_estimated_without_an_edge(run):
    counts = {
        ("drug", "no"): 268,
        ("drug", "yes"): 30,
        ("placebo", "no"): 255,
        ("placebo", "yes"): 50,
    }
    build_frequency_frame(["arm", "event"], counts).to_csv("trial.csv", index=False)
    run("fit trial.csv -o trial.json")
    assert not bn.load("trial.json").edges
    result = json.loads(run("effect trial.json --x arm --y event --data trial.csv --json").stdout)
    entry, (treated, control) = result["effects"][1], (30 / 298, 50 / 305)
    margin = 1.96 * np.sqrt(treated * (1 - treated) / 298 + control * (1 - control) / 305)
    assert (entry["x"], entry["baseline"], entry["y"]) == ("drug", "placebo", "yes")
    assert entry["interval"] == pytest.approx(
        treated - control + np.array([-margin, margin]), abs=0.002
    )
    ratio = control / treated
    assert entry["e_value"] == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)), abs=0.02)
    assert "assumption" in run("effect trial.json --x arm --y event").stderr


def test_unobserved_confounder_leaves_effect_unidentified():
    data, graph = bn.sample(CONFOUNDED, 3000), build_causal_graph("zx", "zy", "xy")
    result = bn.effect(graph, "x", "y", data.drop(columns="z"))
    assert (result.identified, result.effects, result.adjustment_sets) == (False, (), [])
    assert "x — z — y" in result.notes[-1]
    blocked = bn.effect(build_causal_graph("uz", "zx", "uy", "xy"), "x", "y", data)
    assert (blocked.identified, blocked.adjusted_for) == (True, ["z"])
    unadjusted = bn.effect(graph, "x", "y", data, adjust=[])
    assert not unadjusted.identified
    assert unadjusted.effects[1].difference > 0.3


def test_markov_equivalent_dags_give_an_effect_range():
    sample = bn.sample(CONFOUNDED, 20_000)
    for data, expected in ((None, [0, 0.2, 0.4]), (sample, [0.2, 0.4])):  # With data, x precedes y.
        result = bn.effect(bn.fit(sample), "x", "y", data)
        differences = sorted(
            {round(alternative.effects[1].difference, 1) for alternative in result.alternatives}
        )
        assert (result.identified, differences) == (False, expected)
        assert result.effects[1].range == pytest.approx((expected[0], 0.4), abs=0.03)


def test_poor_overlap_is_reported_and_widens_the_interval():
    rng, widths = np.random.default_rng(0), []
    z = rng.normal(size=2000)
    for slope in (0.5, 8):
        x = rng.random(2000) < expit(slope * z)
        data = pd.DataFrame({"z": z, "x": x, "y": z + x + rng.normal(size=2000)})
        result = bn.effect(None, "x", "y", data, adjust="z")
        assert any("Poor overlap" in note for note in result.notes) == (slope == 8)
        widths.append(np.ptp(result.effects[0].interval))
    assert widths[1] > 1.5 * widths[0]


def test_interval_covers_with_three_treated_rows():
    rng, arm = np.random.default_rng(0), np.arange(200) < 3
    frames = (pd.DataFrame({"x": arm, "y": rng.normal(size=200)}) for _ in range(200))
    bounds = np.array(
        [bn.effect(None, "x", "y", frame, adjust=[]).effects[0].interval for frame in frames]
    )
    assert np.mean(bounds.prod(axis=1) < 0) >= 0.92


def test_left_censored_outcomes_are_not_dropped():
    rng, arm = np.random.default_rng(0), np.arange(1000) % 2
    y = (2 * arm + rng.normal(size=1000)).round(2)
    result = bn.effect(
        None, "x", "y", pd.DataFrame({"x": arm, "y": np.where(y < 0.5, "<LOD", y)}), adjust=[]
    )
    censored = next(contrast for contrast in result.effects if contrast.y == "<LOD")
    assert censored.baseline_value == pytest.approx(np.mean(y[arm == 0] < 0.5), abs=0.002)
    assert all(contrast.y is not None for contrast in result.effects)


def test_frequency_weights_match_rows_and_missing_outcomes_are_reweighted():
    data = bn.sample(CONFOUNDED, 20_000)
    unweighted = bn.effect(None, "x", "y", data, adjust="z").effects[1]
    frequencies = data.value_counts().reset_index(name="n")
    weighted = bn.effect(
        None, "x", "y", frequencies, adjust="z", reading=bn.ReadOptions(weight="n")
    )
    assert weighted.effects[1].interval == pytest.approx(unweighted.interval)
    data.loc[(data.z == "y") & (data.index % 4 > 0), "y"] = None
    assert bn.effect(None, "x", "y", data, adjust="z").effects[1].value == pytest.approx(
        0.46, abs=0.02
    )


def test_aipw_is_consistent_with_misspecified_outcome_model(monkeypatch):
    """The estimator is doubly robust: here the outcome regression omits the confounder."""

    def fit_misspecified_model(matrix, y, row_weights, case_weights, is_logistic, *args):
        if not is_logistic:
            matrix = replace(
                matrix, unique_rows=matrix.unique_rows * (np.arange(len(matrix.penalty_groups)) < 2)
            )
        return fit_grouped_ridge(matrix, y, row_weights, case_weights, is_logistic, *args)

    rng = np.random.default_rng(0)
    z = rng.choice(["a", "b"], 20_000)
    x = rng.random(20_000) < np.where(z == "a", 0.25, 0.75)
    data = pd.DataFrame({"z": z, "x": x, "y": x + 4.0 * (z == "b") + rng.normal(size=20_000)})
    monkeypatch.setattr("bnlearn_cli.causal.nuisance.fit_grouped_ridge", fit_misspecified_model)
    assert bn.effect(None, "x", "y", data, adjust="z").effects[0].difference == pytest.approx(
        1, abs=0.1
    )


def test_regression_nonconvergence_adds_note(monkeypatch):
    data = simulate_study(simulate_nonlinear_confounders, True, np.random.default_rng(0))[0]
    assert not any(
        "converge" in note for note in bn.effect(None, "x", "y", data, adjust="a,b").notes
    )
    monkeypatch.setattr("bnlearn_cli.regression.glm._MAX_ITERATIONS", 1)
    assert any("converge" in note for note in bn.effect(None, "x", "y", data, adjust="a,b").notes)
