"""Ordinal probit regression, by Newton's method.

The rows are sorted by the child's class, so that a class's two thresholds are constant over a
contiguous range of rows, and all per-row loops vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_inline_ir, jit_kernel
from bnlearn_cli.scores.regressions.design_kernels import (
    BLOCK_SIZE,
    DesignWorkspace,
    add_interactions,
    add_to_gram,
    write_design,
    write_factors,
)
from bnlearn_cli.scores.regressions.least_squares_kernels import (
    AdditiveWorkspace,
    build_normal_equations,
    fit_additive,
    write_fit,
)
from bnlearn_cli.scores.regressions.rows_kernels import (
    MAX_CLASSES,
    ORDINAL,
    FamilyRows,
    StackedTerms,
    add_multiple,
    compute_dot,
    fill_array,
    list_members,
    sort_complete_rows,
    sum_values,
)
from bnlearn_cli.scores.regressions.selection_kernels import (
    KNOWN_VARIANCE,
    ForwardSelection,
    RegressionScore,
    add_scores,
    select_terms,
    symmetrize_gram,
)
from bnlearn_cli.scores.score import FamilyFits

MAX_NEWTON_STEPS = 50
_INFINITE_THRESHOLD = 50.0  # a finite substitute for infinity
# Precision of each coefficient's normal prior, which keeps it finite under perfect separation.
_PRIOR_PRECISION = 1 / 9
_MIN_PROBABILITY = 1e-12

_MAX_STEP_SIZE = 3.0  # per parameter and Newton step
_TOLERANCE = 0.2  # nats; on convergence, the predicted remaining gain is added


class ProbitDerivatives(NamedTuple):
    """Derivatives of the log-likelihood with respect to a row's two thresholds, by [row in block].

    The second derivatives are negated.
    """

    predictor: np.ndarray
    probability: np.ndarray
    upper: np.ndarray
    lower: np.ndarray
    upper_upper: np.ndarray
    lower_lower: np.ndarray
    upper_lower: np.ndarray


class NewtonWorkspace(NamedTuple):
    """One thread's workspace. The parameters are the thresholds, followed by the coefficients."""

    estimate: np.ndarray  # [parameter]
    step: np.ndarray
    gradient: np.ndarray
    selection: ForwardSelection  # Its Gram matrix is the negative Hessian.
    outcome_start: np.ndarray  # [outcome]: its first row, followed by the end
    derivatives: ProbitDerivatives
    is_unconverged: np.ndarray  # out [column]: whether any fit reached MAX_NEWTON_STEPS


@jit_inline
def _approximate_normal_cdf(z_score: float) -> tuple[float, float, float]:
    """Return the normal CDF and its first two derivatives, by Page's logistic approximation.

    Beyond 3 standard deviations the log-odds are extrapolated linearly, so that no single outlier
    can dominate a fit. The exponential is a polynomial squared five times, as a call would not
    vectorise.
    """
    clipped_z = min(max(z_score, -3.0), 3.0)
    logit_slope = 1.5976 + 0.211698 * clipped_z * clipped_z
    log_odds = (1.5976 + 0.070566 * clipped_z * clipped_z) * clipped_z + logit_slope * (
        z_score - clipped_z
    )
    exponent = -min(max(log_odds, -30.0), 30.0) / 32
    exponential = 1 + exponent * (
        1
        + exponent
        * (
            1 / 2
            + exponent * (1 / 6 + exponent * (1 / 24 + exponent * (1 / 120 + exponent * (1 / 720))))
        )
    )
    for _ in range(5):
        exponential *= exponential
    cdf = 1 / (1 + exponential)
    logistic_density = cdf * (1 - cdf)
    logit_curvature = 0.423396 * z_score if z_score == clipped_z else 0.0
    return (
        cdf,
        logistic_density * logit_slope,
        logistic_density * ((1 - 2 * cdf) * logit_slope * logit_slope + logit_curvature),
    )


