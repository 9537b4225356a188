"""Answer a conditional or interventional query, averaged over the posterior DAG samples."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bnlearn_cli.graph.dag import build_child_map, find_ancestors, find_reachable
from bnlearn_cli.graph.exogeneity import remove_exogeneity
from bnlearn_cli.graph.structure import Edge
from bnlearn_cli.inference.evidence import Evidence, Given, enter_evidence
from bnlearn_cli.inference.interventions import (
    OrientedDag,
    enumerate_orientations,
    find_possible_ancestors,
    find_relevant_undirected_edges,
    is_exogenous_by_name,
    iter_intervention_caveats,
)
from bnlearn_cli.inference.means import MEAN_NODE_NAME, MeanNodeTable
from bnlearn_cli.inference.query import QUERY_SAMPLE_COUNT, InferenceQuery, TooLargeError
from bnlearn_cli.inference.query_result import QueryAlternative, QueryEstimate, QueryResult
from bnlearn_cli.network.network import Network, Node
from bnlearn_cli.notes import Note, NoteKind
from bnlearn_cli.uncertainty.graph_averaging import (
    average_over_graphs,
    average_scalar_estimates,
    span_intervals,
)
from bnlearn_cli.uncertainty.intervals import compute_credible_intervals, extend_intervals


def answer_query(
    network: Network,
    targets: Sequence[str],
    given: Given,
    do: Mapping[str, object],
    level: float,
    seed: int,
) -> QueryResult:
    """Compute P(`targets` | `given`, do(`do`)). The variable names must already be validated."""
    intervened = {
        name: network.nodes[name].variable.get_state_index(str(label), network.cleaning)
        for name, label in do.items()
    }
    notes = []
    for target in targets:
        if treatments := [name for name in do if is_exogenous_by_name(network, target, name)]:
            network = replace(network, structure=remove_exogeneity(network.structure, target))
        if not find_possible_ancestors(network, [target]).isdisjoint(treatments):
            notes.append(NoteKind.OUTCOME_NOT_EXOGENOUS(x=treatments, y=target))
    evidence, queried = enter_evidence(network, given), [*targets, *given]
    notes += [*evidence.notes, *iter_intervention_caveats(network, queried, intervened)]
    edges = _find_undetermined_edges(network, queried, intervened, notes)
    graphs = enumerate_orientations(evidence.network, edges)
    query = _build_query(evidence, targets, intervened, graphs)
    notes += query.iter_caveats()
    lagged = list(filter(network.structure.knowledge.is_lagged, query.relevant_variables))
    if len(lagged) > 1 and not {*given, *do}.issuperset(lagged):
        notes += NoteKind.LAGS_NOT_GIVEN.build_notes(lagged)
    probabilities, standard_errors, draws = _solve_query(query, seed, notes)
    intervals = None if draws is None else _compute_intervals(draws, probabilities, level)
    alternatives = [
        QueryAlternative(
            arcs=graph.arcs,
            weight=graph.weight,
            probabilities=probabilities[index],
            intervals=None if intervals is None else intervals[index],
        )
        for index, graph in enumerate(graphs)
    ]
    if len(targets) == 1 and network.nodes[targets[0]].variable.is_numeric:
        alternatives = [
            _add_mean(alternative, query, graph, level, seed)
            for alternative, graph in zip(alternatives, graphs, strict=True)
        ]
    if graphs_disagree := np.ptp(probabilities, axis=0).max() > 1e-9:
        notes.append(NoteKind.AVERAGED_ORIENTATIONS(names=map(str, edges)))
    if do and network.structure.pag is not None:
        notes.append(NoteKind.ASSUMES_CAUSAL_SUFFICIENCY())
    is_observational = not (network.origin and network.origin.reading.intervened)
    if len(targets) == 1 and not given and not do and is_observational:
        notes += _check_marginal_fit(network.nodes[targets[0]], probabilities[0])
    return QueryResult(
        **vars(_average_alternatives(alternatives)),
        states=[dict(zip(targets, row, strict=True)) for row in network.combinations(targets)],
        method="exact" if standard_errors is None else "likelihood weighting",
        standard_errors=None if standard_errors is None else standard_errors.max(axis=0),
        notes=notes,
        alternatives=alternatives if graphs_disagree else [],
        given=evidence.allowed_states,
        do={name: network.nodes[name].states[state] for name, state in intervened.items()},
    )


def _find_undetermined_edges(
    network: Network, queried: list[str], intervened: Mapping[str, int], notes: list[Note]
) -> list[Edge]:
    """Return the edges to orient in both directions; none for an imported network."""
    edges = find_relevant_undirected_edges(network, queried, intervened) if intervened else []
    if edges and not network.origin:
        notes += NoteKind.ORIENTATIONS_FROM_FILE.build_notes(
            f"{edge.source} → {edge.target}" for edge in edges
        )
    return edges if network.origin else []


def _build_query(
    evidence: Evidence,
    targets: Sequence[str],
    intervened: Mapping[str, int],
    graphs: Sequence[OrientedDag],
) -> InferenceQuery:
    """Restrict the query to the variables that are ancestors in any of the `graphs`."""
    network, relevant = evidence.network, [*targets, *evidence.observed, *intervened]
    names = (
        find_possible_ancestors(network, relevant)
        if graphs[0].arcs
        else find_ancestors(network.dag, relevant)
    )
    parent_sets = [{name: sorted(graph.dag[name]) for name in intervened} for graph in graphs]
    return InferenceQuery(
        network, sorted(names), targets, evidence.observed, intervened, parent_sets
    )


def _solve_query(
    query: InferenceQuery, seed: int, notes: list[Note]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Return the probabilities, their Monte Carlo errors if sampled, and any posterior draws."""
    has_intervals = query.network.has_intervals(query.relevant_variables)
    rng = np.random.default_rng(seed)
    standard_errors = draws = None
    try:
        probabilities, operation_count = query.solve_exactly()
    except TooLargeError:
        probabilities, standard_errors, effective_sample_size = query.solve_approximately(seed)
        notes.append(NoteKind.SAMPLED(samples=QUERY_SAMPLE_COUNT, worth=effective_sample_size))
        draws = query.sample_approximate_answers(rng) if has_intervals else None
    else:
        with suppress(TooLargeError):
            draws = query.sample_exact_answers(operation_count, rng) if has_intervals else None
    if has_intervals and draws is None:
        notes.append(NoteKind.NO_INTERVALS())
    return probabilities, standard_errors, draws


