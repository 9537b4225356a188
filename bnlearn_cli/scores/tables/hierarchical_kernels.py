"""The kernel that scores x as a refinement of y's CPT, as `hierarchical` describes."""

import math

import numpy as np

from bnlearn_cli._runtime.compiled import jit_inline, jit_kernel
from bnlearn_cli.scores.tables.counting_kernels import TOO_LARGE, ContingencyTables


@jit_inline
def _compute_log_rising_factorial(start: float, count: float) -> float:
    """Return ln Γ(start + count) / Γ(start), by Stirling's series with arguments shifted by 3."""
    if count == 1:
        return math.log(start)
    low = start + 3
    high = start + count + 3
    shift_correction = start * (low - 2) * (low - 1) / ((high - 3) * (high - 2) * (high - 1))
    series = (1 - 1 / (30 * high * high)) / high - (1 - 1 / (30 * low * low)) / low
    return (
        (high - 0.5) * math.log(high) - (low - 0.5) * math.log(low) - count + series / 12
    ) + math.log(shift_correction)


@jit_inline
def _compute_log_marginal_likelihood(
    tables: ContingencyTables, cells: range, proportions: np.ndarray, concentration: float
) -> float:
    """Return the log marginal likelihood of `cells`, with a Dirichlet prior on each CPT row.

    `proportions` is the prior mean by [state]. It is -1 for a total, whose term is subtracted.
    """
    log_marginal_likelihood = 0.0
    for cell in cells:
        proportion = proportions[tables.state[cell]]
        log_marginal_likelihood += math.copysign(1.0, proportion) * _compute_log_rising_factorial(
            concentration * abs(proportion), tables.counts[cell]
        )
    return log_marginal_likelihood


@jit_inline
def _score_split(
    tables: ContingencyTables,
    coarse_cells: range,
    fine_start: int,
    proportions: np.ndarray,
    concentrations: np.ndarray,
    out: np.ndarray,
) -> int:
    """Add to `out` the log Bayes factors for splitting one row of the coarser table.

    The last of `coarse_cells` is that row's total. Return the end of the finer table's rows that
    split it.
    """
    total_state = tables.state[coarse_cells.stop - 1]
    coarse_total = float(tables.counts[coarse_cells.stop - 1])
    total_threshold = coarse_total * (1 - 1e-9)
    fine_end = fine_start
    fine_total = 0.0
    squared_totals = 0.0
    while fine_total < total_threshold:
        if tables.state[fine_end] == total_state:
            fine_total += tables.counts[fine_end]
            squared_totals += float(tables.counts[fine_end]) ** 2
        fine_end += 1
    mean_fine_size = squared_totals / coarse_total  # size-weighted
    if len(coarse_cells) <= 2 or not 1 < mean_fine_size < total_threshold:
        return fine_end
    for cell in coarse_cells:
        proportions[tables.state[cell]] = tables.counts[cell] / coarse_total
    proportions[total_state] = -1.0
    for prior, concentration in enumerate(concentrations):
        overdispersion = (mean_fine_size + concentration) / (1 + concentration)
        pooled_concentration = (coarse_total - overdispersion) / (overdispersion - 1)
        out[prior] += _compute_log_marginal_likelihood(
            tables, range(fine_start, fine_end), proportions, concentration
        )
        out[prior] -= _compute_log_marginal_likelihood(
            tables, coarse_cells, proportions, pooled_concentration
        )
    return fine_end


@jit_kernel
def score_refinements(
    tables: ContingencyTables,
    state_counts: np.ndarray,
    concentrations: np.ndarray,
    proportions: np.ndarray,
    out: np.ndarray,
    family_count: int,
) -> None:
    """Add each family's log Bayes factors to `out`, which has shape [family, concentration]."""
    for family in range(family_count):
        if tables.with_x[family] == TOO_LARGE:
            continue
        coarse_table = tables.without_x[family]
        row_start = tables.start[coarse_table]
        fine_start = tables.start[tables.with_x[family]]
        for cell in range(tables.start[coarse_table], tables.start[coarse_table + 1]):
            if tables.state[cell] == state_counts[tables.child[coarse_table]]:
                row_cells = range(row_start, cell + 1)
                fine_start = _score_split(
                    tables, row_cells, fine_start, proportions, concentrations, out[family]
                )
                row_start = cell + 1
