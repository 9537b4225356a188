"""Sandwich standard errors from influence functions, cluster-robust if rows are dependent."""

import math

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import sum_by_group


class SandwichEstimator:
    """Sandwich covariance estimator for a dataset's sampling design.

    Attributes:
        normalized_weights: The row weights, which sum to 1.
        clusters: Each row's cluster index, or None if the rows are independent.
    """

    def __init__(self, dataset: Dataset) -> None:
        weights = dataset.design.effective_weights
        self.normalized_weights = weights / weights.sum()
        self.clusters = dataset.compute_cluster_ids() if dataset.design.is_dependent else None
        self._squared_weights = (
            self.normalized_weights * dataset.design.case_weights / weights.sum()
        )

    def compute_covariance(self, influence: np.ndarray) -> np.ndarray:
        """Return the covariance of the estimates, given `influence` by [row, estimate]."""
        if self.clusters is None:
            return (influence.T * self._squared_weights) @ influence
        cluster_sums = sum_by_group(self.clusters, self.normalized_weights[:, None] * influence)
        return cluster_sums.T @ cluster_sums * len(cluster_sums) / max(len(cluster_sums) - 1, 1)

    def compute_inverse_sample_size(self, weights: np.ndarray) -> np.ndarray:
        """Return 1 / effective sample size for each column of `weights`, which has mean 1."""
        return self._squared_weights @ weights**2

    def compute_degrees_of_freedom(self, weights: np.ndarray) -> float:
        """Return Welch's degrees of freedom for a contrast of means with `weights` by [row, mean],
        or infinity without clusters."""
        if self.clusters is None:
            return math.inf
        squared_cluster_weights = (
            sum_by_group(self.clusters, self.normalized_weights[:, None] * weights) ** 2
        )
        variances = squared_cluster_weights.sum(axis=0)
        effective_cluster_counts = variances**2 / (squared_cluster_weights**2).sum(axis=0).clip(
            1e-300
        )
        welch = variances.sum() ** 2 / (variances**2 / (effective_cluster_counts - 1).clip(1)).sum()
        return float(np.clip(welch, 1, max(len(squared_cluster_weights) - 1, 1)))

    def compute_design_effect(self, response: np.ndarray) -> float:
        """Return the factor by which clustering inflates the variance of the mean of `response`."""
        if self.clusters is None:
            return 1.0
        centered = response - self.normalized_weights @ response
        independent_variance = self._squared_weights @ centered**2
        return max(
            float(self.compute_covariance(centered[:, None])[0, 0] / (independent_variance or 1)),
            1.0,
        )
