"""Samples posterior DAGs by MCMC over orders, using the parent sets that a search has cached.

The standard posterior assumes a correctly specified model, and is very overconfident on real data.
The chain is therefore tempered by the best DAG's lack of fit (compare Miller and Dunson 2019).
"""

import math
from itertools import cycle, islice

import numpy as np

from bnlearn_cli.graph.dag import Dag, build_neighbor_map, list_arcs, sort_topologically
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.order.refine import OrderSearchResult
from bnlearn_cli.search.order.regions import merge_regions

MAX_GOOD_FIT_DISPERSION = 1.3  # the maximum that sampling error and a few weak edges explain
_MAX_TESTED_NON_EDGES = 100  # for estimating the dispersion
_PRIOR_DF = 10  # degrees of freedom of the prior, which has dispersion 1
_EXPECTED_EDGE_RATIO = 3  # prior expected edges per edge of the best DAG
_MAX_CHAINS = 8
_BURN_IN_DRAWS = 2  # discarded draws per chain
_SWEEPS_PER_DRAW = 3


def estimate_dispersion(test: IndependenceTest, dag: Dag[int]) -> float:
    """Return the mean ratio of G² to its degrees of freedom, at least 1, over the non-edges that
    determine orientations: those between two neighbors of one variable.

    It is about 1 if the DAG and its local models are correct. Latent confounders, feedback, many
    weak effects and misspecified local models all increase it.
    """
    order_index = {node: index for index, node in enumerate(sort_topologically(dag))}
    neighbors = build_neighbor_map(dag)
    non_edges = [
        (x, y)
        for y in dag
        for x in sorted(set().union(*(neighbors[middle] for middle in neighbors[y])) - neighbors[y])
        if order_index[x] < order_index[y] and not test.score.columns.is_lagged[y]
    ]
    tested = non_edges[:: len(non_edges) // _MAX_TESTED_NON_EDGES + 1]
    results = test(pack_families([(x, y, *dag[y]) for x, y in tested]))
    ratios = np.nan_to_num(results.g2) / results.df.clip(1)
    return max(float(ratios.sum() + _PRIOR_DF) / (len(ratios) + _PRIOR_DF), 1.0)


def sample_dags(
    optimum: OrderSearchResult, dispersion: float, sample_count: int, rng: np.random.Generator
) -> list[dict[int, list[int]]]:
    """Sample `sample_count` DAGs: an order from a chain, then parent sets given that order.

    Orientations depend on absent edges, many of which are absent only because of the parent
    penalty. If the DAG fits, the temperature therefore equals that penalty, which scales it to one
    nat.

    The prior odds of an edge are derived from the best DAG's edge count. The odds implied by ε are
    more conservative.
    """
    cache = optimum.cache
    variable_count = len(optimum.dag)
    edge_count = len(list_arcs(optimum.dag))
    non_edge_count = variable_count * (variable_count - 1) / 2 - edge_count
    discount = cache.score.parent_penalty - max(
        math.log((non_edge_count + 1) / (_EXPECTED_EDGE_RATIO * edge_count + 1)), 0
    )

    temperature = cache.score.parent_penalty * dispersion**2
    # A chain rarely leaves its local optimum, so chains also start from the near-optimal ones.
    recent_optima = optimum.local_optima[::-1][: _MAX_CHAINS - 1]
    alternatives = [
        merge_regions(optimum.best, [local_optimum], -temperature)
        for local_optimum in recent_optima
    ]
    initial_dags = islice(cycle([optimum.best, *alternatives]), min(_MAX_CHAINS, sample_count))
    chains = [
        cache.create_chain(sort_topologically(initial_dag.dag)) for initial_dag in initial_dags
    ]

    dags = []
    for draw_index in range(_BURN_IN_DRAWS + math.ceil(sample_count / len(chains))):
        moves = []
        draws = []
        for chain in chains:
            moves.append((chain, temperature, rng.random((_SWEEPS_PER_DRAW, variable_count, 2))))
            draws += (
                [(chain, discount, rng.random(variable_count))]
                if draw_index >= _BURN_IN_DRAWS
                else []
            )
        optimum.workers.map_items(lambda move: cache.move_chain(*move), moves)
        dags += [cache.sample_dag(*draw) for draw in draws]
        cache.expand_requested()
    return dags[:sample_count]
