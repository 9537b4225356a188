from pathlib import Path

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.causal.question import POPULATION_LABELS
from bnlearn_cli.causal.result import Effect
from bnlearn_cli.errors import BnlearnError, build_argument_error
from bnlearn_cli.formats.files import open_atomic
from bnlearn_cli.formats.registry import get_chart_format
from bnlearn_cli.inference.influence import InfluenceResult
from bnlearn_cli.network.network import Model
from bnlearn_cli.prediction.metrics import Evaluation
from bnlearn_cli.report import charts
from bnlearn_cli.report.writers import render_model
from bnlearn_cli.timeseries.result import Forecast


@validate_arguments
def draw(
    result: Effect | Evaluation | Forecast | InfluenceResult | Model, path: str | Path
) -> None:
    """Write a result's chart: ROC and calibration curves, effects, a fan chart or a tornado chart.

    Args:
        result: What `effect`, `evaluate`, `forecast` or `influence` returned, or a model, whose
            graph is drawn as by `save`.
        path: The output file, with the extension `.svg`, `.png` or `.pdf`.
    """
    format = get_chart_format(path)
    if isinstance(result, Model):
        content = render_model(result, format)
    elif isinstance(result, Evaluation):
        content = charts.draw_evaluation_curves(
            f"Predicting {result.target}, by {result.folds}-fold cross-validation",
            result,
            result.roc,
            format,
        )
    elif isinstance(result, Effect):
        content = _draw_effect(result, format)
    elif isinstance(result, Forecast):
        content = charts.draw_fan_chart(result.history, result.forecasts, result.level, format)
    elif isinstance(result, InfluenceResult):
        bars = [
            charts.TornadoBar(influence.name, *influence.range, influence.lowest, influence.highest)
            for influence in result.influences
            if influence.information
        ]
        given = ", ".join(
            f"{name} = {' or '.join(states)}" for name, states in result.given.items()
        )
        label = f"P({result.target} = {result.state}{f' | {given}' if given else ''})"
        if result.mean is not None:
            label = f"Mean of {result.target}{f', given {given}' if given else ''}"
        center = result.probability if result.mean is None else result.mean
        content = charts.draw_tornado_chart(label, center, bars, format, result.mean is None)
    else:
        expected = "a model, or a result of effect, evaluate, forecast or influence"
        raise build_argument_error("result", expected, result)
    with open_atomic(path) as file:
        file.write(content)


def _draw_effect(effect: Effect, format: str) -> bytes:
    """Draw a numeric treatment's dose-response curve, or else a forest plot of the effects."""
    if effect.curve and not (effect.groups or effect.direct):
        points = [
            charts.ChartEstimate(point.state, point.value, point.interval) for point in effect.curve
        ]
        doses = [point.dose for point in effect.curve]
        return charts.draw_dose_response(
            effect.summary, (effect.x, effect.y), doses, points, format
        )
    labeled_contrasts = [
        (f"Among {POPULATION_LABELS[estimate.among]}", estimate.effects)
        for estimate in (effect, effect.better_founded)
        if estimate
    ]
    labeled_contrasts += [(f"{effect.by} {group.state}", group.effects) for group in effect.groups]
    estimates = [
        charts.ChartEstimate(
            f"{name}: {contrast.x} against {contrast.baseline}"
            + f", {contrast.y}" * bool(contrast.y),
            contrast.difference,
            contrast.interval,
        )
        for name, effects in labeled_contrasts
        for contrast in effects
        if not (effect.direct and effect.curve)
    ]
    if effect.slope is not None and (effect.direct or not estimates):
        estimates.append(
            charts.ChartEstimate(
                f"For each unit of {effect.x}", effect.slope, effect.slope_interval
            )
        )
    for name, component in (("Through", effect.indirect), ("Not through", effect.direct)):
        if component:
            estimates.append(
                charts.ChartEstimate(
                    f"{name} the mediator", component.difference, component.interval
                )
            )
    if not estimates:
        raise BnlearnError(f"there is nothing to draw. {effect.summary}")
    return charts.draw_forest_plot(effect.summary, f"Difference in {effect.y}", estimates, format)
