"""The test that decides every edge: conditional mutual information (CMI) against ε.

Both are differences between two families of y: one with the parents `given`, and one that adds x.
"""

from functools import cached_property

import numpy as np

from bnlearn_cli.scores.score import MIN_ROWS_PER_DF, FamilyFits, FamilyScore

IndependenceQuery = tuple[int, ...]
"""`(x, y, *given)` as variable indices: is y dependent on x, conditional on `given`?"""

CMI_TOLERANCE = 1e-13  # nats; a smaller CMI is rounding error, even at ε = 0
_MIN_MARGIN = 1e-6  # nats; the gain of a non-dependent test is at least this far below 0


class IndependenceTest:
    """Tests each query on its complete cases, excluding rows in which y was intervened on."""

    def __init__(self, score: FamilyScore) -> None:
        self.score = score
        self.state_counts = score.state_counts
        self.effective_sample_size = score.effective_sample_size

    def __call__(self, queries: np.ndarray) -> IndependenceResults:
        larger, smaller = _build_nested_families(self.score, queries)
        # Consecutive queries often share their smaller family. It is listed once, before them.
        is_new = np.ones(len(queries), bool)
        is_new[1:] = (smaller[1:] != smaller[:-1]).any(axis=1)
        larger_indices = np.arange(len(queries)) + np.cumsum(is_new)
        smaller_indices = np.maximum.accumulate((larger_indices - 1) * is_new)
        families = np.empty((len(queries) + is_new.sum(), queries.shape[1]), np.int32)
        families[larger_indices] = larger
        families[smaller_indices[is_new]] = smaller[is_new]
        fits = self.score.fit_families(families)
        with_x = FamilyFits(*(statistic.take(larger_indices, axis=1) for statistic in fits))
        without_x = FamilyFits(*(statistic.take(smaller_indices, axis=1) for statistic in fits))
        return IndependenceResults(self.score, queries, with_x, without_x)


