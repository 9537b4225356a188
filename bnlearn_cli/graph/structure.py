"""A graph of named variables, with a mark at both ends of each edge. It has no CPTs."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

lazy import networkx as nx

from bnlearn_cli.graph.dag import Arc, Dag, build_neighbor_map, from_arcs, list_arcs
from bnlearn_cli.graph.equivalence import (
    POSTERIOR_CONSENSUS,
    UNDETERMINED,
    UNSTABLE,
    OrientationBasis,
    OrientationReason,
    find_compelled_arcs,
)
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.pag import ARROW, CIRCLE, TAIL, EdgeMark, EdgeMarks
from bnlearn_cli.graph.pdag import Pdag

Sign = Literal["+", "-"]
DIRECTED, UNDIRECTED = (TAIL, ARROW), (TAIL, TAIL)
FORWARD, BACKWARD, UNORIENTED, ABSENT = "><-."  # an edge's orientation in a CPDAG sample
PAG_TYPES = {
    "-->": DIRECTED,
    "<->": (ARROW, ARROW),
    "o->": (CIRCLE, ARROW),
    "o-o": (CIRCLE, CIRCLE),
}
_SYMBOLS = {UNDIRECTED: "—"} | dict(zip(PAG_TYPES.values(), ("→", "↔", "o→", "o—o"), strict=True))


@dataclass(frozen=True)
class Edge:
    """An edge and its statistics.

    An undirected edge takes its source and target from one DAG of the equivalence class.
    """

    source: str
    target: str
    marks: tuple[EdgeMark, EdgeMark]  # at the source, and at the target
    cmi: float | None = None  # conditional mutual information, given `get_conditioning_set`
    epsilon: float | None = None
    size: float | None = None  # effect size from 0 to 1, comparable to a partial correlation
    probability: float | None = None  # probability that the endpoints are adjacent
    direction: float | None = None  # probability of source → target, given adjacency
    strength: float | None = None  # proportion of bootstrap replicates that contain the edge
    forward: float | None = None  # proportion with source → target
    backward: float | None = None  # proportion with target → source
    form: str = "table"  # local model family under which the CMI was estimated
    sign: Sign | None = None  # "+" if higher source states predict higher target states
    tied: bool = False  # whether it is undirected because of graphs outside the equivalence class
    given: tuple[str, ...] | None = None  # conditioning set; None means the other parents
    experimental: bool = False  # whether interventions on an endpoint identify its orientation
    shown_by_noise: bool = False  # whether non-Gaussian noise identifies its orientation

    def __str__(self) -> str:
        return f"{self.source} {_SYMBOLS[self.marks]} {self.target}"

    @property
    def type(self) -> str:
        """The marks in PAG notation: `-->`, `<->`, `o->` or `o-o`."""
        return f"{self.marks[0].replace('>', '<')}-{self.marks[1]}"

    @property
    def directed(self) -> bool:
        return self.marks == DIRECTED

    @property
    def adjacency_probability(self) -> float | None:
        """The probability of adjacency. Model format 2 stores it only as a bootstrap strength."""
        return self.strength if self.probability is None else self.probability

    @property
    def magnitude(self) -> float:
        """The effect size. For earlier model formats, it is derived from the CMI in excess of ε."""
        return (
            to_correlation((self.cmi or 0) - (self.epsilon or 0))
            if self.size is None
            else self.size
        )

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.source, self.target))

    @property
    def attributes(self) -> dict[str, object]:
        """The `directed` flag and all statistics that are not None."""
        attributes = {
            "directed": self.directed,
            "cmi": self.cmi,
            "epsilon": self.epsilon,
            "size": self.size,
            "probability": self.probability,
            "direction": self.direction,
            "strength": self.strength,
            "forward": self.forward,
            "backward": self.backward,
            "sign": self.sign,
        }
        return {key: value for key, value in attributes.items() if value is not None}

    def get_conditioning_set(self, dag: Dag[str]) -> list[str]:
        """Return the conditioning set of the edge's independence test."""
        if self.given is not None:
            return list(self.given)
        return [parent for parent in dag[self.target] if parent != self.source]


def to_correlation(nats: float) -> float:
    """Return the correlation of two normal variables with mutual information `nats` (Linfoot
    1957)."""
    return round(math.sqrt(1 - math.exp(-2 * max(nats, 0))), 4)


