"""The input layout of the regression kernels, and the selection of one family's rows."""

from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_inline_ir

# A variable's response type. With NO_TERMS, it cannot be a parent in a regression either.
NO_TERMS, NO_RESPONSE_TYPE, CONTINUOUS, ORDINAL, UNORDERED = range(5)
MAX_CLASSES = 16
MAX_TERMS = 160  # candidate terms per family


class StackedTerms(NamedTuple):
    """The fields of `terms.VariableTerms`, concatenated over all columns."""

    levels: np.ndarray  # [column, row]
    weights: np.ndarray  # [row]
    has_missing: np.ndarray  # [column]
    first_level: np.ndarray  # [column], followed by the end
    term_counts: np.ndarray  # [column]
    basis: np.ndarray  # [level, term]; term 0 is the constant
    factors: np.ndarray  # [2, level]: the first term, and its tanh, which saturates in the tails
    classes: np.ndarray  # [level]
    response_type: np.ndarray  # [column]
    response_counts: np.ndarray  # [column]: how many of its first terms are responses
    raw_scale_index: np.ndarray  # [column]: the index of the untransformed response
    scale_loss: np.ndarray  # [column, response]
    resolution: np.ndarray  # [column, response]


class FamilyRows(NamedTuple):
    """The rows on which one family is fitted. Its *members* are the child, then its parents."""

    members: np.ndarray  # [member]: its column
    levels: np.ndarray  # [level_index, row]
    level_index: np.ndarray  # [member]: its index in `levels`
    weights: np.ndarray  # [row]
    is_full_dataset: bool  # whether these are all the rows, unmerged and in their original order


class RowWorkspace(NamedTuple):
    """The workspace for selecting a family's rows."""

    members: np.ndarray  # [member]
    member_indices: np.ndarray  # 0, 1, 2...
    cell_index: np.ndarray  # [row]
    selected_rows: np.ndarray  # [cell or row]: the index of a representative row
    selected_weights: np.ndarray  # [cell or row]
    levels: np.ndarray  # out [member, row]
    weights: np.ndarray  # out [row]
    class_start: np.ndarray  # out [class], followed by the end
    next_row: np.ndarray  # [class]


