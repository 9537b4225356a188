"""Finds the columns that are functions of the date, from their values alone."""

import calendar
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy import pandas as pd

from bnlearn_cli.data.clock import to_local_time
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.numbers import parse_state_value
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.preprocessing.bins import DEFAULT_BIN_COUNT, compute_quantile_edges
from bnlearn_cli.preprocessing.seasons import MAX_SHORT_PERIOD

CalendarField = Literal[
    "day_of_week", "quarter", "month", "hour", "minute", "day", "week", "day_of_year", "year"
]

# For each pandas date field, the constants that its conventional numeric codings add to it.
_OFFSETS: dict[CalendarField, tuple[int, ...]] = {
    "day_of_week": (0, 1),
    "quarter": (0, -1),
    "month": (0, -1),
    "hour": (0, 1),
    "minute": (0,),
    "day": (0, -1),
    "week": (0, -1),
    "day_of_year": (0, -1),
    "year": (0, -1900, -2000),
}
_NAME_CODINGS: dict[CalendarField, list[dict[int, str]]] = {
    "quarter": [{quarter: f"Q{quarter}" for quarter in range(1, 5)}],
    "month": [
        {month.value: month.name.title()[:length] for month in calendar.Month}
        for length in (None, 3)
    ],
}


@dataclass(frozen=True)
class CalendarColumn:
    """A variable that one `field` of the local date determines.

    Attributes:
        values: The state, or the number of a continuous variable, for each value of the field.
        offset: If the variable is the field plus a constant, that constant.
        states: The variable's states, nominal unless they are years. Empty if it is binned.
    """

    name: str
    field: CalendarField
    values: Mapping[int, str | float]
    offset: int | None = None
    states: Sequence[str] = ()

    def compute_values(self, local_times: np.ndarray) -> list[str | float]:
        """Return each time's number or label. The label may be one that the fit never saw."""
        keys = _extract_field(local_times, self.field)
        if self.offset is None:
            return _look_up_nearest(self.values, keys)
        convert = str if self.states else float
        return [self.values.get(key, convert(key + self.offset)) for key in keys.tolist()]

    def encode_values(self, local_times: np.ndarray) -> np.ndarray:
        """Return each time's number or state index. An unseen label takes the nearest state."""
        if not self.states:
            return np.array(self.compute_values(local_times))
        indices = {
            key: float(self.states.index(value))
            for key, value in self.values.items()
            if value in self.states
        }
        return np.array(_look_up_nearest(indices, _extract_field(local_times, self.field)))

    def matches_variable(self, variable: Variable) -> bool:
        """Test whether `encode_values` gives valid values of `variable`."""
        if variable.bins:
            return not self.states and str not in map(type, self.values.values())
        has_state = not set(self.states).isdisjoint(self.values.values())
        return has_state and tuple(self.states) == variable.states


def find_calendar_columns(dataset: Dataset) -> list[CalendarColumn]:
    """Return the variables that a date field determines, or none if no other would remain."""
    assert dataset.design.timestamps is not None
    if dataset.design.timestamps.dtype.kind != "M":
        return []
    dataset = dataset.take_rows(np.argsort(dataset.design.timestamps))
    assert dataset.design.timestamps is not None
    local_times = to_local_time(dataset.design.timestamps)
    fields = {field: _extract_field(local_times, field) for field in _OFFSETS}
    columns = []
    for variable in dataset.variables:
        variable, numbers = _unbin_short_cycle(variable, dataset)
        matches = (_match_field(variable, numbers, field, fields[field]) for field in fields)
        if column := next(filter(None, matches), None):
            columns.append(column)
    return columns if len(columns) < len(dataset.names) else []


def _unbin_short_cycle(variable: Variable, dataset: Dataset) -> tuple[Variable, np.ndarray]:
    """Return the variable with its numbers or state indexes. Hours and days of the month get a
    state each, so that a payday can differ from the next day, unless the user chose their bins."""
    numbers = dataset.get_values_or_codes(variable.name)
    cycle = np.arange(MAX_SHORT_PERIOD + 1)
    is_cyclic = variable.bins and (np.isin(numbers, cycle) | np.isnan(numbers)).all()
    if not is_cyclic or variable.bins != compute_quantile_edges(
        numbers, dataset.weights, DEFAULT_BIN_COUNT
    ):
        return variable, numbers
    distinct = cycle[np.isin(cycle, numbers)]
    indices = np.where(np.isnan(numbers), np.nan, np.searchsorted(distinct, numbers))
    return Variable(variable.name, tuple(map(str, distinct))), indices


def _match_field(
    variable: Variable, numbers: np.ndarray, field: CalendarField, keys: np.ndarray
) -> CalendarColumn | None:
    """Match a variable's `numbers` or state indexes to the field's `keys`, both in time order.

    A price that changed on the first of a month is also constant within each month. So a mapping
    must be a conventional coding of the field, or must be consistent when the keys recur.
    """
    is_observed = np.isfinite(numbers)
    keys, numbers = keys[is_observed], numbers[is_observed]
    table = np.full(keys.max(initial=0) + 1, np.nan)
    table[keys] = numbers
    if (table[keys] != numbers).any() or (value_count := len(np.unique(numbers))) < 2:
        return None
    distinct, run_counts = np.unique(keys[np.diff(keys, prepend=-1) != 0], return_counts=True)
    states = () if variable.bins else variable.states
    values: Mapping[int, str | float] = {
        key: states[int(table[key])] if states else float(table[key]) for key in distinct.tolist()
    }
    for names in _NAME_CODINGS.get(field, ()):
        if all(names[key].casefold() == str(values[key]).casefold() for key in values):
            return CalendarColumn(variable.name, field, {**names, **values}, None, states)
    codes = (
        np.array([*map(parse_state_value, map(str, values.values()))])
        if states
        else table[distinct]
    )
    offset = next(
        (offset for offset in _OFFSETS[field] if (codes == distinct + offset).all()), None
    )
    is_indicator = value_count == 2 and codes.max() <= 2
    has_recurred = run_counts.min() > 1 or (value_count == len(distinct) and run_counts.max() > 1)
    if has_recurred or (offset is not None and not is_indicator):
        return CalendarColumn(variable.name, field, values, offset, states)
    return None


def _extract_field(local_times: np.ndarray, field: CalendarField) -> np.ndarray:
    dates = pd.DatetimeIndex(local_times)
    return np.asarray(getattr(dates.isocalendar() if field == "week" else dates, field), int)


def _look_up_nearest[Value](table: Mapping[int, Value], keys: np.ndarray) -> list[Value]:
    nearest = {
        key: table[min(table, key=lambda candidate: abs(candidate - key))]
        for key in set(keys.tolist())
    }
    return [nearest[key] for key in keys.tolist()]