def collect_edge_marks(edges: Iterable[Edge]) -> EdgeMarks:
    return {
        end: mark
        for edge in edges
        for end, mark in zip(
            ((edge.target, edge.source), (edge.source, edge.target)), edge.marks, strict=True
        )
    }


@dataclass(frozen=True, eq=False)
class Structure:
    """A graph without CPTs: the structure of a network, or one loaded from an edge list.

    Attributes:
        nodes: The names of the variables.
        edges: The edges, with their marks and any statistics.
        knowledge: The background knowledge that oriented edges, in addition to v-structures.
        rival_edges: Probable edges that were not selected.
        pag: The edges of the partial ancestral graph, if latent confounders were allowed.
        unobserved: The latent variables.
        selected: The selection variables, which determine the cases that are in the data.
        orientations: The joint orientations of the `tied` edges in the posterior samples. Each key
            has one character per edge, in order, and maps to its proportion of the samples.
    """

    nodes: Sequence[str]
    edges: Sequence[Edge]
    knowledge: Knowledge = field(default_factory=Knowledge)
    rival_edges: Sequence[Edge] = ()
    pag: Sequence[Edge] | None = None
    unobserved: Sequence[str] = ()
    orientations: Mapping[str, float] = field(default_factory=dict)
    selected: Sequence[str] = ()

    @classmethod
    def from_dag(
        cls,
        dag: Dag[str],
        knowledge: Knowledge | None = None,
        by_experiment: Collection[Arc[str]] = (),
        by_noise: Collection[Arc[str]] = (),
    ) -> Structure:
        """Build the CPDAG of `dag`.

        An edge is directed only if v-structures, `knowledge`, `by_experiment` or `by_noise` compel
        its orientation.
        """
        knowledge = knowledge or Knowledge()
        compelled = find_compelled_arcs(
            dag, knowledge.list_oriented_arcs(dag), by_experiment, by_noise
        )
        edges = [
            Edge(
                *arc,
                DIRECTED if arc in compelled else UNDIRECTED,
                experimental=arc in by_experiment,
                shown_by_noise=arc in by_noise,
            )
            for arc in sorted(list_arcs(dag))
        ]
        return cls(list(dag), edges, knowledge)

    @classmethod
    def from_causal_dag(cls, dag: Dag[str]) -> Structure:
        """Build the structure of a user-specified causal DAG, in which every edge is directed."""
        arcs = list_arcs(dag)
        return cls(list(dag), [Edge(*arc, DIRECTED) for arc in arcs], Knowledge(arcs))

    def attach_pag(self, marks: EdgeMarks) -> Structure:
        marked_pairs = ((a, b, (marks[b, a], marks[a, b])) for a, b in sorted(marks))
        return replace(
            self,
            pag=[
                Edge(a, b, edge_marks)
                for a, b, edge_marks in marked_pairs
                if edge_marks in PAG_TYPES.values() and (edge_marks[0] != edge_marks[1] or a < b)
            ],
        )

    @cached_property
    def display_edges(self) -> Sequence[Edge]:
        """The PAG's edges with the statistics of the matching DAG edges, or `edges` without a
        PAG."""
        if self.pag is None:
            return self.edges
        edge_pairs = (
            (pag_edge, self.find_edge(pag_edge.source, pag_edge.target) or pag_edge)
            for pag_edge in self.pag
        )
        return [
            replace(
                pag_edge,
                cmi=dag_edge.cmi,
                epsilon=dag_edge.epsilon,
                size=dag_edge.size,
                probability=dag_edge.probability,
                strength=dag_edge.strength,
                sign=dag_edge.sign,
            )
            for pag_edge, dag_edge in edge_pairs
        ]

    @cached_property
    def dag(self) -> dict[str, tuple[str, ...]]:
        """Each variable's parents, with every edge oriented from its source to its target."""
        dag = from_arcs(((edge.source, edge.target) for edge in self.edges), self.nodes)
        return {name: tuple(parents) for name, parents in dag.items()}

    def find_edge(self, a: str, b: str, in_pag: bool = False) -> Edge | None:
        return self._edges_by_pair[in_pag].get(frozenset((a, b)))

    def group_neighbors(self, name: str) -> dict[str, list[str]]:
        """Group the variables adjacent to `name` into parents, children and other neighbors."""
        groups: dict[str, list[str]] = {"parents": [], "children": [], "neighbours": []}
        for edge in self.incident_edges[name]:
            kind = (
                "neighbours"
                if not edge.directed
                else "parents"
                if edge.target == name
                else "children"
            )
            groups[kind] += edge.pair - {name}
        return groups

    @cached_property
    def latent_indicators(self) -> dict[str, list[str]]:
        """For each latent variable that has any, the children that have no other edge."""
        indicators: dict[str, list[str]] = {}
        for edge in self.edges:
            is_from_latent = edge.directed and edge.source in self.unobserved
            if is_from_latent and len(self.incident_edges[edge.target]) == 1:
                indicators.setdefault(edge.source, []).append(edge.target)
        return indicators

    @cached_property
    def incident_edges(self) -> dict[str, list[Edge]]:
        """Each variable's edges in `display_edges`."""
        edges_by_node: dict[str, list[Edge]] = {name: [] for name in self.nodes}
        for edge in self.display_edges:
            for name in edge.pair:
                edges_by_node[name].append(edge)
        return edges_by_node

    def explain_orientation(self, edge: Edge) -> OrientationReason:
        """Return the reason for the edge's orientation, or for its lack of one."""
        if edge.tied:
            return UNSTABLE
        default_reason = POSTERIOR_CONSENSUS if edge.directed and edge.direction else UNDETERMINED
        return self._orientation_reasons.get((edge.source, edge.target), default_reason)

    def get_orientation_basis(self, edge: Edge) -> OrientationBasis:
        return self.explain_orientation(edge).cause

    def symmetrize_conditioning_sets(self) -> list[Edge]:
        """Return the edges, with a symmetric conditioning set for each undirected edge.

        The set contains the parents of both endpoints along directed edges, and their common
        undirected neighbors, so it does not depend on the DAG's orientation of the edge.
        """
        parents, neighbors = ({name: set[str]() for name in self.nodes} for _ in range(2))
        for edge in self.edges:
            (parents if edge.directed else neighbors)[edge.target].add(edge.source)
            if not edge.directed:
                neighbors[edge.source].add(edge.target)

        def symmetrize_edge(edge: Edge) -> Edge:
            a, b = edge.source, edge.target
            given = parents[a] | parents[b] | (neighbors[a] & neighbors[b])
            is_default = edge.directed or given == {*self.dag[b]} - {a}
            return replace(edge, given=None if is_default else tuple(sorted(given)))

        return list(map(symmetrize_edge, self.edges))

    def to_networkx(self) -> nx.DiGraph[str]:
        """Return the DAG as a networkx graph, with `Edge.attributes` on each arc."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((edge.source, edge.target, edge.attributes) for edge in self.edges)
        return graph

    @cached_property
    def _edges_by_pair(self) -> list[dict[frozenset[str], Edge]]:
        return [{edge.pair: edge for edge in edges} for edges in (self.edges, self.pag or ())]

    @cached_property
    def _orientation_reasons(self) -> dict[Arc[str], OrientationReason]:
        by_experiment = [(edge.source, edge.target) for edge in self.edges if edge.experimental]
        by_noise = [(edge.source, edge.target) for edge in self.edges if edge.shown_by_noise]
        reasons = find_compelled_arcs(
            self.dag, self.knowledge.list_oriented_arcs(self.dag), by_experiment, by_noise
        )
        for a, b in reasons:
            if self.knowledge.is_lagged(a):
                reasons[a, b] = OrientationReason(
                    OrientationBasis.TIME, f"{a} is settled before {b} is"
                )
            elif self.knowledge.is_exogenous_relative_to(a, b):
                reasons[a, b] = OrientationReason(
                    OrientationBasis.EXOGENEITY, f"nothing in a table causes {a}"
                )
        for name, indicators in self.latent_indicators.items():
            for indicator in indicators:
                reasons[name, indicator] = OrientationReason(
                    OrientationBasis.MEASUREMENT, f"{indicator} is a sign of {name}"
                )
        return reasons


def build_pdag(dag: Dag[str], edges: Sequence[Edge]) -> Pdag[str]:
    """Return the skeleton of `dag`, with the directed edges of `edges` oriented."""
    pdag = Pdag(build_neighbor_map(dag))
    for edge in edges:
        if edge.directed:
            pdag.orient_edge(edge.source, edge.target)
    return pdag
