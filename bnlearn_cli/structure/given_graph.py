"""A user-supplied graph, with any expert priors on its CPTs."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

lazy import networkx as nx

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import UsageError
from bnlearn_cli.graph.dag import Arc, from_arcs
from bnlearn_cli.graph.editing import apply_knowledge
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, UNDIRECTED, Edge, Structure
from bnlearn_cli.network.decision_nodes import drop_barren_decisions
from bnlearn_cli.network.network import (
    Model,
    Network,
    get_fit_metadata,
    get_intended_structure,
    get_structure,
)
from bnlearn_cli.notes import Note, NoteKind
lazy from bnlearn_cli.formats.graphs import build_structure


@dataclass(frozen=True)
class GivenGraph:
    """A user-supplied graph, prepared for parameter fitting.

    Attributes:
        dag: The graph after applying the background knowledge.
        knowledge: That knowledge, with the graph's directed edges as required arcs.
        latent: The variables that need no column.
        network: The user's network, if it has expert priors, latent variables or decisions. These
            depend on its states and bins, which are therefore fixed.
        declared_variables: The variables of any other network, whose states the dataset retains.
        notes: Notes on the changes made.
    """

    dag: dict[str, list[str]]
    knowledge: Knowledge
    latent: Sequence[str]
    network: Network | None
    declared_variables: Sequence[Variable]
    notes: Sequence[Note]

    @classmethod
    def from_structure(
        cls, structure: Model | nx.Graph[Any] | Iterable[Arc[str]], knowledge: Knowledge
    ) -> GivenGraph:
        knowledge.check_consistency(knowledge.names)
        if "networkx" in sys.modules and isinstance(structure, sys.modules["networkx"].Graph):
            structure = _convert_networkx(structure)
        elif not isinstance(structure, Network | Structure):
            structure = Structure.from_causal_dag(from_arcs(structure))
        network = None
        if isinstance(structure, Network) and _has_fixed_variables(structure):
            structure = network = drop_barren_decisions(structure)
        graph = get_intended_structure(structure) if knowledge.names else get_structure(structure)
        dag, directed_arcs, changes = apply_knowledge(graph, knowledge)
        for node in network.nodes.values() if network else ():
            if set(dag[node.name]) == set(node.parents):
                dag[node.name] = list(node.parents)
            elif node.table.is_expert_prior:
                raise UsageError(
                    f"cannot change the parents of {node.name!r}, whose CPT is an expert prior; "
                    "edit them where that CPT is defined"
                )
        notes = NoteKind.EDITED_GRAPH.build_notes(changes)
        metadata = get_fit_metadata(structure)
        if metadata and metadata.settings.hidden_causes:
            notes.append(NoteKind.PAG_NOT_KEPT())
        if isinstance(structure, Network) and metadata and not metadata.rows:
            nodes = structure.nodes.values()
            notes += NoteKind.CASES_REFITTED.build_notes(
                node.name for node in nodes if node.counts is not None and node.counts.any()
            )
        declared_variables = (
            structure.variables if isinstance(structure, Network) and not network else []
        )
        return cls(
            dag,
            replace(knowledge, required=directed_arcs),
            graph.unobserved,
            network,
            declared_variables,
            notes,
        )


def _convert_networkx(graph: Any) -> Structure:
    """Keep isolated nodes, and the attribute `directed` that `to_networkx` gives each edge."""
    edges = (
        Edge(str(source), str(target), DIRECTED if is_directed else UNDIRECTED)
        for source, target, is_directed in graph.edges(data="directed", default=graph.is_directed())
    )
    return build_structure(map(str, graph.nodes), edges)


def _has_fixed_variables(network: Network) -> bool:
    has_expert_priors = any(node.table.is_expert_prior for node in network.nodes.values())
    return bool(has_expert_priors or network.latent or network.diagram)
