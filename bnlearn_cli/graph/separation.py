"""d-separation: the conditional independencies that a DAG implies.

A set blocks a path if it contains a chain or fork node of the path, or if it contains neither a
collider of the path nor any descendant of that collider. A separating set of two sets of nodes
blocks every path between them.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

lazy import networkx as nx

from bnlearn_cli.graph.dag import Dag, build_child_map, find_ancestors, find_reachable, list_arcs


def find_open_path[Node: int | str](
    dag: Dag[Node], x: Collection[Node], y: Collection[Node], given: Collection[Node] = ()
) -> list[Node] | None:
    """Return a shortest path from x to y that is open given `given`, or None if there is none."""
    return next((path for path in iter_open_paths(dag, x, given) if path[-1] in y), None)


def iter_open_paths[Node: int | str](
    dag: Dag[Node], x: Collection[Node], given: Collection[Node]
) -> Iterator[list[Node]]:
    """Yield open paths from x given `given`, shortest first: at least one per reachable node."""
    children, open_colliders = build_child_map(dag), find_ancestors(dag, given)
    # A search state is the last node and whether the path entered it from a parent.
    paths = {(node, False): [node] for node in sorted(x)}
    queue = deque(paths)
    while queue:
        node, from_parent = state = queue.popleft()
        yield paths[state]
        steps = [] if node in given else [(child, True) for child in children[node]]
        if node in open_colliders if from_parent else node not in given:
            steps += [(parent, False) for parent in dag[node]]
        for step in sorted(steps):
            if step not in paths:
                paths[step] = [*paths[state], step[0]]
                queue.append(step)


@dataclass(frozen=True)
class OpenPathNode:
    """The reason why a path is open at one of its interior nodes."""

    node: str
    kind: str
    reason: str


def explain_path(dag: Dag[str], path: Sequence[str], given: Collection[str]) -> list[OpenPathNode]:
    open_nodes = []
    for previous, node, successor in zip(path, path[1:], path[2:], strict=False):
        kind = ("fork", "chain", "collider")[(previous in dag[node]) + (successor in dag[node])]
        if kind != "collider":
            reason = "it is not given"
        elif node in given:
            reason = "it is given"
        else:
            descendants = find_reachable([node], build_child_map(dag).__getitem__)
            reason = f"its descendant {min(descendants.intersection(given))} is given"
        open_nodes.append(OpenPathNode(node, kind, reason))
    return open_nodes


def find_separating_set[Node: int | str](
    dag: Dag[Node], x: Collection[Node], y: Collection[Node]
) -> list[Node] | None:
    """Return a minimum set that d-separates x from y, or None if they are adjacent.

    The set is a minimum vertex cut in the moral graph of their ancestors.
    """
    candidates = sorted(find_ancestors(dag, [*x, *y]).difference(x, y))
    source, sink = -1, -2
    node_index = {node: index for index, node in enumerate(candidates)}
    node_index |= dict.fromkeys(x, source) | dict.fromkeys(y, sink)
    moral_edges = {
        edge
        for node in node_index
        for edge in combinations(sorted({node_index[member] for member in (node, *dag[node])}), 2)
    }
    if (sink, source) in moral_edges:
        return None
    moral_graph: nx.Graph[int] = nx.Graph([(a, b) for a, b in sorted(moral_edges)])
    moral_graph.add_nodes_from([source, sink])
    return [candidates[index] for index in sorted(nx.minimum_node_cut(moral_graph, source, sink))]


def find_connecting_set[Node: int | str](dag: Dag[Node], x: Node, y: Node) -> list[Node] | None:
    """Return a set given which x and y are d-connected, or None if no path connects them."""
    path = find_open_path(dag, [x], [y])
    if path:
        return []

    skeleton: nx.Graph[Node] = nx.Graph(sorted(list_arcs(dag)))
    skeleton.add_nodes_from([x, y])
    if not nx.has_path(skeleton, x, y):
        return None
    path = nx.shortest_path(skeleton, x, y)
    triples = zip(path, path[1:], path[2:], strict=False)
    return sorted(node for a, node, b in triples if a in dag[node] and b in dag[node])
