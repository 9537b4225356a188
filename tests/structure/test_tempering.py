"""Posterior DAG sampling is tempered by the overdispersion of the best DAG."""

import numpy as np
import pandas as pd

import bnlearn_cli as bn

ROW_COUNT, VARIABLE_COUNT = 2000, 12


def simulate_binary_data(seed, weak_coefficient):
    """Sample a linear probability model with two strong parents for each non-root variable.

    Every other preceding variable has the coefficient ±`weak_coefficient`.
    """
    rng = np.random.default_rng(seed)
    values = np.zeros((ROW_COUNT, VARIABLE_COUNT))
    for index in range(VARIABLE_COUNT):
        coefficients = np.zeros(VARIABLE_COUNT)
        coefficients[:index] = weak_coefficient * rng.choice([-1, 1], index)
        if index >= 3:
            coefficients[rng.choice(index, 2, replace=False)] = 0.3
        values[:, index] = rng.random(ROW_COUNT) < 0.5 + (values - 0.5) @ coefficients
    return pd.DataFrame(values > 0).add_prefix("v")


def compute_directed_fraction(weak_coefficient):
    networks = (bn.fit(simulate_binary_data(seed, weak_coefficient)) for seed in range(6))
    return np.mean([edge.directed for network in networks for edge in network.edges])


def test_overdispersion_reduces_fraction_of_directed_edges():
    """Dependencies too weak to be selected as edges raise the dispersion from 1 to about 2.

    Without tempering by the dispersion, about 25% of the edges would still be directed.
    """
    assert compute_directed_fraction(weak_coefficient=0) > 0.4
    assert compute_directed_fraction(weak_coefficient=0.045) < 0.1
