"""The stages of the refinement, from the fastest score to the full score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import FamilyScore
from bnlearn_cli.search.order.sampling import MAX_GOOD_FIT_DISPERSION, estimate_dispersion
from bnlearn_cli.search.pruning import pack_dag_families

_MIN_LOG_BAYES_FACTOR = 5  # nats by which a local model must outscore the CPT
_REIMPUTATION_COUNT = 3
_MIN_IMPROVED_PROPORTION = 0.25  # of the variables that have parents


@dataclass(frozen=True)
class TableFitDiagnosis:
    """Determines which other local models are needed, given a DAG learned with CPTs only."""

    models: LocalModels
    dag: Dag[int]

    @cached_property
    def needs_regressions(self) -> bool:
        """Whether regressions outscore the CPT for most non-root variables, or the DAG fits poorly.
        The latter occurs when an effect has many weak causes, since a CPT's penalty is too large.
        """
        if self._dispersion > MAX_GOOD_FIT_DISPERSION:
            return True
        is_regression = np.array(
            [model.model_family != "table" for model in self.models.full_score.models]
        )
        return bool(
            2 * self._outscores_table[is_regression].any(axis=0).sum() > self._non_root_count
        )

    @property
    def needs_full_score(self) -> bool:
        """Whether the full score may change the DAG. Only the hierarchical prior may detect the
        parents of a high-cardinality variable, so the DAG may lack them."""
        may_improve = (
            self._outscores_table.any(axis=0) | self.models.is_high_cardinality[: len(self.dag)]
        )
        return (
            bool(may_improve.sum() >= _MIN_IMPROVED_PROPORTION * max(self._non_root_count, 1))
            or self.needs_regressions
        )

    @property
    def needs_copula(self) -> bool:
        """Whether copula samples are needed. CPTs are nonparametric, so a good fit needs none."""
        return self.needs_regressions or self._dispersion > 1

    @property
    def _non_root_count(self) -> int:
        return sum(map(bool, self.dag.values()))

    @cached_property
    def _dispersion(self) -> float:
        return estimate_dispersion(IndependenceTest(self.models.table_score), self.dag)

    @cached_property
    def _outscores_table(self) -> np.ndarray:
        """A boolean array of shape [model of the full score, family of the DAG]."""
        log_bayes_factors = self.models.full_score.fit_families(
            pack_dag_families(self.dag)
        ).log_bayes_factor
        return log_bayes_factors > log_bayes_factors[0] + _MIN_LOG_BAYES_FACTOR


@dataclass(frozen=True)
class SearchStage:
    """One order search, initialized with the graphs of all previous stages."""

    select_score: Callable[[LocalModels], FamilyScore]
    effort_fraction: float = 1.0
    expands_candidates: bool = False  # whether to search beyond the top candidate parents
    is_screened: bool = False  # whether a parent must first pass screening under a faster score
    is_copula: bool = False  # whether its DAG samples contribute only to orientation probabilities
    is_needed: Callable[[TableFitDiagnosis], bool] = lambda _: True


TABLE_STAGE = SearchStage(lambda models: models.table_score, expands_candidates=True)
ADDITIVE_STAGE = SearchStage(lambda models: models.additive_score, expands_candidates=True)
LINEAR_STAGE = SearchStage(lambda models: models.linear_gaussian_score)
COPULA_STAGE = SearchStage(lambda models: models.copula_score, is_copula=True)
FULL_STAGE = SearchStage(lambda models: models.full_score, effort_fraction=0.6, is_screened=True)


def plan_stages(dataset: Dataset) -> list[SearchStage]:
    """Return the search stages for `dataset`.

    A CPT represents a continuous variable by only a few bins, so the table score is used only for
    fully categorical data. Each stage re-imputes missing values, so it benefits from the previous
    graph's improved imputations.
    """
    if dataset.values:
        return [ADDITIVE_STAGE, LINEAR_STAGE, COPULA_STAGE, FULL_STAGE]
    return [
        TABLE_STAGE,
        *[replace(TABLE_STAGE, effort_fraction=0.5)]
        * (_REIMPUTATION_COUNT if dataset.has_missing else 0),
        replace(ADDITIVE_STAGE, is_needed=lambda diagnosis: diagnosis.needs_regressions),
        replace(
            FULL_STAGE, effort_fraction=2, is_needed=lambda diagnosis: diagnosis.needs_full_score
        ),
        replace(COPULA_STAGE, is_needed=lambda diagnosis: diagnosis.needs_copula),
    ]
