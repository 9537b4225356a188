"""Phase 2: adds an edge for each dependent pair that has no separating set."""

from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.ranking import select_top_indices
from bnlearn_cli.search.three_phase.draft import Skeleton, add_edge
from bnlearn_cli.search.three_phase.separating_sets import SeparatingSetSearch


def thicken_skeleton(
    skeleton: Skeleton,
    separator_search: SeparatingSetSearch,
    constraints: ArcConstraints,
    max_candidates: int,
) -> None:
    """Test each variable's top `max_candidates`, in batches that each see the edges added so
    far."""
    ranked = [
        select_top_indices(row, max_candidates, threshold=0).tolist()
        for row in separator_search.pairwise_gains
    ]
    start = 0
    while start < max_candidates:
        end = 2 * start + 2
        batch = {(min(a, b), max(a, b)) for a, row in enumerate(ranked) for b in row[start:end]}
        pairs = sorted(
            (a, b)
            for a, b in batch
            if b not in skeleton[a] and not separator_search.get_separating_set(a, b)
        )
        for (a, b), result in separator_search.separate_pairs(
            skeleton, pairs, tries_subsets=False
        ).items():
            if result is True and (constraints.allowed[a, b] or constraints.allowed[b, a]):
                add_edge(skeleton, a, b)
        start = end
