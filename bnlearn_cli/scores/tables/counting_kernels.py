"""The kernel that counts the contingency tables for every test.

A family is a row of column indices `y, x, given...`, padded with -1. Counting has two steps. First
the rows are partitioned into *groups*, one per configuration of `given` and y. Then each group is
counted by x, the first parent. Consecutive families that differ only in x share the first step.

Small tables are counted on bitsets, 64 rows per word, and large ones by a histogram. Both write to
`CountingWorkspace.table`, which has one row per group, from index 1, and one column per state of x.
Its row 0 and one extra column collect the data rows that have a missing value.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from bnlearn_cli._runtime.compiled import jit_inline, jit_inline_ir, jit_kernel

TOO_LARGE = -1  # sentinel for a group count or a table index
NO_BITSETS = -1
_NOT_COMPUTED = -2
_MAX_BITSET_CELLS = 400  # Above this, one histogram is faster than a popcount per cell.
_MAX_BATCH_CELLS = 1 << 15  # A batch of about this size is still in the CPU cache when scored.


class CountingLayout(NamedTuple):
    """A data set laid out for counting."""

    codes: np.ndarray  # [variable, row]; a missing value has the code `state_count`
    weights: np.ndarray  # [row]; empty if the rows are unweighted
    state_counts: np.ndarray  # [variable]
    has_missing: np.ndarray  # [variable]
    bitsets: np.ndarray  # [state, word]: the rows in each state; bitset 0 has every row
    first_bitset: np.ndarray  # [variable], or NO_BITSETS


class CountingWorkspace(NamedTuple):
    """One thread's workspace."""

    group_bitsets: np.ndarray  # [2, group, word]
    group_sizes: np.ndarray  # [group]
    group_ids: np.ndarray  # [row]
    table: np.ndarray


class ContingencyTables(NamedTuple):
    """Sparse tables of a child against its parents, as lists of non-zero cells.

    Each observed parent configuration has its cells, followed by its total, whose `state` is the
    child's state count.
    """

    state: np.ndarray  # [cell]
    counts: np.ndarray  # [cell]
    start: np.ndarray  # [table]: its first cell; the next table's start is its end
    child: np.ndarray  # [table]
    with_x: np.ndarray  # [family]: the table of y against `given` and x, or TOO_LARGE
    without_x: np.ndarray  # [family]: that of y against `given`, on the same rows


