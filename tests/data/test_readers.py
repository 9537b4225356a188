"""Sheet selection, SPSS weights and DataFrame dtypes."""

import datetime
import decimal
import struct

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.readers.sources import read_table
from tests.support import build_dependent_pair, read_dataset


@pytest.mark.parametrize("distant_cell", ["Z400", "ALL90000", "XFD1048576"])
def test_largest_xlsx_sheet_has_the_most_non_empty_cells(tmp_path, distant_cell):
    with pd.ExcelWriter(tmp_path / "d.xlsx", engine="openpyxl") as writer:
        sparse = writer.book.create_sheet("Sparse")
        sparse["A1"] = sparse[distant_cell] = "note"
        for row in range(2, 300):
            sparse.cell(row, 1).font = openpyxl.styles.Font(bold=True)
        build_dependent_pair().to_excel(writer, sheet_name="Data", index=False)
    assert read_table(tmp_path / "d.xlsx", bn.ReadOptions()).names == ["A", "B"]


def test_largest_ods_sheet_has_the_most_non_empty_cells(tmp_path):
    sparse = pd.DataFrame(np.full((30, 30), None))
    sparse.iloc[0, 0] = sparse.iloc[-1, -1] = "note"
    with pd.ExcelWriter(tmp_path / "d.ods") as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Empty")
        sparse.to_excel(writer, sheet_name="Sparse", index=False, header=False)
        build_dependent_pair().to_excel(writer, sheet_name="Data", index=False)
    assert read_table(tmp_path / "d.ods", bn.ReadOptions()).names == ["A", "B"]


@pytest.mark.parametrize(
    ("text_width", "weight_index"), [(1, 2), (20, 4), (255, 33), (256, 34), (300, 39), (600, 77)]
)
def test_sav_header_names_the_weight_variable(tmp_path, text_width, weight_index):
    path = tmp_path / "d.sav"
    frame = pd.DataFrame(
        {"Text": ["a" * text_width, "b", "c"], "Factor": [30, 10, None], "Other": [1, 2, 3]}
    )
    pyreadstat.write_sav(frame, path)
    assert read_table(path, bn.ReadOptions()).weight_column is None
    content = bytearray(path.read_bytes())
    struct.pack_into("=i", content, 76, weight_index)
    path.write_bytes(content)
    assert read_table(path, bn.ReadOptions()).weight_column == "Factor"
    data = read_dataset(path, bn.ReadOptions())
    assert (data.effective_sample_size, "Factor" in data.names) == (40, False)
    assert NoteKind.FILE_WEIGHTS() in data.notes
    assert read_dataset(path, bn.ReadOptions(weight="Other")).effective_sample_size == 6
    assert read_table(path, bn.ReadOptions(exclude=["Factor"])).weight_column is None


VALUES = np.arange(60) % 30 / 4


@pytest.mark.parametrize(
    "values",
    [
        VALUES.astype(">f8"),
        VALUES.astype(">f4"),
        VALUES.astype(np.float16),
        VALUES.astype(np.longdouble),
        pd.arrays.SparseArray(VALUES, fill_value=0),
        pl.Series(VALUES.tolist(), dtype=pl.Object),
        pd.array(VALUES, "Float32"),
        pd.array(VALUES, "float64[pyarrow]"),
        pd.array([*map(decimal.Decimal, VALUES)], pd.ArrowDtype(pa.decimal128(5, 2))),
    ],
    ids=lambda values: str(values.dtype),
)
def test_numeric_dtypes_keep_their_values(values):
    library = pl if isinstance(values, pl.Series) else pd
    data = read_dataset(library.DataFrame({"x": values}), bn.ReadOptions())
    assert data.values["x"].tolist() == VALUES.tolist()


def test_ordered_arrow_dictionary_keeps_its_order():
    states = ("small", "big", "enormous")
    array = pa.DictionaryArray.from_arrays([2, 0, None, 1] * 5, states, ordered=True)
    frame = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(array)})
    (variable,) = read_dataset(frame, bn.ReadOptions()).variables
    assert (variable.states, variable.ordered) == (states, True)


INTEGERS = pl.Series([1, 2, None] * 4)
OTHER_COLUMNS = [
    *(
        INTEGERS.cast(dtype)
        for dtype in (
            pl.Int128, pl.UInt128, pl.UInt64, pl.Float16, pl.Decimal(9, 2), pl.Date, pl.Time,
            pl.Datetime("ns", "Asia/Tokyo"), pl.Duration("ns"), pl.Duration("ms"),
        )
    ),
    pl.Series([[1], [2], None] * 4),
    pl.Series([b"a", b"b", None] * 4),
    pl.Series([{"a": 1}, {"a": 2}, None] * 4),
    pl.Series([[1], [2], None] * 4, dtype=pl.Array(pl.Int8, 1)),
    pl.Series(["a", "b", None] * 4, dtype=pl.Object),
    *(
        pd.Series(values * 4, dtype=dtype)
        for values, dtype in [
            ([1, 2], ">i4"), ([1, 2], ">m8[s]"), ([1, 2], ">M8[s]"), ([1j, 2j], complex),
            ([1j, 2j], ">c16"), ([True, False], "Sparse[bool]"),
            (["a", "b", None], "Sparse[object]"),
            ([True, False, None], "boolean"), ([True, False, None], "bool[pyarrow]"),
            ([b"a", b"b"], "S1"), (["2020-01", "2020-02", None], "period[M]"),
            ([pd.Interval(0, 1), pd.Interval(1, 2), None], "interval"),
            ([[1], [2], None], object), ([{"a": 1}, {"a": 2}, None], object),
            ([[1], [2], None], pd.ArrowDtype(pa.list_(pa.int8()))),
            (["a", "b", None], pd.ArrowDtype(pa.string_view())),
            (["a", "b", None], pd.ArrowDtype(pa.large_string())),
            ([1, 2, None], "duration[s][pyarrow]"), ([1, 2, None], "timestamp[ns][pyarrow]"),
            ([datetime.time(1), datetime.time(2), None], "time64[us][pyarrow]"),
            ([pd.Timedelta(1), pd.Timedelta(2), None], "category"),
        ]
    ),
]  # fmt: skip


@pytest.mark.parametrize("values", OTHER_COLUMNS, ids=lambda values: str(values.dtype))
def test_other_dtypes_keep_two_values_distinct(values):
    library = pl if isinstance(values, pl.Series) else pd
    data = read_dataset(library.DataFrame({"x": values}), bn.ReadOptions())
    assert len(data.variables[0].states) == 2
