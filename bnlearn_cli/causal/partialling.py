"""Slopes by partialling out (Robinson 1988). A tilde marks a residual given the confounders.

    θ = (Σ z̃ x̃′)⁻¹ Σ z̃ ỹ

Here z is an instrument or, without one, the treatment x itself. Rows are then weighted by the
residual variance of x, so for two arms θ is the overlap-weighted effect (ATO). Within clusters, a
tilde also subtracts the cluster mean.
"""

import numpy as np

from bnlearn_cli.causal.means import InfluenceEstimate
from bnlearn_cli.causal.nuisance import NuisanceModels
from bnlearn_cli.regression.least_squares import solve_least_squares


class PartiallingOutEstimator:
    """Estimator of a partially linear model, optionally with an instrument.

    Attributes:
        first_stage_f: The first-stage F statistic of the instrument, if there is one.
    """

    def __init__(
        self,
        nuisance: NuisanceModels,
        treatment: np.ndarray,
        instrument: np.ndarray | None = None,
        row_mask: np.ndarray | None = None,
        controls: np.ndarray | None = None,
    ) -> None:
        """Residualize `treatment` and `instrument`, which are by [row, column].

        `treatment` is 0 in every column at its baseline. Only the rows in `row_mask` contribute.
        `controls`, such as a mediator, are partialled out too.
        """
        self._nuisance = nuisance
        self._treatment = treatment
        self._treatment_residuals = self._instrument_residuals = nuisance.compute_residuals(
            treatment
        )
        if row_mask is not None:
            self._treatment_residuals = self._instrument_residuals = (
                self._treatment_residuals * row_mask[:, None]
            )
        self._control_residuals = None if controls is None else nuisance.compute_residuals(controls)
        self._treatment_residuals = self._instrument_residuals = self._partial_out_controls(
            self._treatment_residuals
        )
        self.first_stage_f = None
        if instrument is not None:
            z = nuisance.compute_residuals(instrument)
            first_stage, influence = self._solve_moment_equations(
                z, z, self._treatment_residuals[:, 0]
            )
            precision = np.linalg.pinv(nuisance.sandwich.compute_covariance(influence))
            self.first_stage_f = float(first_stage @ precision @ first_stage) / len(first_stage)
            self._instrument_residuals = (z @ first_stage)[:, None]

    def estimate_means(self, outcome: np.ndarray, is_risk: bool) -> InfluenceEstimate:
        """Estimate the outcome's mean with every treatment column at 0, and with each in turn at
        1."""
        sandwich = self._nuisance.sandwich
        y = self._partial_out_controls(self._nuisance.compute_residuals(outcome[:, None]))[:, 0]
        slopes, slope_influence = self._solve_moment_equations(
            self._instrument_residuals, self._treatment_residuals, y
        )

        weights = (self._treatment_residuals**2).sum(axis=1) + 1e-300
        weights /= sandwich.normalized_weights @ weights
        untreated_outcome = outcome - self._treatment @ slopes
        baseline_mean = sandwich.normalized_weights @ (weights * untreated_outcome)
        baseline_influence = weights * (untreated_outcome - baseline_mean)
        baseline_influence -= slope_influence @ (
            (sandwich.normalized_weights * weights) @ self._treatment
        )
        return InfluenceEstimate(
            baseline_mean + np.append(0, slopes),
            baseline_influence[:, None] + np.pad(slope_influence, ((0, 0), (1, 0))),
            np.zeros((len(slopes) + 1,) * 2),
            sandwich.compute_degrees_of_freedom(np.abs(self._instrument_residuals[:, :1])),
        )

    def _partial_out_controls(self, columns: np.ndarray) -> np.ndarray:
        if self._control_residuals is None:
            return columns
        weights = self._nuisance.sandwich.normalized_weights
        return columns - self._control_residuals @ solve_least_squares(
            self._control_residuals, columns, weights
        )

    def _solve_moment_equations(
        self, z: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return θ and its influence function by [row, column]."""
        weighted = z.T * self._nuisance.sandwich.normalized_weights
        inverse = np.linalg.pinv(weighted @ x)
        slopes = inverse @ weighted @ y
        return slopes, (z * (y - x @ slopes)[:, None]) @ inverse.T
