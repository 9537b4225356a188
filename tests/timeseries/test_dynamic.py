"""Dynamic networks and their forecasts."""

import json

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.preprocessing.seasons import find_seasons
from tests.dependent import (
    INDEPENDENT_SERIES,
    build_dated_frame,
    simulate_autoregressive,
    simulate_kiosk,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def sales():
    return simulate_kiosk(np.random.default_rng(1))


@pytest.fixture(scope="module")
def network(sales):
    return bn.fit(sales, lags=3)


def get_cross_series_edges(network):
    """Return the edges between different series, with contemporaneous pairs sorted."""
    pairs = ((edge.source, edge.target) for edge in network.edges)
    cross_series_pairs = (
        (a, b) for a, b in pairs if not a.startswith((f"{b}[", "season", "Date", "date"))
    )
    return {pair if "[" in pair[0] else tuple(sorted(pair)) for pair in cross_series_pairs}


TRUE_EDGES = {("Poster[t-2]", "Sold"), ("Sold", "Warmth")}


def test_lags_categories_and_a_season_are_found(network):
    assert get_cross_series_edges(network) == TRUE_EDGES
    assert "season_7" in network.dag["Sold"]
    assert (
        network.structure.get_orientation_basis(network.structure.find_edge("Poster[t-2]", "Sold"))
        == "time"
    )


def test_fit_is_invariant_to_row_order_and_date_format(sales, network):
    reformatted = sales.assign(Date=pd.to_datetime(sales.Date).dt.strftime("%d/%m/%Y"))
    assert bn.fit(reformatted.sample(frac=1, random_state=0), lags=3).edges == network.edges


def test_missing_values_and_missing_time_steps(rng):
    data = simulate_kiosk(rng, 900)
    data[["Warmth", "Sold", "Poster"]] = data.iloc[:, 1:].mask(rng.random((900, 3)) < 0.08)
    data = data[rng.random(900) > 0.05]
    network = bn.fit(data, lags=2)
    assert get_cross_series_edges(network) == TRUE_EDGES
    assert len(bn.forecast(network, data, 2).forecasts) == 6


def test_panel_of_short_series_with_random_intercepts(rng):
    def simulate_shop(shop_index):
        values = simulate_autoregressive(rng, 16, np.array([0.4, 0, 0.4]), 3) + 3 * rng.normal(
            size=3
        )
        values[1:, 1] += 0.6 * values[:-1, 0]
        return build_dated_frame(values[1:]).assign(
            shop=f"shop {shop_index}", kind="ab"[shop_index % 2]
        )

    data = pd.concat(map(simulate_shop, range(60)))
    network = bn.fit(data, lags=2, reading=bn.ReadOptions(group="shop", time="date"))
    assert get_cross_series_edges(network) == {("a[t-1]", "b")}
    assert "kind[t-1]" not in network.nodes
    assert len({entry.group for entry in bn.forecast(network, data, 1).forecasts}) == 60


@pytest.mark.parametrize("kind", INDEPENDENT_SERIES)
def test_unrelated_series_have_no_edges_and_calibrated_forecasts(rng, kind):
    data = build_dated_frame(INDEPENDENT_SERIES[kind](rng, 700))
    network = bn.fit(data[:400], lags=2)
    assert not get_cross_series_edges(network)
    covered = {1: [], 10: []}
    for end in range(400, 690, 20):
        for entry in bn.forecast(network, data[end - 20 : end], 10).forecasts:
            if entry.step in covered:
                covered[entry.step].append(
                    entry.interval[0] <= data[entry.name][end + entry.step - 1] <= entry.interval[1]
                )
    assert min(map(np.mean, covered.values())) >= 0.85


@pytest.mark.parametrize("period", [4, 7, 24, 52.18])
def test_season_is_found_in_non_stationary_series(rng, period):
    times = np.arange(800)
    series = simulate_autoregressive(rng, 800, 1, 2) / 3
    assert not find_seasons(series, times)
    series[:, 0] += 3 * np.sin(2 * np.pi * times / period)
    assert find_seasons(series, times) == [pytest.approx(period, rel=0.005)]


def test_forecast_of_trending_series_extrapolates_beyond_bins(rng):
    data = build_dated_frame((1 + rng.normal(size=(200, 1))).cumsum(axis=0))
    last = bn.forecast(bn.fit(data, lags=1), data, 50).forecasts[-1]
    assert last.interval[0] > data.a.max() + 20


def test_forecast_conditions_on_known_future_values(sales, network):
    def forecast_sales(warmth):
        future = sales.copy()
        future.loc[398:, ["Sold", "Warmth"]] = np.nan, warmth
        entries = [entry for entry in bn.forecast(network, future).forecasts if entry.step == 1]
        assert {entry.name for entry in entries if entry.known} == {"Warmth", "Poster"}
        return next(entry.mean for entry in entries if entry.name == "Sold")

    last_warmth = sales.Warmth[397]
    assert forecast_sales(last_warmth + 2) - forecast_sales(last_warmth - 2) == pytest.approx(
        12, abs=2
    )


@pytest.mark.parametrize(
    ("frequency", "start", "next_time"),
    [
        ("MS", "2001-01-01", "2006-01-01"),
        ("ME", "2001-01-31", "2006-01-31"),
        ("B", "2024-01-01", "2024-03-25"),
        ("h", "2024-01-01", "2024-01-03 12:00:00"),
    ],
)
def test_months_weekdays_and_hours_are_regular_steps(rng, frequency, start, next_time):
    data = build_dated_frame(simulate_autoregressive(rng, 60, 0.9, 1), start, frequency)
    network = bn.fit(data, lags=1, reading=bn.ReadOptions(time="date"))
    assert network.origin.rows == 59
    assert bn.forecast(network, data, 1).forecasts[0].time == next_time


def test_error_messages(rng, sales, network):
    reading = bn.ReadOptions(time="t")
    values = pd.DataFrame({"a": rng.normal(size=60)})
    cases = {
        "needs `time`": lambda: bn.fit(values, lags=1),
        "uneven": lambda: bn.fit(values.assign(t=rng.random(60)), lags=1, reading=reading),
        "has 0 twice": lambda: bn.fit(values.assign(t=np.arange(60) // 2), lags=1, reading=reading),
        "fewer `lags`": lambda: bn.fit(values.assign(t=range(60)), lags=55, reading=reading),
        "into the past": lambda: bn.fit(sales, lags=1, require=[("Sold", "Warmth[t-1]")]),
        "needs a dynamic network": lambda: bn.forecast(bn.fit(values), values),
        "in the column 'Date'": lambda: bn.forecast(network, sales.drop(columns="Date")),
        "use bnlearn forecast": lambda: bn.predict(network, sales, "Sold"),
    }
    for message, call in cases.items():
        with pytest.raises(bn.BnlearnError, match=message):
            call()


def test_saved_model_gives_same_forecast_and_supports_other_commands(run, sales, network):
    sales.to_csv("sales.csv", index=False)
    bn.save(network, "sales.json")
    result = json.loads(
        run("forecast sales.json --data sales.csv --steps 2 --json -o fan.svg").stdout
    )
    expected = bn.forecast(network, sales, 2).forecasts
    assert [entry.get("mean") for entry in result["forecasts"]] == [
        entry.mean for entry in expected
    ]
    assert sum(result["forecasts"][2]["distribution"].values()) == pytest.approx(1)
    assert bn.check(network, sales).minimal
    assert bn.update(network, sales).origin.rows == 2 * 397
    assert bn.compare(bn.fit(sales, structure=network), network).shd == 0
    effect = bn.effect(network, "Poster[t-2]", "Sold", sales).effects[0]
    assert effect.difference == pytest.approx(15, abs=2)
    dot_source = run("export sales.json --format dot").stdout
    assert "[t-" not in dot_source
    assert "lag 2" in dot_source
