"""The budget and resources of a search."""

from dataclasses import dataclass

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli._runtime.workers import WorkerPool


@dataclass(frozen=True)
class SearchEffort:
    """The factor that scales each search budget, and the resources that the search runs with."""

    budget_factor: float
    workers: WorkerPool
    rng: np.random.Generator
    progress: ProgressCallback
    is_exploratory: bool = True  # whether to search beyond each variable's top candidate parents
