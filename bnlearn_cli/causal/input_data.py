"""Select and encode the columns of a data table that an effect estimate needs."""

from collections.abc import Sequence
from dataclasses import replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import COLUMN_OPTIONS, ReadOptions
from bnlearn_cli.errors import UsageError, check_names, split_names
from bnlearn_cli.network.network import Model, Network, get_structure
from bnlearn_cli.preprocessing.applicability import mark_not_applicable
lazy from bnlearn_cli.data.table import DataTable
lazy from bnlearn_cli.loading.options import inherit_design_options
lazy from bnlearn_cli.loading.samples import read_samples
lazy from bnlearn_cli.preprocessing.encoder import encode_table


def read_effect_data(
    network: Model | None,
    table: DataTable,
    names: Sequence[str],
    covariates: Sequence[str],
    read_options: ReadOptions,
) -> Dataset:
    """Encode `names` and `covariates`, by the network's fit metadata unless `read_options` override
    it. One of `covariates` may be the cluster column."""
    required_columns = list(dict.fromkeys([*names, *covariates]))
    metadata = network.origin if isinstance(network, Network) else None
    overrides_encoding = read_options.get_explicit_options().intersection(COLUMN_OPTIONS) or any(
        rule.type not in (None, "skip") or rule.states for rule in read_options.rules.values()
    )
    if (
        not isinstance(network, Network)
        or metadata is None
        or (overrides_encoding and not network.dynamics)
    ):
        read_options = (
            inherit_design_options(
                read_options.merge_with_defaults(metadata.reading), metadata.reading, table
            )
            if metadata
            else read_options
        )
        dataset = encode_table(
            table, read_options, required_columns, True, set(covariates).difference(names)
        )
        return mark_not_applicable(dataset, required_columns)
    # `columns` and `exclude` only mark variables as unobserved.
    read_options = replace(read_options, columns=(), exclude=())
    return read_samples(
        network, table, read_options, [name for name in required_columns if name in network.nodes]
    )


def find_absent_variables(
    network: Model, table: DataTable, read_options: ReadOptions, required: Sequence[str]
) -> list[str]:
    """Return the graph's variables that `table` lacks. Raise if one of them is `required`."""
    structure = get_structure(network)
    variables = network.variables if isinstance(network, Network) else []
    column_names = set(table.display_names)
    present = column_names | {
        variable.name for variable in variables if column_names & {*variable.indicators}
    }
    present -= set(split_names(read_options.exclude, present))
    present &= set(split_names(read_options.columns, present) or present)
    present.update(structure.knowledge.past)
    for name in set(structure.unobserved).intersection(required) - present:
        raise UsageError(
            f"{name!r} is latent, so its effects can be estimated only from the CPTs; omit `data`"
        )
    check_names(present, needed=required)
    return [
        name for name in network.nodes if name not in present and name not in structure.selected
    ]
