"""The E-step of EM: the posterior of a dataset's missing values under given CPTs.

A row's missing values are inferred jointly and exactly. Rows in which that is too costly use
blocked Gibbs sampling.
"""

from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.inference.engine import InferenceEngine
from bnlearn_cli.inference.planning_kernels import SCOPE_ALL_VARIABLES, SCOPE_EVIDENCE

_PASS_OPERATION_BUDGET = 3e7  # per exact pass over all rows, subject to the per-row minimum below
_MIN_ROW_OPERATION_BUDGET = 20_000
_BLOCK_CELLS = 1 << 24  # data cells sampled at once


def build_engine(data: Dataset, dag: Dag[str], workers: WorkerPool) -> InferenceEngine:
    return InferenceEngine(
        dag, dict(zip(data.names, data.state_counts.tolist(), strict=True)), workers
    )


class MissingValuePosterior:
    """The posterior of the missing values.

    Unless `scope` is `SCOPE_ALL_VARIABLES`, a missing value with no observed descendant is not
    counted.
    """

    def __init__(
        self,
        data: Dataset,
        engine: InferenceEngine,
        scope: int,
        replicate_count: int,
        rng: np.random.Generator,
    ) -> None:
        self._data, self._engine, self._scope, self._rng = data, engine, scope, rng
        codes = data.select_columns(engine.names).codes
        row_costs, self._max_row_cost = (
            engine.estimate_costs(codes, scope),
            max(_PASS_OPERATION_BUDGET / data.row_count, _MIN_ROW_OPERATION_BUDGET),
        )
        self._is_exact = row_costs <= self._max_row_cost
        self._exact_codes, self._gibbs_codes = (
            codes.compress(mask, axis=1) for mask in (self._is_exact, ~self._is_exact)
        )
        self.cost = float(np.minimum(row_costs, self._max_row_cost).sum() + codes.size)
        self._group_count = self._count_groups()
        self._is_missing = self._gibbs_codes == engine.graph.cardinalities[:, None]
        # Each replicate has its own Gibbs chain for the costly rows.
        initial_codes = rng.integers(
            engine.graph.cardinalities[:, None], size=self._gibbs_codes.shape
        ).astype(codes.dtype)
        self._chains = [
            np.where(self._is_missing, initial_codes, self._gibbs_codes)
            for _ in range(replicate_count)
        ]

    @property
    def is_exact(self) -> bool:
        return bool(self._is_exact.all())

    def compute_expected_counts(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return expected counts by [cell, replicate], for `weights` by [row, replicate]."""
        exact_weights = weights if self.is_exact else weights[self._is_exact]
        counts = self._engine.compute_expected_counts(
            cells, self._exact_codes, self._scope, exact_weights
        )
        for replicate in range(0 if self.is_exact else cells.shape[1]):
            counts[:, replicate] += self._count_cells(
                self._run_gibbs_sweep(cells, replicate), weights[~self._is_exact, replicate]
            )
        return counts

    def sample_imputed_counts(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return counts by [cell, replicate] under random imputations, for `weights` by [row].

        An aggregated row of weight n is imputed once. To match the variance of n draws, the draw
        gets weight √n and the expectation gets the remainder.
        """
        replicate_count, sample_weights = cells.shape[1], np.minimum(np.sqrt(weights), weights)
        counts = np.zeros(cells.shape)
        expectation_weights = (weights - sample_weights)[self._is_exact]
        repeated_rows = np.flatnonzero(expectation_weights)
        replicate_weights = np.repeat(
            expectation_weights[repeated_rows, None], replicate_count, axis=1
        )
        if len(repeated_rows):
            counts += self._engine.compute_expected_counts(
                cells, self._exact_codes[:, repeated_rows], self._scope, replicate_weights
            )
        block_size, sample_weights = (
            _BLOCK_CELLS // (len(self._exact_codes) * replicate_count) + 1,
            sample_weights[self._is_exact],
        )
        for start in range(0, len(sample_weights), block_size):
            block = slice(start, start + block_size)
            for replicate, codes in enumerate(
                self._sample_codes(cells, self._exact_codes[:, block], self._scope)
            ):
                counts[:, replicate] += self._count_cells(codes, sample_weights[block])
        for replicate in range(0 if self.is_exact else replicate_count):
            counts[:, replicate] += self._count_cells(
                self._run_gibbs_sweep(cells, replicate), weights[~self._is_exact]
            )
        return counts

    def impute_dataset(self, cells: np.ndarray) -> Dataset:
        """Return the data with randomly imputed values, under `cells` with one replicate."""
        codes = np.empty_like(self._data.codes)
        codes[:, self._is_exact] = self._sample_codes(cells, self._exact_codes, self._scope)[0]
        codes[:, ~self._is_exact] = self._run_gibbs_sweep(cells, 0)
        data = replace(
            self._data,
            codes=codes[[self._engine.variable_index[name] for name in self._data.names]],
        )
        return replace(
            data, values={name: self._sample_numeric_values(data, name) for name in data.values}
        )

    def _sample_numeric_values(self, imputed: Dataset, name: str) -> np.ndarray:
        """Hot-deck impute: give each imputed bin the value of a random observed row in that bin."""
        column_index, values = imputed.column_index[name], imputed.values[name].copy()
        for state in range(len(imputed.variables[column_index].bins) + 1):
            donor_values = values[self._data.codes[column_index] == state]
            imputed_rows = np.flatnonzero(
                (imputed.codes[column_index] == state) & (self._data.codes[column_index] != state)
            )
            values[imputed_rows] = self._rng.choice(
                donor_values if len(donor_values) else imputed.variables[column_index].bins,
                len(imputed_rows),
            )
        return values

    def _count_cells(self, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Count rows whose missing values all have no observed descendant."""
        dummy_cells = np.ones((self._engine.graph.cell_offsets[-1], 1))
        replicate_weights = np.ascontiguousarray(weights[:, None])
        return self._engine.compute_expected_counts(
            dummy_cells, codes, SCOPE_EVIDENCE, replicate_weights
        )[:, 0]

    def _sample_codes(self, cells: np.ndarray, codes: np.ndarray, scope: int) -> np.ndarray:
        seed = int(self._rng.integers(2**62))
        return self._engine.sample_unobserved(cells, codes, scope, cells.shape[1], seed).samples

    def _run_gibbs_sweep(self, cells: np.ndarray, replicate: int) -> np.ndarray:
        """Resample the costly rows' missing values, one random group of variables at a time."""
        group_indices = self._rng.permutation(len(self._gibbs_codes))[:, None] % max(
            self._group_count, 1
        )
        for group in range(self._group_count):
            codes = np.where(
                self._is_missing & (group_indices == group),
                self._gibbs_codes,
                self._chains[replicate],
            )
            self._chains[replicate] = self._sample_codes(
                cells[:, [replicate]], codes, SCOPE_ALL_VARIABLES
            )[0]
        return self._chains[replicate]

    def _count_groups(self) -> int:
        """Return the number of variable groups that keeps a Gibbs sweep within the row budget."""
        group_count, subsample = 2, self._gibbs_codes[:, :: self._gibbs_codes.shape[1] // 200 + 1]
        while subsample.size and group_count < len(subsample):
            codes = subsample * (self._rng.permutation(len(subsample))[:, None] % group_count == 0)
            if (
                self._engine.estimate_costs(codes, SCOPE_ALL_VARIABLES).mean() * group_count
                <= self._max_row_cost
            ):
                break
            group_count *= 2
        return group_count if subsample.size else 0
