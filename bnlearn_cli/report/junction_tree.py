"""The junction tree and CPTs that the report's script uses for message passing."""

from itertools import permutations
from math import prod
from typing import Any

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.graph.chordal import eliminate_variables
from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import ProbabilityTable

_DRAW_COUNT_RANGE = 39, 999  # Posterior CPT draws; the extremes of 39 form a 95% interval.
_DRAW_CELL_BUDGET = 3e6  # clique cells, summed over all draws


def build_junction_tree(network: Network) -> dict[str, Any] | None:
    """Build the junction tree, or return None if its cliques exceed `limits.MAX_REPORT_CELLS`.

    Variables are identified by their index in the network. Each variable has one clique: its
    neighbors at elimination, followed by itself. Cliques are ordered leaves first, and a clique's
    `parent` contains all of those neighbors.
    """
    variable_index = {name: index for index, name in enumerate(network.nodes)}
    families = [[variable_index[name] for name in node.family] for node in network.nodes.values()]
    state_counts, moral_graph = (
        list(network.shape(list(variable_index))),
        {index: set[int]() for index in variable_index.values()},
    )
    for node, neighbor in (pair for family in families for pair in permutations(family, 2)):
        moral_graph[node].add(neighbor)
    if (
        elimination_neighbors := eliminate_variables(
            moral_graph, state_counts, limits.MAX_REPORT_CELLS, limits.MAX_REPORT_CELLS
        )
    ) is None:
        return None
    clique_index = {node: index for index, node in enumerate(elimination_neighbors)}
    cell_count = sum(
        state_counts[node] * prod(state_counts[neighbor] for neighbor in neighbors)
        for node, neighbors in elimination_neighbors.items()
    )
    return {
        "draws": int(np.clip(_DRAW_CELL_BUDGET // cell_count, *_DRAW_COUNT_RANGE))
        if network.has_intervals(variable_index)
        else 0,
        "states": state_counts,
        "cliques": [
            {
                "members": [*sorted(neighbors), node],
                "parent": min(map(clique_index.__getitem__, neighbors), default=None),
            }
            for node, neighbors in elimination_neighbors.items()
        ],
        "tables": [
            {
                "members": family,
                "clique": min(map(clique_index.__getitem__, family)),
                "cells": [float(f"{probability:.10g}") for probability in node.cpt.flat],
                "worth": _compute_concentrations(node.table),
            }
            for family, node in zip(families, network.nodes.values(), strict=True)
        ],
    }


def _compute_concentrations(table: ProbabilityTable) -> list[float] | None:
    """Compute the Dirichlet concentration of each CPT row, or return None for a fixed CPT.

    The script samples the rows independently, but a learned prior shares data between them. The
    concentrations are therefore scaled so that the average over rows is no more precise than the
    data allow.
    """
    if not isinstance(table, DirichletTable):
        return None
    row_counts = table.compute_equivalent_counts().sum(axis=1)
    concentrations = row_counts + table.pseudo_counts.sum(axis=1)
    if table.has_learned_prior and row_counts.any():
        concentrations *= (row_counts**2 / concentrations).sum() / row_counts.sum()
    return [
        float(f"{concentration or table.counts.shape[1]:.4g}") for concentration in concentrations
    ]
