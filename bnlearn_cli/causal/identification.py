"""Identification of an effect in each DAG that a graph represents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bnlearn_cli.graph.adjustment import AdjustmentCriterion
from bnlearn_cli.graph.dag import (
    Arc,
    Dag,
    build_child_map,
    find_ancestors,
    find_reachable,
    from_arcs,
)
from bnlearn_cli.graph.equivalence import A_PRIORI_BASES
from bnlearn_cli.graph.pag import Pag
from bnlearn_cli.graph.structure import collect_edge_marks
from bnlearn_cli.inference.interventions import (
    enumerate_orientations,
    find_relevant_undirected_edges,
)
from bnlearn_cli.network.network import Model, get_intended_structure
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name

MAX_ADJUSTMENT_SETS = 100  # listed per orientation case


@dataclass(frozen=True)
class OrientationCase:
    """One orientation of the relevant undirected edges."""

    arcs: list[Arc[str]]
    adjustment: AdjustmentCriterion
    minimal_sets: list[list[str]]
    weight: float = 1.0  # its fraction of the posterior DAG samples

    @property
    def has_no_effect(self) -> bool:
        """Whether x cannot affect y in this case, so that there is nothing to estimate."""
        adjustment = self.adjustment
        return not adjustment.has_causal_path and (adjustment.is_reversed or not self.minimal_sets)

    def select_adjustment_set(
        self, has_rows: bool, predecessors: Collection[str] | None
    ) -> tuple[str, ...] | None:
        """Return the set to adjust for, or None if there is nothing to estimate.

        With CPTs, every valid set gives the same estimate. With data, the most efficient is used.
        In a learned graph (`predecessors` is not None), x's parents are added, since their edges to
        y may have been too weak to detect (Belloni et al. 2014).
        """
        adjustment = self.adjustment
        if self.has_no_effect or adjustment.efficient_set is None:
            return None
        if not has_rows:
            return tuple(self.minimal_sets[0]) if adjustment.has_causal_path else None
        efficient = self.find_efficient_set(predecessors) or []
        with_parents = sorted(
            {*efficient, *adjustment.dag[adjustment.x]} - adjustment.latent - adjustment.forbidden
        )
        return tuple(
            efficient
            if predecessors is None or adjustment.explain_invalidity(with_parents)
            else with_parents
        )

    def find_efficient_set(self, predecessors: Collection[str] | None) -> list[str] | None:
        """Return the efficient set, restricted in a learned graph to pre-treatment variables.

        A learned graph may lack weak edges, so a missing edge from x is not enough: a covariate
        must be an ancestor of x or one of its known `predecessors`.
        """
        adjustment = self.adjustment
        if predecessors is None or adjustment.efficient_set is None:
            return adjustment.efficient_set
        pretreatment = {*predecessors, *find_ancestors(adjustment.dag, [adjustment.x])}
        retained = pretreatment.intersection(adjustment.efficient_set)
        with_parents = (
            retained.union(adjustment.dag[adjustment.x]) - adjustment.latent - adjustment.forbidden
        )
        valid_sets = (
            sorted(names)
            for names in (retained, with_parents)
            if not adjustment.explain_invalidity(names)
        )
        return next(
            valid_sets, min(self.minimal_sets, key=lambda names: len(set(names) - pretreatment))
        )


def find_orientation_cases(
    model: Model, x: str, y: str, unobserved: Collection[str], x_precedes_y: bool
) -> list[OrientationCase]:
    """Enumerate the orientation cases, or none if latent confounding makes a path ambiguous.

    That includes a learned x ↔ y, since a weak effect in addition to the confounder would look the
    same. With `x_precedes_y`, any edge that would make y an ancestor of x is reversed.
    """
    graph = get_intended_structure(model)
    if graph.pag is not None:
        adjustment = AdjustmentCriterion.from_pag(
            Pag(graph.nodes, collect_edge_marks(graph.pag)),
            graph.dag,
            x,
            y,
            unobserved,
            graph.selected,
        )
        if not adjustment or (adjustment.efficient_set is None and not adjustment.is_reversed):
            return []
        if not (adjustment.is_reversed and x_precedes_y):
            return [_build_case([], adjustment, 1.0)]
    cases = []
    for orientation in enumerate_orientations(
        graph, find_relevant_undirected_edges(graph, [y], [x])
    ):
        dag = _orient_treatment_first(orientation.dag, x, y) if x_precedes_y else orientation.dag
        arcs = [(a, b) if a in dag[b] else (b, a) for a, b in orientation.arcs]
        adjustment = AdjustmentCriterion(dag, x, y, {*unobserved} - {x, y}, selected=graph.selected)
        cases.append(_build_case(arcs, adjustment, orientation.weight))
    return _merge_cases(cases)


def compute_ancestor_probabilities(model: Model, x: str, y: str) -> tuple[float, float]:
    """Return the posterior probabilities of a directed path from x to y, and from y to x."""
    graph = get_intended_structure(model)
    edges = dict.fromkeys(
        [
            *find_relevant_undirected_edges(graph, [y], [x]),
            *find_relevant_undirected_edges(graph, [x], [y]),
        ]
    )
    orientations = enumerate_orientations(graph, list(edges))
    forward = sum(
        orientation.weight
        for orientation in orientations
        if x in find_ancestors(orientation.dag, [y])
    )
    backward = sum(
        orientation.weight
        for orientation in orientations
        if y in find_ancestors(orientation.dag, [x])
    )
    return forward, backward


def is_known_to_precede(model: Model, a: str, b: str) -> bool:
    """Test whether knowledge or an experiment, and not a learned edge, orders a before b."""
    return a in find_known_predecessors(model, b) and not get_intended_structure(
        model
    ).knowledge.is_exogenous_pair(a, b)


def find_known_predecessors(model: Model, x: str) -> set[str]:
    """Return the variables that x cannot affect, by knowledge, name-based exogeneity or time."""
    graph = get_intended_structure(model)
    knowledge = graph.knowledge
    arcs = [
        (edge.source, edge.target)
        for edge in graph.edges
        if graph.get_orientation_basis(edge) in A_PRIORI_BASES
    ]
    tier = knowledge.tier_index.get(x, -1)
    lag = parse_lagged_name(x)[1]
    return {
        *knowledge.first,
        *find_ancestors(from_arcs(arcs, graph.nodes), [x]),
        *(name for name, tier_index in knowledge.tier_index.items() if tier_index < tier),
        *(name for name in knowledge.past if not 0 < parse_lagged_name(name)[1] < lag),
    } - {x}


def _orient_treatment_first(dag: Dag[str], x: str, y: str) -> Dag[str]:
    """Reverse the edges into x from y and from y's descendants. This creates no cycle."""
    descendant_parents = find_reachable([y], build_child_map(dag).__getitem__).intersection(dag[x])
    return {
        **dag,
        x: set(dag[x]) - descendant_parents,
        **{name: {*dag[name], x} for name in descendant_parents},
    }


