"""Means by augmented inverse probability weighting (Robins et al. 1994).

An outcome model m predicts Y, and a propensity model the probability of each arm with an observed
outcome. The estimate is doubly robust. In population h (h = 1 for the ATE), arm a has the mean

    μ(a) = mean of [ h·m(a, Z) + w(a)·(Y − m(a, Z)) ],   w(a) ∝ 1(X = a) · E(h | Z) / P(X = a | Z)
"""

import numpy as np

from bnlearn_cli.causal.means import InfluenceEstimate, has_rare_arm
from bnlearn_cli.causal.nuisance import NuisanceModels

_SMALL_ARM_ROW_COUNT = 20


class AipwEstimator:
    """AIPW estimator of each arm's mean in one or more target populations.

    Attributes:
        poor_overlap_fraction: The fraction of the first population in which some arm is rare.
    """

    def __init__(
        self,
        nuisance: NuisanceModels,
        arms: np.ndarray,
        populations: np.ndarray,
        is_treated: np.ndarray | None = None,
    ) -> None:
        """Compute the inverse probability weights.

        `arms` are indicators by [row, arm], baseline first, and `populations` are masks by
        [population, row]. `is_treated` restricts each population to its treated rows (ATT).
        """
        self._nuisance = nuisance
        self._arms = arms
        self._outcome_design = nuisance.build_outcome_design(arms)
        normalized_weights = nuisance.sandwich.normalized_weights
        prevalence = normalized_weights @ arms
        is_binary = arms.shape[1] == 2 and arms.any(axis=1).all()
        propensity = nuisance.predict_means(
            1.0 * arms[:, : 1 if is_binary else None], is_logistic=True
        )
        if is_binary:
            propensity = np.hstack([propensity, 1 - propensity])
        # Truncation (Gruber et al. 2022) limits the influence of any single row.
        sample_size = max(nuisance.effective_sample_size, 3)
        truncated_propensity = propensity.clip(
            prevalence * min(10 / np.sqrt(sample_size) / np.log(sample_size), 0.2)
        )
        weights = populations[:, :, None] * arms / truncated_propensity
        is_rare = has_rare_arm(propensity, prevalence)
        if is_treated is not None:
            treated_column = 1.0 * is_treated[:, None]
            weights *= (
                truncated_propensity[:, 1:]
                if is_binary
                else nuisance.predict_means(treated_column, is_logistic=True)
            )
            populations = populations & is_treated
            is_rare = has_rare_arm(propensity[:, :1], prevalence[:1])
        self.poor_overlap_fraction = float(
            np.average(is_rare, weights=normalized_weights * populations[0])
        )
        self._populations = (populations / (populations @ normalized_weights)[:, None])[:, :, None]
        self._weights = weights / (normalized_weights @ weights)[:, None]
        self._weight_imbalance = normalized_weights[:, None] * (self._populations - self._weights)
        self._row_weights = np.hstack(self._weights)
        self._inverse_sample_sizes = nuisance.sandwich.compute_inverse_sample_size(
            self._row_weights
        )

    def estimate_means(self, outcome: np.ndarray, is_risk: bool) -> InfluenceEstimate:
        """Estimate the outcome's means, by [population × arm]."""
        sandwich = self._nuisance.sandwich
        fit, predictions, residuals = self._nuisance.fit_outcome_model(
            outcome, self._arms, *self._outcome_design, is_risk
        )
        terms = self._populations * predictions + self._weights * residuals[:, None]
        means = sandwich.normalized_weights @ terms
        influence = np.hstack(terms - self._populations * means[:, None])

        # Imbalance left by the weights propagates the outcome model's uncertainty.
        imbalance = self._nuisance.compute_imbalance(
            self._weight_imbalance * fit.compute_mean_derivative(predictions)
        )
        additional_covariance = imbalance @ fit.covariance @ imbalance.T
        if is_risk:  # An arm without events still has nonzero variance.
            means = means.clip(0, 1)
            additional_covariance += np.diag(self._inverse_sample_sizes**2)
        else:  # A small arm's variance may be underestimated, so raise it toward the pooled one.
            variance = np.average(
                residuals**2, weights=sandwich.normalized_weights * self._arms.any(axis=1)
            )
            residual_variances = sandwich.compute_inverse_sample_size(
                self._row_weights * residuals[:, None]
            )
            variance_deficit = (variance * self._inverse_sample_sizes - residual_variances).clip(0)
            additional_covariance += np.diag(
                variance_deficit / (1 + 1 / (_SMALL_ARM_ROW_COUNT * self._inverse_sample_sizes))
            )
        degrees_of_freedom = sandwich.compute_degrees_of_freedom(self._weights[0])
        return InfluenceEstimate(
            means.ravel(), influence, additional_covariance, degrees_of_freedom
        )
