"""Learning from interventional data."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.graph.dag import Arc, Dag, list_arcs
from bnlearn_cli.scores.independence import IndependenceTest
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.scores.score import pack_families

_MIN_LOG_LIKELIHOOD_RATIO = 3.0  # nats: a likelihood ratio of 20


def add_intervention_indicators(
    dataset: Dataset, dag: Dag[str]
) -> tuple[Dataset, Mapping[str, list[str]]]:
    """Give each intervened variable an intervention indicator as its first parent.

    The first half of its CPT is then the observational one, so any method for observational data
    applies.
    """
    intervened = dataset.design.intervened
    parents = {name: list(dag[name]) for name in dag}
    if not intervened:
        return dataset, parents
    variables = list(dataset.variables)
    for name in intervened:
        indicator = f"\0{name}"
        variables.append(Variable(indicator, ("free", "set")))
        parents[name].insert(0, indicator)
        parents[indicator] = []
    codes = np.vstack([dataset.codes, *intervened.values()])
    return replace(dataset.drop_interventions(), variables=variables, codes=codes), parents


def find_randomized_effects(dataset: Dataset, epsilon: float | None) -> set[Arc[str]]:
    """Return the pairs (x, y) that are dependent in the rows where only x was intervened on.

    Regardless of latent confounders, x is then a cause of y, and y is not a cause of x.
    """
    effects: set[Arc[str]] = set()
    is_single_intervention = np.sum([*dataset.design.intervened.values()], axis=0) == 1
    for name, is_intervened in dataset.design.intervened.items():
        trial = dataset.drop_interventions().take_rows(
            np.flatnonzero(is_intervened & is_single_intervention)
        )
        if trial.effective_sample_size:
            x = dataset.column_index[name]
            queries = pack_families([(x, y) for y in range(len(dataset.names)) if y != x])
            test = IndependenceTest(LocalModels(trial, epsilon, WorkerPool(1)).table_score)
            affected_indices = queries[test(queries).gain > _MIN_LOG_LIKELIHOOD_RATIO, 1]
            effects.update((name, dataset.names[y]) for y in affected_indices)
    return effects


def find_experimental_arcs(
    dataset: Dataset, dag: Dag[str], test: IndependenceTest, effects: Collection[Arc[str]]
) -> list[Arc[str]]:
    """Return the arcs that are in the randomised `effects`, or whose endpoints are dependent under
    intervention on the parent but not under intervention on the child.

    Each orientation is tested on the rows in which its child was not intervened on, given the
    common parents. The difference of n × CMI is then the log-likelihood ratio of the orientations.
    """
    if not dataset.design.intervened:
        return []
    arcs = [
        (parent, child)
        for parent, child in list_arcs(dag)
        if (
            dataset.design.get_intervention_mask(parent)
            != dataset.design.get_intervention_mask(child)
        ).any()
    ]
    named_queries = [
        (parent, child, *sorted({*dag[parent]} & {*dag[child]})) for parent, child in arcs
    ]
    queries = [tuple(dataset.column_index[name] for name in query) for query in named_queries]
    results = test(
        pack_families([*queries, *((child, parent, *given) for parent, child, *given in queries)])
    )
    forward, backward = np.nan_to_num(results.sample_sizes * results.cmi).reshape(2, -1)
    return [
        (parent, child)
        for (parent, child), log_odds in zip(arcs, forward - backward, strict=True)
        if (parent, child) in effects
        or (log_odds > _MIN_LOG_LIKELIHOOD_RATIO and (child, parent) not in effects)
    ]
