"""Derives a partial ancestral graph from a fitted DAG, similarly to GFCI (Ogarrio et al. 2016).

If B has a parent A and the DAG contains B → C, a latent confounder of B and C has one of two
signatures.

- If A causes the latent variable, B is only a proxy for it, and A and C are dependent given B. The
  dependence is often too weak for an edge, but it can be tested jointly for all of B's parents.
- If A causes only B, the DAG needs an edge A → C, since the two are dependent given B. They are
  independent when B is not conditioned on.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, combinations, islice

import numpy as np

from bnlearn_cli.graph.dag import Dag, build_neighbor_map, list_arcs, sort_topologically
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.pag import ARROW, CIRCLE, TAIL, EdgeMarks, Pag
from bnlearn_cli.scores.independence import IndependenceResults, IndependenceTest
from bnlearn_cli.scores.score import pack_families

NamedQuery = tuple[str, ...]
QueryRunner = Callable[[Iterable[NamedQuery]], IndependenceResults]
ProxyPredicate = Callable[[str, NamedQuery, str, NamedQuery], bool]
"""Takes x, its parents, y and y's other parents. Returns whether x appears to be only a noisy
proxy for the true cause of y."""

_MAX_SUBSETS = 64  # from each end of the range of subset sizes
_MAX_Z_SCORE = 3  # standard deviations
# The proportion of an edge's excess information that may remain given a separating set.
_MAX_RESIDUAL_PROPORTION = 0.5
_MIN_LOG_BAYES_FACTOR = 3  # nats, for a collider where the DAG has none


def find_pag(
    test: IndependenceTest,
    is_proxy: ProxyPredicate,
    dag: Dag[str],
    column_index: Mapping[str, int],
    knowledge: Knowledge,
) -> Pag:
    """Return the PAG of some DAG with latent variables, even if the tests are inconsistent."""

    def run_queries(queries: Iterable[NamedQuery]) -> IndependenceResults:
        return test(
            pack_families([tuple(column_index[name] for name in query) for query in queries])
        )

    order, parents = sort_topologically(dag), {y: sorted(dag[y]) for y in dag}
    for x, y in list_arcs({name: sorted(dag[name]) for name in order}):
        new_parents = [
            parent
            for parent in parents[x]
            if parent not in parents[y] and not knowledge.is_forbidden(parent, y)
        ]
        if new_parents and is_proxy(
            x, tuple(parents[x]), y, tuple(z for z in parents[y] if z != x)
        ):
            parents[y] += new_parents
    separating_sets, order_index = (
        _find_separating_sets(run_queries, parents, knowledge),
        {name: index for index, name in enumerate(order)},
    )

    def get_separating_set(a: str, b: str) -> Sequence[str]:
        a, b = sorted((a, b), key=order_index.__getitem__)
        return separating_sets.get((a, b), parents[b])

    ends = [
        end
        for a, b in list_arcs(parents)
        if (a, b) not in separating_sets
        for end in ((a, b), (b, a))
    ]
    known_marks = _derive_known_marks(ends, knowledge)
    pag = Pag(dag, dict.fromkeys(ends, CIRCLE) | known_marks)
    chains = [
        (
            *sorted((a, b), key=order_index.__getitem__),
            middle,
            *(name for name in get_separating_set(a, b) if name != middle),
        )
        for a, middle, b in pag.iter_unshielded_triples()
        if middle in get_separating_set(a, b)
        and order_index[middle] > min(order_index[a], order_index[b])
    ]
    colliders = {
        (middle, frozenset((a, b))) for a, b, middle, *_ in _filter_colliders(run_queries, chains)
    }
    pag.orient_edges(
        lambda a, middle, b: (
            middle in get_separating_set(a, b) and (middle, frozenset((a, b))) not in colliders
        )
    )
    return Pag.from_dag(*pag.to_dag(parents), known_marks)


def _find_separating_sets(
    run_queries: QueryRunner, dag: Dag[str], knowledge: Knowledge
) -> dict[tuple[str, str], NamedQuery]:
    """Return a separating set for each edge that is dependent only because a collider is among the
    child's other parents."""
    neighbors, required, queries = (
        build_neighbor_map(dag),
        set(knowledge.required),
        list[NamedQuery](),
    )
    for a, b in list_arcs(dag):
        other_parents = [parent for parent in dag[b] if parent != a]
        if neighbors[a].intersection(other_parents) and (a, b) not in required:
            subsets = (
                subset
                for subset in _list_subsets(other_parents)
                if neighbors[a].intersection(other_parents).difference(subset)
            )
            queries += [(a, b, *subset) for subset in subsets]
    edge_queries = {
        (a, b): (a, b, *(parent for parent in dag[b] if parent != a)) for a, b, *_ in queries
    }
    edge_information, results = (
        dict(
            zip(
                edge_queries,
                _compute_excess_information(run_queries(edge_queries.values())),
                strict=True,
            )
        ),
        run_queries(queries),
    )
    max_information = np.minimum(
        [_MAX_RESIDUAL_PROPORTION * edge_information[a, b] for a, b, *_ in queries],
        _MAX_Z_SCORE * np.sqrt(results.df / 2),
    )
    separating_queries = [
        queries[index]
        for index in np.flatnonzero(
            results.is_separated & (_compute_excess_information(results) <= max_information)
        )
    ]
    collider_queries = [
        (a, b, c, *conditioning_set)
        for a, b, *conditioning_set in separating_queries
        for c in sorted(neighbors[a] & neighbors[b])
        if c not in conditioning_set
    ]
    confirmed = (
        collider_queries[index]
        for index in np.flatnonzero(run_queries(collider_queries).is_dependent)[::-1]
    )
    return {(a, b): tuple(conditioning_set) for a, b, _, *conditioning_set in confirmed}


