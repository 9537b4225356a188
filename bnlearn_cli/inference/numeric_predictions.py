"""A numeric variable's conditional mean and prediction interval in each row."""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.inference.means import MeanNodeTable
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.regressor import BoostedRegressor
from bnlearn_cli.network.tables import compute_cell_indices
from bnlearn_cli.uncertainty.intervals import compute_tail_probabilities


@dataclass(frozen=True)
class NumericPredictions:
    means: np.ndarray  # [row]
    bounds: np.ndarray  # [row, (low, high)]

    def apply_regressor(
        self, regressor: BoostedRegressor, cases: Dataset, level: float
    ) -> NumericPredictions:
        """Replace the predictions in the complete rows of `cases`, which use the regressor's
        bins."""
        complete_rows = np.flatnonzero(cases.get_complete_mask())
        means = self.means.copy()
        bounds = self.bounds.copy()
        means[complete_rows] = regressor.predict_means(cases.codes[:, complete_rows])
        bounds[complete_rows] = regressor.predict_intervals(means[complete_rows], level)
        return NumericPredictions(means, bounds)


def has_numeric_predictions(variable: Variable) -> bool:
    """Return whether to predict a mean. A binary numeric variable gets probabilities instead."""
    return variable.is_numeric and (bool(variable.bins) or len(variable.states) > 2)


def predict_numeric_values(
    network: Network, data: Dataset, target: str, probabilities: np.ndarray, level: float
) -> NumericPredictions:
    """Predict from `probabilities` by [row, state], excluding any non-numeric labels."""
    node = network.nodes[target]
    state_means = MeanNodeTable.from_node(node, ()).means.repeat(data.row_count, axis=0)
    mean_table = MeanNodeTable.from_node(node)
    if mean_table.conditioning_variables:
        neighbor_data = data.select_columns(mean_table.conditioning_variables)
        complete_rows = np.flatnonzero(neighbor_data.get_complete_mask())
        cells = compute_cell_indices(
            list(neighbor_data.codes[:, complete_rows]),
            neighbor_data.state_counts.tolist(),
            len(complete_rows),
        )
        state_means[complete_rows] = mean_table.means[cells]
    numeric_probabilities = probabilities[:, : state_means.shape[1]]
    numeric_probabilities = numeric_probabilities / numeric_probabilities.sum(
        axis=1, keepdims=True
    ).clip(1e-300)
    tails = compute_tail_probabilities(level)
    bounds = [
        _compute_quantiles(node.variable, numeric_probabilities, state_means, tail)
        for tail in tails
    ]
    means = (numeric_probabilities * state_means).sum(axis=1)
    return NumericPredictions(means, np.where(np.isnan(means), np.nan, bounds).T)


def _compute_quantiles(
    variable: Variable, probabilities: np.ndarray, state_means: np.ndarray, quantile_level: float
) -> np.ndarray:
    """Return each row's quantile at `quantile_level`, assuming uniform values within inner bins.

    The two outer bins have exponential tails that match their means. The first is clipped at 0 if
    its mean is consistent with a uniform distribution on positive values.
    """
    rows = np.arange(len(probabilities))
    cdf = probabilities.cumsum(axis=1)
    states = (cdf < quantile_level).sum(axis=1).clip(max=probabilities.shape[1] - 1)
    if not variable.bins:
        return state_means[rows, states]
    bin_edges = np.array(variable.bins)
    fraction_above = (
        (cdf[rows, states] - quantile_level) / probabilities[rows, states].clip(1e-300)
    ).clip(1e-9, 1 - 1e-9)
    low = bin_edges[(states - 1).clip(0)]
    high = bin_edges[states.clip(max=len(bin_edges) - 1)]
    mean = state_means[rows, states]
    first_bin_quantiles = high + (high - mean) * np.log(1 - fraction_above)
    if 2 * variable.state_values[0] >= bin_edges[0] > 0:
        first_bin_quantiles = first_bin_quantiles.clip(0)
    last_bin_quantiles = low - (mean - low) * np.log(fraction_above)
    return np.select(
        [states == 0, states == len(bin_edges)],
        [first_bin_quantiles, last_bin_quantiles],
        high - fraction_above * (high - low),
    )
