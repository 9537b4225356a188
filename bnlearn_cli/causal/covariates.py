"""Design matrix columns for the covariates of a regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
lazy from scipy.special import ndtri

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.regression.basis import (
    build_hinge_basis,
    build_indicator_basis,
    build_product_basis,
)
from bnlearn_cli.regression.glm import UNPENALIZED_GROUP

_KNOTS = np.linspace(-2.25, 2.25, 10)  # in normal scores
_MAX_INTERACTION_COLUMNS = 150  # over all pairs of variables
_MAX_INTERACTION_STATES, _MAX_INTEGER_LEVELS = 5, 200


@dataclass(frozen=True)
class _Terms:
    """One variable's design columns, each array by [row, column]."""

    linear: np.ndarray  # the linear term, if the variable is ordered
    nonlinear: np.ndarray  # spline basis functions or state indicators
    interaction_basis: np.ndarray  # the factors of its interactions with other variables
    level_indicators: np.ndarray | None = None  # one per integer value, in case they are codes


@dataclass(frozen=True)
class CovariateColumns:
    """The covariates' design columns for a set of rows.

    The outcome model replaces the intercept with the arm indicators, and appends the products of
    the arms with each `interaction_basis` column.
    """

    shared_columns: np.ndarray  # [row, column]; the first is the intercept
    penalty_groups: np.ndarray  # [column]
    interaction_basis: np.ndarray  # [row, column]
    interaction_groups: np.ndarray  # [column]

    def build_outcome_design(self, arms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the design matrix and its penalty groups, given the arm indicators."""
        arm_count = arms.shape[1]
        products = build_product_basis(self.interaction_basis, arms - 1 / max(arm_count, 1))
        groups = [
            np.full(arm_count, UNPENALIZED_GROUP),
            self.penalty_groups[1:],
            self.interaction_groups.repeat(arm_count),
        ]
        return np.hstack([arms, self.shared_columns[:, 1:], products]), np.concatenate(groups)

    def predict_arm_outcomes(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the outcome model's linear predictor under each arm, by [row, arm]."""
        shared_count = self.shared_columns.shape[1] - 1
        arm_count = (len(coefficients) - shared_count) // (1 + self.interaction_basis.shape[1])
        arm_coefficients, shared_coefficients, product_coefficients = np.split(
            coefficients, [arm_count, arm_count + shared_count]
        )
        slopes = product_coefficients.reshape(-1, arm_count)
        interaction_effects = self.interaction_basis @ (slopes - slopes.mean(axis=1, keepdims=True))
        return (
            arm_coefficients
            + (self.shared_columns @ np.append(0, shared_coefficients))[:, None]
            + interaction_effects
        )

    def sum_arm_columns(self, weights: np.ndarray) -> np.ndarray:
        """Sum the outcome design's columns into [arm, column], given `weights` by [row, arm]."""
        arm_count = weights.shape[1]
        sums = weights.T @ self.shared_columns
        products = build_product_basis(
            weights.T @ self.interaction_basis, np.eye(arm_count) - 1 / arm_count
        )
        return np.hstack([np.diag(sums[:, 0]), sums[:, 1:], products])


class CovariateBasis:
    """Expands covariates into linear and spline terms, state indicators and pairwise products.

    Each group of columns has a separate ridge penalty.
    """

    def __init__(self, dataset: Dataset, names: Sequence[str]) -> None:
        self._data, self._names = dataset, names
        self._scaled_values = {
            name: _compute_scaled_values(dataset, name)
            for name in names
            if dataset.variables[dataset.column_index[name]].ordered or name in dataset.values
        }
        self._levels = {
            name: _find_integer_levels(dataset.values[name], dataset.effective_sample_size)
            for name in names
            if name in dataset.values
        }
        self._state_proportions = {
            name: np.bincount(dataset.codes[dataset.column_index[name]]) / dataset.row_count
            for name in names
        }
        widths = [
            self._build_terms(name, np.arange(1)).interaction_basis.shape[1] for name in names
        ]
        pairs = sorted(
            combinations(range(len(names)), 2), key=lambda pair: widths[pair[0]] * widths[pair[1]]
        )
        cumulative_widths = np.cumsum([widths[first] * widths[second] for first, second in pairs])
        self._interaction_pairs = [
            pair
            for pair, total_width in zip(pairs, cumulative_widths, strict=True)
            if total_width <= _MAX_INTERACTION_COLUMNS
        ]

    def build_columns(self, row_indices: np.ndarray) -> CovariateColumns:
        terms = [self._build_terms(name, row_indices) for name in self._names]
        intercept = np.ones((len(row_indices), 1))
        blocks = [
            np.hstack([intercept, *(term.linear for term in terms)]),
            *(term.nonlinear for term in terms),
        ]
        blocks += [term.level_indicators for term in terms if term.level_indicators is not None]
        blocks += [
            build_product_basis(terms[first].interaction_basis, terms[second].interaction_basis)
            for first, second in self._interaction_pairs
        ]
        interaction_blocks = [intercept[:, :0], *(term.interaction_basis for term in terms)]
        return CovariateColumns(
            np.hstack(blocks),
            _build_group_indices(blocks),
            np.hstack(interaction_blocks),
            len(blocks) + _build_group_indices(interaction_blocks),
        )

    def _build_terms(self, name: str, row_indices: np.ndarray) -> _Terms:
        column_index, no_columns = self._data.column_index[name], np.empty((len(row_indices), 0))
        variable, proportions = self._data.variables[column_index], self._state_proportions[name]
        indicator_states = [
            state for state in np.flatnonzero(proportions).tolist() if not variable.is_bin(state)
        ]
        indicators = (
            build_indicator_basis(self._data.codes[column_index, row_indices], indicator_states)
            - proportions[indicator_states]
        )
        if name not in self._scaled_values:
            if len(indicator_states) == 2:
                return _Terms(indicators[:, 1:], no_columns, indicators[:, 1:])
            return _Terms(
                no_columns,
                indicators,
                indicators if len(indicator_states) <= _MAX_INTERACTION_STATES else no_columns,
            )
        standardized, normal_scores = self._scaled_values[name][:, row_indices, None]
        if name not in self._data.values:
            return _Terms(standardized, indicators, normal_scores)
        hinge_basis = build_hinge_basis(normal_scores[:, 0], _KNOTS, signs=np.copysign(1, _KNOTS))
        return _Terms(
            standardized,
            np.hstack([normal_scores, hinge_basis, indicators]),
            normal_scores,
            build_indicator_basis(self._data.values[name][row_indices], self._levels[name]),
        )


def _build_group_indices(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.repeat(range(len(blocks)), [block.shape[1] for block in blocks])


def _compute_scaled_values(dataset: Dataset, name: str) -> np.ndarray:
    """Return [(standardized value, normal score), row], with 0 for a non-numeric label."""
    column_index = dataset.column_index[name]
    values = (
        dataset.values[name]
        if name in dataset.values
        else dataset.variables[column_index].state_values[dataset.codes[column_index]]
    )
    is_finite, scales = np.isfinite(values), np.zeros((2, dataset.row_count))
    if len(values := values[is_finite]):
        _, level_indices, counts = np.unique(values, return_inverse=True, return_counts=True)
        scales[0, is_finite] = (values - values.mean()) / (values.std() or 1)
        scales[1, is_finite] = ndtri((np.cumsum(counts) - counts / 2) / len(values))[level_indices]
    return scales


def _find_integer_levels(values: np.ndarray, sample_size: int) -> np.ndarray:
    """Return the distinct values if they could be category codes (site IDs), else none."""
    distinct = np.unique(values[np.isfinite(values)])
    may_be_codes = (
        len(distinct) <= min(_MAX_INTEGER_LEVELS, sample_size / 8) and not (distinct % 1).any()
    )
    return distinct if may_be_codes else distinct[:0]
