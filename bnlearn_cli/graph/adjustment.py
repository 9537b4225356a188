"""Covariate adjustment sets that identify the causal effect of x on y.

A set is valid if it blocks every non-causal path and contains no mediator and no descendant of a
mediator or of y (Shpitser et al. 2010). The valid sets therefore separate x from y in the moral
graph of their ancestors, after the first edge of each causal path is removed (van der Zander et al.
2014).
"""

import heapq
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from bnlearn_cli.graph.dag import Dag, build_child_map, find_ancestors, find_reachable
from bnlearn_cli.graph.pag import Pag
from bnlearn_cli.graph.separation import find_open_path, iter_open_paths


class AdjustmentCriterion:
    """The adjustment criterion for one DAG.

    Variables in `latent` or `excluded` cannot be adjusted for. The data are always conditioned on
    the `selected` variables, even if that introduces bias.
    """

    def __init__(
        self,
        dag: Dag[str],
        x: str,
        y: str,
        latent: Collection[str] = (),
        excluded: Collection[str] = (),
        selected: Collection[str] = (),
    ) -> None:
        self.dag, self.x, self.y, self.latent = dag, x, y, set(latent)
        get_children = build_child_map(dag).__getitem__
        causal_nodes = (find_reachable([x], get_children) - {x}) & find_ancestors(dag, [y])
        self.has_causal_path, self.mediators = bool(causal_nodes), causal_nodes - {y}
        self.forbidden = {x, y, *excluded, *find_reachable(causal_nodes, get_children)}
        self._backdoor_graph = {
            node: [parent for parent in dag[node] if parent != x or node not in causal_nodes]
            for node in dag
        }
        self.selected = set(selected)
        ancestors = find_ancestors(dag, [x, y, *selected])
        self._moral_graph: dict[str, set[str]] = {
            node: set() for node in ancestors - (self.selected - {x, y})
        }
        for family in (
            {node, *self._backdoor_graph[node]} & self._moral_graph.keys() for node in ancestors
        ):
            for member in family:
                self._moral_graph[member] |= family - {member}

    @classmethod
    def from_pag(
        cls,
        pag: Pag,
        reference: Dag[str],
        x: str,
        y: str,
        hidden: Collection[str],
        selected: Collection[str] = (),
    ) -> AdjustmentCriterion | None:
        """Build the generalized criterion of Perković et al. (2018).

        Return None if the PAG is not amenable: a possibly causal path from x starts with an edge
        that is not visible.
        """

        def list_possible_children(node: str) -> list[str]:
            return [
                neighbor
                for neighbor in pag.neighbors[node]
                if neighbor != x and pag.is_possible_parent(node, neighbor)
            ]

        possible_ancestors = find_reachable(
            [y],
            lambda node: [
                neighbor
                for neighbor in pag.neighbors[node] - {x}
                if pag.is_possible_parent(neighbor, node)
            ],
        )
        if not all(
            pag.is_visible(x, child)
            for child in possible_ancestors.intersection(list_possible_children(x))
        ):
            return None
        dag, latent = pag.to_dag(reference)
        return cls(
            dag,
            x,
            y,
            {*latent, *hidden},
            find_reachable(
                find_reachable([x], list_possible_children) & possible_ancestors,
                list_possible_children,
            ),
            selected,
        )

    @property
    def is_reversed(self) -> bool:
        """Whether y is an ancestor of x."""
        return self.y in find_ancestors(self.dag, [self.x])

    @cached_property
    def efficient_set(self) -> list[str] | None:
        """The valid set closest to y, or None if no valid set exists. Without latent variables, it
        minimizes the asymptotic variance (Henckel et al. 2022; Rotnitzky and Smucler 2020)."""
        if self.selected & (self.forbidden - {self.x}):
            return None
        separator = self._find_nearest_separator([self.y], self.x)
        return None if separator is None else sorted(separator)

    def iter_minimal_sets(self) -> Iterator[list[str]]:
        """Yield the minimal valid sets, in approximate order of size.

        Each new separator results from moving one member into x's component (Kloks and Kratsch
        1998).
        """
        if self.efficient_set is None:
            return
        initial_separators = (
            self._find_minimal_separator([self.x], self.y),
            self._find_minimal_separator([self.y], self.x),
        )
        seen = {separator for separator in initial_separators if separator is not None}
        heap = sorted((len(separator), separator) for separator in seen)
        while heap:
            members = heapq.heappop(heap)[1]
            yield list(members)
            component = self._find_component(self.x, members)
            for candidate in (
                self._find_minimal_separator([*component, member], self.y) for member in members
            ):
                if candidate is not None and candidate not in seen:
                    seen.add(candidate)
                    heapq.heappush(heap, (len(candidate), candidate))

    def explain_invalidity(self, names: Collection[str]) -> str | None:
        """Return the reason why `names` is not a valid adjustment set, or None if it is valid."""
        for name in sorted(self.selected & (self.forbidden - {self.x})):
            return f"the selection variable {name} is in the forbidden set for adjustment"
        names = {*names, *self.selected} - {self.x}
        for name in sorted(self.forbidden.intersection(names)):
            reason = (
                "carries part of the effect"
                if name in self.mediators
                else "may be a consequence of it"
            )
            return f"{name} {reason}"
        if path := find_open_path(self._backdoor_graph, [self.x], [self.y], names):
            labels = ("(hidden)" if node.startswith("\0") else node for node in path)
            return f"it leaves open the path {' — '.join(labels)}"
        return None

    def find_instrument_covariates(self, z: str) -> list[str] | None:
        """Return covariates that make `z` a conditional instrument, or None if there are none.

        Given the covariates, `z` is d-connected to x, and to y only through x.
        """
        inadmissible = (
            find_reachable([self.x], build_child_map(self.dag).__getitem__) | self.forbidden
        )
        covariates = (
            find_ancestors(self._backdoor_graph, [self.y, z])
            - inadmissible
            - self.latent
            - self.selected
            - {z}
        )
        if z in inadmissible | self.latent | self.selected or self.selected & inadmissible:
            return None
        if find_open_path(self._backdoor_graph, [z], [self.y], covariates | self.selected):
            return None
        return (
            sorted(covariates)
            if find_open_path(self.dag, [z], [self.x], covariates | self.selected)
            else None
        )

    def find_colliders(self, given: Collection[str]) -> set[str]:
        """Return the variables that would open a path if added to the valid set `given`."""
        reachable_from_x, reachable_from_y = (
            {path[-1] for path in iter_open_paths(self._backdoor_graph, [endpoint], given)}
            for endpoint in (self.x, self.y)
        )
        return (reachable_from_x & reachable_from_y).difference(
            given, self.mediators, (self.x, self.y)
        )

    def _find_nearest_separator(self, sources: Iterable[str], target: str) -> set[str] | None:
        """Return the adjustable boundary closest to `sources`, or None if `target` is inside it."""

        def iter_unadjustable_neighbors(node: str) -> Iterable[str]:
            return (
                neighbor
                for neighbor in self._moral_graph[node]
                if neighbor in self.forbidden or neighbor in self.latent
            )

        region = find_reachable(sources, iter_unadjustable_neighbors)
        return None if target in region else self._get_neighbors(region)

    def _find_minimal_separator(
        self, sources: Iterable[str], target: str
    ) -> tuple[str, ...] | None:
        separator = self._find_nearest_separator(sources, target)
        return (
            None
            if separator is None
            else tuple(sorted(self._get_neighbors(self._find_component(target, separator))))
        )

    def _find_component(self, node: str, separator: Collection[str]) -> set[str]:
        return find_reachable(
            [node], lambda member: self._moral_graph[member].difference(separator)
        )

    def _get_neighbors(self, region: set[str]) -> set[str]:
        return set().union(*(self._moral_graph[node] for node in region)) - region
