"""Simulate one cluster's series forward, conditional on any known future values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.numbers import parse_state_value
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.preprocessing.calendar_columns import CalendarColumn
from bnlearn_cli.preprocessing.dynamics import (
    TemporalSpec,
    compute_calendar_values,
    format_lagged_name,
)
from bnlearn_cli.timeseries.particle_filter import ParticleFilter
from bnlearn_cli.timeseries.result import ForecastEntry
from bnlearn_cli.uncertainty.intervals import compute_tail_probabilities

_MAX_WARM_UP_STEPS = 30  # past steps that are filtered again to impute recent missing values
_MIN_EFFECTIVE_FRACTION = 0.005  # a lower relative effective sample size gets a note


class SeriesSimulator:
    """Simulates one cluster. Step 0 is its last complete row."""

    def __init__(
        self, network: Network, dynamics: TemporalSpec, rows: Dataset, cluster_label: str | None
    ) -> None:
        assert rows.design.time_steps is not None
        assert rows.design.timestamps is not None
        self._network = network
        self._dynamics = dynamics
        self._cluster_label = cluster_label
        self._variables = rows.variables
        self._time_column = str(rows.design.time_column)
        order = np.argsort(rows.design.time_steps)
        self._values = {name: rows.get_values_or_codes(name)[order] for name in rows.names}
        self._constant_values = {
            name: float(distinct_values[0])
            for name, values in self._values.items()
            if format_lagged_name(name, 1) not in network.nodes
            and len(distinct_values := np.unique(values[np.isfinite(values)])) == 1
        }
        self._values |= {
            name: np.full(rows.row_count, value) for name, value in self._constant_values.items()
        }
        is_complete = np.isfinite(list(self._values.values())).all(axis=0)
        if not is_complete.any():
            cluster_suffix = "" if cluster_label is None else f" of {cluster_label!r}"
            raise BnlearnError(f"no row{cluster_suffix} has every series, so no forecast can start")
        last_complete_row = order[np.flatnonzero(is_complete)[-1]]
        self._start_step = int(rows.design.time_steps[last_complete_row])
        self._timestamps = rows.design.timestamps
        self._start_row = int(last_complete_row)
        self._steps = rows.design.time_steps[order] - self._start_step
        self._complete_steps = set(self._steps[is_complete].tolist())
        self.supplied_steps = int(self._steps[-1])
        self.notes: list[Note] = []

    def simulate_steps(
        self, steps: int, particle_count: int, level: float, rng: np.random.Generator
    ) -> Iterator[ForecastEntry]:
        history_length = self._dynamics.lags + 2
        starts = range(0, max(-_MAX_WARM_UP_STEPS, self._steps[0] + history_length - 1) - 1, -1)
        complete_starts = (
            candidate
            for candidate in starts
            if self._complete_steps.issuperset(range(candidate - history_length + 1, candidate + 1))
        )
        start = next(complete_starts, min(starts, default=0))
        history = [
            self._get_last_observations(step)
            for step in range(start - history_length + 1, start + 1)
        ]
        particle_filter = ParticleFilter(self._network, history, particle_count, rng)
        calendar_summaries = {
            column.name: self._summarize_calendar_column(column, steps)
            for column in self._dynamics.calendar_columns
        }
        for step in range(start + 1, steps + 1):
            known = self._get_known_values(step)
            values, effective_fraction = particle_filter.advance_step(known)
            if step < 1:
                continue
            if effective_fraction < _MIN_EFFECTIVE_FRACTION and not self.notes:
                self.notes.append(NoteKind.UNLIKELY_FUTURE(step=step))
            time = self._dynamics.clock.format_time(self._timestamps, self._start_row, step)
            for variable in (
                variable
                for variable in self._variables
                if variable.name not in self._constant_values
            ):
                yield ForecastEntry(
                    step=step,
                    name=variable.name,
                    time=time,
                    group=self._cluster_label,
                    known=variable.name in known,
                    **_summarize_particles(variable, values[variable.name], level),  # type: ignore[arg-type]
                )
            for name, summaries in calendar_summaries.items():
                yield ForecastEntry(
                    step=step,
                    name=name,
                    time=time,
                    group=self._cluster_label,
                    known=True,
                    **summaries[step - 1],
                )

    def get_history(self, max_steps: int = 200) -> dict[str, list[float]]:
        steps = range(max(1 - max_steps, self._steps[0]), 1)
        history_rows = [self._get_last_observations(step) for step in steps]
        names = [variable.name for variable in self._variables if variable.bins]
        names += [column.name for column in self._dynamics.calendar_columns if not column.states]
        return {name: [row[name] for row in history_rows] for name in names}

    def _summarize_calendar_column(
        self, column: CalendarColumn, steps: int
    ) -> list[dict[str, Any]]:
        """Return `ForecastEntry` fields for steps 1 to `steps`, with the same states in each."""
        local_times = np.concatenate([self._get_local_time(step + 1) for step in range(steps)])
        values = column.compute_values(local_times)
        states = dict.fromkeys([*column.states, *values], 0.0)
        summaries: list[dict[str, Any]] = []
        for value in values:
            summaries.append({"distribution": states | {value: 1.0}} if column.states else {})
            if np.isfinite(number := parse_state_value(str(value))):
                summaries[-1] |= {"mean": number, "interval": (number, number)}
        return summaries

    def _get_known_values(self, step: int) -> dict[str, float]:
        known = self._compute_calendar_values(step) | self._constant_values
        for row_index in np.flatnonzero(self._steps == step):
            row = {name: float(values[row_index]) for name, values in self._values.items()}
            known |= {name: value for name, value in row.items() if np.isfinite(value)}
        return known

    def _get_last_observations(self, step: int) -> dict[str, float]:
        """Return each series' last observation up to `step`, or its first if there is none."""
        latest_values = self._compute_calendar_values(step)
        for name, values in self._values.items():
            is_known = np.isfinite(values)
            index = int(np.searchsorted(self._steps[is_known], step, "right")) - 1
            latest_values[name] = float(values[is_known][max(index, 0)])
        return latest_values

    def _compute_calendar_values(self, step: int) -> dict[str, float]:
        calendar_values = compute_calendar_values(
            self._time_column, self._dynamics.seasons, np.array([self._start_step + step])
        )
        for column in self._dynamics.calendar_columns:
            calendar_values[column.name] = column.encode_values(self._get_local_time(step))
        return {name: float(values[0]) for name, values in calendar_values.items()}

    def _get_local_time(self, step: int) -> np.ndarray:
        """Return the wall-clock time of `step`, as an array of one element."""
        timestamp = self._dynamics.clock.shift_time(self._timestamps, self._start_row, step)
        return np.array([timestamp.tz_localize(None).to_datetime64()])


def _summarize_particles(variable: Variable, values: np.ndarray, level: float) -> dict[str, object]:
    summary: dict[str, object] = {}
    if not variable.bins:
        proportions = np.bincount(values.astype(int), minlength=len(variable.states)) / len(values)
        summary["distribution"] = dict(zip(variable.states, proportions.tolist(), strict=True))
        if not variable.is_numeric:
            return summary
        values = variable.state_values[values.astype(int)]
    bounds = np.quantile(values, compute_tail_probabilities(level), method="nearest")
    mean = values.mean() if np.ptp(values) else values[0]
    return summary | {"mean": float(mean), "interval": tuple(bounds.tolist())}
