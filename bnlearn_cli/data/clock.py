"""Converts timestamps to the integer steps of a regular time index."""

from dataclasses import dataclass
from datetime import timedelta, timezone
from typing import Any, Literal

import numpy as np
lazy import pandas as pd

from bnlearn_cli.data.dates import has_compact_dates, parse_dates
from bnlearn_cli.data.numbers import has_durations
from bnlearn_cli.errors import BnlearnError
lazy from bnlearn_cli.data.column import Column

TimeUnit = Literal["numbers", "days", "weekdays", "year_weeks", "months"]

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01")
_STEP_TOLERANCE = 0.25  # fraction of a step by which a timestamp may deviate from the grid
_MIN_MONTH_DAYS = 28
_WEEKS_PER_YEAR = 52  # Stata's weeks start on 1 January, and the last has 8 or 9 days.


@dataclass(frozen=True)
class _TimeNotation:
    """The notation of a column's time values."""

    utc_times: np.ndarray | None = None  # sorted; None if no label has a UTC offset
    utc_offsets: np.ndarray | None = None  # of each of `utc_times`
    digit_count: int = 0  # 6 for YYYYMM, 8 for YYYYMMDD
    is_duration: bool = False


class _TimeValues(np.ndarray):
    """UTC times or numbers, whose `notation` is preserved by indexing."""

    notation: _TimeNotation

    def __array_finalize__(self, source: Any) -> None:
        self.notation = _get_notation(source)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


