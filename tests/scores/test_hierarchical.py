"""The hierarchical prior for CPTs with many states."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp

from bnlearn_cli.scores.score import pack_families
from tests.support import build_coded_dataset, build_cpt_independence_test, build_local_models


def simulate_location_shift(row_count, effect, seed=0):
    """Simulate y with 30 states, whose mean is shifted strongly by z and by `effect` per unit of
    x."""
    rng = np.random.default_rng(seed)
    x, z = rng.integers(0, 4, row_count), rng.integers(0, 12, row_count)
    y = np.rint(2 * z + effect * x + rng.normal(2, 2, row_count)).clip(0, 29)
    return build_coded_dataset(np.array([x, y, z], np.uint8), [4, 30, 12])


def compute_log_marginal_likelihood(counts, alpha):
    cells = (gammaln(counts + alpha) - gammaln(alpha)).sum()
    return cells - (gammaln(counts.sum(axis=-1) + alpha.sum()) - gammaln(alpha.sum())).sum()


def test_bayes_factor_matches_reference_implementation():
    data = simulate_location_shift(3000, 0.5)
    frame, log_bayes_factors = pd.DataFrame(data.codes.T, columns=list("xyz")), np.zeros(3)
    for _, group in frame.groupby("z"):
        counts = pd.crosstab(group.x, group.y).to_numpy()
        totals, weighted_mean_size = (
            counts.sum(axis=0),
            (counts.sum(axis=1) ** 2).sum() / len(group),
        )
        for index, concentration in enumerate((2, 10, 50)):
            variance_inflation, proportions = (
                (weighted_mean_size + concentration) / (1 + concentration),
                totals / len(group),
            )
            pooled_concentration = (len(group) - variance_inflation) / (variance_inflation - 1)
            log_bayes_factors[index] += compute_log_marginal_likelihood(
                counts, concentration * proportions
            )
            log_bayes_factors[index] -= compute_log_marginal_likelihood(
                totals, pooled_concentration * proportions
            )
    families = pack_families([(1, 0, 2), (1, 2)])
    flat, *_, hierarchical = (
        build_local_models(data).full_score.fit_families(families).log_bayes_factor
    )
    assert hierarchical[0] == pytest.approx(
        flat[1] + logsumexp(log_bayes_factors) - np.log(3 * 2), abs=0.01
    )


def test_a_parent_that_shifts_a_wide_distribution_is_found():
    data = simulate_location_shift(3000, 0.5)
    query = pack_families([(0, 1, 2)])
    assert build_local_models(data).test(query).is_dependent[0]
    assert not build_cpt_independence_test(data)(query).is_dependent[0]


@pytest.mark.parametrize("row_count", [100, 1000, 10_000])
def test_false_positive_rate_is_bounded_by_prior_odds(row_count):
    tests = (
        build_local_models(simulate_location_shift(row_count, 0, seed)).test for seed in range(200)
    )
    assert np.mean(
        [test(pack_families([(0, 1, 2), (0, 1)])).is_dependent for test in tests]
    ) <= 1 / (3 * 3)
