"""Design effects of CPT counts, for survey weights and clustered or serially correlated rows."""

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.network.dirichlet import normalize_rows
from bnlearn_cli.network.tables import compute_cell_indices
from bnlearn_cli.parameters.counts import FamilyCounts, count_families
from bnlearn_cli.scores.survey import compute_rao_scott_terms


def compute_inverse_design_effects(data: Dataset, dag: Dag[str]) -> FamilyCounts:
    """Return the inverse design effect of each CPT row, or an empty dict for i.i.d. data."""
    if not (data.design.is_survey or data.design.is_dependent):
        return {}
    counts = count_families(data, dag)
    squared_weights = count_families(
        data.replace_weights(data.design.effective_weights * data.design.case_weights), dag
    )
    inverse_effects = {}
    for name, table in counts.items():
        effects = _compute_weighting_effects(table, squared_weights[name])
        if data.design.is_dependent:
            effects += _compute_clustering_effects(
                data.select_columns([*dag[name], name]).drop_incomplete_rows(), table
            )
        inverse_effects[name] = 1 / effects[:, None]
    return inverse_effects


def _compute_weighting_effects(counts: np.ndarray, squared_weights: np.ndarray) -> np.ndarray:
    """Return the larger of the Rao-Scott and Kish design effects, since a state may lack heavily
    weighted rows by chance."""
    kish_effects = compute_rao_scott_terms(counts.sum(axis=1), squared_weights.sum(axis=1))
    rao_scott_sums = compute_rao_scott_terms(counts, squared_weights).sum(axis=1) - kish_effects
    degrees_of_freedom = ((counts > 0).sum(axis=1) - 1).clip(1)
    return np.where(
        kish_effects > 0, np.maximum(kish_effects, rao_scott_sums / degrees_of_freedom), 1
    )


def _compute_clustering_effects(family: Dataset, counts: np.ndarray) -> np.ndarray:
    """Return Kish's (m − 1)ρ for each CPT row of the last variable of `family`.

    ρ is the intracluster correlation of the residuals. m is the full size of a typical cluster in
    that row, since CPT rows that share clusters also have correlated errors.
    """
    if family.row_count < 2:
        return np.zeros(len(counts))
    weights = family.design.effective_weights
    case_weights = family.design.case_weights
    cpt_rows = compute_cell_indices(
        list(family.codes[:-1]), family.state_counts[:-1].tolist(), family.row_count
    )
    clusters = factorize_values(family.compute_cluster_ids())
    cluster_sizes = np.bincount(clusters, weights)
    proportions = normalize_rows(counts)
    clustered_variance = independent_variance = 0.0
    for state in range(counts.shape[1]):
        residuals = (family.codes[-1] == state) - proportions[cpt_rows, state]
        clustered_variance += float((np.bincount(clusters, weights * residuals) ** 2).sum())
        independent_variance += float((weights * case_weights) @ residuals**2)
    diagonal_weight = weights @ case_weights
    pair_weight = cluster_sizes @ cluster_sizes - diagonal_weight
    clustered_variance *= (
        len(cluster_sizes)
        / max(len(cluster_sizes) - 1, 1)
        * _compute_small_sample_inflation(len(cluster_sizes))
    )
    correlation = np.clip(
        (clustered_variance / max(independent_variance, 1e-12) - 1)
        * diagonal_weight
        / max(pair_weight, 1e-12),
        0,
        1,
    )
    cluster_peer_weights = np.bincount(
        cpt_rows, weights * (cluster_sizes[clusters] - case_weights), len(counts)
    )
    return correlation * cluster_peer_weights / counts.sum(axis=1).clip(1e-12)


def _compute_small_sample_inflation(cluster_count: int) -> float:
    """Approximate the squared ratio of Student's t to the normal 97.5% quantile, since few clusters
    estimate ρ imprecisely."""
    return (1 + 1.25 / max(cluster_count - 2, 1)) ** 2
