"""Link and loss functions of the Gaussian, binomial and multinomial families."""

import math
from dataclasses import dataclass

import numpy as np

_MIN_GAIN_OVER_BASELINE = math.log(10)  # nats, required over the intercept-only fit
_LOSS_TOLERANCE = 1.0  # nats; the simplest fit within this of the minimum held-out loss is selected


def apply_inverse_link(linear_predictor: np.ndarray, is_logistic: bool) -> np.ndarray:
    """Return the mean response under the logit link if `is_logistic`, else the identity link."""
    return 0.5 + 0.5 * np.tanh(linear_predictor / 2) if is_logistic else linear_predictor


def compute_link_slope(means: np.ndarray, is_logistic: bool) -> np.ndarray:
    """Return the derivative of the mean response with respect to the linear predictor."""
    return means * (1 - means) if is_logistic else np.ones(means.shape)


@dataclass(frozen=True)
class PredictionTarget:
    """The loss of a target: each row's class or its numeric value. The other array is empty.

    A prediction is a vector of *logits*: one per class, only the first class's if there are two, or
    the predicted value for a numeric target.
    """

    classes: np.ndarray
    numeric_values: np.ndarray

    @classmethod
    def from_classes(cls, classes: np.ndarray) -> PredictionTarget:
        return cls(classes, np.empty(0))

    @classmethod
    def from_numeric_values(cls, numeric_values: np.ndarray) -> PredictionTarget:
        return cls(np.empty(0, np.intp), numeric_values)

    def slice_rows(self, rows: slice) -> PredictionTarget:
        return PredictionTarget(self.classes[rows], self.numeric_values[rows])

    def compute_baseline(self, weights: np.ndarray) -> np.ndarray:
        """Return the logits of the intercept-only model."""
        if len(self.numeric_values):
            return np.array([weights @ self.numeric_values / max(weights.sum(), 1e-300)])
        log_counts = np.log(np.bincount(self.classes, weights) + 0.5)
        return (
            log_counts[:1] - log_counts[1:]
            if len(log_counts) == 2
            else log_counts - log_counts.mean()
        )

    def compute_losses_and_gradients(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the losses by [row, fold], and their gradients by [row, fold, logit]."""
        if len(self.numeric_values):
            residuals = logits - self.numeric_values[:, None, None].astype(logits.dtype)
            return residuals[..., 0] ** 2 / 2, residuals
        if logits.shape[2] == 1:
            signs = np.where(self.classes == 0, -1, 1).astype(logits.dtype)[:, None, None]
            error_logits = signs * logits
            gradients = signs * apply_inverse_link(error_logits, is_logistic=True)
            return np.logaddexp(0, error_logits)[..., 0], gradients
        row_indices = np.arange(len(logits))
        softmax_gradients = logits - logits.max(axis=2, keepdims=True)
        true_class_logits = softmax_gradients[row_indices, :, self.classes]
        normalizers = np.exp(softmax_gradients, out=softmax_gradients).sum(axis=2)
        softmax_gradients /= normalizers[..., None]
        softmax_gradients[row_indices, :, self.classes] -= 1
        return np.log(normalizers) - true_class_logits, softmax_gradients

    def select_simplest_fit(self, losses: np.ndarray, sample_size: float) -> int:
        """Return the index of the first held-out loss within `_LOSS_TOLERANCE` of the minimum."""
        log_losses = (
            sample_size / 2 * np.log(losses + 1e-12) if len(self.numeric_values) else losses
        )
        if log_losses[0] < log_losses.min() + _MIN_GAIN_OVER_BASELINE:
            return 0
        return int(np.argmax(log_losses <= log_losses.min() + _LOSS_TOLERANCE))
