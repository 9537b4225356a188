"""Within-bin moments of a continuous variable, conditional on its neighbors.

A single mean per bin would shrink every conditional mean towards the marginal mean: given a high
income, even the top bin of spending holds larger values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_SHRINKAGE_COUNT = 2  # pseudo-observations with the mean and variance of the coarser cell


@dataclass(frozen=True, eq=False)
class BinMoments:
    """Sufficient statistics, each with shape [*conditioning_variables, bin]."""

    conditioning_variables: tuple[str, ...]
    counts: np.ndarray
    sums: np.ndarray  # of the values' offsets from `compute_bin_origins`
    sums_of_squares: np.ndarray  # of the same offsets

    def marginalize_to(self, names: Sequence[str]) -> BinMoments:
        """Sum out all conditioning variables except `names`, and order the axes as `names`."""
        axes = [*map(self.conditioning_variables.index, names), len(self.conditioning_variables)]
        every_axis = list(range(self.counts.ndim))
        arrays = (
            np.einsum(array, every_axis, axes)
            for array in (self.counts, self.sums, self.sums_of_squares)
        )
        return BinMoments(tuple(names), *arrays)

    def merge_moments(self, other: BinMoments) -> BinMoments:
        """Add the moments of `other`. If the shapes differ, drop all conditioning variables."""
        if self.counts.shape != other.counts.shape:
            return self.marginalize_to(()).merge_moments(other.marginalize_to(()))
        sums = (
            self.counts + other.counts,
            self.sums + other.sums,
            self.sums_of_squares + other.sums_of_squares,
        )
        return BinMoments(self.conditioning_variables, *sums)

    def compute_means(self) -> np.ndarray:
        return self._compute_shrunken_means(self.sums[None])[0]

    def sample_means(
        self, draw_count: int, error_inflation: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw posterior means by [draw, ...], with standard errors times `error_inflation`."""
        residual_squares = (self.sums_of_squares - self._explained_squares).clip(0)
        standard_deviations = error_inflation * np.sqrt(
            (residual_squares + _SHRINKAGE_COUNT * self._within_variance)
            / (self.counts + _SHRINKAGE_COUNT - 1)
        )
        data_noise, prior_noise = standard_deviations * rng.standard_normal(
            (2, draw_count, *self.counts.shape)
        )
        means = self.compute_means()
        errors = self._compute_shrunken_means(self.sums + np.sqrt(self.counts) * data_noise) - means
        errors += math.sqrt(_SHRINKAGE_COUNT) * prior_noise / (self.counts + _SHRINKAGE_COUNT)
        # The outer bins have long tails, so the errors of their means are multiplicative.
        outer_means = means[..., [0, -1]]
        log_errors = errors[..., [0, -1]] / np.where(outer_means, outer_means, np.inf)
        errors[..., [0, -1]] = outer_means * np.expm1(log_errors.clip(-1, 1))
        return means + errors

    def compute_excess_sum_of_squares(self) -> float:
        """Return the between-cell sum of squares within bins, minus its null expectation."""
        marginal = self.marginalize_to(())
        between_squares = (
            self._explained_squares - marginal._explained_squares / self.counts[..., 0].size
        ).sum()
        degrees_of_freedom = (self.counts > 0).reshape(-1, len(marginal.counts)).sum(axis=0) - 1
        return float(between_squares - degrees_of_freedom.clip(0) @ self._within_variance)

    @property
    def _explained_squares(self) -> np.ndarray:
        return self.sums**2 / self.counts.clip(1e-9)

    @property
    def _within_variance(self) -> np.ndarray:
        """The pooled within-cell variance, by [bin]."""
        conditioning_axes = tuple(range(len(self.conditioning_variables)))
        residual_squares = (
            (self.sums_of_squares - self._explained_squares).clip(0).sum(axis=conditioning_axes)
        )
        return residual_squares / (self.counts - (self.counts > 0)).sum(
            axis=conditioning_axes
        ).clip(1)

    def _compute_shrunken_means(self, sums: np.ndarray) -> np.ndarray:
        """Return hierarchical shrinkage means from `sums` by [replicate, ...].

        The conditioning variables split the bins in order, and each cell is shrunk towards the
        coarser cell that contains it.
        """
        axes = range(-len(self.conditioning_variables) - 1, -1)
        means = sums.sum(axis=tuple(axes), keepdims=True) / self.marginalize_to(()).counts.clip(
            1e-9
        )
        for depth in range(1, len(axes) + 1):
            summed_axes = tuple(axes[depth:])
            counts = self.counts.sum(axis=summed_axes, keepdims=True)
            means = (sums.sum(axis=summed_axes, keepdims=True) + _SHRINKAGE_COUNT * means) / (
                counts + _SHRINKAGE_COUNT
            )
        return means


def compute_bin_origins(bin_edges: tuple[float, ...]) -> np.ndarray:
    """Return each bin's lower edge, or the upper edge for the first bin."""
    return np.array([bin_edges[0], *bin_edges])
