"""Encode a table's columns as the states of a network's variables."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli.data import labels
from bnlearn_cli.data.dataset import Dataset, get_code_dtype
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.applicability import apply_filters
from bnlearn_cli.preprocessing.columns import encode_with_variable
from bnlearn_cli.preprocessing.indicators import join_indicators
from bnlearn_cli.preprocessing.notes import describe_missing_values


def encode_variables(
    network: Network,
    variables: list[Variable],
    table: DataTable,
    options: ReadOptions,
    extend: bool,
    optional: Collection[str] = (),
) -> Dataset:
    one_hot_variables = (
        variable
        for variable in variables
        if variable.indicators and variable.name not in table.names
    )
    table = join_indicators(
        table,
        {
            variable.name: variable.indicators
            for variable in one_hot_variables
            if {*variable.indicators} <= {*table.names}
        },
    )
    skipped = {name for name, rule in options.rules.items() if rule.type == "skip"}
    column_indices = {
        column_name: column_index
        for column_index, column_name in enumerate(table.display_names)
        if column_name not in skipped
    }
    decimal_marks = table.infer_decimal_marks(
        options, network.origin.reading.decimal if network.origin else None
    )
    required = [variable.name for variable in variables if variable.name not in optional]
    absent = [name for name in required if labels.normalize_label(name) not in column_indices]
    if absent and (extend or absent == required):
        is_expert_prior = all(network.nodes[name].table.is_expert_prior for name in absent)
        hint = " (if it is never observed, write latent = true)" * is_expert_prior
        raise BnlearnError(
            f"the data have no column for {format_list(absent)}{hint}; "
            f"they have {format_list(column_indices)}"
        )
    notes = [*table.notes, *NoteKind.ABSENT_COLUMNS.build_notes(absent)]
    encoded_variables = []
    codes = []
    interpretations = []
    values = {}
    not_missing = (*network.cleaning.not_missing, *options.not_missing)
    preprocessing = replace(
        network.cleaning.add_missing_tokens(options.missing), not_missing=not_missing
    )
    for variable in variables:
        if (column_index := column_indices.get(labels.normalize_label(variable.name))) is None:
            encoded_variables.append(variable)
            codes.append(
                np.full(table.row_count, len(variable.states), get_code_dtype(len(variable.states)))
            )
            continue
        rule = options.rules.get(variable.name)
        column_preprocessing = preprocessing.add_missing_tokens((rule and rule.missing) or ())
        encoded = encode_with_variable(
            variable,
            table.columns[column_index],
            column_preprocessing,
            decimal_marks[column_index],
            extend,
        )
        if encoded.values is not None:
            values[variable.name] = encoded.values
        if encoded.new_states:
            kind = NoteKind.STATES_ADDED if extend else NoteKind.STATES_AS_MISSING
            notes.append(kind(name=variable.name, names=encoded.new_states))
        encoded_variables.append(encoded.interpretation.variable or variable)
        codes.append(encoded.codes)
        if variable.name not in optional:
            interpretations.append(encoded.interpretation)
    notes += describe_missing_values(interpretations)
    stacked = np.array(codes).reshape(-1, table.row_count)
    data = Dataset(
        encoded_variables, stacked, SamplingDesign(table.row_count), notes, values=values
    )
    return apply_filters(data, unobserved=optional)
