"""Type inference, label normalization, binning and exclusion of columns."""

import numpy as np
import pandas as pd
import pytest

from bnlearn_cli import BnlearnError, ReadOptions
from tests.support import read_dataset

RNG = np.random.default_rng(0)


def read_column(values, name="X", **options):
    values = list(values)
    frame = pd.DataFrame({name: values, "other": np.resize(["n", "y"], len(values))})
    return read_dataset(frame, ReadOptions(independent_rows=True, **options))


def count_states(values, **options):
    data = read_column(values, **options)
    names = [*data.variables[0].states, None]
    return {names[code]: count for code, count in enumerate(np.bincount(data.codes[0])) if count}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([" yes", "Yes", "Yes", "YES", "no", "No.", "no"], {"no": 3, "Yes": 4}),
        (["1", "1.0", "1e0", "2.50", "10"], {"1": 3, "2.50": 1, "10": 1}),
        (["1,5", "1,50", "2"], {"1,5": 2, "2": 1}),
        (["0.3", "0.30000000000000004", "1"], {"0.3": 2, "1": 1}),
        ([0.3, 0.1 + 0.2, 1], {"0.3": 2, "1": 1}),
        (["3.9", "3.10", "3.1", "3.11"], {"3.1": 1, "3.9": 1, "3.10": 1, "3.11": 1}),
        (["mW", "MW", "5 mg", "5 Mg"], {"5 Mg": 1, "5 mg": 1, "MW": 1, "mW": 1}),
        (["AB", "Ab", "aB", "ab"], {"AB": 1, "Ab": 1, "aB": 1, "ab": 1}),
        (["ABC", "aBc", "abc"], {"ABC": 1, "aBc": 1, "abc": 1}),
        (["CD4", "Cd4"], {"CD4": 1, "Cd4": 1}),
        (["m", "M", "k"], {"k": 1, "M": 1, "m": 1}),
        (["y", "Y", "Y", "n"], {"n": 1, "Y": 3}),
        (["not at all", "not at all", "NOT AT ALL", "a lot"], {"not at all": 3, "a lot": 1}),
        (["n", "y", "*", "-", "."], {"n": 1, "y": 1, None: 3}),
        (["-", "+", "trace"], {"+": 1, "-": 1, "trace": 1}),
        (["*", "**", "ns"], {"*": 1, "**": 1, "ns": 1}),
        (["x", "-", "-"], {"x": 1, "-": 2}),
        (["EU", "NA", "NA"], {"EU": 1, "NA": 2}),
        (["-", "1+", "%"], {"1+": 1, "%": 1, "-": 1}),
        (
            ["Type 1", "type 1", "type 1", "mmol/L", "Mmol/L"],
            {"Mmol/L": 1, "mmol/L": 1, "type 1": 3},
        ),
        (["male", "female", "other"], {"female": 1, "male": 1, "other": 1}),
        (["high", "low", "Medium"], {"low": 1, "Medium": 1, "high": 1}),
        (["agree", "Don't know", "disagree"], {"disagree": 1, "agree": 1, "Don't know": 1}),
        (["65+", "<18", "18-64"], {"<18": 1, "18-64": 1, "65+": 1}),
        (["AA", "Aa", "aa"], {"AA": 1, "Aa": 1, "aa": 1}),
        (["A", "a"], {"A": 1, "a": 1}),
        (["01", "1"], {"1": 1, "01": 1}),
        (
            ["12345678901234567891", "12345678901234567892"],
            {"12345678901234567891": 1, "12345678901234567892": 1},
        ),
        (["caf\u00e9", "cafe\u0301", "tea\u00a0"], {"café": 2, "tea": 1}),
        (["None", "true", "<5"], {"<5": 1, "None": 1, "true": 1}),
        (["a", "b", "", "?", "NA", "N/A", "NaN", "NULL", None], {"a": 1, "b": 1, None: 7}),
        (["x", "x", "X", ""], {"x": 3, "(blank)": 1}),
        (["x", "", ""], {"x": 1, "(blank)": 2}),
        (["no", "no", "NA"], {"no": 2, None: 1}),
        ([1, True, 2.0], {"1": 1, "2": 1, "True": 1}),
    ],
)
def test_labels(values, expected):
    assert list(count_states(values).items()) == list(expected.items())


def test_label_options():
    assert count_states(["yes", "Yes", " yes", "1.0"], verbatim=True) == {
        "1.0": 1,
        " yes": 1,
        "Yes": 1,
        "yes": 1,
    }
    regions = ["EU", "AS", "NA", "xx", ""]
    assert count_states(regions, missing=["xx"]) == {"AS": 1, "EU": 1, None: 3}
    assert count_states(regions, missing=["xx"], not_missing=["NA"]) == {
        "AS": 1,
        "EU": 1,
        "NA": 1,
        None: 2,
    }
    assert "'NA' in X. `not_missing`" in read_column(regions).notes[1]


