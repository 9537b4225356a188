"""The nuisance regressions on the confounders.

Predictions are cross-fitted: each comes from a fit without that row, or without its cluster.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.causal.covariates import CovariateBasis, CovariateColumns
from bnlearn_cli.causal.sandwich import SandwichEstimator
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values, sum_by_group
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.regression.glm import CompressedMatrix, RidgeFit, fit_grouped_ridge

_OPERATION_BUDGET = 5e8  # training rows × columns²
_MIN_TRAINING_ROWS = 20_000
_BLOCK_CELLS = 1 << 24
_CLUSTER_FOLD_COUNT = 40
# The penalties that predict the outcome best leave residual confounding. Scaling them by this
# factor gave nominal interval coverage in simulations.
_UNDERSMOOTHING = 0.3


class NuisanceModels:
    """Propensity and outcome models. Rows must be shuffled, since the first form the training set.

    Attributes:
        converged: Whether every regression so far has converged.
    """

    def __init__(
        self, dataset: Dataset, confounders: Sequence[str], arm_count: int, is_within_cluster: bool
    ) -> None:
        """Prepare the design. With `is_within_cluster`, every column is demeaned by cluster."""
        self.sandwich = SandwichEstimator(dataset)
        self.effective_sample_size = dataset.effective_sample_size
        self.converged = True
        self._design = dataset.design
        self._is_within_cluster = is_within_cluster
        self._covariates = CovariateBasis(dataset, confounders)
        column_count = len(
            self._covariates.build_columns(np.arange(1)).build_outcome_design(
                np.ones((1, arm_count or 1))
            )[1]
        )
        if column_count > limits.MAX_EFFECT_TERMS:
            raise BnlearnError(
                f"adjusting for {format_list(confounders)} takes {column_count:,} terms, "
                f"exceeding the limit of {limits.MAX_EFFECT_TERMS:,}"
            )
        max_training_rows = (
            dataset.row_count
            if is_within_cluster
            else max(int(_OPERATION_BUDGET / column_count**2), _MIN_TRAINING_ROWS)
        )
        self._training_rows = np.arange(min(max_training_rows, dataset.row_count))
        self._pattern_indices = self._training_rows
        if not is_within_cluster and dataset.values.keys().isdisjoint(confounders):
            self._pattern_indices = dataset.take_rows(
                self._training_rows
            ).compute_configuration_ids(confounders)
        self._blocks = np.array_split(
            np.arange(dataset.row_count), dataset.row_count * column_count // _BLOCK_CELLS + 1
        )

    def predict_means(self, responses: np.ndarray, is_logistic: bool) -> np.ndarray:
        """Predict each column's conditional mean given the confounders, by [row, column]."""
        fits = [
            self._fit_regression(self._training_rows, self._covariate_matrix, response, is_logistic)
            for response in responses.T
        ]
        predictions = np.empty(responses.shape)
        if len(self._training_rows) < len(predictions):
            coefficients = np.column_stack([fit.coefficients for fit in fits])
            for row_indices, columns in self._iter_blocks():
                predictions[row_indices] = fits[0].apply_inverse_link(
                    columns.shared_columns @ coefficients
                )
        predictions[self._training_rows] = np.column_stack(
            [fit.held_out_predictions for fit in fits]
        )
        return predictions

    def compute_residuals(self, responses: np.ndarray) -> np.ndarray:
        """Subtract from each column its conditional mean given the confounders."""
        if self._is_within_cluster:
            responses = self._subtract_cluster_means(responses)
        is_logistic = not self._is_within_cluster and bool(np.isin(responses, (0, 1)).all())
        return responses - self.predict_means(responses, is_logistic)

    def build_outcome_design(self, arms: np.ndarray) -> tuple[np.ndarray, CompressedMatrix]:
        """Return the outcome model's training row indices and design matrix. A row in no arm has a
        missing outcome."""
        row_indices = self._training_rows[arms[self._training_rows].any(axis=1)]
        keys = self._pattern_indices[row_indices] * arms.shape[1] + arms[row_indices].argmax(axis=1)
        _, first_indices, pattern_indices = np.unique(keys, return_index=True, return_inverse=True)
        unique_rows, groups = self._covariates.build_columns(
            row_indices[first_indices]
        ).build_outcome_design(1.0 * arms[row_indices[first_indices]])
        return row_indices, CompressedMatrix(unique_rows, groups, pattern_indices)

    def fit_outcome_model(
        self,
        outcome: np.ndarray,
        arms: np.ndarray,
        row_indices: np.ndarray,
        matrix: CompressedMatrix,
        is_risk: bool,
    ) -> tuple[RidgeFit, np.ndarray, np.ndarray]:
        """Fit on the result of `build_outcome_design`. Return the fit, its predictions by [row,
        arm], and the residuals."""
        fit = self._fit_regression(row_indices, matrix, outcome, is_risk, _UNDERSMOOTHING)
        linear_predictors = [
            columns.predict_arm_outcomes(fit.coefficients) for _, columns in self._iter_blocks()
        ]
        predictions = fit.apply_inverse_link(np.vstack(linear_predictors))
        residuals = outcome - (predictions * arms).sum(axis=1)
        residuals[row_indices] = outcome[row_indices] - fit.held_out_predictions
        return fit, predictions, residuals

    def compute_imbalance(self, weights: np.ndarray) -> np.ndarray:
        """Sum the design columns under each arm into [population × arm, column], given `weights` by
        [population, row, arm]."""
        block_sums = [
            np.vstack(
                [
                    columns.sum_arm_columns(population_weights[row_indices])
                    for population_weights in weights
                ]
            )
            for row_indices, columns in self._iter_blocks()
        ]
        return np.sum(block_sums, axis=0)

    def _subtract_cluster_means(self, columns: np.ndarray) -> np.ndarray:
        assert self._design.cluster_ids is not None
        cluster_indices = factorize_values(self._design.cluster_ids)
        weights = self.sandwich.normalized_weights[:, None]
        return (
            columns
            - (
                sum_by_group(cluster_indices, weights * columns)
                / sum_by_group(cluster_indices, weights)
            )[cluster_indices]
        )

    def _fit_regression(
        self,
        row_indices: np.ndarray,
        matrix: CompressedMatrix,
        response: np.ndarray,
        is_logistic: bool,
        smoothing: float = 1.0,
    ) -> RidgeFit:
        inverse_design_effect = 1 / self.sandwich.compute_design_effect(response)
        clusters = self.sandwich.clusters
        fit = fit_grouped_ridge(
            matrix,
            response[row_indices],
            inverse_design_effect * self._design.effective_weights[row_indices],
            inverse_design_effect * self._design.case_weights[row_indices],
            is_logistic,
            None if clusters is None else clusters[row_indices] % _CLUSTER_FOLD_COUNT,
            smoothing,
        )
        self.converged &= fit.converged
        return fit

    @cached_property
    def _covariate_matrix(self) -> CompressedMatrix:
        _, first_indices, pattern_indices = np.unique(
            self._pattern_indices, return_index=True, return_inverse=True
        )
        columns = self._covariates.build_columns(first_indices)
        unique_rows = (
            self._subtract_cluster_means(columns.shared_columns)
            if self._is_within_cluster
            else columns.shared_columns
        )
        return CompressedMatrix(unique_rows, columns.penalty_groups, pattern_indices)

    @cached_property
    def _first_block_columns(self) -> CovariateColumns:
        return self._covariates.build_columns(self._blocks[0])

    def _iter_blocks(self) -> Iterator[tuple[np.ndarray, CovariateColumns]]:
        yield self._blocks[0], self._first_block_columns
        for row_indices in self._blocks[1:]:
            yield row_indices, self._covariates.build_columns(row_indices)
