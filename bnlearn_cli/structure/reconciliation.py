"""Removes and reverses the arcs of a learned DAG that its posterior samples contradict."""

from collections.abc import Sequence

from bnlearn_cli.graph.dag import Arc, Dag, list_arcs
from bnlearn_cli.graph.edge_probabilities import (
    MIN_ORIENTATION_PROBABILITY,
    CpdagSample,
    compute_edge_probabilities,
    compute_orientation_probability,
)
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families
from bnlearn_cli.search.constraints import ArcConstraints
from bnlearn_cli.search.pruning import prune_parents, reverse_arcs

_MIN_RETAINED_EDGE_GAIN = 2  # nats above ε, for an edge that is absent from most samples


def reconcile_with_posterior(
    models: LocalModels,
    dag: Dag[int],
    cpdag_samples: Sequence[CpdagSample],
    constraints: ArcConstraints,
    identified_arcs: Sequence[Arc[str]],
) -> dict[int, list[int]]:
    """Return `dag`, modified where the posterior samples contradict it.

    Remove an edge that has a small gain and is absent from most samples, since one such edge can
    reverse many others. With continuous variables an orientation may be due to misspecification, so
    reverse an arc that the samples orient the opposite way.
    """
    names = models.data.names
    edge_probabilities = compute_edge_probabilities(cpdag_samples)
    parents = {y: list(dag[y]) for y in dag}
    improbable_arcs = [
        (x, y)
        for x, y in list_arcs(dag)
        if edge_probabilities.get(frozenset((names[x], names[y])), 0) < 0.5
    ]
    if models.full_score.epsilon is None:
        gains = models.test(
            pack_families([(x, y, *sorted({*dag[y]} - {x})) for x, y in improbable_arcs])
        ).gain
        for (x, y), gain in zip(improbable_arcs, gains, strict=True):
            if gain < _MIN_RETAINED_EDGE_GAIN and not constraints.is_required(x, y):
                parents[y].remove(x)
    arcs_to_reverse = [
        (x, y)
        for x, y in list_arcs(parents if models.data.values else {})
        if compute_orientation_probability(cpdag_samples, names[y], names[x])
        >= MIN_ORIENTATION_PROBABILITY
        and (names[x], names[y]) not in identified_arcs
    ]
    if arcs_to_reverse:
        return reverse_arcs(
            models.test, models.screening_test, parents, constraints, arcs_to_reverse
        )
    return prune_parents(models.test, parents, constraints)
