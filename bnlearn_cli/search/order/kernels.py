"""Kernels over the parent set cache, which is described in `parent_sets`.

A set of candidates is a 64-bit mask, so testing that all members are predecessors is a single AND.
A variable's position matters only relative to its linked variables, so a move evaluates one *step*
(insertion point) per link instead of one per variable.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_inline, jit_kernel

MAX_CANDIDATES = 64  # candidate parents per variable, so that a parent set fits in one word
_ONE = np.uint64(1)
# An option whose score deficit exceeds this times the temperature is never sampled.
_MAX_SCORE_DEFICIT = 20
_NODE_ENTRY, _WITH_NODE, _WITHOUT_NODE = range(3)  # the columns of `OrderChain.step_entries`


class ParentSetArrays(NamedTuple):
    """Each variable's cached parent sets, in descending order of score."""

    sets: np.ndarray  # [variable, entry]: a bit mask over slots
    scores: np.ndarray  # [variable, entry]
    tried_slot_count: np.ndarray  # [variable, entry]: slots tried as additions or removals
    is_requested: np.ndarray  # [variable, entry]: whether an order has requested its expansion
    entry_count: np.ndarray  # [variable]
    candidates: np.ndarray  # [variable, slot]; required parents come first
    slot_count: np.ndarray  # [variable]: slots in use
    required_count: np.ndarray  # [variable]: slots that hold required parents


class CandidateLinks(NamedTuple):
    """A CSR adjacency list that links two variables if either is a candidate parent of the
    other."""

    offsets: np.ndarray  # [variable]: index of its first link
    neighbor: np.ndarray  # [link]
    neighbor_bit: np.ndarray  # [link]: the neighbor's bit among the variable's candidates, or 0
    node_bit: np.ndarray  # [link]: the variable's bit among the neighbor's candidates, or 0


class OrderChain(NamedTuple):
    """The state of one annealing chain: an order, and the workspace for modifying it."""

    position: np.ndarray  # [variable]: sort key; fractional, so a move shifts no other variable
    predecessor_mask: np.ndarray  # [variable]: the candidates that precede it
    best_entry: np.ndarray  # [variable]: its best parent set within that mask
    links: np.ndarray  # the moving variable's links, sorted by position
    step_entries: np.ndarray  # [step, 3]: the node's entry; the neighbor's with and without it
    step_scores: np.ndarray  # [step]


@jit_inline
def _count_members(member_mask: int) -> int:
    size = 0
    while member_mask:
        member_mask &= member_mask - _ONE
        size += 1
    return size


@jit_inline
def _write_family(
    arrays: ParentSetArrays, y: int, member_mask: int, slot: int, family: np.ndarray
) -> int:
    """Write y's family with `slot` toggled, and return its length. An added parent comes first."""
    family[0] = y
    length = 1
    if not member_mask >> np.uint64(slot) & _ONE:
        family[1] = arrays.candidates[y, slot]
        length = 2
    for member_slot in range(arrays.slot_count[y]):
        if member_mask >> np.uint64(member_slot) & _ONE and member_slot != slot:
            family[length] = arrays.candidates[y, member_slot]
            length += 1
    for index in range(length, len(family)):
        family[index] = -1
    return length


@jit_inline
def _find_cached_neighbors(arrays: ParentSetArrays, y: int, member_mask: int) -> int:
    """Return the mask of slots whose toggling turns `member_mask` into a cached set.

    x & (x - 1) is 0 if x has at most one bit set.
    """
    cached_mask = np.uint64(0)
    sets = arrays.sets[y]
    for entry in range(arrays.entry_count[y]):
        difference = sets[entry] ^ member_mask
        cached_mask |= difference if difference & (difference - _ONE) == 0 else np.uint64(0)
    return cached_mask


@jit_inline
def _find_addable_slots(
    arrays: ParentSetArrays,
    y: int,
    member_mask: int,
    state_counts: np.ndarray,
    max_cells: int,
    max_parents: int,
) -> int:
    """Return the mask of slots that can be added without exceeding the CPT size limits."""
    cell_count = state_counts[y]
    parent_count = 0
    for slot in range(arrays.slot_count[y]):
        if member_mask >> np.uint64(slot) & _ONE:
            cell_count *= state_counts[arrays.candidates[y, slot]]
            parent_count += 1
    addable_mask = np.uint64(0)
    for slot in range(arrays.slot_count[y] if parent_count < max_parents else 0):
        if parent_count == 0 or cell_count * state_counts[arrays.candidates[y, slot]] <= max_cells:
            addable_mask |= _ONE << np.uint64(slot)
    return addable_mask & ~member_mask


