"""Charts of results, rendered with matplotlib."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from bnlearn_cli.errors import format_number
from bnlearn_cli.prediction.metrics import PredictionScores
from bnlearn_cli.report.fonts import find_fonts
from bnlearn_cli.report.text_formatting import truncate_text

_BLUE, _ORANGE, _GREY = "#3d6fa8", "#d9822b", "#8792a2"
_MAX_BARS, _MAX_CURVES, _MAX_PANELS = 20, 10, 12
# Disable mathtext parsing of user-supplied labels, and make the output deterministic.
_STYLE: Any = {
    "text.parse_math": False, "svg.hashsalt": "", "svg.fonttype": "none", "font.size": 9,
    "axes.spines.top": False, "axes.spines.right": False,
}  # fmt: skip
_METADATA_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class TornadoBar(NamedTuple):
    name: str
    low: float
    high: float
    low_state: str
    high_state: str


class ChartEstimate(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float] | None


@rc_context(_STYLE)
def draw_forest_plot(
    title: str, label: str, estimates: Sequence[ChartEstimate], format: str
) -> bytes:
    """Draw the first estimates with their intervals, and a reference line at zero."""
    shown_estimates = estimates[: 2 * _MAX_BARS]
    axes = _create_axes(title, 1.6 + 0.3 * len(shown_estimates))
    for index, estimate in enumerate(shown_estimates):
        axes.plot(estimate.interval or [estimate.value] * 2, [-index, -index], color=_BLUE)
        axes.plot(estimate.value, -index, "o", color=_BLUE)
    axes.set_yticks(
        -np.arange(len(shown_estimates)),
        [truncate_text(estimate.name, 60) for estimate in shown_estimates],
    )
    axes.set(xlabel=truncate_text(label, 100), ylim=(0.4 - len(shown_estimates), 0.6))
    axes.axvline(0, color=_GREY, linewidth=1)
    return _render_figure(axes.get_figure(True), format)


@rc_context(_STYLE)
def draw_dose_response(
    title: str,
    labels: tuple[str, str],
    doses: Sequence[float],
    estimates: Sequence[ChartEstimate],
    format: str,
) -> bytes:
    axes = _create_axes(title, 4.6)
    axes.plot(doses, [estimate.value for estimate in estimates], "o-", color=_BLUE)
    low, high = zip(
        *(estimate.interval or [estimate.value] * 2 for estimate in estimates), strict=True
    )
    axes.fill_between(doses, low, high, color=_BLUE, alpha=0.2, linewidth=0)
    axes.set(
        xlabel=truncate_text(f"{labels[0]}, were it set", 100), ylabel=truncate_text(labels[1], 60)
    )
    return _render_figure(axes.get_figure(True), format)


def _create_axes(title: str, height: float) -> Any:
    """Create a figure with a wrapped `title` and a `height` in inches, and return its axes."""
    figure = Figure((8, height), layout="constrained")
    figure.suptitle(textwrap.fill(truncate_text(title, 440), 105), fontsize=9)
    return figure.subplots()


@rc_context(_STYLE)
def draw_evaluation_curves(
    title: str, scores: PredictionScores, roc: Mapping[str, Sequence[Sequence[float]]], format: str
) -> bytes:
    figure = Figure((8, 4.6), layout="constrained")
    figure.suptitle(truncate_text(title, 90))
    roc_axes, calibration_axes = figure.subplots(1, 2)
    auc_label = "" if scores.auc is None else f" (AUC {scores.auc:.3f})"
    roc_axes.set(title=f"ROC{auc_label}", xlabel="False positive rate", ylabel="True positive rate")
    shown_curves = list(roc.items())[:_MAX_CURVES]
    lines = [roc_axes.plot(*rates)[0] for _, rates in shown_curves]
    legend_title = f"The first {_MAX_CURVES} states" if len(roc) > _MAX_CURVES else None
    roc_axes.legend(
        lines,
        [truncate_text(state, 30) for state, _ in shown_curves],
        loc="lower right",
        frameon=False,
        title=legend_title,
    )
    calibration_axes.set(
        title="Calibration (area shows the predictions)",
        xlabel="Predicted probability",
        ylabel="Share that came true",
    )
    predicted, observed, row_counts = zip(
        *(
            (calibration_bin.predicted, calibration_bin.observed, calibration_bin.rows)
            for calibration_bin in scores.calibration
        ),
        strict=True,
    )
    calibration_axes.plot(predicted, observed, color=_BLUE, linewidth=1)
    calibration_axes.scatter(
        predicted,
        observed,
        [4 + 200 * row_count / max(row_counts) for row_count in row_counts],
        color=_BLUE,
        clip_on=False,
    )
    for axes in (roc_axes, calibration_axes):
        axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=1, zorder=0)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return _render_figure(figure, format)


@rc_context(_STYLE)
def draw_tornado_chart(
    label: str, baseline: float, bars: Sequence[TornadoBar], format: str, is_probability: bool
) -> bytes:
    """Draw the first `_MAX_BARS` bars around `baseline`, with the widest on top."""
    shown_bars = sorted(bars[:_MAX_BARS], key=lambda bar: bar.high - bar.low)
    figure = Figure((8, 1.3 + 0.3 * len(shown_bars)), layout="constrained")
    axes = figure.subplots()
    for index, bar in enumerate(shown_bars):
        for end, state, colour, side in (
            (bar.low, bar.low_state, _BLUE, -1),
            (bar.high, bar.high_state, _ORANGE, 1),
        ):
            axes.barh(index, end - baseline, 0.65, baseline, color=colour)
            axes.annotate(
                truncate_text(state, 24),
                (end, index),
                (4 * side, 0),
                textcoords="offset points",
                va="center",
                ha="left" if side > 0 else "right",
                fontsize=8,
            )
    low, high = (
        min([baseline, *(bar.low for bar in shown_bars)]),
        max([baseline, *(bar.high for bar in shown_bars)]),
    )
    margin = 0.25 * (high - low or 1)
    axes.set_yticks(range(len(shown_bars)), [truncate_text(bar.name, 32) for bar in shown_bars])
    axes.set(xlim=(low - margin, high + margin), xlabel=truncate_text(label, 100))
    if is_probability:
        axes.set_xticks(
            [
                tick
                for tick in axes.get_xticks()
                if max(low - margin, 0) <= tick <= min(high + margin, 1)
            ]
        )
    axes.set_title(f"How far observing one variable can move it from {format_number(baseline)}")
    axes.axvline(baseline, color=_GREY, linewidth=1)
    return _render_figure(figure, format)


@rc_context(_STYLE)
def draw_fan_chart(
    history: Mapping[str, Sequence[float]], forecasts: Sequence[Any], level: float, format: str
) -> bytes:
    """Draw the recent history and forecast of each series of the first group.

    A categorical series is drawn as stacked state probabilities.
    """
    group_forecasts = [forecast for forecast in forecasts if forecast.group == forecasts[0].group]
    names = list(dict.fromkeys(forecast.name for forecast in group_forecasts))[:_MAX_PANELS]
    figure = Figure((8, 0.9 + 1.7 * len(names)), layout="constrained")
    group_label = f" for {group_forecasts[0].group}" if group_forecasts[0].group else ""
    start, end = group_forecasts[0].time, group_forecasts[-1].time
    title = f"Forecast{group_label} from {start} to {end}, with {100 * level:g}% intervals"
    figure.suptitle(truncate_text(title, 110))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for name, axes in zip(names, panels, strict=True):
        series = [forecast for forecast in group_forecasts if forecast.name == name]
        steps = [forecast.step for forecast in series]
        axes.set_title(
            truncate_text(name, 60) + " (known)" * all(forecast.known for forecast in series),
            loc="left",
        )
        axes.axvline(0, color=_GREY, linewidth=1, linestyle="--")
        if name not in history:
            bar_bottoms = np.zeros(len(steps))
            states = list(series[0].distribution)
            bars = []
            for state in states:
                probabilities = [forecast.distribution[state] for forecast in series]
                bars.append(axes.bar(steps, probabilities, 0.9, bar_bottoms))
                bar_bottoms += probabilities
            labels = [truncate_text(state, 20) for state in states[:_MAX_CURVES]]
            axes.legend(bars[:_MAX_CURVES], labels, loc="center left", frameon=False, ncols=2)
            axes.set_ylabel("Probability")
            continue
        recent_history = history[name][-max(4 * len(steps), 30) :]
        axes.plot(range(1 - len(recent_history), 1), recent_history, color=_GREY)
        low, high = zip(
            (recent_history[-1], recent_history[-1]),
            *(forecast.interval for forecast in series),
            strict=True,
        )
        axes.fill_between([0, *steps], low, high, color=_BLUE, alpha=0.2, linewidth=0)
        axes.plot(
            [0, *steps], [recent_history[-1], *(forecast.mean for forecast in series)], color=_BLUE
        )
    panels[-1].set_xlabel("Steps ahead")
    return _render_figure(figure, format)


def _render_figure(figure: Figure, format: str) -> bytes:
    content, texts = io.BytesIO(), figure.findobj(Text)
    families = ["DejaVu Sans"]
    for path in [] if format == "svg" else find_fonts(text.get_text() for text in texts):
        font_manager.fontManager.addfont(path)
        families.append(font_manager.FontProperties(fname=path).get_name())
    for text in texts:
        text.set_fontfamily([*families, "sans-serif"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # An SVG viewer supplies its own fonts.
        figure.savefig(content, format=format, dpi=150, metadata=_METADATA_WITHOUT_DATE[format])
    return content.getvalue()
