"""A ridge GLM on a sparse design matrix, with the penalty chosen by cross-validation.

`glm` inverts a dense Gram matrix, which is too slow for thousands of columns or many classes. This
solver runs L-BFGS on all folds at once, in single precision.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.regression.loss import PredictionTarget

_MIN_PENALTY = 0.01
_MAX_ITERATIONS = 40  # of L-BFGS, per penalty
_BATCH_CELLS = 1 << 19  # rows × folds × logits
_TOLERANCE = 3e-4  # of the loss


def fit_sparse_glm(
    design_matrix: sparse.csr_array,
    outcome: PredictionTarget,
    training_weights: np.ndarray,
    validation_weights: np.ndarray,
    penalties: Iterable[float],
    workers: WorkerPool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return coefficients [column, fold, logit] and linear predictors [row, fold, logit].

    Column 0 of `design_matrix` is the unpenalized intercept. Both weights have shape [row, fold].
    `penalties` must decrease. If none clearly lowers the validation loss, only the intercept is
    non-zero.
    """
    row_count, column_count = design_matrix.shape
    intercepts = np.array([outcome.compute_baseline(weights) for weights in training_weights.T])
    batch_size = max(_BATCH_CELLS // intercepts.size, 1)
    slices = (slice(start, start + batch_size) for start in range(0, row_count, batch_size))
    batches = [
        _RowBatch(design_matrix[rows], outcome.slice_rows(rows), training_weights[rows])
        for rows in slices
    ]
    problem = _RidgeProblem(
        batches, intercepts, design_matrix.power(2).T @ training_weights, workers
    )

    def compute_validation_loss(coefficients: np.ndarray) -> float:
        return float(
            (
                outcome.compute_losses_and_gradients(problem.compute_logits(coefficients))[0]
                * validation_weights
            ).sum()
        )

    path = [np.zeros((column_count, *intercepts.shape))]
    losses = [compute_validation_loss(path[0])]
    for penalty in penalties:
        path.append(problem.fit_coefficients(penalty, path[-1]))
        losses.append(compute_validation_loss(path[-1]))
        if losses[-1] > min(losses) + 1 or penalty < _MIN_PENALTY:
            break
    coefficients = path[outcome.select_simplest_fit(np.array(losses), validation_weights.sum())]
    linear_predictors = problem.compute_logits(coefficients)
    coefficients[0] += intercepts
    return coefficients, linear_predictors


@dataclass(frozen=True)
class _RowBatch:
    """The rows that one thread processes at once."""

    design_matrix: sparse.csr_array
    outcome: PredictionTarget
    weights: np.ndarray  # [row, fold]

    def compute_logits(self, coefficients: np.ndarray) -> np.ndarray:
        flat_coefficients = coefficients.reshape(len(coefficients), -1)
        return (self.design_matrix @ flat_coefficients).reshape(-1, *coefficients.shape[1:])

    def compute_loss_and_gradient(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        losses, logit_gradients = self.outcome.compute_losses_and_gradients(
            self.compute_logits(coefficients)
        )
        logit_gradients *= self.weights[..., None]
        gradient = self.design_matrix.T @ logit_gradients.reshape(len(logit_gradients), -1)
        return (losses * self.weights).sum(dtype=float), gradient.reshape(coefficients.shape)


@dataclass(frozen=True)
class _RidgeProblem:
    """The fits of all folds. Coefficients have shape [column, fold, logit], the intercept first."""

    batches: list[_RowBatch]
    baseline_logits: np.ndarray  # [fold, logit], an offset to the intercept
    sums_of_squares: np.ndarray  # [column, fold]
    workers: WorkerPool

    def compute_logits(self, coefficients: np.ndarray) -> np.ndarray:
        offset_coefficients = self._add_baseline(coefficients)
        return np.vstack(
            self.workers.map_items(
                lambda batch: batch.compute_logits(offset_coefficients), self.batches
            )
        )

    def _add_baseline(self, coefficients: np.ndarray) -> np.ndarray:
        offset_coefficients = coefficients.astype(np.float32)
        offset_coefficients[0] += self.baseline_logits
        return offset_coefficients

    def fit_coefficients(self, penalty: float, initial_coefficients: np.ndarray) -> np.ndarray:
        penalties = np.append(0, np.full(len(initial_coefficients) - 1, penalty))[:, None, None]
        curvature = (
            1
            if len(self.batches[0].outcome.numeric_values)
            else 1 / max(initial_coefficients.shape[2], 4)
        )
        scales = 1 / np.sqrt(curvature * self.sums_of_squares[..., None] + penalties + 1e-9)

        def evaluate_objective(scaled_coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = scales * scaled_coefficients.reshape(initial_coefficients.shape)
            offset_coefficients = self._add_baseline(coefficients)
            batch_results = self.workers.map_items(
                lambda batch: batch.compute_loss_and_gradient(offset_coefficients), self.batches
            )
            loss, gradient = map(sum, zip(*batch_results, strict=True))
            loss += (penalties * coefficients**2).sum() / 2
            return loss, (scales * (gradient + penalties * coefficients)).ravel()

        options = {"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE}
        initial_point = (initial_coefficients / scales).ravel()
        result = optimize.minimize(
            evaluate_objective, initial_point, jac=True, method="L-BFGS-B", options=options
        )
        return scales * result.x.reshape(initial_coefficients.shape)
