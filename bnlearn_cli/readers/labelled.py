"""Reads SPSS, Stata and SAS files, including their value labels and measurement levels."""

import math
import re
import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyreadstat

from bnlearn_cli.data import numbers
from bnlearn_cli.data.column import Column, format_cell
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable, check_size
from bnlearn_cli.errors import BnlearnError, split_names

_MAX_UNLABELLED_VALUES = 10  # A column with more unlabelled values is continuous.
_MAX_NOMINAL_VALUES = 24  # SPSS defaults to nominal only for columns with fewer values.
_MAX_TIME_VALUE = 8e13  # Larger counts of seconds overflow `timedelta`.
_MILLISECONDS_IN_1960 = 366 * 86_400_000
_NONRESPONSE = re.compile(
    r"(?i)refus|declin|missing|\b(do(n.?t| not)|can.?t|cannot) (know|say|remember)|prefer not"
    r"|\bno (answer|response|data)|not (applicable|answered|asked"
    r"|stated|available|reported|ascertained)"
    r"|inapplicable|unknown|skip|^(dk|na|n/a|nap|iap|dk/na)$|keine angabe|weiß nicht|verweigert"
)


def read_labelled(format: str, path: Path, options: ReadOptions) -> DataTable:
    """Read a file whose pyreadstat format name is `format`.

    pyreadstat converts user-defined missing values to nulls.
    """
    read_file = getattr(pyreadstat, f"read_{format}")
    reader_options: dict[str, Any] = {"output_format": "dict"}
    if options.encoding:
        reader_options["encoding"] = options.encoding
    metadata_options = {"user_missing": True} if format == "sav" else {}
    try:
        _, metadata = read_file(str(path), metadataonly=True, **metadata_options, **reader_options)
        check_size(metadata.number_rows or 0, metadata.number_columns)
        columns, _ = read_file(str(path), disable_datetime_conversion=True, **reader_options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise BnlearnError(
            f"the file cannot be read: {error}; if its text is the cause, try `encoding`"
        ) from None
    table = DataTable.from_names(list(columns))
    for column, (name, values) in zip(table.columns, columns.items(), strict=True):
        storage_type = metadata.readstat_variable_types[name]
        column.is_text = storage_type == "string"
        missing_ranges = metadata.missing_ranges.get(name, ())
        rule = options.rules.get(name)
        missing_codes = {
            numbers.parse_number(token, ".")
            for token in (*options.missing, *((rule and rule.missing) or ()))
        }
        labels = {
            value: label
            for value, label in metadata.variable_value_labels.get(name, {}).items()
            if isinstance(value, str) == column.is_text
            and value not in missing_codes
            and not any(span["lo"] <= value <= span["hi"] for span in missing_ranges)
        }
        if storage_type == "float":  # so that 0.1 stays 0.1
            values = [value and float(str(np.float32(value))) for value in values]
        display_format = metadata.original_variable_types.get(name) or ""
        if not column.is_text and (times := _format_times(values, format, display_format)):
            column.append_cells(times)
        else:
            _add_labelled_values(
                column, values, labels, missing_codes, metadata.variable_measure.get(name)
            )
    if format == "sav" and not (options.weight or options.sampling_weight):
        name = _find_weight_variable(path, metadata.original_variable_types)
        if name and name not in split_names(options.exclude, table.names):
            table.weight_column = name
            column = table.columns[table.names.index(name)] = Column()
            # SPSS omits the cases whose weight is missing or negative.
            column.append_cells(np.fmax(np.array(columns[name], float), 0))
    return table


def _find_weight_variable(path: Path, formats: Mapping[str, str | None]) -> str | None:
    """Resolve the `weight_index` of a .sav header, which pyreadstat does not expose.

    The index is 1-based and counts 8-byte slots. A string's format, like `A20`, has its width.
    """
    with path.open("rb") as file:
        header = file.read(80)
    byte_order = "<" if header[64] else ">"  # The layout code there is 2 or 3.
    (weight_index,) = struct.unpack_from(f"{byte_order}i", header, 76)
    slot = 1
    for name, display_format in formats.items():
        string_match = re.fullmatch(r"A(HEX)?(\d+)", display_format or "")
        if slot == weight_index and not string_match:
            return name
        width = int(string_match[2]) // (2 if string_match[1] else 1) if string_match else 8
        # A string of over 255 bytes takes 32 slots for each 252 bytes but the last.
        full_segments = (width - 1) // 252 if width > 255 else 0
        slot += 32 * full_segments + math.ceil((width - 252 * full_segments) / 8)
    return None


# Display formats, each with the unit of its values. The first match applies.
_STATA_FORMATS = {
    r"%-?t[cC](?i:hh|mm|ss|[ap]\.?m|[.:_s])+$": "clock",
    r"%-?t[cC]": "ms",
    r"%-?t?d": "D",
    r"%-?tw": "week",
    r"%-?tm": "M",
    r"%-?tq": "3M",
    r"%-?th": "6M",
}
_SPSS_FORMATS = {r"[DM]?TIME": "duration", r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": "s"}
_SAS_FORMATS = {
    r"TIME|TOD|HHMM|HOUR|MMSS|NLTIM|([BE]|IS)8601(T[MXZ]|LZ)": "duration",
    r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)"
    r"|([BE]|IS)8601(D[NTXZ]|LX)": "s",
    r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|YYMON|MONYY|YYQ|YYWEEK|YEAR\d*\.?$|WEEK(DAT|[UVW]\d*\.?$)"
    r"|WORDDAT|JULIAN|NLDATE|EURDF(DD|DE|MY|WDX|WKX)|([BE]|IS)8601DA": "D",
}


def _format_times(values: Sequence[Any], format: str, display_format: str) -> list[str] | None:
    """Format the values as ISO dates or durations, if the `display` format declares them so.

    numpy does the arithmetic, since Python's dates end at the year 9999.
    """
    is_spss = format in ("sav", "por")
    units = _SPSS_FORMATS if is_spss else _STATA_FORMATS if format == "dta" else _SAS_FORMATS
    unit = next(
        (unit for pattern, unit in units.items() if re.match(pattern, display_format)), None
    )
    if unit is None:
        return None
    counts = np.array(values, float).clip(-_MAX_TIME_VALUE, _MAX_TIME_VALUE)
    if unit == "clock":  # Stata has no type for durations, and stores them as times in 1960.
        is_duration = not (np.abs(counts) > _MILLISECONDS_IN_1960).any()
        counts, unit = counts / 1000, "duration" if is_duration else "s"
    if unit == "duration":
        return ["" if math.isnan(count) else str(timedelta(seconds=count)) for count in counts]
    epoch = np.datetime64("1582-10-14" if is_spss else "1960-01")
    if unit == "week":
        years, weeks = np.divmod(counts, 52)
        times = epoch + years.astype("timedelta64[Y]") + (7 * weeks).astype("timedelta64[D]")
    else:
        counts = counts.round() if unit in ("s", "ms") else np.floor(counts)
        times = epoch + counts.astype(f"timedelta64[{unit}]")
    texts = np.datetime_as_string(times.astype("datetime64[ms]")).tolist()
    return [re.sub(r"NaT|(T00:00:00)?\.000$", "", text).replace("T", " ") for text in texts]


def _add_labelled_values(
    column: Column,
    values: Sequence[Any],
    labels: Mapping[Any, str],
    missing_codes: set[float],
    measure: str | None,
) -> None:
    """Append `values`, replaced by their labels unless they are continuous or a partly labelled
    scale."""
    unlabelled = (
        {value for value in set(values) if format_cell(value)} - labels.keys() - missing_codes
    )
    is_nominal = measure == "nominal" and len(unlabelled) <= _MAX_NOMINAL_VALUES
    is_numeric = not (column.is_text or is_nominal)
    nonresponse_codes = _find_nonresponse_codes(labels, unlabelled) if not column.is_text else set()
    answers = labels.keys() - nonresponse_codes
    is_continuous = is_numeric and len(unlabelled) > _MAX_UNLABELLED_VALUES
    is_scale = is_numeric and any(
        min(answers, default=0) < value < max(answers, default=0) for value in unlabelled
    )
    if is_continuous or is_scale:
        scale_values = unlabelled | (answers if is_scale and not is_continuous else set())
        margin = (max(scale_values) - min(scale_values)) / 10
        in_range_values = {
            value
            for value in answers
            if min(scale_values) - margin <= value <= max(scale_values) + margin
            and (value >= 0 or is_scale)
        }
        labels = {value: label for value, label in labels.items() if value not in in_range_values}
    label_counts = Counter([*labels.values(), *map(format_cell, unlabelled)])
    label_by_value = {
        value: label if label_counts[label] == 1 else f"{label} ({format_cell(value)})"
        for value, label in labels.items()
    }
    column.append_cells(map(label_by_value.get, values, values, strict=True))
    column.missing_tokens = tuple(label_by_value[value] for value in sorted(nonresponse_codes))
    has_few_values = len(unlabelled) <= (
        _MAX_NOMINAL_VALUES if is_nominal else _MAX_UNLABELLED_VALUES
    )
    if (
        (answers or measure in ("ordinal", "nominal"))
        and has_few_values
        and not (column.is_text and not answers)
    ):
        column.levels = tuple(
            label_by_value.get(value) or format_cell(value)
            for value in sorted({*answers, *nonresponse_codes, *unlabelled})
        )
        column.is_ordered = measure == "ordinal" or (
            is_numeric and (is_scale or len(unlabelled) > 2)
        )


def _find_nonresponse_codes(labels: Mapping[float, str], unlabelled: set[float]) -> set[float]:
    """Return the codes with a nonresponse label that are negative or not adjacent to the
    answers."""
    codes = {value for value, label in labels.items() if _NONRESPONSE.search(label)}
    answers = {*labels, *unlabelled} - codes
    if len(answers) < 2:
        return set()
    is_continuous = len(unlabelled) > _MAX_UNLABELLED_VALUES
    return {
        code
        for code in codes
        if is_continuous or code < min(0, *answers) or code > max(answers) + 1
    }
