"""Estimates the means that an effect query needs, from one complete dataset.

Every estimator returns outcome means with their influence functions. One sandwich step gives their
joint covariance, and an effect, a slope or a difference of effects is a contrast of those means.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.causal.aipw import AipwEstimator
from bnlearn_cli.causal.means import ArmMeans, list_outcomes
from bnlearn_cli.causal.nuisance import NuisanceModels
from bnlearn_cli.causal.partialling import PartiallingOutEstimator
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.regression.basis import build_indicator_basis

MeanEstimator = PartiallingOutEstimator | AipwEstimator


@dataclass(frozen=True)
class EstimationPlan:
    """How to estimate an effect from a dataset.

    Attributes:
        arms: The treatment states that are compared, baseline first. Empty with an instrument.
        subgroups: The states of the subgroup variable that are reported.
        has_slope: Whether the treatment is also modeled as continuous.
        is_within_cluster: Whether rows are compared only within their clusters (fixed effects).
    """

    query: EffectQuery
    confounders: Sequence[str]
    arms: Sequence[int]
    subgroups: Sequence[int] = ()
    has_slope: bool = False
    is_within_cluster: bool = False


def estimate_means_from_rows(dataset: Dataset, plan: EstimationPlan) -> ArmMeans:
    """Estimate, in order: the arm means, the same in each subgroup, the means at two doses for a
    slope, and those again controlling for the mediator."""
    query = plan.query
    numeric_values, is_observed = get_outcome_values(dataset, query.y)
    nuisance = NuisanceModels(dataset, plan.confounders, len(plan.arms), plan.is_within_cluster)
    estimators = _build_arm_estimators(dataset, plan, nuisance, is_observed)
    treatment_scale = 1.0
    if plan.has_slope or query.mediator:
        doses = (
            1.0 * (dataset.codes[dataset.column_index[query.x]] != plan.arms[:1])
            if plan.arms
            else 0
        )
        if plan.has_slope:
            doses = get_numeric_values(dataset, query.x)
            treatment_scale = float(doses.std() if len(np.unique(doses)) > 2 else np.ptp(doses))
        treatment = np.reshape(doses - np.min(doses), (-1, 1)) / treatment_scale
        instrument = (
            _build_regression_terms(dataset, query.instrument) if query.instrument else None
        )
        estimators.append(PartiallingOutEstimator(nuisance, treatment, instrument))
        if query.mediator:
            mediator_terms = _build_regression_terms(
                dataset, query.mediator, include_quadratic=True
            )
            estimators.append(PartiallingOutEstimator(nuisance, treatment, controls=mediator_terms))

    sandwich = nuisance.sandwich
    weights = sandwich.normalized_weights * is_observed
    variable = dataset.variables[dataset.column_index[query.y]]
    outcome_results: list[tuple[np.ndarray, np.ndarray, float]] = []
    for state in list_outcomes(variable):
        if state == 1 and len(variable.states) == 2:
            outcome_results.append((1 - outcome_results[-1][0], *outcome_results[-1][1:]))
            continue
        is_risk = state is not None
        outcome = np.where(
            is_observed,
            dataset.codes[dataset.column_index[query.y]] == state if is_risk else numeric_values,
            0.0,
        )
        mean = np.average(outcome, weights=weights)
        standard_deviation = float(np.sqrt(np.average((outcome - mean) ** 2, weights=weights)))
        center, outcome_scale = (0.0, 1.0) if is_risk else (mean, standard_deviation or 1.0)
        estimates = [
            estimator.estimate_means(is_observed * (outcome - center) / outcome_scale, is_risk)
            for estimator in estimators
        ]
        covariance = sandwich.compute_covariance(
            np.hstack([estimate.influence for estimate in estimates])
        )
        start = 0
        for estimate in estimates:
            block = slice(start, start := start + len(estimate.values))
            covariance[block, block] += estimate.additional_covariance
        values = np.concatenate([estimate.values for estimate in estimates])
        outcome_results.append(
            (center + outcome_scale * values, outcome_scale**2 * covariance, standard_deviation)
        )
    values, covariances, standard_deviations = map(np.array, zip(*outcome_results, strict=True))
    return ArmMeans(
        values,
        covariances,
        standard_deviations,
        estimators[0].poor_overlap_fraction if isinstance(estimators[0], AipwEstimator) else 0.0,
        nuisance.converged,
        estimates[0].degrees_of_freedom,
        treatment_scale,
        estimators[0].first_stage_f if isinstance(estimators[0], PartiallingOutEstimator) else None,
    )


def get_outcome_values(dataset: Dataset, y: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcome's numeric values and the mask of rows in which it is observed."""
    numeric_values = get_numeric_values(dataset, y)
    if None in list_outcomes(dataset.variables[dataset.column_index[y]]):
        return numeric_values, np.isfinite(numeric_values)
    return numeric_values, dataset.select_columns([y]).get_complete_mask()


def get_numeric_values(dataset: Dataset, name: str) -> np.ndarray:
    """Return each row's numeric value or, for a non-numeric binary variable, the event
    indicator."""
    variable = dataset.variables[dataset.column_index[name]]
    codes = dataset.codes[dataset.column_index[name]]
    if len(variable.states) == 2 and not variable.is_numeric:
        return 1.0 * (codes == variable.event_index)
    return dataset.get_numeric_values(name)


def _build_arm_estimators(
    dataset: Dataset, plan: EstimationPlan, nuisance: NuisanceModels, is_observed: np.ndarray
) -> list[MeanEstimator]:
    if not plan.arms:
        return []
    query = plan.query
    codes = dataset.codes[dataset.column_index[query.x]]
    arms = (codes[:, None] == plan.arms) & is_observed[:, None]
    populations = np.ones((1 + len(plan.subgroups), dataset.row_count), bool)
    if query.subgroup_variable:
        populations[1:] = (
            dataset.codes[dataset.column_index[query.subgroup_variable]]
            == np.array(plan.subgroups)[:, None]
        )
    if query.estimand == "overlap":
        return [
            PartiallingOutEstimator(nuisance, 1.0 * arms[:, 1:], row_mask=population)
            for population in populations
        ]
    is_treated = codes != plan.arms[0] if query.estimand == "treated" else None
    return [AipwEstimator(nuisance, arms, populations, is_treated)]


def _build_regression_terms(
    dataset: Dataset, name: str, include_quadratic: bool = False
) -> np.ndarray:
    """Return [row, column]: the standardized values, or indicators of all states but the first."""
    column = dataset.select_columns([name])
    if not column.variables[0].ordinal_state_count or column.state_counts[0] <= 2:
        return build_indicator_basis(column.codes[0], np.unique(column.codes[0])[1:])
    standardized = column.compute_standardized_values()
    return (
        np.hstack([standardized, standardized.clip(-2, 2) ** 2])
        if include_quadratic
        else standardized
    )
