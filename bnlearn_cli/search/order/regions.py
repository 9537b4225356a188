"""Merges DAGs by region. If two DAGs differ in many regions, each may score higher in some."""

from bnlearn_cli.graph.dag import Dag, find_ancestors, find_cycle, find_reachable
from bnlearn_cli.search.order.parent_sets import ScoredDag

_SCORE_TOLERANCE = 1e-6  # nats


def combine_best_regions(current: ScoredDag, candidates: list[ScoredDag]) -> ScoredDag:
    """Combine the best regions of `current` and `candidates`. Ties go to `current`."""
    best, *alternatives = sorted([current, *candidates], key=lambda scored: -sum(scored.scores))
    return merge_regions(
        merge_regions(best, alternatives, _SCORE_TOLERANCE), [current], -_SCORE_TOLERANCE
    )


def merge_regions(base: ScoredDag, alternatives: list[ScoredDag], margin: float) -> ScoredDag:
    """Return `base` with each region in which one of `alternatives` gains more than `margin`.

    A swap that would create a cycle is skipped. A negative `margin` also accepts slightly worse
    regions.
    """
    dag = dict(base.dag)
    scores = list(base.scores)
    for other_dag, other_scores in alternatives:
        for region in _find_differing_regions(dag, other_dag):
            is_better = sum(other_scores[node] - scores[node] for node in region) > margin
            if is_better and _can_swap(dag, other_dag, region):
                for node in region:
                    dag[node] = other_dag[node]
                    scores[node] = other_scores[node]
    return ScoredDag(dag, scores)


def _find_differing_regions(dag: Dag[int], other_dag: Dag[int]) -> list[list[int]]:
    """Group the variables whose parents differ into components connected by the differing arcs."""
    neighbors: dict[int, set[int]] = {node: set() for node in dag if dag[node] != other_dag[node]}
    for node in neighbors:
        for parent in set(dag[node]).symmetric_difference(other_dag[node]).intersection(neighbors):
            neighbors[node].add(parent)
            neighbors[parent].add(node)
    regions = []
    unassigned = set(neighbors)
    while unassigned:
        regions.append(sorted(find_reachable([min(unassigned)], neighbors.__getitem__)))
        unassigned.difference_update(regions[-1])
    return regions


def _can_swap(dag: Dag[int], other_dag: Dag[int], region: list[int]) -> bool:
    swapped = {**dag, **{node: other_dag[node] for node in region}}
    return not find_cycle({node: swapped[node] for node in find_ancestors(swapped, region)})
