"""Simulated clustered and serial data. `python -m tests.dependent` generates kiosk.csv."""

import numpy as np
import pandas as pd

from tests.support import SAMPLES


def simulate_autoregressive(rng, row_count, autocorrelation, series_count=4):
    values = rng.normal(size=(row_count + 50, series_count))
    for step in range(1, len(values)):
        values[step] += autocorrelation * values[step - 1]
    return values[50:]


def build_dated_frame(values, start="2021-03-01", frequency="D"):
    frame = pd.DataFrame(np.round(values, 3), columns=[*"abcdefgh"][: values.shape[1]])
    frame.insert(0, "date", pd.date_range(start, periods=len(frame), freq=frequency).astype(str))
    return frame


def _build_time_index(row_count):
    return np.arange(row_count)[:, None]


INDEPENDENT_SERIES = {
    "memory": lambda rng, row_count: simulate_autoregressive(rng, row_count, 0.8),
    "walks": lambda rng, row_count: simulate_autoregressive(rng, row_count, 1),
    "heavy-tailed walks": lambda rng, row_count: rng.standard_t(3, (row_count, 4)).cumsum(axis=0),
    "trends": lambda rng, row_count: (
        simulate_autoregressive(rng, row_count, 0.3)
        + _build_time_index(row_count) * [0.01, 0.03, -0.1, 0.2]
    ),
    "weeks": lambda rng, row_count: (
        simulate_autoregressive(rng, row_count, 0.3)
        + (_build_time_index(row_count) % 7 > 4) * [2, 3, -4, 5]
    ),
    "growth": lambda rng, row_count: (
        100
        * np.exp(
            simulate_autoregressive(rng, row_count, 1) / 40 + _build_time_index(row_count) / 250
        )
    ),
}


def simulate_panel(rng, cluster_count=80, cluster_size_range=(2, 16)):
    """Simulate clusters with a – b within them and c – d between them.

    e and the categorical f are independent. `cluster_size_range` excludes its upper bound.
    """
    cluster = np.repeat(np.arange(cluster_count), rng.integers(*cluster_size_range, cluster_count))
    cluster_effects = rng.normal(size=(cluster_count, 6))
    cluster_effects[:, 3] += cluster_effects[:, 2]
    values = cluster_effects[cluster]
    values[:, [0, 1, 3, 4, 5]] += rng.normal(0, 0.6, (len(cluster), 5))
    values[:, 1] += 0.5 * (values[:, 0] - cluster_effects[cluster, 0])
    frame = pd.DataFrame(values.round(2), columns=[*"abcdef"])
    frame["f"] = np.array(["oak", "ash", "elm"])[np.digitize(frame["f"], [-0.5, 0.5])]
    return frame.assign(ward=7 * rng.permutation(cluster_count)[cluster] + 100)


def simulate_kiosk(rng, row_count=400):
    """Simulate daily sales that depend on Warmth at lag 0, Poster at lag 2 and the weekend."""
    temperature = 18 + 2 * simulate_autoregressive(rng, row_count, 0.8, 1)[:, 0]
    poster = rng.random(row_count) < 0.3
    dates = pd.date_range("2024-01-01", periods=row_count)
    sold = (
        30
        + 3 * temperature
        + 15 * np.roll(poster, 2)
        + 20 * (dates.day_of_week > 4)
        + rng.normal(0, 5, row_count)
    )
    columns = {
        "Date": dates.astype(str),
        "Warmth": temperature.round(1),
        "Sold": sold.round().astype(int),
    }
    return pd.DataFrame(columns).assign(Poster=np.where(poster, "yes", "no"))


if __name__ == "__main__":
    simulate_kiosk(np.random.default_rng(0)).to_csv(SAMPLES / "kiosk.csv", index=False)
