"""Remove an influence diagram's decisions before fitting, and restore them afterwards."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod

import numpy as np

from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.graph.dag import build_child_map
from bnlearn_cli.network.diagram import InfluenceDiagram
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.network.tables import FixedTable


def drop_barren_decisions(network: Network) -> Network:
    """Drop the decisions without chance-node children, which need no column in the data."""
    decisions = network.diagram.pure_decisions
    children = build_child_map(network.dag) if decisions else {}
    barren = {name for name in decisions if set(children[name]) <= set(decisions)}
    if not barren:
        return network
    nodes = {
        name: replace(
            node, parents=tuple(parent for parent in node.parents if parent not in barren)
        )
        for name, node in network.nodes.items()
        if name not in barren
    }
    nodes |= {name: _build_uniform_node(nodes, nodes[name]) for name in decisions if name in nodes}
    knowledge = network.structure.knowledge
    structure = replace(
        network.structure,
        nodes=list(nodes),
        edges=[edge for edge in network.edges if barren.isdisjoint(edge.pair)],
        knowledge=replace(
            knowledge, required=[arc for arc in knowledge.required if barren.isdisjoint(arc)]
        ),
    )
    remaining_decisions = {
        name: decision for name, decision in network.diagram.decisions.items() if name not in barren
    }
    return replace(
        network, nodes=nodes, structure=structure, diagram=InfluenceDiagram(remaining_decisions)
    )


def restore_decisions(source: Network, fitted: Network) -> Network:
    """Add the diagram of `source` to `fitted`, discarding the CPTs fitted for decisions."""
    diagram = source.diagram
    if not diagram:
        return fitted
    for name in {*diagram.utility_parents, *diagram.pure_decisions}.intersection(fitted.nodes):
        if new_states := [
            state for state in fitted.nodes[name].states if state not in source.nodes[name].states
        ]:
            raise BnlearnError(
                f"the data have states of {name} that the decisions and utilities do not cover: "
                f"{format_list(new_states)}; add them to the model, or mark them `missing`"
            )
    decisions = diagram.pure_decisions
    nodes = {**source.nodes, **fitted.nodes}
    nodes |= {name: _build_uniform_node(nodes, source.nodes[name]) for name in decisions}
    edges = [edge for edge in fitted.edges if edge.target not in decisions]
    edges += [edge for edge in source.edges if edge.target in decisions]
    structure = replace(fitted.structure, nodes=list(nodes), edges=edges)
    return replace(fitted, nodes=nodes, structure=structure, diagram=diagram)


def _build_uniform_node(nodes: Mapping[str, Node], node: Node) -> Node:
    shape = [len(nodes[name].states) for name in node.family]
    return replace(node, table=FixedTable(np.full((prod(shape[:-1]), shape[-1]), 1 / shape[-1])))
