"""The exact inference engine for queries, predictions, conditional sampling and EM."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import get_code_dtype
from bnlearn_cli.graph.dag import Dag, build_child_map, sort_topologically
from bnlearn_cli.inference.planning_kernels import (
    MAX_AXES,
    SCOPE_ALL_VARIABLES,
    SCOPE_EVIDENCE,
    SCOPE_TARGETS,
    EliminationPlan,
    FactorGraph,
    InferenceTask,
)
from bnlearn_cli.inference.solving_kernels import SOLVED, TOO_LARGE, MessageWorkspace, run_inference

_MAX_PARALLEL_CASE_COST = 1 << 18  # Cases within this cost run on every core, in little memory.
_CASES_PER_CHUNK = 500
_MAX_CHUNKS = 8  # Fixed, so that floating-point sums do not depend on the core count.


class InferenceEngine:
    """Inference on one DAG. Its arrays order the variables as `names`.

    `codes` have shape [variable, case]; a code equal to the variable's cardinality means
    unobserved. `cells` have shape [cell, replicate], and concatenate all the flattened CPTs.
    """

    def __init__(
        self, dag: Dag[str], cardinalities: Mapping[str, int], workers: WorkerPool | None = None
    ) -> None:
        self.names = sort_topologically(dag)
        self.variable_index = {name: index for index, name in enumerate(self.names)}
        self.shapes = {
            name: [cardinalities[member] for member in (*dag[name], name)] for name in self.names
        }
        self._workers, children = workers or WorkerPool(1), build_child_map(dag)
        families = [
            [self.variable_index[member] for member in (*dag[name], name)] for name in self.names
        ]
        table_indices = [
            sorted(self.variable_index[member] for member in (name, *children[name]))
            for name in self.names
        ]
        shapes = self.shapes.values()
        self.graph = FactorGraph(
            cardinalities=np.array([cardinalities[name] for name in self.names]),
            cell_offsets=np.cumsum([0, *map(prod, shapes)]),
            member_offsets=np.cumsum([0, *map(len, families)]),
            members=np.concatenate(families),
            strides=np.array(
                [prod(shape[axis + 1 :]) for shape in shapes for axis in range(len(shape))]
            ),
            table_offsets=np.cumsum([0, *map(len, table_indices)]),
            tables=np.concatenate(table_indices),
        )

    def pack_tables(self, tables: Mapping[str, np.ndarray]) -> np.ndarray:
        """Pack CPTs, each by [replicate, ...], into cells. A single replicate is broadcast."""
        cells = np.empty(
            (self.graph.cell_offsets[-1], max(len(tables[name]) for name in self.names))
        )
        for name, (start, end) in zip(self.names, pairwise(self.graph.cell_offsets), strict=True):
            cells[start:end] = tables[name].reshape(-1, end - start).T
        return cells

    def unpack_tables(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        """Unpack `cells` into CPTs, each by [replicate, row, state]."""
        named_blocks = zip(self.names, np.split(cells, self.graph.cell_offsets[1:-1]), strict=True)
        return {
            name: block.T.reshape(len(block.T), -1, self.shapes[name][-1])
            for name, block in named_blocks
        }

    def encode_case(self, observed: Mapping[str, int]) -> np.ndarray:
        codes = self.graph.cardinalities.astype(get_code_dtype(self.graph.cardinalities.max()))
        for name in observed.keys() & self.variable_index.keys():
            codes[self.variable_index[name]] = observed[name]
        return codes[:, None]

    def query_targets(
        self,
        cells: np.ndarray,
        codes: np.ndarray,
        targets: Sequence[str],
        check_evidence: bool,
        limit_cost: bool = False,
    ) -> InferenceTask:
        """Compute the posterior of `targets` in each case.

        With `check_evidence`, all evidence is checked for zero probability, not only that relevant
        to the targets. With `limit_cost`, an expensive case gets the status `TOO_LARGE`.
        """
        configuration_count = prod(self.shapes[name][-1] for name in targets)
        task = self._create_task(
            codes, SCOPE_EVIDENCE if check_evidence else SCOPE_TARGETS, _MAX_PARALLEL_CASE_COST
        )._replace(
            targets=np.array([self.variable_index[name] for name in targets]),
            posteriors=np.full((codes.shape[1], configuration_count, cells.shape[1]), np.nan),
        )
        if limit_cost:
            self._run_task(task, cells)
        else:
            self._run_within_limits(task, cells)
        # The targets' posterior is valid if only a component without targets was too large.
        task.status[(task.status == TOO_LARGE) & ~np.isnan(task.posteriors[:, 0, 0])] = SOLVED
        task.posteriors[...] /= task.posteriors.sum(axis=1, keepdims=True)
        return task

    def sample_unobserved(
        self, cells: np.ndarray, codes: np.ndarray, scope: int, draw_count: int, seed: int
    ) -> InferenceTask:
        """Sample the unobserved variables in `scope` from their posterior, into copies of
        `codes`."""
        task = self._create_task(codes, scope, _MAX_PARALLEL_CASE_COST)
        task = task._replace(seed=seed, samples=np.repeat(task.codes[None], draw_count, axis=0))
        self._run_within_limits(task, cells)
        return task

    def compute_expected_counts(
        self, cells: np.ndarray, codes: np.ndarray, scope: int, weights: np.ndarray
    ) -> np.ndarray:
        """Return each cell's expected count. No case may exceed the cost cap of
        `estimate_costs`."""
        task = self._create_task(codes, scope, _MAX_PARALLEL_CASE_COST)._replace(weights=weights)
        return self._run_task(task, cells)

    def compute_posterior(self, cells: np.ndarray, case: np.ndarray) -> np.ndarray | None:
        """Return each cell's posterior probability in `case`, or None if over the memory limit."""
        sizing_task = self._create_task(case, SCOPE_ALL_VARIABLES, 0)
        self._run_task(sizing_task, cells)
        if sizing_task.costs[0] > limits.MAX_INFERENCE_CELLS / 8:
            return None
        task = self._create_task(case, SCOPE_ALL_VARIABLES, sizing_task.costs[0] + 1)
        return self._run_task(task._replace(weights=np.ones((1, 1))), cells)

    def estimate_costs(self, codes: np.ndarray, scope: int) -> np.ndarray:
        """Return each case's total cells over all elimination steps, or infinity above a cap."""
        task = self._create_task(codes, scope, 0)
        self._run_task(task, np.ones((self.graph.cell_offsets[-1], 1)))
        return np.where(task.costs > _MAX_PARALLEL_CASE_COST, np.inf, task.costs)

    def _create_task(self, codes: np.ndarray, scope: int, max_cost: float) -> InferenceTask:
        return InferenceTask(
            codes=np.ascontiguousarray(codes),
            targets=np.empty(0, np.int64),
            scope=scope,
            max_cost=float(max_cost),
            seed=0,
            weights=np.empty((0, 0)),
            posteriors=np.empty((0, 0, 0)),
            samples=np.empty((0, 0, 0), codes.dtype),
            costs=np.empty(codes.shape[1]),
            status=np.empty(codes.shape[1], np.int8),
        )

    def _run_within_limits(self, task: InferenceTask, cells: np.ndarray) -> None:
        """Run the cheap cases on every core, and then the rest on as many as memory allows."""
        max_cost = float(limits.MAX_INFERENCE_OPERATIONS // cells.shape[1])
        self._run_task(task._replace(max_cost=min(task.max_cost, max_cost)), cells)
        large_cases, max_cells = (
            np.flatnonzero(task.status == TOO_LARGE),
            limits.MAX_INFERENCE_CELLS // cells.shape[1],
        )

        def run_cases(cases: np.ndarray, message_cells: int) -> None:
            plan, workspace = self._allocate_workspaces(task, cells, message_cells)
            for case in cases.tolist():
                run_inference(
                    self.graph, task._replace(max_cost=max_cost), plan, workspace, case, case + 1
                )

        if len(large_cases):  # The first case's cost sizes the workspace for the others.
            run_cases(large_cases[:1], int(min(task.costs[large_cases[0]], max_cells)))
            message_cells = int(min(task.costs[large_cases[0]] + 1, max_cells))
            chunks = np.array_split(
                large_cases[1:], min(self._workers.thread_count, max_cells // message_cells)
            )
            self._workers.map_items(
                lambda cases: run_cases(cases, message_cells),
                [chunk for chunk in chunks if len(chunk)],
            )
            if len(remaining_cases := large_cases[1:][task.status[large_cases[1:]] == TOO_LARGE]):
                run_cases(remaining_cases, int(min(task.costs[remaining_cases].max(), max_cells)))

    def _run_task(self, task: InferenceTask, cells: np.ndarray) -> np.ndarray:
        case_count = task.codes.shape[1]
        chunk_count = min(case_count // _CASES_PER_CHUNK + 1, _MAX_CHUNKS)

        def run_chunk(chunk_index: int) -> np.ndarray:
            plan, workspace = self._allocate_workspaces(task, cells, int(task.max_cost))
            start, end = (
                case_count * chunk_index // chunk_count,
                case_count * (chunk_index + 1) // chunk_count,
            )
            run_inference(self.graph, task, plan, workspace, start, end)
            return workspace.counts[: len(cells)]

        return np.sum(self._workers.map_items(run_chunk, range(chunk_count)), axis=0)

    def _allocate_workspaces(
        self, task: InferenceTask, cells: np.ndarray, message_cells: int
    ) -> tuple[EliminationPlan, MessageWorkspace]:
        """Allocate worst-case buffers. The OS commits only the pages that are used."""
        variable_count, replicate_count = len(self.names), cells.shape[1]
        max_factors, max_axes = (
            2 * variable_count + 2,
            len(self.graph.members) + (variable_count + 1) * (MAX_AXES + 1),
        )
        values = np.empty(
            (len(cells) + message_cells + task.posteriors.shape[1] + 1, replicate_count)
        )
        values[: len(cells)] = cells
        plan = EliminationPlan(
            state=np.empty(variable_count, int),
            is_relevant=np.empty(variable_count, bool),
            local_index=np.empty(variable_count, int),
            is_collected=np.empty(variable_count, bool),
            variable_index=np.empty(variable_count, int),
            cardinality=np.empty(variable_count, int),
            neighbor_bitsets=np.empty((variable_count, (variable_count + 63) // 64), np.uint64),
            cost=np.empty(variable_count),
            neighbor_list=np.empty(variable_count, int),
            elimination_step=np.empty(variable_count, int),
            order=np.empty(variable_count, int),
            bucket=np.empty(variable_count + 1, int),
            next_factor=np.empty(max_factors, int),
            offset=np.empty(max_factors, int),
            axis_offsets=np.zeros(max_factors, int),
            axis_local_index=np.empty(max_axes, int),
            axis_stride=np.empty(max_axes, int),
        )
        return plan, MessageWorkspace(
            values=values,
            counts=np.zeros(values.shape if len(task.weights) else (0, replicate_count)),
            product=np.empty((2, replicate_count)),
            cell_index=np.empty(max_factors, int),
            stride=np.empty((MAX_AXES + 1, max_factors), int),
            axis_index=np.empty(MAX_AXES, int),
            sampled_state=np.empty(variable_count, int),
        )
