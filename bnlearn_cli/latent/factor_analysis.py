"""Groups columns by exploratory factor analysis of their correlations."""

from math import log, sqrt

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from bnlearn_cli.regression.least_squares import solve_least_squares

MIN_ITEMS = 3  # Fewer cannot identify a common cause.
_MIN_LOADING = 0.3  # conventional: the factor then explains about 10% of an item's variance
_MAX_LOADING = 0.999  # keeps each item's unique variance positive
_FACTOR_COUNT_MARGIN = 2  # additional factor counts tried beyond the best so far
_ITERATION_COUNT = 25
_PROMAX_POWER = 4

ItemGroups = list[list[int]]


def find_item_groups(correlations: np.ndarray, sample_size: float) -> ItemGroups:
    """Return groups of column indices, each of which indicates one factor.

    Each factor count gives one grouping, and one with more groups is preferred if its BIC is
    better. The counts tried are centered on the number of eigenvalues above the noise threshold
    (Marchenko and Pastur 1967). Highly correlated factors need a larger count.
    """
    column_count = len(correlations)
    noise_threshold = (1 + sqrt(column_count / sample_size)) ** 2
    signal_count = int((np.linalg.eigvalsh(correlations) > noise_threshold).sum())
    best_groups: ItemGroups = []
    best_bic = np.inf
    factor_count = max(signal_count - _FACTOR_COUNT_MARGIN, 1)
    max_factor_count = signal_count + _FACTOR_COUNT_MARGIN
    while factor_count <= min(max_factor_count, column_count // MIN_ITEMS):
        groups = _group_by_highest_loading(
            _rotate_promax(_compute_principal_axes(correlations, factor_count))
        )
        if (
            len(groups) > len(best_groups)
            and (bic := _approximate_bic(correlations, groups, sample_size)) < best_bic
        ):
            best_groups = groups
            best_bic = bic
            max_factor_count = max(max_factor_count, factor_count + _FACTOR_COUNT_MARGIN)
        factor_count += 1
    return [
        group
        for group in best_groups
        if _has_common_factor(correlations[np.ix_(group, group)], sample_size, column_count)
    ]


def _has_common_factor(correlations: np.ndarray, sample_size: float, column_count: int) -> bool:
    """Return whether a one-factor model outscores both independence and the items' Chow-Liu (1968)
    tree, by Gaussian BIC.

    The comparison with independence corrects for selecting the items from `column_count` columns.
    """
    item_count = len(correlations)
    loadings = _compute_principal_axes(correlations, 1).clip(-_MAX_LOADING, _MAX_LOADING)
    implied = loadings @ loadings.T
    np.fill_diagonal(implied, 1)
    deviance = np.linalg.slogdet(implied)[1] + np.trace(np.linalg.solve(implied, correlations))
    factor_gain = sample_size / 2 * (item_count - deviance)
    log_residual_variances = np.log1p(-(correlations.clip(-_MAX_LOADING, _MAX_LOADING) ** 2))
    tree_gain = -sample_size / 2 * minimum_spanning_tree(np.triu(log_residual_variances, 1)).sum()
    parameter_penalty = log(sample_size) / 2
    return bool(
        factor_gain
        > max(tree_gain + parameter_penalty, item_count * (parameter_penalty + log(column_count)))
    )


def _compute_principal_axes(correlations: np.ndarray, factor_count: int) -> np.ndarray:
    """Return loadings of shape [column, factor], by principal axis factoring with iterated
    communalities."""
    reduced = correlations.copy()
    communalities = np.abs(correlations - np.eye(len(reduced))).max(axis=1)
    axes = np.linalg.eigh(correlations)[1][:, -factor_count:]
    for _ in range(_ITERATION_COUNT):
        np.fill_diagonal(reduced, communalities)
        axes = np.linalg.qr(reduced @ axes + axes)[0]
        variances, rotation = np.linalg.eigh(axes.T @ reduced @ axes)
        loadings = axes @ rotation * np.sqrt(variances.clip(1e-9))
        communalities = (loadings**2).sum(axis=1).clip(max=1)
    return loadings


def _rotate_promax(loadings: np.ndarray) -> np.ndarray:
    """Apply varimax (Kaiser 1958), then the oblique promax rotation (Hendrickson and White
    1964)."""
    rotated = loadings
    for _ in range(_ITERATION_COUNT):
        gradient = loadings.T @ (rotated**3 - rotated * (rotated**2).mean(axis=0))
        left, _, right = np.linalg.svd(gradient)
        rotated = loadings @ left @ right
    target = np.sign(rotated) * np.abs(rotated) ** _PROMAX_POWER
    transform = solve_least_squares(rotated, target / np.abs(target).max(axis=0).clip(1e-300))
    return rotated @ transform * np.sqrt(np.diag(np.linalg.pinv(transform.T @ transform)))


def _group_by_highest_loading(loadings: np.ndarray) -> ItemGroups:
    magnitudes = np.abs(loadings)
    factor_indices = np.where(magnitudes.max(axis=1) >= _MIN_LOADING, magnitudes.argmax(axis=1), -1)
    groups = (
        np.flatnonzero(factor_indices == factor).tolist() for factor in range(magnitudes.shape[1])
    )
    return sorted(group for group in groups if len(group) >= MIN_ITEMS)


def _approximate_bic(correlations: np.ndarray, groups: ItemGroups, sample_size: float) -> float:
    """Approximate the BIC (lower is better) of a model in which each item loads on one factor.

    The factors and the ungrouped columns correlate freely.
    """
    column_count = len(correlations)
    grouped = [item for group in groups for item in group]
    loadings = np.zeros((column_count, len(groups)))
    for factor, group in enumerate(groups):
        loadings[group, factor] = _compute_principal_axes(correlations[np.ix_(group, group)], 1)[
            :, 0
        ]
    loadings = np.hstack([loadings, np.delete(np.eye(column_count), grouped, axis=1)])
    scores = loadings / (loadings**2).sum(axis=0)
    factor_correlations = scores.T @ correlations @ scores
    np.fill_diagonal(factor_correlations, 1)
    residuals = np.triu(correlations - loadings @ factor_correlations @ loadings.T, 1)
    dimension = len(factor_correlations)
    parameter_count = len(grouped) + dimension * (dimension - 1) / 2
    return float(sample_size * (residuals**2).sum() + parameter_count * log(sample_size))
