"""Recognizes and parses date labels. Only parsing imports pandas."""

import datetime
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
lazy import pandas as pd

_SAMPLE_SIZE = 200
_MIN_DATE_PROPORTION = 0.9
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = r"(?:0?[1-9]|1[012])"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_ORDINAL_DAY = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_PERIOD = rf"(?:q[1-4]|[1-4][ ]?q|[hs][12]|m{_MONTH}|w[0-5]?\d)"
_PERIOD_LABEL = re.compile(rf"(?i)({_YEAR})[-/: ]?({_PERIOD})|({_PERIOD})[-/ ]?({_YEAR})")
_MONTHS_PER_PERIOD = {"m": 1, "q": 3, "h": 6, "s": 6}
_DATE = re.compile(
    rf"""(?ix) (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: \d{{4}}[-/.]{_MONTH}[-/.]{_DAY} | {_DAY}[-/.]{_DAY}[-/.](?:\d\d){{1,2}} | \d{{8}}(?=T\d\d)
      | (?:{_ORDINAL_DAY}[-/\ ]?)?{_MONTH_NAME}[-/\ ]?(?:\d\d){{1,2}}
      | {_MONTH_NAME}\ +{_ORDINAL_DAY},?\ \d{{4}} | {_YEAR}[-/\ ]?{_MONTH_NAME}(?:[-/\ ]{_DAY})?
    ) (?:[T:,/\ ]+\d.*)?
    | {_YEAR}[-/](?:0[1-9]|1[012]) | {_MONTH}[-/]{_YEAR}"""
)
_COMPACT_DATE = re.compile(rf"({_YEAR})(\d\d)(\d\d)?", re.ASCII)
_UTC_OFFSET = r"(\d:\d\d(?:[.,]\d+)?|T\d{4,6}| [AP]M) ?(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?$"


def has_dates(labels: Collection[str]) -> bool:
    """Test whether most of the first non-blank labels are dates, or periods such as `2020Q1`."""
    sample = list(islice(filter(None, map(str.strip, labels)), _SAMPLE_SIZE))
    date_count = sum(
        bool(_DATE.fullmatch(label) or _PERIOD_LABEL.fullmatch(label)) for label in sample
    )
    return date_count > _MIN_DATE_PROPORTION * len(sample)


def has_compact_dates(labels: Iterable[str]) -> bool:
    """Test whether the non-blank labels are all YYYYMM, or all YYYYMMDD, from 1600 to 2199."""
    lengths = set()
    for label in filter(None, map(str.strip, labels)):
        if not (match := _COMPACT_DATE.fullmatch(label)):
            return False
        try:
            datetime.date(*map(int, match.groups("1")))
        except ValueError:
            return False
        lengths.add(len(label))
    return len(lengths) == 1


def parse_dates(labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's UTC time and its wall-clock time, or NaT. A period gives its first day.

    Labels that are not ISO 8601 are parsed in several formats, including day-first and month-first.
    The format with the fewest NaT values is used. Ties go to the format whose dates are most evenly
    spaced: the smallest ratio of the longest interval to the median interval.
    """

    def parse_texts(texts: pd.Series[str], parser_options: dict[str, Any]) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # on inferred formats
            parsed = pd.to_datetime(texts, errors="coerce", utc=True, **parser_options)
        return parsed.dt.tz_localize(None).to_numpy("datetime64[us]")

    texts = pd.Series([_normalize_label(label.strip()) for label in labels])
    parser_options: dict[str, Any] = {"format": "ISO8601"}
    utc = parse_texts(texts, parser_options)
    if np.isnat(utc).sum() > texts.isna().sum():
        fallback_options: list[Any] = [
            *({"format": f"%b{separator}%y"} for separator in ("-", " ", "")),
            {},
            {"dayfirst": True},
        ]
        candidates = [
            (utc, parser_options),
            *((parse_texts(texts, options), options) for options in fallback_options),
        ]
        utc, parser_options = min(candidates, key=lambda candidate: _score_parse(candidate[0]))
    local_texts = texts.str.replace(_UTC_OFFSET, r"\1", regex=True)
    return utc, utc if local_texts.equals(texts) else parse_texts(local_texts, parser_options)


def _normalize_label(label: str) -> str | None:
    """Rewrite the labels that pandas cannot parse. Return None for a label without a digit."""
    if match := _PERIOD_LABEL.fullmatch(label):
        year, period = int(match[1] or match[4]), match[2] or match[3]
        unit, ordinal = period.strip("0123456789 ").lower(), int(re.sub(r"\D", "", period))
        if unit != "w":
            return f"{year}-{(ordinal - 1) * _MONTHS_PER_PERIOD[unit] + 1:02}-01"
        if label.startswith(f"{year}w"):  # Stata counts weeks from 1 January.
            return str(datetime.date(year, 1, 1) + datetime.timedelta(weeks=ordinal - 1))
        with suppress(ValueError):
            return str(datetime.date.fromisocalendar(year, ordinal, 1))
    if match := _COMPACT_DATE.fullmatch(label):
        return "-".join(match.groups("01"))
    # Drop the end of a pandas weekly period, and the colon between SAS's date and time.
    label = re.sub(r"/\d{4}-\d\d-\d\d$|(?<=[A-Za-z]{3}\d{4}):|(?<=[A-Za-z]{3}\d\d):", " ", label)
    return label.rstrip() if re.search(r"\d", label) else None


def _score_parse(dates: np.ndarray) -> tuple[int, float]:
    """Return the NaT count, and the ratio of the longest interval to the median interval."""
    is_missing = np.isnat(dates)
    intervals = np.diff(np.unique(dates[~is_missing])).astype(float)
    return int(is_missing.sum()), intervals.max() / np.median(intervals) if len(intervals) else 1
