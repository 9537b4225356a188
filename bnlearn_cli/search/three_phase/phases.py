"""Phases 1 to 4 in order."""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.three_phase.draft import draft_skeleton
from bnlearn_cli.search.three_phase.orient import Collider, orient_skeleton
from bnlearn_cli.search.three_phase.separating_sets import SeparatingSetSearch
from bnlearn_cli.search.three_phase.thicken import thicken_skeleton
from bnlearn_cli.search.three_phase.thin import thin_skeleton

_MAX_CANDIDATES = 14  # per variable


@dataclass(frozen=True)
class InitialGraph:
    """The result of phases 1 to 4."""

    dag: Dag[int]
    pairwise_gains: np.ndarray  # [x, y]: the gain of their marginal independence test
    conflicts: list[Collider]


def run_three_phase(
    test: IndependenceTest,
    pairwise_gains: np.ndarray,
    constraints: ArcConstraints,
    progress: ProgressCallback,
) -> InitialGraph:
    """Draft, thicken, thin and orient, given `pairwise_gains`."""
    skeleton = draft_skeleton(pairwise_gains, constraints)
    progress("Thickening", 0, 0)
    separator_search = SeparatingSetSearch(test, pairwise_gains)
    thicken_skeleton(skeleton, separator_search, constraints, _MAX_CANDIDATES)
    progress("Thinning", 0, 0)
    thin_skeleton(skeleton, separator_search, constraints)
    dag, conflicts = orient_skeleton(skeleton, separator_search, constraints)
    return InitialGraph(dag, pairwise_gains, conflicts)
