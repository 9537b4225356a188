"""The latent class model of one latent variable and its neighbors, fitted by multi-start EM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log, prod

import numpy as np
from scipy import sparse

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.network.tables import compute_cell_indices

_START_COUNT = 10
_TRIAL_ITERATIONS = 25  # per start; only the best start continues
_MAX_ITERATIONS = 300
_TOLERANCE = 0.01  # minimum log-likelihood gain per iteration, in nats
_PSEUDO_COUNT = 0.1  # keeps every logarithm finite


@dataclass(frozen=True)
class IndicatorView:
    """Indicators of the latent variable: a child given its other parents, or all of its parents."""

    indicators: Sequence[str]
    conditioning_variables: Sequence[str] = ()


@dataclass(frozen=True)
class LatentClassFit:
    log_proportions: np.ndarray  # [class]
    log_probabilities: np.ndarray  # [cell, class]
    log_likelihood: float
    parameter_count: int

    @property
    def class_count(self) -> int:
        return len(self.log_proportions)


class LatentClassModel:
    """A latent class model whose views' CPTs are concatenated into one vector of cells.

    A row with a missing value in a view belongs to none of that view's cells.
    """

    def __init__(self, dataset: Dataset, views: Sequence[IndicatorView]) -> None:
        self.weights = dataset.design.effective_weights
        blocks = [
            _build_cell_indicators(dataset, [*view.conditioning_variables, *view.indicators])
            for view in views
        ]
        self._cell_indicators = sparse.hstack(blocks, format="csr")
        self._view_offsets = np.cumsum([0, *(block.shape[1] for block in blocks)])
        self._row_widths = np.repeat(
            [prod(dataset.get_shape(view.indicators)) for view in views],
            [prod(dataset.get_shape(view.conditioning_variables)) for view in views],
        )
        is_observed = self._cell_indicators.sum(axis=0) > 0
        self._free_parameter_count = int(
            is_observed.sum() - np.count_nonzero(self._sum_table_rows(1 * is_observed))
        )

    def fit_classes(self, class_count: int, rng: np.random.Generator) -> LatentClassFit:
        """Fit `class_count` classes by EM. Each start derives its responsibilities from random
        logits."""
        random_logits = rng.standard_normal(
            (self._cell_indicators.shape[1], class_count, _START_COUNT)
        )
        responsibilities, _ = self._run_e_step(np.zeros((class_count, _START_COUNT)), random_logits)
        for _ in range(_TRIAL_ITERATIONS):
            responsibilities, log_likelihoods = self._run_e_step(
                *self._run_m_step(responsibilities)
            )
        responsibilities = responsibilities[..., [log_likelihoods.argmax()]]
        previous_log_likelihood = -np.inf
        for _ in range(_MAX_ITERATIONS):
            log_proportions, log_probabilities = self._run_m_step(responsibilities)
            responsibilities, (log_likelihood,) = self._run_e_step(
                log_proportions, log_probabilities
            )
            if log_likelihood - previous_log_likelihood < _TOLERANCE:
                break
            previous_log_likelihood = log_likelihood
        parameter_count = class_count * (self._free_parameter_count + 1) - 1
        return LatentClassFit(
            log_proportions[:, 0], log_probabilities[..., 0], float(log_likelihood), parameter_count
        )

    def compute_bic(self, class_fit: LatentClassFit) -> float:
        return class_fit.log_likelihood - class_fit.parameter_count / 2 * log(self.weights.sum())

    def compute_pseudo_likelihood(self, class_fit: LatentClassFit) -> float:
        """Return the sum of the conditional log-likelihoods of each view given all the others."""
        leave_one_out = np.repeat(
            class_fit.log_probabilities[..., None], len(self._view_offsets) - 1, axis=2
        )
        for view_index, (start, end) in enumerate(pairwise(self._view_offsets)):
            leave_one_out[start:end, :, view_index] = 0
        log_proportions = np.broadcast_to(
            class_fit.log_proportions[:, None], leave_one_out.shape[1:]
        )
        _, leave_one_out_log_likelihoods = self._run_e_step(log_proportions, leave_one_out)
        return float((class_fit.log_likelihood - leave_one_out_log_likelihoods).sum())

    def compute_posterior(self, class_fit: LatentClassFit) -> np.ndarray:
        """Return the class posterior, of shape [row, class]."""
        return self._run_e_step(
            class_fit.log_proportions[:, None], class_fit.log_probabilities[..., None]
        )[0][..., 0]

    def _run_e_step(
        self, log_proportions: np.ndarray, log_probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the responsibilities, of shape [row, class, start], and each start's
        log-likelihood."""
        log_joint = self._cell_indicators @ log_probabilities.reshape(len(log_probabilities), -1)
        log_joint = log_joint.reshape(-1, *log_proportions.shape) + log_proportions
        max_log_joint = log_joint.max(axis=1, keepdims=True)
        scaled_joint = np.exp(log_joint - max_log_joint)
        totals = scaled_joint.sum(axis=1, keepdims=True)
        return scaled_joint / totals, self.weights @ (max_log_joint + np.log(totals))[:, 0]

    def _run_m_step(self, responsibilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = responsibilities.reshape(len(responsibilities), -1) * self.weights[:, None]
        counts = self._cell_indicators.T @ weighted + _PSEUDO_COUNT
        probabilities = counts / self._sum_table_rows(counts).repeat(self._row_widths, axis=0)
        class_sizes = weighted.sum(axis=0).reshape(responsibilities.shape[1:]) + _PSEUDO_COUNT
        return np.log(class_sizes / class_sizes.sum(axis=0)), np.log(probabilities).reshape(
            -1, *class_sizes.shape
        )

    def _sum_table_rows(self, cells: np.ndarray) -> np.ndarray:
        return np.add.reduceat(cells, np.cumsum(self._row_widths) - self._row_widths)


def _build_cell_indicators(dataset: Dataset, names: Sequence[str]) -> sparse.csr_array:
    """Return a one-hot matrix of shape [row, cell] for the contingency table of `names`."""
    family = dataset.select_columns(names)
    row_indices = np.flatnonzero(family.get_complete_mask())
    shape = family.state_counts.tolist()
    cell_indices = compute_cell_indices(list(family.codes[:, row_indices]), shape, len(row_indices))
    return sparse.csr_array(
        (np.ones(len(row_indices)), (row_indices, cell_indices)), (dataset.row_count, prod(shape))
    )
