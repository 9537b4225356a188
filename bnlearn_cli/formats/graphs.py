"""Builds a `Structure`, without CPTs, from parsed edges."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.assemble import check_acyclic
from bnlearn_cli.graph.dag import build_neighbor_map, from_arcs, list_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.pag import ARROW, CIRCLE, TAIL, Pag
from bnlearn_cli.graph.pdag import Pdag
from bnlearn_cli.graph.structure import DIRECTED, UNDIRECTED, Edge, Structure, collect_edge_marks

BIDIRECTED = ARROW, ARROW
FALSE_VALUES = "no", "false", "0"  # Attribute values that disable a node's flag.


def parse_edge(left: str, symbol: str, right: str) -> Edge:
    """Parse a `symbol` such as `-->`, `<-o`, `---` or `@->`, with any arrowhead at the target."""
    marks_by_character = {"<": ARROW, ">": ARROW, "o": CIRCLE, "@": CIRCLE}
    left_mark, right_mark = (
        marks_by_character.get(character, TAIL) for character in (symbol[0], symbol[-1])
    )
    return (
        Edge(right, left, (right_mark, left_mark))
        if left_mark == ARROW and right_mark != ARROW
        else Edge(left, right, (left_mark, right_mark))
    )


def build_structure(
    nodes: Iterable[str],
    edges: Iterable[Edge],
    unobserved: Collection[str] = (),
    is_pag: bool = False,
    selection_variables: Collection[str] = (),
) -> Structure:
    """Build a structure in which every directed edge is required.

    Outside a partial ancestral graph (PAG), A ↔ B becomes a latent confounder of A and B.
    `selection_variables` determine which cases are in the data.
    """
    edges = list(dict.fromkeys(edges))
    names = list(
        dict.fromkeys([*nodes, *(name for edge in edges for name in (edge.source, edge.target))])
    )
    if not names:
        raise BnlearnError("the graph has no variables")
    for edge in edges:
        if edge.source == edge.target:
            raise BnlearnError(f"{edge.source} has an edge to itself; self-loops are unsupported")
        if {*edge.marks} == {TAIL, CIRCLE}:
            raise BnlearnError(
                f"the edge between {edge.source} and {edge.target} has a tail and a circle mark, "
                "which is unsupported"
            )
    check_acyclic(from_arcs((edge.source, edge.target) for edge in edges if edge.directed))
    if is_pag or any(CIRCLE in edge.marks for edge in edges):
        marks = collect_edge_marks(
            replace(edge, marks=(CIRCLE, CIRCLE)) if edge.marks == UNDIRECTED else edge
            for edge in edges
        )
        dag, latent = Pag(names, marks).to_dag(dict.fromkeys(names, ()))
        graph = Structure.from_dag({name: sorted(dag[name] - latent) for name in names}).attach_pag(
            marks
        )
        return replace(graph, unobserved=list(unobserved), selected=list(selection_variables))
    confounders = {
        f"cause of {edge.source} and {edge.target}": edge
        for edge in edges
        if edge.marks == BIDIRECTED
    }
    directed_arcs = [(edge.source, edge.target) for edge in edges if edge.directed]
    directed_arcs += [
        (name, endpoint)
        for name, edge in confounders.items()
        for endpoint in (edge.source, edge.target)
    ]
    reference_graph = from_arcs(
        [
            *directed_arcs,
            *((edge.source, edge.target) for edge in edges if edge.marks == UNDIRECTED),
        ],
        names,
    )
    pdag, required_arcs = Pdag(build_neighbor_map(reference_graph)), set(directed_arcs)
    for arc in directed_arcs:
        pdag.orient_edge(*arc)
    pdag.apply_meek_rules()
    dag = pdag.extend_to_dag(reference_graph)
    oriented_arcs = dict.fromkeys(
        (source, target) if source in dag[target] else (target, source)
        for source, target in list_arcs(reference_graph)
    )
    structure_edges = [
        Edge(*arc, DIRECTED if arc in required_arcs else UNDIRECTED) for arc in oriented_arcs
    ]
    return Structure(
        list(reference_graph),
        structure_edges,
        Knowledge(directed_arcs),
        unobserved=[*unobserved, *confounders],
        selected=list(selection_variables),
    )
