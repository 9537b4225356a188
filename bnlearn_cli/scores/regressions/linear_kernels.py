"""Regression of a continuous child, with non-Gaussian and heteroscedastic noise.

If the noise were assumed Gaussian, a graph could raise its score by adding or reversing an edge
merely to make a residual more normal.
"""

import math

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_inline_ir, jit_kernel
from bnlearn_cli.scores.regressions.design_kernels import (
    BLOCK_SIZE,
    SATURATING_FACTOR,
    DesignWorkspace,
    add_interactions,
    add_to_gram,
    center_values,
    write_design,
    write_factors,
)
from bnlearn_cli.scores.regressions.least_squares_kernels import (
    AdditiveWorkspace,
    build_normal_equations,
    fit_additive,
    select_response_scale,
    write_fit,
)
from bnlearn_cli.scores.regressions.rows_kernels import (
    FamilyRows,
    StackedTerms,
    add_multiple,
    compute_dot,
    count_levels,
    fill_array,
    list_members,
    select_complete_rows,
)
from bnlearn_cli.scores.regressions.selection_kernels import (
    RegressionScore,
    compute_log_bayes_factor,
    compute_term_penalty,
    fit_response,
    symmetrize_gram,
)
from bnlearn_cli.scores.score import FamilyFits

DENSITY_GRID_SIZE = 256  # grid points of the kernel density estimate of the noise
_MAX_SCALED_RESIDUAL = 4.0  # Residuals are smoothly compressed to this many mean deviations.


@jit_inline_ir
def _refit_with_interactions(
    family_rows: FamilyRows,
    term_count: int,
    sample_size: float,
    resolution: float,
    design: DesignWorkspace,
) -> RegressionScore:
    """Repeat the term selection, now including interactions, and update the residuals."""
    row_count = len(family_rows.weights)
    selection = design.selection
    for row in range(row_count):
        design.values[term_count, row] = design.response[row]
    for term in range(term_count + 1):
        center_values(design.values[term], family_rows.weights, sample_size)
        fill_array(selection.gram[term], 0.0, term + 1)
    for block_start in range(0, row_count, BLOCK_SIZE):
        block = range(block_start, min(block_start + BLOCK_SIZE, row_count))
        add_to_gram(
            design.values,
            term_count + 1,
            block,
            family_rows.weights[block_start:],
            design.weighted_values,
            selection.gram,
            0,
        )
    symmetrize_gram(selection.gram, term_count)
    fit = fit_response(selection, term_count, sample_size, resolution)
    for row in range(row_count):
        design.residuals[row] = design.values[term_count, row]
    for term in range(term_count):
        add_multiple(design.residuals, design.values[term], -selection.coefficient[term], row_count)
    return fit


@jit_fastmath
def _compute_mean_deviation(
    residuals: np.ndarray, weights: np.ndarray, sample_size: float
) -> float:
    absolute_sum = 0.0
    for row in range(len(weights)):
        absolute_sum += weights[row] * abs(residuals[row])
    return absolute_sum / sample_size


@jit_fastmath
def _compute_variance(residuals: np.ndarray, weights: np.ndarray, sample_size: float) -> float:
    sum_of_squares = 0.0
    for row in range(len(weights)):
        sum_of_squares += weights[row] * residuals[row] ** 2
    return sum_of_squares / sample_size


@jit_fastmath
def _estimate_scale_slope(
    residuals: np.ndarray,
    weights: np.ndarray,
    mean_deviation: float,
    factor: np.ndarray,
    sample_size: float,
) -> tuple[float, float]:
    """Return the slope of the relative absolute residuals on `factor`, and its sandwich χ²."""
    mean = compute_dot(factor, weights, len(weights)) / sample_size
    cross_product = 0.0
    sum_of_squares = 1e-300
    variance = 1e-300
    for row in range(len(weights)):
        centred = factor[row] - mean
        contribution = (abs(residuals[row]) / mean_deviation - 1) * centred
        cross_product += weights[row] * contribution
        sum_of_squares += weights[row] * centred * centred
        variance += weights[row] * contribution * contribution
    return cross_product / sum_of_squares, cross_product * cross_product / variance


