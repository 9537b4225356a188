"""The kernel that computes log-likelihood ratios and penalties from contingency tables.

`dirichlet` describes the statistics.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_inline, jit_kernel
from bnlearn_cli.scores.score import FamilyFits
from bnlearn_cli.scores.tables.counting_kernels import TOO_LARGE, ContingencyTables

PRIOR_COUNT = 7
UNIFORM_PRIOR_COUNT = 4  # These come first.
PSEUDO_COUNT_SCALE = 32  # Pseudo-counts are multiples of its reciprocal, so ln Γ is a table lookup.


class DirichletPriorSet(NamedTuple):
    """The Dirichlet priors for each variable's CPT."""

    # [state, prior], times PSEUDO_COUNT_SCALE; each variable's states are followed by their sum
    pseudo_counts: np.ndarray
    log_gammas: np.ndarray  # [state, prior]: ln Γ of the pseudo-counts
    log_means: np.ndarray  # [state, prior]: ln of the prior mean
    first_state: np.ndarray  # [variable]
    n_log_n: np.ndarray  # [n]
    log_gamma: np.ndarray  # [i]: ln Γ(i / PSEUDO_COUNT_SCALE)


class DirichletWorkspace(NamedTuple):
    """One thread's workspace."""

    marginal_counts: np.ndarray  # [state]: the child's counts, followed by the sample size
    divergence: np.ndarray  # [prior]: sample size × their KL divergence from the prior mean
    log_marginal_likelihood: np.ndarray  # [prior]


class TableScore(NamedTuple):
    """The fit statistics of one contingency table."""

    log_likelihood: float  # maximised
    log_marginal_likelihood: float
    configuration_count: int  # observed parent configurations
    nonzero_cell_count: int


@jit_inline
def _add_count(
    priors: DirichletPriorSet,
    log_marginal_likelihood: np.ndarray,
    state: int,
    count: float,
    sign: float,
) -> float:
    """Add `sign` × ln Γ(n + a) / Γ(a) for n = `count` and each prior's pseudo-count a of `state`.

    Return `sign` × n ln n. Small integer counts use lookup tables. Others use Stirling's series,
    made accurate by the shift Γ(z) = Γ(z + 3) / (z (z + 1) (z + 2)).
    """
    pseudo_counts = priors.pseudo_counts[np.uint64(state)]
    log_gammas = priors.log_gammas[np.uint64(state)]
    integer_count = np.int64(count)
    if integer_count == count and integer_count < len(priors.n_log_n):
        for prior in range(PRIOR_COUNT):
            log_rising_factorial = (
                priors.log_gamma[
                    np.uint64(integer_count * PSEUDO_COUNT_SCALE + pseudo_counts[prior])
                ]
                - log_gammas[prior]
            )
            log_marginal_likelihood[prior] += sign * log_rising_factorial
        return sign * priors.n_log_n[np.uint64(integer_count)]
    for prior in range(PRIOR_COUNT):
        z = count + pseudo_counts[prior] / PSEUDO_COUNT_SCALE
        log_rising_factorial = 0.5 * math.log(2 * math.pi) - log_gammas[prior]
        if z < 4:
            log_rising_factorial -= math.log(z * (z + 1) * (z + 2))
            z += 3
        log_rising_factorial += (z - 0.5) * math.log(z) - z + (1 - 1 / (30 * z * z)) / (12 * z)
        log_marginal_likelihood[prior] += sign * log_rising_factorial
    return sign * count * math.log(count)


@jit_inline
def _compute_log_mean_exp(log_values: np.ndarray, count: int) -> float:
    maximum = -math.inf
    total = 0.0
    for index in range(count):
        maximum = max(maximum, log_values[index])
    for index in range(count):
        total += math.exp(log_values[index] - maximum) if log_values[index] > maximum - 40 else 0.0
    return maximum + math.log(total / count)


