"""Means from a network's CPTs by the adjustment formula: the sum over z of P(y | x, z) P(z)."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from bnlearn_cli import limits
from bnlearn_cli.causal.means import ArmMeans, has_rare_arm, list_outcomes
from bnlearn_cli.causal.question import EffectQuery
from bnlearn_cli.errors import BnlearnError, format_list
from bnlearn_cli.graph.dag import find_ancestors
from bnlearn_cli.inference.means import MEAN_NODE_NAME, MeanNodeTable
from bnlearn_cli.inference.query import InferenceQuery, TooLargeError
from bnlearn_cli.network.dirichlet import normalize_rows
from bnlearn_cli.network.network import Network
from bnlearn_cli.network.tables import FixedTable


def estimate_means_from_tables(
    network: Network, query: EffectQuery, adjustment_set: Sequence[str]
) -> ArmMeans:
    x, y = query.x, query.y
    if not (
        treatment_node := network.nodes[x]
    ).cpt.all():  # Allow intervening on a zero-probability state.
        smoothed_node = replace(
            treatment_node, table=FixedTable(normalize_rows(treatment_node.cpt + 1e-12))
        )
        network = replace(network, nodes={**network.nodes, x: smoothed_node})
    variable = network.nodes[y].variable
    outcomes = list_outcomes(variable)
    joints = _compute_joints(network, [*adjustment_set, x, y], query.seed)
    outcome_means = list(
        _apply_adjustment_formula(joints).transpose(2, 0, 1)[[state or 0 for state in outcomes]]
    )
    if None in outcomes:
        mean_table = MeanNodeTable.from_query(network, y, [x, *adjustment_set])
        mean_joints = _compute_joints(
            mean_table.attach_node(network, y), [*adjustment_set, x, MEAN_NODE_NAME], query.seed
        )
        outcome_means[0] = mean_table.unscale_mean(
            mean_table.compute_scaled_mean(_apply_adjustment_formula(mean_joints))
        )
    covariances = None
    if all(len(draws) > 1 for draws in outcome_means):
        covariances = np.array([np.cov(draws[1:].T) for draws in outcome_means])

    indicators = np.eye(len(variable.states))
    outcome_values = np.array(
        [variable.state_values if state is None else indicators[state] for state in outcomes]
    )
    marginal = joints[0].sum(axis=(0, 1))
    standard_deviations = np.sqrt(
        (outcome_values - (outcome_values @ marginal)[:, None]) ** 2 @ marginal
    )
    treatment_joint = joints[0].sum(axis=2)
    poor_overlap_fraction = treatment_joint.sum(axis=1) @ has_rare_arm(
        normalize_rows(treatment_joint), treatment_joint.sum(axis=0)
    )
    return ArmMeans(
        np.array([draws[0] for draws in outcome_means]),
        covariances,
        standard_deviations,
        float(poor_overlap_fraction),
    )


def _compute_joints(network: Network, targets: Sequence[str], seed: int) -> np.ndarray:
    """Return P(z, x, y) by [replicate, z, x, y]: the point CPTs, then any posterior samples."""
    names = sorted(find_ancestors(network.dag, targets))
    has_counts = network.has_intervals(names)
    query = InferenceQuery(network, names, targets, {}, {}, [{}])
    try:
        if prod(network.shape(targets)) > limits.MAX_CPT_CELLS:
            raise TooLargeError
        answers, operation_count = query.solve_exactly()
        samples = (
            query.sample_exact_answers(operation_count, np.random.default_rng(seed))
            if has_counts
            else None
        )
    except TooLargeError:
        raise BnlearnError(
            f"adjusting for {format_list(targets[:-2])} exceeds the size limit of exact "
            "inference; pass `data`"
        ) from None
    replicates = answers if samples is None else np.vstack([answers, samples[0].T])
    return replicates.reshape(len(replicates), -1, *network.shape(targets[-2:]))


def _apply_adjustment_formula(joints: np.ndarray) -> np.ndarray:
    """Return P(y | do(x)) by [replicate, x, y]."""
    return np.einsum("dz,dzxy->dxy", joints.sum(axis=(2, 3)), normalize_rows(joints))
