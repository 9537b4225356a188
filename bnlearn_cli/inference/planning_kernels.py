"""Numba kernels that find a case's components and an elimination order for each."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from bnlearn_cli._runtime.compiled import jit_inline, jit_inline_ir

SCOPE_TARGETS, SCOPE_EVIDENCE, SCOPE_ALL_VARIABLES = 0, 1, 2  # which components to solve
MAX_AXES = 64  # of a message; no more fit in memory, since each at least doubles it
NO_INDEX = -1
_ONE = np.uint64(1)
_MAX_ATTEMPTS = 200


class FactorGraph(NamedTuple):
    """Variables are indexed in topological order. A CPT has the index of its variable."""

    cardinalities: np.ndarray  # [variable]
    cell_offsets: np.ndarray  # [table + 1]
    member_offsets: np.ndarray  # [table]: the start of its family in `members` and `strides`
    members: np.ndarray
    strides: np.ndarray
    table_offsets: np.ndarray  # [variable]: the start in `tables` of the CPTs that contain it
    tables: np.ndarray


class InferenceTask(NamedTuple):
    """The input cases and the output buffers. An empty buffer skips that output."""

    codes: np.ndarray  # [variable, case]; a code equal to the cardinality means unobserved
    targets: np.ndarray
    scope: int
    max_cost: float  # per component; 0 only measures the cost
    seed: int
    weights: np.ndarray  # [case, replicate], for the expected counts
    posteriors: np.ndarray  # out [case, target configuration, replicate]
    samples: np.ndarray  # out [draw, variable, case]; the draws cycle through the replicates
    costs: np.ndarray  # out [case]: total cells over all elimination steps
    status: np.ndarray  # out [case]


class EliminationPlan(NamedTuple):
    """The workspace for planning a component, whose *local indices* start with the targets."""

    state: np.ndarray  # [variable]: the observed state, or NO_INDEX
    is_relevant: np.ndarray  # [variable]: false if it is barren, so that its CPT sums to 1
    local_index: np.ndarray  # [variable]; NO_INDEX until it joins a component
    is_collected: np.ndarray  # [table]
    variable_index: np.ndarray  # [local index]
    cardinality: np.ndarray  # [local index]
    neighbor_bitsets: np.ndarray  # [local index, word]: a bitset of local indices
    cost: np.ndarray  # [local index]: of eliminating it next; negative if stale
    neighbor_list: np.ndarray  # output buffer of `_list_neighbors`
    elimination_step: np.ndarray  # [local index]
    order: np.ndarray  # [step]: the local index that it eliminates
    bucket: np.ndarray  # [step]: its first factor
    next_factor: np.ndarray  # [factor]: in the same bucket; messages are indexed after the CPTs
    offset: np.ndarray  # [factor]: its first cell
    axis_offsets: np.ndarray  # [factor]: its start in `axis_local_index` and `axis_stride`
    axis_local_index: np.ndarray
    axis_stride: np.ndarray


@intrinsic
def _count_trailing_zeros(context: Any, word: Any) -> Any:
    def generate_code(target: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], target.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate_code


@jit_inline
def hash_to_uniform(seed: int, first_key: int, second_key: int) -> float:
    """Hash the arguments to a uniform number in [0, 1), with the SplitMix64 mixing function."""
    bits = np.uint64(seed)
    for key in (np.uint64(first_key), np.uint64(second_key)):
        bits += (key + _ONE) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
    return (bits >> np.uint64(11)) * 2.0**-53


@jit_inline
def enter_case(graph: FactorGraph, task: InferenceTask, plan: EliminationPlan, case: int) -> None:
    """Load a case's evidence, and mark the ancestors of observations and targets as relevant."""
    for variable in range(len(graph.cardinalities)):
        code, cardinality = task.codes[variable, case], graph.cardinalities[variable]
        plan.state[variable] = code if code < cardinality else 0 if cardinality == 1 else NO_INDEX
        plan.is_relevant[variable] = code < cardinality or task.scope == SCOPE_ALL_VARIABLES
        plan.local_index[variable], plan.is_collected[variable] = NO_INDEX, False
    for variable in task.targets:
        plan.state[variable], plan.is_relevant[variable] = NO_INDEX, True
    for table in range(len(graph.cardinalities) - 1, -1, -1):
        if plan.is_relevant[table]:
            for member_index in range(graph.member_offsets[table], graph.member_offsets[table + 1]):
                plan.is_relevant[graph.members[member_index]] = True


