"""Date labels, time indexes and durations."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import bnlearn_cli as bn
from bnlearn_cli.data import numbers
from bnlearn_cli.data.clock import TimeIndex, read_timestamps, to_local_time
from bnlearn_cli.data.column import Column
from bnlearn_cli.data.dates import has_compact_dates, has_dates
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.readers.sources import read_table
from tests.support import read_dataset

DATE_LABELS = [
    "2020-01-31",
    "2020/1/5",
    "31.01.2020",
    "1/31/20",
    "2020-01-31T09:00:00+09:00",
    "20200131T0900",
    "31JAN2020",
    "31JAN2020:09:00:00",
    "Jan 2020",
    "Jan-20",
    "January 5, 2020",
    "Fri, 31 Jan 2020 09:00",
    "2020 Jan",
    "2020-01",
    "01/2020",
    "2020Q1",
    "2020-Q1",
    "Q1 2020",
    "2020m1",
    "2020M12",
    "2020h2",
    "2020-W05",
]


@pytest.mark.parametrize("label", DATE_LABELS)
def test_date_labels_are_recognized(label):
    assert has_dates(["", label])


@pytest.mark.parametrize(
    "label",
    ["", "12:30", "1:23:45", "Market 12", "Decile 10", "2020", "2020.01", "10.1.10.4", "Q1"],
)
def test_other_labels_are_not_dates(label):
    assert not has_dates([label])


def test_compact_dates_must_all_be_valid():
    assert has_compact_dates(["202001", "202012", ""])
    assert has_compact_dates(["20200229", "19991231"])
    for labels in ([], ["202013"], ["20210229"], ["202001", "20200101"], ["100101"], ["2020"]):
        assert not has_compact_dates(labels)


def read_times(labels):
    column = Column()
    column.append_cells(labels)
    return read_timestamps(column, ".")


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        *(
            (label, "2020-04-01")
            for label in ("2020Q2", "2020-Q2", "Q2 2020", "2 Q 2020", "2020q2")
        ),
        *((label, "2020-04-01") for label in ("2020m4", "2020M04", "2020-04", "04/2020", "202004")),
        *((label, "2020-04-01") for label in ("Apr 2020", "Apr-20", "APR2020", "APR20", 202004)),
        *((label, "2020-04-13") for label in ("20200413", 20200413, "13APR2020", "2020-W16")),
        ("2020h2", "2020-07-01"),
        ("2020w2", "2020-01-08"),
        ("2020-04-13/2020-04-19", "2020-04-13"),
        ("13APR2020:09:30:00", "2020-04-13T09:30"),
        ("2020-04-13 00:30:00+09:00", "2020-04-13T00:30"),
        ("2020-04-13T23:30-05", "2020-04-13T23:30"),
        ("Mon, 13 Apr 2020 00:30:00 +0900", "2020-04-13T00:30"),
    ],
)
def test_labels_parse_to_local_times(label, expected):
    local_times = to_local_time(read_times(["", label, label]))
    assert np.isnat(local_times[0])
    assert local_times[1] == np.datetime64(expected)


@pytest.mark.parametrize(
    ("labels", "next_label"),
    [
        (pd.date_range("2014-01", "2023-10", freq="QS"), "2024-01-01"),
        (pd.date_range("2014-01", "2023-12-31", freq="QE"), "2024-03-31"),
        (pd.date_range("2021", "2023", freq="YS"), "2024-01-01"),
        (pd.date_range("2023-01-02", periods=13, freq="28D"), "2024-01-01"),
        (pd.period_range("2014Q1", "2023Q4", freq="Q").astype(str), "2024-01-01"),
        (pd.date_range("2023-11-01", "2023-12-31").strftime("%Y%m%d").map(int), "2024-01-01"),
        (pd.date_range("2020-01", "2023-12", freq="MS").strftime("%b-%y"), "2024-01-01"),
        (pd.date_range("2023-01-01", "2023-03-31").strftime("%b %d"), "0001-04-01"),
        (range(1990, 2024), "2024"),
        ([f"{year}w{week}" for year in (2020, 2021) for week in range(1, 53)], "2022-01-01"),
        (pd.date_range("2020-01", "2023-12", freq="MS", tz="Asia/Tokyo"), "2024-01-01"),
        (pd.bdate_range("2024-01-01", periods=150, tz="Asia/Tokyo"), "2024-07-29"),
        (pd.date_range("2024-03-01", "2024-04-30", tz="Europe/London"), "2024-05-01"),
        (
            pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin"),
            "2024-10-28 11:00:00+01:00",
        ),
        ([f"9:{minute:02}" for minute in range(0, 60, 5)], "10:00:00"),
    ],
)
def test_calendar_steps_are_consecutive(labels, next_label):
    times = read_times(labels)
    time_index = TimeIndex.from_timestamps(times, None)
    steps, is_regular = time_index.compute_steps(times, None)
    assert steps.tolist() == list(range(len(times)))
    assert is_regular.all()
    assert time_index.format_time(times, -1, 1) == next_label


def test_intraday_steps_do_not_depend_on_the_utc_offset():
    hours = pd.date_range("2024-03-01", periods=2000, freq="h", tz="Europe/Berlin")
    time_index = TimeIndex.from_timestamps(read_times(hours[:100]), None)
    assert time_index.compute_steps(read_times(hours[-2:]), None)[0].tolist() == [1998, 1999]


@pytest.mark.parametrize(
    ("time_index", "labels", "steps", "next_label"),
    [
        (TimeIndex("numbers", 1, 202301), ["202312", "202401"], [11, 100], "202402"),
        (TimeIndex("months", 1, 0), ["1970-03-01 00:00+09:00"], [1], "1970-03-31 15:00:00"),
        (TimeIndex("days", 1 / 24, 0.25), ["07:00", "08:00"], [1, 2], "1970-01-01 09:00:00"),
    ],
)
def test_format_3_time_indexes_keep_their_steps(time_index, labels, steps, next_label):
    times = read_times(labels)
    assert time_index.compute_steps(times, None)[0].tolist() == steps
    assert time_index.format_time(times, -1, 1) == next_label


@pytest.mark.parametrize(
    ("label", "seconds"),
    [
        ("0 days 00:12:30", 750),
        ("1 day, 6:00:00", 108_000),
        ("-1 days +23:59:55", -5),
        ("3 days", 259_200),
        ("1:23:45", 5025),
        ("-0:03:00", -180),
        ("130:00:00,5", 468_000.5),
        ("12:30", 45_000),
        ("12:30.5", 750.5),
        ("12:30 AM", 1800),
        ("3:05 pm", 54_300),
        ("PT5M", 300),
        ("P1DT0H0M1.5S", 86_401.5),
    ],
)
@pytest.mark.parametrize("decimal", ".,")
def test_durations_are_seconds(label, seconds, decimal):
    assert numbers.is_number(label)
    assert numbers.parse_number(label, decimal) == seconds


@pytest.mark.parametrize(
    "label", ["1:2", "1:80", "1:100", "12", "P", "PT", "P1", "2-3 days", "5 pm"]
)
def test_other_labels_are_not_durations(label):
    assert numbers.parse_duration(label) is None


def write_workbook(path, frame):
    workbook = openpyxl.Workbook()
    for row in (list(frame.columns), *frame.itertuples(index=False)):
        workbook.active.append(row)
    workbook.save(path)


def test_durations_agree_across_file_formats(tmp_path):
    seconds = np.random.default_rng(0).integers(60, 100_000, 60)
    frame = pd.DataFrame({"Ride": pd.to_timedelta(seconds, unit="s"), "Zone": [*"ab"] * 30})
    numeric = frame.assign(Ride=1.0 * seconds)
    frame.to_csv(tmp_path / "pandas.csv", index=False)
    frame.assign(Ride=frame.Ride.map(pd.Timedelta.isoformat)).to_csv(tmp_path / "iso.csv")
    frame.to_parquet(tmp_path / "d.parquet")
    write_workbook(tmp_path / "d.xlsx", frame)
    pyreadstat.write_sav(numeric, tmp_path / "d.sav", variable_format={"Ride": "TIME8"})
    pyreadstat.write_xport(numeric, tmp_path / "d.xpt", variable_format={"Ride": "TIME8."})
    pyreadstat.write_dta(
        frame.assign(Ride=1e3 * seconds),
        tmp_path / "d.dta",
        variable_format={"Ride": "%tcHH:MM:SS"},
    )
    for source in (frame, pl.from_pandas(frame), *tmp_path.iterdir()):
        data = read_dataset(source, bn.ReadOptions())
        assert data.values["Ride"].tolist() == seconds.tolist()
        assert NoteKind.DURATIONS(unit="seconds", names=["Ride"]) in data.notes
        assert data.design.time_column is None


@pytest.mark.parametrize("minutes", [range(5, 205), [5, 10, 15, 20] * 50])
def test_evidence_and_update_accept_any_duration_format(minutes):
    frame = pd.DataFrame({"Wait": pd.to_timedelta(list(minutes), unit="min")})
    frame["Late"] = frame.Wait > frame.Wait.median()
    network = bn.fit(frame)
    for text in ("0:05", "PT5M", "300"):
        assert bn.query(network, "Late", given={"Wait": text}).probabilities[0] > 0.9
    updated = bn.update(network, frame.assign(Wait=frame.Wait.map(pd.Timedelta.isoformat)))
    assert updated.nodes["Wait"].states == network.nodes["Wait"].states
    assert bn.query(updated, "Wait").mean == pytest.approx(60 * np.mean(minutes), rel=0.02)


def test_time_of_day_over_many_dates_is_a_continuous_variable():
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 400 * 1440, 400), unit="min")
    load = np.sin(times.hour / 4) + rng.normal(0, 0.1, 400)
    frame = pd.DataFrame({"Day": times.date, "time": times.strftime("%H:%M"), "Load": load})
    data = read_dataset(frame, bn.ReadOptions())
    assert data.design.time_column is None
    assert data.values["time"].tolist() == (3600 * times.hour + 60 * times.minute).tolist()


@pytest.mark.parametrize(
    ("extension", "display_format", "value", "expected"),
    [
        ("dta", "%tm", 723, "2020-04-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 121, "2020-07-01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%tm", -1, "1959-12-01"),
        ("dta", "%tc", 86_400_500, "1960-01-02 00:00:00.500"),
        ("dta", "%ty", 2020, "2020"),
        ("sav", "QYR8", 86_400 * 79, "1583-01-01"),
        ("sav", "WKYR10", 86_400 * 79, "1583-01-01"),
        *(("xpt", name, 366, "1961-01-01") for name in ("YYMMN6.", "MMYY7.", "YYQ6.", "MONYY7.")),
        ("xpt", "DTDATE9.", 86_400, "1960-01-02"),
    ],
)
def test_display_formats_declare_dates(tmp_path, extension, display_format, value, expected):
    write = getattr(pyreadstat, f"write_{extension.replace('xpt', 'xport')}")
    frame = pd.DataFrame({"When": [value, np.nan], "Other": [1, 2]})
    write(frame, tmp_path / "data", variable_format={"When": display_format})
    column = read_table(tmp_path / "data", bn.ReadOptions()).columns[0]
    assert [column.get_cell(0), column.get_cell(1)] == [expected, ""]


@pytest.mark.parametrize(
    ("declaration", "cell", "expected"),
    [
        ("date date", "2020-04-03T09:30:00", "2020-04-03T09:30:00"),
        ("date DATE dd/MM/yyyy", "03/04/2020", "2020-04-03"),
        ("'sale date' date 'MMM yy'", "'Apr 20'", "2020-04-01"),
        ("at date \"yyyyMMdd'T'HHmm\"", "20200403T0930", "2020-04-03 09:30:00"),
        ("at date HHmm", "0930", "09:30:00"),
    ],
)
def test_arff_date_formats(tmp_path, declaration, cell, expected):
    header = f"@relation r\n@attribute x numeric\n@attribute {declaration}\n@data\n"
    (tmp_path / "d.arff").write_text(f"{header}1,{cell}\n2,?\n")
    column = read_table(tmp_path / "d.arff", bn.ReadOptions()).columns[1]
    assert [column.get_cell(0), column.get_cell(1)] == [expected, ""]
