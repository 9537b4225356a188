"""Runs indexed tasks on a Dask cluster."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from bnlearn_cli import __version__
from bnlearn_cli.errors import BnlearnError

_CONNECT_TIMEOUT_SECONDS, _POLL_INTERVAL_SECONDS = 5, 0.2
_WORKER_TIMEOUT_SECONDS = 45  # to wait for a worker, at startup or after the last one is lost


def map_on_cluster[Shared, Result](
    function: Callable[[Shared, int], Result], shared: Shared, task_count: int, address: str
) -> Iterator[Result]:
    """Yield `function(shared, index)` for each index below `task_count`, in completion order.

    `shared` is the result of a task, not scattered data. So each worker fetches it once, and the
    scheduler can recompute it if the workers that hold it die.
    """
    try:
        import distributed
    except ImportError:
        raise BnlearnError(
            "`scheduler` needs Dask: install bnlearn-cli with its extra, [cluster]"
        ) from None
    dask: Any = distributed
    for name in ("distributed", "asyncio"):  # Both log tracebacks for what is handled below.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BnlearnError(f"no Dask scheduler answers at {address} ({error})") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            checked_workers: set[str] = set()
            _wait_for_worker(client, checked_workers)
            shared_future = client.submit(_unwrap_value, _Opaque(shared), pure=False)
            pending = {
                client.submit(function, shared_future, index, pure=False)
                for index in range(task_count)
            }
            while pending:
                time.sleep(_POLL_INTERVAL_SECONDS)
                _wait_for_worker(client, checked_workers)
                with suppress(TimeoutError):  # A result can be lost with its worker.
                    for future in [task for task in pending if task.done()]:
                        yield future.result(timeout=_CONNECT_TIMEOUT_SECONDS)
                        pending.remove(future)
        except (OSError, ImportError, CancelledError, dask.KilledWorker) as error:
            raise BnlearnError(f"the cluster at {address} failed to run a task: {error}") from None


def _wait_for_worker(client: Any, checked_workers: set[str]) -> None:
    """Wait until the cluster has a worker, and raise if any worker runs another version."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        raise BnlearnError(
            f"the cluster has had no worker for {_WORKER_TIMEOUT_SECONDS} seconds"
        ) from None
    if checked_workers.issuperset(client.nthreads()):
        return
    # A lambda is serialized by value, so that a worker with any version can run it.
    versions = client.run(lambda: __import__("bnlearn_cli").__version__, on_error="ignore")
    checked_workers.update(versions)
    for worker, version in versions.items():
        if version != __version__:
            raise BnlearnError(
                f"the worker at {worker} has bnlearn-cli {version}, but this is {__version__}. "
                "Install the same version on both"
            )


class _Opaque:
    """Prevents Dask from traversing `value` in search of tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def _unwrap_value(opaque: _Opaque) -> object:
    return opaque.value
