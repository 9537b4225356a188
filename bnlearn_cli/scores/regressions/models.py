"""Multithreaded execution of the regression kernels on batches of families."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.scores.regressions.design_kernels import (
    BLOCK_SIZE,
    MAX_DESIGN_TERMS,
    DesignWorkspace,
)
from bnlearn_cli.scores.regressions.least_squares_kernels import (
    AdditiveWorkspace,
    CrossProductCache,
    fit_least_squares,
)
from bnlearn_cli.scores.regressions.linear_kernels import DENSITY_GRID_SIZE, fit_linear
from bnlearn_cli.scores.regressions.probit_kernels import (
    NewtonWorkspace,
    ProbitDerivatives,
    fit_probit,
)
from bnlearn_cli.scores.regressions.rows_kernels import (
    CONTINUOUS,
    MAX_CLASSES,
    MAX_TERMS,
    ORDINAL,
    UNORDERED,
    RowWorkspace,
    StackedTerms,
)
from bnlearn_cli.scores.regressions.selection_kernels import ForwardSelection
from bnlearn_cli.scores.score import FamilyFits

_MAX_FAMILY_SIZE = limits.MAX_PARENTS + 2  # with the child and a filter
_MAX_LEVELS = 256
_MAX_CACHED_SUMS = 1 << 24  # over all threads
_MIN_THREAD_OPERATIONS = 2e5  # per task, to amortize the thread overhead


class RegressionContext:
    """The state shared by the three regression models: the terms, and per-thread workspaces."""

    def __init__(self, terms: StackedTerms, workers: WorkerPool) -> None:
        self.terms = terms
        self.row_count = len(terms.weights)
        self._workers = workers
        self._local = threading.local()

    def fit_in_parallel(
        self,
        families: np.ndarray,
        response_types: Sequence[int],
        operations_per_family: float,
        fit_chunk: Callable[[np.ndarray, FamilyFits], None],
    ) -> FamilyFits:
        """Fit the families whose child has one of `response_types`."""
        is_applicable = np.zeros(UNORDERED + 1, bool)
        is_applicable[list(response_types)] = True
        selected_indices = np.flatnonzero(is_applicable[self.terms.response_type[families[:, 0]]])
        selected_families = families.take(selected_indices, axis=0)
        selected_fits = FamilyFits.create_unfitted(len(selected_families))
        self._workers.map_items(
            lambda chunk: fit_chunk(
                selected_families[chunk],
                FamilyFits(*(statistic[chunk] for statistic in selected_fits)),
            ),
            self._workers.split_range(
                len(selected_families), int(_MIN_THREAD_OPERATIONS / operations_per_family) + 1
            ),
        )
        fits = FamilyFits.create_unfitted(len(families))
        for statistic, selected_statistic in zip(fits, selected_fits, strict=True):
            statistic[selected_indices] = selected_statistic
        return fits

    def bound_distinct_rows(self, families: np.ndarray) -> np.ndarray:
        """Return an upper bound on each family's row count after duplicate rows are merged."""
        level_counts = np.diff(self.terms.first_level) + self.terms.has_missing
        return level_counts[families].prod(axis=1, dtype=float).clip(max=self.row_count).astype(int)

    def get_additive_workspace(self) -> AdditiveWorkspace:
        """Return this thread's workspace. The OS commits only the pages that are touched."""
        if not hasattr(self._local, "additive"):
            term_count = int(self.terms.term_counts.sum() + len(self.terms.term_counts))
            sum_capacity = max(
                min(_MAX_CACHED_SUMS // self._workers.thread_count, 2 * term_count**2), MAX_TERMS**2
            )
            slot_count = min(len(self.terms.term_counts) ** 2, sum_capacity // 4) + 1
            self._local.additive = AdditiveWorkspace(
                _allocate_row_workspace(self.row_count),
                CrossProductCache(
                    keys=np.zeros(slot_count, np.int32),
                    starts=np.empty(slot_count, np.int32),
                    sums=np.empty(sum_capacity),
                    end=np.zeros(1, int),
                    level_sums=np.zeros((_MAX_LEVELS, self.terms.basis.shape[1])),
                ),
                allocate_selection(MAX_TERMS + 1),
                cross_products=np.empty((MAX_CLASSES, MAX_TERMS)),
                sums_of_squares=np.empty(MAX_CLASSES),
            )
        return self._local.additive

    def get_design_workspace(self, row_count: int) -> DesignWorkspace:
        """Return this thread's workspace, with capacity for at least `row_count` rows."""
        if not hasattr(self._local, "design") or len(self._local.design.response) < row_count:
            self._local.design = DesignWorkspace(
                values=np.empty((MAX_DESIGN_TERMS + 1, row_count)),
                factors=np.empty((2, _MAX_FAMILY_SIZE, row_count)),
                response=np.empty(row_count),
                residuals=np.empty(row_count),
                weighted_values=np.empty(row_count),
                level_values=np.empty(_MAX_LEVELS),
                selection=allocate_selection(MAX_DESIGN_TERMS + 1),
            )
        return self._local.design


class LeastSquaresModel:
    model_family = "linear"

    def __init__(self, context: RegressionContext) -> None:
        self._context = context

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        def fit_chunk(chunk: np.ndarray, out: FamilyFits) -> None:
            fit_least_squares(
                self._context.terms, chunk, self._context.get_additive_workspace(), out
            )

        return self._context.fit_in_parallel(
            families, (CONTINUOUS, ORDINAL, UNORDERED), 4000, fit_chunk
        )

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        candidate_counts = self._context.terms.term_counts[families].sum(axis=1)
        return float((500 + 5 * candidate_counts**2).sum())


class LinearModel:
    model_family = "linear"

    def __init__(self, context: RegressionContext) -> None:
        self._context = context

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        context = self._context

        def fit_chunk(chunk: np.ndarray, out: FamilyFits) -> None:
            design = context.get_design_workspace(context.row_count)
            fit_linear(
                context.terms,
                chunk,
                context.get_additive_workspace(),
                design,
                np.empty((3, DENSITY_GRID_SIZE)),
                out,
            )

        return context.fit_in_parallel(
            families, (CONTINUOUS,), 20 * context.row_count + 10_000, fit_chunk
        )

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        return _count_row_operations(fits, self._context.row_count)


class ProbitModel:
    """Probit regression of an ordinal or unordered child.

    Attributes:
        is_unconverged: By [column], whether any fit of that child reached `MAX_NEWTON_STEPS`.
    """

    model_family = "probit"

    def __init__(self, context: RegressionContext) -> None:
        self._context = context
        self.is_unconverged = np.zeros(len(context.terms.response_type), bool)

    def fit_families(self, families: np.ndarray) -> FamilyFits:
        context = self._context

        def fit_chunk(chunk: np.ndarray, out: FamilyFits) -> None:
            design = context.get_design_workspace(int(context.bound_distinct_rows(chunk).max()))
            fit_probit(
                context.terms,
                chunk,
                context.get_additive_workspace(),
                design,
                self._allocate_newton_workspace(),
                out,
            )

        return context.fit_in_parallel(
            families, (ORDINAL, UNORDERED), 5 * context.row_count + 10_000, fit_chunk
        )

    def count_operations(self, families: np.ndarray, fits: FamilyFits) -> float:
        merge_operations = 3 * self._context.row_count * np.isfinite(fits.log_bayes_factor).sum()
        return merge_operations + 3 * _count_row_operations(
            fits, self._context.bound_distinct_rows(families)
        )

    def _allocate_newton_workspace(self) -> NewtonWorkspace:
        parameter_count = MAX_DESIGN_TERMS + MAX_CLASSES
        return NewtonWorkspace(
            estimate=np.empty(parameter_count),
            step=np.empty(parameter_count),
            gradient=np.empty(parameter_count),
            selection=allocate_selection(parameter_count),
            outcome_start=np.empty(MAX_CLASSES + 1, int),
            derivatives=ProbitDerivatives(*np.empty((len(ProbitDerivatives._fields), BLOCK_SIZE))),
            is_unconverged=self.is_unconverged,
        )


def _count_row_operations(fits: FamilyFits, row_count: np.ndarray | int) -> float:
    operation_counts = 10_000 + row_count * (
        15 + 3 * fits.parameter_count + fits.parameter_count**2 / 5
    )
    return float(operation_counts[np.isfinite(fits.log_bayes_factor)].sum())


def _allocate_row_workspace(row_count: int) -> RowWorkspace:
    return RowWorkspace(
        members=np.empty(_MAX_FAMILY_SIZE, np.int64),
        member_indices=np.arange(_MAX_FAMILY_SIZE),
        cell_index=np.empty(row_count, np.uint32),
        selected_rows=np.empty(row_count, np.uint32),
        selected_weights=np.empty(row_count),
        levels=np.empty((_MAX_FAMILY_SIZE, row_count), np.uint8),
        weights=np.empty(row_count),
        class_start=np.empty(MAX_CLASSES + 1, np.uint32),
        next_row=np.empty(MAX_CLASSES, np.uint32),
    )


def allocate_selection(max_terms: int) -> ForwardSelection:
    return ForwardSelection(
        gram=np.empty((max_terms, max_terms)),
        target=np.empty(max_terms),
        penalty=np.empty(max_terms),
        is_forced=np.empty(max_terms, bool),
        is_selected=np.empty(max_terms, bool),
        coefficient=np.empty(max_terms),
        order=np.empty(max_terms, int),
        residual_squares=np.empty(max_terms),
        cholesky_factor=np.empty((max_terms, max_terms)),
    )
