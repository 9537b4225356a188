"""Orients arcs by non-Gaussian noise, as in a linear non-Gaussian acyclic model (LiNGAM)."""

import numpy as np

from bnlearn_cli.graph.dag import Arc, Dag, list_arcs
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.pruning import pack_dag_families

_DECISIVE_LOG_BAYES_FACTOR = 10  # nats
_LINGAM_MARGIN_PER_ROW = 0.03  # additional nats per row required to orient an arc by its noise


def find_lingam_arcs(models: LocalModels, dag: Dag[int]) -> list[Arc[int]]:
    """Return the arcs between continuous variables that fit a linear model with non-Gaussian noise,
    and that fit much worse when reversed (Shimizu et al. 2006)."""
    is_linear = _compute_linearity_mask(models, dag)
    arcs = [(x, y) for x, y in list_arcs(dag) if is_linear[x] and is_linear[y]]
    families = []
    for x, y in arcs:
        conditioning_set = sorted({*dag[x], *dag[y]} - {x})
        families += [
            (x, *conditioning_set),
            (y, x, *conditioning_set),
            (y, *conditioning_set),
            (x, y, *conditioning_set),
        ]
    log_bayes_factors = (
        models.full_score.fit_families(pack_families(families))
        .log_bayes_factor.max(axis=0)
        .reshape(-1, 4)
    )
    margins = log_bayes_factors[:, :2].sum(axis=1) - log_bayes_factors[:, 2:].sum(axis=1)
    min_margin = (
        _DECISIVE_LOG_BAYES_FACTOR + _LINGAM_MARGIN_PER_ROW * models.data.effective_sample_size
    )
    return [arc for arc, margin in zip(arcs, margins, strict=True) if margin > min_margin]


def _compute_linearity_mask(models: LocalModels, dag: Dag[int]) -> np.ndarray:
    """Return, per variable, whether it is a linear function of its parents plus independent
    noise."""
    families = pack_dag_families(dag)
    linear_fits = models.linear_non_gaussian_score.fit_families(families)
    parent_counts = np.array([len(dag[y]) for y in range(len(dag))])
    is_adequate = (
        linear_fits.log_bayes_factor[0]
        >= models.full_score.fit_families(families).log_bayes_factor.max(axis=0)
        - _DECISIVE_LOG_BAYES_FACTOR
    )
    return is_adequate & (linear_fits.parameter_count[0] == parent_counts)
