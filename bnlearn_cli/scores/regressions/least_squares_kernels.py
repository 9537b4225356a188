"""Least squares on cached cross-products of the terms of column pairs."""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_inline_ir, jit_kernel
from bnlearn_cli.scores.regressions.rows_kernels import (
    UNORDERED,
    FamilyRows,
    RowWorkspace,
    StackedTerms,
    add_multiple,
    count_levels,
    fill_array,
    list_members,
    select_complete_rows,
)
from bnlearn_cli.scores.regressions.selection_kernels import (
    ForwardSelection,
    RegressionScore,
    add_scores,
    compute_log_bayes_factor,
    compute_term_penalty,
    fit_response,
    symmetrize_gram,
)
from bnlearn_cli.scores.score import FamilyFits


class CrossProductCache(NamedTuple):
    """One thread's cache. A *block* holds the cross-products of two columns' terms.

    Only sums over the full data set are cached, each in the slot of its column pair. When `sums` is
    full, the cache is cleared.
    """

    keys: np.ndarray  # [slot]
    starts: np.ndarray  # [slot]: the offset of its block in `sums`
    sums: np.ndarray
    end: np.ndarray  # [1]: of the part of `sums` that is in use
    level_sums: np.ndarray  # [level, term]: a temporary buffer


class AdditiveWorkspace(NamedTuple):
    """One thread's workspace for the additive part of any regression."""

    row_workspace: RowWorkspace
    products: CrossProductCache
    selection: ForwardSelection
    cross_products: np.ndarray  # [response, term]: the child's products with its parents' terms
    sums_of_squares: np.ndarray  # [response]


