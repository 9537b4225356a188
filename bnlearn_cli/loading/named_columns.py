"""Read named columns without a model, for an entropy or an independence test."""

from dataclasses import replace

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import Names, split_names
from bnlearn_cli.preprocessing.applicability import mark_not_applicable
from bnlearn_cli.preprocessing.encoder import encode_table
from bnlearn_cli.preprocessing.notes import describe_bins
from bnlearn_cli.readers.sources import DataSource, read_table


def read_named_columns(
    source: DataSource, reading: ReadOptions | None, *groups: Names
) -> tuple[Dataset, list[list[str]]]:
    """Return the encoded columns of `groups`, and each group's column names."""
    options = reading or ReadOptions()
    table = read_table(source, options)
    group_names = [split_names(group, table.display_names) for group in groups]
    required = [name for group in group_names for name in group]
    data = mark_not_applicable(encode_table(table, options, required, only_required=True), required)
    bin_notes = describe_bins(variable for variable in data.variables if variable.name in required)
    return replace(data, notes=[*data.notes, *bin_notes]), group_names
