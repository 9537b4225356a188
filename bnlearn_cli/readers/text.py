"""Reads a delimited text file."""

import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import chardet

from bnlearn_cli import limits
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable, check_size
from bnlearn_cli.errors import BnlearnError, format_count
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.readers import delimited
from bnlearn_cli.readers.delimited import ALIGNED_DELIMITER, TextRecord
from bnlearn_cli.readers.layout import MAX_HEAD_ROWS, HeaderLayout, count_named_columns, find_layout

_DELIMITERS = ("\t", ";", "|", ",", ALIGNED_DELIMITER, " ")
_MAX_LINE_LENGTH = 1 << 22
_ENCODING_SAMPLE_BYTES = 1 << 22
_MIN_ENCODING_CONFIDENCE = 0.02  # chardet is trained on prose, so its confidence on tables is low.


def read_text(path: Path, options: ReadOptions) -> DataTable:
    with resolve_encoding(path, options) as (encoding, notes):
        head_lines = list(islice(iter_lines(path, encoding), 4 * MAX_HEAD_ROWS))
        hint = re.match(r'(?i)"?sep=(.)', "".join(head_lines[:1]))  # Excel's delimiter hint
        head_lines[: bool(hint)] = ["\n"] * bool(hint)
        delimiter = options.delimiter or (hint[1] if hint else _find_delimiter(head_lines[:40]))
        head = next(delimited.iter_record_chunks(head_lines, delimiter), [])
        head = head[: -1 if len(head_lines) == 4 * MAX_HEAD_ROWS and head[1:] else None][
            :MAX_HEAD_ROWS
        ]
        delimited.check_quotes(head, delimiter)
        rows = _parse_cells(head, delimiter)
        if _has_row_names(head, rows):
            rows[0].insert(0, "")
        layout = find_layout(
            [(record.line_number, row) for record, row in zip(head, rows, strict=True)], options
        )
        body = head[layout.first_data_index :]
        table = DataTable.from_names(layout.names)
        if body:
            table = _read_rectangular(path, encoding, delimiter, body, layout) or _read_ragged(
                path, encoding, delimiter, body[0].line_number, layout
            )
        if table.row_count and not any(map(str.strip, table.get_row(table.row_count - 1))):
            trailing_blank_counts = (
                count
                for count, line in enumerate(reversed(deque(iter_lines(path, encoding), 1000)))
                if line.strip()
            )
            # Trailing empty lines are not rows.
            table = table.filter_rows(
                np.arange(table.row_count) < table.row_count - next(trailing_blank_counts, 0)
            )
    if len(table.names) == 1 and not options.delimiter:
        notes.append(NoteKind.ONE_COLUMN())
    table.notes += notes + layout.notes
    return table


@contextmanager
def resolve_encoding(path: Path, options: ReadOptions) -> Iterator[tuple[str, list[Note]]]:
    """Yield the file's encoding and any note on it. Convert decoding errors to BnlearnError."""
    encoding = options.encoding or _find_encoding(path)
    needs_note = not options.encoding and not encoding.lower().startswith("utf")
    try:
        yield encoding, [NoteKind.ENCODING(encoding=encoding)] if needs_note else []
    except UnicodeError:
        raise BnlearnError(
            f"the text is not all {encoding}; name its encoding with `encoding`, such as cp1252"
        ) from None