@jit_inline_ir
def _remove_heteroscedasticity(
    terms: StackedTerms, family_rows: FamilyRows, sample_size: float, design: DesignWorkspace
) -> int:
    """Divide the residuals by a noise scale that is log-linear in the significant parents.

    The scale has a geometric mean of 1, so it needs no Jacobian. Return its term count.
    """
    residuals = design.residuals
    row_count = len(family_rows.weights)
    scale_term_count = 0
    mean_deviation = _compute_mean_deviation(residuals, family_rows.weights, sample_size)
    for member in range(1, len(family_rows.members)):
        column = family_rows.members[member]
        factor = design.factors[SATURATING_FACTOR, member]
        level_factors = terms.factors[SATURATING_FACTOR, terms.first_level[column] :]
        levels = family_rows.levels[family_rows.level_index[member]]
        critical_value = 2 * compute_term_penalty(4, sample_size)
        for iteration in range(2):
            slope, statistic = _estimate_scale_slope(
                residuals, family_rows.weights, mean_deviation, factor, sample_size
            )
            if iteration == 0 and statistic <= critical_value:
                break
            scale_term_count += iteration == 0
            mean = compute_dot(factor, family_rows.weights, row_count) / sample_size
            for level in range(count_levels(terms, column)):
                design.level_values[level] = math.exp(
                    -min(max(slope, -2.0), 2.0) * (level_factors[level] - mean)
                )
            for row in range(row_count):
                residuals[row] *= design.level_values[levels[row]]
            mean_deviation = _compute_mean_deviation(residuals, family_rows.weights, sample_size)
    return scale_term_count