@jit_inline
def collect_component(
    graph: FactorGraph, plan: EliminationPlan, variable_count: int
) -> tuple[int, int]:
    """Grow a component from its first `variable_count` variables, with one factor per CPT.

    Returns the numbers of variables and of factors.
    """
    for local_index in range(variable_count):
        plan.local_index[plan.variable_index[local_index]] = local_index
    local_index = factor_count = axis_count = 0
    while local_index < variable_count:
        variable = plan.variable_index[local_index]
        plan.cardinality[local_index] = graph.cardinalities[variable]
        for table_position in range(
            graph.table_offsets[variable], graph.table_offsets[variable + 1]
        ):
            table = graph.tables[table_position]
            if plan.is_collected[table] or not plan.is_relevant[table]:
                continue
            plan.is_collected[table], plan.offset[factor_count] = True, graph.cell_offsets[table]
            for member_index in range(graph.member_offsets[table], graph.member_offsets[table + 1]):
                member = graph.members[member_index]
                if plan.state[member] != NO_INDEX:
                    plan.offset[factor_count] += plan.state[member] * graph.strides[member_index]
                    continue
                if plan.local_index[member] == NO_INDEX:
                    plan.local_index[member], plan.variable_index[variable_count] = (
                        variable_count,
                        member,
                    )
                    variable_count += 1
                plan.axis_local_index[axis_count] = plan.local_index[member]
                plan.axis_stride[axis_count] = graph.strides[member_index]
                axis_count += 1
            factor_count += 1
            plan.axis_offsets[factor_count] = axis_count
        local_index += 1
    return variable_count, factor_count


@jit_inline
def _list_neighbors(plan: EliminationPlan, local_index: int, word_count: int) -> int:
    count = 0
    for word in range(word_count):
        bits = plan.neighbor_bitsets[local_index, word]
        while bits:
            plan.neighbor_list[count] = 64 * word + _count_trailing_zeros(bits)
            bits &= bits - _ONE
            count += 1
    return count


@jit_inline_ir
def _compute_elimination_cost(
    plan: EliminationPlan, local_index: int, word_count: int, attempt: int
) -> float:
    """Return the min-weight heuristic on attempt 0, and jittered weighted min-fill afterwards."""
    neighbor_count, cell_count, fill_in = (
        _list_neighbors(plan, local_index, word_count),
        float(plan.cardinality[local_index]),
        0.0,
    )
    for neighbor_index in range(neighbor_count):
        neighbor = plan.neighbor_list[neighbor_index]
        cell_count *= plan.cardinality[neighbor]
        for other_index in range(neighbor_index if attempt and neighbor_count <= MAX_AXES else 0):
            other_neighbor = plan.neighbor_list[other_index]
            if (
                not plan.neighbor_bitsets[neighbor, other_neighbor >> 6]
                >> np.uint64(other_neighbor & 63)
                & _ONE
            ):
                fill_in += plan.cardinality[neighbor] * plan.cardinality[other_neighbor]
    if not attempt or neighbor_count > MAX_AXES:
        return min(cell_count, 1e300)
    return (fill_in + 1e-3 * math.log(cell_count)) * (
        1 + (attempt - 1) % 4 * 0.4 * hash_to_uniform(0, attempt, local_index)
    )


