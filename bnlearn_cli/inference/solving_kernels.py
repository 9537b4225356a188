"""Numba kernels for the forward and backward message passes over a planned component."""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_inline, jit_inline_ir, jit_kernel
from bnlearn_cli.inference.planning_kernels import (
    MAX_AXES,
    NO_INDEX,
    SCOPE_TARGETS,
    EliminationPlan,
    FactorGraph,
    InferenceTask,
    collect_component,
    enter_case,
    fill_buckets,
    find_elimination_order,
    hash_to_uniform,
)

SOLVED, IMPOSSIBLE, TOO_LARGE = 0, 1, 2
# No factor exceeds 1, so if a component's probability is above this, any underflow was negligible.
# Otherwise the component is solved again in log space.
_UNDERFLOW_THRESHOLD = 1e-200


class MessageWorkspace(NamedTuple):
    """The workspace for solving a component."""

    values: np.ndarray  # [cell, replicate]: the CPTs, followed by the messages
    counts: np.ndarray  # [cell, replicate]: posterior weights; for CPTs, summed over cases
    product: np.ndarray  # [2, replicate]
    cell_index: np.ndarray  # [factor of the bucket]: its current cell
    stride: np.ndarray  # [axis, factor of the bucket]; the eliminated variable's axis is the last
    axis_index: np.ndarray  # [axis]
    sampled_state: np.ndarray  # [local index]; `_start_step` reuses it to map local indices to axes


@jit_inline
def _start_step(
    plan: EliminationPlan, workspace: MessageWorkspace, step: int, message: int, local_index: int
) -> int:
    """Align the bucket's factors with the message's axes, and return the factor count."""
    first_axis, axis_count = (
        plan.axis_offsets[message],
        plan.axis_offsets[message + 1] - plan.axis_offsets[message],
    )
    for axis in range(axis_count):
        (
            workspace.sampled_state[plan.axis_local_index[first_axis + axis]],
            workspace.axis_index[axis],
        ) = axis, 0
    factor, factor_count = plan.bucket[step], 0
    while factor != NO_INDEX:
        workspace.cell_index[factor_count], workspace.stride[MAX_AXES, factor_count] = (
            plan.offset[factor],
            0,
        )
        for axis in range(axis_count):
            workspace.stride[axis, factor_count] = 0
        for factor_axis in range(plan.axis_offsets[factor], plan.axis_offsets[factor + 1]):
            axis_variable = plan.axis_local_index[factor_axis]
            if plan.cardinality[axis_variable] > 1:
                axis = (
                    MAX_AXES
                    if axis_variable == local_index
                    else workspace.sampled_state[axis_variable]
                )
                workspace.stride[axis, factor_count] = plan.axis_stride[factor_axis]
        factor, factor_count = plan.next_factor[factor], factor_count + 1
    return factor_count


@jit_inline
def _advance_cell_indices(
    plan: EliminationPlan, workspace: MessageWorkspace, message: int, factor_count: int
) -> None:
    """Advance each factor to the message's next cell, by a mixed-radix increment."""
    first_axis = plan.axis_offsets[message]
    for axis in range(plan.axis_offsets[message + 1] - first_axis):
        workspace.axis_index[axis] += 1
        has_carry = (
            workspace.axis_index[axis] == plan.cardinality[plan.axis_local_index[first_axis + axis]]
        )
        increment = 1 - workspace.axis_index[axis] if has_carry else 1
        for factor in range(factor_count):
            workspace.cell_index[factor] += increment * workspace.stride[axis, factor]
        if not has_carry:
            break
        workspace.axis_index[axis] = 0


@jit_inline
def _get_cell_index(workspace: MessageWorkspace, factor: int, state: int) -> int:
    factor_index = np.uint64(factor)  # Unsigned indices skip numba's negative-index check.
    return np.uint64(
        workspace.cell_index[factor_index] + state * workspace.stride[MAX_AXES, factor_index]
    )


@jit_inline
def _get_log_value(
    workspace: MessageWorkspace, cell: int, replicate: int, log_space_start: int
) -> float:
    """Return a cell's logarithm. Cells from `log_space_start` on are already in log space."""
    value = workspace.values[cell, replicate]
    return value if cell >= log_space_start else math.log(value)


