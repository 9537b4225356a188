"""Types, value labels and missing values that a file declares override inference."""

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

import bnlearn_cli as bn
from tests.support import build_dependent_pair, get_skeleton, read_dataset

LEVELS = ["low", "mid", "NA", "high", "extreme"]


def read_variables(source, **options):
    return {
        variable.name: variable
        for variable in read_dataset(source, bn.ReadOptions(**options)).variables
    }


def test_categories_keep_their_order_and_are_never_binned(tmp_path):
    frame = pd.DataFrame(
        {
            "S": pd.Categorical(LEVELS[:4] * 15, LEVELS, ordered=True),
            "U": pd.Categorical(["b", "a"] * 30, ["b", "a"]),
            "Code": pd.Categorical(list(range(30)) * 2),
        }
    )
    frame.to_parquet(tmp_path / "d.parquet", row_group_size=25)
    for variables in map(read_variables, (frame, tmp_path / "d.parquet")):
        assert (variables["S"].states, variables["S"].ordered) == (tuple(LEVELS), True)
        assert (variables["U"].states, variables["U"].ordered) == (("b", "a"), False)
        assert variables["Code"].states == tuple(map(str, range(30)))


def test_polars_frames():
    frame = pl.DataFrame(
        {
            "S": pl.Series(["high", "low", None] * 20, dtype=pl.Enum(LEVELS)),
            "U": pl.Series(["b", "a"] * 30, dtype=pl.Categorical),
            "T": ["y", "n"] * 30,
            "X": np.linspace(0, 1, 60, dtype=np.float32),
        }
    )
    variables = read_variables(frame)
    assert [variables[name].states for name in "SUT"] == [tuple(LEVELS), ("a", "b"), ("n", "y")]
    assert variables["X"].bins == read_variables(frame.to_pandas())["X"].bins != ()


def test_index_named_0_and_two_level_columns():
    assert list(read_variables(pd.DataFrame([["a", "x"], ["b", "y"]] * 5).set_index(0))) == [
        "0",
        "1",
    ]
    two_level = build_dependent_pair().set_axis(
        pd.MultiIndex.from_tuples([("t", "a"), ("t", "b")]), axis=1
    )
    assert list(read_variables(two_level)) == ["t a", "t b"]


def test_parquet_bytes_are_text_and_large_integers_stay_distinct(tmp_path):
    columns = {"A": ["晴".encode(), "雨".encode()] * 6, "B": [2**53, 2**53 + 1, None] * 4}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "d.parquet")
    variables = read_variables(tmp_path / "d.parquet")
    assert (variables["A"].states, variables["B"].states) == (
        ("晴", "雨"),
        (str(2**53), str(2**53 + 1)),
    )


def test_partitioned_parquet_directory(tmp_path):
    build_dependent_pair().to_parquet(tmp_path / "parts", partition_cols=["A"])
    (tmp_path / "parts/_SUCCESS").touch()
    network = bn.fit(tmp_path / "parts")
    assert (get_skeleton(network), network.origin.rows) == ({"AB"}, 100)


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_workbook_numbers_are_not_parsed_as_text(tmp_path, extension):
    frame = pd.DataFrame(
        {"W": np.arange(40) + 1.125, "Ticked": ["1,2", "1,3"] * 20, "Is": [True, False] * 20}
    )
    frame.to_excel(tmp_path / f"d.{extension}", index=False)
    variables = read_variables(tmp_path / f"d.{extension}", bins=2)
    assert (variables["W"].bins, variables["Is"].states) == ((20,), ("FALSE", "TRUE"))


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    workbook = openpyxl.Workbook()
    hidden = workbook.create_sheet("Lookup")
    hidden.sheet_state = "veryHidden"
    for sheet, rows in (
        (workbook.active, ["AB", "ax", "by"]),
        (hidden, ["KVW", *["pqr", "stu"] * 9]),
    ):
        for row in rows:
            sheet.append(list(row))
    workbook.save(tmp_path / "d.xlsx")
    assert list(read_variables(tmp_path / "d.xlsx")) == ["A", "B"]
    assert list(read_variables(tmp_path / "d.xlsx", sheet="Lookup")) == ["K", "V", "W"]


def test_arff(tmp_path):
    (tmp_path / "d").write_text(
        "% a comment\n@RELATION r\n@attribute 'the sky' {sunny,'très gris',snow}\n"
        "@attribute\tx\tinteger\n@attribute day date 'yyyy-MM-dd'\n@data\n"
        + "".join(
            f"{['sunny', repr('très gris'), '?'][n % 3]},{n / 7},2020-01-0{n % 2 + 1}\n"
            for n in range(60)
        ),
        "utf-8",
    )
    data = read_dataset(tmp_path / "d", bn.ReadOptions())
    assert data.variables[0].states == ("sunny", "très gris", "snow")
    assert (data.state_counts.tolist(), data.drop_incomplete_rows().effective_sample_size) == (
        [3, 4, 2],
        40,
    )


def test_spss_value_labels_and_missing_values(tmp_path):
    frame = pd.DataFrame(
        {"Mood": [3, 1, 2, 9] * 15, "Age": [*range(20, 138, 2), 999], "Stars": [1, 2, 3] * 20}
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / "d.sav",
        variable_value_labels={
            "Mood": {1: "sad", 2: "fine", 3: "glad", 9: "refused"},
            "Age": {999: "refused"},
            "Stars": {1: "worst", 3: "best"},
        },
        missing_ranges={"Mood": [9], "Age": [999]},
        variable_measure={"Mood": "ordinal"},
    )
    data = read_dataset(tmp_path / "d.sav", bn.ReadOptions())
    mood, age, stars = data.variables
    assert (mood.states, mood.ordered, stars.states) == (
        ("sad", "fine", "glad"),
        True,
        ("1", "2", "3"),
    )
    assert (len(age.bins), len(age.states)) == (3, 4)
    assert "Mood 15, Age 1" in data.notes[0]


def test_value_label_in_continuous_column_preserves_numeric_value(tmp_path):
    frame = pd.DataFrame({"Days": [*range(31), 999] * 3, "X": [1, 2, 3] * 32})
    labels = {"Days": {30: "every day", 999: "refused"}, "X": {1: "2", 2: "3"}}
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    variables = read_variables(tmp_path / "d.sav")
    assert (variables["Days"].states[4:], variables["X"].states) == ((), ("2", "3 (2)", "3"))
    assert read_variables(tmp_path / "d.sav", not_missing="refused")["Days"].states[4:] == (
        "refused",
    )


@pytest.mark.parametrize("version", [114, 118])
def test_stata_value_labels(tmp_path, version):
    frame = pd.DataFrame(
        {
            "Mood": pd.Categorical(["glad", "sad", None] * 9, ["sad", "glad"]),
            "B": ["x", "y", "y"] * 9,
        }
    )
    frame.to_stata(tmp_path / "d.dta", write_index=False, version=version)
    data = read_dataset(tmp_path / "d.dta", bn.ReadOptions())
    assert (data.variables[0].states, data.drop_incomplete_rows().effective_sample_size) == (
        ("sad", "glad"),
        18,
    )
