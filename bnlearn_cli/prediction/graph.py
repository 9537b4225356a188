"""Detects interacting variables in the trees, and joins them in a chordal graph."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.graph.chordal import eliminate_variables
from bnlearn_cli.prediction.tree_kernels import ObliviousTrees

_MAX_CANDIDATE_PAIRS = 250
_MAX_CONFIGURATIONS_PER_ROW = 30  # state configurations in all CPTs, per data row
_MAX_CPT_CELLS, _MAX_TOTAL_CELLS = 1 << 15, 1 << 17


def find_interacting_pairs(trees: ObliviousTrees) -> list[tuple[int, int]]:
    """Return pairs, strongest first, by the leaf values' non-additivity over two splits."""
    tree_count, depth = trees.gains.shape
    scores: dict[tuple[int, int], float] = {}
    # The last split is the most significant bit of the leaf index.
    values = trees.leaf_values.reshape(tree_count, *[2] * depth, trees.leaf_values.shape[2])
    variances = 1 / (trees.leaf_hessians.reshape(tree_count, *[2] * depth, 1) + 1e-9)
    for first_level, second_level in combinations(range(depth), 2):
        axes = depth - first_level, depth - second_level
        contrasts = np.diff(np.diff(values, axis=axes[0]), axis=axes[1])
        strengths = (contrasts**2 / variances.sum(axis=axes, keepdims=True)).sum(
            axis=tuple(range(1, depth + 2))
        )
        pairs = np.sort(trees.splits[:, [first_level, second_level], 0], axis=1)
        for (a, b), strength in zip(pairs.tolist(), strengths.tolist(), strict=True):
            if 0 <= a < b:
                scores[a, b] = scores.get((a, b), 0) + strength
    return sorted(scores, key=lambda pair: -scores[pair])[:_MAX_CANDIDATE_PAIRS]


def can_join_any_pair(state_counts: Sequence[int], class_count: int) -> bool:
    """Test whether the CPT of the smallest pair is within the size limit."""
    return len(state_counts) > 1 and prod(sorted(state_counts)[:2]) * class_count <= _MAX_CPT_CELLS


def build_chordal_families(
    pairs: Iterable[tuple[int, int]],
    state_counts: Sequence[int],
    class_count: int,
    sample_size: int,
) -> dict[int, set[int]]:
    """Return each variable's parents, children first. Join a pair if the CPTs stay within
    limits."""
    neighbors: dict[int, set[int]] = {variable: set() for variable in range(len(state_counts))}
    families = {variable: set[int]() for variable in neighbors}
    max_cells, max_total_cells = (
        _MAX_CPT_CELLS / class_count,
        min(_MAX_TOTAL_CELLS / class_count, _MAX_CONFIGURATIONS_PER_ROW * sample_size)
        + sum(state_counts),
    )
    for a, b in pairs:
        extended_neighbors = {**neighbors, a: neighbors[a] | {b}, b: neighbors[b] | {a}}
        if a not in families[b] and b not in families[a]:
            candidate_families = eliminate_variables(
                extended_neighbors, state_counts, max_cells, max_total_cells
            )
            if (
                candidate_families is None
                or max(map(len, candidate_families.values())) >= limits.MAX_PARENTS
            ):
                continue
            families = candidate_families
        neighbors = extended_neighbors
    return families
