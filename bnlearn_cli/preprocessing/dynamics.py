"""The temporal specification of a dynamic network, and the names of its derived variables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

lazy from bnlearn_cli.data.clock import TimeIndex
lazy from bnlearn_cli.preprocessing.calendar_columns import CalendarColumn

_LAGGED = re.compile(r"(?s)(.+)\[t-([1-9]\d*)\]")

# Aliases are evaluated lazily, so the dataclass fields below trigger no import.
type LazyTimeIndex = TimeIndex
type CalendarColumns = Sequence[CalendarColumn]


@dataclass(frozen=True)
class TemporalSpec:
    """Lags, time index and seasons. The variable named as the time column holds the step number."""

    lags: int
    clock: LazyTimeIndex
    seasons: Sequence[float] = ()  # periods, in steps
    calendar_columns: CalendarColumns = ()


def format_lagged_name(series: str, lag: int) -> str:
    return f"{series}[t-{lag}]" if lag else series


def parse_lagged_name(name: str) -> tuple[str, int]:
    match = _LAGGED.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, 0)


def format_season_name(period: float) -> str:
    return f"season_{round(period)}"


def compute_calendar_values(
    time_column: str, seasons: Sequence[float], steps: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the values of the trend and season variables, which depend only on `steps`."""
    return {time_column: 1.0 * steps} | {
        format_season_name(period): steps % period for period in seasons
    }
