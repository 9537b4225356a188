"""Partial ancestral graphs (PAGs): the causal relations identifiable with latent variables.

An arrowhead at B means that B is not an ancestor of the other endpoint, and a tail that it is. A
circle means that the independencies allow either. The orientation rules are Zhang's (2008), without
those for selection bias.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache
from itertools import combinations

from bnlearn_cli.graph.dag import Dag, find_ancestors, find_reachable, from_arcs
from bnlearn_cli.graph.pdag import Pdag


class EdgeMark(StrEnum):
    TAIL = "-"
    ARROW = ">"
    CIRCLE = "o"


TAIL, ARROW, CIRCLE = EdgeMark.TAIL, EdgeMark.ARROW, EdgeMark.CIRCLE
EdgeMarks = dict[tuple[str, str], EdgeMark]
"""`marks[a, b]` is the mark at b's end of the edge between a and b."""

SeparationPredicate = Callable[[str, str, str], bool]
"""Whether the middle variable is in the set that separates the first from the last."""


class Pag:
    def __init__(self, nodes: Iterable[str], marks: EdgeMarks) -> None:
        self.marks = marks
        self.neighbors = {
            node: set(neighbors) for node, neighbors in from_arcs(marks, nodes).items()
        }

    @classmethod
    def from_dag(
        cls, dag: Dag[str], latent: Collection[str], known_marks: EdgeMarks | None = None
    ) -> Pag:
        """Build the PAG over the observed variables of `dag`.

        Only those `known_marks` that agree with the maximal ancestral graph are applied.
        """
        mag_marks = _build_maximal_ancestral_graph(dag, latent)
        pag = cls((node for node in dag if node not in latent), dict.fromkeys(mag_marks, CIRCLE))
        pag.marks |= {
            end: mark for end, mark in (known_marks or {}).items() if mag_marks.get(end) == mark
        }
        pag.orient_edges(
            lambda a, middle, b: TAIL in (mag_marks.get((a, middle)), mag_marks[b, middle])
        )
        return pag

    def orient_edges(self, separates: SeparationPredicate) -> None:
        """Replace the circles that v-structures and the rules determine. Other marks are
        unchanged."""
        for a, middle, b in self.iter_unshielded_triples():
            if not separates(a, middle, b):
                self._replace_circle(a, middle, ARROW)
                self._replace_circle(b, middle, ARROW)
        while self._add_arrowheads(separates) or self._add_tails():
            pass

    def iter_unshielded_triples(self) -> Iterator[tuple[str, str, str]]:
        for middle, neighbors in self.neighbors.items():
            yield from (
                (a, middle, b)
                for a, b in combinations(sorted(neighbors), 2)
                if b not in self.neighbors[a]
            )

    def is_parent(self, a: str, b: str) -> bool:
        return self.marks.get((a, b)) == ARROW and self.marks[b, a] == TAIL

    def is_possible_parent(self, a: str, b: str) -> bool:
        """Return whether `a` may be a parent of `b`. The two must be adjacent."""
        return self.marks[b, a] != ARROW

    def is_visible(self, a: str, b: str) -> bool:
        """Return whether a → b is visible, which rules out a latent confounder of the two."""

        def list_collider_steps(node: str) -> list[str]:
            return [
                c
                for c in self.neighbors[node]
                if self._is_bidirected(c, node) and self.is_parent(c, b)
            ]

        incoming = (
            c
            for node in find_reachable([a], list_collider_steps)
            for c in self._list_incoming_neighbors(node)
        )
        return self.is_parent(a, b) and any(c != b and c not in self.neighbors[b] for c in incoming)

    def to_dag(self, reference: Dag[str]) -> tuple[dict[str, set[str]], set[str]]:
        """Return a DAG with this PAG, and its latent variables: one per bidirected edge.

        Ties in orientation follow `reference`. Inconsistent marks are discarded: an edge that would
        create a cycle is replaced by a latent confounder.
        """
        pairs = [(a, b) for a, b in sorted(self.marks) if a < b]
        orientable_pairs = [pair for pair in pairs if not self._is_bidirected(*pair)]
        pdag = Pdag({node: set[str]() for node in self.neighbors})
        circle_dag = Pdag(
            {node: {*self._list_circle_neighbors(node)} for node in self.neighbors}
        ).extend_to_dag(reference)
        for a, b in orientable_pairs:
            is_forward = (
                a in circle_dag[b]
                if b in self._list_circle_neighbors(a)
                else self.is_possible_parent(a, b)
            )
            arc = (a, b) if is_forward else (b, a)
            if pdag.can_orient(*arc):
                pdag.orient_edge(*arc)
        dag, latent = pdag.parents, set[str]()
        for a, b in pairs:
            if a not in dag[b] and b not in dag[a]:
                latent.add(confounder := f"\0{len(latent)}")
                dag[confounder], dag[a], dag[b] = (
                    set(),
                    {*dag[a], confounder},
                    {*dag[b], confounder},
                )
        return dag, latent

    def _replace_circle(self, a: str, b: str, mark: EdgeMark) -> None:
        if self.marks[a, b] == CIRCLE:
            self.marks[a, b] = mark

    def _list_incoming_neighbors(self, node: str) -> list[str]:
        return sorted(
            neighbor for neighbor in self.neighbors[node] if self.marks[neighbor, node] == ARROW
        )

    def _is_bidirected(self, a: str, b: str) -> bool:
        return self.marks[a, b] == self.marks[b, a] == ARROW

    def _list_circle_neighbors(self, a: str) -> list[str]:
        return [b for b in self.neighbors[a] if self.marks[a, b] == self.marks[b, a] == CIRCLE]

    def _add_arrowheads(self, separates: SeparationPredicate) -> bool:
        """Apply rules 1 to 4 to each circle, at b's end. Return whether any mark changed."""
        circles = sorted(end for end, mark in self.marks.items() if mark == CIRCLE)
        for a, b in circles:
            if self.marks[a, b] != CIRCLE:
                continue
            start = self._find_discriminating_path_start(b, a)
            if self._matches_rule_1(a, b) or (start is not None and separates(start, b, a)):
                self.marks[a, b] = TAIL
                self._replace_circle(b, a, ARROW)
            elif start is not None or self._matches_rule_2(a, b) or self._matches_rule_3(a, b):
                self.marks[a, b] = ARROW
                if start is not None:
                    self._replace_circle(b, a, ARROW)
        return any(self.marks[end] != CIRCLE for end in circles)

    def _matches_rule_1(self, a: str, b: str) -> bool:
        """Return whether an arrowhead at `b` would create a new unshielded collider."""
        return any(c not in self.neighbors[a] for c in self._list_incoming_neighbors(b))

    def _matches_rule_2(self, a: str, b: str) -> bool:
        """Return whether a tail at `b` would contradict a known non-ancestor relation."""
        intermediates = (
            c for c in self._list_incoming_neighbors(b) if self.marks.get((a, c)) == ARROW
        )
        return any(self.is_parent(a, c) or self.is_parent(c, b) for c in intermediates)

    def _matches_rule_3(self, a: str, b: str) -> bool:
        """Return whether `b` is a collider between two nonadjacent nodes and `a` is not."""
        endpoints = [
            c for c in self._list_incoming_neighbors(b) if self.marks.get((c, a)) == CIRCLE
        ]
        return any(d not in self.neighbors[c] for c, d in combinations(endpoints, 2))

    def _find_discriminating_path_start(self, b: str, last: str) -> str | None:
        """Find the start of a discriminating path for `b` (rule 4).

        The start is not adjacent to `last`, and reaches `b` through colliders that are all parents
        of `last`.
        """

        def list_collider_steps(node: str) -> list[str]:
            candidates = (
                c for c in self.neighbors[node] if c != b and self.marks[node, c] == ARROW
            )
            return [
                c
                for c in candidates
                if self.is_parent(c, last) and (node == b or self._is_bidirected(c, node))
            ]

        starts = (
            c
            for node in find_reachable([b], list_collider_steps) - {b}
            for c in self._list_incoming_neighbors(node)
        )
        return min((c for c in starts if c != last and c not in self.neighbors[last]), default=None)

    def _add_tails(self) -> bool:
        """Apply rules 8 to 10 to each edge a o-> b. Return whether any mark changed."""
        partially_directed = sorted(
            (a, b) for a, b in self.marks if (self.marks[b, a], self.marks[a, b]) == (CIRCLE, ARROW)
        )
        for a, b in partially_directed:
            parents = {c for c in self.neighbors[b] if self.is_parent(c, b)}
            possible_children = [
                c for c in self.neighbors[a] if c != b and self.is_possible_parent(a, c)
            ]
            path_ends = {
                child: self._find_uncovered_path_ends(a, child) for child in possible_children
            }
            reached_parents = (
                (path_ends[c] & parents, path_ends[d] & parents)
                for c, d in combinations(possible_children, 2)
                if d not in self.neighbors[c]
            )
            if (
                any(self.is_parent(a, c) for c in parents)
                or any(b in path_ends[c] for c in possible_children if c not in self.neighbors[b])
                or any(
                    via_c and via_d and len(via_c | via_d) > 1 for via_c, via_d in reached_parents
                )
            ):
                self.marks[b, a] = TAIL
        return any(self.is_parent(a, b) for a, b in partially_directed)

    def _find_uncovered_path_ends(self, start: str, first: str) -> set[str]:
        """Return the ends of the uncovered, potentially directed paths that begin `start`,
        `first`."""
        steps = [(start, first)]
        seen = set(steps)
        for previous, last in steps:
            for successor in self.neighbors[last] - self.neighbors[previous] - {previous, start}:
                if self.is_possible_parent(last, successor) and (last, successor) not in seen:
                    seen.add((last, successor))
                    steps.append((last, successor))
        return {last for _, last in steps}