@intrinsic
def _count_set_bits(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@jit_inline
def _get_split_variable(family: np.ndarray, step: int, step_count: int) -> int:
    """Return the variable that splits the groups at `step`: each of `given`, and finally y."""
    return family[step + 2] if step < step_count - 1 else family[0]


@jit_inline_ir
def _group_by_bitsets(
    layout: CountingLayout, workspace: CountingWorkspace, family: np.ndarray, step_count: int
) -> int:
    """Build a bitset of each group's rows. Return the group count, or TOO_LARGE.

    Each variable in turn splits the current groups, by ANDing them with its states' bitsets. The
    two halves of `group_bitsets` alternate as input and output. Empty groups are dropped
    immediately, except in the last split, by y, so that a group's index still determines its state
    of y.
    """
    group_count = 1
    for step in range(step_count):
        is_last = step == step_count - 1
        variable = _get_split_variable(family, step, step_count)
        first_bitset = layout.first_bitset[variable]
        if first_bitset == NO_BITSETS or group_count * layout.state_counts[variable] > len(
            workspace.group_sizes
        ):
            return TOO_LARGE
        half = (step_count - 1 - step) % 2  # so that the last step writes to half 0
        subgroup_count = 0
        for group in range(group_count):
            group_bitset = workspace.group_bitsets[1 - half, group] if step else layout.bitsets[0]
            for state in range(layout.state_counts[variable]):
                state_bitset = layout.bitsets[first_bitset + state]
                subgroup_bitset = workspace.group_bitsets[half, subgroup_count]
                subgroup_size = 0
                for word in range(len(state_bitset)):
                    intersection = group_bitset[word] & state_bitset[word]
                    subgroup_bitset[word] = intersection
                    subgroup_size += _count_set_bits(intersection)
                workspace.group_sizes[subgroup_count] = subgroup_size
                subgroup_count += subgroup_size > 0 or is_last
        group_count = subgroup_count
    return group_count


@jit_inline_ir
def _count_by_bitsets(
    layout: CountingLayout, workspace: CountingWorkspace, group_count: int, x: int
) -> None:
    """Count each cell as the popcount of an AND, and each group's last cell by subtraction."""
    width = layout.state_counts[x] + 1
    popcount_cells = layout.state_counts[x] - 1 + layout.has_missing[x]
    for group in range(group_count):
        group_bitset = workspace.group_bitsets[0, group]
        remaining_count = workspace.group_sizes[group]
        offset = (group + 1) * width
        for state in range(popcount_cells):
            count = 0
            if remaining_count:
                state_bitset = layout.bitsets[layout.first_bitset[x] + state]
                for word in range(len(state_bitset)):
                    count += _count_set_bits(group_bitset[word] & state_bitset[word])
            workspace.table[offset + state] = count
            remaining_count -= count
        workspace.table[offset + popcount_cells] = remaining_count


@jit_inline_ir
def _group_by_ids(
    layout: CountingLayout, workspace: CountingWorkspace, family: np.ndarray, step_count: int
) -> int:
    """Assign each row its group ID. Return the group count, or TOO_LARGE.

    An ID is a mixed-radix number with one digit per variable. Once the range is large, unused IDs
    are removed, so that it never overflows.
    """
    group_ids = workspace.group_ids
    group_count = 1
    for row in range(len(group_ids)):
        group_ids[row] = 1
    for step in range(step_count):
        variable = _get_split_variable(family, step, step_count)
        codes = layout.codes[variable]
        state_count = np.uint32(layout.state_counts[variable])
        if group_count > 256:
            group_count = _compact_group_ids(group_ids, group_count, workspace.table)
        group_count *= state_count
        if group_count >= len(workspace.table):
            return TOO_LARGE
        for row in range(len(group_ids)):  # Without a branch, and in 32 bits, this loop vectorises.
            group_id = np.uint32((group_ids[row] - 1) * state_count + codes[row] + 1)
            group_ids[row] = (
                group_id if (group_ids[row] > 0) & (codes[row] < state_count) else np.uint32(0)
            )
    return group_count


@jit_inline_ir
def _compact_group_ids(group_ids: np.ndarray, max_id: int, new_ids: np.ndarray) -> int:
    """Replace each ID by its rank among the used IDs, preserving 0. Return the highest rank."""
    for group_id in range(max_id + 1):
        new_ids[group_id] = 0
    for row in range(len(group_ids)):
        new_ids[group_ids[row]] = 1
    new_ids[0] = used_count = 0
    for group_id in range(max_id + 1):
        used_count += np.int64(new_ids[group_id])
        new_ids[group_id] = used_count
    for row in range(len(group_ids)):
        group_ids[row] = new_ids[group_ids[row]]
    return used_count


@jit_inline_ir
def _count_by_histogram(
    layout: CountingLayout, workspace: CountingWorkspace, group_count: int, x: int
) -> None:
    """Count the groups by `x` in one pass. Unsigned indices skip numba's negative-index check."""
    table = workspace.table
    group_ids = workspace.group_ids
    codes = layout.codes[x]
    width = np.uint64(layout.state_counts[x] + 1)
    for cell in range((group_count + 1) * (layout.state_counts[x] + 1)):
        table[cell] = 0
    if len(layout.weights):
        for row in range(len(group_ids)):
            table[group_ids[row] * width + codes[row]] += layout.weights[row]
    else:
        for row in range(len(group_ids)):
            table[group_ids[row] * width + codes[row]] += 1


@jit_inline_ir
def _sum_over_x(table: np.ndarray, group_count: int, width: int) -> None:
    """Overwrite each group's last column, that of missing x, with the sum of the others."""
    for offset in range(width, (group_count + 1) * width, width):
        total = 0
        for column in range(width - 1):
            total += table[offset + column]
        table[offset + width - 1] = total


@jit_inline
def _list_cells(
    table: np.ndarray,
    group_count: int,
    state_count: int,
    width: int,
    columns: range,
    out: ContingencyTables,
    end: int,
) -> int:
    """Append the cells of `columns` to `out`, starting at `end`. Return the new end.

    Every cell is written, but `end` advances only past non-zero cells. That avoids an unpredictable
    branch.
    """
    for group in range(1, group_count + 1, state_count):
        for column in columns:
            total = 0
            for state in range(state_count):
                count = table[np.uint64((group + state) * width + column)]
                out.state[np.uint64(end)] = state
                out.counts[np.uint64(end)] = count
                end += count > 0
                total += count
            out.state[np.uint64(end)] = state_count
            out.counts[np.uint64(end)] = total
            end += total > 0
    return end


@jit_inline
def _close_table(out: ContingencyTables, table: int, child: int, end: int) -> int:
    """Record the child and the end of `table`. Return the next table's index."""
    out.child[table] = child
    out.start[table + 1] = end
    return table + 1


@jit_inline_ir
def _shares_groups(families: np.ndarray, index: int) -> bool:
    """Return whether the family differs from the previous one only in x."""
    if index == 0 or families[index, 0] != families[index - 1, 0]:
        return False
    for position in range(2, families.shape[1]):
        if families[index, position] != families[index - 1, position]:
            return False
    return True


@jit_kernel
def count_tables(
    layout: CountingLayout,
    workspace: CountingWorkspace,
    families: np.ndarray,
    out: ContingencyTables,
) -> int:
    """Write each family's two tables to `out` until it is full. Return the count completed."""
    step_count = bitset_group_count = id_group_count = table_count = end = 0
    shared_table = _NOT_COMPUTED  # the table without x, if it is the same for every x
    cell_capacity = len(out.counts) - 4 * min(len(workspace.table), len(workspace.group_ids)) - 1
    family_count = min(len(families), len(out.with_x))
    for family_index in range(family_count):
        family = families[family_index]
        y = family[0]
        x = family[1]
        has_new_groups = not _shares_groups(families, family_index)
        if end > (_MAX_BATCH_CELLS if has_new_groups else cell_capacity):
            return family_index
        if has_new_groups:
            step_count = 1
            while step_count + 1 < len(family) and family[step_count + 1] >= 0:
                step_count += 1
            bitset_group_count = _group_by_bitsets(layout, workspace, family, step_count)
            id_group_count = shared_table = _NOT_COMPUTED
        state_count = np.int64(layout.state_counts[x])
        group_count = bitset_group_count
        has_bitsets = group_count != TOO_LARGE and layout.first_bitset[x] != NO_BITSETS
        if has_bitsets and group_count * (state_count - 1) <= _MAX_BITSET_CELLS:
            _count_by_bitsets(layout, workspace, group_count, x)
        else:
            if id_group_count == _NOT_COMPUTED:
                id_group_count = _group_by_ids(layout, workspace, family, step_count)
            group_count = id_group_count
            if group_count == TOO_LARGE or (group_count + 1) * (state_count + 1) > len(
                workspace.table
            ):
                out.with_x[family_index] = TOO_LARGE
                continue
            _count_by_histogram(layout, workspace, group_count, x)
        out.with_x[family_index] = table_count
        end = _list_cells(
            workspace.table,
            group_count,
            layout.state_counts[y],
            state_count + 1,
            range(state_count),
            out,
            end,
        )
        table_count = _close_table(out, table_count, y, end)
        if shared_table != _NOT_COMPUTED and not layout.has_missing[x]:
            out.without_x[family_index] = shared_table
            continue
        out.without_x[family_index] = table_count
        shared_table = _NOT_COMPUTED if layout.has_missing[x] else table_count
        _sum_over_x(workspace.table, group_count, state_count + 1)
        total_column = range(state_count, state_count + 1)
        end = _list_cells(
            workspace.table,
            group_count,
            layout.state_counts[y],
            state_count + 1,
            total_column,
            out,
            end,
        )
        table_count = _close_table(out, table_count, y, end)
    return family_count
