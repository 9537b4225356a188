"""Row weights and dependence structure, which determine half-samples, folds and sample sizes.

A *row* is one record of the table, and a *case* is one observation. They differ in a frequency
table. A *cluster* is the set of rows that share a group label, such as a patient or a school.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

_DEFAULT_TIME_BLOCKS = 24  # contiguous blocks, which half-samples and folds never split
_MAX_SMALL_CLUSTER_SIZE = 50  # mean rows per cluster, up to which whole clusters are sampled


@dataclass(frozen=True)
class SamplingDesign:
    """The sampling design.

    Attributes:
        row_count: The number of rows.
        weights: By [row], its contribution to the effective sample size. None if all are 1.
        is_survey: Whether `weights` are survey weights rather than frequency weights.
        intervened: For each intervened variable, a mask of the rows in which it was set.
        cluster_ids: By [row], its cluster ID.
        time_steps: By [row], its integer time step.
        timestamps: By [row], its date or number in the time column.
        group_column: The column that defines `cluster_ids`.
        time_column: The column that defines `time_steps`.
        source_rows: By [row], its index in the source table. None for the identity mapping.
        lagged_variables: In a lagged dataset, the variables that may have no parents.
    """

    row_count: int
    weights: np.ndarray | None = None
    is_survey: bool = False
    intervened: Mapping[str, np.ndarray] = field(default_factory=dict)
    cluster_ids: np.ndarray | None = None
    time_steps: np.ndarray | None = None
    timestamps: np.ndarray | None = None
    group_column: str | None = None
    time_column: str | None = None
    source_rows: np.ndarray | None = None
    lagged_variables: Collection[str] = ()

    @classmethod
    def from_frequencies(cls, counts: np.ndarray) -> SamplingDesign:
        return cls(len(counts), counts)

    def apply_survey_weights(self, weights: np.ndarray) -> SamplingDesign:
        """Set survey weights, scaled to sum to Kish's effective sample size, (Σw)² / Σw²."""
        weights = weights / weights.max()
        return replace(self, weights=weights * weights.sum() / (weights**2).sum(), is_survey=True)

    @property
    def has_frequencies(self) -> bool:
        return self.weights is not None and not self.is_survey

    @property
    def is_dependent(self) -> bool:
        """Whether the rows are clustered or serially correlated."""
        return self.cluster_ids is not None or self.time_steps is not None

    @cached_property
    def effective_sample_size(self) -> int:
        """The number of equally weighted rows that would carry the same information."""
        return self.row_count if self.weights is None else round(float(self.weights.sum()))

    @property
    def case_count(self) -> int:
        """The number of cases: the sum of the frequency weights, or else the row count."""
        return self.effective_sample_size if self.has_frequencies else self.row_count

    @property
    def effective_weights(self) -> np.ndarray:
        return np.ones(self.row_count) if self.weights is None else self.weights

    @property
    def case_weights(self) -> np.ndarray:
        """By [row], the weight of one of its cases."""
        return self.effective_weights if self.is_survey else np.ones(self.row_count)

    @property
    def frequencies(self) -> np.ndarray:
        """By [row], its number of cases."""
        return self.effective_weights if self.has_frequencies else np.ones(self.row_count)

    def get_row_numbers(self, row_indices: np.ndarray) -> list[int]:
        """Return the sorted, 1-based source-table row numbers of `row_indices`."""
        indices = row_indices if self.source_rows is None else self.source_rows[row_indices]
        return (np.unique(indices) + 1).tolist()

    def get_intervention_mask(self, name: str) -> np.ndarray:
        """Return a mask of the rows in which the variable `name` was intervened on."""
        return self.intervened.get(name, np.zeros(self.row_count, bool))

    def get_fit_weights(self, variable_name: str) -> np.ndarray:
        """Return each row's weight for fitting the conditional distribution of `variable_name`.

        The weight is 0 where an experiment set that variable. Such rows still fit its children.
        """
        return np.where(self.get_intervention_mask(variable_name), 0.0, self.effective_weights)

    def drop_interventions(self) -> SamplingDesign:
        """Return a copy that treats all rows as observational."""
        return replace(self, intervened={})

    def drop_dependence(self) -> SamplingDesign:
        """Return a copy that treats all rows as independent."""
        return replace(self, cluster_ids=None, time_steps=None, timestamps=None)

    def select_variables(self, names: Collection[str]) -> SamplingDesign:
        intervened = {name: self.intervened[name] for name in names if name in self.intervened}
        return replace(self, intervened=intervened)

    def take_rows(self, row_indices: np.ndarray) -> SamplingDesign:
        return replace(
            self,
            row_count=len(row_indices),
            weights=None if self.weights is None else self.weights[row_indices],
            intervened={name: mask[row_indices] for name, mask in self.intervened.items()},
            cluster_ids=None if self.cluster_ids is None else self.cluster_ids[row_indices],
            time_steps=None if self.time_steps is None else self.time_steps[row_indices],
            timestamps=None if self.timestamps is None else self.timestamps[row_indices],
            source_rows=row_indices if self.source_rows is None else self.source_rows[row_indices],
        )

    def compute_cluster_ids(self, block_count: int = _DEFAULT_TIME_BLOCKS) -> np.ndarray:
        """Return a zero-based ID per row. Rows with different IDs are approximately independent.

        It identifies the row's cluster, or else one of `block_count` time blocks, or else the row.
        """
        if self.cluster_ids is not None:
            return factorize_values(self.cluster_ids)
        if self.time_steps is None:
            return np.arange(self.row_count)
        steps = factorize_values(self.time_steps)
        return factorize_values(steps * block_count // (steps.max() + 1))

    def sample_rows(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Return the indices of `size` randomly sampled rows.

        Small clusters are sampled whole. A single time series gives its latest rows.
        """
        if self.cluster_ids is not None:
            cluster_ids = self.compute_cluster_ids()
            if (
                self.time_steps is not None
                or self.row_count <= _MAX_SMALL_CLUSTER_SIZE * cluster_ids.max()
            ):
                cluster_ranks = rng.permutation(cluster_ids.max() + 1)[cluster_ids]
                return np.lexsort(
                    [cluster_ids if self.time_steps is None else self.time_steps, cluster_ranks]
                )[:size]
        elif self.time_steps is not None:
            return np.argsort(self.time_steps, kind="stable")[-size:]
        return rng.choice(self.row_count, size, replace=False)

    def sample_half(self, rng: np.random.Generator) -> np.ndarray:
        """Return each row's weight in a random half of the cases, drawn without replacement."""
        if self.has_frequencies and not self.is_dependent:
            sampled_counts = rng.binomial(self.frequencies.astype(int), 0.5).astype(float)
            return sampled_counts if sampled_counts.any() else self.effective_weights
        cluster_ids = self.compute_cluster_ids()
        cluster_count = cluster_ids.max() + 1
        is_sampled = rng.permutation(cluster_count) < (cluster_count + 1) // 2
        return self.effective_weights * is_sampled[cluster_ids]

    def split_folds(
        self, fold_count: int, strata: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return weights by [fold, row] for a random stratified assignment of cases to folds.

        Clusters are assigned whole, stratified by the mean of their `strata`.
        """
        if (
            self.is_dependent
            and (cluster_ids := self.compute_cluster_ids()).max() + 1 >= fold_count
        ):
            mean_strata = np.bincount(cluster_ids, strata) / np.bincount(cluster_ids)
            cluster_ranks = np.argsort(np.lexsort([rng.random(len(mean_strata)), mean_strata]))
            return self.effective_weights * (
                cluster_ranks[cluster_ids] % fold_count == np.arange(fold_count)[:, None]
            )
        order = np.lexsort([rng.random(self.row_count), strata])
        cumulative_cases = np.append(0, np.cumsum(self.frequencies[order].astype(np.int64)))
        cumulative_by_fold = (cumulative_cases + np.arange(fold_count)[:, None]) // fold_count
        weights = np.empty((fold_count, self.row_count))
        weights[:, order] = np.diff(cumulative_by_fold, axis=1) * self.case_weights[order]
        return weights

    def iter_train_test_splits(
        self, split_count: int, strata: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield `split_count` pairs of training and test row weights.

        A single time series uses an expanding training window, which starts as its first half.
        """
        if self.time_steps is not None and self.cluster_ids is None:
            block_ids = self.compute_cluster_ids(2 * split_count)
            for block in range(max(block_ids.max() + 1 - split_count, 1), block_ids.max() + 1):
                yield (
                    self.effective_weights * (block_ids < block),
                    self.effective_weights * (block_ids == block),
                )
            return
        folds = self.split_folds(split_count, strata, rng)
        for fold_index, fold in enumerate(folds):
            yield np.delete(folds, fold_index, axis=0).sum(axis=0), fold


def factorize_values(labels: np.ndarray) -> np.ndarray:
    """Return each label's index among the sorted distinct labels."""
    if labels.dtype.kind != "i" or not len(labels) or np.ptp(labels) > 4 * len(labels):
        return np.unique(labels, return_inverse=True)[1]
    offsets = labels - labels.min()  # Counting is ten times as fast as sorting.
    return (np.cumsum(np.bincount(offsets) > 0) - 1)[offsets]


def sum_by_group(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Sum `columns` by [row, column] into [label, column]. Labels must be consecutive from 0."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.add.reduceat(columns[order], starts)