@jit_inline
def _fit_marginal(
    priors: DirichletPriorSet, tables: ContingencyTables, table: int, workspace: DirichletWorkspace
) -> TableScore:
    """Fit the child with no parents, and fill `marginal_counts` and `divergence` of `workspace`."""
    first_state = priors.first_state[tables.child[table]]
    state_count = priors.first_state[tables.child[table] + 1] - first_state - 1
    for state in range(state_count + 1):
        workspace.marginal_counts[state] = 0.0
    for cell in range(tables.start[table], tables.start[table + 1]):
        workspace.marginal_counts[tables.state[cell]] += tables.counts[cell]
    log_likelihood = 0.0
    nonzero_cell_count = 0
    for prior in range(PRIOR_COUNT):
        workspace.log_marginal_likelihood[prior] = workspace.divergence[prior] = 0.0
    for state in range(state_count + 1):
        count = workspace.marginal_counts[state]
        if count:
            sign = -1.0 if state == state_count else 1.0
            log_likelihood += _add_count(
                priors, workspace.log_marginal_likelihood, first_state + state, count, sign
            )
            nonzero_cell_count += state < state_count
            for prior in range(PRIOR_COUNT):
                workspace.divergence[prior] -= count * priors.log_means[first_state + state, prior]
    for prior in range(PRIOR_COUNT):
        workspace.divergence[prior] += log_likelihood
    log_marginal_likelihood = _compute_log_mean_exp(
        workspace.log_marginal_likelihood, UNIFORM_PRIOR_COUNT
    )
    return TableScore(log_likelihood, log_marginal_likelihood, 1, nonzero_cell_count)


@jit_inline
def _fit_table(
    priors: DirichletPriorSet,
    tables: ContingencyTables,
    table: int,
    workspace: DirichletWorkspace,
    marginal_score: TableScore,
) -> TableScore:
    """Fit one table. Both log-likelihoods are a sum over cells minus the same sum over totals."""
    first_state = priors.first_state[tables.child[table]]
    state_count = priors.first_state[tables.child[table] + 1] - first_state - 1
    for prior in range(PRIOR_COUNT):
        workspace.log_marginal_likelihood[prior] = 0.0
    log_likelihood = 0.0
    squared_totals = 0.0
    configuration_count = 0
    for cell in range(np.uint64(tables.start[table]), np.uint64(tables.start[table + 1])):
        state = tables.state[cell]
        count = tables.counts[cell]
        is_total = state == state_count
        log_likelihood += _add_count(
            priors,
            workspace.log_marginal_likelihood,
            first_state + state,
            count,
            1.0 - 2 * is_total,
        )
        squared_totals += float(count) * count * is_total
        configuration_count += is_total
    if configuration_count <= 1:
        return marginal_score
    # Size-weighted: the mean, over rows, of the size of the row's parent configuration.
    mean_configuration_size = max(squared_totals / workspace.marginal_counts[state_count], 1.0)
    for prior in range(PRIOR_COUNT):
        concentration = priors.pseudo_counts[first_state + state_count, prior] / PSEUDO_COUNT_SCALE
        overdispersion = (mean_configuration_size + concentration) / (1 + concentration)
        marginal_excess = (
            marginal_score.log_likelihood
            - marginal_score.log_marginal_likelihood
            - workspace.divergence[prior] / overdispersion
        )
        if marginal_excess > 0:
            workspace.log_marginal_likelihood[prior] -= max(
                marginal_excess
                - (marginal_score.nonzero_cell_count - 1) / 2 * math.log(overdispersion),
                0.0,
            )
    nonzero_cell_count = tables.start[table + 1] - tables.start[table] - configuration_count
    return TableScore(
        log_likelihood,
        _compute_log_mean_exp(workspace.log_marginal_likelihood, PRIOR_COUNT),
        configuration_count,
        nonzero_cell_count,
    )


@jit_kernel
def fit_tables(
    priors: DirichletPriorSet,
    tables: ContingencyTables,
    workspace: DirichletWorkspace,
    out: FamilyFits,
    first_family: int,
    family_count: int,
) -> None:
    """Write the fits of `family_count` families to `out`, starting at index `first_family`."""
    marginal_score = TableScore(0.0, 0.0, 0, 0)
    marginal_table = -1
    for family in range(family_count):
        table = tables.with_x[family]
        if table == TOO_LARGE:
            continue
        if tables.without_x[family] != marginal_table:
            marginal_table = tables.without_x[family]
            marginal_score = _fit_marginal(priors, tables, marginal_table, workspace)
        fit = _fit_table(priors, tables, table, workspace, marginal_score)
        child = tables.child[table]
        state_count = priors.first_state[child + 1] - priors.first_state[child] - 1
        out.log_likelihood_ratio[first_family + family] = (
            fit.log_likelihood - marginal_score.log_likelihood
        )
        out.log_bayes_factor[first_family + family] = (
            fit.log_marginal_likelihood - marginal_score.log_marginal_likelihood
        )
        out.parameter_count[first_family + family] = fit.configuration_count * (state_count - 1)
        out.free_parameter_count[first_family + family] = (
            fit.nonzero_cell_count - fit.configuration_count
        )
        out.sample_size[first_family + family] = workspace.marginal_counts[state_count]