@jit_fastmath
def _bin_residuals(
    residuals: np.ndarray,
    weights: np.ndarray,
    mean_deviation: float,
    positions: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compress the residuals, and bin each linearly between its two nearest grid points."""
    middle = (DENSITY_GRID_SIZE - 1) / 2
    inverse_scale = 1 / (_MAX_SCALED_RESIDUAL * mean_deviation)
    for row in range(len(weights)):
        scaled_residual = residuals[row] * inverse_scale
        positions[row] = middle + (middle - 0.5) * scaled_residual / math.sqrt(
            1 + scaled_residual * scaled_residual
        )
    fill_array(out, 0.0, DENSITY_GRID_SIZE)
    for row in range(len(weights)):
        point = np.uint32(positions[row])
        upper_weight = weights[row] * (positions[row] - point)
        out[point] += weights[row] - upper_weight
        out[point + np.uint32(1)] += upper_weight


@jit_fastmath
def _compute_kde_log_likelihood(
    residuals: np.ndarray,
    weights: np.ndarray,
    sample_size: float,
    resolution: float,
    positions: np.ndarray,
    grids: np.ndarray,
) -> float:
    """Return the leave-one-out log-likelihood of the residuals under a kernel density estimate.

    The kernel is Gaussian, with a constant bandwidth on the compressed scale, so it widens in the
    tails.
    """
    counts = grids[0]
    smoothed = grids[1]
    kernel_weights = grids[2]
    mean_deviation = max(_compute_mean_deviation(residuals, weights, sample_size), resolution)
    _bin_residuals(residuals, weights, mean_deviation, positions, counts)
    middle = (DENSITY_GRID_SIZE - 1) / 2
    # The spacing near the centre of the grid, in the units of the residuals.
    grid_spacing = _MAX_SCALED_RESIDUAL * mean_deviation / (middle - 0.5)
    bandwidth = max(max(mean_deviation * sample_size**-0.2, resolution) / grid_spacing, 1.0)
    kernel_radius = min(int(4 * bandwidth), DENSITY_GRID_SIZE - 1)
    for offset in range(kernel_radius + 1):
        kernel_weights[offset] = math.exp(-0.5 * (offset / bandwidth) ** 2) / (
            bandwidth * math.sqrt(2 * math.pi)
        )
    fill_array(smoothed, 0.0, DENSITY_GRID_SIZE)
    for offset in range(1, kernel_radius + 1):
        add_multiple(smoothed[offset:], counts, kernel_weights[offset], DENSITY_GRID_SIZE - offset)
        add_multiple(smoothed, counts[offset:], kernel_weights[offset], DENSITY_GRID_SIZE - offset)
    log_likelihood = 0.0
    for point in range(DENSITY_GRID_SIZE):
        if counts[point] > 0:
            leave_one_out_count = smoothed[point] + (counts[point] - 1) * kernel_weights[0]
            # The weight of the omitted row is distributed uniformly over the grid.
            probability = (max(leave_one_out_count, 0.0) + 1 / DENSITY_GRID_SIZE) / sample_size
            compression = 1 - ((point - middle) / (middle + 0.5)) ** 2
            log_likelihood += counts[point] * math.log(
                probability * compression * math.sqrt(compression) / grid_spacing
            )
    return log_likelihood


@jit_inline
def _compute_normal_log_likelihood(variance: float, sample_size: float) -> float:
    return -sample_size / 2 * (math.log(2 * math.pi * variance) + 1)


@jit_inline_ir
def _fit_on_scale(
    terms: StackedTerms,
    family_rows: FamilyRows,
    scale: int,
    candidate_count: int,
    sample_size: float,
    workspace: AdditiveWorkspace,
    design: DesignWorkspace,
    grids: np.ndarray,
) -> RegressionScore:
    """Fit least squares, then try interactions, heteroscedasticity and non-Gaussian noise."""
    child = family_rows.members[0]
    resolution = terms.resolution[child, scale]
    fit = fit_additive(terms, child, scale, candidate_count, sample_size, workspace)
    term_count = write_design(terms, family_rows, scale, workspace.selection, design)
    if term_count < fit.term_count:  # The selected terms exceed MAX_DESIGN_TERMS.
        return fit
    extended_term_count = add_interactions(terms, family_rows, term_count, sample_size, design)
    if extended_term_count > term_count:
        fit = _refit_with_interactions(
            family_rows, extended_term_count, sample_size, resolution, design
        )
        fit = RegressionScore(
            fit.log_likelihood_ratio - sample_size * terms.scale_loss[child, scale],
            fit.penalty,
            fit.term_count,
        )
    variance = _compute_variance(design.residuals, family_rows.weights, sample_size)
    if variance <= resolution**2:
        return fit
    base_log_likelihood = _compute_normal_log_likelihood(variance, sample_size)
    scale_term_count = _remove_heteroscedasticity(terms, family_rows, sample_size, design)
    variance = max(
        _compute_variance(design.residuals, family_rows.weights, sample_size), resolution**2
    )
    normal_log_likelihood = _compute_normal_log_likelihood(variance, sample_size)
    kde_log_likelihood = _compute_kde_log_likelihood(
        design.residuals,
        family_rows.weights,
        sample_size,
        resolution,
        design.weighted_values,
        grids,
    )
    log_likelihood_ratio = (
        fit.log_likelihood_ratio
        + max(normal_log_likelihood, kde_log_likelihood - compute_term_penalty(2, sample_size))
        - base_log_likelihood
    )
    refined_fit = RegressionScore(
        log_likelihood_ratio,
        fit.penalty + scale_term_count * compute_term_penalty(4, sample_size),
        fit.term_count + scale_term_count,
    )
    return (
        refined_fit
        if compute_log_bayes_factor(refined_fit) > compute_log_bayes_factor(fit)
        else fit
    )


@jit_inline_ir
def _fit_family(
    terms: StackedTerms,
    family_rows: FamilyRows,
    workspace: AdditiveWorkspace,
    design: DesignWorkspace,
    grids: np.ndarray,
) -> tuple[RegressionScore, float]:
    """Fit on the raw scale and on the best least-squares scale. Return the better fit and the
    sample size."""
    child = family_rows.members[0]
    candidate_count, sample_size = build_normal_equations(terms, family_rows, workspace)
    preferred_scale = select_response_scale(terms, child, candidate_count, sample_size, workspace)[
        0
    ]
    write_factors(terms, family_rows, design)
    best_fit = RegressionScore(-math.inf, 0.0, 0)
    for scale in range(terms.response_counts[child]):
        if scale == preferred_scale or scale == terms.raw_scale_index[child]:
            fit = _fit_on_scale(
                terms, family_rows, scale, candidate_count, sample_size, workspace, design, grids
            )
            if compute_log_bayes_factor(fit) > compute_log_bayes_factor(best_fit):
                best_fit = fit
    return best_fit, sample_size


@jit_kernel
def fit_linear(
    terms: StackedTerms,
    families: np.ndarray,
    workspace: AdditiveWorkspace,
    design: DesignWorkspace,
    grids: np.ndarray,
    out: FamilyFits,
) -> None:
    """Fit each family, relative to the parentless child with non-Gaussian noise."""
    null_log_likelihood = 0.0
    cached_child = -1  # the child whose null fit on the full data set is cached
    for family_index in range(len(families)):
        members = workspace.row_workspace.members[
            : list_members(terms, families[family_index], workspace.row_workspace.members)
        ]
        if not len(members):
            continue
        family_rows = select_complete_rows(terms, members, workspace.row_workspace)
        if not len(family_rows.weights):
            continue
        is_null_cached = members[0] == cached_child and family_rows.is_full_dataset
        cached_child = members[0] if family_rows.is_full_dataset else -1
        # A single call site compiles in half the time of two.
        for has_parents in range(is_null_cached, 2):
            fitted_members = members if has_parents else members[:1]
            family = FamilyRows(
                fitted_members,
                family_rows.levels,
                family_rows.level_index,
                family_rows.weights,
                family_rows.is_full_dataset,
            )
            fit, sample_size = _fit_family(terms, family, workspace, design, grids)
            if not has_parents:
                null_log_likelihood = fit.log_likelihood_ratio
        write_fit(
            out,
            family_index,
            RegressionScore(
                fit.log_likelihood_ratio - null_log_likelihood, fit.penalty, fit.term_count
            ),
            sample_size,
        )
