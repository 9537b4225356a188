"""Posterior DAG samples from the completed searches, for edge and orientation probabilities."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.graph.dag import Arc, Dag
from bnlearn_cli.graph.edge_probabilities import (
    CpdagSample,
)
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.search.order.refine import OrderSearchResult
from bnlearn_cli.search.order.sampling import (
    MAX_GOOD_FIT_DISPERSION,
    estimate_dispersion,
    sample_dags,
)
from bnlearn_cli.structure.lingam import find_lingam_arcs


@dataclass(frozen=True)
class PosteriorDagSamples:
    """Posterior DAG samples, and the arcs oriented by non-Gaussian noise (LiNGAM)."""

    dags: Sequence[Dag[int]] = ()  # under the score of the last search
    copula_dags: Sequence[Dag[int]] = ()  # under a linear Gaussian network
    lingam_arcs: Sequence[Arc[int]] = ()
    weight: float = 1.0  # of each of `dags`, relative to each of `copula_dags`

    def drop_arcs(self, arcs: Collection[Arc[int]]) -> PosteriorDagSamples:
        dags = [{y: [x for x in dag[y] if (x, y) not in arcs] for y in dag} for dag in self.dags]
        return replace(self, dags=dags)

    def build_cpdags(
        self, names: Sequence[str], knowledge: Knowledge, identified_arcs: Sequence[Arc[str]]
    ) -> list[CpdagSample]:
        primary_samples = [
            CpdagSample.from_dag(label_dag(dag, names), knowledge, identified_arcs, self.weight)
            for dag in self.dags
        ]
        copula_samples = [
            CpdagSample.from_dag(
                label_dag(dag, names), knowledge, identified_arcs, is_copula_sample=True
            )
            for dag in self.copula_dags
        ]
        return primary_samples + copula_samples


def label_dag(dag: Dag[int], names: Sequence[str]) -> dict[str, list[str]]:
    return {names[y]: [names[x] for x in sorted(dag[y])] for y in dag}


def sample_posterior_dags(
    models: LocalModels,
    dag: Dag[int],
    final_result: OrderSearchResult,
    copula_result: OrderSearchResult | None,
    sample_count: int,
    rng: np.random.Generator,
) -> PosteriorDagSamples:
    """Sample `sample_count` DAGs from `final_result`, and as many from any `copula_result`.

    The local models of `final_result` can favour an orientation merely because they are
    misspecified, so its samples are pooled with those of the Gaussian copula model. Each has weight
    1 / (2 * dispersion - 1) relative to a copula sample, so together they have 1 / (2 * dispersion)
    of the total: one half if the models fit well.

    LiNGAM orientation is skipped with several error strata, whose unequal variances would mimic
    non-Gaussian noise.
    """
    dispersion = estimate_dispersion(IndependenceTest(final_result.cache.score), final_result.dag)
    dags = sample_dags(final_result, dispersion, sample_count, rng)
    fits_well = bool(models.data.values) and dispersion <= MAX_GOOD_FIT_DISPERSION
    design = models.data.design
    has_one_stratum = not design.is_dependent or (
        design.cluster_ids is None and bool(design.lagged_variables)
    )
    lingam_arcs = find_lingam_arcs(models, dag) if fits_well and has_one_stratum else []
    if copula_result is None:
        return PosteriorDagSamples(dags, [], lingam_arcs)
    copula_dispersion = estimate_dispersion(
        IndependenceTest(copula_result.cache.score), copula_result.dag
    )
    copula_dags = sample_dags(copula_result, copula_dispersion, sample_count, rng)
    return PosteriorDagSamples(dags, copula_dags, lingam_arcs, 1 / (2 * dispersion - 1))
