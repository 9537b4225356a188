"""Reads typed Arrow sources: Parquet files, and data frames such as those of polars."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
lazy import pyarrow.dataset
lazy import pyarrow.parquet

from bnlearn_cli.data.column import Column, format_cell
from bnlearn_cli.data.state_order import sort_states
from bnlearn_cli.data.table import DataTable, check_size
from bnlearn_cli.errors import BnlearnError

_BATCH_CELLS = 8_000_000


def has_pandas_types(path: Path) -> bool:
    """Test for pandas extension types, such as periods, which only pandas can format."""
    fields = pyarrow.parquet.ParquetFile(path).schema_arrow
    names = ((field.metadata or {}).get(b"ARROW:extension:name", b"") for field in fields)
    return any(b"pandas." in name for name in names)


def read_parquet(path: Path) -> DataTable:
    file = pyarrow.parquet.ParquetFile(path)
    column_count = len(file.schema_arrow.names)
    check_size(file.metadata.num_rows, column_count)
    return read_batches(file.schema_arrow, file.iter_batches(_BATCH_CELLS // max(column_count, 16)))


def read_parquet_directory(path: Path) -> DataTable:
    """Concatenate a directory's Parquet files. Hive partitions like `year=2020` become columns."""
    try:
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        schemas = [
            dataset.schema,
            *(fragment.physical_schema for fragment in dataset.get_fragments()),
        ]
    except pa.ArrowInvalid:
        schemas = []
    if len(schemas) < 2:
        raise BnlearnError("a directory is read only if it holds Parquet files, and nothing else")
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    check_size(dataset.count_rows(), len(schema))
    return read_batches(schema, dataset.replace_schema(schema).to_batches())


def read_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> DataTable:
    """Build a table from record batches, skipping unnamed pandas indexes (`__index_level_0__`)."""
    column_indices = [
        column_index
        for column_index, name in enumerate(schema.names)
        if not name.startswith("__index_level_")
    ]
    table = DataTable.from_names([schema.names[column_index] for column_index in column_indices])
    for batch in batches:
        for column, column_index in zip(table.columns, column_indices, strict=True):
            add_array(column, batch.column(column_index))
        check_size(table.row_count, len(column_indices))
    # Parquet preserves only string categories, and polars orders categories only in an Enum.
    metadata_by_field = {
        entry["field_name"]: entry for entry in (schema.pandas_metadata or {}).get("columns", ())
    }
    for column, field in zip(table.columns, map(schema.field, column_indices), strict=True):
        field_metadata = metadata_by_field.get(field.name, {})
        has_lost_levels = (
            field_metadata.get("pandas_type") == "categorical" and column.levels is None
        )
        if has_lost_levels or (column.levels and not field_metadata and not column.is_ordered):
            column.levels = sort_states(filter(None, column.levels or column.label_counts))
            column.is_ordered = has_lost_levels and field_metadata["metadata"]["ordered"]
    return table


def add_array(column: Column, array: pa.Array | pa.ChunkedArray) -> None:
    array, arrow_type = (
        array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array,
        array.type,
    )
    if pa.types.is_dictionary(arrow_type):
        levels = filter(None, map(format_cell, array.dictionary.to_pylist()))
        column.levels = tuple(dict.fromkeys([*(column.levels or ()), *levels]))
        column.is_ordered = arrow_type.ordered
        array = array.dictionary.cast(_normalize_type(arrow_type.value_type)).take(array.indices)
    elif isinstance(arrow_type, pa.BaseExtensionType):
        values = array.to_pandas()
        return column.append_cells(values.astype(object).where(values.notna(), None))
    elif pa.types.is_nested(arrow_type) or pa.types.is_null(arrow_type):
        return column.append_cells(array.to_pylist())
    column.is_text = _normalize_type(arrow_type) == pa.string()
    if arrow_type in (pa.float16(), pa.float32()):  # so that 0.1 stays 0.1
        array = array.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    elif pa.types.is_date(array.type) or pa.types.is_timestamp(array.type):
        import pyarrow.compute as pc  # Python's own dates would end at the year 9999.

        array = pc.replace_substring_regex(array.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    column.append_encoded(
        array.cast(_normalize_type(array.type)).dictionary_encode(null_encoding="encode")
    )


def _normalize_type(arrow_type: pa.DataType) -> pa.DataType:
    if pa.types.is_large_string(arrow_type) or pa.types.is_string_view(arrow_type):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(arrow_type) else arrow_type
