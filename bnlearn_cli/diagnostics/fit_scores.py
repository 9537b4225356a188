"""Goodness of fit: the log-likelihood, BIC and marginal likelihood of a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

lazy from scipy.special import xlogy

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.network.dirichlet import (
    DirichletTable,
    Prior,
    compute_log_marginal_likelihood,
    normalize_rows,
)
from bnlearn_cli.network.network import Model, Network, Node


@dataclass(frozen=True)
class FitScores:
    log_likelihood: float | None  # under the model's CPTs, if they cover the data's states
    max_log_likelihood: float  # under maximum-likelihood CPTs for these rows
    parameters: int
    bic: float
    log_marginal_likelihood: float | None  # None under a prior of 0


def compute_fit_scores(
    network: Model, dataset: Dataset, fitted_nodes: Mapping[str, Node], prior: Prior
) -> FitScores:
    tables = {
        name: node.table
        for name, node in fitted_nodes.items()
        if isinstance(node.table, DirichletTable)
    }
    counts = {name: table.counts for name, table in tables.items()}
    max_log_likelihood = sum(
        float(xlogy(table, normalize_rows(table)).sum()) for table in counts.values()
    )
    log_likelihood = None
    if isinstance(network, Network) and network.variables == list(dataset.variables):
        log_likelihood = sum(
            float(xlogy(counts[name], node.cpt).sum()) for name, node in network.nodes.items()
        )
    parameter_count = sum(table.size - len(table) for table in counts.values())
    log_marginal_likelihood = None
    if prior.pseudo_count != 0 or prior.ess:
        log_marginal_likelihood = sum(
            compute_log_marginal_likelihood(table.counts, table.pseudo_counts)
            for table in tables.values()
        )
    bic = max_log_likelihood - parameter_count / 2 * math.log(dataset.effective_sample_size)
    return FitScores(
        log_likelihood if log_likelihood != -math.inf else None,
        max_log_likelihood,
        parameter_count,
        bic,
        log_marginal_likelihood,
    )
