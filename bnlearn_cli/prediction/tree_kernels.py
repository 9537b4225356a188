"""The kernel that boosts oblivious trees: at each level, one split applies to all the leaves.

Such a tree is a lookup table over its splits. Its leaves hold Newton steps for the class logits.
With two classes, only the first has a logit. A numeric target is fitted by least squares.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_cli._runtime.compiled import jit_fastmath, jit_inline, jit_kernel

VALIDATION_INTERVAL = 4  # trees between evaluations of the validation loss
_ERROR_SAMPLING_FACTOR = 20  # A row is always sampled if its error probability exceeds 1 / this.
_MIN_CANDIDATE_FEATURES = 4  # per split, in expectation
_MAX_NEWTON_STEP = 4.0


class BoostingData(NamedTuple):
    codes: np.ndarray  # [variable, row]
    cardinalities: np.ndarray  # [variable]
    ordinal_state_counts: np.ndarray  # [variable]: the leading states that allow threshold splits
    first_singleton_states: np.ndarray  # [variable]: the first state that allows a singleton split
    families: np.ndarray  # [family, variable]: a tree's variables must all be in one
    classes: np.ndarray  # [row]; empty for regression
    numeric_values: np.ndarray  # [row]; empty for classification


class BoostingParameters(NamedTuple):
    learning_rate: float  # the shrinkage of each Newton step
    l2_penalty: float
    min_gain: float  # of a split, per leaf
    feature_fraction: float  # sampled for each split
    row_fraction: float  # sampled for each tree
    gain_jitter: float  # multiplicative noise on the gains, to decorrelate the trees


class ObliviousTrees(NamedTuple):
    """A split tests whether a variable's state is in a range, giving the leaf index's next bit."""

    splits: np.ndarray  # [tree, level, (variable, first state, last state)]; variable -1 ends it
    gains: np.ndarray  # [tree, level]
    leaf_values: np.ndarray  # [tree, leaf, class]
    leaf_hessians: np.ndarray  # [tree, leaf]
    validation_losses: np.ndarray  # [tree]: the held-out loss after that tree


class BoostingFold(NamedTuple):
    """The boosting state of one fold."""

    training_weights: np.ndarray  # [row]
    validation_weights: np.ndarray  # [row]
    logits: np.ndarray  # [row, class]: the current predictions
    rng_state: np.ndarray  # [1]: the generator's state


class BoostingWorkspace(NamedTuple):
    sampled_rows: np.ndarray  # [sample]: the row indices of the current tree
    derivatives: np.ndarray  # [sample, 2 × class]: the gradients, then the Hessians
    sample_leaves: np.ndarray  # [sample]
    row_leaves: np.ndarray  # [row]
    histogram: np.ndarray  # the derivatives summed by [state, leaf, 2 × class]
    leaf_totals: np.ndarray  # by [leaf, 2 × class]
    left_totals: np.ndarray  # likewise
    probabilities: np.ndarray  # [class]
    is_family_allowed: np.ndarray  # [family]: whether it contains all the tree's variables so far


@jit_inline
def _draw_uniform(state: np.ndarray) -> float:
    """Draw from [0, 1) by a linear congruential generator with Knuth's constants."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@jit_inline
def _compute_softmax(logits: np.ndarray, probabilities: np.ndarray) -> None:
    if len(logits) == 1:
        probabilities[0] = 1 / (1 + math.exp(-logits[0]))
        probabilities[1] = 1 - probabilities[0]
        return
    max_logit, total = -math.inf, 0.0
    for class_index in range(len(logits)):
        max_logit = max(max_logit, logits[class_index])
    for class_index in range(len(logits)):
        probabilities[class_index] = math.exp(logits[class_index] - max_logit)
        total += probabilities[class_index]
    for class_index in range(len(logits)):
        probabilities[class_index] /= total


@jit_inline
def _sample_rows(
    data: BoostingData,
    parameters: BoostingParameters,
    fold: BoostingFold,
    workspace: BoostingWorkspace,
) -> int:
    """Sample the rows for a tree, compute their derivatives, and return the sample count.

    A well-predicted row is sampled with low probability, and upweighted accordingly.
    """
    sample_count, output_count = 0, fold.logits.shape[1]
    for row in range(len(fold.training_weights)):
        # A row with a large weight is always sampled.
        sampling_rate = parameters.row_fraction * fold.training_weights[row]
        if _draw_uniform(fold.rng_state) >= sampling_rate:
            continue
        if len(data.numeric_values):
            workspace.derivatives[sample_count, 0] = max(sampling_rate, 1.0) * (
                data.numeric_values[row] - fold.logits[row, 0]
            )
            workspace.derivatives[sample_count, 1] = max(sampling_rate, 1.0)
            workspace.sampled_rows[sample_count], workspace.sample_leaves[sample_count] = row, 0
            sample_count += 1
        else:
            _compute_softmax(fold.logits[row], workspace.probabilities)
            sampling_rate = max(sampling_rate, 1.0)
            keep_probability = min(
                sampling_rate
                * (
                    _ERROR_SAMPLING_FACTOR * (1 - workspace.probabilities[data.classes[row]]) + 0.05
                ),
                1.0,
            )
            if keep_probability == 1 or _draw_uniform(fold.rng_state) < keep_probability:
                weight = sampling_rate / keep_probability
                for class_index in range(output_count):
                    probability = workspace.probabilities[class_index]
                    workspace.derivatives[sample_count, class_index] = weight * (
                        (data.classes[row] == class_index) - probability
                    )
                    workspace.derivatives[sample_count, output_count + class_index] = (
                        weight * probability * (1 - probability)
                    )
                workspace.sampled_rows[sample_count], workspace.sample_leaves[sample_count] = row, 0
                sample_count += 1
    return sample_count


