"""The data-dependent steps of the search for latent confounders, other than independence tests."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import prod

import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.dag import Dag
from bnlearn_cli.graph.edge_probabilities import MIN_ORIENTATION_PROBABILITY
from bnlearn_cli.graph.pag import ARROW, CIRCLE, TAIL, EdgeMarks
from bnlearn_cli.graph.structure import Structure
from bnlearn_cli.network.dirichlet import normalize_rows
from bnlearn_cli.preprocessing.duplicate_columns import find_duplicate_columns
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.search.gfci import find_pag

_MISCLASSIFICATION_ODDS = 0.3  # odds that x is random noise, at which the test is most powerful
_MIN_Z_SCORE = 2.5
_MAX_PAG_SAMPLES = 8  # PAGs learned from posterior DAG samples

_MAX_TABLE_CELLS = 1 << 24


def attach_pag(
    structure: Structure, dag_samples: Sequence[Dag[str]], dataset: Dataset, test: IndependenceTest
) -> Structure:
    """Return `structure` with its PAG.

    A mark must agree with the network's arrowhead, or with the PAGs of nearly all `dag_samples`.
    """
    duplicate_groups = [
        {dataset.names[index] for index in group} for group in find_duplicate_columns(dataset)
    ]

    @cache
    def is_proxy(x: str, parents: tuple[str, ...], y: str, other_parents: tuple[str, ...]) -> bool:
        if any(
            {x, y} <= group for group in duplicate_groups
        ):  # Either may be the cause of the other.
            return True
        # Binning is itself measurement error. Continuous local models already have enough power.
        is_categorical = dataset.values.keys().isdisjoint([x, *other_parents])
        return (
            is_categorical
            and compute_misclassification_score(dataset, x, parents, y, other_parents)
            > _MIN_Z_SCORE
        )

    # Name-based exogeneity constrains the DAG, but only tests and user knowledge set the marks.
    knowledge = replace(structure.knowledge, first=())
    dags = [structure.dag, *dag_samples[:: len(dag_samples) // _MAX_PAG_SAMPLES + 1]]
    marks, *sampled_marks = (
        find_pag(test, is_proxy, dag, dataset.column_index, knowledge).marks for dag in dags
    )
    return structure.attach_pag(_filter_stable_marks(marks, sampled_marks, structure))


def _filter_stable_marks(
    marks: EdgeMarks, sampled_marks: Sequence[EdgeMarks], structure: Structure
) -> EdgeMarks:
    """Return `marks`, with a circle wherever the evidence is weak or unstable."""
    stable_marks = {}
    for (a, b), mark in marks.items():
        votes = [sample[a, b] == mark for sample in sampled_marks if (a, b) in sample]
        is_stable = sum(votes) >= MIN_ORIENTATION_PROBABILITY * len(votes)
        if edge := structure.find_edge(a, b):
            effect = a if mark == TAIL else b
            is_stable |= (edge.directed and edge.target == effect) or marks[b, a] == mark == ARROW
        violates_exogeneity = mark == ARROW and b in structure.knowledge.first
        stable_marks[a, b] = mark if is_stable and not violates_exogeneity else CIRCLE
    for (a, b), mark in marks.items():
        if mark == TAIL and stable_marks[b, a] != ARROW:
            stable_marks[a, b] = CIRCLE
    return stable_marks


def compute_misclassification_score(
    dataset: Dataset, x: str, parents: Sequence[str], y: str, other_parents: Sequence[str]
) -> float:
    """Return a score statistic that is standard normal if y is independent of x's `parents`, given
    x and y's `other_parents`.

    If x is an occasionally misclassified measurement of y's true cause, then in rows where x is
    improbable, y shifts towards the value that x's parents predict. The statistic sums that shift
    and has one degree of freedom. Its mean and variance are those under permutation of y within
    strata of x and `other_parents`.
    """
    names = list(dict.fromkeys([x, y, *parents, *other_parents]))
    if (
        prod(dataset.get_shape(names)) > _MAX_TABLE_CELLS
        or not dataset.select_columns(names).get_complete_mask().any()
    ):
        return 0.0
    aggregated = dataset.select_columns(names).drop_incomplete_rows().aggregate_rows()
    counts = aggregated.design.effective_weights
    x_codes, y_codes = aggregated.codes[:2]
    x_state_count, y_state_count = aggregated.state_counts[:2]
    parent_ids = aggregated.compute_configuration_ids(parents)
    other_parent_ids = aggregated.compute_configuration_ids(other_parents)
    stratum_ids = aggregated.compute_configuration_ids([x, *other_parents])

    def build_contingency_table(index: Sequence[np.ndarray], *shape: int) -> np.ndarray:
        return np.bincount(np.ravel_multi_index(index, shape), counts, prod(shape)).reshape(shape)

    x_marginal = normalize_rows(build_contingency_table([x_codes], x_state_count))
    x_probabilities = normalize_rows(
        build_contingency_table([parent_ids, x_codes], parent_ids.max() + 1, x_state_count)
        + x_marginal
    )[parent_ids]
    joint_counts = build_contingency_table(
        [other_parent_ids, x_codes, y_codes],
        other_parent_ids.max() + 1,
        x_state_count,
        y_state_count,
    )
    y_cpt = normalize_rows(joint_counts + normalize_rows(joint_counts.sum(axis=0) + 0.1))
    predicted = sum(
        x_probabilities[:, [state]] * y_cpt[other_parent_ids, state]
        for state in range(x_state_count)
    )
    observed_likelihood = (
        x_probabilities[np.arange(aggregated.row_count), x_codes, None]
        * y_cpt[other_parent_ids, x_codes]
    )
    scores = np.log(
        observed_likelihood + _MISCLASSIFICATION_ODDS * x_marginal[x_codes, None] * predicted
    )
    stratum_sizes = np.bincount(stratum_ids, counts)
    scores -= np.column_stack(
        [
            np.bincount(stratum_ids, counts * state_scores) / stratum_sizes
            for state_scores in scores.T
        ]
    )[stratum_ids]
    y_probabilities = normalize_rows(joint_counts)[other_parent_ids, x_codes]
    scores -= (scores * y_probabilities).sum(axis=1, keepdims=True)
    variances = (scores**2 * y_probabilities).sum(axis=1) * (
        stratum_sizes / (stratum_sizes - 1).clip(1)
    )[stratum_ids]
    return float(
        counts
        @ scores[np.arange(aggregated.row_count), y_codes]
        / np.sqrt(counts @ variances + 1e-9)
    )