@pytest.mark.parametrize(
    ("values", "is_ordered"),
    [
        (["never", "often", "always"], True),
        (["Strongly agree", "neutral", "strongly_disagree"], True),
        ([0, 1, "2+"], True),
        (["0.5", "1", "4"], True),
        (["low", "high", "blue"], False),
        (["01", "02", "03"], False),
    ],
)
def test_ordinal_label_detection(values, is_ordered):
    assert read_column(values * 5).variables[0].ordered == is_ordered
    assert count_states(["a", "b", "?", "?", ""], missing_as_state=True) == {"a": 1, "b": 1, "?": 3}


def test_continuous_values_are_binned_at_round_numbers():
    values = np.linspace(0, 100, 1000, endpoint=False).round(1)
    assert count_states(values) == {"<25": 250, "25 to <50": 250, "50 to <75": 250, ">=75": 250}
    assert count_states(values, bins=2) == {"<50": 500, ">=50": 500}
    assert len(count_states(values, categorical=["X"])) == 1000
    assert count_states([f"${value * 100:,.2f}" for value in values], bins=2) == {
        "<5000": 500,
        ">=5000": 500,
    }
    assert count_states([f"{value}".replace(".", ",") for value in values], bins=2) == {
        "<50": 500,
        ">=50": 500,
    }
    assert count_states([*values, "<LOD", "NA", -999], bins=2, missing=["NA", "-999"]) == {
        "<50": 500,
        ">=50": 500,
        "<LOD": 1,
        None: 2,
    }


def test_ties_stay_in_one_bin():
    counts = count_states([0] * 900 + list(range(1, 101)))
    assert counts["<1"] == 900
    assert len(counts) == 4


def test_binning_beyond_distinct_value_limit():
    assert list(count_states([*RNG.normal(size=20_000), None]).values()) == pytest.approx(
        [5000] * 4 + [1], rel=0.1
    )


def test_ambiguous_comma_is_an_error():
    values = [f"{value:,}" for value in range(500, 5000, 37)]
    with pytest.raises(BnlearnError, match="`decimal="):
        read_column(values)
    assert read_column(values, decimal=".").variables[0].bins[0] > 1000


def test_parentheses_are_negative_and_label_may_equal_bin_name():
    labels = [f"({n})" for n in range(1, 41)] + [str(3 * n) for n in range(40)]
    assert count_states(labels, bins=2) == {"<0": 40, ">=0": 40}
    assert count_states([*np.arange(0, 10, 0.25), "<5"], bins=2) == {"<5": 21, ">=5": 20}


@pytest.mark.parametrize(
    ("name", "values", "is_binned"),
    [
        ("revenue", RNG.integers(1e9, 9e9, 100), True),
        ("candidate_spend", RNG.integers(1e8, 9e8, 100), True),
        ("key", RNG.random(100), True),
        ("clinic_id", list(range(50)) * 3, False),
        ("day", [f"2024-01-{index % 28 + 1:02}" for index in range(100)], False),
        (
            "code",
            pd.Series([str(10_000 + index % 30) for index in range(100)], dtype="string"),
            False,
        ),
    ],
)
def test_continuous_and_repeating_columns_are_kept(name, values, is_binned):
    data = read_column(values, name)
    assert (data.names[0], bool(data.variables[0].bins)) == (name, is_binned)


def test_serial_numbers_can_be_kept_as_numbers():
    assert "`numeric`" in read_column(range(1, 101), "obs").notes[0]
    assert len(count_states(range(1, 101), name="obs", numeric=["obs"])) == 4


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("X", [f"r{index}" for index in range(100)], "identifiers"),
        ("record_no", range(1001, 1101), "serial numbers"),
        ("OrderId", RNG.integers(0, 99_999, 100), "an identifier"),
        ("X", [f"c{index % 1500}" for index in range(9000)], "over 1,000"),
        ("X", [f"2024-01-01 {index // 60}:{index % 60:02}" for index in range(100)], "dates"),
        ("X", pd.date_range("2024-01-01", periods=100), "dates"),
        ("X", [None] * 100, "empty"),
        ("", range(6), "unnamed index"),
    ],
)
def test_excluded_columns_are_reported(name, values, reason):
    data = read_column(values, name)
    assert data.names == ["other"]
    assert reason in data.excluded_columns[name or "column 1"]
    assert f"Excluded {name}" in data.notes[0]


def test_column_selection():
    ids = [f"r{index}" for index in range(100)]
    assert read_column(ids, columns=["X"]).names == ["X"]
    assert read_column(ids, categorical=["X"], exclude=["other"]).names == ["X"]
    with pytest.raises(BnlearnError, match="did you mean 'other'"):
        read_column(ids, exclude=["others"])
    with pytest.raises(BnlearnError, match="'X' exceeds the limit of 1,000 states"):
        read_column(range(1001), categorical=["X"])