def _build_case(
    arcs: list[Arc[str]], adjustment: AdjustmentCriterion, weight: float
) -> OrientationCase:
    return OrientationCase(
        arcs,
        adjustment,
        _sort_by_size(list(islice(adjustment.iter_minimal_sets(), MAX_ADJUSTMENT_SETS))),
        weight,
    )


def _merge_cases(cases: Sequence[OrientationCase]) -> list[OrientationCase]:
    """Merge the cases with identical arcs, and sort them by descending weight."""
    merged: dict[tuple[Arc[str], ...], OrientationCase] = {}
    for case in cases:
        existing = merged.get(tuple(case.arcs))
        merged[tuple(case.arcs)] = (
            replace(existing, weight=existing.weight + case.weight) if existing else case
        )
    return sorted(merged.values(), key=lambda case: -case.weight)


def select_adjustment_sets(
    cases: Sequence[OrientationCase], has_rows: bool, predecessors: Collection[str] | None
) -> list[tuple[str, ...] | None]:
    """Return one adjustment set per case, or a single set if it is valid in all of them."""
    sets = [case.select_adjustment_set(has_rows, predecessors) for case in cases]
    if None in sets:
        return sets if any(names is not None for names in sets) else [None]
    common_sets = (
        names
        for names in sets
        if not any(case.adjustment.explain_invalidity(names or ()) for case in cases)
    )
    return [*islice(common_sets, 1)] or sets


