"""Boosted oblivious trees on fine bins, which predict the value of a continuous target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.equation import NORMAL_SCORES
from bnlearn_cli.uncertainty.intervals import compute_critical_value


@dataclass(frozen=True, eq=False)
class BoostedRegressor:
    """Predicts an intercept, plus an additive term per variable, plus a leaf value per tree."""

    variables: Sequence[Variable]  # binned independently of the network
    intercept: float
    additive_terms: Sequence[np.ndarray]  # for each variable, by [state]
    splits: (
        np.ndarray
    )  # [tree, level, (variable, first state, last state)]; variable -1 is no split
    leaf_values: np.ndarray  # [tree, leaf]; the split at each level sets one bit of the leaf index
    calibration_centers: np.ndarray  # [calibration bin]: typical predictions, ascending
    residual_quantiles: (
        np.ndarray
    )  # [calibration bin, NORMAL_SCORES]: quantiles of held-out residuals

    def predict_means(self, codes: np.ndarray) -> np.ndarray:
        """Predict from `codes` by [variable, row], which must have no missing values."""
        means = np.full(codes.shape[1], self.intercept)
        for term, variable_codes in zip(self.additive_terms, codes, strict=True):
            means += term[variable_codes]
        return means + sum_tree_outputs(self.splits, self.leaf_values, codes)

    def predict_intervals(self, means: np.ndarray, level: float) -> np.ndarray:
        """Return prediction intervals by [row, (lower, upper)]."""
        critical_value = compute_critical_value(level)
        error_bounds = np.array(
            [
                np.interp([-critical_value, critical_value], NORMAL_SCORES, quantiles)
                for quantiles in self.residual_quantiles
            ]
        )
        return np.transpose(
            [means + np.interp(means, self.calibration_centers, bound) for bound in error_bounds.T]
        )


def sum_tree_outputs(splits: np.ndarray, leaf_values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    sums = np.zeros(codes.shape[1])
    for tree_splits, leaves in zip(splits.tolist(), leaf_values, strict=True):
        leaf_indices = np.zeros(codes.shape[1], np.uint8)
        for level, (variable, first_state, last_state) in enumerate(tree_splits):
            if variable >= 0:
                is_within = (codes[variable] >= first_state) & (codes[variable] <= last_state)
                leaf_indices += is_within.view(np.uint8) * np.uint8(1 << level)
        sums += leaves.take(leaf_indices)
    return sums
