"""Discretizes continuous variables into bins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bnlearn_cli.data.dataset import count_distinct_values, get_code_dtype
from bnlearn_cli.data.variable import Variable

DEFAULT_BIN_COUNT = 4


def apply_bin_edges(
    variable: Variable,
    codes: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray | None,
    bin_edges: Sequence[float],
) -> tuple[Variable, np.ndarray]:
    """Return the variable and its codes, rebinned at `bin_edges`.

    Non-numeric states are preserved, except that one with the label of a bin merges into it.
    """
    bin_labels, old_states = format_bin_labels(bin_edges), variable.states
    states = (
        *bin_labels,
        *(
            state
            for state_index, state in enumerate(old_states)
            if not variable.is_bin(state_index) and state not in bin_labels
        ),
    )
    # A label merged into an old bin maps to the new bin of that bin's lowest values.
    bin_mapping = np.searchsorted(bin_edges, [-np.inf, *variable.bins], "right")[
        : len(variable.bins) + bool(variable.bins)
    ]
    code_mapping = np.array(
        [*bin_mapping, *map(states.index, old_states[len(bin_mapping) :]), len(states)],
        get_code_dtype(len(states)),
    )
    codes = np.where(
        np.isnan(values),
        code_mapping[codes],
        np.searchsorted(bin_edges, values, "right").astype(code_mapping.dtype),
    )
    rebinned = replace(variable, states=states, bins=tuple(map(float, bin_edges)))
    return replace(rebinned, means=compute_bin_means(rebinned, codes, values, weights)), codes


def compute_bin_means(
    variable: Variable, codes: np.ndarray, values: np.ndarray, weights: np.ndarray | None
) -> tuple[float, ...]:
    """Return the weighted mean of each bin's values, or the midpoint of an empty bin."""
    is_finite, bin_count, bin_edges = np.isfinite(values), len(variable.bins) + 1, variable.bins
    finite_weights = is_finite if weights is None else is_finite * weights
    sums, weight_sums = (
        np.bincount(codes, terms, bin_count)[:bin_count]
        for terms in (np.where(is_finite, values, 0) * finite_weights, finite_weights)
    )
    midpoints = np.array(
        [(low + high) / 2 for low, high in pairwise([bin_edges[0], *bin_edges, bin_edges[-1]])]
    )
    return tuple(
        float(f"{mean:.8g}")
        for mean in np.divide(sums, weight_sums, out=midpoints, where=weight_sums > 0)
    )


def compute_quantile_edges(
    numbers: np.ndarray, weights: np.ndarray | None, bin_count: int
) -> tuple[float, ...]:
    """Return the rounded lower edges of all but the first of `bin_count` equal-frequency bins."""
    values, counts = count_distinct_values(numbers, weights)
    bin_edges: list[float] = []
    for remaining_bins in range(bin_count, 1, -1):
        cumulative_counts = np.cumsum(counts) - counts
        if len(values) < 2:
            break
        target_size = counts.sum() // remaining_bins
        value_index = 1 + int(np.abs(cumulative_counts[1:] - target_size).argmin())
        bin_edges.append(_round_bin_edge(values, cumulative_counts, value_index, target_size / 20))
        values, counts = (
            array[np.searchsorted(values, bin_edges[-1]) :] for array in (values, counts)
        )
    return tuple(bin_edges)


def format_bin_labels(bin_edges: Sequence[float]) -> tuple[str, ...]:
    edge_labels = [repr(float(edge)).removesuffix(".0") for edge in bin_edges]
    interior_labels = (f"{low} to <{high}" for low, high in pairwise(edge_labels))
    return f"<{edge_labels[0]}", *interior_labels, f">={edge_labels[-1]}"


def _round_bin_edge(
    values: np.ndarray, cumulative_counts: np.ndarray, value_index: int, tolerance: float
) -> float:
    """Round `values[value_index]` to the fewest digits that move at most `tolerance` rows across
    it."""
    for digit_count in range(1, 17):
        edge = float(f"{values[value_index]:.{digit_count}g}") + 0.0
        edge_index = np.searchsorted(values, edge)
        if (
            0 < edge_index < len(values)
            and abs(cumulative_counts[edge_index] - cumulative_counts[value_index]) <= tolerance
        ):
            return edge
    return float(values[value_index])
