"""Predicts the targets for each row of a table, and scores them where they are observed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import (
    format_count,
    format_number,
)
from bnlearn_cli.inference.numeric_predictions import NumericPredictions, has_numeric_predictions
from bnlearn_cli.inference.prediction import (
    StatePredictions,
    impute_most_probable_states,
    predict_rows,
)
from bnlearn_cli.loading.cases import read_case_weights, read_cases
from bnlearn_cli.network.network import (
    Network,
    get_target,
)
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.prediction.imputation import build_input_columns, choose_imputations
from bnlearn_cli.prediction.metrics import PredictionScores, score_predictions
from bnlearn_cli.prediction.numeric import predict_numeric
from bnlearn_cli.prediction.result import OutputColumn, Predictions


def predict_table(
    network: Network,
    table: DataTable,
    read_options: ReadOptions,
    targets: Sequence[str],
    *,
    keep: bool,
    fill: bool,
    log_probability: bool,
    level: float,
) -> Predictions:
    """Compute the output columns, scores and notes. The keywords are those of `predict`."""
    dataset = read_cases(network, table, read_options, targets)
    weights = read_case_weights(network, table, read_options)
    cases = dataset.mask_columns(targets)
    state_predictions = {name: predict_rows(network, cases, name) for name in targets}
    regressors = {get_target(network): network.regressor}
    numeric_predictions = {
        name: predict_numeric(
            network, regressors.get(name), cases, name, state_predictions[name].probabilities, level
        )
        for name in targets
        if has_numeric_predictions(network.nodes[name].variable)
    }
    imputed_codes, log_probabilities = (
        impute_most_probable_states(network, dataset) if fill or log_probability else (None, None)
    )
    if fill and imputed_codes is not None:
        imputed_codes = choose_imputations(network, dataset, replace(dataset, codes=imputed_codes))
    notes = [
        *dataset.notes,
        *(note for predictions in state_predictions.values() for note in predictions.notes),
    ]
    if log_probabilities is not None and (
        unimputed_count := int(np.isnan(log_probabilities).sum())
    ):
        notes.append(NoteKind.UNIMPUTED_ROWS(rows=format_count(unimputed_count, "row")))
    input_columns = (
        list(
            build_input_columns(
                table, dataset, imputed_codes if fill else None, network, read_options
            )
        )
        if keep or fill
        else []
    )
    output_columns = [
        column
        for name in targets
        for column in _iter_prediction_columns(
            network, name, state_predictions[name], bool(input_columns)
        )
    ]
    if log_probability and log_probabilities is not None:
        output_columns.append(OutputColumn("log-probability", log_probabilities))
    for name, predictions in numeric_predictions.items():
        columns = zip(
            ("mean", "lower", "upper"), (predictions.means, *predictions.bounds.T), strict=True
        )
        output_columns += [
            OutputColumn(f"{statistic}({name})", values) for statistic, values in columns
        ]
    output_names = {column.name for column in output_columns}
    # Drop the columns of an earlier prediction.
    input_columns = [column for column in input_columns if column.name not in output_names]
    scores = {
        name: target_scores
        for name in targets
        if (
            target_scores := _score_target(
                dataset.replace_weights(weights),
                name,
                state_predictions[name],
                numeric_predictions.get(name),
                notes,
            )
        )
    }
    return Predictions(
        input_columns,
        output_columns,
        state_predictions,
        log_probabilities if log_probability else None,
        scores,
        list(dict.fromkeys(notes)),
        numeric_predictions,
    )


def _iter_prediction_columns(
    network: Network, name: str, state_predictions: StatePredictions, has_input_columns: bool
) -> Iterator[OutputColumn]:
    states = network.nodes[name].states
    yield OutputColumn(
        f"predicted {name}" if has_input_columns else name,
        state_predictions.predicted_states,
        states,
    )
    for state, probabilities in zip(states, state_predictions.probabilities.T, strict=True):
        yield OutputColumn(f"P({name}={state})", probabilities)


def _score_target(
    dataset: Dataset,
    name: str,
    state_predictions: StatePredictions,
    numeric_predictions: NumericPredictions | None,
    notes: list[Note],
) -> PredictionScores | None:
    variable, true_states = (
        dataset.variables[dataset.column_index[name]],
        dataset.codes[dataset.column_index[name]],
    )
    weights = dataset.design.effective_weights
    is_scorable = (
        (true_states < len(variable.states))
        & (state_predictions.predicted_states >= 0)
        & (weights > 0)
    )
    if not is_scorable.any():
        return None
    fold_indices = np.zeros(is_scorable.sum())
    scores = score_predictions(
        variable,
        true_states[is_scorable],
        state_predictions.probabilities[is_scorable],
        weights[is_scorable],
        fold_indices,
    )
    row_count = round(weights[is_scorable].sum())
    score_text = f"accuracy {scores.accuracy:.3f}, log-loss {scores.log_loss:.3f}"
    if scores.auc is not None:
        score_text += f", AUC {scores.auc:.3f}"
    if numeric_predictions:
        scores = scores.add_numeric_scores(
            numeric_predictions, dataset.get_numeric_values(name), weights
        )
    if scores.rmse is not None:
        score_text += f", RMSE {format_number(scores.rmse)}"
    notes.append(NoteKind.SCORED(name=name, rows=format_count(row_count, "row"), scores=score_text))
    return scores
