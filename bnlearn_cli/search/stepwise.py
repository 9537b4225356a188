"""The initial graph of a dynamic network, by stepwise selection of each series' lagged parents.

Autocorrelated series are all mutually correlated, so pairwise mutual information is uninformative.
"""

import numpy as np

from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.pruning import is_within_cpt_limit, prune_parents
from bnlearn_cli.search.three_phase.phases import InitialGraph

_MAX_ROUNDS = 12


def select_parents_stepwise(test: IndependenceTest, constraints: ArcConstraints) -> InitialGraph:
    """Select lagged parents stepwise. Each pairwise gain is conditional on the child's parents."""
    variable_count = len(test.state_counts)
    is_lagged = constraints.allowed.sum(axis=0) == 0
    dag = {y: list(constraints.required[y]) for y in range(variable_count)}
    gains = np.full((variable_count, variable_count), -np.inf, np.float32)
    pending = np.flatnonzero(~is_lagged).tolist()
    for _ in range(_MAX_ROUNDS):
        previous_parents = {y: set(dag[y]) for y in pending}
        for y in pending:
            candidates = np.setdiff1d(np.flatnonzero(constraints.allowed[:, y]), dag[y])
            queries = pack_families([(0, y, *dag[y])]).repeat(len(candidates), axis=0)
            queries[:, 0] = candidates
            gains[candidates, y] = test(queries).gain
            lagged_candidates = candidates[is_lagged[candidates] & (gains[candidates, y] > 0)]
            if len(lagged_candidates):
                best_parent = int(lagged_candidates[gains[lagged_candidates, y].argmax()])
                dag[y] += [best_parent] * is_within_cpt_limit(test, y, [*dag[y], best_parent])
        dag = prune_parents(test, dag, constraints)
        pending = [y for y in pending if set(dag[y]) != previous_parents[y]]
    return InitialGraph(dag, np.maximum(gains, gains.T), [])
