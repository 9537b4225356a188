"""Each variable's regression terms: functions of its *level*, which is a state or a narrow bin."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from bnlearn_cli.data.dataset import Dataset, count_codes, count_distinct_values
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.regression.basis import build_cosine_basis
from bnlearn_cli.scores.regressions.rows_kernels import (
    CONTINUOUS,
    MAX_CLASSES,
    NO_RESPONSE_TYPE,
    NO_TERMS,
    ORDINAL,
    UNORDERED,
    StackedTerms,
)

MAX_UNORDERED_STATES = 8  # of an unordered child in a regression
_MAX_PARENT_STATES = 64  # of an unordered parent in a regression
_MAX_LEVELS = 200  # of a continuous variable
_COSINE_TERM_COUNT = 5
# Frequencies of the cosine basis. The linear term replaces frequency 1.
_FREQUENCIES = range(2, _COSINE_TERM_COUNT + 2)
# A numeric variable is treated as ordinal if a larger proportion of the rows share one value.
_MAX_TIE_PROPORTION = 0.05
_KNOTS = np.linspace(-2.4, 2.4, 9)  # of the transform to normal scores
_MIN_RESOLUTION = 1e-3  # lower bound on any child's noise, in standard deviations


@dataclass(frozen=True)
class ResponseScale:
    """A transform of the child, under which it is modelled as its parents' terms plus noise."""

    is_raw: bool = True
    loss: float = 0.0  # log-likelihood deficit of a normal fit against the best scale, nats per row
    resolution: float = _MIN_RESOLUTION  # half the typical level spacing, in standard deviations


@dataclass(frozen=True)
class VariableTerms:
    """One variable's terms. As a child, its first terms are the responses, one per scale."""

    levels: np.ndarray  # [row]; a missing value has the level after the last
    basis: np.ndarray  # [term, level], with mean 0 and variance 1
    response_type: int  # as a child
    classes: np.ndarray  # [level]: the outcomes of a probit regression, in their order
    scales: Sequence[ResponseScale] = field(default=(ResponseScale(),))

    @property
    def raw_scale_index(self) -> int:
        """The index in `scales` of the untransformed scale."""
        return [scale.is_raw for scale in self.scales].index(True)

    def to_linear(self, is_raw: bool) -> VariableTerms:
        """Keep only one linear term: on the raw scale if `is_raw`, else on the most normal one."""
        if self.response_type not in (CONTINUOUS, ORDINAL):
            return self
        scale_index = self.raw_scale_index if is_raw else 0
        scale = replace(self.scales[scale_index], is_raw=True, loss=0.0)
        return replace(self, basis=self.basis[[scale_index]], scales=[scale])


def build_terms(dataset: Dataset, column: int) -> VariableTerms:
    variable = dataset.variables[column]
    codes = dataset.codes[column]
    values = dataset.values.get(variable.name)
    if variable.ordered and variable.applicability:
        values = np.where(
            codes < variable.ordinal_state_count, dataset.get_numeric_values(variable.name), np.nan
        )
    elif variable.ordered and len(variable.states) > MAX_CLASSES:
        values = dataset.get_numeric_values(variable.name)
    if values is not None and np.isfinite(values[codes < len(variable.states)]).any():
        return _build_continuous_terms(variable, codes, values, dataset.weights)
    counts = count_codes(codes, len(variable.states), dataset.weights)
    if len(counts) > _MAX_PARENT_STATES:
        return VariableTerms(
            np.zeros(dataset.row_count, np.uint8), np.empty((0, 1)), NO_TERMS, np.zeros(1)
        )
    if variable.ordered or variable.bins:
        ranks = np.arange(len(counts))
        state_values = ranks if variable.bins else variable.state_values
        cosine_terms = build_cosine_basis((ranks + 0.5) / len(counts), _FREQUENCIES).T
        return _standardize_terms(
            codes, counts, [state_values, *cosine_terms], ORDINAL, _pool_levels(counts)
        )
    return _build_categorical_terms(codes, counts)