@jit_fastmath
def compute_dot(left: np.ndarray, right: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += left[index] * right[index]
    return total


@jit_fastmath
def sum_values(values: np.ndarray, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += values[index]
    return total


@jit_fastmath
def add_multiple(out: np.ndarray, values: np.ndarray, factor: float, count: int) -> None:
    for index in range(count):
        out[index] += factor * values[index]


@jit_fastmath
def multiply_arrays(out: np.ndarray, left: np.ndarray, right: np.ndarray, count: int) -> None:
    for index in range(count):
        out[index] = left[index] * right[index]


@jit_fastmath
def fill_array(out: np.ndarray, value: float, count: int) -> None:
    for index in range(count):
        out[index] = value


@jit_inline
def count_levels(terms: StackedTerms, column: int) -> int:
    return terms.first_level[column + 1] - terms.first_level[column]


@jit_fastmath
def list_members(terms: StackedTerms, family: np.ndarray, members: np.ndarray) -> int:
    """Write the child, then its sorted parents, to `members`. Return their count, or 0 if the
    family has no regression."""
    members[0] = family[0]
    member_count = 1
    term_count = terms.response_counts[family[0]]
    for parent in family[1:]:
        if parent < 0:
            continue
        term_count += terms.term_counts[parent]
        if (
            terms.response_type[parent] == NO_TERMS
            or term_count > MAX_TERMS
            or member_count == len(members)
        ):
            return 0
        position = member_count
        while position > 1 and members[position - 1] > parent:
            members[position] = members[position - 1]
            position -= 1
        members[position] = parent
        member_count += 1
    return member_count


@jit_inline_ir
def _merge_duplicate_rows(
    terms: StackedTerms, members: np.ndarray, cell_count: int, workspace: RowWorkspace
) -> int:
    """Select one row per observed configuration of levels, summing weights. Return the row
    count."""
    cell_indices = workspace.cell_index[: len(terms.weights)]
    for row in range(len(cell_indices)):
        cell_indices[row] = 0
    for column in members:
        levels = terms.levels[column]
        radix = np.uint32(count_levels(terms, column) + terms.has_missing[column])
        for row in range(len(cell_indices)):
            cell_indices[row] = np.uint32(cell_indices[row] * radix + levels[row])
    fill_array(workspace.selected_weights, 0.0, cell_count)
    for row in range(len(cell_indices)):
        workspace.selected_weights[cell_indices[row]] += terms.weights[row]
        workspace.selected_rows[cell_indices[row]] = row
    row_count = 0
    for cell in range(cell_count):
        workspace.selected_rows[row_count] = workspace.selected_rows[cell]
        workspace.selected_weights[row_count] = workspace.selected_weights[cell]
        row_count += workspace.selected_weights[row_count] > 0
    return row_count


@jit_inline_ir
def _drop_missing_rows(
    terms: StackedTerms, column: int, row_count: int, workspace: RowWorkspace
) -> int:
    """Keep the selected rows in which `column` is observed. Return their count."""
    levels = terms.levels[column]
    missing_level = count_levels(terms, column)
    complete_count = 0
    for index in range(row_count):
        workspace.selected_rows[complete_count] = workspace.selected_rows[index]
        workspace.selected_weights[complete_count] = workspace.selected_weights[index]
        complete_count += levels[workspace.selected_rows[index]] < missing_level
    return complete_count


@jit_inline_ir
def _sort_by_class(
    terms: StackedTerms, members: np.ndarray, row_count: int, workspace: RowWorkspace
) -> None:
    """Copy the selected rows to the output buffers, by a counting sort on the child's class."""
    classes = terms.classes[terms.first_level[members[0]] :]
    child_levels = terms.levels[members[0]]
    for class_index in range(MAX_CLASSES):
        workspace.next_row[class_index] = 0
    for index in range(row_count):
        workspace.next_row[classes[child_levels[workspace.selected_rows[index]]]] += 1
    workspace.class_start[0] = 0
    for class_index in range(MAX_CLASSES):
        workspace.class_start[class_index + 1] = (
            workspace.class_start[class_index] + workspace.next_row[class_index]
        )
        workspace.next_row[class_index] = workspace.class_start[class_index]
    source_rows = workspace.cell_index
    for index in range(row_count):
        class_index = classes[child_levels[workspace.selected_rows[index]]]
        source_rows[workspace.next_row[class_index]] = workspace.selected_rows[index]
        workspace.weights[workspace.next_row[class_index]] = workspace.selected_weights[index]
        workspace.next_row[class_index] += 1
    for member in range(len(members)):
        levels = terms.levels[members[member]]
        sorted_levels = workspace.levels[member]
        for row in range(row_count):
            sorted_levels[row] = levels[source_rows[row]]


@jit_fastmath
def sort_complete_rows(
    terms: StackedTerms, members: np.ndarray, workspace: RowWorkspace
) -> FamilyRows:
    """Return the complete cases sorted by the child's class, with duplicates merged if cheap."""
    row_count = len(terms.weights)
    cell_count = 1.0
    for column in members:
        cell_count *= count_levels(terms, column) + terms.has_missing[column]
    if cell_count <= row_count:
        row_count = _merge_duplicate_rows(terms, members, int(cell_count), workspace)
    else:
        for row in range(row_count):
            workspace.selected_rows[row] = row
            workspace.selected_weights[row] = terms.weights[row]

    for column in members:
        if terms.has_missing[column]:
            row_count = _drop_missing_rows(terms, column, row_count, workspace)

    _sort_by_class(terms, members, row_count, workspace)
    return FamilyRows(
        members, workspace.levels, workspace.member_indices, workspace.weights[:row_count], False
    )


@jit_fastmath
def select_complete_rows(
    terms: StackedTerms, members: np.ndarray, workspace: RowWorkspace
) -> FamilyRows:
    """Return the family's complete cases in any order, without a copy if no value is missing."""
    for column in members:
        if terms.has_missing[column]:
            return sort_complete_rows(terms, members, workspace)
    return FamilyRows(members, terms.levels, members, terms.weights, True)
