"""The CPT size limit, and the greedy steps that finish a search."""

from collections.abc import Collection, Iterable
from itertools import compress
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.graph.dag import Arc, Dag, find_ancestors
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import FamilyScore, pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.ranking import select_top_indices

_MAX_CELLS_PER_ROW = 20  # No sample supports a CPT with more cells per data row than this.


def prune_parents(
    test: IndependenceTest, dag: Dag[int], constraints: ArcConstraints
) -> dict[int, list[int]]:
    """Remove parents, weakest first, until each is dependent given the others and the CPT is within
    its size limit."""
    parents = {y: sorted(dag[y]) for y in dag}
    pending = list(dag)
    while pending:
        arcs = [(x, y) for y in pending for x in parents[y] if x not in constraints.required[y]]
        gains = test(
            pack_families([(x, y, *(z for z in parents[y] if z != x)) for x, y in arcs])
        ).gain
        oversized = {y for y in pending if not is_within_cpt_limit(test, y, parents[y])}
        weakest_parents = {}
        for index in np.argsort(-gains, kind="stable").tolist():
            x, y = arcs[index]
            if gains[index] <= 0 or y in oversized:
                weakest_parents[y] = x
        for y, x in weakest_parents.items():
            parents[y].remove(x)
        pending = list(weakest_parents)
    return parents


def add_dependent_arcs(
    test: IndependenceTest,
    screening_test: IndependenceTest,
    dag: Dag[int],
    constraints: ArcConstraints,
    arcs: Iterable[Arc[int]],
) -> dict[int, list[int]]:
    """Add the `arcs` that are dependent and create no cycle, in descending order of gain."""
    parents = {y: sorted(dag[y]) for y in dag}

    def build_queries(arcs: list[Arc[int]]) -> np.ndarray:
        return pack_families([(x, y, *parents[y]) for x, y in arcs])

    candidates = sorted(arcs, key=lambda arc: arc[::-1])
    while candidates:
        ancestors = {x: find_ancestors(parents, [x]) for x in {x for x, _ in candidates}}
        candidates = [
            (x, y)
            for x, y in candidates
            if constraints.allowed[x, y]
            and x not in parents[y]
            and y not in ancestors[x]
            and is_within_cpt_limit(test, y, [*parents[y], x])
        ]
        candidates = list(
            compress(candidates, screening_test(build_queries(candidates)).passes_screening)
        )
        gains = test(build_queries(candidates)).gain
        modified_nodes: set[int] = set()
        for index in select_top_indices(gains, len(gains), threshold=0):
            x, y = candidates[index]
            if modified_nodes.isdisjoint((x, y)) and y not in find_ancestors(parents, [x]):
                parents[y] = sorted([*parents[y], x])
                modified_nodes |= {x, y}
        candidates = list(compress(candidates, gains > 0))
    return parents


def reverse_arcs(
    test: IndependenceTest,
    screening_test: IndependenceTest,
    dag: Dag[int],
    constraints: ArcConstraints,
    arcs: Iterable[Arc[int]],
) -> dict[int, list[int]]:
    """Reverse the `arcs` whose reversal creates no cycle, then refit their endpoints' parent
    sets."""
    parents = {y: sorted(dag[y]) for y in dag}
    covering_arcs = set()
    for x, y in arcs:
        other_parents = [z for z in parents[y] if z != x]
        if constraints.allowed[y, x] and x not in find_ancestors(parents, other_parents):
            covering_arcs |= {(z, end) for z in (*other_parents, *parents[x]) for end in (x, y)}
            parents[y] = other_parents
            parents[x] = sorted([*parents[x], y])
    return prune_parents(
        test,
        add_dependent_arcs(test, screening_test, parents, constraints, covering_arcs),
        constraints,
    )


def pack_dag_families(dag: Dag[int]) -> np.ndarray:
    return pack_families([(y, *dag[y]) for y in range(len(dag))])


def is_within_cpt_limit(
    scorer: IndependenceTest | FamilyScore, y: int, parents: Collection[int]
) -> bool:
    """Return whether the CPT of `y` with these `parents` is within the search's size limits."""
    cell_count = prod(map(scorer.state_counts.item, (y, *parents)))
    return len(parents) <= 1 or (
        len(parents) <= limits.MAX_PARENTS and cell_count <= get_max_cpt_cells(scorer)
    )


def get_max_cpt_cells(scorer: IndependenceTest | FamilyScore) -> int:
    return int(min(limits.MAX_CPT_CELLS, _MAX_CELLS_PER_ROW * scorer.effective_sample_size))
