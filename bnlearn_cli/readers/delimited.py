"""Splits delimited text into cells with Arrow's CSV parser.

Arrow requires a constant field count. For ragged text, a first pass gets each record's field count,
and a second pass parses the records padded with empty fields.
"""

import io
import mmap
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from bnlearn_cli import limits
from bnlearn_cli.data.table import check_size
from bnlearn_cli.errors import BnlearnError

ALIGNED_DELIMITER = "  "  # stands for a run of two or more spaces
_SUBSTITUTE_DELIMITER = "\x1f"  # replaces delimiters that Arrow does not support
_CHUNK_CHARACTERS = 1 << 22
_BUFFER_BYTES = 1 << 25


@dataclass(frozen=True)
class TextRecord:
    line_number: int
    text: str  # empty for an empty line
    field_count: int


def read_rows(
    text: bytes | memoryview, delimiter: str, width: int, skip_rows: int = 0, block_size: int = 0
) -> pa.Table:
    """Parse rows of `width` fields as dictionary-encoded strings, including empty lines.

    Blocks of `block_size` bytes are parsed in parallel. A cell may contain a line break only if one
    block covers all of `text`.
    """
    column_names = list(map(str, range(width)))
    block_size = block_size or min(max(width << 14, 1 << 21), 1 << 24)
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(
            column_names=column_names, skip_rows=skip_rows, block_size=block_size
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(column_names, pa.dictionary(pa.int32(), pa.string()))
        ),
    )


def iter_line_chunks(source: pa.NativeFile) -> Iterator[memoryview]:
    """Yield large chunks that end at line boundaries. Each chunk overwrites the previous one."""
    stream, buffer, remainder_size = io.BufferedReader(source), mmap.mmap(-1, _BUFFER_BYTES), 0
    while (
        size := remainder_size + stream.readinto(memoryview(buffer)[remainder_size:])
    ) == _BUFFER_BYTES:
        end = buffer.rfind(b"\n") + 1 or buffer.rfind(b"\r") + 1 or size
        yield memoryview(buffer)[:end]
        buffer.move(0, end, remainder_size := size - end)
    if size:
        yield memoryview(buffer)[:size]


def is_arrow_delimiter(delimiter: str) -> bool:
    return delimiter.isascii() and " " not in delimiter


def iter_record_chunks(lines: Iterable[str], delimiter: str) -> Iterator[list[TextRecord]]:
    """Yield the records of `lines` in chunks of a few megabytes."""
    chunk, size, quote_count, line_number = list[str](), 0, 0, 1
    for text in lines:
        chunk.append(text)
        size, quote_count = size + len(text), quote_count + text.count('"')
        if size > _CHUNK_CHARACTERS and (quote_count % 2 == 0 or size > 16 * _CHUNK_CHARACTERS):
            yield _split_records(
                _strip_padding("".join(chunk), delimiter),
                _get_arrow_delimiter(delimiter),
                line_number,
            )
            chunk, size, quote_count, line_number = [], 0, 0, line_number + len(chunk)
    if chunk:
        yield _split_records(
            _strip_padding("".join(chunk), delimiter), _get_arrow_delimiter(delimiter), line_number
        )


def check_quotes(rows: Iterable[TextRecord], delimiter: str) -> None:
    """Reject an unclosed quote, after which Arrow would merge the following rows into one cell."""
    arrow_delimiter = re.escape(_get_arrow_delimiter(delimiter))
    cell_pattern = rf'(?:"(?:[^"]|"")*+" *+|[^"{arrow_delimiter}\n][^{arrow_delimiter}\n]*+)?+'
    record_pattern = re.compile(rf"{cell_pattern}(?:{arrow_delimiter}{cell_pattern})*+")
    for row in rows:
        if "\n" in row.text and not record_pattern.fullmatch(row.text):
            raise BnlearnError(
                f"line {row.line_number} has a quote that is not closed where its cell ends"
            )


def parse_records(rows: Sequence[TextRecord], delimiter: str, min_width: int = 1) -> pa.RecordBatch:
    """Parse `rows`, padded to the field count of the widest row and to at least `min_width`."""
    arrow_delimiter, width = (
        _get_arrow_delimiter(delimiter),
        max(min_width, *(row.field_count for row in rows)),
    )
    text = "".join(
        f"{row.text}{arrow_delimiter * (width - row.field_count)}\n" for row in rows
    ).encode()
    return (
        read_rows(text, arrow_delimiter, width, block_size=len(text) + 1)
        .combine_chunks()
        .to_batches()[0]
    )


def _get_arrow_delimiter(delimiter: str) -> str:
    return (
        delimiter
        if delimiter.isascii() and delimiter != ALIGNED_DELIMITER
        else _SUBSTITUTE_DELIMITER
    )


def _strip_padding(text: str, delimiter: str) -> str:
    """Strip alignment spaces, and replace a delimiter that Arrow does not support."""
    text = text if text.endswith("\n") else f"{text}\n"
    if " " in delimiter:
        text = re.sub(r"(?m)^ +| +$", "", text)
    if not is_arrow_delimiter(delimiter):
        delimiter_pattern = f"{delimiter}+" if " " in delimiter else re.escape(delimiter)
        text = re.sub(
            f'("[^"\n]*")|{delimiter_pattern}',
            lambda match: match[1] or _get_arrow_delimiter(delimiter),
            text,
        )
    arrow_delimiter = re.escape(_get_arrow_delimiter(delimiter))
    return (
        re.sub(rf'(?m)(^|{arrow_delimiter}) *("(?:[^"]|"")*+")', r"\1\2", text)
        if ' "' in text
        else text
    )


def _split_records(text: str, arrow_delimiter: str, line_number: int) -> list[TextRecord]:
    """Split `text` into records, the first of which is at `line_number`.

    Arrow is given more columns than any row has, so it reports every row with its field count.
    """
    parsed_rows: list[tuple[str, int]] = []

    def record_invalid_row(row: pyarrow.csv.InvalidRow) -> str:
        parsed_rows.append((row.text, row.actual_columns))
        return "skip"

    column_names, content = (
        list(map(str, range(min(text.count(arrow_delimiter), limits.MAX_COLUMNS) + 2))),
        text.encode(),
    )
    oversized_rows = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            column_names=column_names, use_threads=False, block_size=len(content) + 1
        ),
        pyarrow.csv.ParseOptions(
            delimiter=arrow_delimiter,
            newlines_in_values=True,
            invalid_row_handler=record_invalid_row,
        ),
        pyarrow.csv.ConvertOptions(include_columns=column_names[:1]),
    )
    check_size(
        0,
        len(column_names)
        if len(oversized_rows)
        else max((width for _, width in parsed_rows), default=0),
    )
    rows, offset = [], 0
    for row, width in [*parsed_rows, ("", 0)]:
        while text.startswith("\n", offset):
            rows.append(TextRecord(line_number, "", 1))
            offset, line_number = offset + 1, line_number + 1
        if width:
            has_open_quote = (
                offset + len(row) + 1 == len(text)
                and row.count('"') % 2
                and re.search(f'(^|{re.escape(arrow_delimiter)})"[^"]*$', row)
            )
            rows.append(TextRecord(line_number, f"{row}\n" if has_open_quote else row, width))
            offset, line_number = offset + len(row) + 1, line_number + row.count("\n") + 1
    return rows
