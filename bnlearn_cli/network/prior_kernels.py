"""Numba kernels for `network.learned_prior`.

They receive only the CPT rows with nonzero counts. A *level* is one state of one parent.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_inline, jit_kernel

_IPF_SWEEPS = 8
_MAX_SCORED_CELLS = 4000  # Larger CPTs are scored on a strided subset of rows.


class ObservedTableRows(NamedTuple):
    counts: np.ndarray  # [replicate, row, state]
    levels: np.ndarray  # [row, parent]; each parent's levels have consecutive indices
    level_offsets: np.ndarray  # [parent + 1]
    row_weights: np.ndarray  # [row]: the weight of each count in fitting the prior mean


class PriorMeans(NamedTuple):
    """A row's prior mean is proportional to `base` times the `factors` of its levels."""

    smoothing: np.ndarray  # [mean]: shrinks the factors towards 1; infinity fixes them at 1
    base: np.ndarray  # out [mean, state]
    factors: np.ndarray  # out [mean, level, state]
    scores: np.ndarray  # out [mean, concentration]; empty to skip scoring
    concentrations: np.ndarray


class PriorWorkspace(NamedTuple):
    prior_means: np.ndarray  # [row, state]
    observed_counts: np.ndarray  # [level, state]
    expected_counts: np.ndarray  # [level, state], with the level's factor set to 1
    factor_ratios: np.ndarray  # [level, state]
    row_totals: np.ndarray  # [row]


@jit_inline
def _fit_prior_mean(
    rows: ObservedTableRows,
    counts: np.ndarray,
    out: PriorMeans,
    mean_index: int,
    workspace: PriorWorkspace,
    total: float,
) -> None:
    """Fit a multinomial logistic model with a Gamma prior by iterative proportional fitting.

    One parent at a time, each factor becomes (observed + smoothing) / (expected + smoothing).
    """
    base, factors, smoothing = (
        out.base[mean_index],
        out.factors[mean_index],
        out.smoothing[mean_index],
    )
    state_count = len(base)
    for state in range(state_count):
        base[state] /= total
        for row in range(len(counts)):
            workspace.prior_means[row, state] = base[state]
        for level in range(len(factors)):
            factors[level, state] = 1.0
    for iteration in range(_IPF_SWEEPS * rows.levels.shape[1] if smoothing < math.inf else 0):
        parent = iteration % rows.levels.shape[1]
        for level in range(rows.level_offsets[parent], rows.level_offsets[parent + 1]):
            for state in range(state_count):
                workspace.observed_counts[level, state] = workspace.expected_counts[
                    level, state
                ] = 0.0
        for row in range(len(counts)):
            level, weight = rows.levels[row, parent], rows.row_weights[row]
            for state in range(state_count):
                workspace.observed_counts[level, state] += weight * counts[row, state]
                workspace.expected_counts[level, state] += (
                    weight * workspace.row_totals[row] * workspace.prior_means[row, state]
                )
        for level in range(rows.level_offsets[parent], rows.level_offsets[parent + 1]):
            for state in range(state_count):
                workspace.expected_counts[level, state] /= factors[level, state]
                new_factor = (workspace.observed_counts[level, state] + smoothing) / (
                    workspace.expected_counts[level, state] + smoothing
                )
                workspace.factor_ratios[level, state], factors[level, state] = (
                    new_factor / factors[level, state],
                    new_factor,
                )
        for row in range(len(counts)):
            level, scale = rows.levels[row, parent], 0.0
            for state in range(state_count):
                workspace.prior_means[row, state] *= workspace.factor_ratios[level, state]
                scale += workspace.prior_means[row, state]
            for state in range(state_count):
                workspace.prior_means[row, state] *= 1 / scale


@jit_inline
def _compute_leave_one_out_mean(
    rows: ObservedTableRows,
    out: PriorMeans,
    mean_index: int,
    workspace: PriorWorkspace,
    row: int,
    state: int,
    total: float,
) -> float:
    """Approximate a cell's prior mean without one of its counts, by one step of the fit."""
    weight, smoothing, prior_mean = (
        rows.row_weights[row],
        out.smoothing[mean_index],
        workspace.prior_means[row, state],
    )
    odds_ratio = max(1 - weight / (out.base[mean_index, state] * total), 0.01)
    for parent in range(rows.levels.shape[1] if smoothing < math.inf else 0):
        level = rows.levels[row, parent]
        observed = workspace.observed_counts[level, state] + smoothing
        expected = workspace.expected_counts[level, state] + smoothing
        contribution = weight * prior_mean / out.factors[mean_index, level, state]
        odds_ratio *= max(observed - weight, smoothing / 2) / observed
        odds_ratio *= expected / max(expected - contribution, smoothing / 2)
    return prior_mean * odds_ratio / (prior_mean * odds_ratio + 1 - prior_mean)


@jit_kernel
def fit_prior_means(rows: ObservedTableRows, out: PriorMeans, workspace: PriorWorkspace) -> None:
    """Fit each prior mean to its replicate of the counts, or to the only replicate.

    A score is the CPT's leave-one-out log-likelihood under that mean and concentration. A smoothing
    of 0 selects the uniform mean, which is independent of the data.
    """
    for mean_index in range(len(out.smoothing)):
        counts, is_uniform = (
            rows.counts[mean_index % len(rows.counts)],
            out.smoothing[mean_index] == 0,
        )
        state_count = counts.shape[1]
        for state in range(state_count):
            out.base[mean_index, state] = 0.5
        total, nonzero_count = 0.5 * state_count, 0
        for row in range(len(counts)):
            workspace.row_totals[row] = 0.0
            for state in range(state_count):
                workspace.row_totals[row] += counts[row, state]
                out.base[mean_index, state] += (
                    0.0 if is_uniform else rows.row_weights[row] * counts[row, state]
                )
                nonzero_count += counts[row, state] > 0
            total += 0.0 if is_uniform else rows.row_weights[row] * workspace.row_totals[row]
        if is_uniform:
            out.smoothing[mean_index] = math.inf
        _fit_prior_mean(rows, counts, out, mean_index, workspace, total)
        row_stride = nonzero_count // _MAX_SCORED_CELLS + 1
        for row in range(0, len(counts) if len(out.scores) else 0, row_stride):
            for state in range(state_count):
                count = counts[row, state]
                if count > 0:
                    prior_mean = (
                        1 / state_count
                        if is_uniform
                        else _compute_leave_one_out_mean(
                            rows, out, mean_index, workspace, row, state, total
                        )
                    )
                    remaining_count, remaining_total = (
                        max(count - 1, 0.0),
                        max(workspace.row_totals[row] - 1, 0.0),
                    )
                    for concentration_index in range(len(out.concentrations)):
                        concentration = out.concentrations[concentration_index]
                        probability = (remaining_count + concentration * prior_mean) / (
                            remaining_total + concentration
                        )
                        out.scores[mean_index, concentration_index] += (
                            row_stride * count * math.log(probability)
                        )
