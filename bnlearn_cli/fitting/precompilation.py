"""Compiles the kernels of a first fit in parallel, since numba compiles on one core.

Each job runs some kernels on a toy dataset in a subprocess, which populates the numba cache. If a
job fails, the fit compiles those kernels itself.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.compiled import register_compile_hook
from bnlearn_cli._runtime.progress import ignore_progress
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.network.dirichlet import Prior
from bnlearn_cli.network.fit_metadata import SearchSettings
from bnlearn_cli.parameters.estimation import fit_nodes
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.regressions.models import (
    LeastSquaresModel,
    LinearModel,
    ProbitModel,
    RegressionContext,
)
from bnlearn_cli.scores.score import LocalModel, pack_families
from bnlearn_cli.structure.learning import learn_structure

_TOY_ROW_COUNT = 40
_REGRESSIONS: dict[str, Callable[[RegressionContext], LocalModel]] = {
    "probit": ProbitModel,
    "least_squares": LeastSquaresModel,
    "linear": LinearModel,
}


@contextmanager
def precompile_in_parallel(dataset: Dataset, core_count: int) -> Iterator[None]:
    """Register a hook that starts the compilation jobs on the first cache miss."""
    with ExitStack() as exit_stack:

        def compile_all() -> None:
            with suppress(OSError):
                processes = [
                    exit_stack.enter_context(_start_worker(jobs))
                    for jobs in _partition_jobs(dataset, core_count)
                ]
                for process in processes:
                    process.wait()

        with register_compile_hook(compile_all if core_count > 1 else None):
            yield


def _partition_jobs(dataset: Dataset, core_count: int) -> list[list[str]]:
    """Partition the jobs among processes.

    The regressions share much code, so they run in one process unless there are spare cores.
    """
    has_categories = len(dataset.values) < len(dataset.names)
    partitions = [["probit"] * has_categories, ["tables", *["gaps"] * dataset.has_missing]]
    if dataset.state_counts.max() > 2 or dataset.values:
        regressions = ["least_squares", *["linear"] * bool(dataset.values)]
        if core_count > 2:
            partitions.append(regressions)
        else:
            partitions[0] += regressions
    return [jobs for jobs in partitions if jobs]


@contextmanager
def _start_worker(jobs: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    devnull = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *jobs],
        stdin=devnull,
        stdout=devnull,
        stderr=devnull,
        # The kernels run as fast at this level of optimisation, and it takes a sixth less time.
        env={"NUMBA_OPT": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def run_job(job: str) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(size=_TOY_ROW_COUNT)
    codes = np.array([values > 0, values > 0.3, values > -0.3], np.uint8)
    dataset = Dataset(
        [Variable(name, ("0", "1")) for name in "abc"], codes, SamplingDesign(_TOY_ROW_COUNT)
    )
    workers = WorkerPool(1)
    if job == "tables":  # A fixed ε needs no regression.
        dag = learn_structure(
            LocalModels(dataset, 0.01, workers), SearchSettings(0.01), workers, ignore_progress
        ).dag
        fit_nodes(dataset, dag, Prior(), rng, workers)
    elif job == "gaps":
        codes[0, 0] = 2
        fit_nodes(dataset, {"a": [], "b": ["a"], "c": ["a", "b"]}, Prior(), rng, workers)
    else:
        continuous = Variable("a", ("<0", ">=0"), bins=(0.0,))
        dataset = replace(
            dataset, variables=[continuous, *dataset.variables[1:]], values={"a": values}
        )
        model = _REGRESSIONS[job](LocalModels(dataset, None, workers).basis_regressions)
        model.fit_families(pack_families([(0, 1), (1, 0)]))


if __name__ == "__main__":
    gc.disable()
    for name in sys.argv[1:]:
        run_job(name)
