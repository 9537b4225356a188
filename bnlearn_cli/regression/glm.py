"""Linear and logistic regression, with a ridge penalty for each group of columns.

The penalties are chosen by the marginal likelihood, with Fellner and Schall's update (Wood and
Fasiolo 2017).
"""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli.regression.loss import apply_inverse_link, compute_link_slope

UNPENALIZED_GROUP = 0  # the column group with a fixed, negligible penalty
_MAX_ITERATIONS = 30
_TOLERANCE = 0.01  # in standard errors of the predictions
_NEGLIGIBLE_PENALTY = 0.02
_MAX_LOGIT_DRIFT = 0.5  # The Gram matrix is recomputed once any row's logit has moved by more.


@dataclass(frozen=True)
class RidgeFit:
    coefficients: np.ndarray
    covariance: np.ndarray  # of the coefficients' posterior
    is_logistic: bool
    held_out_predictions: np.ndarray  # [row]: the prediction of a fit without that row
    converged: bool

    def apply_inverse_link(self, linear_predictor: np.ndarray) -> np.ndarray:
        """Return the mean response."""
        return apply_inverse_link(linear_predictor, self.is_logistic)

    def compute_mean_derivative(self, predictions: np.ndarray) -> np.ndarray:
        """Return the derivative of the mean response with respect to the linear predictor."""
        return compute_link_slope(predictions, self.is_logistic)


@dataclass(frozen=True)
class CompressedMatrix:
    """A design matrix that stores each distinct row pattern once."""

    unique_rows: np.ndarray  # [pattern, column]
    penalty_groups: np.ndarray  # [column]
    pattern_indices: np.ndarray  # [row]

    def compute_gram(self, weights: np.ndarray) -> np.ndarray:
        pattern_weights = np.bincount(self.pattern_indices, weights, len(self.unique_rows))
        scaled_rows = self.unique_rows * np.sqrt(pattern_weights)[:, None]
        return scaled_rows.T @ scaled_rows

    def multiply_vector(self, coefficients: np.ndarray) -> np.ndarray:
        return (self.unique_rows @ coefficients)[self.pattern_indices]

    def sum_weighted_rows(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.pattern_indices, weights, len(self.unique_rows)) @ self.unique_rows

    def take_rows(self, row_indices: np.ndarray) -> CompressedMatrix:
        used_patterns, pattern_indices = np.unique(
            self.pattern_indices[row_indices], return_inverse=True
        )
        return CompressedMatrix(
            self.unique_rows[used_patterns], self.penalty_groups, pattern_indices
        )


def fit_grouped_ridge(
    matrix: CompressedMatrix,
    response: np.ndarray,
    row_weights: np.ndarray,
    case_weights: np.ndarray,
    is_logistic: bool,
    folds: np.ndarray | None,
    smoothing: float,
) -> RidgeFit:
    """Fit a GLM with one ridge penalty per column group, weighting rows by `row_weights`.

    A row can aggregate several observations; `case_weights` is the weight of one, which
    leave-one-out prediction removes. With `folds`, a row is instead held out with its whole fold.
    The penalties are `smoothing` times the estimated optimum.
    """
    groups = matrix.penalty_groups
    sample_size = row_weights.sum()
    variance = 1.0
    penalties = np.full(groups.max() + 1, 1 + np.sqrt(sample_size))
    coefficients = np.zeros(len(groups))
    linear_predictor = np.zeros(len(response))
    gram = np.empty(0)
    gram_predictor = linear_predictor
    for _ in range(_MAX_ITERATIONS):
        penalties[UNPENALIZED_GROUP] = _NEGLIGIBLE_PENALTY
        means = apply_inverse_link(linear_predictor, is_logistic)
        if not len(gram) or (
            is_logistic and np.abs(linear_predictor - gram_predictor).max() > _MAX_LOGIT_DRIFT
        ):
            gram = matrix.compute_gram(row_weights * compute_link_slope(means, is_logistic))
            gram_predictor = linear_predictor
        inverse_hessian = np.linalg.inv(gram + np.diag(penalties[groups]))
        step = inverse_hessian @ (
            matrix.sum_weighted_rows(row_weights * (response - means))
            - penalties[groups] * coefficients
        )
        if is_logistic:  # Newton steps overshoot if a state is rare.
            step /= max(np.abs(matrix.multiply_vector(step)).max() / 5, 1)
        coefficients = coefficients + step
        linear_predictor = matrix.multiply_vector(coefficients)
        effective_df = np.bincount(groups, 1 - penalties[groups] * inverse_hessian.diagonal())
        if not is_logistic:
            variance = max(
                row_weights
                @ (response - linear_predictor) ** 2
                / max(sample_size - effective_df.sum(), 1),
                1e-12,
            )
        converged = step @ gram @ step < _TOLERANCE * variance * max(effective_df.sum(), 1)
        if converged:
            break
        # The offset keeps every penalty finite.
        squared_norms = np.bincount(groups, coefficients**2) / variance + 0.1 / sample_size
        penalties = smoothing * (effective_df + 0.5) / squared_norms
    means = apply_inverse_link(linear_predictor, is_logistic)
    slopes = compute_link_slope(means, is_logistic)
    if folds is None:
        predictor_variance = (
            case_weights
            * np.einsum("ij,ij->i", matrix.unique_rows @ inverse_hessian, matrix.unique_rows)[
                matrix.pattern_indices
            ]
        )
        influence = (
            predictor_variance
            * (response - means)
            / (1 - (predictor_variance * slopes).clip(max=0.9))
        )
    else:
        influence = _compute_fold_influence(
            matrix, folds, row_weights * slopes, row_weights * (response - means), penalties
        )
    held_out_predictions = apply_inverse_link(linear_predictor - influence, is_logistic)
    return RidgeFit(
        coefficients, variance * inverse_hessian, is_logistic, held_out_predictions, bool(converged)
    )


def _compute_fold_influence(
    matrix: CompressedMatrix,
    folds: np.ndarray,
    weights: np.ndarray,
    weighted_residuals: np.ndarray,
    penalties: np.ndarray,
) -> np.ndarray:
    """Return, by [row], the influence of the row's fold on its linear predictor, estimated by one
    Newton step without that fold."""
    hessian = matrix.compute_gram(weights) + np.diag(penalties[matrix.penalty_groups])
    influence = np.empty(len(folds))
    for fold in np.unique(folds):
        row_indices = np.flatnonzero(folds == fold)
        fold_matrix = matrix.take_rows(row_indices)
        step = np.linalg.solve(
            hessian - fold_matrix.compute_gram(weights[row_indices]),
            fold_matrix.sum_weighted_rows(weighted_residuals[row_indices]),
        )
        influence[row_indices] = fold_matrix.multiply_vector(step)
    return influence
