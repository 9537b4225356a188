"""Per-edge statistics: CMI, its threshold ε, effect size and sign."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.structure import Edge, Sign, Structure, to_correlation
from bnlearn_cli.network.network import Node
from bnlearn_cli.scores.independence import CMI_TOLERANCE, IndependenceQuery, IndependenceTest
from bnlearn_cli.scores.score import pack_families

# An edge has a sign if its net weighted change exceeds this proportion of the total change.
_MIN_NET_CHANGE_PROPORTION = 0.75


def build_edge_query(
    edge: Edge, dag: Mapping[str, Sequence[str]], column_index: Mapping[str, int]
) -> IndependenceQuery:
    """Return the edge's independence query: its endpoints, followed by its conditioning set."""
    return tuple(
        column_index[name] for name in (edge.source, edge.target, *edge.get_conditioning_set(dag))
    )


def is_supported(edge: Edge) -> bool:
    """Return whether the edge's CMI exceeds its ε."""
    return (edge.cmi or 0) > (edge.epsilon or 0) + CMI_TOLERANCE


def compute_structure_statistics(
    structure: Structure, column_index: Mapping[str, int], test: IndependenceTest
) -> list[Edge]:
    """Return the edges with their statistics.

    An undirected edge that fails with its symmetric conditioning set, but passes given its target's
    other parents, gets the statistics of the latter test.
    """
    edges = compute_edge_statistics(
        structure.symmetrize_conditioning_sets(), structure.dag, column_index, test
    )
    unsupported = [
        replace(edge, given=None)
        for edge in edges
        if edge.given is not None and not is_supported(edge)
    ]
    retested = {
        edge.pair: edge
        for edge in compute_edge_statistics(unsupported, structure.dag, column_index, test)
        if is_supported(edge)
    }
    return [retested.get(edge.pair, edge) for edge in edges]


def compute_edge_statistics(
    edges: Sequence[Edge],
    dag: Mapping[str, Sequence[str]],
    column_index: Mapping[str, int],
    test: IndependenceTest,
) -> list[Edge]:
    """Return `edges` with the statistics of `bnlearn test`, from the stronger test direction."""
    queries = [build_edge_query(edge, dag, column_index) for edge in edges]
    results = test(pack_families([*queries, *((y, x, *given) for x, y, *given in queries)]))
    margins = np.nan_to_num(results.cmi - results.epsilon).reshape(2, -1)
    best_indices = np.arange(len(edges)) + len(edges) * margins.argmax(axis=0)
    return [
        replace(
            edge,
            cmi=float(results.cmi[index]),
            epsilon=float(results.epsilon[index]),
            size=to_correlation(results.unbiased_cmi[index]),
            form=str(results.model_family[index]),
        )
        for edge, index in zip(edges, best_indices, strict=True)
    ]


def compute_edge_sign(edge: Edge, nodes: Mapping[str, Node]) -> Sign | None:
    """Return the sign of the edge's effect, or None if it is not approximately monotonic.

    Each increment of the source, with the other parents fixed, changes the target's mean rank. The
    edge has a sign if nearly all those changes, weighted by their row counts, have the same sign.
    """
    node, axis = nodes[edge.target], nodes[edge.target].parents.index(edge.source)
    source_rank_count, target_rank_count = (
        _count_ordinal_states(nodes[edge.source].variable),
        _count_ordinal_states(node.variable),
    )
    if (
        node.counts is None
        or min(source_rank_count, target_rank_count) < 2
        or not is_supported(edge)
    ):
        return None
    shape, ordinal_cpt = (
        [len(nodes[parent].states) for parent in node.parents],
        node.cpt[:, :target_rank_count],
    )
    mean_ranks, row_counts = (
        np.moveaxis(values.reshape(shape), axis, 0)[:source_rank_count]
        for values in (
            ordinal_cpt @ np.arange(target_rank_count) / ordinal_cpt.sum(axis=1).clip(1e-300),
            node.counts.sum(axis=1),
        )
    )
    changes = np.diff(mean_ranks, axis=0) * np.sqrt(
        row_counts[1:] * row_counts[:-1] / (row_counts[1:] + row_counts[:-1]).clip(1e-300)
    )
    net_change, total_change = (np.sign(changes) * changes**2).sum(), (changes**2).sum()
    return (
        None
        if abs(net_change) <= _MIN_NET_CHANGE_PROPORTION * total_change
        else "+"
        if net_change > 0
        else "-"
    )


def _count_ordinal_states(variable: Variable) -> int:
    """Return the number of ordered states. A binary variable always counts as ordered."""
    return 2 if len(variable.states) == 2 else variable.ordinal_state_count
