"""Structure learning with factors: each item's only parent is its factor, and the search runs over
the factors and the remaining columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_cli._runtime.progress import ProgressCallback
from bnlearn_cli._runtime.workers import WorkerPool
from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.graph.knowledge import Knowledge
from bnlearn_cli.graph.structure import DIRECTED, Edge
from bnlearn_cli.latent.factors import add_factor_columns
from bnlearn_cli.network.fit_metadata import FitMetadata, SearchSettings
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.scores.local_models import LocalModels
from bnlearn_cli.structure.learning import LearnedDag, learn_structure

FactorItems = Mapping[str, Sequence[str]]


def find_factors(
    dataset: Dataset, metadata: FitMetadata
) -> tuple[Dataset, FitMetadata, dict[str, list[str]]]:
    """Return the dataset with imputed factor columns, the updated metadata, and each factor's
    items.

    Exogenous columns and columns with a required or forbidden edge cannot be items.
    """
    settings = metadata.settings
    knowledge = settings.knowledge
    excluded = {
        *knowledge.first,
        *(name for arc in (*knowledge.required, *knowledge.forbidden) for name in arc),
    }
    expanded = dataset.split_frequency_rows(only_incomplete=False)
    imputed, factors = add_factor_columns(expanded, excluded, np.random.default_rng(settings.seed))
    knowledge.check_consistency([*imputed.names, *dataset.excluded_columns])
    if not factors:
        return replace(dataset, notes=[*dataset.notes, NoteKind.NO_FACTORS()]), metadata, {}
    settings = replace(settings, knowledge=_assign_factor_tiers(knowledge, factors))
    return imputed.sort_columns(), replace(metadata, settings=settings), factors


def _assign_factor_tiers(knowledge: Knowledge, factors: FactorItems) -> Knowledge:
    """Replace the items in the tiers by their factor, in the earliest of the items' tiers."""
    factor_by_item = {item: name for name, items in factors.items() for item in items}
    assigned: set[str] = set()
    tiers = []
    for tier in knowledge.tiers:
        names = dict.fromkeys(factor_by_item.get(name, name) for name in tier)
        tiers.append([name for name in names if name not in assigned])
        assigned.update(names)
    return replace(knowledge, tiers=tiers)


def learn_factor_structure(
    dataset: Dataset,
    factors: FactorItems,
    settings: SearchSettings,
    workers: WorkerPool,
    progress: ProgressCallback,
) -> LearnedDag:
    measurement_dag = {item: [name] for name, items in factors.items() for item in items}
    structural_dataset = dataset.select_columns(
        [name for name in dataset.names if name not in measurement_dag]
    )
    learned = learn_structure(
        LocalModels(structural_dataset, settings.epsilon, workers, len(dataset.names)),
        settings,
        workers,
        progress,
    )
    edges = [Edge(name, item, DIRECTED, direction=1.0) for item, (name,) in measurement_dag.items()]
    structure = replace(
        learned.structure,
        nodes=dataset.names,
        edges=sorted(
            [*learned.structure.edges, *edges], key=lambda edge: (edge.source, edge.target)
        ),
        unobserved=list(factors),
    )
    return replace(learned, dag=learned.dag | measurement_dag, structure=structure)
