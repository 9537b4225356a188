"""Solve an influence diagram, and assemble the result of `decide`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from bnlearn_cli.decision.analysis import (
    build_decision_problem,
    compute_decision_rules,
    find_optimal_policies,
    iter_values_of_information,
)
from bnlearn_cli.decision.policies import DecisionProblem
from bnlearn_cli.decision.result import DecisionResult, PolicyAlternative
from bnlearn_cli.inference.evidence import Evidence
from bnlearn_cli.inference.interventions import iter_intervention_caveats
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import Note, NoteKind


def solve_diagram(
    network: Network, evidence: Evidence, fixed_choices: Mapping[str, int], level: float, seed: int
) -> DecisionResult:
    """Find the optimal policy for the decisions that are not in `fixed_choices`."""
    observed = {
        name: state for name, state in evidence.observed.items() if name not in fixed_choices
    }
    problem = build_decision_problem(evidence.network, observed, fixed_choices)
    policies, expected_utility = find_optimal_policies(problem)
    rng = np.random.default_rng(seed)
    solutions = {
        name: compute_decision_rules(problem, policies, name, level, rng)
        for name in problem.decision_order
    }
    _, interval = solutions[problem.decision_order[0]]
    information = [
        (name, decision, value)
        for name, decision, value in iter_values_of_information(problem, expected_utility)
        if name not in evidence.allowed_states
    ]
    values = {name: value for name, _, value in information if value is not None}
    alternatives = _solve_alternatives(problem)
    query = problem.build_query(policies, problem.decision_order[0], ())
    notes = [*evidence.notes, *_iter_intervention_caveats(network), *query.iter_caveats()]
    if interval is None and query.network.has_intervals(query.relevant_variables):
        notes.append(NoteKind.NO_INTERVALS())
    if alternatives:
        edges = (f"{source} — {target}" for source, target in alternatives[0].arcs)
        notes.append(NoteKind.AVERAGED_ORIENTATIONS(names=edges))
    notes += NoteKind.INFORMATION_VALUE_SKIPPED.build_notes(
        name for name, _, value in information if value is None
    )
    return DecisionResult(
        expected_utility,
        interval,
        {name: rules for name, (rules, _) in solutions.items()},
        dict(sorted(values.items(), key=lambda name_and_value: -name_and_value[1])),
        {name: decision for name, decision, _ in information if name in values},
        alternatives,
        evidence.allowed_states,
        list(dict.fromkeys(notes)),
    )


def _solve_alternatives(problem: DecisionProblem) -> list[PolicyAlternative]:
    """Return each graph's optimal policy, or none if the graphs' expected utilities all agree."""
    alternatives = []
    for graph in problem.orientations if len(problem.orientations) > 1 else ():
        subproblem = replace(problem, orientations=[replace(graph, weight=1.0)])
        policies, utility = find_optimal_policies(subproblem)
        policy = {
            name: compute_decision_rules(subproblem, policies, name, 0, None)[0]
            for name in subproblem.decision_order
        }
        alternatives.append(
            PolicyAlternative(utility, policy, arcs=graph.arcs, weight=graph.weight)
        )
    means = [
        [
            sum(rule.probability * sum(rule.expected_utilities.values()) for rule in rules)
            for rules in alternative.policy.values()
        ]
        for alternative in alternatives
    ]
    return [] if np.allclose(means, means[:1], rtol=1e-9, atol=0) else alternatives


def _iter_intervention_caveats(network: Network) -> Iterator[Note]:
    """Yield the caveats of intervening on each chance variable that is also a decision."""
    diagram = network.diagram
    outcomes = [name for name in diagram.utility_parents if name not in diagram.decisions]
    variables = [name for name, decision in diagram.decisions.items() if decision.is_variable]
    for name in variables if outcomes else ():
        for state in range(len(network.nodes[name].states)):
            yield from iter_intervention_caveats(network, outcomes, {name: state})
    if network.structure.pag is not None:
        yield NoteKind.ASSUMES_CAUSAL_SUFFICIENCY()
