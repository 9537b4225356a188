"""Combines the CPTs' numeric predictions with the regressor's."""

from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.recoding import recode_states
from bnlearn_cli.inference.numeric_predictions import NumericPredictions, predict_numeric_values
from bnlearn_cli.network.network import (
    Network,
)
from bnlearn_cli.network.regressor import BoostedRegressor
from bnlearn_cli.preprocessing.discretization import rebin_variables


def predict_numeric(
    network: Network,
    regressor: BoostedRegressor | None,
    cases: Dataset,
    target: str,
    probabilities: np.ndarray,
    level: float,
) -> NumericPredictions:
    """Return each row's mean and prediction interval at `level`.

    `regressor` predicts the rows that have all its variables. The others are predicted from
    `probabilities`, the target's posterior by [row, state].
    """
    predictions = predict_numeric_values(network, cases, target, probabilities, level)
    if regressor is None:
        return predictions
    return predictions.apply_regressor(regressor, _encode_for_regressor(regressor, cases), level)


def _encode_for_regressor(regressor: BoostedRegressor, cases: Dataset) -> Dataset:
    """Return `cases` in the regressor's variables, with its bin edges and states."""
    variables = regressor.variables
    bin_edges = {
        variable.name: variable.bins
        for variable in variables
        if variable.bins and variable.name in cases.values
    }
    cases = rebin_variables(
        cases.select_columns([variable.name for variable in variables]), bin_edges
    )
    return replace(cases, variables=variables, codes=recode_states(cases, variables, np.uint16))
