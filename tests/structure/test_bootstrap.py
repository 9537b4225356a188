import multiprocessing
import socket
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import bnlearn_cli as bn
from bnlearn_cli.report.writers import render_model
from tests.support import SAMPLES, build_dependent_pair, build_frequency_frame

DATA = pd.read_csv(SAMPLES / "deliveries.csv")[:1500]


@pytest.fixture(scope="module")
def local():
    return bn.fit(DATA, bootstrap=40, jobs=1)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes, all on loopback."""
    with ExitStack() as stack:

        def start_process(module, *arguments):
            options = [
                "--host",
                "127.0.0.1",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            command = [
                sys.executable,
                "-m",
                f"distributed.cli.{module}",
                *options,
                "--scheduler-file",
                tmp_path / "s.json",
            ]
            process = stack.enter_context(
                subprocess.Popen([*command, *arguments], stderr=subprocess.DEVNULL, cwd=tmp_path)
            )
            stack.callback(process.kill)
            return process

        start_process("dask_scheduler", "--port", "0")
        workers = [start_process("dask_worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(tmp_path / "s.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_bootstrap_network_equals_full_data_fit(local):
    full_fit = bn.fit(DATA)
    assert [(edge.source, edge.target, edge.cmi) for edge in local.edges] == [
        (edge.source, edge.target, edge.cmi) for edge in full_fit.edges
    ]
    assert all(edge.strength == edge.probability for edge in [*local.edges, *local.rival_edges])
    assert all(
        edge.forward + edge.backward <= edge.strength + 1e-12
        for edge in [*local.edges, *local.rival_edges]
    )


def test_strong_edges_are_true_and_noise_is_weak(local):
    truth = bn.load(SAMPLES / "deliveries.bif").dag
    strong = [edge for edge in local.edges if edge.strength >= 0.9]
    assert len(strong) >= 15
    assert all(
        edge.source in truth[edge.target] or edge.target in truth[edge.source] for edge in strong
    )
    noise = bn.fit(
        pd.DataFrame(np.random.default_rng(0).integers(0, 2, (2000, 50))), bootstrap=20, jobs=1
    )
    assert all(edge.strength < 0.9 for edge in [*noise.edges, *noise.rival_edges])


def test_replicates_see_different_rows():
    """Use an edge whose half-sample CMI is about ε, so that only some replicates select it."""
    weak_dependence = build_frequency_frame("AB", {"nn": 280, "ny": 220, "yn": 220, "yy": 280})
    assert 0.1 < bn.fit(weak_dependence, bootstrap=60, jobs=1).edges[0].strength < 0.8


def test_edge_undirected_in_all_replicates_has_zero_orientation_frequencies():
    (edge,) = bn.fit(build_dependent_pair(), bootstrap=4, jobs=1).edges
    assert edge.strength > 0.5
    assert edge.forward == edge.backward == 0


def test_output_is_identical_with_two_jobs(local):
    assert render_model(bn.fit(DATA, bootstrap=40, jobs=2), "json") == render_model(local, "json")


def test_cluster_output_is_identical_after_worker_failure(local, cluster):
    address, workers = cluster

    def kill_first_worker(stage, done, total):
        if (stage, done) == ("Bootstrap", 3):
            workers[0].kill()

    network = bn.fit(DATA, bootstrap=40, scheduler=address, progress=kill_first_worker)
    assert render_model(network, "json") == render_model(local, "json")
    assert workers[0].wait(10)


def test_losing_all_workers_raises_error(cluster, monkeypatch):
    monkeypatch.setattr("bnlearn_cli._runtime.dask_cluster._WORKER_TIMEOUT_SECONDS", 1)
    address, workers = cluster

    def kill_all_workers(stage, done, total):
        if (stage, done) == ("Bootstrap", 1):
            for worker in workers:
                worker.kill()

    with pytest.raises(bn.BnlearnError, match="has had no worker"):
        bn.fit(DATA, bootstrap=200, scheduler=address, progress=kill_all_workers)


def test_worker_version_mismatch_is_rejected(cluster, monkeypatch):
    monkeypatch.setattr("bnlearn_cli._runtime.dask_cluster.__version__", "9.9")
    with pytest.raises(bn.BnlearnError, match=r"but this is 9\.9"):
        bn.fit(DATA, bootstrap=2, scheduler=cluster[0])


def test_killed_local_worker_raises_error():
    def terminate_local_worker(stage, done, total):
        if (stage, done) == ("Bootstrap", 1):
            multiprocessing.active_children()[0].terminate()

    with pytest.raises(bn.BnlearnError, match="was killed"):
        bn.fit(DATA, bootstrap=400, jobs=2, progress=terminate_local_worker)


def test_unreachable_scheduler_raises_error(monkeypatch):
    monkeypatch.setattr("bnlearn_cli._runtime.dask_cluster._CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as reserved_socket:  # Bound to reserve the port, but not listening.
        reserved_socket.bind(("127.0.0.1", 0))
        with pytest.raises(bn.BnlearnError, match="no Dask scheduler answers"):
            bn.fit(
                DATA, bootstrap=2, scheduler=f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}"
            )
