"""Finds columns that are identical up to relabelling or rescaling."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bnlearn_cli.data.dataset import Dataset

_SCREENING_ROW_COUNT = 256  # enough rows to distinguish most columns
_MIN_RANK_CORRELATION = 0.99  # above which two continuous columns are candidate duplicates


def find_duplicate_columns(dataset: Dataset) -> list[list[int]]:
    """Return groups of column indices that determine each other and are missing in the same
    rows."""
    non_constant = [index for index in range(len(dataset.names)) if dataset.state_counts[index] > 1]
    categorical = [index for index in non_constant if dataset.names[index] not in dataset.values]
    continuous = [index for index in non_constant if dataset.names[index] in dataset.values]
    return _group_relabelled_columns(dataset, categorical) + _group_rescaled_columns(
        dataset, continuous
    )


def find_variable_duplicates(dataset: Dataset, name: str, candidates: Sequence[str]) -> list[str]:
    """Return the `candidates` that duplicate the variable `name` on pairwise complete rows."""
    pairs = (
        dataset.select_columns([name, candidate]).drop_incomplete_rows()
        for candidate in candidates
        if candidate != name
    )
    return [pair.names[1] for pair in pairs if pair.row_count > 2 and find_duplicate_columns(pair)]


def _group_relabelled_columns(dataset: Dataset, column_indices: list[int]) -> list[list[int]]:
    """Group the columns that induce the same partition of the rows."""
    groups = [column_indices]
    for row_count in (_SCREENING_ROW_COUNT, 16 * _SCREENING_ROW_COUNT, dataset.row_count):
        columns_by_key = defaultdict(list)
        for group_index, group in enumerate(groups):
            for index in group:
                columns_by_key[
                    group_index,
                    _hash_partition(dataset.codes[index, :row_count], dataset.state_counts[index]),
                ].append(index)
        groups = [group for group in columns_by_key.values() if len(group) > 1]
    return [group for group in groups if np.ptp(dataset.codes[group[0]])]


def _hash_partition(codes: np.ndarray, missing_code: int) -> int:
    """Hash `codes` after relabelling each state by the row index of its first occurrence."""
    distinct_codes, first_rows = np.unique(codes, return_index=True)
    canonical_codes = np.zeros(missing_code + 1, np.int32)
    canonical_codes[distinct_codes] = first_rows
    canonical_codes[missing_code] = -1
    return hash(canonical_codes[codes].tobytes())


def _group_rescaled_columns(dataset: Dataset, column_indices: list[int]) -> list[list[int]]:
    """Group the continuous columns that are rescalings of the group's first column."""
    values = [dataset.values[dataset.names[index]] for index in column_indices]
    step = dataset.row_count // _SCREENING_ROW_COUNT + 1
    ranks = np.array(
        [_standardize_ranks(column_values[::step]) for column_values in values], np.float32
    )
    groups = []
    is_ungrouped = np.ones(len(column_indices), bool)
    for first in range(len(column_indices)):
        if not is_ungrouped[first]:
            continue
        correlations = np.abs(ranks[first + 1 :] @ ranks[first])
        candidates = (
            first
            + 1
            + np.flatnonzero((correlations > _MIN_RANK_CORRELATION) & is_ungrouped[first + 1 :])
        )
        duplicates = [
            index
            for index in candidates.tolist()
            if _is_duplicate_pair(values[first], values[index])
        ]
        is_ungrouped[duplicates] = False
        if duplicates:
            groups.append([column_indices[index] for index in (first, *duplicates)])
    return groups


def _standardize_ranks(column_values: np.ndarray) -> np.ndarray:
    """Return ranks with mean 0 and norm 1. A missing value has the middle rank."""
    is_observed = ~np.isnan(column_values)
    sorted_values = np.sort(column_values[is_observed])
    lower_counts = np.searchsorted(sorted_values, column_values, "left")
    higher_counts = len(sorted_values) - np.searchsorted(sorted_values, column_values, "right")
    ranks = (lower_counts - higher_counts) * is_observed
    return ranks / (np.linalg.norm(ranks) or 1)


def _is_duplicate_pair(first: np.ndarray, second: np.ndarray) -> bool:
    """Test whether the columns have equal or reversed ranks, or are collinear up to rounding."""
    is_finite = np.isfinite(first)
    if (is_finite != np.isfinite(second)).any():
        return False
    first = first[is_finite]
    second = second[is_finite]
    first_distinct, first_ranks = np.unique(first, return_inverse=True)
    second_distinct, second_ranks = np.unique(second, return_inverse=True)
    if (first_ranks == second_ranks).all() or (
        first_ranks == second_ranks.max() - second_ranks
    ).all():
        return True
    first = (first - first_distinct[0]) / np.ptp(first_distinct)
    second = (second - second_distinct[0]) / np.ptp(second_distinct)
    slope = np.cov(first, second)[0, 1] / np.var(first, ddof=1)
    rounding_error = abs(slope) * np.diff(np.unique(first)).min() + np.diff(np.unique(second)).min()
    # Rounding bounds the residuals' range. The factor allows for the error of the slope.
    return bool(np.ptp(second - slope * first) <= 1.5 * rounding_error)