@jit_inline
def _pass_message(
    plan: EliminationPlan,
    workspace: MessageWorkspace,
    step: int,
    message: int,
    local_index: int,
    log_space_start: int,
    is_backward: bool,
) -> None:
    """Compute a step's message or, if `is_backward`, distribute its weight among the factors."""
    values, counts, product, scale = (
        workspace.values,
        workspace.counts,
        workspace.product[0],
        workspace.product[1],
    )
    factor_count, replicate_count = (
        _start_step(plan, workspace, step, message, local_index),
        len(product),
    )
    message_cells = range(np.uint64(plan.offset[message]), np.uint64(plan.offset[message + 1]))
    cardinality = 1 if local_index == NO_INDEX else plan.cardinality[local_index]
    # Fast path: loops over a single replicate would triple the cost.
    if replicate_count == 1 and not is_backward and not log_space_start:
        for message_cell in message_cells:
            total = 0.0
            for state in range(cardinality):
                value = values[_get_cell_index(workspace, 0, state), 0]
                for factor in range(1, factor_count):
                    value *= values[_get_cell_index(workspace, factor, state), 0]
                total += value
            values[message_cell, 0] = total
            _advance_cell_indices(plan, workspace, message, factor_count)
        return
    for message_cell in message_cells:
        for replicate in range(replicate_count):
            if is_backward:
                scale[replicate] = counts[message_cell, replicate] / max(
                    values[message_cell, replicate], 1e-300
                )
            else:
                values[message_cell, replicate] = -math.inf if log_space_start else 0.0
        for state in range(cardinality):
            if log_space_start:
                for replicate in range(replicate_count):
                    log_product, total = 0.0, values[message_cell, replicate]
                    for factor in range(factor_count):
                        log_product += _get_log_value(
                            workspace,
                            _get_cell_index(workspace, factor, state),
                            replicate,
                            log_space_start,
                        )
                    product[replicate] = 0.0
                    if log_product > -math.inf and is_backward:
                        product[replicate] = counts[message_cell, replicate] * math.exp(
                            log_product - total
                        )
                    elif log_product > -math.inf:
                        values[message_cell, replicate] = max(log_product, total) + math.log1p(
                            math.exp(-abs(log_product - total))
                        )
            else:
                cell = _get_cell_index(workspace, 0, state)
                for replicate in range(replicate_count):
                    product[replicate] = values[cell, replicate] * (
                        scale[replicate] if is_backward else 1.0
                    )
                for factor in range(1, factor_count):
                    cell = _get_cell_index(workspace, factor, state)
                    for replicate in range(replicate_count):
                        product[replicate] *= values[cell, replicate]
                for replicate in range(0 if is_backward else replicate_count):
                    values[message_cell, replicate] += product[replicate]
            for factor in range(factor_count if is_backward else 0):
                cell = _get_cell_index(workspace, factor, state)
                for replicate in range(replicate_count):
                    counts[cell, replicate] += product[replicate]
        _advance_cell_indices(plan, workspace, message, factor_count)


@jit_inline_ir
def _sample_variable(
    plan: EliminationPlan,
    workspace: MessageWorkspace,
    step: int,
    message: int,
    replicate: int,
    log_space_start: int,
    uniform: float,
) -> None:
    """Sample the step's variable, given those of the later steps."""
    local_index, factor, factor_count = plan.order[step], message, 0
    while factor != NO_INDEX:  # The message comes first: it normalizes the product of the rest.
        workspace.cell_index[factor_count], workspace.stride[MAX_AXES, factor_count] = (
            plan.offset[factor],
            0,
        )
        for axis in range(plan.axis_offsets[factor], plan.axis_offsets[factor + 1]):
            if plan.axis_local_index[axis] == local_index:
                workspace.stride[MAX_AXES, factor_count] = plan.axis_stride[axis]
            else:
                workspace.cell_index[factor_count] += (
                    workspace.sampled_state[plan.axis_local_index[axis]] * plan.axis_stride[axis]
                )
        factor, factor_count = (
            plan.next_factor[factor] if factor_count else plan.bucket[step],
            factor_count + 1,
        )
    total = workspace.values[workspace.cell_index[0], replicate]
    for state in range(plan.cardinality[local_index]):
        probability = -total if log_space_start else 1 / total
        for factor in range(1, factor_count):
            if log_space_start:
                probability += _get_log_value(
                    workspace, _get_cell_index(workspace, factor, state), replicate, log_space_start
                )
            else:
                probability *= workspace.values[
                    _get_cell_index(workspace, factor, state), replicate
                ]
        probability = math.exp(probability) if log_space_start else probability
        if probability > 0 and uniform >= 0:
            workspace.sampled_state[local_index] = state
        uniform -= probability


@jit_inline
def _find_message_maximum(
    plan: EliminationPlan, workspace: MessageWorkspace, message: int, replicate: int
) -> float:
    maximum = -math.inf
    for cell in range(plan.offset[message], plan.offset[message + 1]):
        maximum = max(maximum, workspace.values[cell, replicate])
    return maximum