@jit_inline_ir
def _sum_block(
    terms: StackedTerms,
    family_rows: FamilyRows,
    left_member: int,
    right_member: int,
    level_sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the block of two members to `out`, first summing right terms by left level."""
    left_column = family_rows.members[left_member]
    width = terms.term_counts[family_rows.members[right_member]] + 1
    left_levels = family_rows.levels[family_rows.level_index[left_member]]
    right_levels = family_rows.levels[family_rows.level_index[right_member]]
    right_basis = terms.basis[terms.first_level[family_rows.members[right_member]] :]
    for level in range(count_levels(terms, left_column)):
        fill_array(level_sums[level], 0.0, width)
    for row in range(len(family_rows.weights)):
        weight = family_rows.weights[row]
        level = left_levels[row]
        right_level = right_levels[row]
        for pair in range(np.uint64((width + 1) // 2)):  # The basis is padded by one term for this.
            term = np.uint64(2) * pair
            next_term = term + np.uint64(1)
            level_sums[level, term] += weight * right_basis[right_level, term]
            level_sums[level, next_term] += weight * right_basis[right_level, next_term]
    fill_array(out, 0.0, (terms.term_counts[left_column] + 1) * width)
    left_basis = terms.basis[terms.first_level[left_column] :]
    for level in range(count_levels(terms, left_column)):
        for term in range(terms.term_counts[left_column] + 1):
            add_multiple(out[term * width :], level_sums[level], left_basis[level, term], width)


@jit_fastmath
def _find_block(
    terms: StackedTerms,
    family_rows: FamilyRows,
    left_member: int,
    right_member: int,
    cache: CrossProductCache,
) -> int:
    """Return the offset of two members' block, of shape [left term, right term], computing it on a
    cache miss."""
    key = (
        family_rows.members[left_member] * len(terms.term_counts)
        + family_rows.members[right_member]
        + 1
    )
    slot = key % len(cache.keys)
    if family_rows.is_full_dataset and cache.keys[slot] == key:
        return cache.starts[slot]
    block_size = (terms.term_counts[family_rows.members[left_member]] + 1) * (
        terms.term_counts[family_rows.members[right_member]] + 1
    )
    if cache.end[0] + block_size > len(cache.sums):
        for stale_slot in range(len(cache.keys)):
            cache.keys[stale_slot] = 0
        cache.end[0] = 0
    start = cache.end[0]
    _sum_block(terms, family_rows, left_member, right_member, cache.level_sums, cache.sums[start:])
    if family_rows.is_full_dataset:
        cache.keys[slot] = key
        cache.starts[slot] = start
        cache.end[0] += block_size
    return start


@jit_inline
def _write_centered_products(
    block: np.ndarray,
    left_count: int,
    right_count: int,
    out: np.ndarray,
    row_offset: int,
    column_offset: int,
) -> None:
    """Write the centred products to `out` at the given offsets. A block's term 0 is the
    constant."""
    for left_term in range(left_count):
        row = block[(left_term + 1) * (right_count + 1) :]
        mean = row[0] / block[0]
        out_row = out[row_offset + left_term, column_offset:]
        for right_term in range(right_count):
            out_row[right_term] = row[right_term + 1] - mean * block[right_term + 1]


@jit_fastmath
def build_normal_equations(
    terms: StackedTerms, family_rows: FamilyRows, workspace: AdditiveWorkspace
) -> tuple[int, float]:
    """Set up the regression on the parents' terms. Return their count and the sample size."""
    members = family_rows.members
    selection = workspace.selection

    response_count = terms.response_counts[members[0]]
    sums = workspace.products.sums
    child = np.int64(0)  # A literal 0 would make numba compile each callee twice.
    child_block = sums[_find_block(terms, family_rows, child, child, workspace.products) :]
    sample_size = child_block[0]
    width = terms.term_counts[members[0]] + 1
    for term in range(1, response_count + 1):
        workspace.sums_of_squares[term - 1] = (
            child_block[term * width + term] - child_block[term] ** 2 / sample_size
        )
    first_term_penalty = compute_term_penalty(1, sample_size)
    candidate_count = np.int64(0)
    for member in range(1, len(members)):
        term_count = terms.term_counts[members[member]]
        block = sums[_find_block(terms, family_rows, child, member, workspace.products) :]
        _write_centered_products(
            block, response_count, term_count, workspace.cross_products, child, candidate_count
        )
        column_offset = np.int64(0)
        for other_member in range(1, member + 1):
            other_term_count = terms.term_counts[members[other_member]]
            block = sums[
                _find_block(terms, family_rows, member, other_member, workspace.products) :
            ]
            _write_centered_products(
                block, term_count, other_term_count, selection.gram, candidate_count, column_offset
            )
            column_offset += other_term_count
        for term in range(term_count):
            selection.penalty[candidate_count + term] = (
                compute_term_penalty(term + 1, sample_size) if term else first_term_penalty
            )
            selection.is_forced[candidate_count + term] = term == 0
        candidate_count += term_count
    symmetrize_gram(selection.gram, candidate_count)
    return candidate_count, sample_size


@jit_fastmath
def fit_additive(
    terms: StackedTerms,
    child: int,
    response: int,
    candidate_count: int,
    sample_size: float,
    workspace: AdditiveWorkspace,
) -> RegressionScore:
    """Fit one response by least squares, leaving the selected terms in `workspace.selection`."""
    gram = workspace.selection.gram
    for term in range(candidate_count):
        gram[candidate_count, term] = workspace.cross_products[response, term]
    gram[candidate_count, candidate_count] = workspace.sums_of_squares[response]
    fit = fit_response(
        workspace.selection, candidate_count, sample_size, terms.resolution[child, response]
    )
    log_likelihood_ratio = (
        fit.log_likelihood_ratio - sample_size * terms.scale_loss[child, response]
    )
    return RegressionScore(log_likelihood_ratio, fit.penalty, fit.term_count)


@jit_inline
def select_response_scale(
    terms: StackedTerms,
    child: int,
    candidate_count: int,
    sample_size: float,
    workspace: AdditiveWorkspace,
) -> tuple[int, RegressionScore]:
    """Return the child's scale with the highest least-squares log Bayes factor, and its fit."""
    best_scale = 0
    best_fit = RegressionScore(-math.inf, 0.0, 0)
    for response in range(terms.response_counts[child]):
        fit = fit_additive(terms, child, response, candidate_count, sample_size, workspace)
        if compute_log_bayes_factor(fit) > compute_log_bayes_factor(best_fit):
            best_scale = response
            best_fit = fit
    return best_scale, best_fit


@jit_inline
def write_fit(out: FamilyFits, index: int, fit: RegressionScore, sample_size: float) -> None:
    out.log_likelihood_ratio[index] = fit.log_likelihood_ratio
    out.log_bayes_factor[index] = compute_log_bayes_factor(fit)
    out.parameter_count[index] = fit.term_count
    out.free_parameter_count[index] = fit.term_count
    out.sample_size[index] = sample_size


@jit_kernel
def fit_least_squares(
    terms: StackedTerms, families: np.ndarray, workspace: AdditiveWorkspace, out: FamilyFits
) -> None:
    """Fit each family. Sum over an unordered child's contrasts; otherwise use the best scale."""
    for family_index in range(len(families)):
        members = workspace.row_workspace.members[
            : list_members(terms, families[family_index], workspace.row_workspace.members)
        ]
        if not len(members):
            continue
        family_rows = select_complete_rows(terms, members, workspace.row_workspace)
        if not len(family_rows.weights):
            continue
        child = members[0]
        candidate_count, sample_size = build_normal_equations(terms, family_rows, workspace)
        if terms.response_type[child] == UNORDERED:
            fit = RegressionScore(0.0, 0.0, 0)
            for response in range(terms.response_counts[child]):
                fit = add_scores(
                    fit,
                    fit_additive(terms, child, response, candidate_count, sample_size, workspace),
                )
        else:
            fit = select_response_scale(terms, child, candidate_count, sample_size, workspace)[1]
        write_fit(out, family_index, fit, sample_size)
