"""Columns that the date determines, in dynamic networks and forecasts."""

import json

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind

READING = bn.ReadOptions(time="Date")
CODINGS = {
    "month": lambda dates: dates.month,
    "zero_based_month": lambda dates: dates.month - 1,
    "month_name": lambda dates: dates.month_name(),
    "fiscal_quarter": lambda dates: "FQ" + ((dates.quarter + 1) % 4 + 1).astype(str),
    "weekday": lambda dates: dates.strftime("%w"),
    "weekday_name": lambda dates: dates.strftime("%a"),
    "weekend": lambda dates: dates.day_of_week > 4,
    "day": lambda dates: dates.day,
    "day_of_year": lambda dates: dates.day_of_year,
    "year": lambda dates: dates.year,
    "hour": lambda dates: dates.hour,
}


def make_frame(dates, values, effect=0):
    noise = np.random.default_rng(0).normal(0, 2, len(dates))
    return pd.DataFrame({"Date": dates, "X": values, "Orders": (40 + effect + noise).round(1)})


def select_series(forecast, name):
    return [entry for entry in forecast.forecasts if entry.name == name]


@pytest.mark.parametrize(
    ("coding", "dates"),
    [
        *((name, pd.date_range("2021-01-01", "2024-01-05")) for name in CODINGS if name != "hour"),
        ("month", pd.date_range("2021-01-01", "2021-07-05")),
        ("month_name", pd.date_range("2021-01-01", "2021-07-05")),
        ("year", pd.date_range("1990-01-01", "2024-01-01", freq="QS")),
        ("hour", pd.date_range("2024-03-25", periods=300, freq="h", tz="Europe/Berlin")),
        ("weekday", pd.bdate_range("2024-01-01", periods=150, tz="Asia/Tokyo")),
    ],
)
def test_calendar_column_is_exogenous_and_computed(coding, dates):
    frame = make_frame(dates, CODINGS[coding](dates))
    network = bn.fit(frame[:-8], lags=1, reading=READING)
    assert NoteKind.CALENDAR_COLUMNS(names=["X"]) in network.notes
    assert not network.dag["X"]
    assert "X[t-1]" not in network.nodes
    entries = select_series(bn.forecast(network, frame[:-8], 8), "X")
    assert all(entry.known for entry in entries)
    labels = [
        max(entry.distribution, key=entry.distribution.get)
        if entry.distribution
        else f"{entry.mean:g}"
        for entry in entries
    ]
    assert labels == frame.X[-8:].astype(str).tolist()


@pytest.mark.parametrize(("coding", "peaks"), [("month", [7, 12]), ("day", [1, 15])])
def test_forecast_uses_the_future_calendar_value(tmp_path, coding, peaks):
    dates = pd.date_range("2021-01-01", "2023-06-30")
    values = CODINGS[coding](dates)
    frame = make_frame(dates, values, 17 * values.isin(peaks))
    bn.save(bn.fit(frame, lags=1, reading=READING), tmp_path / "model.json")
    network = bn.load(tmp_path / "model.json")
    (entry,) = select_series(bn.forecast(network, frame.drop(columns="X"), 1), "Orders")
    assert entry.mean == pytest.approx(57, abs=2)
    updated = bn.update(network, frame)
    assert updated.origin.rows == 2 * network.origin.rows
    assert updated.nodes["X"].variable == network.nodes["X"].variable


def test_forecast_chart_includes_calendar_columns(tmp_path):
    dates = pd.date_range("2022-01-01", "2023-12-30")
    frame = make_frame(dates, dates.year).assign(Ordinal=dates.day_of_year)
    bn.draw(bn.forecast(bn.fit(frame, lags=1, reading=READING), frame, 3), tmp_path / "chart.svg")
    chart = (tmp_path / "chart.svg").read_text()
    assert "Ordinal (known)" in chart
    assert "X (known)" in chart


def test_redundant_calendar_columns_do_not_link_unrelated_series():
    dates = pd.date_range("2022-01-01", periods=400)
    is_weekend = dates.day_of_week > 4
    frame = make_frame(dates, dates.day_name(), 10 * is_weekend).assign(Weekend=is_weekend)
    frame["Visits"] = np.random.default_rng(1).normal(20 + 8 * is_weekend).round(1)
    network = bn.fit(frame, lags=1, reading=READING)
    assert not network.dynamics.seasons
    assert list(network.dag["Orders"]) == list(network.dag["Visits"]) == ["Weekend"]


@pytest.mark.parametrize(
    ("start", "end", "change"),
    [("2021-01-01", "2021-08-31", "2021-04-01"), ("2021-01-01", "2022-12-31", "2022-01-01")],
)
def test_step_change_on_a_calendar_boundary_stays_a_series(start, end, change):
    dates = pd.date_range(start, end)
    network = bn.fit(make_frame(dates, 1 * (dates >= change)), lags=1, reading=READING)
    assert not network.dynamics.calendar_columns
    assert "X[t-1]" in network.nodes


def test_calendar_column_without_a_node_is_rejected(tmp_path):
    dates = pd.date_range("2021-01-01", periods=100)
    path = tmp_path / "model.json"
    bn.save(bn.fit(make_frame(dates, dates.month), lags=1, reading=READING), path)
    model = json.loads(path.read_text())
    model["dynamics"]["calendar_columns"][0]["name"] = "Other"
    path.write_text(json.dumps(model))
    with pytest.raises(bn.BnlearnError, match="calendar column 'Other'"):
        bn.load(path)
