"""Phase 1: the mutual information of all pairs, and a maximum spanning forest over it."""

import numpy as np

from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.search.constraints import ArcConstraints

Skeleton = dict[int, set[int]]

_BATCH_SIZE = 1 << 18


def compute_pairwise_gains(test: IndependenceTest) -> np.ndarray:
    """Return the matrix of marginal test gains. A gain is positive only for a dependent pair."""
    variable_count = len(test.state_counts)
    pairwise_gains = np.full((variable_count, variable_count), -np.inf, np.float32)
    batch_size = max(_BATCH_SIZE // variable_count, 1)
    for start in range(0, variable_count, batch_size):
        y, x = np.nonzero(
            np.tri(min(batch_size, variable_count - start), variable_count, start - 1, dtype=bool)
        )
        y += start
        pairwise_gains[x, y] = pairwise_gains[y, x] = test(
            np.column_stack([x, y]).astype(np.int32)
        ).gain
    return pairwise_gains


def draft_skeleton(pairwise_gains: np.ndarray, constraints: ArcConstraints) -> Skeleton:
    """Return the maximum spanning forest (Prim) of the allowed dependent pairs, plus required
    edges."""
    variable_count = len(pairwise_gains)
    skeleton: Skeleton = {node: set() for node in range(variable_count)}
    weight, nearest = np.zeros(variable_count), np.full(variable_count, -1)
    for _ in range(variable_count):
        node = int(weight.argmax())
        if nearest[node] >= 0:
            add_edge(skeleton, node, int(nearest[node]))
        weight[node] = -1
        is_allowed = constraints.allowed[node] | constraints.allowed[:, node]
        is_closer = (pairwise_gains[node] > weight) & (weight >= 0) & is_allowed
        weight[is_closer], nearest[is_closer] = pairwise_gains[node, is_closer], node
    for child, parents in constraints.required.items():
        for parent in parents:
            add_edge(skeleton, parent, child)
    return skeleton


def add_edge(skeleton: Skeleton, a: int, b: int) -> None:
    skeleton[a].add(b)
    skeleton[b].add(a)
