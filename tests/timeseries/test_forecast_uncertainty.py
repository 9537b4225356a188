"""Forecast intervals include the uncertainty of the regression coefficients."""

import numpy as np
import pytest
from scipy import stats

import bnlearn_cli as bn
from tests.dependent import build_dated_frame


def test_forecast_interval_includes_variance_of_estimated_drift():
    """Compare with the prediction interval of a random walk with drift.

    With n increments of variance s², the variance at horizon h is s² (h + h² / n). The second term
    is due to the estimated drift, and doubles the width at h = 3n.
    """
    increment_count, horizon = 60, 180
    increments = np.random.default_rng(0).normal(0.5, 1, increment_count)
    data = build_dated_frame(np.cumsum([-10, *increments])[:, None])
    network = bn.fit(data, lags=1)
    lower, upper = bn.forecast(network, data, horizon).forecasts[-1].interval
    variance = increments.var(ddof=1) * (horizon + horizon**2 / increment_count)
    expected_width = 2 * stats.t.ppf(0.975, increment_count - 1) * np.sqrt(variance)
    assert upper - lower == pytest.approx(expected_width, rel=0.1)