def find_identification_failure(
    cases: Sequence[OrientationCase], user_set: Sequence[str] | None
) -> Note | None:
    """Return why the effect is not identified, or why `user_set` is invalid."""
    if not cases:
        return NoteKind.PATH_MAY_BE_CONFOUNDED()
    for case in cases:
        adjustment, condition = case.adjustment, "".join(f" if {a} → {b}" for a, b in case.arcs[:1])
        if user_set is not None and (reason := adjustment.explain_invalidity(user_set)):
            return NoteKind.INVALID_SET(condition=condition, flaw=reason)
        if user_set is None and not case.minimal_sets and not case.has_no_effect:
            reason = adjustment.explain_invalidity(
                find_ancestors(adjustment.dag, [adjustment.x, adjustment.y])
                - adjustment.latent
                - adjustment.forbidden
            )
            return NoteKind.NO_VALID_SET(condition=condition, flaw=str(reason))
    return None


def find_common_adjustment_sets(
    cases: Sequence[OrientationCase], predecessors: Collection[str] | None
) -> tuple[list[list[str]], list[str] | None]:
    """Return the minimal sets and the efficient set that are valid in every case."""

    def is_valid(names: list[str] | None) -> bool:
        return names is not None and (
            len(cases) == 1 or not any(case.adjustment.explain_invalidity(names) for case in cases)
        )

    sets = [
        list(names) for names in {tuple(names) for case in cases for names in case.minimal_sets}
    ]
    efficient = (case.find_efficient_set(predecessors) for case in cases)
    return _sort_by_size(list(filter(is_valid, sets))), next(filter(is_valid, efficient), None)


def find_bad_controls(
    cases: Sequence[OrientationCase], adjustment_set: Collection[str]
) -> dict[str, list[str]]:
    """Return the mediators, the colliders, and the other descendants of the mediators and of y.

    Members of `adjustment_set`, which some candidate DAG requires, are excluded.
    """
    mediators, colliders, descendants = set[str](), set[str](), set[str]()
    for case in (case for case in cases if not case.has_no_effect):
        adjustment = case.adjustment
        mediators |= adjustment.mediators
        descendants |= adjustment.forbidden - adjustment.latent - {adjustment.x, adjustment.y}
        for names in (case.minimal_sets[0], adjustment.efficient_set) if case.minimal_sets else ():
            colliders |= adjustment.find_colliders(names or ()).difference(
                adjustment.latent, adjustment.efficient_set or ()
            )
    groups = mediators, colliders - mediators, descendants - mediators - colliders
    return dict(
        zip(
            ("mediators", "colliders", "consequences"),
            (sorted(group.difference(adjustment_set)) for group in groups),
            strict=True,
        )
    )


def find_instruments(cases: Sequence[OrientationCase]) -> list[str]:
    """Return the variables that are instruments in every case."""
    if not cases:
        return []
    adjustment = cases[0].adjustment
    neighborhood = find_ancestors(adjustment.dag, [adjustment.x])
    neighborhood |= {
        child for child, parents in adjustment.dag.items() if neighborhood.intersection(parents)
    }
    candidates = sorted(neighborhood)[:MAX_ADJUSTMENT_SETS]
    return [
        candidate
        for candidate in candidates
        if all(case.adjustment.find_instrument_covariates(candidate) is not None for case in cases)
    ]


def _sort_by_size(sets: list[list[str]]) -> list[list[str]]:
    return sorted(sets, key=lambda names: (len(names), names))
