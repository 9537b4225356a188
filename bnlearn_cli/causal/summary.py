"""Summarizes an effect in one sentence for lay readers."""

from bnlearn_cli.causal.contrasts import Contrast
from bnlearn_cli.causal.question import POPULATION_LABELS
from bnlearn_cli.causal.result import Effect, EffectEstimate
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import format_interval, format_number
from bnlearn_cli.uncertainty.intervals import Interval


def summarize_effect(effect: Effect, x: Variable | None, y: Variable | None) -> str:
    """Return the summary sentence. `x` and `y` may be None only if nothing was estimated."""
    if not effect.effects and effect.slope is None:
        if effect.identified:
            return (
                f"The effect of {effect.x} on {effect.y} is identified, "
                "and data would give its size."
            )
        return f"The effect of {effect.x} on {effect.y} is not identified."
    if effect.adjusted_for is None and not effect.alternatives:
        return f"By the graph, {effect.x} has no effect on {effect.y}."
    assert x is not None
    assert y is not None
    sentence = (
        f"Among {POPULATION_LABELS[effect.among]}, {_describe_estimate(effect, effect, x, y)}"
    )
    if (restricted := effect.better_founded) and effect.slope is None:
        sentence += (
            f", but that is partly extrapolated; among {POPULATION_LABELS[restricted.among]}, "
            + _describe_estimate(effect, restricted, x, y)
        )
    if not effect.identified:
        caveat = (
            "the plausible graphs disagree" if effect.alternatives else "the graph says otherwise"
        )
        sentence += f"; but the effect is not identified, since {caveat}"
    return f"{sentence}."


def _describe_estimate(effect: Effect, estimate: EffectEstimate, x: Variable, y: Variable) -> str:
    event = y.states[y.event_index] if len(y.states) == 2 and not y.bins else None
    if estimate.slope is not None:
        step = f"each further unit of {x.name}"
        if not x.is_numeric:
            step = (
                f"setting {x.name} to {x.states[x.event_index]} "
                f"rather than {x.states[x.baseline_index]}"
            )
        outcome = None if y.is_numeric else event
        return (
            f"{step} {_describe_change(effect, outcome, estimate.slope, estimate.slope_interval)}"
        )
    main_contrast = _select_main_contrast(estimate, event)
    change = _describe_change(
        effect, main_contrast.y, main_contrast.difference, main_contrast.interval
    )
    return f"setting {effect.x} to {main_contrast.x} rather than {main_contrast.baseline} {change}"


def _select_main_contrast(estimate: EffectEstimate, event: str | None) -> Contrast:
    """Return the largest contrast, among those of the main outcome if there is one."""
    candidates = [
        contrast for contrast in estimate.effects if contrast.y == event
    ] or estimate.effects
    return max(candidates, key=lambda contrast: abs(contrast.difference))


def _describe_change(
    effect: Effect, state: str | None, difference: float, interval: Interval | None
) -> str:
    subject = (
        f"the mean of {effect.y}" if state is None else f"the chance that {effect.y} is {state}"
    )
    factor, unit = (1, "") if state is None else (100, " percentage points")
    text = f"changes {subject} by {format_number(factor * difference, signed=True)}{unit}"
    if interval is None:
        return text
    bounds = format_interval((factor * interval[0], factor * interval[1]))
    caveat = ", which includes no effect" if interval[0] <= 0 <= interval[1] else ""
    return f"{text} ({100 * effect.level:g}% interval {bounds}{caveat})"
