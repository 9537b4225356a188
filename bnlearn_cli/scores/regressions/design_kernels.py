"""The design matrix of one family, for the regressions that iterate over its rows.

It holds the terms that least squares selected, and the pairwise interactions that pass a score
test. A model without interactions would compensate for them with false edges.
"""

from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline_ir
from bnlearn_cli.scores.regressions.rows_kernels import (
    FamilyRows,
    StackedTerms,
    add_multiple,
    compute_dot,
    count_levels,
    multiply_arrays,
    sum_values,
)
from bnlearn_cli.scores.regressions.selection_kernels import ForwardSelection, compute_term_penalty

BLOCK_SIZE = 256  # rows per block, so that their terms stay in the L1 cache
MAX_DESIGN_TERMS = 64  # terms in one design matrix
LINEAR_FACTOR, SATURATING_FACTOR = range(2)  # the two kinds of `StackedTerms.factors`


class DesignWorkspace(NamedTuple):
    """One thread's workspace for a design matrix."""

    values: np.ndarray  # [term, row], with an extra slot for the response after the terms
    factors: np.ndarray  # [kind, member, row]
    response: np.ndarray  # [row]
    residuals: np.ndarray  # [row]
    weighted_values: np.ndarray  # [row]
    level_values: np.ndarray  # [level]
    selection: ForwardSelection  # holds each term's penalty, and whether it is forced


@jit_fastmath
def gather_level_values(
    out: np.ndarray, level_values: np.ndarray, levels: np.ndarray, row_count: int
) -> None:
    for row in range(row_count):
        out[row] = level_values[levels[row]]


@jit_fastmath
def center_values(values: np.ndarray, weights: np.ndarray, sample_size: float) -> None:
    mean = compute_dot(values, weights, len(weights)) / sample_size
    for row in range(len(weights)):
        values[row] -= mean


@jit_fastmath
def add_to_gram(
    values: np.ndarray,
    term_count: int,
    block: range,
    weights: np.ndarray,
    weighted_values: np.ndarray,
    out: np.ndarray,
    offset: int,
) -> None:
    """Add the terms' weighted cross-products over the rows in `block` to the lower triangle of
    `out`.

    Each pass is memory-bound, so it computes four sums. Those above the diagonal are discarded.
    """
    row_count = len(block)
    for term in range(term_count):
        multiply_arrays(weighted_values, weights, values[term, block.start :], row_count)
        for other_term in range(0, term + 1, 4):
            first = values[other_term, block.start :]
            second = values[min(other_term + 1, term), block.start :]
            third = values[min(other_term + 2, term), block.start :]
            fourth = values[min(other_term + 3, term), block.start :]
            sums = 0.0, 0.0, 0.0, 0.0
            for row in range(row_count):
                sums = (
                    sums[0] + weighted_values[row] * first[row],
                    sums[1] + weighted_values[row] * second[row],
                    sums[2] + weighted_values[row] * third[row],
                    sums[3] + weighted_values[row] * fourth[row],
                )
            for sum_index in range(min(4, term + 1 - other_term)):
                out[offset + term, offset + other_term + sum_index] += sums[sum_index]


@jit_fastmath
def _write_term(
    terms: StackedTerms,
    family_rows: FamilyRows,
    member: int,
    term: int,
    level_values: np.ndarray,
    out: np.ndarray,
) -> None:
    column = family_rows.members[member]
    for level in range(count_levels(terms, column)):
        level_values[level] = terms.basis[terms.first_level[column] + level, 1 + term]
    gather_level_values(
        out,
        level_values,
        family_rows.levels[family_rows.level_index[member]],
        len(family_rows.weights),
    )


