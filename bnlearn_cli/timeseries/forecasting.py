"""Forecast every cluster of a panel, and collect the notes."""

from collections.abc import Sequence

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.errors import format_count
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.timeseries.result import Forecast
from bnlearn_cli.timeseries.simulation import SeriesSimulator

_PARTICLE_COUNT_BOUNDS = 1000, 20_000  # per cluster
_TOTAL_PARTICLE_BUDGET = 200_000
DEFAULT_STEPS = 10


def forecast_series(
    network: Network,
    dataset: Dataset,
    cluster_labels: Sequence[str | None],
    steps: int | None,
    level: float,
    seed: int,
) -> Forecast:
    """Forecast each cluster of `dataset`, with prediction intervals of probability mass `level`.

    `cluster_labels` is indexed by cluster ID. If `steps` is None, the horizon is the largest number
    of future steps that a cluster supplies values for, up to `limits.MAX_FORECAST_STEPS`, or
    `DEFAULT_STEPS` if no cluster supplies any.
    """
    assert network.dynamics is not None
    cluster_ids = (
        np.zeros(dataset.row_count, int)
        if dataset.design.cluster_ids is None
        else dataset.design.cluster_ids
    )
    particle_count = int(
        np.clip(_TOTAL_PARTICLE_BUDGET // len(cluster_labels), *_PARTICLE_COUNT_BOUNDS)
    )
    rng = np.random.default_rng(seed)
    rows_by_cluster = np.split(
        np.argsort(cluster_ids, kind="stable"), np.cumsum(np.bincount(cluster_ids))[:-1]
    )
    simulators = [
        SeriesSimulator(network, network.dynamics, dataset.take_rows(row_indices), cluster_label)
        for row_indices, cluster_label in zip(rows_by_cluster, cluster_labels, strict=True)
    ]
    steps = steps or min(
        max(simulator.supplied_steps for simulator in simulators), limits.MAX_FORECAST_STEPS
    )
    forecasts = [
        entry
        for simulator in simulators
        for entry in simulator.simulate_steps(steps or DEFAULT_STEPS, particle_count, level, rng)
    ]
    notes = [*dataset.notes, *(note for simulator in simulators for note in simulator.notes)]
    notes += NoteKind.CALENDAR_COLUMNS.build_notes(
        column.name for column in network.dynamics.calendar_columns
    )
    supplied = [entry for entry in forecasts if entry.known and entry.name in dataset.column_index]
    if known_names := list(dict.fromkeys(entry.name for entry in supplied)):
        last_step = max(entry.step for entry in supplied)
        notes.append(
            NoteKind.KNOWN_FUTURE(steps=format_count(last_step, "step"), names=known_names)
        )
    return Forecast(forecasts, level, simulators[0].get_history(), list(dict.fromkeys(notes)))
