"""An outcome's mean under each state of a treatment."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.uncertainty.multiple_imputation import pool_estimates

# An arm is rare in a row if its propensity score is below this fraction of its prevalence.
_RARE_PROPENSITY_RATIO = 0.1
_MAX_SHORT_SCALE_STATES = 10


@dataclass(frozen=True)
class ArmMeans:
    """An *outcome* is the indicator of a state of y, or y's value. An *arm* is a state of x."""

    values: np.ndarray  # [outcome, arm]
    covariances: np.ndarray | None  # [outcome, arm, arm]
    standard_deviations: np.ndarray  # [outcome]
    poor_overlap_fraction: float  # the fraction of rows in which some arm is rare
    converged: bool = True  # whether every nuisance regression converged
    degrees_of_freedom: float = math.inf
    treatment_scale: float = 1.0  # the step in the treatment between the two means of a slope
    first_stage_f: float | None = None  # the first-stage F statistic of an instrument

    def select_arms(self, indices: Iterable[int]) -> ArmMeans:
        """Return only the means at `indices`."""
        selected = list(indices)
        covariances = (
            None if self.covariances is None else self.covariances[:, selected][:, :, selected]
        )
        return replace(self, values=self.values[:, selected], covariances=covariances)


@dataclass(frozen=True)
class InfluenceEstimate:
    """Point estimates with their influence functions."""

    values: np.ndarray
    influence: np.ndarray  # [row, estimate]
    additional_covariance: np.ndarray  # added to the sandwich covariance
    degrees_of_freedom: float


def list_outcomes(y: Variable) -> list[int | None]:
    """List the states whose risks are compared, with None for the mean. Non-numeric labels such as
    `<LOD` make the mean undefined."""
    has_mean = y.is_numeric and bool(np.isfinite(y.state_values).all())
    is_long_scale = y.bins or len(y.states) > _MAX_SHORT_SCALE_STATES
    return [*[None] * has_mean, *range(0 if has_mean and is_long_scale else len(y.states))]


def has_rare_arm(propensity: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
    return (propensity < _RARE_PROPENSITY_RATIO * prevalence).any(axis=1)


def pool_imputations(imputations: Sequence[ArmMeans]) -> ArmMeans:
    """Pool by Rubin's rules, with the degrees of freedom of the first two arms' difference."""
    first = imputations[0]
    unit_vectors = np.eye(first.values.shape[1])
    values, covariances, degrees_of_freedom = pool_estimates(
        np.array([means.values for means in imputations]),
        np.array([means.covariances for means in imputations]),
        unit_vectors[1] - unit_vectors[0],
        first.degrees_of_freedom,
    )
    return replace(
        first,
        values=values,
        covariances=covariances,
        converged=all(means.converged for means in imputations),
        degrees_of_freedom=degrees_of_freedom,
    )