def _list_subsets(names: Sequence[str]) -> list[NamedQuery]:
    """Return the proper subsets by size, limited to the `_MAX_SUBSETS` smallest and largest."""
    sizes = range(len(names))
    subset_iterators = (
        chain.from_iterable(combinations(names, size) for size in size_order)
        for size_order in (sizes, sizes[::-1])
    )
    return sorted(
        dict.fromkeys(
            subset for subsets in subset_iterators for subset in islice(subsets, _MAX_SUBSETS)
        ),
        key=len,
    )


def _filter_colliders(run_queries: QueryRunner, chains: Sequence[NamedQuery]) -> list[NamedQuery]:
    """Select the queries (a, b, middle, *conditioning_set) in which conditioning on `middle` makes
    a and b dependent instead of separating them."""
    with_middle, without_middle = (
        run_queries(chains),
        run_queries((a, b, *conditioning_set) for a, b, _, *conditioning_set in chains),
    )
    is_collider = without_middle.is_separated & (
        _compute_log_bayes_factor(with_middle) - _compute_log_bayes_factor(without_middle)
        > _MIN_LOG_BAYES_FACTOR
    )
    return [chains[index] for index in np.flatnonzero(is_collider).tolist()]


def _compute_excess_information(results: IndependenceResults) -> np.ndarray:
    """Return the log-likelihood ratio in excess of its null expectation, in nats."""
    return np.nan_to_num(results.sample_sizes * results.cmi - results.df / 2).clip(0)


def _compute_log_bayes_factor(results: IndependenceResults) -> np.ndarray:
    """Return the log Bayes factor for dependence, maximized over the prior variance of effects."""
    half_df = results.df.clip(1) / 2
    return _compute_excess_information(results) - half_df * np.log1p(
        _compute_excess_information(results) / half_df
    )


def _derive_known_marks(ends: Iterable[tuple[str, str]], knowledge: Knowledge) -> EdgeMarks:
    """Return the marks that `knowledge` implies: a forbidden arc puts an arrowhead at its
    source."""
    marks = {(b, a): ARROW for a, b in ends if knowledge.is_forbidden(a, b)}
    for a, b in knowledge.required:
        marks[a, b], marks[b, a] = ARROW, TAIL
    return marks