@jit_inline_ir
def _compute_greedy_order(
    plan: EliminationPlan,
    target_count: int,
    variable_count: int,
    factor_count: int,
    attempt: int,
    max_cost: float,
) -> float:
    """Order all but the targets greedily, and return the total cells over all steps.

    Afterwards, a variable's neighbors are the axes of its message. Stops early above `max_cost`.
    """
    word_count, total_cost = (variable_count + 63) >> 6, 0.0
    for local_index in range(variable_count):
        plan.cost[local_index], plan.elimination_step[local_index] = (
            -1.0,
            variable_count - target_count,
        )
        for word in range(word_count):
            plan.neighbor_bitsets[local_index, word] = 0
    for factor in range(factor_count):
        for neighbor_index in range(plan.axis_offsets[factor], plan.axis_offsets[factor + 1]):
            for other_axis in range(plan.axis_offsets[factor], plan.axis_offsets[factor + 1]):
                member, neighbor = (
                    plan.axis_local_index[neighbor_index],
                    plan.axis_local_index[other_axis],
                )
                plan.neighbor_bitsets[member, neighbor >> 6] |= np.uint64(
                    neighbor_index != other_axis
                ) << np.uint64(neighbor & 63)
    for step in range(variable_count - target_count):
        best = NO_INDEX
        for local_index in range(target_count, variable_count):
            if plan.elimination_step[local_index] > step:
                if plan.cost[local_index] < 0:
                    plan.cost[local_index] = _compute_elimination_cost(
                        plan, local_index, word_count, attempt
                    )
                if best == NO_INDEX or plan.cost[local_index] < plan.cost[best]:
                    best = local_index
        plan.order[step], plan.elimination_step[best], cell_count = (
            best,
            step,
            float(plan.cardinality[best]),
        )
        neighbor_count = _list_neighbors(plan, best, word_count)
        for neighbor_index in range(neighbor_count):
            local_index = plan.neighbor_list[neighbor_index]
            cell_count *= plan.cardinality[local_index]
            plan.cost[local_index] = -1.0
            for word in range(word_count):
                plan.neighbor_bitsets[local_index, word] |= plan.neighbor_bitsets[best, word]
            for removed in (np.int64(local_index), np.int64(best)):
                plan.neighbor_bitsets[local_index, removed >> 6] &= ~(
                    _ONE << np.uint64(removed & 63)
                )
        for local_index in range(
            variable_count if attempt else 0
        ):  # Fill-in also changes at distance 2.
            for word in range(word_count):
                if plan.neighbor_bitsets[local_index, word] & plan.neighbor_bitsets[best, word]:
                    plan.cost[local_index] = -1.0
        total_cost += cell_count
        if total_cost > max_cost:
            break
    return total_cost


@jit_inline
def find_elimination_order(
    plan: EliminationPlan,
    target_count: int,
    variable_count: int,
    factor_count: int,
    max_cost: float,
) -> float:
    """Retry the greedy ordering while that is cheap relative to the best order's inference cost."""
    best_attempt, attempt, best_cost, is_last = np.int64(0), np.int64(0), 1e300, False
    while True:  # The best attempt is repeated at the end, unless it was the latest.
        attempt_cost = _compute_greedy_order(
            plan, target_count, variable_count, factor_count, attempt, best_cost
        )
        if attempt_cost < best_cost:
            best_attempt, best_cost = attempt, attempt_cost
        is_budget_exhausted = attempt + 1 >= min(
            min(best_cost, max_cost) / (50 * variable_count * (variable_count + 50)), _MAX_ATTEMPTS
        )
        if is_last or (is_budget_exhausted and best_attempt == attempt):
            return best_cost
        attempt, is_last = best_attempt if is_budget_exhausted else attempt + 1, is_budget_exhausted


@jit_inline
def fill_buckets(
    plan: EliminationPlan, target_count: int, variable_count: int, factor_count: int, cell: int
) -> int:
    """Allocate the messages from `cell` on, and put each factor in its earliest step's bucket.

    The last step eliminates nothing, and its message is over the targets. Returns the end offset.
    """
    last_step, axis_count = variable_count - target_count, plan.axis_offsets[factor_count]
    for step in range(last_step + 1):
        message_axis_count = (
            target_count
            if step == last_step
            else _list_neighbors(plan, plan.order[step], (variable_count + 63) >> 6)
        )
        plan.bucket[step], plan.offset[factor_count + step], stride = NO_INDEX, cell, 1
        for axis in range(message_axis_count - 1, -1, -1):
            local_index = axis if step == last_step else plan.neighbor_list[axis]
            plan.axis_local_index[axis_count], plan.axis_stride[axis_count] = local_index, stride
            stride *= plan.cardinality[local_index]
            axis_count += plan.cardinality[local_index] > 1
        plan.axis_offsets[factor_count + step + 1] = axis_count
        cell += stride
    plan.offset[factor_count + last_step + 1] = cell
    for factor in range(factor_count + last_step):
        step = last_step
        for axis in range(plan.axis_offsets[factor], plan.axis_offsets[factor + 1]):
            step = min(step, plan.elimination_step[plan.axis_local_index[axis]])
        plan.next_factor[factor], plan.bucket[step] = plan.bucket[step], factor
    return cell