@jit_inline_ir
def _solve_component(
    graph: FactorGraph,
    task: InferenceTask,
    plan: EliminationPlan,
    workspace: MessageWorkspace,
    case: int,
    target_count: int,
) -> int:
    """Solve the component of the targets or, if `target_count` is 0, that of local index 0."""
    variable_count, factor_count = collect_component(graph, plan, max(target_count, 1))
    cost = find_elimination_order(plan, target_count, variable_count, factor_count, task.max_cost)
    task.costs[case] += cost
    start, last_step, replicate_count = (
        graph.cell_offsets[-1],
        variable_count - target_count,
        workspace.values.shape[1],
    )
    if cost > task.max_cost:
        return TOO_LARGE
    end, root = (
        fill_buckets(plan, target_count, variable_count, factor_count, start),
        factor_count + last_step,
    )
    if end > len(workspace.values):
        return TOO_LARGE
    log_space_start = np.int64(0)  # A literal would make numba compile extra specializations.
    while True:
        for step in range(last_step + 1):
            local_index = plan.order[step] if step < last_step else NO_INDEX
            _pass_message(
                plan,
                workspace,
                step,
                factor_count + step,
                local_index,
                log_space_start,
                np.bool_(False),
            )
        min_root_value = math.inf
        for replicate in range(replicate_count):
            min_root_value = min(
                min_root_value, _find_message_maximum(plan, workspace, root, replicate)
            )
        if log_space_start or min_root_value > _UNDERFLOW_THRESHOLD:
            break
        log_space_start = start
    for replicate in range(replicate_count if target_count else 0):
        maximum = _find_message_maximum(plan, workspace, root, replicate)
        for configuration in range(task.posteriors.shape[1]):
            value = workspace.values[plan.offset[root] + configuration, replicate]
            task.posteriors[case, configuration, replicate] = (
                math.exp(value - maximum) if log_space_start else value / maximum
            )
    if min_root_value == -math.inf:
        return IMPOSSIBLE
    if len(task.weights):
        for cell in range(start, end):
            for replicate in range(replicate_count):
                workspace.counts[cell, replicate] = task.weights[case, replicate] * (
                    cell == end - 1
                )
        for step in range(last_step, -1, -1):
            local_index = plan.order[step] if step < last_step else NO_INDEX
            _pass_message(
                plan,
                workspace,
                step,
                factor_count + step,
                local_index,
                log_space_start,
                np.bool_(True),
            )
    for draw in range(len(task.samples)):
        for step in range(last_step - 1, -1, -1):
            local_index = plan.order[step]
            uniform = hash_to_uniform(task.seed + draw, case, plan.variable_index[local_index])
            _sample_variable(
                plan,
                workspace,
                step,
                factor_count + step,
                draw % replicate_count,
                log_space_start,
                uniform,
            )
            task.samples[draw, plan.variable_index[local_index], case] = workspace.sampled_state[
                local_index
            ]
    return SOLVED


@jit_inline_ir
def _process_observed_family(
    graph: FactorGraph,
    task: InferenceTask,
    plan: EliminationPlan,
    workspace: MessageWorkspace,
    case: int,
    table: int,
) -> int:
    """Count the one cell of a CPT whose family is fully observed, and check that it is nonzero."""
    cell = graph.cell_offsets[table]
    for member_index in range(graph.member_offsets[table], graph.member_offsets[table + 1]):
        cell += plan.state[graph.members[member_index]] * graph.strides[member_index]
    for replicate in range(task.weights.shape[1] if len(task.weights) else 0):
        workspace.counts[cell, replicate] += task.weights[case, replicate]
    return SOLVED if workspace.values[cell, 0] else IMPOSSIBLE


@jit_kernel
def run_inference(
    graph: FactorGraph,
    task: InferenceTask,
    plan: EliminationPlan,
    workspace: MessageWorkspace,
    start: int,
    end: int,
) -> None:
    """Run `task` for the cases in `range(start, end)`."""
    for case in range(start, end):
        enter_case(graph, task, plan, case)
        status, target_count, task.costs[case] = SOLVED, len(task.targets), 0.0
        for local_index in range(target_count):
            plan.variable_index[local_index] = task.targets[local_index]
        for variable in range(
            -1 if target_count else 0,
            0 if task.scope == SCOPE_TARGETS else len(graph.cardinalities),
        ):
            if variable >= 0:  # Iteration -1 solves the targets' component.
                if (
                    plan.state[variable] != NO_INDEX
                    or plan.local_index[variable] != NO_INDEX
                    or not plan.is_relevant[variable]
                ):
                    continue
                plan.variable_index[0], target_count = variable, 0
            status = max(status, _solve_component(graph, task, plan, workspace, case, target_count))
        for table in range(len(graph.cardinalities) if task.scope != SCOPE_TARGETS else 0):
            if plan.is_relevant[table] and not plan.is_collected[table]:
                status = max(
                    status, _process_observed_family(graph, task, plan, workspace, case, table)
                )
        task.status[case] = status