def _compute_intervals(draws: np.ndarray, estimates: np.ndarray, level: float) -> np.ndarray:
    return extend_intervals(compute_credible_intervals(draws, level), estimates)


def _add_mean(
    alternative: QueryAlternative,
    query: InferenceQuery,
    graph: OrientedDag,
    level: float,
    seed: int,
) -> QueryAlternative:
    """Add the target's mean. Its within-bin means ignore children that an intervention affects."""
    (target,) = query.targets
    children = build_child_map(graph.dag)
    excluded = find_reachable(query.intervened, children.__getitem__).intersection(children[target])
    mean_table = MeanNodeTable.from_query(
        query.network, target, [*query.observed, *query.intervened], excluded
    )
    network = mean_table.attach_node(query.network, target)
    names = sorted({*query.relevant_variables, *find_ancestors(network.dag, [MEAN_NODE_NAME])})
    parents = {name: sorted(graph.dag[name]) for name in query.intervened}
    mean_query = replace(
        query,
        network=network,
        relevant_variables=names,
        targets=[MEAN_NODE_NAME],
        parent_assignments=[parents],
    )
    probabilities, _, draws = _solve_query(mean_query, seed, [])
    scaled_mean = mean_table.compute_scaled_mean(probabilities[0])
    alternative = replace(alternative, mean=float(mean_table.unscale_mean(scaled_mean)))
    if draws is None:
        return alternative
    scaled_interval = _compute_intervals(
        mean_table.compute_scaled_mean(draws[0], 0), scaled_mean, level
    )
    lower, upper = mean_table.unscale_mean(scaled_interval).tolist()
    return replace(alternative, mean_interval=(lower, upper))


def _average_alternatives(alternatives: Sequence[QueryAlternative]) -> QueryEstimate:
    probabilities = average_over_graphs(
        alternatives, [alternative.probabilities for alternative in alternatives]
    )
    estimate = QueryEstimate(probabilities=probabilities)
    if intervals := [
        alternative.intervals for alternative in alternatives if alternative.intervals is not None
    ]:
        estimate = replace(estimate, intervals=span_intervals(intervals))
    if means := [alternative.mean for alternative in alternatives if alternative.mean is not None]:
        mean, interval = average_scalar_estimates(
            alternatives, means, [alternative.mean_interval for alternative in alternatives]
        )
        estimate = replace(estimate, mean=mean, mean_interval=interval)
    return estimate


def _check_marginal_fit(node: Node, marginal: np.ndarray) -> list[Note]:
    """Return a note if `marginal` is over two standard errors from the sample proportions."""
    if node.counts is None or not node.table.has_raw_counts or not (row_count := node.counts.sum()):
        return []
    proportions = node.counts.sum(axis=0) / row_count
    standard_errors = np.sqrt(proportions * (1 - proportions) / row_count)
    excess = np.abs(marginal - proportions) - 2 * standard_errors
    if excess.max() <= 1 / row_count:
        return []
    index = int(np.argmax(excess + 1e-9 * np.arange(len(excess))))
    return [
        NoteKind.EMPIRICAL_MISMATCH(
            name=node.name, state=node.states[index], share=proportions[index]
        )
    ]
