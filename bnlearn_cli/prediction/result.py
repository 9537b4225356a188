"""The result of `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.inference.numeric_predictions import NumericPredictions
from bnlearn_cli.inference.prediction import StatePredictions
from bnlearn_cli.prediction.metrics import PredictionScores


@dataclass(frozen=True)
class OutputColumn:
    """A result column: numeric values, or codes into `labels`. NaN and -1 mean missing."""

    name: str
    values: np.ndarray
    labels: Sequence[str] | None = None
    is_imputed: np.ndarray | None = None  # by [row], in an input column


@dataclass(frozen=True)
class Predictions:
    kept: Sequence[OutputColumn]  # the input columns
    added: Sequence[OutputColumn]
    targets: Mapping[str, StatePredictions]
    log_probabilities: np.ndarray | None
    scores: Mapping[str, PredictionScores]  # for each target that is observed in the data
    notes: Sequence[str]
    amounts: Mapping[str, NumericPredictions]  # for each numeric target