@jit_fastmath
def _compute_derivatives(
    out: ProbitDerivatives,
    weights: np.ndarray,
    lower_threshold: float,
    upper_threshold: float,
    row_count: int,
) -> None:
    """Fill `out`. Second derivatives are bounded so that the Hessian stays definite in the
    tails."""
    for row in range(row_count):
        upper_cdf, upper_density, upper_curvature = _approximate_normal_cdf(
            upper_threshold - out.predictor[row]
        )
        lower_cdf, lower_density, lower_curvature = _approximate_normal_cdf(
            lower_threshold - out.predictor[row]
        )
        probability = max(upper_cdf - lower_cdf, _MIN_PROBABILITY)
        upper_ratio = upper_density / probability
        lower_ratio = lower_density / probability
        out.probability[row] = probability
        out.upper[row] = weights[row] * upper_ratio
        out.lower[row] = -weights[row] * lower_ratio
        out.upper_upper[row] = weights[row] * max(
            upper_ratio * upper_ratio - upper_curvature / probability, upper_ratio * lower_ratio
        )
        out.lower_lower[row] = weights[row] * max(
            lower_ratio * lower_ratio + lower_curvature / probability, upper_ratio * lower_ratio
        )
        out.upper_lower[row] = -weights[row] * upper_ratio * lower_ratio


@jit_inline_ir
def _compute_log_likelihood(
    probabilities: np.ndarray, weights: np.ndarray, row_count: int
) -> float:
    """Return the weighted log-likelihood. Unit-weight rows are multiplied, to save `log` calls."""
    log_likelihood = 0.0
    product = 1.0
    for row in range(row_count):
        if weights[row] != 1:
            log_likelihood += weights[row] * math.log(probabilities[row])
            continue
        product *= probabilities[row]
        if product < 1e-280:
            log_likelihood += math.log(product)
            product = 1.0
    return log_likelihood + math.log(product)


@jit_inline_ir
def _add_block(
    values: np.ndarray,
    block: range,
    outcome: int,
    threshold_count: int,
    term_count: int,
    workspace: NewtonWorkspace,
) -> None:
    """Add the contribution of the rows in `block` to the gradient and the lower Hessian."""
    derivatives = workspace.derivatives
    hessian = workspace.selection.gram
    row_count = len(block)
    if 0 < outcome < threshold_count:
        hessian[outcome, outcome - 1] += sum_values(derivatives.upper_lower, row_count)
    for threshold in (outcome, outcome - 1):
        slope = derivatives.upper if threshold == outcome else derivatives.lower
        curvature = derivatives.upper_upper if threshold == outcome else derivatives.lower_lower
        is_finite = 0 <= threshold < threshold_count
        if is_finite:
            workspace.gradient[threshold] += sum_values(slope, row_count)
            hessian[threshold, threshold] += sum_values(curvature, row_count)
        add_multiple(curvature, derivatives.upper_lower, 1.0, row_count)
        for term in range(term_count if is_finite else 0):
            hessian[threshold_count + term, threshold] -= compute_dot(
                curvature, values[term, block.start :], row_count
            )
    # The linear predictor shifts both thresholds.
    slope = derivatives.upper
    curvature = derivatives.upper_upper
    for row in range(row_count):
        slope[row] += derivatives.lower[row]
        curvature[row] += derivatives.lower_lower[row]
    for term in range(term_count):
        workspace.gradient[threshold_count + term] -= compute_dot(
            slope, values[term, block.start :], row_count
        )
    add_to_gram(
        values, term_count, block, curvature, derivatives.predictor, hessian, threshold_count
    )


@jit_fastmath
def _compute_log_posterior(
    values: np.ndarray,
    weights: np.ndarray,
    threshold_count: int,
    term_count: int,
    workspace: NewtonWorkspace,
) -> float:
    """Return the log posterior at the current estimate, and fill the gradient and the Hessian."""
    estimate = workspace.estimate
    hessian = workspace.selection.gram
    log_posterior = 0.0
    for parameter in range(threshold_count + term_count):
        precision = 1e-9 if parameter < threshold_count else _PRIOR_PRECISION
        log_posterior -= precision * estimate[parameter] ** 2 / 2
        workspace.gradient[parameter] = -precision * estimate[parameter]
        fill_array(hessian[parameter], 0.0, parameter)
        hessian[parameter, parameter] = precision
    for outcome in range(threshold_count + 1):
        lower_threshold = estimate[outcome - 1] if outcome else -_INFINITE_THRESHOLD
        upper_threshold = estimate[outcome] if outcome < threshold_count else _INFINITE_THRESHOLD
        end = workspace.outcome_start[outcome + 1]
        for block_start in range(workspace.outcome_start[outcome], end, BLOCK_SIZE):
            row_count = min(BLOCK_SIZE, end - block_start)
            fill_array(workspace.derivatives.predictor, 0.0, row_count)
            for term in range(term_count):
                add_multiple(
                    workspace.derivatives.predictor,
                    values[term, block_start:],
                    estimate[threshold_count + term],
                    row_count,
                )
            _compute_derivatives(
                workspace.derivatives,
                weights[block_start:],
                lower_threshold,
                upper_threshold,
                row_count,
            )
            log_posterior += _compute_log_likelihood(
                workspace.derivatives.probability, weights[block_start:], row_count
            )
            _add_block(
                values,
                range(block_start, block_start + row_count),
                outcome,
                threshold_count,
                term_count,
                workspace,
            )
    return log_posterior


