"""Edits a given graph minimally so that it satisfies the background knowledge."""

from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.dag import Arc, build_neighbor_map, find_cycle, from_arcs
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.pdag import Pdag
from bnlearn_cli.graph.structure import Structure


def apply_knowledge(
    graph: Structure, knowledge: Knowledge
) -> tuple[dict[str, list[str]], list[Arc[str]], list[str]]:
    """Return the edited DAG, its directed arcs, and a description of each change.

    A required arc is added or reoriented. A forbidden directed edge is removed, and an undirected
    edge with one forbidden orientation gets the opposite orientation.
    """
    directed_arcs, undirected_arcs, changes = (
        list(dict.fromkeys(knowledge.required)),
        list[Arc[str]](),
        [],
    )
    edges_by_pair, required_pairs = (
        {edge.pair: edge for edge in graph.edges},
        set(map(frozenset, directed_arcs)),
    )
    for a, b in directed_arcs:
        if (edge := edges_by_pair.get(frozenset((a, b)))) is None:
            changes.append(f"added {a} → {b}")
        elif not edge.directed or edge.source != a:
            changes.append(f"turned {edge} into {a} → {b}")
    for edge in (edge for edge in graph.edges if edge.pair not in required_pairs):
        orientations = [(edge.source, edge.target), (edge.target, edge.source)][: 2 - edge.directed]
        allowed = [arc for arc in orientations if not knowledge.is_forbidden(*arc)]
        (undirected_arcs if len(allowed) == 2 else directed_arcs).extend(allowed[:1])
        if not allowed:
            changes.append(f"dropped {edge}")
        elif allowed != orientations:
            changes.append("turned {} into {} → {}".format(edge, *allowed[0]))
    if cycle := find_cycle(from_arcs(directed_arcs)):
        raise BnlearnError(f"the edited graph would have a cycle: {' → '.join(cycle)}")
    if not changes:
        return {name: list(parents) for name, parents in graph.dag.items()}, directed_arcs, changes
    reference = from_arcs([*directed_arcs, *undirected_arcs], graph.nodes)
    pdag = Pdag(build_neighbor_map(reference))
    for arc in directed_arcs:
        pdag.orient_edge(*arc)
    pdag.apply_meek_rules()
    return (
        {name: sorted(parents) for name, parents in pdag.extend_to_dag(reference).items()},
        directed_arcs,
        changes,
    )