@dataclass(frozen=True)
class TimeIndex:
    """A regular time grid with step 0 at `start` and sampling interval `step`, both in `unit`.

    Dates count from 1970. If `is_local`, intervals of a day or more use wall-clock time. All others
    use UTC.
    """

    unit: TimeUnit
    step: float
    start: float
    is_local: bool = False

    @classmethod
    def from_timestamps(cls, timestamps: np.ndarray, cluster_ids: np.ndarray | None) -> TimeIndex:
        """Infer the index, whose step is the typical interval between rows of one cluster."""
        local_times = to_local_time(timestamps)
        unit = _infer_time_unit(local_times)
        time_values = _convert_to_unit(local_times, unit)
        step = _estimate_step(time_values, cluster_ids)
        if unit == "days" and step < 1:
            time_values = _convert_to_unit(np.asarray(timestamps), unit)
        return cls(unit, step, float(time_values.min()), is_local=True)

    def compute_steps(
        self, timestamps: np.ndarray, cluster_ids: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's step, and whether its interval from the previous row is integral."""
        fractional_steps = (
            _convert_to_unit(self._convert_values(timestamps), self.unit) - self.start
        ) / self.step
        order, is_first = argsort_by_time(fractional_steps, cluster_ids)
        intervals = np.where(is_first, 0, np.diff(fractional_steps[order], prepend=0))
        elapsed = np.cumsum(np.rint(intervals))
        cluster_starts = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        steps = np.empty(len(fractional_steps), np.int64)
        steps[order] = (
            np.floor(fractional_steps[order][cluster_starts] + 0.5)
            + elapsed
            - elapsed[cluster_starts]
        )
        is_regular = np.empty(len(fractional_steps), bool)
        is_regular[order] = np.abs(intervals - np.rint(intervals)) <= _STEP_TOLERANCE
        return steps, is_regular

    def format_time(self, timestamps: np.ndarray, index: int, steps: int = 0) -> str:
        """Format the time that is `steps` after `timestamps[index]`."""
        if self.unit != "numbers":
            return str(self.shift_time(timestamps, index, steps)).removesuffix(" 00:00:00")
        number = self._convert_values(timestamps[[index]])[0] + steps * self.step
        is_duration = _get_notation(timestamps).is_duration
        return str(timedelta(seconds=number)) if is_duration else f"{number:.12g}"

    def shift_time(self, timestamps: np.ndarray, index: int, steps: int) -> pd.Timestamp:
        """Return the local time that is `steps` after `timestamps[index]`. Requires a date unit.

        Beyond the last timestamp, its UTC offset applies.
        """
        start = pd.Timestamp(self._convert_values(timestamps[[index]])[0])
        unit_count = round(steps * self.step)
        if self.unit == "months" and start.is_month_end:
            return start + pd.offsets.MonthEnd(unit_count)
        if self.unit == "months":
            return start + pd.DateOffset(months=unit_count)
        if self.unit == "weekdays":
            return start + pd.offsets.BusinessDay(unit_count)
        if self.unit == "year_weeks":
            years, weeks = divmod(start.day_of_year // 7 + unit_count, _WEEKS_PER_YEAR)
            return start.replace(start.year + years, 1, 1) + pd.Timedelta(weeks=weeks)
        shifted_time = (start + pd.Timedelta(days=steps * self.step)).round("ms")
        if self.is_local and self._is_intraday and _get_notation(timestamps).utc_times is not None:
            offset = pd.Timedelta(
                _find_offsets(_get_notation(timestamps), shifted_time.to_datetime64())
            )
            return shifted_time.tz_localize("UTC").tz_convert(timezone(offset))
        return shifted_time

    @property
    def _is_intraday(self) -> bool:
        return self.unit == "days" and self.step < 1

    def _convert_values(self, timestamps: np.ndarray) -> np.ndarray:
        """Convert to the representation of this index: numbers, UTC or wall-clock times."""
        notation, values = _get_notation(timestamps), np.asarray(timestamps)
        if self.unit == "numbers" and notation.digit_count:
            digits = np.strings.replace(np.datetime_as_string(values, "D"), "-", "")
            return np.strings.slice(digits, notation.digit_count).astype(float)
        if self.unit == "days" and notation.is_duration:  # Format 3 gave a time of day a date.
            return _EPOCH + int(self.start // 1) * _DAY + (values * 1e6).astype("timedelta64[us]")
        if (values.dtype.kind == "M") == (self.unit == "numbers"):
            raise BnlearnError(
                "the times must have the same type as in the model, either dates or numbers"
            )
        return to_local_time(timestamps) if self.is_local and not self._is_intraday else values


def read_timestamps(column: Column, decimal: str | None) -> np.ndarray:
    """Return each row's date in UTC or, if most are numbers other than YYYYMM[DD], its number.

    Any other cell is NaT or NaN. `to_local_time` recovers the wall-clock times from the result.
    """
    numbers = column.parse_numbers(decimal or ".")
    is_number = np.isfinite(numbers)
    if is_number.mean() > 0.5:
        distinct_values, codes = np.unique(
            np.where(is_number, numbers, np.nan), return_inverse=True
        )
        if has_durations(column.label_counts):
            return _attach_notation(distinct_values[codes], _TimeNotation(is_duration=True))
        if not has_compact_dates(
            f"{number:.15g}" for number in distinct_values[~np.isnan(distinct_values)]
        ):
            return distinct_values[codes]
        labels = [f"{number:.15g}" for number in distinct_values]
        return _attach_notation(
            parse_dates(labels)[0][codes], _TimeNotation(digit_count=len(labels[0]))
        )
    labels, codes = column.factorize_labels()
    utc, local = parse_dates(labels)
    offsets = local - utc
    order = np.argsort(utc)
    order = order[~np.isnat(offsets[order])]
    if not offsets[order].any():
        return utc[codes]
    return _attach_notation(utc[codes], _TimeNotation(utc[order], offsets[order]))


def to_local_time(timestamps: np.ndarray) -> np.ndarray:
    """Convert `read_timestamps` values to wall-clock times, using their labels' UTC offsets."""
    notation, values = _get_notation(timestamps), np.asarray(timestamps)
    return values if notation.utc_times is None else values + _find_offsets(notation, values)


def argsort_by_time(
    times: np.ndarray, cluster_ids: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return row indices sorted by cluster and time, and a mask of each cluster's first one."""
    cluster_ids = np.zeros(len(times), int) if cluster_ids is None else cluster_ids
    order = np.lexsort([times, cluster_ids])
    return order, np.diff(cluster_ids[order], prepend=-1) != 0


def _attach_notation(values: np.ndarray, notation: _TimeNotation) -> np.ndarray:
    annotated = values.view(_TimeValues)
    annotated.notation = notation
    return annotated


def _get_notation(timestamps: object) -> _TimeNotation:
    return getattr(timestamps, "notation", _TimeNotation())


def _find_offsets(notation: _TimeNotation, utc: np.ndarray | np.datetime64) -> Any:
    """Return the UTC offset of the latest row at or before each time."""
    assert notation.utc_times is not None
    assert notation.utc_offsets is not None
    return notation.utc_offsets[(np.searchsorted(notation.utc_times, utc, "right") - 1).clip(0)]


def _estimate_step(time_values: np.ndarray, cluster_ids: np.ndarray | None) -> float:
    order, is_first = argsort_by_time(time_values, cluster_ids)
    intervals = np.diff(time_values[order])[~is_first[1:]]
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return 1.0
    quartile = np.quantile(intervals, 0.25, method="lower")
    return float(np.median(intervals[np.abs(intervals / quartile - 1) < 2 * _STEP_TOLERANCE]))


def _infer_time_unit(timestamps: np.ndarray) -> TimeUnit:
    if timestamps.dtype.kind != "M":
        return "numbers"
    dates = np.unique(timestamps)
    intervals = np.diff(dates) / _DAY
    days = dates.astype("datetime64[D]")
    if not len(intervals):
        return "days"
    is_weekly = not (intervals.min() % 7 or (intervals % intervals.min()).any())
    if intervals.min() >= _MIN_MONTH_DAYS and not is_weekly:
        return "months"
    if (intervals % 7).any() and not (_count_days_in_year(dates) % 7).any():
        return "year_weeks"
    if (
        len(intervals) >= 10
        and np.median(intervals) == 1 == intervals.min()
        and np.is_busday(days).all()
    ):
        return "weekdays"
    return "days"


def _convert_to_unit(timestamps: np.ndarray, unit: TimeUnit) -> np.ndarray:
    if unit == "numbers":
        return timestamps
    if unit == "months":
        return timestamps.astype("datetime64[M]").astype(float)
    if unit == "weekdays":
        return np.busday_count(_EPOCH, timestamps.astype("datetime64[D]")).astype(float)
    if unit == "year_weeks":
        weeks = _count_days_in_year(timestamps) / 7
        return timestamps.astype("datetime64[Y]").astype(float) * _WEEKS_PER_YEAR + weeks
    return (timestamps - _EPOCH) / _DAY


def _count_days_in_year(dates: np.ndarray) -> np.ndarray:
    """Return the days elapsed since 1 January."""
    return (dates - dates.astype("datetime64[Y]")) / _DAY
