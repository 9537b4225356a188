"""Aligns variables with the states that a network declares for them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from bnlearn_cli.data.dataset import Dataset, get_code_dtype
from bnlearn_cli.data.options import PreprocessingOptions
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.notes import NoteKind


def apply_declared_states(
    dataset: Dataset, declared: Iterable[Variable], preprocessing: PreprocessingOptions
) -> Dataset:
    """Put the declared states first, in their order, whether or not they occur in `dataset`.

    A column that matches none of them uses another coding, and keeps its states.
    """
    variables, codes, unseen_states, unmatched_names = (
        list(dataset.variables),
        list(dataset.codes),
        [],
        [],
    )
    for declared_variable in declared:
        column_index = dataset.column_index[declared_variable.name]
        variable = variables[column_index]
        if variable.bins or declared_variable.bins:
            continue
        state_indices = [
            declared_variable.find_state_index(state, preprocessing) for state in variable.states
        ]
        if all(state_index is None for state_index in state_indices):
            unmatched_names.append(variable.name)
            continue
        states = list(declared_variable.states)
        # Matching states keep the labels that they have in the data.
        for state, state_index in zip(variable.states, state_indices, strict=True):
            if state_index is None or (
                states[state_index] in variable.states and states[state_index] != state
            ):
                states.append(state)
            elif state not in states:
                states[state_index] = state
        unseen_states += [
            f"{variable.name}={state}" for state in states if state not in variable.states
        ]
        variables[column_index] = replace(
            variable, states=tuple(states), ordered=declared_variable.ordered
        )
        code_mapping = np.array(
            [*map(states.index, variable.states), len(states)], get_code_dtype(len(states))
        )
        codes[column_index] = code_mapping[codes[column_index]]
    notes = [
        *dataset.notes,
        *NoteKind.UNSEEN_STATES.build_notes(unseen_states),
        *NoteKind.UNMATCHED_STATES.build_notes(unmatched_names),
    ]
    return replace(dataset, variables=variables, codes=np.stack(codes), notes=notes)
