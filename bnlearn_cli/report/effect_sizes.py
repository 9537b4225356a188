"""Effect sizes of edges, computed as a comparison between two groups of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.inference.marginals import MarginalSolver
from bnlearn_cli.network.bin_moments import compute_bin_origins
from bnlearn_cli.network.dirichlet import normalize_rows
from bnlearn_cli.network.network import Node

MIN_GROUP_ROWS = 30  # in each of the two groups
_MIN_GROUP_FRACTION = 0.05  # of the rows, in each group of an ordinal variable's states
_MIN_TOTAL_STRATUM_WEIGHT = 10  # of a stratified comparison
_MAX_COMPARED_STATES = 12  # Only the most frequent states of a nominal variable are compared.
_MAX_STRATIFIED_COMPARISONS = 20  # Only the largest crude comparisons are stratified.

StateRange = range  # consecutive state indices


@dataclass(frozen=True)
class ComparedOutcome:
    """An outcome whose mean is compared.

    `values` is indexed by [cause state, effect state], and NaN excludes a state. With
    `event_states`, it is their indicator, so that its mean is a proportion.
    """

    variable: Variable
    values: np.ndarray
    event_states: StateRange | None = None
    is_approximate: bool = False  # computed from bin means

    @property
    def is_proportion(self) -> bool:
        return self.event_states is not None


@dataclass(frozen=True)
class GroupComparison:
    outcome: ComparedOutcome
    groups: tuple[StateRange, StateRange]
    means: tuple[float, float]
    row_counts: tuple[float, float]
    total_stratum_weight: float  # the sum of the Mantel-Haenszel weights

    @property
    def difference(self) -> float:
        return self.means[1] - self.means[0]


@dataclass(frozen=True)
class EffectSize:
    cause: Variable
    crude: GroupComparison
    adjusted: GroupComparison  # stratified by `covariates`
    covariates: Sequence[str]
    has_counts: bool  # If False, the `row_counts` of the comparisons are probabilities.
    is_non_monotone: bool


def compute_effect_size(solver: MarginalSolver, edge: Edge, cause: str) -> EffectSize | None:
    """Compute the effect size of `edge`, comparing groups of states of `cause`.

    Return None if there are too few rows, or if the comparison contradicts the edge's sign.
    """
    network = solver.network
    (effect,) = edge.pair - {cause}
    x = network.nodes[cause].variable
    y = network.nodes[effect].variable
    child = network.nodes[edge.target]
    other_parents = [name for name in child.parents if name != edge.source]
    has_counts = child.counts is not None and bool(child.counts.any())
    cells = child.counts if has_counts else solver.compute_joint(child.family, {}, limit_cost=True)
    if cells is None:
        return None
    axes = [child.family.index(name) for name in (*other_parents, cause, effect)]
    table = cells.reshape(network.shape(child.family)).transpose(axes)
    table = table.reshape(-1, *network.shape([cause, effect]))
    min_rows = MIN_GROUP_ROWS if has_counts else 1e-12
    pairs = _list_group_pairs(
        x, table.sum(axis=(0, 2)), min_rows, is_monotone=edge.sign is not None
    )
    outcomes = list(_generate_outcomes(network.nodes[effect], cause, table.sum(axis=0)))
    pooled = table.sum(axis=0, keepdims=True)
    comparisons = (_compare_groups(pooled, pair, outcome) for pair in pairs for outcome in outcomes)
    eligible = [comparison for comparison in comparisons if min(comparison.row_counts) >= min_rows]
    eligible.sort(key=lambda comparison: -round(abs(comparison.difference), 9))
    for strata, covariates in ((table, other_parents), (pooled, [])):
        crude_and_adjusted = (
            (crude, _compare_groups(strata, crude.groups, crude.outcome))
            for crude in eligible[:_MAX_STRATIFIED_COMPARISONS]
        )
        supported = [
            (crude, adjusted)
            for crude, adjusted in crude_and_adjusted
            if adjusted.total_stratum_weight > _MIN_TOTAL_STRATUM_WEIGHT * has_counts
        ]
        if supported:
            crude, adjusted = max(
                supported,
                key=lambda pair: round(sum(abs(comparison.difference) for comparison in pair), 9),
            )
            if _contradicts_sign(adjusted, edge, y):
                return None
            compares_extremes = (
                crude.groups[0].start == 0 and crude.groups[1].stop == x.ordinal_state_count
            )
            is_non_monotone = (
                x.ordinal_state_count > 2 and y.ordinal_state_count > 1 and not compares_extremes
            )
            return EffectSize(x, crude, adjusted, covariates, has_counts, is_non_monotone)
    return None


def _list_group_pairs(
    x: Variable, state_counts: np.ndarray, min_rows: float, is_monotone: bool
) -> list[tuple[StateRange, StateRange]]:
    """List the candidate pairs of state groups of `x`.

    Adjacent ordinal states are pooled until each group has enough rows. If `is_monotone`, only the
    lowest and highest groups are compared.
    """
    if x.ordinal_state_count < 3:
        most_frequent = sorted(
            np.argsort(-state_counts, kind="stable")[:_MAX_COMPARED_STATES].tolist()
        )
        return list(
            combinations(
                [
                    range(index, index + 1)
                    for index in most_frequent
                    if state_counts[index] >= min_rows
                ],
                2,
            )
        )
    min_group_size = max(min_rows, _MIN_GROUP_FRACTION * state_counts.sum())
    last_group_start = x.ordinal_state_count - 1
    while (
        last_group_start
        and state_counts[last_group_start : x.ordinal_state_count].sum() < min_group_size
    ):
        last_group_start -= 1
    groups = []
    start = 0
    for end in range(1, last_group_start + 1):
        if state_counts[start:end].sum() >= min_group_size:
            groups.append(range(start, end))
            start = end
    groups.append(range(last_group_start, x.ordinal_state_count))
    return list(combinations([*groups[:-1][:1], groups[-1]] if is_monotone else groups, 2))


def _generate_outcomes(node: Node, cause: str, counts: np.ndarray) -> Iterator[ComparedOutcome]:
    """Yield the candidate outcomes of `node`.

    These are the mean of a numeric variable if the model has it for each group, else the
    probability of the upper half of an ordinal scale, else the probability of each state.
    """
    y = node.variable
    states = np.arange(len(y.states))

    def broadcast_values(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, counts.shape).astype(float)

    if y.means and node.moments and cause in node.moments.conditioning_variables:
        values = broadcast_values(y.state_values)
        values[:, : len(y.means)] = (
            compute_bin_origins(y.bins) + node.moments.marginalize_to([cause]).compute_means()
        )
        yield ComparedOutcome(y, values, is_approximate=True)
    elif y.is_numeric and not (y.bins or y.applicability) and len(states) > 2:
        yield ComparedOutcome(y, broadcast_values(y.state_values))
    elif y.ordinal_state_count > 2 or y.bins:
        cumulative = normalize_rows(counts.sum(axis=0)[: y.ordinal_state_count]).cumsum()[:-1]
        split_index = int(np.abs(cumulative - 0.5).argmin()) + 1
        values = broadcast_values(
            np.where(states < y.ordinal_state_count, states >= split_index, np.nan)
        )
        yield ComparedOutcome(y, values, range(split_index, y.ordinal_state_count))
    else:
        for state in (
            [y.event_index]
            if len(states) == 2
            else np.argsort(-counts.sum(axis=0))[:_MAX_COMPARED_STATES]
        ):
            yield ComparedOutcome(y, broadcast_values(states == state), range(state, state + 1))


def _compare_groups(
    table: np.ndarray, groups: tuple[StateRange, StateRange], outcome: ComparedOutcome
) -> GroupComparison:
    """Compare the means of two groups, with Mantel-Haenszel weights for the strata.

    `table` is indexed by [stratum, cause state, effect state].
    """
    parts = [(table[:, group], outcome.values[group]) for group in groups]
    row_counts = np.array([np.tensordot(part, np.isfinite(values)) for part, values in parts])
    sums = np.array([np.tensordot(part, np.nan_to_num(values)) for part, values in parts])
    weights = row_counts.prod(axis=0) / row_counts.sum(axis=0).clip(1e-300)
    means = (sums / row_counts.clip(1e-300)) @ normalize_rows(weights)
    return GroupComparison(
        outcome, groups, tuple(means), tuple(row_counts.sum(axis=1)), weights.sum()
    )


def _contradicts_sign(comparison: GroupComparison, edge: Edge, y: Variable) -> bool:
    is_event_first_state = (
        comparison.outcome.is_proportion and len(y.states) == 2 and y.event_index == 0
    )
    signed_difference = -comparison.difference if is_event_first_state else comparison.difference
    return edge.sign is not None and (signed_difference > 0) != (edge.sign == "+")
