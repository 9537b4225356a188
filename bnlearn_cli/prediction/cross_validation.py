"""Cross-validates the classifier, against a baseline that ignores the features."""

from collections.abc import Sequence

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.inference.numeric_predictions import NumericPredictions, has_numeric_predictions
from bnlearn_cli.inference.prediction import predict_rows
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.prediction.fitting import apply_node_bins, fit_classifier
from bnlearn_cli.prediction.metrics import Evaluation, compute_roc_curve, score_predictions
from bnlearn_cli.prediction.numeric import predict_numeric
from bnlearn_cli.prediction.regressor_fitting import fit_regressor
from bnlearn_cli.preprocessing.notes import describe_bins

_MAX_ROC_POINTS = 200
_INTERVAL_LEVEL = 0.95  # of the prediction intervals whose coverage is reported


def cross_validate(
    dataset: Dataset,
    target: str,
    fold_count: int,
    read_options: ReadOptions,
    settings: SearchSettings,
    workers: WorkerPool,
    progress: ProgressCallback,
) -> Evaluation:
    """Fit and score one model per fold. `dataset` is from `select_labeled_rows`, with its columns
    sorted by name."""
    classes = dataset.codes[dataset.column_index[target]]
    splits = list(
        dataset.design.iter_train_test_splits(
            fold_count, classes, np.random.default_rng(settings.seed)
        )
    )
    finished_folds = []
    numeric_results = {}
    variable = dataset.variables[dataset.column_index[target]]
    auto_binned = read_options.filter_auto_binned(dataset.values)

    def evaluate_fold(fold_index: int) -> tuple[np.ndarray, ...]:
        training_weights, test_weights = splits[fold_index]
        rng = np.random.default_rng([settings.seed, fold_index])
        training = dataset.subset_by_weights(training_weights)
        nodes = fit_classifier(training, target, auto_binned, settings.effort, rng, WorkerPool(1))
        cases = apply_node_bins(nodes, dataset.subset_by_weights(test_weights))
        network = Network.of(list(nodes.values()))
        fold_probabilities = predict_rows(network, cases, target).probabilities
        counts = np.bincount(classes, training_weights, len(variable.states)) + 0.5
        if has_numeric_predictions(variable):
            regressor = fit_regressor(
                training, target, auto_binned, settings.effort, rng, WorkerPool(1)
            )
            numeric_predictions = predict_numeric(
                network, regressor, cases, target, fold_probabilities, _INTERVAL_LEVEL
            )
            numeric_results[fold_index] = (
                cases.get_numeric_values(target),
                numeric_predictions,
                _predict_numeric_baseline(
                    dataset.get_numeric_values(target), training_weights, cases.row_count
                ),
            )
        finished_folds.append(fold_index)
        progress("Cross-validating", len(finished_folds), fold_count)
        class_priors = np.broadcast_to(counts / counts.sum(), fold_probabilities.shape)
        return (
            cases.codes[cases.column_index[target]],
            fold_probabilities,
            class_priors,
            test_weights[test_weights > 0],
            np.full(len(fold_probabilities), fold_index),
        )

    true_states, probabilities, baseline_probabilities, weights, fold_indices = map(
        np.concatenate, zip(*workers.map_items(evaluate_fold, range(len(splits))), strict=True)
    )
    positive_states = (
        [variable.event_index] if len(variable.states) == 2 else np.unique(true_states).tolist()
    )
    curves = {
        variable.states[state]: compute_roc_curve(
            true_states == state, probabilities[:, state], weights
        )
        for state in positive_states
    }
    notes = [*dataset.notes, *describe_bins([variable])]
    if read_options.weight and not dataset.design.is_dependent:
        notes.append(NoteKind.FREQUENCIES_IN_FOLDS())
    scores = score_predictions(variable, true_states, probabilities, weights, fold_indices)
    baseline = score_predictions(
        variable, true_states, baseline_probabilities, weights, fold_indices
    )
    if numeric_results:
        fold_values, predicted, baseline_predictions = zip(
            *(numeric_results[fold_index] for fold_index in sorted(numeric_results)), strict=True
        )
        true_values = np.concatenate(fold_values)
        scores = scores.add_numeric_scores(
            _concatenate_predictions(predicted), true_values, weights
        )
        baseline = baseline.add_numeric_scores(
            _concatenate_predictions(baseline_predictions), true_values, weights
        )
    return Evaluation(
        **vars(scores),
        target=target,
        states=variable.states,
        rows=dataset.design.case_count,
        folds=fold_count,
        baseline=baseline,
        roc={
            state: _compute_roc_rates(curve)
            for state, curve in curves.items()
            if curve[:, -1].all()
        },
        notes=notes,
    )


def _predict_numeric_baseline(
    values: np.ndarray, weights: np.ndarray, row_count: int
) -> NumericPredictions:
    """Predict the mean and quantiles of the finite `values` for each of `row_count` rows."""
    weights = weights[np.isfinite(values)] + 1e-300
    values = values[np.isfinite(values)]
    bounds = np.quantile(
        values,
        [(1 - _INTERVAL_LEVEL) / 2, (1 + _INTERVAL_LEVEL) / 2],
        weights=weights,
        method="inverted_cdf",
    )
    return NumericPredictions(
        np.full(row_count, np.average(values, weights=weights)), np.tile(bounds, (row_count, 1))
    )


def _concatenate_predictions(fold_predictions: Sequence[NumericPredictions]) -> NumericPredictions:
    means = np.concatenate([predictions.means for predictions in fold_predictions])
    return NumericPredictions(
        means, np.concatenate([predictions.bounds for predictions in fold_predictions])
    )


def _compute_roc_rates(curve: np.ndarray) -> list[list[float]]:
    point_indices = np.unique(
        np.linspace(0, curve.shape[1] - 1, _MAX_ROC_POINTS).round().astype(int)
    )
    return (curve[:, point_indices] / curve[:, -1:]).tolist()