@jit_fastmath
def _build_histogram(
    codes: np.ndarray,
    workspace: BoostingWorkspace,
    sample_count: int,
    leaf_count: int,
    state_count: int,
) -> None:
    histogram, derivatives, derivative_count = (
        workspace.histogram,
        workspace.derivatives,
        np.uint64(workspace.derivatives.shape[1]),
    )
    for cell in range(state_count * leaf_count * workspace.derivatives.shape[1]):
        histogram[cell] = 0.0
    for sample_index in range(sample_count):
        offset = (
            codes[workspace.sampled_rows[sample_index]] * np.uint64(leaf_count)
            + workspace.sample_leaves[sample_index]
        ) * derivative_count
        if derivative_count == 2:  # The loop below would take three times as long.
            histogram[offset] += derivatives[sample_index, 0]
            histogram[offset + np.uint64(1)] += derivatives[sample_index, 1]
        else:
            for derivative_index in range(derivative_count):
                histogram[offset + derivative_index] += derivatives[sample_index, derivative_index]


@jit_fastmath
def _compute_split_gain(
    left_totals: np.ndarray,
    totals: np.ndarray,
    leaf_count: int,
    output_count: int,
    parameters: BoostingParameters,
) -> float:
    """Return twice the loss reduction from splitting `left_totals` off, minus `min_gain` per
    leaf."""
    gain, l2_penalty = 0.0, parameters.l2_penalty
    for leaf in range(leaf_count):
        offset, leaf_gain, left_hessian, right_hessian = (
            np.uint64(2 * output_count * leaf),
            0.0,
            0.0,
            0.0,
        )
        for index in range(offset, offset + np.uint64(output_count)):
            gradient, hessian = left_totals[index], left_totals[index + np.uint64(output_count)]
            total_gradient, total_hessian = totals[index], totals[index + np.uint64(output_count)]
            leaf_gain += gradient**2 / (hessian + l2_penalty) - total_gradient**2 / (
                total_hessian + l2_penalty
            )
            leaf_gain += (total_gradient - gradient) ** 2 / (total_hessian - hessian + l2_penalty)
            left_hessian, right_hessian = (
                left_hessian + hessian,
                right_hessian + total_hessian - hessian,
            )
        gain += leaf_gain - parameters.min_gain * min(left_hessian, right_hessian, 1.0)
    return gain


@jit_inline
def _find_best_range(
    data: BoostingData,
    parameters: BoostingParameters,
    workspace: BoostingWorkspace,
    variable: int,
    leaf_count: int,
) -> tuple[float, int, int]:
    """Return the gain, first state and last state of the variable's best split."""
    totals_size, state_count, best_split = (
        leaf_count * workspace.derivatives.shape[1],
        data.cardinalities[variable],
        (0.0, 0, 0),
    )
    for index in range(totals_size):
        workspace.left_totals[index] = 0.0
    for state in range(state_count if state_count > 2 else 1):
        state_totals = workspace.histogram[state * totals_size :]
        if state < min(data.ordinal_state_counts[variable], state_count - 1):
            for index in range(totals_size):
                workspace.left_totals[index] += state_totals[index]
            gain = _compute_split_gain(
                workspace.left_totals,
                workspace.leaf_totals,
                leaf_count,
                workspace.derivatives.shape[1] // 2,
                parameters,
            )
            best_split = (gain, 0, state) if gain > best_split[0] else best_split
        if state >= data.first_singleton_states[variable]:
            gain = _compute_split_gain(
                state_totals,
                workspace.leaf_totals,
                leaf_count,
                workspace.derivatives.shape[1] // 2,
                parameters,
            )
            best_split = (gain, state, state) if gain > best_split[0] else best_split
    return best_split


