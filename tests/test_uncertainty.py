"""Intervals, Rubin's rules, graph averaging and importance weights, against closed forms."""

import math

import numpy as np
import pytest
from scipy import stats

from bnlearn_cli.inference.likelihood_weighting import ImportanceWeights
from bnlearn_cli.uncertainty.graph_averaging import GraphAlternative, average_scalar_estimates
from bnlearn_cli.uncertainty.intervals import compute_credible_intervals, compute_wald_interval
from bnlearn_cli.uncertainty.multiple_imputation import compute_observed_information, pool_estimates


@pytest.mark.parametrize("degrees_of_freedom", [3, math.inf])
def test_wald_interval_matches_student_t(degrees_of_freedom: float) -> None:
    expected = stats.t.interval(0.9, degrees_of_freedom, loc=1, scale=2)
    assert compute_wald_interval(1, 4, 0.9, degrees_of_freedom) == pytest.approx(expected)


@pytest.mark.parametrize("draw_count", [400, 4000])
def test_credible_interval_recovers_beta_quantiles(draw_count: int) -> None:
    posterior = stats.beta(3, 9)
    draws = posterior.ppf((np.arange(draw_count) + 0.5) / draw_count)
    expected = posterior.interval(0.9)
    assert compute_credible_intervals(draws, 0.9) == pytest.approx(expected, abs=2e-3)


def test_pooling_follows_rubins_rules() -> None:
    estimates = np.array([1.0, 2.0, 3.0]).reshape(3, 1, 1)  # between-imputation variance 1
    mean, covariance, degrees_of_freedom = pool_estimates(
        estimates, np.full((3, 1, 1, 1), 4.0), np.ones(1), math.inf
    )
    assert (mean.item(), covariance.item()) == pytest.approx((2, 4 + 4 / 3))
    assert degrees_of_freedom == pytest.approx(2 * (1 + 3) ** 2)
    assert compute_observed_information(estimates, np.array([4.0])) == pytest.approx([0.8])


def test_graph_average_weights_estimates_and_spans_intervals() -> None:
    graphs = [GraphAlternative(arcs=[], weight=weight) for weight in (0.75, 0.25)]
    assert average_scalar_estimates(graphs, [0, 4], [(-1, 1), (3, 6)]) == (1, (-1, 6))
    assert average_scalar_estimates(graphs, [0, 4], [None, None]) == (1, None)


def test_importance_weights_accumulate_across_batches_without_underflow() -> None:
    importance = ImportanceWeights()
    importance.add_batch(np.array([-np.inf]))
    assert importance.effective_sample_size == 0
    importance.add_batch(np.log([1, 2]) - 5000)
    weights, rescaling = importance.add_batch(np.log([4]) - 5000)
    assert (weights.item(), rescaling) == pytest.approx((1, 0.5))
    assert importance.effective_sample_size == pytest.approx(7**2 / 21)
