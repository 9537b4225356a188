"""Multithreaded counting of contingency tables for batches of families."""

import threading
from collections.abc import Callable

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.scores.tables.counting_kernels import (
    NO_BITSETS,
    ContingencyTables,
    CountingLayout,
    CountingWorkspace,
    count_tables,
)

MAX_SEARCH_CELLS = 4 * limits.MAX_CPT_CELLS
_MAX_BITSET_STATES = 32  # With more, a variable's bitsets would take over 4 bytes per row.
_MAX_BITSET_GROUPS = 128
_MAX_WORKSPACE_BYTES = 1 << 27  # for one thread's bitsets
_MIN_THREAD_WORDS = 1 << 14  # minimum bitset words per task, to amortize the thread overhead
_BATCH_SIZE = 1 << 13  # families whose tables are in memory at once

TableConsumer = Callable[[ContingencyTables, int, int], None]
"""Called with a batch's tables, the index of its first family, and its family count."""


class ContingencyCounter:
    """The counting engine for one data set."""

    def __init__(
        self, dataset: Dataset, workers: WorkerPool, max_cells: int = MAX_SEARCH_CELLS
    ) -> None:
        self._layout, self.marginal_counts = _build_layout(dataset, workers)
        self._workers = workers
        self._max_cells = max_cells
        self._local = threading.local()

    def count_families(self, families: np.ndarray, consume: TableConsumer) -> None:
        """Pass the tables of all `families` to `consume`, in batches, from several threads."""

        def count_chunk(chunk: slice) -> None:
            workspace, tables = self._get_workspace()
            start = chunk.start
            while start < chunk.stop:
                completed_count = count_tables(
                    self._layout, workspace, families[start : chunk.stop], tables
                )
                consume(tables, start, completed_count)
                start += completed_count

        min_chunk_size = _MIN_THREAD_WORDS // (self._layout.bitsets.shape[1] + 64) + 1
        self._workers.map_items(
            count_chunk, self._workers.split_range(len(families), min_chunk_size)
        )

    def _get_workspace(self) -> tuple[CountingWorkspace, ContingencyTables]:
        """Return this thread's buffers. The OS commits only the pages that are touched."""
        if not hasattr(self._local, "workspace"):
            word_count = self._layout.bitsets.shape[1]
            row_count = self._layout.codes.shape[1]
            max_groups = min(_MAX_BITSET_GROUPS, _MAX_WORKSPACE_BYTES // (16 * word_count))
            workspace = CountingWorkspace(
                group_bitsets=_allocate_aligned_words(2, max_groups, word_count),
                group_sizes=np.empty(max_groups, np.int64),
                group_ids=np.empty(row_count, np.uint32),
                table=np.empty(self._max_cells, float if len(self._layout.weights) else np.int32),
            )
            cell_capacity = 4 * min(self._max_cells, row_count) + limits.MAX_CPT_CELLS
            tables = ContingencyTables(
                state=np.empty(cell_capacity, np.int16),
                counts=np.empty(cell_capacity, workspace.table.dtype),
                start=np.zeros(2 * _BATCH_SIZE + 1, np.int64),
                child=np.empty(2 * _BATCH_SIZE, np.int64),
                with_x=np.empty(_BATCH_SIZE, np.int64),
                without_x=np.empty(_BATCH_SIZE, np.int64),
            )
            self._local.workspace = workspace, tables
        return self._local.workspace


def _build_layout(dataset: Dataset, workers: WorkerPool) -> tuple[CountingLayout, list[np.ndarray]]:
    """Return the columns with their bitsets, and each variable's marginal counts."""
    codes = dataset.codes
    state_counts = dataset.state_counts
    row_count = dataset.row_count
    bitset_counts = np.where(state_counts <= _MAX_BITSET_STATES, state_counts, 0) * (
        dataset.weights is None
    )
    first_bitset = np.where(
        bitset_counts > 0, 1 + np.cumsum(bitset_counts) - bitset_counts, NO_BITSETS
    )
    bitsets = _allocate_aligned_words(1 + bitset_counts.sum(), (row_count // 2048 + 1) * 32)
    bitset_bytes = bitsets.view(np.uint8)[:, : (row_count + 7) // 8]
    bitset_bytes[0] = np.packbits(np.ones(row_count, bool))

    def pack_variable(variable: int) -> np.ndarray:
        """Write the variable's bitsets, if it has any, and return its marginal counts."""
        if not bitset_counts[variable]:
            return np.bincount(codes[variable], dataset.weights, state_counts[variable])[
                : state_counts[variable]
            ]
        for state in range(bitset_counts[variable]):
            bitset_bytes[first_bitset[variable] + state] = np.packbits(codes[variable] == state)
        return np.bitwise_count(bitsets[first_bitset[variable] :][: bitset_counts[variable]]).sum(
            axis=1, dtype=int
        )

    marginal_counts = (workers if row_count > _MIN_THREAD_WORDS * 16 else WorkerPool(1)).map_items(
        pack_variable, range(len(codes))
    )
    weights = np.empty(0) if dataset.weights is None else dataset.weights
    layout = CountingLayout(
        np.ascontiguousarray(codes),
        weights,
        state_counts,
        dataset.has_missing_by_column,
        bitsets,
        first_bitset,
    )
    return layout, marginal_counts


def _allocate_aligned_words(*shape: int) -> np.ndarray:
    """Allocate zeroed 64-bit words aligned to a cache line, where SIMD loads are twice as fast."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + 8, np.uint64)
    return buffer[-buffer.ctypes.data % 64 // 8 :][:size].reshape(shape)
