"""The local models of one data set, and the family scores built from them."""

import math
from functools import cached_property

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.scores.columns import ScoreColumns
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.regressions.models import (
    LeastSquaresModel,
    LinearModel,
    ProbitModel,
    RegressionContext,
)
from bnlearn_cli.scores.regressions.terms import (
    MAX_UNORDERED_STATES,
    VariableTerms,
    build_terms,
    stack_terms,
)
from bnlearn_cli.scores.score import FamilyFits, FamilyScore, LocalModel, ScoreCorrection
from bnlearn_cli.scores.survey import SurveyCorrection
from bnlearn_cli.scores.tables.counter import MAX_SEARCH_CELLS, ContingencyCounter
from bnlearn_cli.scores.tables.dirichlet import TableModel
from bnlearn_cli.scores.tables.hierarchical import HierarchicalModel
lazy from bnlearn_cli.scores.correlated_observations import DependenceCorrection

_MIN_BAYES_FACTOR = 3  # required for a parent, after the multiplicity correction


class LocalModels:
    """Builds each score lazily.

    `full_score` decides the edges. The other scores are faster, and only guide the search.
    """

    def __init__(
        self,
        dataset: Dataset,
        epsilon: float | None,
        workers: WorkerPool,
        variables: int | None = None,
        cells: int = MAX_SEARCH_CELLS,
    ) -> None:
        """Configure the scores.

        `variables` is the number of candidate parents in the multiplicity correction, by
        default that of `dataset`. Contingency tables with more than `cells` cells are not
        counted.
        """
        self.data = dataset
        self._columns = ScoreColumns.from_dataset(dataset)
        self._epsilon = epsilon
        self._workers = workers
        self._variable_count = variables or len(dataset.names)
        self._parent_penalty = math.log(_MIN_BAYES_FACTOR * self._variable_count)
        self._max_cells = cells

    def replace_dataset(self, dataset: Dataset) -> LocalModels:
        """Return the same models for other rows of the same variables."""
        return LocalModels(dataset, self._epsilon, self._workers, self._variable_count)

    @cached_property
    def test(self) -> IndependenceTest:
        return IndependenceTest(self.full_score)

    @cached_property
    def full_score(self) -> FamilyScore:
        """The best of all local models. With a fixed ε, categorical data use only the CPT."""
        if self._epsilon is not None and not self.data.values:
            return self.table_score
        return self._build_score(
            self._table_model,
            LinearModel(self.basis_regressions),
            self._probit_model,
            *self._hierarchical_models,
        )

    @cached_property
    def table_score(self) -> FamilyScore:
        return self._build_score(self._table_model)

    @cached_property
    def additive_score(self) -> FamilyScore:
        """Least squares on basis functions, or the CPT for families that have no regression."""
        return self._build_score(
            _FallbackModel(LeastSquaresModel(self.basis_regressions), self._table_model)
        )

    @cached_property
    def linear_gaussian_score(self) -> FamilyScore:
        """Like `additive_score`, with only linear terms, as in a linear Gaussian network."""
        return self._build_score(
            _FallbackModel(LeastSquaresModel(self._raw_linear_regressions), self._table_model)
        )

    @cached_property
    def copula_score(self) -> FamilyScore:
        """Like `linear_gaussian_score`, with each continuous variable on its most normal scale.

        It assumes independent rows, so that Markov equivalent graphs tie. With one variance per
        error stratum, any misspecification would favour an orientation.
        """
        model = _FallbackModel(
            LeastSquaresModel(self._build_linear_regressions(is_raw=False)), self._table_model
        )
        return FamilyScore(
            [model],
            self._columns,
            self._parent_penalty,
            self._epsilon,
            None,
            self._survey_correction,
        )

    @cached_property
    def linear_non_gaussian_score(self) -> FamilyScore:
        """Linear terms with non-Gaussian noise. It applies only to continuous variables."""
        return self._build_score(LinearModel(self._raw_linear_regressions))

    @cached_property
    def screening_test(self) -> IndependenceTest:
        """A fast test: a parent that fails under all its models skips the full score."""
        return IndependenceTest(
            self._build_score(
                self._table_model,
                LeastSquaresModel(self.basis_regressions),
                *self._hierarchical_models,
            )
        )

    @property
    def unconverged_variables(self) -> list[str]:
        """The variables for which some probit regression did not converge."""
        if "_probit_model" not in vars(self):
            return []
        names = self._columns.data.names
        return sorted(
            {
                names[column_index]
                for column_index in np.flatnonzero(self._probit_model.is_unconverged)
            }
        )

    @cached_property
    def _raw_linear_regressions(self) -> RegressionContext:
        return self._build_linear_regressions(is_raw=True)

    def _build_linear_regressions(self, is_raw: bool) -> RegressionContext:
        linear_terms = [terms.to_linear(is_raw) for terms in self._terms]
        return RegressionContext(
            stack_terms(linear_terms, self._columns.data, self._levels), self._workers
        )

    def _build_score(self, *models: LocalModel) -> FamilyScore:
        return FamilyScore(
            models,
            self._columns,
            self._parent_penalty,
            self._epsilon,
            self._dependence_correction,
            self._survey_correction,
        )

    @cached_property
    def _dependence_correction(self) -> ScoreCorrection | None:
        if not self.data.design.is_dependent:
            return None

        return DependenceCorrection(self._columns, self._terms, self._workers)

    @cached_property
    def _survey_correction(self) -> SurveyCorrection | None:
        if not self.data.design.is_survey:
            return None
        return SurveyCorrection(self._columns, self._parent_penalty, self._workers, self._max_cells)

    @cached_property
    def _table_model(self) -> TableModel:
        return TableModel(
            ContingencyCounter(self._columns.data, self._workers, self._max_cells),
            self.data.effective_sample_size,
        )

    @cached_property
    def _probit_model(self) -> ProbitModel:
        return ProbitModel(self.basis_regressions)

    @cached_property
    def is_high_cardinality(self) -> np.ndarray:
        """By [column]: whether it has too many unordered states for a regression."""
        dataset = self._columns.data
        has_order = np.array([bool(variable.ordinal_state_count) for variable in dataset.variables])
        return (dataset.state_counts > MAX_UNORDERED_STATES) & ~has_order

    @cached_property
    def _hierarchical_models(self) -> list[HierarchicalModel]:
        """One model if any column has high cardinality, and otherwise none."""
        if not self.is_high_cardinality.any():
            return []
        return [HierarchicalModel(self._table_model, self._columns, self.is_high_cardinality)]

    @cached_property
    def basis_regressions(self) -> RegressionContext:
        return RegressionContext(
            stack_terms(self._terms, self._columns.data, self._levels), self._workers
        )

    @cached_property
    def _terms(self) -> list[VariableTerms]:
        dataset = self._columns.data
        return [build_terms(dataset, column) for column in range(len(dataset.variables))]

    @cached_property
    def _levels(self) -> np.ndarray:
        """By [column, row]. Purely categorical data need no copy."""
        codes = self._columns.data.codes
        if codes.dtype == np.uint8 and all(terms.levels.base is codes for terms in self._terms):
            return codes
        return np.array([terms.levels for terms in self._terms], np.uint8)


class _FallbackModel:
    """A primary model, and a fallback for the families that it cannot fit."""

    def __init__(self, primary: LocalModel, fallback: LocalModel) -> None:
        self.model_family = primary.model_family

        self._primary = primary
        self._fallback = fallback

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        fits = self._primary.fit_families(families)
        unfitted = np.flatnonzero(np.isinf(fits.log_bayes_factor))
        if len(unfitted):
            for statistic, fallback_statistic in zip(
                fits, self._fallback.fit_families(families[unfitted]), strict=True
            ):
                statistic[unfitted] = fallback_statistic
        return fits

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        return self._primary.count_operations(families, fits)
