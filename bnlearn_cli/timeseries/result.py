"""The result of a forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ForecastEntry:
    """One series at one step."""

    step: int
    name: str
    time: str
    group: str | None = None  # the cluster's label, if there are several
    mean: float | None = None
    interval: tuple[float, float] | None = None
    distribution: Mapping[str, float] | None = None  # of a categorical series
    known: bool = False  # whether the data supplied it, or the date determines it


@dataclass(frozen=True)
class Forecast:
    forecasts: Sequence[ForecastEntry]
    level: float
    history: Mapping[str, Sequence[float]]  # the first cluster's latest values, up to step 0
    notes: Sequence[str]
