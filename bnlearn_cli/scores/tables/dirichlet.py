"""The full CPT as a local model, and its complexity penalty.

The penalty is the maximised log-likelihood minus the log marginal likelihood. No single Dirichlet
prior suits both near-deterministic CPTs and weak effects, so the marginal likelihood is averaged
over several.

The Bayes factor of an edge must measure only the dependence. But a prior over many parent
configurations also predicts the child's marginal counts, with low variance, since the
configurations average out. If the prior mean is near the child's proportions, by chance or by
construction, the larger CPT wins on the marginal counts without any dependence. So no prior may
give the marginal counts more probability than the parentless CPT does: any excess is subtracted.
Each CPT's marginal likelihood is then at most P(marginal counts), the same for all, times a
distribution of the data given those counts. Under independence the Bayes factor thus has a mean of
at most 1, and exceeds k with probability at most 1/k.

A prior's probability of the marginal counts uses their normal approximation. With concentration s,
and a size-weighted mean of n rows per configuration, their variance is (n + s) / (1 + s) times the
multinomial variance.
"""

from functools import lru_cache
from math import lgamma

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.scores.score import FamilyFits
from bnlearn_cli.scores.tables.counter import ContingencyCounter
from bnlearn_cli.scores.tables.counting_kernels import ContingencyTables
from bnlearn_cli.scores.tables.dirichlet_kernels import (
    PRIOR_COUNT,
    PSEUDO_COUNT_SCALE,
    DirichletPriorSet,
    DirichletWorkspace,
    fit_tables,
)

# Pseudo-counts per cell of the symmetric priors.
UNIFORM_PSEUDO_COUNTS = (1 / 32, 1 / 8, 1 / 2, 2)
# Mean pseudo-counts per cell of the priors centred on the variable's marginal distribution.
CENTERED_PSEUDO_COUNTS = (1 / 2, 2, 8)


_MAX_TABULATED_COUNT = 1 << 14  # larger counts use Stirling's series


class TableModel:
    """A distribution of the child for each parent configuration."""

    model_family = "table"

    def __init__(self, counter: ContingencyCounter, sample_size: int) -> None:
        self.counter = counter
        self._priors = make_priors(counter.marginal_counts, sample_size)

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        fits = FamilyFits.create_unfitted(len(families))

        def fit_batch(tables: ContingencyTables, first_family: int, family_count: int) -> None:
            workspace = DirichletWorkspace(
                np.empty(limits.MAX_STATES + 1), np.empty(PRIOR_COUNT), np.empty(PRIOR_COUNT)
            )
            fit_tables(self._priors, tables, workspace, fits, first_family, family_count)

        self.counter.count_families(families, fit_batch)
        return fits

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        """Estimate the cost: a bitset pass per cell, capped at one histogram, and then a lookup."""
        cell_counts = 1.5 * fits.parameter_count
        counting_cost = np.minimum(cell_counts, 600) * fits.sample_size / 1500
        return float((counting_cost + 6 * cell_counts + 500).sum())


def make_priors(marginal_counts: list[np.ndarray], sample_size: int) -> DirichletPriorSet:
    """Build the priors from each variable's `marginal_counts`, which have shape [state]."""
    state_counts = np.array([len(state_frequencies) for state_frequencies in marginal_counts])
    starts = np.cumsum(state_counts) - state_counts
    smoothed_counts = np.concatenate(marginal_counts) + 0.5
    # A nearly constant variable needs more rows to show its rare states, so its prior is stronger.
    proportions = smoothed_counts / np.repeat(
        np.add.reduceat(smoothed_counts, starts), state_counts
    )
    gini_impurity = (1 - np.add.reduceat(proportions**2, starts)) / (1 - 1 / state_counts.clip(2))
    relative_counts = proportions * np.repeat(state_counts / gini_impurity.clip(1e-3), state_counts)

    cell_pseudo_counts = np.hstack(
        [
            np.outer(np.ones_like(smoothed_counts), UNIFORM_PSEUDO_COUNTS),
            np.outer(relative_counts, CENTERED_PSEUDO_COUNTS),
        ]
    )
    pseudo_counts = np.maximum(np.rint(cell_pseudo_counts * PSEUDO_COUNT_SCALE), 1).astype(np.int64)
    pseudo_counts = np.insert(
        pseudo_counts, starts + state_counts, np.add.reduceat(pseudo_counts, starts), axis=0
    )
    concentrations = np.repeat(
        pseudo_counts[np.cumsum(state_counts + 1) - 1], state_counts + 1, axis=0
    )
    tabulated_counts = np.arange(min(sample_size + 1, _MAX_TABULATED_COUNT))
    log_gamma = _build_log_gamma_table(
        len(tabulated_counts) + int(pseudo_counts.max()) // PSEUDO_COUNT_SCALE + 1
    )
    return DirichletPriorSet(
        pseudo_counts=pseudo_counts,
        log_gammas=log_gamma[pseudo_counts],
        first_state=np.append(0, np.cumsum(state_counts + 1)),
        log_means=np.log(pseudo_counts / concentrations),
        n_log_n=tabulated_counts * np.log(np.maximum(tabulated_counts, 1)),
        log_gamma=log_gamma,
    )


@lru_cache(maxsize=2)
def _build_log_gamma_table(max_argument: int) -> np.ndarray:
    """Tabulate ln Γ(i / PSEUDO_COUNT_SCALE) up to ln Γ(`max_argument`), by Γ(z + 1) = z Γ(z)."""
    table = (
        np.arange(-PSEUDO_COUNT_SCALE, (max_argument - 1) * PSEUDO_COUNT_SCALE + 1)
        / PSEUDO_COUNT_SCALE
    )
    increments = table[1 + PSEUDO_COUNT_SCALE :]
    np.log(increments, out=increments)
    table[: 1 + PSEUDO_COUNT_SCALE] = (
        np.inf,
        *(lgamma(index / PSEUDO_COUNT_SCALE) for index in range(1, PSEUDO_COUNT_SCALE + 1)),
    )
    by_integer_part = table[1:].reshape(-1, PSEUDO_COUNT_SCALE)
    np.cumsum(by_integer_part, axis=0, out=by_integer_part)
    return table