def stack_terms(
    column_terms: Sequence[VariableTerms], dataset: Dataset, levels: np.ndarray
) -> StackedTerms:
    """Concatenate the terms of all columns into the layout that the kernels take."""
    first_level = np.cumsum([0, *(terms.basis.shape[1] for terms in column_terms)])
    basis = np.zeros((first_level[-1], 2 + max(len(terms.basis) for terms in column_terms)))
    basis[:, 0] = 1
    scales = np.zeros((3, len(column_terms), max(len(terms.scales) for terms in column_terms)))
    for column, terms in enumerate(column_terms):
        level_slice = slice(first_level[column], first_level[column + 1])
        basis[level_slice, 1 : 1 + len(terms.basis)] = terms.basis.T
        for scale_index, scale in enumerate(terms.scales):
            scales[:, column, scale_index] = scale.is_raw, scale.loss, scale.resolution
    return StackedTerms(
        levels=levels,
        weights=dataset.design.effective_weights,
        has_missing=dataset.has_missing_by_column,
        first_level=first_level,
        term_counts=np.array([len(terms.basis) for terms in column_terms]),
        basis=basis,
        factors=np.array([basis[:, 1], np.tanh(basis[:, 1])]),
        classes=np.concatenate([terms.classes for terms in column_terms]).astype(np.uint8),
        response_type=np.array([terms.response_type for terms in column_terms]),
        response_counts=np.array([len(terms.scales) for terms in column_terms]),
        raw_scale_index=scales[0].argmax(axis=1),
        scale_loss=scales[1],
        resolution=scales[2],
    )


def _build_categorical_terms(codes: np.ndarray, counts: np.ndarray) -> VariableTerms:
    """Build Helmert contrasts: each state against all rarer states, by descending frequency."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    observed_count = np.count_nonzero(counts)
    contrasts = []
    for rank in range(observed_count - 1):
        is_state = ranks == rank
        is_rarer = ranks > rank
        contrasts.append(is_rarer / (counts @ is_rarer) - is_state / (counts @ is_state))
    response_type = UNORDERED if observed_count <= MAX_UNORDERED_STATES else NO_RESPONSE_TYPE
    classes = ranks.clip(max=MAX_UNORDERED_STATES - 1)
    terms = _standardize_terms(codes, counts, contrasts, response_type, classes)
    return (
        replace(terms, scales=[ResponseScale()] * len(contrasts))
        if terms.response_type == UNORDERED
        else terms
    )


def _build_continuous_terms(
    variable: Variable, codes: np.ndarray, values: np.ndarray, weights: np.ndarray | None
) -> VariableTerms:
    """Bin `values` into levels. Non-numeric labels, such as `<LOD`, become the lowest levels, each
    with an indicator term."""
    is_missing = codes == len(variable.states)
    is_numeric = np.isfinite(values) & ~is_missing
    numeric_values = values[is_numeric]
    numeric_weights = np.ones(len(numeric_values)) if weights is None else weights[is_numeric]
    level_edges, mode_count = _find_level_edges(
        numeric_values, None if weights is None else numeric_weights
    )
    has_labels = variable.bins or variable.applicability
    label_count = (
        min(len(variable.states) - variable.ordinal_state_count, _COSINE_TERM_COUNT)
        if has_labels
        else 0
    )
    level_count = label_count + len(level_edges)

    levels = label_count + np.searchsorted(level_edges[1:], values, "right")
    is_label = np.isnan(values)
    levels[is_label] = (codes[is_label].astype(int) - variable.ordinal_state_count).clip(
        0, max(label_count - 1, 0)
    )
    levels[is_missing] = level_count
    levels = levels.astype(np.uint8)
    counts = count_codes(levels, level_count, weights).astype(float)
    sums = np.bincount(levels[is_numeric], numeric_values * numeric_weights, level_count)[
        label_count:
    ]
    means = sums / np.bincount(levels[is_numeric], numeric_weights, level_count)[label_count:]

    normal_scores = _compute_normal_scores(counts)
    cosines = build_cosine_basis(1 / (1 + np.exp(-1.1 * normal_scores)), _FREQUENCIES)
    nonlinear_terms = [*cosines.T, *np.eye(label_count, level_count)]
    if (
        max(mode_count, counts[:label_count].sum()) > 1 + _MAX_TIE_PROPORTION * counts.sum()
        or len(means) < 3
    ):
        raw_values = np.pad(means - means[0], (label_count, 0)) / (np.ptp(means) or 1)
        is_mode = np.arange(level_count) == counts.argmax()
        columns = [normal_scores, raw_values, is_mode, *nonlinear_terms]
        return _standardize_terms(levels, counts, columns, ORDINAL, _pool_levels(counts))
    transforms, scales = _build_response_scales(means, counts[label_count:])
    columns = [np.pad(transform, (label_count, 0), "edge") for transform in transforms]
    terms = _standardize_terms(
        levels, counts, [*columns, *nonlinear_terms], CONTINUOUS, _pool_levels(counts)
    )
    return replace(terms, scales=scales)


def _find_level_edges(
    numeric_values: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Return the lower edge of each level, and the weighted count of the mode.

    Levels are evenly spaced in normal scores, so that they are narrow in the tails too. A frequent
    value gets a separate level.
    """
    distinct_values, counts = count_distinct_values(numeric_values, weights)
    if len(distinct_values) > _MAX_LEVELS:
        proportions = counts / counts.sum()
        quantile_indices = np.searchsorted(
            np.cumsum(proportions), _build_normal_grid(_MAX_LEVELS)[1]
        )
        frequent_indices = np.flatnonzero(proportions > _MAX_TIE_PROPORTION)
        edge_indices = np.concatenate(
            [[0], quantile_indices, frequent_indices, frequent_indices + 1]
        )
        distinct_values = distinct_values[
            np.unique(edge_indices.clip(max=len(distinct_values) - 1))
        ]
    return distinct_values, float(counts.max())