def _build_maximal_ancestral_graph(dag: Dag[str], latent: Collection[str]) -> EdgeMarks:
    """Return the marks of the maximal ancestral graph (MAG) over the observed variables.

    Two variables are adjacent if no observed set separates them, that is, if an inducing path
    connects them: each collider on it is an ancestor of one of the two.
    """
    projected_parents = {
        node: find_reachable(
            dag[node], lambda ancestor: dag[ancestor] if ancestor in latent else ()
        )
        for node in dag
        if node not in latent
    }
    parents = {
        node: {parent for parent in projected_parents[node] if parent not in latent}
        for node in projected_parents
    }
    latent_children = from_arcs(
        (node, confounder)
        for node in projected_parents
        for confounder in projected_parents[node] - parents[node]
    )
    siblings: Mapping[str, set[str]] = {
        node: {
            sibling
            for confounder in projected_parents[node] - parents[node]
            for sibling in latent_children[confounder]
        }
        for node in projected_parents
    }
    get_ancestors = cache(lambda node: find_ancestors(dag, [node]))

    def find_district_closure(node: str, within: Collection[str]) -> set[str]:
        district = find_reachable([node], lambda member: siblings[member].intersection(within))
        return district.union(*(parents[member] for member in district))

    marks: EdgeMarks = {}
    for b in projected_parents:
        for a in parents[b]:
            marks[a, b], marks[b, a] = ARROW, TAIL
        for a in find_district_closure(b, projected_parents) - parents[b] - {b}:
            if a in find_district_closure(b, get_ancestors(a) | get_ancestors(b)):
                marks[a, b], marks[b, a] = (
                    TAIL if endpoint in get_ancestors(opposite) else ARROW
                    for endpoint, opposite in ((b, a), (a, b))
                )
    return marks
