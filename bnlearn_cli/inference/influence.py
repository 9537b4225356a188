"""Rank variables by their conditional mutual information with a target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.structure import Sign
from bnlearn_cli.inference.evidence import Evidence
from bnlearn_cli.inference.marginals import MarginalSolver
from bnlearn_cli.inference.means import MEAN_NODE_NAME, MeanNodeTable
from bnlearn_cli.inference.numeric_predictions import has_numeric_predictions
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind

_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Influence:
    """The information that observing one variable would give on the target."""

    name: str
    information: float  # their mutual information given the evidence, in nats
    sign: Sign | None  # "+" if the response rises with each later state, or from the baseline
    range: tuple[float, float]  # of the probability or the mean, over this variable's states
    lowest: str  # the state that minimizes the response
    highest: str
    probabilities: Mapping[str, float]  # given each state that is possible
    means: Mapping[str, float] | None = None  # likewise, if the response is the target's mean


@dataclass(frozen=True)
class InfluenceResult:
    target: str
    state: str  # the target state whose probability is reported
    probability: float  # given the evidence
    entropy: float  # of the target given the evidence: an upper bound on any `information`
    influences: Sequence[Influence]  # largest first
    given: Mapping[str, list[str]]
    notes: Sequence[str] = ()
    mean: float | None = None  # given the evidence, if the response is the mean


def rank_influences(
    network: Network, target: str, evidence: Evidence, state_index: int | None
) -> InfluenceResult:
    """Rank the unobserved variables, and report how each shifts P(`target` = `state_index`).

    With `state_index=None`, report a numeric target's mean, or else the probability of its event.
    """
    variable = network.nodes[target].variable
    names = [name for name in network.nodes if name != target and name not in evidence.observed]
    joints = MarginalSolver(evidence.network).compute_pairwise_joints(
        target, names, evidence.observed
    )
    mean = None
    means = {}
    if state_index is None and has_numeric_predictions(variable):
        mean_table = MeanNodeTable.from_node(network.nodes[target])
        solver = MarginalSolver(mean_table.attach_node(evidence.network, target))
        mean_joints = solver.compute_pairwise_joints(MEAN_NODE_NAME, names, evidence.observed)
        mean = float(
            mean_table.unscale_mean(mean_table.compute_scaled_mean(mean_joints.target_marginal))
        )
        means = {
            name: mean_table.unscale_mean(mean_table.compute_scaled_mean(joint))
            for name, joint in mean_joints.tables.items()
        }
    state_index = variable.event_index if state_index is None else state_index
    influences = []
    for name, joint in joints.tables.items():
        degrees_of_freedom = (joint.shape[0] - 1) * (joint.shape[1] - 1)
        bias = (
            degrees_of_freedom / 2 / joints.effective_sample_size
            if name in joints.sampled_variables
            else 0.0
        )
        predictor = network.nodes[name].variable
        influences.append(_measure_influence(predictor, joint, state_index, means.get(name), bias))
    influences.sort(key=lambda influence: (-round(influence.information, 12), influence.name))
    return InfluenceResult(
        target,
        variable.states[state_index],
        float(joints.target_marginal[state_index]),
        _compute_entropy(joints.target_marginal),
        influences,
        evidence.allowed_states,
        [*evidence.notes, *NoteKind.INFLUENCE_SAMPLED.build_notes(joints.sampled_variables)],
        mean,
    )


def _measure_influence(
    variable: Variable, joint: np.ndarray, target_state: int, means: np.ndarray | None, bias: float
) -> Influence:
    """Summarize `joint`, with shape [state of `variable`, state of the target].

    `bias` is the mutual information that Monte Carlo error adds, in nats.
    """
    marginal = joint.sum(axis=1)
    entropies = _compute_entropy(marginal) + _compute_entropy(joint.sum(axis=0))
    information = entropies - _compute_entropy(joint) - bias
    support = np.flatnonzero(marginal).tolist()
    probabilities = {
        state: float(joint[state, target_state] / marginal[state]) for state in support
    }
    responses = (
        probabilities if means is None else {state: float(means[state]) for state in support}
    )
    order = (
        [variable.baseline_index, variable.event_index]
        if len(marginal) == 2
        else range(variable.ordinal_state_count)
    )
    differences = np.diff([responses[state] for state in order if state in responses])
    is_rising, is_falling = (differences > _TOLERANCE).any(), (differences < -_TOLERANCE).any()
    lowest, highest = (select(responses, key=responses.__getitem__) for select in (min, max))
    return Influence(
        variable.name,
        information if information > _TOLERANCE else 0.0,
        None if is_rising == is_falling else "+" if is_rising else "-",
        (responses[lowest], responses[highest]),
        variable.states[lowest],
        variable.states[highest],
        {variable.states[state]: probabilities[state] for state in support},
        None if means is None else {variable.states[state]: responses[state] for state in support},
    )


def _compute_entropy(probabilities: np.ndarray) -> float:
    positive = probabilities[probabilities > 0]
    return float(-positive @ np.log(positive)) + 0.0
