"""Describes an edge's effect size for lay readers, as a comparison of two groups of rows."""

from collections.abc import Iterator

from bnlearn_cli.data.state_order import parse_range
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import format_list, format_number
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.inference.marginals import MarginalSolver
from bnlearn_cli.report.effect_sizes import (
    ComparedOutcome,
    EffectSize,
    StateRange,
    compute_effect_size,
)
from bnlearn_cli.report.text_formatting import format_lagged_names


def describe_effect_size(solver: MarginalSolver, edge: Edge, cause: str) -> str | None:
    """Describe the effect size of `edge`. Return None if `compute_effect_size` does."""
    if (effect_size := compute_effect_size(solver, edge, cause)) is None:
        return None
    caveats = ["It does not rise or fall steadily."] * effect_size.is_non_monotone
    return " ".join([*_describe_comparison(effect_size), *caveats])


def _describe_comparison(effect_size: EffectSize) -> Iterator[str]:
    """Yield the sentences, omitting the crude means if stratification reverses their difference."""
    x, covariates = effect_size.cause, effect_size.covariates
    crude, adjusted = effect_size.crude, effect_size.adjusted
    outcome = crude.outcome
    phrase = _describe_outcome(outcome)
    first_group, second_group = (
        _format_state_range(x, group)
        + f" ({'about ' * bool(round(row_count, 3) % 1)}{row_count:,.0f} rows)"
        * effect_size.has_counts
        for group, row_count in zip(crude.groups, crude.row_counts, strict=True)
    )
    stratification = (
        f"Among cases that are alike in {format_list(map(format_lagged_names, covariates))},"
    )
    difference = (
        f"{100 * abs(adjusted.difference):.0f} points"
        if outcome.is_proportion
        else format_number(abs(adjusted.difference), 2)
    )
    direction = "higher" if adjusted.difference > 0 else "lower"
    if crude.difference * adjusted.difference < 0:
        yield f"{stratification} {phrase} {difference} {direction}"
        yield f"where {format_lagged_names(x.name)} is {second_group}"
        yield f"than where it is {first_group}."
        return
    first_mean, second_mean = (_format_mean(outcome, mean) for mean in crude.means)
    yield f"Where {format_lagged_names(x.name)} is {first_group}, {phrase} {first_mean}."
    yield f"Where it is {second_group}, that is {second_mean}."
    if covariates:
        yield f"{stratification} the second is {difference} {direction}."


def _describe_outcome(outcome: ComparedOutcome) -> str:
    name = format_lagged_names(outcome.variable.name)
    if outcome.event_states is None:
        return f"{name} averages about" if outcome.is_approximate else f"{name} averages"
    event = _format_state_range(outcome.variable, outcome.event_states)
    return f"the chance that {name} is {event} is"


def _format_mean(outcome: ComparedOutcome, mean: float) -> str:
    if not outcome.is_proportion:
        return format_number(mean)
    return f"{mean:.0%}" if 0.05 < mean < 0.95 else f"{mean:.1%}".replace(".0%", "%")


def _format_state_range(variable: Variable, group: StateRange) -> str:
    first = variable.states[group[0]]
    last = variable.states[group[-1]]
    if variable.is_bin(group[0]) and parse_range(first):
        low, high = (
            format_number(variable.bins[index], 6)
            for index in (group[0] - 1, group[-1] % len(variable.bins))
        )
        if group[0] == 0:
            return f"under {high}"
        return f"{low} or more" if group[-1] == len(variable.bins) else f"{low} to under {high}"
    if len(group) == 1:
        return first
    if group[0] == 0:
        return f"{last} or below"
    return (
        f"{first} or above"
        if group[-1] == variable.ordinal_state_count - 1
        else f"{first} to {last}"
    )
