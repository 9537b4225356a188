"""Finds duplicated rows, such as those from oversampling a rare class.

Rows can also coincide by chance, as in an expanded frequency table. In that case, even more rows
differ in exactly one column.
"""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.notes import NoteKind

_MIN_DUPLICATE_PROPORTION = 0.02  # of the rows; fewer duplicates inflate no score
_MAX_DISTINCT_ROWS = 50_000  # sample size for the neighbor test


def cluster_duplicate_rows(dataset: Dataset) -> Dataset:
    """Make each distinct row a cluster, if an independent design has more duplicates than
    expected."""
    if dataset.design.is_dependent or dataset.design.has_frequencies:
        return dataset
    row_hashes = sum(_hash_column(dataset, name) for name in dataset.names)
    _, first_rows, cluster_ids, cluster_sizes = np.unique(row_hashes, True, True, True)
    if dataset.row_count - len(cluster_sizes) < _MIN_DUPLICATE_PROPORTION * dataset.row_count:
        return dataset
    sample = dataset.take_rows(first_rows[:_MAX_DISTINCT_ROWS])
    sample_hashes = np.asarray(row_hashes)[first_rows[:_MAX_DISTINCT_ROWS]]
    has_neighbor = np.zeros(sample.row_count, bool)
    for name in dataset.names:
        _, group_ids, counts = np.unique(
            sample_hashes - _hash_column(sample, name), False, True, True
        )
        has_neighbor |= counts[group_ids] > 1
    if 2 * has_neighbor.sum() > (cluster_sizes[:_MAX_DISTINCT_ROWS] > 1).sum():
        return dataset
    note = NoteKind.DUPLICATE_ROWS(rows=dataset.row_count, units=len(cluster_sizes))
    return replace(
        dataset,
        design=replace(dataset.design, cluster_ids=cluster_ids),
        notes=[*dataset.notes, note],
    )


def _hash_column(dataset: Dataset, name: str) -> np.ndarray:
    """Hash a column's value in each row. The sum over columns is a hash of the row."""
    factor = np.random.default_rng(dataset.column_index[name]).integers(2**63, dtype=np.uint64)
    bits = np.nan_to_num(dataset.get_values_or_codes(name) + 1, nan=-0.5).view(np.uint64)
    mixed = (bits ^ (bits >> np.uint64(32))) * (2 * factor + np.uint64(1))
    return mixed ^ (mixed >> np.uint64(29))
