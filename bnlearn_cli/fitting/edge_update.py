"""Recomputes edge statistics from the counts that a network stores."""

from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset, get_code_dtype
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.graph.dag import build_child_map
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.network.fit_metadata import FitMetadata
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.structure.edge_statistics import compute_edge_statistics


def has_observed_counts(node: Node, row_count: int) -> bool:
    """Return whether the node's counts are raw counts of `row_count` rows, with none imputed or
    synthetic."""
    is_observed = node.table.has_raw_counts
    return (
        is_observed
        and node.counts is not None
        and node.counts.sum() == row_count
        and not (node.counts % 1).any()
    )


def recompute_edge_statistics(network: Network, metadata: FitMetadata) -> list[Edge]:
    """Recompute each edge's CMI and ε on all rows so far.

    The counts come from a family that contains all variables of the edge's test. If there is none,
    the edge is conditioned on its target's other parents.
    """
    edges_by_family, children = dict[str, list[Edge]](), build_child_map(network.dag)
    for edge in network.edges:
        members = {*edge.pair, *edge.get_conditioning_set(network.dag)}
        candidates = (edge.target, *children[edge.target])
        family_node = next(
            (
                candidate
                for candidate in candidates
                if members <= {candidate, *network.dag[candidate]}
            ),
            None,
        )
        edges_by_family.setdefault(family_node or edge.target, []).append(
            edge if family_node else replace(edge, given=None)
        )
    edges, workers = [], WorkerPool(1)
    for name, family_edges in edges_by_family.items():
        node = network.nodes[name]
        assert node.counts is not None
        shape, cell_indices = network.shape(node.family), np.flatnonzero(node.counts)
        family = Dataset(
            [network.nodes[member].variable for member in node.family],
            np.array(np.unravel_index(cell_indices, shape), get_code_dtype(max(shape))),
            SamplingDesign.from_frequencies(node.counts.ravel()[cell_indices]),
        )
        test = LocalModels(family, metadata.settings.epsilon, workers, metadata.columns).test
        edges += compute_edge_statistics(family_edges, network.dag, family.column_index, test)
    return sorted(edges, key=lambda edge: (edge.source, edge.target))
