"""Infers the column that identifies clusters of rows, such as patients or schools."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values, sum_by_group
from bnlearn_cli.preprocessing.profile import ColumnProfile

_INTEGER = re.compile(r"\s*-?\d+([.,]0*)?\s*")
_FRACTION = re.compile(r"\s*-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*")
_MIN_CLUSTERS = 21  # Fewer labels make an ordinary category.
_MIN_NAMED_CLUSTERS = 10
_MIN_PERSON_CLUSTERS = 5
_MAX_CATEGORY_LABELS = 100  # More than these make no ordinary category.
_MAX_CLUSTER_PROPORTION = 0.25  # of the rows
_MIN_CORRELATION, _STRONG_CORRELATION = 0.05, 0.7  # intraclass
_MIN_Z_SCORE = 5  # of a significant intraclass correlation
# Sample limits of the search.
_MAX_CANDIDATES, _MAX_COLUMNS, _MAX_CLUSTERS, _MAX_ROWS = 12, 40, 2000, 40_000


@dataclass(frozen=True)
class _IntraclassCorrelations:
    """Intraclass correlations of the rows that share a label, by [column]."""

    correlation: np.ndarray  # 0 unless significant
    detrended_correlation: np.ndarray  # from the differences between adjacent clusters' means
    is_constant: np.ndarray  # within each cluster


def get_cluster_ids(profile: ColumnProfile) -> np.ndarray:
    """Return each row's cluster ID: the rank of its label, in numeric order for integer labels.

    A row with a missing label is a singleton cluster.
    """
    labels, codes = profile.column.factorize_labels()
    names = ["" if label in profile.missing_token_counts else label.strip() for label in labels]
    is_missing = np.array([not name for name in names])[codes]
    if (
        _has_integer_labels(profile)
        and np.abs(profile.numeric_values[~is_missing]).max(initial=0) < 2**53
    ):
        cluster_ids = factorize_values(np.nan_to_num(profile.numeric_values))
    else:
        cluster_ids = factorize_values(np.array(names, object))[codes]
    cluster_ids[is_missing] = cluster_ids.max() + 1 + np.arange(is_missing.sum())
    return factorize_values(cluster_ids)


def infer_cluster_column(profiles: Iterable[ColumnProfile], dataset: Dataset) -> str | None:
    """Return the candidate cluster column with the highest intraclass correlations, or None."""
    candidates = sorted(
        filter(_may_label_clusters, profiles),
        key=lambda profile: (
            not _is_named_as_label(profile),
            -len(profile.label_counts),
            profile.name,
        ),
    )
    scores = {}
    for profile in candidates[:_MAX_CANDIDATES]:
        cluster_ids = get_cluster_ids(profile)
        cluster_sizes = np.bincount(cluster_ids)
        is_named = _is_named_as_label(profile)
        clustered_proportion = cluster_sizes[cluster_sizes > 1].sum() / len(cluster_ids)
        if clustered_proportion < (
            0.1 if is_named else 0.5
        ) or cluster_sizes.max() > _MAX_CLUSTER_PROPORTION * len(cluster_ids):
            continue
        if not is_named and len(set(dataset.names) - {profile.name}) < 2:
            continue  # The column is an endpoint of the only possible edge.
        is_unnamed_number = not is_named and _has_integer_labels(profile)
        correlations = _estimate_intraclass_correlations(
            cluster_ids, dataset, profile.name, may_have_duplicates=is_unnamed_number
        )
        if is_named or _has_cluster_structure(profile, cluster_sizes, correlations):
            is_label = not is_unnamed_number or np.ptp(profile.distinct_values) < 2 * len(
                cluster_sizes
            )
            scores[profile.name] = (
                round(correlations.correlation.sum(), 1) + is_named + is_label / 2
            )
    return max(scores, key=scores.__getitem__, default=None)


def is_cluster_identifier(profile: ColumnProfile) -> bool:
    """Test whether an inferred group is neither a continuous nor an ordinary categorical
    variable."""
    if _is_named_as_label(profile) or profile.name_hints.is_subject:
        return True
    is_numbered = all(re.search(r"\d", label) for label in profile.sample_labels)
    return not profile.is_numeric and (
        is_numbered or len(profile.label_counts) > _MAX_CATEGORY_LABELS
    )


def _is_named_as_label(profile: ColumnProfile) -> bool:
    is_pseudonym = profile.name_hints.is_person_role and not profile.is_numeric
    return (
        profile.name_hints.is_identifier
        or profile.is_personal
        or (is_pseudonym and all(re.search(r"\d", label) for label in profile.sample_labels))
    )


def _may_label_clusters(profile: ColumnProfile) -> bool:
    if len(profile.column.label_counts) < _MIN_PERSON_CLUSTERS or profile.column.is_ordered:
        return False
    if any(map(_FRACTION.fullmatch, profile.column.label_counts)) or profile.is_temporal:
        return False
    min_count = _MAX_CATEGORY_LABELS + 1 if profile.column.levels else _MIN_CLUSTERS
    if _is_named_as_label(profile):
        min_count = _MIN_PERSON_CLUSTERS if profile.is_personal else _MIN_NAMED_CLUSTERS
    return (
        len(profile.label_counts) >= min_count
        and profile.missing_token_counts.total() <= 0.1 * profile.label_counts.total()
    )


def _has_cluster_structure(
    profile: ColumnProfile, cluster_sizes: np.ndarray, correlations: _IntraclassCorrelations
) -> bool:
    """Distinguish cluster labels from ordinary variables.

    Integers may be a numeric variable, whose correlation follows a trend and whose extremes are
    rare. Text may be a category, whose levels are few, vary in size and determine no other column.
    """
    if _has_integer_labels(profile):
        is_dense = np.ptp(profile.distinct_values) < 2 * len(cluster_sizes)
        has_rare_values = not is_dense and np.mean(cluster_sizes == 1) > 0.1
        is_named_as_key = profile.name_hints.is_serial_number or profile.name_hints.ends_in_id
        if not is_named_as_key and (has_rare_values or _has_thin_tail(cluster_sizes)):
            return False
        survives_detrending = 3 * correlations.detrended_correlation > 2 * correlations.correlation
        is_heaped = cluster_sizes.std() > 1.25 * cluster_sizes.mean()
        min_correlation = _STRONG_CORRELATION if is_heaped else _MIN_CORRELATION
        return bool(
            (correlations.detrended_correlation[survives_detrending] >= min_correlation).any()
        )
    is_balanced = cluster_sizes.var() < cluster_sizes.mean() / 4
    is_correlated = correlations.correlation.max(initial=0) >= _MIN_CORRELATION
    return is_correlated and bool(
        len(cluster_sizes) > _MAX_CATEGORY_LABELS or is_balanced or correlations.is_constant.any()
    )


def _has_thin_tail(cluster_sizes: np.ndarray) -> bool:
    """Test whether the lowest or the highest fifth of the values have clearly fewer rows."""
    log_sizes = np.log(cluster_sizes)
    tail_length = len(cluster_sizes) // 5
    min_tail_mean = min(log_sizes[:tail_length].mean(), log_sizes[-tail_length:].mean())
    return bool(
        min_tail_mean < log_sizes.mean() - 3 * log_sizes.std() / math.sqrt(tail_length) - 1e-9
    )


def _estimate_intraclass_correlations(
    cluster_ids: np.ndarray, dataset: Dataset, name: str, may_have_duplicates: bool
) -> _IntraclassCorrelations:
    """Estimate by one-way ANOVA, and by the differences between adjacent clusters' means.

    If `may_have_duplicates`, as in an expanded frequency table, rows with the same continuous
    values count once.
    """
    row_indices = np.flatnonzero(cluster_ids < _MAX_CLUSTERS)
    row_indices = row_indices[:: len(row_indices) // _MAX_ROWS + 1]
    other_names = sorted(set(dataset.names) - {name})
    if may_have_duplicates and (
        continuous_names := sorted(dataset.values.keys() - {name})[:_MAX_COLUMNS]
    ):
        rows = np.column_stack(
            [
                cluster_ids[row_indices],
                *(
                    np.nan_to_num(dataset.values[column_name][row_indices])
                    for column_name in continuous_names
                ),
            ]
        )
        row_indices = row_indices[np.unique(rows, axis=0, return_index=True)[1]]
    columns = (
        dataset.select_columns(other_names[:: len(other_names) // _MAX_COLUMNS + 1])
        .take_rows(row_indices)
        .compute_standardized_ranks()
    )
    cluster_ids = factorize_values(cluster_ids[row_indices])
    cluster_sizes = np.bincount(cluster_ids)
    means = sum_by_group(cluster_ids, columns) / cluster_sizes[:, None]
    degrees_of_freedom = max(len(cluster_ids) - len(cluster_sizes), 1)
    within_mean_square = ((columns - means[cluster_ids]) ** 2).sum(axis=0) / degrees_of_freedom
    critical_ratio = 1 + _MIN_Z_SCORE * math.sqrt(3 / len(cluster_sizes) + 2 / degrees_of_freedom)

    def compute_correlation(mean_square: np.ndarray, size: float) -> np.ndarray:
        """Return the intraclass correlation of unit-variance columns, or 0 if not significant."""
        return ((mean_square - within_mean_square) / size).clip(max=1) * (
            mean_square > critical_ratio * within_mean_square + 1e-9
        )

    pair_sizes = cluster_sizes[1:] * cluster_sizes[:-1] / (cluster_sizes[1:] + cluster_sizes[:-1])
    difference_mean_square = pair_sizes @ np.diff(means, axis=0) ** 2 / max(len(pair_sizes), 1)
    overall = compute_correlation(
        cluster_sizes @ means**2 / len(cluster_sizes), cluster_sizes.mean()
    )
    detrended = compute_correlation(difference_mean_square, 2 * pair_sizes.mean())
    # In a binary column, this means that both states have at least a tenth of the rows.
    is_balanced = np.abs(columns).max(axis=0) < 3
    return _IntraclassCorrelations(
        overall, detrended, (within_mean_square < 1e-12) & (overall > 0) & is_balanced
    )


def _has_integer_labels(profile: ColumnProfile) -> bool:
    return all(map(_INTEGER.fullmatch, profile.label_counts))
