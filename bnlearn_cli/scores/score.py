"""The score of a family, a variable with its parents, on which every test and search is based.

A batch of families is a matrix of variable indices. Each row has the child, then its parents in any
order, with -1 for an unused slot. A family is fitted on its complete cases.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from bnlearn_cli.scores.columns import NO_PARENT, ScoreColumns
lazy from bnlearn_cli.scores.survey import SurveyCorrection

MIN_ROWS_PER_DF = 5  # A table with fewer rows for each degree of freedom is sparse.
_SCORE_DECIMALS = 6  # Scores are rounded, so that summation order cannot break a tie.
_CACHE_SLOTS = 1 << 17


class FamilyFits(NamedTuple):
    """A local model's fit statistics for some families, relative to the child with no parents."""

    log_likelihood_ratio: np.ndarray  # the increase in the maximised log-likelihood
    log_bayes_factor: np.ndarray  # that increase minus the penalty; -inf if not applicable
    parameter_count: np.ndarray
    free_parameter_count: np.ndarray  # for a CPT, excluding the parameters of empty cells
    sample_size: np.ndarray

    @classmethod
    def create_unfitted(cls, family_count: int) -> FamilyFits:
        """Create placeholders with a log Bayes factor of -inf."""
        fits = cls(*np.zeros((len(cls._fields), family_count)))
        fits.log_bayes_factor[:] = -np.inf
        return fits


class LocalModel(Protocol):
    """One parametric family for a variable's distribution given its parents."""

    model_family: str  # the user-facing name: table, linear or probit

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        """Fit each family. Its result depends only on its members, not on the batch."""

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        """Return the machine-independent cost of `fits`, in operations of about a nanosecond."""


class ScoreCorrection(Protocol):
    """Corrects the fits of models that assume independent, equally weighted rows."""

    def __call__(
        self, families: np.ndarray, models: Sequence[LocalModel], model_fits: Sequence[FamilyFits]
    ) -> list[FamilyFits]: ...


class FamilyScore:
    """The best local model's log Bayes factor, minus a penalty per parent.

    With a fixed `epsilon`, it is that model's log-likelihood ratio, minus n × ε per parent.

    Attributes:
        parent_penalty: The multiplicity correction, in nats, for selecting one of all variables.
        operation_count: The cumulative cost of all fits so far.
    """

    def __init__(
        self,
        models: Sequence[LocalModel],
        columns: ScoreColumns,
        parent_penalty: float,
        epsilon: float | None,
        dependence: ScoreCorrection | None = None,
        survey: SurveyCorrection | None = None,
    ) -> None:
        self.models = models
        self.columns = columns
        self.state_counts = columns.data.state_counts[: columns.variable_count]
        self.effective_sample_size = columns.data.effective_sample_size
        self.parent_penalty = parent_penalty
        self.epsilon = epsilon
        self.survey = survey
        self._corrections = [correction for correction in (dependence, survey) if correction]
        self.operation_count = 0.0
        self._cache = _FamilyCache(
            len(columns.data.state_counts), (len(FamilyFits._fields), len(models))
        )

    def __call__(self, families: np.ndarray) -> np.ndarray:
        fits = self.fit_families(families)
        parent_counts = (families[:, 1:] != NO_PARENT).sum(axis=1)
        if self.epsilon is None:
            return (
                fits.log_bayes_factor.max(axis=0).round(_SCORE_DECIMALS)
                - self.parent_penalty * parent_counts
            )
        best_indices = fits.log_bayes_factor.argmax(axis=0), np.arange(len(families))
        added_parameters = fits.parameter_count[best_indices] - (
            self.state_counts[families[:, 0]] - 1
        )
        is_valid = np.isfinite(fits.log_bayes_factor[best_indices]) & (
            MIN_ROWS_PER_DF * added_parameters <= self.effective_sample_size
        )
        scores = (
            fits.log_likelihood_ratio[best_indices].round(_SCORE_DECIMALS)
            - fits.sample_size[best_indices] * self.epsilon * parent_counts
        )
        return np.where(is_valid, scores, -np.inf)

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        """Return the fit statistics by [model, family]."""
        keys = self._cache.compute_keys(families)
        statistics, is_cached = self._cache.read_values(keys)
        uncached_indices = np.flatnonzero(~is_cached)
        if len(uncached_indices):
            new_statistics = self._fit_uncached(families.take(uncached_indices, axis=0))
            statistics[uncached_indices] = new_statistics
            self._cache.write_values(keys[uncached_indices], new_statistics)
        return FamilyFits(*statistics.transpose(1, 2, 0))

    def _fit_uncached(self, families: np.ndarray) -> np.ndarray:
        """Return the corrected statistics by [family, statistic, model]."""
        families[:, 0] = self.columns.child_columns[families[:, 0]]
        model_fits = [model.fit_families(families) for model in self.models]
        for model, fits in zip(self.models, model_fits, strict=True):
            self.operation_count += model.count_operations(families, fits)
        for correction in self._corrections:
            model_fits = correction(families, self.models, model_fits)
        return np.transpose(model_fits)


class _FamilyCache:
    """A direct-mapped cache of fit statistics by family. A new entry evicts its slot's old one."""

    def __init__(self, column_count: int, shape: tuple[int, int]) -> None:
        # A key is a sum of random numbers, so that the parents' order does not matter.
        rng = np.random.default_rng(0)
        self._child_hashes, self._parent_hashes = rng.integers(
            2**64, size=(2, column_count), dtype=np.uint64
        )
        self._parent_hashes[NO_PARENT] = 0
        slot_count = min(_CACHE_SLOTS, 4 * column_count**3)
        self._keys = np.zeros(slot_count, np.uint64)
        self._values = np.zeros((slot_count, *shape))

    def compute_keys(self, families: np.ndarray) -> np.ndarray:
        keys = self._child_hashes.take(families[:, 0])
        for parents in families.T[1:]:
            keys += self._parent_hashes.take(parents)
        return keys

    def read_values(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the contents of the slots of `keys`, and whether each is a cache hit."""
        slots = self._compute_slots(keys)
        return self._values.take(slots, axis=0), self._keys[slots] == keys

    def write_values(self, keys: np.ndarray, statistics: np.ndarray) -> None:
        slots = self._compute_slots(keys)
        self._keys[slots] = keys
        owns_slot = self._keys[slots] == keys
        self._values[slots[owns_slot]] = statistics[owns_slot]

    def _compute_slots(self, keys: np.ndarray) -> np.ndarray:
        return (keys % np.uint64(len(self._keys))).view(np.int64)


def pack_families(rows: Sequence[tuple[int, ...]]) -> np.ndarray:
    """Pack families or queries into the rows of a matrix, padded with -1."""
    width = max(2, max(map(len, rows), default=0))
    padding = (NO_PARENT,) * width
    return np.array([row + padding[len(row) :] for row in rows], np.int32).reshape(-1, width)
