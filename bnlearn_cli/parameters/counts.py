"""Count each variable's states by parent configuration."""

from collections.abc import Callable
from math import prod

import numpy as np

from bnlearn_cli.data.dataset import Dataset, count_codes
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.network.tables import check_table_size, compute_cell_indices

FamilyCounts = dict[str, np.ndarray]
PseudoCountFunction = Callable[[str, np.ndarray], np.ndarray]
"""Maps a variable's name and its current counts to its pseudo-counts."""


def count_families(data: Dataset, dag: Dag[str]) -> FamilyCounts:
    """Return each CPT's counts by [parent configuration, state], under the child's fit weights.

    Rows with a missing value in the family are excluded.
    """
    counts = {}
    for name, parents in dag.items():
        family = [data.column_index[member] for member in (*parents, name)]
        shape = data.state_counts[family].tolist()
        check_table_size(name, shape)
        cells = compute_cell_indices(
            [data.codes[column_index] for column_index in family], shape, data.row_count
        )
        is_unweighted = data.weights is None and name not in data.design.intervened
        weights = None if is_unweighted else data.design.get_fit_weights(name)
        if data.has_missing_by_column[family].any():
            is_complete = np.logical_and.reduce(
                [
                    data.codes[column_index] < missing_code
                    for column_index, missing_code in zip(family, shape, strict=True)
                ]
            )
            cells, weights = cells[is_complete], None if weights is None else weights[is_complete]
        counts[name] = count_codes(cells, prod(shape), weights).reshape(-1, shape[-1]).astype(float)
    return counts
