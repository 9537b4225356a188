"""The Rao-Scott correction of the local models for survey weights.

Under unequal weights, a family's null expectation of the log-likelihood ratio differs from that
under equal weights. Their ratio is its *design effect*, which multiplies the family's penalty
(Lumley and Scott 2015). Both tests and CPT intervals use `compute_rao_scott_terms`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.scores.columns import NO_PARENT, ScoreColumns
from bnlearn_cli.scores.score import FamilyFits, LocalModel
from bnlearn_cli.scores.tables.counter import ContingencyCounter
from bnlearn_cli.scores.tables.counting_kernels import TOO_LARGE, ContingencyTables

_BATCH_SIZE = 2000  # families whose cells are in memory at once


def compute_rao_scott_terms(
    counts: np.ndarray, squared_weight_sums: np.ndarray, is_total: np.ndarray | bool = False
) -> np.ndarray:
    """Return each cell's contribution to the null expectation of a table's G².

    `counts` are the cells' sums of weights. With unit weights, the terms sum to the degrees of
    freedom.
    """
    mean_weights = squared_weight_sums / counts.clip(1e-300)
    return np.where(is_total, -mean_weights, mean_weights)


class SurveyCorrection:
    """A `ScoreCorrection` for survey weights."""

    def __init__(
        self, columns: ScoreColumns, parent_penalty: float, workers: WorkerPool, max_cells: int
    ) -> None:
        dataset = columns.data
        self._state_counts = dataset.state_counts
        self._parent_penalty = parent_penalty
        self._weight_counter = ContingencyCounter(dataset, workers, max_cells)
        self._squared_weight_counter = ContingencyCounter(
            dataset.replace_weights(dataset.design.effective_weights**2), workers, max_cells
        )
        self._get_child_effects = cache(self._compute_child_effects)

    def __call__(
        self, families: np.ndarray, models: Sequence[LocalModel], model_fits: Sequence[FamilyFits]
    ) -> list[FamilyFits]:
        is_parent = (families[:, 1:] != NO_PARENT) & (self._state_counts[families[:, 1:]] > 1)
        parent_counts = is_parent.sum(axis=1)
        regression_effects = (self._get_pair_effects(families) * is_parent).sum(
            axis=1
        ) / parent_counts.clip(1)
        has_table = any(model.model_family == "table" for model in models)
        table_effects = (
            self._compute_nested_effects(families, _drop_parents(families))
            if has_table
            else regression_effects
        )
        corrected_fits = []
        for model, fits in zip(models, model_fits, strict=True):
            design_effects = table_effects if model.model_family == "table" else regression_effects
            is_applicable = np.isfinite(fits.log_bayes_factor) & (parent_counts > 0)
            penalty = np.where(
                is_applicable,
                fits.log_likelihood_ratio
                - fits.log_bayes_factor
                + self._parent_penalty * parent_counts,
                0,
            )
            corrected_fits.append(
                fits._replace(
                    log_bayes_factor=fits.log_bayes_factor - (design_effects - 1) * penalty
                )
            )
        return corrected_fits

    def compute_design_effects(
        self, larger: np.ndarray, smaller: np.ndarray, is_table: np.ndarray
    ) -> np.ndarray:
        """Return the design effect of each test of the first parent."""
        return np.where(
            is_table,
            self._compute_nested_effects(larger, smaller),
            self._get_pair_effects(larger)[:, 0],
        )

    def _get_pair_effects(self, families: np.ndarray) -> np.ndarray:
        """Return design effects by [family, parent]. A regression uses each parent's pairwise
        one."""
        children, child_indices = np.unique(families[:, 0], return_inverse=True)
        design_effects = np.array([self._get_child_effects(child) for child in children.tolist()])
        return design_effects.reshape(len(children), len(self._state_counts))[
            child_indices[:, None], families[:, 1:]
        ]

    def _compute_child_effects(self, child: int) -> np.ndarray:
        pairs = np.full((len(self._state_counts), 2), child, np.int32)
        pairs[:, 1] = np.arange(len(pairs))
        return self._compute_nested_effects(pairs, _drop_parents(pairs))

    def _compute_nested_effects(self, larger: np.ndarray, smaller: np.ndarray) -> np.ndarray:
        """Return the design effect of the parameters that the `larger` tables add."""
        expected_g2, degrees_of_freedom = self._compute_null_expectations(
            larger
        ) - self._compute_null_expectations(smaller)
        is_valid = (degrees_of_freedom > 0) & (expected_g2 > 0)
        return np.divide(expected_g2, degrees_of_freedom, out=np.ones(len(larger)), where=is_valid)

    def _compute_null_expectations(self, families: np.ndarray) -> np.ndarray:
        """Return an array of shape [(expected G², degrees of freedom), family]."""
        unique_families, inverse_indices = np.unique(families, axis=0, return_inverse=True)
        expectations = np.zeros((2, len(unique_families)))
        for start in range(0, len(unique_families), _BATCH_SIZE):
            batch = unique_families[start : start + _BATCH_SIZE]
            family_indices, states, counts = _collect_cells(self._weight_counter, batch)
            squared_weight_sums = _collect_cells(self._squared_weight_counter, batch)[2]
            is_total = states == self._state_counts[batch[family_indices, 0]]
            for statistic_index, cell_sums in enumerate((squared_weight_sums, counts)):
                terms = compute_rao_scott_terms(counts, cell_sums, is_total)
                expectations[statistic_index, start : start + _BATCH_SIZE] = np.bincount(
                    family_indices, terms, len(batch)
                )
        return expectations[:, inverse_indices]


def _drop_parents(families: np.ndarray) -> np.ndarray:
    return np.column_stack([families[:, 0], np.full(len(families), NO_PARENT, families.dtype)])


def _collect_cells(counter: ContingencyCounter, families: np.ndarray) -> list[np.ndarray]:
    """Return the family index, state and count of each cell and total in the families' tables."""
    batches = {}

    def collect_batch(tables: ContingencyTables, first_family: int, family_count: int) -> None:
        table_indices = tables.with_x[:family_count]
        lengths = np.where(
            table_indices == TOO_LARGE,
            0,
            tables.start[table_indices + 1] - tables.start[table_indices],
        )
        offsets = tables.start[table_indices] - (np.cumsum(lengths) - lengths)
        cell_indices = np.arange(lengths.sum()) + np.repeat(offsets, lengths)
        family_indices = np.repeat(first_family + np.arange(family_count), lengths)
        batches[first_family] = (
            family_indices,
            tables.state[cell_indices],
            tables.counts[cell_indices],
        )

    counter.count_families(families, collect_batch)
    return [
        np.concatenate(arrays) for arrays in zip(*map(batches.get, sorted(batches)), strict=True)
    ]
