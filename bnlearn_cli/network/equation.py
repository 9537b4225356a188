"""Regression equations for the continuous variables of a dynamic network.

A CPT cannot extrapolate beyond its bins, which a forecast of a non-stationary series requires.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bnlearn_cli.regression.basis import build_hinge_basis, build_indicator_basis

NORMAL_SCORES = np.linspace(-3.5, 3.5, 29)  # z-scores at which noise quantiles are stored
NORMAL_PROBABILITIES = np.array(list(map(NormalDist().cdf, NORMAL_SCORES)))  # their normal CDF

LagLookup = Callable[[str, int], np.ndarray]
"""Maps (variable name, additional lag) to numeric values, or state indices if categorical."""


@dataclass(frozen=True)
class EquationTerm:
    """A basis function of a parent: linear, log, a hinge at `knot` or an indicator of `state`."""

    parent: str
    knot: float | None = None
    state: int | None = None
    is_log: bool = False

    def transform_values(self, values: np.ndarray) -> np.ndarray:
        if self.state is not None:
            indicator = build_indicator_basis(values, self.state)[..., 0]
            return np.where(np.isnan(values), np.nan, indicator)
        if self.knot is not None:
            return build_hinge_basis(values, self.knot)[..., 0]
        return np.log(values.clip(1e-300)) if self.is_log else values


@dataclass(frozen=True)
class EquationForm:
    """A regression's terms, and whether it is log-transformed or first-differenced."""

    terms: Sequence[EquationTerm]
    is_log: bool = False
    is_differenced: bool = False

    def build_design_matrix(self, lookup: LagLookup, row_count: int) -> np.ndarray:
        """Return the design matrix, by [row, (intercept, *terms)]."""
        columns = np.ones((row_count, 1 + len(self.terms)))
        for column_index, term in enumerate(self.terms, 1):
            columns[:, column_index] = term.transform_values(lookup(term.parent, 0))
            if self.is_differenced:
                columns[:, column_index] -= term.transform_values(lookup(term.parent, 1))
        return columns

    def compute_response(
        self, current_values: np.ndarray, previous_values: np.ndarray
    ) -> np.ndarray:
        return self._transform_values(current_values) - (
            self._transform_values(previous_values) if self.is_differenced else 0
        )

    def invert_response(self, response: np.ndarray, previous_values: np.ndarray) -> np.ndarray:
        """Invert `compute_response`."""
        scaled = response + (self._transform_values(previous_values) if self.is_differenced else 0)
        return np.exp(scaled.clip(max=300)) if self.is_log else scaled

    def _transform_values(self, values: np.ndarray) -> np.ndarray:
        return np.log(values.clip(1e-300)) if self.is_log else values


@dataclass(frozen=True)
class Equation:
    form: EquationForm
    coefficients: Sequence[float]  # of the intercept and the terms
    covariance_factor: Sequence[
        Sequence[float]
    ]  # F, such that F F′ is the coefficients' covariance
    noise_quantiles: Sequence[float]  # quantiles at NORMAL_SCORES
    degrees_of_freedom: float
    lower_bound: float | None = None  # lower bound: 0 if the data were never negative

    @property
    def noise_std(self) -> float:
        """The noise's standard deviation, from its quantiles."""
        density = np.exp(-(NORMAL_SCORES**2) / 2)
        return float(np.sqrt(np.average(np.square(self.noise_quantiles), weights=density)))

    def sample_parameters(
        self, draw_count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw posterior coefficients by [draw, term], and noise scale factors by [draw]."""
        scales = np.sqrt(
            self.degrees_of_freedom / rng.chisquare(self.degrees_of_freedom, draw_count)
        )
        errors = rng.standard_normal((draw_count, len(self.coefficients))) @ np.transpose(
            self.covariance_factor
        )
        return self.coefficients + scales[:, None] * errors, scales

    def sample_noise(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        return np.interp(rng.standard_normal(draw_count), NORMAL_SCORES, self.noise_quantiles)
