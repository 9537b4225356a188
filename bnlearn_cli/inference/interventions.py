"""Interventions on graphs with undetermined edge orientations.

The effect of intervening on a variable depends only on which of its neighbors are its parents
(Maathuis et al. 2009). So one DAG per possible parent set covers all the posterior DAG samples.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.graph.dag import Arc, Dag, build_child_map, find_reachable
from bnlearn_cli.graph.exogeneity import is_exogenous_name
from bnlearn_cli.graph.pdag import Pdag
from bnlearn_cli.graph.structure import BACKWARD, UNORIENTED, Edge, build_pdag
from bnlearn_cli.network.network import Model, Network, get_structure
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.uncertainty.graph_averaging import GraphAlternative

_MIN_UNSEEN_PROPORTION = 0.01  # of the rows; a positivity violation below this gets no note
_MAX_DROPPED_WEIGHT = 0.05  # total weight of the least probable orientations that may be dropped


@dataclass(frozen=True)
class OrientedDag(GraphAlternative):
    dag: Dag[str]  # a DAG that contains `arcs`


def find_relevant_undirected_edges(
    network: Model, queried: Collection[str], intervened: Collection[str]
) -> list[Edge]:
    """Return the undirected edges that start a possibly causal path from `intervened` to
    `queried`."""
    undirected_edges = (
        (edge, edge.pair.difference(intervened)) for edge in network.edges if not edge.directed
    )
    ancestors = find_possible_ancestors(network, queried, intervened)
    return [
        edge
        for edge, free_endpoints in undirected_edges
        if len(free_endpoints) == 1 and free_endpoints <= ancestors
    ]


def find_possible_ancestors(
    network: Model, names: Collection[str], blocked: Collection[str] = ()
) -> set[str]:
    """Return the possible ancestors of `names`, ignoring paths through `blocked`."""
    possible_parents = {name: set(parents) for name, parents in network.dag.items()}
    for edge in network.edges:
        if not edge.directed:
            possible_parents[edge.source].add(edge.target)
    return find_reachable(names, lambda name: () if name in blocked else possible_parents[name])


def enumerate_orientations(network: Model, edges: Sequence[Edge]) -> list[OrientedDag]:
    """Return one DAG per probable orientation of `edges`, in descending order of weight.

    Each posterior sample splits its weight among the orientations that add no collider or cycle.
    """
    if not edges:
        return [OrientedDag(network.dag, arcs=[], weight=1.0)]
    dags_by_arcs: dict[tuple[Arc[str], ...], OrientedDag] = {}
    for graph, weight in _iter_weighted_pdags(network, edges):
        orientations = list(islice(_iter_orientations(graph, edges), limits.MAX_ORIENTATIONS))
        for orientation in orientations:
            arcs = tuple(_get_oriented_arc(orientation, edge) for edge in edges)
            if arcs not in dags_by_arcs:
                dags_by_arcs[arcs] = OrientedDag(
                    orientation.extend_to_dag(reference=network.dag), arcs=list(arcs), weight=0.0
                )
            dags_by_arcs[arcs] = replace(
                dags_by_arcs[arcs], weight=dags_by_arcs[arcs].weight + weight / len(orientations)
            )
    ranked = sorted(dags_by_arcs.values(), key=lambda orientation: -round(orientation.weight, 9))[
        : limits.MAX_ORIENTATIONS
    ]
    weights = np.array([orientation.weight for orientation in ranked])
    cutoff_index = np.searchsorted(np.cumsum(weights), (1 - _MAX_DROPPED_WEIGHT) * weights.sum())
    is_selected = weights >= weights[cutoff_index] * (1 - 1e-9)
    return [
        replace(orientation, weight=orientation.weight / weights[is_selected].sum())
        for orientation in ranked[: is_selected.sum()]
    ]


def _iter_weighted_pdags(
    network: Model, edges: Sequence[Edge]
) -> Iterator[tuple[Pdag[str], float]]:
    """Yield a PDAG and its weight for each distinct marking of `edges` in the posterior samples."""
    structure = get_structure(network)
    base_pdag = build_pdag(network.dag, network.edges)
    for evidence_child in network.dag.keys() - structure.nodes:  # auxiliary indicator nodes
        base_pdag.orient_edge(network.dag[evidence_child][0], evidence_child)
    tied_edges = [edge for edge in network.edges if edge.tied]
    relevant_indices = [edge_index for edge_index, edge in enumerate(tied_edges) if edge in edges]
    samples_by_marks = defaultdict(list)
    for marks, weight in (structure.orientations or {UNORIENTED * len(tied_edges): 1.0}).items():
        samples_by_marks[tuple(marks[edge_index] for edge_index in relevant_indices)].append(
            (weight, marks)
        )
    for group in samples_by_marks.values():
        graph = base_pdag.copy()
        marks = max(group)[1]
        for edge_index in dict.fromkeys([*relevant_indices, *range(len(tied_edges))]):
            source, target = tied_edges[edge_index].source, tied_edges[edge_index].target
            if marks[edge_index] == BACKWARD:
                source, target = target, source
            if marks[edge_index] != UNORIENTED and graph.can_orient(source, target):
                graph.orient_edge(source, target)
        yield graph, sum(weight for weight, _ in group)


def _iter_orientations(graph: Pdag[str], edges: Sequence[Edge]) -> Iterator[Pdag[str]]:
    edge = next((edge for edge in edges if edge.target in graph.undirected[edge.source]), None)
    if edge is None:
        yield graph
        return
    for source, target in ((edge.source, edge.target), (edge.target, edge.source)):
        if graph.can_orient(source, target):
            branch = graph.copy()
            branch.orient_edge(source, target)
            branch.apply_meek_rules(graph.adjacent[source] | graph.adjacent[target])
            yield from _iter_orientations(branch, edges)


def _get_oriented_arc(graph: Pdag[str], edge: Edge) -> Arc[str]:
    is_forward = edge.source in graph.parents[edge.target]
    return (edge.source, edge.target) if is_forward else (edge.target, edge.source)


def iter_intervention_caveats(
    network: Network, queried: Collection[str], intervened: Mapping[str, int]
) -> Iterator[Note]:
    """Yield notes where an intervention's result rests on model assumptions, not on data."""
    ancestors = find_possible_ancestors(network, queried, intervened)
    children = build_child_map(network.dag)
    for name, state in intervened.items():
        node = network.nodes[name]
        if name not in ancestors:
            is_blocked = find_reachable([name], children.__getitem__) & ancestors
            kind = NoteKind.NO_UNBLOCKED_PATH if is_blocked else NoteKind.NO_PATH
            yield kind(name=name, names=queried)
        elif node.counts is not None and node.counts.any():
            unseen_proportion = node.counts[node.counts[:, state] < 0.5].sum() / node.counts.sum()
            if unseen_proportion >= _MIN_UNSEEN_PROPORTION:
                kind = (
                    NoteKind.STATE_UNSEEN_IN_STRATUM if node.parents else NoteKind.STATE_NEVER_SEEN
                )
                yield kind(
                    share=unseen_proportion, name=name, state=node.states[state], names=node.parents
                )


def is_exogenous_by_name(network: Network, outcome: str, treatment: str) -> bool:
    """Test whether only the name of `outcome` puts it before `treatment`."""
    rule = network.origin.reading.rules.get(outcome) if network.origin else None
    is_declared = rule is not None and rule.caused is not None
    is_exogenous = network.structure.knowledge.is_exogenous_relative_to(outcome, treatment)
    return is_exogenous and is_exogenous_name(outcome) and not is_declared
