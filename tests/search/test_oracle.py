"""Phases 1 to 4 with a d-separation oracle instead of data."""

import numpy as np

from bnlearn_cli._runtime.progress import ignore_progress
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.three_phase.draft import compute_pairwise_gains
from bnlearn_cli.search.three_phase.phases import run_three_phase
from tests.support import Oracle, compare_dags, generate_random_dag


def test_the_exact_equivalence_class_is_recovered():
    for seed in range(80):
        rng = np.random.default_rng(seed)
        dag = generate_random_dag(rng, rng.integers(2, 12), rng.uniform(0.1, 0.5))
        oracle = Oracle(dag)
        constraints = ArcConstraints.from_knowledge(Knowledge(), oracle.names)
        result = run_three_phase(
            oracle, compute_pairwise_gains(oracle), constraints, ignore_progress
        )
        learned_dag = {
            oracle.names[y]: [oracle.names[x] for x in result.dag[y]] for y in result.dag
        }
        assert compare_dags(learned_dag, dag).shd == 0, seed
        assert not result.conflicts
