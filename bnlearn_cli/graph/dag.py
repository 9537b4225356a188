"""Directed acyclic graphs, represented as a mapping from each node to its parents."""

from collections.abc import Callable, Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

type Dag[Node] = Mapping[Node, Collection[Node]]
type Arc[Node] = tuple[Node, Node]


def list_arcs[Node: int | str](dag: Dag[Node]) -> list[Arc[Node]]:
    return [(parent, node) for node, parents in dag.items() for parent in parents]


def from_arcs[Node: int | str](
    arcs: Iterable[Arc[Node]], nodes: Iterable[Node] = ()
) -> dict[Node, list[Node]]:
    dag: dict[Node, list[Node]] = {node: [] for node in nodes}
    for parent, node in dict.fromkeys(arcs):
        dag.setdefault(parent, [])
        dag.setdefault(node, []).append(parent)
    return dag


def build_child_map[Node: int | str](dag: Dag[Node]) -> dict[Node, list[Node]]:
    return from_arcs(((node, parent) for parent, node in list_arcs(dag)), dag)


def build_neighbor_map[Node: int | str](dag: Dag[Node]) -> dict[Node, set[Node]]:
    return {node: {*dag[node], *children} for node, children in build_child_map(dag).items()}


def find_reachable[Node: int | str](
    start: Iterable[Node], get_successors: Callable[[Node], Iterable[Node]]
) -> set[Node]:
    """Return the `start` nodes and all nodes reachable from them through `get_successors`."""
    stack = list(start)
    visited = set(stack)
    while stack:
        for node in get_successors(stack.pop()):
            if node not in visited:
                visited.add(node)
                stack.append(node)
    return visited


def find_ancestors[Node: int | str](dag: Dag[Node], nodes: Iterable[Node]) -> set[Node]:
    """Return `nodes` and all their ancestors."""
    return find_reachable(nodes, dag.__getitem__)


def find_markov_blanket[Node: int | str](dag: Dag[Node], node: Node) -> list[Node]:
    """Return the node's parents, its children and their other parents."""
    families = ([child, *parents] for child, parents in dag.items() if node in parents)
    return sorted(set(dag[node]).union(*families) - {node})


def sort_topologically[Node: int | str](dag: Dag[Node]) -> list[Node]:
    """Return a topological order that does not depend on the mapping's insertion order."""
    return list(TopologicalSorter({node: sorted(dag[node]) for node in sorted(dag)}).static_order())


def find_cycle[Node: int | str](dag: Dag[Node]) -> list[Node] | None:
    """Return a directed cycle with its first node repeated at the end, or None if there is none."""
    try:
        TopologicalSorter(dag).prepare()
    except CycleError as error:
        return list(error.args[1])
    return None
