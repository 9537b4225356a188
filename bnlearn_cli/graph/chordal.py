"""Triangulates an undirected graph, which bounds the table sizes of a classifier or junction
tree."""

import heapq
import math
from collections.abc import Mapping, Sequence


def eliminate_variables(
    neighbors: Mapping[int, set[int]],
    state_counts: Sequence[int],
    max_cells: float,
    cell_budget: float,
) -> dict[int, set[int]] | None:
    """Eliminate variables greedily, smallest clique table first, adding the fill-in edges.

    Return each variable's neighbors at the time of its elimination, in elimination order. Return
    None as soon as one table exceeds `max_cells` or their sum exceeds `cell_budget`.
    """
    neighbors, families = dict(neighbors), dict[int, set[int]]()

    def count_cells(node: int) -> int:
        return state_counts[node] * math.prod(map(state_counts.__getitem__, neighbors[node]))

    sizes = {node: count_cells(node) for node in neighbors}
    heap = sorted((size, node) for node, size in sizes.items())
    while heap:
        size, node = heapq.heappop(heap)
        if node in families or size != sizes[node]:
            continue
        families[node], cell_budget = neighbors[node], cell_budget - size
        if cell_budget < 0 or (neighbors[node] and size > max_cells):
            return None
        for neighbor in neighbors[node]:
            neighbors[neighbor] = (neighbors[neighbor] | neighbors[node]) - {neighbor, node}
            sizes[neighbor] = count_cells(neighbor)
            heapq.heappush(heap, (sizes[neighbor], neighbor))
    return families
