"""A Dirichlet prior whose mean and concentration are learned from the CPT's counts.

A row's pseudo-counts are a concentration times a prior mean, towards which sparse rows shrink. The
candidate means are the uniform distribution, the variable's marginal distribution and, with several
parents, an additive multinomial logistic fit. Every pair of a mean and a concentration is weighted
by its leave-one-out likelihood, and the prior is their weighted average.
"""

import numpy as np

from bnlearn_cli.network.prior_kernels import (
    ObservedTableRows,
    PriorMeans,
    PriorWorkspace,
    fit_prior_means,
)

_UNIFORM_SMOOTHING, _MARGINAL_SMOOTHING = 0.0, np.inf  # values of `PriorMeans.smoothing`
_ADDITIVE_SMOOTHINGS = (1 / 16, 1 / 2, 4)
_CONCENTRATIONS_PER_STATE = 2.0 ** np.arange(-7, 14, 1.5)
_MAX_ROW_SAMPLE_SIZE = 10  # caps a CPT row's effective sample size in fitting a prior mean


class LearnedPrior:
    """The model-averaged prior for `counts` with shape [row, state]."""

    def __init__(self, counts: np.ndarray, parent_cardinalities: tuple[int, ...]) -> None:
        totals, state_count = counts.sum(axis=1), counts.shape[1]
        self._parent_cardinalities, self._observed_row_indices = (
            parent_cardinalities,
            np.flatnonzero(totals),
        )
        is_additive = len(parent_cardinalities) > 1
        level_offsets = np.cumsum([0, *(parent_cardinalities if is_additive else ())])
        levels = np.empty((len(self._observed_row_indices), len(level_offsets) - 1), int)
        if is_additive:
            levels.T[...] = (
                np.unravel_index(self._observed_row_indices, parent_cardinalities)
                + level_offsets[:-1, None]
            )
        row_weights = np.minimum(
            (1 + _MAX_ROW_SAMPLE_SIZE)
            / (totals[self._observed_row_indices] + _MAX_ROW_SAMPLE_SIZE),
            1,
        )
        self._observed_rows = ObservedTableRows(
            counts[None, self._observed_row_indices], levels, level_offsets, row_weights
        )
        self._smoothing = np.array(
            [_UNIFORM_SMOOTHING, _MARGINAL_SMOOTHING, *_ADDITIVE_SMOOTHINGS][
                : 5 if is_additive else 1 + len(parent_cardinalities)
            ]
        )
        self._concentrations = _CONCENTRATIONS_PER_STATE * state_count
        self._prior_means = self._fit_prior_means(
            self._observed_rows, self._smoothing, compute_scores=True
        )
        # The hyperprior is roughly uniform in 1/√concentration, the rows' standard deviation about
        # the prior mean.
        scores = self._prior_means.scores - np.abs(np.log(_CONCENTRATIONS_PER_STATE)) / 2
        # Cap the concentration of a mean that ignores a parent or the data, since it could mask an
        # effect.
        scores[: 1 + is_additive, _CONCENTRATIONS_PER_STATE > 1] = -np.inf
        weights = np.exp(scores - scores.max())
        self._posterior_weights = weights / weights.sum()  # [prior mean, concentration]

    @property
    def sampling_cost(self) -> int:
        """The approximate cost of one draw, in cells."""
        return int(self._observed_rows.levels.size * self._observed_rows.counts.shape[2])

    def compute_pseudo_counts(self) -> np.ndarray:
        """Return pseudo-counts by [row, state], or a single row to broadcast.

        They are rounded to four significant digits to keep model files small.
        """
        concentration = np.exp(self._posterior_weights.sum(axis=0) @ np.log(self._concentrations))
        counts = concentration * np.tensordot(
            self._posterior_weights.sum(axis=1), self._expand_prior_means(self._prior_means), 1
        )
        scale = 10.0 ** (3 - np.floor(np.log10(counts.clip(1e-18))))
        return np.rint(counts.clip(1e-18) * scale) / scale

    def sample_pseudo_counts(self, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw pseudo-counts for each replicate of `counts`, by [replicate, row, state].

        Each draw samples a prior mean and a concentration by their posterior weights, and refits
        the mean to a Bayesian bootstrap.
        """
        candidate_indices = rng.choice(
            self._posterior_weights.size, len(counts), p=self._posterior_weights.ravel()
        )
        mean_indices, concentration_indices = np.unravel_index(
            candidate_indices, self._posterior_weights.shape
        )
        rows = self._observed_rows._replace(
            counts=rng.standard_gamma(counts.take(self._observed_row_indices, axis=1))
        )
        prior_means = self._fit_prior_means(
            rows, self._smoothing[mean_indices], compute_scores=False
        )
        return self._concentrations[concentration_indices, None, None] * self._expand_prior_means(
            prior_means
        )

    def _fit_prior_means(
        self, rows: ObservedTableRows, smoothing: np.ndarray, compute_scores: bool
    ) -> PriorMeans:
        mean_count, (_, row_count, state_count), level_count = (
            len(smoothing),
            rows.counts.shape,
            rows.level_offsets[-1],
        )
        prior_means = PriorMeans(
            smoothing.copy(),
            np.empty((mean_count, state_count)),
            np.empty((mean_count, level_count, state_count)),
            np.zeros((mean_count * compute_scores, len(self._concentrations))),
            self._concentrations,
        )
        observed, expected, factor_ratios = np.empty((3, level_count, state_count))
        workspace = PriorWorkspace(
            np.empty((row_count, state_count)),
            observed,
            expected,
            factor_ratios,
            np.empty(row_count),
        )
        fit_prior_means(rows, prior_means, workspace)
        return prior_means

    def _expand_prior_means(self, prior_means: PriorMeans) -> np.ndarray:
        """Evaluate each prior mean in every CPT row, by [prior mean, row, state]."""
        tables, (mean_count, state_count) = prior_means.base[:, None], prior_means.base.shape
        for level_offset, cardinality in zip(
            self._observed_rows.level_offsets[:-1], self._parent_cardinalities, strict=False
        ):
            factors = prior_means.factors[:, None, level_offset : level_offset + cardinality]
            tables = (tables[:, :, None] * factors).reshape(mean_count, -1, state_count)
        return tables / tables.sum(axis=2, keepdims=True)
