"""Reads any data source: a file, a directory, standard input or a DataFrame."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import pyarrow as pa
lazy import pandas as pd

from bnlearn_cli.data.column import format_cell
from bnlearn_cli.data.labels import normalize_label
from bnlearn_cli.data.numbers import has_durations
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, UsageError
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.readers import arrow
from bnlearn_cli.readers import file_types as kinds
from bnlearn_cli.readers.arff import read_arff
from bnlearn_cli.readers.labelled import read_labelled
from bnlearn_cli.readers.non_sample_rows import mark_non_sample_rows
from bnlearn_cli.readers.text import open_bytes, read_text
lazy from bnlearn_cli.readers.frames import read_frame
lazy from bnlearn_cli.readers.workbook import read_workbook


class ArrowStream(Protocol):
    """An object that exports an Arrow stream, such as a polars DataFrame or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type DataSource = str | os.PathLike[str] | pd.DataFrame | ArrowStream | DataTable


def read_table(source: DataSource, options: ReadOptions) -> DataTable:
    """Read `source` into a table with normalized, unique names. `-` is standard input."""
    if isinstance(source, DataTable):
        return source
    if not isinstance(source, str | os.PathLike):
        kinds.FRAME.check_options(options)
        return _validate_table(_read_object(source))
    try:
        if source != "-" and Path(source).is_dir():
            kinds.PARQUET.check_options(options)
            return _validate_table(arrow.read_parquet_directory(Path(source)))
        with _ensure_seekable(Path(source)) as path:
            return _validate_table(_read_file(path, options))
    except UsageError, MemoryError:
        raise
    except (BnlearnError, OSError, pa.ArrowException) as error:
        name = "standard input" if source == "-" else source
        raise BnlearnError(f"{name}: {getattr(error, 'strerror', None) or error}") from None


def _read_object(source: object) -> DataTable:
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        return read_frame(source)
    if "polars" in sys.modules and isinstance(source, sys.modules["polars"].DataFrame):
        source = source.with_columns(map(_cast_for_arrow, source))
    try:
        batches = pa.RecordBatchReader.from_stream(source)
    except TypeError, pa.ArrowInvalid:
        raise UsageError(
            f"the data must be a path or a DataFrame, not {type(source).__name__}"
        ) from None
    return arrow.read_batches(batches.schema, batches)


def _cast_for_arrow(series: Any) -> Any:
    """Convert a polars series of a type that Arrow lacks: Python objects or 128-bit integers."""
    polars = sys.modules["polars"]
    if series.dtype == polars.Object:
        return polars.Series(series.name, [str(format_cell(cell)) for cell in series])
    if series.dtype in (polars.Int128, polars.UInt128):
        narrow = series.cast(polars.Int64, strict=False)
        return narrow if narrow.null_count() == series.null_count() else series.cast(polars.String)
    return series


def _read_file(path: Path, options: ReadOptions) -> DataTable:
    """Read a file according to its signature, regardless of its extension."""
    with open_bytes(path) as stream:
        file_type = kinds.detect_file_type(stream.read(1 << 16))
    file_type.check_options(options)
    match file_type.name:
        case "text":
            return mark_non_sample_rows(read_text(path, options), options)
        case "workbook":
            return mark_non_sample_rows(read_workbook(path, options), options)
        case "parquet" if arrow.has_pandas_types(path):
            return _read_object(pd.read_parquet(path))
        case "parquet":
            return arrow.read_parquet(path)
        case "feather":
            with pa.OSFile(bytes(path)) as file:
                return _read_object(pa.ipc.open_file(file).read_all())
        case "arff":
            return read_arff(path, options)
    return read_labelled(file_type.name, path, options)


@contextmanager
def _ensure_seekable(path: Path) -> Iterator[Path]:
    """Yield `path` itself or, for a pipe, the path of a temporary copy of its content."""
    if str(path) != "-" and path.is_file():
        yield path
        return
    with (
        TemporaryDirectory() as temporary_directory,
        Path(temporary_directory, "data").open("wb") as copy,
    ):
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
            shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)


def _validate_table(table: DataTable) -> DataTable:
    if not table.row_count or (table.non_sample_mask is not None and table.non_sample_mask.all()):
        raise BnlearnError("the table has no rows of data")
    table.names = [normalize_label(name) for name in table.names]
    number_by_name: dict[str, int] = {}
    for column_number, name in enumerate(table.names, 1):
        if name and number_by_name.setdefault(name, column_number) != column_number:
            raise BnlearnError(
                f"columns {number_by_name[name]} and {column_number} are both named {name!r}; "
                "rename one or, if the next row holds names too, add `header_rows=2`"
            )
    columns = zip(table.display_names, table.columns, strict=True)
    if names := [name for name, column in columns if has_durations(column.label_counts)]:
        table.notes.append(NoteKind.DURATIONS(unit="seconds", names=names))
    return table