def iter_lines(path: Path, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(open_bytes(path), encoding) as text:
        for line_number, line in enumerate(iter(lambda: text.readline(_MAX_LINE_LENGTH), ""), 1):
            if len(line) == _MAX_LINE_LENGTH:
                raise BnlearnError(
                    f"line {line_number} exceeds the limit of {_MAX_LINE_LENGTH:,} characters"
                )
            yield line.lstrip("\ufeff") if line_number == 1 else line


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(pa.OSFile(bytes(path)), "gzip" if _is_gzip(path) else None)


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _find_encoding(path: Path) -> str:
    with open_bytes(path) as stream:
        prefix = stream.read(_ENCODING_SAMPLE_BYTES)
    if prefix.isascii() and b"\0" not in prefix:  # Importing chardet is a sixth of a short run.
        return "utf-8"

    encoding_eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    detection = chardet.detect(
        prefix, encoding_era=encoding_eras, max_bytes=_ENCODING_SAMPLE_BYTES, prefer_superset=True
    )
    if not detection["encoding"]:
        raise BnlearnError("this is not a table in a format that bnlearn reads")
    if detection["confidence"] < _MIN_ENCODING_CONFIDENCE:
        raise BnlearnError(
            "the text is not UTF-8, and has too few letters to tell what it is; name its encoding "
            "with `encoding`: cp1252 if it was saved on Western Windows"
        )
    return detection["encoding"]


def _find_delimiter(head_lines: list[str]) -> str:
    """Return the delimiter that gives the most rows the same field count.

    Commas and spaces also occur within cells, so they have the lowest priority.
    """
    candidates = [
        candidate for candidate in _DELIMITERS if any(candidate in line for line in head_lines)
    ]
    for group in (
        [candidate for candidate in candidates if " " not in candidate],
        [candidate for candidate in candidates if " " in candidate],
    ):
        modal_counts = {
            delimiter: _count_modal_width_rows(head_lines, delimiter) for delimiter in group
        }
        if any(modal_counts.values()):
            return max(modal_counts, key=modal_counts.__getitem__)
    return ALIGNED_DELIMITER if head_lines and ALIGNED_DELIMITER in head_lines[0].strip() else ","


def _count_modal_width_rows(head_lines: list[str], delimiter: str) -> int:
    """Count the rows that have the modal field count. Return 0 if too few do."""
    widths = Counter(
        record.field_count
        for record in next(delimited.iter_record_chunks(head_lines, delimiter))
        if record.text
    )
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    is_enough = count >= widths.total() * (0.9 if " " in delimiter else 0.4)
    return count if width > 1 and is_enough else 0


def _parse_cells(rows: list[TextRecord], delimiter: str) -> list[list[str]]:
    if not rows:
        return []
    labels = (
        map(array.dictionary.to_pylist().__getitem__, array.indices.to_pylist())
        for array in delimited.parse_records(rows, delimiter)
    )
    return [
        list(cells[: row.field_count])
        for row, cells in zip(rows, zip(*labels, strict=True), strict=True)
    ]


def _has_row_names(head: list[TextRecord], rows: list[list[str]]) -> bool:
    """Detect the quoted row names of R's write.table, for which the header has no field."""
    data_rows = [cells for cells in rows[1:] if any(cells)]
    is_quoted = all(row.text.startswith('"') for row in head if row.text)
    is_longer = data_rows and all(
        count_named_columns(cells) == len(rows[0]) + 1 for cells in data_rows
    )
    return bool(is_quoted and is_longer) and len({cells[0] for cells in data_rows}) == len(
        data_rows
    )


def _read_rectangular(
    path: Path, encoding: str, delimiter: str, body: list[TextRecord], layout: HeaderLayout
) -> DataTable | None:
    """Parse the file directly. Return None if its rows are ragged or its quotes need validation."""
    width = max(row.field_count for row in body)
    if (
        not delimited.is_arrow_delimiter(delimiter)
        or not count_named_columns(layout.names) <= width <= len(layout.names) + 1
    ):
        return None
    table, byte_count = DataTable.from_names((layout.names + [""] * width)[:width]), 0
    encoding = "utf8" if encoding.lower().startswith("utf-8") else encoding
    try:
        source = pa.transcoding_input_stream(open_bytes(path), encoding, "utf8")
        for chunk in delimited.iter_line_chunks(source):
            rows = delimited.read_rows(
                chunk, delimiter, width, 0 if byte_count else body[0].line_number - 1
            )
            for column, arrays in zip(table.columns, rows.columns, strict=True):
                for array in arrays.chunks:
                    text = bytes(array.dictionary.buffers()[2] or b"")
                    if (
                        b"\n" in text
                        or b"\r" in text
                        or (b' "' in text and _has_spaced_quote(array))
                    ):
                        return None
                    column.append_encoded(array)
            byte_count += len(chunk)
            _check_size(table, byte_count)
    except pa.ArrowInvalid:
        return None
    has_extra_field = any(map(str.strip, table.columns[-1].label_counts)) and width > len(
        layout.names
    )
    return None if has_extra_field else table


def _has_spaced_quote(array: pa.DictionaryArray) -> bool:
    return any(re.match(' +"', label) for label in array.dictionary.to_pylist())


def _read_ragged(
    path: Path, encoding: str, delimiter: str, first_line: int, layout: HeaderLayout
) -> DataTable:
    """Parse record by record. Only empty trailing cells may be absent or in excess."""
    table, min_width, byte_count = (
        DataTable.from_names(layout.names),
        count_named_columns(layout.names),
        0,
    )
    lines = (
        line if line_number >= first_line else "\n"
        for line_number, line in enumerate(iter_lines(path, encoding), 1)
    )
    for chunk in delimited.iter_record_chunks(lines, delimiter):
        if not (rows := [row for row in chunk if row.line_number >= first_line]):
            continue
        delimited.check_quotes(rows, delimiter)
        batch = delimited.parse_records(rows, delimiter, len(table.names))
        chunk_table, used_widths = (
            DataTable.from_names([""] * batch.num_columns),
            np.zeros(len(rows), int),
        )
        for column_number, (column, array) in enumerate(
            zip(chunk_table.columns, batch.columns, strict=True), 1
        ):
            column.append_encoded(array)
            used_widths[column.match_predicate(lambda label: bool(label.strip()))] = column_number
        for row, used_width in zip(rows, used_widths.tolist(), strict=True):
            if used_width > len(table.names) or (used_width and row.field_count < min_width):
                raise BnlearnError(
                    f"line {row.line_number} has {format_count(row.field_count, 'cell')} where the "
                    f"table has {min_width}; fix the line, or name the separator with `delimiter`"
                )
        for column, chunk_column in zip(table.columns, chunk_table.columns, strict=False):
            column.blocks += chunk_column.blocks
        byte_count += batch.nbytes
        _check_size(table, byte_count)
    return table


def _check_size(table: DataTable, byte_count: int) -> None:
    check_size(table.row_count, len(table.names))
    if byte_count > limits.MAX_FILE_BYTES:
        raise BnlearnError(f"the text exceeds the limit of {limits.MAX_FILE_BYTES >> 30} GiB")
