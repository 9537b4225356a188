"""Simulation tests of the accuracy of default CPTs and the coverage of intervals."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.graph.dag import list_arcs
from tests.support import build_frequency_frame, generate_random_network

TRIAL_COUNT = 100  # Calibrated 95% intervals cover at least 88 times, except in 1 run of 700.


def compute_logistic(x):
    return 1 / (1 + np.exp(-x))


def contains_value(interval, true_value):
    return interval[0] <= true_value <= interval[1]


def assert_calibrated(intervals, true_value, estimates):
    """Assert nominal coverage, and a mean width below 1.35 times that implied by the RMSE."""
    assert sum(contains_value(interval, true_value) for interval in intervals) >= 88
    assert np.mean(np.diff(intervals)) < 1.35 * 3.92 * np.sqrt(
        np.mean((np.array(estimates) - true_value) ** 2)
    )


@pytest.mark.parametrize("missingness", ["none", "cells", "block", "by C"])
def test_interval_coverage_with_missing_values(missingness):
    rng, results, cpts = np.random.default_rng(0), [], []
    for _ in range(TRIAL_COUNT):
        a = rng.random(1000) < 0.3
        b = a ^ (rng.random(1000) < 0.1)
        c = rng.random(1000) < np.where(b, 0.7, 0.2)
        is_missing = rng.random((1000, 3)) < (0.4 if missingness == "cells" else 0)
        if missingness in ("block", "by C"):
            is_missing[:, :2] = (
                rng.random(1000) < (0.7 if missingness == "block" else 0.2 + 0.6 * c)
            )[:, None]
        data = pd.DataFrame(np.c_[a, b, c].astype(int), columns=[*"ABC"]).mask(is_missing)
        model = bn.fit(data, structure=["AB", "BC"], jobs=1)
        results.append([bn.query(model, "C", {"A": 1}), bn.query(model, "C")])
        cpts.append(model.nodes["C"].table)
    for query_results, true_value in zip(zip(*results, strict=True), (0.65, 0.37), strict=True):
        assert_calibrated(
            [result.intervals[1] for result in query_results],
            true_value,
            [result.probabilities[1] for result in query_results],
        )
    assert_calibrated(
        [cpt.compute_intervals(0.95)[1, 1] for cpt in cpts],
        0.7,
        [cpt.probabilities[1, 1] for cpt in cpts],
    )


@pytest.mark.parametrize("effect", [0, 0.5])
def test_prior_does_not_bias_effect_in_sparse_cpt(monkeypatch, effect):
    """Use a CPT with 162 parent configurations, most with few or no observations."""
    # Use as few draws as a larger CPT would get, so that intervals are moment-matched.
    monkeypatch.setattr(
        "bnlearn_cli.inference.query._DRAW_OPERATION_BUDGET", 1e5 if effect else 1e6
    )
    rng = np.random.default_rng(1)

    def compute_risk(causes, treated):
        return compute_logistic(-2 + 0.4 * (causes - 1).sum(axis=1) + effect * treated)

    true_value, results = compute_risk(rng.integers(0, 3, (10**6, 4)), 1).mean(), []
    for _ in range(TRIAL_COUNT):
        causes = rng.integers(0, 3, (800, 4))
        treated = rng.random(800) < compute_logistic(-1 + 0.5 * (causes - 1).sum(axis=1))
        outcome = rng.random(800) < compute_risk(causes, treated)
        data = pd.DataFrame(np.c_[causes, treated, outcome], columns=[*"ABCDTY"])
        model = bn.fit(
            data, structure=["TY", *(cause + child for cause in "ABCD" for child in "TY")], jobs=1
        )
        results.append(bn.query(model, "Y", do={"T": 1}))
    estimates = [result.probabilities[1] for result in results]
    assert np.mean(estimates) == pytest.approx(true_value, abs=0.012)
    assert_calibrated([result.intervals[1] for result in results], true_value, estimates)


def test_sparse_cpt_rows_shrink_toward_pooled_estimate():
    data = pd.DataFrame(
        {"Site": [f"s{index // 5}" for index in range(200)], "Fault": ["y", *"n" * 19] * 10}
    )
    result = bn.query(bn.fit(data, structure=[("Site", "Fault")]), "Fault")
    assert result.probabilities[1] == pytest.approx(0.05, abs=0.005)
    assert result.intervals[1] == pytest.approx([0.025, 0.088], abs=0.012)


def test_learned_prior_has_lower_kl_divergence_than_laplace_prior():
    losses = {None: 0, 1: 0}
    for seed in range(5):
        truth = generate_random_network(np.random.default_rng(seed), 12, 0.35, 0.2)
        data, test_data = bn.sample(truth, 500), bn.sample(truth, 20_000, seed=1)
        test_nodes = bn.fit(test_data, structure=truth).nodes
        for prior in losses:
            for name, node in bn.fit(data, structure=truth, pseudo_count=prior).nodes.items():
                ratio = truth.nodes[name].cpt.clip(1e-300) / node.cpt
                losses[prior] += (test_nodes[name].counts * np.log(ratio)).sum()
    assert losses[None] < 0.75 * losses[1]


def test_jointly_missing_columns_cause_no_bias():
    counts = {
        "ynz": 450,
        "yyf": 50,
        "onz": 100,
        "oyf": 400,
        ("y", None, None): 2000,
        ("o", None, None): 2000,
    }
    result = bn.query(
        bn.fit(build_frequency_frame("ASC", counts), structure=["AS", "SC"]), "S", {"A": "o"}
    )
    assert result.probabilities[1] == pytest.approx(0.8, abs=0.005)


def test_interval_width_reflects_observed_sample_size():
    data = build_frequency_frame(
        "AB", {"nn": 5, "ny": 5, "yn": 5, "yy": 5, ("n", None): 490, ("y", None): 490}
    )
    model = bn.fit(data)
    assert bn.query(model, "B").intervals[1] == pytest.approx([0.3, 0.7], abs=0.02)
    assert model.nodes["B"].counts.sum() == pytest.approx(1000)
    updated = bn.update(model, build_frequency_frame("AB", {"nn": 90, "ny": 10}))
    assert updated.cpt("B").loc[0, "y"] == pytest.approx(20 / 120, abs=0.01)


def test_update_weights_new_rows_against_observed_not_imputed_rows():
    first = build_frequency_frame(
        "AB", {"ny": 4, "yy": 4, "nn": 1, "yn": 1, ("n", None): 1500, ("y", None): 1500}
    )
    second = build_frequency_frame("AB", dict.fromkeys(["nn", "ny", "yn", "yy"], 250))
    result = bn.query(bn.update(bn.fit(first, structure=["BA"]), second), "B")
    assert result.intervals[1] == pytest.approx([0.473, 0.534], abs=0.012)


def test_gibbs_sampling_for_expensive_rows_agrees_with_exact_em(monkeypatch):
    rng = np.random.default_rng(0)
    truth = generate_random_network(rng, 8, 0.3)
    data = bn.sample(truth, 3000).mask(rng.random((3000, 8)) < 0.25)
    exact = bn.fit(data, structure=list_arcs(truth.dag))
    monkeypatch.setattr("bnlearn_cli.parameters.e_step._PASS_OPERATION_BUDGET", 0)
    monkeypatch.setattr("bnlearn_cli.parameters.e_step._MIN_ROW_OPERATION_BUDGET", 10)
    monkeypatch.setattr("bnlearn_cli.parameters.em._CYCLE_COUNT_BOUNDS", (3, 3))
    sampled = bn.fit(data, structure=list_arcs(truth.dag))
    for name, node in exact.nodes.items():
        difference = np.abs(node.counts - sampled.nodes[name].counts) / np.sqrt(node.counts + 1)
        assert difference.mean() < 0.7
    assert any((exact.nodes[name].cpt != sampled.nodes[name].cpt).any() for name in exact.nodes)
