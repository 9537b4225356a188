"""Ridge regression (logistic for classes), with linear terms and state indicators.

Trees fit smooth and oblique boundaries poorly, so boosting starts from this model.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.regression.basis import build_indicator_basis
from bnlearn_cli.regression.loss import PredictionTarget
from bnlearn_cli.regression.sparse_glm import fit_sparse_glm

_PENALTIES = 5.0 ** -np.arange(12)  # per row, in descending order


@dataclass(frozen=True)
class AdditivePredictor:
    """Per-fold additive models: a row's logits are `intercept` plus one term per variable."""

    intercept: np.ndarray  # [fold, logit]
    terms: list[np.ndarray]  # for each variable, by [state, fold, logit]
    logits: np.ndarray  # [row, fold, logit]


def fit_additive_model(
    dataset: Dataset,
    loss: PredictionTarget,
    fold_weights: np.ndarray,
    fold_count: int,
    workers: WorkerPool,
    fit_terms: bool = True,
) -> AdditivePredictor:
    """Fit one model per held-out fold, with the penalty that minimizes the validation loss.

    `fold_weights` is by [fold, row], and its first `fold_count` folds are each held out once. Every
    term is 0 if no penalty clearly improves the loss, or if `fit_terms` is false.
    """
    validation_weights = fold_weights[:fold_count].T
    training_weights = (fold_weights.sum(axis=0)[:, None] - validation_weights).astype(np.float32)
    blocks = [
        sparse.coo_array(_build_state_basis(dataset, index)) for index in range(len(dataset.names))
    ]
    basis = sparse.block_diag(blocks, "csr")
    state_offsets = np.cumsum(dataset.state_counts) - dataset.state_counts
    state_indices = (dataset.codes.T + state_offsets).ravel()
    row_offsets = np.arange(0, len(state_indices) + 1, len(dataset.names))
    indicators = sparse.csr_array(
        (np.ones(len(state_indices)), state_indices, row_offsets),
        (dataset.row_count, basis.shape[0]),
    )
    design_matrix = sparse.hstack(
        [np.ones((dataset.row_count, 1)), indicators @ basis], "csr", np.float32
    )
    penalties = _PENALTIES * dataset.effective_sample_size if fit_terms else ()
    coefficients, logits = fit_sparse_glm(
        design_matrix, loss, training_weights, validation_weights, penalties, workers
    )
    intercepts, slopes = coefficients[0], coefficients[1:]
    state_terms = (basis @ slopes.reshape(len(slopes), intercepts.size)).reshape(
        -1, *intercepts.shape
    )
    return AdditivePredictor(intercepts, np.split(state_terms, state_offsets[1:]), logits)


def _build_state_basis(dataset: Dataset, column_index: int) -> np.ndarray:
    """Return [state, column]: a linear term over the ordinal states, with compressed tails, and one
    indicator for each other state."""
    variable = dataset.variables[column_index]
    state_count = len(variable.states)
    ordinal_state_count = variable.ordinal_state_count
    indicators = build_indicator_basis(
        np.arange(state_count), np.arange(ordinal_state_count, state_count)
    )
    state_weights = np.bincount(dataset.codes[column_index], dataset.weights, state_count)[
        :ordinal_state_count
    ]
    if not state_weights.any():
        return indicators
    scaled_values = variable.state_values[:ordinal_state_count] - np.average(
        variable.state_values[:ordinal_state_count], weights=state_weights
    )
    scaled_values /= np.sqrt(np.average(scaled_values**2, weights=state_weights)) or 1
    return np.column_stack(
        [
            np.pad(3 * np.arcsinh(scaled_values / 3), (0, state_count - ordinal_state_count)),
            indicators,
        ]
    )
