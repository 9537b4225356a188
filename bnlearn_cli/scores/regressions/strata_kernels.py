"""Generalised least squares with one variance per error stratum and shared coefficients."""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_kernel
from bnlearn_cli.scores.regressions.least_squares_kernels import write_fit
from bnlearn_cli.scores.regressions.rows_kernels import MAX_TERMS, NO_TERMS, UNORDERED
from bnlearn_cli.scores.regressions.selection_kernels import (
    KNOWN_VARIANCE,
    ForwardSelection,
    RegressionScore,
    add_scores,
    compute_log_bayes_factor,
    compute_term_penalty,
    select_terms,
)
from bnlearn_cli.scores.score import FamilyFits

_ITERATION_COUNT = 3  # alternations between the coefficients and the variances


class StratifiedProducts(NamedTuple):
    """The cross-products of some columns' terms in each stratum."""

    products: np.ndarray  # [term, term, stratum]
    degrees_of_freedom: np.ndarray  # [stratum]
    is_between: np.ndarray  # [stratum]: whether its variance is at least that of the first
    effective_sample_size: float
    first_term: np.ndarray  # [column]
    term_counts: np.ndarray  # [column]
    response_type: np.ndarray  # [column]
    response_counts: np.ndarray  # [column]: how many of its first terms are responses
    scale_loss: np.ndarray  # [column, response]
    resolution: np.ndarray  # [column, response]


class StrataWorkspace(NamedTuple):
    selection: ForwardSelection
    term_indices: np.ndarray  # [candidate term]: its index in `StratifiedProducts.products`
    residual_squares: np.ndarray  # [stratum]: the residual sum of squares
    precisions: np.ndarray  # [stratum]
    losses: np.ndarray  # [2, stratum]: per component, without and with the parents


@jit_inline
def _list_candidate_terms(
    strata: StratifiedProducts, family: np.ndarray, workspace: StrataWorkspace
) -> int:
    """List the parents' terms. Return their count, or -1 if the family has no regression."""
    candidate_count = 0
    for parent in family[1:]:
        if parent < 0:
            continue
        if (
            strata.response_type[parent] == NO_TERMS
            or candidate_count + strata.term_counts[parent] > MAX_TERMS
        ):
            return -1
        for term in range(strata.term_counts[parent]):
            workspace.term_indices[candidate_count] = strata.first_term[parent] + term
            workspace.selection.penalty[candidate_count] = compute_term_penalty(
                term + 1, strata.effective_sample_size
            )
            workspace.selection.is_forced[candidate_count] = term == 0
            candidate_count += 1
    return candidate_count


@jit_fastmath
def _fit_variances(
    strata: StratifiedProducts,
    response: int,
    candidate_count: int,
    min_variance: float,
    workspace: StrataWorkspace,
) -> None:
    """Estimate the variances given the current coefficients, and fill `workspace.losses[1]`."""
    coefficients = workspace.selection.coefficient
    for stratum in range(len(strata.degrees_of_freedom)):
        workspace.residual_squares[stratum] = strata.products[response, response, stratum]
    for left_term in range(candidate_count):
        if coefficients[left_term] == 0:
            continue
        term_products = strata.products[workspace.term_indices[left_term]]
        for stratum in range(len(strata.degrees_of_freedom)):
            fitted = 0.0
            for right_term in range(candidate_count):
                fitted += (
                    coefficients[right_term]
                    * term_products[workspace.term_indices[right_term], stratum]
                )
            workspace.residual_squares[stratum] += coefficients[left_term] * (
                fitted - 2 * term_products[response, stratum]
            )
    for stratum in range(len(strata.degrees_of_freedom)):
        mean_square = max(
            workspace.residual_squares[stratum] / strata.degrees_of_freedom[stratum], min_variance
        )
        variance = mean_square
        if strata.is_between[stratum]:
            variance = max(variance, 1 / workspace.precisions[0])
        workspace.precisions[stratum] = 1 / variance
        workspace.losses[1, stratum] = (math.log(variance) + mean_square / variance) / 2