@jit_fastmath
def write_factors(terms: StackedTerms, family_rows: FamilyRows, design: DesignWorkspace) -> None:
    for kind in (LINEAR_FACTOR, SATURATING_FACTOR):
        for member in range(1, len(family_rows.members)):
            level_values = terms.factors[kind, terms.first_level[family_rows.members[member]] :]
            levels = family_rows.levels[family_rows.level_index[member]]
            gather_level_values(
                design.factors[kind, member], level_values, levels, len(family_rows.weights)
            )


@jit_fastmath
def write_design(
    terms: StackedTerms,
    family_rows: FamilyRows,
    response: int,
    selection: ForwardSelection,
    design: DesignWorkspace,
) -> int:
    """Write the response, the selected terms and the residuals. Return the term count."""
    row_count = len(family_rows.weights)
    _write_term(terms, family_rows, 0, response, design.level_values, design.response)
    for row in range(row_count):
        design.residuals[row] = design.response[row]
    term_count = 0
    candidate = 0
    for member in range(1, len(family_rows.members)):
        for term in range(terms.term_counts[family_rows.members[member]]):
            if selection.is_selected[candidate] and term_count < MAX_DESIGN_TERMS:
                _write_term(
                    terms, family_rows, member, term, design.level_values, design.values[term_count]
                )
                add_multiple(
                    design.residuals,
                    design.values[term_count],
                    -selection.coefficient[candidate],
                    row_count,
                )
                design.selection.penalty[term_count] = selection.penalty[candidate]
                design.selection.is_forced[term_count] = selection.is_forced[candidate]
                design.selection.coefficient[term_count] = selection.coefficient[candidate]
                term_count += 1
            candidate += 1
    center_values(design.residuals, family_rows.weights, sum_values(family_rows.weights, row_count))
    return term_count


@jit_fastmath
def compute_score_statistic(
    weights: np.ndarray, residuals: np.ndarray, left_factor: np.ndarray, right_factor: np.ndarray
) -> float:
    """Return the score χ² for adding the product of two factors. The sandwich variance makes it
    robust to a few outliers."""
    score = 0.0
    variance = 1e-300
    for row in range(len(weights)):
        contribution = residuals[row] * left_factor[row] * right_factor[row]
        score += weights[row] * contribution
        variance += weights[row] * contribution * contribution
    return score * score / variance


@jit_inline_ir
def _try_interaction(
    family_rows: FamilyRows,
    left_factor: np.ndarray,
    right_factor: np.ndarray,
    penalty: float,
    term_count: int,
    design: DesignWorkspace,
) -> bool:
    """Add the interaction if its estimated gain exceeds half its `penalty`. Selected terms that
    correlate with it may mask the rest."""
    if (
        compute_score_statistic(family_rows.weights, design.residuals, left_factor, right_factor)
        <= penalty
    ):
        return False
    multiply_arrays(design.values[term_count], left_factor, right_factor, len(family_rows.weights))
    design.selection.penalty[term_count] = penalty
    design.selection.is_forced[term_count] = False
    design.selection.coefficient[term_count] = 0.0
    return True


@jit_fastmath
def add_interactions(
    terms: StackedTerms,
    family_rows: FamilyRows,
    term_count: int,
    sample_size: float,
    design: DesignWorkspace,
) -> int:
    """Append the parents' pairwise interactions that pass the score test. Return the term count."""
    penalty = compute_term_penalty(4, sample_size)
    for member in range(2, len(family_rows.members)):
        for other_member in range(1, member):
            member_term_counts = (
                terms.term_counts[family_rows.members[member]],
                terms.term_counts[family_rows.members[other_member]],
            )
            if min(member_term_counts) == 0:
                continue
            # Binary variables do not saturate.
            kind_count = 1 if max(member_term_counts) == 1 else 2
            for kind in range(kind_count):
                if term_count < MAX_DESIGN_TERMS:
                    factors = design.factors[kind]
                    term_count += _try_interaction(
                        family_rows,
                        factors[member],
                        factors[other_member],
                        penalty,
                        term_count,
                        design,
                    )
    return term_count
