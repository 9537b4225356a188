"""bnlearn effect"""

from collections.abc import Sequence
from typing import Any

import click

import bnlearn_cli
from bnlearn_cli.causal.question import POPULATION_LABELS
from bnlearn_cli.cli import console, options
from bnlearn_cli.cli.help import GroupedHelpCommand
from bnlearn_cli.cli.progress import show_progress
from bnlearn_cli.errors import format_interval, format_list, format_number
lazy from bnlearn_cli.causal.contrasts import Contrast
lazy from bnlearn_cli.causal.result import Effect, EffectEstimate
lazy from bnlearn_cli.cli import models
lazy from bnlearn_cli.cli.json_output.effect import build_effect_json
lazy from bnlearn_cli.uncertainty.intervals import Interval

_MAX_PRINTED_ADJUSTMENT_SETS = 10


@click.command("effect", cls=GroupedHelpCommand)
@options.model_argument
@click.option("--x", metavar="NAME", required=True, help="The treatment.")
@click.option("--y", metavar="NAME", required=True, help="The outcome.")
@options.build_data_option(
    "Estimate from this dataset instead of the model's CPTs.", required=False
)
@options.build_names_option(
    "--adjust", "The adjustment set; '' for the empty set. With --data, no model is needed."
)
@options.build_names_option("--unobserved", "Latent variables, excluded from adjustment sets.")
@click.option(
    "--among",
    type=click.Choice(["all", "treated", "overlap"]),
    help="The estimand: the average treatment effect in all rows (ATE), on the treated (ATT) "
    "or in the overlap population (ATO).  [default: all]",
)
@click.option(
    "--by", metavar="COLUMN", help="Also estimate the conditional effect (CATE) per state or bin."
)
@click.option("--through", metavar="NAME", help="The mediator, for direct and indirect effects.")
@click.option("--instrument", metavar="NAME", help="The instrumental variable (IV).")
@click.option("--baseline", metavar="STATE", help="The reference level of the treatment.")
@options.level_option
@options.chart_option
@options.seed_option
@options.json_option
@options.build_read_options(include_column_options=True)
def command(
    model: str | None,
    data: str | None,
    adjust: Sequence[str],
    output: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Estimate a causal effect, and find its adjustment sets.

    \b
    Example:
      bnlearn effect data.bif --x C --y B --data data.csv
    """
    models.check_chart_output(output, *filter(None, [data]))
    needs_no_graph = model is None and data and (adjust or settings["instrument"])
    network = None if needs_no_graph else models.find_model(model, data, output)
    with show_progress():
        result = bnlearn_cli.effect(network, data=data, adjust=adjust or None, **settings)
    console.print_notes(result.notes)
    if output:
        bnlearn_cli.draw(result, output)
    if as_json:
        return console.print_json(build_effect_json(result))
    console.print_heading(result.summary)
    if network:
        _print_identification(result)
    _print_estimate(result, result, settings["level"])
    if result.better_founded:
        console.print_lines("")
        _print_estimate(result, result.better_founded, settings["level"])
    for alternative in result.alternatives[: console.MAX_PRINTED_ALTERNATIVES]:
        console.print_alternative(alternative.arcs, alternative.weight)
        _print_adjustment_sets(alternative.adjustment_sets)
        _print_estimate(result, alternative, settings["level"])
    console.print_omitted_alternatives(len(result.alternatives))


def _print_identification(result: Effect) -> None:
    _print_adjustment_sets(result.adjustment_sets)
    if result.efficient_set is not None:
        console.print_lines(f"Most efficient set: {_format_adjustment_set(result.efficient_set)}")
    for label, names in (
        ("mediators", result.mediators),
        ("colliders that would open a non-causal path", result.colliders),
        ("descendants of the outcome or a mediator", result.consequences),
    ):
        if names:
            console.print_lines(f"Do not adjust for {label}: {format_list(names, 30)}")


def _print_adjustment_sets(adjustment_sets: Sequence[Sequence[str]]) -> None:
    if adjustment_sets:
        formatted_sets = map(_format_adjustment_set, adjustment_sets)
        console.print_lines(
            f"Minimal adjustment sets: {format_list(formatted_sets, _MAX_PRINTED_ADJUSTMENT_SETS)}"
        )


def _format_adjustment_set(names: Sequence[str]) -> str:
    return "{" + ", ".join(names) + "}" if names else "{} (no adjustment)"


def _print_estimate(result: Effect, estimate: EffectEstimate, level: float) -> None:
    if not estimate.effects and estimate.slope is None:
        return
    if estimate.adjusted_for is None and estimate.effects[0].range is None:
        return console.print_lines("No effect: the graph has no causal path.")
    console.print_lines(*[""] * (estimate is result))
    if estimate.adjusted_for is not None:
        source = "the model's CPTs" if estimate.rows is None else f"{estimate.rows:,} rows"
        covariate_list = format_list(estimate.adjusted_for, 30) or "nothing"
        console.print_lines(
            f"Among {POPULATION_LABELS[estimate.among]}, from {source}, "
            f"adjusted for {covariate_list}:"
        )
    if estimate.effects:
        _print_contrasts(result, estimate.effects, [], level)
    if estimate is result and any(contrast.e_value for contrast in estimate.effects):
        console.print_lines(
            "E-value: the risk ratio that a latent confounder would need with both treatment and "
            "outcome to explain away the effect (or the interval bound nearer the null)."
        )
    if estimate.slope is not None:
        console.print_lines(f"Slope: {_format_difference(estimate.slope, estimate.slope_interval)}")
    if estimate.first_stage_f is not None:
        console.print_lines(
            f"First-stage F of the instrument: {format_number(estimate.first_stage_f)}"
        )
    for label, component in (("Indirect", estimate.indirect), ("Direct", estimate.direct)):
        if component:
            console.print_lines(
                f"{label} effect: {_format_difference(component.difference, component.interval)}"
            )
    if estimate.groups:
        console.print_lines("")
        states = [group.state for group in estimate.groups for _ in group.effects]
        _print_contrasts(
            result,
            [contrast for group in estimate.groups for contrast in group.effects],
            states,
            level,
        )
    if estimate.groups_p_value is not None:
        p_value = console.format_p_value(estimate.groups_p_value, "= ")
        console.print_lines(f"Test of homogeneity across subgroups: p {p_value}")


def _print_contrasts(
    result: Effect, contrasts: Sequence[Contrast], subgroups: Sequence[str], level: float
) -> None:
    interval_header = f"{100 * level:g}% interval"
    columns = [
        ("Subgroup", subgroups),
        (result.x, [f"{contrast.x} against {contrast.baseline}" for contrast in contrasts]),
        (result.y, ["mean" if contrast.y is None else contrast.y for contrast in contrasts]),
        ("Arm means", [_format_arm_values(contrast) for contrast in contrasts]),
        ("Difference", [format_number(contrast.difference, signed=True) for contrast in contrasts]),
        ("Range", [format_interval(contrast.range) for contrast in contrasts]),
        (interval_header, [format_interval(contrast.interval) for contrast in contrasts]),
        (
            "Ratio",
            [console.format_optional_number(contrast.ratio, ".3g") for contrast in contrasts],
        ),
        (interval_header, [format_interval(contrast.ratio_interval) for contrast in contrasts]),
        ("E-value", [_format_e_values(contrast) for contrast in contrasts]),
    ]
    header, cells = zip(*(column for column in columns if any(column[1])), strict=True)
    console.print_table(header, zip(*cells, strict=True), left_aligned=2 + bool(subgroups))


def _format_arm_values(contrast: Contrast) -> str:
    if contrast.value is None:
        return ""
    formatted_values = (
        format_number(contrast.value, 4),
        format_number(contrast.baseline_value or 0, 4),
    )
    return (" and " if "," in "".join(formatted_values) else ", ").join(formatted_values)


def _format_difference(difference: float, interval: Interval | None) -> str:
    return f"{format_number(difference, signed=True)} ({format_interval(interval)})"


def _format_e_values(contrast: Contrast) -> str:
    interval_e_value = contrast.e_value_of_interval
    return console.format_optional_number(contrast.e_value, ".2f") + (
        "" if interval_e_value is None else f" ({interval_e_value:.2f})"
    )
