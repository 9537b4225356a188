"""Supervised selection of bin edges for predicting a target."""

from collections.abc import Collection

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.prediction.tree_kernels import ObliviousTrees
from bnlearn_cli.preprocessing.discretization import find_round_edges, rebin_variables

_QUANTILE_LEVELS = np.linspace(0, 1, 25)[1:-1]
_MAX_TREE_EDGES = 15  # bin edges selected by split gain, per variable
_MAX_LOGIT_CHANGE = 0.3  # of the additive term within one bin
_MIN_GAIN_FRACTION = 5e-4  # of a bin edge, relative to the trees' total gain


def apply_fine_bins(
    dataset: Dataset, auto_binned: Collection[str]
) -> tuple[Dataset, dict[str, tuple[float, ...]]]:
    candidate_edges = {
        name: edges
        for name in auto_binned
        if name in dataset.values and (edges := compute_candidate_edges(dataset.values[name]))
    }
    return rebin_variables(dataset, candidate_edges), candidate_edges


def compute_candidate_edges(values: np.ndarray) -> tuple[float, ...]:
    """Return rounded candidate edges: half at quantiles of the rows, and half at quantiles of the
    distinct values, which matters if most rows have the same value."""
    sorted_values = np.sort(values[np.isfinite(values)])
    if len(distinct := np.unique(sorted_values)) < 2:
        return ()
    row_quantiles = np.searchsorted(
        distinct, sorted_values[(_QUANTILE_LEVELS * len(sorted_values)).astype(int)]
    )
    value_quantiles = ((_QUANTILE_LEVELS - _QUANTILE_LEVELS[0] / 2) * len(distinct)).astype(int)
    starts = np.unique(
        np.concatenate([[1], row_quantiles, value_quantiles]).clip(1, len(distinct) - 1)
    )
    bounds = np.union1d(distinct[starts - 1], distinct[starts])
    return tuple(
        find_round_edges(bounds)[0][np.searchsorted(bounds, distinct[starts]) - 1].tolist()
    )


def select_bin_edges(
    candidate_edges: tuple[float, ...], variable_index: int, trees: ObliviousTrees, term: np.ndarray
) -> tuple[float, ...]:
    """Select the edges with the highest split gain, and enough to approximate the additive `term`,
    which is by [bin, logit]. If there are none, select the middle candidate."""
    split_variables, first_states, last_states = np.moveaxis(trees.splits, -1, 0)
    is_threshold_split = (
        (split_variables == variable_index)
        & (first_states == 0)
        & (last_states < len(candidate_edges))
    )
    edge_indices = np.arange(len(candidate_edges))
    gains = np.bincount(
        last_states[is_threshold_split], trees.gains[is_threshold_split], len(candidate_edges)
    )
    selected: list[int] = []
    while len(selected) < _MAX_TREE_EDGES and gains.max() > _MIN_GAIN_FRACTION * trees.gains.sum():
        selected.append(int(gains.argmax()))
        # Discount the neighboring edges.
        gains = gains * (1 - np.exp(-np.abs(edge_indices - selected[-1])))
    logit_changes = np.abs(np.diff(term[: len(candidate_edges) + 1], axis=0)).max(axis=1)
    accumulated_change = 0.0
    for edge_index, logit_change in enumerate(logit_changes):
        accumulated_change += logit_change
        if accumulated_change > _MAX_LOGIT_CHANGE or edge_index in selected:
            selected.append(edge_index)
            accumulated_change = 0.0
    return tuple(
        candidate_edges[edge_index]
        for edge_index in sorted(set(selected)) or [len(candidate_edges) // 2]
    )
