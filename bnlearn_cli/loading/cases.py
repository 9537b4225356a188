"""Read the rows to predict for, keeping one case per input row."""

from collections.abc import Collection

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.data.table import DataTable
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.loading.encoding import encode_variables
from bnlearn_cli.loading.options import check_variable_options, inherit_design_options
from bnlearn_cli.network.network import Network
from bnlearn_cli.preprocessing.dynamics import parse_lagged_name
from bnlearn_cli.preprocessing.weights import read_row_weights


def read_cases(
    network: Network, table: DataTable, options: ReadOptions, targets: Collection[str]
) -> Dataset:
    """Read every row for prediction. Absent columns and unknown states become missing values."""
    check_variable_options(network, options)
    options.reject_options(
        "does not affect a row's prediction", "group", "time", "independent_rows"
    )
    past_variables = network.structure.knowledge.past
    lagged = {name for name in past_variables if parse_lagged_name(name)[1]}
    if lagged and lagged.isdisjoint(table.display_names):
        raise BnlearnError(
            "a dynamic network predicts from lagged variables, so use bnlearn forecast"
        )
    optional = [*targets, *network.latent]
    return encode_variables(
        network, network.variables, table, options, extend=False, optional=optional
    )


def read_case_weights(network: Network, table: DataTable, options: ReadOptions) -> np.ndarray:
    """Return each row's weight in the scores, which is 0 for a non-sample row."""
    options = (
        inherit_design_options(options, network.origin.reading, table)
        if network.origin
        else options
    )
    is_sample = (
        np.ones(table.row_count, bool) if table.non_sample_mask is None else ~table.non_sample_mask
    )
    weighted = read_row_weights(table.drop_non_sample_rows(), options)
    weights = 1.0 * is_sample
    if weighted.weight_column is not None:
        weights[is_sample] = weighted.has_positive_weight
        weights[weights > 0] = weighted.design.effective_weights
    return weights
