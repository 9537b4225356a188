"""Phase 3: retests each edge, now that the neighborhoods are complete."""

from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.three_phase.draft import Skeleton
from bnlearn_cli.search.three_phase.separating_sets import SeparatingSetSearch


def thin_skeleton(
    skeleton: Skeleton, separator_search: SeparatingSetSearch, constraints: ArcConstraints
) -> None:
    """Remove the edges that have a separating set: first greedily, then by testing subsets."""
    changed = set(skeleton)
    _remove_separated_edges(skeleton, changed, separator_search, constraints, tries_subsets=False)
    while changed:
        changed = _remove_separated_edges(
            skeleton, changed, separator_search, constraints, tries_subsets=True
        )


def _remove_separated_edges(
    skeleton: Skeleton,
    nodes: set[int],
    separator_search: SeparatingSetSearch,
    constraints: ArcConstraints,
    tries_subsets: bool,
) -> set[int]:
    """Retest the edges incident to `nodes`, and return the nodes that lost an edge."""
    edges = {
        (min(a, b), max(a, b))
        for a in nodes
        for b in skeleton[a]
        if not constraints.is_required(a, b)
    }
    results, changed = separator_search.separate_pairs(skeleton, edges, tries_subsets), set()
    for a, b in sorted(edges, key=lambda edge: (separator_search.pairwise_gains[edge], edge)):
        separating_set = results[a, b]
        # Near-duplicate variables separate each other's edges; remove only the weaker edge.
        if isinstance(separating_set, tuple) and (
            skeleton[a].issuperset(separating_set) or skeleton[b].issuperset(separating_set)
        ):
            skeleton[a].remove(b)
            skeleton[b].remove(a)
            changed |= {a, b}
    return changed
