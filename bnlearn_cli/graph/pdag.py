"""Partially directed acyclic graphs (PDAGs) and Meek's orientation rules."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from bnlearn_cli.graph.dag import Arc, Dag, find_ancestors


class Pdag[Node: int | str]:
    """A skeleton whose edges are oriented incrementally. It never contains a directed cycle."""

    def __init__(self, skeleton: Mapping[Node, set[Node]]) -> None:
        self.adjacent: Mapping[Node, set[Node]] = skeleton
        self.parents: dict[Node, set[Node]] = {node: set() for node in skeleton}
        self.undirected: dict[Node, set[Node]] = {
            node: set(neighbors) for node, neighbors in skeleton.items()
        }

    def can_orient(self, a: Node, b: Node) -> bool:
        return a in self.parents[b] or b not in find_ancestors(self.parents, [a])

    def orient_edge(self, a: Node, b: Node) -> None:
        self.parents[b].add(a)
        self.undirected[a].discard(b)
        self.undirected[b].discard(a)

    def apply_meek_rules(self, start_nodes: Iterable[Node] | None = None) -> dict[Arc[Node], str]:
        """Apply Meek's (1995) rules to a fixed point, and return each new arc with its reason."""
        reasons: dict[Arc[Node], str] = {}
        pending = set(self.undirected if start_nodes is None else start_nodes)
        while pending:
            nodes, pending = sorted(pending), set()
            undirected = [(a, b) for a in nodes for b in sorted(self.undirected[a])]
            for a, b in undirected:
                reason = b in self.undirected[a] and self._explain_compelled(a, b)
                if reason and self.can_orient(a, b):
                    self.orient_edge(a, b)
                    reasons[a, b] = reason
                    pending |= self.adjacent[a] | self.adjacent[b]
        return reasons

    def copy(self) -> Pdag[Node]:
        clone = Pdag(self.adjacent)
        for node, parents in self.parents.items():
            for parent in parents:
                clone.orient_edge(parent, node)
        return clone

    def extend_to_dag(self, reference: Dag[Node] | None = None) -> dict[Node, set[Node]]:
        """Orient the remaining edges, avoiding new v-structures where possible.

        If both orientations are valid, an edge follows the DAG `reference`.
        """
        for a in sorted(self.undirected):
            while self.undirected[a]:
                b = min(self.undirected[a])
                arc = (b, a) if reference and b in reference[a] else (a, b)
                self.orient_edge(*(arc if self.can_orient(*arc) else arc[::-1]))
                self.apply_meek_rules(self.adjacent[a] | self.adjacent[b])
        return self.parents

    def _explain_compelled(self, a: Node, b: Node) -> str | None:
        """Return the reason why a - b is compelled to be a → b, or None if it is not."""
        return (
            self._check_meek_rule_1(a, b)
            or self._check_meek_rule_2(a, b)
            or self._check_meek_rule_3(a, b)
            or self._check_meek_rule_4(a, b)
        )

    def _check_meek_rule_1(self, a: Node, b: Node) -> str | None:
        if nonadjacent := self.parents[a] - self.adjacent[b]:
            return f"the reverse would make a collider {min(nonadjacent)} → {a} ← {b}"
        return None

    def _check_meek_rule_2(self, a: Node, b: Node) -> str | None:
        if intermediates := [c for c in self.parents[b] if a in self.parents[c]]:
            return f"the reverse would close a cycle with {a} → {min(intermediates)} → {b}"
        return None

    def _check_meek_rule_3(self, a: Node, b: Node) -> str | None:
        for c, d in combinations(sorted(self.undirected[a] & self.parents[b]), 2):
            if c not in self.adjacent[d]:
                return f"the reverse would force a cycle or a collider {c} → {a} ← {d}"
        return None

    def _check_meek_rule_4(self, a: Node, b: Node) -> str | None:
        for c in sorted(self.adjacent[a] & self.parents[b]):
            if nonadjacent := (self.parents[c] & self.undirected[a]) - self.adjacent[b] - {b}:
                return (
                    f"the reverse would force a cycle or a collider {min(nonadjacent)} → {a} ← {b}"
                )
        return None
