"""Phase 4: orients colliders from the separating sets, applies Meek's rules, and extends to a
DAG."""

from itertools import combinations

import numpy as np

from bnlearn_cli.graph.pdag import Pdag
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.ranking import select_top_indices
from bnlearn_cli.search.three_phase.draft import Skeleton
from bnlearn_cli.search.three_phase.separating_sets import SeparatingSetSearch

Collider = tuple[int, int, int]

_MAX_NEIGHBORS = 32  # The colliders of a high-degree node are searched among its top neighbors.


def orient_skeleton(
    skeleton: Skeleton, separator_search: SeparatingSetSearch, constraints: ArcConstraints
) -> tuple[dict[int, set[int]], list[Collider]]:
    """Return the DAG, and the colliders that were overruled by stronger ones or by knowledge."""
    pdag = _apply_constraints(skeleton, constraints)
    conflicts = []
    for a, middle, b in _find_colliders(skeleton, separator_search):
        if pdag.can_orient(a, middle) and pdag.can_orient(b, middle):
            pdag.orient_edge(a, middle)
            pdag.orient_edge(b, middle)
        else:
            conflicts.append((a, middle, b))
    pdag.apply_meek_rules()
    return pdag.extend_to_dag(), conflicts


def _apply_constraints(skeleton: Skeleton, constraints: ArcConstraints) -> Pdag[int]:
    """Orient the edges with only one allowed direction, and remove any that would create a
    cycle."""
    pdag = Pdag(skeleton)
    one_way = [
        (a, b) for a in skeleton for b in sorted(skeleton[a]) if not constraints.allowed[b, a]
    ]
    for a, b in sorted(one_way, key=lambda arc: not constraints.is_required(*arc)):
        if pdag.can_orient(a, b):
            pdag.orient_edge(a, b)
        else:
            for adjacency in (skeleton, pdag.undirected):
                adjacency[a].remove(b)
                adjacency[b].remove(a)
    return pdag


def _find_colliders(skeleton: Skeleton, separator_search: SeparatingSetSearch) -> list[Collider]:
    """Return the triples whose middle makes a separated pair dependent, in descending order of
    gain."""
    triples, queries = [], []
    for middle in skeleton:
        neighbors = np.array(sorted(skeleton[middle]), int)
        neighbors = neighbors[
            select_top_indices(separator_search.pairwise_gains[middle, neighbors], _MAX_NEIGHBORS)
        ]
        for a, b in combinations(sorted(neighbors.tolist()), 2):
            separating_set = separator_search.get_separating_set(a, b)
            if b not in skeleton[a] and separating_set is not None and middle not in separating_set:
                triples.append((a, middle, b))
                queries.append((b, a, middle, *separating_set))
    return [
        triples[index]
        for index in select_top_indices(
            separator_search.test(pack_families(queries)).gain, len(triples), threshold=0
        )
    ]