def _build_nested_families(
    score: FamilyScore, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the families of y with x and without x."""
    larger = queries.copy()
    larger[:, 0] = queries[:, 1]
    larger[:, 1] = queries[:, 0]
    smaller = larger.copy()
    smaller[:, 1] = score.columns.filter_columns[queries[:, 0]]
    return larger, smaller


class IndependenceResults:
    """The results of a batch of tests, one entry per query. Statistics are computed lazily.

    Attributes:
        sample_sizes: The effective sample size, n, of each test.
    """

    def __init__(
        self, score: FamilyScore, queries: np.ndarray, with_x: FamilyFits, without_x: FamilyFits
    ) -> None:
        """Store the fits `with_x` and `without_x`, which have shape [model, query]."""
        self._score = score
        self._queries = queries
        self._with_x = with_x
        self._without_x = without_x
        self.sample_sizes = with_x.sample_size.max(axis=0)

    @cached_property
    def cmi(self) -> np.ndarray:
        """The log-likelihood ratio per row, or NaN if the table was too large to count."""
        return self._log_likelihood_ratio / self.sample_sizes.clip(1)

    @cached_property
    def g2(self) -> np.ndarray:
        """Twice the log-likelihood ratio, divided by the design effect of any survey weights."""
        if self._score.survey is None:
            return 2 * self._log_likelihood_ratio
        design_effects = self._score.survey.compute_design_effects(
            *_build_nested_families(self._score, self._queries), self.model_family == "table"
        )
        return 2 * self._log_likelihood_ratio / design_effects

    @cached_property
    def epsilon(self) -> np.ndarray:
        if self._score.epsilon is not None:
            return np.full(len(self.sample_sizes), self._score.epsilon)
        return self._threshold / self.sample_sizes.clip(1)

    @cached_property
    def gain(self) -> np.ndarray:
        """n × (CMI − ε), which is positive if and only if x and y are dependent."""
        gain = np.nan_to_num(self._log_likelihood_ratio - self._threshold, nan=-np.inf)
        return np.where(self.is_dependent, gain, np.minimum(gain, -_MIN_MARGIN))

    @cached_property
    def is_dependent(self) -> np.ndarray:
        """The automatic ε accounts for sparsity. With a fixed ε, a sparse table is undecided."""
        is_above = self._log_likelihood_ratio > self._threshold + self.sample_sizes * CMI_TOLERANCE
        return is_above if self._score.epsilon is None else is_above & ~self.is_sparse

    @cached_property
    def is_separated(self) -> np.ndarray:
        """Not dependent, under a model that had the power to detect a dependence."""
        is_separated = ~self.is_dependent & ~self.is_sparse & (self.sample_sizes > 0)
        if self._score.epsilon is not None:
            return is_separated
        # A log-likelihood ratio far above its null expectation rules out separation, even if it is
        # below the table's penalty. Its degrees of freedom lie between the non-zero cells that x
        # adds and all the cells that it adds.
        nonzero_df = self._select_model_values(
            self._with_x.free_parameter_count - self._without_x.free_parameter_count
        )
        df = np.sqrt(nonzero_df.clip(1) * self.df.clip(1))
        return is_separated & (
            self._log_likelihood_ratio < df / 2 + 2 * np.sqrt(df) + self._score.parent_penalty
        )

    @cached_property
    def unbiased_cmi(self) -> np.ndarray:
        """The log Bayes factor per row, with one parameter's penalty added back. This removes the
        sampling bias that dominates a sparse table's CMI."""
        sample_sizes = self.sample_sizes.clip(1)
        return (
            np.nan_to_num(self._log_bayes_factor + (np.log1p(sample_sizes / 2) - 1) / 2).clip(0)
            / sample_sizes
        )

    @cached_property
    def passes_screening(self) -> np.ndarray:
        """Whether x raises the log Bayes factor of any model, before the parent penalty."""
        return np.logical_or.reduce(
            self._with_x.log_bayes_factor > self._without_x.log_bayes_factor
        )

    @cached_property
    def model_family(self) -> np.ndarray:
        """The name of the local model family of y under which CMI is estimated."""
        return np.array([model.model_family for model in self._score.models])[self._model_index]

    @cached_property
    def df(self) -> np.ndarray:
        """The parameters that x adds. In a CPT, only observed configurations of `given` count."""
        base_parameter_count = self._select_model_values(self._without_x.parameter_count)
        table_df = base_parameter_count * (self._score.state_counts[self._queries[:, 0]] - 1)
        regression_df = (
            self._select_model_values(self._with_x.parameter_count) - base_parameter_count
        ).clip(1)
        is_table = np.array([model.model_family == "table" for model in self._score.models])
        is_full_table = (
            is_table[self._model_index]
            & (base_parameter_count % 1 == 0)
            & (base_parameter_count > 0)
        )
        return np.where(is_full_table, table_df, regression_df)

    @cached_property
    def is_sparse(self) -> np.ndarray:
        return self.sample_sizes < MIN_ROWS_PER_DF * self.df

    @cached_property
    def _log_likelihood_ratio(self) -> np.ndarray:
        """n × CMI."""
        increase = self._select_model_values(
            self._with_x.log_likelihood_ratio
        ) - self._select_model_values(self._without_x.log_likelihood_ratio)
        return np.where(
            np.isfinite(self._select_model_values(self._with_x.log_bayes_factor)),
            increase.clip(0),
            np.nan,
        )

    @cached_property
    def _threshold(self) -> np.ndarray:
        """n × ε: the increase in the complexity penalty, plus the parent penalty. A design effect
        below 1 lowers both."""
        if self._score.epsilon is not None:
            return self.sample_sizes * self._score.epsilon
        lower_bound = 0 if self._score.survey is None else -self._score.parent_penalty
        return (self._log_likelihood_ratio - self._log_bayes_factor).clip(
            lower_bound
        ) + self._score.parent_penalty

    @cached_property
    def _log_bayes_factor(self) -> np.ndarray:
        """For adding x. If `given` scores below the empty parent set, the latter is the
        baseline."""
        return self._with_x.log_bayes_factor.max(axis=0) - self._without_x.log_bayes_factor.max(
            axis=0
        ).clip(0)

    @cached_property
    def _model_index(self) -> np.ndarray:
        """The model under which CMI is estimated: the best one with x.

        For categorical variables, model 0, the full CPT, gives the textbook statistics. It is used
        unless another model changes the verdict.
        """
        if len(self._score.models) == 1:
            return np.zeros(len(self.sample_sizes), int)
        is_categorical = ~self._score.columns.is_continuous[self._queries].any(axis=1)
        if self._score.epsilon is None:
            table_log_bayes_factor = self._with_x.log_bayes_factor[
                0
            ] - self._without_x.log_bayes_factor[0].clip(0)
            parent_penalty = self._score.parent_penalty
            is_categorical &= (table_log_bayes_factor > parent_penalty) == (
                self._log_bayes_factor > parent_penalty
            )
        return np.where(is_categorical, 0, self._with_x.log_bayes_factor.argmax(axis=0))

    def _select_model_values(self, statistics: np.ndarray) -> np.ndarray:
        return statistics[0] if len(statistics) == 1 else self._model_index.choose(statistics)
