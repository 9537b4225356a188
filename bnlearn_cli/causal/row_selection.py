"""Selects the rows for an effect estimate, and rejects data that cannot support one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli.causal.data_estimation import get_numeric_values, get_outcome_values
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.sampling_design import factorize_values
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, format_count, format_list
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.bins import apply_bin_edges, compute_quantile_edges

_MIN_ARM_ROWS = 3
_MIN_ROWS_PER_DOSE, _MAX_DOSE_LEVELS, _DOSE_BIN_COUNT = 10, 12, 5


def select_usable_rows(
    dataset: Dataset, query: EffectQuery, confounders: Sequence[str], requires_outcome: bool
) -> Dataset:
    """Select the rows with an observed treatment and instrument, and no other intervention. The
    outcome may be missing unless `requires_outcome`."""
    x, y = query.x, query.y
    required_columns = [x, query.instrument] if query.instrument else [x]
    is_complete = dataset.select_columns(required_columns).get_complete_mask()
    if requires_outcome:
        required_columns.append(y)
        is_complete &= get_outcome_values(dataset, y)[1]
    other_interventions = (
        row_mask for name, row_mask in dataset.design.intervened.items() if name != x
    )
    is_eligible = ~np.any([np.zeros(dataset.row_count, bool), *other_interventions], axis=0)
    if not is_eligible.any():
        raise BnlearnError(f"every row has an intervention on a variable other than {x}")
    names = list(dict.fromkeys([x, y, *confounders, *query.auxiliary_variables]))
    selected = (
        dataset.select_columns(names)
        .take_rows(np.flatnonzero(is_complete & is_eligible))
        .drop_interventions()
    )
    if empty_columns := [
        name for name in names if not selected.select_columns([name]).get_complete_mask().any()
    ]:
        raise BnlearnError(
            f"no row has a value for each of {format_list(dict.fromkeys([x, *empty_columns]))}"
        )
    notes = []
    if not is_eligible.all():
        notes.append(NoteKind.OTHER_INTERVENTIONS_EXCLUDED(x=x))
    if not is_complete.all():
        incomplete_columns = [
            name
            for name in required_columns
            if dataset.has_missing_by_column[dataset.column_index[name]]
        ]
        excluded_rows = format_count(
            dataset.take_rows(np.flatnonzero(~is_complete)).design.case_count, "row"
        )
        notes.append(NoteKind.INCOMPLETE_ROWS(rows=excluded_rows, names=incomplete_columns))
    if selected.has_missing_by_column[1]:
        notes.append(NoteKind.OUTCOME_WEIGHTED(y=y))
    design = selected.design
    if (
        selected.values
        or design.is_survey
        or design.is_dependent
        or selected.has_missing_by_column[2:].any()
    ):
        return replace(selected.sort_rows_by_hash(), notes=notes)
    return replace(selected.aggregate_rows(), notes=notes)


def discretize_treatment(dataset: Dataset, x: str) -> Dataset:
    """Bin a discrete numeric treatment with many or rare values, for its dose-response curve."""
    column_index = dataset.column_index[x]
    variable = dataset.variables[column_index]
    if variable.bins or not variable.is_numeric or len(variable.states) <= _DOSE_BIN_COUNT:
        return dataset
    row_counts = np.bincount(
        dataset.codes[column_index], dataset.design.frequencies, len(variable.states)
    )
    if (
        len(variable.states) <= _MAX_DOSE_LEVELS
        and row_counts[: len(variable.states)].min() >= _MIN_ROWS_PER_DOSE
    ):
        return dataset
    values = get_numeric_values(dataset, x)
    if not (bin_edges := compute_quantile_edges(values, dataset.weights, _DOSE_BIN_COUNT)):
        return dataset
    codes = dataset.codes.copy()
    variables = list(dataset.variables)
    zero_codes = np.zeros(dataset.row_count, codes.dtype)
    variables[column_index], codes[column_index] = apply_bin_edges(
        Variable(x, ()), zero_codes, values, dataset.weights, bin_edges
    )
    return replace(dataset, variables=variables, codes=codes, values={**dataset.values, x: values})


def find_small_arms(
    dataset: Dataset, x: str, y: str, row_mask: np.ndarray | bool = True
) -> list[str]:
    """Return the states of x with too few observed outcomes among the rows in `row_mask`."""
    states = dataset.variables[dataset.column_index[x]].states
    counts = dataset.design.frequencies * get_outcome_values(dataset, y)[1] * row_mask
    row_counts = np.bincount(dataset.codes[dataset.column_index[x]], counts, len(states))
    return [
        state
        for state, row_count in zip(states, row_counts, strict=True)
        if row_count < _MIN_ARM_ROWS
    ]


def check_arm_sizes(dataset: Dataset, x: str, y: str) -> None:
    if small_arms := find_small_arms(dataset, x, y):
        raise BnlearnError(
            f"under {_MIN_ARM_ROWS} complete rows have {x} = {format_list(small_arms)}; "
            "mark that `missing`"
        )
    if dataset.design.cluster_ids is None:
        return
    for code, state in enumerate(dataset.variables[dataset.column_index[x]].states):
        if not np.ptp(dataset.design.cluster_ids[dataset.codes[dataset.column_index[x]] == code]):
            raise BnlearnError(
                f"treatment level {x}={state} occurs in 1 cluster of "
                f"group={dataset.design.group_column!r}; "
                "cluster-robust variance requires at least 2"
            )


def check_outcome_applies(dataset: Dataset, query: EffectQuery) -> None:
    applicability = dataset.variables[dataset.column_index[query.y]].applicability
    if applicability and applicability.variable == query.x and applicability.excluded_states:
        raise BnlearnError(
            f"{query.y} is not applicable where {query.x} = "
            f"{format_list(applicability.excluded_states)}, "
            "so the effect is undefined; use only the other rows, or give those a value"
        )


def remove_clusters(dataset: Dataset) -> Dataset:
    notes = [note for note in dataset.notes if note.kind is not NoteKind.CLUSTERED]
    return replace(
        dataset, design=replace(dataset.design, cluster_ids=None, group_column=None), notes=notes
    )


def varies_within_clusters(dataset: Dataset, name: str) -> bool:
    assert dataset.design.cluster_ids is not None
    is_observed = dataset.select_columns([name]).get_complete_mask()
    cluster_indices = factorize_values(dataset.design.cluster_ids[is_observed])
    return (
        np.unique([cluster_indices, dataset.get_values_or_codes(name)[is_observed]], axis=1).shape[
            1
        ]
        > cluster_indices.max() + 1
    )


def check_within_cluster_variation(dataset: Dataset, x: str) -> None:
    if not varies_within_clusters(dataset, x):
        raise BnlearnError(
            f"{x} never varies within one {dataset.design.group_column}, so no within-cluster "
            "effect is estimable. Remove it from `adjust`; the interval is cluster-robust anyway"
        )
