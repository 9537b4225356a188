"""Least-squares forward selection of terms. It needs only their Gram matrix, not the rows."""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_inline_ir
from bnlearn_cli.scores.regressions.rows_kernels import add_multiple

KNOWN_VARIANCE = 0.0  # sentinel for a total sum of squares
_COLLINEARITY_TOLERANCE = 1e-7  # minimum proportion of a term's variance left unexplained


class ForwardSelection(NamedTuple):
    """A least-squares problem, and the workspace for selecting its terms."""

    gram: np.ndarray  # [term, term]: centred sums of products
    target: np.ndarray  # [term]: its cross-product with the response
    penalty: np.ndarray  # [term], in nats
    is_forced: np.ndarray  # [term]
    is_selected: np.ndarray  # out [term]
    coefficient: np.ndarray  # out [term]
    order: np.ndarray  # [step]: the term selected
    residual_squares: np.ndarray  # [term]: its sum of squares, given the selected terms
    cholesky_factor: np.ndarray  # [step, term]: the rows of a Cholesky factor


class SelectionResult(NamedTuple):
    explained_squares: float
    penalty: float
    term_count: int


class RegressionScore(NamedTuple):
    log_likelihood_ratio: float
    penalty: float
    term_count: int


@jit_inline
def compute_log_bayes_factor(fit: RegressionScore) -> float:
    return fit.log_likelihood_ratio - fit.penalty


@jit_inline
def add_scores(left: RegressionScore, right: RegressionScore) -> RegressionScore:
    log_likelihood_ratio = left.log_likelihood_ratio + right.log_likelihood_ratio
    return RegressionScore(
        log_likelihood_ratio, left.penalty + right.penalty, left.term_count + right.term_count
    )


@jit_inline
def compute_term_penalty(rank: int, sample_size: float) -> float:
    """Return the BIC penalty, plus ln `rank` as a multiplicity correction for a parent's later
    terms."""
    return 0.5 * math.log(1 + sample_size / 2) + math.log(rank)


@jit_fastmath
def symmetrize_gram(gram: np.ndarray, term_count: int) -> None:
    """Copy the lower triangle of `gram` to the upper."""
    for term in range(term_count):
        for other_term in range(term):
            gram[other_term, term] = gram[term, other_term]


@jit_inline
def _is_collinear(selection: ForwardSelection, term: int) -> bool:
    return (
        selection.residual_squares[term]
        <= _COLLINEARITY_TOLERANCE * selection.gram[term, term] + 1e-9
    )


@jit_inline_ir
def _select_next_term(
    selection: ForwardSelection, candidate_count: int, nats_per_square: float
) -> int:
    """Return a forced term, else the term with the highest positive penalized gain, else -1."""
    best_term = -1
    best_gain = 0.0
    for term in range(candidate_count):
        if selection.is_selected[term]:
            continue
        if selection.is_forced[term]:
            return term
        if not _is_collinear(selection, term):
            explained_squares = selection.target[term] ** 2 / selection.residual_squares[term]
            gain = nats_per_square * explained_squares - selection.penalty[term]
            if gain > best_gain:
                best_term = term
                best_gain = gain
    return best_term


@jit_inline_ir
def _sweep_term(selection: ForwardSelection, candidate_count: int, step: int, pivot: int) -> float:
    """Orthogonalize all terms and the response against `pivot`. Return the response's
    projection."""
    row = selection.cholesky_factor[step]
    for term in range(candidate_count):
        row[term] = selection.gram[pivot, term]
    for earlier_step in range(step):
        add_multiple(
            row,
            selection.cholesky_factor[earlier_step],
            -selection.cholesky_factor[earlier_step, pivot],
            candidate_count,
        )
    inverse_norm = 1 / math.sqrt(selection.residual_squares[pivot])
    projection = selection.target[pivot] * inverse_norm
    for term in range(candidate_count):
        row[term] *= inverse_norm
        selection.residual_squares[term] -= row[term] ** 2
        selection.target[term] -= row[term] * projection
    selection.order[step] = pivot
    selection.coefficient[pivot] = projection
    return projection


@jit_fastmath
def select_terms(
    selection: ForwardSelection,
    candidate_count: int,
    total_squares: float,
    sample_size: float,
    min_squares: float,
) -> SelectionResult:
    """Select the forced terms, then add others greedily while the penalized gain is positive.

    `total_squares` is the response's sum of squares, of which at least `min_squares` stays
    unexplained. If it is KNOWN_VARIANCE, the noise has variance 1.
    """
    for term in range(candidate_count):
        selection.residual_squares[term] = selection.gram[term, term]
        selection.is_selected[term] = False
        selection.coefficient[term] = 0.0
    explained_squares = 0.0
    penalty = 0.0
    term_count = 0
    step_count = 0
    while True:
        if total_squares == KNOWN_VARIANCE:
            nats_per_square = 0.5
        elif total_squares - explained_squares > min_squares and 3 * term_count < sample_size:
            nats_per_square = sample_size / 2 / (total_squares - explained_squares)
        else:
            nats_per_square = 0.0
        term = _select_next_term(selection, candidate_count, nats_per_square)
        if term < 0:
            break
        selection.is_selected[term] = True
        penalty += selection.penalty[term]
        term_count += 1
        if not _is_collinear(selection, term):
            explained_squares += _sweep_term(selection, candidate_count, step_count, term) ** 2
            step_count += 1
    for step in range(step_count - 1, -1, -1):
        term = selection.order[step]
        for later_term in selection.order[step + 1 : step_count]:
            selection.coefficient[term] -= (
                selection.cholesky_factor[step, later_term] * selection.coefficient[later_term]
            )
        selection.coefficient[term] /= selection.cholesky_factor[step, term]
    return SelectionResult(explained_squares, penalty, term_count)


@jit_fastmath
def fit_response(
    selection: ForwardSelection, candidate_count: int, sample_size: float, resolution: float
) -> RegressionScore:
    """Regress the response in row `candidate_count` of the Gram matrix, with Gaussian noise.

    The noise has a standard deviation of at least `resolution`.
    """
    total_squares = selection.gram[candidate_count, candidate_count]
    for term in range(candidate_count):
        selection.target[term] = selection.gram[candidate_count, term]
    min_squares = sample_size * resolution**2
    selected = select_terms(
        selection, candidate_count, max(total_squares, min_squares), sample_size, min_squares
    )
    unexplained_proportion = max(total_squares - selected.explained_squares, min_squares) / max(
        total_squares, min_squares
    )
    log_likelihood_ratio = (
        -max(sample_size - selected.term_count - 1, 0) / 2 * math.log(unexplained_proportion)
    )
    return RegressionScore(log_likelihood_ratio, selected.penalty, selected.term_count)
