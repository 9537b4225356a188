"""Converts a tree ensemble to CPTs whose product gives the target exactly the same logits."""

from collections.abc import Sequence

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.network.dirichlet import DirichletTable, normalize_rows
from bnlearn_cli.network.network import Node
from bnlearn_cli.parameters.counts import count_families
from bnlearn_cli.prediction.boosting import Ensemble

LogitTerms = dict[tuple[int, ...], np.ndarray]
"""Maps a tuple of variable indices to logits by [class, *their states]."""

_SCALING_ITERATIONS, _SCALING_STEP_SIZE = 12, 0.5  # of iterative scaling
_UNOBSERVED_CLASS_PENALTY = 12.0  # subtracted from the logit of a class that has no rows
_MIN_PROBABILITY = 1e-30


def collect_logit_terms(
    ensemble: Ensemble, state_counts: Sequence[int], elimination_rank: Sequence[int]
) -> LogitTerms:
    """Sum the additive terms and the trees by variable set. Keys are sorted by descending
    `elimination_rank`."""
    terms: LogitTerms = {(): ensemble.additive.intercept.mean(axis=0)}
    for variable, term in enumerate(ensemble.additive.terms):
        if term.any():
            terms[(variable,)] = term.mean(axis=1).T
    trees = ensemble.trees
    for splits, leaf_values in zip(trees.splits.tolist(), trees.leaf_values, strict=True):
        active_splits = [split for split in splits if split[0] >= 0]
        members = tuple(
            sorted(
                {split[0] for split in active_splits}, key=lambda member: -elimination_rank[member]
            )
        )
        leaves = np.zeros([1] * len(members), np.intp)
        for level, (variable, first_state, last_state) in enumerate(active_splits):
            leaf_bits = np.zeros(state_counts[variable], np.intp)
            leaf_bits[first_state : last_state + 1] = 1 << level
            leaves = leaves + leaf_bits.reshape(
                [-1 if member == variable else 1 for member in members]
            )
        terms[members] = terms.get(members, 0) + leaf_values.T.take(leaves, axis=1)
    return terms


def build_classifier_nodes(
    terms: LogitTerms,
    dataset: Dataset,
    elimination_order: Sequence[int],
    observed_classes: np.ndarray,
) -> dict[str, Node]:
    """Build the nodes. The target is the last variable, and `observed_classes` its states with
    rows.

    A factor that is constant across classes cannot change a prediction. Iterative scaling chooses
    one per family, so that the network matches the data pooled over classes. Missing values are
    then marginalized under a realistic distribution.
    """
    *_, target = names = dataset.names
    logits = _group_terms_by_family(
        terms, dataset.state_counts, elimination_order, observed_classes
    )
    dag = {
        names[family[-1]]: (target, *(names[member] for member in family[:-1]))
        for family in logits
        if family
    }
    counts = count_families(dataset, dict.fromkeys(names, ()) | dag)
    target_conditionals = {
        family: _compute_pooled_conditional(counts[names[family[-1]]].reshape(logits[family].shape))
        for family in logits
        if family
    }
    for _ in range(_SCALING_ITERATIONS):
        for family, joint in _compute_family_joints(_convert_logits_to_cpts(logits)).items():
            if family:
                ratios = target_conditionals[family] / normalize_rows(
                    joint.sum(axis=0) + 1e-300
                ).clip(1e-300)
                logits[family] += _SCALING_STEP_SIZE * np.log(ratios).clip(-5, 5)
    tables = {
        names[family[-1]] if family else target: table
        for family, table in _convert_logits_to_cpts(logits).items()
    }
    return {
        name: _build_node(
            dataset,
            name,
            dag.get(name, ()),
            tables.get(name, normalize_rows(family_counts + 0.5)).reshape(family_counts.shape),
            family_counts,
        )
        for name, family_counts in counts.items()
    }