@jit_inline_ir
def _solve_newton_step(workspace: NewtonWorkspace, parameter_count: int) -> float:
    """Solve for the Newton step by Cholesky factorization. Return the predicted gain."""
    hessian = workspace.selection.gram
    factor = workspace.selection.cholesky_factor
    step = workspace.step
    gain = 0.0
    for row in range(parameter_count):
        for column in range(row):
            remainder = hessian[row, column] - compute_dot(factor[row], factor[column], column)
            factor[row, column] = remainder / factor[column, column]
        remainder = hessian[row, row] - compute_dot(factor[row], factor[row], row)
        factor[row, row] = math.sqrt(max(remainder, 1e-9 * hessian[row, row]))
        step[row] = (workspace.gradient[row] - compute_dot(factor[row], step, row)) / factor[
            row, row
        ]
        gain += step[row] ** 2 / 2
    for row in range(parameter_count - 1, -1, -1):
        step[row] /= factor[row, row]
        add_multiple(step, factor[row], -step[row], row)
    return gain


@jit_inline_ir
def _limit_step_length(
    workspace: NewtonWorkspace, threshold_count: int, parameter_count: int
) -> float:
    """Return the step length that keeps the thresholds ordered and respects `_MAX_STEP_SIZE`."""
    step_length = 1.0
    for parameter in range(parameter_count):
        step_length = min(step_length, _MAX_STEP_SIZE / abs(workspace.step[parameter]))
    for threshold in range(1, threshold_count):
        width_decrease = workspace.step[threshold - 1] - workspace.step[threshold]
        if width_decrease > 0:
            step_length = min(
                step_length,
                0.9
                * (workspace.estimate[threshold] - workspace.estimate[threshold - 1])
                / width_decrease,
            )
    return step_length


@jit_inline_ir
def _initialize_estimate(
    weights: np.ndarray,
    threshold_count: int,
    term_count: int,
    scale_factor: float,
    design: DesignWorkspace,
    workspace: NewtonWorkspace,
) -> float:
    """Initialize from least squares times `scale_factor`. Return the parentless log-likelihood."""
    starts = workspace.outcome_start
    sample_size = sum_values(weights[starts[0] :], starts[threshold_count + 1] - starts[0])
    cumulative_weight = 0.0
    null_log_likelihood = 0.0
    for outcome in range(threshold_count + 1):
        outcome_weight = sum_values(
            weights[starts[outcome] :], starts[outcome + 1] - starts[outcome]
        )
        cumulative_weight += outcome_weight
        null_log_likelihood += outcome_weight * math.log(outcome_weight / sample_size)
        if outcome < threshold_count:
            log_odds = math.log(cumulative_weight / (sample_size - cumulative_weight))
            approximate_quantile = log_odds / math.sqrt(2.55 + 0.19 * abs(log_odds) ** 1.33)
            workspace.estimate[outcome] = max(scale_factor, 1.0) * approximate_quantile
    for term in range(term_count):
        workspace.estimate[threshold_count + term] = (
            scale_factor * design.selection.coefficient[term]
        )
    return null_log_likelihood


@jit_inline_ir
def _maximize_posterior(
    values: np.ndarray,
    weights: np.ndarray,
    threshold_count: int,
    term_count: int,
    workspace: NewtonWorkspace,
) -> tuple[float, bool]:
    """Return the maximum log posterior, and whether Newton's method converged."""
    best_log_posterior = -math.inf
    step_length = 1.0
    gain = 0.0
    for _ in range(MAX_NEWTON_STEPS):
        log_posterior = _compute_log_posterior(
            values, weights, threshold_count, term_count, workspace
        )
        if not log_posterior > best_log_posterior:  # Overshoot: halve the step.
            if step_length * gain < _TOLERANCE / 10:
                return best_log_posterior, True
            step_length /= 2
            add_multiple(
                workspace.estimate, workspace.step, -step_length, threshold_count + term_count
            )
            continue
        best_log_posterior = log_posterior
        gain = _solve_newton_step(workspace, threshold_count + term_count)
        step_length = _limit_step_length(workspace, threshold_count, threshold_count + term_count)
        add_multiple(workspace.estimate, workspace.step, step_length, threshold_count + term_count)
        if gain < _TOLERANCE:
            return best_log_posterior + gain, True
    return best_log_posterior, False


