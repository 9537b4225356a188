"""Translates state codes between two definitions of the same variables."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.variable import Variable


def recode_states(dataset: Dataset, variables: Sequence[Variable], dtype: DTypeLike) -> np.ndarray:
    """Return codes by [variable, row] into the states of `variables`, matched by label.

    A state that the target variable lacks becomes a missing value.
    """
    codes = np.empty((len(variables), dataset.row_count), dtype)
    for target_codes, variable in zip(codes, variables, strict=True):
        column_index, missing_code = dataset.column_index[variable.name], len(variable.states)
        code_by_state = {state: code for code, state in enumerate(variable.states)}
        source_states = dataset.variables[column_index].states
        lookup = [
            *(code_by_state.get(state, missing_code) for state in source_states),
            missing_code,
        ]
        target_codes[:] = np.array(lookup, dtype)[dataset.codes[column_index]]
    return codes
