"""Searches for separating sets, for many pairs in one batch.

A separating set needs only neighbors on paths that connect the pair, so no others are tested.
"""

from collections.abc import Generator, Iterable
from itertools import combinations, compress, islice
from math import prod

import numpy as np

from bnlearn_cli.graph.biconnected import BiconnectedIndex
from bnlearn_cli.scores.independence import IndependenceQuery, IndependenceTest
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.three_phase.draft import Skeleton

Pair = tuple[int, int]
SeparatingSet = tuple[int, ...]

_Search = Generator[list[IndependenceQuery], None, SeparatingSet | bool]
"""Yields its next queries. Returns a separating set, or else whether the pair is dependent."""

_MAX_GREEDY_CANDIDATES = 5  # top neighbors per endpoint that the greedy search considers
_MAX_GAIN_RATIO = 0.8  # the proportion of the gain that may remain after each greedy step
_MAX_SUBSETS = 256  # per size and endpoint
_MAX_SUBSET_GAIN = 20  # nats; larger subsets are tested only while some gain is at most this


class SeparatingSetSearch:
    """Finds and caches separating sets. Each pair has its lower column index first."""

    def __init__(self, test: IndependenceTest, pairwise_gains: np.ndarray) -> None:
        self.test, self.pairwise_gains = test, pairwise_gains
        self._state_counts = test.state_counts.tolist()
        self._separating_sets: dict[Pair, SeparatingSet] = {}
        self._gains: dict[IndependenceQuery, float] = {}  # per test so far; positive if dependent
        self._independent_queries: set[IndependenceQuery] = set()

    def get_separating_set(self, a: int, b: int) -> SeparatingSet | None:
        return self._separating_sets.get((a, b)) if self.pairwise_gains[a, b] > 0 else ()

    def separate_pairs(
        self, skeleton: Skeleton, pairs: Iterable[Pair], tries_subsets: bool
    ) -> dict[Pair, SeparatingSet | bool]:
        """Return each pair's separating set or, if none is found, True if it is dependent and False
        if the tests are inconclusive.

        The searches run as interleaved generators, so that each step's tests form one batch.
        """
        path_index = BiconnectedIndex(skeleton)
        searches = {pair: self._separate_pair(*pair, path_index, tries_subsets) for pair in pairs}
        results: dict[Pair, SeparatingSet | bool] = {}
        while searches:
            queries: set[IndependenceQuery] = set()
            for pair, search in list(searches.items()):
                try:
                    queries.update(next(search))
                except StopIteration as stop:
                    results[pair] = stop.value
                    del searches[pair]
            self._run_queries([query for query in queries if query not in self._gains])
        self._separating_sets |= {
            pair: result for pair, result in results.items() if isinstance(result, tuple)
        }
        return results

    def _run_queries(self, queries: list[IndependenceQuery]) -> None:
        """Run the tests in sorted order, so that adjacent queries share their counting pass."""
        packed = pack_families(queries)
        order = np.lexsort(packed.T)
        results, inverse_order = self.test(packed[order]), np.argsort(order)
        self._gains.update(zip(queries, results.gain[inverse_order].tolist(), strict=True))
        self._independent_queries.update(
            compress(queries, results.is_separated[inverse_order].tolist())
        )

    def _separate_pair(
        self, a: int, b: int, path_index: BiconnectedIndex, tries_subsets: bool
    ) -> _Search:
        """Test each endpoint's top neighbor alone, then add neighbors greedily, then test
        subsets."""
        neighbor_queries = [
            neighbor_query
            for x, y in ((a, b), (b, a))
            if len(neighbor_query := self._build_neighbor_query(x, y, path_index)) > 2
        ]
        yield (queries := [neighbor_query[:3] for neighbor_query in neighbor_queries])
        if separating_set := self._find_separating_set(queries):
            return separating_set
        if neighbor_queries and all(self._gains[query] <= 0 for query in queries):
            return False
        for neighbor_query in neighbor_queries:
            if len(neighbor_query) > 3 and (
                separating_set := (yield from self._search_greedily(neighbor_query))
            ):
                return separating_set
        for size in range(
            1, max(map(len, neighbor_queries)) - 1 if tries_subsets and neighbor_queries else 0
        ):
            yield (
                queries := [
                    query
                    for neighbor_query in neighbor_queries
                    for query in _iter_subset_queries(neighbor_query, size)
                ]
            )
            if separating_set := self._find_separating_set(queries):
                return separating_set
            if not 0 < min(map(self._gains.__getitem__, queries)) <= _MAX_SUBSET_GAIN:
                break
        return True

    def _build_neighbor_query(
        self, x: int, y: int, path_index: BiconnectedIndex
    ) -> IndependenceQuery:
        """Build the query given y's neighbors on paths to x, sorted by association with both."""
        neighbors, get_gain = path_index.find_path_neighbors(y, x), self.pairwise_gains.item
        if len(neighbors) > 1:
            neighbors.sort(key=lambda z: -min(get_gain(x, z), get_gain(y, z)))
        return x, y, *neighbors

    def _search_greedily(
        self, neighbor_query: IndependenceQuery
    ) -> Generator[list[IndependenceQuery], None, SeparatingSet | None]:
        """Repeatedly add the neighbor that reduces the gain most, while the reduction is
        substantial."""
        query, min_gain = neighbor_query[:2], self.pairwise_gains.item(neighbor_query[:2])
        while True:
            extended = (
                (*query, z)
                for z in neighbor_query[2 : 2 + _MAX_GREEDY_CANDIDATES]
                if z not in query
            )
            # A contingency table with more cells than rows is slow to count and rarely conclusive.
            queries = [
                candidate
                for candidate in extended
                if prod(self._state_counts[index] for index in candidate)
                <= self.test.effective_sample_size
            ]
            if not queries:
                return None
            yield queries
            if separating_set := self._find_separating_set(queries):
                return separating_set
            gain, query = min((self._gains[candidate], candidate) for candidate in queries)
            if not 0 < gain < _MAX_GAIN_RATIO * min_gain:
                return None
            min_gain = gain

    def _find_separating_set(self, queries: list[IndependenceQuery]) -> SeparatingSet | None:
        return next((query[2:] for query in queries if query in self._independent_queries), None)


def _iter_subset_queries(
    neighbor_query: IndependenceQuery, size: int
) -> Iterable[IndependenceQuery]:
    return (
        neighbor_query[:2] + subset
        for subset in islice(combinations(neighbor_query[2:], size), _MAX_SUBSETS)
    )
