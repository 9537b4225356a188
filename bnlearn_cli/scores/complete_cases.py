"""Selects the complete cases of named columns, and computes CMI on them."""

from collections.abc import Sequence

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import BnlearnError, UsageError, format_list
from bnlearn_cli.scores.independence import IndependenceQuery, IndependenceResults
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families

# `counting_kernels._group_by_ids` keeps up to 256 group IDs without compacting them, so there can
# be more groups than rows. One further group, ID 0, holds the rows with a missing value.
_MAX_EXTRA_GROUP_COUNT = 256 + 1


def select_complete_cases(dataset: Dataset, *groups: Sequence[str]) -> Dataset:
    """Return the complete rows of the columns in `groups`. Only the last group may be empty."""
    if not all(groups[:-1]):
        raise UsageError("each side of the test requires at least one variable, got none")
    complete_cases = dataset.select_columns(
        sorted({name for group in groups for name in group})
    ).drop_incomplete_rows()
    if not complete_cases.row_count:
        raise BnlearnError(f"no row is complete in the columns {format_list(complete_cases.names)}")
    return complete_cases


def run_queries(
    complete_cases: Dataset,
    queries: list[IndependenceQuery],
    epsilon: float | None,
    variable_count: int,
) -> IndependenceResults:
    """Run `queries` on one thread. Raise BnlearnError if a contingency table is too large."""
    max_cells = min(
        (complete_cases.row_count + _MAX_EXTRA_GROUP_COUNT)
        * (int(complete_cases.state_counts.max()) + 1) ** 2,
        limits.MAX_CONTINGENCY_CELLS,
    )
    results = LocalModels(complete_cases, epsilon, WorkerPool(1), variable_count, max_cells).test(
        pack_families(queries)
    )
    if np.isnan(results.cmi).any():
        raise BnlearnError(
            f"the contingency table of {format_list(complete_cases.names)} exceeds the limit of "
            f"{limits.MAX_CONTINGENCY_CELLS:,} cells; specify fewer variables"
        )
    return results
