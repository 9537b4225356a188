"""CPTs from counts: a Dirichlet(α) prior and counts m give the posterior Dirichlet(α + m)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
lazy from scipy.special import gammaln

from bnlearn_cli.errors import UsageError
from bnlearn_cli.uncertainty.intervals import (
    compute_beta_intervals,
    extend_intervals,
    match_beta_moments,
)
from bnlearn_cli.uncertainty.multiple_imputation import (
    compute_observed_information,
    draw_mixing_weights,
    mix_deviations,
)
lazy from bnlearn_cli.network.learned_prior import LearnedPrior

IMPUTATION_COUNT = 15
MAX_PRIOR_COUNT = 1e12  # above this, data counts would be lost to rounding
_MAX_MOMENT_DRAWS, _MOMENT_CELL_BUDGET = 400, 1 << 21


@dataclass(frozen=True)
class Prior:
    """A Dirichlet prior: BDeu with `ess`, else `pseudo_count` per cell, else learned."""

    pseudo_count: float | None = None
    ess: float | None = None
    estimate: Literal["mean", "mode"] = "mean"

    def __post_init__(self) -> None:
        if self.pseudo_count is not None and not 0 <= self.pseudo_count <= MAX_PRIOR_COUNT:
            raise UsageError(
                f"`pseudo_count` must be from 0 to {MAX_PRIOR_COUNT:g}, got {self.pseudo_count!r}"
            )
        if self.ess is not None and not 0 < self.ess <= MAX_PRIOR_COUNT:
            raise UsageError(
                f"`ess` must be above 0, and at most {MAX_PRIOR_COUNT:g}, got {self.ess!r}"
            )
        if self.estimate not in ("mean", "mode"):
            raise UsageError(f"`estimate` must be mean or mode, got {self.estimate!r}")

    def __str__(self) -> str:
        if self.ess is not None:
            return f"an equivalent sample size of {self.ess:g}"
        if self.pseudo_count is not None:
            return f"a pseudo-count of {self.pseudo_count:g} in each cell"
        return "a prior whose centre and strength were learned for each table by cross-validation"

    @property
    def is_learned(self) -> bool:
        return self.pseudo_count is None and self.ess is None

    def compute_pseudo_counts(
        self, counts: np.ndarray, parent_cardinalities: tuple[int, ...]
    ) -> np.ndarray:
        """Return pseudo-counts by [row, state], or a single row to broadcast."""
        if self.is_learned:
            return _learn_prior(counts, parent_cardinalities).compute_pseudo_counts()
        return np.full(
            (1, counts.shape[1]), self.ess / counts.size if self.ess else self.pseudo_count, float
        )

    def estimate_probabilities(self, concentrations: np.ndarray) -> np.ndarray:
        """Return the mean or mode of each row's Dirichlet. A row of zeros becomes uniform."""
        if self.estimate == "mode":  # Below 1, the density is highest at probability 0.
            concentrations = np.maximum(concentrations - 1, 0)
        return normalize_rows(concentrations)


