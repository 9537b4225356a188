"""Rubin's rules. The first axis of `estimates` indexes the imputations."""

import numpy as np


def pool_estimates(
    estimates: np.ndarray, covariances: np.ndarray, contrast: np.ndarray, degrees_of_freedom: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the pooled estimates, their total covariances and their degrees of freedom.

    Args:
        estimates: Shape [imputation, outcome, parameter].
        covariances: Shape [imputation, outcome, parameter, parameter].
        contrast: Weights of the parameters whose sum the degrees of freedom refer to.
        degrees_of_freedom: Those of a complete-data analysis.
    """
    imputation_count = len(estimates)
    deviations = _center_estimates(estimates)
    within = covariances.mean(axis=0)
    between = (
        np.einsum("ioa,iob->oab", deviations, deviations)
        / (imputation_count - 1)
        * (1 + 1 / imputation_count)
    )
    fraction = _compute_missing_information(
        (contrast @ within @ contrast).sum(), (contrast @ between @ contrast).sum()
    )
    reciprocal = float(fraction) ** 2 / (imputation_count - 1) + 1 / degrees_of_freedom
    return estimates.mean(axis=0), within + between, 1 / max(reciprocal, 1e-12)


def compute_observed_information(estimates: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Return 1 - the fraction of missing information, in the limit of many imputations.

    `within` is the complete-data variance, summed over the last axis of `estimates`.
    """
    between = (_center_estimates(estimates) ** 2).sum(axis=(0, -1)) / (len(estimates) - 1)
    return 1 - _compute_missing_information(within, between)


def draw_mixing_weights(
    rng: np.random.Generator, draw_count: int, imputation_count: int
) -> np.ndarray:
    """Draw the weights for `mix_deviations`, with shape [draw, imputation]."""
    normal = rng.standard_normal((draw_count, imputation_count))
    return normal / np.sqrt(rng.chisquare(imputation_count - 1, (draw_count, 1)))


def mix_deviations(estimates: np.ndarray, mixing_weights: np.ndarray) -> np.ndarray:
    """Return errors by [draw, ...]: Student's t, scaled by the between-imputation covariance.

    Estimates that are mixed with the same `mixing_weights` keep their correlations.
    """
    return np.tensordot(mixing_weights, _center_estimates(estimates), 1)


def _center_estimates(estimates: np.ndarray) -> np.ndarray:
    return estimates - estimates.mean(axis=0)


def _compute_missing_information(within: np.ndarray, between: np.ndarray) -> np.ndarray:
    return between / np.maximum(within + between, 1e-300)
