"""Parses formatted numbers. A duration or a time of day is parsed as seconds."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Context, Decimal
from itertools import islice

from bnlearn_cli.errors import BnlearnError

NUMBER_PATTERN = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
"""Matches a number with either decimal mark."""

_PLAIN_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", re.ASCII)
_SWAP_SEPARATORS = str.maketrans(",.", ".,")
_DECORATION = re.compile(r"[$€£¥%]|(?<=\d)[ '](?=\d{3})")
# Negative numbers in accounting notation: (90) or 9.50-
_ACCOUNTING_NEGATIVE = re.compile(r"\( *(.*?) *\)|(\d+[.,][\d.,]+)-")
_DECIMAL_CONTEXT = Context(prec=15)  # Further digits are floating-point rounding error.
_MAX_SAMPLED_LABELS = 300  # per column, to infer its decimal mark
_WHOLE_DAYS = re.compile(r"(?P<days>-?\d+) days?", re.ASCII)
_CLOCK_DURATION = re.compile(  # The sign of Python's and pandas' days does not apply to the hours.
    rf"(?:{_WHOLE_DAYS.pattern},? \+?|(?P<sign>-))?"
    r"(?:(?P<hours>\d+):(?=\d\d(?![.,])))?(?P<minutes>(?(hours)[0-5]\d|\d+(?=:\d\d[.,])))"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?(?: ?(?P<meridiem>[AaPp])\.?[Mm]\.?)?",
    re.ASCII,
)
_ISO_DURATION = re.compile(
    r"(?P<sign>-)?P(?=T?\d)(?:(?P<weeks>\d+)W)?(?:(?P<days>\d+)D)?"
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:[.,]\d+)?)S)?)?",
    re.ASCII,
)
_SECONDS_PER_UNIT = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class NumericLabel(str):
    """The label of a cell with a numeric type. Its `value` is never parsed from the text."""

    value: float

    @classmethod
    def from_number(cls, number: float) -> NumericLabel:
        label = cls(number if isinstance(number, int) else f"{number + 0.0:.15g}")
        label.value = number
        return label


def normalize_number(text: str, decimal: str | None) -> str | None:
    """Return the canonical form of a number, or None for other text and codes such as `01`."""
    if (seconds := parse_duration(text)) is not None:
        text = f"{seconds:f}"
    elif decimal == "," and not isinstance(text, NumericLabel):
        text = text.translate(_SWAP_SEPARATORS)
    if decimal and _GROUPED_NUMBER.fullmatch(text):
        text = text.replace(",", "")
    if not _PLAIN_NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    digits = f"{number if number == number.to_integral() else _DECIMAL_CONTEXT.plus(number):f}"
    digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def parse_duration(text: str) -> Decimal | None:
    """Return the seconds in a duration or a time of day. `12:30` is h:mm, and `12:30.5` is m:ss."""
    patterns = _CLOCK_DURATION, _ISO_DURATION, _WHOLE_DAYS
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None)):
        return None
    fields = match.groupdict("")
    counts = {
        unit: Decimal(fields.get(unit, "").replace(",", ".") or 0) for unit in _SECONDS_PER_UNIT
    }
    if meridiem := fields.get("meridiem"):
        counts["hours"] += 12 * ((meridiem in "Pp") - (counts["hours"] >= 12))
    seconds = sum(
        (counts[unit] * unit_seconds for unit, unit_seconds in _SECONDS_PER_UNIT.items()), Decimal()
    )
    return -seconds if fields.get("sign") else seconds


def has_durations(labels: Collection[str]) -> bool:
    """Test whether the first labels with a digit are all durations or times of day."""
    sample = (
        label.strip() for label in islice(labels, _MAX_SAMPLED_LABELS) if re.search(r"\d", label)
    )
    seconds = map(parse_duration, sample)
    return next(seconds, None) is not None and None not in seconds


def parse_number(label: str, decimal: str | None) -> float:
    """Parse a formatted number such as `$1,200`, `12 %` or `(90)`. Return NaN on failure."""
    if isinstance(label, NumericLabel):
        return float(label.value)
    if decimal != "," and _PLAIN_NUMBER.fullmatch(label):
        return float(label)
    text = _strip_formatting(label)
    digits = normalize_number(text, decimal) or (
        text if re.fullmatch(r"\d+(\.\d*)?", text, re.ASCII) else "nan"
    )
    return float(text if text.lower().lstrip("+-") in ("inf", "infinity") else digits)


def is_number(label: str) -> bool:
    text = _strip_formatting(label)
    return bool(NUMBER_PATTERN.fullmatch(text)) or parse_duration(text) is not None


def parse_state_value(state: str) -> float:
    """Parse a state label with either decimal mark, since states keep the file's notation."""
    if _WHOLE_DAYS.fullmatch(state):  # In seconds, `1 day` would sort after `2-3 days`.
        return math.nan
    value = parse_number(state, ".")
    return parse_number(state, ",") if math.isnan(value) else value


def infer_decimal_marks(
    columns: Sequence[Collection[str]], default: str | None = None
) -> list[str | None]:
    """Return each column's decimal mark, or None if its `1,234` or `1.234` is ambiguous.

    A column that is valid with either mark takes that of the other columns, or else `default`.
    """
    valid_marks = [_find_valid_decimal_marks(labels) for labels in columns]
    unambiguous_marks = {marks for marks in valid_marks if len(marks) == 1}
    shared_mark = unambiguous_marks.pop() if len(unambiguous_marks) == 1 else default
    return [
        (marks or ".") if len(marks) < 2 else shared_mark or _guess_decimal_mark(labels)
        for marks, labels in zip(valid_marks, columns, strict=True)
    ]


def build_ambiguous_decimal_error(name: str, labels: Collection[str]) -> BnlearnError:
    example = min(label for label in labels if re.search(r"\d[.,]\d", label))
    return BnlearnError(
        f"in column {name!r}, the mark in {example} may be for decimals or thousands; "
        "name the decimal mark with `decimal=','` or `decimal='.'`"
    )


def _find_valid_decimal_marks(labels: Collection[str]) -> str:
    """Return the decimal marks with which all numbers parse, or "" if the column uses none."""
    punctuated_labels = list(
        islice(
            (
                label
                for label in labels
                if ("," in label or "." in label) and not isinstance(label, NumericLabel)
            ),
            _MAX_SAMPLED_LABELS,
        )
    )
    numeric_texts = [
        text for text in map(_strip_formatting, punctuated_labels) if NUMBER_PATTERN.fullmatch(text)
    ]
    if 2 * len(numeric_texts) <= len(punctuated_labels):
        return ""
    marks = "." if any("$" in label or "£" in label for label in punctuated_labels) else ".,"
    return "".join(
        decimal_mark
        for decimal_mark in marks
        if all(normalize_number(text, decimal_mark) for text in numeric_texts)
    )


def _guess_decimal_mark(labels: Collection[str]) -> str | None:
    """Return "." unless a comma or a three-digit integer suggests a thousands separator."""
    return (
        None
        if any("," in label or re.fullmatch(r"\d{3}", label.strip()) for label in labels)
        else "."
    )


def _strip_formatting(label: str) -> str:
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", label).replace("−", "-")).strip()
    return f"-{match[1] or match[2]}" if (match := _ACCOUNTING_NEGATIVE.fullmatch(text)) else text
