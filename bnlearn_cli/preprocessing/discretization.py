"""Chooses the bin edges that are most informative about a variable's neighbors in the graph.

The graph is learned from the continuous values, so the bins serve only the CPTs. Dynamic
programming finds the round edges that preserve the most mutual information with the neighbors
(Friedman and Goldszmidt 1996), and BIC selects their number.
"""

from collections.abc import Collection
from dataclasses import replace
from math import prod

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag, build_neighbor_map
from bnlearn_cli.preprocessing.bins import (
    DEFAULT_BIN_COUNT,
    apply_bin_edges,
    compute_quantile_edges,
)

_MAX_BINS = 10
_CPT_CELL_BOUNDS = 2000, 20_000  # A CPT may have one cell per data row, within these bounds.
_MAX_SAMPLE_ROWS = 50_000
_MAX_NEIGHBORS, _MAX_CLASSES = 12, 12
_CANDIDATE_QUANTILES = 0.5 + 0.5 * np.tanh(np.linspace(-3.3, 3.3, 45))  # denser in the tails
# Nats per nat of bin entropy. It favors equal-frequency bins where edges are uninformative.
_ENTROPY_WEIGHT = 30
_ROUNDNESS_WEIGHT = 0.5  # nats per factor of ten in an edge's roundness


def discretize_by_quantiles(dataset: Dataset, names: Collection[str]) -> Dataset:
    """Rebin `names` into the equal-frequency bins that contingency-table tests use."""
    edges_by_name = {
        name: compute_quantile_edges(dataset.values[name], dataset.weights, DEFAULT_BIN_COUNT)
        for name in names
    }
    return rebin_variables(
        dataset, {name: bin_edges for name, bin_edges in edges_by_name.items() if bin_edges}
    )


def discretize_by_neighbors(dataset: Dataset, dag: Dag[str], names: Collection[str]) -> Dataset:
    """Rebin `names` by their neighbors in `dag`, with fewer bins where a CPT would be too large."""
    neighbors = build_neighbor_map(dag)
    sample = (
        dataset.sort_rows_by_hash(np.random.default_rng(0), _MAX_SAMPLE_ROWS)
        if names and dataset.row_count > _MAX_SAMPLE_ROWS
        else dataset
    )
    candidates = {
        name: _find_candidate_edges(sample, name, sorted(neighbors[name])[:_MAX_NEIGHBORS])
        for name in names
        if neighbors[name]
    }
    candidates = {name: edge_sets for name, edge_sets in candidates.items() if edge_sets}
    state_counts = dict(zip(dataset.names, dataset.state_counts.tolist(), strict=True))
    non_numeric_counts = {
        name: state_counts[name] - len(dataset.variables[dataset.column_index[name]].bins) - 1
        for name in candidates
    }

    def count_cells(family: Collection[str]) -> int:
        return prod(
            len(candidates[member][-1]) + 1 + non_numeric_counts[member]
            if member in candidates
            else state_counts[member]
            for member in family
        )

    for family in ([*dag[name], name] for name in sorted(dag)):
        max_cells = max(
            np.clip(dataset.effective_sample_size, *_CPT_CELL_BOUNDS),
            prod(state_counts[member] for member in family),
        )
        while count_cells(family) > max_cells and (
            reducible := [member for member in family if candidates.get(member, [])[1:]]
        ):
            candidates[max(reducible, key=lambda member: len(candidates[member][-1]))].pop()
    return rebin_variables(dataset, {name: edge_sets[-1] for name, edge_sets in candidates.items()})


def rebin_variables(dataset: Dataset, edges_by_name: dict[str, tuple[float, ...]]) -> Dataset:
    variables, codes = list(dataset.variables), list(dataset.codes)
    for name, bin_edges in edges_by_name.items():
        column_index = dataset.column_index[name]
        variables[column_index], codes[column_index] = apply_bin_edges(
            variables[column_index],
            codes[column_index],
            dataset.values[name],
            dataset.weights,
            bin_edges,
        )
    return (
        replace(dataset, variables=variables, codes=np.stack(codes)) if edges_by_name else dataset
    )


