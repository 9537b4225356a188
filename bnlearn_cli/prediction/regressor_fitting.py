"""Fits a numeric target's regressor: the additive model and trees, with squared-error loss."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values
from bnlearn_cli.network.equation import NORMAL_PROBABILITIES
from bnlearn_cli.network.regressor import BoostedRegressor, sum_tree_outputs
from bnlearn_cli.prediction.additive import fit_additive_model
from bnlearn_cli.prediction.boosting import MAX_TREES, assign_folds, fit_ensemble
from bnlearn_cli.prediction.discretization import apply_fine_bins
from bnlearn_cli.regression.loss import PredictionTarget

# The target is scaled to this standard deviation, so that its gradients match a classifier's.
_TARGET_STANDARD_DEVIATION = 3
# Rows are binned by prediction, and each bin has its own residual quantiles.
_MIN_ROWS_PER_BIN, _MAX_RESIDUAL_BINS = 250, 8
_MIN_TRAINING_ROWS = 12


def fit_regressor(
    dataset: Dataset,
    target: str,
    auto_binned: Collection[str],
    effort: float,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> BoostedRegressor | None:
    """Fit to a `dataset` without missing values. Return None unless `target` is continuous."""
    if target not in dataset.values:
        return None
    dataset = dataset.take_rows(np.flatnonzero(np.isfinite(dataset.values[target])))
    target_values = dataset.values[target]
    if dataset.row_count < _MIN_TRAINING_ROWS or not np.ptp(target_values):
        return None
    center = float(target_values.mean())
    scale = float(target_values.std()) / _TARGET_STANDARD_DEVIATION
    loss = PredictionTarget.from_numeric_values((target_values - center) / scale)
    finely_binned = apply_fine_bins(
        dataset.select_columns([name for name in dataset.names if name != target]), auto_binned
    )[0]
    fold_weights, fold_count = assign_folds(
        dataset, factorize_values(dataset.codes[dataset.column_index[target]]), 1, rng
    )
    additive = fit_additive_model(finely_binned, loss, fold_weights, fold_count, workers)
    all_features_mask = np.ones((1, len(finely_binned.names)), bool)
    max_trees = math.ceil(MAX_TREES * effort)
    ensemble = fit_ensemble(
        finely_binned, loss, additive, all_features_mask, fold_weights, max_trees, rng, workers
    )

    fold_indices, row_indices = np.nonzero(fold_weights[:fold_count])
    held_out_predictions = additive.logits[row_indices, fold_indices, 0].astype(float)
    for fold_index, fold_trees in enumerate(ensemble.fold_trees):
        codes = finely_binned.codes[:, row_indices[fold_indices == fold_index]]
        held_out_predictions[fold_indices == fold_index] += sum_tree_outputs(
            fold_trees.splits, fold_trees.leaf_values[..., 0], codes
        )
    bin_centers, residual_quantiles = _compute_residual_quantiles(
        center + scale * held_out_predictions,
        target_values[row_indices],
        fold_weights[fold_indices, row_indices],
    )
    trees = ensemble.trees
    decimals = 5 - math.floor(math.log10(scale))
    return BoostedRegressor(
        [replace(variable, means=()) for variable in finely_binned.variables],
        center + scale * float(additive.intercept.mean()),
        [(scale * term.mean(axis=(1, 2))).round(decimals) for term in additive.terms],
        trees.splits,
        (scale * trees.leaf_values[..., 0]).round(decimals),
        bin_centers.round(decimals),
        residual_quantiles.round(decimals),
    )


def _compute_residual_quantiles(
    predicted: np.ndarray, true_values: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's mean prediction, and its residual quantiles by split conformal
    prediction."""
    bin_count = (
        int(np.clip(len(true_values) // _MIN_ROWS_PER_BIN, 1, _MAX_RESIDUAL_BINS))
        if np.ptp(predicted)
        else 1
    )
    bins = np.array_split(np.argsort(predicted, kind="stable"), bin_count)
    quantiles = []
    for bin_rows in bins:
        residuals = (true_values - predicted)[bin_rows]
        order = np.argsort(residuals)
        ranks = np.cumsum(weights[bin_rows][order])
        quantile_ranks = NORMAL_PROBABILITIES * ranks[-1] * (1 + 1 / len(bin_rows))
        quantiles.append(np.interp(quantile_ranks, ranks, residuals[order]))
    return np.array([predicted[bin_rows].mean() for bin_rows in bins]), np.array(quantiles)
