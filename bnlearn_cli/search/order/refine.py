"""Simulated annealing over variable orders, to find the highest-scoring DAG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, permutations

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.graph.dag import Arc, Dag, list_arcs, sort_topologically
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.score import FamilyScore
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.effort import SearchEffort
from bnlearn_cli.search.order.candidates import (
    CandidateGenerator,
    find_parity_triples,
    select_candidate_arcs,
)
from bnlearn_cli.search.order.parent_sets import ParentSetCache, ScoredDag
from bnlearn_cli.search.order.regions import combine_best_regions

# The budgets at effort 1. They are counts, not durations, so that results are reproducible.
_TEMPERATURE_COUNT = 3  # The search ends after one round without gain at each temperature.
_OPERATIONS_PER_STATE = 6e3  # per state of each variable, times the square root of the sample size
_MIN_OPERATIONS = 3e8

_SAMPLING_BUDGET_RATIO = 0.25  # additional budget for parent sets that posterior sampling requests

_INITIAL_CANDIDATE_COUNT = 10
_COOLING_STEPS = 12
_SWEEPS_PER_STEP = 3  # per cooling step
_MIN_PARALLEL_VARIABLES = 50  # with fewer, thread overhead exceeds the time of a sweep
_MAX_EXPANSION_TEMPERATURE = 30  # nats


@dataclass(frozen=True)
class OrderSearchResult:
    """The best DAG, with the local optima and the parent sets that the search visited."""

    best: ScoredDag
    local_optima: list[ScoredDag]  # the final DAG of each chain
    cache: ParentSetCache
    workers: WorkerPool  # for moving the chains; single-threaded for small graphs

    @property
    def dag(self) -> dict[int, list[int]]:
        return self.best.dag


def search_orders(
    score: FamilyScore,
    screening_test: IndependenceTest | None,
    initial_dags: Sequence[Dag[int]],
    pairwise_gains: np.ndarray,
    constraints: ArcConstraints,
    effort: SearchEffort,
) -> OrderSearchResult:
    """Anneal the order repeatedly, retaining each region of the graph whose score improves.

    `effort` only determines when to stop, so a higher effort never gives a lower score.
    """
    initial_operation_count = score.operation_count
    sqrt_sample_size = math.sqrt(score.effective_sample_size)
    workers = effort.workers if len(score.state_counts) > _MIN_PARALLEL_VARIABLES else WorkerPool(1)
    budget = effort.budget_factor * (
        _MIN_OPERATIONS + _OPERATIONS_PER_STATE * score.state_counts.sum() * sqrt_sample_size
    )
    cache = ParentSetCache(score, screening_test, constraints, budget)
    test = screening_test or IndependenceTest(score)
    triples = find_parity_triples(test, pairwise_gains) if effort.is_exploratory else []
    _seed_cache(
        cache,
        initial_dags,
        triples,
        select_candidate_arcs(pairwise_gains, constraints.allowed, _INITIAL_CANDIDATE_COUNT),
    )
    generator = CandidateGenerator(test, cache, pairwise_gains)
    # The depth of a local optimum ranges from ε to the gain of a whole edge.
    max_temperature = (
        score.effective_sample_size / 2 if effort.is_exploratory else 3 * sqrt_sample_size
    )
    first_dag, *other_dags = (_optimize_parents(cache, initial_dag) for initial_dag in initial_dags)
    best = combine_best_regions(first_dag, other_dags)
    local_optima = [first_dag, *other_dags]
    total_scores = [sum(best.scores)]
    max_idle_rounds = math.ceil(_TEMPERATURE_COUNT * effort.budget_factor)
    for round_index, temperature in enumerate(
        cycle(np.geomspace(sqrt_sample_size / 4, max_temperature, _TEMPERATURE_COUNT))
    ):
        budget_fraction = (score.operation_count - initial_operation_count) / budget
        if (round_index and budget_fraction > 1) or (
            round_index >= max_idle_rounds
            and total_scores[-1] < total_scores[-1 - max_idle_rounds] + 1
        ):
            break
        effort.progress(
            "Refining",
            min(int(100 * max(budget_fraction, round_index / (round_index + 4))), 99),
            100,
        )
        # An exploratory search reserves the free slots for `expand_candidates`.
        generator.add_reversals(best.dag, adds_candidates=not effort.is_exploratory)
        annealed = _anneal_order(cache, best.dag, temperature, effort.rng, workers)

        local_optima += annealed
        best = _improve_dag(cache, combine_best_regions(best, annealed))
        if effort.is_exploratory:
            generator.expand_candidates(best)
            best = _improve_dag(cache, best)
        total_scores.append(sum(best.scores))
    cache.set_budget(budget * _SAMPLING_BUDGET_RATIO)
    return OrderSearchResult(best, local_optima, cache, workers)


def _seed_cache(
    cache: ParentSetCache,
    initial_dags: Sequence[Dag[int]],
    triples: list[tuple[int, int, int]],
    candidate_arcs: list[Arc[int]],
) -> None:
    arcs = [arc for initial_dag in initial_dags for arc in list_arcs(initial_dag)]
    reversed_arcs = [(b, a) for a, b in arcs]
    triple_arcs = [arc for triple in triples for arc in permutations(triple, 2)]
    cache.add_candidates([*arcs, *reversed_arcs, *triple_arcs, *candidate_arcs])
    cache.add_sets(family for initial_dag in initial_dags for family in initial_dag.items())
    cache.add_sets((y, {*triple} - {y}) for triple in triples for y in triple)


def _optimize_parents(cache: ParentSetCache, dag: Dag[int]) -> ScoredDag:
    """Return the best DAG that is consistent with the topological order of `dag`."""
    chain = cache.create_chain(sort_topologically(dag))
    cache.expand_fully([chain])
    return cache.extract_dag(chain)


def _improve_dag(cache: ParentSetCache, current: ScoredDag) -> ScoredDag:
    return combine_best_regions(current, [_optimize_parents(cache, current.dag)])


def _anneal_order(
    cache: ParentSetCache,
    best_dag: Dag[int],
    initial_temperature: float,
    rng: np.random.Generator,
    workers: WorkerPool,
) -> list[ScoredDag]:
    """Anneal two chains from the order of `best_dag`, starting at `initial_temperature`."""
    order = sort_topologically(best_dag)
    chains = [cache.create_chain(order) for _ in range(2)]
    for step_temperature in [*np.geomspace(initial_temperature, 1, _COOLING_STEPS), 0.01]:
        moves = [
            (chain, step_temperature, rng.random((_SWEEPS_PER_STEP, len(order), 2)))
            for chain in chains
        ]
        workers.map_items(lambda move: cache.move_chain(*move), moves)
        # A near-random order requests many large CPTs that no good order uses.
        if step_temperature > _MAX_EXPANSION_TEMPERATURE:
            cache.limit_requested_size(1)
        cache.expand_requested()

    cache.expand_fully(chains)
    return list(map(cache.extract_dag, chains))
