"""Scores of probabilistic predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.inference.numeric_predictions import NumericPredictions

_CALIBRATION_BIN_COUNT = 10
_MIN_PROBABILITY = 1e-15  # the floor in the log-loss


@dataclass(frozen=True)
class CalibrationBin:
    """The mean predicted probability and the observed frequency in one calibration bin."""

    predicted: float
    observed: float
    rows: float


@dataclass(frozen=True, kw_only=True)
class PredictionScores:
    accuracy: float
    log_loss: float  # in nats
    brier: float  # summed over the states; for a binary target, of the event only
    auc: float | None  # one-vs-rest, weighted by class prevalence
    confusion: Sequence[Sequence[float]]  # [true state, predicted state]
    calibration: list[CalibrationBin]  # of the event if binary, else pooled over the states
    rmse: float | None = None  # of a numeric target's mean
    coverage: float | None = None  # the fraction of true values within their prediction intervals

    def add_numeric_scores(
        self, predictions: NumericPredictions, true_values: np.ndarray, weights: np.ndarray
    ) -> PredictionScores:
        is_scorable = np.isfinite(true_values - predictions.means)
        if not is_scorable.any():
            return self
        true_values = true_values[is_scorable]
        low, high = predictions.bounds[is_scorable].T
        mean_squared_error = np.average(
            (true_values - predictions.means[is_scorable]) ** 2, weights=weights[is_scorable]
        )
        coverage = np.average(
            (low <= true_values) & (true_values <= high), weights=weights[is_scorable]
        )
        return replace(self, rmse=float(np.sqrt(mean_squared_error)), coverage=float(coverage))


@dataclass(frozen=True, kw_only=True)
class Evaluation(PredictionScores):
    """The scores of the predictions for rows that were held out."""

    target: str
    states: Sequence[str]
    rows: int
    folds: int
    baseline: PredictionScores  # of predicting the class proportions
    roc: Mapping[str, list[list[float]]]  # for a state, its false and its true positive rates
    notes: Sequence[str] = ()


def score_predictions(
    variable: Variable,
    true_states: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
    fold_indices: np.ndarray,
) -> PredictionScores:
    """Compute the scores. AUC ranks rows only within a fold, since each fold has its own model."""
    state_count, normalized_weights = len(variable.states), weights / weights.sum()
    is_true = true_states[:, None] == np.arange(state_count)
    confusion_counts = np.bincount(
        true_states.astype(int) * state_count + probabilities.argmax(axis=1),
        weights,
        state_count**2,
    )
    positive_states = [variable.event_index] if state_count == 2 else list(range(state_count))
    areas = {
        state: _compute_auc(is_true[:, state], probabilities[:, state], weights, fold_indices)
        for state in positive_states
    }
    weighted_areas = [
        (area, normalized_weights @ is_true[:, state])
        for state, area in areas.items()
        if area is not None
    ]
    return PredictionScores(
        accuracy=float(confusion_counts[:: state_count + 1].sum() / confusion_counts.sum()),
        log_loss=float(normalized_weights @ -np.log(probabilities[is_true].clip(_MIN_PROBABILITY))),
        brier=float(
            normalized_weights @ ((probabilities - is_true)[:, positive_states] ** 2).sum(axis=1)
        ),
        auc=float(
            np.average(
                [area for area, _ in weighted_areas],
                weights=[weight for _, weight in weighted_areas],
            )
        )
        if weighted_areas
        else None,
        confusion=(
            confusion_counts if (confusion_counts % 1).any() else confusion_counts.astype(int)
        )
        .reshape(state_count, state_count)
        .tolist(),
        calibration=_compute_calibration_bins(
            is_true[:, positive_states].ravel(),
            probabilities[:, positive_states].ravel(),
            weights.repeat(len(positive_states)),
        ),
    )


def compute_roc_curve(
    is_true: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the weighted counts by [(false positives, true positives), descending threshold]."""
    threshold_indices = np.unique(-probabilities, return_inverse=True)[1]
    sums = [np.bincount(threshold_indices, weights * mask) for mask in (~is_true, is_true)]
    return np.pad(np.cumsum(sums, axis=1), [(0, 0), (1, 0)])


def _compute_auc(
    is_true: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, fold_indices: np.ndarray
) -> float | None:
    curves = [
        compute_roc_curve(is_true[in_fold], probabilities[in_fold], weights[in_fold])
        for in_fold in fold_indices == np.unique(fold_indices)[:, None]
    ]
    pair_count = sum(
        false_positives[-1] * true_positives[-1] for false_positives, true_positives in curves
    )
    return (
        float(
            sum(
                np.trapezoid(true_positives, false_positives)
                for false_positives, true_positives in curves
            )
            / pair_count
        )
        if pair_count
        else None
    )


def _compute_calibration_bins(
    is_true: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> list[CalibrationBin]:
    bin_indices = (
        (probabilities * _CALIBRATION_BIN_COUNT).astype(int).clip(max=_CALIBRATION_BIN_COUNT - 1)
    )
    sums = np.array(
        [np.bincount(bin_indices, weights * values) for values in (probabilities, is_true, 1)]
    )
    return [
        CalibrationBin(predicted / bin_weight, observed / bin_weight, bin_weight)
        for predicted, observed, bin_weight in sums.T.tolist()
        if bin_weight
    ]
