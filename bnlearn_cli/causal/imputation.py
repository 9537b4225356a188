"""Multiple imputation of missing confounders by chained equations (van Buuren 2018).

Each is regressed on all the other variables, including the treatment and the outcome. Missing
values are then drawn by predictive mean matching.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.regression.basis import build_indicator_basis, build_product_basis
from bnlearn_cli.regression.least_squares import solve_least_squares

_BURN_IN_SWEEPS, _THINNING_SWEEPS = 6, 2  # before the first imputation, and between the others
_DONOR_COUNT = 5  # the nearest rows, of which one is drawn
_MAX_INDICATOR_STATES = 20  # the most frequent states, which get one indicator each


def iter_imputations(
    dataset: Dataset,
    names: Sequence[str],
    x: str,
    y: str,
    imputation_count: int,
    rng: np.random.Generator,
) -> Iterator[Dataset]:
    """Yield `imputation_count` datasets with the missing values of `names` imputed."""
    columns = {name: _build_design_columns(dataset, name) for name in dataset.names}
    products = build_product_basis(columns[x][:, :4], columns[y][:, :2])
    fixed_predictors = [np.ones((dataset.row_count, 1)), products]
    is_missing = {
        name: ~dataset.select_columns([name]).get_complete_mask() for name in dataset.names
    }
    fixed_predictors.append(1.0 * is_missing[y][:, None])
    donors = {name: np.arange(dataset.row_count) for name in dataset.names}
    for name in names:
        donors[name][is_missing[name]] = rng.choice(
            np.flatnonzero(~is_missing[name]), is_missing[name].sum()
        )
    for imputation_index in range(imputation_count):
        for name in list(names) * (_THINNING_SWEEPS if imputation_index else _BURN_IN_SWEEPS):
            other_predictors = [
                columns[other_name][donors[other_name]]
                for other_name in dataset.names
                if other_name != name
            ]
            predictors = np.hstack([*fixed_predictors, *other_predictors])
            donors[name][is_missing[name]] = _draw_donors(
                predictors, columns[name], is_missing[name], dataset.design.effective_weights, rng
            )
        codes = np.array(
            [
                dataset.codes[column_index, donors[name]]
                for column_index, name in enumerate(dataset.names)
            ]
        )
        values = {
            name: column_values[donors[name]] for name, column_values in dataset.values.items()
        }
        yield replace(dataset, codes=codes, values=values)


def _build_design_columns(dataset: Dataset, name: str) -> np.ndarray:
    """Return [row, column]: the standardized values or ranks, or else state indicators."""
    column = dataset.select_columns([name])
    if column.variables[0].ordinal_state_count or column.state_counts[0] <= 2:
        return column.compute_standardized_values()
    frequent_states = np.argsort(
        -np.bincount(column.codes[0])[: column.state_counts[0]], kind="stable"
    )[:_MAX_INDICATOR_STATES]
    return build_indicator_basis(column.codes[0], frequent_states)


def _draw_donors(
    predictors: np.ndarray,
    responses: np.ndarray,
    is_missing: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a donor row for each missing value. A Bayesian bootstrap perturbs the regression."""
    observed_rows = np.flatnonzero(~is_missing)
    bootstrap_weights = rng.standard_gamma(weights[observed_rows].clip(1))
    predicted = predictors @ solve_least_squares(
        predictors[observed_rows], responses[observed_rows], bootstrap_weights, ridge_penalty=1.0
    )
    if responses.shape[1] > 1:
        return _draw_categorical_donors(predicted[is_missing], responses, observed_rows, rng)
    sorted_rows = observed_rows[
        np.lexsort([rng.random(len(observed_rows)), predicted[observed_rows, 0]])
    ]
    starts, ends = (
        np.searchsorted(predicted[sorted_rows, 0], predicted[is_missing, 0], side)
        for side in ("left", "right")
    )
    half_window = _DONOR_COUNT // 2 + 1
    margin = np.where(ends - starts < _DONOR_COUNT, half_window, 0)
    return sorted_rows[
        rng.integers((starts - margin).clip(0), (ends + margin).clip(max=len(observed_rows)))
    ]


def _draw_categorical_donors(
    probabilities: np.ndarray,
    indicators: np.ndarray,
    observed_rows: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Sample a state from `probabilities`, then a donor row in that state. Rare states are
    pooled."""
    probabilities = np.column_stack([probabilities, 1 - probabilities.sum(axis=1)]).clip(1e-6)
    states = np.where(
        indicators[observed_rows].any(axis=1),
        indicators[observed_rows].argmax(axis=1),
        indicators.shape[1],
    )
    state_row_counts = np.bincount(states, minlength=probabilities.shape[1])
    cumulative = (probabilities * (state_row_counts > 0)).cumsum(axis=1)
    sampled_states = (cumulative < rng.random((len(cumulative), 1)) * cumulative[:, -1:]).sum(
        axis=1
    )
    donor_indices = (np.cumsum(state_row_counts) - state_row_counts)[sampled_states] + rng.integers(
        state_row_counts[sampled_states]
    )
    return observed_rows[np.argsort(states, kind="stable")[donor_indices]]
