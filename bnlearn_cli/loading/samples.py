"""Read samples into a model's variables, with their weights and sampling design."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.column_reason import ColumnReason
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError, UsageError, check_names, split_names
from bnlearn_cli.loading.encoding import encode_variables
from bnlearn_cli.loading.options import check_variable_options, inherit_design_options
from bnlearn_cli.network.network import Model, Network
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.preprocessing.applicability import mark_not_applicable
from bnlearn_cli.preprocessing.bins import compute_bin_means
from bnlearn_cli.preprocessing.dependence import assign_clusters_and_times
from bnlearn_cli.preprocessing.discretization import rebin_variables
from bnlearn_cli.preprocessing.dynamics import format_lagged_name
from bnlearn_cli.preprocessing.encoder import encode_table
from bnlearn_cli.preprocessing.interventions import attach_interventions
from bnlearn_cli.preprocessing.lags import add_lagged_variables, align_to_time_index
from bnlearn_cli.preprocessing.weights import check_frequency_table, extract_weights
from bnlearn_cli.readers.sources import DataSource, read_table


def read_samples(
    network: Model,
    source: DataSource,
    reading: ReadOptions | None,
    names: Collection[str] = (),
    infer_design: bool = True,
) -> Dataset:
    """Read samples of the variables `names` (by default all), adding any new states.

    With `infer_design`, a group or time column that the network lacks is inferred from the rows.
    """
    names = names or network.nodes
    options = reading or ReadOptions()
    table = read_table(source, options)
    if not isinstance(network, Network):  # A bare graph has no states, so the data decide them.
        return mark_not_applicable(encode_table(table, replace(options, columns=[*names]), names))
    if not network.dynamics or set(names) <= set(table.display_names):
        data = _read_variables(network, table, options, names, infer_design=infer_design)
        lagged_names = frozenset(network.structure.knowledge.past)
        return replace(data, design=replace(data.design, lagged_variables=lagged_names))
    unlagged_data = _read_unlagged_variables(network, table, options, extend=True)
    series = [name for name in unlagged_data.names if format_lagged_name(name, 1) in network.nodes]
    data = add_lagged_variables(unlagged_data, network.dynamics, series)
    data = rebin_variables(data, {name: network.nodes[name].variable.bins for name in data.values})
    return data.select_columns([name for name in network.nodes if name in names])


def read_with_fixed_variables(
    network: Network, table: DataTable, options: ReadOptions
) -> tuple[Dataset, ReadOptions]:
    """Read rows to refit the network's variables, and return options that fix their bin edges."""
    excluded = split_names(options.exclude, table.display_names)
    included = split_names(options.columns, table.display_names)
    check_names(table.display_names, columns=included, exclude=excluded)
    for name in set(table.display_names).intersection(network.nodes):
        if name in excluded or (included and name not in included):
            raise UsageError(f"column {name!r} is excluded, but the graph has it")
    data = _read_variables(network, table, replace(options, columns=(), exclude=()), network.nodes)
    excluded_columns = {
        name: ColumnReason.NOT_IN_NETWORK
        for name in table.display_names
        if name not in network.nodes
    }
    bin_edges = {variable.name: variable.bins for variable in network.variables if variable.bins}
    variables = [
        replace(
            variable,
            means=compute_bin_means(variable, codes, data.values[variable.name], data.weights),
        )
        if variable.name in data.values
        else variable
        for variable, codes in zip(data.variables, data.codes, strict=True)
    ]
    return replace(
        data, variables=variables, excluded_columns=excluded_columns
    ), options.set_bin_edges(bin_edges)


def read_series(
    network: Network, source: DataSource, reading: ReadOptions | None
) -> tuple[Dataset, list[str | None]]:
    """Return a dynamic network's unlagged variables on its time index, and the cluster labels."""
    options = reading or ReadOptions()
    options.reject_options("does not affect a forecast", "weight", "sampling_weight")
    table = read_table(source, options).drop_non_sample_rows()
    data = _read_unlagged_variables(network, table, options, extend=False)
    data = replace(
        data,
        notes=[
            note
            for note in data.notes
            if note.kind not in (NoteKind.MISSING_VALUES, NoteKind.CLUSTERED)
        ],
    )
    if data.design.cluster_ids is None:
        return data, [None]
    column = table.columns[table.display_names.index(str(data.design.group_column))]
    return data, [
        column.get_cell(row_index)
        for row_index in np.unique(data.design.cluster_ids, return_index=True)[1]
    ]


def _read_unlagged_variables(
    network: Network, table: DataTable, options: ReadOptions, extend: bool
) -> Dataset:
    assert network.dynamics is not None
    names = [name for name in network.nodes if not network.structure.knowledge.is_lagged(name)]
    time_column = network.origin.reading.time if network.origin else None
    if (
        options.independent_rows
        or time_column not in table.display_names
        or options.time not in (None, time_column)
    ):
        raise BnlearnError(f"a dynamic network needs timestamps in the column {time_column!r}")
    return align_to_time_index(
        _read_variables(network, table, options, names, extend), network.dynamics.clock
    )


def _read_variables(
    network: Network,
    table: DataTable,
    options: ReadOptions,
    names: Collection[str],
    extend: bool = True,
    infer_design: bool = True,
) -> Dataset:
    table, fit_options = (
        table.drop_non_sample_rows(),
        network.origin.reading if network.origin else options,
    )
    check_variable_options(network, options)
    is_weighted = bool(options.weight or options.sampling_weight)
    options = inherit_design_options(options, fit_options, table)
    if not is_weighted and (name := options.weight or options.sampling_weight):
        table = replace(table, notes=[*table.notes, NoteKind.WEIGHTS_AS_FITTED(name=name)])
    weighted = extract_weights(table, options)
    if weighted.weight_column is None:
        extra_columns = set(table.display_names) - network.nodes.keys() - options.rules.keys()
        weighted = replace(weighted, table=check_frequency_table(table, extra_columns))
    rules = filter(None, (network.nodes[name].variable.applicability for name in names))
    filters = {rule.variable for rule in rules}.intersection(table.display_names, network.nodes)
    variables = [
        variable
        for variable in network.variables
        if variable.name in names or variable.name in filters
    ]
    absent = [name for name in network.latent if name not in table.display_names]
    data = encode_variables(network, variables, weighted.table, options, extend, optional=absent)
    if not filters.issubset(names):
        data = data.select_columns([name for name in data.names if name in names])
    data = replace(data, design=weighted.design)
    data, _ = assign_clusters_and_times(data, weighted.table, options, network.nodes, infer_design)
    return attach_interventions(data, weighted.table, options)
