"""Reads Weka's ARFF format, including nominal levels and instance weights."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

lazy import arff

from bnlearn_cli.data.column import Column
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.readers.text import iter_lines, resolve_encoding

_QUOTED = r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_WEIGHT = re.compile(r"(?<=\S)[\s,]*\{\s*([-+.\deE]+)\s*\}$")
_WEIGHT_COLUMN = "instance weight"
_DATE_ATTRIBUTE = re.compile(rf"(?i)(@attribute +(?:{_QUOTED}|\S+) +)date(?: +(?P<format>.+))?")
_STRPTIME_CODES = {  # for the letters of Java's SimpleDateFormat
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "Z": "%z", "X": "%z", "z": "%Z", "y": "%Y",
}  # fmt: skip


def read_arff(path: Path, options: ReadOptions) -> DataTable:
    weights: list[str] = []
    date_formats: list[str | None] = []
    with resolve_encoding(path, options) as (encoding, notes):
        try:
            content = arff.load(_normalize_lines(iter_lines(path, encoding), weights, date_formats))
        except (arff.ArffException, IndexError, ValueError) as error:
            raise BnlearnError(f"cannot parse the ARFF file: {error}") from None
    table = DataTable.from_names([name for name, _ in content["attributes"]])
    cells = zip(*content["data"], strict=True)
    attributes = zip(table.columns, content["attributes"], date_formats, cells, strict=False)
    for column, (_, attribute_type), date_format, values in attributes:
        column.levels = (
            tuple(filter(None, attribute_type)) if isinstance(attribute_type, list) else None
        )
        column.is_text = attribute_type == "STRING"
        column.append_cells(_convert_dates(values, date_format) if date_format else values)
    if set(weights) - {"1"}:
        table.weight_column = _WEIGHT_COLUMN
        table.names.append(_WEIGHT_COLUMN)
        table.columns.append(Column())
        table.columns[-1].append_cells(weights)
    table.notes += notes
    return table


def _convert_dates(values: Sequence[str | None], java_format: str) -> Sequence[object]:
    """Parse the values by a SimpleDateFormat pattern. If one does not match, all stay text."""
    pattern = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda match: match[1] or _STRPTIME_CODES.get(match[0], _STRPTIME_CODES.get(match[2], "'")),
        java_format,
    )
    with suppress(ValueError, re.PatternError):
        if "y" in java_format:
            return [value and datetime.strptime(value, pattern) for value in values]
        if "d" not in java_format:
            return [value and datetime.strptime(value, pattern).time() for value in values]
    return values


def _normalize_lines(
    lines: Iterable[str], weights: list[str], date_formats: list[str | None]
) -> Iterator[str]:
    """Rewrite lines for liac-arff, which supports no dates, trailing comments, instance weights or
    delimiters other than commas.

    Appends each row's weight to `weights`, and each attribute's date format to `date_formats`.
    """
    is_data = False
    for line in lines:
        line = _replace_outside_quotes(r"%.*", "", line).strip()
        if not is_data:
            is_data = line.lower() == "@data"
            line = line.replace("\t", " ")
            date_match = _DATE_ATTRIBUTE.fullmatch(line)
            if line.lower().startswith("@attribute"):
                date_formats.append(
                    _strip_quotes(date_match["format"] or "") if date_match else None
                )
            # The library has no ranges, and would round the fractions in an integer attribute.
            numeric_pattern = r"(?i)(?<=\s)(integer|real|numeric)\s*([\[(].*[\])])?$"
            yield (
                f"{date_match[1]}string" if date_match else re.sub(numeric_pattern, "numeric", line)
            )
        elif line:
            weight_match = _WEIGHT.search(line)
            weights.append(weight_match[1] if weight_match else "1")
            row = line[: weight_match.start() if weight_match else None]
            if not row.startswith("{"):
                row = _replace_outside_quotes(
                    r"\s*,\s*|\s*\t\s*" if "," in row else r"\s+", ",", row
                )
            yield row.removesuffix(",")


def _strip_quotes(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _replace_outside_quotes(pattern: str, replacement: str, line: str) -> str:
    return re.sub(f"{_QUOTED}|{pattern}", lambda match: match[1] or replacement, line)
