"""Finds the column in whose order the rows are serially correlated."""

from collections.abc import Mapping

import numpy as np

from bnlearn_cli.data.clock import TimeIndex, argsort_by_time, read_timestamps
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values
from bnlearn_cli.preprocessing.profile import ColumnProfile
from bnlearn_cli.regression.basis import build_indicator_basis, build_polynomial_basis
from bnlearn_cli.regression.least_squares import solve_least_squares

_MIN_STEP_COUNT = 20  # of a single series
_LAGS = 1, 2, 3, 7, 12, 24
_MIN_Z_SCORE, _MIN_COLUMN_Z_SCORE = 4, 2.5  # the second for each of several pooled columns
_STRONG_AUTOCORRELATION = 0.4
_MAX_TREND_DEGREE, _ROWS_PER_TREND_TERM = 4, 25
_MAX_LEVELS = 100  # of a factor that cycles
_MAX_COLUMNS, _MAX_ROWS = 40, 20_000  # that are tested


def infer_time_column(profiles: Mapping[str, ColumnProfile], dataset: Dataset) -> str | None:
    """Return the column with the strongest serial correlation, if any has a significant one.

    Dates and columns named as times are preferred. Any other evenly spaced numbers could be a dose,
    or number the rows of a sorted file, so only what neither would explain counts for them. A
    sort key that the file lacks leaves some correlation too, so several columns must show it.
    """
    cluster_ids = dataset.design.cluster_ids
    scores = {}
    for name, profile in sorted(profiles.items()):
        is_named = profile.is_temporal or (profile.name_hints.has_time_unit and profile.is_numeric)
        if not (is_named or _is_evenly_spaced(profile, dataset)):
            continue
        timestamps = read_timestamps(profile.column, profile.decimal)
        is_short = cluster_ids is None and len(np.unique(timestamps)) < _MIN_STEP_COUNT
        if is_short or np.isnan(timestamps).mean() > 0.1:
            continue
        steps = compute_steps(timestamps, cluster_ids)
        shuffle = np.random.default_rng(0).permutation(len(steps))  # Ties get no order.
        order, is_first = argsort_by_time(
            steps[shuffle], None if cluster_ids is None else cluster_ids[shuffle]
        )
        order = shuffle[order]
        intervals = np.diff(timestamps[order])[~is_first[1:]]
        is_regular = timestamps.dtype.kind == "M" or _are_regular_steps(intervals)
        if not (is_regular or (is_named and np.count_nonzero(intervals) > 0.95 * len(intervals))):
            continue
        other_names = sorted(set(dataset.names) - {name, dataset.design.group_column or ""})
        if not other_names:
            continue
        rows = dataset.select_columns(
            other_names[:: len(other_names) // _MAX_COLUMNS + 1]
        ).take_rows(order[:_MAX_ROWS])
        blocks = np.cumsum(is_first[:_MAX_ROWS]) - 1
        if is_named and is_regular:
            score = np.abs(_test_autocorrelation(rows.compute_standardized_ranks(), blocks)).max(
                initial=0
            )
        else:
            residuals, blocks = _remove_design(rows, blocks, steps[order[:_MAX_ROWS]])
            z_scores = _test_autocorrelation(residuals, blocks)[0]
            is_persistent = _is_strongly_autocorrelated(residuals)
            is_persistent &= z_scores > _MIN_COLUMN_Z_SCORE
            min_count = min(2, len(rows.names))
            if name not in dataset.column_index:  # A row number needs the strongest evidence.
                is_persistent &= np.isin(rows.names, list(rows.values))
                min_count = max(2, len(rows.names) // 2)
            count = is_persistent.sum()
            score = z_scores[is_persistent].sum() / np.sqrt(count) if count >= min_count else 0
        if score > _MIN_Z_SCORE:
            scores[name] = profile.is_temporal, name in dataset.column_index, score
    return max(scores, key=scores.__getitem__, default=None)


def compute_steps(timestamps: np.ndarray, cluster_ids: np.ndarray | None) -> np.ndarray:
    """Number each row's time step. Uneven times count by their rank, and missing ones come last."""
    is_known = ~np.isnan(timestamps)
    known_times, known_cluster_ids = (
        timestamps[is_known],
        None if cluster_ids is None else cluster_ids[is_known],
    )
    known_steps, is_regular = TimeIndex.from_timestamps(
        known_times, known_cluster_ids
    ).compute_steps(known_times, known_cluster_ids)
    if not is_regular.all():
        known_steps = factorize_values(known_times)
    steps = np.full(len(timestamps), known_steps.max() + 1)
    steps[is_known] = known_steps
    return steps


def _is_strongly_autocorrelated(residuals: np.ndarray) -> np.ndarray:
    products = (residuals[1:] * residuals[:-1]).sum(axis=0)
    return products > _STRONG_AUTOCORRELATION * (residuals**2).sum(axis=0)


def _is_evenly_spaced(profile: ColumnProfile, dataset: Dataset) -> bool:
    is_panel = dataset.design.cluster_ids is not None
    repeated_count = sum(count > 1 for count in profile.column.label_counts.values())
    if (repeated_count > 1 and not is_panel) or not profile.is_numeric:  # One may mean missing.
        return False
    values = dataset.values.get(profile.name)
    distinct = profile.distinct_values if values is None else np.unique(values[np.isfinite(values)])
    return len(distinct) > 2 and _has_modal_interval(np.diff(distinct))


def _are_regular_steps(intervals: np.ndarray) -> bool:
    """Test that no time repeats within a cluster, and that most intervals are equal."""
    return len(intervals) > 0 and bool(intervals.all()) and _has_modal_interval(intervals)


def _has_modal_interval(intervals: np.ndarray) -> bool:
    return bool(np.isclose(intervals, np.nanmedian(intervals), rtol=0.02, atol=0).mean() > 0.5)


def _remove_design(
    rows: Dataset, blocks: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the residuals by [row, column] given a smooth trend and the columns that lay out the
    file: its sort keys, which also split `blocks`, and factors that cycle through their levels."""
    series = rows.compute_standardized_values()
    blocks = _split_by_sort_keys(series, blocks)
    degree = np.clip(rows.row_count // _ROWS_PER_TREND_TERM, 1, _MAX_TREND_DEGREE)
    terms = [build_polynomial_basis(steps / (steps.max() or 1), degree)]
    for column, codes in zip(series.T, rows.codes, strict=True):
        periods = 1 + np.flatnonzero(column[1 : rows.row_count // 2] == column[0])[:_MAX_LEVELS]
        if any(np.array_equal(column[period:], column[:-period]) for period in periods):
            indicators = build_indicator_basis(codes, np.unique(codes)[:_MAX_LEVELS])
            terms.append(np.column_stack([column, indicators]))
    changes = np.diff(series, axis=0)
    is_monotone = (changes > 0).any(axis=0) != (changes < 0).any(axis=0)
    terms.append(series[:, is_monotone][:, :1])
    design, series = (_center_by_block(matrix, blocks) for matrix in (np.hstack(terms), series))
    return (series - design @ solve_least_squares(design, series)).round(6), blocks


def _split_by_sort_keys(series: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Split `blocks` by each key whose values form one run each within a block. The whole row is
    such a key in a contingency table that was expanded into rows."""
    keys = [*map(factorize_values, series.T), np.unique(series, axis=0, return_inverse=True)[1]]
    for key in keys:
        runs = np.cumsum(np.append(0, (np.diff(key) != 0) | (np.diff(blocks) != 0)))
        is_coarse = blocks[-1] < runs[-1] < len(runs) / 2
        if is_coarse and len(np.unique(blocks * (key.max() + 1) + key)) == runs[-1] + 1:
            return _split_by_sort_keys(series, runs)
    return blocks


def _center_by_block(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    return columns - _average_by_block(columns, blocks)


def _average_by_block(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.diff(blocks, prepend=-1))
    return (np.add.reduceat(columns, starts) / np.bincount(blocks)[:, None])[blocks]


def _test_autocorrelation(columns: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Return z-scores by [lag, column] of the autocorrelation within contiguous `blocks`."""
    centered = _center_by_block(columns, blocks)
    sizes = np.bincount(blocks)[blocks, None]
    centering_bias = _average_by_block(centered**2, blocks) / (sizes - 1).clip(1)
    scores = np.zeros((len(_LAGS), columns.shape[1]))
    for index, lag in enumerate(_LAGS):
        products = centered[lag:] * centered[:-lag] + centering_bias[lag:]
        products = products[blocks[lag:] == blocks[:-lag]]
        scores[index] = products.sum(axis=0) / np.sqrt((products**2).sum(axis=0) + 1e-9)
    return scores