@jit_kernel
def propose_families(
    arrays: ParentSetArrays,
    state_counts: np.ndarray,
    max_cells: int,
    families: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int]:
    """Write the uncached families that result from toggling one slot of each requested set.

    Each row of `steps` receives the source entry and the slot. Sets that do not fit in `families`
    stay requested. Return the number of families and their maximum length.
    """
    family_count = 0
    width = 2
    for y in range(len(arrays.entry_count)):
        for entry in range(arrays.entry_count[y]):
            if (
                not arrays.is_requested[y, entry]
                or arrays.tried_slot_count[y, entry] == arrays.slot_count[y]
            ):
                continue
            if family_count + MAX_CANDIDATES > len(families):
                return family_count, width
            member_mask = arrays.sets[y, entry]
            uncached_mask = ~_find_cached_neighbors(arrays, y, member_mask)
            addable_mask = _find_addable_slots(
                arrays, y, member_mask, state_counts, max_cells, families.shape[1] - 1
            )
            # Additions are contiguous, since they share their counting pass.
            for toggle_mask in (addable_mask & uncached_mask, member_mask & uncached_mask):
                for slot in range(
                    max(arrays.tried_slot_count[y, entry], arrays.required_count[y]),
                    arrays.slot_count[y],
                ):
                    if toggle_mask >> np.uint64(slot) & _ONE:
                        width = max(
                            width,
                            _write_family(arrays, y, member_mask, slot, families[family_count]),
                        )
                        steps[family_count, 0] = entry
                        steps[family_count, 1] = slot
                        family_count += 1
            arrays.tried_slot_count[y, entry] = arrays.slot_count[y]
    return family_count, width


@jit_kernel
def insert_parent_sets(
    arrays: ParentSetArrays, variables: np.ndarray, sets: np.ndarray, scores: np.ndarray
) -> None:
    """Insert each set in score order, unless it is already cached or its variable's list is
    full."""
    for index in range(len(variables)):
        y = variables[index]
        length = arrays.entry_count[y]
        cached_sets = arrays.sets[y]
        cached_scores = arrays.scores[y]
        tried_slot_counts = arrays.tried_slot_count[y]
        is_requested = arrays.is_requested[y]
        match_count = 0
        insertion_index = 0
        for entry in range(length):
            match_count += cached_sets[entry] == sets[index]
            insertion_index += cached_scores[entry] >= scores[index]
        if match_count or length == len(cached_sets):
            continue
        for offset in range(length - insertion_index):
            destination = np.uint64(length - offset)
            cached_sets[destination] = cached_sets[destination - _ONE]
            cached_scores[destination] = cached_scores[destination - _ONE]
            tried_slot_counts[destination] = tried_slot_counts[destination - _ONE]
            is_requested[destination] = is_requested[destination - _ONE]
        cached_sets[insertion_index] = sets[index]
        cached_scores[insertion_index] = scores[index]
        tried_slot_counts[insertion_index] = 0
        is_requested[insertion_index] = False
        arrays.entry_count[y] += 1


@jit_inline
def _find_best_entry(arrays: ParentSetArrays, y: int, predecessor_mask: int, start: int) -> int:
    """Return the first entry from `start` within `predecessor_mask`. The empty set is the
    sentinel."""
    sets = arrays.sets[y]
    entry = np.uint64(start)
    while sets[entry] & ~predecessor_mask:
        entry += _ONE
    return np.int64(entry)


@jit_inline
def _score_steps(
    arrays: ParentSetArrays, links: CandidateLinks, chain: OrderChain, node: int, link_count: int
) -> None:
    """Compute the total score with `node` inserted after 0 to `link_count` of its neighbors.

    The node starts last and moves before its neighbors one at a time. It only loses candidates, so
    the scan for its best set resumes where it stopped. Each neighbor that it passes gains the node
    as a candidate.
    """
    for sorted_count in range(link_count):
        link = links.offsets[node] + sorted_count
        index = sorted_count
        position = chain.position[links.neighbor[link]]
        while index and chain.position[links.neighbor[chain.links[index - 1]]] > position:
            chain.links[index] = chain.links[index - 1]
            index -= 1
        chain.links[index] = link
    predecessor_mask = ~np.uint64(0)
    neighbor_gain = 0.0
    node_entry = first_entry = np.int64(0)
    chain.step_entries[link_count, _NODE_ENTRY] = node_entry
    chain.step_scores[link_count] = arrays.scores[node, node_entry]
    for step in range(link_count - 1, -1, -1):
        link = chain.links[step]
        neighbor = links.neighbor[link]
        bit = links.node_bit[link]
        with_node = without_node = chain.best_entry[neighbor]
        if chain.predecessor_mask[neighbor] & bit:
            without_node = _find_best_entry(
                arrays, neighbor, chain.predecessor_mask[neighbor] ^ bit, with_node
            )
        elif bit:
            with_node = _find_best_entry(
                arrays, neighbor, chain.predecessor_mask[neighbor] | bit, first_entry
            )
        neighbor_gain += arrays.scores[neighbor, with_node] - arrays.scores[neighbor, without_node]
        predecessor_mask &= ~links.neighbor_bit[link]
        node_entry = _find_best_entry(arrays, node, predecessor_mask, node_entry)
        chain.step_entries[step, _NODE_ENTRY] = node_entry
        chain.step_entries[step, _WITH_NODE] = with_node
        chain.step_entries[step, _WITHOUT_NODE] = without_node
        chain.step_scores[step] = neighbor_gain + arrays.scores[node, node_entry]