@jit_fastmath
def _build_normal_equations(
    strata: StratifiedProducts, response: int, candidate_count: int, workspace: StrataWorkspace
) -> None:
    for left_term in range(candidate_count):
        term_products = strata.products[workspace.term_indices[left_term]]
        for right_term in range(left_term + 2):
            term = workspace.term_indices[right_term] if right_term <= left_term else response
            total = 0.0
            for stratum in range(len(strata.degrees_of_freedom)):
                total += workspace.precisions[stratum] * term_products[term, stratum]
            if right_term <= left_term:
                workspace.selection.gram[left_term, right_term] = total
                workspace.selection.gram[right_term, left_term] = total
            else:
                workspace.selection.target[left_term] = total


@jit_fastmath
def _fit_response(
    strata: StratifiedProducts,
    child: int,
    response_index: int,
    candidate_count: int,
    workspace: StrataWorkspace,
) -> tuple[RegressionScore, float]:
    """Return the fit of one of the child's responses, and its log-likelihood with no parents."""
    response = strata.first_term[child] + response_index
    min_variance = strata.resolution[child, response_index] ** 2
    _fit_variances(strata, response, 0, min_variance, workspace)
    null_log_likelihood = -strata.effective_sample_size * strata.scale_loss[child, response_index]
    for stratum in range(len(strata.degrees_of_freedom)):
        workspace.losses[0, stratum] = workspace.losses[1, stratum]
        null_log_likelihood -= strata.degrees_of_freedom[stratum] * workspace.losses[0, stratum]
    penalty = 0.0
    term_count = 0
    for _ in range(_ITERATION_COUNT):
        _build_normal_equations(strata, response, candidate_count, workspace)
        _, penalty, term_count = select_terms(
            workspace.selection, candidate_count, KNOWN_VARIANCE, strata.effective_sample_size, 0.0
        )
        _fit_variances(strata, response, candidate_count, min_variance, workspace)
    log_likelihood_ratio = 0.0
    for stratum in range(len(strata.degrees_of_freedom)):
        residual_df = max(strata.degrees_of_freedom[stratum] - term_count, 0.0)
        log_likelihood_ratio += residual_df * (
            workspace.losses[0, stratum] - workspace.losses[1, stratum]
        )
    return RegressionScore(log_likelihood_ratio, penalty, term_count), null_log_likelihood


@jit_kernel
def fit_strata(
    strata: StratifiedProducts, families: np.ndarray, workspace: StrataWorkspace, out: FamilyFits
) -> None:
    """Fit each family. Sum over an unordered child's contrasts; otherwise use the best scale."""
    for family_index in range(len(families)):
        child = families[family_index, 0]
        candidate_count = _list_candidate_terms(strata, families[family_index], workspace)
        if candidate_count < 0 or not strata.term_counts[child]:
            continue
        summed_fit = RegressionScore(0.0, 0.0, 0)
        best_fit = RegressionScore(-math.inf, 0.0, 0)
        best_null_log_likelihood = -math.inf
        for response in range(strata.response_counts[child]):
            fit, null_log_likelihood = _fit_response(
                strata, child, response, candidate_count, workspace
            )
            summed_fit = add_scores(summed_fit, fit)
            best_null_log_likelihood = max(best_null_log_likelihood, null_log_likelihood)
            if compute_log_bayes_factor(fit) + null_log_likelihood > compute_log_bayes_factor(
                best_fit
            ):
                best_fit = RegressionScore(
                    fit.log_likelihood_ratio + null_log_likelihood, fit.penalty, fit.term_count
                )
        best_fit = RegressionScore(
            best_fit.log_likelihood_ratio - best_null_log_likelihood,
            best_fit.penalty,
            best_fit.term_count,
        )
        write_fit(
            out,
            family_index,
            summed_fit if strata.response_type[child] == UNORDERED else best_fit,
            strata.effective_sample_size,
        )
