"""The columns that local models fit. Every excluded row is encoded as a missing value.

The variables are followed by two kinds of auxiliary column, and last by a constant, at index -1.

- In the rows where a variable was intervened on, it counts as a parent but not as a child. So it
  has a second *child column*, which is missing in those rows.
- A test compares two families on the same rows. So a variable with missing values has a *filter*:
  a one-state column with the same missing values. As a parent, it only excludes those rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.variable import Variable

NO_PARENT = -1
_CONSTANT = Variable("", ("",))


@dataclass(frozen=True)
class ScoreColumns:
    data: Dataset  # all the columns; names may repeat
    variable_count: int  # the leading columns, which are the original variables
    child_columns: np.ndarray  # [variable]: its child column
    filter_columns: np.ndarray  # [variable]: its filter, or -1 if it has no missing values
    is_continuous: np.ndarray  # [column]
    is_lagged: np.ndarray  # [variable]; a lagged variable is never a child

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> ScoreColumns:
        variable_count = len(dataset.names)
        variables = list(dataset.variables)
        auxiliary_codes = []
        child_columns = np.arange(variable_count)
        for name, is_intervened in dataset.design.intervened.items():
            index = dataset.column_index[name]
            child_columns[index] = len(variables)
            variables.append(dataset.variables[index])
            auxiliary_codes.append(
                np.where(is_intervened, dataset.state_counts[index], dataset.codes[index])
            )
        filter_columns = np.full(variable_count, NO_PARENT)
        for index in np.flatnonzero(dataset.has_missing_by_column).tolist():
            filter_columns[index] = len(variables)
            variables.append(_CONSTANT)
            auxiliary_codes.append(dataset.codes[index] == dataset.state_counts[index])
        variables.append(_CONSTANT)
        auxiliary_codes.append(np.zeros(dataset.row_count, bool))
        codes = np.vstack(
            [dataset.codes, *auxiliary_codes], dtype=dataset.codes.dtype, casting="unsafe"
        )
        is_continuous = np.array([variable.name in dataset.values for variable in variables])
        extended_dataset = replace(dataset.drop_interventions(), variables=variables, codes=codes)
        is_lagged = np.array([name in dataset.design.lagged_variables for name in dataset.names])
        return cls(
            extended_dataset,
            variable_count,
            child_columns,
            filter_columns,
            is_continuous,
            is_lagged,
        )
