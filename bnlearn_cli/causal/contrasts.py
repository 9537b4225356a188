"""Differences and ratios of arm means, with their intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.special import fdtrc

from bnlearn_cli.causal.means import ArmMeans, list_outcomes
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.uncertainty.intervals import Interval, compute_wald_interval


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """The effect on one outcome of setting x to a state instead of the baseline."""

    x: str
    baseline: str
    y: str | None  # the state whose risk this is, or None for the mean
    difference: float
    interval: Interval | None = None
    value: float | None = None  # the risk or the mean, under this state
    baseline_value: float | None = None
    ratio: float | None = None  # risk ratio
    ratio_interval: Interval | None = None
    e_value: float | None = None  # the confounder risk ratios needed to explain away the effect
    e_value_of_interval: float | None = None  # likewise, for the interval to include the null
    range: Interval | None = None  # of the difference, where equivalent graphs disagree


@dataclass(frozen=True)
class EffectComponent:
    """A linear contrast on the main outcome, such as a direct or indirect effect."""

    difference: float
    interval: Interval


@dataclass(frozen=True)
class DoseResponsePoint:
    """The main outcome when a numeric treatment is set to one of its bins or values."""

    state: str
    dose: float
    value: float
    interval: Interval | None


class ContrastBuilder:
    """Builds contrasts. The *main* outcome is y's mean or, if y is binary, the event's risk."""

    def __init__(self, x: Variable, y: Variable, arms: Sequence[int], level: float) -> None:
        """Store `arms`, the treatment's state indices in the order of the means, baseline first."""
        self._treatment = x
        self._outcome = y
        self._arms = arms
        self._level = level
        self._outcomes = list_outcomes(y)
        self.has_main_outcome = None in self._outcomes or len(y.states) == 2
        self._main_outcome_index = 0 if None in self._outcomes else y.event_index

    def compare_arms(self, means: ArmMeans) -> list[Contrast]:
        """Contrast each non-baseline arm with the baseline, for each outcome."""
        return [
            self._build_contrast(
                arm_index,
                state,
                _compute_contrast_statistics(
                    means, outcome_index, [arm_index, 0], self._level, state is not None
                ),
            )
            for arm_index in range(1, len(self._arms))
            for outcome_index, state in enumerate(self._outcomes)
        ]

    def build_null_contrasts(self) -> list[Contrast]:
        return [
            self._build_contrast(
                arm_index, state, {"difference": 0.0, "ratio": None if state is None else 1.0}
            )
            for arm_index in range(1, len(self._arms))
            for state in self._outcomes
        ]

    def compute_linear_contrast(self, means: ArmMeans, weights: np.ndarray) -> EffectComponent:
        """Compute a weighted sum of the main outcome's first `len(weights)` means."""
        assert means.covariances is not None
        leading = slice(len(weights))
        value = float(means.values[self._main_outcome_index, leading] @ weights)
        variance = weights @ means.covariances[self._main_outcome_index, leading, leading] @ weights
        return EffectComponent(
            value, compute_wald_interval(value, variance, self._level, means.degrees_of_freedom)
        )

    def compute_dose_response(self, means: ArmMeans) -> list[DoseResponsePoint]:
        if not (self._treatment.is_numeric and len(self._arms) > 2 and self.has_main_outcome):
            return []
        points = []
        for arm_index in np.argsort(self._arms)[: self._treatment.ordinal_state_count].tolist():
            arm = self._arms[arm_index]
            weights = np.eye(len(self._arms))[arm_index]
            interval = (
                None
                if means.covariances is None
                else self.compute_linear_contrast(means, weights).interval
            )
            value = float(means.values[self._main_outcome_index, arm_index])
            points.append(
                DoseResponsePoint(
                    self._treatment.states[arm],
                    float(self._treatment.state_values[arm]),
                    value,
                    interval,
                )
            )
        return points

    def compute_homogeneity_p_value(
        self, means: ArmMeans, mean_indices: np.ndarray
    ) -> float | None:
        """Return the p-value of a Wald test for equal effects in all subgroups.

        `mean_indices` indexes `means` by [subgroup, arm]. Without a main outcome, the per-state
        tests are combined by Bonferroni correction.
        """
        assert means.covariances is not None
        if len(mean_indices) < 2:
            return None
        selectors = np.eye(means.values.shape[1])[mean_indices]
        effects = selectors[:, 1:] - selectors[:, :1]
        weights = np.concatenate(effects[1:] - effects[0])
        p_values = []
        for outcome_index in (
            [self._main_outcome_index] if self.has_main_outcome else range(len(self._outcomes))
        ):
            differences = weights @ means.values[outcome_index]
            precision = np.linalg.pinv(weights @ means.covariances[outcome_index] @ weights.T)
            statistic = differences @ precision @ differences / len(weights)
            p_values.append(fdtrc(len(weights), min(means.degrees_of_freedom, 1e6), statistic))
        return float(np.clip(min(p_values) * len(p_values), 1e-300, 1))

    def _build_contrast(
        self, arm_index: int, state: int | None, statistics: dict[str, Any]
    ) -> Contrast:
        return Contrast(
            x=self._treatment.states[self._arms[arm_index]],
            baseline=self._treatment.states[self._arms[0]],
            y=None if state is None else self._outcome.states[state],
            **statistics,
        )


def _compute_contrast_statistics(
    means: ArmMeans, outcome_index: int, arms: list[int], level: float, is_risk: bool
) -> dict[str, Any]:
    """Compute the `Contrast` fields, with Wald intervals (on the log scale for the ratio)."""
    value, baseline_value = means.values[outcome_index, arms].tolist()

    def compute_margin(*gradient: float) -> float:
        assert means.covariances is not None
        variance = gradient @ means.covariances[outcome_index][np.ix_(arms, arms)] @ gradient
        return compute_wald_interval(0, variance, level, means.degrees_of_freedom)[1]

    statistics: dict[str, Any] = {
        "difference": value - baseline_value,
        "value": value,
        "baseline_value": baseline_value,
    }
    has_covariances, log_ratio, log_margin = means.covariances is not None, None, 0.0
    if has_covariances:
        max_difference = 1 if is_risk else math.inf
        statistics["interval"] = (
            max(value - baseline_value - compute_margin(1, -1), -max_difference),
            min(value - baseline_value + compute_margin(1, -1), max_difference),
        )
    if is_risk and min(value, baseline_value) > 1e-9:
        statistics["ratio"], log_ratio = value / baseline_value, math.log(value / baseline_value)
        if has_covariances and (log_margin := compute_margin(1 / value, -1 / baseline_value)) < 100:
            statistics["ratio_interval"] = (
                math.exp(log_ratio - log_margin),
                math.exp(log_ratio + log_margin),
            )
    elif not is_risk and means.standard_deviations[outcome_index] > 0:
        # VanderWeele's (2017) approximate conversion to a log risk ratio.
        scale = 0.91 / float(means.standard_deviations[outcome_index])
        log_ratio, log_margin = (
            scale * (value - baseline_value),
            scale * compute_margin(1, -1) if has_covariances else 0.0,
        )
    if log_ratio is not None:
        statistics["e_value"] = _compute_e_value(abs(log_ratio))
        statistics["e_value_of_interval"] = (
            _compute_e_value(max(abs(log_ratio) - log_margin, 0)) if has_covariances else None
        )
    return statistics


def _compute_e_value(log_ratio: float) -> float:
    """Compute the E-value of a log risk ratio (VanderWeele and Ding 2017)."""
    ratio = math.exp(min(log_ratio, 100))
    return ratio + math.sqrt(ratio * (ratio - 1))
