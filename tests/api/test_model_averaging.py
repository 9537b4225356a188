"""Interventions and effects are averaged over DAGs with the posterior weights."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn


def simulate_collider(parent_coefficient):
    """Sample x → y ← z, with an edge x → z whose coefficient is `parent_coefficient`."""
    x, z_noise, y_noise = np.random.default_rng(0).normal(size=(3, 500))
    z = parent_coefficient * x + z_noise
    return pd.DataFrame({"x": x, "z": z, "y": x + z + y_noise}).round(3)


def assert_weighted_mean(result, get_estimate):
    """Assert that the estimate of `result` is the weighted mean over its alternatives."""
    weights = np.array([alternative.weight for alternative in result.alternatives])
    estimates = np.array([get_estimate(alternative) for alternative in result.alternatives])
    expected = weights @ estimates
    assert weights.sum() == pytest.approx(1)
    assert np.abs(expected - estimates.mean(axis=0)).max() > 0.01, "weights are nearly uniform"
    assert get_estimate(result) == pytest.approx(expected)


def test_intervention_is_weighted_mean_over_orientations():
    """The collider is probable but uncertain, so x → y has more weight than y → x."""
    network = bn.fit(simulate_collider(0.07))
    answer = bn.query(network, "y", do={"x": network.nodes["x"].states[-1]})
    assert_weighted_mean(answer, lambda estimate: estimate.probabilities)
    assert_weighted_mean(answer, lambda estimate: estimate.mean)


def test_effect_is_weighted_mean_over_adjustment_sets():
    """The CPDAG is an undirected triangle, and most of its orientations do not adjust for z."""
    data = simulate_collider(0.5)
    result = bn.effect(bn.fit(data), "x", "y", data)
    assert_weighted_mean(result, lambda estimate: estimate.slope)
    assert_weighted_mean(result, lambda estimate: estimate.effects[-1].difference)