def _find_candidate_edges(
    dataset: Dataset, name: str, neighbors: list[str]
) -> list[tuple[float, ...]]:
    """Return the best bin edges for each bin count, up to the count that BIC selects."""
    row_indices = np.flatnonzero(np.isfinite(dataset.values[name]))
    row_indices = row_indices[np.argsort(dataset.values[name][row_indices])]
    values = dataset.values[name][row_indices]
    if len(values) < 2 or values[0] == values[-1]:
        return []
    weights = np.ones(len(row_indices)) if dataset.weights is None else dataset.weights[row_indices]
    neighbor_codes = [
        _pool_neighbor_states(dataset, dataset.column_index[neighbor], row_indices, weights)
        for neighbor in neighbors
    ]
    cdf = np.cumsum(weights) / weights.sum()
    value_indices = np.union1d(
        np.searchsorted(cdf, _CANDIDATE_QUANTILES), np.searchsorted(cdf, np.arange(1, 12) / 12)
    )
    edge_penalty = sum(codes.max() - 1 for codes in neighbor_codes) / 2 * np.log(
        weights.sum()
    ) + np.log(len(value_indices))
    for is_last in (False, True):  # The second pass refines the grid around the first's edges.
        bin_edges, roundness = find_round_edges(np.unique(values[[0, *value_indices, -1]]))
        starts = np.append(0, np.searchsorted(values, bin_edges))
        partitions, scores = _find_best_partitions(
            _score_segments(starts, neighbor_codes, weights), roundness
        )
        best_index = max(
            int(np.argmax(scores - edge_penalty * np.arange(len(scores)))),
            min(DEFAULT_BIN_COUNT - 2, len(scores) - 1),
        )
        if not is_last:
            search_ranges = [
                starts[[max(segment - 1, 0), segment + 1]]
                if segment + 1 < len(starts)
                else [starts[segment - 1], len(values)]
                for segment in partitions[best_index]
            ]
            refined_indices = (
                np.linspace(low - 1, high, 12).astype(int) for low, high in search_ranges
            )
            selected_starts = starts[
                [*partitions[min(DEFAULT_BIN_COUNT - 2, best_index)], *partitions[best_index]]
            ]
            value_indices = np.concatenate(
                [*refined_indices, selected_starts, selected_starts - 1]
            ).clip(0, len(values) - 1)
    return [
        tuple(bin_edges[np.array(partition) - 1].tolist())
        for partition in partitions[min(DEFAULT_BIN_COUNT - 2, best_index) : best_index + 1]
    ]


def _pool_neighbor_states(
    dataset: Dataset, column_index: int, row_indices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Recode a neighbor's states from 1 by descending frequency, pooling rare ones. Missing is
    0."""
    codes, state_count = (
        dataset.codes[column_index, row_indices],
        dataset.state_counts[column_index],
    )
    ranks = np.argsort(
        np.argsort(-np.bincount(codes, weights, state_count + 1)[:state_count], kind="stable")
    )
    return np.append(1 + ranks.clip(max=_MAX_CLASSES - 1), 0)[codes]


def find_round_edges(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the roundest number in each interval `(values[i], values[i + 1]]`, and its bonus."""
    low, high = values[:-1, None], values[1:, None]
    powers = np.arange(
        np.ceil(np.log10(np.abs(values).max())), np.floor(np.log10((high - low).min())) - 2, -1
    )
    steps = np.outer(10.0**powers, [1, 0.5]).ravel()
    multiples = np.floor(high / steps + 1e-9) * steps
    step_indices = (multiples > low + 1e-9 * steps).argmax(axis=1)
    bin_edges = (
        np.array(
            [
                float(f"{multiple:.15g}")
                for multiple in multiples[np.arange(len(step_indices)), step_indices]
            ]
        )
        + 0.0
    )
    is_inside = (bin_edges > values[:-1]) & (bin_edges <= values[1:])
    return np.where(is_inside, bin_edges, values[1:]), _ROUNDNESS_WEIGHT * np.log10(
        steps[step_indices] / steps[step_indices].max()
    )


def _score_segments(
    starts: np.ndarray, neighbor_codes: list[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    """Return, by [first segment, end segment], the neighbors' log-likelihood of that span as a bin.

    `starts` holds each segment's first row. The end segment is exclusive.
    """
    segment_ids = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(weights)))
    first, end = np.triu_indices(len(starts) + 1, 1)

    def sum_n_log_n(counts: np.ndarray) -> np.ndarray:
        cumulative_counts = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)])
        span_counts = (cumulative_counts[end] - cumulative_counts[first]).clip(1e-300)
        return (span_counts * np.log(span_counts)).sum(axis=1)

    scores = -_ENTROPY_WEIGHT * sum_n_log_n(
        np.bincount(segment_ids, weights / weights.sum(), len(starts))[:, None]
    )
    for codes in neighbor_codes:
        class_count = codes.max() + 1
        counts = np.bincount(
            segment_ids * class_count + codes, weights, len(starts) * class_count
        ).reshape(-1, class_count)[:, 1:]
        scores += sum_n_log_n(counts) - sum_n_log_n(counts.sum(axis=1, keepdims=True))
    score_matrix = np.full((len(starts) + 1, len(starts) + 1), -np.inf)
    score_matrix[first, end] = scores
    return score_matrix


def _find_best_partitions(
    segment_scores: np.ndarray, bonus: np.ndarray
) -> tuple[list[list[int]], np.ndarray]:
    """Return, for 1, 2, ... edges, the segments that start a bin and the partition's score."""
    best_scores, backpointers, partitions, scores = segment_scores[0], [], [], []
    for _ in range(min(_MAX_BINS - 1, len(bonus))):
        totals = (best_scores + np.concatenate([[0], bonus, [0]]))[:, None] + segment_scores
        best_scores = totals.max(axis=0)
        backpointers.append(totals.argmax(axis=0))
        boundaries = [len(best_scores) - 1]
        for backpointer in reversed(backpointers):
            boundaries.append(int(backpointer[boundaries[-1]]))
        partitions.append(boundaries[:0:-1])
        scores.append(best_scores[-1])
    return partitions, np.array(scores)
