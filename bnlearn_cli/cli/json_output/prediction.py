"""The `--json` output of predict, evaluate and forecast."""

from collections.abc import Mapping, Sequence

from msgspec.structs import asdict

from bnlearn_cli.cli.json_output.base import Bounds, JsonObject, format_notes
lazy from bnlearn_cli.network.network import Network
lazy from bnlearn_cli.prediction.metrics import Evaluation, PredictionScores
lazy from bnlearn_cli.prediction.result import Predictions
lazy from bnlearn_cli.timeseries.result import Forecast


class CalibrationBinJson(JsonObject, kw_only=True):
    predicted: float
    observed: float
    rows: float


class ScoresJson(JsonObject, kw_only=True):
    accuracy: float
    log_loss: float
    brier: float
    auc: float | None
    confusion: Sequence[Sequence[float]]
    calibration: list[CalibrationBinJson]
    rmse: float | None
    coverage: float | None


class EvaluateJson(ScoresJson, kw_only=True):
    target: str
    states: Sequence[str]
    rows: int
    folds: int
    baseline: ScoresJson
    roc: Mapping[str, list[list[float]]]
    notes: list[str]


class TargetJson(JsonObject, kw_only=True):
    states: Sequence[str]
    predictions: list[str | None]
    probabilities: list[list[float]]
    scores: ScoresJson | None = None
    means: list[float] | None = None
    intervals: list[list[float]] | None = None


class SingleTargetPredictJson(TargetJson, kw_only=True):
    log_probabilities: list[float] | None = None
    columns: dict[str, list[str]] | None = None


class MultiTargetPredictJson(JsonObject, kw_only=True):
    targets: dict[str, TargetJson]
    log_probabilities: list[float] | None = None
    columns: dict[str, list[str]] | None = None


class ForecastStepJson(JsonObject, kw_only=True):
    step: int
    name: str
    time: str
    group: str | None = None
    mean: float | None = None
    interval: Bounds | None = None
    distribution: Mapping[str, float] | None = None
    known: bool


class ForecastJson(JsonObject, kw_only=True):
    forecasts: list[ForecastStepJson]
    notes: list[str]


def build_predict_json(
    network: Network, result: Predictions
) -> SingleTargetPredictJson | MultiTargetPredictJson:
    targets = {name: _build_target_json(network, result, name) for name in result.targets}
    log_probabilities = (
        None if result.log_probabilities is None else result.log_probabilities.tolist()
    )
    columns = {
        column.name: [str((column.labels or ())[code]) for code in column.values.tolist()]
        for column in result.kept
    } or None
    if len(targets) == 1:
        [target] = targets.values()
        return SingleTargetPredictJson(
            **asdict(target), log_probabilities=log_probabilities, columns=columns
        )
    return MultiTargetPredictJson(
        targets=targets, log_probabilities=log_probabilities, columns=columns
    )


def _build_target_json(network: Network, result: Predictions, name: str) -> TargetJson:
    states, prediction = network.nodes[name].states, result.targets[name]
    numeric_predictions = result.amounts.get(name)
    return TargetJson(
        states=states,
        predictions=[
            states[code] if code >= 0 else None for code in prediction.predicted_states.tolist()
        ],
        probabilities=prediction.probabilities.tolist(),
        scores=_build_scores_json(result.scores[name]) if name in result.scores else None,
        means=numeric_predictions.means.tolist() if numeric_predictions else None,
        intervals=numeric_predictions.bounds.tolist() if numeric_predictions else None,
    )


def build_evaluate_json(evaluation: Evaluation) -> EvaluateJson:
    return EvaluateJson(
        **asdict(_build_scores_json(evaluation)),
        target=evaluation.target,
        states=evaluation.states,
        rows=evaluation.rows,
        folds=evaluation.folds,
        baseline=_build_scores_json(evaluation.baseline),
        roc=evaluation.roc,
        notes=format_notes(evaluation.notes),
    )


def _build_scores_json(scores: PredictionScores) -> ScoresJson:
    return ScoresJson(
        accuracy=scores.accuracy,
        log_loss=scores.log_loss,
        brier=scores.brier,
        auc=scores.auc,
        confusion=scores.confusion,
        calibration=[
            CalibrationBinJson(
                predicted=calibration_bin.predicted,
                observed=calibration_bin.observed,
                rows=calibration_bin.rows,
            )
            for calibration_bin in scores.calibration
        ],
        rmse=scores.rmse,
        coverage=scores.coverage,
    )


def build_forecast_json(forecast: Forecast) -> ForecastJson:
    return ForecastJson(
        forecasts=[
            ForecastStepJson(
                step=entry.step,
                name=entry.name,
                time=entry.time,
                group=entry.group,
                mean=entry.mean,
                interval=entry.interval,
                distribution=entry.distribution,
                known=entry.known,
            )
            for entry in forecast.forecasts
        ],
        notes=format_notes(forecast.notes),
    )
