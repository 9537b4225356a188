"""Selects the cluster and time columns from the options, or else infers them from the data."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.clock import read_timestamps
from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, check_names
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.clusters import (
    get_cluster_ids,
    infer_cluster_column,
    is_cluster_identifier,
)
from bnlearn_cli.preprocessing.profile import ColumnProfile
from bnlearn_cli.preprocessing.time_index import compute_steps, infer_time_column


def assign_clusters_and_times(
    dataset: Dataset,
    table: DataTable,
    options: ReadOptions,
    variables: Collection[str],
    may_infer: bool = True,
) -> tuple[Dataset, dict[str, ColumnReason]]:
    """Return `dataset` with its clusters and times, and the roles of design-only columns.

    `table` has the rows of `dataset`. None of `variables` is inferred to be the group.
    """
    check_names(
        table.display_names, group=filter(None, [options.group]), time=filter(None, [options.time])
    )
    may_infer &= not options.independent_rows
    if not (options.group or options.time) and (dataset.design.has_frequencies or not may_infer):
        return dataset, {}
    columns = zip(
        table.display_names, table.columns, table.infer_decimal_marks(options), strict=True
    )
    profiles = {
        name: ColumnProfile(name, column, options, decimal)
        for name, column, decimal in columns
        if name
        not in (options.weight, options.sampling_weight, options.intervened, table.weight_column)
    }
    group, time, design = options.group, options.time, dataset.design
    if may_infer and not group:
        excluded = {*variables, time, *filter(options.is_exogenous, profiles)}
        group = infer_cluster_column(
            [profiles[name] for name in profiles.keys() - excluded], dataset
        )
    notes, roles = [], {}
    if group and (cluster_ids := get_cluster_ids(profiles[group])).any():
        design = replace(design, group_column=group, cluster_ids=cluster_ids)
        notes.append(NoteKind.CLUSTERED(name=group, units=int(cluster_ids.max()) + 1))
    if group and (options.group or is_cluster_identifier(profiles[group])):
        roles[group] = ColumnReason.GROUP
    if may_infer and not time:
        candidates = {
            name: profile
            for name, profile in profiles.items()
            if name != group and not profile.name_hints.is_birth
        }
        time = infer_time_column(candidates, replace(dataset, design=design))
    if time:
        timestamps = _read_timestamps(profiles[time])
        time_steps = compute_steps(timestamps, design.cluster_ids)
        design = replace(design, time_column=time, timestamps=timestamps, time_steps=time_steps)
        notes.append(NoteKind.SERIALLY_CORRELATED(name=time))
        if time not in dataset.names or profiles[time].has_dates:
            roles[time] = ColumnReason.TIME
    roles = {name: role for name, role in roles.items() if name not in variables}
    return replace(dataset, design=design, notes=[*dataset.notes, *notes]), roles


def _read_timestamps(profile: ColumnProfile) -> np.ndarray:
    timestamps = read_timestamps(profile.column, profile.decimal)
    if np.isnan(timestamps).mean() >= 0.5:
        example = profile.column.get_cell(int(np.isnan(timestamps).argmax()))
        raise BnlearnError(f"`time` needs dates or numbers, but {profile.name!r} has {example!r}")
    return timestamps
