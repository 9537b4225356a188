"""Equal-tailed interval estimates. In an array of intervals, the last axis is (lower, upper)."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

Interval = tuple[float, float]
_MIN_QUANTILE_DRAWS = 500


def compute_tail_probabilities(level: float) -> np.ndarray:
    """Return the cumulative probabilities at the two bounds of an interval with this `level`."""
    return np.array([1 - level, 1 + level]) / 2


def compute_critical_value(level: float, degrees_of_freedom: float = math.inf) -> float:
    """Return the two-sided critical value of Student's t, by default in its normal limit."""
    lower_tail = compute_tail_probabilities(level)[0]
    if degrees_of_freedom == math.inf:
        return -NormalDist().inv_cdf(lower_tail)
    return -float(special.stdtrit(degrees_of_freedom, lower_tail))


def compute_wald_interval(
    estimate: float, variance: float, level: float, degrees_of_freedom: float
) -> Interval:
    """Return `estimate` ± the critical value × the standard error."""
    margin = compute_critical_value(level, degrees_of_freedom) * math.sqrt(max(variance, 0))
    return estimate - margin, estimate + margin


def compute_beta_intervals(alpha: np.ndarray, beta: np.ndarray, level: float) -> np.ndarray:
    """Return the intervals of Beta(`alpha`, `beta`), which are NaN where a parameter is 0."""
    return special.betaincinv(alpha[..., None], beta[..., None], compute_tail_probabilities(level))


def match_beta_moments(
    mean: np.ndarray, variance: np.ndarray, min_concentration: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return (alpha, beta) of the Beta distributions with this `mean` and positive `variance`."""
    concentration = (mean * (1 - mean) / variance - 1).clip(min_concentration)
    return mean * concentration, (1 - mean) * concentration


def compute_credible_intervals(draws: np.ndarray, level: float) -> np.ndarray:
    """Estimate intervals from posterior `draws` in [0, 1], with shape [..., draw].

    Empirical quantiles of a small sample are unstable, so it gets those of a moment-matched Beta,
    widened by Student's t for the error in the moments.
    """
    draw_count = draws.shape[-1]
    if draw_count >= _MIN_QUANTILE_DRAWS:
        return np.moveaxis(np.nanquantile(draws, compute_tail_probabilities(level), -1), 0, -1)
    mean, variance = np.nanmean(draws, -1), np.nanvar(draws, -1, ddof=1)
    widened_level = math.erf(compute_critical_value(level, draw_count - 1) / math.sqrt(2))
    alpha, beta = match_beta_moments(mean, variance.clip(1e-30), min_concentration=1e-3)
    intervals = compute_beta_intervals(alpha, beta, widened_level)
    return np.where(np.isnan(intervals), mean[..., None], intervals)


def extend_intervals(intervals: np.ndarray, estimates: ArrayLike) -> np.ndarray:
    """Extend each interval, where necessary, to contain its point estimate."""
    lower, upper = np.moveaxis(intervals, -1, 0)
    return np.stack([np.minimum(lower, estimates), np.maximum(upper, estimates)], axis=-1)
