"""Converts predictions to a DataFrame that keeps the input's index and dtypes."""

from contextlib import suppress
from typing import Any

import numpy as np
lazy import pandas as pd

from bnlearn_cli.data.column import format_cell
from bnlearn_cli.data.numbers import NumericLabel, parse_state_value
from bnlearn_cli.prediction.result import OutputColumn, Predictions
from bnlearn_cli.readers.sources import DataSource

type DataFrame = pd.DataFrame  # An alias is evaluated lazily, so the signature needs no pandas.


def build_frame(result: Predictions, data: DataSource) -> DataFrame:
    def build_series(column: OutputColumn) -> pd.Series[Any]:
        if column.labels is None:
            return pd.Series(column.values, name=column.name)
        label_codes, states = pd.factorize(np.array(column.labels, object))
        return pd.Series(
            pd.Categorical.from_codes(np.append(label_codes, -1)[column.values], pd.Index(states)),
            name=column.name,
        )

    frame = pd.concat(map(build_series, [*result.kept, *result.added]), axis=1)
    if isinstance(data, pd.DataFrame) and len(data) == len(frame):
        frame.index = data.index
        for column in (column for column in result.kept if column.name in data.columns):
            frame[column.name] = _insert_imputations(data[column.name], column)
    frame.attrs = {"notes": result.notes, "scores": result.scores}
    return frame


def _insert_imputations(original: pd.Series[Any], column: OutputColumn) -> pd.Series[Any]:
    """Return `original` with only the imputed cells changed, and its dtype if they fit that."""
    if column.labels is None or column.is_imputed is None or not column.is_imputed.any():
        return original
    observed = original[~column.is_imputed].dropna().unique()
    cell_by_label = {format_cell(cell): cell for cell in observed}
    is_numeric = all(isinstance(label, NumericLabel) for label in cell_by_label)
    imputed = [
        cell_by_label.get(
            label, value if is_numeric and np.isfinite(value := parse_state_value(label)) else label
        )
        for label in np.array(column.labels, object)[column.values[column.is_imputed]]
    ]
    if original.dtype.kind == "m":
        imputed = list(
            pd.to_timedelta([parse_state_value(format_cell(cell)) for cell in imputed], unit="s")
        )
    updated = original.astype(object)
    updated[column.is_imputed] = imputed
    if isinstance(original.dtype, pd.CategoricalDtype):
        new_categories = pd.Index(imputed).unique().difference(original.cat.categories)
        return updated.astype(original.cat.add_categories(new_categories).dtype)
    is_representable = original.dtype.kind == "f" and not any(
        isinstance(cell, str) for cell in imputed
    )
    if is_representable or not is_numeric or cell_by_label.keys() >= set(map(format_cell, imputed)):
        with suppress(TypeError, ValueError):
            return updated.astype(original.dtype)
    return updated.infer_objects()
