"""A thread pool for kernels, which release the GIL."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

_thread_state = threading.local()


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class WorkerPool:
    """A pool of `jobs` threads, by default one per core. They exit when it is garbage-collected.

    As in scikit-learn, -1 means all cores, and -2 all but one.
    """

    def __init__(self, jobs: int | None = None) -> None:
        jobs = jobs or -1
        self.thread_count = jobs if jobs > 0 else max(count_cores() + 1 + jobs, 1)
        self._pool = ThreadPoolExecutor(self.thread_count)

    def split_range(self, item_count: int, min_size: int) -> list[slice]:
        """Split `item_count` items into chunks of at least `min_size`, a few per thread for load
        balancing."""
        chunk_count = max(
            min(item_count // min_size, 3 * self.thread_count if self.thread_count > 1 else 1), 1
        )
        return [
            slice(item_count * index // chunk_count, item_count * (index + 1) // chunk_count)
            for index in range(chunk_count)
            if item_count
        ]

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply `function` to `items` in parallel, preserving their order.

        If the caller is interrupted, each running task stops at its next nested `map_items` call.
        """
        if getattr(_thread_state, "is_cancelled", bool)():
            raise KeyboardInterrupt
        if self.thread_count == 1 or len(items) < 2:
            return list(map(function, items))
        cancelled = threading.Event()

        def run_cancellable(item: Item) -> Result:
            _thread_state.is_cancelled = cancelled.is_set
            return function(item)

        try:
            return list(self._pool.map(run_cancellable, items))
        except BaseException:
            cancelled.set()
            raise
