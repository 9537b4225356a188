"""DAG samples from repeating the search on random half-samples of the rows.

Sampling with replacement duplicates rows, which doubles the expected CMI under independence and so
adds false edges. Half-sampling without replacement has the same variance and no duplicates.
"""

import math
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace

import numpy as np
lazy import joblib

from bnlearn_cli._runtime.progress import ProgressCallback, ignore_progress
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.graph.edge_probabilities import CpdagSample, annotate_edge_probabilities
from bnlearn_cli.graph.structure import BACKWARD, FORWARD, Edge, Structure
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.preprocessing.outliers import drop_multivariate_outliers
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.search.three_phase.draft import compute_pairwise_gains
from bnlearn_cli.search.three_phase.phases import InitialGraph
from bnlearn_cli.structure.learning import learn_structure
from bnlearn_cli.structure.stages import plan_stages
lazy from bnlearn_cli._runtime.dask_cluster import map_on_cluster

BootstrapTask = tuple[Dataset, SearchSettings, InitialGraph | None]
"""The inputs shared by all replicates. They start from the full-data graph, unless refinement is
disabled."""

Replicate = tuple[int, Sequence[CpdagSample]]
"""A replicate's index and its CPDAG samples."""

_REPLICATE_EFFORT_FRACTION = 0.25  # relative to the main search
_SAMPLES_PER_REPLICATE = 4  # DAG samples under each score


def annotate_bootstrap_strengths(
    structure: Structure,
    dataset: Dataset,
    settings: SearchSettings,
    jobs: int,
    scheduler: str | None,
    progress: ProgressCallback,
) -> Structure:
    """Return `structure` with edge probabilities re-estimated from the bootstrap replicates."""
    replicate_count = settings.bootstrap
    dataset = drop_multivariate_outliers(dataset)
    initial_graph = None
    if settings.refine:
        dag = {
            dataset.column_index[y]: [dataset.column_index[x] for x in parents]
            for y, parents in structure.dag.items()
        }
        pairwise_gains = compute_pairwise_gains(
            IndependenceTest(
                plan_stages(dataset)[0].select_score(
                    LocalModels(dataset, settings.epsilon, WorkerPool(jobs))
                )
            )
        )
        initial_graph = InitialGraph(dict(sorted(dag.items())), pairwise_gains, [])
    task = dataset.sort_rows_by_hash(), settings, initial_graph
    if scheduler:
        replicates = map_on_cluster(run_replicate, task, replicate_count, scheduler)
    else:
        replicates = _map_locally(task, replicate_count, jobs)
    samples_by_replicate = {}
    progress("Bootstrap", 0, replicate_count)
    for replicate_index, replicate_samples in replicates:
        samples_by_replicate[replicate_index] = replicate_samples
        progress("Bootstrap", len(samples_by_replicate), replicate_count)
    samples = [
        sample
        for replicate_index in sorted(samples_by_replicate)
        for sample in samples_by_replicate[replicate_index]
    ]
    graph = annotate_edge_probabilities(structure, samples)
    edges = [_annotate_strength(edge, samples) for edge in graph.edges]
    non_selected_edges = [_annotate_strength(edge, samples) for edge in graph.rival_edges]
    return replace(graph, edges=edges, rival_edges=non_selected_edges)


def _annotate_strength(edge: Edge, samples: Sequence[CpdagSample]) -> Edge:
    """Copy the edge's probability to `strength`, and add the proportion of each orientation."""
    marks = [
        sample.get_orientation(edge.source, edge.target)
        for sample in samples
        if not sample.is_copula_sample
    ]
    forward = math.floor(1000 * marks.count(FORWARD) / len(marks)) / 1000
    backward = math.floor(1000 * marks.count(BACKWARD) / len(marks)) / 1000
    return replace(edge, strength=edge.probability, forward=forward, backward=backward)


def run_replicate(task: BootstrapTask, replicate_index: int) -> Replicate:
    """Learn from one half-sample, which depends only on the seed and `replicate_index`."""
    dataset, settings, initial_graph = task
    rng = np.random.default_rng([settings.seed, replicate_index])
    workers = WorkerPool(1)
    half_sample = dataset.subset_by_weights(dataset.design.sample_half(rng))
    learned = learn_structure(
        LocalModels(half_sample, settings.epsilon, workers),
        replace(
            settings,
            seed=int(rng.integers(2**32)),
            effort=settings.effort * _REPLICATE_EFFORT_FRACTION,
        ),
        workers,
        ignore_progress,
        initial_graph,
        _SAMPLES_PER_REPLICATE,
    )
    return replicate_index, learned.cpdag_samples or [
        CpdagSample.from_dag(learned.dag, settings.knowledge, ())
    ]


def _map_locally(task: BootstrapTask, replicate_count: int, jobs: int) -> Iterator[Replicate]:
    # Use copy-on-write memory maps: numba would recompile for read-only arrays.
    pool = joblib.Parallel(
        min(jobs, replicate_count),
        return_as="generator_unordered",
        mmap_mode="c",
        initializer=_ignore_interrupts,
    )
    tasks = (joblib.delayed(run_replicate)(task, index) for index in range(replicate_count))
    try:
        yield from pool(tasks)
    except BrokenProcessPool:
        raise BnlearnError(
            "a bootstrap worker was killed, possibly because it ran out of memory. Try fewer `jobs`"
        ) from None


def _ignore_interrupts() -> None:
    """Ignore SIGINT, which Ctrl-C sends to the whole process group. The parent stops the
    workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
