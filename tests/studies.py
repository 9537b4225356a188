"""Simulated studies with a known true value for each estimand."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import bnlearn_cli as bn


def simulate_heterogeneous_effect(rng, row_count):
    """Simulate a treatment effect, `gain`, that increases with the propensity score, `chance`."""
    a = rng.gamma(3, size=row_count)
    b = rng.choice(["rural", "urban"], row_count)
    propensity = expit(1.2 * np.log(a) - 1 - 0.7 * (b == "rural"))
    x = 1 * (rng.random(row_count) < propensity)
    gain = 0.3 * a + (b == "urban")
    y = np.sqrt(a) + (b == "rural") + x * gain + rng.standard_t(6, row_count)
    return pd.DataFrame({"a": a, "b": b, "x": x, "y": y, "chance": propensity, "gain": gain})


def simulate_continuous_treatment(rng, row_count):
    a = rng.uniform(-2, 2, row_count)
    x = a**2 + a + rng.normal(size=row_count)
    return pd.DataFrame(
        {"a": a, "x": x, "y": 0.4 * x + np.exp(a) + (1 + abs(a)) * rng.normal(size=row_count)}
    )


def simulate_mediation(rng, row_count):
    """Simulate an indirect effect of 0.4 through m and a direct effect of 0.3."""
    a = rng.normal(size=row_count)
    x = rng.integers(2, size=row_count)
    m = 0.5 * x + a + rng.logistic(0, 0.5, row_count)
    return pd.DataFrame(
        {"a": a, "x": x, "m": m, "y": 0.3 * x + 0.8 * m - a + rng.normal(size=row_count)}
    )


def simulate_instrument(rng, row_count):
    a, confounder = rng.normal(size=(2, row_count))
    z = 1 * (rng.random(row_count) < expit(a))
    x = z + confounder + rng.normal(size=row_count)
    return pd.DataFrame(
        {
            "a": a,
            "z": z,
            "x": x,
            "y": 0.5 * x + np.tanh(a) + confounder + rng.normal(size=row_count),
        }
    )


def simulate_missing_confounder(rng, row_count):
    data = simulate_heterogeneous_effect(rng, row_count)
    return data.assign(a=data.a.mask(rng.random(row_count) < 0.15 + 0.2 * data.x))


def _make_truth_function(get_weights):
    @cache
    def compute_truth():
        data = simulate_heterogeneous_effect(np.random.default_rng(0), 1_000_000)
        return np.average(data.gain, weights=get_weights(data))

    return compute_truth


def _get_first_interval(result):
    return result.effects[0].interval


STUDIES = {  # simulator, options of `effect`, interval getter, true value getter
    "Among the treated": (
        simulate_heterogeneous_effect,
        {"among": "treated"},
        _get_first_interval,
        _make_truth_function(lambda data: data.x),
    ),
    "Where the arms overlap": (
        simulate_heterogeneous_effect,
        {"among": "overlap"},
        _get_first_interval,
        _make_truth_function(lambda data: data.chance * (1 - data.chance)),
    ),
    "In a subgroup": (
        simulate_heterogeneous_effect,
        {"by": "b"},
        lambda result: _get_first_interval(result.groups[0]),
        lambda: 0.9,
    ),
    "Slope": (simulate_continuous_treatment, {}, lambda result: result.slope_interval, lambda: 0.4),
    "Through a mediator": (
        simulate_mediation,
        {"through": "m"},
        lambda result: result.indirect.interval,
        lambda: 0.4,
    ),
    "Not through it": (
        simulate_mediation,
        {"through": "m"},
        lambda result: result.direct.interval,
        lambda: 0.3,
    ),
    "By an instrument": (
        simulate_instrument,
        {"instrument": "z"},
        lambda result: result.slope_interval,
        lambda: 0.5,
    ),
    "Gaps in a confounder": (simulate_missing_confounder, {}, _get_first_interval, lambda: 1.4),
}


def estimate_study_coverage(name, trial_count, row_count):
    simulate_study, options, get_interval, get_truth = STUDIES[name]
    rng = np.random.default_rng(1)
    covered_count = 0
    for _ in range(trial_count):
        data = simulate_study(rng, row_count)
        adjust = data.columns.intersection(["a", "b"])
        low, high = get_interval(bn.effect(None, "x", "y", data, adjust=adjust, **options))
        covered_count += low <= get_truth() <= high
    return covered_count / trial_count
