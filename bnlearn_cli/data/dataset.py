"""A dataset stored as a matrix of integer state codes."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from math import prod

import numpy as np

from bnlearn_cli.data.sampling_design import SamplingDesign, factorize_values, sum_by_group
from bnlearn_cli.data.variable import BLANK_STATE, Variable
from bnlearn_cli.notes import Note

_MIN_TIME_BLOCKS = 4
_MAX_SPLIT_ROWS = 100_000  # approximate row limit when a frequency table is split


@dataclass(frozen=True)
class Dataset:
    variables: Sequence[Variable]
    codes: np.ndarray  # [variable, row]; a missing value's code is the variable's state count
    design: SamplingDesign
    notes: Sequence[Note] = ()  # changes made by reading and preprocessing
    excluded_columns: Mapping[str, str] = field(default_factory=dict)  # reason by column name

    # The numeric values of each binned variable, by [row]. NaN if non-numeric or missing.
    values: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def row_count(self) -> int:
        return int(self.codes.shape[1])

    @property
    def weights(self) -> np.ndarray | None:
        return self.design.weights

    @property
    def effective_sample_size(self) -> int:
        return self.design.effective_sample_size

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @cached_property
    def column_index(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def state_counts(self) -> np.ndarray:
        return np.array([len(variable.states) for variable in self.variables], np.int64)

    @cached_property
    def has_missing_by_column(self) -> np.ndarray:
        """For each variable, whether it has a missing value."""
        return self.codes.max(axis=1, initial=0) == self.state_counts

    @property
    def has_missing(self) -> bool:
        return bool(self.has_missing_by_column.any())

    def get_shape(self, names: Sequence[str]) -> list[int]:
        return [len(self.variables[self.column_index[name]].states) for name in names]

    def select_columns(self, names: Sequence[str]) -> Dataset:
        column_indices = [self.column_index[name] for name in names]
        variables = [self.variables[index] for index in column_indices]
        values = {name: self.values[name] for name in names if name in self.values}
        design = self.design.select_variables(names)
        return replace(
            self,
            variables=variables,
            codes=self.codes[column_indices],
            design=design,
            values=values,
        )

    def take_rows(self, row_indices: np.ndarray) -> Dataset:
        values = {name: column[row_indices] for name, column in self.values.items()}
        codes = self.codes.take(row_indices, axis=1)
        return replace(self, codes=codes, design=self.design.take_rows(row_indices), values=values)

    def replace_weights(self, weights: np.ndarray) -> Dataset:
        return replace(self, design=replace(self.design, weights=weights))

    def subset_by_weights(self, weights: np.ndarray) -> Dataset:
        """Return the rows with nonzero `weights`, which define a half-sample or a set of folds."""
        reweighted = self if self.weights is None else self.replace_weights(weights)
        return reweighted.take_rows(np.flatnonzero(weights))

    def mask_columns(self, names: Collection[str]) -> Dataset:
        """Return a copy in which every value of the variables `names` is missing."""
        is_masked = np.isin(self.names, list(names))[:, None]
        missing_codes = self.state_counts[:, None].astype(self.codes.dtype)
        values = {name: column for name, column in self.values.items() if name not in names}
        return replace(self, codes=np.where(is_masked, missing_codes, self.codes), values=values)

    def drop_interventions(self) -> Dataset:
        return replace(self, design=self.design.drop_interventions())

    def compute_configuration_ids(self, names: Sequence[str]) -> np.ndarray:
        """Return a zero-based ID per row, shared by rows with the same configuration of `names`."""
        configuration_ids = np.zeros(self.row_count, int)
        for column_index in map(self.column_index.__getitem__, names):
            configuration_ids = np.unique(
                configuration_ids * self.state_counts[column_index] + self.codes[column_index],
                return_inverse=True,
            )[1]
        return configuration_ids

    def get_values_or_codes(self, name: str) -> np.ndarray:
        """Return each row's continuous value or state code, or NaN if it is missing."""
        column_index = self.column_index[name]
        if name in self.values:
            return np.where(np.isfinite(self.values[name]), self.values[name], np.nan)
        return np.where(
            self.codes[column_index] < self.state_counts[column_index],
            self.codes[column_index],
            np.nan,
        )

    def get_numeric_values(self, name: str) -> np.ndarray:
        """Return each row's continuous value or the numeric value of its state, or NaN."""
        column_index = self.column_index[name]
        return (
            self.values[name]
            if name in self.values
            else np.append(self.variables[column_index].state_values, np.nan)[
                self.codes[column_index]
            ]
        )

    def compute_standardized_ranks(self) -> np.ndarray:
        """Return state ranks by [row, variable], standardized to mean 0 and variance 1.

        A nominal variable is replaced by the indicator of its mode. Missing values are 0.
        """
        ranks = np.zeros((self.row_count, len(self.names)))
        for column_index, (variable, codes) in enumerate(
            zip(self.variables, self.codes, strict=True)
        ):
            is_observed = codes < len(variable.states)
            observed_codes = codes[is_observed]
            if len(observed_codes) and not variable.ordinal_state_count:
                observed_codes = observed_codes == np.bincount(observed_codes).argmax()
            if len(observed_codes) and observed_codes.std():
                ranks[is_observed, column_index] = (
                    observed_codes - observed_codes.mean()
                ) / observed_codes.std()
        return ranks

    def compute_standardized_values(self) -> np.ndarray:
        """Return `compute_standardized_ranks`, but with z-scores for continuous variables."""
        standardized = self.compute_standardized_ranks()
        for name, values in self.values.items():
            is_finite = np.isfinite(values)
            if is_finite.any() and (standard_deviation := values[is_finite].std()):
                centered = values - values[is_finite].mean()
                standardized[:, self.column_index[name]] = (
                    np.where(is_finite, centered, 0) / standard_deviation
                )
        return standardized

    def compute_cluster_ids(self) -> np.ndarray:
        """Return the design's cluster IDs.

        A single time series is split into blocks much longer than its autocorrelation time.
        """
        if self.design.time_steps is None or self.design.cluster_ids is not None:
            return self.design.compute_cluster_ids()
        ranks = self.compute_standardized_ranks()
        step_count = factorize_values(self.design.time_steps).max() + 1
        block_count = max(round(step_count**0.5), _MIN_TIME_BLOCKS)
        while (
            block_count > _MIN_TIME_BLOCKS
            and _compute_block_autocorrelation(
                ranks, self.design.compute_cluster_ids(4 * block_count)
            )
            > 0.4
        ):
            block_count = max(block_count * 2 // 3, _MIN_TIME_BLOCKS)
        return self.design.compute_cluster_ids(block_count)

    def add_missing_states(self) -> Dataset:
        """Recode missing values as an additional state of each variable that has any."""
        variables = list(self.variables)
        for column_index in np.flatnonzero(self.has_missing_by_column).tolist():
            states = variables[column_index].states
            candidate_names = (BLANK_STATE + "*" * suffix_length for suffix_length in count())
            name = next(candidate for candidate in candidate_names if candidate not in states)
            variables[column_index] = replace(
                variables[column_index], states=(*states, name), gap_state=name
            )
        max_state_count = max(len(variable.states) for variable in variables)
        return replace(
            self,
            variables=variables,
            codes=self.codes.astype(get_code_dtype(max_state_count), copy=False),
        )

    def split_frequency_rows(self, only_incomplete: bool) -> Dataset:
        """Split frequency-weighted rows, so that one imputation does not stand for many cases."""
        if not self.design.has_frequencies:
            return self
        frequencies = self.design.frequencies
        repeat_counts = frequencies.clip(1, _MAX_SPLIT_ROWS // self.row_count + 1).astype(int)
        if only_incomplete:
            repeat_counts[self.get_complete_mask()] = 1
        return self.replace_weights(frequencies / repeat_counts).take_rows(
            np.arange(self.row_count).repeat(repeat_counts)
        )

    def get_complete_mask(self) -> np.ndarray:
        """Return a mask of the rows that have no missing value."""
        return np.logical_and.reduce(self.codes < self.state_counts[:, None])

    def drop_incomplete_rows(self) -> Dataset:
        return self.take_rows(np.flatnonzero(self.get_complete_mask()))

    def sort_columns(self) -> Dataset:
        """Sort the columns by name, so that results do not depend on the file's column order."""
        return self.select_columns(sorted(self.names, key=lambda name: (name.casefold(), name)))

    def sort_rows_by_hash(
        self, rng: np.random.Generator | None = None, max_rows: int = 0
    ) -> Dataset:
        """Sort the rows independently of the file's order. With `rng`, sample up to `max_rows`."""
        order = self.compute_hash_order()
        if rng and max_rows < len(order):
            order = order[self.design.take_rows(order).sample_rows(max_rows, rng)]
        return self.take_rows(order)

    def compute_hash_order(self) -> np.ndarray:
        value_bits = (
            np.nan_to_num(self.values[name]).view(np.uint64) for name in sorted(self.values)
        )
        intervention_masks = (
            self.design.get_intervention_mask(name) for name in sorted(self.design.intervened)
        )
        design_bits = (
            ids.view(np.uint64)
            for ids in (self.design.cluster_ids, self.design.time_steps)
            if ids is not None
        )
        return argsort_by_hash(
            [*self.codes, *value_bits, *intervention_masks, *design_bits], self.weights
        )

    def aggregate_rows(self) -> Dataset:
        """Return one weighted row per distinct row, in hash order.

        Continuous values, cluster IDs and times are dropped.
        """
        discrete = replace(self, values={}, design=self.design.drop_dependence())
        cell_count = prod(self.state_counts.tolist(), start=1.0)
        if cell_count < self.row_count and not self.has_missing and not self.design.intervened:
            return discrete._tabulate_rows().sort_rows_by_hash()
        ordered = discrete.sort_rows_by_hash()
        is_first_occurrence = np.append(
            True, (ordered.codes[:, 1:] != ordered.codes[:, :-1]).any(axis=0)
        )
        weights = np.bincount(np.cumsum(is_first_occurrence) - 1, ordered.weights).astype(float)
        return ordered.take_rows(np.flatnonzero(is_first_occurrence)).replace_weights(weights)

    def _tabulate_rows(self) -> Dataset:
        """Aggregate rows through a full contingency table, which is fast if it has few cells."""
        shape = self.state_counts.tolist()
        counts = np.bincount(np.ravel_multi_index(tuple(self.codes), shape), self.weights)
        cell_indices = np.flatnonzero(counts)
        codes = np.array(np.unravel_index(cell_indices, shape), self.codes.dtype)
        weights = counts[cell_indices].astype(float)
        design = replace(
            self.design, row_count=len(cell_indices), weights=weights, source_rows=None
        )
        return replace(self, codes=codes, design=design, values={})

    def compute_digest(self) -> str:
        """Return a SHA-256 of the names, states, codes and values, independent of file format."""
        digest = hashlib.sha256(
            ascii([(variable.name, variable.states) for variable in self.variables]).encode()
        )
        digest.update(np.ascontiguousarray(self.codes).data)
        for name in sorted(self.values):  # NaN and zero each have several bit patterns.
            values = self.values[name]
            digest.update(np.where(np.isnan(values), np.nan, values + 0.0).tobytes())
        digest.update(b"" if self.weights is None else self.weights.tobytes())
        for name in sorted(self.design.intervened):
            digest.update(ascii(name).encode() + self.design.get_intervention_mask(name).tobytes())
        return digest.hexdigest()


def _compute_block_autocorrelation(columns: np.ndarray, block_ids: np.ndarray) -> float:
    """Return the maximum, over columns, of the lag-1 autocorrelation of the block sums."""
    sums = sum_by_group(block_ids, columns)
    return float(((sums[1:] * sums[:-1]).sum(axis=0) / (sums**2).sum(axis=0).clip(1e-12)).max())


def argsort_by_hash(
    columns: Sequence[np.ndarray] | np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Return row indices sorted by a hash of the rows' content, a pseudorandom order."""
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = (key ^ (key >> np.uint64(29)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
    return np.argsort(key) if weights is None else np.lexsort([weights, key])


def count_codes(codes: np.ndarray, size: int, weights: np.ndarray | None) -> np.ndarray:
    """Return the weighted count of each code below `size`.

    For few codes, comparing bytes is ten times as fast as `bincount`.
    """
    if weights is None and size <= min(len(codes) // 2000, 12):
        return np.array([np.count_nonzero(codes == code) for code in range(size)], int)
    return np.bincount(codes, weights, size)[:size]


def count_distinct_values(
    values: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct finite values, and the weighted count of each."""
    is_finite = np.isfinite(values)
    if weights is None:
        return np.unique(values[is_finite], return_counts=True)
    distinct_values, inverse_indices = np.unique(values[is_finite], return_inverse=True)
    return distinct_values, np.bincount(inverse_indices, weights[is_finite])


def get_code_dtype(state_count: int) -> type[np.unsignedinteger]:
    """Return the narrowest dtype that holds `state_count` state codes and the missing code."""
    return np.uint8 if state_count < 256 else np.uint16
