"""Inverse probability weighting of a test, for missingness that depends on other columns.

A test uses the complete cases of its variables. If completeness depends on a common effect of x and
y, selection bias makes them appear dependent. Weighting each row by the inverse of its probability
of being complete removes the bias, as in missing-value PC (Tu et al. 2019).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families

_MAX_PREDICTORS = 4
_MAX_UNREPRESENTED_PROPORTION = 0.05  # of rows whose predictor configuration has no complete case


@dataclass(frozen=True)
class WeightedCompleteCases:
    dataset: Dataset  # the complete cases, with weights that sum to their effective sample size
    predictors: list[str]  # the columns that predict completeness
    is_representative: bool  # False if too many rows are in configurations with no complete case


class MissingnessModel:
    """Selects the predictors of each incomplete variable's missingness."""

    def __init__(self, dataset: Dataset) -> None:
        self._data = dataset
        self._incomplete_columns = np.flatnonzero(dataset.has_missing_by_column).tolist()
        self._predictors: dict[int, list[int]] = {}

    def weight_complete_cases(
        self, x: Sequence[str], y: Sequence[str], given: Sequence[str]
    ) -> WeightedCompleteCases | None:
        """Return the weighted complete cases of this test, or None if they need no weighting."""
        dataset = self._data
        names = sorted({*x, *y, *given})
        incomplete_columns = [
            dataset.column_index[name]
            for name in names
            if dataset.has_missing_by_column[dataset.column_index[name]]
        ]
        predictor_names = (
            dataset.names[predictor]
            for variable in incomplete_columns
            for predictor in self._select_predictors(variable)
        )
        predictors = list(dict.fromkeys(predictor_names))[:_MAX_PREDICTORS]
        if any(set(predictors) <= {*side, *given} for side in (x, y)):
            return None
        predictors_observed = dataset.select_columns(sorted({*names, *predictors})).take_rows(
            np.flatnonzero(dataset.select_columns(predictors).get_complete_mask())
        )
        is_complete = predictors_observed.get_complete_mask()
        row_weights = predictors_observed.design.effective_weights
        if not is_complete.any():
            return None
        configuration_ids = predictors_observed.compute_configuration_ids(predictors)
        total_weights = np.bincount(configuration_ids, row_weights)
        complete_weights = np.bincount(configuration_ids, row_weights * is_complete)
        complete_cases = predictors_observed.take_rows(np.flatnonzero(is_complete)).select_columns(
            names
        )
        inverse_probabilities = (total_weights / complete_weights.clip(1e-300))[
            configuration_ids[is_complete]
        ]
        weights = complete_cases.design.effective_weights * inverse_probabilities
        if complete_cases.design.is_survey:
            complete_cases = replace(
                complete_cases, design=complete_cases.design.apply_survey_weights(weights)
            )
        else:
            complete_cases = complete_cases.replace_weights(
                weights
                / _compute_design_effect(
                    complete_cases, x, y, given, weights, inverse_probabilities
                )
            )
        is_representative = (
            total_weights[complete_weights == 0].sum()
            <= _MAX_UNREPRESENTED_PROPORTION * total_weights.sum()
        )
        return WeightedCompleteCases(complete_cases, predictors, bool(is_representative))

    def _select_predictors(self, variable: int) -> list[int]:
        """Select the predictors by forward selection, with the test that decides edges."""
        if variable not in self._predictors:
            indicator_index = len(self._data.names) + self._incomplete_columns.index(variable)
            predictors: list[int] = []
            while len(predictors) < _MAX_PREDICTORS:
                candidates = [
                    index
                    for index in range(len(self._data.names))
                    if index != variable and index not in predictors
                ]
                gains = self._test(
                    pack_families([(index, indicator_index, *predictors) for index in candidates])
                ).gain
                if not (gains > 0).any():
                    break
                predictors.append(candidates[gains.argmax()])
            self._predictors[variable] = predictors
        return self._predictors[variable]

    @cached_property
    def _test(self) -> IndependenceTest:
        """A test on the data set extended by one missingness indicator per incomplete variable."""
        dataset = self._data
        indicators = (
            dataset.codes[self._incomplete_columns]
            == dataset.state_counts[self._incomplete_columns, None]
        )
        variables = [*dataset.variables, *[Variable("gap", ("no", "yes"))] * len(indicators)]
        extended_dataset = replace(
            dataset, variables=variables, codes=np.vstack([dataset.codes, indicators])
        )
        return IndependenceTest(
            LocalModels(extended_dataset, None, WorkerPool(), len(dataset.names)).table_score
        )


def _compute_design_effect(
    dataset: Dataset,
    x: Sequence[str],
    y: Sequence[str],
    given: Sequence[str],
    weights: np.ndarray,
    inverse_probabilities: np.ndarray,
) -> float:
    """Return the inflation of G² under independence: Rao and Scott's first-order correction.

    It is the mean weight per cell, averaged over the cells by their degrees of freedom.
    """

    def sum_weights(*names: str) -> np.ndarray:
        configuration_ids = dataset.compute_configuration_ids(names)
        return np.bincount(configuration_ids, weights)[configuration_ids]

    cell_df = (1 - sum_weights(*x, *given) / sum_weights(*given)) * (
        1 - sum_weights(*y, *given) / sum_weights(*given)
    )
    return float(
        np.average(
            inverse_probabilities, weights=(cell_df + 1e-9) * weights / sum_weights(*x, *y, *given)
        )
    )