@jit_inline_ir
def _drop_terms(
    threshold_count: int, term_count: int, design: DesignWorkspace, workspace: NewtonWorkspace
) -> RegressionScore:
    """Select terms under the quadratic approximation. The returned log-likelihood ratio is the
    change from dropping the others."""
    selection = workspace.selection
    parameter_count = threshold_count + term_count
    symmetrize_gram(selection.gram, parameter_count)
    for parameter in range(parameter_count):
        selection.penalty[parameter] = (
            0.0
            if parameter < threshold_count
            else design.selection.penalty[parameter - threshold_count]
        )
        selection.is_forced[parameter] = (
            parameter < threshold_count or design.selection.is_forced[parameter - threshold_count]
        )
    for parameter in range(parameter_count):
        selection.target[parameter] = compute_dot(
            selection.gram[parameter], workspace.estimate, parameter_count
        )
    full_squares = compute_dot(selection.target, workspace.estimate, parameter_count)
    selected = select_terms(selection, parameter_count, KNOWN_VARIANCE, 0.0, 0.0)
    return RegressionScore(
        min(selected.explained_squares - full_squares, 0.0) / 2,
        selected.penalty,
        selected.term_count - threshold_count,
    )


@jit_inline_ir
def _list_outcomes(
    class_start: np.ndarray, is_ordinal: bool, response: int, out: np.ndarray
) -> int:
    """Write each outcome's first row to `out`, and return the threshold count.

    The outcomes are the observed classes or, for a contrast, class `response` and all later ones.
    """
    out[0] = class_start[response]
    outcome_count = 0
    for class_index in range(response, MAX_CLASSES):
        ends_outcome = is_ordinal or class_index == response or class_index == MAX_CLASSES - 1
        if ends_outcome and class_start[class_index + 1] > out[outcome_count]:
            outcome_count += 1
            out[outcome_count] = class_start[class_index + 1]
    return outcome_count - 1


@jit_kernel
def fit_probit(
    terms: StackedTerms,
    families: np.ndarray,
    workspace: AdditiveWorkspace,
    design: DesignWorkspace,
    newton: NewtonWorkspace,
    out: FamilyFits,
) -> None:
    """Fit each family, on candidate terms that least squares preselects."""
    for family_index in range(len(families)):
        members = workspace.row_workspace.members[
            : list_members(terms, families[family_index], workspace.row_workspace.members)
        ]
        if not len(members):
            continue
        family_rows = sort_complete_rows(terms, members, workspace.row_workspace)
        if not len(family_rows.weights):
            continue
        child = members[0]
        is_ordinal = terms.response_type[child] == ORDINAL
        has_fewer_rows = len(family_rows.weights) < len(terms.weights)
        # Cross-products over the full data set are cached.
        all_rows = FamilyRows(members, terms.levels, members, terms.weights, True)
        candidate_count, sample_size = build_normal_equations(
            terms, family_rows if has_fewer_rows else all_rows, workspace
        )
        write_factors(terms, family_rows, design)
        fit = RegressionScore(0.0, 0.0, 0)
        for response in range(terms.response_counts[child] if candidate_count else 0):
            threshold_count = _list_outcomes(
                workspace.row_workspace.class_start, is_ordinal, response, newton.outcome_start
            )
            if threshold_count < 1:
                continue
            least_squares_fit = fit_additive(
                terms, child, response, candidate_count, sample_size, workspace
            )
            term_count = write_design(terms, family_rows, response, workspace.selection, design)
            term_count = add_interactions(terms, family_rows, term_count, sample_size, design)
            # Only the first response uses all the rows on which least squares was fitted.
            scale_factor = (
                min(math.exp(least_squares_fit.log_likelihood_ratio / sample_size), 2.0)
                if response == 0
                else 0.0
            )
            null_log_likelihood = _initialize_estimate(
                family_rows.weights, threshold_count, term_count, scale_factor, design, newton
            )
            log_posterior, converged = _maximize_posterior(
                design.values, family_rows.weights, threshold_count, term_count, newton
            )
            newton.is_unconverged[child] |= not converged
            selection_score = _drop_terms(threshold_count, term_count, design, newton)
            log_likelihood_ratio = max(
                log_posterior - null_log_likelihood + selection_score.log_likelihood_ratio, 0.0
            )
            fit = add_scores(
                fit,
                RegressionScore(
                    log_likelihood_ratio, selection_score.penalty, selection_score.term_count
                ),
            )
        write_fit(out, family_index, fit, sample_size)
