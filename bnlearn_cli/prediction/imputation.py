"""Imputes the missing cells of an input table."""

from collections.abc import Iterator

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.labels import normalize_label
from bnlearn_cli.data.missing_tokens import find_missing_tokens
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.data.variable import NOT_APPLICABLE
from bnlearn_cli.inference.prediction import predict_rows
from bnlearn_cli.network.network import (
    Network,
    get_target,
)
from bnlearn_cli.prediction.result import OutputColumn


def choose_imputations(network: Network, dataset: Dataset, imputed: Dataset) -> np.ndarray:
    """Replace each missing-value state with the most probable other state. Not-applicable stays.

    A classifier's bins have very different widths, so a binned variable takes its median bin.
    """
    codes = imputed.codes.copy()
    for column_index, variable in enumerate(imputed.variables):
        uses_median = bool(variable.bins and get_target(network))
        is_missing = (dataset.codes[column_index] == len(variable.states)) & uses_median
        missing_state = len(variable.states)
        if variable.gap_state not in (None, NOT_APPLICABLE) and len(variable.states) > 2:
            missing_state = variable.states.index(str(variable.gap_state))
            is_missing |= codes[column_index] == missing_state
        if not len(row_indices := np.flatnonzero(is_missing)):
            continue
        probabilities = predict_rows(
            network, imputed.take_rows(row_indices), variable.name
        ).probabilities
        probabilities[:, missing_state : missing_state + 1] = 0
        cumulative = probabilities[:, : variable.ordinal_state_count or None].cumsum(axis=1)
        best_states = (
            (2 * cumulative < cumulative[:, -1:]).sum(axis=1)
            if uses_median
            else probabilities.argmax(axis=1)
        )
        codes[column_index, row_indices] = np.where(
            np.isnan(probabilities).any(axis=1), codes[column_index, row_indices], best_states
        )
    return codes


def build_input_columns(
    table: DataTable,
    dataset: Dataset,
    imputed_codes: np.ndarray | None,
    network: Network,
    read_options: ReadOptions,
) -> Iterator[OutputColumn]:
    """Yield the input columns verbatim. Only missing values are imputed, never unknown states."""
    index_by_name = {normalize_label(name): index for name, index in dataset.column_index.items()}
    decimal_marks = table.infer_decimal_marks(read_options)
    for name, column, decimal_mark in zip(table.names, table.columns, decimal_marks, strict=True):
        labels, codes = column.factorize_labels()
        is_missing = None
        if imputed_codes is not None and (column_index := index_by_name.get(name)) is not None:
            variable = dataset.variables[column_index]
            preprocessing = network.cleaning.add_missing_tokens(
                [*read_options.missing, *variable.missing]
            )
            missing_tokens = find_missing_tokens(
                labels,
                preprocessing,
                decimal_mark,
                set(variable.states) - {variable.gap_state or ""},
            )
            is_missing = np.array([label in missing_tokens for label in labels])[codes] & (
                imputed_codes[column_index] != dataset.codes[column_index]
            )
            if variable.applicability:
                is_missing &= imputed_codes[column_index] != variable.states.index(NOT_APPLICABLE)
            codes = np.where(
                is_missing, len(labels) + imputed_codes[column_index].astype(codes.dtype), codes
            )
            mean_count = len(variable.means)
            labels += [
                label.replace(".", decimal_mark or ".") if state_index < mean_count else label
                for state_index, label in enumerate(variable.get_labels(True))
            ]
        yield OutputColumn(name, codes, labels, is_missing)
