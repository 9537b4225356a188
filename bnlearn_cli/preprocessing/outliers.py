"""Finds multivariate outliers: a few rows that are extreme in several continuous variables.

One such row, such as all zeros, can make independent variables appear dependent. Outliers that
another variable explains, such as the damage on days with a storm, are retained.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from bnlearn_cli.data.dataset import Dataset, count_distinct_values
from bnlearn_cli.notes import NoteKind

# The quantile that estimates each tail's scale, and so the maximum proportion of outliers.
_TAIL_PROBABILITY = 0.05
_FALSE_POSITIVE_RATE = 0.01  # probability that a normal column has any row beyond a fence
_MIN_OUTLIER_RATIO = 10  # of an outlier's count of outlying columns to the mean count
_MIN_REGIME_ROW_COUNT = 4  # that an outlying variable can explain; fewer may be data errors
_SIGNIFICANCE_LEVEL = 0.01  # at which a variable explains outliers, before Bonferroni's correction


def drop_multivariate_outliers(dataset: Dataset, kind: NoteKind = NoteKind.OUTLIER_ROWS) -> Dataset:
    """Drop multivariate outliers before independence tests, and list them in a note of `kind`.

    A lagged dataset is returned unchanged, since it was screened before lagging.
    """
    if len(dataset.values) < 2 or dataset.design.lagged_variables:
        return dataset
    outlying_counts = np.zeros(dataset.row_count, int)
    distance = np.zeros(dataset.row_count)
    is_outlier = {}
    for name in sorted(dataset.values):
        fence_distances = _compute_fence_distances(dataset.values[name], dataset.weights)
        is_outlier[name] = fence_distances > 0
        outlying_counts += fence_distances > 0
        distance += fence_distances
    frequencies = dataset.design.frequencies
    mean_count = np.average(outlying_counts, weights=frequencies)
    candidate_rows = np.flatnonzero(outlying_counts >= max(2, _MIN_OUTLIER_RATIO * mean_count))
    if len(candidate_rows):
        candidate_rows = candidate_rows[
            ~_find_explained_outliers(dataset, candidate_rows, is_outlier)
        ]
    ranked_rows = candidate_rows[
        np.lexsort([-distance[candidate_rows], -outlying_counts[candidate_rows]])
    ]
    max_outlier_count = min(
        math.log2(dataset.design.case_count), _TAIL_PROBABILITY * dataset.design.case_count
    )
    outlier_rows = np.sort(
        ranked_rows[np.cumsum(frequencies[ranked_rows]) <= math.ceil(max_outlier_count)]
    )
    if not len(outlier_rows):
        return dataset
    note = kind(
        names=[f"{row_number:,}" for row_number in dataset.design.get_row_numbers(outlier_rows)]
    )
    return replace(
        dataset.take_rows(np.delete(np.arange(dataset.row_count), outlier_rows)),
        notes=[*dataset.notes, note],
    )


def _find_explained_outliers(
    dataset: Dataset, candidate_rows: np.ndarray, is_outlier: dict[str, np.ndarray]
) -> np.ndarray:
    """Return a mask of the `candidate_rows` that concentrate in one stratum of another variable.

    A placeholder row, which repeats one number in all its outlying columns, is never explained.
    """
    outlying = np.array(
        [
            np.where(mask[candidate_rows], dataset.values[name][candidate_rows], np.nan)
            for name, mask in is_outlier.items()
        ]
    )
    is_candidate = np.nanmin(outlying, axis=0) < np.nanmax(outlying, axis=0)
    candidates, frequencies = candidate_rows[is_candidate], dataset.design.frequencies
    is_explained = np.zeros(dataset.row_count, bool)
    for name in dataset.names if len(candidates) else ():
        is_outlying = name in is_outlier and is_outlier[name][candidates].any()
        if is_outlying and frequencies[candidates].sum() < _MIN_REGIME_ROW_COUNT:
            continue
        for stratum in _iter_strata(dataset, name, candidates):
            members = candidates[stratum[candidates]]
            member_count = int(frequencies[members].sum())
            proportion = np.average(stratum, weights=frequencies)
            combinations = math.comb(int(frequencies[candidates].sum()), member_count)
            log_p_bound = math.log(combinations) + member_count * math.log(proportion)
            if log_p_bound < math.log(_SIGNIFICANCE_LEVEL / len(dataset.names)):
                is_explained[members] = True
    return is_explained[candidate_rows]


def _iter_strata(dataset: Dataset, name: str, row_indices: np.ndarray) -> Iterator[np.ndarray]:
    """Yield masks of the states in `row_indices`, or of the two tails that contain all those
    rows."""
    if (values := dataset.values.get(name)) is None:
        codes = dataset.codes[dataset.column_index[name]]
        yield from (codes == code for code in np.unique(codes[row_indices]))
    elif not np.isnan(values[row_indices]).any():
        yield from (values >= values[row_indices].min(), values <= values[row_indices].max())


def _compute_fence_distances(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each value's distance outside the fences, as a multiple of their separation.

    The fences bound the expected range of a normal or log-normal sample of this size.
    """
    distinct, counts = count_distinct_values(values, weights)
    if len(distinct) < 2:
        return np.zeros(len(values))
    sample_size = max(counts.sum(), 2)
    low, median, high = distinct[
        np.searchsorted(
            np.cumsum(counts),
            sample_size * np.array([_TAIL_PROBABILITY, 0.5, 1 - _TAIL_PROBABILITY]),
        ).clip(max=len(distinct) - 1)
    ]
    if low == high:
        return np.zeros(len(values))
    quantile_ratio = NormalDist().inv_cdf(
        1 - _FALSE_POSITIVE_RATE / sample_size
    ) / NormalDist().inv_cdf(1 - _TAIL_PROBABILITY)
    lower = median - quantile_ratio * (median - low or high - median)
    upper = median + quantile_ratio * (high - median or median - low)
    if median > 0 and low >= 0:
        upper = max(upper, high * min(high / median, 1e6) ** (quantile_ratio - 1))
    fence_distances = np.fmax(lower - values, values - upper)
    return np.nan_to_num(fence_distances.clip(0) / (upper - lower), posinf=1.0)
