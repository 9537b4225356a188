"""Approximate inference by likelihood weighting: importance sampling with the evidence clamped."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.inference.sampling import SampleBlock, compute_cpt_rows, sample_blocks
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import compute_cell_indices

MIN_EFFECTIVE_SAMPLE_SIZE = 400  # With fewer, estimates and standard errors are both unreliable.


class ImportanceWeights:
    """Running sums of importance weights, relative to the largest so far to prevent underflow."""

    def __init__(self) -> None:
        self.total = 0.0
        self._sum_of_squares = 0.0
        self._max_log_weight = -1e300

    def add_batch(self, log_weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the batch's weights, and the factor that rescales sums of earlier weights."""
        previous_max = self._max_log_weight
        self._max_log_weight = max(previous_max, log_weights.max())
        rescaling = math.exp(previous_max - self._max_log_weight)
        weights = np.exp(log_weights - self._max_log_weight)
        self.total = self.total * rescaling + weights.sum()
        self._sum_of_squares = self._sum_of_squares * rescaling**2 + weights @ weights
        return weights, rescaling

    @property
    def effective_sample_size(self) -> float:
        """Kish's effective sample size, or 0 if every weight is 0."""
        return float(self.total**2 / self._sum_of_squares) if self.total else 0.0


@dataclass(frozen=True)
class SampledPosterior:
    """The arrays are NaN if `effective_sample_size` is 0."""

    probabilities: np.ndarray  # [combination of the targets' states]
    standard_errors: np.ndarray
    effective_sample_size: float
    joints: dict[str, np.ndarray]  # for each paired variable, [its state, combination]


def estimate_posterior(
    network: Network,
    targets: Sequence[str],
    observed: Mapping[str, int],
    sample_count: int,
    seed: int,
    *,
    paired_names: Sequence[str] = (),
    sufficient_sample_size: float = math.inf,
) -> SampledPosterior:
    """Estimate the distribution of `targets`, alone and jointly with each of `paired_names`.

    Sampling stops early once the effective sample size reaches `sufficient_sample_size`.
    """

    def clamp_evidence(start_row: int, row_count: int) -> SampleBlock:
        return {name: np.full(row_count, state, np.uint16) for name, state in observed.items()}

    shape = network.shape(targets)
    cell_count = math.prod(shape)
    sums, squares = np.zeros((2, cell_count))
    joints = {name: np.zeros((*network.shape([name]), cell_count)) for name in paired_names}
    importance = ImportanceWeights()
    for codes in sample_blocks(network, sample_count, seed, clamp_evidence):
        weights, rescaling = importance.add_batch(_compute_log_weights(network, observed, codes))
        cells = compute_cell_indices([codes[name] for name in targets], shape, len(weights))
        sums = sums * rescaling + np.bincount(cells, weights, cell_count)
        squares = squares * rescaling**2 + np.bincount(cells, weights**2, cell_count)
        for name, joint in joints.items():
            joint_cells = compute_cell_indices([codes[name], cells], joint.shape, len(weights))
            joint *= rescaling
            joint += np.bincount(joint_cells, weights, joint.size).reshape(joint.shape)
        if importance.effective_sample_size >= sufficient_sample_size:
            break
    total = importance.total or math.nan
    probabilities = sums / total
    variance = squares * (1 - probabilities) ** 2 + (squares.sum() - squares) * probabilities**2
    return SampledPosterior(
        probabilities,
        np.sqrt(np.maximum(variance, 0)) / total,
        importance.effective_sample_size,
        {name: joint / total for name, joint in joints.items()},
    )


def _compute_log_weights(
    network: Network, observed: Mapping[str, int], codes: SampleBlock
) -> np.ndarray:
    """Return the log-likelihood of the evidence in each sampled row."""
    log_weights = np.zeros(len(next(iter(codes.values()))))
    for name, state in observed.items():
        with np.errstate(divide="ignore"):
            log_probabilities = np.log(network.nodes[name].cpt[:, state])
        log_weights += log_probabilities[compute_cpt_rows(network, name, codes)]
    return log_weights
