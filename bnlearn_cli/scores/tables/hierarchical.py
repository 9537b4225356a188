"""A hierarchical prior for the CPT of a high-cardinality unordered variable.

Under the default priors each CPT row is estimated independently, so a parent that shifts a
many-state distribution slightly never overcomes its penalty. Here one parent *refines* the CPT of
the others: each new row has a Dirichlet prior centred on the row that it splits. The Bayes factor
is conditional on the coarser table, whose probability is approximated by the Dirichlet-multinomial
with the same variance. A family's log Bayes factor is the maximum over the choice of refining
parent.
"""

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.scores.columns import ScoreColumns
from bnlearn_cli.scores.score import FamilyFits
from bnlearn_cli.scores.tables.counting_kernels import ContingencyTables
from bnlearn_cli.scores.tables.dirichlet import TableModel
from bnlearn_cli.scores.tables.hierarchical_kernels import score_refinements

_CONCENTRATIONS = np.array([2.0, 10.0, 50.0])  # total pseudo-count per CPT row


class HierarchicalModel:
    model_family = "table"

    def __init__(
        self, table_model: TableModel, columns: ScoreColumns, is_high_cardinality: np.ndarray
    ) -> None:
        """Restrict the model to families with a member that `is_high_cardinality`, by [column]."""
        self._table_model = table_model
        self._columns = columns
        self._is_high_cardinality = is_high_cardinality

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        fits = FamilyFits.create_unfitted(len(families))
        applicable = np.flatnonzero(self._is_high_cardinality[families].any(axis=1))
        for statistic, table_statistic in zip(
            fits, self._table_model.fit_families(families[applicable]), strict=True
        ):
            statistic[applicable] = table_statistic
        is_parent = self._columns.data.state_counts[families[:, 1:]] > 1
        family_indices, parent_indices = np.nonzero(
            is_parent & np.isfinite(fits.log_bayes_factor)[:, None]
        )
        # Swap each parent in turn with the first.
        refined = families[family_indices]
        refined[np.arange(len(family_indices)), 1 + parent_indices] = families[family_indices, 1]
        refined[:, 1] = families[family_indices, 1 + parent_indices]
        refined[:, 2:] = -np.sort(-refined[:, 2:], axis=1)
        coarse = refined.copy()
        coarse[:, 1] = self._columns.filter_columns[refined[:, 1]]
        choice_counts = len(_CONCENTRATIONS) * is_parent.sum(axis=1)[family_indices]
        log_bayes_factors = (
            self._table_model.fit_families(coarse).log_bayes_factor
            + self._score_refinement(refined)
            - np.log(choice_counts)
        )
        np.maximum.at(fits.log_bayes_factor, family_indices, log_bayes_factors)
        return fits

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        is_fitted = np.isfinite(fits.log_bayes_factor)
        table_fits = FamilyFits(*(statistic[is_fitted] for statistic in fits))
        return (
            2
            * families.shape[1]
            * self._table_model.count_operations(families[is_fitted], table_fits)
        )

    def _score_refinement(self, families: np.ndarray) -> np.ndarray:
        """Return the log of the summed Bayes factors for refining by each family's first parent."""
        log_bayes_factors = np.zeros((len(families), len(_CONCENTRATIONS)))
        state_counts = self._columns.data.state_counts

        def score_batch(tables: ContingencyTables, first_family: int, family_count: int) -> None:
            proportions = np.empty(limits.MAX_STATES + 1)
            score_refinements(
                tables,
                state_counts,
                _CONCENTRATIONS,
                proportions,
                log_bayes_factors[first_family:],
                family_count,
            )

        self._table_model.counter.count_families(families, score_batch)
        return np.logaddexp.reduce(log_bayes_factors, axis=1)