@jit_inline
def _sum_leaf_derivatives(workspace: BoostingWorkspace, sample_count: int, leaf_count: int) -> None:
    derivative_count = workspace.derivatives.shape[1]
    for index in range(leaf_count * derivative_count):
        workspace.leaf_totals[index] = 0.0
    for sample_index in range(sample_count):
        for derivative_index in range(derivative_count):
            workspace.leaf_totals[
                np.uint64(
                    workspace.sample_leaves[sample_index] * derivative_count + derivative_index
                )
            ] += workspace.derivatives[sample_index, derivative_index]


@jit_inline
def _find_best_split(
    data: BoostingData,
    parameters: BoostingParameters,
    fold: BoostingFold,
    workspace: BoostingWorkspace,
    sample_count: int,
    leaf_count: int,
) -> tuple[float, int, int, int]:
    """Return the gain, variable, first state and last state of the best allowed split."""
    best_split, best_jittered_gain, allowed_count = (0.0, -1, 0, 0), 0.0, 0
    for is_search_pass in range(2):
        feature_probability = max(
            parameters.feature_fraction, _MIN_CANDIDATE_FEATURES / max(allowed_count, 1)
        )
        for variable in range(len(data.cardinalities)):
            is_allowed = False
            for family in range(len(workspace.is_family_allowed)):
                is_allowed |= workspace.is_family_allowed[family] & data.families[family, variable]
            allowed_count += is_allowed
            if (
                is_search_pass
                and is_allowed
                and _draw_uniform(fold.rng_state) < feature_probability
            ):
                _build_histogram(
                    data.codes[variable],
                    workspace,
                    sample_count,
                    leaf_count,
                    data.cardinalities[variable],
                )
                gain, first_state, last_state = _find_best_range(
                    data, parameters, workspace, variable, leaf_count
                )
                jittered_gain = gain * (1 + parameters.gain_jitter * _draw_uniform(fold.rng_state))
                if jittered_gain > best_jittered_gain:
                    best_split, best_jittered_gain = (
                        (gain, variable, first_state, last_state),
                        jittered_gain,
                    )
    return best_split


@jit_kernel
def grow_trees(
    data: BoostingData,
    parameters: BoostingParameters,
    fold: BoostingFold,
    workspace: BoostingWorkspace,
    trees: ObliviousTrees,
    start: int,
    end: int,
) -> None:
    """Grow the trees from `start` to `end` (exclusive), each on the current residuals."""
    output_count, row_leaves = fold.logits.shape[1], workspace.row_leaves
    for tree in range(start, end):
        sample_count, leaf_count = _sample_rows(data, parameters, fold, workspace), 1
        for family in range(len(workspace.is_family_allowed)):
            workspace.is_family_allowed[family] = True
        for row in range(len(row_leaves)):
            row_leaves[row] = 0
        _sum_leaf_derivatives(workspace, sample_count, leaf_count)
        for level in range(trees.gains.shape[1]):
            gain, variable, first_state, last_state = _find_best_split(
                data, parameters, fold, workspace, sample_count, leaf_count
            )
            if variable < 0:
                break
            split, codes = trees.splits[tree, level], data.codes[variable]
            trees.gains[tree, level], split[0], split[1], split[2] = (
                gain,
                variable,
                first_state,
                last_state,
            )
            for family in range(len(workspace.is_family_allowed)):
                workspace.is_family_allowed[family] &= data.families[family, variable]
            for row in range(len(row_leaves)):
                row_leaves[row] |= (
                    np.uint8((codes[row] >= first_state) & (codes[row] <= last_state)) << level
                )
            for sample_index in range(sample_count):
                workspace.sample_leaves[sample_index] = row_leaves[
                    workspace.sampled_rows[sample_index]
                ]
            leaf_count *= 2
            _sum_leaf_derivatives(workspace, sample_count, leaf_count)
        values = trees.leaf_values[tree]
        for leaf in range(leaf_count):
            for class_index in range(output_count):
                gradient, hessian = (
                    workspace.leaf_totals[2 * output_count * leaf + class_index],
                    workspace.leaf_totals[(2 * leaf + 1) * output_count + class_index],
                )
                values[leaf, class_index] = parameters.learning_rate * min(
                    max(gradient / (hessian + parameters.l2_penalty), -_MAX_NEWTON_STEP),
                    _MAX_NEWTON_STEP,
                )
                trees.leaf_hessians[tree, leaf] += hessian
        for row in range(len(row_leaves)):
            for class_index in range(output_count):
                fold.logits[row, class_index] += values[row_leaves[row], class_index]
        for row in range(len(row_leaves) if (tree + 1) % VALIDATION_INTERVAL == 0 else 0):
            if fold.validation_weights[row] and len(data.numeric_values):
                error = data.numeric_values[row] - fold.logits[row, 0]
                trees.validation_losses[tree] += fold.validation_weights[row] * error**2 / 2
            elif fold.validation_weights[row]:
                _compute_softmax(fold.logits[row], workspace.probabilities)
                trees.validation_losses[tree] -= fold.validation_weights[row] * math.log(
                    workspace.probabilities[data.classes[row]] + 1e-12
                )