def _build_response_scales(
    means: np.ndarray, counts: np.ndarray
) -> tuple[list[np.ndarray], list[ResponseScale]]:
    """Return the level `means` as raw values, normal scores and logarithms, the most normal first.

    With its Jacobian, a fit on any scale is a density of the same values, so fits are comparable.
    """
    sample_size = counts.sum()
    raw_values = (means - means[len(means) // 2]) / np.ptp(means)
    normal_scores = _compute_normal_scores(counts)
    knots = np.unique(
        [
            0,
            *np.searchsorted(normal_scores, _KNOTS).clip(max=len(raw_values) - 1),
            len(raw_values) - 1,
        ]
    )
    slopes = np.diff(normal_scores[knots]) / np.diff(raw_values[knots])
    segment_indices = np.searchsorted(knots[1:-1], np.arange(len(raw_values)), "right")
    transforms = [raw_values, np.interp(raw_values, raw_values[knots], normal_scores[knots])]
    log_jacobians = [
        0.0,
        counts @ np.log(slopes[segment_indices]) - len(slopes) / 2 * np.log(sample_size),
    ]
    if means[0] > 0:
        transforms.append(np.log(means))
        log_jacobians.append(counts @ np.log(np.ptp(means) / means) - 1)
    values = np.array(transforms)
    standard_deviations = np.sqrt(
        (values - (values @ counts / sample_size)[:, None]) ** 2 @ counts / sample_size
    )
    log_likelihoods = np.array(log_jacobians) / sample_size - np.log(standard_deviations)
    level_spacings = (
        np.exp(np.log(np.gradient(values, axis=1).clip(1e-300)) @ counts / sample_size)
        / standard_deviations
    )
    order = np.argsort(-log_likelihoods, kind="stable")
    scales = [
        ResponseScale(
            scale_index == 0,
            log_likelihoods.max() - log_likelihoods[scale_index],
            max(level_spacings[scale_index] / 2, _MIN_RESOLUTION),
        )
        for scale_index in order
    ]
    return list(values[order]), scales


def _standardize_terms(
    levels: np.ndarray,
    counts: np.ndarray,
    columns: Sequence[np.ndarray],
    response_type: int,
    classes: np.ndarray,
) -> VariableTerms:
    """Standardize `columns`. Unless the variable is continuous, keep only as many as the observed
    levels identify."""
    observed_count = int(np.count_nonzero(counts))
    if observed_count < 2:
        return VariableTerms(levels, np.empty((0, len(counts))), NO_RESPONSE_TYPE, classes)
    proportions = counts / counts.sum()
    basis = np.array(
        columns if response_type == CONTINUOUS else columns[: observed_count - 1], float
    )
    basis -= (basis @ proportions)[:, None]
    basis /= np.sqrt(basis**2 @ proportions).clip(1e-12)[:, None]
    return VariableTerms(levels, basis, response_type, classes)


def _pool_levels(counts: np.ndarray) -> np.ndarray:
    """Pool the levels into at most `MAX_CLASSES` classes of equal width in normal scores."""
    if len(counts) <= MAX_CLASSES:
        return np.arange(len(counts))
    normal_scores = _compute_normal_scores(counts)
    low, high = normal_scores[[0, -1]].clip(_KNOTS[0], _KNOTS[-1])
    return np.searchsorted(np.linspace(low, high, MAX_CLASSES + 1)[1:-1], normal_scores)


def _compute_normal_scores(counts: np.ndarray) -> np.ndarray:
    normal_scores, cumulative_probabilities = _build_normal_grid(10 * _MAX_LEVELS)
    return np.interp(
        (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1e-300),
        cumulative_probabilities,
        normal_scores,
    )


@cache
def _build_normal_grid(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `size` evenly spaced points, and the standard normal CDF at each."""
    points = np.linspace(-4.2, 4.2, size)
    return points, np.array(list(map(NormalDist().cdf, points.tolist())))
