"""Writes categorical and numeric columns as CSV, escaped against formula injection."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bnlearn_cli.data.labels import escape_formula


def write_csv(
    file: IO[bytes],
    header: Sequence[str],
    states: Sequence[Sequence[str] | None],
    blocks: Iterable[Sequence[np.ndarray]],
) -> None:
    """Write `blocks` of columns as CSV.

    A column contains indices into its `states`, or numeric values if it has none. -1 and NaN are
    written as empty cells.
    """
    header_buffer = io.StringIO()
    csv.writer(header_buffer, lineterminator="\n").writerow(map(escape_formula, header))
    file.write(header_buffer.getvalue().encode())
    escaped_states = [[escape_formula(state) for state in column or ()] for column in states]
    needs_quotes = any(
        character in label
        for column in escaped_states
        for label in column
        for character in ',"\r\n'
    )
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=8192, quoting_style="needed" if needs_quotes else "none"
    )
    labels = [_build_string_array(column) for column in escaped_states]
    for block in blocks:
        arrays = [
            pa.DictionaryArray.from_arrays(
                _build_arrow_array(values.astype(np.int32), values >= 0), dictionary
            )
            if len(dictionary)
            else _build_arrow_array(values, ~np.isnan(values))
            for values, dictionary in zip(block, labels, strict=True)
        ]
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(arrays, list(header)), buffer, options)
        file.write(buffer.getvalue())


# `pa.array` could replace both functions, but its pandas import takes longer than most writes.
def _build_arrow_array(values: np.ndarray, is_valid: np.ndarray) -> pa.Array:
    buffers = [
        pa.py_buffer(np.packbits(is_valid, bitorder="little")),
        pa.py_buffer(np.ascontiguousarray(values)),
    ]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _build_string_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )
