"""Decomposes clustered or serially correlated observations into *error strata*, as in ANOVA.

Within a stratum the components are approximately independent and share one variance, which differs
between strata. Clusters give one within-cluster stratum and several between-cluster strata. Time
gives one per octave of frequency, as in Whittle's likelihood, and one for trend and seasonality.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy.fft import dct

from bnlearn_cli.data.clock import argsort_by_time
from bnlearn_cli.data.sampling_design import SamplingDesign, factorize_values, sum_by_group
from bnlearn_cli.preprocessing.seasons import build_seasonal_basis, find_seasons

_MIN_COMPONENTS = 8  # per stratum
_MAX_BACKFITTING_SWEEPS = 50  # to separate the cluster effects from the time effects
_BACKFITTING_TOLERANCE = 1e-5  # standard deviations
# A variable with more of its variance explained by a calendar term is itself a calendar variable.
_MAX_EXPLAINED_PROPORTION = 0.9999


class ErrorStratum(NamedTuple):
    components: np.ndarray  # [component, column]
    degrees_of_freedom: float
    is_between: bool = False  # If so, its variance is at least that of the first stratum.


class ErrorStrata:
    """The error strata of one sampling design. With lagged variables, time contributes none."""

    def __init__(self, design: SamplingDesign, series: np.ndarray, has_time_variable: bool) -> None:
        """Detect seasonality in `series`, which has shape [row, variable]."""
        self.design = design
        self._weights = design.effective_weights
        self._series = series
        self._has_time_variable = has_time_variable
        self._cluster_ids = (
            None if design.cluster_ids is None else factorize_values(design.cluster_ids)
        )
        self._time_steps = None if design.lagged_variables else design.time_steps
        self._time_ids = None
        if self._time_steps is not None and (self._cluster_ids is None or not has_time_variable):
            self._time_ids = factorize_values(self._time_steps)
            if self._cluster_ids is not None and 4 * self._time_ids.max() > design.row_count:
                self._time_ids = None  # The clusters share too few timestamps to separate them.
        self._calendar_basis = None if self._time_ids is None else self._build_calendar_basis()

    def take_rows(self, row_indices: np.ndarray) -> ErrorStrata:
        return ErrorStrata(
            self.design.take_rows(row_indices), self._series[row_indices], self._has_time_variable
        )

    def decompose_columns(self, columns: np.ndarray) -> list[ErrorStratum]:
        """Return the strata of the centred `columns`, of shape [row, column], the finest first."""
        centred = columns - self._weights @ columns / self._weights.sum()
        cluster_effects, time_effects, residuals = self._backfit_effects(centred)
        coarse_strata = []
        if cluster_effects is not None:
            coarse_strata += self._build_cluster_strata(cluster_effects)
        if time_effects is not None:
            coarse_strata += self._build_time_strata(time_effects)
        residual_df = (
            self._weights.sum() - 1 - sum(stratum.degrees_of_freedom for stratum in coarse_strata)
        )
        fine_strata = (
            list(self._iter_within_strata(residuals * np.sqrt(self._weights)[:, None]))
            if residual_df >= 1
            else []
        )
        scale = residual_df / max(sum(stratum.degrees_of_freedom for stratum in fine_strata), 1)
        fine_strata = [
            ErrorStratum(stratum.components, stratum.degrees_of_freedom * scale)
            for stratum in fine_strata
        ]
        if len(fine_strata) != 1:
            coarse_strata = [stratum._replace(is_between=False) for stratum in coarse_strata]
        return [
            stratum for stratum in (*fine_strata, *coarse_strata) if stratum.degrees_of_freedom > 0
        ]

    def _backfit_effects(
        self, centred: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray]:
        """Return the cluster effects, the time effects and the residuals, by backfitting."""
        factors = [self._cluster_ids, self._time_ids]
        effects: list[np.ndarray | None] = [None, None]
        residuals = centred
        is_crossed = self._cluster_ids is not None and self._time_ids is not None
        for _ in range(_MAX_BACKFITTING_SWEEPS if is_crossed else 1):
            max_change = 0.0
            for factor_index, group_ids in enumerate(factors):
                if group_ids is not None:
                    means = self._compute_group_means(group_ids, residuals)
                    residuals = residuals - means[group_ids]
                    effects[factor_index] = (
                        means if effects[factor_index] is None else means + effects[factor_index]
                    )
                    max_change = max(max_change, np.abs(means).max(initial=0))
            if max_change < _BACKFITTING_TOLERANCE:
                break
        return effects[0], effects[1], residuals

    def _compute_group_means(self, group_ids: np.ndarray, columns: np.ndarray) -> np.ndarray:
        sums = sum_by_group(group_ids, columns * self._weights[:, None])
        return sums / np.bincount(group_ids, self._weights)[:, None]

    def _build_cluster_strata(self, means: np.ndarray) -> list[ErrorStratum]:
        """Stratify clusters by size. A survey gets a single stratum, to preserve its weights."""
        assert self._cluster_ids is not None
        cluster_sizes = np.bincount(self._cluster_ids, self._weights)
        components = np.sqrt(cluster_sizes)[:, None] * means
        if self.design.is_survey:
            return [
                ErrorStratum(
                    components,
                    float(cluster_sizes.sum() ** 2 / (cluster_sizes @ cluster_sizes)) - 1,
                    True,
                )
            ]
        df_proportion = 1 - 1 / len(cluster_sizes)
        return [
            ErrorStratum(components[clusters], df_proportion * len(clusters), True)
            for clusters in _group_by_octave(cluster_sizes)
        ]

    def _build_time_strata(self, means: np.ndarray) -> list[ErrorStratum]:
        assert self._time_ids is not None
        assert self._calendar_basis is not None
        time_weights = np.bincount(self._time_ids, self._weights)
        series = np.sqrt(time_weights)[:, None] * means
        calendar_components = self._calendar_basis.T @ series
        components = dct(series - self._calendar_basis @ calendar_components, axis=0, norm="ortho")
        df_proportion = 1 - len(calendar_components) / len(time_weights)
        bands = _group_by_octave(np.arange(1, len(time_weights) + 1))
        strata = [
            ErrorStratum(components[band], df_proportion * len(band)) for band in reversed(bands)
        ]
        return [*strata, ErrorStratum(calendar_components[1:], len(calendar_components) - 1)]

    def _iter_within_strata(self, residuals: np.ndarray) -> Iterator[ErrorStratum]:
        """Yield the within-cluster strata. With timestamps, each cluster is a separate series."""
        if self._cluster_ids is None or self._time_steps is None:
            yield ErrorStratum(residuals, 1)
            return

        order, is_first = argsort_by_time(self._time_steps, self._cluster_ids)
        starts = np.flatnonzero(is_first)
        lengths = np.diff(starts, append=len(order))
        components = [residuals[:0]]
        frequencies = [np.empty(0)]
        for length in np.unique(lengths[lengths > 1]):
            row_indices = order[starts[lengths == length, None] + np.arange(length)]
            cluster_components = dct(residuals[row_indices], axis=1, norm="ortho")[:, 1:]
            components.append(
                cluster_components.reshape(len(row_indices) * (length - 1), residuals.shape[1])
            )
            frequencies.append(np.tile(np.arange(1, length) / length, len(row_indices)))
        all_components = np.concatenate(components)
        for band in _group_by_octave(np.concatenate(frequencies)):
            yield ErrorStratum(all_components[band], len(band))

    def _build_calendar_basis(self) -> np.ndarray:
        """Return an orthonormal basis by [timestamp, term] for the mean, trend and seasonality.

        A component that a variable already represents is omitted.
        """
        assert self._time_ids is not None
        assert self._time_steps is not None
        times = np.unique(self._time_steps)
        root_weights = np.sqrt(np.bincount(self._time_ids, self._weights))[:, None]
        means = root_weights * self._compute_group_means(self._time_ids, self._series)
        sums_of_squares = self._weights @ self._series**2 + 1e-9
        candidate_blocks = [(times - times.mean())[:, None]]
        candidate_blocks += [
            build_seasonal_basis(times, period)
            for period in find_seasons(self._series, self._time_steps)
        ]
        selected_blocks = [root_weights]
        for block in candidate_blocks:
            basis = np.linalg.qr(np.hstack([root_weights, root_weights * block]))[0][:, 1:]
            if (
                ((basis.T @ means) ** 2).sum(axis=0) < _MAX_EXPLAINED_PROPORTION * sums_of_squares
            ).all():
                selected_blocks.append(root_weights * block)
        return np.linalg.qr(np.hstack(selected_blocks))[0]


def _group_by_octave(keys: np.ndarray) -> list[np.ndarray]:
    """Group the indices of `keys` by octave, merging groups smaller than `_MIN_COMPONENTS`."""
    order = np.argsort(keys, kind="stable")
    starts = [0]
    for start in np.flatnonzero(np.diff(np.floor(np.log2(keys[order])))) + 1:
        if min(start - starts[-1], len(keys) - start) >= _MIN_COMPONENTS:
            starts.append(int(start))
    return np.split(order, starts[1:])
