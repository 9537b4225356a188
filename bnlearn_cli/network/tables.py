"""One variable's conditional probability table (CPT) and its uncertainty.

Queries, file formats and reports depend only on the `ProbabilityTable` protocol. Its arrays have a
row per parent configuration, the first parent varying slowest, and a column per state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Protocol

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.errors import BnlearnError


class ProbabilityTable(Protocol):
    @property
    def probabilities(self) -> np.ndarray: ...

    @property
    def counts(self) -> np.ndarray | None:
        """The number of data rows in each cell, if known."""

    @property
    def has_raw_counts(self) -> bool:
        """Whether the counts are of observed rows, with no imputation or weighting."""

    @property
    def is_expert_prior(self) -> bool:
        """Whether an expert specified the CPT, which is then the prior for any data."""

    @property
    def has_intervals(self) -> bool:
        """Whether its posterior gives valid credible intervals."""

    @property
    def design_effect(self) -> float:
        """The ratio of its total count to its effective sample size."""

    def compute_intervals(self, level: float, row_count: int | None = None) -> np.ndarray:
        """Return equal-tailed credible intervals for the first `row_count` rows, by [row, state,
        (lower, upper)]."""

    def sample_parameters(self, rng: np.random.Generator, mixing_weights: np.ndarray) -> np.ndarray:
        """Draw posterior CPTs by [draw, row, state]: one per row of `mixing_weights` (from
        `draw_mixing_weights`), or a single CPT to broadcast."""

    @property
    def sampling_cost(self) -> int:
        """The approximate cost of one draw, in cells."""


@dataclass(frozen=True, eq=False)
class FixedTable:
    """A CPT treated as exact: imported, or an expert prior with no equivalent sample size."""

    probabilities: np.ndarray
    is_expert_prior: bool = False
    counts: None = None
    has_raw_counts: bool = False
    has_intervals: bool = False
    sampling_cost: int = 0
    design_effect: float = 1.0

    def compute_intervals(self, level: float, row_count: int | None = None) -> np.ndarray:
        return np.stack([self.probabilities[:row_count]] * 2, axis=-1)

    def sample_parameters(self, rng: np.random.Generator, mixing_weights: np.ndarray) -> np.ndarray:
        return self.probabilities[None]


def check_table_size(name: str, shape: Sequence[int]) -> None:
    """Raise before allocation if a CPT of `shape`, [*parents, child], exceeds the limits."""
    if prod(shape) > limits.MAX_CPT_CELLS or len(shape) - 1 > limits.MAX_PARENTS:
        raise BnlearnError(
            f"the table of {name!r}, with {len(shape) - 1} parents and {prod(shape):,} cells, "
            f"exceeds the limit of {limits.MAX_PARENTS} parents and {limits.MAX_CPT_CELLS:,} cells"
        )


def compute_cell_indices(
    columns: Sequence[np.ndarray], shape: Sequence[int], row_count: int
) -> np.ndarray:
    """Return each row's flat, row-major index into an array of `shape`."""
    cells = np.zeros(row_count, np.min_scalar_type(prod(shape)))
    for column, state_count in zip(columns, shape, strict=True):
        cells *= cells.dtype.type(state_count)
        np.add(cells, column, out=cells, casting="unsafe")
    return cells