@jit_inline
def _draw_step(totals: np.ndarray, link_count: int, temperature: float, uniform: float) -> int:
    """Sample a step with weight exp(total / temperature), and subtract the maximum from
    `totals`."""
    max_total = -math.inf
    weight_sum = 0.0
    for step in range(link_count + 1):
        max_total = max(max_total, totals[step])
    for step in range(link_count + 1):
        totals[step] -= max_total
        weight_sum += (
            math.exp(totals[step] / temperature)
            if totals[step] > -_MAX_SCORE_DEFICIT * temperature
            else 0.0
        )
    weight_sum *= uniform
    selected_step = 0
    for step in range(link_count + 1):
        if totals[step] > -_MAX_SCORE_DEFICIT * temperature and weight_sum >= 0:
            selected_step = step
            weight_sum -= math.exp(totals[step] / temperature)
    return selected_step


@jit_inline
def _apply_step(
    arrays: ParentSetArrays,
    links: CandidateLinks,
    chain: OrderChain,
    node: int,
    link_count: int,
    selected_step: int,
    margin: float,
) -> None:
    """Apply `selected_step`, and request its sets and those of steps within `margin` of the
    best."""
    low = high = selected_step
    for step in range(link_count + 1):
        if chain.step_scores[step] >= -margin or step == selected_step:
            arrays.is_requested[node, chain.step_entries[step, _NODE_ENTRY]] = True
            low = min(low, step)
            high = max(high, step)
    chain.predecessor_mask[node] = 0
    chain.best_entry[node] = chain.step_entries[selected_step, _NODE_ENTRY]
    for step in range(link_count):
        link = chain.links[step]
        neighbor = links.neighbor[link]
        with_node = chain.step_entries[step, _WITH_NODE]
        without_node = chain.step_entries[step, _WITHOUT_NODE]
        if step >= low:
            arrays.is_requested[neighbor, with_node] = True
        if step < high:
            arrays.is_requested[neighbor, without_node] = True
        if step < selected_step:
            chain.predecessor_mask[node] |= links.neighbor_bit[link]
            chain.predecessor_mask[neighbor] &= ~links.node_bit[link]
            chain.best_entry[neighbor] = without_node
        else:
            chain.predecessor_mask[neighbor] |= links.node_bit[link]
            chain.best_entry[neighbor] = with_node


@jit_kernel
def sweep_order(
    arrays: ParentSetArrays,
    links: CandidateLinks,
    chain: OrderChain,
    temperature: float,
    margin: float,
    uniforms: np.ndarray,
) -> None:
    """Assign each variable its best parents, then move each one, once per row of `uniforms`."""
    positions = chain.position
    for node in range(len(positions)):
        predecessor_mask = np.uint64(0)
        for slot in range(arrays.slot_count[node]):
            is_predecessor = positions[arrays.candidates[node, slot]] < positions[node]
            predecessor_mask |= np.uint64(is_predecessor) << np.uint64(slot)
        chain.predecessor_mask[node] = predecessor_mask
        chain.best_entry[node] = _find_best_entry(arrays, node, predecessor_mask, np.int64(0))
        arrays.is_requested[node, chain.best_entry[node]] = True
    for sweep in range(len(uniforms)):
        for node in range(len(positions)):
            link_count = links.offsets[node + 1] - links.offsets[node]
            if link_count:
                _score_steps(arrays, links, chain, node, link_count)
                step = _draw_step(
                    chain.step_scores, link_count, temperature, uniforms[sweep, node, 0]
                )
                _apply_step(arrays, links, chain, node, link_count, step, margin)
                low = positions[links.neighbor[chain.links[max(step - 1, 0)]]]
                high = positions[links.neighbor[chain.links[min(step, link_count - 1)]]]
                low = low if step else min(low, 0.0) - 1
                high = high if step < link_count else max(high, len(positions)) + 1
                positions[node] = low + (high - low) * (0.1 + 0.8 * uniforms[sweep, node, 1])


@jit_kernel
def draw_parents(
    arrays: ParentSetArrays, chain: OrderChain, discount: float, uniforms: np.ndarray
) -> None:
    """Sample a parent set per variable among those that the order allows, with weight exp(score).

    `discount` is subtracted from the penalty per parent. The first pass sums the weights.
    """
    for y in range(len(uniforms)):
        best_entry = chain.best_entry[y]
        total_weight = 0.0
        for is_second_pass in (False, True):
            remaining_weight = uniforms[y] * total_weight
            for entry in range(best_entry, arrays.entry_count[y]):
                deficit = arrays.scores[y, best_entry] - arrays.scores[y, entry]
                if deficit > _MAX_SCORE_DEFICIT:
                    break
                if not arrays.sets[y, entry] & ~chain.predecessor_mask[y]:
                    weight = math.exp(discount * _count_members(arrays.sets[y, entry]) - deficit)
                    total_weight += weight
                    if is_second_pass and remaining_weight >= 0:
                        chain.best_entry[y] = entry
                    remaining_weight -= weight
