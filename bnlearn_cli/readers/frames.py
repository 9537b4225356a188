"""Reads a pandas DataFrame, preserving its dtypes."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bnlearn_cli.data.column import Column, format_cell
from bnlearn_cli.data.table import DataTable, check_size
from bnlearn_cli.readers.arrow import add_array


def read_frame(frame: pd.DataFrame) -> DataTable:
    """Convert `frame` to a table. Only named index levels become columns."""
    check_size(*frame.shape)
    levels = [
        level
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    columns = [
        (frame.index.names[level], frame.index.get_level_values(level).to_series())
        for level in levels
    ]
    columns += frame.items()
    table = DataTable.from_names([_format_column_name(name) for name, _ in columns])
    for column, (_, values) in zip(table.columns, columns, strict=True):
        add_series(column, values)
    return table


def add_series(column: Column, values: pd.Series[Any]) -> None:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(np.asarray(values))
    if isinstance(values.dtype, np.dtype) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if values.dtype == np.longdouble:  # Arrow has no such type.
        values = values.astype(float)
    if isinstance(values.dtype, pd.CategoricalDtype):
        column.levels = tuple(map(format_cell, values.cat.categories))
        column.is_ordered = bool(values.cat.ordered)
        column.append_block(["", *column.levels], values.cat.codes.to_numpy(int) + 1)
    elif values.dtype.kind in "iuf" or isinstance(values.dtype, pd.ArrowDtype):
        add_array(column, pa.array(values, from_pandas=True))
    elif values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        column.append_cells(values.where(values.notna(), None))
    else:
        codes, distinct_values = pd.factorize(values)
        column.is_text = pd.api.types.is_string_dtype(values.dtype)
        column.append_block(["", *map(format_cell, distinct_values.tolist())], codes + 1)


def _format_column_name(name: object) -> str:
    """Join the levels of a MultiIndex name, omitting pandas' `Unnamed: N` placeholders."""
    parts = map(str, name if isinstance(name, tuple) else [name])
    return " ".join(part for part in parts if not re.fullmatch(r"Unnamed: \d+(_level_\d+)?", part))
