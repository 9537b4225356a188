"""Adds lagged variables to a time series, as columns named like `sales[t-1]`."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.clock import TimeIndex, argsort_by_time, to_local_time
from bnlearn_cli.data.dataset import Dataset, get_code_dtype
from bnlearn_cli.data.sampling_design import SamplingDesign, factorize_values
from bnlearn_cli.data.table import check_size
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, UsageError, format_count
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.bins import (
    DEFAULT_BIN_COUNT,
    apply_bin_edges,
    compute_quantile_edges,
)
from bnlearn_cli.preprocessing.calendar_columns import find_calendar_columns
from bnlearn_cli.preprocessing.dynamics import (
    TemporalSpec,
    compute_calendar_values,
    format_lagged_name,
    format_season_name,
)
from bnlearn_cli.preprocessing.outliers import drop_multivariate_outliers
from bnlearn_cli.preprocessing.seasons import find_seasons, is_short_period

_MIN_NONSTATIONARY_AUTOCORRELATION = 0.9  # at lag 1
_MIN_ROWS = 10


def build_dynamic_dataset(dataset: Dataset, lags: int) -> tuple[Dataset, TemporalSpec]:
    """Return the lagged dataset, and the time index and seasons inferred from `dataset`."""
    if dataset.design.timestamps is None:
        raise UsageError("`lags` needs `time`, the column that says when each row was recorded")
    if dataset.design.has_frequencies:
        raise UsageError("`lags` needs one row for each step, so it takes no `weight`")
    _check_times(dataset.design)
    time_index = TimeIndex.from_timestamps(dataset.design.timestamps, dataset.design.cluster_ids)
    dataset = drop_multivariate_outliers(
        align_to_time_index(dataset, time_index), NoteKind.OUTLIER_STEPS
    )
    assert dataset.design.time_steps is not None
    check_size(dataset.row_count, len(dataset.names) * (lags + 1))
    columns = find_calendar_columns(dataset)
    calendar_names = [column.name for column in columns]
    series = dataset.select_columns([name for name in dataset.names if name not in calendar_names])
    seasons = [
        period
        for period in find_seasons(series.compute_standardized_values(), dataset.design.time_steps)
        if format_season_name(period) not in dataset.column_index
        and not any(  # A calendar column such as the weekday replaces its season.
            len(column.states) == period
            and _is_determined_by_key(dataset, column.name, dataset.design.time_steps % int(period))
            for column in columns
        )
    ]
    temporal_spec = TemporalSpec(lags, time_index, seasons, columns)
    dataset = replace(
        dataset, notes=[*dataset.notes, *NoteKind.CALENDAR_COLUMNS.build_notes(calendar_names)]
    )
    return add_lagged_variables(dataset, temporal_spec), temporal_spec


def align_to_time_index(dataset: Dataset, time_index: TimeIndex) -> Dataset:
    """Convert the times to steps of `time_index`, and drop the time variable.

    Raises BnlearnError if a time is off the grid, or occurs twice in a cluster.
    """
    design = dataset.design
    assert design.timestamps is not None
    _check_times(design)
    steps, is_regular = time_index.compute_steps(design.timestamps, design.cluster_ids)
    if not is_regular.all():
        irregular_time = time_index.format_time(design.timestamps, int(is_regular.argmin()))
        raise BnlearnError(
            f"the times in {design.time_column!r} are uneven: {irregular_time} is no whole number "
            "of steps after the one before. Round them to one grid, such as whole days, or number "
            "the rows and give that column as `time`"
        )
    order, is_first = argsort_by_time(steps, design.cluster_ids)
    if (is_duplicate := ~is_first & (np.diff(steps[order], prepend=0) == 0)).any():
        group_suffix = f" for one {design.group_column}" if design.group_column else ""
        duplicate_time = time_index.format_time(design.timestamps, order[is_duplicate][0])
        raise BnlearnError(
            f"{design.time_column!r} has {duplicate_time} twice{group_suffix}. Keep one row for "
            "each time or, if there are several series, name their column with `group`"
        )
    series = dataset.select_columns([name for name in dataset.names if name != design.time_column])
    notes = [note for note in dataset.notes if note.kind is not NoteKind.SERIALLY_CORRELATED]
    return replace(series, design=replace(series.design, time_steps=steps), notes=notes)


def _check_times(design: SamplingDesign) -> None:
    assert design.timestamps is not None
    if (is_missing := np.isnan(design.timestamps)).any():
        raise BnlearnError(
            f"row {is_missing.argmax() + 1:,} has no date or number in {design.time_column!r}"
        )


def add_lagged_variables(
    dataset: Dataset, temporal_spec: TemporalSpec, series: Collection[str] | None = None
) -> Dataset:
    """Return the rows that have all their lags, with lagged and calendar variables added.

    `series` names the variables to lag. By default, they are those that neither the cluster nor the
    calendar determines.
    """
    design = dataset.design
    assert design.time_steps is not None
    assert design.time_column is not None
    calendar_names = {column.name for column in temporal_spec.calendar_columns}
    dataset = dataset.select_columns([name for name in dataset.names if name not in calendar_names])
    series = _find_time_varying(dataset, temporal_spec) if series is None else series
    order, is_first = argsort_by_time(design.time_steps, design.cluster_ids)
    cluster_ids = np.cumsum(is_first)
    steps = design.time_steps[order]
    lags = temporal_spec.lags
    has_all_lags = (cluster_ids[lags:] == cluster_ids[:-lags]) & (
        steps[lags:] - steps[:-lags] == lags
    )
    positions = lags + np.flatnonzero(has_all_lags)
    if len(positions) < _MIN_ROWS:
        raise BnlearnError(
            f"only {format_count(len(positions), 'row')} have all of the "
            f"{format_count(lags, 'step')} before them, and at least {_MIN_ROWS} must; "
            "try fewer `lags`"
        )
    current = dataset.take_rows(order[positions])
    variables = list(current.variables)
    codes = list(current.codes)
    values = dict(current.values)
    for lag in range(1, lags + 1):
        lagged = dataset.select_columns(list(series)).take_rows(order[positions - lag])
        variables += [
            replace(variable, name=format_lagged_name(variable.name, lag))
            for variable in lagged.variables
        ]
        codes += list(lagged.codes)
        values |= {
            format_lagged_name(name, lag): numbers for name, numbers in lagged.values.items()
        }
    periods = [np.inf, *temporal_spec.seasons]
    calendar_values = compute_calendar_values(
        design.time_column, temporal_spec.seasons, steps[positions]
    )
    for period, (name, numbers) in zip(periods, calendar_values.items(), strict=True):
        variable, calendar_codes = _build_calendar_variable(name, numbers, period)
        variables.append(variable)
        codes.append(calendar_codes)
        if variable.bins:
            values[name] = numbers
    for column in temporal_spec.calendar_columns:
        assert current.design.timestamps is not None
        numbers = column.encode_values(to_local_time(current.design.timestamps))
        if column.states:
            variable = Variable(column.name, tuple(column.states), ordered=column.field == "year")
            column_codes = numbers.astype(get_code_dtype(len(column.states)))
        else:
            variable, column_codes = _build_calendar_variable(column.name, numbers, np.inf)
            values[column.name] = numbers
        variables.append(variable)
        codes.append(column_codes)
    added_names = frozenset(variable.name for variable in variables[len(dataset.names) :])
    if conflicts := added_names.intersection(dataset.names):
        raise BnlearnError(f"the data have a column {min(conflicts)!r}, whose name `lags` needs")
    dropped_rows = format_count(dataset.row_count - len(positions), "row")
    notes = [
        *dataset.notes,
        NoteKind.INCOMPLETE_LAGS(steps=format_count(lags, "step"), rows=dropped_rows),
    ]
    notes += [
        NoteKind.SEASON(name=format_season_name(period), period=period)
        for period in temporal_spec.seasons
    ]
    return Dataset(
        variables,
        np.array(codes),
        replace(current.design, lagged_variables=added_names),
        notes,
        dataset.excluded_columns,
        values,
    )


def interpolate_missing(dataset: Dataset) -> Dataset:
    """Impute missing values in time order: linearly if continuous, or else by the last state."""
    assert dataset.design.time_steps is not None
    dataset = dataset.take_rows(
        argsort_by_time(dataset.design.time_steps, dataset.design.cluster_ids)[0]
    )
    codes = dataset.codes.copy()
    values = dict(dataset.values)
    row_indices = np.arange(dataset.row_count)
    for column_index in np.flatnonzero(
        dataset.has_missing_by_column & (dataset.codes.min(axis=1) < dataset.state_counts)
    ).tolist():
        name = dataset.names[column_index]
        is_missing = codes[column_index] == dataset.state_counts[column_index]
        observed_rows = row_indices[~is_missing]
        codes[column_index] = codes[
            column_index,
            observed_rows[(np.searchsorted(observed_rows, row_indices, "right") - 1).clip(0)],
        ]
        if name in values and (is_finite := np.isfinite(values[name])).any():
            interpolated = np.interp(row_indices, row_indices[is_finite], values[name][is_finite])
            values[name] = np.where(is_missing, interpolated, values[name])
            codes[column_index, is_missing] = np.searchsorted(
                dataset.variables[column_index].bins, interpolated[is_missing], "right"
            )
    return replace(dataset, codes=codes, values=values)


def find_nonstationary_series(dataset: Dataset) -> list[str]:
    """Return the continuous variables of a lagged dataset whose lag-1 autocorrelation is near 1."""
    nonstationary = []
    for name, current in dataset.values.items():
        if (previous := dataset.values.get(format_lagged_name(name, 1))) is not None:
            is_observed = np.isfinite(current - previous)
            differences = (current - previous)[is_observed]
            if (
                len(differences)
                and differences.var()
                < 2 * (1 - _MIN_NONSTATIONARY_AUTOCORRELATION) * current[is_observed].var()
            ):
                nonstationary.append(name)
    return nonstationary


def _find_time_varying(dataset: Dataset, temporal_spec: TemporalSpec) -> list[str]:
    assert dataset.design.time_steps is not None
    cluster_ids = (
        np.zeros(dataset.row_count, int)
        if dataset.design.cluster_ids is None
        else dataset.design.cluster_ids
    )
    keys = [
        factorize_values(cluster_ids),
        *(
            dataset.design.time_steps % int(period)
            for period in temporal_spec.seasons
            if is_short_period(period)
        ),
    ]
    return [
        name
        for name in dataset.names
        if not any(_is_determined_by_key(dataset, name, key) for key in keys)
    ]


def _is_determined_by_key(dataset: Dataset, name: str, key: np.ndarray) -> bool:
    """Test whether all rows with the same `key` have the same value of the variable `name`."""
    values = np.nan_to_num(dataset.values.get(name, dataset.codes[dataset.column_index[name]]))
    value_by_key = np.zeros(key.max() + 1)
    value_by_key[key] = values
    return bool((value_by_key[key] == values).all())


def _build_calendar_variable(
    name: str, numbers: np.ndarray, period: float
) -> tuple[Variable, np.ndarray]:
    if is_short_period(period):
        return Variable(name, tuple(map(str, range(int(period))))), numbers.astype(np.uint8)
    bin_edges = compute_quantile_edges(numbers, None, DEFAULT_BIN_COUNT) or (float(numbers[0]) + 1,)
    return apply_bin_edges(
        Variable(name, ()), np.zeros(len(numbers), np.uint8), numbers, None, bin_edges
    )