@dataclass(frozen=True, eq=False)
class DirichletTable:
    """A `ProbabilityTable` whose rows have Dirichlet posteriors, given the complete data."""

    probabilities: np.ndarray
    counts: np.ndarray
    pseudo_counts: np.ndarray
    parent_cardinalities: tuple[int, ...] = ()
    has_learned_prior: bool = False  # if so, the prior is itself uncertain
    # Set for missing values, survey weights or dependent rows, by [replicate, row, state].
    # Replicate 0 holds the expected counts, scaled to the effective sample size; the others hold
    # those of each random imputation, if they differ. Data rows in which neither the variable nor
    # a descendant is observed are excluded, since they carry no information on this CPT.
    effective_counts: np.ndarray | None = None
    is_tuned: bool = False  # whether the prior was fitted to predict a target
    is_expert_prior: bool = False
    is_identified: bool = True  # False if other CPTs of a latent variable would fit equally well

    @property
    def likelihood_counts(self) -> np.ndarray:
        """The counts in the posterior's likelihood term, by [replicate, row, state]."""
        return self.counts[None] if self.effective_counts is None else self.effective_counts

    @property
    def has_raw_counts(self) -> bool:
        return self.effective_counts is None

    @property
    def has_intervals(self) -> bool:
        """False if the posterior is overconfident: the prior was tuned on the same rows, or the CPT
        is unidentified and has no expert prior."""
        return not self.is_tuned and (self.is_identified or self.is_expert_prior)

    @property
    def is_empty(self) -> bool:
        return not (self.counts.any() or self.pseudo_counts.any())

    @property
    def sampling_cost(self) -> int:
        return self.counts.size + (
            self._learned_prior.sampling_cost if self.has_learned_prior else 0
        )

    @property
    def design_effect(self) -> float:
        return max(float(self.counts.sum() / max(self.likelihood_counts[0].sum(), 1e-9)), 1.0)

    def compute_equivalent_counts(self) -> np.ndarray:
        """Return the complete-data counts with the same information, by Rubin's fraction of missing
        information. Updates must add to these, and not to the imputed counts."""
        counts, imputed = self.likelihood_counts[0], self.likelihood_counts[1:]
        if not len(imputed):
            return counts
        proportions = normalize_rows(counts + self.pseudo_counts)
        within_variance = (proportions * (1 - proportions)).sum(axis=1) / (
            counts.sum(axis=1) + 1
        ) + 1e-300
        estimates = normalize_rows(imputed + self.pseudo_counts)
        return counts * compute_observed_information(estimates, within_variance)[:, None]

    def compute_intervals(self, level: float, row_count: int | None = None) -> np.ndarray:
        """Return credible intervals from the Beta marginals, moment-matching any mixtures."""
        alpha = (self.likelihood_counts[0] + self.pseudo_counts)[:row_count]
        beta = alpha.sum(axis=1, keepdims=True) - alpha
        if (self.has_learned_prior or len(self.likelihood_counts) > 1) and alpha.shape[1] > 1:
            draw_count = min(max(_MOMENT_CELL_BUDGET // self.sampling_cost, 20), _MAX_MOMENT_DRAWS)
            rng = np.random.default_rng(0)
            concentrations = self._sample_concentrations(
                rng, draw_mixing_weights(rng, draw_count, IMPUTATION_COUNT)
            )[:, :row_count]
            means, totals = (
                normalize_rows(concentrations),
                concentrations.sum(axis=2, keepdims=True),
            )
            mean = means.mean(axis=0)
            variance = means.var(axis=0) + (means * (1 - means) / (totals + 1)).mean(axis=0)
            alpha, beta = match_beta_moments(mean, variance.clip(1e-300))
        # The Beta is a point mass if one parameter is 0, and undefined if both are.
        degenerate = np.stack([alpha > 0, beta == 0], axis=-1)
        is_proper = (alpha * beta > 0)[..., None]
        intervals = np.where(is_proper, compute_beta_intervals(alpha, beta, level), degenerate)
        return extend_intervals(intervals, self.probabilities[:row_count])

    def sample_parameters(self, rng: np.random.Generator, mixing_weights: np.ndarray) -> np.ndarray:
        concentrations = self._sample_concentrations(rng, mixing_weights)
        concentrations[~concentrations.any(axis=2)] = 1
        # Gamma(a) is Gamma(a + 1) × U^(1/a), which in log space cannot underflow for a tiny a.
        with np.errstate(divide="ignore", over="ignore"):
            log_factors = -rng.standard_exponential(concentrations.shape) / concentrations
        return normalize_rows(
            rng.standard_gamma(concentrations + 1)
            * np.exp(log_factors - log_factors.max(axis=2, keepdims=True))
        )

    def _sample_concentrations(
        self, rng: np.random.Generator, mixing_weights: np.ndarray
    ) -> np.ndarray:
        """Draw posterior Dirichlet parameters, varying the imputations and the learned prior."""
        expected, imputed = self.likelihood_counts[0], self.likelihood_counts[1:]
        counts = np.broadcast_to(expected, (len(mixing_weights), *expected.shape))
        if len(imputed):
            counts = (counts + mix_deviations(imputed, mixing_weights)).clip(0)
        return counts + (
            self._learned_prior.sample_pseudo_counts(counts, rng)
            if self.has_learned_prior
            else self.pseudo_counts
        )

    @cached_property
    def _learned_prior(self) -> LearnedPrior:
        return _learn_prior(self.likelihood_counts[0], self.parent_cardinalities)


def normalize_rows(weights: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1. A row of zeros becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full(weights.shape, 1 / weights.shape[-1])
    return np.divide(weights, totals, out=uniform, where=totals > 0)


def compute_log_marginal_likelihood(counts: np.ndarray, pseudo_counts: np.ndarray) -> float:
    concentrations = pseudo_counts.sum(axis=1)
    cell_terms = gammaln(counts + pseudo_counts) - gammaln(pseudo_counts)
    return float(
        cell_terms.sum()
        - (gammaln(counts.sum(axis=1) + concentrations) - gammaln(concentrations)).sum()
    )


def _learn_prior(counts: np.ndarray, parent_cardinalities: tuple[int, ...]) -> LearnedPrior:
    from bnlearn_cli.network.learned_prior import LearnedPrior  # It loads numba.

    return LearnedPrior(counts, parent_cardinalities)