def _group_terms_by_family(
    terms: LogitTerms,
    state_counts: np.ndarray,
    elimination_order: Sequence[int],
    observed_classes: np.ndarray,
) -> LogitTerms:
    """Sum the terms into one per family, children first. A family's last member is its child.

    When a variable is eliminated, its parents must all be in the family of the last of them.
    """
    elimination_rank, families = np.argsort(elimination_order).tolist(), dict[int, set[int]]()
    for members in filter(None, terms):
        families.setdefault(members[-1], set()).update(members)
    family_by_child = {}
    for child in elimination_order:
        if child in families:
            family_by_child[child] = *parents, _ = tuple(
                sorted(families[child], key=lambda member: -elimination_rank[member])
            )
            if parents:
                families.setdefault(parents[-1], set()).update(parents)
    logits = {
        family: np.zeros([state_counts[-1], *state_counts[list(family)]])
        for family in (*family_by_child.values(), ())
    }
    logits[()][np.setdiff1d(range(state_counts[-1]), observed_classes)] = -_UNOBSERVED_CLASS_PENALTY
    for members, term in terms.items():
        family = family_by_child[members[-1]] if members else ()
        logits[family][observed_classes[: len(term)]] += _expand_to_family(term, members, family)
    return logits


def _convert_logits_to_cpts(logits: LogitTerms) -> LogitTerms:
    """Normalize each family's logits into a CPT, passing the log normalizer to its parent
    family."""
    tables, family_by_child = dict(logits), {family[-1:]: family for family in logits}
    for family in logits:
        max_logits = tables[family].max(axis=-1, keepdims=True)
        table = np.exp(tables[family] - max_logits).clip(_MIN_PROBABILITY)
        sums = table.sum(axis=-1, keepdims=True)
        tables[family] = table / sums
        if family:
            parent_family = family_by_child[family[-2:-1]]
            tables[parent_family] = tables[parent_family] + _expand_to_family(
                (np.log(sums) + max_logits)[..., 0], family[:-1], parent_family
            )
    return tables


def _compute_family_joints(tables: LogitTerms) -> LogitTerms:
    """Return each family's joint distribution with the class."""
    joints: LogitTerms = {(): tables[()]}
    family_by_child = {family[-1:]: family for family in tables}
    for family in filter(None, reversed(tables)):
        parent_family = family_by_child[family[-2:-1]]
        summed_axes = tuple(
            axis for axis, member in enumerate(parent_family, 1) if member not in family
        )
        joints[family] = joints[parent_family].sum(axis=summed_axes)[..., None] * tables[family]
    return joints


def _expand_to_family(
    term: np.ndarray, members: Sequence[int], family: Sequence[int]
) -> np.ndarray:
    """Insert an axis of length 1 for each variable of `family` that is not in `members`."""
    absent_axes = (axis for axis, member in enumerate(family, 1) if member not in members)
    return np.expand_dims(term, tuple(absent_axes))


def _compute_pooled_conditional(counts: np.ndarray) -> np.ndarray:
    """Return the child's smoothed distribution given its other parents, pooled over classes."""
    pooled = counts.sum(axis=0)
    return normalize_rows(
        pooled + 2 * normalize_rows(pooled.reshape(-1, pooled.shape[-1]).sum(axis=0) + 0.5)
    )


def _build_node(
    dataset: Dataset, name: str, parents: tuple[str, ...], table: np.ndarray, counts: np.ndarray
) -> Node:
    """Build a node with the weakest prior (concentration ≥ 1) whose posterior mean is `table`."""
    concentration = 1 + (counts / table.clip(1e-9)).max(axis=1, keepdims=True)
    pseudo_counts = (concentration * table - counts).clip(0)
    tuned = DirichletTable(
        table, counts, pseudo_counts, tuple(dataset.get_shape(parents)), is_tuned=True
    )
    return Node(dataset.variables[dataset.column_index[name]], parents, tuned)
