"""Checks whether the CPTs of each latent variable are identifiable, and builds notes on them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

from bnlearn_cli.errors import format_count, format_list
from bnlearn_cli.graph.dag import build_neighbor_map, find_reachable
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.network.dirichlet import DirichletTable
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import pack_families

_MIN_VIEWS = 3


def annotate_identifiability(
    network: Network, test: IndependenceTest, column_index: Mapping[str, int]
) -> tuple[Network, list[Note]]:
    """Flag the CPTs that involve an unidentifiable latent variable, and return notes on each
    one."""
    notes = []
    unidentified = set()
    for name in network.latent:
        edges = _find_informative_edges(network, name, test, column_index)
        if reason := _explain_unidentifiability(network, name, edges):
            notes.append(NoteKind.UNIDENTIFIED(name=name, reason=reason))
            unidentified.add(name)
        else:
            indicators = network.structure.latent_indicators.get(name) or [
                edge.target for edge in edges
            ]
            associations = [
                _describe_association(network, edge)
                for edge in edges
                if edge.source == name and edge.target in indicators
            ]
            states = network.nodes[name].states
            notes.append(
                NoteKind.LATENT(name=name, states=states, top=states[-1], names=associations)
            )
    nodes = {
        name: _mark_unidentified(node) if unidentified.intersection(node.family) else node
        for name, node in network.nodes.items()
    }
    return replace(network, nodes=nodes), notes


def _find_informative_edges(
    network: Network, name: str, test: IndependenceTest, column_index: Mapping[str, int]
) -> list[Edge]:
    """Return the edges from `name` to neighbors that depend on another of its neighbors.

    The imputed variable itself is not tested, since it was sampled conditional on them.
    """
    edges = {
        neighbor: edge
        for edge in network.structure.incident_edges[name]
        for neighbor in edge.pair - {name}
    }
    children = [neighbor for neighbor in edges if name in network.dag[neighbor]]
    pairs = [(x, y) for y in children for x in edges if x != y]
    queries = [
        tuple(
            column_index[member]
            for member in dict.fromkeys((x, y, *network.dag[y]))
            if member != name
        )
        for x, y in pairs
    ]
    is_dependent = test(pack_families(queries)).is_dependent
    informative = {
        end
        for pair, is_pair_dependent in zip(pairs, is_dependent, strict=True)
        if is_pair_dependent
        for end in pair
    }
    return [edge for neighbor, edge in edges.items() if neighbor in informative]


def _explain_unidentifiability(network: Network, name: str, edges: Sequence[Edge]) -> str | None:
    """Return why Kruskal's condition fails, or None if it holds (Allman, Matias and Rhodes 2009).

    It requires three views that are conditionally independent given the latent variable, and that
    have enough states in total.
    """
    children = [edge.target for edge in edges if edge.source == name]
    parents = [edge.source for edge in edges if edge.target == name]
    child_adjacency = build_neighbor_map(
        {
            child: [parent for parent in network.dag[child] if parent in children]
            for child in children
        }
    )
    views = {frozenset(find_reachable([child], child_adjacency.__getitem__)) for child in children}
    views |= {frozenset(parents)} if parents else set()
    if len(views) < _MIN_VIEWS:
        neighbor_list = format_list([*children, *parents]) or "no variable"
        return f"that takes three separate signs of it, and it shows in {neighbor_list}"
    view_sizes = [1] * _MIN_VIEWS
    for cell_count in sorted((prod(network.shape(list(view))) for view in views), reverse=True):
        view_sizes[view_sizes.index(min(view_sizes))] *= cell_count
    state_count = len(network.nodes[name].states)
    if sum(min(state_count, view_size) for view_size in view_sizes) < 2 * state_count + 2:
        return (
            f"its neighbours have too few states to tell {format_count(state_count, 'state')} apart"
        )
    return None


def _describe_association(network: Network, edge: Edge) -> str:
    """Describe the change in the edge's target that is associated with its source's last state."""
    variable = network.nodes[edge.target].variable
    if edge.sign is None:
        return f"a different {edge.target}"
    return variable.describe_shift(is_later=edge.sign == "+")


def _mark_unidentified(node: Node) -> Node:
    assert isinstance(node.table, DirichletTable)
    return replace(node, table=replace(node.table, is_identified=False))
